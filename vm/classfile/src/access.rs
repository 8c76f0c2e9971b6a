//! Access flags of classes, fields and methods (JVMS 4.1, 4.5, 4.6). Some bits mean different things for each.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Access(pub u16);

macro_rules! flags {
    ($($bit:literal $name:ident $test:ident;)*) => {
        impl Access {
            $(
                pub const $name: u16 = $bit;

                #[inline]
                pub const fn $test(self) -> bool {
                    self.0 & $bit != 0
                }
            )*
        }
    };
}

flags! {
    0x0001 PUBLIC is_public;
    0x0002 PRIVATE is_private;
    0x0004 PROTECTED is_protected;
    0x0008 STATIC is_static;
    0x0010 FINAL is_final;
    0x0020 SUPER is_super;
    0x0020 SYNCHRONIZED is_synchronized;
    0x0040 VOLATILE is_volatile;
    0x0040 BRIDGE is_bridge;
    0x0080 TRANSIENT is_transient;
    0x0080 VARARGS is_varargs;
    0x0100 NATIVE is_native;
    0x0200 INTERFACE is_interface;
    0x0400 ABSTRACT is_abstract;
    0x0800 STRICT is_strict;
    0x1000 SYNTHETIC is_synthetic;
    0x2000 ANNOTATION is_annotation;
    0x4000 ENUM is_enum;
    0x8000 MODULE is_module;
}

impl Access {
    /// The bits that are assigned for classes, fields and methods. The others are to be ignored.
    pub const CLASS_BITS: u16 = 0x7631;
    pub const FIELD_BITS: u16 = 0x50df;
    pub const METHOD_BITS: u16 = 0x1dff;

    #[inline]
    pub const fn is_package_private(self) -> bool {
        !self.has_any(Self::PUBLIC | Self::PRIVATE | Self::PROTECTED)
    }

    #[inline]
    pub const fn has_any(self, bits: u16) -> bool {
        self.0 & bits != 0
    }
}
