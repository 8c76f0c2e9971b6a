//! The Vector API. Its classes are thin layers, all of which are inlined, over the methods of `VectorSupport`.
//!
//! Each of those takes constants that name the operation and the classes of its operands, and a lambda that does the
//! work one lane at a time. It becomes `Unwrap` nodes, vector operations and a `Wrap`. Where that is refused the lambda
//! runs, so what has been added up to a refusal must have no effect.

mod arguments;
mod functions;
mod lanewise;
mod loops;
mod masks;
mod math;
mod memory;
mod shapes;

use crate::backend::vector::Processor;
use crate::builder::calls::Invocation;
use crate::builder::refusals::Refusal;
use crate::builder::{Outcome, Parser, Result};
use crate::ir::*;
use arguments::Arguments;
use rjava_runtime::Method;
use rjava_runtime::execution::debugging::keeps_locals;

type Attempt<T = Id> = std::result::Result<T, Refusal>;

struct Expansion {
    value: Id,
    /// A long. Unless it is zero, the method has to be called after all.
    exceptions: Option<Id>,
}

impl Parser<'_, '_, '_> {
    pub(super) fn vector_intrinsic(
        &mut self,
        method: &'static Method,
        call: &Invocation,
    ) -> Result<Option<Vec<Outcome>>> {
        let Expansion { value, exceptions } = match self.expand_vector_call(method, call) {
            Ok(expansion) => expansion,
            Err(refusal) => {
                self.note_decision(method, call, Err(refusal));
                return Ok(None);
            }
        };
        let Some(exceptions) = exceptions else { return Ok(Some(self.outcome(value).into_iter().collect())) };
        let is_usual = self.b.e.compare_with(Test::Equal.holds(), exceptions, 0);
        let [usual, rare] = self.b.e.branch(is_usual, 0.999);
        self.b.e.merge(rare.into_iter().collect());
        let mut outcomes = self.call_out(Callee::Direct(method), call)?;
        outcomes.iter().for_each(|&(_, result)| self.b.e.graph[result].stamp = self.b.e.graph[value].stamp);
        outcomes.extend(usual.map(|path| (path, value)));
        // Joined here, so that the callers are not parsed once for each.
        let result = self.join(outcomes);
        Ok(Some(self.outcome(result).into_iter().collect()))
    }

    fn expand_vector_call(&mut self, method: &'static Method, call: &Invocation) -> Attempt<Expansion> {
        if keeps_locals() {
            return Err(Refusal::VectorDebugged);
        } else if method.name().ends_with(b"MathOp") {
            return self.math_operator(&call.arguments);
        }
        let arguments = self.sort_arguments(method, call)?;
        match method.name().0 {
            b"unaryOp" | b"binaryOp" | b"ternaryOp" => self.lanewise(&arguments),
            _ => Ok(Expansion { value: self.expand_for_all_values(method, &arguments)?, exceptions: None }),
        }
    }

    fn expand_for_all_values(&mut self, method: &Method, it: &Arguments) -> Attempt {
        use Transfer::*;
        match method.name().0 {
            b"broadcastCoerced" | b"fromBitsCoerced" => self.fill_vector(it),
            b"indexVector" => self.add_lane_numbers(it),
            b"broadcastInt" => self.shift_lanes(it),
            b"reductionCoerced" => self.reduce_lanes(it),
            b"compare" => self.compare_lanes(it),
            b"blend" => self.blend_lanes(it),
            b"test" => self.test_mask(it),
            b"maskReductionCoerced" => self.reduce_mask(it, Ty::of(method.result)),
            b"indexPartiallyInUpperRange" => self.mask_of_range(it),
            b"compressExpandOp" => self.compress_or_expand(it),
            b"extract" => self.extract_lane(it),
            b"insert" => self.insert_lane(it),
            b"convert" => self.convert_lanes(it),
            b"rearrangeOp" => self.rearrange(it),
            b"selectFromOp" => self.select_from(it),
            b"selectFromTwoVectorOp" => self.select_from_two(it),
            b"shuffleIota" => self.counting_shuffle(it),
            b"shuffleToVector" => self.shuffle_to_vector(it),
            b"load" => self.transfer_lanes(Load, it),
            b"loadMasked" => self.transfer_lanes(MaskedLoad, it),
            b"loadWithMap" => self.transfer_lanes(Gather, it),
            b"store" => self.transfer_lanes(Store, it),
            b"storeMasked" => self.transfer_lanes(MaskedStore, it),
            b"storeWithMap" => self.transfer_lanes(Scatter, it),
            _ => Err(Refusal::VectorUnknown),
        }
    }

    fn vector(&mut self, op: VectorOp, lanes: Lanes, inputs: &[Id]) -> Attempt {
        require_support(Op::Vector(op, lanes))?;
        Ok(self.b.e.vector(op, lanes, inputs))
    }

    fn combine(&mut self, op: Binary, lanes: Lanes, a: Id, b: Id) -> Attempt {
        self.vector(VectorOp::Binary(op), lanes, &[a, b])
    }

    /// The same with these bits in each lane of the second operand.
    fn combine_with(&mut self, op: Binary, lanes: Lanes, a: Id, bits: i64) -> Attempt {
        let b = self.splat(lanes, bits)?;
        self.combine(op, lanes, a, b)
    }

    fn splat(&mut self, lanes: Lanes, bits: i64) -> Attempt {
        let scalar = self.b.e.graph.constant(Ty::of(lanes.integral().kind), bits);
        self.vector(VectorOp::Broadcast, lanes.integral(), &[scalar])
    }

    /// An int or a long, converted to the lanes' kind.
    fn broadcast_number(&mut self, lanes: Lanes, number: Id) -> Attempt {
        let (e, ty) = (&mut self.b.e, Ty::of(lanes.kind));
        let scalar = if e.graph[number].ty == ty { number } else { e.convert(ty, number) };
        self.vector(VectorOp::Broadcast, lanes, &[scalar])
    }

    fn unwrap(&mut self, wrapper: Wrapper, object: Id) -> Id {
        // The library has checked both, though perhaps not in a way that tells the editor.
        let is_null = self.b.e.is_null(object);
        self.guard(is_null.negated(), Reason::Intrinsic);
        let has_class = self.has_class(object, wrapper.class);
        self.guard(has_class, Reason::Intrinsic);
        self.b.e.unwrap(wrapper, object)
    }

    /// For the mask of an operation that may have none.
    fn unwrap_mask(&mut self, it: &Arguments, mask: Option<&Id>) -> Attempt<Option<Id>> {
        let Some(&mask) = mask.filter(|&&mask| !self.b.e.stamp(mask).is_null()) else { return Ok(None) };
        Ok(Some(self.unwrap(it.wrapper(Purpose::Mask)?, mask)))
    }

    fn wrap(&mut self, wrapper: Wrapper, vector: Id) -> Id {
        if !self.b.e.has_checkpoint() {
            let state = self.state_before();
            self.b.e.effect(Op::Checkpoint, &[], Some(state));
        }
        self.b.e.wrap(wrapper, vector)
    }
}

fn require_support(op: Op) -> Attempt<()> {
    if Processor::current().supports(op) { Ok(()) } else { Err(Refusal::VectorUnsupported) }
}
