//! A write from a buffer to a file, as a request.

use std::fs::{self, File, OpenOptions};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use atomic_write_file::AtomicWriteFile;
use cuprite_backend::Result;

use super::{WithPath, file_error};
use crate::{After, Direction, HostEnd, Queue, Slice, Ticket};

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

#[derive(Clone, Copy, Debug)]
pub enum Placement {
    /// See [`replace`].
    Replace,
    At(u64),
    Append,
}

impl Queue {
    /// The file is opened, and made if need be, when the request's turn comes.
    pub fn write_file(
        &self,
        source: Slice,
        path: PathBuf,
        placement: Placement,
        after: After,
    ) -> Result<Ticket> {
        self.transfer_later(Direction::Download, source, after, move |source| {
            let write = |file: &File, position: Option<u64>| {
                let file = file.try_clone().with_path("write", &path)?;
                source.run(0, source.bytes(), Arc::new(Sink { file, path: path.clone(), position }))
            };
            let open = |options: &mut OpenOptions| {
                options.create(true).open(&path).with_path("write", &path)
            };
            match placement {
                // File systems take one writer to a file at a time, and allocate best in order.
                Placement::Replace => replace(&path, |file| write(file, None)),
                Placement::At(position) => {
                    write(&open(File::options().write(true))?, Some(position))
                }
                Placement::Append => write(&open(File::options().append(true))?, None),
            }?;
            Ok(source.bytes())
        })
    }
}

/// Gives `path` the content that `write` produces, whole and on disk, or leaves it as it was.
/// Permissions and symbolic links are kept. A pipe or a device has no content to keep, so it is
/// written directly.
pub fn replace(path: &Path, write: impl FnOnce(&File) -> Result<()>) -> Result<()> {
    // Renaming would get round a read-only file's permissions, so this checks them.
    match File::options().append(true).open(path) {
        Ok(file) if !file.metadata().with_path("write", path)?.is_file() || is_descriptor(path) => {
            return write(&file);
        }
        Err(cause) if cause.kind() != ErrorKind::NotFound => {
            return Err(file_error("write", path, cause));
        }
        _ => {}
    }
    let real = links(path).last().expect("the first is the path itself");
    let file = AtomicWriteFile::open(real).with_path("write", path)?;
    write(file.as_file())?;
    file.commit().with_path("write", path)
}

/// The path, and each that it leads to, whether or not the last exists.
fn links(path: &Path) -> impl Iterator<Item = PathBuf> {
    let follow = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    std::iter::successors(Some(path.to_owned()), follow).take(MOST_LINKS + 1)
}

/// `/dev/stdout` names an open file, which replacing would cut off from whoever opened it.
fn is_descriptor(path: &Path) -> bool {
    links(path).any(|link| link.starts_with("/proc") || link.starts_with("/dev/fd"))
}

struct Sink {
    file: File,
    path: PathBuf,
    /// None to write in order, wherever the file stands.
    position: Option<u64>,
}

impl HostEnd for Sink {
    fn read_into(&self, _: u64, _: &mut [u8]) -> Result<()> {
        unreachable!("a sink is only downloaded to")
    }

    fn write_from(&self, offset: u64, chunk: &[u8]) -> Result<()> {
        match self.position {
            Some(position) => self.file.write_all_at(chunk, position + offset),
            None => (&self.file).write_all(chunk),
        }
        .with_path("write", &self.path)
    }

    fn is_parallel(&self) -> bool {
        self.position.is_some()
    }
}
