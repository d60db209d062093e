//! What an upload reads: stretches of files laid end to end, or bytes already in memory.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use cuprite_backend::Result;

use super::source;
use crate::HostEnd;

/// Opening a file that is not cached takes at least as long as copying this.
const OPENING_BYTES: u64 = 1 << 20;

pub(super) struct Part {
    pub path: Arc<Path>,
    /// A small file is opened by the thread that reads it, as opening is most of its cost.
    pub file: Option<Arc<File>>,
    pub position: u64,
    /// Where it lies in the transfer.
    pub offset: u64,
    pub bytes: u64,
}

pub(super) struct Parts(pub Vec<Part>);

impl HostEnd for Parts {
    fn read_into(&self, mut offset: u64, mut chunk: &mut [u8]) -> Result<()> {
        let first = self.0.partition_point(|part| part.offset + part.bytes <= offset);
        for part in &self.0[first..] {
            if chunk.is_empty() {
                break;
            }
            let skipped = offset - part.offset;
            let (own, rest) = chunk.split_at_mut(chunk.len().min((part.bytes - skipped) as usize));
            let file =
                part.file.clone().map_or_else(|| source::open(&part.path).map(Arc::new), Ok)?;
            source::read_at(&file, &part.path, part.position + skipped, own)?;
            (offset, chunk) = (offset + own.len() as u64, rest);
        }
        Ok(())
    }

    fn write_from(&self, _: u64, _: &[u8]) -> Result<()> {
        unreachable!("parts are only uploaded")
    }

    fn overhead_bytes(&self) -> u64 {
        self.0.len() as u64 * OPENING_BYTES
    }
}

impl HostEnd for Vec<u8> {
    fn read_into(&self, offset: u64, chunk: &mut [u8]) -> Result<()> {
        chunk.copy_from_slice(&self[offset as usize..][..chunk.len()]);
        Ok(())
    }

    fn write_from(&self, _: u64, _: &[u8]) -> Result<()> {
        unreachable!("shared bytes are only uploaded")
    }
}
