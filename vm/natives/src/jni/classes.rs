//! Finding, defining and comparing classes.

use super::{Text, undisturbed};
use rjava_runtime::Exception::NoClassDefFound;
use rjava_runtime::execution::frames::activations;
use rjava_runtime::loading::{self, Definition};
use rjava_runtime::{Class, Handle, Loader, Result, Thread, known, throw, vm};

c_functions! {
    fn IsVirtualThread(t, object: Option<Handle>) -> bool {
        let thread = object.map(|object| object.get(t)).filter(|it| it.is_instance_of(rjava_runtime::known().thread.class));
        Ok(thread.is_some_and(|thread| rjava_runtime::threads::ThreadObject(thread).is_virtual()))
    }

    fn DefineClass(t, name: Text, loader: Option<Handle>, bytes: *const u8, length: i32) -> &'static Class {
        let is_empty = bytes.is_null() || length <= 0;
        // SAFETY: the caller passes that many bytes.
        let bytes = if is_empty { &[] } else { unsafe { std::slice::from_raw_parts(bytes, length as usize) } };
        undisturbed(t, |t| loading::define(t, Loader::of(t, loader), bytes, Definition::new(name, None, None, None)))
    }

    fn FindClass(t, name: Text) -> &'static Class {
        let name = match name {
            None => throw!(t, NoClassDefFound, "No class name given"),
            Some([b'L', inner @ .., b';']) => inner,
            Some(name) => name,
        };
        loading::check_name_length(t, name)?;
        undisturbed(t, |t| {
            let class = match calling_class(t)? {
                Some(user) => loading::load_for(t, user, name)?,
                None => loading::load(t, system_loader(t), name)?,
            };
            class.initialize(t).map(|()| class)
        })
    }

    fn GetSuperclass(_t, class: &'static Class) -> Option<&'static Class> {
        Ok(class.super_class.get().filter(|_| !class.is_interface()))
    }

    fn IsAssignableFrom(_t, from: &'static Class, to: &'static Class) -> bool {
        Ok(from == to || !from.is_primitive() && !to.is_primitive() && from.is_subtype_of(to))
    }

    fn GetObjectClass(t, object: Handle) -> &'static Class {
        Ok(object.class(t))
    }

    fn IsInstanceOf(t, object: Option<Handle>, class: &'static Class) -> bool {
        Ok(object.is_none_or(|object| !class.is_primitive() && object.class(t).is_subtype_of(class)))
    }

    fn GetModule(t, class: &'static Class) -> Option<Handle> {
        Ok(class.handle(t).field(t, known().class.module))
    }
}

/// The class of the native method or, in `JNI_OnLoad` and `JNI_OnUnload`, the one that loaded the library.
fn calling_class(t: &mut Thread) -> Result<Option<&'static Class>> {
    const LIBRARIES: &str = "jdk/internal/loader/NativeLibraries";
    match activations(t).next().map(|activation| activation.method.class()) {
        Some(class) if class.library_name() == LIBRARIES => Ok(t
            .call_static(LIBRARIES, "getFromClass", "()Ljava/lang/Class;", &[])?
            .object()
            .map(|mirror| mirror.mirrored(t))),
        other => Ok(other),
    }
}

/// The boot loader until the library has made one.
fn system_loader(t: &Thread) -> &'static Loader {
    let holder = known().class_loader.class;
    let field = holder.declared_field(b"scl", b"Ljava/lang/ClassLoader;");
    let offset = field.and_then(|field| field.typed());
    offset.map_or(vm().boot_loader, |offset| Loader::of(t, holder.handle(t).field(t, offset)))
}
