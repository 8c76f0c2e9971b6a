//! AES with its modes, GCM's hash, and ChaCha20. Nothing branches on a key or on data, or looks them up in a table.

use super::answer;
use super::arrays::{Array, front, offset_in, part, target, whole};
use super::bulk::{Arguments, Span, in_pieces};
use super::x64::aes::{Aes, Block, Blocks};
use super::x64::{self, Carryless, Vectors};
use rjava_runtime::{Handle, Obj, Thread};
use std::ops::Range;

const BLOCK: usize = size_of::<Block>();

/// The keys of an `AESCrypt`.
#[inline(always)]
fn aes(cipher: Obj<'_>) -> Option<Aes<'_>> {
    Aes::new(Carryless::detect()?, whole(cipher.reference(offset_in!(cipher, "K")?))?)
}

pub extern "C" fn one_block<const DECRYPTS: bool>(cipher: Obj, input: Array, from: i32, output: Array, to: i32) -> i64 {
    answer(|| {
        let (block, output) = (*part::<u8>(input, from, 16)?.first_chunk()?, target::<u8>(output, to, 16)?);
        let result = aes(cipher)?.one::<DECRYPTS>(block);
        // SAFETY: the output has room for a block.
        unsafe { output.cast::<Block>().write(result) };
        Some(0)
    })
}

/// What the methods of all modes are given.
struct Job {
    mode: Handle,
    cipher: Handle,
    input: Span<u8>,
    output: Span<u8>,
}

impl Job {
    /// `None` for another cipher than AES, or if output would overwrite input that has not been read.
    fn new(t: &Thread) -> Option<Job> {
        let mut a = Arguments::of(t);
        let (mode, input, from, count, output, to) = (a.object()?, a.object()?, a.int(), a.int(), a.object()?, a.int());
        let cipher = mode.field(t, offset_in!(mode.get(t), "embeddedCipher")?)?;
        aes(Some(cipher.get(t)).filter(|it| it.class().name == "com/sun/crypto/provider/AESCrypt")?)?;
        let job =
            Job { mode, cipher, input: Span::new(t, input, from, count)?, output: Span::new(t, output, to, count)? };
        (!job.overlaps(t) || to <= from).then_some(job)
    }

    fn of_whole_blocks(t: &Thread) -> Option<Job> {
        Job::new(t).filter(|job| job.input.length().is_multiple_of(BLOCK))
    }

    fn overlaps(&self, t: &Thread) -> bool {
        self.input.start(t).addr().abs_diff(self.output.start(t).addr()) < self.input.length()
    }

    /// Goes through the whole blocks in a range of its bytes.
    fn for_blocks(&self, t: &mut Thread, bytes: Range<usize>, mut work: impl FnMut(Aes<'_>, Blocks)) {
        in_pieces(t, bytes.len(), |t, piece| {
            let (aes, at) = (aes(self.cipher.get(t)).expect("the keys that it had"), bytes.start + piece.start);
            // SAFETY: the piece lies in both spans, and nothing moves before the work is over.
            work(aes, unsafe { Blocks::new(self.input.start(t).add(at), self.output.start(t).add(at), piece.len()) });
        });
    }

    fn mask(&self, t: &Thread, bytes: Range<usize>, pad: &[u8]) {
        for (at, mask) in bytes.zip(pad) {
            let byte = self.input.slice(t)[at] ^ mask;
            // SAFETY: the output is as long as the input.
            unsafe { self.output.start(t).add(at).write(byte) };
        }
    }
}

/// A block that a mode keeps in an array.
struct Kept(Span<Block>);

impl Kept {
    fn new(t: &Thread, array: Option<Handle>) -> Option<Kept> {
        Span::new(t, array?, 0, 1).map(Kept)
    }

    fn get(&self, t: &Thread) -> Block {
        self.0.slice(t)[0]
    }

    fn set(&self, t: &Thread, block: Block) {
        // SAFETY: the span has a block.
        unsafe { self.0.start(t).write(block) };
    }
}

pub fn code_book<const DECRYPTS: bool>(t: &mut Thread) -> Option<i64> {
    let job = Job::of_whole_blocks(t)?;
    job.for_blocks(t, 0..job.input.length(), |aes, blocks| aes.each::<DECRYPTS>(blocks));
    Some(job.input.length() as i64)
}

pub fn chained<const DECRYPTS: bool>(t: &mut Thread) -> Option<i64> {
    let job = Job::of_whole_blocks(t).filter(|job| !DECRYPTS || !job.overlaps(t))?;
    let link = Kept::new(t, job.mode.field(t, offset_in!(job.mode.get(t), "r")?))?;
    let mut last = link.get(t);
    job.for_blocks(t, 0..job.input.length(), |aes, blocks| {
        last = if DECRYPTS { aes.decrypt_chained(last, blocks) } else { aes.encrypt_chained(last, blocks) };
    });
    link.set(t, last);
    Some(job.input.length() as i64)
}

pub fn counter_mode(t: &mut Thread) -> Option<i64> {
    let job @ Job { mode, .. } = Job::new(t)?;
    let kept_counter = Kept::new(t, mode.field(t, offset_in!(mode.get(t), "counter")?))?;
    let pad = Kept::new(t, mode.field(t, offset_in!(mode.get(t), "encryptedCounter")?))?;
    let used_at = offset_in!(mode.get(t), "used", u32)?;
    let (length, mut used) = (job.input.length(), (mode.read(t, used_at) as usize).min(BLOCK));
    let head = length.min(BLOCK - used);
    let tail = length - (length - head) % BLOCK;
    job.mask(t, 0..head, &pad.get(t)[used..]);
    used += head;
    let mut counter = u128::from_be_bytes(kept_counter.get(t));
    job.for_blocks(t, head..tail, |aes, blocks| counter = aes.counter_mode(counter, blocks));
    if tail < length {
        pad.set(t, aes(job.cipher.get(t)).expect("the keys that it had").one::<false>(counter.to_be_bytes()));
        job.mask(t, tail..length, &pad.get(t));
        (counter, used) = (counter.wrapping_add(1), length - tail);
    }
    kept_counter.set(t, counter.to_be_bytes());
    mode.write(t, used_at, used as u32);
    Some(length as i64)
}

pub fn ghash(t: &mut Thread) -> Option<i64> {
    let mut a = Arguments::of(t);
    let (data, from, blocks, state, key) = (a.object()?, a.int(), a.int(), a.object()?, a.object()?);
    let (cpu, data) = (Carryless::detect()?, Span::<u8>::new(t, data, from, blocks.checked_mul(16)?)?);
    let (state, key) = (Span::<[u64; 2]>::new(t, state, 0, 1)?, Span::<[u64; 2]>::new(t, key, 0, 1)?);
    let [mut hash, key] =
        [state, key].map(|it| it.slice(t)[0]).map(|[high, low]| u128::from(high) << 64 | u128::from(low));
    in_pieces(t, data.length(), |t, piece| {
        hash = x64::ghash::ghash(cpu, hash, key, data.slice(t)[piece].as_chunks().0)
    });
    // SAFETY: the span has two longs.
    unsafe { state.start(t).write([(hash >> 64) as u64, hash as u64]) };
    Some(0)
}

/// The library leaves it to the VM how many blocks are made.
pub fn chacha_blocks(t: &mut Thread) -> Option<i64> {
    let mut a = Arguments::of(t);
    let (state, stream) = (front::<[u32; 16]>(Some(a.object()?.get(t)))?, front(Some(a.object()?.get(t)))?);
    // SAFETY: both arrays are that long, and the state is copied before the stream is written.
    let (mut state, stream) = unsafe { (state.read(), &mut *stream) };
    for (word, letters) in state.iter_mut().zip(b"expand 32-byte k".as_chunks().0) {
        *word = u32::from_le_bytes(*letters);
    }
    Some(x64::chacha::key_stream(Vectors::detect()?, state, stream) as i64)
}

/// Adds a key stream to input, which may be overwritten as it is read.
pub fn add_key_stream(t: &mut Thread) -> Option<i64> {
    let mut a = Arguments::of(t);
    let mut place = || Some((a.object()?.get(t), a.int()));
    let ((stream, at), (input, from), (output, to)) = (place()?, place()?, place()?);
    let count =
        Some(a.int()).filter(|&count| stream != output && (input != output || to <= from || to - from >= count))?;
    let (stream, input) = (part::<u8>(Some(stream), at, count)?, target::<u8>(Some(input), from, count)?);
    let (output, (chunks, rest)) = (target::<u8>(Some(output), to, count)?, stream.as_chunks::<64>());
    Vectors::detect()?.widely(
        #[inline(always)]
        // SAFETY: input and output are as long as the stream.
        || unsafe {
            for (index, masks) in chunks.iter().enumerate() {
                let mut bytes = input.cast::<[u8; 64]>().add(index).read();
                for (at, byte) in bytes.iter_mut().enumerate() {
                    *byte ^= masks[at];
                }
                output.cast::<[u8; 64]>().add(index).write(bytes);
            }
            (64 * chunks.len()..).zip(rest).for_each(|(at, mask)| *output.add(at) = *input.add(at) ^ mask);
        },
    );
    Some(0)
}
