//! Flags by name, as the command line, listings and tools meet them: rjava's own, and those of the release's `java`.

use crate::flag::{Flag, Origin, Value};
use crate::flags::{DECLARATIONS, Flags};
use crate::hotspot::{self, Kind, Row, Standing};
use crate::{OptionError, inert};

/// Why a flag of a running VM has kept its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    Unknown,
    NotManageable,
    Malformed,
}

/// Why a flag that the user has given does nothing.
pub(crate) struct NoEffect {
    pub reason: String,
    pub deserves_warning: bool,
}

/// What follows `-XX:`, which is `+Name`, `-Name` or `Name=value`.
struct Setting<'a> {
    switch: Option<bool>,
    name: &'a str,
    value: Option<&'a str>,
    /// As messages show it: without the sign.
    shown: &'a str,
}

impl<'a> Setting<'a> {
    fn parse(text: &'a str) -> Setting<'a> {
        let shown = text.strip_prefix(['+', '-']).unwrap_or(text);
        let switch = (shown.len() < text.len()).then(|| text.starts_with('+'));
        let (name, value) = match shown.split_once(['=', ':']) {
            // Only the recorder's flags take their options after a colon, or none at all.
            Some((name, value)) if name.contains("FlightRecord") => (name, Some(value)),
            None if shown == "StartFlightRecording" => (shown, Some("dumponexit=false")),
            _ => shown.split_once('=').map_or((shown, None), |(name, value)| (name.trim_end_matches(':'), Some(value))),
        };
        Setting { switch, name, value, shown }
    }

    fn text(&self, is_switch: bool) -> Result<&'a str, OptionError> {
        match (is_switch, self.switch, self.value) {
            (true, Some(true), None) => Ok("true"),
            (true, Some(false), None) => Ok("false"),
            (false, None, Some(value)) => Ok(value),
            (true, None, _) => Err(self.invalid("Missing +/- setting for")),
            (false, Some(_), _) => Err(self.invalid("Unexpected +/- setting in")),
            _ => Err(self.invalid("Improperly specified")),
        }
    }

    fn invalid(&self, problem: &str) -> OptionError {
        OptionError::Invalid(format!("{problem} VM option '{}'", self.shown))
    }
}

fn position(name: &str) -> Option<usize> {
    DECLARATIONS.iter().position(|declaration| declaration.name == name)
}

impl Flags {
    /// Looks a flag up by its name on the command line, such as `UsePerfData`.
    pub fn get(&self, name: &str) -> Option<Flag<'_>> {
        position(name).map(|index| self.at(index)).or_else(|| self.inert(hotspot::find(name)?))
    }

    /// The flags that have an effect, whatever the release.
    pub fn effective(&self) -> impl Iterator<Item = Flag<'_>> {
        (0..DECLARATIONS.len()).map(|index| self.at(index))
    }

    /// The flags of this release, by name. As in HotSpot, those that must be unlocked are left out until they are.
    pub fn listed(&self) -> Vec<Flag<'_>> {
        let is_unlocked = |name| match hotspot::find(name).and_then(|row| row.standing(self.release)) {
            Some(Standing::Diagnostic) => self.unlock_diagnostic_vm_options,
            Some(Standing::Experimental) => self.unlock_experimental_vm_options,
            Some(Standing::Alias) => false,
            _ => true,
        };
        let mut flags = self.accepted();
        flags.retain(|flag| flag.origin != Origin::Default || is_unlocked(flag.name));
        flags.sort_by_key(|flag| flag.name);
        flags
    }

    pub(crate) fn accepted(&self) -> Vec<Flag<'_>> {
        let inert =
            hotspot::rows().iter().filter(|row| position(row.name).is_none()).filter_map(|&row| self.inert(row));
        self.effective().filter(|flag| !self.has_dropped(flag.name)).chain(inert).collect()
    }

    fn at(&self, index: usize) -> Flag<'_> {
        let declared = &DECLARATIONS[index];
        let (name, description, is_manageable) = (declared.name, declared.description, declared.is_manageable);
        // Libraries choose their algorithms by these, so they read back as what is in effect.
        let value = match name {
            "UseAVX" => Value::Count(self.avx_level()),
            "MaxVectorSize" => Value::Count(self.vector_bytes() as u32),
            _ => (declared.get)(self),
        };
        Flag { name, description, is_manageable, value, origin: self.origins[index].get() }
    }

    fn inert(&self, row: Row) -> Option<Flag<'static>> {
        let standing = row.standing(self.release).filter(|&it| it != Standing::Obsolete)?;
        Some(self.inert.flag(row, standing))
    }

    /// Whether only older releases have it. A flag of newer ones works on any library, if it has an effect here.
    fn has_dropped(&self, name: &str) -> bool {
        hotspot::find(name).is_some_and(|row| row.releases().all(|release| release < self.release))
    }

    /// The text of `-XX:+PrintFlagsFinal`.
    pub fn listing(&self) -> String {
        let lines = self.listed().into_iter().map(|flag| flag.line(self.release <= 8) + "\n");
        "[Global flags]\n".to_owned() + &lines.collect::<String>()
    }

    /// The flags that are not at their defaults, as one line of options.
    pub fn chosen(&self) -> String {
        let chosen = self.listed().into_iter().filter(|flag| flag.origin != Origin::Default);
        chosen.map(|flag| flag.as_option().replace('\n', " ") + " ").collect::<String>() + "\n"
    }

    /// Applies a setting that the VM has chosen, or that another option stands for.
    pub fn apply(&mut self, setting: &str, origin: Origin) -> Result<(), OptionError> {
        let setting = Setting::parse(setting);
        let outcome = if let Some(index) = position(setting.name) {
            let text = setting.text(matches!(self.at(index).value, Value::Bool(_)))?;
            (DECLARATIONS[index].set)(self, text).map(|()| self.origins[index].set(origin))
        } else {
            let row = hotspot::find(setting.name).ok_or_else(|| self.unknown(&setting))?;
            self.inert.set(row, setting.text(row.kind == Kind::Switch)?, origin)
        };
        outcome.ok_or_else(|| setting.invalid("Improperly specified"))
    }

    /// Applies the user's setting, if the release's `java` would take it.
    pub(crate) fn apply_given(&mut self, text: &str, origin: Origin) -> Result<Option<NoEffect>, OptionError> {
        let setting = Setting::parse(text);
        if position(setting.name).is_some() && !self.has_dropped(setting.name) {
            return self.apply(text, origin).map(|()| None);
        }
        let standing = hotspot::find(setting.name).and_then(|row| row.standing(self.release));
        if standing.ok_or_else(|| self.unknown(&setting))? == Standing::Obsolete {
            let reason = format!("JDK {} no longer supports it", self.release);
            return Ok(Some(NoEffect { reason, deserves_warning: true }));
        }
        self.apply(text, origin)?;
        let missing = inert::missing_output(setting.name).filter(|_| setting.value != Some(""));
        let reason = missing.map_or_else(|| inert::reason(setting.name), str::to_owned);
        Ok(Some(NoEffect { reason, deserves_warning: missing.is_some() }))
    }

    fn unknown(&self, setting: &Setting<'_>) -> OptionError {
        OptionError::UnknownFlag { shown: setting.shown.to_owned(), release: self.release }
    }

    /// Changes a flag of the running VM. Tools spell a switch's value `true` and `false`, or `1` and `0`.
    pub fn change(&self, name: &str, text: &str) -> Result<(), Refusal> {
        let flag = self.get(name).ok_or(Refusal::Unknown)?;
        if !flag.is_manageable {
            return Err(Refusal::NotManageable);
        }
        let text = match flag.value {
            Value::Bool(_) if text == "1" || text.eq_ignore_ascii_case("true") => "true",
            Value::Bool(_) if text == "0" || text.eq_ignore_ascii_case("false") => "false",
            _ => text,
        };
        let outcome = match position(name) {
            Some(index) => self.change_declared(index, text),
            None => hotspot::find(name).and_then(|row| self.inert.set(row, text, Origin::Management)),
        };
        outcome.ok_or(Refusal::Malformed)
    }

    /// A value that does not go with the other flags is taken back. The heap bears with it for that moment.
    fn change_declared(&self, index: usize, text: &str) -> Option<()> {
        let (change, before) = (DECLARATIONS[index].change, self.at(index).value.to_string());
        change(self, text)?;
        if self.heap_contradiction().is_some() {
            change(self, &before);
            return None;
        }
        self.origins[index].set(Origin::Management);
        Some(())
    }
}
