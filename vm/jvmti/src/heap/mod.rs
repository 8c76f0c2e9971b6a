//! What agents can learn of the heap: tags, walks, and the events of allocation and collection.

pub(crate) mod tags;

use crate::events::{EventType, Word, send};
use rjava_runtime::Thread;
use rjava_runtime::events::Resource;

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
