//! Letting an agent wrap JNI's functions. All threads share one table, which is changed in place.

use crate::arguments::{Array, Out};
use crate::memory::copy_for_agent;
use rjava_natives::jni::replaceable_functions;
use std::sync::atomic::Ordering::SeqCst;

functions! {
    fn GetJNIFunctionTable(_env; table: Out<*mut usize>) {
        let functions: Vec<usize> = replaceable_functions().iter().map(|entry| entry.load(SeqCst)).collect();
        table.set(copy_for_agent(&functions)?)
    }

    fn SetJNIFunctionTable(_env; table: Array<usize>) {
        let entries = replaceable_functions();
        for (entry, &function) in entries.iter().zip(table.with_length(entries.len() as i32)?) {
            entry.store(function, SeqCst);
        }
        Ok(())
    }
}
