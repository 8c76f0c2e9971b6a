//! Giving loaded classes new definitions, as agents ask for. [`versions`](crate::meta::versions) has the representation.
//!
//! A call claims its classes, shows each class file to the listeners, and checks it. That may run any Java code, and
//! changes nothing. Then it builds the versions, and one pause puts them all in place.

mod checks;
mod claims;
mod history;
mod install;
mod reflected_pool;
pub(crate) mod transformation;

pub(crate) use checks::has_same_supertypes;
pub use history::{body_with_number, number_of_body};
pub(crate) use history::{forget_dead, keep_retransformation_base};

use crate::loading::{self, CheckedFile};
use crate::meta::versions::Forwarder;
use crate::meta::{ClassState, domains};
use crate::{Class, Thread, Thrown, errors, gc, known};
use install::Replacement;
use rustc_hash::FxHashMap;
use std::borrow::Cow;
use std::sync::atomic::Ordering::Relaxed;

/// Where a class's new definition comes from.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    Bytes(&'a [u8]),
    /// Its last definition, as it was before the listeners that can retransform saw it.
    Retransformation,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Refusal {
    /// The class as it is cannot be linked, or has failed to initialize.
    Unusable,
    Malformed,
    UnsupportedVersion,
    Circular,
    WrongName,
    Unverifiable,
    HierarchyChanged,
    ClassAttributeChanged,
    ClassModifiersChanged,
    FieldsChanged,
    MethodAdded,
    MethodDeleted,
    MethodModifiersChanged,
    OutOfMemory,
    /// Some other exception came in between.
    Interrupted,
}

impl Class {
    pub fn is_modifiable(&self) -> bool {
        // The VM relies on the shape of a continuation's bottom frames.
        !self.is_primitive()
            && !self.is_array()
            && !self.is_hidden
            && self.library_name() != "jdk/internal/vm/Continuation"
    }
}

/// All of the classes get their new definitions, in order, or none does. They are modifiable, and the caller keeps
/// them loaded.
pub fn redefine(t: &mut Thread, requests: &[(&'static Class, Source<'_>)]) -> Result<(), Refusal> {
    debug_assert!(requests.iter().all(|(class, _)| class.is_modifiable()));
    let classes: Vec<_> = requests.iter().map(|&(class, _)| class).collect();
    let claim = claims::claim(t, &classes);
    let outcome = t.scope(|t| {
        let accepted = requests.iter().map(|&(class, source)| t.scope(|t| accept(t, class, source)));
        let accepted = accepted.collect::<Result<Vec<_>, _>>()?;
        let forwarder = Forwarder::get().ok_or(Refusal::OutOfMemory)?;
        let built = accepted.into_iter().map(|accepted| build(t, accepted)).collect::<crate::Result<Vec<_>>>();
        let replacements = built.map_err(|thrown| refusal_for(t, thrown, &[], Refusal::Interrupted))?;
        install::install(t, replacements, forwarder);
        count_redefinitions(t, &classes);
        Ok(())
    });
    drop(claim);
    gc::collect_if_versions_abound(t);
    outcome
}

/// A class file that may take the place of a class's.
struct Accepted {
    class: &'static Class,
    file: CheckedFile,
    /// Where the next retransformation starts, if that is not the file.
    base: Option<Cow<'static, [u8]>>,
}

fn accept(t: &mut Thread, class: &'static Class, source: Source<'_>) -> Result<Accepted, Refusal> {
    let offered = match source {
        Source::Bytes(bytes) => Cow::Owned(bytes.to_vec()),
        Source::Retransformation => history::retransformation_base(class),
    };
    let is_retransformation = matches!(source, Source::Retransformation);
    let changed = transformation::offer_again(t, class, &offered, is_retransformation);
    let (bytes, base) = match changed.bytes {
        Some(bytes) if is_retransformation => (bytes, Some(offered)),
        Some(bytes) => (bytes, changed.retransformable_from.map(Cow::Owned)),
        None => (offered.into_owned(), None),
    };
    Ok(Accepted { class, file: check(t, class, bytes)?, base })
}

/// The order of the checks decides which refusal a file with several faults gets. It is HotSpot's.
fn check(t: &mut Thread, class: &'static Class, bytes: Vec<u8>) -> Result<CheckedFile, Refusal> {
    const OF_PARSING: &[(&str, Refusal)] = &[
        ("java/lang/UnsupportedClassVersionError", Refusal::UnsupportedVersion),
        ("java/lang/ClassFormatError", Refusal::Malformed),
        ("java/lang/ClassCircularityError", Refusal::Circular),
        ("java/lang/NoClassDefFoundError", Refusal::WrongName),
    ];
    const OF_LINKING: &[(&str, Refusal)] = &[("java/lang/NoClassDefFoundError", Refusal::Unusable)];
    let candidate = loading::Candidate::parse(t, class, &bytes);
    let candidate = candidate.map_err(|thrown| refusal_for(t, thrown, OF_PARSING, Refusal::Unverifiable))?;
    class.link(t).map_err(|thrown| refusal_for(t, thrown, OF_LINKING, Refusal::Interrupted))?;
    checks::compare(class, &candidate.file)?;
    if class.state() == ClassState::Failed {
        return Err(Refusal::Unusable);
    }
    let rewritten = candidate.verify(t).map_err(|thrown| refusal_for(t, thrown, &[], Refusal::Unverifiable))?;
    Ok(CheckedFile { bytes, rewritten })
}

/// Takes the pending exception.
fn refusal_for(t: &mut Thread, thrown: Thrown, by_class: &[(&str, Refusal)], otherwise: Refusal) -> Refusal {
    let class = t.catch(thrown).class(t);
    if errors::is_a(class, errors::Exception::OutOfMemory) {
        return Refusal::OutOfMemory;
    }
    by_class.iter().find(|(name, _)| class.name == *name).map_or(otherwise, |&(_, refusal)| refusal)
}

/// Leaves a handle that keeps the version.
fn build(t: &mut Thread, Accepted { class, file, base }: Accepted) -> crate::Result<Replacement> {
    transformation::let_read_agents(t, class.module)?;
    Ok(Replacement { version: loading::create_version(t, class, &file)?, base })
}

/// Reflection drops what it has cached for a class when its count changes. That includes what a subclass inherits.
fn count_redefinitions(t: &Thread, classes: &[&'static Class]) {
    let Some(offset) = known().class.class.field_offset::<i32>("classRedefinedCount") else { return };
    let count = |class: &Class, times: i32| {
        let mirror = class.mirror(t);
        mirror.write(offset, mirror.read(offset).wrapping_add(times));
    };
    let mut parents = FxHashMap::<&Class, i32>::default();
    for &class in classes {
        count(class, 1);
        if class.has_subclasses.load(Relaxed) {
            *parents.entry(class).or_default() += 1;
        }
    }
    if parents.is_empty() {
        return;
    }
    for class in all_classes().filter(|class| !class.is_array()) {
        let times: i32 = class.ancestry().skip(1).filter_map(|ancestor| parents.get(ancestor)).sum();
        if times != 0 {
            count(class, times);
        }
    }
}

/// Valid until the next safepoint.
fn all_classes() -> impl Iterator<Item = &'static Class> {
    domains().clone().into_iter().flat_map(|domain| domain.classes())
}
