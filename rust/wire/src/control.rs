//! The start of the memory file. All zeros is its initial state.

use std::cell::UnsafeCell;
use std::fs::File;
use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU64};

use memmap2::{MmapOptions, MmapRaw};

use crate::Counter;

pub const STREAMS: usize = 4096;
pub const SPANS: u64 = 4096;
pub const CONTROL_BYTES: usize = size_of::<Layout>();
const RING_BYTES: usize = 256 << 10;

#[repr(C, align(4096))]
struct Layout {
    /// Why the helper ended itself, up to the first zero.
    last_words: [AtomicU8; 4096],
    rings: [Ring; STREAMS],
}

pub struct Control(MmapRaw);

impl Control {
    pub fn map(file: &File) -> io::Result<Self> {
        MmapOptions::new().len(CONTROL_BYTES).map_raw(file).map(Self)
    }

    pub fn ring(&self, stream: u32) -> &Ring {
        &self.layout().rings[stream as usize]
    }

    pub fn set_last_words(&self, words: &str) {
        for (place, byte) in self.layout().last_words.iter().zip(words.bytes()) {
            place.store(byte, Relaxed);
        }
    }

    /// Complete once the helper has ended.
    pub fn last_words(&self) -> String {
        let bytes = self.layout().last_words.iter().map(|byte| byte.load(Relaxed));
        String::from_utf8_lossy(&bytes.take_while(|byte| *byte != 0).collect::<Vec<_>>()).into()
    }

    fn layout(&self) -> &Layout {
        // SAFETY: the mapping is page-aligned and this long, and `Layout` holds only cells that
        // are valid with any bits.
        unsafe { &*self.0.as_ptr().cast() }
    }
}

/// A pipe of encoded records from one host thread at a time to one helper thread.
#[repr(C)]
pub struct Ring {
    written: Counter,
    pub consumed: Counter,
    /// The last submission that succeeded.
    pub finished: Counter,
    /// The last submission whose span the host has copied.
    pub spans_taken: Counter,
    spans: [[AtomicU64; 2]; SPANS as usize],
    bytes: UnsafeCell<[u8; RING_BYTES]>,
}

// SAFETY: `written` and `consumed` hand each part of `bytes` to one side at a time.
unsafe impl Sync for Ring {}

impl Ring {
    pub fn written(&self) -> u64 {
        self.written.get()
    }

    /// Writes as much as fits, and returns how much that was.
    pub fn write(&self, bytes: &[u8]) -> usize {
        let position = self.written.get();
        let held = position.wrapping_sub(self.consumed.get()) as usize;
        let count = bytes.len().min(RING_BYTES.saturating_sub(held));
        let mut source = bytes.as_ptr();
        for (target, length) in self.parts(position, count) {
            // SAFETY: the parts lie in the ring, are free, and together are `count` long.
            unsafe {
                target.copy_from_nonoverlapping(source, length);
                source = source.add(length);
            }
        }
        self.written.set(position.wrapping_add(count as u64));
        count
    }

    /// Waits for bytes, and appends all that there are.
    pub fn read(&self, target: &mut Vec<u8>) {
        let position = self.consumed.get();
        self.written.wait_for(position + 1);
        let count = ((self.written.get() - position) as usize).min(RING_BYTES);
        for (source, length) in self.parts(position, count) {
            // SAFETY: the part lies in the ring, and the writer leaves it alone until consumed.
            target.extend_from_slice(unsafe { std::slice::from_raw_parts(source, length) });
        }
        self.consumed.set(position + count as u64);
    }

    /// The start and end of a timed submission, by [`crate::now`].
    pub fn span(&self, tick: u64) -> &[AtomicU64; 2] {
        &self.spans[(tick % SPANS) as usize]
    }

    fn parts(&self, position: u64, count: usize) -> [(*mut u8, usize); 2] {
        let (base, offset) = (self.bytes.get().cast::<u8>(), position as usize % RING_BYTES);
        let first = count.min(RING_BYTES - offset);
        [(base.wrapping_add(offset), first), (base, count - first)]
    }
}
