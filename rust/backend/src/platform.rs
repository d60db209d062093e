//! The host facilities that the layers above need and that differ between platforms.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

/// A counter that costs a third of reading the clock and gains 1 to 5 each nanosecond.
#[inline]
pub fn cycles() -> u64 {
    // SAFETY: every x86-64 processor has the instruction.
    unsafe { std::arch::x86_64::_rdtsc() }
}

/// Lets this thread's short sleeps end on time; by default Linux adds 50 µs to each.
pub fn sleep_precisely() {
    // SAFETY: the call takes a number of nanoseconds and changes only this thread.
    unsafe { libc::prctl(libc::PR_SET_TIMERSLACK, 1000 as libc::c_ulong) };
}

/// An instant on the scale of Java's `System.nanoTime`.
pub fn monotonic_nanos(instant: Instant) -> i64 {
    static ORIGIN: LazyLock<Instant> = LazyLock::new(|| {
        let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: the pointer is to a local, and the clock always exists.
        unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut now) };
        Instant::now() - Duration::new(now.tv_sec as u64, now.tv_nsec as u32)
    });
    instant.duration_since(*ORIGIN).as_nanos() as i64
}
