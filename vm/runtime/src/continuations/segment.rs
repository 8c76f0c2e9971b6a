//! Frames away from a stack, and putting them back.
//!
//! A deep stack is frozen as a chain of segments, of which a mount thaws only the youngest; a [barrier](super::barrier)
//! stands in for the others. So a yield costs what has changed since the last.
//!
//! A segment is two arrays. Its frames hold no address of the stack but the links and the tags of their locks.
//!
//! ```text
//! references   the words, the next older segment, the frames' references, the locked objects, and whatever keeps the
//!              frames' classes and code from being freed
//! words        the counts of `Layout`, the stack from the top frame's return address to the oldest frame's link (links
//!              relative to its start), each reference's offset, each lock's tag (relative to the bottom)
//! ```

use crate::execution::Frame;
use crate::threads::lock_stack::Entry;
use crate::{Handle, Obj, Result, Thread, known};
use rjava_arch::convention::Anchor;
use rjava_classfile::Kind;
use rjava_heap::Slot;
use std::ops::Range;

/// Its array of references.
#[derive(Clone, Copy)]
pub(super) struct Segment<'t>(pub Obj<'t>);

/// Consecutive frames on the current thread's stack.
pub(super) struct Piece<'a> {
    pub top: Frame,
    /// The address after its last word.
    pub end: usize,
    /// The base of the continuation's bottom frame.
    pub bottom: usize,
    /// The addresses of its references.
    pub roots: &'a [usize],
    pub kept: &'a [Handle],
    /// Its entries on the thread's lock stack.
    pub locks: Range<usize>,
}

struct Layout<'t> {
    /// From the start of its stack to the continuation's bottom, in bytes.
    depth: usize,
    /// Of the top frame's base.
    top_offset: usize,
    stack: &'t [usize],
    reference_offsets: &'t [usize],
    lock_tags: &'t [usize],
}

const COUNTS: usize = 5;
const WORDS: usize = 0;
const OLDER: usize = 1;
const FIRST_REFERENCE: usize = 2;

impl Piece<'_> {
    fn start(&self) -> usize {
        self.top.anchor().return_slot
    }

    /// Copies the frames, into the arrays of `spare` if they have room.
    pub fn freeze(&self, t: &mut Thread, older: Option<Handle>, spare: Option<Handle>) -> Result<Handle> {
        let word_count = COUNTS + (self.end - self.start()) / 8 + self.roots.len() + self.locks.len();
        let reference_count = FIRST_REFERENCE + self.roots.len() + self.locks.len() + self.kept.len();
        let segment = match spare {
            Some(spare) if spare.length(t) >= reference_count => spare,
            _ => t.new_array(known().object.class, reference_count)?,
        };
        if segment.get(t).element(WORDS).is_none_or(|words| words.length() < word_count) {
            let words = t.new_array(known().primitive(Kind::Long), word_count)?;
            segment.set_element(t, WORDS, words);
        }
        // Those allocations may have collected.
        t.details.watermark.remove();
        self.write_words(t, Segment(segment.get(t)));
        self.write_references(t, Segment(segment.get(t)), older);
        Ok(segment)
    }

    fn locks<'t>(&self, t: &'t Thread) -> impl Iterator<Item = Entry> + use<'t> {
        self.locks.clone().map(|index| t.locks.get(index))
    }

    fn write_words(&self, t: &Thread, segment: Segment<'_>) {
        let (start, words) = (self.start(), segment.words());
        // SAFETY: nothing else uses the array yet, and the frames lie above the running Rust code.
        let (words, frames) = unsafe {
            let words = std::slice::from_raw_parts_mut(words.data().cast::<usize>(), words.length());
            (words, std::slice::from_raw_parts(start as *const usize, (self.end - start) / 8))
        };
        let (counts, rest) = words.split_at_mut(COUNTS);
        let (stack, rest) = rest.split_at_mut(frames.len());
        let (offsets, tags) = rest.split_at_mut(self.roots.len());
        let top_offset = self.top.base() - start;
        counts.copy_from_slice(&[self.bottom - start, top_offset, frames.len(), self.roots.len(), self.locks.len()]);
        stack.copy_from_slice(frames);
        let mut link = top_offset;
        // Reading the copy instead would wait for memory that is seldom in the cache.
        while let Some(&next) = frames.get(link / 8) {
            stack[link / 8] = next - start;
            link = next - start;
        }
        for (offset, address) in offsets.iter_mut().zip(self.roots) {
            *offset = address - start;
        }
        for (tag, entry) in tags.iter_mut().zip(self.locks(t)) {
            *tag = entry.tag.wrapping_sub(self.bottom as u32) as usize;
        }
    }

    fn write_references(&self, t: &Thread, segment: Segment<'_>, older: Option<Handle>) {
        // SAFETY: the survey found a reference at each address.
        let of_frames = self.roots.iter().map(|&address| t.load(unsafe { Slot::at(address) }));
        // SAFETY: collections keep the lock stack current.
        let of_locks = self.locks(t).map(|entry| entry.object.map(|raw| unsafe { Obj::from_raw(raw) }));
        let kept = self.kept.iter().map(|handle| Some(handle.get(t)));
        let objects = [older.map(|older| older.get(t))].into_iter().chain(of_frames).chain(of_locks).chain(kept);
        segment.0.set_references(OLDER..segment.0.length(), objects);
    }
}

impl<'t> Segment<'t> {
    #[inline]
    fn words(self) -> Obj<'t> {
        self.0.element(WORDS).expect("a segment's words")
    }

    #[inline(always)]
    fn layout(self) -> Layout<'t> {
        // SAFETY: only freezing writes the array, and not while a segment's frames are frozen.
        let words: &[usize] = unsafe { self.words().settled_elements() };
        let (counts, rest) = words.split_first_chunk::<COUNTS>().expect("the counts");
        let &[depth, top_offset, stack, references, locks] = counts;
        let (stack, rest) = rest.split_at(stack);
        let (reference_offsets, rest) = rest.split_at(references);
        Layout { depth, top_offset, stack, reference_offsets, lock_tags: &rest[..locks] }
    }

    /// The bytes of stack that it needs, with all older segments.
    pub fn depth(self) -> usize {
        self.layout().depth
    }

    /// Itself, and the older ones.
    fn chain(self) -> impl Iterator<Item = Segment<'t>> {
        std::iter::successors(Some(self), |segment| segment.older())
    }

    pub fn older(self) -> Option<Segment<'t>> {
        self.0.element(OLDER).map(Segment)
    }

    /// Its own two, and those of the older segments.
    pub fn arrays(self) -> impl Iterator<Item = Obj<'t>> {
        self.chain().flat_map(|segment| [Some(segment.0), segment.0.element(WORDS)]).flatten()
    }

    /// Its frames and all older ones, as they lie in the heap: each one's return address, its base, and the memory
    /// around it. Their references are stale.
    pub fn frames_in_place(self) -> impl Iterator<Item = (usize, usize, Range<usize>)> {
        self.chain().flat_map(|segment| {
            let Layout { stack, top_offset, .. } = segment.layout();
            let memory = stack.as_ptr().expose_provenance()..stack.as_ptr_range().end.addr();
            let caller = move |&(_, link): &(usize, usize)| Some((*stack.get(link / 8 + 1)?, stack[link / 8]));
            let frames = std::iter::successors(Some((stack[0], top_offset)), caller);
            frames.map(move |(pc, link)| (pc, memory.start + link, memory.clone()))
        })
    }

    /// What its frames and all older ones have locked, once for each entry.
    pub fn locked_objects(self) -> impl Iterator<Item = Obj<'t>> {
        self.chain().flat_map(|segment| segment.locks().map(|(object, _)| object))
    }

    /// Oldest first, each with its tag, which is relative to the continuation's bottom.
    fn locks(self) -> impl Iterator<Item = (Obj<'t>, u32)> {
        let layout = self.layout();
        let objects = self.0.references().skip(FIRST_REFERENCE + layout.reference_offsets.len());
        objects.zip(layout.lock_tags).map(|(object, &tag)| (object.expect("a locked object"), tag as u32))
    }

    /// Oldest first, for frames that have been thawed below `bottom`.
    pub fn lock_entries(self, bottom: usize) -> impl Iterator<Item = (Obj<'t>, u32)> {
        self.locks().map(move |(object, tag)| (object, tag.wrapping_add(bottom as u32)))
    }

    /// Where the next older segment starts.
    pub fn end(self, bottom: usize) -> usize {
        let layout = self.layout();
        bottom - layout.depth + size_of_val(layout.stack)
    }

    /// Lets go of everything but its words.
    pub fn forget_objects(self) {
        let words = self.0.element(WORDS);
        self.0.clear_references();
        self.0.set_element(WORDS, words);
    }

    /// Writes the frames with their current references, and returns the top one. If there is an older segment, the
    /// oldest frame has yet to be linked to it.
    ///
    /// # Safety
    /// The stack below `bottom` is this segment's, down to its [`depth`](Self::depth).
    #[inline]
    pub unsafe fn thaw(self, bottom: usize) -> Frame {
        let layout = self.layout();
        let start = bottom - layout.depth;
        let objects = self.0.references().skip(FIRST_REFERENCE);
        // SAFETY: by the caller's word. Links and offsets lie within the stack.
        unsafe {
            std::ptr::copy_nonoverlapping(layout.stack.as_ptr(), start as *mut usize, layout.stack.len());
            let mut link = layout.top_offset;
            while let Some(&next) = layout.stack.get(link / 8) {
                *((start + link) as *mut usize) = start + next;
                link = next;
            }
            for (offset, object) in layout.reference_offsets.iter().zip(objects) {
                Slot::at(start + offset).set(object.map(Obj::raw));
            }
            Frame::from_anchor(Anchor { frame: start + layout.top_offset, return_slot: start })
        }
    }
}

/// # Safety
/// The word below the return slot is a callee's frame link, or unused.
pub(super) unsafe fn link_callee_to(caller: Anchor) {
    // SAFETY: by the caller's word.
    unsafe { *(caller.return_slot as *mut usize).sub(1) = caller.frame };
}

/// Frozen frames, laid out as on a stack so that they can be walked. The collector does not know of them.
pub struct FrozenCopy<'t> {
    words: Vec<usize>,
    top: Frame,
    /// Those of one frame are in the order in which it took them.
    pub locks: Vec<Entry>,
    _until_a_safepoint: Segment<'t>,
}

impl<'t> FrozenCopy<'t> {
    pub(super) fn of(youngest: Segment<'t>, hides_top: bool) -> FrozenCopy<'t> {
        let mut words = vec![0; youngest.depth() / 8];
        let bottom = words.as_mut_ptr_range().end.expose_provenance();
        // SAFETY: the vector has that room, and each older segment follows a callee.
        let top = unsafe {
            let top = youngest.thaw(bottom);
            youngest.chain().skip(1).for_each(|older| link_callee_to(older.thaw(bottom).anchor()));
            top
        };
        let locks = youngest.chain().flat_map(|segment| segment.lock_entries(bottom));
        let locks = locks.map(|(object, tag)| Entry { object: Some(object.raw()), tag }).collect();
        FrozenCopy { words, top: if hides_top { top.caller() } else { top }, locks, _until_a_safepoint: youngest }
    }

    /// Youngest first. They are valid as long as the copy is.
    pub fn frames(&self) -> impl Iterator<Item = Frame> {
        let bottom = self.words.as_ptr_range().end.addr();
        std::iter::successors(Some(self.top), move |frame| (frame.base() != bottom).then(|| frame.caller()))
    }
}
