//! Java exceptions as Rust values, and the ones that the VM raises by itself.

use crate::object::{is_known, strings};
use crate::{Class, Handle, Obj, Thread, backtrace, known, set_root, vm};
use rjava_heap::Slot;

/// Says that the thread has a pending exception.
#[derive(Debug)]
pub struct Thrown(());

pub type Result<T> = std::result::Result<T, Thrown>;

/// Returns a new exception with a formatted message.
#[macro_export]
macro_rules! throw {
    ($t:expr, $exception:expr, $($message:tt)+) => {{
        let message = format!($($message)+);
        return Err($t.throw($exception, &message));
    }};
}

macro_rules! exceptions {
    ($($variant:ident $name:literal,)*) => {
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        pub enum Exception {
            $($variant,)*
            /// Any other class of the boot loader, by internal name.
            Named(&'static str),
        }

        impl Exception {
            pub fn class_name(self) -> &'static str {
                match self {
                    $(Exception::$variant => concat!("java/lang/", $name),)*
                    Exception::Named(name) => name,
                }
            }
        }
    };
}

exceptions! {
    AbstractMethod "AbstractMethodError",
    Arithmetic "ArithmeticException",
    ArrayIndexOutOfBounds "ArrayIndexOutOfBoundsException",
    ArrayStore "ArrayStoreException",
    ClassCast "ClassCastException",
    ClassCircularity "ClassCircularityError",
    ClassFormat "ClassFormatError",
    ClassNotFound "ClassNotFoundException",
    CloneNotSupported "CloneNotSupportedException",
    Error "Error",
    ExceptionInInitializer "ExceptionInInitializerError",
    IllegalAccess "IllegalAccessException",
    IllegalAccessError "IllegalAccessError",
    IllegalArgument "IllegalArgumentException",
    IllegalMonitorState "IllegalMonitorStateException",
    IllegalState "IllegalStateException",
    IllegalThreadState "IllegalThreadStateException",
    IncompatibleClassChange "IncompatibleClassChangeError",
    IndexOutOfBounds "IndexOutOfBoundsException",
    Instantiation "InstantiationException",
    InstantiationError "InstantiationError",
    Internal "InternalError",
    Interrupted "InterruptedException",
    Linkage "LinkageError",
    NegativeArraySize "NegativeArraySizeException",
    NoClassDefFound "NoClassDefFoundError",
    NoSuchField "NoSuchFieldError",
    NoSuchMethod "NoSuchMethodError",
    NullPointer "NullPointerException",
    OutOfMemory "OutOfMemoryError",
    Security "SecurityException",
    StackOverflow "StackOverflowError",
    StringIndexOutOfBounds "StringIndexOutOfBoundsException",
    UnsatisfiedLink "UnsatisfiedLinkError",
    UnsupportedOperation "UnsupportedOperationException",
    Verify "VerifyError",
}

/// Thrown when there is no room for a new error.
pub(crate) static SPARE_OUT_OF_MEMORY: Slot = Slot::null();

impl Thread {
    pub fn throw_object(&self, exception: Obj<'_>) -> Thrown {
        set_root(self.pending_slot(), exception);
        Thrown(())
    }

    pub fn rethrow(&self, exception: Handle) -> Thrown {
        self.throw_object(exception.get(self))
    }

    pub fn pending_exception(&self) -> Option<Obj<'_>> {
        self.load(self.pending_slot())
    }

    /// `Err` if an exception is pending, as after a call into native code.
    #[inline]
    pub fn check(&self) -> Result<()> {
        if self.pending_slot().get().is_some() { Err(Thrown(())) } else { Ok(()) }
    }

    /// Takes the pending exception, so that the thread can go on.
    pub fn catch(&self, _: Thrown) -> Handle {
        self.take_pending().expect("a pending exception")
    }

    pub fn take_pending(&self) -> Option<Handle> {
        let exception = self.handle(self.pending_exception()?);
        self.pending_slot().clear();
        Some(exception)
    }

    /// Whether an exception of that class or a subclass is pending.
    pub fn is_pending(&self, exception: Exception) -> bool {
        self.pending_exception().is_some_and(|pending| is_a(pending.class(), exception))
    }

    /// Takes the pending exception if it is of that class or a subclass.
    pub fn catch_only(&self, thrown: Thrown, exception: Exception) -> Result<Handle> {
        if self.is_pending(exception) { Ok(self.catch(thrown)) } else { Err(thrown) }
    }

    #[cold]
    pub fn throw(&mut self, exception: Exception, message: &str) -> Thrown {
        self.throw_caused(exception, Some(message), None)
    }

    #[cold]
    pub fn throw_bare(&mut self, exception: Exception) -> Thrown {
        self.throw_caused(exception, None, None)
    }

    /// The library asks for the helpful message only when it is read.
    #[cold]
    pub fn throw_null_pointer(&mut self) -> Thrown {
        self.throw_bare(Exception::NullPointer)
    }

    /// A `NullPointerException` for `None`.
    #[inline]
    pub fn non_null<T>(&mut self, value: Option<T>) -> Result<T> {
        value.ok_or_else(|| self.throw_null_pointer())
    }

    #[cold]
    pub fn throw_caused(&mut self, exception: Exception, message: Option<&str>, cause: Option<Handle>) -> Thrown {
        if !is_known() || self.details.throwing_depth.get() > 8 {
            crate::boot::fail(&format!("{}: {}", exception.class_name().replace('/', "."), message.unwrap_or("")));
        }
        // Java code runs below, and must find neither an earlier exception pending nor the mode of a JNI caller.
        let _mode = rjava_arch::float_mode::DefaultMode::enter();
        self.pending_slot().clear();
        self.details.throwing_depth.set(self.details.throwing_depth.get() + 1);
        let thrown = self.scope(|t| {
            let created = t.boot_class(exception.class_name()).and_then(|class| {
                let message = message.map(|text| t.new_string(text)).transpose()?;
                t.new_throwable(class, message, cause)
            });
            created.map_or_else(|thrown| thrown, |exception| t.rethrow(exception))
        });
        self.details.throwing_depth.set(self.details.throwing_depth.get() - 1);
        thrown
    }

    pub fn new_throwable(
        &mut self,
        class: &'static Class,
        message: Option<Handle>,
        cause: Option<Handle>,
    ) -> Result<Handle> {
        let exception = match message {
            Some(message) => self.construct(class, "(Ljava/lang/String;)V", &[message.into()])?,
            None => self.construct(class, "()V", &[])?,
        };
        if cause.is_some() {
            exception.set_field(self, known().throwable.cause, cause);
        }
        Ok(exception)
    }

    /// Runs no Java code, so it works with no stack or heap to spare.
    #[cold]
    pub(crate) fn throw_unconstructed(&mut self, exception: Exception, message: Option<&str>) -> Thrown {
        self.forget_scoped_values();
        let Some(class) = vm().boot_loader.find(exception.class_name().as_bytes()) else {
            crate::boot::fail(exception.class_name());
        };
        self.scope(|t| {
            let created = t.new_raw_instance(class).map(|raw| t.handles.push(raw)).and_then(|error| {
                let message = message.map(|text| t.new_string(text)).transpose()?;
                error.set_field(t, known().throwable.message, message);
                backtrace::fill_in(t, error).map(|()| error)
            });
            created.map_or_else(|thrown| thrown, |error| t.rethrow(error))
        })
    }

    /// Without stack or memory, the code that ends a binding may not get to run. So the library is made to look for the
    /// bindings on the stack.
    fn forget_scoped_values(&self) {
        if let Some(thread) = self.load(&self.current)
            && let Some(bindings) = crate::known().thread.scoped_value_bindings
        {
            thread.set_reference(bindings, None);
            self.scoped_value_cache.clear();
        }
    }

    #[cold]
    pub fn throw_stack_overflow(&mut self) -> Thrown {
        self.throw_unconstructed(Exception::StackOverflow, None)
    }

    /// For Rust code that recurses as deeply as its input says.
    pub fn check_stack(&mut self) -> Result<()> {
        let marker = 0u8;
        let here = std::ptr::from_ref(std::hint::black_box(&marker)).addr();
        if here < self.context.stack_limit.get() && !self.open_reserved_stack() {
            return Err(self.throw_stack_overflow());
        }
        Ok(())
    }

    #[cold]
    pub fn throw_division_by_zero(&mut self) -> Thrown {
        self.throw(Exception::Arithmetic, "/ by zero")
    }

    #[cold]
    pub fn throw_bad_index(&mut self, index: i32, length: usize) -> Thrown {
        if !crate::vm().contract().explains_exceptions {
            return self.throw(Exception::ArrayIndexOutOfBounds, &index.to_string());
        }
        self.throw(Exception::ArrayIndexOutOfBounds, &format!("Index {index} out of bounds for length {length}"))
    }

    #[cold]
    pub fn throw_bad_store(&mut self, stored: &'static Class) -> Thrown {
        self.throw(Exception::ArrayStore, &stored.external_name())
    }

    #[cold]
    pub fn throw_bad_cast(&mut self, from: &'static Class, to: &'static Class) -> Thrown {
        if !crate::vm().contract().explains_exceptions {
            return self.throw(Exception::ClassCast, &format!("{from} cannot be cast to {to}"));
        }
        let places = crate::linking::describe_places(self, from, to);
        self.throw(Exception::ClassCast, &format!("class {from} cannot be cast to class {to} ({places})"))
    }
}

pub fn is_a(class: &'static Class, exception: Exception) -> bool {
    class.ancestry().any(|ancestor| ancestor.name == exception.class_name())
}

/// The class and detail message of a throwable, found without running Java code.
pub fn summary(exception: Obj<'_>) -> String {
    match exception.reference(known().throwable.message) {
        Some(message) => format!("{}: {}", exception.class(), strings::to_string(message)),
        None => exception.class().external_name(),
    }
}

/// Writes a line to standard error, which may be closed.
pub fn complain(line: &str) {
    rjava_host::write_message(rjava_host::Stream::Err, format!("{line}\n").as_bytes());
}
