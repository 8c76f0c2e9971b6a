//! The messages of NullPointerExceptions that the VM throws (JEP 358): what failed, and which expression was null.
//!
//! A walk over the code notes which instruction produced each stack slot, and the expression is read back from
//! those. The text is HotSpot's, with its oddities: for instance, a store further down in a loop does not stop a
//! local from being called a parameter. So the walk goes in code order and ends at the failing instruction.

use crate::bytecode::{Instruction as I, InvokeKind, StackEffect, instructions, try_decode};
use crate::{Code, Kind, Pool, Utf8, descriptor};

/// How many fields and array elements deep an expression is spelled out.
const MAX_DETAIL: u32 = 5;
/// How many stack slots the walk may record before it gives up on naming the expression.
const MAX_RECORDED_SLOTS: usize = 1_000_000;
/// Index expressions can nest and share their parts without bound; this many parts are spelled out.
const MAX_PARTS: u32 = 500;

/// The message for a NullPointerException at `bci`; `None` if that instruction cannot have raised one itself.
pub fn describe(pool: Pool, code: Code, descriptor: &[u8], is_static: bool, bci: u32) -> Option<String> {
    let (instruction, _) = try_decode(code.bytes, bci).ok()?;
    let action = failed_action(pool, instruction)?;
    // The null is always the deepest operand.
    let StackEffect::Replace(operands, _) = instruction.stack_effect(pool) else { return None };
    let mut method = Method { pool, code, descriptor, is_static, frames: trace(pool, code, bci), parts: 0 };
    let source = method.source(bci, operands - 1).and_then(|source| method.instruction(source));
    Some(match (source, method.expression(bci, operands - 1, MAX_DETAIL)) {
        (Some(I::Invoke(..)), Some(call)) => format!("{action} because the return value of \"{call}\" is null"),
        (_, Some(expression)) => format!("{action} because \"{expression}\" is null"),
        (_, None) => action,
    })
}

fn failed_action(pool: Pool, instruction: I) -> Option<String> {
    let element = |kind: Kind| if kind == Kind::Byte { "byte/boolean" } else { kind.name() };
    Some(match instruction {
        I::ArrayLoad(kind) => format!("Cannot load from {} array", element(kind)),
        I::ArrayStore(kind) => format!("Cannot store to {} array", element(kind)),
        I::ArrayLength => "Cannot read the array length".into(),
        I::Throw => "Cannot throw exception".into(),
        I::MonitorEnter => "Cannot enter synchronized block".into(),
        I::MonitorExit => "Cannot exit synchronized block".into(),
        I::GetField(index) => format!("Cannot read field \"{}\"", pool.member(index).name),
        I::PutField(index) => format!("Cannot assign field \"{}\"", pool.member(index).name),
        I::Invoke(kind, index) if kind.has_receiver() && pool.member(index).name != "<init>" => {
            format!("Cannot invoke \"{}\"", method_name(pool, index))
        }
        _ => return None,
    })
}

#[derive(Clone, Default)]
struct Frame {
    /// Where each stack slot was produced; `None` if that depends on the path.
    sources: Vec<Option<u32>>,
    /// Which of the first 64 locals were stored to.
    written: u64,
}

/// The frame before each instruction, as far as it takes to reach `goal`.
fn trace(pool: Pool, code: Code, goal: u32) -> Vec<Option<Frame>> {
    let mut frames = vec![None; code.bytes.len() + 1];
    frames[0] = Some(Frame::default());
    for row in code.handlers() {
        frames[row.handler as usize] = Some(Frame { sources: vec![None], written: 0 });
    }
    let (mut recorded, mut found_new_code) = (0, true);
    while std::mem::take(&mut found_new_code) {
        let mut walk = instructions(code.bytes).peekable();
        while let Some((bci, instruction)) = walk.next() {
            let Some(mut frame) = frames[bci as usize].clone() else { continue };
            recorded += frame.sources.len() + 1;
            if bci == goal || recorded > MAX_RECORDED_SLOTS {
                return frames;
            }
            if !matches!(instruction, I::CheckCast(_)) {
                instruction.stack_effect(pool).apply(&mut frame.sources, |_| Some(bci));
            }
            if let I::Store(kind, slot) = instruction {
                frame.written |= ((1_u64 << kind.slots()) - 1).unbounded_shl(slot.into());
            }
            let mut flow_to = |target: u32| {
                let mut merged = frame.clone();
                match &frames[target as usize] {
                    Some(known) => {
                        let pairs = merged.sources.iter_mut().zip(&known.sources);
                        pairs.filter(|(new, old)| new != old).for_each(|(new, _)| *new = None);
                        merged.written |= known.written;
                    }
                    None => found_new_code = true,
                }
                frames[target as usize] = Some(merged);
            };
            if let Some(&(next, _)) = walk.peek().filter(|_| instruction.falls_through()) {
                flow_to(next);
            }
            instruction.for_each_target(flow_to);
        }
    }
    frames
}

struct Method<'a> {
    pool: Pool<'a>,
    code: Code<'a>,
    descriptor: &'a [u8],
    is_static: bool,
    frames: Vec<Option<Frame>>,
    parts: u32,
}

impl<'a> Method<'a> {
    /// Where the value was produced that lies `below_top` slots down before the instruction at `bci`.
    fn source(&self, bci: u32, below_top: usize) -> Option<u32> {
        *self.frames[bci as usize].as_ref()?.sources.iter().nth_back(below_top)?
    }

    fn instruction(&self, bci: u32) -> Option<I<'a>> {
        Some(try_decode(self.code.bytes, bci).ok()?.0)
    }

    fn expression(&mut self, bci: u32, below_top: usize, detail: u32) -> Option<String> {
        self.parts += 1;
        if detail == 0 || self.parts > MAX_PARTS {
            return None;
        }
        let source = self.source(bci, below_top)?;
        Some(match self.instruction(source)? {
            I::Null => "null".into(),
            I::Int(value) => value.to_string(),
            I::Load(Kind::Int | Kind::Reference, slot) => self.local(slot, source, bci),
            I::ArrayLoad(Kind::Int | Kind::Reference) => {
                let array = self.expression(source, 1, detail - 1).unwrap_or_else(|| "<array>".into());
                let index = self.expression(source, 0, detail).unwrap_or_else(|| "...".into());
                format!("{array}[{index}]")
            }
            I::GetStatic(index) => qualified_name(self.pool, index),
            I::GetField(index) => {
                let name = self.pool.member(index).name;
                self.expression(source, 0, detail - 1).map_or(name.to_string(), |object| format!("{object}.{name}"))
            }
            I::Invoke(kind, index) if kind != InvokeKind::Dynamic => method_name(self.pool, index),
            _ => return None,
        })
    }

    fn local(&self, slot: u16, loaded_at: u32, used_at: u32) -> String {
        if let Some(name) = self.code.local_name(slot, loaded_at) {
            return name.to_string();
        }
        let frame = self.frames[used_at as usize].as_ref();
        if slot < 64 && frame.is_some_and(|frame| frame.written >> slot & 1 == 0) {
            let mut end = usize::from(!self.is_static);
            if usize::from(slot) < end {
                return "this".into();
            }
            for (number, parameter) in (1..).zip(descriptor::parameters(self.descriptor)) {
                end += Kind::of_descriptor(parameter).slots();
                if usize::from(slot) < end {
                    return format!("<parameter{number}>");
                }
            }
        }
        format!("<local{slot}>")
    }
}

fn qualified_name(pool: Pool, index: u16) -> String {
    let member = pool.member(index);
    let class = match pool.class_name(member.class) {
        Utf8(b"java/lang/Object") => "Object".into(),
        Utf8(b"java/lang/String") => "String".into(),
        other => other.to_string().replace('/', "."),
    };
    format!("{class}.{}", member.name)
}

fn method_name(pool: Pool, index: u16) -> String {
    let parameters = descriptor::parameters(pool.member(index).descriptor.0).map(|parameter| {
        let name = descriptor::external_name(parameter);
        // Among parameters a prefix is enough, so StringBuilder loses its package too.
        match name.strip_prefix("java.lang.") {
            Some(short) if short.starts_with("Object") || short.starts_with("String") => short.to_owned(),
            _ => name,
        }
    });
    format!("{}({})", qualified_name(pool, index), parameters.collect::<Vec<_>>().join(", "))
}
