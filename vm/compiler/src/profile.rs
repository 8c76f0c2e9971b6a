//! What a method's baseline code has seen: words in the method's domain, which that code updates without locks.
//!
//! Counts can lose updates to races, but only an edge that was never taken counts zero. Any thread may read a profile.
//! The classes in one are valid until the reader's next safepoint: unloading takes dead classes out.

use crate::MethodRecord;
use rjava_locks::striped::{Padded, STRIPES, stripe_of};
use rjava_locks::{Mutex, MutexGuard, rank};
use rjava_runtime::meta::{Link, address_of};
use rjava_runtime::{Class, Method};
use smallvec::SmallVec;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

pub struct Profile {
    /// Ascending by bci.
    sites: &'static [Site],
    /// It starts with the [`Trigger`] that counts entries.
    words: &'static [AtomicU32],
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Site {
    bci: u16,
    kind: SiteKind,
    word: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum SiteKind {
    /// A [`Trigger`] that counts how often the header was reached.
    Loop,
    /// Two words: taken, not taken.
    Branch,
    /// A word for the default, then one for each case.
    Switch,
    /// One word, which a call shares with the code that leads straight to it.
    Call,
    /// A [`ClassSite`].
    Classes,
    /// What an instruction that was unresolved at compile time has resolved to.
    Resolution,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Branch {
    pub taken: u32,
    pub not_taken: u32,
}

#[derive(Clone, Copy)]
pub struct SwitchCounts(&'static [AtomicU32]);

impl SwitchCounts {
    pub fn default_case(self) -> u32 {
        self.0[0].load(Relaxed)
    }

    /// `index` is as in `Switch::case`.
    pub fn case(self, index: usize) -> u32 {
        self.0[1 + index].load(Relaxed)
    }
}

/// How many values the most detailed profiles tell apart.
pub const MOST_ROWS: usize = 8;

/// The values that have come by one place.
pub struct Seen<T: 'static> {
    /// The first that were seen, the most frequent first.
    pub rows: SmallVec<[(&'static T, u32); 2]>,
    pub others: u32,
    /// Never set for a call, where null is an exception.
    pub null_seen: bool,
}

/// What a profile can name.
pub trait Unloadable: 'static {
    fn is_dead(&self) -> bool;
}

impl Unloadable for Class {
    fn is_dead(&self) -> bool {
        self.domain.is_dead()
    }
}

impl Unloadable for Method {
    fn is_dead(&self) -> bool {
        self.version().is_dead()
    }
}

/// The receivers of a call, the operands of a `checkcast` or `instanceof`, or the values of an `aastore`.
pub type Classes = Seen<Class>;

impl<T> Default for Seen<T> {
    fn default() -> Self {
        Seen { rows: SmallVec::new(), others: 0, null_seen: false }
    }
}

impl<T: Unloadable> Seen<T> {
    /// Rows of dead classes count among the others.
    pub fn new(all: impl Iterator<Item = (&'static T, u32)>, others: u32, null_seen: bool) -> Self {
        let (dead, mut rows): (SmallVec<[_; 2]>, _) = all.partition(|(value, _)| value.is_dead());
        rows.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        Seen { rows, others: dead.iter().fold(others, |others, (_, count)| others.saturating_add(*count)), null_seen }
    }
}

impl<T> Seen<T> {
    /// Nulls are not counted.
    pub fn total(&self) -> u32 {
        self.rows.iter().fold(self.others, |total, (_, count)| total.saturating_add(*count))
    }
}

impl Profile {
    pub fn entries(&self) -> u32 {
        self.words[0].load(Relaxed)
    }

    /// The sum over all loops.
    pub fn iterations(&self) -> u32 {
        self.all(SiteKind::Loop).fold(0, |total, words| total.saturating_add(words[0].load(Relaxed)))
    }

    pub fn branch(&self, bci: u32) -> Option<Branch> {
        let words = self.words_at(bci, SiteKind::Branch)?;
        Some(Branch { taken: words[0].load(Relaxed), not_taken: words[1].load(Relaxed) })
    }

    pub fn switch(&self, bci: u32) -> Option<SwitchCounts> {
        self.words_at(bci, SiteKind::Switch).map(SwitchCounts)
    }

    /// For any call. Executions that an exception ended just before the call may be included.
    pub fn call_count(&self, bci: u32) -> Option<u32> {
        let counted = self.words_at(bci, SiteKind::Call).map(|words| words[0].load(Relaxed));
        counted.or_else(|| Some(self.classes(bci)?.total()))
    }

    /// `None` for a call that needs no dispatch.
    pub fn classes(&self, bci: u32) -> Option<Classes> {
        let site = self.class_site(bci)?;
        let rows = site.rows.iter().filter_map(|row| Some((row.class.get()?, row.count.load(Relaxed))));
        Some(Seen::new(rows, site.others.load(Relaxed), site.null_seen.load(Relaxed) != 0))
    }

    /// About how much of the method's bytecode, which has this length, has ever run: all but what leads to a branch, a
    /// call or a test that has not.
    pub fn live_bytes(&self, length: usize) -> usize {
        let (mut dead, mut previous) = (0, 0);
        for site in self.sites {
            let words = &self.words[site.word as usize..];
            let has_run = match site.kind {
                SiteKind::Resolution | SiteKind::Switch => continue,
                SiteKind::Loop | SiteKind::Call => words[0].load(Relaxed) > 0,
                SiteKind::Branch => words[..2].iter().any(|word| word.load(Relaxed) > 0),
                SiteKind::Classes => ClassSite::of(words).rows.iter().any(|row| row.class.get().is_some()),
            };
            dead += if has_run { 0 } else { usize::from(site.bci).saturating_sub(previous) };
            previous = site.bci.into();
        }
        length.saturating_sub(dead)
    }

    pub(crate) fn class_site(&self, bci: u32) -> Option<&'static ClassSite> {
        self.words_at(bci, SiteKind::Classes).map(ClassSite::of)
    }

    /// The site's words, and all that follow them.
    pub(crate) fn words_at(&self, bci: u32, kind: SiteKind) -> Option<&'static [AtomicU32]> {
        let later = &self.sites[self.sites.partition_point(|site| u32::from(site.bci) < bci)..];
        let site = later.iter().take_while(|site| u32::from(site.bci) == bci).find(|site| site.kind == kind)?;
        Some(&self.words[site.word as usize..])
    }

    pub(crate) fn words(&self) -> &'static [AtomicU32] {
        self.words
    }

    fn all(&self, kind: SiteKind) -> impl Iterator<Item = &'static [AtomicU32]> {
        self.sites.iter().filter(move |site| site.kind == kind).map(|site| &self.words[site.word as usize..])
    }

    pub(crate) fn forget_dead_classes(&self) {
        self.all(SiteKind::Classes).for_each(|words| ClassSite::of(words).forget_dead_classes());
    }
}

/// A count that has the runtime look at it now and then.
#[repr(C)]
pub(crate) struct Trigger {
    pub count: AtomicU32,
    pub next_look: AtomicU32,
}

impl Trigger {
    pub const WORDS: usize = size_of::<Trigger>() / size_of::<u32>();

    pub fn of(words: &'static [AtomicU32]) -> &'static Trigger {
        // SAFETY: the record is that many atomic words.
        unsafe { &*words[..Trigger::WORDS].as_ptr().cast() }
    }
}

/// A profile of classes that is also the site's cache: each row holds what the site does with its class.
#[repr(C)]
pub(crate) struct ClassSite {
    pub rows: [Row; 2],
    pub others: AtomicU32,
    /// The class that a test asks for. For a call, the resolved method or else its offset in a class's record.
    pub subject: AtomicU32,
    /// For a call, an interface that the receiver must implement although dispatch would not notice.
    pub interface: Link<Class>,
    pub null_seen: AtomicU32,
}

#[repr(C)]
pub(crate) struct Row {
    /// Written last.
    pub class: Link<Class>,
    pub count: AtomicU32,
    /// The selected method, or whether the test succeeds.
    pub answer: AtomicU32,
}

impl ClassSite {
    pub const WORDS: usize = size_of::<ClassSite>() / size_of::<u32>();

    fn of(words: &'static [AtomicU32]) -> &'static ClassSite {
        // SAFETY: the record is that many atomic words, and its links hold only what `remember` or a linker stored.
        unsafe { &*words[..ClassSite::WORDS].as_ptr().cast() }
    }

    /// Gives the class a row, if one is free.
    pub fn remember(&self, class: &'static Class, answer: u32) {
        let _alone = self.lock();
        let row_with = |held| self.rows.iter().find(|row| row.class.get() == held);
        if let Some(row) = row_with(Some(class)).or_else(|| row_with(None)) {
            row.count.fetch_add(1, Relaxed);
            row.answer.store(answer, Relaxed);
            row.class.set(Some(class));
        }
    }

    /// A live row must stay where it is: a thread that has matched its class may be about to read its answer.
    fn forget_dead_classes(&self) {
        for row in self.rows.iter().filter(|row| row.class.get().is_some_and(Class::is_dead)) {
            self.others.fetch_add(row.count.swap(0, Relaxed), Relaxed);
            row.class.set(None);
        }
    }

    fn lock(&self) -> MutexGuard<'static, ()> {
        static FILLING: [Padded<Mutex<rank::Leaf, ()>>; STRIPES] = [const { Padded(Mutex::new(())) }; _];
        FILLING[stripe_of(address_of(self).into())].lock()
    }
}

/// Lays a profile out while its method is compiled. Places are byte offsets from the first word.
pub(crate) struct ProfileBuilder {
    sites: Vec<Site>,
    words: Vec<u32>,
}

impl ProfileBuilder {
    pub const ENTRIES: u32 = 0;

    pub fn new() -> ProfileBuilder {
        let mut words = Vec::with_capacity(128);
        words.resize(Trigger::WORDS, 0);
        ProfileBuilder { sites: Vec::with_capacity(32), words }
    }

    /// Adds a site of zeroed words.
    pub fn add(&mut self, bci: u32, kind: SiteKind, words: usize) -> u32 {
        let place = 4 * self.words.len() as u32;
        self.words.resize(self.words.len() + words, 0);
        self.share(bci, kind, place);
        place
    }

    /// Adds a site whose words are another's.
    pub fn share(&mut self, bci: u32, kind: SiteKind, place: u32) {
        self.sites.push(Site { bci: bci as u16, kind, word: place / 4 });
    }

    pub fn preset(&mut self, place: u32, value: u32) {
        self.words[place as usize / 4] = value;
    }

    /// A profile is never freed, so a method that is compiled again keeps its last one if that fits.
    pub fn finish(&self, method: &Method) -> &'static Profile {
        let fits = |last: &&Profile| last.sites == self.sites && last.words.len() == self.words.len();
        if let Some(last) = MethodRecord::of(method).profile().filter(fits) {
            for (word, &preset) in last.words.iter().zip(&self.words).filter(|(_, preset)| **preset != 0) {
                let _ = word.compare_exchange(0, preset, Relaxed, Relaxed);
            }
            return last;
        }
        let domain = method.version().domain;
        let words = domain.store_all(self.words.iter().map(|&word| AtomicU32::new(word)));
        domain.store(Profile { sites: domain.copy(&self.sites), words })
    }
}
