//! The comparisons of strings that a word or two settle, and that need no call. Arrays are padded to whole words.

use crate::builder::{Outcome, Parser};
use crate::editor::Check;
use crate::ir::*;
use rjava_classfile::Kind;

const LONGEST_CONSTANT: i64 = 32;

impl Parser<'_, '_, '_> {
    /// Takes two arrays of bytes, with their lengths. Adds the outcomes that it can, and goes on where they are long.
    pub(super) fn equal_if_short(&mut self, arrays: [Id; 2], lengths: [Id; 2], outcomes: &mut Vec<Outcome>) {
        let (zero, mut long) = (self.b.e.int(0), Vec::new());
        let differences = match lengths.into_iter().find_map(|length| self.b.e.graph.value_of(length)) {
            Some(length @ 0..=LONGEST_CONSTANT) => (0..length).step_by(8).fold(self.b.e.long(0), |so_far, start| {
                let index = self.b.e.int(start as i32 / 8);
                let word = self.differences(arrays, index);
                let present = self.b.e.binary_with(Binary::Shl, word, 8 * (start + 8 - length).max(0));
                self.b.e.binary(Binary::Or, so_far, present)
            }),
            Some(_) => return,
            None => {
                let last = self.b.e.binary_with(Binary::Add, lengths[0], -1);
                let is_short = self.b.e.compare_with(Test::Below.holds(), last, 16);
                self.continue_if(is_short, &mut long);
                let index = self.b.e.binary_with(Binary::Ushr, last, 3);
                let (first_word, last_word) = (self.differences(arrays, zero), self.differences(arrays, index));
                let e = &mut self.b.e;
                let (padding, has_two) =
                    (e.binary_with(Binary::Mul, lengths[0], -8), e.unary(Unary::Negate, Ty::Int, index));
                let (present, has_two) = (e.binary(Binary::Shl, last_word, padding), e.convert(Ty::Long, has_two));
                let whole = e.binary(Binary::And, first_word, has_two);
                e.binary(Binary::Or, whole, present)
            }
        };
        let are_equal = self.b.e.compare_with(Test::Equal.holds(), differences, 0);
        let answer = self.b.e.truth(are_equal);
        outcomes.extend(self.outcome(answer));
        self.b.e.merge(long);
    }

    /// The same for the order of two strings of Latin-1: it goes on unless they differ within their first words.
    pub(super) fn compare_first_words(&mut self, arrays: [Id; 2], lengths: [Id; 2], outcomes: &mut Vec<Outcome>) {
        let (common, zero, mut open) =
            (self.b.e.binary(Binary::Min, lengths[0], lengths[1]), self.b.e.int(0), Vec::new());
        self.continue_if(Check(Test::Less.holds(), zero, common), &mut open);
        let word = self.differences(arrays, zero);
        let differs = self.b.e.compare_with(Test::Equal.fails(), word, 0);
        self.continue_if(differs, &mut open);
        let bit = self.b.e.unary(Unary::TrailingZeros, Ty::Int, word);
        let index = self.b.e.binary_with(Binary::Ushr, bit, 3);
        self.continue_if(Check(Test::Less.holds(), index, common), &mut open);
        let e = &mut self.b.e;
        let [a, b] = arrays.map(|array| {
            let byte = e.load(Access::element(Kind::Byte), array, index, None, Stamp::of_kind(Kind::Byte));
            e.binary_with(Binary::And, byte, 0xff)
        });
        let answer = e.binary(Binary::Sub, a, b);
        outcomes.extend(self.outcome(answer));
        self.b.e.merge(open);
    }

    /// The bits in which the arrays' words at that index differ.
    fn differences(&mut self, arrays: [Id; 2], index: Id) -> Id {
        let access = Access { kind: Kind::Long, ..Access::element(Kind::Byte) };
        let [a, b] = arrays.map(|array| self.b.e.load(access, array, index, None, Stamp::of(Ty::Long)));
        self.b.e.binary(Binary::Xor, a, b)
    }
}
