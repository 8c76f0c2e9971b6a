//! Random graphs: their text must come back as it is, before and after each step, and damaged text must do no harm.

use super::{NoVm, Pipeline, STEPS, run_step};
use crate::editor::{Check, Editor, Effects};
use crate::ir::parse::{VOCABULARY, parse};
use crate::ir::*;

const SEEDS: u64 = 300;

#[test]
fn printed_graphs_are_read_back() {
    for seed in 0..SEEDS {
        let mut host = NoVm::default();
        let mut pipeline = Pipeline::new(random_graph(seed), &mut host);
        for step in ["folding"].into_iter().chain(STEPS) {
            run_step(&mut pipeline, step).unwrap();
            let text = pipeline.graph.to_string();
            let copy = parse(&text).unwrap_or_else(|fault| panic!("seed {seed}, after {step}: {fault}\n{text}"));
            assert_eq!(copy.check(), Ok(()), "seed {seed}, after {step}:\n{text}");
            assert_eq!(copy.to_string(), text, "seed {seed}, after {step}");
        }
    }
}

#[test]
fn damaged_text_is_read_or_refused() {
    let mut refused = 0;
    for seed in 0..SEEDS {
        let (text, mut dice) = (random_graph(seed).to_string().into_bytes(), Dice(seed));
        for _ in 0..10 {
            let (mut damaged, at) = (text.clone(), dice.below(text.len()));
            match dice.below(3) {
                0 => damaged[at] = dice.pick(&text),
                1 => _ = damaged.drain(at..text.len().min(at + 1 + dice.below(40))),
                _ => damaged.insert(at, dice.pick(b"0123456789()[]{}@ \n")),
            }
            refused += u64::from(parse(str::from_utf8(&damaged).unwrap()).is_err());
        }
    }
    assert!(refused > 5 * SEEDS, "only {refused} were refused");
}

struct Dice(u64);

impl Dice {
    fn below(&mut self, end: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % end
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }
}

fn random_graph(seed: u64) -> Graph {
    let mut host = NoVm::default();
    let mut e = Editor::new(Tables::default(), 0, &mut host);
    let stamps = [Stamp::of(Ty::Int), Stamp::range(0, 99), cell_stamp(), cell_stamp(), Stamp::exactly(class("[I"))];
    let types = [Ty::Int, Ty::Int, Ty::Ref, Ty::Ref, Ty::Ref];
    let slots = std::array::from_fn(|slot| e.add(Op::Parameter(slot as u16), types[slot], &[], None, stamps[slot]));
    let mut writer = Writer { e, dice: Dice(seed), slots };
    let state = writer.state();
    writer.e.effect(Op::EntryPoll, &[], Some(state));
    writer.statements(3);
    let result = writer.number();
    writer.e.end(Op::Return, &[result], None);
    writer.e.graph
}

fn class(name: &str) -> &'static rjava_runtime::Class {
    VOCABULARY.class(name).unwrap()
}

fn cell_stamp() -> Stamp {
    Stamp::instance_of(class("Cell")).and(Stamp::NOT_NULL)
}

struct Writer<'c> {
    e: Editor<'c, NoVm>,
    dice: Dice,
    /// Two ints, two cells and an array.
    slots: [Id; 5],
}

impl Writer<'_> {
    fn statements(&mut self, depth: usize) {
        for _ in 0..1 + self.dice.below(4) {
            if self.e.is_reachable() {
                self.statement(depth);
            }
        }
    }

    fn statement(&mut self, depth: usize) {
        let (number, cell, zero, state) = (self.number(), self.cell(), self.e.int(0), self.state());
        let (slot, field) =
            (self.dice.below(2), |index: usize| Access::field(&class("Cell").fields()[index], Mode::Plain));
        match self.dice.below(if depth == 0 { 9 } else { 13 }) {
            0 => {
                let (op, other) =
                    (self.dice.pick(&[Binary::Add, Binary::Mul, Binary::Xor, Binary::Shl]), self.number());
                self.slots[slot] = self.e.binary(op, number, other);
            }
            1 => self.slots[slot] = self.e.load(field(slot), cell, zero, None, Stamp::of(Ty::Int)),
            2 => _ = self.e.store(field(slot), [cell, zero, number], None),
            3 => _ = self.e.store(field(2), [cell, zero, self.slots[2 + slot]], None),
            4 | 5 => {
                let (op, stamp) = (Op::New(class("Cell")), Stamp::exactly(class("Cell")));
                self.slots[2 + slot] = self.e.add(op, Ty::Ref, &[], Some(state), stamp);
            }
            6 => self.e.effect(Op::Call(Callee::Direct(VOCABULARY.method())), &[cell], Some(state)),
            7 => {
                self.e.effect(Op::Lock, &[cell], Some(state));
                self.e.effect(Op::Unlock, &[cell], None);
            }
            8 => {
                let length = self.e.property(Op::Length, self.slots[4]);
                let trap = Trap { reason: Reason::RangeCheck, method: VOCABULARY.method(), bci: 0 };
                self.e.guard(Check(Test::Below.holds(), number, length), trap, state);
                self.e.store(Access::element(rjava_classfile::Kind::Int), [self.slots[4], number, number], None);
            }
            9 | 10 => self.choice(number, depth),
            _ => self.counted_loop(number, depth),
        }
    }

    fn choice(&mut self, tested: Id, depth: usize) {
        let (check, odds) = (Check(Test::Less.holds(), tested, self.number()), self.dice.pick(&[0.01, 0.5, 0.9]));
        let (before, mut paths, mut ends) = (self.slots, Vec::new(), Vec::new());
        for path in self.e.branch(check, odds).into_iter().flatten() {
            self.e.resume(path);
            self.slots = before;
            let state = self.state();
            self.e.effect(Op::Checkpoint, &[], Some(state));
            self.statements(depth - 1);
            ends.extend(self.e.is_reachable().then_some(self.slots));
            paths.extend(self.e.leave());
        }
        self.e.merge(paths);
        for slot in (0..self.slots.len()).filter(|_| !ends.is_empty()) {
            self.slots[slot] = self.e.phi(&ends.iter().map(|slots| slots[slot]).collect::<Vec<_>>());
        }
    }

    fn counted_loop(&mut self, limit: Id, depth: usize) {
        let (header, start) = (self.e.open_loop(&Effects::unknown()), self.e.int(0));
        let counter = self.e.graph.add_phi(header, Ty::Int, &[start]);
        self.slots = self.slots.map(|value| self.e.graph.add_phi(header, self.e.graph[value].ty, &[value]));
        let (at_header, state) = (self.slots, self.state());
        self.e.effect(Op::Poll, &[], Some(state));
        let [body, exit] = self.e.branch(Check(Test::Less.holds(), counter, limit), 0.98);
        if let Some(body) = body {
            self.e.resume(body);
            self.slots[0] = counter;
            self.statements(depth - 1);
            let next = self.e.binary_with(Binary::Add, counter, self.dice.pick(&[1, 1, 3]));
            self.e.close_loop(header, &[&[next], &self.slots[..]].concat());
        }
        self.slots = at_header;
        self.e.merge(exit.into_iter().collect());
    }

    fn number(&mut self) -> Id {
        let constant = self.e.int(self.dice.pick(&[0, 1, 3, 40]));
        self.dice.pick(&[self.slots[0], self.slots[1], constant])
    }

    fn cell(&mut self) -> Id {
        self.slots[2 + self.dice.below(2)]
    }

    fn state(&mut self) -> StateId {
        let at = Position { method: VOCABULARY.method(), bci: self.dice.below(99) as u32, locks: 0, nested_locks: 0 };
        self.e.graph.add_state(State { part: Part::Frame(at), values: self.slots.to_vec(), parent: None })
    }
}
