//! The flags of HotSpot that tune machinery which rjava lacks. They are accepted, and change nothing.
//!
//! One reads back as it was given, and otherwise as false, 0 or empty. One that states a fact about the VM always
//! reads back as that fact, since libraries compute sizes and choose algorithms by it.

use crate::flag::{Flag, FlagType, Manageable, Origin, Value};
use crate::hotspot::{Kind, Row, Standing};
use crate::parse_size;

/// The values that have been given, the latest last.
#[derive(Debug)]
pub(crate) struct Given(Manageable<Vec<(&'static str, Value<'static>, Origin)>>);

impl Default for Given {
    fn default() -> Given {
        Given(Manageable::new(Vec::new()))
    }
}

impl Given {
    /// `None` if the text is malformed.
    pub fn set(&self, row: Row, text: &str, origin: Origin) -> Option<()> {
        let value = parse(row.kind, text)?;
        let mut given = self.0.lock();
        given.retain(|(name, ..)| *name != row.name);
        given.push((row.name, value, origin));
        Some(())
    }

    pub fn flag(&self, row: Row, standing: Standing) -> Flag<'static> {
        let given = self.0.lock().iter().find(|(name, ..)| *name == row.name).cloned();
        let (value, origin) = match (fact(row.name), given) {
            (Some(fact), Some((_, value, origin))) if value == fact => (fact, origin),
            (Some(fact), _) => (fact, Origin::Default),
            (None, Some((_, value, origin))) => (value, origin),
            (None, None) => (nothing(row.kind), Origin::Default),
        };
        Flag { name: row.name, description: "", value, origin, is_manageable: standing == Standing::Manageable }
    }
}

fn parse(kind: Kind, text: &str) -> Option<Value<'static>> {
    Some(match kind {
        Kind::Switch => Value::Bool(FlagType::parse(text)?),
        Kind::Real => Value::Real(text.parse().ok().or_else(|| parse_size(text).map(|size| size as f64))?),
        Kind::Text => Value::Text(text.to_owned().into()),
        Kind::Number => match text.strip_prefix('-') {
            Some(digits) => Value::Signed(0i64.checked_sub_unsigned(parse_size(digits)?)?),
            None => parse_size(text).map(|size| size.try_into().map_or(Value::Size(size), Value::Signed))?,
        },
    })
}

fn nothing(kind: Kind) -> Value<'static> {
    match kind {
        Kind::Switch => Value::Bool(false),
        Kind::Number => Value::Signed(0),
        Kind::Real => Value::Real(0.0),
        Kind::Text => Value::Text("".into()),
    }
}

fn fact(name: &str) -> Option<Value<'static>> {
    Some(match name {
        "CompactStrings"
        | "JavaMonitorsInStackTrace"
        | "TieredCompilation"
        | "UseCompactObjectHeaders"
        | "UseCompressedClassPointers"
        | "UseCompressedOops"
        | "UseInterpreter"
        | "UseTLAB" => Value::Bool(true),
        "OmitStackTraceInFastThrow" | "UseJVMCICompiler" => Value::Bool(false),
        "UseFMA" => Value::Bool(crate::x64::has_fma()),
        "NativeMemoryTracking" => Value::Text("off".into()),
        _ => return None,
    })
}

/// What will not happen although the flag asks for it. Someone waits for it, and so is warned.
pub(crate) fn missing_output(name: &str) -> Option<&'static str> {
    Some(match name {
        "StartFlightRecording" => "rjava has no Flight Recorder, so nothing is recorded",
        "AOTCacheOutput" | "AOTConfiguration" | "ArchiveClassesAtExit" | "DumpLoadedClassList" => {
            "rjava keeps a start-up cache of its own, so this file is not written"
        }
        _ => return None,
    })
}

/// Why the flag has no effect.
pub(crate) fn reason(name: &str) -> String {
    const SUBJECTS: &[(&[&str], &str)] = &[
        (&["Shared", "Archive", "AOT"], "rjava keeps a start-up cache of its own"),
        (&["FlightRecorder"], "rjava has no Flight Recorder"),
        (
            &["GC", "G1", "CMS", "Shenandoah", "Survivor", "Tenur", "Occupancy", "New", "PLAB", "TLAB"],
            "rjava has one collector, which tunes itself",
        ),
    ];
    if let Some(fact) = fact(name) {
        return format!("it is always {fact} in rjava");
    }
    let subject = SUBJECTS.iter().find(|(words, _)| words.iter().any(|word| name.contains(word)));
    subject.map_or("it tunes a part of HotSpot that rjava does not have", |(_, reason)| reason).to_owned()
}
