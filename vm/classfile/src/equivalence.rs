//! Whether two methods do the same, although their classes number their constants differently.

use std::collections::HashSet;

use crate::bytecode::{Instruction, try_decode};
use crate::bytes::slice_at;
use crate::{Attributes, Constant, Pool};

/// Compares the code of two class files.
pub struct Comparison<'a> {
    /// The attributes of each class, which lead to its constants and its bootstrap methods.
    classes: [Attributes<'a>; 2],
    /// The pairs of constants that are known to be equal.
    equal: HashSet<[u16; 2]>,
}

impl<'a> Comparison<'a> {
    /// Takes the attributes of the two classes.
    pub fn new(first: Attributes<'a>, second: Attributes<'a>) -> Self {
        Self { classes: [first, second], equal: HashSet::new() }
    }

    /// The instructions are the same but for pool indices, and those name equal constants.
    pub fn is_equivalent(&mut self, first: &[u8], second: &[u8]) -> bool {
        if first.len() != second.len() {
            return false;
        }
        let mut bci = 0;
        while (bci as usize) < first.len() {
            let (Ok((one, next)), Ok((other, _))) = (try_decode(first, bci), try_decode(second, bci)) else {
                return false;
            };
            let [ours, theirs] = [first, second].map(|code| slice_at(code, bci as usize, (next - bci) as usize));
            let is_same = match (constant_of(one), constant_of(other)) {
                // An index lies in the two bytes after the opcode, or in the only one.
                (Some(one), Some(other)) => {
                    ours.first() == theirs.first() && ours.get(3..) == theirs.get(3..) && self.are_equal([one, other])
                }
                _ => ours == theirs,
            };
            if !is_same {
                return false;
            }
            bci = next;
        }
        true
    }

    /// Dynamic constants can form circles, so a pair counts as equal while its parts are compared.
    fn are_equal(&mut self, pair: [u16; 2]) -> bool {
        let (mut work, mut assumed) = (vec![pair], Vec::new());
        while let Some(pair) = work.pop() {
            if !self.equal.insert(pair) {
                continue;
            }
            assumed.push(pair);
            if !self.are_alike(pair, &mut work) {
                assumed.iter().for_each(|pair| _ = self.equal.remove(pair));
                return false;
            }
        }
        true
    }

    /// Compares all but the constants that they name, which it adds to `parts`.
    fn are_alike(&self, [one, other]: [u16; 2], parts: &mut Vec<[u16; 2]>) -> bool {
        use Constant::*;
        let [ours, theirs]: [Pool<'a>; 2] = self.classes.map(|class| class.pool);
        let (Some(first), Some(second)) = (ours.get(one), theirs.get(other)) else { return false };
        if ours.tag(one) != theirs.tag(other) {
            return false;
        }
        let (our_operands, their_operands) = (ours.operands(one), theirs.operands(other));
        let operands = [[our_operands.0, their_operands.0], [our_operands.1, their_operands.1]];
        match (first, second) {
            (Float(first), Float(second)) => return first.to_bits() == second.to_bits(),
            (Double(first), Double(second)) => return first.to_bits() == second.to_bits(),
            (Utf8(_) | Integer(_) | Long(_), _) => return first == second,
            (MethodHandle { kind, member }, MethodHandle { kind: their_kind, member: their_member }) => {
                parts.push([member, their_member]);
                return kind == their_kind;
            }
            (Dynamic { .. } | InvokeDynamic { .. }, _) => {
                parts.push(operands[1]);
                return self.bootstraps_are_alike(operands[0], parts);
            }
            (Class(_) | String(_) | MethodType(_) | Module(_) | Package(_), _) => parts.push(operands[0]),
            _ => parts.extend(operands),
        }
        true
    }

    fn bootstraps_are_alike(&self, [one, other]: [u16; 2], parts: &mut Vec<[u16; 2]>) -> bool {
        let [ours, theirs] = self.classes;
        let (Some(ours), Some(theirs)) = (ours.bootstrap_method(one), theirs.bootstrap_method(other)) else {
            return false;
        };
        let is_same_length = ours.arguments.len() == theirs.arguments.len();
        parts.push([ours.handle, theirs.handle]);
        parts.extend(ours.arguments.zip(theirs.arguments).map(<[u16; 2]>::from));
        is_same_length
    }
}

fn constant_of(instruction: Instruction<'_>) -> Option<u16> {
    use Instruction::*;
    match instruction {
        Ldc(index) | Ldc2(index) | GetStatic(index) | PutStatic(index) | GetField(index) | PutField(index) => {
            Some(index)
        }
        Invoke(_, index) | New(index) | NewReferenceArray(index) | NewMultiArray(index, _) => Some(index),
        CheckCast(index) | InstanceOf(index) => Some(index),
        _ => None,
    }
}
