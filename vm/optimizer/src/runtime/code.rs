//! Installed optimized code, as the stack walker and the unwinder see it.

use super::hierarchy::Assumption;
use super::tables::{Action, Home, SideTables, Site, part};
use super::{deferred_writes, history, registry};
use crate::backend::stubs::{saved, stubs};
use crate::ir::{Part, Position, Reason, Trap};
use rjava_arch::stubs::Transfer;
use rjava_heap::{Ref, Slot};
use rjava_runtime::continuations::FrozenMark;
use rjava_runtime::events::{self, Kind};
use rjava_runtime::execution::code::{self, InlinedLock, LockKind};
use rjava_runtime::execution::debugging::reports_throws;
use rjava_runtime::execution::{Activation, CompiledCode, Frame, Variable};
use rjava_runtime::linking::pool::resolved_class;
use rjava_runtime::meta::LentRoot;
use rjava_runtime::threads::World;
use rjava_runtime::{Class, Method, Thread};
use std::any::Any;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub struct OptimizedCode {
    pub method: &'static Method,
    /// For on-stack replacement: the loop header where it is entered, and how many locks the frame holds there.
    pub loop_entry: Option<LoopEntry>,
    pub start: usize,
    pub bytes: usize,
    pub tables: SideTables,
    /// Its method, and all that it inlines or replaces by intrinsics.
    pub bodies: Box<[&'static Method]>,
    pub assumptions: Vec<Assumption>,
    pub call_sites: Vec<&'static Slot>,
    /// A class of each domain that it refers to and that can be unloaded.
    pub unloadable: Vec<&'static Class>,
    #[expect(dead_code, reason = "dropping the code returns them")]
    pub own_roots: Vec<LentRoot>,
    /// No new activation starts. Those that exist may go on, unless it is also invalid.
    pub retired: AtomicBool,
    pub invalid: AtomicBool,
    pub frozen_mark: FrozenMark,
    pub progress: crate::tiering::Progress,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct LoopEntry {
    pub bci: u32,
    pub locks: u8,
}

/// A frame of optimized code, at one of its sites.
#[derive(Clone, Copy)]
pub struct Stopped {
    pub code: &'static OptimizedCode,
    pub site: &'static Site,
    pub frame: Frame,
}

pub enum Value {
    Bits(u64),
    Virtual(u32),
}

impl OptimizedCode {
    pub fn at(pc: usize) -> Option<&'static OptimizedCode> {
        (code::at(pc)? as &dyn Any).downcast_ref()
    }

    pub fn site_at(&self, pc: usize) -> Option<&Site> {
        self.tables.site_at((pc - self.start) as u32)
    }

    fn site_of(&self, frame: Frame) -> &Site {
        self.site_at(frame.pc()).expect("a frame stops only at a site")
    }

    pub fn stopped(&'static self, frame: Frame) -> Stopped {
        Stopped { code: self, site: self.site_of(frame), frame }
    }

    pub fn is_invalid(&self) -> bool {
        self.invalid.load(Relaxed)
    }

    /// Only the interpreter notices the end of a method that has kept a stack overflow back.
    pub fn may_owe_overflow(&self, t: &Thread, site: &Site) -> bool {
        t.uses_reserved_stack() && self.tables.chain(site).any(|(part, _)| part.may_use_reserved_stack())
    }

    /// A speculation has failed, so the method will be compiled again without it.
    pub fn has_trapped(&self, trap: Trap) {
        match trap.reason {
            Reason::Unsupported => {}
            // The place is not blamed, since most callers of a library method copy little.
            Reason::LongCopy => {
                if history::note_long_copy(self.method) {
                    registry::retire(self);
                }
            }
            _ => {
                history::note_failure(trap);
                registry::retire(self);
            }
        }
    }

    /// Makes each activation leave as soon as it is returned to. Slow paths look at the flag; calls get a patch.
    pub fn invalidate(&self, world: &World) {
        self.invalid.store(true, Relaxed);
        let sites = self.tables.offsets.iter().zip(&self.tables.sites);
        for (&offset, _) in sites.filter(|(_, site)| matches!(site.action, Action::Call { .. })) {
            // SAFETY: from now on the code runs only from these return addresses, which are farther apart than the
            // patch is long.
            unsafe { code::patch_call(world, self.start + offset as usize, stubs().returned) };
        }
    }

    fn may_catch(&self, site: &Site, thrown: &'static Class) -> bool {
        self.tables.frames(site).any(|(at, _)| {
            let mut handlers = at.method.code().into_iter().flat_map(|code| code.handlers());
            let matches =
                |index| resolved_class(at.method.version(), index).is_none_or(|class| thrown.is_subtype_of(class));
            handlers.any(|handler| handler.covers(at.bci) && matches(handler.catch_type))
        })
    }

    fn addresses(&self, frame: Frame, site: &Site) -> impl Iterator<Item = *mut u64> {
        part(&self.tables.addresses, &site.addresses).iter().map(move |&place| match place {
            ..0 => frame.base().wrapping_add_signed(place as isize) as *mut u64,
            register => saved(frame, register as u8),
        })
    }

    fn value(&self, frame: Frame, site: &Site, home: u32) -> Value {
        match self.tables.homes[home as usize] {
            // SAFETY: the address is that of a saved register or of a slot of the frame.
            Home::Frame { slot } => Value::Bits(unsafe { *self.place_of(frame, site, home, slot) }),
            Home::Constant(bits) => Value::Bits(bits as u64),
            Home::Root(root) => Value::Bits(root.get().map_or(0, |raw| raw.bits().into())),
            Home::Virtual(index) => Value::Virtual(index),
        }
    }

    /// The value's saved register, or else its slot. A vector lies there whole.
    fn place_of(&self, frame: Frame, site: &Site, home: u32, slot: i32) -> *const u64 {
        match part(&self.tables.registers, &site.registers).iter().find(|it| it.home() == home) {
            Some(it) => saved(frame, it.register()),
            None => frame.base().wrapping_add_signed(slot as isize) as *const u64,
        }
    }
}

impl Stopped {
    /// Innermost first.
    pub fn frames(self) -> impl Iterator<Item = (Position, &'static [u32])> {
        self.code.tables.frames(self.site)
    }

    /// Arrays' addresses are references for as long as a slow path lasts, so the collector need not know of them.
    pub fn convert_addresses(self, convert: impl Fn(u64) -> u64) {
        // SAFETY: each place is a saved register or a slot of the frame.
        self.code.addresses(self.frame, self.site).for_each(|place| unsafe { *place = convert(*place) });
    }

    pub fn value(self, home: u32) -> Value {
        self.code.value(self.frame, self.site, home)
    }

    /// The first bytes of a value that is a vector of at least that size.
    pub fn vector(self, home: u32, bytes: usize) -> Vec<u8> {
        let Home::Frame { slot } = self.code.tables.homes[home as usize] else { unreachable!("no vector floats") };
        // SAFETY: the vector lies there whole.
        unsafe { std::slice::from_raw_parts(self.code.place_of(self.frame, self.site, home, slot).cast(), bytes) }
            .to_vec()
    }
}

impl CompiledCode for OptimizedCode {
    /// A later cursor is one more than the index of a link.
    fn activation(&self, frame: Frame, cursor: u32) -> (Activation, Option<u32>) {
        let (mut index, is_locking) = match cursor {
            0 => {
                let site = self.site_of(frame);
                (site.state, matches!(site.action, Action::Lock(_)))
            }
            _ => (Some(cursor - 1), false),
        };
        // The links of removed objects come before those of frames.
        loop {
            let link = &self.tables.links[index.expect("a state has a frame") as usize];
            index = link.parent;
            if let Part::Frame(Position { method, bci, .. }) = link.part {
                // The state of a `monitorenter` is the one after it.
                return (Activation { method, bci: bci.saturating_sub(is_locking.into()) }, index.map(|it| it + 1));
            }
        }
    }

    fn activations_near(&self, pc: usize, has_called: bool, visit: &mut dyn FnMut(Activation)) {
        let exact = self.site_at(pc).filter(|_| has_called).and_then(|site| site.state);
        let Some(state) = exact.or_else(|| self.tables.state_near((pc - self.start) as u32)) else {
            return visit(Activation { method: self.method, bci: 0 });
        };
        for link in self.tables.links_from(Some(state)) {
            if let Part::Frame(Position { method, bci, .. }) = link.part {
                visit(Activation { method, bci });
            }
        }
    }

    fn visit_roots(&self, frame: Frame, visit: &mut dyn FnMut(&Slot)) {
        let site = self.site_of(frame);
        let registers = part(&self.tables.registers, &site.registers).iter().filter(|it| it.is_reference());
        let slots =
            part(&self.tables.roots, &site.roots).iter().map(|&slot| frame.base().wrapping_add_signed(slot as isize));
        let arrays = self.addresses(frame, site).map(|place| place.addr());
        for address in registers.map(|it| saved(frame, it.register()).addr()).chain(slots).chain(arrays) {
            // SAFETY: the tables say that a reference lies there.
            visit(unsafe { Slot::at(address) });
        }
    }

    fn inlined_refers_to(&self, frame: Frame, depth: usize, object: Ref) -> Option<bool> {
        let site = self.site_of(frame);
        let (at, values) = self.tables.frames(site).nth(depth)?;
        let holds_it =
            |&home: &u32| matches!(self.value(frame, site, home), Value::Bits(bits) if bits as u32 == object.bits());
        Some(at.method.flow().at(at.bci)?.references().filter_map(|slot| values.get(slot)).any(holds_it))
    }

    fn discard(&'static self, world: &World) {
        if !self.is_invalid() {
            registry::discard(world, self);
        }
    }

    fn variable(&self, frame: Frame, depth: usize, slot: usize) -> Option<u64> {
        if let Some(written) = deferred_writes::find(frame, depth, slot) {
            return Some(written);
        }
        let site = self.site_of(frame);
        match self.value(frame, site, *self.tables.frames(site).nth(depth)?.1.get(slot)?) {
            Value::Bits(bits) => Some(bits),
            Value::Virtual(_) => None,
        }
    }

    fn defer_write(&self, frame: Frame, depth: usize, slot: usize, value: Variable<'_>) -> bool {
        deferred_writes::add(frame, depth, slot, value);
        true
    }

    fn frozen_mark(&self) -> &FrozenMark {
        &self.frozen_mark
    }

    fn is_optimized(&self) -> bool {
        true
    }

    fn compiled_method(&self) -> &'static Method {
        self.method
    }

    fn unloadable_classes(&self) -> &[&'static Class] {
        &self.unloadable
    }

    fn catch(&self, t: &mut Thread, frame: Frame) -> Option<Transfer> {
        let site = self.site_of(frame);
        if self.is_invalid() || self.may_owe_overflow(t, site) {
            return Some(Transfer { value: 0, target: stubs().unwinding });
        }
        let handler = if let Action::Call { handler, .. } = site.action { handler } else { None };
        // What compiled code gets and throws on would pass for a new exception.
        if (handler.is_none() || reports_throws()) && !self.may_catch(site, t.pending_exception()?.class()) {
            return None;
        }
        match handler {
            Some(handler) if !events::is_wanted(Kind::ExceptionCatch) => {
                let value = t.context.pending_exception.swap(0, Relaxed).into();
                return Some(Transfer { value, target: self.start + handler as usize });
            }
            Some(_) => {}
            None => {
                let (Position { method, bci, .. }, _) = self.tables.frames(site).next()?;
                self.has_trapped(Trap { reason: Reason::UnexpectedException, method, bci });
            }
        }
        Some(Transfer { value: 0, target: stubs().unwinding })
    }

    fn positions(&self) -> Vec<code::Position> {
        let position = |(&offset, site)| {
            let activations = self.tables.frames(site).map(|(at, _)| Activation { method: at.method, bci: at.bci });
            code::Position { pc: self.start + offset as usize, activations: activations.collect() }
        };
        self.tables
            .offsets
            .iter()
            .zip(&self.tables.sites)
            .filter(|(_, site)| site.state.is_some())
            .map(position)
            .collect()
    }

    fn locks(&self, frame: Frame) -> Option<Vec<InlinedLock>> {
        let site = self.site_of(frame);
        let mut locks = Vec::new();
        for (depth, (at, values)) in self.tables.frames(site).enumerate() {
            for (number, &home) in values[values.len() - usize::from(at.locks)..].iter().enumerate().rev() {
                let kind = match self.value(frame, site, home) {
                    Value::Virtual(index) => LockKind::ScalarReplaced(self.tables.objects[index as usize].class),
                    Value::Bits(bits) if at.nested_locks >> number & 1 != 0 => {
                        // SAFETY: a state's locks are objects, which collections keep current.
                        LockKind::Eliminated(unsafe { Ref::from_bits(bits as u32) }?)
                    }
                    Value::Bits(_) => LockKind::Taken,
                };
                locks.push(InlinedLock { depth, kind });
            }
        }
        locks.reverse();
        // The state of a lock is the one after it, but this one is still being waited for.
        locks.pop_if(|_| matches!(site.action, Action::Lock(_)));
        Some(locks)
    }
}
