//! Verification types, and the two questions about them that need classes: assignability and the common supertype.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::Hierarchy;
use super::method::Mode;
use crate::{ClassFile, Kind, Pool, Utf8};

/// An interned class name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Name(u32);

/// Interned first, in this order.
const WELL_KNOWN: [&str; 8] = [
    "java/lang/Object",
    "java/lang/Cloneable",
    "java/io/Serializable",
    "java/lang/Throwable",
    "java/lang/String",
    "java/lang/Class",
    "java/lang/invoke/MethodHandle",
    "java/lang/invoke/MethodType",
];

impl Name {
    const OBJECT: Self = Self(0);
    const CLONEABLE: Self = Self(1);
    const SERIALIZABLE: Self = Self(2);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Type {
    /// Unusable.
    Top,
    Int,
    Float,
    Long,
    Double,
    /// The slot after a long or double.
    SecondHalf,
    Null,
    UninitializedThis,
    /// Made by the `new` at this index.
    Uninitialized(u16),
    /// Of a call to the subroutine at this index.
    ReturnAddress(u16),
    /// A class or interface, or an array of so many dimensions of them.
    Object(u8, Name),
    /// An array of so many dimensions, at least one.
    Primitives(u8, Kind),
}

impl Type {
    pub const OBJECT: Self = Self::Object(0, Name::OBJECT);
    pub const THROWABLE: Self = Self::Object(0, Name(3));
    pub const STRING: Self = Self::Object(0, Name(4));
    pub const CLASS: Self = Self::Object(0, Name(5));
    pub const METHOD_HANDLE: Self = Self::Object(0, Name(6));
    pub const METHOD_TYPE: Self = Self::Object(0, Name(7));

    /// The type that values of a kind have on the stack; `Object` for references.
    pub fn of(kind: Kind) -> Self {
        match kind {
            Kind::Long => Self::Long,
            Kind::Float => Self::Float,
            Kind::Double => Self::Double,
            Kind::Reference => Self::OBJECT,
            Kind::Void => Self::Top,
            _ => Self::Int,
        }
    }

    pub fn is_wide(self) -> bool {
        matches!(self, Self::Long | Self::Double)
    }

    pub fn is_uninitialized(self) -> bool {
        matches!(self, Self::UninitializedThis | Self::Uninitialized(_))
    }

    /// Null, or an initialised object or array.
    pub fn is_object(self) -> bool {
        matches!(self, Self::Null | Self::Object(..) | Self::Primitives(..))
    }

    pub fn is_reference(self) -> bool {
        self.is_object() || self.is_uninitialized()
    }

    pub fn dimensions(self) -> u8 {
        match self {
            Self::Object(dimensions, _) | Self::Primitives(dimensions, _) => dimensions,
            _ => 0,
        }
    }

    /// The elements of an array of references.
    pub fn component(self) -> Option<Self> {
        match self {
            Self::Object(dimensions @ 1.., name) => Some(Self::Object(dimensions - 1, name)),
            Self::Primitives(dimensions @ 2.., kind) => Some(Self::Primitives(dimensions - 1, kind)),
            _ => None,
        }
    }

    /// An array of this class or array, unless that has too many dimensions.
    pub fn array(self) -> Option<Self> {
        match self {
            Self::Object(dimensions, name) => Some(Self::Object(dimensions.checked_add(1)?, name)),
            Self::Primitives(dimensions, kind) => Some(Self::Primitives(dimensions.checked_add(1)?, kind)),
            _ => None,
        }
    }

    /// Appends the value's one or two slots.
    pub fn append_to(self, slots: &mut Vec<Self>) {
        slots.push(self);
        if self.is_wide() {
            slots.push(Self::SecondHalf);
        }
    }
}

/// A name from the class file, or that of a common superclass.
type Text<'a> = Cow<'a, [u8]>;

/// The names met while verifying one class, and the classes loaded for them.
pub(super) struct Types<'a, H: Hierarchy> {
    pub hierarchy: &'a mut H,
    /// The class being verified.
    pub current: Type,
    pool: Pool<'a>,
    numbers: FxHashMap<Text<'a>, Name>,
    names: Vec<(Text<'a>, Option<H::Class>)>,
    /// By pool index, the Class entries looked at so far; `Top` for the rest.
    classes: Vec<Type>,
}

impl<'a, H: Hierarchy> Types<'a, H> {
    pub fn new(class: &'a ClassFile, hierarchy: &'a mut H) -> Self {
        let pool = class.pool();
        let numbers = FxHashMap::with_capacity_and_hasher(pool.len() / 8 + WELL_KNOWN.len(), Default::default());
        let classes = vec![Type::Top; pool.len()];
        let mut types = Self { hierarchy, current: Type::Top, pool, numbers, names: Vec::new(), classes };
        for name in WELL_KNOWN {
            types.intern(name.as_bytes().into());
        }
        let current = if types.hierarchy.is_current_hidden() {
            types.names.push((class.name().0.into(), None));
            Name(types.names.len() as u32 - 1)
        } else {
            types.intern(class.name().0.into())
        };
        types.names[current.0 as usize].1 = Some(types.hierarchy.current());
        types.current = Type::Object(0, current);
        types.classes[usize::from(class.this_class)] = types.current;
        types
    }

    /// The type of a Class entry.
    pub fn class(&mut self, index: u16) -> Type {
        if self.classes[usize::from(index)] == Type::Top {
            self.classes[usize::from(index)] = match self.pool.class_name(index).0 {
                array @ [b'[', ..] => self.described(array),
                name => Type::Object(0, self.intern(name.into())),
            };
        }
        self.classes[usize::from(index)]
    }

    /// The type of a field descriptor.
    pub fn described(&mut self, descriptor: &'a [u8]) -> Type {
        let dimensions = descriptor.iter().take_while(|&&byte| byte == b'[').count();
        match &descriptor[dimensions..] {
            [b'L', name @ .., b';'] => Type::Object(dimensions as u8, self.intern(name.into())),
            primitive if dimensions == 0 => Type::of(Kind::of_descriptor(primitive)),
            primitive => Type::Primitives(dimensions as u8, Kind::of_descriptor(primitive)),
        }
    }

    #[inline]
    pub fn is_assignable(&mut self, from: Type, to: Type, mode: Mode) -> Result<bool, H::Error> {
        if from == to || to == Type::Top { Ok(true) } else { self.is_subtype(from, to, mode) }
    }

    fn is_subtype(&mut self, from: Type, to: Type, mode: Mode) -> Result<bool, H::Error> {
        Ok(match (from, to) {
            _ if !from.is_object() => false,
            (Type::Null, _) => to.is_object(),
            (_, Type::OBJECT) => true,
            (_, Type::Object(0, target)) => {
                let wanted = self.load(target)?;
                match from {
                    // Interfaces are checked when they are called.
                    Type::Object(0, _) if self.hierarchy.is_interface(wanted) => true,
                    // Inference takes an array of primitives for a plain object.
                    Type::Primitives(1, _) if mode == Mode::Inference => self.hierarchy.is_interface(wanted),
                    Type::Object(0, source) => {
                        let found = self.load(source)?;
                        self.lineage(found).any(|class| class == wanted)
                    }
                    _ => target == Name::CLONEABLE || target == Name::SERIALIZABLE,
                }
            }
            _ => match (from.component(), to.component()) {
                // Inference compares a nested array with a class by name alone.
                (Some(Type::Object(1.., _) | Type::Primitives(2.., _)), Some(Type::Object(0, name)))
                    if mode == Mode::Inference =>
                {
                    matches!(name, Name::OBJECT | Name::CLONEABLE | Name::SERIALIZABLE)
                }
                (Some(from), Some(to)) => self.is_assignable(from, to, mode)?,
                _ => false,
            },
        })
    }

    pub fn is_interface(&mut self, class: Type) -> Result<bool, H::Error> {
        match class {
            Type::Object(0, name) if name != Name::OBJECT => self.load(name).map(|it| self.hierarchy.is_interface(it)),
            _ => Ok(false),
        }
    }

    /// The most specific type that both can be assigned to.
    pub fn merge(&mut self, known: Type, new: Type) -> Result<Type, H::Error> {
        Ok(match (known, new) {
            _ if known == new => known,
            _ if !known.is_object() || !new.is_object() => Type::Top,
            (Type::Null, other) | (other, Type::Null) => other,
            (Type::OBJECT, _) | (_, Type::OBJECT) => Type::OBJECT,
            (Type::Object(0, known), Type::Object(0, new)) => self.common_superclass(known, new)?,
            (Type::Object(0, name @ (Name::CLONEABLE | Name::SERIALIZABLE)), _)
            | (_, Type::Object(0, name @ (Name::CLONEABLE | Name::SERIALIZABLE))) => Type::Object(0, name),
            _ => match (known.component(), new.component()) {
                (Some(known), Some(new)) => self.merge(known, new)?.array().unwrap_or(Type::OBJECT),
                _ => Type::OBJECT,
            },
        })
    }

    fn common_superclass(&mut self, first: Name, second: Name) -> Result<Type, H::Error> {
        // An interface accepts any class, so there is no need to load the other.
        let one = self.load(first)?;
        if self.hierarchy.is_interface(one) {
            return Ok(Type::Object(0, first));
        }
        let other = self.load(second)?;
        if self.hierarchy.is_interface(other) {
            return Ok(Type::Object(0, second));
        }
        let common = self.lineage(one).find(|&class| self.lineage(other).any(|ancestor| ancestor == class));
        let name = match common {
            Some(common) if common == one => first,
            Some(common) if common == other => second,
            Some(common) => self.intern(self.hierarchy.name(common).to_vec().into()),
            None => Name::OBJECT,
        };
        Ok(Type::Object(0, name))
    }

    /// The class and its superclasses.
    pub fn lineage(&self, class: H::Class) -> impl Iterator<Item = H::Class> {
        std::iter::successors(Some(class), |&class| self.hierarchy.superclass(class))
    }

    pub fn load(&mut self, name: Name) -> Result<H::Class, H::Error> {
        match &mut self.names[name.0 as usize] {
            (_, Some(class)) => Ok(*class),
            (text, unloaded) => Ok(*unloaded.insert(self.hierarchy.load(text)?)),
        }
    }

    pub fn text(&self, name: Name) -> Utf8<'_> {
        Utf8(&self.names[name.0 as usize].0)
    }

    /// The type as messages spell it.
    pub fn show(&self, shown: Type) -> String {
        let brackets = "[".repeat(shown.dimensions().into());
        match shown {
            Type::Top => "top".into(),
            Type::Int => "integer".into(),
            Type::Float => "float".into(),
            Type::Long => "long".into(),
            Type::Double => "double".into(),
            Type::SecondHalf => "half of a long or double".into(),
            Type::Null => "null".into(),
            Type::UninitializedThis => "uninitializedThis".into(),
            Type::Uninitialized(bci) => format!("uninitialized {bci}"),
            Type::ReturnAddress(_) => "return address".into(),
            Type::Object(0, name) => format!("'{}'", self.text(name)),
            Type::Object(_, name) => format!("'{brackets}L{};'", self.text(name)),
            Type::Primitives(_, kind) => format!("'{brackets}{}'", char::from(kind.letter())),
        }
    }

    fn intern(&mut self, text: Text<'a>) -> Name {
        *self.numbers.entry(text).or_insert_with_key(|text| {
            self.names.push((text.clone(), None));
            Name(self.names.len() as u32 - 1)
        })
    }
}
