//! The VM as a shared library. It exports what `rjava_natives` does: the JNI invocation interface and the `JVM_*` functions.

pub use rjava_natives::JNI_CreateJavaVM;
