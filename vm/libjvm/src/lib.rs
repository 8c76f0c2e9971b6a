//! The VM as a shared library. It exports the JNI invocation interface and the `JVM_*` functions.

pub use rjava_machine::JNI_CreateJavaVM;
