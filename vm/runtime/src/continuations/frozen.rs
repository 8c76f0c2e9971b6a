//! Frames away from a stack. They hold no address of it but the frame links and the tags of their locks.
//!
//! ```text
//! words        the four counts of `Layout`, the stack from the top frame's return address to the bottom frame's base
//!              (links relative to its start), each reference's offset, each lock's tag (relative too)
//! references   the frames' references, the locked objects, and a mirror of each class that could be unloaded
//! ```

use super::shapes::with_shapes;
use super::{Pause, Pinned, Switch, is_bottom, library};
use crate::execution::{Activation, Frame};
use crate::threads::lock_stack::{Entry, RECURSIVE, UNFRAMED};
use crate::{Class, FieldOffset, Handle, Obj, Result, Thread, Thrown, known, vm};
use rjava_arch::convention::Anchor;
use rjava_classfile::Kind;
use rjava_heap::Slot;
use smallvec::SmallVec;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static HAS_EVER_FROZEN: AtomicBool = AtomicBool::new(false);

/// If so, compiled code may have frames that no stack shows.
pub fn has_ever_frozen() -> bool {
    HAS_EVER_FROZEN.load(Relaxed)
}

struct Layout<'t> {
    /// Of the top frame's base.
    top_offset: usize,
    stack: &'t [usize],
    reference_offsets: &'t [usize],
    lock_tags: &'t [usize],
}

const COUNTS: usize = 4;

impl<'t> Layout<'t> {
    fn of(chunk: Obj<'t>) -> Layout<'t> {
        // SAFETY: only freezing writes the array, which cannot happen while the frames are frozen.
        let words: &[usize] = unsafe { chunk.reference(library().words).expect("a frozen chunk").settled_elements() };
        let (&[top_offset, stack, references, locks], rest) = words.split_first_chunk::<COUNTS>().expect("the counts");
        let ((stack, rest), tags) = (rest.split_at(stack), references..references + locks);
        Layout { top_offset, stack, reference_offsets: &rest[..references], lock_tags: &rest[tags] }
    }

    /// # Safety
    /// There is room for the stack at `start`.
    unsafe fn unpack(&self, start: usize) -> Frame {
        let mut offset = self.top_offset;
        // SAFETY: by the caller's word; links lie within the stack.
        unsafe {
            std::ptr::copy_nonoverlapping(self.stack.as_ptr(), start as *mut usize, self.stack.len());
            while let Some(&next) = self.stack.get(offset / 8) {
                *((start + offset) as *mut usize) = start + next;
                offset = next;
            }
            Frame::from_anchor(Anchor { frame: start + self.top_offset, return_slot: start })
        }
    }
}

pub(super) fn stack_bytes(chunk: Obj<'_>) -> usize {
    size_of_val(Layout::of(chunk).stack)
}

/// What there is to freeze.
pub(super) struct Survey {
    bottom: Frame,
    /// From the top frame's return slot.
    roots: SmallVec<[usize; 32]>,
    unloadable: SmallVec<[&'static Class; 4]>,
    locks: usize,
}

pub(super) fn survey(t: &Thread) -> std::result::Result<Survey, Pinned> {
    if t.details.pins.get() > 0 {
        return Err(Pinned::CriticalSection);
    }
    let (top, mut roots, mut unloadable) = (Frame::anchored(t), SmallVec::new(), SmallVec::new());
    let frame = with_shapes(|mut shapes| {
        let mut frame = top;
        while !frame.is_upcall() {
            let (shape, base) = (shapes.of(frame), frame.base() - top.anchor().return_slot);
            shape.references.iter().for_each(|&offset| roots.push(base.wrapping_add_signed(offset as isize)));
            shape.unloadable.iter().for_each(|&class| unloadable.push(class));
            if shape.is_bottom {
                return Ok(frame);
            }
            frame = frame.caller();
        }
        Err(Pinned::Native)
    })?;
    let is_inside = |entry: &Entry| (entry.owner().wrapping_sub(top.lock_tag()) as usize) <= frame.base() - top.base();
    let locks = t.locks.entries().rev().take_while(is_inside).count();
    let outer = || t.locks.entries().take(t.locks.count() - locks);
    let is_shared = |entry: Entry| entry.tag & RECURSIVE != 0 && outer().any(|other| other.object == entry.object);
    let can_move =
        locks == 0 || vm().contract().monitors_unmount && !t.locks.entries_from(outer().len()).any(is_shared);
    if !can_move || outer().next_back().is_some_and(|entry| entry.owner() == UNFRAMED) {
        return Err(Pinned::Monitor);
    }
    Ok(Survey { bottom: frame, roots, unloadable, locks })
}

/// The frames have been copied, and are still on the stack. No safepoint may come before `leave` or `discard`.
pub(super) struct Frozen {
    pub chunk: Handle,
    bottom: Frame,
    locks: usize,
}

impl Frozen {
    pub fn leave(self, t: &Thread) -> Thrown {
        t.locks.forget_newest(self.locks);
        t.switch(Switch::Leave(self.bottom), self.chunk)
    }

    pub fn discard(self, t: &Thread) {
        empty(self.chunk.get(t));
    }
}

/// The arrays are kept for the next time.
fn empty(chunk: Obj<'_>) {
    chunk.write(library().chunk_top, 0u32);
    if let Some(references) = chunk.reference(library().references) {
        references.clear_references();
    }
}

impl Thread {
    pub(super) fn freeze(&mut self, pause: Pause) -> Result<std::result::Result<Frozen, Pinned>> {
        let Some(chunk) = self.current_chunk().map(|chunk| self.handle(chunk)) else { return Ok(Err(Pinned::Native)) };
        let Survey { bottom, roots, unloadable, locks } = match survey(self) {
            Ok(survey) => survey,
            Err(reason) => return Ok(Err(reason)),
        };
        if !has_ever_frozen() {
            HAS_EVER_FROZEN.store(true, Relaxed);
        }
        let top = Frame::anchored(self);
        let start = top.anchor().return_slot;
        let stack_words = (bottom.base() - start) / 8;
        let words = self.array_of_at_least(
            chunk,
            library().words,
            known().primitive(Kind::Long),
            COUNTS + stack_words + roots.len() + locks,
        )?;
        let references = self.array_of_at_least(
            chunk,
            library().references,
            known().object.class,
            roots.len() + locks + unloadable.len(),
        )?;

        let (words, references) = (words.get(self), references.get(self));
        let entries = self.locks.entries_from(self.locks.count() - locks);
        // SAFETY: nothing else uses the chunk's array meanwhile, and the frames lie above the running Rust code.
        let (words, frames) = unsafe {
            let words = std::slice::from_raw_parts_mut(words.data().cast::<usize>(), words.length());
            (words, std::slice::from_raw_parts(start as *const usize, stack_words))
        };
        let (counts, rest) = words.split_at_mut(COUNTS);
        let (stack, rest) = rest.split_at_mut(stack_words);
        let (offsets, tags) = rest.split_at_mut(roots.len());
        counts.copy_from_slice(&[top.base() - start, stack_words, roots.len(), locks]);
        stack.copy_from_slice(frames);
        offsets.copy_from_slice(&roots);
        let mut link = top.base() - start;
        while let Some(next) = stack.get_mut(link / 8) {
            *next -= start;
            link = *next;
        }
        tags.iter_mut()
            .zip(entries.clone())
            .for_each(|(tag, entry)| *tag = entry.tag.wrapping_sub(start as u32) as usize);

        // SAFETY: the survey found a reference at each offset.
        let of_frames = roots.iter().map(|offset| self.load(unsafe { Slot::at(start + offset) }));
        // SAFETY: collections keep the lock stack current.
        let of_locks = entries.map(|entry| entry.object.map(|raw| unsafe { Obj::from_raw(raw) }));
        let of_classes = unloadable.iter().map(|class| self.load(&class.mirror));
        references.set_references(0..references.length(), of_frames.chain(of_locks).chain(of_classes));
        chunk.write(self, library().chunk_top, 1u32);
        pause.store(chunk.get(self));
        Ok(Ok(Frozen { chunk, bottom, locks }))
    }

    fn array_of_at_least(
        &mut self,
        chunk: Handle,
        field: FieldOffset,
        component: &'static Class,
        length: usize,
    ) -> Result<Handle> {
        if let Some(array) = chunk.field(self, field).filter(|array| array.length(self) >= length) {
            return Ok(array);
        }
        self.new_array(component, length).inspect(|&array| chunk.set_field(self, field, array))
    }
}

/// Puts the frames and their locks back, makes the top one the anchor, and returns it.
///
/// # Safety
/// The thread's stack is unused for [`stack_bytes`] below `bottom`, which is the base of a frame.
pub(super) unsafe fn thaw(t: &Thread, chunk: Obj<'_>, bottom: usize) -> Frame {
    // SAFETY: by the caller's word.
    let top = unsafe { restore(chunk, bottom - stack_bytes(chunk), |entry| t.locks.push(entry)) };
    empty(chunk);
    t.context.anchor.set(top.anchor());
    top
}

/// Writes the frames with their current references, hands out their locks, oldest first, and returns the top frame.
///
/// # Safety
/// There is room for [`stack_bytes`] at `start`.
#[inline]
unsafe fn restore(chunk: Obj<'_>, start: usize, mut add_lock: impl FnMut(Entry)) -> Frame {
    let (layout, references) = (Layout::of(chunk), chunk.reference(library().references).expect("a frozen chunk"));
    let mut objects = references.references().map(|object| object.map(Obj::raw));
    // SAFETY: by the caller's word; the offsets lie within the stack.
    let top = unsafe {
        let top = layout.unpack(start);
        layout
            .reference_offsets
            .iter()
            .zip(&mut objects)
            .for_each(|(offset, object)| Slot::at(start + offset).set(object));
        top
    };
    for (&tag, object) in layout.lock_tags.iter().zip(objects) {
        add_lock(Entry { object, tag: (tag as u32).wrapping_add(start as u32) });
    }
    top
}

/// `None` unless the continuation's frames are frozen.
pub(super) fn chunk_of(continuation: Obj<'_>) -> Option<Obj<'_>> {
    continuation.reference(super::LIBRARY.get()?.tail).filter(|chunk| chunk.read(library().chunk_top) != 0)
}

pub(super) fn locked_objects(chunk: Obj<'_>) -> impl Iterator<Item = Obj<'_>> {
    let (layout, references) = (Layout::of(chunk), chunk.reference(library().references).expect("a frozen chunk"));
    (layout.reference_offsets.len()..).take(layout.lock_tags.len()).filter_map(move |index| references.element(index))
}

/// Frozen frames, laid out as on a stack so that they can be walked. The collector does not know of them.
pub struct FrozenCopy<'t> {
    words: Vec<usize>,
    top: Frame,
    /// Oldest first.
    pub locks: Vec<Entry>,
    _until_a_safepoint: Obj<'t>,
}

impl<'t> FrozenCopy<'t> {
    pub(super) fn of(chunk: Obj<'t>) -> FrozenCopy<'t> {
        let (mut words, mut locks) = (vec![0usize; Layout::of(chunk).stack.len()], Vec::new());
        // SAFETY: the vector has that room.
        let top = unsafe { restore(chunk, words.as_mut_ptr().expose_provenance(), |entry| locks.push(entry)) };
        // No stack trace shows the frame of `doYield`.
        let top = if Pause::of(chunk) == Pause::Yielding { top.caller() } else { top };
        FrozenCopy { words, top, locks, _until_a_safepoint: chunk }
    }

    /// Youngest first. They are valid as long as the copy is.
    pub fn frames(&self) -> impl Iterator<Item = Frame> {
        let bottom = self.words.as_ptr_range().end.addr();
        std::iter::successors(Some(self.top), move |frame| (frame.base() != bottom).then(|| frame.caller()))
    }
}

/// The activations of a continuation that is not mounted, innermost first, without the bottom one.
pub fn frozen_activations(continuation: Obj<'_>) -> Vec<Activation> {
    let copy = chunk_of(continuation).map(FrozenCopy::of);
    let activations = copy.iter().flat_map(FrozenCopy::frames).flat_map(Frame::activations);
    activations.filter(|activation| !is_bottom(activation)).collect()
}
