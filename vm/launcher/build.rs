//! The JDK's native libraries ask for `libjvm.so`. With that soname and its exports, the executable is it.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-link-arg-bins=-Wl,-soname,libjvm.so");
    // See `vm/diagnostics/src/chaining.rs`.
    println!("cargo::rustc-link-arg-bins=-Wl,--wrap=signal");
    for prefix in ["JVM_", "JNI_", "jio_", "AsyncGetCallTrace"] {
        println!("cargo::rustc-link-arg-bins=-Wl,--export-dynamic-symbol={prefix}*");
    }
}
