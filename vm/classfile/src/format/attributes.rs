//! What all attribute tables have in common: which attributes count where, and which may not repeat (JVMS 4.7).

use super::{Checked, Checker, require};
use crate::pool::tag;

/// What an attribute table belongs to.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Site {
    Class,
    Field,
    Method,
    Code,
    RecordComponent,
}

/// An attribute whose body comes next.
#[derive(Clone, Copy)]
pub(super) struct Attribute {
    pub name: &'static str,
    pub length: usize,
    /// One of this name came earlier in the table.
    pub repeats: bool,
    start: usize,
}

const DECLARATIONS: &[Site] = &[Site::Class, Site::Field, Site::Method, Site::RecordComponent];
const OLD_DECLARATIONS: &[Site] = &[Site::Class, Site::Field, Site::Method];
const ONCE: bool = true;
/// The attribute may repeat, or its own check says that it may not.
const ANY: bool = false;

/// The attributes that are checked: name, first version, sites, and how often. Others are skipped.
const KNOWN: &[(&str, u16, &[Site], bool)] = &[
    ("Code", 45, &[Site::Method], ANY),
    ("LineNumberTable", 45, &[Site::Code], ANY),
    ("LocalVariableTable", 45, &[Site::Code], ANY),
    ("StackMapTable", 50, &[Site::Code], ANY),
    ("LocalVariableTypeTable", 49, &[Site::Code], ANY),
    ("Signature", 49, DECLARATIONS, ONCE),
    ("Exceptions", 45, &[Site::Method], ANY),
    ("ConstantValue", 45, &[Site::Field], ANY),
    ("MethodParameters", 45, &[Site::Method], ONCE),
    ("Synthetic", 45, OLD_DECLARATIONS, ANY),
    ("Deprecated", 45, OLD_DECLARATIONS, ANY),
    ("SourceFile", 45, &[Site::Class], ONCE),
    ("SourceDebugExtension", 45, &[Site::Class], ONCE),
    ("InnerClasses", 45, &[Site::Class], ONCE),
    ("EnclosingMethod", 49, &[Site::Class], ONCE),
    ("BootstrapMethods", 51, &[Site::Class], ONCE),
    ("NestHost", 55, &[Site::Class], ONCE),
    ("NestMembers", 55, &[Site::Class], ONCE),
    ("Record", 60, &[Site::Class], ONCE),
    ("PermittedSubclasses", 61, &[Site::Class], ONCE),
    ("AnnotationDefault", 49, &[Site::Method], ONCE),
    ("RuntimeVisibleAnnotations", 49, DECLARATIONS, ONCE),
    ("RuntimeInvisibleAnnotations", 49, DECLARATIONS, ONCE),
    ("RuntimeVisibleTypeAnnotations", 49, DECLARATIONS, ONCE),
    ("RuntimeInvisibleTypeAnnotations", 49, DECLARATIONS, ONCE),
    ("RuntimeVisibleParameterAnnotations", 49, &[Site::Method], ONCE),
    ("RuntimeInvisibleParameterAnnotations", 49, &[Site::Method], ONCE),
];

impl Checker<'_> {
    /// Reads an attribute table. `check` is called for the known attributes that are particular to the site, and
    /// may read as much of each as it likes.
    pub(super) fn attributes(&mut self, site: Site, mut check: impl FnMut(&mut Self, Attribute) -> Checked) -> Checked {
        let (bad_name, owner) = match site {
            Site::Class => ("Attribute name has bad constant pool index", ""),
            Site::Field => ("Invalid field attribute index", " for field"),
            Site::Method => ("Invalid method attribute name index", " for method"),
            Site::Code => ("Invalid code attribute name index", ""),
            Site::RecordComponent => ("Invalid Record attribute name index", " for Record component"),
        };
        let mut seen = 0_u32;
        for _ in 0..self.reader.u16()? {
            let name = self.text([bad_name, ""])?;
            let (length, start) = (self.reader.u32()? as usize, self.reader.at);
            let known = KNOWN.iter().position(|row| name == row.0 && self.major >= row.1 && row.2.contains(&site));
            if let Some(number) = known {
                let (name, _, _, once) = KNOWN[number];
                let attribute = Attribute { name, length, repeats: seen >> number & 1 != 0, start };
                seen |= 1 << number;
                require!(self, !(once && attribute.repeats), "Multiple {name} attributes{owner}");
                match name {
                    "Signature" => self.signature(site, length)?,
                    "Synthetic" | "Deprecated" => self.marker(site, attribute)?,
                    _ => check(self, attribute)?,
                }
            }
            self.reader.at = start;
            self.reader.take(length)?;
        }
        Ok(())
    }

    /// Whether exactly the attribute's declared length has been read.
    pub(super) fn is_used_up(&self, attribute: Attribute) -> bool {
        self.reader.at == attribute.start + attribute.length
    }

    fn signature(&mut self, site: Site, length: usize) -> Checked {
        let is_right = length == 2;
        match site {
            Site::Class => require!(self, is_right, "Wrong Signature attribute length {length}"),
            Site::Field => require!(self, is_right, "Wrong size {length} for field's Signature attribute"),
            Site::Method => require!(self, is_right, "Invalid Signature attribute length {length}"),
            _ => require!(self, is_right, "Invalid Signature attribute length {length} in Record component"),
        }
        self.index(tag::UTF8, ["Invalid constant pool index", " in Signature attribute"]).map(drop)
    }

    fn marker(&self, site: Site, Attribute { name, length, .. }: Attribute) -> Checked {
        let owner = match site {
            Site::Field => "field",
            Site::Method => "method",
            _ => "classfile",
        };
        require!(self, length == 0, "Invalid {name} {owner} attribute length {length}");
        Ok(())
    }
}
