//! The Signal Dispatcher thread. Between signals it refreshes the few perf counters that no event drives.

use crate::{attach, dump, perf, printer, signals};
use libc::c_int;
use nix::sys::signal::Signal::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use rjava_runtime::threads::Activity;
use rjava_runtime::{Result, Thread, errors, vm};
use std::time::Instant;

pub fn start(t: &mut Thread) -> Result<()> {
    t.start_service("Signal Dispatcher", false, |t| {
        if !vm().options.flags.reduce_signal_usage {
            signals::unblock([SIGQUIT, SIGHUP, SIGINT, SIGTERM]);
        }
        t.blocking(perf::file::sweep);
        loop {
            let deadline = perf::sample().map(|period| Instant::now() + period);
            t.blocking_as(Activity::IdleInVm, || signals::await_arrival(deadline));
            while let Some(signal) = signals::take_pending() {
                t.scope(|t| dispatch(t, signal));
            }
        }
    })
}

fn dispatch(t: &mut Thread, signal: c_int) {
    if signal == SIGQUIT as c_int {
        if !attach::answer_handshake(t) {
            dump::print(t);
        }
    } else if let Err(thrown) = t.call_static("jdk/internal/misc/Signal", "dispatch", "(I)V", &[signal.into()]) {
        let cause = errors::summary(t.catch(thrown).get(t));
        printer::complain(t, format!("Warning: the handler of signal {signal} could not be started: {cause}"));
    }
}
