//! What listeners are told of monitors. They may run Java code, and so use other monitors meanwhile.

use super::{Activity, Thread};
use crate::events::{self, Event, Kind};
use crate::{Handle, set_root};
use std::time::Duration;

impl Thread {
    /// The thread shows as blocked already, and goes on to block unless it can unmount.
    #[inline]
    pub(super) fn announce_contention(&mut self, object: Handle, activity: Activity) {
        if !events::is_wanted(Kind::MonitorContended) {
            return;
        }
        set_root(&self.blocked_on, object.get(self));
        self.set_activity(self, activity);
        events::post(self, Event::MonitorContended { object });
        if activity == Activity::EnteringMonitor && self.can_unmount_for_monitors() {
            self.blocked_on.clear();
            self.set_activity(self, Activity::Running);
        }
    }

    #[inline]
    pub(crate) fn announce_entry(&mut self, object: Handle) {
        if events::is_wanted(Kind::MonitorEntered) {
            events::post(self, Event::MonitorEntered { object });
        }
    }

    #[inline]
    pub(super) fn announce_wait(&mut self, object: Handle, timeout: Option<Duration>) {
        if events::is_wanted(Kind::MonitorWait) {
            let milliseconds = timeout.map_or(0, |timeout| timeout.as_millis() as i64);
            events::post(self, Event::MonitorWait { object, milliseconds });
        }
    }

    #[inline]
    pub(crate) fn announce_end_of_wait(&mut self, object: Handle, timed_out: bool) {
        if events::is_wanted(Kind::MonitorWaited) {
            events::post(self, Event::MonitorWaited { object, timed_out });
        }
    }
}
