//! The skeleton of a class file (JVMS 4.1): one pass that notes where things are and skips the rest.

use crate::bytes::{Reader, Truncated};
use crate::pool::tag;
use crate::{Access, AttributesAt, ErrorKind, FormatError, Pool, Utf8, format};

const MAGIC: u32 = 0xcafe_babe;
const OLDEST_MAJOR: u16 = 45;
const PREVIEW_MINOR: u16 = 0xffff;

/// What a class file must satisfy.
#[derive(Clone, Copy, Debug)]
pub struct Checks<'a> {
    /// The bytes come from the JDK itself, so only their skeleton is checked.
    pub trusted: bool,
    /// The expected name, for messages.
    pub name: Option<&'a [u8]>,
    pub newest_major: u16,
    /// Preview features are enabled.
    pub preview: bool,
    pub rules: Rules,
}

/// Where HotSpot's checks have changed over the releases. The default is the oldest.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rules {
    /// A NameAndType may pair `<init>` or `<clinit>` with any method descriptor, unless a Methodref uses it.
    pub allows_any_initializer_type: bool,
    /// Even before version 49, a class's name does not end in a slash.
    pub refuses_trailing_slash: bool,
    /// Whether `invokespecial` names an interface depends on the class, not on the kind of constant.
    pub inspects_special_targets: bool,
}

impl Checks<'_> {
    pub(crate) fn shown_name(&self) -> Utf8<'_> {
        Utf8(self.name.unwrap_or(b"<Unknown>"))
    }
}

#[derive(Clone, Debug)]
pub struct ClassFile<'a> {
    pub bytes: &'a [u8],
    pub minor: u16,
    pub major: u16,
    pub pool_offsets: Vec<u32>,
    pub access: Access,
    pub this_class: u16,
    /// 0 for `java/lang/Object`.
    pub super_class: u16,
    pub interfaces: Vec<u16>,
    pub fields: Vec<Member>,
    pub methods: Vec<Member>,
    pub attributes: AttributesAt,
    pub rules: Rules,
}

/// A field or method. Its flags hold only the bits that count.
#[derive(Clone, Copy, Debug)]
pub struct Member {
    pub access: Access,
    pub name: u16,
    pub descriptor: u16,
    pub attributes: AttributesAt,
}

impl ClassFile<'_> {
    #[inline]
    pub fn pool(&self) -> Pool<'_> {
        Pool::new(self.bytes, &self.pool_offsets)
    }

    pub fn name(&self) -> Utf8<'_> {
        self.pool().class_name(self.this_class)
    }
}

pub fn parse<'a>(bytes: &'a [u8], checks: &Checks) -> Result<ClassFile<'a>, FormatError> {
    let name = checks.shown_name();
    let mut reader = Reader::new(bytes);
    let (magic, minor, major) = (reader.u32()?, reader.u16()?, reader.u16()?);
    if magic != MAGIC {
        return Err(FormatError::class_format(format!("Incompatible magic value {magic} in class file {name}")));
    }
    check_version(major, minor, checks)?;
    let pool_offsets = skim_pool(&mut reader, major, name)?;
    let pool = Pool::new(bytes, &pool_offsets);
    if !checks.trusted {
        format::check(reader, pool, major, name, checks.rules)?;
    }

    let access = Access(reader.u16()?).of_class(major);
    let (this_class, super_class) = (reader.u16()?, reader.u16()?);
    let interfaces = (0..reader.u16()?).map(|_| reader.u16()).collect::<Result<_, _>>()?;
    let fields = skim_members(&mut reader, |access, _| Access(access & Access::FIELD_BITS))?;
    let methods = skim_members(&mut reader, |access, name| Access(access).of_method(pool.utf8(name), major))?;
    let attributes = AttributesAt(reader.at as u32);
    reader.skip_attributes()?;
    if !reader.is_at_end() {
        let name = pool.class_name(this_class);
        return Err(FormatError::class_format(format!("Extra bytes at the end of class file {name}")));
    }
    Ok(ClassFile {
        bytes,
        minor,
        major,
        pool_offsets,
        access,
        this_class,
        super_class,
        interfaces,
        fields,
        methods,
        attributes,
        rules: checks.rules,
    })
}

fn check_version(major: u16, minor: u16, checks: &Checks) -> Result<(), FormatError> {
    let (name, newest) = (checks.shown_name(), checks.newest_major);
    let message = if major < OLDEST_MAJOR {
        format!("{name} (class file version {major}.{minor}) was compiled with an invalid major version")
    } else if major > newest {
        format!(
            "{name} has been compiled by a more recent version of the Java Runtime (class file version \
             {major}.{minor}), this version of the Java Runtime only recognizes class file versions up to {newest}.0"
        )
    } else if major < 56 || minor == 0 {
        return Ok(());
    } else if minor != PREVIEW_MINOR {
        format!("{name} (class file version {major}.{minor}) was compiled with an invalid non-zero minor version")
    } else if major != newest {
        format!(
            "{name} (class file version {major}.{minor}) was compiled with preview features that are unsupported. \
             This version of the Java Runtime only recognizes preview features for class file version {newest}.{minor}"
        )
    } else if !checks.preview {
        format!(
            "Preview features are not enabled for {name} (class file version {major}.{minor}). \
             Try running with '--enable-preview'"
        )
    } else {
        return Ok(());
    };
    Err(FormatError { kind: ErrorKind::UnsupportedVersion, message })
}

fn skim_pool(reader: &mut Reader, major: u16, name: Utf8) -> Result<Vec<u32>, FormatError> {
    let refuse = |what: String| Err(FormatError::class_format(format!("{what} in class file {name}")));
    let count = usize::from(reader.u16()?);
    if count == 0 {
        return refuse("Illegal constant pool size 0".into());
    }
    let mut offsets = vec![0; count];
    let mut index = 1;
    while index < count {
        offsets[index] = reader.at as u32;
        let tag = reader.u8()?;
        let size = match tag {
            tag::UTF8 => reader.u16()?.into(),
            tag::CLASS | tag::STRING => 2,
            tag::INTEGER | tag::FLOAT | tag::FIELD | tag::METHOD | tag::INTERFACE_METHOD | tag::NAME_AND_TYPE => 4,
            tag::LONG | tag::DOUBLE if index + 1 == count => {
                return refuse(format!("Invalid constant pool entry {index}"));
            }
            tag::LONG | tag::DOUBLE => {
                index += 1;
                8
            }
            tag::METHOD_HANDLE if major >= 51 => 3,
            tag::METHOD_TYPE if major >= 51 => 2,
            tag::INVOKE_DYNAMIC if major >= 51 => 4,
            tag::DYNAMIC if major >= 55 => 4,
            tag::MODULE | tag::PACKAGE if major >= 53 => 2,
            tag::METHOD_HANDLE..=tag::INVOKE_DYNAMIC => {
                return refuse(format!("Class file version does not support constant tag {tag}"));
            }
            _ => return refuse(format!("Unknown constant tag {tag}")),
        };
        reader.take(size)?;
        index += 1;
    }
    Ok(offsets)
}

fn skim_members(reader: &mut Reader, flags: impl Fn(u16, u16) -> Access) -> Result<Vec<Member>, Truncated> {
    let count = reader.u16()?;
    let mut members = Vec::with_capacity(count.into());
    for _ in 0..count {
        let (access, name, descriptor) = (reader.u16()?, reader.u16()?, reader.u16()?);
        let attributes = AttributesAt(reader.at as u32);
        members.push(Member { access: flags(access, name), name, descriptor, attributes });
        reader.skip_attributes()?;
    }
    Ok(members)
}

impl Access {
    /// Old compilers left `abstract` off interfaces.
    pub(crate) fn of_class(self, major: u16) -> Self {
        let implied = if self.is_interface() && major < 50 { Self::ABSTRACT } else { 0 };
        Self(self.0 & Self::CLASS_BITS | implied)
    }

    /// A class initializer's flags are ignored, and before version 51 it need not say that it is static.
    pub(crate) fn of_method(self, name: Utf8, major: u16) -> Self {
        match name.0 {
            b"<clinit>" if major < 51 => Self(Self::STATIC),
            b"<clinit>" => Self(self.0 & (Self::STATIC | Self::STRICT)),
            _ => Self(self.0 & Self::METHOD_BITS),
        }
    }
}
