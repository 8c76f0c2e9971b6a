//! The processor time and memory that threads have used. The id 0 is the current thread; -1 answers for a dead one.

use rjava_runtime::Exception::IllegalArgument;
use rjava_runtime::object::strings;
use rjava_runtime::threads::{cpu_time_of, user_time_of};
use rjava_runtime::{Handle, JavaThread, Result, Thread, gc, known, throw, vm};
use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

c_functions! {
    fn cpu_time(t, id: i64, with_system: bool) -> i64 {
        Ok(measure_one(t, id, |thread| nanoseconds(thread.kernel_id(), with_system)))
    }

    fn fill_cpu_times(t, ids: Handle, times: Handle, with_system: bool) {
        measure_all(t, ids, times, |thread| nanoseconds(thread.kernel_id(), with_system))
    }

    fn allocated_bytes(t, id: i64) -> i64 {
        Ok(measure_one(t, id, |thread| thread.allocated_bytes() as i64))
    }

    fn fill_allocated_bytes(t, ids: Handle, sizes: Handle) {
        measure_all(t, ids, sizes, |thread| thread.allocated_bytes() as i64)
    }

    fn total_allocated_bytes(t) -> u64 {
        // Running threads are read in passing, and the total must never go down.
        static HIGHEST: AtomicU64 = AtomicU64::new(0);
        let list = t.thread_list();
        let living: u64 = list.threads().iter().map(|thread| thread.allocated_bytes()).sum();
        let total = living + vm().statistics.allocated_by_ended_threads.load(Relaxed);
        Ok(HIGHEST.fetch_max(total, Relaxed).max(total))
    }

    fn fill_internal_times(t, names: Handle, times: Handle) -> i32 {
        let threads = internal_threads(t);
        for (index, (name, kernel_id)) in threads.iter().enumerate().take(names.length(t).min(times.length(t))) {
            let name = t.new_string(name)?;
            names.set_element(t, index, name);
            times.get(t).set_elements(index, &[nanoseconds(*kernel_id, true)]);
        }
        Ok(threads.len().min(names.length(t)) as i32)
    }
}

/// `None` for a hidden thread, and for one that is still attaching or has ended.
pub(super) fn id_of(t: &Thread, thread: &JavaThread) -> Option<i64> {
    let object = t.load(&thread.object).filter(|&object| JavaThread::of(object).is_some())?;
    Some(object.read(known().thread.id)).filter(|&id| id > 0 && !thread.details.is_hidden.get())
}

/// The names and kernel ids of the VM's own threads.
pub(super) fn internal_threads(t: &mut Thread) -> Vec<(String, i32)> {
    let list = t.thread_list();
    let named = |thread: &&JavaThread| {
        let name = t.load(&thread.object)?.reference(known().thread.name)?;
        Some((strings::to_string(name), thread.kernel_id()))
    };
    let hidden = list.threads().iter().filter(|thread| thread.details.is_hidden.get()).filter_map(named);
    let workers =
        vm().heap.worker_ids().into_iter().enumerate().map(|(number, id)| (format!("GC Thread#{number}"), id));
    let conductor = gc::conductor_id().map(|id| (gc::CONDUCTOR_NAME.to_owned(), id));
    hidden.chain(workers).chain(conductor).collect()
}

/// Of one thread or, for the id 0, of all.
pub(super) fn reset_contention_times(t: &mut Thread, id: i64) {
    let list = t.thread_list();
    let chosen: Vec<_> = list.threads().iter().copied().filter(|it| id == 0 || id_of(t, it) == Some(id)).collect();
    list.handshake_each(t, &chosen, |thread| {
        let details = &thread.details;
        let ongoing = super::thread_info::ongoing_nanoseconds(&thread);
        // A wait in progress adds its whole length when it ends, so its part so far is taken off now.
        for (tally, ongoing) in [&details.blocked, &details.waited].into_iter().zip(ongoing) {
            tally.nanoseconds.store(ongoing.wrapping_neg(), Relaxed);
        }
    });
}

fn measure_one(t: &mut Thread, id: i64, measure: impl Fn(&JavaThread) -> i64) -> i64 {
    if id == 0 {
        return measure(t);
    }
    let list = t.thread_list();
    list.threads().iter().find(|thread| id_of(t, thread) == Some(id)).map_or(-1, |thread| measure(thread))
}

fn measure_all(t: &mut Thread, ids: Handle, answers: Handle, measure: impl Fn(&JavaThread) -> i64) -> Result<()> {
    if ids.length(t) != answers.length(t) {
        throw!(t, IllegalArgument, "{} thread ids, but room for {} answers", ids.length(t), answers.length(t));
    }
    let list = t.thread_list();
    let threads: HashMap<i64, _> = list.threads().iter().filter_map(|it| Some((id_of(t, it)?, it))).collect();
    let figures: Vec<i64> = ids.get(t).to_vec().iter().map(|id| threads.get(id).map_or(-1, |it| measure(it))).collect();
    answers.get(t).set_elements(0, &figures);
    Ok(())
}

fn nanoseconds(kernel_id: i32, with_system: bool) -> i64 {
    let total = cpu_time_of(kernel_id);
    // User time is counted in whole ticks, and so can run ahead.
    let time = if with_system { total } else { user_time_of(kernel_id).min(total) };
    time.map_or(-1, |time| time.as_nanos() as i64)
}
