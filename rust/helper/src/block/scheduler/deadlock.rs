//! Explains why a block's threads cannot go on.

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
