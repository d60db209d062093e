//! A CUDA stream, with an event after each submission.
//!
//! An event adds 0.2 µs to a launch; a counter in mapped memory adds 0.5 µs or more, a host
//! function 20, and neither reports a fault.

use std::collections::VecDeque;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use cudarc::driver::sys::{CUevent, CUevent_flags, CUstream, CUstream_flags};

use super::context::{Context, Current};
use super::driver::{Handle, NOT_READY, SUCCESS, call, missing};
use super::graph::GraphCache;
use super::memory::Pool;
use super::step;
use super::timing::Timing;
use crate::{Commands, Fence, Progress, Result, Span, Stream, Tick, error};

pub struct RawStream {
    context: &'static Context,
    raw: Handle<CUstream>,
    owned: bool,
}

impl RawStream {
    pub fn new(current: &Current) -> Result<Self> {
        let mut raw = ptr::null_mut();
        // Other libraries' work on the default stream must not hold this one up.
        let flags = CUstream_flags::CU_STREAM_NON_BLOCKING as u32;
        // SAFETY: the pointer is to a local.
        unsafe { call!(current, cuStreamCreate(&mut raw, flags)) }?;
        Ok(Self { context: current.context, raw: Handle(raw), owned: true })
    }

    /// # Safety
    /// `handle` is a stream, and outlives the result.
    pub unsafe fn adopt(current: &Current, handle: u64) -> Result<Self> {
        /// 0 and 1 name the legacy default stream. 2 names another stream in each thread.
        const SPECIAL: std::ops::Range<u64> = 2..4096;
        let (raw, mut context) = (handle as CUstream, ptr::null_mut());
        if !SPECIAL.contains(&handle) {
            // SAFETY: the pointer is to a local, and the caller vouches for the stream.
            unsafe { call!(current, cuStreamGetCtx(raw, &mut context)) }?;
        }
        if context != current.raw() {
            return Err(error!(
                Argument,
                "{handle:#x} is not a stream of this GPU's primary context"
            ));
        }
        Ok(Self { context: current.context, raw: Handle(raw), owned: false })
    }

    pub fn raw(&self) -> CUstream {
        self.raw.0
    }
}

impl Drop for RawStream {
    fn drop(&mut self) {
        if self.owned {
            // SAFETY: the driver releases a stream with work in it when that has finished.
            self.context
                .release(|current| unsafe { call!(current, cuStreamDestroy_v2(self.raw.0)) });
        }
    }
}

pub struct Event {
    context: &'static Context,
    pub raw: Handle<CUevent>,
}

impl Event {
    pub fn new(current: &Current, timed: bool) -> Result<Self> {
        let mut raw = ptr::null_mut();
        let flags = if timed { 0 } else { CUevent_flags::CU_EVENT_DISABLE_TIMING as u32 };
        // SAFETY: the pointer is to a local.
        unsafe { call!(current, cuEventCreate(&mut raw, flags)) }?;
        Ok(Self { context: current.context, raw: Handle(raw) })
    }

    pub fn record(&self, current: &Current, stream: &RawStream) -> Result<()> {
        // SAFETY: the event and stream are live.
        unsafe { call!(current, cuEventRecord(self.raw.0, stream.raw())) }
    }

    /// Needs no current context. Any failure means that the context is lost.
    fn is_reached(&self) -> Result<bool> {
        let driver = self.context.driver();
        let query = driver.cuEventQuery.ok_or_else(|| missing("cuEventQuery"))?;
        // SAFETY: the event is live.
        match unsafe { query(self.raw.0) } {
            SUCCESS => Ok(true),
            NOT_READY => Ok(false),
            code => Err(self.context.lose(driver.explain(code, "cuEventQuery"))),
        }
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the driver releases a pending event when it is reached.
        self.context.release(|current| unsafe { call!(current, cuEventDestroy_v2(self.raw.0)) });
    }
}

pub struct CudaStream {
    pool: Arc<Pool>,
    stream: RawStream,
    finished: Tick,
    /// The events of the ticks after `finished`.
    pending: VecDeque<Event>,
    spare: Vec<Event>,
    /// This stream is behind every allocation up to this one.
    allocation_serial: u64,
    graphs: GraphCache,
    timing: Option<Timing>,
}

impl CudaStream {
    pub fn new(pool: Arc<Pool>, stream: RawStream, timed: bool) -> Self {
        Self {
            stream,
            pool,
            finished: 0,
            pending: VecDeque::new(),
            spare: Vec::new(),
            allocation_serial: 0,
            graphs: GraphCache::default(),
            timing: timed.then(Timing::default),
        }
    }

    fn take_event(&mut self, current: &Current) -> Result<Event> {
        self.spare.pop().map_or_else(|| Event::new(current, self.timing.is_some()), Ok)
    }

    /// How many of the pending events are reached. Querying one that is costs 1.5 µs, ten times as
    /// much as one that is not, so this gallops back from the newest instead of bisecting.
    fn count_reached(&self) -> Result<usize> {
        let (mut reached, mut unreached, mut misses) = (0, self.pending.len(), 0u32);
        while reached < unreached {
            let probe = unreached.saturating_sub(1 << misses.saturating_sub(3)).max(reached);
            if self.pending[probe].is_reached()? {
                (reached, misses) = (probe + 1, 0);
            } else {
                (unreached, misses) = (probe, misses + 1);
            }
        }
        Ok(reached)
    }

    fn retire_reached(&mut self) -> Result<()> {
        self.pool.context.stop_if_exiting();
        for _ in 0..self.count_reached()? {
            let mut event = self.pending.pop_front().expect("the count is of pending events");
            if let Some(timing) = &mut self.timing {
                event = timing.finish(&self.pool.context.enter()?, event)?;
            }
            self.spare.push(event);
            self.finished += 1;
            if self.pending.is_empty() {
                self.pool.context.busy_streams.fetch_sub(1, Ordering::Relaxed);
            }
        }
        Ok(())
    }
}

impl Stream for CudaStream {
    fn wait_for_allocation(&mut self, serial: u64) -> Result<()> {
        if serial > self.allocation_serial {
            let current = self.pool.context.enter()?;
            let (last, event) = (self.pool.last_serial(), self.take_event(&current)?);
            event.record(&current, &self.pool.stream)?;
            // SAFETY: both are live. The wait is for this recording, whatever the event does next.
            unsafe { call!(current, cuStreamWaitEvent(self.stream.raw(), event.raw.0, 0)) }?;
            self.spare.push(event);
            self.allocation_serial = last;
        }
        Ok(())
    }

    fn wait_for(&mut self, fence: Fence) -> Result<()> {
        let current = self.pool.context.enter()?;
        // SAFETY: a fence names an unreported submission, whose event is live.
        unsafe { call!(current, cuStreamWaitEvent(self.stream.raw(), fence.mark as CUevent, 0)) }
    }

    unsafe fn submit(&mut self, commands: &Commands) -> Result<Tick> {
        let current = self.pool.context.enter()?;
        let (end, stream) = (self.take_event(&current)?, self.stream.raw());
        let graph = (commands.ops.len() > 1).then(|| self.graphs.get(&current, commands)).flatten();
        let start =
            self.timing.as_mut().map(|timing| timing.start(&current, &self.stream)).transpose()?;
        let mut started = false;
        // SAFETY: the caller vouches for the commands.
        let queued = unsafe {
            match graph {
                Some(graph) => graph.launch(&current, stream),
                None => commands.ops.iter().try_for_each(|op| {
                    step::enqueue(&current, stream, commands, op).map(|()| started = true)
                }),
            }
        };
        if let Err(error) = queued.and_then(|()| {
            started = true;
            end.record(&current, &self.stream)
        }) {
            if started {
                // The caller will free what these commands use, so the part that runs must end.
                // SAFETY: the stream is live.
                unsafe { call!(current, cuStreamSynchronize(stream)) }?;
            }
            return Err(error);
        }
        if let (Some(timing), Some(start)) = (&mut self.timing, start) {
            timing.submitted(start);
        }
        if self.pending.is_empty() {
            current.busy_streams.fetch_add(1, Ordering::Relaxed);
        }
        self.pending.push_back(end);
        Ok(self.finished + self.pending.len() as Tick)
    }

    fn fence(&self, tick: Tick) -> Fence {
        let event = &self.pending[(tick - self.finished - 1) as usize];
        Fence { stream: self.stream.raw() as u64, mark: event.raw.0 as u64 }
    }

    fn poll(&mut self) -> Progress {
        let fault = self.retire_reached().err().map(|error| self.pool.context.lose(error));
        Progress { finished: self.finished, fault }
    }

    fn take_span(&mut self) -> Option<Span> {
        self.timing.as_mut()?.take_span()
    }

    fn native_handle(&self) -> Option<u64> {
        Some(self.stream.raw() as u64)
    }
}

impl Drop for CudaStream {
    fn drop(&mut self) {
        if !self.pending.is_empty() {
            self.pool.context.busy_streams.fetch_sub(1, Ordering::Relaxed);
        }
    }
}
