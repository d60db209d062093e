//! A word of pinned memory that a stream writes when it gets to a point.
//!
//! Writing costs the host 0.5 µs more than recording an event, but is seen 1 µs sooner, and
//! watching it needs no driver call.

use std::sync::atomic::{AtomicU32, Ordering};

use cudarc::driver::sys::CUstream;

use super::context::{Context, Current};
use super::driver::call;
use super::memory::Pinned;
use crate::{Memory, Result};

/// Each counter has a cache line to itself.
const STRIDE: usize = 64;
const MOST_COUNTERS: usize = 1024;

pub struct Counter {
    context: &'static Context,
    word: &'static AtomicU32,
    expected: u32,
}

/// A context's counters. Like the context, they last as long as the process.
pub fn allocate(context: &'static Context) -> Result<Vec<&'static AtomicU32>> {
    let page = Box::leak(Box::new(Pinned::new(context, (STRIDE * MOST_COUNTERS) as u64)?));
    let addresses = (0..MOST_COUNTERS).map(|index| page.address() as usize + index * STRIDE);
    // SAFETY: each is aligned, inside memory that is never freed, and only ever read atomically.
    Ok(addresses.map(|address| unsafe { AtomicU32::from_ptr(address as *mut u32) }).collect())
}

impl Counter {
    /// None if all are in use.
    pub fn take(context: &'static Context) -> Option<Self> {
        let word = context.spare_counters.lock().pop()?;
        Some(Self { context, word, expected: word.load(Ordering::Acquire) })
    }

    /// The write comes after a fence, so whoever sees it also sees what the stream did before.
    pub fn advance(&mut self, current: &Current, stream: CUstream) -> Result<()> {
        let next = self.expected.wrapping_add(1);
        // SAFETY: the word is mapped for the device, and is never freed.
        unsafe {
            call!(current, cuStreamWriteValue32_v2(stream, self.word.as_ptr() as u64, next, 0))
        }?;
        self.expected = next;
        Ok(())
    }

    #[inline]
    pub fn is_reached(&self) -> bool {
        self.word.load(Ordering::Acquire) == self.expected
    }
}

impl Drop for Counter {
    fn drop(&mut self) {
        // A write that is still to come would confuse the next user.
        if self.is_reached() {
            self.context.spare_counters.lock().push(self.word);
        }
    }
}
