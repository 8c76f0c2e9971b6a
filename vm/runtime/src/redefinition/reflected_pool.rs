//! The constant pool as reflection sees it.
//!
//! A `Method` or `Field` object holds the bytes of its annotations, and parses them when asked, with whatever pool its
//! class has by then. So an index must keep its meaning: reflection sees the pool of the first definition, and after
//! that the constants that the annotations of later versions have needed, each once.

use super::history;
use crate::Class;
use rjava_classfile::{AnnotationTable, Attributes, Constant, Pool};
use rustc_hash::FxHashMap;
use std::borrow::Cow;

/// The index of no constant, which reflection refuses.
const NO_CONSTANT: u16 = 0;

#[derive(Default)]
pub(super) struct AddedConstants {
    /// Each as in a class file. They lie in the class's domain.
    entries: Vec<&'static [u8]>,
    indices: FxHashMap<&'static [u8], u16>,
}

impl Class {
    /// The body of an attribute in this version's class file, with the indices that reflection knows.
    pub fn reflected_annotations<'a>(
        &self,
        attributes: Attributes<'a>,
        table: AnnotationTable,
    ) -> Option<Cow<'a, [u8]>> {
        let body = attributes.find(table.attribute_name())?;
        if !self.is_later_version() {
            return Some(Cow::Borrowed(body));
        }
        Some(Cow::Owned(history::with(self, |history| {
            table.renumber(body, |it| history.constants.index_for(self, it))
        })))
    }

    /// One more than the highest index that reflection knows.
    pub fn reflected_pool_length(&self) -> usize {
        self.pool.len() + self.successor.get().map_or(0, |_| history::with(self, |it| it.constants.entries.len()))
    }

    /// The tag and the constant that reflection knows by the index.
    pub fn reflected_constant(&self, index: u16) -> Option<(u8, Constant<'static>)> {
        let Some(position) = usize::from(index).checked_sub(self.pool.len()) else {
            return Some((self.pool.tag(index), self.pool.get(index)?));
        };
        let alone = Pool::new(history::with(self, |it| it.constants.entries.get(position).copied())?, &[0]);
        Some((alone.tag(0), alone.get(0)?))
    }
}

impl AddedConstants {
    fn index_for(&mut self, version: &Class, index: u16) -> u16 {
        let class = version.real();
        let Some(entry) = version.pool.plain_entry(index) else { return NO_CONSTANT };
        if class.pool.plain_entry(index) == Some(entry) {
            return index;
        }
        if let Some(&known) = self.indices.get(entry) {
            return known;
        }
        let Ok(fresh) = u16::try_from(class.pool.len() + self.entries.len()) else { return NO_CONSTANT };
        let entry = class.domain.copy(entry);
        self.entries.push(entry);
        self.indices.insert(entry, fresh);
        fresh
    }
}
