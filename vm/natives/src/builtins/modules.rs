//! The natives of `Module`. Their Java signatures are the same in every release; those of their `JVM_*` twins are not.

use crate::reflection::internal_name;
use rjava_classfile::Utf8;
use rjava_runtime::Exception::IllegalArgument;
use rjava_runtime::meta::modules::{Audience, Details, Module};
use rjava_runtime::object::strings;
use rjava_runtime::{Handle, Loader, Result, Thread, known, throw};

builtins! {
    MODULE = "java/lang/Module";

    fn defineModule0(t, module: Handle, is_open: bool, version: Option<Handle>, location: Option<Handle>, packages: Option<Handle>) {
        let text = |string: Option<Handle>| string.map(|string| strings::to_string(string.get(t)));
        let details = Details { version: text(version), location: text(location), is_open };
        let Some(name) = text(module.field(t, known().module().name)) else {
            throw!(t, IllegalArgument, "Module name cannot be null");
        };
        let package = |index| Some(internal_name(t, packages?.element(t, index)?));
        let Some(packages) = (0..packages.map_or(0, |array| array.length(t))).map(package).collect::<Option<Vec<_>>>() else {
            throw!(t, IllegalArgument, "Bad package name");
        };
        let loader = loader_of(t, module);
        let is_reserved = |package: &&Vec<u8>| !loader.privileged && package.split(|&it| it == b'/').next() == Some(b"java");
        if let Some(package) = packages.iter().find(is_reserved) {
            let (loader, package) = (loader.describe(t), Utf8(package).to_string().replace('/', "."));
            throw!(t, IllegalArgument, "Class loader {loader} tried to define prohibited package name: {package}");
        }
        loader.define_module(t, module, name, details, packages)
    }

    fn addReads0(t, from: Handle, to: Option<Handle>) {
        Module::of(t, from.get(t)).add_reads(to.map(|to| Module::of(t, to.get(t))));
        Ok(())
    }

    fn addExports0(t, from: Handle, package: Handle, to: Handle) {
        let reader = Module::of(t, to.get(t));
        export(t, from, package, Audience::One(reader))
    }

    fn addExportsToAll0(t, from: Handle, package: Handle) {
        export(t, from, package, Audience::All)
    }

    fn addExportsToAllUnnamed0(t, from: Handle, package: Handle) {
        export(t, from, package, Audience::AllUnnamed)
    }
}

fn loader_of(t: &Thread, module: Handle) -> &'static Loader {
    Loader::of(t, module.field(t, known().module().loader))
}

fn export(t: &mut Thread, from: Handle, package: Handle, audience: Audience) -> Result<()> {
    let (module, package) = (Module::of(t, from.get(t)), internal_name(t, package));
    loader_of(t, from).add_export(t, module, &package, audience)
}
