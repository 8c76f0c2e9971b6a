//! How threads start, attach and end.

use super::lock_stack::LockStack;
use super::parking::TERMINATED;
use super::{Activity, ArgumentSlots, CURRENT, Details, JavaThread, Thread, ThreadList, ThreadObject};
use crate::errors::Exception::IllegalThreadState;
use crate::events::{self, Event, Kind};
use crate::object::strings;
use crate::{Handle, Obj, Result, errors, known, set_root, vm};
use rjava_arch::address_map;
use rjava_arch::convention::Context;
use rjava_locks::{Condvar, Mutex, rank};
use std::cell::Cell;
use std::ffi::{CString, c_void};
use std::sync::LazyLock;
use std::sync::atomic::Ordering::*;
use std::time::Instant;

/// Stack below the limit of Java frames, for Rust and C. Add it to the size of a thread that is to be attached.
pub const STACK_RESERVE: usize = 256 << 10;
/// Address space that a new thread must leave, so that the program can go on once it has been refused one.
const HEADROOM: usize = 32 << 20;
const NORMAL_PRIORITY: i32 = 5;

#[expect(clippy::vec_box, reason = "a record keeps its address")]
static SPARE_RECORDS: Mutex<rank::Leaf, Vec<Box<JavaThread>>> = Mutex::new(Vec::new());
static NON_DAEMONS: Mutex<rank::Leaf, usize> = Mutex::new(0);
static NON_DAEMON_ENDED: Condvar = Condvar::new();

fn new_record() -> &'static JavaThread {
    let mut record = SPARE_RECORDS.lock().pop().unwrap_or_else(|| {
        let context = Context {
            jni_functions: vm().hooks.jni_functions.into(),
            poll: 0.into(),
            pending_exception: 0.into(),
            stack_limit: 0.into(),
            entry_limit: usize::MAX.into(),
            turn: 0.into(),
            anchor: Default::default(),
        };
        let (tlab, running, object, current, scoped_value_cache, handles, blocked_on, stop_exception) =
            Default::default();
        let (queue_state, wakeup, permit, kernel_id, details) = Default::default();
        let (locks, arguments) = (LockStack::default(), ArgumentSlots([const { Cell::new(0) }; _]));
        Box::new(JavaThread {
            context,
            tlab,
            locks,
            running,
            object,
            current,
            scoped_value_cache,
            handles,
            arguments,
            blocked_on,
            stop_exception,
            queue_state,
            wakeup,
            permit,
            kernel_id,
            details,
        })
    });
    let serial = vm().statistics.threads_attached.fetch_add(1, Relaxed) as u32;
    record.details = Details {
        started: Some(Instant::now()).into(),
        allocated_before: record.tlab.allocated_bytes().into(),
        random: ((serial + 1).wrapping_mul(0x9e37_79b9) | 1).into(),
        ..Details::default()
    };
    record.context.poll.store(0, Relaxed);
    record.permit.store(false, Relaxed);
    record.kernel_id.store(0, Relaxed);
    Box::leak(record)
}

/// Makes the record the calling thread's.
fn adopt(record: &'static JavaThread) -> Thread {
    rjava_arch::float_mode::reset();
    // SAFETY: the attributes are initialized before they are read, and destroyed once.
    let (low, size) = unsafe {
        let (mut attributes, mut low, mut size) = (std::mem::zeroed(), std::ptr::null_mut(), 0);
        libc::pthread_getattr_np(libc::pthread_self(), &mut attributes);
        libc::pthread_attr_getstack(&attributes, &mut low, &mut size);
        libc::pthread_attr_destroy(&mut attributes);
        (low.addr(), size)
    };
    record.context.entry_limit.store(usize::MAX, Relaxed);
    record.details.stack.set((low, low + size));
    record.context.stack_limit.set(low + STACK_RESERVE.min(size / 4 * 3));
    record.kernel_id.store(nix::unistd::gettid().as_raw() as u32, Release);
    set_current(Some(record));
    // SAFETY: the record has just become this thread's.
    unsafe { Thread::resume(record) }
}

/// Profilers tell Java threads in their signal handlers by a thread-specific value that equals `Thread.eetop`.
fn set_current(record: Option<&'static JavaThread>) {
    static KEY: LazyLock<Option<libc::pthread_key_t>> = LazyLock::new(|| {
        let mut key = 0;
        // SAFETY: it gets a place for the key, and no destructor.
        (unsafe { libc::pthread_key_create(&mut key, None) } == 0).then_some(key)
    });
    CURRENT.set(record);
    if let Some(key) = *KEY {
        // SAFETY: the key is never deleted, and may have any value.
        unsafe { libc::pthread_setspecific(key, record.map_or(0, JavaThread::address) as *const c_void) };
    }
}

/// Attaches the calling thread, which is running afterwards. It has no `java.lang.Thread` yet.
pub fn attach() -> Thread {
    let record = new_record();
    crate::log::thread("attached");
    ThreadList::from_outside().add(record);
    adopt(record)
}

/// Links a record and its object, and counts the thread.
fn bind(record: &JavaThread, object: Obj<'_>, is_daemon: bool) {
    set_root(&record.object, object);
    set_root(&record.current, object);
    record.details.is_daemon.set(is_daemon);
    object.write(known().thread.record, record.address());
    *NON_DAEMONS.lock() += usize::from(!is_daemon);
    if !record.details.is_hidden.get() {
        let statistics = &vm().statistics;
        statistics.threads_started.fetch_add(1, Relaxed);
        statistics.threads_daemon.fetch_add(is_daemon.into(), Relaxed);
        statistics.threads_peak.fetch_max(statistics.threads_live.fetch_add(1, Relaxed) + 1, Relaxed);
    }
}

fn uncount(record: &JavaThread) {
    if !record.details.is_hidden.get() {
        vm().statistics.threads_live.fetch_sub(1, Relaxed);
        vm().statistics.threads_daemon.fetch_sub(record.details.is_daemon.get().into(), Relaxed);
    }
}

fn retire(mut list: ThreadList, record: &'static JavaThread) {
    vm().heap.retire(&record.tlab);
    vm().statistics.allocated_by_ended_threads.fetch_add(record.allocated_bytes(), Relaxed);
    list.remove(record);
    record.running.store(0, Release);
    let is_counted = record.object.get().is_some() && !record.details.is_daemon.get();
    record.own_roots().iter().for_each(|slot| slot.clear());
    record.handles.release(Default::default());
    drop(list);
    // SAFETY: the record was leaked from a box. Stale pointers use only its atomics, and it is never freed.
    SPARE_RECORDS.lock().push(unsafe { Box::from_raw(std::ptr::from_ref(record).cast_mut()) });
    if is_counted {
        *NON_DAEMONS.lock() -= 1;
        NON_DAEMON_ENDED.notify_all();
    }
}

/// Lets the fault handler run even when native code has used up the stack. It needs no memory of its own: the last part
/// of the stack is either unused, or in use by the very code that the handler interrupts and so runs below.
fn handle_faults_at_stack_end(record: &JavaThread) {
    let low = record.context.stack_limit.get() - STACK_RESERVE;
    let stack = libc::stack_t { ss_sp: low as *mut c_void, ss_flags: 0, ss_size: STACK_RESERVE / 4 };
    // SAFETY: the range is part of this thread's stack, which `spawn` made large enough for the whole reserve.
    unsafe { libc::sigaltstack(&stack, std::ptr::null_mut()) };
}

type Body = Box<dyn FnOnce(&mut Thread) -> Result<()> + Send>;

/// Who can see a thread, besides dumps.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Audience {
    Everyone,
    Agents,
    Nobody,
}

fn spawn(t: &mut Thread, object: Handle, audience: Audience, body: Body) -> Result<()> {
    extern "C" fn main(argument: *mut c_void) -> *mut c_void {
        // SAFETY: `spawn` passes this box, once.
        let (record, body) = *unsafe { Box::from_raw(argument.cast::<(&'static JavaThread, Body)>()) };
        crate::log::thread("is alive");
        let mut t = adopt(record);
        t.publish_name();
        handle_faults_at_stack_end(record);
        t.announce(Kind::ThreadStart, Event::ThreadStart);
        // What it throws stays pending for `detach`.
        let _ = t.scope(body);
        t.detach();
        std::ptr::null_mut()
    }
    let fields = &known().thread;
    let mut list = t.thread_list();
    if object.read(t, fields.record) != 0 || ThreadObject(object.get(t)).status() != 0 {
        drop(list);
        return Err(t.throw_bare(IllegalThreadState));
    }
    let record = new_record();
    record.details.is_hidden.set(audience != Audience::Everyone);
    record.details.runs_agent.set(audience == Audience::Agents);
    bind(record, object.get(t), ThreadObject(object.get(t)).is_daemon());
    ThreadObject(object.get(t)).set_status(Activity::Running.status());
    list.add(record);
    drop(list);
    let stack = match ThreadObject(object.get(t)).stack_size() {
        ..=0 => vm().options.flags.thread_stack(),
        wanted => (wanted as u64).max(rjava_options::MIN_THREAD_STACK),
    };
    let argument = Box::into_raw(Box::new((record, body)));
    // SAFETY: the attributes are initialized before use and destroyed once; `main` takes over the argument.
    let create = || unsafe {
        let (mut attributes, mut id) = (std::mem::zeroed(), 0);
        libc::pthread_attr_init(&mut attributes);
        libc::pthread_attr_setdetachstate(&mut attributes, libc::PTHREAD_CREATE_DETACHED);
        libc::pthread_attr_setstacksize(&mut attributes, stack as usize + STACK_RESERVE);
        let status = libc::pthread_create(&mut id, &attributes, main, argument.cast());
        libc::pthread_attr_destroy(&mut attributes);
        status == 0
    };
    if !(address_map::has_room_for(stack as usize + HEADROOM) && create()) {
        // SAFETY: no thread has taken the argument.
        drop(unsafe { Box::from_raw(argument) });
        record.kernel_id.store(u32::MAX, Release);
        uncount(record);
        object.write(t, fields.record, 0usize);
        ThreadObject(object.get(t)).set_status(0);
        retire(t.thread_list(), record);
        return Err(crate::gc::throw_without_thread(t));
    }
    Ok(())
}

impl Thread {
    /// `Thread.start`.
    pub fn start(&mut self, object: Handle) -> Result<()> {
        let run = |t: &mut Thread| {
            let object = t.java_object().expect("a started thread's object");
            let declared = t.find_method(known().thread.class, "run", "()V")?;
            let selected = crate::linking::select(t, object.class(t), declared)?;
            if known().thread.stillborn.is_some_and(|offset| object.get(t).read(offset)) {
                Ok(())
            } else {
                t.call_on(object, selected, &[]).map(drop)
            }
        };
        spawn(self, object, Audience::Everyone, Box::new(run))
    }

    /// Starts the thread as a daemon that runs an agent's code, and that the program does not see.
    pub fn start_for_agent(
        &mut self,
        object: Handle,
        priority: i32,
        body: impl FnOnce(&mut Thread) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let thread = ThreadObject(object.get(self));
        if thread.status() == 0 {
            thread.set_priority(priority);
            thread.set_daemon(true);
        }
        spawn(self, object, Audience::Agents, Box::new(body))
    }

    /// Starts a daemon of the system group that runs Rust code. A hidden one shows in dumps alone.
    pub fn start_service(
        &mut self,
        name: &str,
        is_hidden: bool,
        body: impl FnOnce(&mut Thread) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        self.scope(|t| {
            let (fields, group, name) =
                (&known().thread, Handle::of_root(&crate::boot::SYSTEM_GROUP), t.new_string(name)?);
            let object = t.construct(
                fields.class,
                "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V",
                &[group.into(), name.into()],
            )?;
            ThreadObject(object.get(t)).set_priority(9);
            ThreadObject(object.get(t)).set_daemon(true);
            if let Some(group) = group.filter(|_| !is_hidden) {
                t.add_to_group(object, group)?;
            }
            spawn(t, object, if is_hidden { Audience::Nobody } else { Audience::Everyone }, Box::new(body))
        })
    }

    /// Gives an attached thread its `java.lang.Thread`, by default in the main group and with a numbered name.
    pub fn create_java_object(&mut self, name: Option<&str>, group: Option<Handle>, is_daemon: bool) -> Result<()> {
        self.scope(|t| {
            let group = t.non_null(group.or(Handle::of_root(&crate::boot::MAIN_GROUP)))?;
            let object = t.create_unlisted_java_object(name, group, is_daemon)?;
            t.add_to_group(object, group)?;
            t.announce(Kind::ThreadStart, Event::ThreadStart);
            Ok(())
        })
    }

    /// The library itself lists the main thread in its group.
    pub(crate) fn create_unlisted_java_object(
        &mut self,
        name: Option<&str>,
        group: Handle,
        is_daemon: bool,
    ) -> Result<Handle> {
        self.scope_returning(|t| {
            let fields = &known().thread;
            let object = t.new_instance(fields.class)?;
            // The constructor may copy it from the current thread, which is the object itself.
            ThreadObject(object.get(t)).set_priority(NORMAL_PRIORITY);
            bind(t, object.get(t), is_daemon);
            let name = name.map(|name| t.new_string(name)).transpose()?;
            let second = if name.is_some() { "String" } else { "Runnable" };
            let constructor =
                t.find_method(fields.class, "<init>", &format!("(Ljava/lang/ThreadGroup;Ljava/lang/{second};)V"))?;
            t.call_on(object, constructor, &[group.into(), name.into()])?;
            ThreadObject(object.get(t)).set_daemon(is_daemon);
            ThreadObject(object.get(t)).set_status(Activity::Running.status());
            Ok(object)
        })
    }

    fn add_to_group(&mut self, object: Handle, group: Handle) -> Result<()> {
        if vm().contract().groups_list_threads {
            self.call_virtual(group, "add", "(Ljava/lang/Thread;)V", &[object.into()])?;
        }
        Ok(())
    }

    /// Tells the kernel the thread's name, for `top -H`.
    pub fn publish_name(&self) {
        let name = self.load(&self.object).and_then(|object| object.reference(known().thread.name));
        if let Some(name) = name.and_then(|name| CString::new(strings::to_string(name)).ok()) {
            // The kernel keeps its first 15 bytes.
            let _ = nix::sys::prctl::set_name(&name);
        }
    }

    /// Ends the Java thread: reports a pending exception as uncaught, and wakes those that join it.
    pub fn detach(mut self) {
        if let Some(object) = self.java_object() {
            self.report_uncaught(object);
            let exit = self.find_method(known().thread.class, "exit", "()V");
            let _ = exit.and_then(|exit| self.call_on(object, exit, &[]));
            self.take_pending();
            self.announce(Kind::ThreadEnd, Event::ThreadEnd);
            (0..self.locks.entries().len()).rev().for_each(|index| self.unlock_entry(index));
            uncount(&self);
            self.synchronized(object, |t| {
                ThreadObject(object.get(t)).set_status(TERMINATED);
                object.write(t, known().thread.record, 0usize);
                let _ = t.notify(object, true);
            });
        }
        self.as_stopped().give_up_kept_locks();
        crate::log::thread("finished");
        set_current(None);
        retire(self.thread_list(), self.record());
    }

    fn announce(&mut self, kind: Kind, event: Event<'_>) {
        if events::is_wanted(kind) && self.is_visible_to_agents() {
            events::post(self, event);
        }
    }

    fn report_uncaught(&mut self, object: Handle) {
        let Some(exception) = self.take_pending() else { return };
        let dispatch = self.find_method(known().thread.class, "dispatchUncaughtException", "(Ljava/lang/Throwable;)V");
        let _ = dispatch.and_then(|dispatch| self.call_on(object, dispatch, &[exception.into()]));
        if let Some(second) = self.take_pending() {
            let name = ThreadObject(object.get(self)).name();
            errors::complain(&format!(
                "\nException: {} thrown from the UncaughtExceptionHandler in thread \"{name}\"",
                second.class(self)
            ));
        }
    }

    /// Blocks until no other thread keeps the VM alive.
    pub fn await_other_non_daemons(&mut self) {
        let own = usize::from(self.object.get().is_some() && !self.details.is_daemon.get());
        self.blocking_as(Activity::IdleInVm, || {
            NON_DAEMON_ENDED.wait_while(&mut NON_DAEMONS.lock(), |count| *count > own)
        });
    }
}
