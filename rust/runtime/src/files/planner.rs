//! Decides which bytes of which files make up each chunk of a stream.

use std::fs::File;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use cuprite_backend::{Error, Result, error};
use rayon::prelude::*;

use super::file_error;
use super::parts::{Part, Parts};
use super::source::{self, Source};
use crate::{Buffer, HostEnd};

/// A chunk grows to hold a record of up to this size, and no chunk is larger.
pub const MOST_RECORD_BYTES: u64 = 1 << 30;

/// How much is read at a time in search of a delimiter.
const SEARCH_BYTES: u64 = 64 << 10;

/// A part this large is read by several threads, which share one open file.
const SHARED_FILE_BYTES: u64 = 1 << 20;

/// Where a chunk may end, besides at the end of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cut {
    Anywhere,
    /// Only after this byte, so that no record is split.
    After(u8),
    /// Only after ASCII white space, so that no word or UTF-8 character is split.
    AfterSpace,
    /// Nowhere: each file is one record.
    BetweenFiles,
}

impl Cut {
    /// The first place after a delimiter.
    fn first(self, bytes: &[u8]) -> Option<usize> {
        let at = match self {
            Self::After(delimiter) => memchr::memchr(delimiter, bytes),
            _ => bytes.iter().position(u8::is_ascii_whitespace),
        };
        Some(at? + 1)
    }

    /// The last such place.
    fn last(self, bytes: &[u8]) -> Option<usize> {
        let at = match self {
            Self::After(delimiter) => memchr::memrchr(delimiter, bytes),
            _ => bytes.iter().rposition(u8::is_ascii_whitespace),
        };
        Some(at? + 1)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct StreamOptions {
    pub chunk_bytes: u64,
    pub cut: Cut,
    /// With [`Cut::Anywhere`], how many bytes before a cut inside a file the next chunk repeats.
    /// A source's range is extended by as many.
    pub overlap: u64,
    /// How many chunks are read before they are asked for.
    pub read_ahead: usize,
}

/// A stretch of a chunk that came from one file. It is never empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Segment {
    /// The index of its [`Source`].
    pub source: usize,
    /// Where it starts in the file.
    pub position: u64,
    /// Where it starts in the chunk.
    pub offset: u64,
    pub bytes: u64,
}

/// The buffer is this chunk's alone, so work on it may outlast any number of later chunks.
pub struct Chunk {
    pub buffer: Arc<Buffer>,
    pub segments: Vec<Segment>,
    /// How far into the stream it ends, counting the sources' bytes end to end.
    pub end: u64,
}

/// A chunk that is still to be uploaded.
pub(super) struct Plan {
    pub host: Arc<dyn HostEnd>,
    pub segments: Vec<Segment>,
    pub bytes: u64,
    pub end: u64,
}

struct Input {
    path: Arc<Path>,
    /// What to deliver of it; none if it can only be read in order.
    range: Option<Range<u64>>,
}

#[derive(Default)]
struct Cursor {
    input: usize,
    /// The bytes of the inputs before this one.
    passed: u64,
    /// From the start of this input's range.
    consumed: u64,
    file: Option<Arc<File>>,
    /// Read from a pipe, and not yet delivered.
    gathered: Vec<u8>,
}

pub(super) struct Planner {
    inputs: Vec<Input>,
    options: StreamOptions,
    cursor: Cursor,
}

impl Planner {
    /// Takes every file's size now: what is appended later is not read.
    pub fn new(sources: Vec<Source>, options: StreamOptions) -> Result<Self> {
        let StreamOptions { chunk_bytes, overlap, .. } = options;
        if !(1..=MOST_RECORD_BYTES).contains(&chunk_bytes) {
            return Err(error!(
                Argument,
                "a chunk has 1 to {MOST_RECORD_BYTES} bytes, not {chunk_bytes}"
            ));
        }
        if overlap > chunk_bytes / 2 || (overlap > 0 && options.cut != Cut::Anywhere) {
            return Err(error!(
                Argument,
                "an overlap of {overlap} bytes needs chunks of fixed size, at least twice as large"
            ));
        }
        let inputs: Vec<_> = sources
            .into_par_iter()
            .with_min_len(256)
            .map(|source| Input::new(source, &options))
            .collect();
        Ok(Self {
            inputs: inputs.into_iter().collect::<Result<_>>()?,
            options,
            cursor: Cursor::default(),
        })
    }

    /// None if an input can only be read in order.
    pub fn total_bytes(&self) -> Option<u64> {
        self.inputs
            .iter()
            .map(|input| input.range.as_ref().map(|range| range.end - range.start))
            .sum()
    }

    /// Goes to the first place at or after `position` where a chunk may start. The stream has a
    /// [total](Self::total_bytes).
    pub fn seek(&mut self, position: u64) -> Result<()> {
        self.cursor = Cursor::default();
        while let Some(Input { path, range: Some(range) }) = self.inputs.get(self.cursor.input) {
            let (inside, bytes) = (position - self.cursor.passed, range.end - range.start);
            if inside < bytes {
                self.cursor.consumed =
                    boundary(path, self.options.cut, range.start + inside, range.end)?
                        - range.start;
                break;
            }
            self.pass(bytes);
        }
        Ok(())
    }

    fn pass(&mut self, bytes: u64) {
        self.cursor = Cursor {
            input: self.cursor.input + 1,
            passed: self.cursor.passed + bytes,
            ..Cursor::default()
        };
    }

    fn file(&mut self) -> Result<Arc<File>> {
        let file = self
            .cursor
            .file
            .take()
            .map_or_else(|| source::open(&self.inputs[self.cursor.input].path).map(Arc::new), Ok)?;
        Ok(self.cursor.file.insert(file).clone())
    }

    pub fn next(&mut self) -> Result<Option<Plan>> {
        let (mut parts, mut segments, mut filled) = (Vec::new(), Vec::new(), 0);
        while let Some(input) = self.inputs.get(self.cursor.input) {
            let path = input.path.clone();
            let Some(range) = input.range.clone() else {
                if filled > 0 {
                    break;
                }
                match self.next_of_pipe(&path)? {
                    Some(plan) => return Ok(Some(plan)),
                    None => continue,
                }
            };
            let (position, room) = (
                range.start + self.cursor.consumed,
                self.options.chunk_bytes.saturating_sub(filled),
            );
            let rest = range.end - position;
            let bytes = if rest <= room {
                rest
            } else {
                self.cut(&path, position..range.end, room, filled == 0)?
            };
            if bytes > 0 {
                let shared = bytes >= SHARED_FILE_BYTES || self.cursor.file.is_some();
                let file = shared.then(|| self.file()).transpose()?;
                parts.push(Part { path, file, position, offset: filled, bytes });
                segments.push(Segment {
                    source: self.cursor.input,
                    position,
                    offset: filled,
                    bytes,
                });
                filled += bytes;
            }
            if bytes < rest {
                self.cursor.consumed += bytes.saturating_sub(self.options.overlap);
                break;
            }
            self.pass(range.end - range.start);
        }
        let end = self.cursor.passed + self.cursor.consumed;
        Ok((filled > 0).then(|| Plan {
            host: Arc::new(Parts(parts)),
            segments,
            bytes: filled,
            end,
        }))
    }

    /// How much of `rest`, which does not fit in `room`, goes into the chunk. If the chunk is
    /// `empty`, that is at least one record.
    fn cut(&mut self, path: &Path, rest: Range<u64>, room: u64, empty: bool) -> Result<u64> {
        let fitting = match self.options.cut {
            Cut::Anywhere if room > self.options.overlap => room,
            cut @ (Cut::After(_) | Cut::AfterSpace) => {
                after_last(&*self.file()?, path, cut, rest.start..rest.start + room)? - rest.start
            }
            Cut::Anywhere | Cut::BetweenFiles => 0,
        };
        if fitting > 0 || !empty {
            return Ok(fitting);
        }
        let limit = rest.end.min(rest.start + MOST_RECORD_BYTES + 1);
        let bytes = boundary(path, self.options.cut, rest.start + room + 1, limit)? - rest.start;
        if bytes > MOST_RECORD_BYTES { Err(too_long(path, rest.start)) } else { Ok(bytes) }
    }

    fn next_of_pipe(&mut self, path: &Path) -> Result<Option<Plan>> {
        let (file, StreamOptions { chunk_bytes, cut, overlap, .. }) = (self.file()?, self.options);
        let Cursor { input, consumed: position, .. } = self.cursor;
        let mut gathered = std::mem::take(&mut self.cursor.gathered);
        let mut wanted = chunk_bytes;
        // The byte past the chunk tells whether it is the last.
        let bytes = loop {
            if !source::read_on(&file, path, wanted + 1, &mut gathered)? {
                break gathered.len();
            }
            let (fitting, beyond) = gathered[..wanted as usize].split_at(chunk_bytes as usize);
            let end = match cut {
                Cut::Anywhere => Some(fitting.len()),
                Cut::After(_) | Cut::AfterSpace => {
                    cut.last(fitting).or_else(|| Some(fitting.len() + cut.first(beyond)?))
                }
                Cut::BetweenFiles => None,
            };
            match end {
                Some(end) => break end,
                None if wanted == MOST_RECORD_BYTES => return Err(too_long(path, position)),
                None => wanted = MOST_RECORD_BYTES.min(2 * wanted),
            }
        };
        if bytes == gathered.len() {
            self.pass(position + bytes as u64);
        } else {
            self.cursor.gathered = gathered[bytes - overlap as usize..].to_vec();
            self.cursor.consumed += bytes as u64 - overlap;
        }
        let (bytes, end) = (bytes as u64, self.cursor.passed + self.cursor.consumed);
        let segments = vec![Segment { source: input, position, offset: 0, bytes }];
        Ok((bytes > 0).then(|| Plan { host: Arc::new(gathered), segments, bytes, end }))
    }
}

impl Input {
    fn new(Source { path, range }: Source, options: &StreamOptions) -> Result<Self> {
        let range = match (source::size(&path)?, range) {
            (size, None) => size.map(|size| 0..size),
            (None, Some(_)) => {
                return Err(file_error("read a range of", &path, "it is not a regular file"));
            }
            (Some(size), Some(range)) => {
                let end = range.end.min(size);
                let start = boundary(&path, options.cut, range.start.min(end), end)?;
                let end = if start < end {
                    boundary(&path, options.cut, size.min(end + options.overlap), size)?
                } else {
                    start
                };
                Some(start..end)
            }
        };
        Ok(Self { path: path.into(), range })
    }
}

/// The first place from `position` on where a record starts, or `limit`.
fn boundary(path: &Path, cut: Cut, position: u64, limit: u64) -> Result<u64> {
    match cut {
        _ if position == 0 || position >= limit => return Ok(position.min(limit)),
        Cut::Anywhere => return Ok(position),
        Cut::BetweenFiles => return Ok(limit),
        Cut::After(_) | Cut::AfterSpace => {}
    }
    let (file, mut window) = (source::open(path)?, vec![0; SEARCH_BYTES as usize]);
    for start in (position - 1..limit).step_by(SEARCH_BYTES as usize) {
        let window = &mut window[..SEARCH_BYTES.min(limit - start) as usize];
        source::read_at(&file, path, start, window)?;
        if let Some(at) = cut.first(window) {
            return Ok(start + at as u64);
        }
    }
    Ok(limit)
}

/// The place after the last delimiter in `range`, or its start.
fn after_last(file: &File, path: &Path, cut: Cut, mut range: Range<u64>) -> Result<u64> {
    let mut window = vec![0; SEARCH_BYTES.min(range.end - range.start) as usize];
    while !range.is_empty() {
        let window = &mut window[..SEARCH_BYTES.min(range.end - range.start) as usize];
        range.end -= window.len() as u64;
        source::read_at(file, path, range.end, window)?;
        if let Some(at) = cut.last(window) {
            return Ok(range.end + at as u64);
        }
    }
    Ok(range.start)
}

fn too_long(path: &Path, position: u64) -> Error {
    let cause = format!(
        "the record at byte {position} is longer than the limit of {MOST_RECORD_BYTES} bytes"
    );
    file_error("read", path, cause)
}
