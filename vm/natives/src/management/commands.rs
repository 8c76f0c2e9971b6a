//! Diagnostic commands and heap dumps, as their beans ask for them.

use rjava_diagnostics::commands::{self, Access, Caller, Command, Kind};
use rjava_diagnostics::hprof;
use rjava_locks::{Mutex, rank};
use rjava_runtime::Exception::{IllegalArgument, Named};
use rjava_runtime::object::strings;
use rjava_runtime::{Handle, Result, Thread, throw};
use std::collections::BTreeMap;
use std::ffi::{CString, c_char};

#[repr(C)]
pub(crate) struct CommandDescription {
    name: *const c_char,
    description: *const c_char,
    impact: *const c_char,
    /// The class, name and action of what a security manager must grant.
    permission: [*const c_char; 3],
    parameters: i32,
    is_enabled: bool,
}

#[repr(C)]
pub(crate) struct ParameterDescription {
    name: *const c_char,
    description: *const c_char,
    type_name: *const c_char,
    default: *const c_char,
    is_mandatory: bool,
    is_option: bool,
    is_repeatable: bool,
    position: i32,
}

c_functions! {
    fn names(t) -> Handle {
        super::new_string_array(t, commands::all(Caller::Bean).into_iter().map(|it| it.name))
    }

    fn describe(t, names: Handle, descriptions: *mut CommandDescription) {
        for index in 0..names.length(t) {
            let command = find(t, names.element(t, index))?;
            let permission = permission(command.access);
            let [name, description, impact] = [command.name, command.description, command.impact].map(c_text);
            let parameters = command.parameters.len() as i32;
            let described = CommandDescription { name, description, impact, permission, parameters, is_enabled: true };
            // SAFETY: the caller passes room for each name.
            unsafe { descriptions.add(index).write(described) };
        }
        Ok(())
    }

    fn describe_arguments(t, name: Option<Handle>, descriptions: *mut ParameterDescription) {
        let parameters = find(t, name)?.parameters;
        for (index, parameter) in parameters.iter().enumerate() {
            let position = parameters[..index].iter().filter(|earlier| earlier.is_positional()).count() as i32;
            let described = ParameterDescription {
                name: c_text(parameter.name),
                description: c_text(parameter.description),
                type_name: c_text(parameter.type_name()),
                default: if parameter.kind == Kind::Switch { c_text("false") } else { std::ptr::null() },
                is_mandatory: parameter.is_mandatory(),
                is_option: !parameter.is_positional(),
                is_repeatable: false,
                position: if parameter.is_positional() { position } else { -1 },
            };
            // SAFETY: the caller passes room for as many as `describe` announced.
            unsafe { descriptions.add(index).write(described) };
        }
        Ok(())
    }

    fn execute(t, line: Handle) -> Handle {
        let output = commands::execute(t, &strings::to_string(line.get(t)), Caller::Bean)?;
        t.new_string(&output)
    }

    // The commands are all known before a program starts, so there is never a change to announce.
    fn announce_changes(_t, _is_on: bool) {
        Ok(())
    }

    fn dump_heap(t, path: Handle, live_only: bool) -> i32 {
        let path = rjava_host::text::to_path(&crate::platform_text::from_java(t, path)?);
        if let Err(error) = hprof::dump(t, &path, hprof::Options { live_only, ..Default::default() }) {
            throw!(t, Named("java/io/IOException"), "{}", error.to_string().split(" (os error").next().unwrap_or_default());
        }
        Ok(0)
    }
}

fn find(t: &mut Thread, name: Option<Handle>) -> Result<&'static Command> {
    let name = strings::to_string(t.non_null(name)?.get(t));
    commands::find(&name, Caller::Bean).ok_or_else(|| t.throw(IllegalArgument, "Unknown diagnostic command"))
}

fn permission(access: Access) -> [*const c_char; 3] {
    let management = |name| [c_text("java.lang.management.ManagementPermission"), c_text(name), std::ptr::null()];
    match access {
        Access::Anyone => [std::ptr::null(); 3],
        Access::Monitor => management("monitor"),
        Access::Control | Access::ToolsOnly => management("control"),
        Access::ReadProperty(key) => ["java.util.PropertyPermission", key, "read"].map(c_text),
    }
}

/// A C string that lasts.
fn c_text(text: &'static str) -> *const c_char {
    static TEXTS: Mutex<rank::Leaf, BTreeMap<&str, CString>> = Mutex::new(BTreeMap::new());
    TEXTS.lock().entry(text).or_insert_with(|| CString::new(text).unwrap_or_default()).as_ptr()
}
