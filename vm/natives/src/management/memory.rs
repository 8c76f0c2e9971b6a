//! The beans of memory pools and managers, and the figures that they show.

use super::pools::{self, COLLECTORS, MANAGERS, POOLS, Pool, Report, Spaces};
use crate::bridge::{FromC, Object};
use rjava_heap::{Slot, Space};
use rjava_runtime::Exception::IllegalArgument;
use rjava_runtime::object::STRONG_GLOBALS;
use rjava_runtime::{Handle, Result, Thread, Value, throw, vm};
use std::ffi::c_char;
use std::sync::OnceLock;

const HELPER: &str = "sun/management/ManagementFactoryHelper";
const USAGE: &str = "java/lang/management/MemoryUsage";
pub(super) const COLLECTOR: &str = "com/sun/management/internal/GarbageCollectorExtImpl";

/// What a `GcInfo` holds beyond the standard: the number of the collector's threads.
pub(super) const EXTRA_ATTRIBUTES: i32 = 1;

type Bean = OnceLock<&'static Slot>;
static POOL_BEANS: [Bean; POOLS.len()] = [const { OnceLock::new() }; _];
static MANAGER_BEANS: [Bean; MANAGERS.len()] = [const { OnceLock::new() }; _];

#[repr(C)]
pub(crate) struct ExtraAttribute {
    name: *const c_char,
    descriptor: u8,
    description: *const c_char,
}

/// The caller provides the two arrays and the room for extra values.
#[repr(C)]
pub(crate) struct CollectionFigures {
    /// 0 if there has been none.
    index: u64,
    start: i64,
    end: i64,
    before: Object,
    after: Object,
    extra_room: i32,
    extra_values: *mut i64,
    extra_count: i32,
}

c_functions! {
    fn pools_of(t, manager: Option<Handle>) -> Handle {
        let manager = manager.map(|bean| position(t, &MANAGER_BEANS, bean)).transpose()?;
        let class = t.boot_class("java/lang/management/MemoryPoolMXBean")?;
        t.new_array_from(class, manager.map_or(&POOLS[..], |it| MANAGERS[it].pools), |t, &pool| pool_bean(t, pool))
    }

    fn managers_of(t, pool: Option<Handle>) -> Handle {
        let pool = pool.map(|bean| pool_of(t, bean)).transpose()?;
        let managers = (0..MANAGERS.len()).filter(|&it| pool.is_none_or(|pool| MANAGERS[it].pools.contains(&pool)));
        let class = t.boot_class("java/lang/management/MemoryManagerMXBean")?;
        t.new_array_from(class, managers, manager_bean)
    }

    fn pool_usage(t, bean: Handle) -> Handle {
        pool_of(t, bean).and_then(|pool| new_pool_usage(t, pool, pools::current()[pool as usize]))
    }

    fn pool_peak(t, bean: Handle) -> Handle {
        pool_of(t, bean).and_then(|pool| new_pool_usage(t, pool, pools::peak(pool)))
    }

    fn pool_usage_after_collection(t, bean: Handle) -> Option<Handle> {
        let pool = pool_of(t, bean)?;
        pool.is_heap().then(|| new_pool_usage(t, pool, pools::after_collection(pool))).transpose()
    }

    fn total_usage(t, of_heap: bool) -> Handle {
        let spaces = pools::current();
        let sum = |size: &dyn Fn(Pool) -> usize| POOLS.into_iter().filter(|it| it.is_heap() == of_heap).map(size).fold(0, usize::saturating_add);
        let total = Space {
            used: sum(&|pool| spaces[pool as usize].used),
            committed: sum(&|pool| spaces[pool as usize].committed),
            max: if of_heap { vm().heap.max_bytes() } else { sum(&|pool| spaces[pool as usize].max) },
        };
        new_usage(t, sum(&pools::initial_bytes), total)
    }

    fn describe_extra_attributes(_t, _collector: Object, attributes: *mut ExtraAttribute, room: i32) -> i32 {
        if room >= EXTRA_ATTRIBUTES {
            let (name, description) = (c"GcThreadCount".as_ptr(), c"Number of GC threads".as_ptr());
            // SAFETY: the caller passes that much room.
            unsafe { attributes.write(ExtraAttribute { name, descriptor: b'I', description }) };
        }
        Ok(room.min(EXTRA_ATTRIBUTES))
    }

    fn last_collection(t, collector: Option<Handle>, figures: *mut CollectionFigures) {
        // SAFETY: the caller passes the structure.
        let figures = unsafe { &mut *figures };
        figures.index = 0;
        let Some(report) = pools::last_report(collector_of(t, collector)?) else { return Ok(()) };
        (figures.index, [figures.start, figures.end]) = (report.index, report.milliseconds());
        for (array, spaces) in [(figures.before, report.before), (figures.after, report.after)] {
            // SAFETY: the caller has put a `jobject` there.
            let (array, usages) = (unsafe { Handle::from_c(t, array) }?, new_usages(t, spaces)?);
            (0..array.length(t).min(POOLS.len())).for_each(|index| array.set_element(t, index, usages.element(t, index)));
        }
        figures.extra_count = figures.extra_room.min(EXTRA_ATTRIBUTES);
        if figures.extra_count > 0 {
            // SAFETY: the caller passes that much room.
            unsafe { figures.extra_values.write(collector_threads().into()) };
        }
        Ok(())
    }
}

impl Report {
    /// Its start and end, since the VM's start.
    pub fn milliseconds(&self) -> [i64; 2] {
        let start = self.collection.started - vm().started;
        [start, start + self.collection.duration].map(|time| time.as_millis() as i64)
    }
}

/// The thread that asked for the collection works too.
pub(super) fn collector_threads() -> i32 {
    vm().heap.worker_ids().len() as i32 + 1
}

pub(super) fn pool_of(t: &mut Thread, bean: Handle) -> Result<Pool> {
    position(t, &POOL_BEANS, bean).map(|index| POOLS[index])
}

pub(super) fn collector_of(t: &mut Thread, bean: Option<Handle>) -> Result<usize> {
    let bean = t.non_null(bean)?;
    position(t, &MANAGER_BEANS[..COLLECTORS], bean)
}

fn position(t: &mut Thread, beans: &[Bean], bean: Handle) -> Result<usize> {
    match beans.iter().position(|known| known.get().is_some_and(|slot| slot.get() == bean.slot().get())) {
        Some(index) => Ok(index),
        None => throw!(t, IllegalArgument, "this {} is not one of the VM's beans", bean.class(t)),
    }
}

fn pool_bean(t: &mut Thread, pool: Pool) -> Result<Handle> {
    made_once(t, &POOL_BEANS[pool as usize], |t| {
        let thresholds = [pool.has_usage_threshold(), pool.is_heap()].map(|has| Value::Long(if has { 0 } else { -1 }));
        let arguments = [t.new_string(pool.name())?.into(), pool.is_heap().into(), thresholds[0], thresholds[1]];
        let descriptor = "(Ljava/lang/String;ZJJ)Ljava/lang/management/MemoryPoolMXBean;";
        t.call_static(HELPER, "createMemoryPool", descriptor, &arguments)
    })
}

pub(super) fn manager_bean(t: &mut Thread, manager: usize) -> Result<Handle> {
    made_once(t, &MANAGER_BEANS[manager], |t| {
        let name = t.new_string(MANAGERS[manager].name)?.into();
        if manager >= COLLECTORS {
            let descriptor = "(Ljava/lang/String;)Ljava/lang/management/MemoryManagerMXBean;";
            return t.call_static(HELPER, "createMemoryManager", descriptor, &[name]);
        }
        // The richer bean is in jdk.management, which a program may run without.
        let is_rich = rjava_runtime::loading::try_load(t, vm().boot_loader, COLLECTOR.as_bytes())?.is_some();
        let descriptor = "(Ljava/lang/String;Ljava/lang/String;)Ljava/lang/management/GarbageCollectorMXBean;";
        t.call_static(
            if is_rich { COLLECTOR } else { HELPER },
            "createGarbageCollector",
            descriptor,
            &[name, Value::NULL],
        )
    })
}

fn made_once(t: &mut Thread, bean: &Bean, make: impl FnOnce(&mut Thread) -> Result<Value>) -> Result<Handle> {
    if bean.get().is_none() {
        let made = make(t).and_then(|made| t.non_null(made.object()))?;
        bean.get_or_init(|| STRONG_GLOBALS.add(made.get(t)));
    }
    t.non_null(bean.get().copied().and_then(Handle::of_root))
}

/// A `MemoryUsage[]` of all pools.
pub(super) fn new_usages(t: &mut Thread, spaces: Spaces) -> Result<Handle> {
    let class = t.boot_class(USAGE)?;
    t.new_array_from(class, POOLS, |t, pool| new_pool_usage(t, pool, spaces[pool as usize]))
}

pub(super) fn new_pool_usage(t: &mut Thread, pool: Pool, space: Space) -> Result<Handle> {
    new_usage(t, pools::initial_bytes(pool), space)
}

fn new_usage(t: &mut Thread, initial: usize, space: Space) -> Result<Handle> {
    // The figures are read one by one while others allocate, and the constructor insists on their order.
    let committed = space.committed.max(space.used);
    let figures = [initial, space.used, committed, space.max.max(committed)].map(|bytes| Value::Long(bytes as i64));
    let class = t.boot_class(USAGE)?;
    t.construct(class, "(JJJJ)V", &figures)
}
