//! The VM's flags, as `HotSpotDiagnosticMXBean` reads and sets them.

use crate::bridge::{Env, FromC, IntoC, Object, enter};
use rjava_diagnostics::commands::change_flag;
use rjava_options::{Flag, Origin, Value};
use rjava_runtime::Exception::IllegalArgument;
use rjava_runtime::object::strings;
use rjava_runtime::{Handle, Result, Thread, throw, vm};

const WRITABLE: u32 = 1;
const DOCUMENTED: u32 = 2;

#[repr(C)]
pub(crate) struct Description {
    /// Null if there is no such flag.
    name: Object,
    /// A `jvalue`.
    value: u64,
    kind: i32,
    origin: i32,
    properties: u32,
    reserved: [usize; 2],
}

c_functions! {
    fn names(t) -> Handle {
        super::new_string_array(t, all().into_iter().map(|flag| flag.name))
    }

    fn set(t, name: Handle, value: u64) {
        let name = strings::to_string(name.get(t));
        let Some(flag) = vm().options.flags.get(&name) else {
            throw!(t, IllegalArgument, "flag '{name}' cannot be changed");
        };
        let text = match flag.value {
            Value::Bool(_) => (value as u8 != 0).to_string(),
            Value::Count(_) | Value::Size(_) | Value::Signed(_) => (value as i64).to_string(),
            Value::Real(_) => f64::from_bits(value).to_string(),
            Value::Text(_) => {
                // SAFETY: for a flag of this type the `jvalue` holds a `jobject`.
                let text = unsafe { Handle::from_c(t, value as Object) }?;
                strings::to_string(text.get(t))
            }
        };
        change_flag(&name, &text).map_err(|problem| t.throw(IllegalArgument, &problem))
    }
}

/// Describes the named flags or, for null, all. Returns how many exist.
pub(super) unsafe extern "C" fn describe(env: Env, names: Object, descriptions: *mut Description, room: i32) -> i32 {
    // SAFETY: the caller passes its own `JNIEnv *`, a `jobject`, and that much room.
    unsafe {
        let mut chosen = Vec::new();
        enter(env, |t| Option::<Handle>::from_c(t, names).and_then(|it| choose(t, it)).map(|it| chosen = it));
        chosen.truncate(room.max(0) as usize);
        // Each string is made in a visit of its own, which leaves a local reference to it.
        let string = |text: &str| enter(env, |t| t.new_string(text));
        for (index, flag) in chosen.iter().enumerate() {
            match flag {
                Some(flag) => descriptions.add(index).write(description(flag, string)),
                None => (*descriptions.add(index)).name = Handle::FAILED,
            }
        }
        chosen.iter().flatten().count() as i32
    }
}

pub(super) fn count() -> usize {
    all().len()
}

fn all() -> Vec<Flag<'static>> {
    vm().options.flags.listed()
}

fn choose(t: &mut Thread, names: Option<Handle>) -> Result<Vec<Option<Flag<'static>>>> {
    let Some(names) = names else { return Ok(all().into_iter().map(Some).collect()) };
    let count = names.length(t);
    let find = |index| {
        let name = names.get(t).element(index).map(strings::to_string);
        t.non_null(name).map(|name| vm().options.flags.get(&name))
    };
    (0..count).map(find).collect()
}

fn description(flag: &Flag<'_>, string: impl Fn(&str) -> Object) -> Description {
    let (kind, value) = match flag.value {
        Value::Bool(is_on) => (1, is_on.into()),
        Value::Text(ref text) => (2, string(text).expose_provenance() as u64),
        Value::Count(count) => (3, count.into()),
        Value::Size(size) => (3, size),
        Value::Signed(number) => (3, number as u64),
        Value::Real(real) => (4, real.to_bits()),
    };
    let origin = match flag.origin {
        Origin::Default => 1,
        Origin::CommandLine => 2,
        Origin::Management => 3,
        Origin::Environment => 4,
        Origin::ConfigFile => 5,
        Origin::Ergonomic => 6,
        Origin::Image => 99,
    };
    let properties = if flag.is_manageable { WRITABLE | DOCUMENTED } else { 0 };
    Description { name: string(flag.name), value, kind, origin, properties, reserved: [0; 2] }
}
