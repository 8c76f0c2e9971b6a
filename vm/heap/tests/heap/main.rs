//! The heap under a fake runtime.

mod fake;
mod model;
mod references;
mod sizing;

const ENCODING: rjava_heap::Encoding = rjava_heap::Encoding::NARROWEST;
