//! Makes the room that [`cuprite_wire::thread_area`] describes.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use cuprite_wire::thread_area::{GUARD, STATICS};
use rustix::mm::{self, Advice, MprotectFlags};

use crate::address_space::expect;

pub const STACK_BYTES: usize = STATICS.start.unsigned_abs() as usize + (1 << 20);

/// The address at `offset` from this thread's thread pointer.
pub fn address(offset: i64) -> u64 {
    let pointer: u64;
    // SAFETY: by the x86-64 ABI, the thread pointer points to a copy of itself.
    unsafe { std::arch::asm!("mov {}, fs:[0]", out(reg) pointer, options(pure, nomem, nostack)) };
    pointer.wrapping_add_signed(offset)
}

/// Called first on a thread with a stack of [`STACK_BYTES`].
pub fn prepare() {
    let (mut bottom, mut bytes) = (std::ptr::null_mut(), 0);
    // SAFETY: the attributes are initialised by the first call, and destroyed by the last.
    unsafe {
        let mut attributes = MaybeUninit::uninit();
        assert_eq!(libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()), 0);
        libc::pthread_attr_getstack(attributes.as_ptr(), &mut bottom, &mut bytes);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
    }
    let stack = bottom as u64..bottom as u64 + bytes as u64;
    assert!(
        stack.contains(&address(STATICS.start)) && stack.contains(&address(GUARD.end)),
        "the C library does not keep a thread's own data at the top of its stack"
    );
    let guard = (address(GUARD.start) / 4096 * 4096) as *mut c_void;
    // SAFETY: the stack has not grown this far. Huge pages would make its sparse use costly.
    unsafe {
        expect(mm::mprotect(guard, (GUARD.end - GUARD.start) as usize, MprotectFlags::empty()));
        let _ = mm::madvise(bottom, bytes, Advice::LinuxNoHugepage);
    }
}
