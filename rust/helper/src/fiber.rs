//! Stacks for the GPU threads that wait, and the switch between them.

use std::arch::asm;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use cuprite_wire::THREADS_PER_BLOCK;
use rustix::mm::{self, MapFlags, MprotectFlags, ProtFlags};

use crate::address_space::expect;

const PAGE: usize = 4096;

/// A GPU thread's 512 KiB of local memory, and room for `printf`. An odd number of pages spreads
/// the stacks over the TLB's sets.
const STACK_BYTES: usize = 145 * PAGE;

/// Each guard page costs two of the process's 65,530 mappings, so later stacks go without.
const MAX_GUARDS: usize = 24_000;
static GUARDS: AtomicUsize = AtomicUsize::new(0);

/// Where a fiber resumes. The prelude's `switch_by` reads and writes it too.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Context {
    pub stack: usize,
    pub frame: usize,
    pub code: usize,
    /// Where in the source it waits, and for which lanes if that is at a warp operation.
    pub line: u32,
    pub mask: u32,
}

/// Saves the running fiber in `from`, and resumes `to`.
///
/// # Safety
/// `to` was saved on this thread and not resumed since, or starts a function on a free stack.
#[inline(always)]
pub unsafe fn switch(from: *mut Context, to: *const Context) {
    // SAFETY: every register is saved or declared lost, and the caller vouches for `to`.
    unsafe {
        asm!(
            "push rbx",
            "lea rax, [rip + 2f]",
            "mov [rdi], rsp",
            "mov [rdi + 8], rbp",
            "mov [rdi + 16], rax",
            "mov rsp, [rsi]",
            "mov rbp, [rsi + 8]",
            "jmp [rsi + 16]",
            "2: pop rbx",
            in("rdi") from, in("rsi") to,
            out("r12") _, out("r13") _, out("r14") _, out("r15") _,
            clobber_abi("C"),
        );
    }
}

/// Memory that is reserved now, and paid for when touched.
pub struct Pages {
    pub start: usize,
    pub bytes: usize,
}

impl Pages {
    pub fn new(bytes: usize) -> Self {
        let protection = ProtFlags::READ | ProtFlags::WRITE;
        let flags = MapFlags::PRIVATE | MapFlags::NORESERVE;
        // SAFETY: the system picks an unused place. Huge pages would make sparse use costly.
        unsafe {
            let start = expect(mm::mmap_anonymous(std::ptr::null_mut(), bytes, protection, flags));
            let _ = mm::madvise(start, bytes, mm::Advice::LinuxNoHugepage);
            Self { start: start as usize, bytes }
        }
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: the mapping is this value's own.
        expect(unsafe { mm::munmap(self.start as *mut _, self.bytes) });
    }
}

/// One thread's stacks. The last one freed is the next one taken, as it is the warmest.
pub struct Stacks {
    pages: Pages,
    made: usize,
    guards: usize,
    free: Vec<usize>,
}

impl Stacks {
    pub fn new() -> Self {
        let pages = Pages::new(THREADS_PER_BLOCK as usize * STACK_BYTES);
        Self { pages, made: 0, guards: 0, free: Vec::new() }
    }

    /// Returns the top of a stack.
    pub fn take(&mut self) -> usize {
        self.free.pop().unwrap_or_else(|| self.make())
    }

    pub fn give_back(&mut self, top: usize) {
        self.free.push(top);
    }

    #[cold]
    fn make(&mut self) -> usize {
        let bottom = self.pages.start + self.made * STACK_BYTES;
        if GUARDS.load(Relaxed) < MAX_GUARDS {
            GUARDS.fetch_add(1, Relaxed);
            self.guards += 1;
            // SAFETY: the page is ours and unused.
            expect(unsafe { mm::mprotect(bottom as *mut _, PAGE, MprotectFlags::empty()) });
        }
        self.made += 1;
        // Tops at one offset in their pages would all compete for one set of the cache.
        bottom + STACK_BYTES - self.made * 5 % 56 * 64
    }
}

impl Drop for Stacks {
    fn drop(&mut self) {
        GUARDS.fetch_sub(self.guards, Relaxed);
    }
}
