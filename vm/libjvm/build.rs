//! The JDK's native libraries ask for `libjvm.so`. The soname makes them take this one, which is loaded already.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libjvm.so");
    // `rjava` carries a copy, which this halves in a debug build.
    println!("cargo::rustc-cdylib-link-arg=-Wl,--strip-debug");
}
