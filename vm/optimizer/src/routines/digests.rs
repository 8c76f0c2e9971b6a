//! The library's message digests: the blocks of one update, a single block, and Keccak's permutation.

use super::arrays::{Array, front, offset_in, part};
use super::bulk::{Arguments, Span, try_in_pieces};
use super::x64::{Avx512, Sha, Vectors};
use super::{answer, hashes};
use rjava_runtime::{Obj, Thread};

/// Takes a digest of its own kind and whole blocks. If it refuses, it does so for any blocks.
type Compress = fn(Obj<'_>, &[u8]) -> Option<()>;

/// Takes where the first block starts and where the last may, and answers where the rest starts.
pub fn blocks(t: &mut Thread) -> Option<i64> {
    let mut a = Arguments::of(t);
    let (digest, input, from, last) = (a.object()?, a.object()?, a.int(), a.int());
    let compress = digest.class(t).ancestry().find_map(|class| {
        Some::<Compress>(match class.name.0.strip_prefix(b"sun/security/provider/")? {
            b"MD5" => Md5::compress,
            b"SHA" => Sha1::compress,
            b"SHA2" => Sha256::compress,
            b"SHA5" => Sha512::compress,
            b"SHA3" => Sha3::compress,
            _ => return None,
        })
    })?;
    let size = block_size(digest.get(t))?;
    let count = (last.checked_sub(from).filter(|&it| it >= 0)? / size + 1).checked_mul(size)?;
    let (input, mut done) = (Span::<u8>::new(t, input, from, count)?, 0);
    try_in_pieces(t, input.length(), |t, piece| {
        let end = if piece.end == input.length() { piece.end } else { piece.end - piece.end % size as usize };
        compress(digest.get(t), &input.slice(t)[done..end]).map(|()| done = end)
    })?;
    Some((from + count).into())
}

pub extern "C" fn one_block<D: Digest>(digest: Obj<'_>, block: Array, from: i32) -> i64 {
    answer(|| D::compress(digest, part(block, from, block_size(digest)?)?).map(|()| 0))
}

#[inline]
fn block_size(digest: Obj<'_>) -> Option<i32> {
    Some(digest.read(offset_in!(digest, "blockSize", i32)?)).filter(|&size| size > 0)
}

pub trait Digest {
    fn compress(digest: Obj<'_>, blocks: &[u8]) -> Option<()>;
}

/// Works on the array in the digest's field `state`.
macro_rules! digests {
    ($($name:ident($state:ident, $blocks:ident $(, $digest:ident)?) => $work:expr;)*) => {$(
        pub enum $name {}

        impl Digest for $name {
            fn compress(digest: Obj<'_>, $blocks: &[u8]) -> Option<()> {
                let array = digest.reference(offset_in!(digest, "state")?);
                // SAFETY: the array is long enough, and the library never gives a digest its own state as input.
                let $state = unsafe { &mut *front(array)? };
                $(let $digest = digest;)?
                $work;
                Some(())
            }
        }
    )*};
}

digests! {
    Md5(state, blocks) => hashes::md5(state, blocks.as_chunks().0);
    Sha1(state, blocks) => Sha::detect()?.sha1(state, blocks.as_chunks().0);
    Sha256(state, blocks) => Sha::detect()?.sha256(state, blocks.as_chunks().0);
    Sha512(state, blocks) => Vectors::detect()?.sha512(state, blocks.as_chunks().0);
    // Its state is bytes up to 21 and then longs, which is the same in memory.
    Sha3(state, blocks, digest) => absorb(Vectors::detect()?, state, blocks, block_size(digest)? as usize);
}

fn absorb(cpu: Vectors, state: &mut [u64; 25], blocks: &[u8], size: usize) {
    for block in blocks.chunks_exact(size) {
        state.iter_mut().zip(block.as_chunks().0).for_each(|(lane, &word)| *lane ^= u64::from_le_bytes(word));
        permute(cpu, state);
    }
}

#[inline(never)]
fn permute(cpu: Vectors, state: &mut [u64; 25]) {
    cpu.widely(
        #[inline(always)]
        || *state = hashes::keccak(*state),
    );
}

pub extern "C" fn keccak(state: Array) -> i64 {
    answer(|| {
        // SAFETY: the array is long enough.
        permute(Vectors::detect()?, unsafe { &mut *front(state)? });
        Some(0)
    })
}

pub extern "C" fn keccak_twice(first: Array, second: Array) -> i64 {
    answer(|| {
        let (cpu, second) = (Avx512::detect()?, second.filter(|_| first != second));
        // SAFETY: both arrays are long enough, and they are different ones.
        let (first, second) = unsafe { (&mut *front::<[u64; 25]>(first)?, &mut *front::<[u64; 25]>(second)?) };
        let mut both = std::array::from_fn(|index| [first[index], second[index]]);
        cpu.keccak_twice(&mut both);
        (*first, *second) = (both.map(|pair| pair[0]), both.map(|pair| pair[1]));
        Some(1)
    })
}
