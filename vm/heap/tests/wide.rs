//! The model's programs once more, with the widest alignment and at the highest addresses.

#[expect(dead_code, reason = "the other tests use the rest")]
#[path = "heap/fake.rs"]
mod fake;
#[path = "heap/model.rs"]
mod model;
#[path = "heap/roots.rs"]
mod roots;

const ENCODING: rjava_heap::Encoding = rjava_heap::Encoding::WIDEST.at_the_top();
