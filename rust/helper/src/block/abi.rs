//! What compiled kernels see of the helper. kernels/cpu/prelude/threads.h declares the same.

use std::ffi::{CStr, c_char};

use super::Scheduler;
use super::scheduler::{THREADS, WARPS};
use crate::access::{self, Access, StaticSizes};
use crate::fault;
use crate::fiber::Context;

/// A kernel's thread loop. It starts at [`Block::thread`], and returns after the last thread or
/// after one that waited.
pub type Entry = unsafe extern "C" fn();

#[repr(C)]
pub struct Block {
    /// The running thread's rank.
    pub thread: u32,
    pub index: [u32; 3],
    pub threads: [u32; 3],
    pub blocks: [u32; 3],

    pub cooperative: u32,
    /// Set when a thread changes something, or polls what others than the block can change.
    pub stirred: u32,
    /// How many threads met at the last barrier, and how many of them voted true.
    pub barrier_threads: u32,
    pub barrier_votes: u32,
    /// A thread below this one that comes to a barrier, or to a meeting, switches to the next
    /// thread without asking. The scheduler catches up at the next call.
    pub barrier_sweep: u32,
    pub meeting_sweep: u32,
    pub arguments: *const u8,

    pub calls: Calls,
    /// For each warp, the lanes that brought anything but zero to their last meeting.
    pub votes: [u32; WARPS],
    /// For each thread, the lanes that it last met, and the value that it brought.
    pub partners: [u32; THREADS],
    pub values: [u64; THREADS],
    /// What each thread brings to the meeting that it waits at.
    pub offers: [u64; THREADS],
    pub contexts: [Context; THREADS],
}

/// The kernel switches inline: a switch inside a call would mispredict every return.
#[repr(C)]
pub struct Switch {
    pub from: *mut Context,
    pub to: *const Context,
}

#[repr(C)]
pub struct Calls {
    barrier: extern "C" fn(&mut Scheduler, bool) -> Switch,
    meet: extern "C" fn(&mut Scheduler) -> Switch,
    pause: extern "C" fn(&mut Scheduler, u32) -> Switch,
    sync_grid: extern "C" fn(&Scheduler),
    check: extern "C" fn(&Scheduler, u64, u64, bool, &StaticSizes),
    bad_store: extern "C" fn(&Scheduler, u64, u64) -> !,
    misaligned: extern "C" fn(&Scheduler, u64, u64) -> !,
    fail: unsafe extern "C" fn(*const c_char) -> !,
    now: extern "C" fn() -> u64,
}

pub const CALLS: Calls = Calls {
    barrier: Scheduler::barrier,
    meet: Scheduler::meet,
    pause: Scheduler::pause,
    sync_grid,
    check,
    bad_store,
    misaligned,
    fail,
    now,
};

extern "C" fn sync_grid(scheduler: &Scheduler) {
    if !scheduler.launch().cooperative {
        fault::in_kernel(format_args!("a grid sync needs a cooperative launch"));
    }
    scheduler.launch().sync_grid();
}

extern "C" fn check(
    scheduler: &Scheduler,
    address: u64,
    bytes: u64,
    write: bool,
    sizes: &StaticSizes,
) {
    access::check(scheduler, Access { address, bytes, write }, sizes);
}

extern "C" fn bad_store(scheduler: &Scheduler, address: u64, bytes: u64) -> ! {
    access::report(scheduler, Access { address, bytes, write: true })
}

extern "C" fn misaligned(scheduler: &Scheduler, address: u64, bytes: u64) -> ! {
    access::report_misaligned(scheduler, Access { address, bytes, write: false })
}

unsafe extern "C" fn fail(reason: *const c_char) -> ! {
    // SAFETY: the prelude passes a C string.
    fault::in_kernel(format_args!("{}", unsafe { CStr::from_ptr(reason) }.to_string_lossy()))
}

extern "C" fn now() -> u64 {
    cuprite_wire::now()
}
