//! The classes that IR text can name, and the operations on them, by the way they are printed.

use crate::ir::*;
use rjava_runtime::loading::stand_ins;
use rustc_hash::FxHashMap;
use std::sync::LazyLock;

pub static VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(Vocabulary::new);

pub struct Vocabulary {
    /// `Object`, `Class`, `Cell` with its subclass `Wide`, `Integer`, `IntVector`, and arrays of ints, bytes and objects.
    pub classes: Vec<&'static Class>,
    /// `IntVector`, with eight lanes.
    pub wrapper: Wrapper,
    pub ops: FxHashMap<String, Op>,
}

impl Vocabulary {
    fn new() -> Vocabulary {
        let object = stand_ins::class("Object", None, &[]);
        let cell_fields =
            [("count", Kind::Int), ("limit", Kind::Int), ("next", Kind::Reference), ("item", Kind::Reference)];
        let cell = stand_ins::class("Cell", Some(object), &cell_fields);
        let wrapper = Wrapper {
            class: stand_ins::class("IntVector", Some(object), &[("payload", Kind::Reference)]),
            array_class: stand_ins::array(stand_ins::primitive(Kind::Int), object),
            purpose: Purpose::Vector,
            lanes: Lanes::new(Kind::Int, 8),
        };
        let classes = vec![
            object,
            stand_ins::class("Class", Some(object), &[]),
            cell,
            stand_ins::class("Wide", Some(cell), &[("total", Kind::Long), ("weight", Kind::Double)]),
            stand_ins::class("Integer", Some(object), &[("value", Kind::Int)]),
            wrapper.class,
            wrapper.array_class,
            stand_ins::array(stand_ins::primitive(Kind::Byte), object),
            stand_ins::array(object, object),
        ];
        let ops = [operations(&classes), vector_operations(), vec![Op::Wrap(wrapper), Op::Unwrap(wrapper)]].concat();
        let ops = ops.into_iter().map(|op| (format!("{op:?}"), op)).collect();
        Vocabulary { classes, wrapper, ops }
    }

    pub fn class(&self, name: &str) -> Option<&'static Class> {
        self.classes.iter().copied().find(|class| class.name == name)
    }

    /// The one that all frames and traps belong to.
    pub fn method(&self) -> &'static Method {
        &self.classes[0].methods[0]
    }
}

pub const KINDS: [Kind; 8] =
    [Kind::Byte, Kind::Char, Kind::Short, Kind::Int, Kind::Long, Kind::Float, Kind::Double, Kind::Reference];

const UNARY: [Unary; 3] = [Unary::Negate, Unary::Abs, Unary::Sqrt];
const BINARY: [Binary; 15] = {
    use Binary::*;
    [Add, Sub, Mul, MulHigh, Div, Rem, And, Or, Xor, Shl, Shr, Ushr, RotateLeft, Min, Max]
};

fn operations(classes: &[&'static Class]) -> Vec<Op> {
    use {Reason::*, Test::*, Unary::*};
    let method = &classes[0].methods[0];
    let mut ops = vec![Op::Phi, Op::Caught, Op::ClassOf, Op::Length, Op::Lock, Op::Unlock, Op::Poll, Op::EntryPoll];
    ops.extend([Op::Checkpoint, Op::KeepAlive, Op::Goto, Op::Catch, Op::Return, Op::Throw, Op::Unreachable]);
    ops.extend([Callee::Direct(method), Callee::Leaf(0, None), Callee::Pure(0)].map(Op::Call));
    ops.extend([Fence::Acquire, Fence::Release, Fence::Full].map(Op::Fence));
    ops.extend((0..64).flat_map(|index| [Op::Parameter(index as u16), Op::Virtual(index), Op::Jump(index)]));
    ops.extend(classes.iter().flat_map(|&it| [Op::Class(it), Op::New(it), Op::NewArray(it), Op::Box(it)]));
    ops.extend(UNARY.into_iter().chain([Convert, Reinterpret]).chain(KINDS.map(Narrow)).map(Op::Unary));
    ops.extend(BINARY.map(Op::Binary));
    let reasons =
        [NullCheck, RangeCheck, UnexpectedClass, UntakenBranch, Intrinsic, LoopRange, LoopInvariant, LoopBranch];
    let traps = reasons.map(|reason| Trap { reason, method, bci: 0 });
    ops.extend(traps.map(Op::Deoptimize));
    for test in [Equal, Less, Below, Disjoint, FloatEqual, FloatLess, FloatLessOrEqual, Subtype] {
        for condition in [test.holds(), test.fails()] {
            ops.extend([Op::If(condition), Op::Select(condition)]);
            ops.extend(traps.map(|trap| Op::Guard(condition, trap)));
        }
    }
    let fields = classes.iter().flat_map(|class| class.fields()).map(|field| Access::field(field, Mode::Plain));
    let raw = KINDS.map(|kind| Access { place: Place::Raw, kind, mode: Mode::Plain, offset: 0 });
    for access in fields.chain(KINDS.map(Access::element)).chain(raw) {
        for mode in [Mode::Plain, Mode::Final, Mode::Polled, Mode::Data, Mode::Ordered(Order::Volatile)] {
            let access = Access { mode, ..access };
            ops.extend([Op::Load(access), Op::Store(access), Op::WriteBarrier(access)]);
            ops.extend([Atomic::Add, Atomic::Exchange, Atomic::CompareExchange].map(|it| Op::Atomic(it, access)));
        }
    }
    ops
}

/// The common ones, for each number of lanes. Accesses are to arrays of the lanes' kind.
fn vector_operations() -> Vec<Op> {
    use {Relation::*, Transfer::*, VectorOp as V};
    let kinds = [Kind::Byte, Kind::Short, Kind::Int, Kind::Long, Kind::Float, Kind::Double];
    let mut each =
        vec![V::Zero, V::LaneNumbers, V::Broadcast, V::MultiplyAdd, V::Blend, V::Join, V::Permute, V::MaskBits];
    each.extend([V::Part(0), V::Part(1), V::Extract(0), V::Extract(1)]);
    each.extend(UNARY.map(V::Unary));
    each.extend(BINARY.into_iter().flat_map(|op| [V::Binary(op), V::Reduce(op), V::ShiftAll(op)]));
    each.extend([Equal, NotEqual, Less, LessOrEqual, Below, BelowOrEqual].map(V::Compare));
    each.extend(kinds.into_iter().flat_map(|from| [V::Convert(from), V::ZeroExtend(from)]));
    let mut ops = Vec::new();
    for lanes in kinds.into_iter().flat_map(|kind| (0..=6).map(move |power| Lanes::new(kind, 1 << power))) {
        let access = |transfer| Op::VectorAccess(VectorAccess { transfer, lanes, access: Access::element(lanes.kind) });
        ops.extend([Load, MaskedLoad, Store, MaskedStore].map(access));
        ops.extend(each.iter().map(|&op| Op::Vector(op, lanes)));
    }
    ops
}
