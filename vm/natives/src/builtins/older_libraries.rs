//! Natives that only the libraries of 8 and 11 have.

use crate::exports::callers::is_intermediary;
use crate::reflection::member_name::{self, IS_CONSTRUCTOR, IS_METHOD};
use rjava_arch::address_map::PAGE;
use rjava_classfile::{Constant, Pool};
use rjava_runtime::Exception::{IllegalArgument, IndexOutOfBounds, Named, OutOfMemory};
use rjava_runtime::execution::Arguments;
use rjava_runtime::execution::frames::activations;
use rjava_runtime::linking::handles::IS_FIELD;
use rjava_runtime::loading::{self, Definition, Hidden, package_of};
use rjava_runtime::object::strings;
use rjava_runtime::{Class, Handle, JavaThread, Method, Result, Thread, Value, backtrace, known, linking, throw};
use std::sync::atomic::{Ordering::SeqCst, fence};

builtins! {
    THREAD = "java/lang/Thread";

    fn isAlive(t, this: Handle) -> bool {
        Ok(JavaThread::of(this.get(t)).is_some())
    }

    fn isInterrupted(t, this: Handle, clears: bool) -> bool {
        let is_set = JavaThread::of(this.get(t)).is_some() && this.get(t).read(known().thread.interrupted);
        if is_set && clears {
            this.write(t, known().thread.interrupted, false);
            fence(SeqCst);
        }
        Ok(is_set)
    }

    fn countStackFrames(t, this: Handle) -> i32 {
        let list = t.thread_list();
        let count = |thread| list.handshake(t, thread, |thread| activations(&thread).count() as i32);
        Ok(JavaThread::of(this.get(t)).map_or(0, count))
    }
}

builtins! {
    THROWABLE = "java/lang/Throwable";

    fn getStackTraceDepth(t, this: Handle) -> i32 {
        Ok(this.read(t, known().throwable.depth))
    }

    fn getStackTraceElement(t, this: Handle, index: i32) -> Handle {
        let frame = backtrace::frames(this.get(t)).get(index as usize).copied();
        let (method, bci) = frame.ok_or_else(|| t.throw_bare(IndexOutOfBounds))?;
        let element = t.new_instance(known().stack_trace_element.class)?;
        backtrace::describe_frame(t, element, method, bci).map(|()| element)
    }
}

builtins! {
    CLASS = "java/lang/Class";

    fn getName0(t, class: &'static Class) -> Handle {
        class.name_string(t)
    }

    fn getComponentType(t, class: &'static Class) -> Option<Handle> {
        Ok(class.component.get().map(|component| component.handle(t)))
    }
}

pub(super) const ACCESS_CONTROLLER: super::Table =
    ("java/security/AccessController", &[("doPrivileged", do_privileged)]);

/// Its frame is the mark at which the search for protection domains ends.
fn do_privileged(t: &mut Thread, arguments: Arguments) -> Result<Value> {
    let action = t.non_null(arguments.handle(0))?;
    let is_plain = super::running(arguments).descriptor().starts_with(b"(Ljava/security/PrivilegedAction;");
    let interface = if is_plain { "java/security/PrivilegedAction" } else { "java/security/PrivilegedExceptionAction" };
    let run = &t.boot_class(interface)?.methods[0];
    let run = linking::select(t, action.class(t), run)?;
    match t.call_on(action, run, &[]) {
        Err(thrown)
            if t.is_pending(Named("java/lang/Exception")) && !t.is_pending(Named("java/lang/RuntimeException")) =>
        {
            let cause = t.catch(thrown);
            let class = t.boot_class("java/security/PrivilegedActionException")?;
            let wrapper = t.construct(class, "(Ljava/lang/Exception;)V", &[cause.into()])?;
            Err(t.rethrow(wrapper))
        }
        outcome => outcome,
    }
}

fn callers(t: &Thread) -> impl Iterator<Item = &'static Class> {
    let methods = activations(t).map(|it| it.method);
    methods.filter(|method| !method.access.is_native() && !is_intermediary(method)).map(Method::class)
}

/// The depth and class of the newest caller that is not of the JDK or the class path, unless a privileged action is newer.
fn foreign_caller(t: &Thread) -> Option<(usize, &'static Class)> {
    let unprivileged = activations(t).take_while(|it| it.method.name() != "doPrivileged");
    let count = unprivileged.filter(|it| !it.method.access.is_native() && !is_intermediary(it.method)).count();
    callers(t).take(count).enumerate().find(|(_, class)| !class.loader.domain.permanent)
}

builtins! {
    SECURITY_MANAGER = "java/lang/SecurityManager";

    fn classDepth(t, this: (), name: Handle) -> i32 {
        let name = crate::reflection::internal_name(t, name);
        Ok(callers(t).position(|class| class.name.0 == name).map_or(-1, |depth| depth as i32))
    }

    fn classLoaderDepth0(t) -> i32 {
        Ok(foreign_caller(t).map_or(-1, |(depth, _)| depth as i32))
    }

    fn currentLoadedClass0(t) -> Option<Handle> {
        Ok(foreign_caller(t).map(|(_, class)| class.handle(t)))
    }

    fn currentClassLoader0(t) -> Option<Handle> {
        Ok(foreign_caller(t).and_then(|(_, class)| class.loader.object(t)).map(|loader| t.handle(loader)))
    }
}

builtins! {
    UNSAFE = "jdk/internal/misc/Unsafe";

    fn addressSize0(t) -> i32 {
        Ok(size_of::<usize>() as i32)
    }

    fn pageSize(t) -> i32 {
        Ok(PAGE as i32)
    }

    fn isBigEndian0(t) -> bool {
        Ok(cfg!(target_endian = "big"))
    }

    fn unalignedAccess0(t) -> bool {
        Ok(true)
    }

    fn allocateMemory(t, this: (), bytes: i64) -> i64 {
        reallocate(t, 0, bytes)
    }

    fn reallocateMemory(t, this: (), address: i64, bytes: i64) -> i64 {
        reallocate(t, address, bytes)
    }

    fn monitorEnter(t, this: (), object: Handle) {
        t.lock(object);
        Ok(())
    }

    fn tryMonitorEnter(t, this: (), object: Handle) -> bool {
        Ok(t.try_lock(object))
    }

    fn monitorExit(t, this: (), object: Handle) {
        t.unlock(object)
    }

    fn defineAnonymousClass0(t, this: (), host: &'static Class, bytes: Handle, patches: Option<Handle>) -> Handle {
        let bytes = bytes.get(t).to_vec::<u8>();
        let class = define_anonymous(t, host, &bytes)?;
        for index in 0..patches.map_or(0, |array| array.length(t)) {
            let Some(patch) = patches.and_then(|patches| patches.element(t, index)) else { continue };
            if !is_string_constant(class.pool, index) {
                throw!(t, IllegalArgument, "only a string constant can be patched, not constant {index}");
            }
            linking::pool::replace_constant(class, index as u16, patch.get(t));
        }
        class.link(t).map(|()| class.handle(t))
    }
}

fn reallocate(t: &mut Thread, address: i64, bytes: i64) -> Result<i64> {
    let bytes = usize::try_from(bytes).map_err(|_| t.throw_bare(IllegalArgument))?;
    if (address, bytes) == (0, 0) {
        return Ok(0);
    }
    // SAFETY: by the library's word, the address is 0 or came from here.
    match unsafe { super::raw_memory::reallocate(t, address, bytes) } {
        0 if bytes != 0 => Err(t.throw_bare(OutOfMemory)),
        block => Ok(block),
    }
}

fn is_string_constant(pool: Pool<'_>, index: usize) -> bool {
    index < pool.len() && matches!(pool.get(index as u16), Some(Constant::String(_)))
}

/// The forerunner of a hidden class. One without a package joins its host's.
fn define_anonymous(t: &mut Thread, host: &'static Class, bytes: &[u8]) -> Result<&'static Class> {
    let own_name = loading::name_in(t, bytes)?;
    let is_adopted = package_of(&own_name).is_empty() && !host.package().is_empty();
    let name = if is_adopted { [host.package(), b"/", &own_name].concat() } else { own_name };
    let hidden = Hidden { nest_host: Some(host.nest_host(t)?), is_strong: false, class_data: None };
    let (domain, source) = (host.handle(t).field(t, known().class.protection_domain), host.external_name());
    loading::define(
        t,
        host.loader,
        bytes,
        Definition::new(Some(&name), Some(&source), domain, Some(hidden)).unchecked(),
    )
}

builtins! {
    METHOD_HANDLES = "java/lang/invoke/MethodHandleNatives";

    // Lists a class's own members. The result counts those that found no room too.
    fn getMembers(t, class: &'static Class, name: Option<Handle>, descriptor: Option<Handle>, sorts: i32, caller: (), skipped: i32, results: Handle) -> i32 {
        class.link(t)?;
        let [name, descriptor] = [name, descriptor].map(|text| text.map(|text| strings::to_mutf8(text.get(t))));
        let is_wanted = |sort: i32, own_name: &[u8], own_descriptor: &[u8]| {
            sorts & sort != 0 && own_name != b"<clinit>" && name.as_ref().is_none_or(|it| it == own_name) && descriptor.as_ref().is_none_or(|it| it == own_descriptor)
        };
        let sort_of = |method: &Method| if method.is_constructor() { IS_CONSTRUCTOR } else { IS_METHOD };
        let fields = class.fields().iter().filter(|it| is_wanted(IS_FIELD, &it.name, &it.descriptor)).map(Ok);
        let methods = class.declared_methods().into_iter().filter(|it| is_wanted(sort_of(it), &it.name(), &it.descriptor())).map(Err);
        let found: Vec<_> = fields.chain(methods).skip(skipped as usize).collect();
        for (index, member) in found.iter().take(results.length(t)).enumerate() {
            let result = t.non_null(results.element(t, index))?;
            match member {
                Ok(field) => member_name::set_field(t, result, field, false),
                Err(method) => member_name::set_method(t, result, method),
            }
        }
        Ok(found.len() as i32)
    }

    // The one question is whether guards should count their branches for the VM.
    fn getConstant(t) -> i32 {
        Ok(0)
    }
}
