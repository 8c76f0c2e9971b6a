//! One flag: the types that it can have, and how listings show it.

use std::borrow::Cow;
use std::fmt;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::parse_size;

/// A flag as listings show it.
#[derive(Clone, Debug, PartialEq)]
pub struct Flag<'a> {
    pub name: &'static str,
    pub description: &'static str,
    pub value: Value<'a>,
    pub origin: Origin,
    /// Whether it may be changed while the VM runs.
    pub is_manageable: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value<'a> {
    Bool(bool),
    Count(u32),
    Size(u64),
    Signed(i64),
    Real(f64),
    Text(Cow<'a, str>),
}

/// Who gave a flag its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Default,
    CommandLine,
    Environment,
    ConfigFile,
    /// `jlink --add-options`.
    Image,
    /// The VM, having looked at the machine.
    Ergonomic,
    /// A tool or a bean, while the VM runs.
    Management,
}

/// A setting that tools and beans may change while the VM runs. Read it each time that it matters.
#[derive(Debug)]
pub struct Manageable<T>(Mutex<T>);

impl<T: Clone> Manageable<T> {
    pub(crate) fn new(value: T) -> Manageable<T> {
        Manageable(Mutex::new(value))
    }

    pub fn get(&self) -> T {
        self.lock().clone()
    }

    pub(crate) fn set(&self, value: T) {
        *self.lock() = value;
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Flag<'_> {
    /// The option that gives this value, as `jcmd VM.flags` shows it.
    pub fn as_option(&self) -> String {
        match &self.value {
            Value::Bool(on) => format!("-XX:{}{}", if *on { '+' } else { '-' }, self.name),
            value => format!("-XX:{}={value}", self.name),
        }
    }

    /// Its line in `-XX:+PrintFlagsFinal`. JDK 8 has no column for the origin, and marks a chosen value with `:=`.
    pub(crate) fn line(&self, is_for_jdk_8: bool) -> String {
        let type_name = match self.value {
            Value::Bool(_) => "bool",
            Value::Count(_) => "uint",
            Value::Size(_) => "size_t",
            Value::Signed(_) => "intx",
            Value::Real(_) => "double",
            Value::Text(_) => "ccstr",
        };
        let origin = match self.origin {
            Origin::Default => "default",
            Origin::CommandLine => "command line",
            Origin::Environment => "environment",
            Origin::ConfigFile => "config file",
            Origin::Image => "jimage",
            Origin::Ergonomic => "ergonomic",
            Origin::Management => "management",
        };
        let (name, value) = (self.name, self.value.to_string().replace('\n', " "));
        let kind = if self.is_manageable { "{manageable}" } else { "{product}" };
        if is_for_jdk_8 {
            let mark = if self.origin == Origin::Default { ' ' } else { ':' };
            return format!("{type_name:>9} {name:<40} {mark}= {value:<35} {kind}");
        }
        format!("{type_name:>9} {name:<40} = {value:<30} {kind:>20} {{{origin}}}")
    }
}

impl Value<'_> {
    fn into_owned(self) -> Value<'static> {
        match self {
            Value::Bool(on) => Value::Bool(on),
            Value::Count(count) => Value::Count(count),
            Value::Size(size) => Value::Size(size),
            Value::Signed(number) => Value::Signed(number),
            Value::Real(real) => Value::Real(real),
            Value::Text(text) => Value::Text(text.into_owned().into()),
        }
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Bool(on) => on.fmt(f),
            Value::Count(count) => count.fmt(f),
            Value::Size(size) => size.fmt(f),
            Value::Signed(number) => number.fmt(f),
            Value::Real(real) => write!(f, "{real:.6}"),
            Value::Text(text) => text.fmt(f),
        }
    }
}

pub(crate) trait FlagType: Sized {
    const IS_MANAGEABLE: bool = false;

    fn parse(text: &str) -> Option<Self>;
    fn value(&self) -> Value<'_>;

    /// What giving the option does to its earlier value.
    fn assign(&mut self, given: Self) {
        *self = given;
    }

    /// `None` if the text is malformed, or the flag is not manageable.
    fn change(&self, _text: &str) -> Option<()> {
        None
    }
}

impl FlagType for bool {
    fn parse(text: &str) -> Option<bool> {
        text.parse().ok()
    }
    fn value(&self) -> Value<'_> {
        Value::Bool(*self)
    }
}

impl FlagType for u32 {
    fn parse(text: &str) -> Option<u32> {
        // HotSpot's counts spell "not set" as -1.
        if text == "-1" { Some(0) } else { parse_size(text)?.try_into().ok() }
    }
    fn value(&self) -> Value<'_> {
        Value::Count(*self)
    }
}

impl FlagType for u64 {
    fn parse(text: &str) -> Option<u64> {
        parse_size(text)
    }
    fn value(&self) -> Value<'_> {
        Value::Size(*self)
    }
}

impl FlagType for f64 {
    fn parse(text: &str) -> Option<f64> {
        text.parse().ok().filter(|real| *real >= 0.0)
    }
    fn value(&self) -> Value<'_> {
        Value::Real(*self)
    }
}

impl FlagType for String {
    fn parse(text: &str) -> Option<String> {
        Some(text.to_owned())
    }
    fn value(&self) -> Value<'_> {
        Value::Text(self.into())
    }
}

/// A text to which each occurrence of its option adds a line.
#[derive(Debug, Default)]
pub struct Lines(pub String);

impl FlagType for Lines {
    fn parse(text: &str) -> Option<Lines> {
        Some(Lines(text.to_owned()))
    }
    fn value(&self) -> Value<'_> {
        self.0.value()
    }
    fn assign(&mut self, given: Lines) {
        if !self.0.is_empty() && !given.0.is_empty() {
            self.0.push('\n');
        }
        self.0 += &given.0;
    }
}

/// From 0 to 9.
#[derive(Clone, Copy, Debug)]
pub struct GzipLevel(pub u32);

impl FlagType for GzipLevel {
    fn parse(text: &str) -> Option<GzipLevel> {
        text.parse().ok().filter(|level| *level <= 9).map(GzipLevel)
    }
    fn value(&self) -> Value<'_> {
        Value::Count(self.0)
    }
}

/// From 0 to 100.
#[derive(Clone, Copy, Debug)]
pub struct Percent(pub u32);

impl FlagType for Percent {
    fn parse(text: &str) -> Option<Percent> {
        text.parse().ok().filter(|percent| *percent <= 100).map(Percent)
    }
    fn value(&self) -> Value<'_> {
        Value::Count(self.0)
    }
}

/// Not 0.
#[derive(Clone, Copy, Debug)]
pub struct Divisor(pub u64);

impl FlagType for Divisor {
    fn parse(text: &str) -> Option<Divisor> {
        parse_size(text).filter(|divisor| *divisor != 0).map(Divisor)
    }
    fn value(&self) -> Value<'_> {
        Value::Size(self.0)
    }
}

/// A power of two from 8 to 256.
#[derive(Clone, Copy, Debug)]
pub struct Alignment(pub u32);

impl FlagType for Alignment {
    fn parse(text: &str) -> Option<Alignment> {
        u32::parse(text).filter(|bytes| bytes.is_power_of_two() && (8..=256).contains(bytes)).map(Alignment)
    }
    fn value(&self) -> Value<'_> {
        Value::Signed(self.0.into())
    }
}

impl<T: FlagType + Clone> FlagType for Manageable<T> {
    const IS_MANAGEABLE: bool = true;

    fn parse(text: &str) -> Option<Self> {
        T::parse(text).map(Manageable::new)
    }
    fn value(&self) -> Value<'_> {
        self.get().value().into_owned()
    }
    fn change(&self, text: &str) -> Option<()> {
        T::parse(text).map(|value| self.set(value))
    }
}
