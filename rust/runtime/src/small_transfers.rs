//! Transfers of a few bytes, which are plain device copies to or from a pinned block.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use cuprite_backend::Result;

use crate::scheduler::{Download, Phase, RequestId};
use crate::staging::{Block, HostEnd};
use crate::{Device, Mode, Slice, Work, guarded};

/// Past this, a finished block is worth polling for: it is still in the processor's cache.
const WARM_BLOCK_BYTES: u64 = 32 << 10;

/// A small read's bytes are copied out under the scheduler's lock, so they must be few.
const MOST_SMALL_READ_BYTES: u64 = 128 << 10;

pub(crate) enum Attempt {
    Done,
    /// Its writer is slow. The copy's bytes go unused, but it holds the buffer until it has run.
    Unfinished(RequestId),
    NotMade,
}

impl Device {
    /// Downloads a few bytes, if they are free or become so within `patience`.
    pub(crate) fn try_download(
        &self,
        source: Slice,
        host: &dyn HostEnd,
        patience: Duration,
    ) -> Result<Attempt> {
        let Some((work, block)) = self.small_download(source)? else { return Ok(Attempt::NotMade) };
        let download = self.with_scheduler(|scheduler| {
            scheduler.try_download(work).inspect(|download| {
                if let Some(Download::Alone(request) | Download::BehindWriter(request)) = download {
                    self.expect_wait(scheduler, *request);
                }
            })
        })?;
        let (request, phase) = match download {
            None => return Ok(Attempt::NotMade),
            Some(Download::Alone(request)) => (request, self.block_until_ended(request)),
            Some(Download::BehindWriter(request)) => (request, self.spin(request, patience)),
        };
        if !phase.ends_waits() {
            return Ok(Attempt::Unfinished(request));
        }
        if phase != Phase::Succeeded {
            self.conclude(request)?;
        }
        // SAFETY: the copy into it has finished.
        guarded(|| host.write_from(0, unsafe { block.bytes() }))?;
        self.ledger.downloaded.fetch_add(source.bytes(), Relaxed);
        Ok(Attempt::Done)
    }

    /// A device copy into a pinned block, if the bytes are few. They are not counted.
    pub(crate) fn small_download(&self, source: Slice) -> Result<Option<(Work, Arc<Block>)>> {
        let bytes = source.bytes();
        let block = if bytes <= MOST_SMALL_READ_BYTES { self.take_block(source)? } else { None };
        let Some(block) = block.map(Arc::new) else { return Ok(None) };
        let mut work = Work::touching(self, source, Mode::Read)?;
        work.push_copy(source.address(), block.address(), bytes)?;
        work.own_serial = Some(source.serial());
        work.keep(block.clone());
        Ok(Some((work, block)))
    }

    fn take_block(&self, slice: Slice) -> Result<Option<Block>> {
        slice.require_on(self)?;
        if slice.is_pinned() || slice.bytes() == 0 {
            return Ok(None);
        }
        Ok(self.resources()?.staging.blocks.take(slice.bytes()))
    }

    /// A small upload as a device copy from a pinned block that holds the host's content.
    pub(crate) fn small_upload(&self, target: Slice, host: &dyn HostEnd) -> Result<Option<Work>> {
        if target.bytes() >= WARM_BLOCK_BYTES {
            self.try_with_scheduler(|scheduler| scheduler.poll());
        }
        let Some(mut block) = self.take_block(target)? else { return Ok(None) };
        host.read_into(0, block.bytes_mut())?;
        let mut work = Work::touching(self, target, Mode::Overwrite)?;
        work.push_copy(block.address(), target.address(), target.bytes())?;
        work.uploaded = target.bytes();
        work.own_serial = Some(target.serial());
        work.keep(block);
        Ok(Some(work))
    }
}
