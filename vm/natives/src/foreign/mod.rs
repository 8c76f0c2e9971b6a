//! The VM's share of `java.lang.foreign`: moving values between Java and the places that the library has chosen.
//!
//! The library works out the C calling convention. What it calls a stub is here a plan, which one trampoline follows.
//! A downcall that is warm gets [machine code](crate::stubs) of its own.

pub mod downcall;
pub mod incubator;
pub mod upcall;
mod x64;

use rjava_classfile::Kind;
use rjava_runtime::Exception::Internal;
use rjava_runtime::{Handle, Result, Thread, known, throw};
use x64::Registers;

/// A `VMStorage`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Storage {
    /// By its number in an instruction.
    Integer(usize),
    Vector(usize),
    Stack {
        offset: usize,
        bytes: usize,
    },
    /// Where to put `errno`.
    CapturedState,
    /// The offset that follows an array, for a pointer into it.
    OffsetIntoPrevious,
}

impl Storage {
    const RAX: Storage = Storage::Integer(0);
    const XMM0: Storage = Storage::Vector(0);
    /// The library leaves the places of these two to the VM. Neither register passes a C argument.
    pub const TARGET: Storage = Storage::Integer(10);
    pub const RETURN_BUFFER: Storage = Storage::Integer(11);

    fn read_all(t: &mut Thread, array: Handle) -> Result<Vec<Storage>> {
        (0..array.length(t)).map(|index| Storage::read(t, array.element(t, index))).collect()
    }

    fn read(t: &mut Thread, storage: Option<Handle>) -> Result<Storage> {
        let Some(storage) = storage else { return Ok(Storage::OffsetIntoPrevious) };
        let class = storage.class(t);
        let (kind, size) = (t.field_offset::<u8>(class, "type")?, t.field_offset::<i16>(class, "segmentMaskOrSize")?);
        let index = t.field_offset::<u32>(class, "indexOrOffset")?;
        match (storage.read(t, kind), storage.read(t, index) as usize) {
            (0, number @ ..16) => Ok(Storage::Integer(number)),
            (1, number @ ..8) => Ok(Storage::Vector(number)),
            (3, offset) => Ok(Storage::Stack { offset, bytes: usize::from(storage.read(t, size) as u16).min(8) }),
            (4, 0) => Ok(Storage::TARGET),
            (4, 1) => Ok(Storage::RETURN_BUFFER),
            (4, 2) => Ok(Storage::CapturedState),
            (kind, index) => throw!(t, Internal, "a foreign call cannot use storage {index} of type {kind}"),
        }
    }

    fn of_result(kind: Kind) -> Storage {
        if matches!(kind, Kind::Float | Kind::Double) { Storage::XMM0 } else { Storage::RAX }
    }

    #[inline]
    fn register(self, registers: &mut Registers) -> Option<&mut u64> {
        match self {
            Storage::Integer(number) => Some(&mut registers.integers[number]),
            Storage::Vector(number) => Some(&mut registers.vectors[number]),
            _ => None,
        }
    }
}

/// Results that take several registers pass through a buffer, in which a vector has two words.
#[inline]
pub(crate) fn buffer_positions(results: &[Storage]) -> impl Iterator<Item = (Storage, usize)> {
    results.iter().scan(0, |next, &storage| {
        Some((storage, std::mem::replace(next, *next + if matches!(storage, Storage::Vector(_)) { 2 } else { 1 })))
    })
}

/// Of a `MethodType`.
fn parameter_kinds(t: &Thread, method_type: Handle) -> Vec<Kind> {
    let classes = method_type.get(t).reference(known().method_type.parameters).into_iter();
    classes
        .flat_map(|array| (0..array.length()).filter_map(move |index| array.element(index)))
        .map(|it| it.mirrored().kind)
        .collect()
}
