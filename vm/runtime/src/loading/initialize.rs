//! Initialization (JVMS 5.5).

use crate::errors::Exception::{self, ExceptionInInitializer, NoClassDefFound, OutOfMemory, StackOverflow};
use crate::log::{self, Topic};
use crate::meta::{ClassState, Visit};
use crate::object::strings;
use crate::threads::Activity;
use crate::{Class, Handle, JavaThread, Result, Thread, Thrown, errors, known, linking};
use rjava_locks::{Condvar, Mutex, rank};
use std::sync::atomic::Ordering::Relaxed;

/// Guards every change to or from `Initializing`, and lists the [`Postponement`]s.
static STATES: Mutex<rank::ClassStates, Vec<(&'static Class, usize)>> = Mutex::new(Vec::new());
static FINISHED: Condvar = Condvar::new();

/// While it lasts, no other thread starts to initialize the class. So a debugger can set its breakpoints first.
pub(super) struct Postponement((&'static Class, usize));

impl Postponement {
    pub fn new(t: &Thread, class: &'static Class) -> Postponement {
        STATES.lock().push((class, t.address()));
        Postponement((class, t.address()))
    }
}

impl Drop for Postponement {
    fn drop(&mut self) {
        STATES.lock().retain(|&entry| entry != self.0);
        FINISHED.notify_all();
    }
}

impl Class {
    /// Returns at once if this thread is in the middle of doing so.
    #[inline]
    pub fn initialize(&'static self, t: &mut Thread) -> Result<()> {
        if self.is_initialized() || self.initializer.load(Relaxed) == t.address() {
            return Ok(());
        }
        t.scope(|t| self.initialize_slowly(t))
    }

    /// The thread that runs its initializer now.
    pub fn initializing_thread(&self) -> Option<&'static JavaThread> {
        // SAFETY: the word is 0 or the address of a record, and records are never freed.
        unsafe { (self.initializer.load(Relaxed) as *const JavaThread).as_ref() }
    }

    #[cold]
    fn initialize_slowly(&'static self, t: &mut Thread) -> Result<()> {
        let mirror = self.handle(t);
        self.link(t)?;
        let own = t.address();
        let must_wait = |postponed: &[(&'static Class, usize)]| match self.state() {
            ClassState::Linked => postponed.iter().any(|&(class, thread)| class == self && thread != own),
            state => state == ClassState::Initializing,
        };
        loop {
            let guard = STATES.lock();
            match self.state() {
                _ if must_wait(&guard) => {
                    drop(guard);
                    let wait = || FINISHED.wait_while(&mut STATES.lock(), |postponed| must_wait(postponed));
                    t.blocking_as(Activity::AwaitingClassInit(self), wait);
                }
                ClassState::Initialized => return Ok(()),
                ClassState::Failed => {
                    drop(guard);
                    let cause = mirror.field(t, known().class.initialization_error);
                    return Err(t.throw_caused(
                        NoClassDefFound,
                        Some(&format!("Could not initialize class {self}")),
                        cause,
                    ));
                }
                _ => {
                    self.initializer.store(t.address(), Relaxed);
                    self.set_state(ClassState::Initializing);
                    break;
                }
            }
        }
        let failure = self.run_initializers(t).err().map(|thrown| t.catch(thrown));
        if let Some(exception) = failure {
            remember_failure(t, mirror, exception);
        }
        {
            let _guard = STATES.lock();
            self.initializer.store(0, Relaxed);
            self.set_state(if failure.is_some() { ClassState::Failed } else { ClassState::Initialized });
            FINISHED.notify_all();
        }
        failure.map_or(Ok(()), |exception| Err(as_error(t, exception)))
    }

    /// Gives the static fields their ConstantValue attributes.
    pub(super) fn assign_constants(&'static self, t: &mut Thread) -> Result<()> {
        for field in self.fields().iter().filter(|field| field.access.is_static()) {
            if let Some(index) = field.attributes().constant_value() {
                let bits = linking::pool::constant_bits(t, self, index)?;
                // SAFETY: the format checks have matched the constant to the field's type.
                unsafe { self.mirror(t).set_field_bits(field, bits) };
            }
        }
        Ok(())
    }

    fn run_initializers(&'static self, t: &mut Thread) -> Result<()> {
        self.assign_constants(t)?;
        if !self.is_interface() {
            if let Some(parent) = self.super_class.get().filter(|parent| !parent.is_initialized()) {
                t.check_stack()?;
                parent.initialize(t)?;
            }
            self.initialize_interfaces(t)?;
        }
        let initializer = self.declared_method(b"<clinit>", b"()V").filter(|method| method.access.is_static());
        if log::is_on(Topic::ClassInit) {
            log::initializing(self, initializer.is_some());
        }
        initializer.map_or(Ok(()), |method| t.call(method, &[]).map(drop))
    }

    /// Of an interface.
    fn has_default_methods(&self) -> bool {
        self.methods.iter().any(|method| !method.access.is_abstract() && !method.access.is_static())
    }

    fn initialize_interfaces(&self, t: &mut Thread) -> Result<()> {
        for (_, interface) in self.walk_interfaces().filter(|(visit, _)| *visit == Visit::Leave) {
            if !interface.is_initialized() && interface.has_default_methods() {
                interface.initialize(t)?;
            }
        }
        Ok(())
    }
}

fn as_error(t: &mut Thread, exception: Handle) -> Thrown {
    if errors::is_a(exception.class(t), Exception::Error) {
        return t.rethrow(exception);
    }
    let class = t.boot_class(ExceptionInInitializer.class_name());
    let wrapped = class.and_then(|class| t.construct(class, "(Ljava/lang/Throwable;)V", &[exception.into()]));
    wrapped.map_or_else(|thrown| thrown, |error| t.rethrow(error))
}

/// Keeps the cause for later `NoClassDefFoundError`s: a summary, since the exception itself may hold on to anything.
fn remember_failure(t: &mut Thread, mirror: Handle, exception: Handle) {
    if mirror.mirrored(t).name == ExceptionInInitializer.class_name() {
        return;
    }
    let name = t.load(&t.object).and_then(|thread| thread.reference(known().thread.name)).map(strings::to_string);
    let message =
        format!("Exception {} [in thread \"{}\"]", errors::summary(exception.get(t)), name.unwrap_or_default());
    let thrown = t.throw(ExceptionInInitializer, &message);
    let (summary, fields) = (t.catch(thrown), &known().throwable);
    if errors::is_a(summary.class(t), ExceptionInInitializer) {
        summary.set_field(t, fields.backtrace, exception.field(t, fields.backtrace));
        summary.write(t, fields.depth, exception.read(t, fields.depth));
        mirror.set_field(t, known().class.initialization_error, summary);
    } else if [OutOfMemory, StackOverflow].iter().any(|shortage| exception.class(t).name == shortage.class_name()) {
        // There is no room for a summary, and these hold on to no more than it would.
        mirror.set_field(t, known().class.initialization_error, exception);
    }
}
