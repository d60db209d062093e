//! Places buffers in the helper's address space.
//!
//! Memory is mapped in segments that lie far apart, with nothing between them. While there are few
//! buffers each has a segment to itself, so that a wild index faults and points to its buffer.
//! Further buffers share segments, which grow with the pool so that their number stays small.

use std::collections::BTreeMap;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;

use cuprite_wire::{ARENA, Record, file_offset};
use memmap2::{MmapOptions, MmapRaw, UncheckedAdvice};
use parking_lot::Mutex;
use range_alloc::RangeAllocator;
use smallvec::SmallVec;

use super::channel::Service;
use crate::{Address, Memory, MemoryInfo, Result, Tick, error};

const ALIGNMENT: u64 = 256;
const PAGE: u64 = 4096;
const HUGE_PAGE: u64 = 2 << 20;
/// More than twice what a 32-bit index reaches, and far from a multiple of a power of two.
const GAP: u64 = (37 << 30) + 111 * HUGE_PAGE;
/// Segments beyond this many are shared.
const PRIVATE_SEGMENTS: usize = 128;
/// Unused memory kept for reuse, unless more than this is in use.
const IDLE_BYTES: u64 = 256 << 20;

type Records = SmallVec<[Record<'static>; 4]>;

pub struct Pool {
    service: Arc<Service>,
    total_bytes: u64,
    checked: bool,
    state: Mutex<State>,
}

struct State {
    addresses: RangeAllocator<u64>,
    /// By first address.
    segments: BTreeMap<Address, Segment>,
    used_bytes: u64,
}

struct Segment {
    range: Range<u64>,
    free: RangeAllocator<u64>,
    shared: bool,
    /// Nothing from here on was ever handed out, so it is still zero.
    untouched: Address,
    /// This process's view of pinned memory.
    host: Option<MmapRaw>,
}

pub struct Allocation {
    pool: Arc<Pool>,
    /// The buffer with its red zones.
    fenced: Range<u64>,
    address: Address,
    /// How many of the buffer's first bytes may not be zero.
    dirty_bytes: u64,
    /// Where this process sees pinned memory; else 0.
    host: usize,
    serial: Tick,
}

impl Pool {
    pub fn new(service: Arc<Service>, total_bytes: u64, checked: bool) -> Arc<Self> {
        let addresses = RangeAllocator::new(ARENA.start + GAP..ARENA.end);
        let state = Mutex::new(State { addresses, segments: BTreeMap::new(), used_bytes: 0 });
        Arc::new(Self { service, total_bytes, checked, state })
    }

    pub fn allocate(self: &Arc<Self>, bytes: u64, zeroed: bool) -> Result<Allocation> {
        let mut allocation = self.place(bytes, false)?;
        if zeroed && allocation.dirty_bytes > 0 {
            let (target, count) = (allocation.address, allocation.dirty_bytes);
            let zero = Record::Fill { target, count, pattern: 0, width: 1 };
            allocation.serial = self.service.post([zero]);
        }
        self.service.deliver()?;
        Ok(allocation)
    }

    pub fn allocate_pinned(self: &Arc<Self>, bytes: u64) -> Result<Allocation> {
        let mut allocation = self.place(bytes, true)?;
        // SAFETY: the bytes are mapped, and nothing else uses them yet.
        unsafe { (allocation.host as *mut u8).write_bytes(0, allocation.dirty_bytes as usize) };
        self.service.wait_for(std::mem::take(&mut allocation.serial))?;
        Ok(allocation)
    }

    pub fn trim(&self) -> Result<()> {
        let mut records = Records::new();
        let mut state = self.state.lock();
        state.release_empty(&mut records);
        for segment in state.segments.values().filter(|segment| segment.shared) {
            segment.discard_free(&mut records);
        }
        let tick = self.service.post(records);
        drop(state);
        self.service.wait_for(tick)
    }

    pub fn info(&self) -> MemoryInfo {
        let state = self.state.lock();
        let free_bytes = self.total_bytes.saturating_sub(state.used_bytes);
        MemoryInfo { free_bytes, pooled_bytes: state.mapped_bytes(Some(false)) }
    }

    fn place(self: &Arc<Self>, bytes: u64, pinned: bool) -> Result<Allocation> {
        let mut state = self.state.lock();
        let free_bytes = self.total_bytes.saturating_sub(state.used_bytes);
        if bytes > free_bytes {
            let total = self.total_bytes;
            return Err(error!(
                OutOfMemory,
                "asked for {bytes} bytes, but the CPU device has {free_bytes} free of {total}"
            ));
        }
        let least = if self.checked { PAGE } else { ALIGNMENT };
        let red_zone = (bytes / 16).clamp(least, 16 * PAGE).next_multiple_of(ALIGNMENT);
        let span = bytes.next_multiple_of(ALIGNMENT) + 2 * red_zone;

        let mut records = Records::new();
        let found = state
            .reuse(span, pinned)
            .map_or_else(|| self.grow(&mut state, span, pinned, &mut records), Ok);
        let fenced = found.inspect_err(|_| _ = self.service.post(records.drain(..)))?;
        state.used_bytes += fenced.end - fenced.start;
        let address = fenced.start + red_zone;
        let segment = state.segment_of(address);
        let dirty_bytes = segment.untouched.saturating_sub(address).min(bytes);
        segment.untouched = segment.untouched.max(fenced.end);
        let offset = (address - segment.range.start) as usize;
        let host = segment.host.as_ref().map_or(0, |host| host.as_ptr() as usize + offset);
        // Marking all that a much smaller buffer leaves of a segment would cost more than it finds.
        let marked = fenced.start..fenced.end.min(fenced.start + span + HUGE_PAGE);
        records.push(Record::Allocated { buffer: address..address + bytes, fenced: marked });
        // Posting under the lock keeps the helper's view in the order of the pool's.
        let serial = self.service.post(records);
        Ok(Allocation { pool: self.clone(), fenced, address, dirty_bytes, host, serial })
    }

    fn grow(
        &self,
        state: &mut State,
        span: u64,
        pinned: bool,
        records: &mut Records,
    ) -> Result<Range<u64>> {
        let mapped = state.mapped_bytes(None);
        if mapped - state.used_bytes > IDLE_BYTES.max(state.used_bytes)
            || mapped + span > self.total_bytes / 2
            || state.segments.len() >= PRIVATE_SEGMENTS
        {
            state.release_empty(records);
        }
        let shared = state.segments.len() >= PRIVATE_SEGMENTS;
        let wanted =
            if shared { span.max(state.mapped_bytes(None) / 8).max(HUGE_PAGE) } else { span };
        let bytes = wanted.next_multiple_of(PAGE);
        let refused = |why: &dyn std::fmt::Display| {
            error!(OutOfMemory, "the CPU device could not map {bytes} more bytes: {why}")
        };
        let reserved = state.addresses.allocate_range(reservation(bytes));
        let reserved = reserved.map_err(|_| refused(&"its address space is full"))?;
        let range = reserved.start..reserved.start + bytes;
        let mut view = MmapOptions::new();
        view.offset(file_offset(range.start)).len(bytes as usize);
        let host = pinned.then(|| view.map_raw(&self.service.helper.file)).transpose();
        let host = host.map_err(|why| {
            state.addresses.free_range(reserved);
            refused(&why)
        })?;
        records.push(Record::Map { range: range.clone(), pinned });
        let free = RangeAllocator::new(range.clone());
        let segment = Segment { untouched: range.start, range, free, shared, host };
        let segment = state.segments.entry(segment.range.start).or_insert(segment);
        Ok(segment.take(span).expect("the segment was made to fit"))
    }
}

fn reservation(bytes: u64) -> u64 {
    bytes.next_multiple_of(HUGE_PAGE) + GAP
}

impl State {
    fn reuse(&mut self, span: u64, pinned: bool) -> Option<Range<u64>> {
        let suitable = self.segments.values_mut().filter(|each| each.host.is_some() == pinned);
        suitable.into_iter().find_map(|segment| segment.take(span))
    }

    fn segment_of(&mut self, address: Address) -> &mut Segment {
        self.segments.range_mut(..=address).next_back().expect("a buffer keeps its segment").1
    }

    /// Of pinned memory, of device memory, or of both.
    fn mapped_bytes(&self, pinned: Option<bool>) -> u64 {
        let counts = |each: &&Segment| pinned.is_none_or(|pinned| pinned == each.host.is_some());
        self.segments.values().filter(counts).map(Segment::bytes).sum()
    }

    fn release_empty(&mut self, records: &mut Records) {
        self.segments.retain(|_, segment| {
            if !segment.free.is_empty() {
                return true;
            }
            if segment.host.is_some() {
                segment.discard_free(records);
            }
            let start = segment.range.start;
            self.addresses.free_range(start..start + reservation(segment.bytes()));
            records.push(Record::Unmap(segment.range.clone()));
            false
        });
    }
}

impl Segment {
    fn bytes(&self) -> u64 {
        self.range.end - self.range.start
    }

    /// A private segment goes whole, to a buffer that fills at least half of it.
    fn take(&mut self, span: u64) -> Option<Range<u64>> {
        if self.shared {
            return self.free.allocate_range(span).ok();
        }
        let fits = (span..2 * span + PAGE).contains(&self.bytes());
        fits.then(|| self.free.allocate_range(self.bytes()).ok())?
    }

    fn discard_free(&self, records: &mut Records) {
        let mut start = self.range.start;
        let end = std::iter::once(self.range.end..self.range.end);
        for used in self.free.allocated_ranges().chain(end) {
            let pages = start.next_multiple_of(PAGE)..used.start / PAGE * PAGE;
            start = used.end;
            match &self.host {
                _ if pages.is_empty() => {}
                None => records.push(Record::Discard(pages)),
                Some(host) => {
                    let offset = (pages.start - self.range.start) as usize;
                    let length = (pages.end - pages.start) as usize;
                    // SAFETY: no buffer lies in these pages, which are mapped.
                    unsafe {
                        // A later segment here counts on zeros, even if the system keeps the pages.
                        if host
                            .unchecked_advise_range(UncheckedAdvice::Remove, offset, length)
                            .is_err()
                        {
                            host.as_mut_ptr().add(offset).write_bytes(0, length);
                        }
                    }
                }
            }
        }
    }
}

impl Memory for Allocation {
    fn address(&self) -> Address {
        self.address
    }

    fn host_pointer(&self) -> Option<NonNull<u8>> {
        NonNull::new(self.host as *mut u8)
    }

    fn serial(&self) -> u64 {
        self.serial
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let mut state = self.pool.state.lock();
        state.used_bytes -= self.fenced.end - self.fenced.start;
        state.segment_of(self.address).free.free_range(self.fenced.clone());
        if self.pool.checked && self.pool.service.helper.fault().is_none() {
            self.pool.service.post([Record::Freed(self.address)]);
        }
    }
}
