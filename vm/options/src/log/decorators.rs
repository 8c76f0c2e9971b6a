//! What stands in brackets before each line.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decorator {
    Time,
    UtcTime,
    Uptime,
    TimeMillis,
    UptimeMillis,
    TimeNanos,
    UptimeNanos,
    Hostname,
    Pid,
    Tid,
    Level,
    Tags,
}

impl Decorator {
    /// With their long and short names, in the order in which a line shows them, whatever the option's.
    pub const ALL: [(Decorator, &str, &str); 12] = [
        (Decorator::Time, "time", "t"),
        (Decorator::UtcTime, "utctime", "utc"),
        (Decorator::Uptime, "uptime", "u"),
        (Decorator::TimeMillis, "timemillis", "tm"),
        (Decorator::UptimeMillis, "uptimemillis", "um"),
        (Decorator::TimeNanos, "timenanos", "tn"),
        (Decorator::UptimeNanos, "uptimenanos", "un"),
        (Decorator::Hostname, "hostname", "hn"),
        (Decorator::Pid, "pid", "p"),
        (Decorator::Tid, "tid", "ti"),
        (Decorator::Level, "level", "l"),
        (Decorator::Tags, "tags", "tg"),
    ];
    pub const DEFAULT: [Decorator; 3] = [Decorator::Uptime, Decorator::Level, Decorator::Tags];

    pub fn name(self) -> &'static str {
        Decorator::ALL[self as usize].1
    }

    pub(super) fn parse_list(text: &str) -> Result<Vec<Decorator>, String> {
        if text.is_empty() {
            return Ok(Decorator::DEFAULT.into());
        } else if text.eq_ignore_ascii_case("none") {
            return Ok(Vec::new());
        }
        let mut chosen = text.split(',').map(Decorator::parse).collect::<Result<Vec<_>, _>>()?;
        chosen.sort_by_key(|decorator| *decorator as usize);
        chosen.dedup();
        Ok(chosen)
    }

    fn parse(name: &str) -> Result<Decorator, String> {
        let mut all = Decorator::ALL.into_iter();
        let found = all.find(|(_, long, short)| name.eq_ignore_ascii_case(long) || name.eq_ignore_ascii_case(short));
        found.map(|(decorator, ..)| decorator).ok_or_else(|| format!("Invalid decorator '{name}'."))
    }
}
