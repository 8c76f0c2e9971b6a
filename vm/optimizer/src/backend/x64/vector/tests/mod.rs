//! Runs every recipe, for every set of instructions that this processor has, against a scalar model.

mod machine;
mod model;

use super::{Level, Recipe};
use crate::ir::{Binary, Lanes, Relation, Sign, Transfer, Ty, Unary, VectorOp};
use machine::{Classes, Data, Machine};
use model::{Bytes, INPUTS, bits_of, lane, real, set_lane};
use rjava_classfile::Kind;

const KINDS: [Kind; 6] = [Kind::Byte, Kind::Short, Kind::Int, Kind::Long, Kind::Float, Kind::Double];
const ALLOCATIONS: usize = 6;
const RUNS: usize = 12;

#[test]
fn operations_agree_with_the_model() {
    let (mut machine, mut random) = (Machine::new(), Random(1));
    for (level, l) in levels_and_lanes() {
        for op in operations(l) {
            let Some(recipe) = Recipe::of_operation(level, op, l) else { continue };
            let scalar_input = match op {
                VectorOp::Broadcast if !l.is_floating() => Some(0),
                VectorOp::MaskFromBits => Some(0),
                VectorOp::ShiftAll(_) => Some(1),
                _ => None,
            };
            let classes = Classes { scalar_input, scalar_output: matches!(op.ty(l), Ty::Int | Ty::Long) };
            for _ in 0..ALLOCATIONS {
                machine.install(&recipe, &classes, 0, &mut random);
                (0..RUNS).for_each(|_| check_operation(&machine, level, op, l, random.inputs(op, l)));
            }
        }
    }
}

fn check_operation(machine: &Machine, level: Level, op: VectorOp, l: Lanes, inputs: [Bytes; INPUTS]) {
    let mut data = Data { inputs, output: [0; 64], inputs_after: [[0; 64]; INPUTS], memory: [0; 512] };
    machine.run(&mut data);
    let result = match op.ty(l) {
        Ty::Int => l.of(Kind::Int),
        Ty::Long => l.of(Kind::Long),
        _ => l,
    };
    let same_nan = |bits| if result.is_floating() && real(result, bits).is_nan() { -1 } else { bits };
    let expected: Vec<i64> = model::expected(op, l, &inputs).into_iter().map(same_nan).collect();
    let found: Vec<i64> = (0..expected.len()).map(|index| same_nan(lane(&data.output, result, index))).collect();
    assert_eq!(found, expected, "{op:?} of {l:?} with {level:?}, from {inputs:02x?}");
    check_inputs_are_kept(machine, level, &data);
}

fn check_inputs_are_kept(machine: &Machine, level: Level, data: &Data) {
    for index in (0..INPUTS).filter(|&index| Some(index) != machine.overwritten) {
        assert_eq!(data.inputs[index][..level.register_bytes()], data.inputs_after[index][..level.register_bytes()]);
    }
}

#[test]
fn accesses_touch_the_chosen_lanes_alone() {
    use Transfer::*;
    let (mut machine, mut random) = (Machine::new(), Random(2));
    for (level, l) in levels_and_lanes() {
        for transfer in [Load, MaskedLoad, Gather, Store, MaskedStore, Scatter] {
            let Some(recipe) = Recipe::of_transfer(level, transfer, l) else { continue };
            for _ in 0..ALLOCATIONS * RUNS {
                let offset = 128 + random.below(128);
                machine.install(&recipe, &Classes { scalar_input: None, scalar_output: false }, offset, &mut random);
                check_access(&machine, level, (transfer, l), offset, &mut random);
            }
        }
    }
}

fn check_access(machine: &Machine, level: Level, (transfer, l): (Transfer, Lanes), offset: usize, random: &mut Random) {
    let ints = l.of(Kind::Int);
    let (value, mask) = (random.vector(l), random.mask(l));
    let indices = random.filled(ints, |random| random.below(32) as i64 - 16);
    let inputs = if transfer.is_store() { [value, mask, indices, value] } else { [mask, indices, value, value] };
    let mut memory = std::array::from_fn(|_| random.next() as u8);
    let mut data = Data { inputs, output: [0; 64], inputs_after: [[0; 64]; INPUTS], memory };
    machine.run(&mut data);
    for index in 0..l.count.into() {
        let is_chosen = matches!(transfer, Transfer::Load | Transfer::Store) || lane(&mask, l, index) != 0;
        let is_scattered = matches!(transfer, Transfer::Gather | Transfer::Scatter);
        let distance = if is_scattered { lane(&indices, ints, index) } else { index as i64 };
        let place = &mut memory[(offset as i64 + distance * l.kind.bytes() as i64) as usize..];
        if !transfer.is_store() {
            let expected = if is_chosen { lane(place, l, 0) } else { 0 };
            assert_eq!(lane(&data.output, l, index), expected, "{transfer:?} of {l:?} with {level:?}");
        } else if is_chosen {
            set_lane(place, l, 0, lane(&value, l, index));
        }
    }
    assert_eq!(data.memory, memory, "{transfer:?} of {l:?} with {level:?}");
    check_inputs_are_kept(machine, level, &data);
}

/// This asks nothing of the processor.
#[test]
fn little_is_missing_from_avx2_on() {
    for level in [Level::Avx2, Level::Avx512, Level::Avx512Bytes] {
        for l in all_lanes(level) {
            for op in operations(l) {
                let fits = |kind| l.of(kind).bytes() <= level.register_bytes();
                let may_be_missing = match op {
                    VectorOp::Binary(Binary::Div | Binary::Rem) => l.kind == Kind::Long,
                    VectorOp::Binary(Binary::MulHigh) => matches!(l.kind, Kind::Byte | Kind::Long),
                    VectorOp::Convert(Kind::Long) if l.kind == Kind::Float && level == Level::Avx2 => true,
                    VectorOp::Convert(from) | VectorOp::ZeroExtend(from) => !fits(from),
                    VectorOp::Part(number) => usize::from(number) * l.bytes() >= level.register_bytes(),
                    VectorOp::Compress | VectorOp::Expand => {
                        level == Level::Avx2 || level == Level::Avx512 && l.bits() < 32
                    }
                    _ => false,
                };
                let recipe = Recipe::of_operation(level, op, l);
                assert!(recipe.is_some() || may_be_missing, "no {op:?} of {l:?} with {level:?}");
                assert!(recipe.is_none_or(|it| it.temporaries() <= 6), "{op:?} of {l:?} with {level:?} is greedy");
            }
        }
    }
}

fn levels_and_lanes() -> impl Iterator<Item = (Level, Lanes)> {
    let levels = [Level::Sse2, Level::Avx2, Level::Avx512, Level::Avx512Bytes].into_iter();
    levels
        .filter(|&it| it <= Level::of(rjava_options::Flags::default().avx_level()))
        .flat_map(|level| all_lanes(level).map(move |lanes| (level, lanes)))
}

fn all_lanes(level: Level) -> impl Iterator<Item = Lanes> {
    let all = KINDS.into_iter().flat_map(|kind| (0..7).map(move |power| Lanes::new(kind, 1 << power)));
    all.filter(move |lanes| lanes.bytes() <= level.register_bytes())
}

/// All that mean something for these lanes.
fn operations(l: Lanes) -> Vec<VectorOp> {
    use {Binary::*, Relation::*, Unary::*, VectorOp as V};
    let mut all = vec![V::Zero, V::LaneNumbers, V::Broadcast, V::Blend, V::MaskBits, V::MaskFromBits, V::Permute];
    all.extend([V::Compress, V::Expand, V::Unary(Negate), V::Unary(Abs)]);
    all.extend([Add, Sub, Mul, Div, And, Or, Xor, Min, Max].map(V::Binary));
    all.extend([Add, Mul, Min, Max].map(V::Reduce));
    all.extend(KINDS.map(V::Convert));
    all.extend([0, l.count / 3, l.count - 1].map(V::Extract));
    all.extend([0, 1, 3, 6].into_iter().filter(|&it| usize::from(it) * l.bytes() < 64).map(V::Part));
    all.extend((0..l.count.ilog2()).map(|power| V::Pad((l.bits() / 8) << power)));
    all.extend((l.count > 1).then_some(V::Join));
    let mut relations = vec![Equal, NotEqual, Less, LessOrEqual];
    if l.is_floating() {
        all.extend([Sqrt, Floor, Ceil, Rint].map(V::Unary));
        all.extend([V::MultiplyAdd, V::MultiplyAddConstant]);
    } else {
        relations.extend([Below, BelowOrEqual]);
        all.extend([BitCount, LeadingZeros, TrailingZeros, SwapBytes].map(V::Unary));
        all.extend([V::ReverseBits, V::Binary(Rem), V::Binary(MulHigh), V::Unsigned(Min), V::Unsigned(Max)]);
        all.extend([And, Or, Xor].map(V::Reduce));
        all.extend(
            [Sign::Signed, Sign::Unsigned].into_iter().flat_map(|it| [Add, Sub].map(|op| V::Saturating(op, it))),
        );
        all.extend(KINDS[..3].iter().filter(|it| it.bytes() < l.kind.bytes()).map(|&from| V::ZeroExtend(from)));
        all.extend((l.bits() >= 32).then_some(V::Round));
        all.extend((l.kind == Kind::Int).then_some(V::MultiplyAddPairs));
        for op in [Shl, Shr, Ushr, RotateLeft] {
            all.extend([V::Binary(op), V::ShiftAll(op)]);
            all.extend([0, 1, 5, l.bits() - 1].map(|distance| V::ShiftBy(op, distance)));
        }
    }
    all.extend(relations.into_iter().flat_map(|it| [V::Compare(it), V::CompareBits(it), V::Choose(it)]));
    all
}

struct Random(u64);

impl Random {
    fn next(&mut self) -> i64 {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        self.0 as i64
    }

    fn below(&mut self, limit: usize) -> usize {
        (self.next() as usize >> 8) % limit
    }

    fn inputs(&mut self, op: VectorOp, l: Lanes) -> [Bytes; INPUTS] {
        let [mut a, mut b, c, d] = [(); INPUTS].map(|()| self.vector(l));
        let bits = l.bits().into();
        match op {
            VectorOp::Convert(from) | VectorOp::ZeroExtend(from) => a = self.vector(l.of(from)),
            VectorOp::Round => a = self.vector(l.of(if bits == 32 { Kind::Float } else { Kind::Double })),
            VectorOp::Blend | VectorOp::MaskBits => a = self.mask(l),
            VectorOp::Compress | VectorOp::Expand => b = self.mask(l),
            VectorOp::Permute => b = self.filled(l, |random| random.below(l.count.into()) as i64),
            VectorOp::ShiftAll(_) => set_lane(&mut b, l.of(Kind::Long), 0, self.below(bits) as i64),
            VectorOp::Binary(Binary::Shl | Binary::Shr | Binary::Ushr) => {
                b = self.filled(l, |it| it.below(bits) as i64)
            }
            VectorOp::Binary(Binary::Div | Binary::Rem) if !l.is_floating() => {
                for index in 0..l.count.into() {
                    let divisor = lane(&b, l, index);
                    set_lane(&mut b, l, index, if divisor == 0 { -1 } else { divisor });
                }
            }
            _ => {}
        }
        [a, b, c, d]
    }

    /// What lies beyond the lanes is noise.
    fn filled(&mut self, l: Lanes, mut value: impl FnMut(&mut Random) -> i64) -> Bytes {
        let mut vector = std::array::from_fn(|_| self.next() as u8);
        let count = usize::from(l.count).min(64 / l.kind.bytes());
        (0..count).for_each(|index| set_lane(&mut vector, l, index, value(self)));
        vector
    }

    fn mask(&mut self, l: Lanes) -> Bytes {
        self.filled(l, |random| -(random.below(2) as i64))
    }

    fn vector(&mut self, l: Lanes) -> Bytes {
        self.filled(l, |random| if l.is_floating() { random.number(l) } else { random.integer(l) })
    }

    fn integer(&mut self, l: Lanes) -> i64 {
        match self.below(4) {
            0 => self.below(5) as i64 - 2,
            1 => (1i64 << (l.bits() - 1)).wrapping_sub(self.below(2) as i64),
            2 => self.next() >> self.below(64),
            _ => self.next(),
        }
    }

    fn number(&mut self, l: Lanes) -> i64 {
        let special = [0.0, 0.5, 1.0, 2.5, 2f64.powi(23), 2f64.powi(31), 2f64.powi(52), 2f64.powi(63), f64::INFINITY];
        let sign = [1.0, -1.0][self.below(2)];
        let near = bits_of(l, sign * special[self.below(special.len())]);
        match self.below(8) {
            0 => bits_of(l, f64::NAN),
            1..=3 => near,
            4 => near.wrapping_add([1, -1][self.below(2)]),
            5 => self.next(),
            _ => bits_of(l, (self.next() >> self.below(64)) as f64 / 4.0),
        }
    }
}
