//! The values of the decorators.

use crate::time::{ISO_8601, Zone, format_time, uptime};
use nix::time::ClockId;
use rjava_options::log::{Decorator, Level, Topic};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// When a message was made, so that all outputs and decorators agree on it.
pub(crate) struct Moment {
    time: SystemTime,
    uptime: Duration,
    /// As `System.nanoTime`.
    monotonic: Duration,
}

impl Moment {
    pub fn now() -> Moment {
        let monotonic = ClockId::CLOCK_MONOTONIC.now().map(Duration::from).unwrap_or_default();
        Moment { time: SystemTime::now(), uptime: uptime(), monotonic }
    }

    /// Called by the thread that made the message.
    pub fn decoration(&self, decorator: Decorator, topic: Topic, level: Level) -> String {
        match decorator {
            Decorator::Time => format_time(self.time, Zone::Local, ISO_8601),
            Decorator::UtcTime => format_time(self.time, Zone::Utc, ISO_8601),
            Decorator::Uptime => format!("{:.3}s", self.uptime.as_secs_f64()),
            Decorator::TimeMillis => {
                format!("{}ms", self.time.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis())
            }
            Decorator::UptimeMillis => format!("{}ms", self.uptime.as_millis()),
            Decorator::TimeNanos => format!("{}ns", self.monotonic.as_nanos()),
            Decorator::UptimeNanos => format!("{}ns", self.uptime.as_nanos()),
            Decorator::Hostname => host_name(),
            Decorator::Pid => std::process::id().to_string(),
            Decorator::Tid => nix::unistd::gettid().to_string(),
            Decorator::Level => level.name().to_owned(),
            Decorator::Tags => topic.tags().to_owned(),
        }
    }
}

pub(crate) fn host_name() -> String {
    nix::unistd::gethostname().unwrap_or_default().to_string_lossy().into_owned()
}
