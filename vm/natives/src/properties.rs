//! The system properties that the VM hands to the library.

use rjava_host::text::from_os;
use rjava_locks::{Mutex, rank};
use rjava_runtime::loading::boot_loader;
use rjava_runtime::{VM_NAME, VM_VERSION, vm};

const BOOT_LIBRARY_PATH: &str = "sun.boot.library.path";

static REPLACED: Mutex<rank::Leaf, Vec<(&'static str, String)>> = Mutex::new(Vec::new());

/// Changes one of [`all`]. The library sees that only if it has not started yet.
pub fn replace(key: &'static str, value: String) {
    REPLACED.lock().push((key, value));
}

pub fn get(key: &str) -> Option<String> {
    all().into_iter().find(|(known, _)| *known == key).map(|(_, value)| value)
}

/// The properties that the VM contributes, with the user's last.
pub fn all() -> Vec<(&'static str, String)> {
    let (jdk, options) = (&vm().jdk, &vm().options);
    let library_path = std::env::var_os("LD_LIBRARY_PATH")
        .map(from_os)
        .into_iter()
        .chain([default_library_path()])
        .collect::<Vec<_>>();
    let boot_path = from_os(std::env::join_paths(boot_loader::class_path()).unwrap_or_default());
    let mut all = vec![
        ("java.vm.specification.name", "Java Virtual Machine Specification".into()),
        ("java.vm.specification.vendor", "Oracle Corporation".into()),
        ("java.vm.specification.version", jdk.release().specification()),
        ("java.vm.name", VM_NAME.into()),
        ("java.vm.vendor", "rjava".into()),
        ("java.vm.version", VM_VERSION.into()),
        ("java.vm.info", vm().mode().into()),
        ("java.vm.compressedOopsMode", "Zero based".into()),
        ("jdk.debug", "release".into()),
        ("java.home", from_os(jdk.home())),
        ("java.library.path", library_path.join(":")),
        ("java.class.path", String::new()),
    ];
    all.extend(vm().hooks.compiler.map(|_| ("sun.management.compiler", "rjava 64-Bit Tiered Compilers".into())));
    if vm().contract().has_modules {
        all.extend((!boot_path.is_empty()).then_some(("jdk.boot.class.path.append", boot_path)));
    } else {
        let lib = from_os(jdk.home().join("lib"));
        all.push(("sun.boot.class.path", boot_path));
        all.push(("java.ext.dirs", format!("{lib}/ext:/usr/java/packages/lib/ext")));
        all.push(("java.endorsed.dirs", format!("{lib}/endorsed")));
    }
    all.retain(|(key, _)| options.property(key).is_none());
    all.extend(options.properties.iter().map(|(key, value)| (key.as_str(), value.clone())));
    // The user's folders follow the JDK's, without which the library cannot start.
    let own = from_os(jdk.native_libraries());
    match all.iter_mut().find(|(key, _)| *key == BOOT_LIBRARY_PATH) {
        Some((_, given)) => *given = format!("{own}:{given}"),
        None => all.push((BOOT_LIBRARY_PATH, own)),
    }
    for (key, value) in REPLACED.lock().iter() {
        all.iter_mut().filter(|(known, _)| known == key).for_each(|(_, old)| old.clone_from(value));
    }
    all
}

/// Debian's JNI packages install to folders that only its own builds of the JDK search.
fn default_library_path() -> String {
    const DEBIAN: &str = "/usr/lib/x86_64-linux-gnu/jni:/lib/x86_64-linux-gnu:/usr/lib/x86_64-linux-gnu:/usr/lib/jni";
    let system = if std::path::Path::new("/etc/debian_version").exists() { DEBIAN } else { "/usr/lib64:/lib64" };
    format!("/usr/java/packages/lib:{system}:/lib:/usr/lib")
}
