//! Ends the helper with a message for the host.

use std::ffi::{c_int, c_void};
use std::fmt::Arguments;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::access::{self, Access};
use crate::fiber::Pages;
use crate::{block, device};

unsafe extern "C" {
    static stdout: *mut libc::FILE;
}

pub fn exit(code: c_int) -> ! {
    // SAFETY: always allowed. Exit handlers would race with the running kernels.
    unsafe { libc::_exit(code) }
}

pub fn end(message: &str) -> ! {
    static ENDING: AtomicBool = AtomicBool::new(false);
    while ENDING.swap(true, Relaxed) {
        std::thread::park();
    }
    device().control.set_last_words(message);
    exit(1)
}

/// Blames the GPU thread that this thread is running.
pub fn in_kernel(what: Arguments) -> ! {
    block::with_running(|running| {
        let Some(scheduler) = running else { end(&format!("the CPU device failed: {what}")) };
        let [x, y, z] = scheduler.block.index;
        let thread = scheduler.thread_name(scheduler.block.thread as usize);
        let name = &scheduler.launch().name;
        end(&format!("kernel {name}, block ({x}, {y}, {z}), thread {thread}: {what}"))
    })
}

pub fn install_handlers() {
    std::panic::set_hook(Box::new(|panic| end(&format!("the CPU device failed: {panic}"))));
    // SAFETY: no other thread runs yet, and the handler has the signature that SA_SIGINFO needs.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = on_signal as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        for signal in [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGABRT] {
            libc::sigaction(signal, &action, std::ptr::null_mut());
        }
        // The helper is a background process group, which a terminal may stop for printing.
        libc::signal(libc::SIGTTOU, libc::SIG_IGN);
        // What a kernel printed is out before the kernel finishes or faults.
        libc::setvbuf(stdout, std::ptr::null_mut(), libc::_IONBF, 0);
    }
}

/// It allocates, which is safe enough: the signals come from kernel code, not from the allocator.
extern "C" fn on_signal(signal: c_int, info: &libc::siginfo_t, context: &mut libc::ucontext_t) {
    let registers = &mut context.uc_mcontext.gregs;
    if info.si_code <= 0 && signal != libc::SIGABRT {
        end(&format!("the CPU device's helper process was sent signal {signal}"));
    }
    match signal {
        libc::SIGFPE if !device().checked && skip_division(registers) => {}
        libc::SIGFPE => in_kernel(format_args!("integer division by zero, or its overflow")),
        libc::SIGILL => in_kernel(format_args!("it reached code with undefined behaviour")),
        libc::SIGABRT => in_kernel(format_args!("it aborted, as after a bad free()")),
        // The processor gives no address for these.
        _ if info.si_code == libc::SI_KERNEL => {
            in_kernel(format_args!("illegal access through a misaligned or garbage pointer"))
        }
        _ => {
            // SAFETY: a memory fault sets the address.
            let address = unsafe { info.si_addr() } as u64;
            if address.abs_diff(registers[libc::REG_RSP as usize] as u64) < 1 << 13 {
                in_kernel(format_args!("stack overflow: a thread has 512 KiB of local memory"));
            }
            let write = registers[libc::REG_ERR as usize] & 2 != 0;
            let access = Access { address, bytes: 0, write };
            block::with_running(|running| match running {
                Some(scheduler) => access::report(scheduler, access),
                None => in_kernel(format_args!("illegal {access} at address {address:#x}")),
            })
        }
    }
}

/// A GPU does not trap on division by zero, and kernels divide in lanes whose result goes unused.
/// Steps over the `div` or `idiv` that trapped, with all ones as its results.
fn skip_division(registers: &mut [libc::greg_t; 23]) -> bool {
    let start = registers[libc::REG_RIP as usize] as *const u8;
    // SAFETY: only bytes of the instruction that just trapped are read.
    let byte = |offset: usize| unsafe { *start.add(offset) };
    let opcode = (0..).find(|&i| !matches!(byte(i), 0x40..=0x4f | 0x64..=0x67)).unwrap_or(0);
    if byte(opcode) | 1 != 0xf7 {
        return false;
    }
    let (mode, base) = (byte(opcode + 1) >> 6, byte(opcode + 1) & 7);
    let indexed = mode != 3 && base == 4;
    let displacement = match mode {
        0 if base == 5 || indexed && byte(opcode + 2) & 7 == 5 => 4,
        1 => 1,
        2 => 4,
        _ => 0,
    };
    registers[libc::REG_RIP as usize] += opcode as i64 + 2 + i64::from(indexed) + displacement;
    let has_prefix = |test: fn(u8) -> bool| (0..opcode).map(byte).any(test);
    let one_byte = byte(opcode) == 0xf6;
    for register in [libc::REG_RAX, libc::REG_RDX].into_iter().take(if one_byte { 1 } else { 2 }) {
        let value = &mut registers[register as usize];
        *value = if has_prefix(|prefix| prefix & 0xf8 == 0x48) {
            -1
        } else if one_byte || has_prefix(|prefix| prefix == 0x66) {
            *value | 0xffff
        } else {
            0xffff_ffff
        };
    }
    true
}

/// Where the handler runs when a kernel has overflowed its stack. Rust's own is too small.
pub struct SignalStack(Pages);

impl SignalStack {
    pub fn install() -> Self {
        let stack = Self(Pages::new(256 << 10));
        stack.set(0);
        stack
    }

    fn set(&self, ss_flags: c_int) {
        let ss_sp = self.0.start as *mut c_void;
        let stack = libc::stack_t { ss_sp, ss_flags, ss_size: self.0.bytes };
        // SAFETY: the pages stay mapped until the stack is disabled.
        unsafe { libc::sigaltstack(&stack, std::ptr::null_mut()) };
    }
}

impl Drop for SignalStack {
    fn drop(&mut self) {
        self.set(libc::SS_DISABLE);
    }
}
