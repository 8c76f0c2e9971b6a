//! The events of compiled methods and stubs, which tell profilers what lies at an address.
//!
//! Code comes and goes under the compilers' locks and in pauses, so all that an event needs is copied there and then.

use super::{EventType, Word, deferred, send, send_to};
use crate::capabilities::Capability;
use crate::error::Error;
use crate::ids::{MethodId, identity_id};
use rjava_runtime::events::{self, Kind};
use rjava_runtime::execution::code::{self, Block, Content, Position};
use rjava_runtime::meta::Domain;
use rjava_runtime::{Method, Thread, vm};
use std::ffi::{CString, c_void};

functions! {
    fn GenerateEvents(env, t; number: i32) {
        let wants_methods = number == EventType::CompiledMethodLoad as i32;
        if wants_methods {
            env.needs(Capability::GenerateCompiledMethodLoadEvents)?;
        } else if number != EventType::DynamicCodeGenerated as i32 {
            return Err(Error::IllegalArgument);
        }
        let world = t.stop_the_world("GenerateEvents");
        let blocks = code::blocks(&world).filter(|block| block.method().is_some() == wants_methods);
        let arrivals: Vec<Arrival> = blocks.map(Arrival::of).collect();
        drop(world);
        for arrival in arrivals {
            arrival.with_words(|event, words| send_to(t, env, event, words));
        }
        Ok(())
    }
}

/// The interpreter's stubs are older than any agent.
pub(crate) fn announce_first_stubs() {
    if let Some(block) = code::block_at(vm().stubs.interpreter_entry).filter(|_| events::is_wanted(Kind::StubLoad)) {
        loaded(block);
    }
}

pub(super) fn loaded(block: Block) {
    let arrival = Arrival::of(block);
    deferred::defer(move |t: &mut Thread| arrival.with_words(|event, words| send(t, event, words)));
}

/// The method may be gone by the time that agents hear of it.
pub(super) fn unloaded(method: &'static Method, start: usize) {
    let id = identity_id(method).addr();
    deferred::defer(move |t: &mut Thread| send(t, EventType::CompiledMethodUnload, &[id.into(), start.into()]));
}

/// New code. The classes of its methods stay loaded for as long as this lasts.
struct Arrival {
    start: usize,
    length: usize,
    subject: Subject,
    pinned: Vec<&'static Domain>,
}

enum Subject {
    Stub(&'static str),
    /// All methods are identities.
    Method(&'static Method, Vec<Position>),
}

impl Arrival {
    fn of(Block { start, length, content }: Block) -> Arrival {
        let (method, mut positions) = match content {
            Content::Stub(name) => return Arrival { start, length, subject: Subject::Stub(name), pinned: Vec::new() },
            Content::Entry(method) => (method, Vec::new()),
            Content::Compiled(code) => (code.compiled_method(), code.positions()),
        };
        let mut pinned = vec![method.class().domain];
        for activation in positions.iter_mut().flat_map(|position| &mut position.activations) {
            activation.method = activation.method.identity();
            if !pinned.contains(&activation.method.class().domain) {
                pinned.push(activation.method.class().domain);
            }
        }
        pinned.iter().for_each(|domain| domain.pin());
        Arrival { start, length, subject: Subject::Method(method.identity(), positions), pinned }
    }

    fn with_words(&self, send: impl FnOnce(EventType, &[Word])) {
        match &self.subject {
            Subject::Stub(name) => {
                let name = CString::new(*name).expect("a plain name");
                let words = [Word::address(name.as_ptr()), self.start.into(), self.length.into()];
                send(EventType::DynamicCodeGenerated, &words);
            }
            Subject::Method(method, positions) => {
                let (map, stacks) = (self.location_map(positions), Stacks::of(positions));
                let map_address = if map.is_empty() { Word::Bits(0) } else { Word::address(map.as_ptr()) };
                stacks.with_record(|record| {
                    let [length, start, entries] = [self.length, self.start, map.len()].map(Word::from);
                    let words = [
                        Word::address(identity_id(method)),
                        length,
                        start,
                        entries,
                        map_address,
                        Word::address(record),
                    ];
                    send(EventType::CompiledMethodLoad, &words);
                });
            }
        }
    }

    /// The code that leads up to a return address belongs to the instruction that makes the call.
    fn location_map(&self, positions: &[Position]) -> Vec<MapEntry> {
        let starts = std::iter::once(self.start).chain(positions.iter().map(|position| position.pc));
        let outermost = positions.iter().map(|position| position.activations.last().expect("a method").bci);
        let mut map: Vec<_> = starts.zip(outermost).map(|(start, bci)| MapEntry { start, bci: bci.into() }).collect();
        map.dedup_by_key(|entry| entry.bci);
        map
    }
}

impl Drop for Arrival {
    fn drop(&mut self) {
        self.pinned.iter().for_each(|domain| domain.unpin());
    }
}

/// `jvmtiAddrLocationMap`.
#[repr(C)]
struct MapEntry {
    start: usize,
    bci: i64,
}

/// `jvmtiCompiledMethodLoadInlineRecord`, from `jvmticmlr.h`.
#[repr(C)]
struct InlineRecord {
    kind: i32,
    major_version: i32,
    minor_version: i32,
    next: *const c_void,
    count: i32,
    stacks: *const StackInfo,
}

const INLINE_INFO: i32 = 2;

/// `PCStackInfo`.
#[repr(C)]
struct StackInfo {
    pc: usize,
    depth: i32,
    methods: *const MethodId,
    bcis: *const u32,
}

/// For each position its address, and its methods and bcis, innermost first.
struct Stacks(Vec<(usize, Vec<MethodId>, Vec<u32>)>);

impl Stacks {
    fn of(positions: &[Position]) -> Stacks {
        let stack = |position: &Position| {
            let (methods, bcis) = position.activations.iter().map(|it| (identity_id(it.method), it.bci)).unzip();
            (position.pc, methods, bcis)
        };
        Stacks(positions.iter().map(stack).collect())
    }

    fn with_record(&self, action: impl FnOnce(*const InlineRecord)) {
        let mut stacks = Vec::new();
        for (pc, methods, bcis) in &self.0 {
            stacks.push(StackInfo {
                pc: *pc,
                depth: bcis.len() as i32,
                methods: methods.as_ptr(),
                bcis: bcis.as_ptr(),
            });
        }
        action(&InlineRecord {
            kind: INLINE_INFO,
            major_version: 1,
            minor_version: 0,
            next: std::ptr::null(),
            count: stacks.len() as i32,
            stacks: stacks.as_ptr(),
        });
    }
}
