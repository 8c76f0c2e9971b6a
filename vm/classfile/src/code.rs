//! The Code attribute (JVMS 4.7.3) and the debugging tables inside it.

use crate::bytes::{rows, slice_at, u16_at, u32_at};
use crate::{Attributes, Pool, Utf8};

/// The size of `max_stack`, `max_locals` and `code_length`.
const HEADER: usize = 8;

#[derive(Clone, Copy)]
pub struct Code<'a> {
    pub max_stack: u16,
    pub max_locals: u16,
    pub bytes: &'a [u8],
    pub attributes: Attributes<'a>,
    body: &'a [u8],
}

/// A row of the exception table. It covers `start..end`; a `catch_type` of 0 catches everything.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Handler {
    pub start: u32,
    pub end: u32,
    pub handler: u32,
    pub catch_type: u16,
}

/// A row of the table of local variables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LocalVariable<'a> {
    pub start: u32,
    pub length: u32,
    pub name: Utf8<'a>,
    pub descriptor: Utf8<'a>,
    pub slot: u16,
}

impl Handler {
    #[inline]
    pub fn covers(&self, bci: u32) -> bool {
        (self.start..self.end).contains(&bci)
    }
}

impl<'a> Code<'a> {
    /// `body` is what follows the attribute's name and length.
    #[inline]
    pub fn new(pool: Pool<'a>, body: &'a [u8]) -> Self {
        let bytes = slice_at(body, HEADER, u32_at(body, 4) as usize);
        let handlers_at = HEADER + bytes.len();
        let attributes_at = handlers_at + 2 + usize::from(u16_at(body, handlers_at)) * 8;
        let attributes = Attributes::new(pool, body.get(attributes_at..).unwrap_or_default());
        Self { max_stack: u16_at(body, 0), max_locals: u16_at(body, 2), bytes, attributes, body }
    }

    #[inline]
    pub fn body(self) -> &'a [u8] {
        self.body
    }

    #[inline]
    pub fn handlers(self) -> impl ExactSizeIterator<Item = Handler> + Clone + use<'a> {
        rows(self.body.get(HEADER + self.bytes.len()..).unwrap_or_default(), 8).map(|row| Handler {
            start: u16_at(row, 0).into(),
            end: u16_at(row, 2).into(),
            handler: u16_at(row, 4).into(),
            catch_type: u16_at(row, 6),
        })
    }

    /// The source line: that of the first entry at `bci`, else of the last of the nearest entries before it.
    pub fn line_of(self, bci: u32) -> Option<u16> {
        let mut nearest = None;
        for (start, line) in self.lines() {
            if start == bci {
                return Some(line);
            }
            if start < bci && nearest.is_none_or(|(best, _)| start >= best) {
                nearest = Some((start, line));
            }
        }
        nearest.map(|(_, line)| line)
    }

    /// Each line number entry's first bytecode index and line.
    pub fn lines(self) -> impl Iterator<Item = (u32, u16)> + use<'a> {
        let entries = self.attributes.find_all("LineNumberTable").flat_map(|table| rows(table, 4));
        entries.map(|row| (u16_at(row, 0).into(), u16_at(row, 2)))
    }

    /// The name of a local variable. As in HotSpot, its scope includes the index just past its range.
    pub fn local_name(self, slot: u16, bci: u32) -> Option<Utf8<'a>> {
        let is_it = |it: &LocalVariable<'_>| it.slot == slot && (it.start..=it.start + it.length).contains(&bci);
        self.local_variables().find(is_it).map(|variable| variable.name)
    }

    pub fn local_variables(self) -> impl Iterator<Item = LocalVariable<'a>> + use<'a> {
        self.variables_in("LocalVariableTable")
    }

    pub fn generic_signature_of(self, variable: LocalVariable<'_>) -> Option<Utf8<'a>> {
        let place = |it: &LocalVariable<'_>| (it.start, it.length, it.slot);
        self.variables_in("LocalVariableTypeTable").find(|it| place(it) == place(&variable)).map(|it| it.descriptor)
    }

    fn variables_in(self, table: &'static str) -> impl Iterator<Item = LocalVariable<'a>> + use<'a> {
        let pool = self.attributes.pool;
        self.attributes.find_all(table).flat_map(|table| rows(table, 10)).map(move |row| LocalVariable {
            start: u16_at(row, 0).into(),
            length: u16_at(row, 2).into(),
            name: pool.utf8(u16_at(row, 4)),
            descriptor: pool.utf8(u16_at(row, 6)),
            slot: u16_at(row, 8),
        })
    }
}
