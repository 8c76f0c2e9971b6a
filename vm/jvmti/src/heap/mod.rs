//! What agents can learn of the heap: tags, walks, and the events of allocation and collection.

mod contents;
pub(crate) mod older_walks;
pub(crate) mod tags;
mod traversal;
pub(crate) mod walks;

use crate::error::Error;
use crate::events::{EventType, Word, send};
use rjava_runtime::events::Resource;
use rjava_runtime::{Thread, vm};

functions! {
    fn SetHeapSamplingInterval(_env, t; bytes: i32) {
        t.set_sampling_interval(u32::try_from(bytes).map_err(|_| Error::IllegalArgument)?);
        Ok(())
    }
}

/// Makes the events of allocation start at once, for an agent that has just enabled one.
pub(crate) fn prepare_for(t: &mut Thread, event: EventType) {
    match (event, vm().hooks.compiler) {
        (EventType::SampledObjectAlloc, _) => t.tlab.end_within(0),
        (EventType::VmObjectAlloc, Some(compiler)) => compiler.expose_allocations(t),
        _ => {}
    }
}

pub(crate) fn send_exhaustion(t: &mut Thread, resource: Resource, description: &str) {
    const THROWS_ERROR: u64 = 1;
    const JAVA_HEAP: u64 = 2;
    const THREADS: u64 = 4;
    let flags = match resource {
        Resource::Heap => THROWS_ERROR | JAVA_HEAP,
        Resource::Threads => THROWS_ERROR | THREADS,
        Resource::ArrayLength | Resource::Metadata => THROWS_ERROR,
    };
    let text = [description.as_bytes(), &[0]].concat();
    send(t, EventType::ResourceExhausted, &[Word::Jni, Word::Bits(flags), Word::Bits(0), Word::address(text.as_ptr())]);
}
