//! The boot loader: `--patch-module`, the JDK's image or jars, and `-Xbootclasspath/a`.

use super::{Definition, define, package_of};
use crate::{Class, Result, Thread, vm};
use rjava_classfile::Utf8;
use rjava_jdk::ClassPathEntry;
use rjava_locks::{Mutex, rank};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::LazyLock;

static CLASS_PATH: LazyLock<Vec<ClassPathEntry>> = LazyLock::new(|| open(&class_path()));
static PATCHES: LazyLock<Vec<(&str, Vec<ClassPathEntry>)>> =
    LazyLock::new(|| vm().options.patch_modules.iter().map(|(module, paths)| (&**module, open(paths))).collect());
/// What agents have added before the first class was loaded, and since.
static ADDED_EARLY: Mutex<rank::Leaf, Vec<PathBuf>> = Mutex::new(Vec::new());
static ADDED_LATE: Mutex<rank::Leaf, Vec<&'static ClassPathEntry>> = Mutex::new(Vec::new());
/// Where the first class of each package outside the named modules came from.
static APPENDED_PACKAGES: Mutex<rank::Leaf, BTreeMap<Vec<u8>, String>> = Mutex::new(BTreeMap::new());

/// Where classes outside the named modules come from.
pub fn class_path() -> Vec<PathBuf> {
    let options = &vm().options;
    let own = options.boot_path.clone().unwrap_or_else(|| vm().jdk.boot_jars());
    let added = ADDED_EARLY.lock().clone();
    [endorsed_jars(), options.boot_prepend.clone(), own, options.boot_append.clone(), added].concat()
}

/// As `-Xbootclasspath/a` does. No class has been loaded yet.
pub fn append_before_start(paths: impl Iterator<Item = PathBuf>) {
    ADDED_EARLY.lock().extend(paths);
}

/// The library does not learn of it, so it gives classes but no resources.
pub fn append(entry: ClassPathEntry) {
    ADDED_LATE.lock().push(Box::leak(Box::new(entry)));
}

/// JDK 8 lets these replace its own classes.
fn endorsed_jars() -> Vec<PathBuf> {
    let folders = match vm().options.property("java.endorsed.dirs") {
        _ if vm().contract().has_modules => Vec::new(),
        Some(listed) => std::env::split_paths(&rjava_host::text::to_os_string(listed)).collect(),
        None => vec![vm().jdk.home().join("lib/endorsed")],
    };
    let files = folders.iter().flat_map(std::fs::read_dir).flatten().flatten().map(|file| file.path());
    files.filter(|file| file.extension().is_some_and(|it| it == "jar" || it == "zip")).collect()
}

fn open(paths: &[PathBuf]) -> Vec<ClassPathEntry> {
    paths.iter().filter_map(|path| ClassPathEntry::open(path).ok()).collect()
}

pub(super) fn load(t: &mut Thread, name: &[u8]) -> Result<Option<&'static Class>> {
    let loader = vm().boot_loader;
    let found = |entry: &ClassPathEntry| {
        Some((entry.read(&format!("{}.class", Utf8(name)))?, entry.path().display().to_string()))
    };
    let from = |entries: &[ClassPathEntry]| entries.iter().find_map(found);
    let define_from = |t: &mut Thread, bytes: &[u8], source: &str, is_mapped| {
        let definition =
            Definition { name: Some(name), source: Some(source), is_mapped, may_race: true, ..Definition::default() };
        define(t, loader, bytes, definition).map(Some)
    };
    // Until the library has defined java.base, that is the only module. It has no name if there are none.
    let is_early = vm().java_base.details.get().is_none();
    let module = if is_early { Some(vm().java_base) } else { loader.named_module_of(package_of(name)) };
    if let Some(module) = module.and_then(|module| module.name.as_deref()) {
        let from_patch = || PATCHES.iter().filter(|patch| patch.0 == module).find_map(|patch| from(&patch.1));
        if let Some((bytes, source)) = t.blocking_if(!PATCHES.is_empty(), from_patch) {
            return define_from(t, &bytes, &source, false);
        }
        let Some(bytes) = vm().jdk.image().and_then(|image| image.find_class(module.as_bytes(), name)) else {
            return Ok(None);
        };
        return define_from(
            t,
            &bytes,
            &if crate::log::is_on(crate::log::Topic::ClassLoad) { format!("jrt:/{module}") } else { String::new() },
            matches!(bytes, std::borrow::Cow::Borrowed(_)),
        );
    }
    let added = ADDED_LATE.lock().clone();
    let Some((bytes, source)) = t.blocking(|| from(&CLASS_PATH).or_else(|| added.into_iter().find_map(found))) else {
        return Ok(None);
    };
    let class = define_from(t, &bytes, &source, false)?;
    APPENDED_PACKAGES.lock().entry(package_of(name).to_vec()).or_insert(source);
    Ok(class)
}

/// The internal names of the packages in which the boot loader has defined a class from a file.
pub fn packages() -> Vec<&'static [u8]> {
    let mut packages: Vec<_> = vm().boot_loader.dictionary.classes().map(|class| package_of(class.name.0)).collect();
    packages.sort_unstable();
    packages.dedup();
    packages.retain(|package| !package.is_empty() && location_of(package).is_some());
    packages
}

/// Where one of [`packages`] comes from: its module's location, or a path.
pub fn package_location(package: &[u8]) -> Option<String> {
    vm().boot_loader.dictionary.classes().find(|class| package_of(class.name.0) == package)?;
    location_of(package)
}

/// `None` for the packages of generated classes, such as proxies.
fn location_of(package: &[u8]) -> Option<String> {
    let location = vm().boot_loader.named_module_of(package).and_then(|module| module.details.get()?.location.clone());
    location.or_else(|| APPENDED_PACKAGES.lock().get(package).cloned())
}
