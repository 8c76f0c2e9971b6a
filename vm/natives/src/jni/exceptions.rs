//! Throwing, inspecting and clearing the pending exception.

use super::{Text, status};
use crate::bridge::Env;
use rjava_arch::float_mode::DefaultMode;
use rjava_runtime::errors::{complain, is_a};
use rjava_runtime::execution::frames::activations;
use rjava_runtime::object::strings;
use rjava_runtime::{Class, Exception, Handle, Thread, known};

c_functions! {
    fn Throw(t, exception: Handle) -> i32 {
        t.rethrow(exception);
        status(Ok(()))
    }

    fn ThrowNew(t, class: &'static Class, message: Text) -> i32 {
        let _mode = DefaultMode::enter();
        t.take_pending();
        let message = message.map(|text| t.new_string_mutf8(text)).transpose();
        // Whatever goes wrong, some exception is pending.
        let _ = message.and_then(|message| t.new_throwable(class, message, None)).map(|made| t.rethrow(made));
        status(Ok(()))
    }

    fn ExceptionOccurred(t) -> Option<Handle> {
        Ok(t.pending_exception().map(|exception| t.handle(exception)))
    }

    fn ExceptionClear(t) {
        t.forget_reported_exception();
        t.take_pending();
        Ok(())
    }

    fn ExceptionDescribe(t) {
        let _mode = DefaultMode::enter();
        let is_reported = |exception: &Handle| !is_a(exception.class(t), Exception::Named("java/lang/ThreadDeath"));
        let Some(exception) = t.take_pending().filter(is_reported) else { return Ok(()) };
        let name = t.load(&t.object).and_then(|thread| thread.reference(known().thread.name));
        let name = name.map(|name| format!("in thread \"{}\" ", strings::to_string(name)));
        let heading = format!("Exception {}", name.unwrap_or_default());
        t.blocking(|| rjava_host::write_message(rjava_host::Stream::Err, heading.as_bytes()));
        if let Err(thrown) = t.call_virtual(exception, "printStackTrace", "()V", &[]) {
            t.catch(thrown);
            complain(&format!(". Uncaught exception of type {}.", exception.class(t)));
        }
        Ok(())
    }

    fn FatalError(t, message: Text) {
        let mut report = format!("FATAL ERROR in native method: {}\n", String::from_utf8_lossy(message.unwrap_or_default()));
        for activation in activations(t) {
            let (method, class) = (activation.method, activation.method.class());
            let place = match (method.version().source_file(), method.line_of(activation.bci)) {
                (_, -2) => "Native Method".into(),
                (None, _) => "Unknown Source".into(),
                (Some(file), -1) => file.to_string(),
                (Some(file), line) => format!("{file}:{line}"),
            };
            report += &format!("\tat {class}.{}({place})\n", method.name());
        }
        rjava_runtime::print(report.as_bytes());
        rjava_host::abort()
    }
}

/// A collection may change the reference, but never to or from null, so the thread need not be running.
pub(super) unsafe extern "C" fn ExceptionCheck(env: Env) -> u8 {
    // SAFETY: the caller passes its own `JNIEnv *`.
    unsafe { Thread::from_record(&*env) }.check().is_err().into()
}
