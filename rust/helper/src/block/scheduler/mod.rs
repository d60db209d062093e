//! Decides which of a block's threads runs next.
//!
//! A warp runs as far as it can before the next one starts, which keeps few stacks warm. Meetings
//! are settled only when none of a warp's lanes can run, and the barrier only when no thread can,
//! so a thread that has ended needs no bookkeeping: it is simply not waited for.

mod deadlock;

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use cuprite_wire::{THREADS_PER_BLOCK, now};

use super::abi::{Block, CALLS, Switch};
use crate::device;
use crate::fiber::{Context, Stacks};
use crate::launch::Launch;

pub const THREADS: usize = THREADS_PER_BLOCK as usize;
pub const WARPS: usize = THREADS / 32;

/// How many pauses pass between looks at the clock.
const PAUSES_PER_LOOK: u32 = 512;
/// A block that has only spun for this long lets other system threads run.
const POLITE_NANOS: u64 = 50_000;
/// After this long it may be waiting for a block that has not started.
const STALL_NANOS: u64 = 2_000_000;
/// After this long it may be waiting for itself.
const SUSPECT_NANOS: u64 = 250_000_000;
/// The system cannot sleep for less.
const MIN_SLEEP_NANOS: u32 = 50_000;

/// Sets of lanes. All are empty between blocks.
#[derive(Clone, Copy, Default)]
struct Warp {
    /// Lanes that have a fiber. Each but the running one is in one of the other sets.
    live: u32,
    ready: u32,
    paused: u32,
    meeting: u32,
    at_barrier: u32,
}

/// How long a block has done nothing but pause.
#[derive(Default)]
struct Stall {
    pauses: u32,
    since: Option<u64>,
    rounds: u32,
    /// What the threads' stacks held at some look since the block last stirred.
    fingerprint: Option<u64>,
    quiet_looks: u64,
}

#[repr(C)]
pub struct Scheduler {
    /// First, because kernels know the scheduler by this part alone.
    pub block: Block,
    pub home: Context,
    pub ended: Context,
    launch: *const Arc<Launch>,
    /// Above the kernel's frames on the system thread's own stack.
    home_top: usize,
    remaining: Range<u64>,
    count: usize,
    /// The threads below this one have ended or have a fiber.
    started: usize,
    /// The warps that may have a lane to run or a meeting to settle.
    active: u32,
    votes: u32,
    /// The shortest sleep that a paused thread asked for.
    nap: u32,
    stall: Stall,
    made_room: bool,
    /// The stack of the fiber that runs the loop; 0 for the system thread's own.
    loop_stack: usize,
    warps: [Warp; WARPS],

    thread_stacks: [usize; THREADS],
    stacks: Stacks,
}

impl Default for Scheduler {
    fn default() -> Self {
        let context = Context::default();

        Self {
            block: Block {
                thread: 0,
                index: [0; 3],
                threads: [0; 3],
                blocks: [0; 3],

                cooperative: 0,
                stirred: 0,
                barrier_threads: 0,
                barrier_votes: 0,
                barrier_sweep: 0,
                meeting_sweep: 0,
                arguments: std::ptr::null(),

                calls: CALLS,
                votes: [0; WARPS],
                partners: [0; THREADS],
                values: [0; THREADS],
                offers: [0; THREADS],
                contexts: [context; THREADS],
            },
            home: context,
            ended: context,
            launch: std::ptr::null(),
            home_top: 0,
            remaining: 0..0,
            count: 0,
            started: 0,
            active: 0,
            votes: 0,
            nap: u32::MAX,
            stall: Stall::default(),
            made_room: false,
            loop_stack: 0,
            warps: [Warp::default(); WARPS],

            thread_stacks: [0; THREADS],

            stacks: Stacks::new(),
        }
    }
}

impl Scheduler {
    /// # Safety
    /// `launch` outlives every use of the scheduler before the next call, and `home_top` is in
    /// the frame that calls the kernel.
    pub unsafe fn begin(&mut self, launch: &Arc<Launch>, blocks: Range<u64>, home_top: usize) {
        self.launch = launch;
        self.home_top = home_top;
        self.remaining = blocks;
        self.count = launch.threads.iter().product::<u32>() as usize;
        self.block.threads = launch.threads;
        self.block.blocks = launch.blocks;

        self.block.cooperative = launch.cooperative.into();
        self.block.arguments = launch.arguments();
    }

    pub fn launch(&self) -> &Arc<Launch> {
        // SAFETY: `begin` was called, and its caller keeps the launch alive.
        unsafe { &*self.launch }
    }

    pub fn next_block(&mut self) -> bool {
        let Some(rank) = self.remaining.next() else { return false };
        self.block.index = coordinates(rank, self.block.blocks);
        self.block.thread = 0;
        self.started = 0;
        self.loop_stack = 0;
        self.stall = Stall::default();
        self.made_room = false;
        true
    }

    /// `(x, y, z)` of the thread with this rank.
    pub fn thread_name(&self, thread: usize) -> String {
        let [x, y, z] = coordinates(thread as u64, self.block.threads);
        format!("({x}, {y}, {z})")
    }

    /// The running thread has ended, and with it its fiber.
    pub fn loop_returned(&mut self) -> Option<*const Context> {
        if self.started == 0 {
            return None;
        }
        let thread = self.end_sweep();
        let stack = if thread < self.started {
            self.warps[thread / 32].live &= !lane_bit(thread);
            self.thread_stacks[thread]
        } else {
            self.started = self.count;
            self.loop_stack
        };
        if stack != 0 {
            self.stacks.give_back(stack);
        }
        self.stall = Stall::default();
        self.next(thread / 32)
    }

    pub extern "C" fn barrier(&mut self, vote: bool) -> Switch {
        self.votes += u32::from(vote);
        self.suspend(|warp| &mut warp.at_barrier)
    }

    /// Waits for the lanes in the thread's mask, or if that is 0 takes whichever come to its line.
    pub extern "C" fn meet(&mut self) -> Switch {
        self.suspend(|warp| &mut warp.meeting)
    }

    /// Lets every other thread run first.
    pub extern "C" fn pause(&mut self, nanos: u32) -> Switch {
        self.nap = self.nap.min(nanos);
        self.stall.pauses = self.stall.pauses.saturating_add(1);
        self.suspend(|warp| &mut warp.paused)
    }

    /// Records where the threads before the running one went in a sweep, and returns that one.
    #[inline(always)]
    fn end_sweep(&mut self) -> usize {
        let thread = self.block.thread as usize % THREADS;
        if self.block.barrier_sweep | self.block.meeting_sweep != 0 {
            let (earlier, warp) = (lane_bit(thread) - 1, &mut self.warps[thread / 32]);
            warp.ready &= !earlier << 1;
            if std::mem::take(&mut self.block.meeting_sweep) != 0 {
                warp.meeting = earlier;
            } else {
                self.block.barrier_sweep = 0;
                warp.at_barrier = earlier;
                self.active &= !0 << (thread / 32);
                let passed = Warp { live: !0, at_barrier: !0, ..Warp::default() };
                self.warps[..thread / 32].fill(passed);
            }
        }
        thread
    }

    #[inline(always)]
    fn suspend(&mut self, set: impl FnOnce(&mut Warp) -> &mut u32) -> Switch {
        let thread = self.end_sweep();
        let warp = &mut self.warps[thread / 32];
        *set(warp) |= lane_bit(thread);

        if thread >= self.started {
            warp.live |= lane_bit(thread);
            self.started = thread + 1;
            self.thread_stacks[thread] = self.loop_stack;
            self.active |= 1 << (thread / 32);
        }
        let to = self.next(thread / 32).expect("a thread waits, so the block is not done");
        Switch { from: &raw mut self.block.contexts[thread], to }
    }

    #[inline(always)]
    fn next(&mut self, warp: usize) -> Option<*const Context> {
        if self.warps[warp].ready != 0 { Some(self.resume(warp)) } else { self.search(warp) }
    }

    #[inline(always)]
    fn resume(&mut self, warp: usize) -> *const Context {
        let ready = &mut self.warps[warp].ready;
        let thread = warp * 32 + ready.trailing_zeros() as usize % 32;
        *ready &= *ready - 1;
        self.block.thread = thread as u32;
        &raw const self.block.contexts[thread]
    }

    #[inline(never)]
    fn search(&mut self, mut warp: usize) -> Option<*const Context> {
        loop {
            if self.started < self.count.min(warp * 32 + 32) {
                return Some(self.continue_loop());
            }
            if self.warps[warp].ready == 0 && self.warps[warp].meeting != 0 {
                self.settle_meetings(warp);
            }
            if self.warps[warp].ready != 0 {
                return Some(self.resume(warp));
            }
            self.active &= !(1 << warp);
            if self.active == 0 {
                if self.started < self.count {
                    return Some(self.continue_loop());
                }
                if !self.wake_block() {
                    return None;
                }
            }
            warp = self.active.trailing_zeros() as usize;
        }
    }

    fn continue_loop(&mut self) -> *const Context {
        self.block.thread = self.started as u32;
        self.loop_stack = self.stacks.take();
        let context = &mut self.block.contexts[self.started];
        // A function starts as if a return address had been pushed.
        let code = super::fiber_main as *const () as usize;
        *context = Context { stack: self.loop_stack - 8, code, ..Context::default() };
        context
    }

    fn settle_meetings(&mut self, index: usize) {
        let threads = index * 32..index * 32 + 32;
        let waits = &self.block.contexts[threads.clone()];
        let offers = &self.block.offers[threads.clone()];
        let partners = &mut self.block.partners[threads.clone()];
        let warp = &mut self.warps[index];
        let mut unsorted = warp.meeting;
        while unsorted != 0 {
            let Context { mask, line, .. } = waits[unsorted.trailing_zeros() as usize];
            let mut group = unsorted & lanes_where(waits, |other| other.mask == mask);
            if mask == 0 {
                group &= lanes_where(waits, |other| other.line == line);
            }
            unsorted &= !group;
            if mask & warp.live & !group == 0 {
                warp.ready |= group;
                if group == warp.meeting {
                    partners.fill(group);
                } else {
                    lanes(group).for_each(|lane| partners[lane] = group);
                }
            }
        }
        warp.meeting &= !warp.ready;
        if warp.ready == !0 {
            self.block.meeting_sweep = threads.end as u32 - 1;
        }
        // Every lane reads its results before the warp's next meetings are settled.
        self.block.values[threads].copy_from_slice(offers);
        self.block.votes[index] = lanes_where(offers, |offer| *offer != 0);
    }

    /// No thread can run. Wakes the paused ones or opens the barrier, unless all have ended.
    fn wake_block(&mut self) -> bool {
        let warps = &self.warps[..self.count.div_ceil(32)];
        let any = |set: fn(&Warp) -> u32| warps.iter().any(|warp| set(warp) != 0);
        if any(|warp| warp.paused) {
            self.after_round();
            self.wake(|warp| &mut warp.paused);
        } else if any(|warp| warp.meeting) {
            self.report_stuck_warp();
        } else if any(|warp| warp.at_barrier) {
            if device().checked {
                self.check_one_barrier();
            }
            self.block.barrier_threads = self.wake(|warp| &mut warp.at_barrier);
            if self.block.barrier_threads as usize == self.count {
                self.block.barrier_sweep = self.count as u32 - 1;
            }
            self.block.barrier_votes = std::mem::take(&mut self.votes);
            // Polling another block between barriers is a stall too.
            if self.stall.pauses == 0 {
                self.stall = Stall::default();
            }
        }
        self.active != 0
    }

    fn wake(&mut self, set: impl Fn(&mut Warp) -> &mut u32) -> u32 {
        let mut woken = 0;
        for (index, warp) in self.warps[..self.count.div_ceil(32)].iter_mut().enumerate() {
            warp.ready = std::mem::take(set(warp));
            self.active |= u32::from(warp.ready != 0) << index;
            woken += warp.ready.count_ones();
        }
        woken
    }

    /// Every thread that can run has paused once more.
    fn after_round(&mut self) {
        let nap = std::mem::replace(&mut self.nap, u32::MAX);
        self.stall.rounds = self.stall.rounds.saturating_add(1);
        if nap >= MIN_SLEEP_NANOS {
            std::thread::sleep(Duration::from_nanos(nap.into()));
        } else if self.stall.pauses < PAUSES_PER_LOOK || self.stall.rounds < 32 {
            return;
        }
        self.stall.pauses = 1;
        let time = now();
        let stalled = time - *self.stall.since.get_or_insert(time);
        if stalled > STALL_NANOS && !self.made_room {
            self.made_room = true;
            self.launch().clone().make_room(&mut self.remaining);
        }
        if stalled > SUSPECT_NANOS {
            self.check_for_a_cycle();
        }
        if stalled > POLITE_NANOS {
            std::thread::yield_now();
        }
    }
}

fn coordinates(rank: u64, [width, height, _]: [u32; 3]) -> [u32; 3] {
    let (width, height) = (u64::from(width), u64::from(height));
    if rank < width {
        return [rank as u32, 0, 0];
    }
    [rank % width, rank / width % height, rank / width / height].map(|part| part as u32)
}

fn lane_bit(thread: usize) -> u32 {
    1 << (thread % 32)
}

fn lanes(mut set: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (set != 0).then(|| set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(lane)
    })
}

fn lanes_where<T>(values: &[T], test: impl Fn(&T) -> bool) -> u32 {
    values.iter().rev().fold(0, |set, value| set << 1 | u32::from(test(value)))
}
