//! The objects that the library lets a VM keep from one run to the next.
//!
//! It leaves them in static fields at the end of its second phase, and uses what it finds in those fields when their
//! classes are initialized.

/// A class's internal name and the name of one of its fields.
pub type FieldName = (&'static str, &'static str);

#[derive(Debug, PartialEq, Eq)]
pub struct Archives {
    /// The built-in loaders and their modules, as they are without any module option.
    pub boot_layer: Subgraph,
    /// The resolved system modules, from which the library builds a boot layer that options adjust.
    pub module_graph: Subgraph,
    /// The prefix of the properties that carry module options.
    pub module_properties: &'static str,
    /// Prefixes of the properties with which the library resolves another graph.
    pub other_graph_properties: &'static [&'static str],
}

#[derive(Debug, PartialEq, Eq)]
pub struct Subgraph {
    pub name: &'static str,
    pub roots: &'static [FieldName],
    /// Classes whose constants are parts of the subgraph, rather than objects that it shares with the library.
    pub readers: &'static [&'static str],
    /// Instance fields that the library sets again in each run.
    pub left_out: &'static [FieldName],
    /// The class whose method `archive` takes the boot layer. Newer libraries call it only while HotSpot is dumping.
    pub layer_keeper: Option<&'static str>,
    /// It holds modules that the VM must define.
    pub has_modules: bool,
}

pub(crate) const SINCE_17: Archives = Archives {
    boot_layer: Subgraph {
        name: "boot layer",
        roots: &[
            ("jdk/internal/loader/ArchivedClassLoaders", "archivedClassLoaders"),
            ("jdk/internal/module/ArchivedBootLayer", "archivedBootLayer"),
        ],
        readers: &[
            "jdk/internal/loader/ClassLoaders",
            "jdk/internal/loader/BuiltinClassLoader",
            "jdk/internal/module/ModuleLoaderMap$Mapper",
        ],
        left_out: &[
            ("java/lang/ClassLoader", "classLoaderValueMap"),
            ("jdk/internal/loader/BuiltinClassLoader", "ucp"),
        ],
        layer_keeper: Some("jdk/internal/module/ArchivedBootLayer"),
        has_modules: true,
    },
    module_graph: Subgraph {
        name: "module graph",
        roots: &[("jdk/internal/module/ArchivedModuleGraph", "archivedModuleGraph")],
        readers: &[],
        left_out: &[],
        layer_keeper: None,
        has_modules: false,
    },
    module_properties: "jdk.module.",
    other_graph_properties: &[
        "jdk.module.main",
        "jdk.module.path",
        "jdk.module.upgrade.path",
        "jdk.module.patch.",
        "jdk.module.addmods.",
        "jdk.module.limitmods",
        "jdk.module.showModuleResolution",
        "jdk.module.validation",
        "jdk.system.module.",
    ],
};
