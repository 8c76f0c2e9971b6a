//! The inner loops of `Base64`'s encoder and decoder (RFC 4648).

use super::bulk::{Arguments, Span, in_pieces};
use super::x64::{self, Vectors};
use rjava_runtime::Thread;

pub struct Alphabet {
    pub digits: [u8; 64],
    /// `NO_DIGIT` for the other bytes.
    pub values: [u8; 128],
}

const NO_DIGIT: u8 = 0xff;

/// The usual one, and that for URLs.
static ALPHABETS: [Alphabet; 2] = [Alphabet::ending_in(*b"+/"), Alphabet::ending_in(*b"-_")];

impl Alphabet {
    const fn ending_in(last: [u8; 2]) -> Alphabet {
        let (mut alphabet, mut value) = (Alphabet { digits: [0; 64], values: [NO_DIGIT; 128] }, 0);
        while value < 64 {
            let digit = match value {
                ..26 => b'A' + value,
                26..52 => b'a' + (value - 26),
                52..62 => b'0' + (value - 52),
                _ => last[value as usize - 62],
            };
            alphabet.digits[value as usize] = digit;
            alphabet.values[digit as usize] = value;
            value += 1;
        }
        alphabet
    }

    #[inline]
    fn encode(&self, cpu: Vectors, bytes: &[[u8; 3]], text: &mut [[u8; 4]]) {
        let done = x64::base64::encode(cpu, self, bytes, text);
        for (&[a, b, c], unit) in bytes[done..].iter().zip(&mut text[done..]) {
            let bits = u32::from_be_bytes([0, a, b, c]) as usize;
            *unit = [18, 12, 6, 0].map(|shift| self.digits[bits >> shift & 63]);
        }
    }

    /// Returns how many units come before the first with another byte.
    #[inline]
    fn decode(&self, cpu: Vectors, text: &[[u8; 4]], bytes: &mut [[u8; 3]]) -> usize {
        let done = x64::base64::decode(cpu, self, text, bytes);
        let value = |digit: u8| self.values.get(usize::from(digit)).filter(|&&it| it != NO_DIGIT);
        for index in done..text.len() {
            let bits = text[index].iter().try_fold(0u32, |bits, &digit| Some(bits << 6 | u32::from(*value(digit)?)));
            let Some([_, a, b, c]) = bits.map(u32::to_be_bytes) else { return index };
            bytes[index] = [a, b, c];
        }
        text.len()
    }
}

pub fn encode(t: &mut Thread) -> Option<i64> {
    let mut a = Arguments::after_receiver(t);
    let (source, from, end, target, to) = (a.object()?, a.int(), a.int(), a.object()?, a.int());
    let (alphabet, cpu) = (&ALPHABETS[usize::from(a.boolean())], Vectors::detect()?);
    let count = end.checked_sub(from).filter(|count| count % 3 == 0 && !source.is_same(t, target))?;
    let (bytes, text) =
        (Span::<u8>::new(t, source, from, count)?, Span::new(t, target, to, (count / 3).checked_mul(4)?)?);
    in_pieces(t, bytes.length() / 3, |t, units| {
        // SAFETY: the arrays are different ones.
        let text = &mut unsafe { text.slice_mut(t) }.as_chunks_mut().0[units.clone()];
        alphabet.encode(cpu, &bytes.slice(t).as_chunks().0[units], text);
    });
    Some(0)
}

/// Answers how many bytes it has made. The caller takes whatever is left one byte at a time.
pub fn decode(t: &mut Thread) -> Option<i64> {
    let mut a = Arguments::after_receiver(t);
    let (source, from, end, target, to) = (a.object()?, a.int(), a.int(), a.object()?, a.int());
    let (alphabet, cpu) = (&ALPHABETS[usize::from(a.boolean())], Vectors::detect()?);
    let room = (target.length(t) as i32).checked_sub(to).filter(|_| !source.is_same(t, target))?;
    let count = (end.checked_sub(from)? / 4).min(room / 3);
    let (text, bytes) = (Span::<u8>::new(t, source, from, 4 * count)?, Span::new(t, target, to, 3 * count)?);
    let mut done = 0;
    in_pieces(t, count as usize, |t, units| {
        if done == units.start {
            // SAFETY: the arrays are different ones.
            let bytes = &mut unsafe { bytes.slice_mut(t) }.as_chunks_mut().0[units.clone()];
            done += alphabet.decode(cpu, &text.slice(t).as_chunks().0[units], bytes);
        }
    });
    Some(3 * done as i64)
}
