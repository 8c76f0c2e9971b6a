//! Local, global and weak references, and the monitors of their objects.

use super::{status, undisturbed};
use crate::bridge::{Env, Object};
use jni_sys::{JNI_ERR, JNI_OK, jobjectRefType};
use rjava_heap::Slot;
use rjava_runtime::execution::frames::frames;
use rjava_runtime::object::{STRONG_GLOBALS, WEAK_GLOBALS};
use rjava_runtime::{Handle, Thread};

/// References take room only as they are made, so this is no more than the limit that programs know from HotSpot.
const MOST_LOCALS_PROMISED: i32 = 65536;

c_functions! {
    fn NewLocalRef(_t, object: Option<Handle>) -> Option<Handle> {
        Ok(object)
    }

    fn DeleteLocalRef(t, reference: Object) {
        root(reference).into_iter().for_each(|slot| t.delete_local(slot));
        Ok(())
    }

    fn EnsureLocalCapacity(_t, capacity: i32) -> i32 {
        Ok(if (0..=MOST_LOCALS_PROMISED).contains(&capacity) { JNI_OK } else { JNI_ERR })
    }

    fn PushLocalFrame(t, capacity: i32) -> i32 {
        if !(0..=MOST_LOCALS_PROMISED).contains(&capacity) {
            return Ok(JNI_ERR);
        }
        t.push_local_frame();
        Ok(JNI_OK)
    }

    fn NewGlobalRef(t, object: Option<Handle>) -> Object {
        Ok(object.map_or(std::ptr::null(), |object| STRONG_GLOBALS.add(object.get(t))))
    }

    fn DeleteGlobalRef(_t, reference: Object) {
        root(reference).into_iter().for_each(|slot| STRONG_GLOBALS.remove(slot));
        Ok(())
    }

    fn NewWeakGlobalRef(t, object: Option<Handle>) -> Object {
        Ok(object.map_or(std::ptr::null(), |object| WEAK_GLOBALS.add(object.get(t))))
    }

    fn DeleteWeakGlobalRef(_t, reference: Object) {
        root(reference).into_iter().for_each(|slot| WEAK_GLOBALS.remove(slot));
        Ok(())
    }

    fn IsSameObject(t, first: Option<Handle>, second: Option<Handle>) -> bool {
        Ok(first.map(|it| it.get(t)) == second.map(|it| it.get(t)))
    }

    fn GetObjectRefType(t, reference: Object) -> i32 {
        let stack = t.context.stack_limit.get()..frames(t).last().map_or(0, |oldest| oldest.base());
        Ok(match root(reference) {
            Some(slot) if stack.contains(&reference.addr()) || t.handles.position(slot).is_some() || t.is_root_of_class(slot) => {
                jobjectRefType::JNILocalRefType
            }
            Some(slot) if STRONG_GLOBALS.contains(slot) => jobjectRefType::JNIGlobalRefType,
            Some(slot) if WEAK_GLOBALS.contains(slot) => jobjectRefType::JNIWeakGlobalRefType,
            _ => jobjectRefType::JNIInvalidRefType,
        } as i32)
    }

    fn MonitorEnter(t, object: Option<Handle>) -> i32 {
        status(t.non_null(object).map(|object| t.lock(object)))
    }

    fn MonitorExit(t, object: Option<Handle>) -> i32 {
        status(undisturbed(t, |t| t.non_null(object).and_then(|object| t.unlock(object))))
    }
}

/// Written out, since the handle scope around other functions would undo its work.
pub(super) unsafe extern "C" fn PopLocalFrame(env: Env, result: Object) -> Object {
    // SAFETY: the caller passes its own `JNIEnv *`.
    let t = unsafe { Thread::resume(&*env) };
    let result = root(result).and_then(|slot| t.load(slot));
    t.pop_local_frame();
    let result = result.map_or(std::ptr::null(), |object| t.new_local(object));
    // SAFETY: this returns to the native code.
    unsafe { t.stop_running() };
    result
}

fn root(reference: Object) -> Option<&'static Slot> {
    // SAFETY: the functions above pass only the `jobject`s of their C callers.
    unsafe { reference.as_ref() }
}
