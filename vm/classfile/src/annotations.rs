//! The attributes that hold annotations (JVMS 4.7.16 to 4.7.22), as far as finding their pool indices goes.

use crate::bytes::{Reader, Truncated, u16_at};

/// Annotations that nest deeper than this are taken to be malformed.
const MAX_DEPTH: u32 = 64;

/// The attributes that reflection parses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AnnotationTable {
    Declaration,
    Parameters,
    Types,
    Default,
}

impl AnnotationTable {
    pub fn attribute_name(self) -> &'static str {
        match self {
            Self::Declaration => "RuntimeVisibleAnnotations",
            Self::Parameters => "RuntimeVisibleParameterAnnotations",
            Self::Types => "RuntimeVisibleTypeAnnotations",
            Self::Default => "AnnotationDefault",
        }
    }

    /// A copy of the attribute's body with other pool indices. What follows a malformed part stays as it is.
    pub fn renumber(self, body: &[u8], mut new_index: impl FnMut(u16) -> u16) -> Vec<u8> {
        let mut copy = body.to_vec();
        let visit = |at: usize| copy[at..at + 2].copy_from_slice(&new_index(u16_at(body, at)).to_be_bytes());
        let _ = Walk { reader: &mut Reader::new(body), visit }.table(self);
        copy
    }
}

pub(crate) fn skip_annotation(reader: &mut Reader) -> Result<(), Truncated> {
    Walk { reader, visit: |_| {} }.annotation(0)
}

struct Walk<'r, 'a, V> {
    reader: &'r mut Reader<'a>,
    /// Gets the offset of each index.
    visit: V,
}

impl<V: FnMut(usize)> Walk<'_, '_, V> {
    fn table(&mut self, table: AnnotationTable) -> Result<(), Truncated> {
        match table {
            AnnotationTable::Declaration => (0..self.reader.u16()?).try_for_each(|_| self.annotation(0)),
            AnnotationTable::Parameters => {
                (0..self.reader.u8()?).try_for_each(|_| self.table(AnnotationTable::Declaration))
            }
            AnnotationTable::Types => (0..self.reader.u16()?).try_for_each(|_| self.type_annotation()),
            AnnotationTable::Default => self.value(0),
        }
    }

    fn type_annotation(&mut self) -> Result<(), Truncated> {
        let target_bytes = match self.reader.u8()? {
            0x13..=0x15 => 0,
            0x00 | 0x01 | 0x16 => 1,
            0x10..=0x12 | 0x17 | 0x42..=0x46 => 2,
            0x47..=0x4b => 3,
            0x40 | 0x41 => 6 * usize::from(self.reader.u16()?),
            _ => return Err(Truncated),
        };
        self.reader.take(target_bytes)?;
        let path_length = self.reader.u8()?;
        self.reader.take(2 * usize::from(path_length))?;
        self.annotation(0)
    }

    fn annotation(&mut self, depth: u32) -> Result<(), Truncated> {
        self.index()?;
        for _ in 0..self.reader.u16()? {
            self.index()?;
            self.value(depth)?;
        }
        Ok(())
    }

    fn value(&mut self, depth: u32) -> Result<(), Truncated> {
        match self.reader.u8()? {
            b'@' | b'[' if depth == MAX_DEPTH => Err(Truncated),
            b'@' => self.annotation(depth + 1),
            b'[' => (0..self.reader.u16()?).try_for_each(|_| self.value(depth + 1)),
            b'e' => self.index().and_then(|()| self.index()),
            _ => self.index(),
        }
    }

    fn index(&mut self) -> Result<(), Truncated> {
        self.reader.u16()?;
        (self.visit)(self.reader.at - 2);
        Ok(())
    }
}
