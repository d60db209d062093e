//! Files to and from a device: single transfers as requests, and streams of chunks.

mod listing;
mod parts;
mod planner;
mod reading;
mod source;
mod stream;
mod writing;

use std::io;
use std::path::Path;

use cuprite_backend::{Error, Result, error};

pub use listing::list;
pub use planner::{Chunk, Cut, MOST_RECORD_BYTES, Segment, StreamOptions};
pub use source::{STANDARD_INPUT, Source};
pub use stream::{ChunkStream, Next};
pub use writing::{Placement, replace};

/// Gives an I/O error its path.
pub trait WithPath<T> {
    /// `action` is a verb, such as "read".
    fn with_path(self, action: &str, path: &Path) -> Result<T>;
}

impl<T> WithPath<T> for io::Result<T> {
    fn with_path(self, action: &str, path: &Path) -> Result<T> {
        self.map_err(|cause| file_error(action, path, cause))
    }
}

fn file_error(action: &str, path: &Path, cause: impl std::fmt::Display) -> Error {
    error!(File, "cannot {action} {}: {cause}", path.display())
}
