//! A [`Hierarchy`] over class files in memory.

use std::collections::HashMap;
use std::sync::LazyLock;

use rjava_classfile::verifier::Hierarchy;
use rjava_classfile::{Access, ClassFile, Utf8};

use super::{hotspot, parsed};

pub static JAVA_BASE: LazyLock<Library> = LazyLock::new(|| Library::default().with(hotspot::classes(["java.base"])));

#[derive(Clone, Default)]
pub struct Library {
    classes: HashMap<Vec<u8>, &'static ClassFile<'static>>,
}

impl Library {
    pub fn with(mut self, files: impl IntoIterator<Item = Vec<u8>>) -> Self {
        for file in files {
            let class: &ClassFile = Box::leak(Box::new(parsed(file.leak()).unwrap()));
            self.classes.insert(class.name().to_vec(), class);
        }
        self
    }

    pub fn classes(&self) -> impl Iterator<Item = &ClassFile<'_>> {
        self.classes.values().copied()
    }

    pub fn contains(&self, name: &[u8]) -> bool {
        self.classes.contains_key(name)
    }

    /// Fails with the name of a supertype that is absent.
    pub fn loader_of<'a>(&'a self, current: &'a ClassFile) -> Result<Loader<'a>, String> {
        let loader = Loader { library: self, current, asked: Vec::new() };
        loader.require_supertypes(current).map(|()| loader)
    }
}

pub struct Loader<'a> {
    library: &'a Library,
    current: &'a ClassFile<'a>,
    /// The names that the verifier has asked for, in order.
    pub asked: Vec<String>,
}

impl<'a> Loader<'a> {
    fn find(&self, name: &[u8]) -> Result<&'a ClassFile<'a>, String> {
        self.library.classes.get(name).copied().ok_or_else(|| Utf8(name).to_string())
    }

    fn require_supertypes(&self, class: &ClassFile) -> Result<(), String> {
        let mut supertypes = class.interfaces.iter().chain([&class.super_class]).filter(|&&index| index != 0);
        supertypes.try_for_each(|&index| self.require_supertypes(self.find(&class.pool().class_name(index))?))
    }
}

#[derive(Clone, Copy)]
pub struct Loaded<'a>(&'a ClassFile<'a>);

impl PartialEq for Loaded<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.0.name() == other.0.name()
    }
}

impl Eq for Loaded<'_> {}

impl<'a> Hierarchy for Loader<'a> {
    type Class = Loaded<'a>;
    type Error = String;

    fn current(&self) -> Loaded<'a> {
        Loaded(self.current)
    }

    fn load(&mut self, name: &[u8]) -> Result<Loaded<'a>, String> {
        let shown = Utf8(name).to_string();
        assert!(!self.asked.contains(&shown), "{shown} is asked for twice");
        self.asked.push(shown);
        let class = self.find(name)?;
        self.require_supertypes(class).map(|()| Loaded(class))
    }

    fn name(&self, class: Loaded<'a>) -> &[u8] {
        class.0.name().0
    }

    fn superclass(&self, Loaded(class): Loaded<'a>) -> Option<Loaded<'a>> {
        (class.super_class != 0).then(|| Loaded(self.find(&class.pool().class_name(class.super_class)).unwrap()))
    }

    fn is_interface(&self, class: Loaded<'a>) -> bool {
        class.0.access.is_interface()
    }

    fn is_in_current_package(&self, class: Loaded<'a>) -> bool {
        let package = |name: Utf8<'a>| &name.0[..name.iter().rposition(|&byte| byte == b'/').unwrap_or(0)];
        package(class.0.name()) == package(self.current.name())
    }

    fn declared_member(&self, Loaded(class): Loaded<'a>, name: &[u8], descriptor: &[u8]) -> Option<Access> {
        let (pool, members) = (class.pool(), if descriptor[0] == b'(' { &class.methods } else { &class.fields });
        let found = members.iter().find(|it| pool.utf8(it.name).0 == name && pool.utf8(it.descriptor).0 == descriptor);
        found.map(|member| member.access)
    }
}
