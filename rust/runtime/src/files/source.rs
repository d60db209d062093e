//! One input: a regular file, read at positions, or anything else, read once from its start.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::ops::Range;
use std::os::fd::AsFd;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use cuprite_backend::Result;

use super::{WithPath, file_error};

pub const STANDARD_INPUT: &str = "/dev/stdin";

#[derive(Clone, Debug)]
pub struct Source {
    pub path: PathBuf,
    /// Of a regular file. In a stream of records, it selects those that start in it.
    pub range: Option<Range<u64>>,
}

impl From<PathBuf> for Source {
    fn from(path: PathBuf) -> Self {
        Self { path, range: None }
    }
}

/// The size of a file that can be read at any position; none for a pipe, a device, or a file in
/// /proc or /sys, whose size says nothing about its content.
pub(super) fn size(path: &Path) -> Result<Option<u64>> {
    if path == Path::new(STANDARD_INPUT) {
        return Ok(None);
    }
    let metadata = fs::metadata(path).with_path("read", path)?;
    if metadata.is_dir() {
        return Err(file_error("read", path, "it is a folder"));
    }
    let generated = || {
        let is_on = |mount| fs::metadata(mount).is_ok_and(|root| root.dev() == metadata.dev());
        metadata.blocks() == 0 && (is_on("/proc/self") || is_on("/sys/kernel"))
    };
    Ok((metadata.is_file() && !generated()).then_some(metadata.len()))
}

pub(super) fn open(path: &Path) -> Result<File> {
    // Opening it again by name fails for a socket, and forgets how much has been read.
    if path == Path::new(STANDARD_INPUT) {
        return io::stdin().as_fd().try_clone_to_owned().map(File::from).with_path("read", path);
    }
    File::open(path).with_path("read", path)
}

/// For bytes that the file had when its size was taken.
pub(super) fn read_at(file: &File, path: &Path, position: u64, into: &mut [u8]) -> Result<()> {
    file.read_exact_at(into, position).map_err(|cause| match cause.kind() {
        ErrorKind::UnexpectedEof => file_error("read", path, "it shrank while it was being read"),
        _ => file_error("read", path, cause),
    })
}

/// Reads until `into` holds `bytes`. Returns false if the input ended first.
pub(super) fn read_on(file: &File, path: &Path, bytes: u64, into: &mut Vec<u8>) -> Result<bool> {
    file.take(bytes.saturating_sub(into.len() as u64)).read_to_end(into).with_path("read", path)?;
    Ok(into.len() as u64 >= bytes)
}
