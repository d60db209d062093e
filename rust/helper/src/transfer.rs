//! Copies and fills, on all cores when they are large. The host has checked their ranges.

use crate::workers;

/// Enough work to be worth waking a thread.
const PIECE_BYTES: u64 = 1 << 20;

pub fn copy(source: u64, target: u64, bytes: u64) {
    in_pieces(bytes, move |offset, length| {
        let (source, target) = ((source + offset) as *const u8, (target + offset) as *mut u8);
        // SAFETY: both ends are mapped and do not overlap.
        unsafe { target.copy_from_nonoverlapping(source, length) };
    });
}

pub fn fill(target: u64, count: u64, pattern: u64, width: u8) {
    let word: [u8; 8] = std::array::from_fn(|i| pattern.to_le_bytes()[i % usize::from(width)]);
    in_pieces(count * u64::from(width), move |offset, length| {
        // SAFETY: the range is mapped, and the host orders other uses of it.
        let bytes = unsafe { std::slice::from_raw_parts_mut((target + offset) as *mut u8, length) };
        if word == [word[0]; 8] {
            return bytes.fill(word[0]);
        }
        let (words, tail) = bytes.as_chunks_mut();
        words.fill(word);
        tail.copy_from_slice(&word[..tail.len()]);
    });
}

fn in_pieces(bytes: u64, work: impl Fn(u64, usize) + Send + Sync + 'static) {
    if bytes <= PIECE_BYTES {
        return work(0, bytes as usize);
    }
    workers::for_each(bytes.div_ceil(PIECE_BYTES), move |piece| {
        let offset = piece * PIECE_BYTES;
        work(offset, PIECE_BYTES.min(bytes - offset) as usize);
    });
}
