//! Keeps NVRTC's hands off the process's signals.
//!
//! Its first compile takes over SIGINT and SIGTERM until it ends, so that a JVM would not run its
//! shutdown hooks, and ignores SIGXFSZ for good. Putting the handlers back afterwards would leave
//! that gap, so the compiling thread gives up the right to change them.

use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W, c_ulong, sock_filter};

/// Offsets in the kernel's `seccomp_data`: the call's number, and the halves of its second argument.
const NUMBER: u32 = 0;
const NEW_ACTION: [u32; 2] = [24, 28];

/// From now on, `sigaction` on this thread reports success for a change but makes none.
pub fn leave_handlers_alone() {
    let step = |code: u32, k, jt, jf| sock_filter { code: code as u16, jt, jf, k };
    let load = |offset| step(BPF_LD | BPF_W | BPF_ABS, offset, 0, 0);
    let skip = |value, if_equal, if_not| step(BPF_JMP | BPF_JEQ | BPF_K, value, if_equal, if_not);
    let mut steps = [
        load(NUMBER),
        skip(libc::SYS_rt_sigaction as u32, 0, 4),
        load(NEW_ACTION[0]),
        skip(0, 0, 3),
        load(NEW_ACTION[1]),
        skip(0, 0, 1),
        step(BPF_RET | BPF_K, libc::SECCOMP_RET_ALLOW, 0, 0),
        // An error number of 0 is success.
        step(BPF_RET | BPF_K, libc::SECCOMP_RET_ERRNO, 0, 0),
    ];
    let filter = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    let (on, unused): (c_ulong, c_ulong) = (1, 0);
    // SAFETY: both calls affect only this thread, and the kernel copies the filter.
    let installed = unsafe {
        libc::prctl(libc::PR_SET_NO_NEW_PRIVS, on, unused, unused, unused) == 0
            && libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER as c_ulong, &filter) == 0
    };
    if !installed {
        let cause = std::io::Error::last_os_error();
        log::debug!("NVRTC may handle SIGINT and SIGTERM during its first compile: {cause}");
    }
}
