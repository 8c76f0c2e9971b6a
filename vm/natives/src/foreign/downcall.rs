//! Calls from Java to C.

use super::x64::{self, Registers};
use super::{Storage, buffer_positions, parameter_kinds};
use rjava_arch::float_mode;
use rjava_classfile::Kind;
use rjava_runtime::execution::{Arguments, code};
use rjava_runtime::linking::handles::NATIVE_LINKER_CLASS;
use rjava_runtime::{FieldOffset, Handle, Method, Result, Thread, Value, known, vm};
use smallvec::{SmallVec, smallvec};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicUsize};

/// How often a plan is followed before it gets code.
const WARM_CALLS: u32 = 20;

pub(crate) struct Plan {
    /// Where the stub of `linkToNative` jumps: to the plan's code, or to the interpreter.
    pub entry: AtomicUsize,
    calls: AtomicU32,
    pub arguments: Vec<(Kind, Storage)>,
    pub results: Vec<Storage>,
    pub result_kind: Kind,
    pub stack_words: usize,
    /// A critical function runs with the heap held still, and may be given pointers into it.
    pub is_critical: bool,
    resets_float_mode: bool,
}

impl Plan {
    /// Where a `NativeEntryPoint` has its plan.
    pub fn field() -> Option<FieldOffset<usize>> {
        static FIELD: OnceLock<Option<FieldOffset<usize>>> = OnceLock::new();
        let class = || vm().boot_loader.find(ENTRY_POINT.0.as_bytes());
        FIELD
            .get()
            .copied()
            .unwrap_or_else(|| class().and_then(|it| *FIELD.get_or_init(|| it.field_offset("downcallStubAddress"))))
    }

    /// Counts only while the linker has a stub that could lead to the code.
    fn count_call(&self, linker: &Method) {
        let has_stub = linker.entry.load(Relaxed) != vm().stubs.interpreter_entry;
        if has_stub
            && !self.resets_float_mode
            && self.calls.load(Relaxed) <= WARM_CALLS
            && self.calls.fetch_add(1, Relaxed) == WARM_CALLS
            && let Some(code) = crate::stubs::downcall(self)
        {
            self.entry.store(code, Release);
        }
    }
}

impl Drop for Plan {
    fn drop(&mut self) {
        let entry = *self.entry.get_mut();
        if entry != vm().stubs.interpreter_entry {
            // SAFETY: a frame of that code keeps the entry point reachable, and so the plan alive.
            unsafe { code::free(entry) };
        }
    }
}

builtins! {
    ENTRY_POINT = "jdk/internal/foreign/abi/NativeEntryPoint";

    fn registerNatives(t) {
        Ok(())
    }

    fn makeDowncallStub(t, method_type: Handle, abi: (), arguments: Handle, results: Handle, has_buffer: bool, captured: i32, needs_transition: bool) -> i64 {
        let storages = Storage::read_all(t, arguments)?;
        let stack_ends = storages.iter().map(|storage| if let Storage::Stack { offset, bytes } = storage { offset + bytes } else { 0 });
        let plan = Plan {
            entry: vm().stubs.interpreter_entry.into(),
            calls: 0.into(),
            stack_words: stack_ends.max().unwrap_or(0).div_ceil(16) * 2,
            arguments: parameter_kinds(t, method_type).into_iter().zip(storages).collect(),
            results: if has_buffer { Storage::read_all(t, results)? } else { Vec::new() },
            result_kind: t.non_null(method_type.field(t, known().method_type.result))?.mirrored(t).kind,
            is_critical: !needs_transition,
            resets_float_mode: vm().options.flags.restore_mxcsr,
        };
        Ok(Box::into_raw(Box::new(plan)).expose_provenance() as i64)
    }

    fn freeDowncallStub0(t, plan: i64) -> bool {
        // SAFETY: the library passes what `makeDowncallStub` returned, once its entry point is unreachable.
        drop(unsafe { Box::from_raw(plan as *mut Plan) });
        Ok(true)
    }
}

pub const LINKER: crate::builtins::Table = (NATIVE_LINKER_CLASS, &[("linkToNative", link_to_native)]);

/// The last argument is the `NativeEntryPoint`.
fn link_to_native(t: &mut Thread, arguments: Arguments) -> Result<Value> {
    let method = arguments.0.interpreted().method;
    let entry_point = t.non_null(arguments.handle(usize::from(method.argument_slots) - 1))?;
    let offset = t.non_null(Plan::field())?;
    let address = entry_point.read(t, offset);
    // SAFETY: the entry point is reachable from the frame, so its plan is alive.
    let plan = unsafe { &*(address as *const Plan) };
    plan.count_call(method);
    let (mut registers, mut captured_state, mut slot) = (Registers::default(), 0, 0);
    let mut stack: SmallVec<[u64; 8]> = smallvec![0; plan.stack_words];
    for &(kind, storage) in &plan.arguments {
        let bits = match kind {
            Kind::Reference => {
                arguments.handle(slot).map_or(0, |array| array.get(t).address() as u64) + arguments.bits(slot + 1)
            }
            Kind::Int => arguments.bits(slot) as i32 as u64,
            _ => arguments.bits(slot),
        };
        slot += kind.slots();
        match storage {
            // Parts of a structure fill their word from its start.
            Storage::Stack { offset, bytes } => {
                stack[offset / 8] |= (bits & u64::MAX >> (64 - 8 * bytes)) << (offset % 8 * 8)
            }
            Storage::CapturedState => captured_state = bits,
            _ => storage.register(&mut registers).into_iter().for_each(|register| *register = bits),
        }
    }
    let buffer = Storage::RETURN_BUFFER.register(&mut registers).map_or(0, |address| *address) as *mut u64;
    // SAFETY: the library has arranged the arguments, and passes room for `errno` and for the results.
    let mut call = || unsafe {
        x64::call(&mut registers, stack.as_ptr(), stack.len());
        (captured_state as *mut i32).as_mut().into_iter().for_each(|errno| *errno = *libc::__errno_location());
        for (storage, position) in buffer_positions(&plan.results) {
            storage.register(&mut registers).inspect(|result| buffer.add(position).write_unaligned(**result));
        }
    };
    if plan.is_critical {
        call();
    } else {
        t.natively(call);
    }
    if plan.resets_float_mode {
        float_mode::reset();
    }
    let bits = Storage::of_result(plan.result_kind).register(&mut registers).map_or(0, |result| *result);
    // SAFETY: a foreign result is never a reference.
    Ok(unsafe { Value::from_bits(t, plan.result_kind, bits) })
}
