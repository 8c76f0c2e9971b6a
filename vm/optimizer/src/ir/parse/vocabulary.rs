//! The classes that IR text can name, and the scalar operations on them, by the way they are printed.

use crate::ir::*;
use rjava_runtime::loading::stand_ins;
use rustc_hash::FxHashMap;
use std::sync::LazyLock;

pub static VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(Vocabulary::new);

pub struct Vocabulary {
    /// `Object`, `Class`, `Cell` with its subclass `Wide`, `Integer`, and arrays of ints, bytes and objects.
    pub classes: Vec<&'static Class>,
    pub ops: FxHashMap<String, Op>,
}

impl Vocabulary {
    fn new() -> Vocabulary {
        let object = stand_ins::class("Object", None, &[]);
        let cell_fields =
            [("count", Kind::Int), ("limit", Kind::Int), ("next", Kind::Reference), ("item", Kind::Reference)];
        let cell = stand_ins::class("Cell", Some(object), &cell_fields);
        let classes = vec![
            object,
            stand_ins::class("Class", Some(object), &[]),
            cell,
            stand_ins::class("Wide", Some(cell), &[("total", Kind::Long), ("weight", Kind::Double)]),
            stand_ins::class("Integer", Some(object), &[("value", Kind::Int)]),
            stand_ins::array(stand_ins::primitive(Kind::Int), object),
            stand_ins::array(stand_ins::primitive(Kind::Byte), object),
            stand_ins::array(object, object),
        ];
        let ops = operations(&classes).into_iter().map(|op| (format!("{op:?}"), op)).collect();
        Vocabulary { classes, ops }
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

fn operations(classes: &[&'static Class]) -> Vec<Op> {
    use {Binary::*, Reason::*, Test::*, Unary::*};
    let method = &classes[0].methods[0];
    let mut ops = vec![Op::Phi, Op::Caught, Op::ClassOf, Op::Length, Op::Lock, Op::Unlock, Op::Poll, Op::EntryPoll];
    ops.extend([Op::Checkpoint, Op::KeepAlive, Op::Goto, Op::Catch, Op::Return, Op::Throw, Op::Unreachable]);
    ops.extend([Callee::Direct(method), Callee::Leaf(0, None), Callee::Pure(0)].map(Op::Call));
    ops.extend([Fence::Acquire, Fence::Release, Fence::Full].map(Op::Fence));
    ops.extend((0..64).flat_map(|index| [Op::Parameter(index as u16), Op::Virtual(index), Op::Jump(index)]));
    ops.extend(classes.iter().flat_map(|&it| [Op::Class(it), Op::New(it), Op::NewArray(it), Op::Box(it)]));
    ops.extend([Negate, Abs, Sqrt, Convert, Reinterpret].into_iter().chain(KINDS.map(Narrow)).map(Op::Unary));
    ops.extend([Add, Sub, Mul, MulHigh, Div, Rem, And, Or, Xor, Shl, Shr, Ushr, RotateLeft, Min, Max].map(Op::Binary));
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
