//! Running Java code: the interpreter, calls from Rust, the code cache, and walking and unwinding the stack.

pub mod code;
pub mod code_in_use;
pub mod code_region;
pub mod debugging;
pub mod frames;
mod free_space;
mod interpreter;
pub mod reserved_stack;
pub mod sampling;
pub mod unwind;
mod upcall;
mod variables;
pub(crate) mod watermark;

pub use code::CompiledCode;
pub use frames::{Activation, Frame, SharedFrame};
pub use variables::{HeldVariable, Variable};

use crate::{Handle, Method, Thread};
use rjava_arch::assembler::Assembler;
use rjava_arch::stubs::{self, Callbacks, Stubs, Transfer};
use rjava_classfile::{Kind, descriptor};

/// The arguments of a native method, by JVM slot. They lie in its frame, where the collector updates them.
#[derive(Clone, Copy)]
pub struct Arguments(pub Frame);

impl Arguments {
    /// The upper half of a 32-bit value is undefined.
    #[inline]
    pub fn bits(self, slot: usize) -> u64 {
        self.0.read(slot)
    }

    /// The slot must hold a reference. The handle lasts as long as the call.
    #[inline]
    pub fn handle(self, slot: usize) -> Option<Handle> {
        debug_assert!(argument_kinds(self.0.interpreted().method).any(|argument| argument == (slot, Kind::Reference)));
        Handle::of_root(self.0.root(slot))
    }
}

/// The first slot and the kind of each argument, starting with the receiver if there is one.
pub fn argument_kinds(method: &Method) -> impl Iterator<Item = (usize, Kind)> + use<> {
    let receiver = (!method.access.is_static()).then_some(Kind::Reference);
    let kinds = receiver.into_iter().chain(descriptor::parameters(method.descriptor().0).map(Kind::of_descriptor));
    kinds.scan(0, |next, kind| Some((std::mem::replace(next, *next + kind.slots()), kind)))
}

pub(crate) fn generate_stubs() -> Stubs {
    extern "C" fn throw_stack_overflow(mut t: Thread) {
        t.throw_stack_overflow();
    }
    extern "C" fn open_reserved_stack(t: Thread) -> bool {
        t.open_reserved_stack()
    }
    /// No safepoint comes, so a reference among the results stays good.
    extern "C" fn return_to_barrier(t: Thread, result: u64) -> Transfer {
        Transfer { value: result, target: t.ready_anchor().pc() }
    }
    let callbacks = Callbacks {
        interpret: interpreter::interpret as *const () as usize,
        unwind: unwind::unwind_one_frame as *const () as usize,
        open_reserved_stack: open_reserved_stack as *const () as usize,
        return_to_barrier: return_to_barrier as *const () as usize,
        throw_stack_overflow: throw_stack_overflow as *const () as usize,
    };
    let mut assembler = Assembler::new();
    let labels = stubs::generate(&mut assembler, &callbacks);
    let base =
        code::install_stub(&mut assembler, code::Content::Stub("Interpreter")).expect("room in an empty code cache");
    labels.placed_at(base, &assembler)
}
