//! The code cache, and what the runtime needs to know about compiled code in order to walk through its frames.
//!
//! A block starts with a header that points to its description. A table with an entry for each segment of the region
//! leads from any address to its block in two loads, without a lock.

use super::code_region::{self, SEGMENT};
use super::free_space::FreeSpace;
use super::{Activation, Frame, Variable};
use crate::continuations::FrozenMark;
use crate::events::{self, Kind, Report};
use crate::threads::World;
use crate::{Class, Method, Thread};
use rjava_arch::assembler::Assembler;
use rjava_arch::stance::{Note, Stance};
use rjava_arch::stubs::Transfer;
use rjava_heap::{Ref, Slot};
use rjava_locks::{Mutex, rank};
use std::any::Any;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering};

/// Every `frame` below is stopped at one of this code's return addresses: `frame.pc()`.
pub trait CompiledCode: Any + Sync {
    /// One of the frame's methods, and the cursor for the one that it is inlined in. The innermost has cursor 0.
    fn activation(&self, frame: Frame, cursor: u32) -> (Activation, Option<u32>);

    /// The methods in progress, innermost first, at any address: as exactly as the tables tell, and fit for a signal
    /// handler. `has_called` says that the address is a return address.
    fn activations_near(&self, pc: usize, has_called: bool, visit: &mut dyn FnMut(Activation));

    /// Every reference that the frame will use again, each once.
    fn visit_roots(&self, frame: Frame, visit: &mut dyn FnMut(&Slot));

    /// An exception is pending in the frame, which is the thread's anchor. Returns where to go on, with `rbp` and `rsp`
    /// taken from the anchor, or `None` to have the frame's locks released and the frame popped.
    fn catch(&self, t: &mut Thread, frame: Frame) -> Option<Transfer>;

    /// No new activation starts, and each frame goes on in the interpreter as soon as control returns to it.
    fn discard(&'static self, world: &World);

    /// The bits of a local, for [`Frame::variable`]. `None` for an object that was never allocated.
    fn variable(&self, frame: Frame, _depth: usize, slot: usize) -> Option<u64> {
        Some(frame.read(slot))
    }

    /// The code is discarded. Keeps a local's new value until the frame is rebuilt, unless that has the shared layout.
    fn defer_write(&self, _frame: Frame, _depth: usize, _slot: usize, _value: Variable<'_>) -> bool {
        false
    }

    /// Classes that must stay loaded while the code has a frame, besides those of its activations.
    fn unloadable_classes(&self) -> &[&'static Class] {
        &[]
    }

    /// Which activation took each lock, oldest first. Without this, all belong to the innermost.
    fn locks(&self, _frame: Frame) -> Option<Vec<InlinedLock>> {
        None
    }

    /// [`Frame::refers_to`], for code whose roots do not tell.
    fn inlined_refers_to(&self, _frame: Frame, _depth: usize, _object: Ref) -> Option<bool> {
        None
    }

    /// Code can be freed while its classes stay.
    fn frozen_mark(&self) -> &FrozenMark;

    /// For dumps and crash reports.
    fn is_optimized(&self) -> bool {
        false
    }

    /// The outermost method.
    fn compiled_method(&self) -> &'static Method;

    /// Each place where a frame can stop, ascending.
    fn positions(&self) -> Vec<Position>;
}

pub struct Position {
    /// A return address.
    pub pc: usize,
    /// Innermost first.
    pub activations: Vec<Activation>,
}

/// A piece of installed code. It is valid until the next safepoint.
#[derive(Clone, Copy)]
pub struct Block {
    pub start: usize,
    pub length: usize,
    pub content: Content,
}

#[derive(Clone, Copy)]
pub enum Content {
    Compiled(&'static dyn CompiledCode),
    /// It does a method's work without a frame.
    Entry(&'static Method),
    Stub(&'static str),
}

impl Block {
    /// `None` for a stub.
    pub fn method(self) -> Option<&'static Method> {
        match self.content {
            Content::Compiled(code) => Some(code.compiled_method()),
            Content::Entry(method) => Some(method),
            Content::Stub(_) => None,
        }
    }

    fn is_dead(self) -> bool {
        let mentioned = if let Content::Compiled(code) = self.content { code.unloadable_classes() } else { &[] };
        mentioned.iter().copied().chain(self.method().map(Method::version)).any(|class| class.domain.is_dead())
    }
}

pub struct InlinedLock {
    /// How many levels out from the innermost inlined method.
    pub depth: usize,
    pub kind: LockKind,
}

pub enum LockKind {
    /// The frame's next entry on the lock stack.
    Taken,
    /// Not taken, because no other thread can see the object or this one holds it already.
    Eliminated(Ref),
    /// Not taken, and the object was never allocated.
    ScalarReplaced(&'static Class),
}

pub use rjava_arch::patching::CALL_BYTES;
/// Kept back from methods, for the stubs that are made on demand.
const STUB_RESERVE: usize = 1 << 20;
/// Also the alignment of code.
const HEADER_BYTES: usize = 32;

#[derive(Clone, Copy)]
struct Header {
    content: Content,
    length: u32,
    /// It goes when some class is unloaded.
    is_unloadable: bool,
    /// How many of a stub's notes end the block.
    notes: u16,
}

impl Header {
    fn block_bytes(self) -> usize {
        block_bytes(self.length, self.notes.into())
    }

    fn block(self, start: usize) -> Block {
        Block { start, length: self.length as usize, content: self.content }
    }
}

const _: () = assert!(size_of::<Header>() <= HEADER_BYTES);

/// In offsets from the start of the region.
static FREE: Mutex<rank::Leaf, FreeSpace> = Mutex::new(FreeSpace::new(0..code_region::BYTES));
static USED: AtomicUsize = AtomicUsize::new(0);
static UNLOADABLE: AtomicUsize = AtomicUsize::new(0);
/// The offset up to which there has ever been code.
static HIGHEST_TOP: AtomicUsize = AtomicUsize::new(0);
static FREED_BLOCKS: AtomicU32 = AtomicU32::new(0);
static HAS_REFUSED: AtomicBool = AtomicBool::new(false);

/// Places the code at a multiple of 32, and keeps what `describe` makes of that address. `None` if the cache is full.
pub fn install<C: CompiledCode>(
    code: &mut Assembler,
    describe: impl FnOnce(usize, &Assembler) -> C,
) -> Option<&'static C> {
    let placed = if has_room_for(code) { place(code, STUB_RESERVE) } else { None };
    let Some(start) = placed else {
        HAS_REFUSED.store(true, Ordering::Relaxed);
        return None;
    };
    let description: &'static C = Box::leak(Box::new(describe(start, code)));
    let is_unloadable =
        !description.unloadable_classes().is_empty() || !description.compiled_method().version().domain.permanent;
    publish(start, Header { content: Content::Compiled(description), length: code.offset(), is_unloadable, notes: 0 });
    Some(description)
}

/// Whether a method's code is within the limit. If not, it counts as refused.
pub fn has_room_for(code: &Assembler) -> bool {
    let has_room = used_bytes() + block_bytes(code.offset(), 0) <= limit();
    if !has_room {
        HAS_REFUSED.store(true, Ordering::Relaxed);
    }
    has_room
}

/// For code that has no frame for a stack walk to meet.
pub fn install_stub(code: &mut Assembler, content: Content) -> Option<usize> {
    let start = place(code, 0)?;
    publish(start, Header { content, length: code.offset(), is_unloadable: false, notes: code.notes().len() as u16 });
    Some(start)
}

fn place(code: &mut Assembler, spared: usize) -> Option<usize> {
    let (notes, bytes) = (code.notes(), block_bytes(code.offset(), code.notes().len()));
    let offset = FREE.lock().take(bytes, spared)?;
    if code_region::commit(offset + bytes + spared).is_err() {
        FREE.lock().give_back(offset..offset + bytes);
        return None;
    }
    let block = code_region::start() + offset;
    // SAFETY: the block is mapped, unused, and has room for them at its end.
    unsafe { ((block + bytes) as *mut Note).sub(notes.len()).copy_from_nonoverlapping(notes.as_ptr(), notes.len()) };
    let start = block + HEADER_BYTES;
    let finished = code.finish(start);
    // SAFETY: the block is mapped, unused, and large enough for header and code.
    unsafe { std::ptr::copy_nonoverlapping(finished.as_ptr(), start as *mut u8, finished.len()) };
    Some(start)
}

fn publish(start: usize, header: Header) {
    let (block, bytes) = (start - HEADER_BYTES, header.block_bytes());
    // SAFETY: the block is new, so nobody else looks at its header yet.
    unsafe { (block as *mut Header).write(header) };
    segments(block, bytes).iter().for_each(|entry| entry.store(block as u32, Ordering::Release));
    USED.fetch_add(bytes, Ordering::Relaxed);
    HIGHEST_TOP.fetch_max(block + bytes - code_region::start(), Ordering::Relaxed);
    if header.is_unloadable {
        UNLOADABLE.fetch_add(bytes, Ordering::Relaxed);
    }
    if events::is_wanted(if matches!(header.content, Content::Stub(_)) { Kind::StubLoad } else { Kind::CodeLoad }) {
        let block = header.block(start);
        events::report(if block.method().is_some() { Report::CodeLoad { block } } else { Report::StubLoad { block } });
    }
}

fn block_bytes(length: u32, notes: usize) -> usize {
    (HEADER_BYTES + length as usize + 1 + notes * size_of::<Note>()).next_multiple_of(SEGMENT)
}

fn segments(block: usize, bytes: usize) -> &'static [AtomicU32] {
    &code_region::segments()[(block - code_region::start()) / SEGMENT..][..bytes / SEGMENT]
}

/// Frees the code that starts at `start`, and drops its description.
///
/// # Safety
/// No thread runs the code or can reach it, and nothing uses the description any more.
pub unsafe fn free(start: usize) {
    let block = start - HEADER_BYTES;
    // SAFETY: `publish` wrote the header.
    let header = unsafe { (block as *const Header).read() };
    let bytes = header.block_bytes();
    if events::is_wanted(Kind::CodeUnload)
        && let Some(method) = header.block(start).method()
    {
        events::report(Report::CodeUnload { method, start });
    }
    segments(block, bytes).iter().for_each(|entry| entry.store(0, Ordering::Relaxed));
    if let Content::Compiled(description) = header.content {
        // SAFETY: `install` leaked it, and the caller gives it up.
        drop(unsafe { Box::from_raw(std::ptr::from_ref(description).cast_mut()) });
    }
    if header.is_unloadable {
        UNLOADABLE.fetch_sub(bytes, Ordering::Relaxed);
    }
    USED.fetch_sub(bytes, Ordering::Relaxed);
    let offset = block - code_region::start();
    let mut free = FREE.lock();
    free.give_back(offset..offset + bytes);
    FREED_BLOCKS.fetch_add(1, Ordering::Relaxed);
    drop(free);
    HAS_REFUSED.store(false, Ordering::Relaxed);
}

/// Writes a call of `target`, [`CALL_BYTES`] long, over the code at a return address.
///
/// # Safety
/// Those bytes belong to one piece of code, which will never again run any of them as they were.
pub unsafe fn patch_call(_: &World, at: usize, target: usize) {
    // SAFETY: by the caller's word, and no thread runs meanwhile.
    unsafe { rjava_arch::patching::write_call(at, target) };
}

/// [`Compiler::discard`](crate::hooks::Compiler::discard), which under `-Xint` only makes the change.
pub fn discard(
    t: &mut Thread,
    affected: &dyn Fn(&'static Method) -> bool,
    change: &mut dyn FnMut(&mut Thread, &World),
) {
    if let Some(compiler) = crate::vm().hooks.compiler {
        return compiler.discard(t, affected, change);
    }
    let world = t.stop_the_world("Deoptimize");
    change(t, &world);
}

/// The description of the live code that contains `pc`. Safe to call in a signal handler.
#[inline]
pub fn at(pc: usize) -> Option<&'static dyn CompiledCode> {
    if let Content::Compiled(description) = header_at(pc)?.content { Some(description) } else { None }
}

/// Any live code that contains `pc`. Safe to call in a signal handler.
pub fn block_at(pc: usize) -> Option<Block> {
    header_at(pc).map(|header| header.block(std::ptr::from_ref(header).addr() + HEADER_BYTES))
}

/// `None` outside generated code. Safe to call in a signal handler.
pub(super) fn stance_at(pc: usize) -> Option<Stance> {
    let header = header_at(pc)?;
    let block = std::ptr::from_ref(header).addr();
    let (start, end, notes) = (block + HEADER_BYTES, block + header.block_bytes(), usize::from(header.notes));
    let offset = pc.checked_sub(start)?;
    if let Content::Compiled(_) = header.content {
        // SAFETY: `place` has filled the block, and it lasts while a thread runs it.
        let code = unsafe { std::slice::from_raw_parts(start as *const u8, header.length as usize) };
        return Some(Stance::in_method(code, offset));
    }
    // SAFETY: as above.
    Some(Stance::in_stub(unsafe { std::slice::from_raw_parts((end as *const Note).sub(notes), notes) }, offset))
}

/// All code but that of dead classes, by address.
pub fn blocks(_: &World) -> impl Iterator<Item = Block> {
    let addresses = (code_region::start()..code_region::start() + committed_bytes()).step_by(SEGMENT);
    let all = addresses.filter_map(|address| block_at(address).filter(|block| block.start == address + HEADER_BYTES));
    all.filter(|block| !block.is_dead())
}

#[inline]
fn header_at(pc: usize) -> Option<&'static Header> {
    let block = code_region::segments().get(pc.wrapping_sub(code_region::start()) / SEGMENT)?.load(Ordering::Acquire);
    // SAFETY: an entry is 0 or the address of a header.
    unsafe { (block as usize as *const Header).as_ref() }
}

pub fn used_bytes() -> usize {
    USED.load(Ordering::Relaxed)
}

/// The part of it that goes when classes are unloaded.
pub fn unloadable_bytes() -> usize {
    UNLOADABLE.load(Ordering::Relaxed)
}

pub fn committed_bytes() -> usize {
    HIGHEST_TOP.load(Ordering::Relaxed)
}

/// No method is compiled that would bring the use beyond this.
pub fn limit() -> usize {
    (crate::vm().options.flags.reserved_code_cache_size as usize).min(code_region::BYTES - STUB_RESERVE)
}

/// A method's code has been refused, and nothing has been freed since.
pub fn has_refused() -> bool {
    HAS_REFUSED.load(Ordering::Relaxed)
}

/// Changes whenever there is new room, and before other code takes it.
pub fn freed_blocks() -> u32 {
    FREED_BLOCKS.load(Ordering::Relaxed)
}
