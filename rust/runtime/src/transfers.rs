//! Transfers as ordered work: which path each takes, and when it may touch its bytes.

use std::sync::Arc;
use std::time::Duration;

use cuprite_backend::{Error, ErrorKind, Result};

use crate::scheduler::{Failure, Job, Phase, RequestId, Runner, Scheduler, Ticket};
use crate::small_transfers::Attempt;
use crate::spin::spin_until;
use crate::staging::{DeviceEnd, Direction, HostEnd};
use crate::{After, Device, Mode, Queue, Slice, Work, guarded};

impl Direction {
    pub(crate) fn mode(self) -> Mode {
        match self {
            Self::Upload => Mode::Overwrite,
            Self::Download => Mode::Read,
        }
    }
}

impl Device {
    /// A blocking transfer, which waits for its own bytes only. If they are not free within
    /// `patience`, it returns a lease: pass that to [`Self::resume_transfer`] once waits on it end.
    pub fn transfer(
        &self,
        direction: Direction,
        slice: Slice,
        host: Arc<dyn HostEnd>,
        mut patience: Duration,
    ) -> Result<Option<RequestId>> {
        // A small transfer calls the driver under the scheduler's lock, and a staged one does not.
        let may_be_small = !(self.is_contended() && self.resources()?.staging.has_room());
        if may_be_small
            && direction == Direction::Upload
            && let Some(work) = self.small_upload(slice, &*host)?
            && self.with_scheduler(|scheduler| scheduler.try_upload(work))?
        {
            return Ok(None);
        }
        let mut after = Vec::new();
        if may_be_small && direction == Direction::Download {
            match self.try_download(slice, &*host, patience)? {
                Attempt::Done => return Ok(None),
                Attempt::Unfinished(copy) => (after, patience) = (vec![copy], Duration::ZERO),
                Attempt::NotMade => {}
            }
        }
        let work = Arc::new(Work::touching(self, slice, direction.mode())?);
        let ask = |scheduler: &mut Scheduler| {
            let job = Job { after: after.clone(), ..Job::new(work.clone(), Runner::Lease) };
            let ticket = scheduler.submit(None, job);
            ticket.map(|ticket| (ticket.request, scheduler.phase(ticket.request)))
        };
        // A lease that has to wait wakes the progress thread, which costs more than a short kernel.
        let mut asked = None;
        spin_until(patience.min(self.info().spin), || {
            asked = self.with_scheduler(|scheduler| {
                (!scheduler.is_on_device(&work)).then(|| ask(scheduler))
            });
            asked.is_some()
        });
        match asked.unwrap_or_else(|| self.with_scheduler(ask))? {
            (lease, Phase::Queued) => Ok(Some(lease)),
            (lease, phase) => {
                self.conclude_transfer(lease, phase, direction, slice, host).map(|()| None)
            }
        }
    }

    pub fn resume_transfer(
        &self,
        lease: RequestId,
        direction: Direction,
        slice: Slice,
        host: Arc<dyn HostEnd>,
    ) -> Result<()> {
        self.conclude_transfer(lease, self.test(lease), direction, slice, host)
    }

    fn conclude_transfer(
        &self,
        lease: RequestId,
        phase: Phase,
        direction: Direction,
        slice: Slice,
        host: Arc<dyn HostEnd>,
    ) -> Result<()> {
        if phase == Phase::Granted && self.use_lease(lease, direction, slice, host) {
            return Ok(());
        }
        // It is the bytes' writer that was cancelled, not this call.
        self.conclude(lease).map(drop).map_err(|error| match error.kind {
            ErrorKind::Cancelled => Error { kind: ErrorKind::Other, ..error },
            _ => error,
        })
    }

    /// For a lease that was granted. Returns whether it succeeded and left no outcome.
    fn use_lease(
        &self,
        lease: RequestId,
        direction: Direction,
        slice: Slice,
        host: Arc<dyn HostEnd>,
    ) -> bool {
        // SAFETY: the slice borrows its buffer, and the lease holds its bytes.
        let moved = unsafe { self.stage(direction, DeviceEnd::of(slice), host) };
        self.with_scheduler(|scheduler| {
            scheduler.resolve(lease, moved.map(|()| None).map_err(Failure::new));
            scheduler.phase(lease) == Phase::Succeeded
        })
    }

    /// # Safety
    /// The caller keeps `end`'s buffer alive, and holds its bytes against conflicting work.
    pub(crate) unsafe fn stage(
        &self,
        direction: Direction,
        end: DeviceEnd,
        host: Arc<dyn HostEnd>,
    ) -> Result<()> {
        // SAFETY: the contract is the same.
        let moved = guarded(|| unsafe { self.resources()?.staging.transfer(direction, end, host) });
        moved.inspect_err(|error| {
            if error.kind == ErrorKind::Lost {
                self.is_lost();
            }
        })
    }
}

impl Queue {
    /// Takes the host's content now, whenever the write runs.
    pub fn write(&self, host: Arc<dyn HostEnd>, target: Slice, after: After) -> Result<Ticket> {
        let device = self.device();
        if let Some(work) = device.small_upload(target, &*host)? {
            return self.submit(work, after);
        }
        let job = Job::new(Work::touching(device, target, Mode::Overwrite)?, Runner::Lease);
        let at_once = self.with_job(job, after, |scheduler, job| {
            scheduler.poll();
            scheduler.advance();
            scheduler.submit_if_ready(Some(self.lane), job)
        })?;
        if let Some(ticket) = at_once {
            if device.test(ticket.request) == Phase::Granted {
                device.use_lease(ticket.request, Direction::Upload, target, host);
            }
            return Ok(ticket);
        }
        let scratch = device.allocate_scratch(target.bytes())?;
        let content = scratch.all(target.element());
        // SAFETY: nothing else knows of the scratch buffer.
        unsafe { device.stage(Direction::Upload, DeviceEnd::of(content), host) }?;
        let mut work = Work::new(device);
        work.copy(device, content, target)?;
        work.downloaded = 0;
        self.submit(work, after)
    }

    /// The host has the bytes by the time the request has finished.
    pub fn read(&self, source: Slice, host: Arc<dyn HostEnd>, after: After) -> Result<Ticket> {
        let (device, bytes) = (self.device(), source.bytes());
        let Some((mut work, block)) = device.small_download(source)? else {
            return self.transfer_later(Direction::Download, source, after, move |transfer| {
                transfer.run(0, bytes, host).map(|()| bytes)
            });
        };
        work.downloaded = bytes;
        // SAFETY: the task runs once the device has finished the copy.
        let copy_out = move || host.write_from(0, unsafe { block.bytes() }).map(|()| bytes);
        self.submit_job(Job::new(work, Runner::Device(Some(Box::new(copy_out)))), after)
    }

    /// Runs `task` on a worker when its turn comes, holding the slice. It returns how many of the
    /// slice's first bytes it moved.
    pub fn transfer_later(
        &self,
        direction: Direction,
        slice: Slice,
        after: After,
        task: impl FnOnce(&HeldSlice) -> Result<u64> + Send + 'static,
    ) -> Result<Ticket> {
        let work = Work::touching(self.device(), slice, direction.mode())?;
        let held =
            HeldSlice { device: self.device().clone(), direction, end: DeviceEnd::of(slice) };
        self.submit_job(Job::new(work, Runner::Worker(Box::new(move || task(&held)))), after)
    }
}

/// A slice that a running request holds.
pub struct HeldSlice {
    pub(crate) device: Arc<Device>,
    pub(crate) direction: Direction,
    pub(crate) end: DeviceEnd,
}

impl HeldSlice {
    pub fn bytes(&self) -> u64 {
        self.end.bytes()
    }

    /// Moves `bytes`, at `offset` in the slice and at 0 in `host`.
    pub fn run(&self, offset: u64, bytes: u64, host: Arc<dyn HostEnd>) -> Result<()> {
        assert!(
            offset <= self.bytes() && bytes <= self.bytes() - offset,
            "the part is inside the slice"
        );
        // SAFETY: a task can only borrow this while its request holds the slice.
        unsafe { self.device.stage(self.direction, self.end.part(offset, bytes), host) }
    }
}
