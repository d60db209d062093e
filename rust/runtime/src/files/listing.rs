//! From the paths that a user names to the files in them.

use std::path::PathBuf;

use cuprite_backend::Result;
use walkdir::WalkDir;

use super::file_error;

/// The named files, and the regular files below the named folders, sorted by their paths' bytes.
/// Symbolic links are followed.
pub fn list(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        for entry in WalkDir::new(path).follow_links(true) {
            let entry = entry.map_err(|cause| match cause.io_error() {
                Some(io) => file_error("list", cause.path().unwrap_or(path), io),
                None => file_error("list", path, &cause),
            })?;
            if entry.file_type().is_file() {
                files.push(entry.into_path());
            }
        }
    }
    files.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    Ok(files)
}
