//! Machine code that calls a warm native method without the interpreter.
//!
//! A stub builds the very frame that the interpreter would, down to the return address at its anchor. So no stack walk,
//! profiler or continuation can tell the two apart.
//!
//! A method's own *entry* only names the method and its function, and jumps on. It has no frame, and so is discarded like
//! any other entry. The *body*, in which a thread may stay for ever, is shared by all methods of one [`Shape`] and is never
//! freed. That of a foreign call belongs to its plan.

mod x64;

use crate::builtins::{self, Builtin};
use crate::foreign::downcall::Plan;
use crate::jni::{Binding, call_builtin, take_result};
use rjava_arch::assembler::Assembler;
use rjava_classfile::Kind;
use rjava_locks::{Mutex, rank};
use rjava_runtime::execution::code::{self, Content};
use rjava_runtime::execution::{Arguments, Frame};
use rjava_runtime::linking::handles::NATIVE_LINKER_CLASS;
use rjava_runtime::{Method, Result, Thread, Value, debugger};

#[derive(Clone, PartialEq, Eq)]
enum Shape {
    Builtin {
        slots: u16,
    },
    /// The arguments start with any receiver.
    Jni {
        is_static: bool,
        arguments: Vec<Kind>,
        result: Kind,
    },
}

/// [`Hooks::native_entry`](rjava_runtime::Hooks::native_entry).
pub fn entry(method: &'static Method) -> Option<Assembler> {
    if !method.access.is_native() || needs_interpreter(method) {
        return None;
    }
    let binding = Binding::of(method);
    if method.class().name.starts_with(NATIVE_LINKER_CLASS.as_bytes()) && method.class().loader.is_boot() {
        return Some(x64::downcall::entry(method, Plan::field()?));
    }
    if let Some(builtin) = binding.builtin {
        if let Some(function) = builtins::leaf(method) {
            return Some(x64::builtin::leaf_entry(method, binding, function));
        }
        let body = body(Shape::Builtin { slots: method.argument_slots })?;
        return Some(x64::builtin::entry(method, binding, builtin, body));
    }
    if binding.resets_float_mode {
        return None;
    }
    let arguments = binding.kinds.iter().map(|kind| kind.on_stack()).collect();
    let body = body(Shape::Jni { is_static: method.access.is_static(), arguments, result: method.result })?;
    Some(x64::jni::entry(method, binding, body))
}

/// Only the interpreter takes a native's monitor, throws a delayed overflow, and tells a debugger of a return.
fn needs_interpreter(method: &Method) -> bool {
    method.access.is_synchronized() || method.may_use_reserved_stack() || debugger::is_enabled()
}

fn body(shape: Shape) -> Option<usize> {
    static MADE: Mutex<rank::Leaf, Vec<(Shape, usize)>> = Mutex::new(Vec::new());
    let made = MADE.lock().iter().find(|it| it.0 == shape).map(|it| it.1);
    if made.is_some() {
        return made;
    }
    let (mut code, name) = match &shape {
        Shape::Builtin { slots } => (x64::builtin::body((*slots).into()), "built-in native call"),
        Shape::Jni { is_static, arguments, result } => (x64::jni::body(*is_static, arguments, *result), "JNI call"),
    };
    let address = install(&mut code, name)?;
    MADE.lock().push((shape, address));
    Some(address)
}

/// The address of code that follows the plan, which the caller frees.
pub(crate) fn downcall(plan: &Plan) -> Option<usize> {
    install(&mut x64::downcall::body(plan)?, "downcall stub")
}

/// These are optional, so they leave the cache's reserve to the stubs that are not.
fn install(code: &mut Assembler, name: &'static str) -> Option<usize> {
    code::has_room_for(code).then(|| code::install_stub(code, Content::Stub(name)))?
}

/// The work of a built-in native's stub, once it has a frame.
#[expect(improper_ctypes_definitions, reason = "the stub only hands the pointer on")]
extern "C" fn run_builtin(t: Thread, builtin: Builtin) -> u64 {
    conclude(t, |t| call_builtin(t, builtin, Arguments(Frame::anchored(t))))
}

/// For a stub whose C function has returned, if there is more to do than to return too.
///
/// # Safety
/// As for [`take_result`].
unsafe extern "C" fn finish_call(mut t: Thread, raw: u64, kind: Kind) -> u64 {
    t.return_from_native_code();
    // SAFETY: by the caller's word.
    let bits = unsafe { take_result(&mut t, kind, raw) };
    // SAFETY: no safepoint has passed since a reference was read.
    conclude(t, |t| bits.map(|bits| unsafe { Value::from_bits(t, kind, bits) }))
}

/// The bits of the result, or anything with an exception pending.
#[inline(always)]
fn conclude(mut t: Thread, result: impl FnOnce(&mut Thread) -> Result<Value>) -> u64 {
    let polled = |t: &mut Thread| result(t).and_then(|value| t.poll().map(|()| value.to_bits()));
    t.scope(polled).unwrap_or(0)
}
