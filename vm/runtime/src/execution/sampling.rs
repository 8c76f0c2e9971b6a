//! Reading a thread's stack in one of its own signal handlers, at whatever instruction it was interrupted.
//!
//! In generated code the [`Stance`] leads to the youngest frame. Anywhere else the anchor does, since every way out of
//! generated code sets it. Profilers make up registers in the hope of a better trace, so each address is checked before
//! it is read. Nothing here locks, allocates or changes a frame: those that are frozen are read where they lie.

use super::{Activation, Frame, code};
use crate::{JavaThread, Method, vm};
use rjava_arch::convention::{Anchor, DISPLACED_RETURN_OFFSET, FRAME_HEADER_OFFSET, FrameHeader};
use rjava_arch::stance::Stance;
use rjava_arch::stubs::SAVED_ANCHOR_OFFSET;
use std::ops::Range;
use std::sync::atomic::Ordering::Acquire;

/// What the kernel leaves alone below `rsp`.
const RED_ZONE: usize = 128;

#[derive(Clone, Copy)]
pub struct Registers {
    pub pc: usize,
    pub stack_pointer: usize,
    pub frame_pointer: usize,
}

/// Why there is no trace.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Obstacle {
    /// A pause may be moving or thawing its frozen frames.
    Pause,
    Deoptimization,
    /// The registers or the anchor lead to no frame.
    Lost,
}

/// Gives the activations, innermost first, for as long as `visit` returns true.
///
/// # Safety
/// The thread is the calling one. Without registers, it is not in generated code.
pub unsafe fn sample(
    thread: &JavaThread,
    registers: Option<Registers>,
    visit: &mut dyn FnMut(Activation) -> bool,
) -> Result<(), Obstacle> {
    let (low, high) = thread.details.stack.get();
    let here = std::ptr::from_ref(&registers).addr();
    let lowest = registers.map_or(here, |it| it.stack_pointer.saturating_sub(RED_ZONE));
    // Below the handler's own frame, a first thread's stack may not be mapped.
    let stack = lowest.max(if (low..high).contains(&here) { here } else { low })..high;
    let mut walk = Walk { thread, stack, visit, wants_more: true };
    if thread.details.barrier.get().is_none() {
        return walk.all(registers);
    }
    thread.undisturbed(|| walk.all(registers)).unwrap_or(Err(Obstacle::Pause))
}

struct Walk<'a> {
    thread: &'a JavaThread,
    /// The part that is in use.
    stack: Range<usize>,
    visit: &'a mut dyn FnMut(Activation) -> bool,
    wants_more: bool,
}

impl Walk<'_> {
    fn all(&mut self, registers: Option<Registers>) -> Result<(), Obstacle> {
        let mut next = match self.thread.details.thawing_below.load(Acquire) {
            0 => self.youngest(registers)?,
            bottom => self.caller_of(bottom)?,
        };
        while next.frame != 0 && self.wants_more {
            let pc = self.return_address(next)?;
            // Frames lie ever higher, which ends the walk whatever it reads.
            self.stack.start = next.return_slot + 8;
            next = if pc == vm().stubs.upcall_return {
                self.before_upcall(next.frame)?
            } else if pc == vm().stubs.frozen_caller {
                self.frozen(next)?;
                self.caller_of(next.frame)?
            } else if code::at(pc).is_none() && code::stance_at(pc) == Some(Stance::Called) {
                // One stub has called another.
                Anchor { return_slot: next.return_slot + 8, ..next }
            } else {
                self.frame(pc, next.frame, self.stack.clone())?;
                self.caller_of(next.frame)?
            };
        }
        Ok(())
    }

    /// Visits a frame that has made no call, and returns the youngest that has.
    fn youngest(&mut self, registers: Option<Registers>) -> Result<Anchor, Obstacle> {
        let anchor = self.thread.context.anchor.get();
        let Some(Registers { pc, stack_pointer, frame_pointer: base }) = registers else { return Ok(anchor) };
        let return_slot = match code::stance_at(pc).unwrap_or(Stance::Anchored) {
            Stance::Anchored => return Ok(anchor),
            Stance::Deoptimizing => return Err(Obstacle::Deoptimization),
            Stance::InUpcall => return self.before_upcall(base),
            Stance::Unsettled => return self.caller_of(base),
            Stance::Interpreted => {
                self.frame(vm().stubs.interpreter_running, base, self.stack.clone())?;
                return self.caller_of(base);
            }
            Stance::Compiled => {
                code::at(pc).ok_or(Obstacle::Lost)?.activations_near(pc, false, &mut |it| self.add(it));
                return self.caller_of(base);
            }
            Stance::Called => stack_pointer,
            Stance::Linking => stack_pointer.wrapping_add(8),
            Stance::Returned => stack_pointer.wrapping_sub(8),
        };
        // A compiled method that has no frame yet, or none any more, has nothing inlined in progress.
        if let Some(code) = code::at(pc) {
            let mut outermost = None;
            code.activations_near(pc, false, &mut |activation| outermost = Some(activation));
            outermost.into_iter().for_each(|activation| self.add(activation));
        }
        Ok(Anchor { frame: base, return_slot })
    }

    /// For a frame that lies in `memory`, and has called from `pc`.
    fn frame(&mut self, pc: usize, base: usize, memory: Range<usize>) -> Result<(), Obstacle> {
        // A word that is no return address may point into a block's header.
        if let Some(code) = code::at(pc).filter(|_| code::stance_at(pc).is_some()) {
            code.activations_near(pc, true, &mut |activation| self.add(activation));
            return Ok(());
        }
        let header = base.wrapping_add_signed(FRAME_HEADER_OFFSET as isize);
        let is_interpreted = pc == vm().stubs.interpreter_called || pc == vm().stubs.interpreter_running;
        if !is_interpreted || !memory.contains(&header) || base > memory.end || !base.is_multiple_of(8) {
            return Err(Obstacle::Lost);
        }
        // SAFETY: it lies in that memory, and any bits make a header.
        let FrameHeader { method, bci, .. } = unsafe { (header as *const FrameHeader).read_volatile() };
        // A linker is passed over, as in the other tiers, where it is a jump.
        Method::at(method).into_iter().for_each(|method| self.add(Activation { method, bci }));
        Ok(())
    }

    /// The frames that a barrier stands for. A continuation that is leaving has given them up already.
    fn frozen(&mut self, barrier: Anchor) -> Result<(), Obstacle> {
        let thread = self.thread;
        if thread.details.barrier.get().map(Frame::anchor) != Some(barrier) {
            return Ok(());
        }
        for (pc, base, memory) in thread.frozen_frames_in_place() {
            if self.wants_more {
                self.frame(pc, base, memory)?;
            }
        }
        Ok(())
    }

    fn add(&mut self, activation: Activation) {
        self.wants_more = self.wants_more && (self.visit)(activation);
    }

    /// As [`Frame::pc`], but a collection may be moving the watermark meanwhile.
    fn return_address(&self, frame: Anchor) -> Result<usize, Obstacle> {
        let half = |address: usize| self.word(address & !4).map(|word| (word >> (8 * (address & 4))) as u32 as usize);
        let pc = half(frame.return_slot)?;
        if pc != vm().stubs.settled_caller {
            return Ok(pc);
        }
        match half(frame.frame.wrapping_add(DISPLACED_RETURN_OFFSET))? {
            0 => half(frame.return_slot),
            displaced => Ok(displaced),
        }
    }

    fn caller_of(&self, base: usize) -> Result<Anchor, Obstacle> {
        Ok(Anchor { frame: self.word(base)?, return_slot: base + 8 })
    }

    fn before_upcall(&self, base: usize) -> Result<Anchor, Obstacle> {
        let saved = base.wrapping_add_signed(SAVED_ANCHOR_OFFSET);
        Ok(Anchor { frame: self.word(saved)?, return_slot: self.word(saved + 8)? })
    }

    fn word(&self, address: usize) -> Result<usize, Obstacle> {
        if !self.stack.contains(&address) || !address.is_multiple_of(8) {
            return Err(Obstacle::Lost);
        }
        // SAFETY: it is a word of this thread's stack.
        Ok(unsafe { (address as *const usize).read_volatile() })
    }
}
