//! What holds for all the classes that have been linked so far.

use rjava_locks::{RwLock, rank};
use rjava_runtime::purge::{self, Purge};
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
            work.extend(subclasses.get(class).into_iter().flatten().filter(|it| !is_dead(it)));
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
        let take_over = |only: &mut Option<_>| *only = only.is_some_and(is_dead).then_some(class);
        IMPLEMENTERS.write().entry(interface).and_modify(take_over).or_insert(Some(class));
    }
}

pub fn only_implementer(interface: &'static Class) -> Option<&'static Class> {
    IMPLEMENTERS.read().get(interface)?.filter(|&class| !is_dead(class))
}

pub fn has_subclasses(class: &'static Class) -> bool {
    SUBCLASSES.read().get(class).is_some_and(|subclasses| subclasses.iter().any(|&class| !is_dead(class)))
}

pub fn purge_dead_classes() -> Purge {
    let purge_interface = |interface| {
        let mut implementers = IMPLEMENTERS.write();
        if is_dead(implementers[interface].unwrap_or(interface)) {
            implementers.remove(interface);
        }
    };
    let purge_parent = |parent| {
        if is_dead(parent) {
            SUBCLASSES.write().remove(parent);
        } else {
            SUBCLASSES.write().entry(parent).and_modify(|subclasses| subclasses.retain(|&class| !is_dead(class)));
        }
    };
    purge::in_turn([
        purge::each_key(|| IMPLEMENTERS.read().keys().copied().collect(), purge_interface),
        purge::each_key(|| SUBCLASSES.read().keys().copied().collect(), purge_parent),
    ])
}

fn is_dead(class: &Class) -> bool {
    class.domain.is_dead()
}
