//! A lock that is held for about as long as a driver call, and that pollers take in a loop.

use std::ops::DerefMut;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crate::spin::{pause, retry_for};
use crate::sync::Mutex;

/// The holder is likely done sooner than a parked thread would wake.
const SPIN: Duration = Duration::from_micros(if cfg!(test) { 0 } else { 50 });

/// Each try takes a cache line from the holder, so they come further apart, up to this.
const MOST_PAUSES: u32 = 16;

pub(crate) struct BriefLock<T> {
    mutex: Mutex<T>,
    waiting: AtomicUsize,
}

impl<T> BriefLock<T> {
    pub fn new(value: T) -> Self {
        Self { mutex: Mutex::new(value), waiting: AtomicUsize::new(0) }
    }

    #[inline]
    pub fn lock(&self) -> impl DerefMut<Target = T> {
        self.mutex.try_lock().unwrap_or_else(|| {
            let mut guard = None;
            self.waiting.fetch_add(1, Relaxed);
            let mut pauses = 0;
            retry_for(SPIN, || {
                (0..pauses).for_each(|_| pause());
                pauses = (2 * pauses + 1).min(MOST_PAUSES);
                guard = self.mutex.try_lock();
                guard.is_some()
            });
            self.waiting.fetch_sub(1, Relaxed);
            guard.unwrap_or_else(|| self.mutex.lock())
        })
    }

    /// For pollers, who would otherwise starve a thread that spins in [`Self::lock`].
    #[inline]
    pub fn lock_if_unwanted(&self) -> Option<impl DerefMut<Target = T>> {
        if self.is_wanted() { None } else { self.mutex.try_lock() }
    }

    /// Whether a thread spins for it.
    #[inline]
    pub fn is_wanted(&self) -> bool {
        self.waiting.load(Relaxed) > 0
    }

    pub fn get_mut(&mut self) -> &mut T {
        self.mutex.get_mut()
    }
}
