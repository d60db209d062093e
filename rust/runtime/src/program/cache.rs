//! Compiled code on disk, shared by processes with no lock.
//!
//! An entry is named by the hash of all its inputs and appears by a rename, so a reader sees all of
//! it or none. One that a crash cut short fails its checksum, and is written again.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::time::SystemTime;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;

use super::sealed;

pub struct Cache {
    pub folder: PathBuf,
    /// In bytes.
    pub limit: u64,
}

impl Cache {
    pub fn get<T: DeserializeOwned>(&self, key: blake3::Hash) -> Option<T> {
        let (mut file, mut bytes) = (File::open(self.path(key)).ok()?, Vec::new());
        file.read_to_end(&mut bytes).ok()?;
        // Eviction goes by this time. A cache that is read-only still serves.
        file.set_modified(SystemTime::now()).ok();
        sealed::open(&bytes)
    }

    /// A cache that cannot be written only costs time, so that is logged and no more.
    pub fn put(&self, key: blake3::Hash, compiled: &impl Serialize) {
        if let Err(cause) = self.write(key, compiled).and_then(|()| self.evict()) {
            log::warn!("cannot keep compiled kernels in {}: {cause}", self.folder.display());
        }
    }

    fn path(&self, key: blake3::Hash) -> PathBuf {
        self.folder.join(key.to_string())
    }

    fn write(&self, key: blake3::Hash, compiled: &impl Serialize) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        let mut file = NamedTempFile::new_in(&self.folder)?;
        file.write_all(&sealed::seal(compiled))?;
        file.persist(self.path(key))?;
        Ok(())
    }

    /// Removes the entries that were used longest ago, and with them what dead writers left.
    fn evict(&self) -> io::Result<()> {
        let describe = |entry: fs::DirEntry| {
            let file = entry.metadata().ok()?;
            Some((file.modified().ok()?, file.len(), entry.path()))
        };
        let mut entries: Vec<_> =
            fs::read_dir(&self.folder)?.flatten().filter_map(describe).collect();
        entries.sort();
        let mut total = 0;
        for (_, bytes, path) in entries.into_iter().rev() {
            total += bytes;
            if total > self.limit {
                // Another process may have got there first.
                fs::remove_file(path).ok();
            }
        }
        Ok(())
    }
}
