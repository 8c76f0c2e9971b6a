//! Finding modules, and adding to their graph. The library does the adding, so that its own view stays whole.

use crate::arguments::{Argument, Object, Out, instance_of};
use crate::classes::loader_of;
use crate::error::{Error, Result, require};
use crate::memory::give_array;
use rjava_runtime::meta::domains;
use rjava_runtime::{Exception, Handle, Thread, Value, known, vm};
use std::ffi::CStr;

const EXPORT: &str = "(Ljava/lang/Module;Ljava/lang/String;Ljava/lang/Module;)V";

/// A `java.lang.Module`.
struct Module(Handle);

/// A `java.lang.Class`. Unlike other functions, these call a null one a null pointer.
struct Service(Handle);

functions! {
    fn GetAllModules(env, t; count: Out<i32>, modules: Out<*mut Object>) {
        let loaders: Vec<_> = domains().iter().filter_map(|domain| domain.loader()).collect();
        let all = loaders.iter().flat_map(|loader| loader.modules().into_iter().chain([loader.unnamed_module]));
        let objects: Vec<_> = all.filter_map(|module| module.object(t)).map(|object| env.local(t, object)).collect();
        give_array(count, modules, &objects)
    }

    fn GetNamedModule(env, t; loader: Option<Handle>, package: &'static CStr, module: Out<Object>) {
        let found = loader_of(t, loader, Error::IllegalArgument)?.named_module_of(package.to_bytes());
        module.set(env.local(t, found.and_then(|found| found.object(t))))
    }

    fn AddModuleReads(_env, t; module: Module, other: Module) {
        change(t, "addReads", "(Ljava/lang/Module;Ljava/lang/Module;)V", &[module.0.into(), other.0.into()])
    }

    fn AddModuleExports(_env, t; module: Module, package: &'static CStr, other: Module) {
        let package = t.new_string_mutf8(package.to_bytes())?;
        change(t, "addExports", EXPORT, &[module.0.into(), package.into(), other.0.into()])
    }

    fn AddModuleOpens(_env, t; module: Module, package: &'static CStr, other: Module) {
        let package = t.new_string_mutf8(package.to_bytes())?;
        change(t, "addOpens", EXPORT, &[module.0.into(), package.into(), other.0.into()])
    }

    fn AddModuleUses(_env, t; module: Module, service: Service) {
        change(t, "addUses", "(Ljava/lang/Module;Ljava/lang/Class;)V", &[module.0.into(), service.0.into()])
    }

    fn AddModuleProvides(_env, t; module: Module, service: Service, provider: Service) {
        let arguments = [module.0.into(), service.0.into(), provider.0.into()];
        change(t, "addProvides", "(Ljava/lang/Module;Ljava/lang/Class;Ljava/lang/Class;)V", &arguments)
    }

    fn IsModifiableModule(_env, _t; _module: Module, answer: Out<bool>) {
        answer.set(true)
    }
}

fn change(t: &mut Thread, name: &str, descriptor: &str, arguments: &[Value]) -> Result {
    match t.call_static("jdk/internal/module/Modules", name, descriptor, arguments) {
        Ok(_) => Ok(()),
        Err(_) if t.is_pending(Exception::IllegalArgument) => Err(Error::IllegalArgument),
        Err(thrown) => Err(thrown.into()),
    }
}

impl Argument for Module {
    type Raw = Object;

    unsafe fn from_c(t: &Thread, raw: Object) -> Result<Self> {
        require(!raw.is_null(), Error::NullPointer)?;
        require(vm().contract().has_modules, Error::InvalidModule)?;
        // SAFETY: by the caller's word.
        unsafe { instance_of(t, raw, known().module().class, Error::InvalidModule) }.map(Module)
    }
}

impl Argument for Service {
    type Raw = Object;

    unsafe fn from_c(t: &Thread, raw: Object) -> Result<Self> {
        require(!raw.is_null(), Error::NullPointer)?;
        // SAFETY: by the caller's word.
        unsafe { instance_of(t, raw, known().class.class, Error::InvalidClass) }.map(Service)
    }
}
