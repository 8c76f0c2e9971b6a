//! What older libraries called the classes and natives that the VM knows by today's names. Each pair has today's first.

pub type Renames = &'static [(&'static str, &'static str)];

pub(crate) const CLASSES_OF_11: Renames = &[
    ("jdk/internal/loader/NativeLibraries", "java/lang/ClassLoader$NativeLibrary"),
    ("jdk/internal/vm/annotation/Hidden", "java/lang/invoke/LambdaForm$Hidden"),
    ("jdk/internal/vm/annotation/IntrinsicCandidate", "jdk/internal/HotSpotIntrinsicCandidate"),
];

pub(crate) const CLASSES_OF_8: Renames = &[
    ("com/sun/management/internal/GarbageCollectorExtImpl", "sun/management/GarbageCollectorImpl"),
    ("com/sun/management/internal/GcInfoBuilder", "sun/management/GcInfoBuilder"),
    ("jdk/internal/agent/Agent", "sun/management/Agent"),
    ("jdk/internal/loader/ClassLoaders$AppClassLoader", "sun/misc/Launcher$AppClassLoader"),
    ("jdk/internal/loader/ClassLoaders$PlatformClassLoader", "sun/misc/Launcher$ExtClassLoader"),
    ("jdk/internal/loader/NativeLibraries", "java/lang/ClassLoader$NativeLibrary"),
    ("jdk/internal/misc/Signal", "sun/misc/Signal"),
    ("jdk/internal/misc/Unsafe", "sun/misc/Unsafe"),
    ("jdk/internal/perf/Perf", "sun/misc/Perf"),
    ("jdk/internal/reflect/CallerSensitive", "sun/reflect/CallerSensitive"),
    ("jdk/internal/reflect/ConstantPool", "sun/reflect/ConstantPool"),
    ("jdk/internal/reflect/DelegatingClassLoader", "sun/reflect/DelegatingClassLoader"),
    ("jdk/internal/reflect/MagicAccessorImpl", "sun/reflect/MagicAccessorImpl"),
    ("jdk/internal/reflect/MethodAccessorImpl", "sun/reflect/MethodAccessorImpl"),
    ("jdk/internal/reflect/Reflection", "sun/reflect/Reflection"),
    ("jdk/internal/vm/VMSupport", "sun/misc/VMSupport"),
    ("jdk/internal/vm/annotation/Contended", "sun/misc/Contended"),
    ("jdk/internal/vm/annotation/DontInline", "java/lang/invoke/DontInline"),
    ("jdk/internal/vm/annotation/ForceInline", "java/lang/invoke/ForceInline"),
    ("jdk/internal/vm/annotation/Hidden", "java/lang/invoke/LambdaForm$Hidden"),
    ("jdk/internal/vm/annotation/Stable", "java/lang/invoke/Stable"),
    ("jdk/javadoc/internal/tool/Main", "com/sun/tools/javadoc/Main"),
    ("sun/management/ManagementFactoryHelper", "sun/management/ManagementFactory"),
];

/// Of `Unsafe`, up to 11.
pub(crate) const UNSAFE_METHODS: Renames = &[
    ("getReference", "getObject"),
    ("getReferenceVolatile", "getObjectVolatile"),
    ("putReference", "putObject"),
    ("putReferenceVolatile", "putObjectVolatile"),
    ("compareAndSetReference", "compareAndSetObject"),
    ("compareAndExchangeReference", "compareAndExchangeObject"),
    ("compareAndSetReference", "compareAndSwapObject"),
    ("compareAndSetInt", "compareAndSwapInt"),
    ("compareAndSetLong", "compareAndSwapLong"),
    ("putReferenceRelease", "putOrderedObject"),
    ("putIntRelease", "putOrderedInt"),
    ("putLongRelease", "putOrderedLong"),
    ("addressSize0", "addressSize"),
    ("arrayBaseOffset0", "arrayBaseOffset"),
    ("arrayIndexScale0", "arrayIndexScale"),
    ("copyMemory0", "copyMemory"),
    ("defineAnonymousClass0", "defineAnonymousClass"),
    ("defineClass0", "defineClass"),
    ("ensureClassInitialized0", "ensureClassInitialized"),
    ("freeMemory0", "freeMemory"),
    ("getLoadAverage0", "getLoadAverage"),
    ("objectFieldOffset0", "objectFieldOffset"),
    ("setMemory0", "setMemory"),
    ("shouldBeInitialized0", "shouldBeInitialized"),
    ("staticFieldBase0", "staticFieldBase"),
    ("staticFieldOffset0", "staticFieldOffset"),
];

#[inline]
pub fn todays_name(renames: Renames, name: &[u8]) -> &[u8] {
    renames.iter().find(|(_, former)| former.as_bytes() == name).map_or(name, |(today, _)| today.as_bytes())
}

pub fn former_name(renames: Renames, name: &str) -> &str {
    renames.iter().find(|(today, _)| *today == name).map_or(name, |(_, former)| former)
}
