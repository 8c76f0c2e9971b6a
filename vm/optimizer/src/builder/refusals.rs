//! Why a call is not inlined, and the record of a compilation's decisions that `-XX:+PrintInlining` shows.

use rjava_runtime::Method;
use std::fmt::Write;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Refusal {
    /// It is native or abstract.
    NoBytecode,
    /// An agent needs it to be interpreted.
    Interpreted,
    /// The library has marked it, or depends on its frame.
    NeedsOwnFrame,
    /// Its frame would make the caller ask for much stack.
    LargeFrame,
    /// An option or a compile command forbids it.
    Forbidden,
    /// Its locking is not balanced, or its loops are too entangled.
    Unparsable,
    TooDeep,
    Recursive,
    /// The profile has never seen the call.
    NeverCalled,
    /// The call is too rare for the size of the callee.
    TooCold,
    TooLarge,
    /// Its own optimized code is large.
    Bulky,
    /// It would be worth inlining into a smaller graph.
    BudgetSpent,
    // These leave an operation of the Vector API to the library's code, which may then be inlined.
    /// The species or the operator is not a constant.
    VectorNotConstant,
    /// No object of one of its classes has been made yet.
    VectorUninitialized,
    /// The processor lacks it, or vectors of that size.
    VectorUnsupported,
    /// The optimizer has no nodes for it.
    VectorUnknown,
    /// A debugger may look at variables, which must then hold real objects.
    VectorDebugged,
    /// No class of receiver, or target of a handle, stands out.
    Megamorphic,
}

const REFUSALS: usize = Refusal::Megamorphic as usize + 1;

pub struct Decision {
    /// How many activations are around the call.
    pub depth: usize,
    pub bci: u32,
    pub callee: &'static Method,
    pub frequency: f32,
    pub verdict: Result<Inlined, Refusal>,
}

#[derive(Clone, Copy, Debug)]
pub enum Inlined {
    Inline,
    Intrinsic,
}

/// Counts the refusals, and gives a line for each decision. A refusal comes with its count over all compilations.
pub fn describe(decisions: &[Decision]) -> String {
    static COUNTS: [AtomicU64; REFUSALS] = [const { AtomicU64::new(0) }; _];
    let mut text = String::new();
    for Decision { depth, bci, callee, frequency, verdict } in decisions {
        let (indent, class, name) = (4 + 2 * depth, callee.class(), callee.name());
        let size = callee.code().map_or(0, |code| code.bytes.len());
        let _ = write!(text, "{:indent$}@ {bci} {class}::{name} ({size} bytes) x{frequency:.3}   ", "");
        let _ = match *verdict {
            Ok(how) => writeln!(text, "{how:?}"),
            Err(why) => writeln!(text, "refused: {why:?} #{}", COUNTS[why as usize].fetch_add(1, Relaxed) + 1),
        };
    }
    text
}
