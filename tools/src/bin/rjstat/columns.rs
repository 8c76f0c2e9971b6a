//! The reports of `jstat`, laid out as 17 and later print them.

use attach_protocol::perf::PerfData;
use rjava_tools::display::printable;

pub struct Report {
    pub name: &'static str,
    pub about: &'static str,
    /// A heading that two columns share is told apart by a suffix after `#`.
    headings: &'static str,
}

macro_rules! reports {
    ($($name:literal $about:literal: $headings:literal;)*) => {
        pub const REPORTS: &[Report] = &[$(Report { name: $name, about: $about, headings: $headings }),*];
    };
}

reports! {
    "class" "Classes loaded and unloaded": "Loaded Bytes#loaded Unloaded Bytes#unloaded Time#class";
    "compiler" "Compilations": "Compiled Failed Invalid Time#compiler FailedType FailedMethod";
    "gc" "Capacity and use of each space in KiB, and collections":
        "S0C S1C S0U S1U EC EU OC OU MC MU CCSC CCSU YGC YGCT FGC FGCT CGC CGCT GCT";
    "gccapacity" "Least, greatest and current capacities":
        "NGCMN NGCMX NGC S0C S1C#left EC OGCMN OGCMX OGC OC MCMN MCMX MC CCSMN CCSMX CCSC YGC FGC CGC";
    "gccause" "As --gcutil, with the causes of the last and the current collection":
        "S0 S1 E O M CCS YGC YGCT FGC FGCT CGC CGCT GCT LGCC GCC";
    "gcmetacapacity" "Capacities of the metaspace": "MCMN MCMX MC CCSMN CCSMX CCSC YGC FGC FGCT CGC CGCT GCT";
    "gcnew" "The young generation": "S0C S1C S0U S1U TT MTT DSS EC EU YGC YGCT";
    "gcnewcapacity" "Capacities of the young generation": "NGCMN NGCMX NGC S0CMX S0C S1CMX S1C ECMX EC YGC FGC CGC";
    "gcold" "The old generation and the metaspace": "MC MU CCSC CCSU OC OU YGC FGC FGCT CGC CGCT GCT";
    "gcoldcapacity" "Capacities of the old generation": "OGCMN OGCMX OGC OC YGC FGC FGCT CGC CGCT GCT";
    "gcutil" "Use of each space in percent, and collections": "S0 S1 E O M CCS YGC YGCT FGC FGCT CGC CGCT GCT";
    "printcompilation" "The last method compiled": "Compiled Size Type Method";
}

pub struct Column {
    heading: &'static str,
    width: usize,
    figure: Figure,
    heading_on_left: bool,
}

enum Figure {
    /// Each of these adds up the counters that it names.
    Count(Vec<String>),
    Kibibytes(Vec<String>),
    Seconds(Vec<String>, usize),
    /// Of the space that it names.
    Percent(&'static str),
    Text(&'static str),
}

const YOUNG: &str = "sun.gc.generation.0";
const EDEN: &str = "sun.gc.generation.0.space.0";
const SURVIVOR_0: &str = "sun.gc.generation.0.space.1";
const SURVIVOR_1: &str = "sun.gc.generation.0.space.2";
const OLD: &str = "sun.gc.generation.1";
const OLD_SPACE: &str = "sun.gc.generation.1.space.0";
const METASPACE: &str = "sun.gc.metaspace";
const CLASS_SPACE: &str = "sun.gc.compressedclassspace";

/// A heading's stem, the counters' prefix, and the width of a size. The stem is followed by `C` for the capacity, `U`
/// for the use, `[C]MN` or `[C]MX` for the limits, or nothing for the use in percent.
const SPACES: [(&str, &str, usize); 8] = [
    ("NG", YOUNG, 12),
    ("E", EDEN, 12),
    ("S0", SURVIVOR_0, 11),
    ("S1", SURVIVOR_1, 11),
    ("OG", OLD, 12),
    ("O", OLD_SPACE, 12),
    ("M", METASPACE, 10),
    ("CCS", CLASS_SPACE, 9),
];

impl Report {
    /// Release 8 has no columns for concurrent collections, and scripts for it count on that.
    pub fn columns(&self, perf: &PerfData) -> Vec<Column> {
        let is_release_8 = perf.text("java.property.java.version").is_some_and(|version| version.starts_with("1."));
        let keys = self.headings.split(' ').filter(|key| !(is_release_8 && key.starts_with("CGC")));
        keys.map(|key| Column::named(key).expect("every heading of a report is defined")).collect()
    }
}

impl Column {
    fn named(key: &'static str) -> Option<Self> {
        use Figure::{Count, Kibibytes, Seconds, Text};
        let names = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect::<Vec<_>>();
        let collectors =
            |numbers: &[u8], what| numbers.iter().map(|n| format!("sun.gc.collector.{n}.{what}")).collect::<Vec<_>>();
        let heading = key.split('#').next()?;
        let (width, figure) = match key {
            "YGC" => (6, Count(collectors(&[0], "invocations"))),
            "FGC" => (5, Count(collectors(&[1], "invocations"))),
            "CGC" => (5, Count(collectors(&[2], "invocations"))),
            "YGCT" => (9, Seconds(collectors(&[0], "time"), 3)),
            "FGCT" => (9, Seconds(collectors(&[1], "time"), 3)),
            "CGCT" => (9, Seconds(collectors(&[2], "time"), 3)),
            "GCT" => (9, Seconds(collectors(&[0, 1, 2], "time"), 3)),
            "LGCC" => (20, Text("sun.gc.lastCause")),
            "GCC" => (20, Text("sun.gc.cause")),
            "TT" => (0, Count(names(&["sun.gc.policy.tenuringThreshold"]))),
            "MTT" => (0, Count(names(&["sun.gc.policy.maxTenuringThreshold"]))),
            "DSS" => (11, Kibibytes(names(&["sun.gc.policy.desiredSurvivorSize"]))),
            "Loaded" => (0, Count(names(&["java.cls.loadedClasses", "java.cls.sharedLoadedClasses"]))),
            "Unloaded" => (0, Count(names(&["java.cls.unloadedClasses", "java.cls.sharedUnloadedClasses"]))),
            "Bytes#loaded" => (7, Kibibytes(names(&["sun.cls.loadedBytes", "sun.cls.sharedLoadedBytes"]))),
            "Bytes#unloaded" => (7, Kibibytes(names(&["sun.cls.unloadedBytes", "sun.cls.sharedUnloadedBytes"]))),
            "Time#class" => (10, Seconds(names(&["sun.cls.time"]), 2)),
            "Compiled" => (0, Count(names(&["sun.ci.totalCompiles"]))),
            "Failed" => (0, Count(names(&["sun.ci.totalBailouts"]))),
            "Invalid" => (0, Count(names(&["sun.ci.totalInvalidates"]))),
            "Time#compiler" => (8, Seconds(names(&["java.ci.totalTime"]), 2)),
            "FailedType" => (0, Count(names(&["sun.ci.lastFailedType"]))),
            "FailedMethod" => (0, Text("sun.ci.lastFailedMethod")),
            "Size" => (6, Count(names(&["sun.ci.lastSize"]))),
            "Type" => (0, Count(names(&["sun.ci.lastType"]))),
            "Method" => (0, Text("sun.ci.lastMethod")),
            _ => SPACES.into_iter().find_map(|space| space_figure(heading, space))?,
        };
        let heading_on_left = matches!(figure, Text(_)) || key.ends_with("#left");
        Some(Self { heading, width: width.max(heading.len()), figure, heading_on_left })
    }

    pub fn heading(&self) -> String {
        let Self { heading, width, .. } = *self;
        if self.heading_on_left { format!("{heading:width$}") } else { format!("{heading:^width$}") }
    }

    /// A dash stands for what the VM does not count.
    pub fn cell(&self, perf: &PerfData) -> String {
        let number = |name: &str| perf.long(name).map(|value| value as f64);
        let total = |names: &[String]| names.iter().filter_map(|name| number(name)).reduce(|a, b| a + b);
        let ratio = |part: Option<f64>, whole: Option<f64>| Some(part? / whole?).filter(|ratio| ratio.is_finite());
        let width = self.width;
        let (value, decimals) = match &self.figure {
            Figure::Count(names) => (total(names), 0),
            Figure::Kibibytes(names) => (ratio(total(names), Some(1024.0)), 1),
            Figure::Seconds(names, decimals) => (ratio(total(names), number("sun.os.hrt.frequency")), *decimals),
            Figure::Percent(space) => {
                let used = ratio(number(&format!("{space}.used")), number(&format!("{space}.capacity")));
                (used.map(|share| share * 100.0), 2)
            }
            Figure::Text(name) => return format!("{:width$}", printable(perf.text(name).unwrap_or("-"))),
        };
        value.map_or_else(|| format!("{:>width$}", "-"), |value| format!("{value:width$.decimals$}"))
    }
}

fn space_figure(heading: &str, (stem, space, width): (&str, &'static str, usize)) -> Option<(usize, Figure)> {
    let counter = match heading.strip_prefix(stem)? {
        "" => return Some((6, Figure::Percent(space))),
        "C" => "capacity",
        "U" => "used",
        "CMN" | "MN" => "minCapacity",
        "CMX" | "MX" => "maxCapacity",
        _ => return None,
    };
    Some((width, Figure::Kibibytes(vec![format!("{space}.{counter}")])))
}
