//! The heap under a fake runtime.

mod cycles;
mod fake;
mod model;
mod references;
mod roots;
mod sizing;
mod steps;

const ENCODING: rjava_heap::Encoding = rjava_heap::Encoding::NARROWEST;
