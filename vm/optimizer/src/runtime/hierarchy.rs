//! What holds for all the classes that have been linked so far.

use rjava_locks::{RwLock, rank};
use rjava_runtime::{Class, Method};
use rustc_hash::FxHashMap;
use std::sync::LazyLock;

/// A search gives up on a class with more subclasses than this.
const MOST_SUBCLASSES: usize = 256;

static SUBCLASSES: LazyLock<RwLock<rank::Subclasses, FxHashMap<&'static Class, Vec<&'static Class>>>> =
    LazyLock::new(RwLock::default);

/// For each interface, the class from which all of its implementers descend, or `None` if there is no such class.
static IMPLEMENTERS: LazyLock<RwLock<rank::Subclasses, FxHashMap<&'static Class, Option<&'static Class>>>> =
    LazyLock::new(RwLock::default);

/// Every instance of `within` has `target` at this index of its vtable.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Assumption {
    pub within: &'static Class,
    pub index: u16,
    pub target: &'static Method,
}

impl Assumption {
    /// The one that is true now, if there is one.
    pub fn find(within: &'static Class, index: u16) -> Option<Assumption> {
        if within.is_interface() || within.is_array() || within.depth == 0 {
            return None;
        }
        let (subclasses, mut work, mut target) = (SUBCLASSES.read(), vec![within], None);
        for _ in 0..MOST_SUBCLASSES {
            let Some(class) = work.pop() else { return target.map(|target| Assumption { within, index, target }) };
            if !class.access.is_abstract() {
                let own = class.vtable().get(usize::from(index))?.get()?;
                (*target.get_or_insert(own) == own).then_some(())?;
            }
            work.extend(subclasses.get(class).into_iter().flatten());
        }
        None
    }

    pub fn still_holds(self) -> bool {
        Assumption::find(self.within, self.index) == Some(self)
    }

    pub fn is_broken_by(self, class: &'static Class) -> bool {
        !class.access.is_abstract()
            && class.is_subtype_of(self.within)
            && class.vtable()[usize::from(self.index)].get() != Some(self.target)
    }
}

pub fn add(class: &'static Class) {
    if let Some(parent) = class.super_class.get().filter(|parent| parent.depth > 0) {
        SUBCLASSES.write().entry(parent).or_default().push(class);
    }
    let is_inherited = |interface| class.super_class.get().is_some_and(|parent| parent.is_subtype_of(interface));
    for interface in class.all_interfaces().filter(|&it| !class.is_interface() && !is_inherited(it)) {
        IMPLEMENTERS.write().entry(interface).and_modify(|only| *only = None).or_insert(Some(class));
    }
}

pub fn only_implementer(interface: &'static Class) -> Option<&'static Class> {
    *IMPLEMENTERS.read().get(interface)?
}

pub fn has_subclasses(class: &'static Class) -> bool {
    SUBCLASSES.read().get(class).is_some_and(|subclasses| !subclasses.is_empty())
}

pub fn forget_dead_classes() {
    IMPLEMENTERS.write().retain(|interface, only| only.unwrap_or(interface).domain.is_live());
    SUBCLASSES.write().retain(|parent, subclasses| {
        subclasses.retain(|class| class.domain.is_live());
        parent.domain.is_live()
    });
}
