//! Perf data: the counters that jps, jstat and jcmd read.
//!
//! The runtime's statistics live in the mapping itself, and each collection writes its own results, so these are always
//! current. Only the clock and the memory in use between collections are sampled.

pub mod file;
mod memory;
mod standard;

pub use attach_protocol::perf::{Unit, Variability};
pub use memmap2::Mmap;

use attach_protocol::perf::{Counter, DEFAULT_SIZE, PerfWriter, Text};
use memmap2::MmapMut;
use memory::MemoryCounters;
use rjava_locks::{Mutex, rank};
use rjava_runtime::gc::Collection;
use rjava_runtime::{Thread, vm};
use rustc_hash::FxHashSet;
use std::sync::atomic::{AtomicI64, AtomicU8, Ordering::Relaxed};
use std::sync::{LazyLock, OnceLock};
use std::time::Duration;

const BUSY_PERIOD: Duration = Duration::from_millis(50);
const IDLE_PERIOD: Duration = Duration::from_secs(1);

static REGISTRY: LazyLock<Mutex<rank::PerfCounters, Registry>> = LazyLock::new(|| Mutex::new(Registry::new()));
static SAMPLED: OnceLock<Sampled> = OnceLock::new();

struct Registry {
    writer: PerfWriter<'static>,
    address: usize,
    /// Whether other processes can read it.
    is_shared: bool,
    library_names: FxHashSet<String>,
}

struct Sampled {
    clock: Counter<'static>,
    memory: MemoryCounters,
    /// Of all the counters.
    address: usize,
    is_shared: bool,
}

const FITS: &str = "room for the VM's own counters";

impl Registry {
    fn new() -> Registry {
        let flags = &vm().options.flags;
        let shared = (flags.use_perf_data && !flags.perf_disable_shared_mem).then(file::create).and_then(Result::ok);
        let is_shared = shared.is_some();
        let mapping = shared.unwrap_or_else(|| MmapMut::map_anon(DEFAULT_SIZE).expect("a few pages of memory"));
        let memory = &mut Box::leak(Box::new(mapping))[..];
        let address = memory.as_mut_ptr().expose_provenance();
        Registry { writer: PerfWriter::new(memory), address, is_shared, library_names: FxHashSet::default() }
    }

    fn constant(&mut self, name: &str, unit: Unit, value: i64) {
        self.writer.counter(name, unit, Variability::Constant, value).expect(FITS);
    }

    fn variable(&mut self, name: &str, unit: Unit) -> Counter<'static> {
        self.writer.counter(name, unit, Variability::Variable, 0).expect(FITS)
    }

    fn total(&mut self, name: &str, unit: Unit) -> Counter<'static> {
        self.writer.counter(name, unit, Variability::Monotonic, 0).expect(FITS)
    }

    fn label(&mut self, name: &str, value: &str) {
        self.writer.constant_text(name, value).expect(FITS);
    }

    fn text(&mut self, name: &str, value: &str) -> Text<'static> {
        self.writer.text(name, 80, value).expect(FITS)
    }
}

pub(crate) fn publish(t: &mut Thread) {
    let mut registry = REGISTRY.lock();
    standard::describe_vm(&mut registry);
    let (clock, memory) = (registry.total("sun.os.hrt.ticks", Unit::Ticks), MemoryCounters::new(&mut registry));
    let statistics = standard::statistics(&mut registry);
    let sampled = Sampled { clock, memory, address: registry.address, is_shared: registry.is_shared };
    drop(registry);

    let _world = t.stop_the_world("PublishCounters");
    statistics.into_iter().for_each(|(statistic, counter)| statistic.move_to(counter.as_unsigned()));
    SAMPLED.get_or_init(|| sampled).memory.record_totals();
}

pub(crate) fn announce_ready() {
    sample();
    let mut registry = REGISTRY.lock();
    standard::describe_start_up(&mut registry);
    registry.writer.set_accessible();
}

pub fn record_collection(collection: &Collection) {
    if let Some(sampled) = SAMPLED.get() {
        sampled.clock.set(ticks());
        sampled.memory.record_collection(collection);
    }
}

/// Returns when to do so again. The caller is running, so no collection is.
pub(crate) fn sample() -> Option<Duration> {
    let sampled = SAMPLED.get()?;
    sampled.clock.set(ticks());
    let has_changed = sampled.memory.record_usage();
    sampled.is_shared.then_some(if has_changed { BUSY_PERIOD } else { IDLE_PERIOD })
}

/// `-XX:+PerfDataSaveToFile`. jstat reads such a file as `file:PATH`.
pub(crate) fn save_if_asked() {
    let flags = &vm().options.flags;
    let is_asked = flags.use_perf_data && (flags.perf_data_save_to_file || !flags.perf_data_save_file.is_empty());
    let Some(sampled) = SAMPLED.get().filter(|_| is_asked) else { return };
    sampled.clock.set(ticks());
    // SAFETY: the mapping is never removed.
    let shared = unsafe { std::slice::from_raw_parts(sampled.address as *const AtomicU8, DEFAULT_SIZE) };
    let bytes: Vec<_> = shared.iter().map(|byte| byte.load(Relaxed)).collect();
    let path = crate::path_with_pid(if flags.perf_data_save_file.is_empty() {
        "hsperfdata_%p"
    } else {
        &flags.perf_data_save_file
    });
    if let Err(error) = std::fs::write(&path, bytes) {
        rjava_runtime::errors::complain(&format!(
            "rjava: warning: cannot save the counters in {}: {error}",
            path.display()
        ));
    }
}

pub const TICKS_PER_SECOND: i64 = 1_000_000_000;

/// The time since the VM started.
pub fn ticks() -> i64 {
    vm().started.elapsed().as_nanos() as i64
}

/// The address and length of this VM's perf memory.
pub fn own_memory() -> (usize, usize) {
    sample();
    (REGISTRY.lock().address, DEFAULT_SIZE)
}

/// Adds a counter for the library and returns its address, or `None` if the name is taken. A counter that does not fit
/// works all the same, unseen.
pub fn create_long(name: &str, variability: Variability, unit: Unit, value: i64) -> Option<usize> {
    let mut registry = REGISTRY.lock();
    registry.library_names.insert(name.into()).then(|| match registry.writer.counter(name, unit, variability, value) {
        Ok(counter) => counter.as_unsigned().as_ptr().expose_provenance(),
        Err(_) => Box::leak(Box::new(AtomicI64::new(value))).as_ptr().expose_provenance(),
    })
}

/// Like [`create_long`], for a string of `length` bytes.
pub fn create_bytes(name: &str, variability: Variability, value: &[u8], length: usize) -> Option<usize> {
    let mut registry = REGISTRY.lock();
    registry.library_names.insert(name.into()).then(|| {
        let bytes = registry.writer.bytes(name, length, variability);
        let bytes = bytes.unwrap_or_else(|_| (0..length).map(|_| AtomicU8::new(0)).collect::<Vec<_>>().leak());
        bytes.iter().zip(value).for_each(|(slot, &byte)| slot.store(byte, Relaxed));
        bytes.as_ptr().expose_provenance()
    })
}
