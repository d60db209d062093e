//! What the CPU device and its helper process share.
//!
//! They share one memory file: a [`Control`] area with a byte ring for each stream, then the pinned
//! memory. A socket carries that file and requests to load modules, and ties the helper's life to
//! its parent's. A wild kernel can write to the file, so the host trusts no value in it as an index.

pub mod algorithm;
mod control;
mod counter;
mod record;
pub mod thread_area;

use std::ops::Range;

pub use control::{CONTROL_BYTES, Control, Ring, SPANS, STREAMS};
pub use counter::Counter;
pub use record::{Extent, Launch, Record, receive, send};

/// The helper's addresses for buffers. Linux places nothing of its own here.
pub const ARENA: Range<u64> = 0x4000_0000_0000..0x5000_0000_0000;

/// One byte at `SHADOW + address / 8` tells compiled stores whether `address` is in a red zone.
pub const SHADOW: u64 = 0x3000_0000_0000;

/// The stream that maps memory and starts the other streams.
pub const SERVICE_STREAM: u32 = 0;

pub const THREADS_PER_BLOCK: u32 = 1024;

/// What an H100 allows.
pub const SHARED_BYTES_PER_BLOCK: u32 = 227 << 10;

/// Where pinned memory at `address` lies in the memory file.
pub const fn file_offset(address: u64) -> u64 {
    CONTROL_BYTES as u64 + (address - ARENA.start)
}

/// Nanoseconds on the clock that both processes see.
pub fn now() -> u64 {
    let time = rustix::time::clock_gettime(rustix::time::ClockId::Monotonic);
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}
