//! The few JNI calls that a launcher needs, behind a safe interface.

use std::ffi::{CStr, CString, c_void};
use std::marker::PhantomData;
use std::ptr;

use jni_sys::{
    JNI_OK, JNI_VERSION_1_8, JNIEnv, JNINativeInterface__1_2, JavaVM, JavaVMInitArgs, JavaVMOption, jint, jmethodID,
    jobject, jsize, jvalue,
};

/// A function that keeps the contract of `JNI_CreateJavaVM`.
pub type CreateJavaVm = unsafe extern "system" fn(*mut *mut JavaVM, *mut *mut c_void, *mut c_void) -> jint;

/// A VM, seen from the thread that created it. Dropping it ends that Java thread, which reports a pending exception
/// as uncaught, and then waits for the other user threads and the shutdown hooks.
pub struct Vm {
    vm: *mut JavaVM,
    env: *mut JNIEnv,
}

/// A Java exception is pending.
pub struct Thrown;

/// A local reference, or null. None is ever deleted, so it is valid as long as its `Vm`.
#[derive(Clone, Copy)]
pub struct Object<'vm>(jobject, PhantomData<&'vm Vm>);

#[derive(Clone, Copy)]
pub struct Class<'vm>(Object<'vm>);

#[derive(Clone, Copy)]
pub enum Argument<'vm> {
    Boolean(bool),
    Int(i32),
    Long(i64),
    Object(Object<'vm>),
}

pub struct StaticMethod<'vm> {
    class: Class<'vm>,
    id: jmethodID,
    returns_void: bool,
}

impl Vm {
    /// `None` if the VM refuses, in which case it has said why.
    pub fn create(create_vm: CreateJavaVm, options: &[CString]) -> Option<Vm> {
        let option =
            |text: &CString| JavaVMOption { optionString: text.as_ptr().cast_mut(), extraInfo: ptr::null_mut() };
        let mut options: Vec<_> = options.iter().map(option).collect();
        let mut arguments = JavaVMInitArgs {
            version: JNI_VERSION_1_8,
            nOptions: options.len() as jint,
            options: options.as_mut_ptr(),
            ignoreUnrecognized: false,
        };
        let (mut vm, mut env) = (ptr::null_mut(), ptr::null_mut());
        // SAFETY: the arguments are what `JNI_CreateJavaVM` takes, and outlive the call.
        let status = unsafe { create_vm(&mut vm, &mut env, (&raw mut arguments).cast()) };
        (status == JNI_OK).then(|| Vm { vm, env: env.cast() })
    }

    pub fn class(&self, name: &CStr) -> Result<Class<'_>, Thrown> {
        // SAFETY: `name` is a C string.
        self.object(unsafe { (self.functions().FindClass)(self.env, name.as_ptr()) }).map(Class)
    }

    /// Looks a method up, which initializes its class.
    pub fn method<'vm>(&self, class: Class<'vm>, name: &CStr, signature: &CStr) -> Result<StaticMethod<'vm>, Thrown> {
        // SAFETY: `class` refers to a class, and the others are C strings.
        let id =
            unsafe { (self.functions().GetStaticMethodID)(self.env, class.0.0, name.as_ptr(), signature.as_ptr()) };
        self.check().map(|()| StaticMethod { class, id, returns_void: signature.to_bytes().ends_with(b")V") })
    }

    /// The result of a `void` method is null.
    ///
    /// # Safety
    /// The method must take `arguments`, and return a reference or nothing.
    pub unsafe fn call(&self, method: &StaticMethod, arguments: &[Argument]) -> Result<Object<'_>, Thrown> {
        let values: Vec<_> = arguments.iter().map(Argument::value).collect();
        let (functions, class) = (self.functions(), method.class.0.0);
        // SAFETY: the method is of that class, and the caller vouches for the types.
        self.object(unsafe {
            if method.returns_void {
                (functions.CallStaticVoidMethodA)(self.env, class, method.id, values.as_ptr());
                ptr::null_mut()
            } else {
                (functions.CallStaticObjectMethodA)(self.env, class, method.id, values.as_ptr())
            }
        })
    }

    /// # Safety
    /// The method must take `arguments`, and return nothing.
    pub unsafe fn call_on_new_instance(
        &self,
        class: Class,
        name: &CStr,
        signature: &CStr,
        arguments: &[Argument],
    ) -> Result<(), Thrown> {
        let values: Vec<_> = arguments.iter().map(Argument::value).collect();
        let (functions, class) = (self.functions(), class.0.0);
        // SAFETY: each id is of that class and was found, and the caller vouches for the types.
        unsafe {
            let find = |name: &CStr, signature: &CStr| {
                let id = (functions.GetMethodID)(self.env, class, name.as_ptr(), signature.as_ptr());
                self.check().map(|()| id)
            };
            let instance =
                self.object((functions.NewObjectA)(self.env, class, find(c"<init>", c"()V")?, ptr::null()))?;
            (functions.CallVoidMethodA)(self.env, instance.0, find(name, signature)?, values.as_ptr());
        }
        self.check()
    }

    pub fn static_int(&self, class: Class, name: &CStr) -> Result<i32, Thrown> {
        // SAFETY: the field is of that class and type.
        Ok(unsafe { (self.functions().GetStaticIntField)(self.env, class.0.0, self.static_field(class, name, c"I")?) })
    }

    pub fn static_flag(&self, class: Class, name: &CStr) -> Result<bool, Thrown> {
        // SAFETY: the field is of that class and type.
        Ok(unsafe {
            (self.functions().GetStaticBooleanField)(self.env, class.0.0, self.static_field(class, name, c"Z")?)
        })
    }

    fn static_field(&self, class: Class, name: &CStr, signature: &CStr) -> Result<jni_sys::jfieldID, Thrown> {
        // SAFETY: `class` refers to a class, and the others are C strings.
        let id = unsafe { (self.functions().GetStaticFieldID)(self.env, class.0.0, name.as_ptr(), signature.as_ptr()) };
        self.check().map(|()| id)
    }

    /// `text` is in modified UTF-8, as all of ASCII is.
    pub fn string(&self, text: &CStr) -> Result<Object<'_>, Thrown> {
        // SAFETY: `text` is a C string.
        self.object(unsafe { (self.functions().NewStringUTF)(self.env, text.as_ptr()) })
    }

    /// # Safety
    /// `string` must be a `String` or null.
    pub unsafe fn text_of(&self, string: Object) -> Option<String> {
        if string.0.is_null() {
            return None;
        }
        // SAFETY: it is a `String`, and its characters are copied before they are released.
        unsafe {
            let characters = (self.functions().GetStringUTFChars)(self.env, string.0, ptr::null_mut());
            let text = CStr::from_ptr(characters.as_ref().map(|_| characters)?).to_string_lossy().into_owned();
            (self.functions().ReleaseStringUTFChars)(self.env, string.0, characters);
            Some(text)
        }
    }

    pub fn byte_array(&self, bytes: &[u8]) -> Result<Object<'_>, Thrown> {
        let length = bytes.len() as jsize;
        // SAFETY: the array is not null once `object` has passed it, and is as long as `bytes`.
        unsafe {
            let array = self.object((self.functions().NewByteArray)(self.env, length))?;
            (self.functions().SetByteArrayRegion)(self.env, array.0, 0, length, bytes.as_ptr().cast());
            Ok(array)
        }
    }

    pub fn array(&self, class: Class, elements: &[Object]) -> Result<Object<'_>, Thrown> {
        let (functions, length) = (self.functions(), elements.len() as jsize);
        // SAFETY: `class` refers to a class.
        let array = self.object(unsafe { (functions.NewObjectArray)(self.env, length, class.0.0, ptr::null_mut()) })?;
        for (index, element) in (0..).zip(elements) {
            // SAFETY: the array holds references. An element of another class throws.
            unsafe { (functions.SetObjectArrayElement)(self.env, array.0, index, element.0) };
            self.check()?;
        }
        Ok(array)
    }

    /// Prints the pending exception, and clears it.
    pub fn describe_exception(&self) {
        // SAFETY: takes only the environment.
        unsafe { (self.functions().ExceptionDescribe)(self.env) }
    }

    fn object(&self, result: jobject) -> Result<Object<'_>, Thrown> {
        self.check().map(|()| Object(result, PhantomData))
    }

    fn check(&self) -> Result<(), Thrown> {
        // SAFETY: takes only the environment.
        if unsafe { (self.functions().ExceptionCheck)(self.env) } { Err(Thrown) } else { Ok(()) }
    }

    fn functions(&self) -> &JNINativeInterface__1_2 {
        // SAFETY: `env` is this thread's (`Vm` is not `Send`), and of version 1.8.
        unsafe { &(**self.env).v1_2 }
    }
}

impl Drop for Vm {
    fn drop(&mut self) {
        // SAFETY: this thread is attached and has no Java frames, and nothing uses the VM afterwards.
        unsafe {
            ((**self.vm).v1_1.DetachCurrentThread)(self.vm);
            ((**self.vm).v1_1.DestroyJavaVM)(self.vm);
        }
    }
}

impl<'vm> Object<'vm> {
    /// # Safety
    /// It must be a `Class`, and not null.
    pub unsafe fn into_class(self) -> Class<'vm> {
        Class(self)
    }
}

impl Argument<'_> {
    fn value(&self) -> jvalue {
        let mut value = jvalue { j: 0 };
        match *self {
            Argument::Boolean(z) => value.z = z,
            Argument::Int(i) => value.i = i,
            Argument::Long(j) => value.j = j,
            Argument::Object(object) => value.l = object.0,
        }
        value
    }
}
