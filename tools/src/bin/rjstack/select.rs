//! Which threads to show. A thread must pass every kind of test that is given.

use anyhow::anyhow;
use attach_protocol::dump::{NativeId, State};
use clap::Args;
use regex_lite::Regex;
use rjava_tools::threads::{Observed, Snapshot};

#[derive(Args)]
pub struct Selection {
    /// Only these threads: ids as top -H shows them, in decimal or as 0x hex
    #[arg(long, value_name = "N", value_delimiter = ',', value_parser = thread_id)]
    pub tid: Vec<NativeId>,
    /// Only threads with a match in their name
    #[arg(long, value_name = "REGEX", value_parser = Regex::new)]
    name: Option<Regex>,
    /// Only threads in these states: runnable, blocked, waiting, timed_waiting
    #[arg(long, value_delimiter = ',', value_parser = state)]
    pub state: Vec<State>,
}

impl Selection {
    pub fn is_everything(&self) -> bool {
        self.tid.is_empty() && self.name.is_none() && self.state.is_empty()
    }

    pub fn apply<'a>(&self, snapshot: &'a Snapshot) -> Vec<&'a Observed> {
        // An id from inside a container will do, where it is not also one from outside.
        let find = |&id: &NativeId| {
            let outer = snapshot.threads.iter().find(|thread| thread.tid() == Some(id));
            outer.or_else(|| snapshot.threads.iter().find(|thread| thread.nid == Some(id)))?.tid()
        };
        let tids: Vec<_> = self.tid.iter().filter_map(find).collect();
        let passes = |thread: &&Observed| {
            (self.tid.is_empty() || thread.tid().is_some_and(|tid| tids.contains(&tid)))
                && self.name.as_ref().is_none_or(|name| name.is_match(&thread.name))
                && (self.state.is_empty() || thread.state.is_some_and(|state| self.state.contains(&state)))
        };
        snapshot.threads.iter().filter(passes).collect()
    }

    pub fn no_match(&self, snapshot: &Snapshot) -> anyhow::Error {
        let either = |words: Vec<String>| Some(words.join(" or ")).filter(|words| !words.is_empty());
        let tests = [
            either(self.tid.iter().map(|id| format!("{0} ({0:#x})", id.0)).collect())
                .map(|ids| format!("the id {ids}")),
            self.name.as_ref().map(|name| format!("a name that matches \"{name}\"")),
            either(self.state.iter().map(|state| state.name().into()).collect()).map(|it| format!("the state {it}")),
        ];
        let tests = tests.into_iter().flatten().collect::<Vec<_>>().join(" and ");
        let place = snapshot.pid.map_or_else(|| "the saved dump".into(), |pid| pid.to_string());
        anyhow!("no thread of {place} has {tests}\n  try: --summary or --top 5, to see which threads there are")
    }
}

fn thread_id(text: &str) -> Result<NativeId, String> {
    let text = text.trim().to_ascii_lowercase();
    let number = text.parse().or_else(|_| u64::from_str_radix(text.strip_prefix("0x").unwrap_or(&text), 16));
    number.map(NativeId).map_err(|_| "expected a thread id, such as 4729 or 0x1279".into())
}

fn state(text: &str) -> Result<State, String> {
    let name = text.trim().to_ascii_uppercase().replace('-', "_");
    let known = State::ALL.into_iter().find(|state| state.name() == name);
    known.ok_or_else(|| "expected runnable, blocked, waiting or timed_waiting".into())
}
