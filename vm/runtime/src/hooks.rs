//! What the runtime asks of the crates that are built on it.

use crate::events::{Event, Report};
use crate::execution::Arguments;
use crate::gc::Collection;
use crate::purge::Purge;
use crate::threads::World;
use crate::{Class, Handle, Method, Result, Thread, Value};
use rjava_arch::assembler::Assembler;

pub struct Hooks {
    /// Runs a native method. Its frame is on the stack and its monitor, if any, is held.
    pub call_native: fn(&mut Thread, &'static Method, Arguments) -> Result<Value>,
    /// Code that does the same for a warm method, if it can have any. No thread stops in it. Reaches no safepoint.
    pub native_entry: fn(&'static Method) -> Option<Assembler>,
    /// `None` when only the interpreter runs.
    pub compiler: Option<&'static dyn Compiler>,
    /// In that case it takes the place of [`Compiler::class_linked`], for the methods that no tier runs as written.
    pub install_entries: fn(&'static Class),
    pub observer: &'static dyn Observer,
    pub verified_classes: &'static dyn VerifiedClasses,
    pub visit_weak_roots: VisitWeakRoots,
    /// The address of the JNI function table.
    pub jni_functions: usize,
}

/// As [`rjava_heap::Roots::weak`].
pub type VisitWeakRoots = fn(bool, &mut dyn FnMut(&rjava_heap::Slot));

pub trait Compiler: Sync {
    /// The interpreter has entered a method, native or not, whose counter has reached the baseline threshold. If the
    /// entry address has changed on return, the call starts again there. Reaches no safepoint, and returns false if it
    /// wants `catch_up` to be called once the frame is filled.
    fn warmed_up(&self, t: &Thread, method: &'static Method) -> bool;

    /// Does what takes a safepoint: frees code that is of no more use, and compiles the method if it is long.
    fn catch_up(&self, t: &mut Thread, method: &'static Method);

    /// Both for a loop header: where the interpreter's frame can go on in compiled code, if anywhere.
    fn loop_entry(&self, t: &mut Thread, method: &'static Method, bci: u32) -> Option<usize>;

    /// A class is about to be linked, so it has had no instance yet. Or, in a pause, a later version has become current.
    fn class_linked(&self, t: &mut Thread, class: &'static Class);

    /// Runs `store`, which changes a call site's target, and discards code that relied on the old one.
    fn change_call_site(&self, t: &mut Thread, site: Handle, store: &mut dyn FnMut(&mut Thread));

    /// Stops the world, runs `change`, and then discards all code, stubs included, that is or inlines an affected body.
    /// No compilation that has begun brings it back. Its frames, frozen ones too, go on in the interpreter when control
    /// returns to them. Neither closure may reach a safepoint. See [`code::discard`](crate::execution::code::discard).
    fn discard(
        &self,
        t: &mut Thread,
        affected: &dyn Fn(&'static Method) -> bool,
        change: &mut dyn FnMut(&mut Thread, &World),
    );

    /// From now on, a native method that allocates is really called in every tier.
    fn expose_allocations(&self, t: &mut Thread);

    /// Some domains have just become [dead](crate::meta::Domain::is_dead), and nothing runs their methods. From now on no
    /// call enters code that relies on them. The purge frees that code, and takes their classes out of all tables.
    fn classes_unloading(&self, world: &World) -> Purge;
}

pub trait Observer: Sync {
    /// As [`crate::events::post`].
    fn event(&self, t: &mut Thread, event: Event<'_>);

    /// As [`crate::events::report`].
    fn report(&self, report: Report);

    /// Called with the world still stopped.
    fn collected(&self, collection: &Collection);

    /// A flag asks for a heap dump at this side of a full collection.
    fn heap_dump_due(&self, t: &Thread, world: &World);

    /// The VM's output, while `-XX:+LogVMOutput` asks for a copy.
    fn printed(&self, text: &[u8]);

    /// An `OutOfMemoryError` is about to be thrown for want of `what`: heap or metadata space.
    fn heap_exhausted(&self, t: &mut Thread, what: &str);

    /// The program has ended or halted. Java code can still run.
    fn dying(&self, t: &mut Thread);

    /// The process is about to end.
    fn exiting(&self);
}

/// The class files that have passed all checks before, each with the verifier's transcript.
pub trait VerifiedClasses: Sync {
    fn find(&self, class_file: &[u8]) -> Option<&'static [u8]>;

    /// Whether a transcript is worth making.
    fn has_room(&self) -> bool;

    fn keep(&self, class_file: &[u8], transcript: Vec<u8>);
}
