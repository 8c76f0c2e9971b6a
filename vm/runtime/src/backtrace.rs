//! Stack traces of exceptions: recorded as method addresses, and turned into elements only when they are read.
//!
//! `Throwable.backtrace` holds an `int[]`: a flag that says whether the true top frame was hidden, then a method and a
//! bci for each frame. If some of the classes can be unloaded, it holds an `Object[]` of that array and their mirrors.

use crate::execution::Activation;
use crate::meta::{address_of, record_at};
use crate::{Class, Handle, Method, Obj, Result, Thread, known, vm};
use rjava_classfile::{Kind, null_message};
use smallvec::{SmallVec, smallvec};
use std::ops::ControlFlow::{Break, Continue};

pub fn fill_in(t: &mut Thread, throwable: Handle) -> Result<()> {
    let limit = match vm().options.flags.max_java_stack_trace_depth as usize {
        _ if !vm().options.flags.stack_trace_in_throwable => 0,
        0 => usize::MAX,
        limit => limit,
    };
    let class = throwable.class(t);
    let mut words: SmallVec<[u32; 128]> = smallvec![0];
    let mut unloadable: Vec<&'static Class> = Vec::new();
    let mut stage = Stage::Filling;
    let _ = t.current_activations().try_for_each(|Activation { method, bci }| {
        // A pause leaves the frames where they are, and they keep their code and their classes.
        t.let_pause_in();
        stage = stage.at(method, class);
        if stage != Stage::Throwing || method.access.is_abstract() {
            return Continue(());
        }
        if method.is_hidden() {
            words[0] |= u32::from(words.len() == 1);
            return Continue(());
        } else if words.len() / 2 == limit {
            return Break(());
        }
        words.push(address_of(method));
        words.push(bci);
        let holder = method.version();
        if !holder.domain.permanent && !unloadable.iter().any(|kept| kept.domain == holder.domain) {
            unloadable.push(holder);
        }
        Continue(())
    });
    t.scope(|t| {
        let mut backtrace = t.new_primitive_array(Kind::Int, &words)?;
        if !unloadable.is_empty() {
            let parts: Vec<_> = [backtrace].into_iter().chain(unloadable.iter().map(|it| it.handle(t))).collect();
            backtrace = t.new_array_from(known().object.class, parts, |_, part| Ok(part))?;
        }
        throwable.set_field(t, known().throwable.backtrace, backtrace);
        throwable.write(t, known().throwable.depth, (words.len() / 2) as i32);
        Ok(())
    })
}

/// What the frames do, from the youngest on. Those that make the throwable are left out.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Filling,
    Constructing,
    Throwing,
}

impl Stage {
    #[inline]
    fn at(self, method: &Method, thrown: &'static Class) -> Stage {
        let is_own = || thrown.is_subtype_of(method.class());
        match self {
            Stage::Filling | Stage::Constructing if method.is_constructor() && is_own() => Stage::Constructing,
            Stage::Filling if method.name() == "fillInStackTrace" && is_own() => Stage::Filling,
            _ => Stage::Throwing,
        }
    }
}

/// Takes a throwable, or its backtrace.
fn words(object: Obj<'_>) -> Option<&[u32]> {
    let backtrace = if object.class().is_array() { object } else { object.reference(known().throwable.backtrace)? };
    let is_bare = backtrace.class().element_kind() == Some(Kind::Int);
    let words = if is_bare { backtrace } else { backtrace.element(0)? };
    // SAFETY: only the VM knows the array, and writes it when it makes it.
    Some(unsafe { words.settled_elements() })
}

/// The frames recorded in a throwable or its backtrace, innermost first. They are valid while the throwable is reachable.
pub fn frames(throwable: Obj<'_>) -> Vec<(&'static Method, u32)> {
    let pairs = words(throwable).map_or(&[][..], |words| &words[1..]).chunks_exact(2);
    // SAFETY: `fill_in` wrote the addresses, and the backtrace keeps their classes loaded.
    pairs.map(|pair| (unsafe { record_at(pair[0]) }, pair[1])).collect()
}

/// What was null, for a `NullPointerException` that the VM raised.
pub fn null_pointer_message(throwable: Obj<'_>) -> Option<String> {
    if !vm().options.flags.show_code_details_in_exception_messages.get() || words(throwable)?[0] != 0 {
        return None;
    }
    let &(method, bci) = frames(throwable).first()?;
    null_message::describe(method.version().pool, method.code()?, &method.descriptor(), method.access.is_static(), bci)
}

/// Fills a `StackTraceElement`.
pub fn describe_frame(t: &mut Thread, element: Handle, method: &'static Method, bci: u32) -> Result<()> {
    let (fields, class) = (&known().stack_trace_element, method.class());
    t.scope(|t| {
        element.set_field(t, fields.class_object, class.handle(t));
        let class_name = class.name_string(t)?;
        element.set_field(t, fields.class_name, class_name);
        let texts = [
            (fields.method_name, Some(method.name().0)),
            (fields.file_name, method.version().source_file().map(|file| file.0)),
            (fields.module_name, class.module.name.as_deref().map(str::as_bytes)),
            (fields.module_version, class.module.version().map(str::as_bytes)),
        ];
        for (field, text) in texts {
            let text = text.map(|text| t.intern_mutf8(text)).transpose()?;
            element.set_field(t, field, text);
        }
        let loader_name = class.loader.object(t).and_then(|loader| loader.reference(known().class_loader.name));
        element.get(t).set_reference(fields.loader_name, loader_name);
        element.write(t, fields.line, method.line_of(bci));
        Ok(())
    })
}

/// A `StackTraceElement[]`. The caller keeps the methods' classes loaded.
pub fn new_elements(t: &mut Thread, frames: &[(&'static Method, u32)]) -> Result<Handle> {
    let class = known().stack_trace_element.class;
    t.new_array_from(class, frames, |t, &(method, bci)| {
        let element = t.new_instance(class)?;
        describe_frame(t, element, method, bci).map(|()| element)
    })
}
