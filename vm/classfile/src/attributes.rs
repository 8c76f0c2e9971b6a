//! Attribute tables (JVMS 4.7), searched by name when asked.
//!
//! Readers give pool indices, where 0 means "none". They do not look at the class file's version: an attribute
//! that is newer than its class file is unchecked, and the caller should ignore it.

use crate::annotations::skip_annotation;
use crate::bytes::{Reader, rows, slice_at, u8_at, u16_at};
use crate::{Access, Code, Pool, Utf8};

/// The offset of an attribute table in its class file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct AttributesAt(pub u32);

#[derive(Clone, Copy)]
pub struct Attributes<'a> {
    pub(crate) pool: Pool<'a>,
    /// Starts at the count, and may run on past the last attribute.
    table: &'a [u8],
}

/// A list of pool indices.
#[derive(Clone, Debug, Default)]
pub struct Indices<'a>(&'a [u8]);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct InnerClass {
    pub inner: u16,
    pub outer: u16,
    pub name: u16,
    pub access: Access,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EnclosingMethod {
    pub class: u16,
    pub name_and_type: u16,
}

#[derive(Clone, Copy)]
pub struct RecordComponent<'a> {
    pub name: u16,
    pub descriptor: u16,
    pub attributes: Attributes<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MethodParameter {
    pub name: u16,
    pub access: Access,
}

#[derive(Clone, Debug)]
pub struct BootstrapMethod<'a> {
    pub handle: u16,
    pub arguments: Indices<'a>,
}

impl<'a> Attributes<'a> {
    #[inline]
    pub(crate) fn new(pool: Pool<'a>, table: &'a [u8]) -> Self {
        Self { pool, table }
    }

    /// Each attribute's name index and body.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = (u16, &'a [u8])> {
        let mut reader = Reader::new(self.table);
        (0..reader.u16().unwrap_or(0)).map_while(move |_| {
            let (name, length) = (reader.u16().ok()?, reader.u32().ok()?);
            Some((name, reader.take(length as usize).ok()?))
        })
    }

    /// The body of the first attribute of this name.
    pub fn find(self, name: &str) -> Option<&'a [u8]> {
        self.find_all(name).next()
    }

    pub(crate) fn find_all(self, name: &str) -> impl Iterator<Item = &'a [u8]> {
        self.iter().filter(move |&(index, _)| self.pool.utf8(index) == name).map(|(_, body)| body)
    }

    pub fn code(self) -> Option<Code<'a>> {
        self.find("Code").map(|body| Code::new(self.pool, body))
    }

    /// Counts only for static fields.
    pub fn constant_value(self) -> Option<u16> {
        self.index("ConstantValue")
    }

    pub fn source_file(self) -> Option<Utf8<'a>> {
        self.index("SourceFile").map(|index| self.pool.utf8(index))
    }

    pub fn signature(self) -> Option<Utf8<'a>> {
        self.index("Signature").map(|index| self.pool.utf8(index))
    }

    pub fn exceptions(self) -> Indices<'a> {
        self.find("Exceptions").map(Indices::counted).unwrap_or_default()
    }

    pub fn inner_classes(self) -> impl ExactSizeIterator<Item = InnerClass> + Clone + use<'a> {
        rows(self.find("InnerClasses").unwrap_or_default(), 8).map(|row| InnerClass {
            inner: u16_at(row, 0),
            outer: u16_at(row, 2),
            name: u16_at(row, 4),
            access: Access(u16_at(row, 6)),
        })
    }

    pub fn enclosing_method(self) -> Option<EnclosingMethod> {
        let body = self.find("EnclosingMethod")?;
        Some(EnclosingMethod { class: u16_at(body, 0), name_and_type: u16_at(body, 2) })
    }

    /// Counts from version 55.
    pub fn nest_host(self) -> Option<u16> {
        self.index("NestHost")
    }

    /// Counts from version 55.
    pub fn nest_members(self) -> Indices<'a> {
        self.find("NestMembers").map(Indices::counted).unwrap_or_default()
    }

    /// `None` unless the class is sealed. Counts from version 61.
    pub fn permitted_subclasses(self) -> Option<Indices<'a>> {
        self.find("PermittedSubclasses").map(Indices::counted)
    }

    /// `None` unless the class is a record. Counts from version 60.
    pub fn record_components(self) -> Option<impl Iterator<Item = RecordComponent<'a>>> {
        let body = self.find("Record")?;
        let mut reader = Reader::new(body);
        Some((0..reader.u16().ok()?).map_while(move |_| {
            let (name, descriptor) = (reader.u16().ok()?, reader.u16().ok()?);
            let attributes = Self::new(self.pool, &body[reader.at..]);
            reader.skip_attributes().ok()?;
            Some(RecordComponent { name, descriptor, attributes })
        }))
    }

    /// The names are unchecked: reflection reports bad ones.
    pub fn method_parameters(self) -> Option<impl ExactSizeIterator<Item = MethodParameter> + use<'a>> {
        let body = self.find("MethodParameters")?;
        let rows = slice_at(body, 1, usize::from(u8_at(body, 0)) * 4).chunks_exact(4);
        Some(rows.map(|row| MethodParameter { name: u16_at(row, 0), access: Access(u16_at(row, 2)) }))
    }

    pub fn bootstrap_method(self, index: u16) -> Option<BootstrapMethod<'a>> {
        let mut reader = Reader::new(self.find("BootstrapMethods")?);
        let mut methods = (0..reader.u16().ok()?).map_while(|_| {
            let (handle, count) = (reader.u16().ok()?, reader.u16().ok()?);
            Some(BootstrapMethod { handle, arguments: Indices(reader.take(usize::from(count) * 2).ok()?) })
        });
        methods.nth(index.into())
    }

    /// The run-time visible annotations, up to the first malformed one.
    pub fn annotations(self) -> impl Iterator<Item = Annotation<'a>> {
        let table = self.find("RuntimeVisibleAnnotations").unwrap_or_default();
        let mut reader = Reader::new(table);
        (0..reader.u16().unwrap_or(0)).map_while(move |_| {
            let start = reader.at;
            skip_annotation(&mut reader).ok()?;
            let descriptor = self.pool.utf8(u16_at(table, start));
            let text = match table[start..reader.at] {
                [_, _, 0, 1, _, _, b's', high, low] => Some(self.pool.utf8(u16::from_be_bytes([high, low]))),
                _ => None,
            };
            Some(Annotation { descriptor, text })
        })
    }

    fn index(self, name: &str) -> Option<u16> {
        self.find(name).map(|body| u16_at(body, 0))
    }
}

#[derive(Clone, Copy)]
pub struct Annotation<'a> {
    /// Of its type.
    pub descriptor: Utf8<'a>,
    /// Its only element, if that is a string.
    pub text: Option<Utf8<'a>>,
}

impl<'a> Indices<'a> {
    fn counted(table: &'a [u8]) -> Self {
        Self(slice_at(table, 2, usize::from(u16_at(table, 0)) * 2))
    }
}

impl Iterator for Indices<'_> {
    type Item = u16;

    fn next(&mut self) -> Option<u16> {
        let (first, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(u16::from_be_bytes(*first))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.0.len() / 2, Some(self.0.len() / 2))
    }
}

impl ExactSizeIterator for Indices<'_> {}
