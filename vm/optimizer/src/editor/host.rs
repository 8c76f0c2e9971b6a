//! All that the editor and the passes ask of the VM, so that they can be tested without one.

use crate::backend::vector::Processor;
use crate::constants::{Constants, Contents};
use crate::ir::{Access, Graph, Trap};
use crate::runtime::history;
use rjava_runtime::{Class, known, vm};

/// Objects are named by their indices, as in [`Constants`].
pub trait Host {
    /// Lets the world be stopped.
    fn pause(&mut self);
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
    fn pause(&mut self) {
        Constants::pause(self);
    }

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
}
