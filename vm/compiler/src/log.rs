//! What both tiers report.

use rjava_locks::{Mutex, rank};
use rjava_runtime::{Method, print, vm};
use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

/// The numbers are those of HotSpot's nearest levels.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Tier {
    Native = 0,
    Baseline = 3,
    Optimized = 4,
}

/// One piece of compiled code, as `-XX:+PrintCompilation` names it.
#[derive(Clone, Copy)]
pub struct Compilation {
    pub id: u64,
    pub method: &'static Method,
    pub tier: Tier,
    /// The loop header at which it takes a frame over.
    pub loop_bci: Option<u32>,
}

impl Compilation {
    /// Counts and announces code that has just been installed.
    pub fn done(
        method: &'static Method,
        tier: Tier,
        loop_bci: Option<u32>,
        code: Range<usize>,
        began: Instant,
    ) -> Self {
        let statistics = &vm().statistics;
        statistics.compilation_time.fetch_add(began.elapsed().as_nanos() as u64, Relaxed);
        let compilation = Compilation { id: statistics.compilations.fetch_add(1, Relaxed) + 1, method, tier, loop_bci };
        compilation.announce("");
        name_code(code, format_args!("{method:?} [{tier:?}]"));
        compilation
    }

    pub fn failed(method: &'static Method, tier: Tier, loop_bci: Option<u32>, reason: &str) {
        vm().statistics.compilation_bailouts.fetch_add(1, Relaxed);
        Compilation { id: 0, method, tier, loop_bci }.announce(&format!("   COMPILE SKIPPED: {reason}"));
    }

    pub fn invalidated(&self) {
        vm().statistics.invalidations.fetch_add(1, Relaxed);
        self.announce("   made not entrant");
    }

    fn announce(&self, suffix: &str) {
        if !vm().options.flags.print_compilation {
            return;
        }
        let Compilation { id, method, tier, loop_bci } = *self;
        let mark = |holds: bool, mark: char| if holds { mark } else { ' ' };
        let marks = String::from_iter([
            mark(loop_bci.is_some(), '%'),
            mark(method.access.is_synchronized(), 's'),
            mark(method.code().is_some_and(|code| code.handlers().len() > 0), '!'),
            ' ',
            mark(method.access.is_native(), 'n'),
        ]);
        let place = loop_bci.map_or(String::new(), |bci| format!(" @ {bci}"));
        let size = method.code().map_or("native".into(), |code| format!("{} bytes", code.bytes.len()));
        let (time, tier, class, name) = (vm().started.elapsed().as_millis(), tier as u8, method.class(), method.name());
        print(format!("{time:7} {id:4} {marks} {tier}       {class}::{name}{place} ({size}){suffix}\n").as_bytes());
    }
}

/// Adds a line to the file of `-XX:+PerfMap`, and obeys `-XX:+PrintCode`. The range is installed code.
pub fn name_code(code: Range<usize>, name: std::fmt::Arguments<'_>) {
    static MAP: LazyLock<Mutex<rank::Leaf, Option<File>>> =
        LazyLock::new(|| Mutex::new(File::create(format!("/tmp/perf-{}.map", std::process::id())).ok()));
    if vm().options.flags.perf_map
        && let Some(file) = &mut *MAP.lock()
    {
        let _ = file.write_all(format!("{:x} {:x} {name}\n", code.start, code.len()).as_bytes());
    }
    if vm().options.flags.print_code && rjava_runtime::execution::code_region::contains(code.start) {
        // SAFETY: the code region is always mapped.
        let bytes = unsafe { std::slice::from_raw_parts(code.start as *const u8, code.len()) };
        let hex: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
        print(format!("{name} at {:#x}: {hex}\n", code.start).as_bytes());
    }
}
