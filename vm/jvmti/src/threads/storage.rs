//! A word for each environment and thread.
//!
//! A platform thread's words are in its record, which it has even before there is a `java.lang.Thread`. A virtual
//! thread's go by its id, and so follow it from carrier to carrier.

use super::live_thread;
use crate::arguments::{AnyThread, Out};
use crate::error::{Error, Result};
use rjava_locks::{Mutex, rank};
use rjava_runtime::continuations::transitions;
use rjava_runtime::threads::{AgentWords, ThreadObject};
use rjava_runtime::{JavaThread, Thread};
use std::collections::BTreeMap;

/// Threads that run at the same time seldom share one.
#[repr(align(128))]
struct Shard(Mutex<rank::Leaf, BTreeMap<i64, AgentWords>>);

static SHARDS: [Shard; 64] = [const { Shard(Mutex::new(BTreeMap::new())) }; _];

functions! {
    fn GetThreadLocalStorage(env, t; thread: Option<AnyThread>, data: Out<usize>) {
        data.set(with_words(t, thread, |words| words.get(&env.address()).copied().unwrap_or(0))?)
    }

    fn SetThreadLocalStorage(env, t; thread: Option<AnyThread>, data: usize) {
        if thread.map_or(t.carries_virtual_thread(), |thread| ThreadObject(thread.0.get(t)).is_virtual()) {
            // Or its end would go unnoticed.
            transitions::observe(t);
        }
        with_words(t, thread, |words| {
            if data == 0 { words.remove(&env.address()) } else { words.insert(env.address(), data) };
        })
    }
}

fn with_words<R>(t: &mut Thread, thread: Option<AnyThread>, action: impl FnOnce(&mut AgentWords) -> R) -> Result<R> {
    if thread.map_or(!t.carries_virtual_thread(), |thread| t.load(&t.object) == Some(thread.0.get(t))) {
        return Ok(action(&mut t.details.agent_words.lock()));
    }
    let thread = live_thread(t, thread)?;
    if !ThreadObject(thread.get(t)).is_virtual() {
        let _list = t.thread_list();
        let record = JavaThread::of(thread.get(t)).ok_or(Error::ThreadNotAlive)?;
        return Ok(action(&mut record.details.agent_words.lock()));
    }
    let id = ThreadObject(thread.get(t)).id();
    let mut shard = shard_of(id).0.lock();
    let mut words = shard.remove(&id).unwrap_or_default();
    let result = action(&mut words);
    if !words.is_empty() {
        shard.insert(id, words);
    }
    Ok(result)
}

pub(super) fn forget_virtual_thread(id: i64) {
    shard_of(id).0.lock().remove(&id);
}

fn shard_of(id: i64) -> &'static Shard {
    &SHARDS[id as usize % SHARDS.len()]
}
