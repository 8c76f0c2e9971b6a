//! Finding the function behind a native method.

use super::{prefixes, status, undisturbed};
use crate::builtins::{self, Builtin};
use crate::exports::libraries;
use jni_sys::JNINativeMethod;
use rjava_classfile::{Kind, Utf8};
use rjava_runtime::Exception::{NoSuchMethod, UnsatisfiedLink};
use rjava_runtime::events::{self, Event};
use rjava_runtime::execution::argument_kinds;
use rjava_runtime::execution::frames::activations;
use rjava_runtime::{Class, Method, Result, Thread, Value, linking, throw, vm};
use std::cell::Cell;
use std::ffi::CStr;
use std::sync::atomic::{AtomicUsize, Ordering::*};

/// What `MethodData::native` points to.
pub(crate) struct Binding {
    pub builtin: Option<Builtin>,
    /// The C function, or 0 until it is registered or found.
    pub function: AtomicUsize,
    /// Of the arguments, starting with any receiver.
    pub kinds: &'static [Kind],
    pub resets_float_mode: bool,
}

impl Binding {
    #[inline]
    pub fn of(method: &Method) -> &'static Binding {
        // SAFETY: the word is 0 or what `create` stored, which lives as long as the method.
        unsafe { (method.data().native.load(Acquire) as *const Binding).as_ref() }
            .unwrap_or_else(|| Self::create(method))
    }

    #[cold]
    fn create(method: &Method) -> &'static Binding {
        // All bodies of a method share one, so that a redefinition leaves it bound.
        if method.identity() != method {
            let shared = Binding::of(method.identity());
            method.data().native.store(std::ptr::from_ref(shared).expose_provenance(), Release);
            return shared;
        }
        let domain = method.version().domain;
        let kinds: Vec<Kind> = argument_kinds(method).map(|(_, kind)| kind).collect();
        let resets_float_mode = vm().options.flags.restore_mxcsr || loads_libraries(method.class());
        // A wrapper that a redefinition has made was itself native, and may have been bound.
        let wrapper = prefixes::wrapper_of(method).map(Binding::of);
        let binding = Binding {
            builtin: wrapper.map_or_else(|| builtins::find(method).copied(), |wrapper| wrapper.builtin),
            function: wrapper.map_or(0, |wrapper| wrapper.function.load(Acquire)).into(),
            kinds: domain.copy(&kinds),
            resets_float_mode,
        };
        let address = std::ptr::from_ref(domain.store_far(binding)).expose_provenance();
        let _ = method.data().native.compare_exchange(0, address, AcqRel, Acquire);
        Binding::of(method)
    }

    #[inline]
    pub fn function(&self, t: &mut Thread, method: &'static Method) -> Result<usize> {
        match self.function.load(Acquire) {
            0 => self.find_function(t, method),
            function => Ok(function),
        }
    }

    #[cold]
    fn find_function(&self, t: &mut Thread, method: &'static Method) -> Result<usize> {
        for named in [method].into_iter().chain(prefixes::wrapper_of(method)) {
            if let Some(found) = t.scope(|t| look_up(t, named))? {
                log("Dynamic-linking", method, " ... JNI");
                return Ok(self.bind(t, method, found));
            }
        }
        throw!(t, UnsatisfiedLink, "'{}'", method.describe())
    }

    fn give_up_builtin(method: &'static Method, function: usize) {
        let plain = Binding { builtin: None, function: function.into(), ..*Binding::of(method) };
        let address = std::ptr::from_ref(method.class().domain.store_far(plain)).expose_provenance();
        [method.identity(), method.current()].iter().for_each(|it| it.data().native.store(address, Release));
    }

    /// Returns the function that counts, which may be a listener's.
    fn bind(&self, t: &mut Thread, method: &'static Method, function: usize) -> usize {
        let chosen = Cell::new(function);
        if events::is_wanted(events::Kind::NativeBind) && function != 0 && self.builtin.is_none() {
            events::post(t, Event::NativeBind { method, function: &chosen });
        }
        let function = if chosen.get() == 0 { function } else { chosen.get() };
        self.function.store(function, Release);
        function
    }
}

fn log(action: &str, method: &Method, remark: &str) {
    rjava_runtime::log!(JniResolve, "[{action} native method {}.{}{remark}]", method.class(), method.name());
}

/// C functions must leave the floating-point mode as they found it, but a library's initializers may set it on purpose.
fn loads_libraries(class: &Class) -> bool {
    let loaders = [
        "java/lang/ClassLoader$NativeLibrary",
        "jdk/internal/loader/NativeLibraries",
        "jdk/internal/loader/RawNativeLibraries",
    ];
    class.loader.is_boot() && loaders.into_iter().any(|name| class.name == name)
}

fn look_up(t: &mut Thread, method: &'static Method) -> Result<Option<usize>> {
    let loader = method.class().loader;
    let names = symbol_names(method);
    let in_libjava = |name: &String| libraries::java_symbol(name);
    if let Some(function) = names.iter().filter(|_| loader.is_boot()).find_map(in_libjava) {
        return Ok(Some(function));
    }
    for name in &names {
        let (object, symbol) = (loader.object(t).map(|it| t.handle(it)).into(), t.new_string(name)?.into());
        let (arguments, descriptor) = if vm().contract().find_native_takes_method {
            let (class, name) = (method.class().handle(t).into(), t.new_string_mutf8(&method.name())?.into());
            (
                vec![object, class, symbol, name],
                "(Ljava/lang/ClassLoader;Ljava/lang/Class;Ljava/lang/String;Ljava/lang/String;)J",
            )
        } else {
            (vec![object, symbol], "(Ljava/lang/ClassLoader;Ljava/lang/String;)J")
        };
        if let Value::Long(found @ 1..) =
            t.call_static("java/lang/ClassLoader", "findNative", descriptor, &arguments)?
        {
            return Ok(Some(found as usize));
        }
        if let Some(function) = libraries::agent_symbol(name) {
            return Ok(Some(function));
        }
    }
    Ok(None)
}

/// The short name, then the long one. A name that cannot be written without ambiguity is left out.
fn symbol_names(method: &Method) -> Vec<String> {
    let (Some(class), Some(name)) = (mangle(&method.class().name), mangle(&method.name())) else { return Vec::new() };
    let short = format!("Java_{class}_{name}");
    let parameters = rjava_classfile::descriptor::parameters(method.descriptor().0).collect::<Vec<_>>().concat();
    let long = mangle(&parameters).map(|parameters| format!("{short}__{parameters}"));
    [short].into_iter().chain(long).collect()
}

fn mangle(name: &[u8]) -> Option<String> {
    if name.split(|&byte| byte == b'/').any(|part| matches!(part, [b'0'..=b'3', ..])) {
        return None;
    }
    let mut mangled = String::new();
    for unit in Utf8(name).utf16() {
        match u8::try_from(unit) {
            Ok(b'/') => mangled.push('_'),
            Ok(b'_') => mangled.push_str("_1"),
            Ok(b';') => mangled.push_str("_2"),
            Ok(b'[') => mangled.push_str("_3"),
            Ok(plain) if plain.is_ascii_alphanumeric() => mangled.push(plain.into()),
            _ => mangled.push_str(&format!("_0{unit:04x}")),
        }
    }
    Some(mangled)
}

c_functions! {
    fn RegisterNatives(t, class: &'static Class, entries: *const JNINativeMethod, count: i32) -> i32 {
        status(undisturbed(t, |t| (0..count.max(0) as usize).try_for_each(|index| {
            // SAFETY: the caller passes `count` entries, each with two C strings.
            let (entry, name, descriptor) = unsafe {
                let entry = &*entries.add(index);
                (entry, CStr::from_ptr(entry.name).to_bytes(), CStr::from_ptr(entry.signature).to_bytes())
            };
            register(t, class, name, descriptor, entry.fnPtr.expose_provenance())
        })))
    }

    fn UnregisterNatives(_t, class: &'static Class) -> i32 {
        let natives = class.current().methods.iter().filter(|method| method.access.is_native());
        natives.for_each(|method| Binding::of(method).function.store(0, Release));
        status(Ok(()))
    }
}

/// What the library registers for itself does not take a built-in native's place.
fn is_library_registering(t: &Thread) -> bool {
    activations(t).next().is_some_and(|it| it.method.name() == "registerNatives" && it.method.class().loader.is_boot())
}

/// Shows a function to an agent that has wrapped `RegisterNatives`, as if the calling method's class registered it.
pub(crate) fn offer_to_wrapper(t: &mut Thread, name: &CStr, descriptor: &CStr, function: *const ()) {
    type Register = unsafe extern "C" fn(usize, *const rjava_heap::Slot, *const JNINativeMethod, i32) -> i32;
    let (Some(wrapper), Some(caller)) = (super::table::wrapper_of_register_natives(), activations(t).next()) else {
        return;
    };
    let (name, signature) = (name.as_ptr().cast_mut(), descriptor.as_ptr().cast_mut());
    let entry = JNINativeMethod { name, signature, fnPtr: function.cast_mut().cast() };
    t.with_local_frame(|t| {
        let (env, class) = (t.address(), caller.method.class().handle(t).slot());
        // SAFETY: the agent has given a function of that type, which runs as native code does.
        t.blocking(|| unsafe { std::mem::transmute::<usize, Register>(wrapper)(env, class, &entry, 1) });
    });
}

fn register(t: &mut Thread, class: &'static Class, name: &[u8], descriptor: &[u8], function: usize) -> Result<()> {
    let named = class.find_method(name, descriptor);
    let native = named.and_then(|it| if it.current().access.is_native() { Some(it) } else { prefixes::wrapped_by(it) });
    if let Some(method) = native {
        if Binding::of(method).builtin.is_some() && !is_library_registering(t) {
            Binding::give_up_builtin(method, function);
        }
        log("Registering JNI", method, "");
        Binding::of(method).bind(t, method, function);
        return Ok(());
    }
    let problem = if named.is_some() { "is not declared as native" } else { "name or signature does not match" };
    throw!(t, NoSuchMethod, "Method '{}' {problem}", linking::describe_method(Some(class), Utf8(name), descriptor))
}

#[cfg(test)]
mod tests {
    use super::mangle;

    #[test]
    fn escapes_what_c_names_cannot_hold() {
        assert_eq!(mangle("a_b/C$é[;".as_bytes()).unwrap(), "a_1b_C_00024_000e9_3_2");
    }

    #[test]
    fn refuses_a_part_that_reads_as_an_escape() {
        assert_eq!(mangle(b"p/1x"), None);
        assert_eq!(mangle(b"p/4x").unwrap(), "p_4x");
    }
}
