//! The record of a class, interface, array type or primitive type.

use super::modules::Module;
use super::{Domain, Field, Link, Loader, Method, member_key};
use crate::{Obj, Thread};
use rjava_classfile::{Access, Attributes, AttributesAt, Kind, Pool, Utf8};
use rjava_heap::{Layout, Shape, Slot};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicUsize, Ordering};

/// Superclasses up to this depth are found with one load.
pub const DISPLAY_DEPTH: usize = 8;
/// The vtable, of `Link<Method>`, follows the record.
pub const VTABLE_OFFSET: usize = size_of::<Class>();

#[repr(C)]
pub struct Class {
    pub layout: Layout,
    pub mirror: Slot,
    pub state: AtomicU8,
    /// `Reference` unless this is a primitive type.
    pub kind: Kind,
    pub access: Access,
    /// Its superclasses by depth, from `Object` to itself. Arrays and interfaces have `Object` alone.
    pub display: [Link<Class>; DISPLAY_DEPTH],
    /// Every interface that it implements or extends, directly or not.
    pub itables: &'static [Itable],
    pub component: Link<Class>,
    pub super_class: Link<Class>,
    /// The array of this class, once it exists.
    pub array: Link<Class>,
    pub(crate) nest_host: Link<Class>,
    /// Itself, unless this record is a later [version](super::versions) of a class.
    pub(crate) real: Link<Class>,
    /// Its current version, once it has been redefined.
    pub(crate) successor: Link<Class>,
    /// The number of its superclasses.
    pub depth: u32,
    pub vtable_length: u32,
    /// Where a subclass's fields may start.
    pub(crate) fields_end: u32,
    pub(crate) attributes_at: AttributesAt,
    /// The internal name. A hidden class's ends in `+0x...`.
    pub name: Utf8<'static>,
    pub pool: Pool<'static>,
    /// Parallel to the constant pool, up to its last constant that is more than a name.
    pub resolved: &'static [Resolved],
    /// Those that it declares.
    pub interfaces: &'static [&'static Class],
    /// Those of this version. [`Class::declared_methods`] follows redefinitions.
    pub methods: &'static [Method],
    /// The class file's, then those that the VM adds.
    pub(crate) all_fields: &'static [Field],
    pub loader: &'static Loader,
    pub domain: &'static Domain,
    pub module: &'static Module,
    /// The address of the thread that runs `<clinit>`.
    pub(crate) initializer: AtomicUsize,
    /// For verification.
    pub(crate) bytes: &'static [u8],
    /// Of an earlier run's verification of the same bytes.
    pub(crate) transcript: Option<&'static [u8]>,
    /// One more than its modifiers, once they have been asked for.
    pub known_modifiers: std::sync::atomic::AtomicU16,
    pub this_index: u16,
    pub major_version: u16,
    pub origin: Origin,
    pub is_hidden: bool,
    pub has_finalizer: AtomicBool,
    pub(crate) has_subclasses: AtomicBool,
    /// Whether methods other than its initializers assign its final fields; 0 until a compiler asks.
    pub(crate) reassigns_finals: AtomicU8,
}

#[repr(C)]
pub struct Itable {
    pub interface: Link<Class>,
    /// The first of one `Link<Method>` for each method of the interface, filled as they are selected. Null in a class
    /// that has no instances.
    pub methods: Link<Link<Method>>,
}

/// What a constant has resolved to; [`crate::linking::pool`] gives the encoding.
#[repr(C)]
#[derive(Default)]
pub struct Resolved {
    pub first: AtomicU32,
    pub second: AtomicU32,
}

#[repr(u8)]
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum ClassState {
    Loaded,
    Linked,
    Initializing,
    Failed,
    Initialized,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Origin {
    /// The JDK's image, the boot loader or the VM: not verified.
    Trusted,
    /// An accessor that reflection generated, or an anonymous class of 8 or 11: neither verified nor access-checked.
    Reflection,
    Application,
}

impl Class {
    #[inline]
    pub fn state(&self) -> ClassState {
        use ClassState::*;
        [Loaded, Linked, Initializing, Failed, Initialized][usize::from(self.state.load(Ordering::Acquire))]
    }

    pub(crate) fn set_state(&self, state: ClassState) {
        self.state.store(state as u8, Ordering::Release);
    }

    #[inline]
    pub fn is_initialized(&self) -> bool {
        self.state.load(Ordering::Acquire) == ClassState::Initialized as u8
    }

    #[inline]
    pub fn is_interface(&self) -> bool {
        self.access.is_interface()
    }

    #[inline]
    pub fn is_array(&self) -> bool {
        matches!(self.layout.shape, Shape::ReferenceArray | Shape::PrimitiveArray)
    }

    #[inline]
    pub fn has_finalizer(&self) -> bool {
        self.has_finalizer.load(Ordering::Relaxed)
    }

    pub fn is_primitive(&self) -> bool {
        self.kind != Kind::Reference
    }

    /// `None` unless this is an array.
    #[inline]
    pub fn element_kind(&self) -> Option<Kind> {
        self.component.get().map(|component| component.kind)
    }

    /// What is left when all array dimensions are taken off.
    pub fn innermost(&'static self) -> &'static Class {
        std::iter::successors(Some(self), |class| class.component.get()).last().unwrap_or(self)
    }

    #[inline]
    pub fn mirror<'t>(&self, t: &'t Thread) -> Obj<'t> {
        t.load(&self.mirror).expect("a defined class has a mirror")
    }

    /// Itself, then its superclasses.
    pub fn ancestry(&'static self) -> impl Iterator<Item = &'static Class> {
        std::iter::successors(Some(self), |class| class.super_class.get())
    }

    pub fn all_interfaces(&self) -> impl Iterator<Item = &'static Class> + Clone + use<> {
        self.itables.iter().filter_map(|itable| itable.interface.get())
    }

    /// Whether an instance of this class may be assigned to `other`.
    #[inline]
    pub fn is_subtype_of(&'static self, other: &Class) -> bool {
        self == other || self.is_proper_subtype_of(other)
    }

    fn is_proper_subtype_of(&'static self, other: &Class) -> bool {
        if other.is_interface() {
            self.all_interfaces().any(|interface| interface == other)
        } else if let Some(wanted) = other.component.get() {
            self.component.get().is_some_and(|component| component.is_subtype_of(wanted))
        } else if let Some(ancestor) = self.display.get(other.depth as usize) {
            ancestor.get() == Some(other)
        } else {
            self.ancestry().any(|ancestor| ancestor == other)
        }
    }

    #[inline]
    pub fn vtable(&self) -> &'static [Link<Method>] {
        let start = super::address_of(self) as usize + VTABLE_OFFSET;
        // SAFETY: every class record is allocated with its vtable after it.
        unsafe { std::slice::from_raw_parts(start as *const Link<Method>, self.vtable_length as usize) }
    }

    /// The fields that the class file declares, in its order.
    pub fn fields(&self) -> &'static [Field] {
        &self.all_fields[..self.all_fields.iter().rposition(|field| !field.is_injected).map_or(0, |last| last + 1)]
    }

    /// Those that the VM has added. They are never static.
    pub fn injected_fields(&self) -> &'static [Field] {
        &self.all_fields[self.fields().len()..]
    }

    pub fn declared_field(&self, name: &[u8], descriptor: &[u8]) -> Option<&'static Field> {
        self.fields().iter().find(|field| field.name.0 == name && field.descriptor.0 == descriptor)
    }

    /// In this class or a superclass, those that the VM adds included.
    pub fn field_named(&'static self, name: &str) -> Option<&'static Field> {
        self.ancestry().flat_map(|class| class.all_fields).find(|field| field.name == name)
    }

    /// The identity of a method that it has now.
    pub fn declared_method(&self, name: &[u8], descriptor: &[u8]) -> Option<&'static Method> {
        match self.successor.get() {
            None => self.own_method(name, descriptor),
            Some(version) => version.own_method(name, descriptor).map(Method::identity),
        }
    }

    /// Among the bodies of this very version.
    #[inline]
    pub(crate) fn own_method(&self, name: &[u8], descriptor: &[u8]) -> Option<&'static Method> {
        let key = member_key(name, descriptor);
        self.methods.iter().find(|it| it.key == key && it.name().0 == name && it.descriptor().0 == descriptor)
    }

    /// In this class or a superclass.
    pub fn find_method(&'static self, name: &[u8], descriptor: &[u8]) -> Option<&'static Method> {
        self.ancestry().find_map(|class| class.declared_method(name, descriptor))
    }

    /// `None` for arrays and primitive types.
    pub fn attributes(&self) -> Option<Attributes<'static>> {
        (!self.bytes.is_empty()).then(|| self.pool.attributes(self.attributes_at))
    }

    /// The minor and major version of its class file; the newest, if it has none.
    pub fn file_version(&self) -> (u16, u16) {
        match self.bytes {
            &[_, _, _, _, high, low, ..] => (u16::from_be_bytes([high, low]), self.major_version),
            _ => (0, crate::vm().jdk.release().newest_class_major),
        }
    }

    pub fn source_file(&self) -> Option<Utf8<'static>> {
        self.attributes()?.source_file()
    }

    /// Whether one of its class constants means itself. Loads nothing.
    pub fn is_named_by(&self, index: u16) -> bool {
        index == self.this_index || index != 0 && self.pool.class_name(index) == self.name
    }

    /// Its row in its own InnerClasses attribute. `None` for a top-level class.
    pub fn inner_class_entry(&self) -> Option<rjava_classfile::InnerClass> {
        self.attributes()?.inner_classes().find(|entry| self.is_named_by(entry.inner))
    }

    /// The modifiers in the source code.
    pub fn modifiers(&'static self) -> u16 {
        use std::sync::atomic::Ordering::Relaxed;
        self.known_modifiers.load(Relaxed).checked_sub(1).unwrap_or_else(|| {
            let modifiers = self.read_modifiers();
            self.known_modifiers.store(modifiers + 1, Relaxed);
            modifiers
        })
    }

    fn read_modifiers(&'static self) -> u16 {
        const VISIBILITY: u16 = Access::PUBLIC | Access::PROTECTED | Access::PRIVATE;
        const OF_MEMBER_CLASS: u16 = Access::CLASS_BITS & !Access::SUPER | VISIBILITY | Access::STATIC;
        let element = self.innermost();
        let bits = element.inner_class_entry().map_or(element.access, |entry| entry.access).0 & OF_MEMBER_CLASS;
        if self.is_array() {
            bits & VISIBILITY | Access::ABSTRACT | Access::FINAL
        } else if bits & Access::INTERFACE != 0 && self.major_version < 50 {
            bits | Access::ABSTRACT
        } else {
            bits
        }
    }

    pub fn is_record(&self) -> bool {
        self.access.is_final()
            && self.super_class.get().is_some_and(|parent| parent.name == "java/lang/Record")
            && self.attributes().is_some_and(|attributes| attributes.record_components().is_some())
    }

    /// The internal name of its package.
    pub fn package(&'static self) -> &'static [u8] {
        crate::loading::package_of(self.innermost().name.0)
    }

    pub fn in_same_package(&'static self, other: &'static Class) -> bool {
        self.loader == other.loader && self.package() == other.package()
    }

    /// A boot class's internal name in today's library, without a hidden one's suffix. Empty for any other class.
    #[inline]
    pub fn library_name(&self) -> Utf8<'static> {
        let name = if self.is_hidden && !self.is_array() { self.pool.class_name(self.this_index) } else { self.name };
        let renames = crate::vm().contract().renamed_classes;
        Utf8(if self.loader.is_boot() { rjava_jdk::renames::todays_name(renames, name.0) } else { b"" })
    }

    /// What `Class.getName` returns, in modified UTF-8.
    pub fn java_name(&'static self) -> Vec<u8> {
        let mut name: Vec<u8> = self.name.iter().map(|&byte| if byte == b'/' { b'.' } else { byte }).collect();
        if let Some(plus) = name.iter().rposition(|&byte| byte == b'+').filter(|_| self.innermost().is_hidden) {
            name[plus] = b'/';
        }
        name
    }

    pub fn external_name(&'static self) -> String {
        Utf8(&self.java_name()).to_string()
    }

    pub fn descriptor(&self) -> Vec<u8> {
        match self.kind {
            Kind::Reference if self.is_array() => self.name.to_vec(),
            Kind::Reference => [b"L", self.name.0, b";"].concat(),
            primitive => vec![primitive.letter()],
        }
    }
}

impl std::fmt::Debug for Class {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(&self.name, f)
    }
}

/// The name that `Class.getName` returns.
impl std::fmt::Display for Class {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        // SAFETY: classes exist only in the metadata region.
        f.write_str(&unsafe { super::record_at::<Class>(super::address_of(self)) }.external_name())
    }
}
