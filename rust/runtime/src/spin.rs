//! Short waits that poll, because waking a sleeping thread takes longer than a small kernel.

use std::sync::LazyLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

pub(crate) static CORES: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));

/// Leaves locks free for others between two polls: about 0.1 µs.
#[inline]
pub(crate) fn pause() {
    #[cfg(test)]
    shuttle::thread::yield_now();
    std::hint::spin_loop();
    std::hint::spin_loop();
}

/// Polls for at most `limit`. With all cores but one spinning already, it polls only once.
#[inline]
pub(crate) fn spin_until(limit: Duration, mut done: impl FnMut() -> bool) -> bool {
    static SPINNERS: AtomicUsize = AtomicUsize::new(0);
    struct Spinner;
    impl Drop for Spinner {
        fn drop(&mut self) {
            SPINNERS.fetch_sub(1, Relaxed);
        }
    }
    if done() {
        return true;
    }
    let (others, _spinner) = (SPINNERS.fetch_add(1, Relaxed), Spinner);
    others + 1 < *CORES && retry_for(limit, done)
}

/// Polls, after a first try has failed, for at most `limit`.
#[inline]
pub(crate) fn retry_for(limit: Duration, mut done: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while start.elapsed() < limit {
        pause();
        if done() {
            return true;
        }
    }
    false
}

/// For waits inside the library that work on the device is sure to end.
pub(crate) fn block_until(spin: Duration, mut done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !done() {
        let waited = start.elapsed();
        if waited < spin {
            pause();
        } else {
            thread::sleep((waited / 16).min(Duration::from_millis(4)));
        }
    }
}
