//! Interface calls and tests in constant time.
//!
//! Each interface that optimized code asks about has a table, indexed by a hash of a class's address. An entry holds a
//! class and its answer: one more than the address of its methods for the interface, or 0 if it does not implement it.
//! A class that misses searches its itables. Only now and then does it take the entry over, so that threads with
//! different classes do not fight over the cache line.

use super::emitter::Emitter;
use rjava_arch::assembler::{Alu, Assembler, Label, Shift};
use rjava_arch::convention::{METHOD, TURN};
use rjava_arch::operand::{Width::*, *};
use rjava_compiler::{emit, log, member};
use rjava_heap::header::CLASS_WORD_MASK;
use rjava_locks::{Mutex, rank};
use rjava_runtime::Class;
use rjava_runtime::execution::code;
use rjava_runtime::meta::{Itable, address_of};
use rjava_runtime::purge::{self, Purge};
use rustc_hash::FxHashMap;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const ENTRIES: usize = 256;

#[derive(Clone, Copy)]
pub(super) struct Table {
    entries: &'static [AtomicU64],
    /// Replaces the class in `rax` by its answer, tests that, and keeps all other registers.
    search: usize,
}

static TABLES: LazyLock<Mutex<rank::InterfaceTables, FxHashMap<&'static Class, Table>>> = LazyLock::new(Mutex::default);

/// Comes after the code that mentions dead classes has been freed.
pub fn purge_dead_classes() -> Purge {
    let purge_table = |(interface, table): (&'static Class, Table)| {
        table.entries.iter().for_each(|entry| entry.store(0, Relaxed));
        if interface.domain.is_dead() {
            TABLES.lock().remove(interface);
            // SAFETY: only that code called the stub.
            unsafe { code::free(table.search) };
        }
    };
    purge::each_key(|| TABLES.lock().iter().map(|(&interface, &table)| (interface, table)).collect(), purge_table)
}

/// `None` if the code cache is full.
pub(super) fn table_of(interface: &'static Class) -> Option<Table> {
    let mut tables = TABLES.lock();
    if !tables.contains_key(interface) {
        let entries = interface.domain.store_all((0..ENTRIES).map(|_| AtomicU64::new(0)));
        let mut a = search(interface, entries);
        let search = code::install_stub(&mut a, code::Content::Stub("itable stub"))?;
        log::name_code(search..search + a.offset() as usize, format_args!("search for {interface} [Stub]"));
        tables.insert(interface, Table { entries, search });
    }
    tables.get(interface).copied()
}

fn entry_for(a: &mut Assembler, class: Reg, entries: &[AtomicU64], scratch: Reg) -> Mem {
    a.imul_imm(W32, scratch, class, (0x9e37_79b9_u32 >> CLASS_WORD_MASK.trailing_zeros()) as i32 | 1);
    a.shift_imm(Shift::Shr, W32, scratch, 32 - ENTRIES.ilog2() as u8);
    Mem::scaled(scratch, 3, entries.as_ptr().addr() as i32)
}

fn search(interface: &Class, entries: &[AtomicU64]) -> Assembler {
    let (mut a, saved) = (Assembler::new(), [RCX, RDX, RBX]);
    let (missing, taken) = (a.label(), a.label());
    saved.into_iter().for_each(|register| a.push(register));
    a.mov(W32, RCX, RAX);
    a.mov_imm(RBX, 0);
    emit::search_itables(&mut a, RCX, RDX, missing, |a, held| {
        a.alu_imm(Alu::Cmp, W32, held, address_of(interface) as i32)
    });
    a.mov(W32, RBX, member!(RCX, Itable, methods));
    a.alu_imm(Alu::Add, W32, RBX, 1);
    a.bind(missing);
    a.alu_imm(Alu::Add, W8, TURN, 8);
    a.skip_if(Cond::AboveOrEqual, taken);
    let entry = entry_for(&mut a, RAX, entries, RDX);
    a.mov(W32, RCX, RBX);
    a.shift_imm(Shift::Shl, W64, RCX, 32);
    a.alu(Alu::Or, W64, RCX, RAX);
    a.store(W64, entry, RCX);
    a.bind(taken);
    a.mov(W32, RAX, RBX);
    a.test(W32, RAX, RAX);
    saved.into_iter().rev().for_each(|register| a.pop(register));
    a.ret();
    a
}

impl Emitter<'_, '_> {
    /// Leaves in `rax` the answer for the class of an object, with the zero flag set if it is 0.
    pub(super) fn ask_interface(&mut self, class: Reg, Table { entries, search }: Table) {
        let answered = self.a.label();
        let miss = self.defer(move |e| {
            e.a.mov(W32, RAX, class);
            e.a.call(search);
            e.a.jump(answered);
        });
        let entry = entry_for(&mut self.a, class, entries, RAX);
        self.a.mov(W64, RAX, entry);
        self.a.alu(Alu::Cmp, W32, class, RAX);
        self.a.jump_if(Cond::NotEqual, miss);
        self.a.shift_imm(Shift::Shr, W64, RAX, 32);
        self.a.bind(answered);
    }

    /// Replaces the class in `METHOD` by the method that it selects. Goes to `slow` if that is not known.
    pub(super) fn select_by_interface(&mut self, interface: &'static Class, index: u16, slow: Label) {
        let Some(table) = table_of(interface) else {
            return emit::select_by_itable(&mut self.a, METHOD, interface, index, RAX, slow);
        };
        self.ask_interface(METHOD, table);
        self.a.jump_if(Cond::Equal, slow);
        self.a.mov(W32, METHOD, Mem::at(RAX, 4 * i32::from(index) - 1));
        self.a.test(W32, METHOD, METHOD);
        self.a.jump_if(Cond::Equal, slow);
    }
}
