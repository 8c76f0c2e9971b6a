//! `Unsafe`'s access to memory. The library vouches for each address: an offset into an object, or absolute if that is null.

use rjava_classfile::Kind;
use rjava_heap::{Ref, Slot, barrier, copy_elements};
use rjava_runtime::execution::Arguments;
use rjava_runtime::object::{Fence, Order};
use rjava_runtime::threads::yielding::{MOST_UNPOLLED_BYTES, Pieces};
use rjava_runtime::{Handle, Method, Result, Thread, Value};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

/// Valid until the next safepoint.
fn address(t: &Thread, base: Option<Handle>, offset: i64) -> *mut u8 {
    base.map_or(0, |base| base.get(t).address()).wrapping_add_signed(offset as isize) as *mut u8
}

/// Whether a range ends past the end of a mapped file. Each access there would fault on its own, which takes long.
///
/// # Safety
/// The range is mapped.
unsafe fn is_cut_short(t: &Thread, start: *const u8, bytes: i64) -> bool {
    // SAFETY: by the caller's word; the fault handler steps over the read.
    bytes > 4096 && (unsafe { start.add(bytes as usize - 1).read_volatile() }, t.has_memory_fault()).1
}

/// Every accessor starts with the receiver, the base and the offset; its values follow from this slot.
const FIRST_VALUE: usize = 4;

fn accessed(t: &Thread, arguments: Arguments) -> *mut u8 {
    address(t, arguments.handle(1), arguments.bits(2) as i64)
}

#[inline(always)]
fn get<const KIND: u8>(t: &mut Thread, arguments: Arguments, order: Order) -> Result<Value> {
    load(t, accessed(t, arguments), Kind::of(KIND), order)
}

/// Only a plain access may be unaligned, and then it need not be atomic.
#[inline(always)]
fn load(t: &mut Thread, from: *mut u8, kind: Kind, order: Order) -> Result<Value> {
    // SAFETY: by the library's word.
    unsafe {
        let bits = order.load(|| match kind.bytes() {
            bytes if !from.addr().is_multiple_of(bytes) => {
                let mut word = [0; 8];
                from.copy_to(word.as_mut_ptr(), bytes);
                u64::from_le_bytes(word)
            }
            1 => AtomicU8::from_ptr(from).load(Relaxed).into(),
            2 => AtomicU16::from_ptr(from.cast()).load(Relaxed).into(),
            4 => AtomicU32::from_ptr(from.cast()).load(Relaxed).into(),
            _ => AtomicU64::from_ptr(from.cast()).load(Relaxed),
        });
        Ok(if kind == Kind::Boolean { (bits != 0).into() } else { Value::from_bits(t, kind, bits) })
    }
}

#[inline(always)]
fn put<const KIND: u8>(t: &mut Thread, arguments: Arguments, order: Order) -> Result<Value> {
    store(accessed(t, arguments), Kind::of(KIND), order, arguments.bits(FIRST_VALUE))
}

#[inline(always)]
fn store(to: *mut u8, kind: Kind, order: Order, bits: u64) -> Result<Value> {
    // SAFETY: by the library's word.
    order.store(|| unsafe {
        match kind.bytes() {
            _ if kind == Kind::Reference => barrier::store(Slot::at(to.addr()), Ref::from_bits(bits as u32)),
            bytes if !to.addr().is_multiple_of(bytes) => to.copy_from(bits.to_le_bytes().as_ptr(), bytes),
            1 => AtomicU8::from_ptr(to).store(bits as u8, Relaxed),
            2 => AtomicU16::from_ptr(to.cast()).store(bits as u16, Relaxed),
            4 => AtomicU32::from_ptr(to.cast()).store(bits as u32, Relaxed),
            _ => AtomicU64::from_ptr(to.cast()).store(bits, Relaxed),
        }
    });
    Ok(Value::Void)
}

/// Volatile. Returns what was there, or whether that was as expected.
fn compare_and_swap<const KIND: u8, const RETURNS_OLD: bool>(t: &mut Thread, arguments: Arguments) -> Result<Value> {
    let (at, kind) = (accessed(t, arguments), Kind::of(KIND));
    let value = |slot| if kind == Kind::Long { arguments.bits(slot) } else { (arguments.bits(slot) as u32).into() };
    let (expected, new) = (value(FIRST_VALUE), value(FIRST_VALUE + kind.slots()));
    // SAFETY: by the library's word.
    unsafe {
        let old = match kind {
            Kind::Reference => {
                let [expected, new] = [expected, new].map(|bits| Ref::from_bits(bits as u32));
                Ref::encode(barrier::compare_and_exchange(Slot::at(at.addr()), expected, new)).into()
            }
            Kind::Long => {
                AtomicU64::from_ptr(at.cast()).compare_exchange(expected, new, SeqCst, SeqCst).unwrap_or_else(|old| old)
            }
            _ => {
                let outcome =
                    AtomicU32::from_ptr(at.cast()).compare_exchange(expected as u32, new as u32, SeqCst, SeqCst);
                outcome.unwrap_or_else(|old| old).into()
            }
        };
        Ok(if RETURNS_OLD { Value::from_bits(t, kind, old) } else { (old == expected).into() })
    }
}

macro_rules! accessors {
    ($($name:literal $kind:literal),*; $($atomic_name:literal $atomic_kind:literal),*) => {
        pub(super) const ACCESSORS: super::Table = ("jdk/internal/misc/Unsafe", &[
            $(
                (concat!("get", $name), |t, it| get::<$kind>(t, it, Order::Plain)),
                (concat!("get", $name, "Volatile"), |t, it| get::<$kind>(t, it, Order::Volatile)),
                (concat!("put", $name), |t, it| put::<$kind>(t, it, Order::Plain)),
                (concat!("put", $name, "Volatile"), |t, it| put::<$kind>(t, it, Order::Volatile)),
            )*
            $(
                (concat!("put", $atomic_name, "Release"), |t, it| put::<$atomic_kind>(t, it, Order::Release)),
                (concat!("compareAndSet", $atomic_name), compare_and_swap::<$atomic_kind, false>),
                (concat!("compareAndExchange", $atomic_name), compare_and_swap::<$atomic_kind, true>),
            )*
        ]);
    };
}

accessors!(
    "Reference" b'L', "Int" b'I', "Long" b'J', "Boolean" b'Z', "Byte" b'B', "Char" b'C', "Short" b'S', "Float" b'F', "Double" b'D';
    "Reference" b'L', "Int" b'I', "Long" b'J'
);

macro_rules! absolute_accessors {
    ($($name:literal $kind:literal),*) => {
        /// The overloads of JDK 8 that take an address alone.
        pub(super) const ABSOLUTE_ACCESSORS: super::Table = (ACCESSORS.0, &[$(
            (concat!("get", $name), |t, it| load(t, it.bits(1) as *mut u8, Kind::of($kind), Order::Plain)),
            (concat!("put", $name), |_, it| store(it.bits(1) as *mut u8, Kind::of($kind), Order::Plain, it.bits(3))),
        )*]);
    };
}

absolute_accessors!("Int" b'I', "Long" b'J', "Address" b'J', "Byte" b'B', "Char" b'C', "Short" b'S', "Float" b'F', "Double" b'D');

builtins! {
    BITS = "java/nio/Bits";

    fn copySwapMemory0(t, source: Option<Handle>, from: i64, target: Option<Handle>, to: i64, bytes: i64, element: i64) {
        copy_swapping(t, (source, from), (target, to), bytes, element)
    }
}

/// A base and an offset.
type Place = (Option<Handle>, i64);

/// Has `copy` do each piece, from one address to another and with a multiple of eight bytes unless it is the last.
#[inline]
fn copy_in_pieces(t: &mut Thread, from: Place, to: Place, bytes: i64, copy: impl Fn(*mut u8, *mut u8, usize)) {
    let addresses = |t: &Thread, start: usize| [from, to].map(|(base, at)| address(t, base, at).wrapping_add(start));
    let [from, to] = addresses(t, 0);
    // SAFETY: by the library's word.
    if unsafe { !is_cut_short(t, from, bytes) && !is_cut_short(t, to, bytes) } {
        t.in_pieces(Pieces::new(bytes as usize, MOST_UNPOLLED_BYTES).copying(from.addr(), to.addr()), |t, piece| {
            let [from, to] = addresses(t, piece.start);
            copy(from, to, piece.len());
        });
    }
}

fn copy_swapping(t: &mut Thread, from: Place, to: Place, bytes: i64, element: i64) -> Result<()> {
    copy_in_pieces(t, from, to, bytes, |from, to, bytes| {
        // SAFETY: by the library's word.
        let copy = unsafe {
            std::ptr::copy(from, to, bytes);
            std::slice::from_raw_parts_mut(to, bytes)
        };
        match element {
            2 => copy.as_chunks_mut::<2>().0.iter_mut().for_each(|it| it.reverse()),
            4 => copy.as_chunks_mut::<4>().0.iter_mut().for_each(|it| it.reverse()),
            _ => copy.as_chunks_mut::<8>().0.iter_mut().for_each(|it| it.reverse()),
        }
    });
    Ok(())
}

/// The function that does the work of a native which takes one `long` after its receiver, and needs no frame. It may
/// answer [`DECLINED`], which leaves the call to the native.
pub(crate) fn leaf(method: &Method) -> Option<*const ()> {
    match method.library_name().0 {
        _ if method.class().library_name() != BLOCKS.0 => None,
        b"allocateMemory0" => Some(allocate as _),
        b"freeMemory0" => Some(free_if_small as _),
        _ => None,
    }
}

/// No block has this address.
pub(crate) const DECLINED: i32 = -1;

extern "C" fn allocate(bytes: i64) -> i64 {
    // SAFETY: any size may be asked for.
    unsafe { libc::malloc(bytes as usize) as i64 }
}

/// The system takes long to get back the pages of a large block.
///
/// # Safety
/// The address is 0, or came from [`allocate`] or [`reallocate`].
unsafe extern "C" fn free_if_small(address: i64) -> i64 {
    // SAFETY: by the caller's word.
    unsafe {
        if libc::malloc_usable_size(address as *mut _) > MOST_UNPOLLED_BYTES {
            return DECLINED.into();
        }
        libc::free(address as *mut _);
    }
    0
}

/// # Safety
/// As for [`free_if_small`].
pub(super) unsafe fn reallocate(t: &mut Thread, address: i64, bytes: usize) -> i64 {
    // SAFETY: by the caller's word.
    t.blocking(|| unsafe { libc::realloc(address as *mut _, bytes) } as i64)
}

builtins! {
    BLOCKS = "jdk/internal/misc/Unsafe";

    fn allocateMemory0(t, this: (), bytes: i64) -> i64 {
        Ok(allocate(bytes))
    }

    fn reallocateMemory0(t, this: (), address: i64, bytes: i64) -> i64 {
        // SAFETY: by the library's word, the address came from `allocateMemory0`.
        Ok(unsafe { reallocate(t, address, bytes as usize) })
    }

    fn freeMemory0(t, this: (), address: i64) {
        // SAFETY: by the library's word.
        t.blocking(|| unsafe { libc::free(address as *mut _) });
        Ok(())
    }

    fn setMemory0(t, this: (), base: Option<Handle>, offset: i64, bytes: i64, value: i8) {
        // SAFETY: by the library's word.
        if unsafe { !is_cut_short(t, address(t, base, offset), bytes) } {
            t.in_pieces(Pieces::new(bytes as usize, MOST_UNPOLLED_BYTES), |t, piece| {
                // SAFETY: as above.
                unsafe { address(t, base, offset).add(piece.start).write_bytes(value as u8, piece.len()) };
            });
        }
        Ok(())
    }

    fn copyMemory0(t, this: (), source: Option<Handle>, from: i64, target: Option<Handle>, to: i64, bytes: i64) {
        copy_in_pieces(t, (source, from), (target, to), bytes, |from, to, bytes| {
            let shift = (from.addr() | to.addr() | bytes | 8).trailing_zeros();
            // SAFETY: by the library's word; all three numbers have that alignment.
            unsafe { copy_elements(from, to, bytes, shift as u8) };
        });
        Ok(())
    }

    fn copySwapMemory0(t, this: (), source: Option<Handle>, from: i64, target: Option<Handle>, to: i64, bytes: i64, element: i64) {
        copy_swapping(t, (source, from), (target, to), bytes, element)
    }

    fn loadFence(t) {
        Fence::Acquire.run();
        Ok(())
    }

    fn storeFence(t) {
        Fence::Release.run();
        Ok(())
    }

    fn fullFence(t) {
        Fence::Full.run();
        Ok(())
    }
}
