//! All that the editor and the passes ask of the VM, so that they can be tested without one.

use crate::backend::vector::Processor;
use crate::constants::{Constants, Contents};
use crate::ir::{Access, Graph, Trap};
use crate::runtime::history;
use rjava_runtime::threads::yielding::Aside;
use rjava_runtime::{Class, known, vm};

/// Objects are named by their indices, as in [`Constants`].
pub trait Host {
    fn mention(&mut self, class: &'static Class);
    fn mirror(&mut self, class: &'static Class) -> u32;
    fn class_of(&self, object: u32) -> &'static Class;
    fn length(&self, array: u32) -> i32;
    fn mirrored(&self, object: u32) -> Option<&'static Class>;
    fn contents(&mut self, object: u32, access: Access, index: i64) -> Option<Contents>;
    fn object_class(&self) -> &'static Class;
    fn mirror_class(&self) -> &'static Class;
    fn has_failed(&self, trap: Trap) -> bool;
    fn processor(&self) -> Processor;
    /// Is shown the graph after each pass.
    fn inspect(&self, pass: &str, graph: &Graph);
}

impl Host for Constants<'_> {
    fn mention(&mut self, class: &'static Class) {
        Constants::mention(self, class);
    }

    fn mirror(&mut self, class: &'static Class) -> u32 {
        Constants::mirror(self, class)
    }

    fn class_of(&self, object: u32) -> &'static Class {
        Constants::class_of(self, object)
    }

    fn length(&self, array: u32) -> i32 {
        Constants::length(self, array)
    }

    fn mirrored(&self, object: u32) -> Option<&'static Class> {
        Constants::mirrored(self, object)
    }

    fn contents(&mut self, object: u32, access: Access, index: i64) -> Option<Contents> {
        Constants::contents(self, object, access, index)
    }

    fn object_class(&self) -> &'static Class {
        known().object.class
    }

    fn mirror_class(&self) -> &'static Class {
        known().class.class
    }

    fn has_failed(&self, trap: Trap) -> bool {
        history::has_failed(trap)
    }

    fn processor(&self) -> Processor {
        Processor::current()
    }

    fn inspect(&self, pass: &str, graph: &Graph) {
        inspect(pass, graph);
    }
}

/// The passes run while pauses come and go. All classes that the graph names have been mentioned, and so stay loaded.
impl Host for &Aside<'_, Constants<'_>> {
    fn mention(&mut self, class: &'static Class) {
        self.running(|constants| constants.mention(class));
    }

    fn mirror(&mut self, class: &'static Class) -> u32 {
        self.running(|constants| constants.mirror(class))
    }

    fn class_of(&self, object: u32) -> &'static Class {
        self.running(|constants| constants.class_of(object))
    }

    fn length(&self, array: u32) -> i32 {
        self.running(|constants| constants.length(array))
    }

    fn mirrored(&self, object: u32) -> Option<&'static Class> {
        self.running(|constants| constants.mirrored(object))
    }

    fn contents(&mut self, object: u32, access: Access, index: i64) -> Option<Contents> {
        self.running(|constants| constants.contents(object, access, index))
    }

    fn object_class(&self) -> &'static Class {
        known().object.class
    }

    fn mirror_class(&self) -> &'static Class {
        known().class.class
    }

    fn has_failed(&self, trap: Trap) -> bool {
        self.running(|constants| constants.has_failed(trap))
    }

    fn processor(&self) -> Processor {
        Processor::current()
    }

    fn inspect(&self, pass: &str, graph: &Graph) {
        inspect(pass, graph);
    }
}

fn inspect(pass: &str, graph: &Graph) {
    let flags = &vm().options.flags;
    if flags.print_ir {
        rjava_runtime::print(format!("-- after {pass}\n{graph}").as_bytes());
    }
    if flags.verify_ir
        && let Err(fault) = graph.check()
    {
        panic!("bad IR after {pass}: {fault}\n{graph}");
    }
}
