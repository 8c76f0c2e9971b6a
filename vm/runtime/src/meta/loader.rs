//! The record of a class loader.

use super::dictionary::Dictionary;
use super::modules::{Module, Package};
use super::{Class, Domain};
use crate::loading::Approvals;
use crate::object::strings;
use crate::{Handle, Obj, Thread, known, vm};
use rjava_heap::Slot;
use rjava_locks::{Mutex, RwLock, rank};
use rustc_hash::FxHashMap;

pub struct Loader {
    pub domain: &'static Domain,
    /// Null for the boot loader.
    pub(crate) object: &'static Slot,
    /// Boot or platform: the VM obeys its classes' annotations.
    pub privileged: bool,
    pub(crate) dictionary: Dictionary,
    /// The packages of its named modules, by internal name.
    pub(crate) packages: RwLock<rank::Packages, FxHashMap<Box<[u8]>, Package>>,
    pub unnamed_module: &'static Module,
    pub(crate) named_modules: Mutex<rank::Modules, Vec<&'static Module>>,
    pub(crate) approvals: Mutex<rank::PackageApprovals, Approvals>,
}

impl Loader {
    pub(crate) fn create(object: Option<Obj<'_>>, permanent: bool, privileged: bool) -> &'static Loader {
        let domain = Domain::create(permanent);
        let (dictionary, packages, named_modules, approvals) = Default::default();
        let (object, unnamed_module) = (domain.new_far_root(object), Module::create(domain, None));
        let loader =
            Loader { domain, object, privileged, dictionary, packages, unnamed_module, named_modules, approvals };
        let loader = *domain.owned_loader.get_or_init(|| Box::leak(Box::new(loader)));
        domain.unpin();
        loader
    }

    /// The record of a `ClassLoader`, made at first use. Null is the boot loader.
    pub fn of(t: &Thread, object: Option<Handle>) -> &'static Loader {
        static CREATION: Mutex<rank::LoaderCreation, ()> = Mutex::new(());
        let Some(object) = object.map(|handle| handle.get(t)) else { return vm().boot_loader };
        let fields = &known().class_loader;
        let existing = || Loader::if_made(object);
        existing().unwrap_or_else(|| {
            let _alone = CREATION.lock();
            existing().unwrap_or_else(|| {
                let class = object.class();
                let is_builtin = |name: &str| class.library_name() == name;
                let platform = is_builtin("jdk/internal/loader/ClassLoaders$PlatformClassLoader");
                let permanent = platform || is_builtin("jdk/internal/loader/ClassLoaders$AppClassLoader");
                let loader = Loader::create(Some(object), permanent, platform);
                loader.unnamed_module.bind(object.reference(fields.unnamed_module));
                object.write(fields.vm_loader, std::ptr::from_ref(loader).expose_provenance());
                loader
            })
        })
    }

    /// The record of a `ClassLoader`, if it has one yet.
    pub(crate) fn if_made(object: Obj<'_>) -> Option<&'static Loader> {
        // SAFETY: the field is hidden from Java, and holds 0 or a record that lives as long as the object.
        unsafe { (object.read(known().class_loader.vm_loader) as *const Loader).as_ref() }
    }

    pub fn is_boot(&self) -> bool {
        self.object.get().is_none()
    }

    pub fn object<'t>(&self, t: &'t Thread) -> Option<Obj<'t>> {
        t.load(self.object)
    }

    /// A class that this loader has defined or initiated. Loads nothing.
    pub fn find(&self, name: &[u8]) -> Option<&'static Class> {
        self.dictionary.find(name)
    }

    /// Those that it has defined or initiated, without arrays and hidden classes.
    pub fn classes(&self) -> Vec<&'static Class> {
        self.dictionary.classes().collect()
    }

    /// As in error messages: `'app'`, or a class name and a hash.
    pub fn describe(&self, t: &Thread) -> String {
        let Some(object) = self.object(t) else { return "'bootstrap'".into() };
        let name = object.reference(known().class_loader.name_and_id);
        name.map_or_else(|| object.class().external_name(), strings::to_string)
    }
}
