//! Device memory, and the shadow that marks its red zones.
//!
//! Kernels are compiled with AddressSanitizer's check before each store, against a shadow that is
//! zero, and so takes no memory, everywhere but beside buffers.

use std::ffi::c_void;
use std::ops::Range;

use cuprite_wire::{ARENA, SHADOW, file_offset};
use rustix::mm::{self, Advice, MapFlags, ProtFlags};

use crate::{device, fault};

const PAGE: u64 = 4096;
const POISON: u8 = 0xfa;
const READ_WRITE: ProtFlags = ProtFlags::READ.union(ProtFlags::WRITE);

pub fn reserve() {
    anonymous(shadow(0..1 << 47), ProtFlags::READ, MapFlags::empty());
    anonymous(ARENA, ProtFlags::empty(), MapFlags::empty());
}

pub fn map(range: Range<u64>, pinned: bool) {
    anonymous(shadow_pages(&range), READ_WRITE, MapFlags::FIXED);
    let (start, length) = parts(&range);
    if pinned {
        let (flags, offset) = (MapFlags::SHARED | MapFlags::FIXED, file_offset(range.start));
        // SAFETY: the range is an unused part of the arena.
        expect(unsafe { mm::mmap(start, length, READ_WRITE, flags, &device().file, offset) });
    } else {
        anonymous(range, READ_WRITE, MapFlags::FIXED);
        // SAFETY: the advice changes no content. A system without huge pages refuses it.
        let _ = unsafe { mm::madvise(start, length, Advice::LinuxHugepage) };
    }
}

pub fn unmap(range: Range<u64>) {
    anonymous(shadow_pages(&range), ProtFlags::READ, MapFlags::FIXED);
    anonymous(range, ProtFlags::empty(), MapFlags::FIXED);
}

pub fn discard(pages: Range<u64>) {
    let (start, length) = parts(&pages);
    // SAFETY: nothing uses the content of these pages.
    expect(unsafe { mm::madvise(start, length, Advice::LinuxDontNeed) });
}

/// Allows stores to `buffer`, and forbids them in the rest of `fenced`.
pub fn fence(buffer: Range<u64>, fenced: Range<u64>) {
    let (inside, all) = (shadow(buffer.clone()), shadow(fenced));
    let pages = inside.start.next_multiple_of(PAGE)..inside.end / PAGE * PAGE;
    if pages.end > pages.start + 16 * PAGE {
        set(inside.start..pages.start, 0);
        set(pages.end..inside.end, 0);
        discard(pages);
    } else {
        set(inside.clone(), 0);
    }
    set(all.start..inside.start, POISON);
    set(inside.end..all.end, POISON);
    // A shadow byte from 1 to 7 allows that many of its 8 bytes.
    if let tail @ 1.. = buffer.end % 8 {
        set(inside.end..inside.end + 1, tail as u8);
    }
}

fn set(shadow: Range<u64>, value: u8) {
    let (start, length) = parts(&shadow);
    // SAFETY: `map` made this part of the shadow writable.
    unsafe { start.cast::<u8>().write_bytes(value, length) };
}

fn shadow(range: Range<u64>) -> Range<u64> {
    SHADOW + range.start / 8..SHADOW + range.end / 8
}

fn shadow_pages(range: &Range<u64>) -> Range<u64> {
    let bytes = shadow(range.clone());
    bytes.start / PAGE * PAGE..bytes.end.next_multiple_of(PAGE)
}

fn anonymous(range: Range<u64>, protection: ProtFlags, flags: MapFlags) {
    let (start, length) = parts(&range);
    let flags = flags | MapFlags::PRIVATE | MapFlags::NORESERVE;
    // SAFETY: a fixed range lies in what `reserve` took, where no Rust value lives.
    if expect(unsafe { mm::mmap_anonymous(start, length, protection, flags) }) != start {
        fault::end(&format!("the CPU device needs the addresses {range:#x?}, which are taken"));
    }
}

fn parts(range: &Range<u64>) -> (*mut c_void, usize) {
    (range.start as *mut c_void, (range.end - range.start) as usize)
}

pub fn expect<T>(result: rustix::io::Result<T>) -> T {
    result.unwrap_or_else(|error| {
        fault::end(&format!(
            "the CPU device could not map memory: {error}. It reserves much address space that it \
             never uses, so lift any `ulimit -v` and leave vm.overcommit_memory at 0 or 1"
        ))
    })
}
