//! A word for each environment and thread. It goes by the thread's id, and so follows a virtual thread.

use super::live_thread;
use crate::arguments::{AnyThread, Out};
use rjava_locks::{Mutex, rank};
use rjava_runtime::continuations::transitions;
use rjava_runtime::threads::ThreadObject;
use std::collections::BTreeMap;

/// By thread, and then by the address of the environment. Threads seldom share one, so they seldom wait.
#[repr(align(64))]
struct Shard(Mutex<rank::Leaf, BTreeMap<(i64, usize), usize>>);

static SHARDS: [Shard; 64] = [const { Shard(Mutex::new(BTreeMap::new())) }; _];

functions! {
    fn GetThreadLocalStorage(env, t; thread: Option<AnyThread>, data: Out<usize>) {
        let id = ThreadObject(live_thread(t, thread)?.get(t)).id();
        data.set(shard_of(id).0.lock().get(&(id, env.address())).copied().unwrap_or(0))
    }

    fn SetThreadLocalStorage(env, t; thread: Option<AnyThread>, data: usize) {
        let thread = ThreadObject(live_thread(t, thread)?.get(t));
        let key = (thread.id(), env.address());
        if thread.is_virtual() {
            // Or its end would go unnoticed.
            transitions::observe(t);
        }
        let mut words = shard_of(key.0).0.lock();
        if data == 0 { words.remove(&key) } else { words.insert(key, data) };
        Ok(())
    }
}

pub(super) fn forget_thread(id: i64) {
    shard_of(id).0.lock().extract_if((id, 0)..=(id, usize::MAX), |_, _| true).for_each(drop);
}

fn shard_of(id: i64) -> &'static Shard {
    &SHARDS[id as usize % SHARDS.len()]
}
