//! Lays counters out in memory that the caller has mapped, and hands out handles that update them in place.
//!
//! Each entry is split off the free memory, so a handle owns its bytes and can be copied to any thread.

use std::fmt;
use std::sync::atomic::{AtomicI64, AtomicU8, AtomicU64, Ordering, fence};
use std::time::Instant;

use super::{MAGIC, MAJOR_VERSION, MAX_TEXT, TYPE_BYTE, TYPE_LONG, entry, header};

pub struct PerfWriter<'a> {
    header: &'a mut [u8],
    free: &'a mut [u8],
    created: Instant,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    None = 1,
    Bytes = 2,
    /// Of the frequency in `sun.os.hrt.frequency`.
    Ticks = 3,
    Events = 4,
    String = 5,
    Hertz = 6,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variability {
    Constant = 1,
    Monotonic = 2,
    Variable = 3,
}

/// The entry did not fit. The header counts the bytes that were lacking.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Full;

impl<'a> PerfWriter<'a> {
    /// Clears `memory` and writes the header.
    ///
    /// # Panics
    /// If `memory` is not 8-aligned or is shorter than the header; a mapping is neither.
    pub fn new(memory: &'a mut [u8]) -> Self {
        assert!(memory.as_ptr().cast::<AtomicI64>().is_aligned(), "perf memory must be 8-aligned");
        memory.fill(0);
        let (header, free) = memory.split_at_mut(header::SIZE);
        header[..MAGIC.len()].copy_from_slice(&MAGIC);
        header[header::LITTLE_ENDIAN] = cfg!(target_endian = "little").into();
        header[header::MAJOR] = MAJOR_VERSION;
        add_size(header, header::USED, header::SIZE);
        add_size(header, header::FIRST_ENTRY, header::SIZE);
        Self { header, free, created: Instant::now() }
    }

    pub fn counter(&mut self, name: &str, unit: Unit, kind: Variability, value: i64) -> Result<Counter<'a>, Full> {
        let data = self.add_entry(name, None, unit, kind)?;
        // SAFETY: `add_entry` gives 8 aligned bytes for a scalar, borrowed exclusively for 'a and given up here.
        let counter = Counter(unsafe { AtomicI64::from_ptr(data.as_mut_ptr().cast()) });
        counter.set(value);
        self.publish_entry();
        Ok(counter)
    }

    /// A string that never changes.
    pub fn constant_text(&mut self, name: &str, value: &str) -> Result<(), Full> {
        self.add_text(name, value.len(), Variability::Constant, value).map(drop)
    }

    /// A string that may change, within `capacity` bytes.
    pub fn text(&mut self, name: &str, capacity: usize, value: &str) -> Result<Text<'a>, Full> {
        self.add_text(name, capacity, Variability::Variable, value)
    }

    /// A string of exactly `length` bytes, all zero, that the caller fills in.
    pub fn bytes(&mut self, name: &str, length: usize, kind: Variability) -> Result<&'a [AtomicU8], Full> {
        let data = self.add_entry(name, Some(length), Unit::String, kind)?;
        self.publish_entry();
        Ok(share(data))
    }

    /// Tells readers that the VM is up. Entries can still be added.
    pub fn set_accessible(&mut self) {
        fence(Ordering::Release);
        self.header[header::ACCESSIBLE] = 1;
    }

    fn add_text(&mut self, name: &str, capacity: usize, kind: Variability, value: &str) -> Result<Text<'a>, Full> {
        let data = self.add_entry(name, Some(capacity.min(MAX_TEXT) + 1), Unit::String, kind)?;
        let text = Text(share(data));
        text.set(value);
        self.publish_entry();
        Ok(text)
    }

    /// Describes a scalar, or a vector of bytes, and returns the memory of its value.
    fn add_entry(
        &mut self,
        name: &str,
        vector: Option<usize>,
        unit: Unit,
        kind: Variability,
    ) -> Result<&'a mut [u8], Full> {
        let name_end = entry::SIZE + name.len() + 1;
        let (data_offset, data_length) = vector.map_or((name_end.next_multiple_of(8), 8), |length| (name_end, length));
        let length = (data_offset + data_length).next_multiple_of(8);
        let Some(bytes) = self.free.split_off_mut(..length) else {
            add_size(self.header, header::OVERFLOW, length);
            return Err(Full);
        };
        add_size(bytes, entry::LENGTH, length);
        add_size(bytes, entry::NAME_OFFSET, entry::SIZE);
        add_size(bytes, entry::VECTOR_LENGTH, vector.unwrap_or(0));
        add_size(bytes, entry::DATA_OFFSET, data_offset);
        bytes[entry::TYPE] = if vector.is_some() { TYPE_BYTE } else { TYPE_LONG };
        bytes[entry::SUPPORTED] = name.starts_with("java.").into();
        bytes[entry::UNIT] = unit as u8;
        bytes[entry::VARIABILITY] = kind as u8;
        bytes[entry::SIZE..][..name.len()].copy_from_slice(name.as_bytes());
        add_size(self.header, header::USED, length);
        Ok(&mut bytes[data_offset..][..data_length])
    }

    fn publish_entry(&mut self) {
        fence(Ordering::Release);
        add_size(self.header, header::ENTRY_COUNT, 1);
        // Readers look for new entries when this changes.
        let ticks = self.created.elapsed().as_nanos() as i64;
        self.header[header::MODIFIED..][..8].copy_from_slice(&ticks.to_ne_bytes());
    }
}

fn share(bytes: &mut [u8]) -> &[AtomicU8] {
    // SAFETY: `AtomicU8` has the layout of `u8`, and the exclusive borrow is given up here.
    unsafe { &*(std::ptr::from_mut(bytes) as *const [AtomicU8]) }
}

fn add_size(bytes: &mut [u8], offset: usize, amount: usize) {
    let field = bytes[offset..].first_chunk_mut().expect("the field lies within the header or entry");
    *field = i32::from_ne_bytes(*field).saturating_add(amount as i32).to_ne_bytes();
}

#[derive(Clone, Copy, Debug)]
pub struct Counter<'a>(&'a AtomicI64);

impl<'a> Counter<'a> {
    pub fn as_unsigned(self) -> &'a AtomicU64 {
        // SAFETY: both atomics have one layout.
        unsafe { AtomicU64::from_ptr(self.0.as_ptr().cast()) }
    }

    pub fn get(self) -> i64 {
        self.0.load(Ordering::Relaxed)
    }

    pub fn set(self, value: i64) {
        self.0.store(value, Ordering::Relaxed);
    }

    pub fn add(&self, amount: i64) {
        self.0.fetch_add(amount, Ordering::Relaxed);
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Text<'a>(&'a [AtomicU8]);

impl Text<'_> {
    /// Cuts `value` to fit. A reader may see a mix of the old and the new text, always ended by NUL.
    pub fn set(self, value: &str) {
        let kept = &value.as_bytes()[..value.floor_char_boundary(self.0.len() - 1)];
        for (slot, &byte) in self.0.iter().zip(kept.iter().chain(std::iter::repeat(&0))) {
            slot.store(byte, Ordering::Relaxed);
        }
    }
}

impl fmt::Display for Full {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the perf memory is full")
    }
}

impl std::error::Error for Full {}
