//! The VM's side of the module graph. A library that finds its boot layer ready reports none of it.

use crate::snapshot::{ModuleEntry, Pointer, Reader};
use rjava_runtime::meta::domains;
use rjava_runtime::meta::modules::{Audience, Details, Module, PackageExports};
use rjava_runtime::{Handle, Loader, Obj, Result, Thread, known, vm};

#[derive(Default)]
pub(crate) struct Graph {
    modules: Vec<&'static Module>,
    packages: Vec<PackageExports>,
}

impl Graph {
    pub fn of_this_vm() -> Graph {
        let loaders: Vec<_> = domains().iter().filter_map(|domain| domain.loader()).collect();
        let modules: Vec<_> = loaders.iter().flat_map(|loader| loader.modules()).collect();
        Graph { packages: loaders.iter().flat_map(|loader| loader.package_exports(&modules)).collect(), modules }
    }

    pub fn entries<'t>(
        &self,
        t: &'t Thread,
        mut pointer: impl FnMut(Obj<'t>) -> std::result::Result<Pointer, String>,
    ) -> std::result::Result<Vec<ModuleEntry<'_>>, String> {
        let index = |module: &Module| self.modules.iter().position(|&it| it == module).map(|index| index as u32);
        let reader = |audience: &Audience| match *audience {
            Audience::All => Some(Reader::All),
            Audience::AllUnnamed => Some(Reader::AllUnnamed),
            Audience::One(module) => index(module).map(Reader::One),
        };
        let mut entries = Vec::new();
        for &module in &self.modules {
            let (Some(object), Some(name), Some(details)) = (module.object(t), &module.name, module.details.get())
            else {
                return Err(format!("{} is not fully defined", module.describe()));
            };
            let others = self.modules.iter().copied().chain([vm().boot_loader.unnamed_module]);
            let packages = self.packages.iter().filter(|package| package.module == module);
            entries.push(ModuleEntry {
                object: pointer(object)?,
                name,
                version: details.version.as_deref(),
                location: details.location.as_deref(),
                is_open: details.is_open,
                reads: others.filter(|other| module.reads(other)).map(index).collect(),
                packages: packages.map(|it| (&*it.name, it.audiences.iter().filter_map(reader).collect())).collect(),
            });
        }
        Ok(entries)
    }
}

/// `objects` has the `java.lang.Module` of each entry.
pub(crate) fn define(t: &mut Thread, entries: &[ModuleEntry<'_>], objects: &[Handle]) -> Result<()> {
    let mut defined = Vec::new();
    for (entry, &object) in entries.iter().zip(objects) {
        let loader = Loader::of(t, object.field(t, known().module().loader));
        let (version, location) = (entry.version.map(str::to_owned), entry.location.map(str::to_owned));
        let packages = entry.packages.iter().map(|(name, _)| name.to_vec()).collect();
        let details = Details { version, location, is_open: entry.is_open };
        loader.define_module(t, object, entry.name.to_owned(), details, packages)?;
        defined.push((loader, Module::of(t, object.get(t))));
    }
    for (entry, &(loader, module)) in entries.iter().zip(&defined) {
        entry.reads.iter().for_each(|other| module.add_reads(other.map(|index| defined[index as usize].1)));
        for (package, readers) in &entry.packages {
            for reader in readers {
                let audience = match *reader {
                    Reader::All => Audience::All,
                    Reader::AllUnnamed => Audience::AllUnnamed,
                    Reader::One(index) => Audience::One(defined[index as usize].1),
                };
                loader.add_export(t, module, package, audience)?;
            }
        }
    }
    Ok(())
}
