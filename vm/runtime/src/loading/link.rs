//! Linking (JVMS 5.4): verification, and the constraints that overriding imposes.

use super::initialize::Postponement;
use super::{constraints, define};
use crate::errors::Exception::{Linkage, Verify};
use crate::events::{self, Event, Kind};
use crate::meta::{ClassState, Link, Origin};
use crate::threads::yielding::{Aside, aside};
use crate::{Class, Method, Result, Thread, Thrown, linking, throw, vm};
use rjava_classfile::verifier::{self, Hierarchy, VerifyError, transcript};
use rjava_classfile::{Access, Code, Member, Pool, Utf8, flow, subroutines};
use rjava_locks::{Mutex, rank};

impl Class {
    /// Threads may do the checks side by side: they change nothing, and may run loaders' code.
    pub fn link(&'static self, t: &mut Thread) -> Result<()> {
        static FINISHING: Mutex<rank::Linking, ()> = Mutex::new(());
        if self.state() != ClassState::Loaded {
            return Ok(());
        }
        t.check_stack()?;
        self.super_class
            .get()
            .into_iter()
            .chain(self.interfaces.iter().copied())
            .try_for_each(|supertype| supertype.link(t))?;
        let &Class { bytes, pool, major_version, transcript, .. } = self;
        let is_trusted = self.origin != Origin::Application;
        let subject = Subject { class: self, bytes, pool, major_version, is_trusted, transcript };
        let rewritten = check_code(t, &subject, self.methods.iter().map(Method::member))?;
        if !self.loader.is_boot() && !self.is_interface() && self.origin != Origin::Reflection {
            constrain_overriders(t, self)?;
        }
        let announcement = events::is_wanted(Kind::ClassPrepare).then(|| Postponement::new(t, self));
        let alone = t.acquire(&FINISHING);
        if self.state() == ClassState::Loaded {
            rewritten.iter().for_each(|(index, body)| self.methods[*index].replace_code(self.domain.copy(body)));
            match vm().hooks.compiler {
                Some(compiler) => compiler.class_linked(t, self),
                None => (vm().hooks.install_entries)(self),
            }
            crate::debugger::watchpoints::note_linked(self);
            self.set_state(ClassState::Linked);
            drop(alone);
            if announcement.is_some() {
                // Debuggers show them from now on. If there is no room, initialization tries again.
                if let Err(thrown) = t.scope(|t| self.assign_constants(t)) {
                    t.catch(thrown);
                }
                events::post(t, Event::ClassPrepare { class: self });
            }
        }
        Ok(())
    }
}

/// A class file whose format has been checked, and the class that it defines or is to redefine.
pub(super) struct Subject<'a> {
    pub class: &'static Class,
    pub bytes: &'a [u8],
    pub pool: Pool<'a>,
    pub major_version: u16,
    pub is_trusted: bool,
    pub transcript: Option<&'static [u8]>,
}

/// The position of each method that had subroutines, and the body of its Code attribute without them.
pub(crate) type Rewritten = Vec<(usize, Vec<u8>)>;

pub(super) fn check_code(
    t: &mut Thread,
    subject: &Subject<'_>,
    methods: impl Iterator<Item = Member> + Clone,
) -> Result<Rewritten> {
    let transcript = if subject.is_trusted { None } else { verify(t, subject)? };
    let rewritten =
        if subject.major_version <= 50 { without_subroutines(t, subject, methods.clone())? } else { Vec::new() };
    if !subject.is_trusted && subject.transcript.is_none() {
        refuse_unaffordable(t, subject, methods, &rewritten)?;
    }
    if let Some(transcript) = transcript {
        t.blocking_if(define::is_long(subject.bytes), || vm().hooks.verified_classes.keep(subject.bytes, transcript));
    }
    Ok(rewritten)
}

impl Subject<'_> {
    fn describe(&self, method: Member) -> String {
        format!("{}.{}{}", self.class, self.pool.utf8(method.name), self.pool.utf8(method.descriptor))
    }
}

fn without_subroutines(
    t: &mut Thread,
    subject: &Subject<'_>,
    methods: impl Iterator<Item = Member>,
) -> Result<Rewritten> {
    let mut rewritten = Vec::new();
    for (index, method) in methods.enumerate() {
        let code = subject.pool.attributes(method.attributes).code();
        match code.map(|code| t.blocking_if(!subject.is_trusted, || subroutines::inline(code))) {
            Some(Ok(Some(body))) => rewritten.push((index, body)),
            Some(Err(error)) => throw!(t, Verify, "{}: {error}", subject.describe(method)),
            _ => {}
        }
    }
    Ok(rewritten)
}

fn refuse_unaffordable(
    t: &mut Thread,
    subject: &Subject<'_>,
    methods: impl Iterator<Item = Member>,
    rewritten: &Rewritten,
) -> Result<()> {
    let (pool, mut rewritten) = (subject.pool, rewritten.iter().peekable());
    for (index, method) in methods.enumerate() {
        let inlined = rewritten.next_if(|(it, _)| *it == index).map(|(_, body)| Code::new(pool, body));
        let is_affordable = |code| {
            flow::is_affordable(pool, code, &pool.utf8(method.descriptor), method.access.is_static(), flow::BUDGET)
        };
        if !t.blocking(|| inlined.or(pool.attributes(method.attributes).code()).is_none_or(is_affordable)) {
            throw!(t, Verify, "{}: Method is too complex to analyse", subject.describe(method));
        }
    }
    Ok(())
}

fn constrain_overriders(t: &mut Thread, class: &'static Class) -> Result<()> {
    let inherited = class.super_class.get().map_or(&[][..], Class::vtable).iter().zip(class.vtable());
    let overridden = inherited.filter_map(|(old, new)| Some((old.get()?, new.get()?)));
    // Finding the implementation is worth it only if the descriptor names a class that loaders could disagree on.
    let declared = class.all_interfaces().flat_map(|interface| interface.vtable().iter().filter_map(Link::get));
    let at_risk = declared.filter(|method| method.descriptor().windows(6).any(|it| it[0] == b'L' && it != b"Ljava/"));
    let implemented = at_risk.filter_map(|method| Some((method, linking::find_implementation(class, method).ok()?)));
    for (old, new) in overridden.chain(implemented).filter(|(old, new)| old != new) {
        if let Err(name) = constraints::require(new.class().loader, old.class().loader, &new.descriptor()) {
            throw!(t, Linkage, "{}", describe_violation(t, class, old, new, name));
        }
    }
    Ok(())
}

fn describe_violation(t: &Thread, class: &'static Class, old: &Method, new: &Method, disputed: &[u8]) -> String {
    let (upper, lower, disputed) = (old.class(), new.class(), Utf8(disputed).to_string().replace('/', "."));
    let [upper_loader, lower_loader] = [upper, lower].map(|it| it.loader.describe(t));
    let [upper_place, lower_place] = [upper, lower].map(|it| linking::describe_lineage(t, it));
    let difference = format!("have different Class objects for the type {disputed} used in the signature");
    if lower == class && class.super_class.get().is_some_and(|parent| parent.is_subtype_of(upper)) {
        format!(
            "loader constraint violation for class {class}: when selecting overriding method '{}' the class loader \
             {lower_loader} of the selected method's type {lower}, and the class loader {upper_loader} for its super \
             type {upper} {difference} ({lower_place}; {upper_place})",
            new.describe()
        )
    } else {
        format!(
            "loader constraint violation in interface itable initialization for class {class}: when selecting method \
             '{}' the class loader {upper_loader} for super interface {upper}, and the class loader {lower_loader} of \
             the selected method's {}, {lower} {difference} ({upper_place}; {lower_place})",
            old.describe(),
            lower.keyword()
        )
    }
}

/// Returns a transcript, if there is a new one to keep.
fn verify(t: &mut Thread, subject: &Subject<'_>) -> Result<Option<Vec<u8>>> {
    let class = subject.class;
    if let Some(earlier) = subject.transcript
        && aside(t, |t| transcript::replay(earlier, &mut LoaderView { t, class }))?
    {
        return Ok(None);
    }
    // The format was checked at definition; this only finds the members again.
    let file = define::parse(t, subject.bytes, None, Origin::Trusted)?;
    let verdict = aside(t, |t| {
        let view = &mut LoaderView { t, class };
        if vm().hooks.verified_classes.has_room() {
            transcript::verify_recording(&file, view).map(Some)
        } else {
            verifier::verify(&file, view).map(|()| None)
        }
    });
    verdict.map_err(|error| match error {
        VerifyError::Rejected(error) => define::throw_format_error(t, &error),
        VerifyError::Load(thrown) => thrown,
    })
}

/// The verifier runs while pauses come and go. The classes that it has loaded stay, since the loader keeps them.
struct LoaderView<'a, 't> {
    t: &'a Aside<'t, Thread>,
    class: &'static Class,
}

impl Hierarchy for LoaderView<'_, '_> {
    type Class = &'static Class;
    type Error = Thrown;

    fn current(&self) -> &'static Class {
        self.class
    }

    fn is_current_hidden(&self) -> bool {
        self.class.is_hidden
    }

    fn load(&mut self, name: &[u8]) -> Result<&'static Class> {
        self.t.running(|t| super::load_for(t, self.class, name))
    }

    fn name(&self, class: &'static Class) -> &[u8] {
        class.pool.class_name(class.this_index).0
    }

    fn superclass(&self, class: &'static Class) -> Option<&'static Class> {
        class.super_class.get()
    }

    fn is_interface(&self, class: &'static Class) -> bool {
        class.is_interface()
    }

    fn is_in_current_package(&self, class: &'static Class) -> bool {
        class.in_same_package(self.class)
    }

    fn declared_member(&self, class: &'static Class, name: &[u8], descriptor: &[u8]) -> Option<Access> {
        // A redefinition can add methods.
        self.t.running(|_| {
            if descriptor.starts_with(b"(") {
                class.declared_method(name, descriptor).map(|method| method.access)
            } else {
                class.declared_field(name, descriptor).map(|field| field.access)
            }
        })
    }
}
