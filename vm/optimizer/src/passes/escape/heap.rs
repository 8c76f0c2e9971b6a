//! What has become of each object at one point of a walk.

use crate::ir::Id;
use std::rc::Rc;

/// An index into `Survey::allocations`. Objects that merge go by the number of the first.
pub type Object = usize;

#[derive(Clone, Copy, PartialEq)]
pub enum Value {
    Plain(Id),
    Object(Object),
}

#[derive(Clone)]
pub enum Status {
    Virtual(Contents),
    /// Paths have met on which it was real and virtual, and only states mention it. The value is null for the latter.
    Either(Id, Contents),
    Real(Id),
}

#[derive(Clone)]
pub struct Contents {
    /// One for each slot of the allocation.
    pub fields: Rc<[Value]>,
    pub locks: u32,
}

/// Copies share their storage until one changes.
#[derive(Clone, Default)]
pub struct Heap(Rc<Vec<(Object, Status)>>);

impl Heap {
    pub fn find(&self, object: Object) -> Option<&Status> {
        self.position(object).ok().map(|position| &self.0[position].1)
    }

    pub fn status(&self, object: Object) -> &Status {
        self.find(object).expect("a live object")
    }

    pub fn set(&mut self, object: Object, status: Status) {
        match self.position(object) {
            Ok(position) => Rc::make_mut(&mut self.0)[position].1 = status,
            Err(position) => Rc::make_mut(&mut self.0).insert(position, (object, status)),
        }
    }

    /// An object that has been realized is a plain value.
    pub fn resolve(&self, value: Value) -> Value {
        match value {
            Value::Object(object) if let Status::Real(id) = self.status(object) => Value::Plain(*id),
            _ => value,
        }
    }

    pub fn virtual_object(&self, value: Value) -> Option<(Object, &Contents)> {
        let Value::Object(object) = value else { return None };
        if let Status::Virtual(contents) = self.status(object) { Some((object, contents)) } else { None }
    }

    pub fn is_same(&self, other: &Heap) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }

    fn position(&self, object: Object) -> Result<usize, usize> {
        self.0.binary_search_by_key(&object, |&(it, _)| it)
    }
}
