//! Big-endian reads: total ones for views, and a cursor that reports truncation for the parser.

#[inline]
fn array_at<const N: usize>(bytes: &[u8], at: usize) -> [u8; N] {
    bytes.get(at..at + N).and_then(|bytes| bytes.try_into().ok()).unwrap_or([0; N])
}

#[inline]
pub(crate) fn u8_at(bytes: &[u8], at: usize) -> u8 {
    bytes.get(at).copied().unwrap_or(0)
}

#[inline]
pub(crate) fn u16_at(bytes: &[u8], at: usize) -> u16 {
    u16::from_be_bytes(array_at(bytes, at))
}

#[inline]
pub(crate) fn u32_at(bytes: &[u8], at: usize) -> u32 {
    u32::from_be_bytes(array_at(bytes, at))
}

#[inline]
pub(crate) fn u64_at(bytes: &[u8], at: usize) -> u64 {
    u64::from_be_bytes(array_at(bytes, at))
}

#[inline]
pub(crate) fn slice_at(bytes: &[u8], at: usize, length: usize) -> &[u8] {
    bytes.get(at..at + length).unwrap_or_default()
}

/// The rows of a table that starts with a two-byte count.
#[inline]
pub(crate) fn rows(table: &[u8], row_size: usize) -> std::slice::ChunksExact<'_, u8> {
    slice_at(table, 2, usize::from(u16_at(table, 0)) * row_size).chunks_exact(row_size)
}

/// The input ended too early.
#[derive(Debug)]
pub(crate) struct Truncated;

#[derive(Clone, Copy)]
pub(crate) struct Reader<'a> {
    bytes: &'a [u8],
    pub at: usize,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, at: 0 }
    }

    pub fn is_at_end(&self) -> bool {
        self.at == self.bytes.len()
    }

    #[inline]
    pub fn take(&mut self, length: usize) -> Result<&'a [u8], Truncated> {
        let taken = self.bytes.get(self.at..self.at + length).ok_or(Truncated)?;
        self.at += length;
        Ok(taken)
    }

    #[inline]
    pub fn u8(&mut self) -> Result<u8, Truncated> {
        Ok(self.take(1)?[0])
    }

    #[inline]
    pub fn u16(&mut self) -> Result<u16, Truncated> {
        Ok(u16_at(self.take(2)?, 0))
    }

    #[inline]
    pub fn u32(&mut self) -> Result<u32, Truncated> {
        Ok(u32_at(self.take(4)?, 0))
    }

    #[inline]
    pub fn skip_attributes(&mut self) -> Result<(), Truncated> {
        for _ in 0..self.u16()? {
            let length = u32_at(self.take(6)?, 2);
            self.take(length as usize)?;
        }
        Ok(())
    }
}
