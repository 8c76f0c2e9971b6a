//! What is known about a value: the range of its number and, for a reference, its class.

use super::{Binary, Graph, Id, Op, Ty, Unary};
use rjava_classfile::Kind;
use rjava_runtime::Class;

/// A reference counts as its 32 bits, so null is the range `0..=0`. An empty range is a value that cannot occur.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Stamp {
    pub low: i64,
    pub high: i64,
    /// Unless it is null, the object is an instance of this. An interface is here only if that has been checked.
    pub class: Option<&'static Class>,
    pub exact: bool,
}

impl Stamp {
    pub const NOT_NULL: Stamp = Stamp::range(1, u32::MAX as i64);
    pub const LENGTH: Stamp = Stamp::range(0, i32::MAX as i64 - 2);

    pub const fn range(low: i64, high: i64) -> Stamp {
        Stamp { low, high, class: None, exact: false }
    }

    #[inline]
    pub fn of(ty: Ty) -> Stamp {
        match ty {
            Ty::Int => Stamp::range(i32::MIN.into(), i32::MAX.into()),
            Ty::Ref => Stamp::range(0, u32::MAX.into()),
            _ => Stamp::range(i64::MIN, i64::MAX),
        }
    }

    pub fn of_kind(kind: Kind) -> Stamp {
        match kind {
            Kind::Boolean => Stamp::range(0, 1),
            Kind::Byte => Stamp::range(-128, 127),
            Kind::Char => Stamp::range(0, 0xffff),
            Kind::Short => Stamp::range(-0x8000, 0x7fff),
            _ => Stamp::of(Ty::of(kind)),
        }
    }

    /// An instance of the class or of a subtype, or null.
    pub fn instance_of(class: &'static Class) -> Stamp {
        let innermost = class.innermost();
        let exact = innermost.is_primitive() || innermost.access.is_final();
        Stamp { class: Some(class), exact, ..Stamp::of(Ty::Ref) }
    }

    pub fn exactly(class: &'static Class) -> Stamp {
        Stamp { class: Some(class), exact: true, ..Stamp::NOT_NULL }
    }

    /// For what a load of this kind finds in the array.
    pub fn element(self, kind: Kind) -> Stamp {
        match self.class.and_then(|class| class.component.get()) {
            Some(component) if kind == Kind::Reference && !component.is_primitive() => Stamp::instance_of(component),
            Some(component) if kind == Kind::Byte && component.kind == Kind::Boolean => Stamp::of_kind(Kind::Boolean),
            _ => Stamp::of_kind(kind),
        }
    }

    pub fn single(self) -> Option<i64> {
        (self.low == self.high).then_some(self.low)
    }

    pub fn is_null(self) -> bool {
        self.high == 0
    }

    pub fn excludes(self, value: i64) -> bool {
        value < self.low || value > self.high
    }

    pub fn lies_in(self, other: Stamp) -> bool {
        self.low >= other.low && self.high <= other.high
    }

    /// Whether the other holds of each value of which this does.
    pub fn implies(self, other: Stamp) -> bool {
        let has_class = |class| self.is_instance_of(class) == Some(true) && (self.exact || !other.exact);
        self.lies_in(other) && other.class.is_none_or(has_class)
    }

    pub fn exact_class(self) -> Option<&'static Class> {
        self.class.filter(|_| self.exact)
    }

    /// For a value of which both hold.
    pub fn and(self, other: Stamp) -> Stamp {
        let keeps_class = match (self.class, other.class) {
            (Some(old), Some(new)) if !self.exact && !other.exact => {
                old.is_subtype_of(new) || new.is_interface() && old.depth > 0 && !old.is_interface()
            }
            (_, new) => self.exact || new.is_none(),
        };
        let typed = if keeps_class { self } else { other };
        Stamp { low: self.low.max(other.low), high: self.high.min(other.high), ..typed }
    }

    /// For a value of which one holds.
    pub fn or(self, other: Stamp) -> Stamp {
        let (class, exact) = match (self.class, other.class) {
            _ if self.is_null() => (other.class, other.exact),
            _ if other.is_null() => (self.class, self.exact),
            (Some(a), Some(b)) if a == b => (self.class, self.exact && other.exact),
            (Some(a), Some(b)) if a.is_subtype_of(b) => (other.class, false),
            (Some(a), Some(b)) => (a.ancestry().find(|common| b.is_subtype_of(common)), false),
            _ => (None, false),
        };
        Stamp { low: self.low.min(other.low), high: self.high.max(other.high), class, exact }
    }

    /// Whether the object, if it is not null, is an instance of `wanted`.
    pub fn is_instance_of(self, wanted: &'static Class) -> Option<bool> {
        let class = self.class?;
        let is_plain = |class: &'static Class| !class.innermost().is_interface();
        let unrelated = || is_plain(class) && is_plain(wanted) && !wanted.is_subtype_of(class);
        if class.is_subtype_of(wanted) { Some(true) } else { (self.exact || unrelated()).then_some(false) }
    }

    /// The range of a unary operation's integer result.
    fn after_unary(op: Unary, from: Ty, to: Ty, a: Stamp) -> Stamp {
        let whole = Stamp::of(to);
        match op {
            Unary::Narrow(kind) => Stamp::of_kind(kind),
            Unary::ConvertHalf => Stamp::of_kind(Kind::Short),
            Unary::Convert if !from.is_floating() && a.lies_in(whole) => Stamp::range(a.low, a.high),
            Unary::Negate => Stamp::after(Binary::Sub, to, Stamp::range(0, 0), a),
            Unary::Abs if a.low > whole.low => Stamp::range(0, a.high.max(-a.low)),
            Unary::LeadingZeros | Unary::TrailingZeros | Unary::BitCount => Stamp::range(0, from.bits().into()),
            _ => whole,
        }
    }

    /// The range of an integer operation's result.
    pub fn after(op: Binary, ty: Ty, a: Stamp, b: Stamp) -> Stamp {
        let whole = Stamp::of(ty);
        let [a_low, a_high, b_low, b_high] = [a.low, a.high, b.low, b.high].map(i128::from);
        let spanning = |ends: &[i128]| {
            let (low, high) = ends.iter().fold((ends[0], ends[0]), |(low, high), &end| (low.min(end), high.max(end)));
            let fits = low >= whole.low.into() && high <= whole.high.into();
            if fits { Stamp::range(low as i64, high as i64) } else { whole }
        };
        let distance = b.single().map(|distance| distance as u32 & (ty.bits() - 1));
        match (op, distance) {
            (Binary::Add, _) => spanning(&[a_low + b_low, a_high + b_high]),
            (Binary::Sub, _) => spanning(&[a_low - b_high, a_high - b_low]),
            (Binary::Mul, _) => spanning(&[a_low * b_low, a_low * b_high, a_high * b_low, a_high * b_high]),
            (Binary::Div, _) if b.low > 0 => spanning(&[a_low.min(0) / b_low, a_high.max(0) / b_low]),
            (Binary::Rem, _) => {
                let most = (b_low.abs().max(b_high.abs()) - 1).max(0);
                spanning(&[a_low.clamp(-most, 0), a_high.clamp(0, most)])
            }
            (Binary::And, _) if a.low >= 0 || b.low >= 0 => {
                let bound = |side: Stamp| if side.low >= 0 { side.high } else { whole.high };
                Stamp::range(0, bound(a).min(bound(b)))
            }
            (Binary::Or | Binary::Xor, _) if a.low >= 0 && b.low >= 0 => {
                spanning(&[0, (1 << (64 - (a.high | b.high).leading_zeros())) - 1])
            }
            (Binary::Shl, Some(distance)) => spanning(&[a_low << distance, a_high << distance]),
            (Binary::Shr, Some(distance)) => spanning(&[a_low >> distance, a_high >> distance]),
            (Binary::Ushr, Some(distance)) if a.low >= 0 => spanning(&[a_low >> distance, a_high >> distance]),
            (Binary::Ushr, Some(distance @ 1..)) => Stamp::range(0, whole.high >> (distance - 1)),
            (Binary::Shr | Binary::Ushr, _) if a.low >= 0 => Stamp::range(0, a.high),
            (Binary::Min, _) => Stamp::range(a.low.min(b.low), a.high.min(b.high)),
            (Binary::Max, _) => Stamp::range(a.low.max(b.low), a.high.max(b.high)),
            _ => whole,
        }
    }
}

impl Graph {
    /// For the operations whose stamps follow from those of their inputs.
    pub fn computed_stamp(&self, op: Op, ty: Ty, inputs: &[Id]) -> Option<Stamp> {
        let stamp = |index: usize| self[inputs[index]].stamp;
        Some(match op {
            Op::Unary(_) | Op::Binary(_) if !matches!(ty, Ty::Int | Ty::Long) => Stamp::of(ty),
            Op::Unary(op) => Stamp::after_unary(op, self[inputs[0]].ty, ty, stamp(0)),
            Op::Binary(op) => Stamp::after(op, ty, stamp(0), stamp(1)),
            Op::Select(_) => stamp(2).or(stamp(3)),
            _ => return None,
        })
    }
}
