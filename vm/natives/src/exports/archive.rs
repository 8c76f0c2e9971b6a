//! What the library asks about HotSpot's class archive. There is none: `rjava_cache` fills the library's archive
//! fields before their classes ask.

use rjava_runtime::Exception::UnsupportedOperation;
use rjava_runtime::throw;

macro_rules! without_an_archive {
    ($($name:ident $(-> $result:ty)?),*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name() $(-> $result)? {
            Default::default()
        }
    )*};
}

without_an_archive!(
    JVM_IsCDSDumpingEnabled -> u8, JVM_IsSharingEnabled -> u8, JVM_IsDumpingClassList -> u8, JVM_GetRandomSeedForDumping -> i64,
    JVM_GetCDSConfigStatus -> i32, JVM_NeedsClassInitBarrierForCDS -> u8, JVM_InitializeFromArchive, JVM_LogLambdaFormInvoker, JVM_RegisterLambdaProxyClassForArchiving,
    JVM_LookupLambdaProxyClassFromArchive -> usize
);

macro_rules! refused {
    ($($name:ident),*) => {
        exports! {$(
            fn $name(t) {
                throw!(t, UnsupportedOperation, "{}: rjava has no class data sharing archive", stringify!($name))
            }
        )*}
    };
}

refused!(JVM_DumpClassListToFile, JVM_DumpDynamicArchive);

exports! {
    /// They were defined when their objects were restored.
    fn JVM_DefineArchivedModules(t) {
        if !rjava_cache::has_restored_boot_layer() {
            throw!(t, UnsupportedOperation, "JVM_DefineArchivedModules: the boot layer did not come from the cache");
        }
        Ok(())
    }
}
