//! Explains why a block's threads cannot go on.

use std::hash::{DefaultHasher, Hasher};

use super::{Scheduler, Warp, lane_bit, lanes, lanes_where};
use crate::fault;

impl Scheduler {
    fn threads_in(&self, set: fn(&Warp) -> u32) -> impl Iterator<Item = usize> {
        let warps = self.warps.iter().enumerate();
        warps.flat_map(move |(index, warp)| lanes(set(warp)).map(move |lane| index * 32 + lane))
    }

    #[cold]
    pub(super) fn report_stuck_warp(&mut self) -> ! {
        let thread = self.threads_in(|warp| warp.meeting).next().expect("a lane is in a meeting");
        let (first, warp, mask) =
            (thread / 32 * 32, self.warps[thread / 32], self.block.contexts[thread].mask);
        let agreeing = warp.meeting
            & lanes_where(&self.block.contexts[first..][..32], |other| other.mask == mask);
        let absent = first + (mask & warp.live & !agreeing).trailing_zeros() as usize;
        let place = match warp.at_barrier & lane_bit(absent) {
            0 => format!("a warp operation with mask {:#010x}", self.block.contexts[absent].mask),
            _ => "__syncthreads()".to_owned(),
        };
        self.block.thread = thread as u32;
        fault::in_kernel(format_args!(
            "barrier deadlock: it waits at a warp operation with mask {mask:#010x} on line {} for \
             thread {}, which waits at {place} on line {}",
            self.block.contexts[thread].line,
            self.thread_name(absent),
            self.block.contexts[absent].line,
        ))
    }

    /// Threads that only read shared memory, and come back to the same state, will never end. That
    /// is reported if others wait for them; a kernel that merely never ends may mean to.
    pub(super) fn check_for_a_cycle(&mut self) {
        let waiting = self.threads_in(|warp| warp.at_barrier | warp.meeting).next();
        let (0, Some(waiting)) = (std::mem::take(&mut self.block.stirred), waiting) else {
            (self.stall.fingerprint, self.stall.quiet_looks) = (None, 0);
            return;
        };
        let fingerprint = self.fingerprint();
        if self.stall.fingerprint == Some(fingerprint) {
            let spinning = self.threads_in(|warp| warp.paused).next().expect("a thread has paused");
            self.block.thread = spinning as u32;
            fault::in_kernel(format_args!(
                "barrier deadlock: it spins on shared memory that no thread can change, while \
                 thread {} waits for it at the barrier on line {}",
                self.thread_name(waiting),
                self.block.contexts[waiting].line,
            ));
        }
        // Brent's method, which finds a cycle of any length.
        self.stall.quiet_looks += 1;
        if self.stall.quiet_looks.is_power_of_two() {
            self.stall.fingerprint = Some(fingerprint);
        }
    }

    /// A switch leaves all of a thread's state on its stack.
    fn fingerprint(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        // The running thread's context is from its previous pause, at the same depth in a cycle.
        for thread in self.threads_in(|warp| warp.live) {
            let context = self.block.contexts[thread];
            let top = Some(self.thread_stacks[thread]).filter(|top| *top != 0);
            hasher.write_usize(context.frame);
            for word in (context.stack..top.unwrap_or(self.home_top)).step_by(8) {
                // SAFETY: the word is on a live stack of this thread. Assembly may read padding.
                hasher.write_usize(unsafe { read_word(word) });
            }
        }
        hasher.finish()
    }

    pub(super) fn check_one_barrier(&mut self) {
        let mut waiting = self.threads_in(|warp| warp.at_barrier);
        let first = waiting.next().expect("a thread is at the barrier");
        let other = waiting
            .find(|thread| self.block.contexts[*thread].line != self.block.contexts[first].line);
        drop(waiting);
        if let Some(other) = other {
            self.block.thread = first as u32;
            fault::in_kernel(format_args!(
                "barrier deadlock: it waits at __syncthreads() on line {}, but thread {} at the \
                 one on line {}. All of a block's threads must reach the same barrier",
                self.block.contexts[first].line,
                self.thread_name(other),
                self.block.contexts[other].line,
            ));
        }
    }
}

unsafe fn read_word(address: usize) -> usize {
    let word;
    // SAFETY: the caller vouches for the address.
    unsafe {
        std::arch::asm!("mov {}, [{}]", out(reg) word, in(reg) address, options(nostack, readonly));
    }
    word
}
