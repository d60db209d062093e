//! A read from a file into a buffer, as a request.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cuprite_backend::Result;

use super::parts::{Part, Parts};
use super::{WithPath, file_error, source};
use crate::{After, Direction, HeldSlice, Queue, Slice, Ticket};

/// How much of a pipe is gathered on the host before it is uploaded.
const PIPE_BYTES: u64 = 8 << 20;

impl Queue {
    /// The file is opened when the request's turn comes. With `must_fill`, one that ends before the
    /// target does fails the request; otherwise the rest of the target is left as it is.
    pub fn read_file(
        &self,
        path: PathBuf,
        position: u64,
        target: Slice,
        must_fill: bool,
        after: After,
    ) -> Result<Ticket> {
        self.transfer_later(Direction::Upload, target, after, move |target| {
            let require_enough = |bytes: u64| {
                let wanted = target.bytes();
                if bytes == wanted || !must_fill {
                    return Ok(bytes);
                }
                let cause = format!(
                    "it has {bytes} bytes from position {position}, and the buffer takes {wanted}"
                );
                Err(file_error("read", &path, cause))
            };
            let Some(size) = source::size(&path)? else {
                return require_enough(read_in_order(&path, position, target)?);
            };
            let bytes = require_enough(size.saturating_sub(position).min(target.bytes()))?;
            let file = Some(Arc::new(source::open(&path)?));
            let part = Part { path: path.as_path().into(), file, position, offset: 0, bytes };
            target.run(0, bytes, Arc::new(Parts(vec![part]))).map(|()| bytes)
        })
    }
}

fn read_in_order(path: &Path, position: u64, target: &HeldSlice) -> Result<u64> {
    let file = source::open(path)?;
    io::copy(&mut (&file).take(position), &mut io::sink()).with_path("read", path)?;
    let (mut done, mut more) = (0, true);
    while more && done < target.bytes() {
        let mut gathered = Vec::new();
        more = source::read_on(&file, path, PIPE_BYTES.min(target.bytes() - done), &mut gathered)?;
        let bytes = gathered.len() as u64;
        target.run(done, bytes, Arc::new(gathered))?;
        done += bytes;
    }
    Ok(done)
}
