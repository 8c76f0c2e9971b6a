//! Calls from C to a method handle.

use super::x64::{self, Registers};
use super::{Storage, buffer_positions, parameter_kinds};
use crate::{bridge, jni};
use rjava_arch::float_mode::DefaultMode;
use rjava_classfile::Kind;
use rjava_heap::Slot;
use rjava_locks::{Mutex, rank};
use rjava_runtime::execution::code;
use rjava_runtime::linking::handles;
use rjava_runtime::object::{STRONG_GLOBALS, narrow_bits};
use rjava_runtime::{Handle, JavaThread, Result, Thread, errors, known};
use std::collections::BTreeMap;

pub(super) struct Plan {
    target: &'static Slot,
    arguments: Vec<(Kind, Storage)>,
    /// Empty unless they pass through a buffer.
    results: Vec<Storage>,
}

/// By the address of their stub.
static PLANS: Mutex<rank::Leaf, BTreeMap<usize, Box<Plan>>> = Mutex::new(BTreeMap::new());

builtins! {
    LINKER = "jdk/internal/foreign/abi/UpcallLinker";

    fn registerNatives(t) {
        Ok(())
    }

    fn makeUpcallStub(t, target: Handle, abi: (), places: Handle, has_buffer: bool) -> i64 {
        let mut storages = |name| {
            let offset = t.field_offset(places.class(t), name)?;
            let array = t.non_null(places.field(t, offset))?;
            Storage::read_all(t, array)
        };
        let (arguments, results) = (storages("argRegs")?, if has_buffer { storages("retRegs")? } else { Vec::new() });
        let method_type = t.non_null(target.field(t, known().method_handle.method_type))?;
        let arguments = parameter_kinds(t, method_type).into_iter().zip(arguments).collect();
        let plan = Box::new(Plan { target: STRONG_GLOBALS.add(target.get(t)), arguments, results });
        let mut stub = x64::upcall_stub(std::ptr::from_ref(&*plan).expose_provenance());
        // The library turns 0 into an `OutOfMemoryError`.
        let address = code::install_stub(&mut stub, code::Content::Stub("upcall stub"));
        Ok(address.inspect(|&address| drop(PLANS.lock().insert(address, plan))).unwrap_or(0) as i64)
    }
}

builtins! {
    STUBS = "jdk/internal/foreign/abi/UpcallStubs";

    fn registerNatives(t) {
        Ok(())
    }

    fn freeUpcallStub0(t, address: i64) -> bool {
        let Some(plan) = PLANS.lock().remove(&(address as usize)) else { return Ok(false) };
        STRONG_GLOBALS.remove(plan.target);
        // SAFETY: the stub's arena has been closed, after which C must not call it.
        unsafe { code::free(address as usize) };
        Ok(true)
    }
}

/// # Safety
/// `stack` is where the C caller's stack arguments start.
pub(super) unsafe extern "C" fn serve(plan: &Plan, registers: &mut Registers, stack: *const u8) {
    let _mode = DefaultMode::enter();
    let Some(record) = JavaThread::current().or_else(jni::attach_until_thread_ends) else {
        end("A native thread could not be attached for an upcall. The VM will now exit")
    };
    // SAFETY: the record is this thread's, which is in native code; the rest is by the caller's word.
    unsafe { bridge::enter(record, |t| call(t, plan, registers, stack).or_else(|_| give_up(t))) }
}

/// # Safety
/// As for [`serve`].
unsafe fn call(t: &mut Thread, plan: &Plan, registers: &mut Registers, stack: *const u8) -> Result<()> {
    let mut buffer = [0u64; 4];
    let (handle, slots) = (t.load(plan.target), &t.record().arguments.0);
    slots[0].set(handle.map_or(0, |handle| handle.raw().bits().into()));
    let entry = t.non_null(handle.and_then(handles::entry_of))?;
    let mut next = 1;
    for &(kind, storage) in &plan.arguments {
        let bits = match storage {
            Storage::RETURN_BUFFER => buffer.as_mut_ptr().expose_provenance() as u64,
            // SAFETY: stack arguments take whole words.
            Storage::Stack { offset, .. } => unsafe { stack.add(offset).cast::<u64>().read_unaligned() },
            _ => storage.register(registers).map_or(0, |register| *register),
        };
        slots[next].set(narrow_bits(kind, bits));
        next += kind.slots();
    }
    // SAFETY: the plan was made from the handle's type, and no foreign argument is a reference.
    let result = unsafe { t.call_with_stored_arguments(entry) }?;
    // The caller looks in only one of them.
    (registers.integers[0], registers.vectors[0]) = (result, result);
    for (storage, position) in buffer_positions(&plan.results) {
        if let Some(register) = storage.register(registers) {
            *register = std::hint::black_box(&buffer)[position];
        }
    }
    Ok(())
}

/// C cannot be told of an exception.
fn give_up(t: &Thread) -> ! {
    let exception = t.pending_exception().map(errors::summary).unwrap_or_default();
    end(&format!("Unrecoverable uncaught exception encountered. The VM will now exit\n{exception}"))
}

fn end(reason: &str) -> ! {
    errors::complain(reason);
    rjava_runtime::vm().hooks.observer.exiting();
    rjava_host::fail()
}
