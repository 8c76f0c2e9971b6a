//! Walking a class's interfaces in the order of their declaration, which field lookup and initialization follow.

use super::Class;
use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Visit {
    Enter,
    Leave,
}

impl Class {
    /// Depth first, without the superclass's. It visits each once and does not recurse, however they are nested.
    pub(crate) fn walk_interfaces(&self) -> impl Iterator<Item = (Visit, &'static Class)> + use<> {
        let mut path: SmallVec<[_; 8]> = smallvec![(None, self.interfaces.iter())];
        let mut seen = FxHashSet::default();
        std::iter::from_fn(move || {
            let (_, rest) = path.last_mut()?;
            match rest.find(|&&interface| seen.insert(super::address_of(interface))) {
                Some(&interface) => {
                    path.push((Some(interface), interface.interfaces.iter()));
                    Some((Visit::Enter, interface))
                }
                None => Some((Visit::Leave, path.pop()?.0?)),
            }
        })
    }
}
