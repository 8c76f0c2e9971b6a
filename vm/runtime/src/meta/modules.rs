//! The module graph, as far as access checks need it. The library keeps the whole graph and reports each edge.

use super::{Domain, Loader};
use crate::errors::Exception::{IllegalArgument, IllegalState};
use crate::purge::{self, Purge};
use crate::{Obj, Result, Thread, known, log, throw, vm};
use rjava_classfile::Utf8;
use rjava_heap::Slot;
use rjava_locks::{RwLock, rank};
use rustc_hash::FxHashSet;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

pub struct Module {
    /// Unlike the address, never used again after unloading.
    id: u64,
    pub name: Option<String>,
    pub details: OnceLock<Details>,
    domain: &'static Domain,
    object: &'static Slot,
    reads: RwLock<rank::Leaf, FxHashSet<u64>>,
    reads_unnamed: AtomicBool,
    /// Another module reads it or exports to it.
    has_edges: AtomicBool,
    is_transformed: AtomicBool,
}

pub struct Details {
    pub version: Option<String>,
    pub location: Option<String>,
    pub is_open: bool,
}

pub(crate) struct Package {
    module: &'static Module,
    to_all: bool,
    to_unnamed: bool,
    to: FxHashSet<u64>,
    /// The first of its classes that its loader has read from the JDK's image.
    pub first_from_image: OnceLock<&'static super::Class>,
}

#[derive(Clone, Copy)]
pub enum Audience {
    All,
    AllUnnamed,
    One(&'static Module),
}

/// A package of a named module, and who may use it.
pub struct PackageExports {
    pub name: Box<[u8]>,
    pub module: &'static Module,
    pub audiences: Vec<Audience>,
}

impl Module {
    pub(crate) fn create(domain: &'static Domain, name: Option<String>) -> &'static Module {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let (details, reads, reads_unnamed, has_edges, is_transformed) = Default::default();
        let (id, object) = (NEXT_ID.fetch_add(1, Relaxed), domain.new_far_root(None));
        Box::leak(Box::new(Module {
            id,
            name,
            details,
            domain,
            object,
            reads,
            reads_unnamed,
            has_edges,
            is_transformed,
        }))
    }

    /// The record of a `java.lang.Module`.
    pub fn of(t: &Thread, object: Obj<'_>) -> &'static Module {
        let fields = known().module();
        // SAFETY: the field is hidden from Java, and holds 0 or a record that lives as long as the module's loader.
        let bound = unsafe { (object.read(fields.vm_module) as *const Module).as_ref() };
        bound.unwrap_or_else(|| Loader::of(t, object.reference(fields.loader).map(|it| t.handle(it))).unnamed_module)
    }

    pub(crate) fn bind(&self, object: Option<Obj<'_>>) {
        self.domain.set_root(self.object, object);
        if let Some(object) = object {
            object.write(known().module().vm_module, std::ptr::from_ref(self).expose_provenance());
        }
    }

    pub fn object<'t>(&self, t: &'t Thread) -> Option<Obj<'t>> {
        t.load(self.object)
    }

    pub fn version(&self) -> Option<&str> {
        self.details.get()?.version.as_deref()
    }

    /// `None` stands for every unnamed module.
    pub fn add_reads(&self, other: Option<&Module>) {
        match other {
            Some(other) => drop(self.reads.write().insert(other.id_for_edge())),
            None => self.reads_unnamed.store(true, Relaxed),
        }
    }

    /// Returns whether this is the first time that an agent changes one of its classes.
    pub(crate) fn note_transformed(&self) -> bool {
        !self.is_transformed.swap(true, Relaxed)
    }

    pub fn is_transformed(&self) -> bool {
        self.is_transformed.load(Relaxed)
    }

    fn id_for_edge(&self) -> u64 {
        self.has_edges.store(true, Relaxed);
        self.id
    }

    pub fn reads(&self, other: &Module) -> bool {
        self.name.is_none()
            || other == vm().java_base
            || (other.name.is_none() && self.reads_unnamed.load(Relaxed))
            || self.reads.read().contains(&other.id)
    }

    /// `module java.base` or `unnamed module`.
    pub fn describe(&self) -> String {
        self.name.as_ref().map_or("unnamed module".into(), |name| format!("module {name}"))
    }
}

impl Loader {
    /// The named module that holds a package.
    pub fn named_module_of(&self, package: &[u8]) -> Option<&'static Module> {
        self.packages.read().get(package).map(|package| package.module)
    }

    /// The module of the class with this internal name, if this loader defines it.
    pub(crate) fn module_for(&self, class: &[u8]) -> &'static Module {
        match self.named_module_of(crate::loading::package_of(class)) {
            Some(module) => module,
            None if self.is_boot() && vm().java_base.details.get().is_none() => vm().java_base,
            None => self.unnamed_module,
        }
    }

    /// Its named modules.
    pub fn modules(&self) -> Vec<&'static Module> {
        self.named_modules.lock().clone()
    }

    /// Qualified exports are listed only if they are to one of `readers`.
    pub fn package_exports(&self, readers: &[&'static Module]) -> Vec<PackageExports> {
        let describe = |name: &[u8], package: &Package| {
            let wide = [package.to_all.then_some(Audience::All), package.to_unnamed.then_some(Audience::AllUnnamed)];
            let named = readers.iter().copied().filter(|reader| package.to.contains(&reader.id)).map(Audience::One);
            let audiences = wide.into_iter().flatten().chain(named).collect();
            PackageExports { name: name.into(), module: package.module, audiences }
        };
        self.packages.read().iter().map(|(name, package)| describe(name, package)).collect()
    }

    pub fn exports(&self, package: &[u8], reader: &Module) -> bool {
        self.packages
            .read()
            .get(package)
            .is_none_or(|it| it.to_all || (it.to_unnamed && reader.name.is_none()) || it.to.contains(&reader.id))
    }

    pub fn add_export(&self, t: &mut Thread, module: &Module, package: &[u8], audience: Audience) -> Result<()> {
        let Some(name) = &module.name else { return Ok(()) };
        let mut packages = self.packages.write();
        let Some(entry) = packages.get_mut(package).filter(|entry| entry.module == module) else {
            drop(packages);
            throw!(t, IllegalArgument, "Package {} not found in from_module {name}", Utf8(package));
        };
        match audience {
            Audience::All => entry.to_all = true,
            Audience::AllUnnamed => entry.to_unnamed = true,
            Audience::One(reader) => _ = entry.to.insert(reader.id_for_edge()),
        }
        Ok(())
    }

    fn packages_of_unnamed_module(&self) -> FxHashSet<&'static [u8]> {
        let contents = self.domain.contents.lock();
        let unnamed = contents.classes.iter().filter(|class| class.module == self.unnamed_module && !class.is_array());
        unnamed.map(|class| class.package()).collect()
    }

    pub fn define_module(
        &self,
        t: &mut Thread,
        object: crate::Handle,
        name: String,
        details: Details,
        packages: Vec<Vec<u8>>,
    ) -> Result<()> {
        if self.named_modules.lock().iter().any(|module| module.name.as_ref() == Some(&name)) {
            throw!(t, IllegalState, "Module {name} is already defined");
        }
        if let Some((package, owner)) = packages.iter().find_map(|it| Some((Utf8(it), self.named_module_of(it)?))) {
            let owner = owner.name.as_deref().unwrap_or_default();
            throw!(
                t,
                IllegalState,
                "Package {package} for module {name} is already in another module, {owner}, defined to the class loader"
            );
        }
        let taken = self.packages_of_unnamed_module();
        if let Some(package) = packages.iter().find(|package| taken.contains(&package[..])).map(|it| Utf8(it)) {
            throw!(
                t,
                IllegalState,
                "Package {package} for module {name} is already in the unnamed module defined to the class loader"
            );
        }
        log!(ModuleLoad, "{name} location: {}", details.location.as_deref().unwrap_or("null"));
        let is_java_base = self.is_boot() && name == "java.base";
        let module = if is_java_base { vm().java_base } else { Module::create(self.domain, Some(name)) };
        let to_all = module.details.get_or_init(|| details).is_open;
        module.bind(Some(object.get(t)));
        self.named_modules.lock().push(module);
        let entry = || Package {
            module,
            to_all,
            to_unnamed: false,
            to: FxHashSet::default(),
            first_from_image: OnceLock::new(),
        };
        self.packages.write().extend(packages.into_iter().map(|package| (package.into(), entry())));
        if is_java_base {
            adopt_early_classes(t, module);
        }
        Ok(())
    }
}

impl Thread {
    /// Has the library add one of the JDK's modules to those that run, unless it is among them.
    pub fn load_module(&mut self, name: &str) -> Result<()> {
        let (name, descriptor) = (self.new_string(name)?, "(Ljava/lang/String;)Ljava/lang/Module;");
        self.call_static("jdk/internal/module/Modules", "loadModule", descriptor, &[name.into()]).map(drop)
    }
}

/// Removes the edges to the modules of loaders that are being unloaded.
pub(crate) fn purge_edges_to(mut dead: Vec<&'static Domain>) -> Purge {
    let mut ids = FxHashSet::default();
    purge::backwards(move |cursor| {
        if let Some(domain) = dead.pop() {
            let modules =
                domain.loader().into_iter().flat_map(|it| it.modules().into_iter().chain([it.unnamed_module]));
            ids.extend(modules.filter(|module| module.has_edges.load(Relaxed)).map(|module| module.id));
            return Some(());
        }
        let (_, live) = cursor.next_in(&super::domains()).filter(|_| !ids.is_empty())?;
        if let Some(loader) = live.loader() {
            loader.modules().iter().for_each(|module| module.reads.write().retain(|id| !ids.contains(id)));
            loader.packages.write().values_mut().for_each(|package| package.to.retain(|id| !ids.contains(id)));
        }
        Some(())
    })
}

pub fn set_boot_unnamed_module(t: &Thread, object: Obj<'_>) {
    let module = vm().boot_loader.unnamed_module;
    module.bind(Some(object));
    adopt_early_classes(t, module);
}

/// Boot classes are loaded before their module's object exists.
fn adopt_early_classes(t: &Thread, module: &Module) {
    let classes: Vec<_> = super::domains().iter().flat_map(|domain| domain.classes()).collect();
    for mirror in classes.iter().filter(|class| class.module == module).filter_map(|class| t.load(&class.mirror)) {
        mirror.set_reference(known().class.module, module.object(t));
    }
}
