//! The one VM of this process.

use crate::Hooks;
use crate::meta::Loader;
use crate::meta::modules::Module;
use rjava_arch::stubs::Stubs;
use rjava_heap::Heap;
use rjava_jdk::Jdk;
use rjava_options::VmOptions;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Instant, SystemTime};

/// Libraries that measure objects look for `OpenJDK` in it, and others for its ending.
pub const VM_NAME: &str = "rjava (OpenJDK library) 64-Bit Server VM";
pub const VM_VERSION: &str = env!("CARGO_PKG_VERSION");

pub struct Vm {
    pub options: VmOptions,
    pub jdk: Jdk,
    pub heap: Heap,
    pub stubs: Stubs,
    pub hooks: Hooks,
    pub boot_loader: &'static Loader,
    pub java_base: &'static Module,
    pub started: Instant,
    pub started_at: SystemTime,
    pub statistics: Statistics,
}

/// A setting that a running program can change.
pub struct Switch(AtomicBool);

impl Switch {
    pub const fn new(is_on: bool) -> Switch {
        Switch(AtomicBool::new(is_on))
    }

    pub fn is_on(&self) -> bool {
        self.0.load(Relaxed)
    }

    /// Returns the previous setting.
    pub fn set(&self, is_on: bool) -> bool {
        self.0.swap(is_on, Relaxed)
    }
}

/// Running totals. Times are in nanoseconds. Collections are counted in [`crate::gc`].
#[derive(Default)]
pub struct Statistics {
    pub classes_loaded: Statistic,
    pub class_bytes_loaded: Statistic,
    pub classes_unloaded: Statistic,
    pub class_bytes_unloaded: Statistic,
    pub class_definition_time: Statistic,
    pub compilations: Statistic,
    pub compilation_bailouts: Statistic,
    pub invalidations: Statistic,
    pub compilation_time: Statistic,
    /// Hidden ones too.
    pub threads_attached: Statistic,
    pub threads_started: Statistic,
    pub threads_live: Statistic,
    pub threads_daemon: Statistic,
    pub threads_peak: Statistic,
    pub allocated_by_ended_threads: Statistic,
    pub pauses: Statistic,
    pub pause_time: Statistic,
    pub pause_sync_time: Statistic,
}

/// A total that can move into perf data, where tools see each change at once.
#[derive(Default)]
pub struct Statistic {
    own: AtomicU64,
    published: OnceLock<&'static AtomicU64>,
}

impl Statistic {
    /// The world is stopped.
    pub fn move_to(&self, home: &'static AtomicU64) {
        home.store(self.load(Relaxed), Relaxed);
        self.published.get_or_init(|| home);
    }
}

impl std::ops::Deref for Statistic {
    type Target = AtomicU64;

    fn deref(&self) -> &AtomicU64 {
        self.published.get().copied().unwrap_or(&self.own)
    }
}

pub(crate) static VM: OnceLock<Vm> = OnceLock::new();

#[inline]
pub fn vm() -> &'static Vm {
    VM.get().expect("a created VM")
}

impl Vm {
    #[inline]
    pub fn contract(&self) -> &rjava_jdk::Contract {
        &self.jdk.release().contract
    }

    pub fn exists() -> bool {
        VM.get().is_some()
    }

    /// The value of `java.vm.info`.
    pub fn mode(&self) -> &'static str {
        match (self.hooks.compiler, self.options.flags.baseline_threshold) {
            (None, _) => "interpreted mode",
            (Some(_), 0) => "compiled mode",
            (Some(_), _) => "mixed mode",
        }
    }
}

/// Writes the VM's own output.
pub fn print(text: &[u8]) {
    if let Some(vm) = VM.get().filter(|vm| vm.options.flags.log_vm_output) {
        vm.hooks.observer.printed(text);
    }
    if VM.get().is_none_or(|vm| vm.options.flags.display_vm_output) {
        rjava_host::write_message(rjava_host::Stream::Out, text);
    }
}
