//! Runs one block's GPU threads on one system thread.
//!
//! The compiled kernel loops over the threads, so those that never wait cost no switch. A thread
//! that waits keeps the loop's stack as its fiber, and a new fiber carries the loop on.

mod abi;
mod scheduler;

use std::cell::{Cell, OnceCell};
use std::ops::Range;
use std::sync::Arc;

use cuprite_wire::thread_area::SCHEDULER;
pub use scheduler::Scheduler;

use crate::fiber::{self, Context};
use crate::launch::Launch;
use crate::thread_area;

/// A thread's scheduler, at the place where kernels look for it.
struct Placed(*mut Scheduler);

impl Placed {
    fn new() -> Self {
        let place = thread_area::address(SCHEDULER) as *mut Scheduler;
        // SAFETY: the place is this thread's own, aligned, and has a mebibyte of room.
        unsafe { place.write(Scheduler::default()) };
        Self(place)
    }
}

impl Drop for Placed {
    fn drop(&mut self) {
        // SAFETY: thread-locals are dropped before their thread's stack is freed.
        unsafe { self.0.drop_in_place() };
    }
}

thread_local! {
    static OWNED: OnceCell<Placed> = const { OnceCell::new() };
    /// Set while this thread runs blocks. Reading it is safe in a signal handler.
    static RUNNING: Cell<*mut Scheduler> = const { Cell::new(std::ptr::null_mut()) };
}

/// Runs the blocks, unless it hands some to another thread, and returns how many it ran.
pub fn run(launch: &Arc<Launch>, blocks: Range<u64>) -> u64 {
    let scheduler = OWNED.with(|owned| owned.get_or_init(Placed::new).0);
    RUNNING.set(scheduler);
    let mut count = 0;
    // SAFETY: the scheduler is this thread's, and no reference to it lives across kernel code or
    // a switch. `launch` outlives the blocks.
    unsafe {
        (*scheduler).begin(launch, blocks, (&raw const count).addr());
        while (*scheduler).next_block() {
            if let Some(next) = run_threads(scheduler) {
                fiber::switch(&raw mut (*scheduler).home, next);
            }
            launch.block_ended();
            count += 1;
        }
    }
    RUNNING.set(std::ptr::null_mut());
    count
}

/// Calls `inspect` with the block that this thread runs, if any, to explain a fault.
pub fn with_running<T>(inspect: impl FnOnce(Option<&Scheduler>) -> T) -> T {
    // SAFETY: the pointer is valid while set, and whatever was changing the scheduler is stopped.
    inspect(unsafe { RUNNING.get().as_ref() })
}

/// Runs the kernel's thread loop, and returns the fiber to go on with unless the block is done.
unsafe fn run_threads(scheduler: *mut Scheduler) -> Option<*const Context> {
    // SAFETY: the caller passes the running scheduler, whose launch names a loaded thread loop.
    unsafe {
        let entry: abi::Entry = std::mem::transmute((*scheduler).launch().entry);
        entry();
        (*scheduler).loop_returned()
    }
}

extern "C" fn fiber_main() -> ! {
    let scheduler = RUNNING.get();
    // SAFETY: only the running scheduler starts fibers. Nothing resumes `ended`.
    unsafe {
        let next = run_threads(scheduler).unwrap_or(&raw const (*scheduler).home);
        fiber::switch(&raw mut (*scheduler).ended, next);
    }
    unreachable!("an ended fiber was resumed")
}
