//! Times as logs and dumps show them.

use std::ffi::CStr;
use std::sync::LazyLock;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

pub const ISO_8601: &CStr = c"%Y-%m-%dT%H:%M:%S.MMM%z";

static START: LazyLock<(Instant, SystemTime)> = LazyLock::new(|| (Instant::now(), SystemTime::now()));

#[derive(Clone, Copy)]
pub enum Zone {
    Local,
    Utc,
}

/// Since the first call, which the VM makes as it starts.
pub fn uptime() -> Duration {
    START.0.elapsed()
}

/// What `%t` stands for in a file's name.
pub(crate) fn start_stamp() -> String {
    format_time(START.1, Zone::Local, c"%Y-%m-%d_%H-%M-%S")
}

/// [`format_time`] for here and now.
pub fn local_time(format: &CStr) -> String {
    format_time(SystemTime::now(), Zone::Local, format)
}

/// In a format of `strftime`, with `MMM` for the milliseconds.
pub fn format_time(time: SystemTime, zone: Zone, format: &CStr) -> String {
    let (time, mut text) = (time.duration_since(UNIX_EPOCH).unwrap_or_default(), [0u8; 64]);
    let split = match zone {
        Zone::Local => libc::localtime_r,
        Zone::Utc => libc::gmtime_r,
    };
    // SAFETY: zeroes are a valid time, and `strftime` is told the buffer's size.
    let length = unsafe {
        let mut parts = std::mem::zeroed();
        split(&(time.as_secs() as libc::time_t), &mut parts);
        libc::strftime(text.as_mut_ptr().cast(), text.len(), format.as_ptr(), &parts)
    };
    String::from_utf8_lossy(&text[..length]).replace("MMM", &format!("{:03}", time.subsec_millis()))
}
