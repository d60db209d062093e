//! What a job reads, as batches of units of work.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use cuprite_runtime::files::{self, Chunk, ChunkStream, Cut, Next, Source, StreamOptions};
use cuprite_runtime::{Argument, Element, Result, error};

use crate::argument::fields;
use crate::collect::batches;
use crate::job::Takes;
use crate::run::Progress;
use crate::session::{Place, Session, state};
use crate::{Job, Kind, Output, Pairs, Parameter, Type, View};

/// A GPU wants many threads, each in its own cache line; a core wants few, long stretches.
const UNIT_BYTES: (u64, u64) = (128, 4096);

/// For own records, whose units each take a run-up, and a step of one thread.
const LEAST_BOUNDED_UNIT_BYTES: u64 = 1024;

/// Large enough that the pauses between chunks cost a few percent of the bus.
const GPU_CHUNK_BYTES: u64 = 256 << 20;

/// Small enough that a chunk is still in the last cache when the kernel reads it.
const CPU_CHUNK_BYTES: u64 = 16 << 20;

/// Progress is reported, and cancellation seen, after so many indices or rows.
const BATCH_UNITS: u64 = 1 << 24;

#[derive(Clone)]
pub struct Text {
    /// Files and folders.
    pub paths: Vec<PathBuf>,
    /// Of each file; it selects the records that start in it.
    pub range: Option<Range<u64>>,
    pub cut: Cut,
    pub overlap: u64,
    /// Takes the bytes as they are, rather than as UTF-8 text.
    pub binary: bool,
    /// The number that the first file's records carry.
    pub first_file: u64,
}

pub enum Input {
    Text(Text),
    Indices(Range<i64>),
    Rows { buffer: View, columns: u64 },
    Result(Arc<Output>),
    Pairs(Pairs),
}

pub(crate) struct Batch {
    /// The kernels' `Source`.
    pub source: Parameter,
    pub units: u64,
    /// Only a hint.
    pub likely_keys: u64,
}

impl Input {
    /// Fails unless this is what the job's `map` takes.
    pub(crate) fn require_mapped_by(&self, job: &Job) -> Result<()> {
        let given = match self {
            Self::Text(Text { cut: Cut::BetweenFiles, .. }) if job.takes == Takes::OwnRecords => {
                Takes::OwnRecords
            }
            Self::Text(Text { cut: Cut::After(_) | Cut::BetweenFiles, .. })
                if job.takes != Takes::Windows =>
            {
                Takes::Records
            }
            Self::Text(_) => Takes::Windows,
            Self::Indices(_) => Takes::Indices,
            Self::Rows { .. } => Takes::Rows,
            Self::Result(_) | Self::Pairs(_) => Takes::Pairs,
        };
        if given != job.takes {
            let name = |takes| {
                [
                    "records of files",
                    "windows of text",
                    "a range of indices",
                    "rows of a buffer",
                    "pairs",
                    "what its recordEnd cuts from Input.wholeFiles",
                ][takes as usize]
            };
            let (wanted, given) = (name(job.takes), name(given));
            return Err(error!(Argument, "the job's map takes {wanted}, but the input is {given}"));
        }
        match self {
            Self::Text(_) => Ok(()),
            Self::Indices(range) => {
                let bits = 8 * job.in_key.width.unwrap_or(8) as u32;
                let least = if job.in_key.kind == Kind::Signed { -1i128 << (bits - 1) } else { 0 };
                if range.is_empty()
                    || (least <= range.start.into() && i128::from(range.end) <= least + (1 << bits))
                {
                    return Ok(());
                }
                Err(error!(
                    Argument,
                    "the indices {range:?} do not fit the type that map takes; use long long"
                ))
            }
            Self::Rows { buffer, .. } => {
                job.in_key.require(Type::of(buffer.element), "map takes rows of")
            }
            _ => self.require_pairs(job, job.in_key, job.in_value),
        }
    }

    pub(crate) fn require_pairs(&self, job: &Job, key: Type, value: Type) -> Result<()> {
        let given = match self {
            Self::Result(output) if output.job.device.id() != job.device.id() => {
                return Err(error!(Argument, "the result is on another Device; pass its columns"));
            }
            Self::Result(output) => (output.job.out_key, output.job.out_value),
            Self::Pairs(pairs) => (pairs.keys.cell, pairs.values.cell),
            _ => return Err(error!(Argument, "only a result or pairs can be merged")),
        };
        key.require(given.0, "the job takes as a key")?;
        value.require(given.1, "the job takes as a value")
    }

    /// Those that are not empty.
    pub(crate) fn parts(&self) -> &[Pairs] {
        match self {
            Self::Result(output) => &output.parts,
            Self::Pairs(pairs) if pairs.rows > 0 => std::slice::from_ref(pairs),
            _ => &[],
        }
    }

    /// Returns the files that were read.
    pub(crate) fn each_batch(
        &self,
        session: &Session,
        job: &Job,
        progress: &Progress,
        map: &mut dyn FnMut(&Batch) -> Result<()>,
    ) -> Result<Vec<PathBuf>> {
        let mut plain = |pairs: Parameter, base: u64, units: u64| {
            let source = fields![pairs, base, 0, 0, 0, 0, 0].into();
            map(&Batch { source, units, likely_keys: 2 * units })?;
            progress.advance(units);
            Ok(())
        };
        match self {
            Self::Text(text) => return text.each_batch(session, job, progress, map),
            Self::Indices(range) => {
                let count = range.end.max(range.start).abs_diff(range.start);
                progress.expect(count);
                for units in batches(count, BATCH_UNITS) {
                    let base = (range.start as u64).wrapping_add(units.start);
                    plain(as_pairs(Type::NONE, None, None), base, units.end - units.start)?;
                }
            }
            Self::Rows { buffer, columns } => {
                let row =
                    Type { width: Some(columns * buffer.element.bytes()), kind: Kind::Opaque };
                progress.expect(buffer.length() / columns);
                for rows in batches(buffer.length() / columns, BATCH_UNITS) {
                    let part = buffer.part(rows.start * columns..rows.end * columns);
                    plain(as_pairs(row, Some(&part), None), rows.start, rows.end - rows.start)?;
                }
            }
            Self::Result(_) | Self::Pairs(_) => {
                progress.expect(self.parts().iter().map(|part| part.rows).sum());
                for part in self.parts() {
                    let part = Pairs::concatenate(session, vec![part.clone()], Place::Device)?;
                    plain((&part).into(), 0, part.rows)?;
                }
            }
        }
        Ok(self.files())
    }

    /// A chained job keeps the files of the first, as its pairs may hold their numbers.
    pub(crate) fn files(&self) -> Vec<PathBuf> {
        if let Self::Result(output) = self { output.files.clone() } else { Vec::new() }
    }
}

/// The kernels' `Pairs`, as a `Source` has them.
fn as_pairs(cell: Type, data: Option<&View>, boundaries: Option<&View>) -> Parameter {
    fields![cell.parameter(data, None), Type::NONE.parameter(boundaries, None), 0].into()
}

impl Text {
    fn each_batch(
        &self,
        session: &Session,
        job: &Job,
        progress: &Progress,
        map: &mut dyn FnMut(&Batch) -> Result<()>,
    ) -> Result<Vec<PathBuf>> {
        let files = files::list(&self.paths)?;
        let sources =
            files.iter().map(|path| Source { path: path.clone(), range: self.range.clone() });
        let (unit_bytes, chunk_bytes) = match session.is_gpu() {
            true => (UNIT_BYTES.0, GPU_CHUNK_BYTES),
            false => (UNIT_BYTES.1, CPU_CHUNK_BYTES),
        };
        let unit_bytes =
            if job.bound.is_some() { unit_bytes.max(LEAST_BOUNDED_UNIT_BYTES) } else { unit_bytes };
        let chunk_bytes = chunk_bytes.min(session.share / 6).max(2 * self.overlap);
        let options =
            StreamOptions { chunk_bytes, cut: self.cut, overlap: self.overlap, read_ahead: 2 };
        let stream = ChunkStream::open(session.device, sources.collect(), options)?;
        progress.expect(stream.total_bytes().unwrap_or(0));
        let delimiter = if let Cut::After(byte) = self.cut { byte.into() } else { u64::MAX };
        let mut passed = 0;
        while let Some(chunk) = next_chunk(session, &stream)? {
            let (mut segments, mut units) = (Vec::new(), 0);
            for segment in &chunk.segments {
                segments.extend([
                    units,
                    self.first_file + segment.source as u64,
                    segment.position,
                    segment.offset,
                    segment.bytes,
                ]);
                units += segment.bytes.div_ceil(unit_bytes);
            }
            let text = View::of(chunk.buffer, Element::Byte);
            let boundaries = job
                .bound
                .is_some()
                .then(|| session.allocate(Element::Long, units, Place::Device))
                .transpose()?;
            let source = Parameter::from(fields![
                as_pairs(Type::NONE, Some(&text), boundaries.as_ref()),
                0,
                &session.upload(&segments)?,
                chunk.segments.len() as u64,
                unit_bytes,
                delimiter,
                u64::from(self.binary),
            ]);
            if let Some(bound) = job.bound.as_ref().filter(|_| units > 0) {
                for settling in [false, true].map(Argument::Boolean) {
                    let arguments =
                        fields![source.clone(), units, settling, &session.state, job.fields()];
                    session.launch(bound, session.shape(units), arguments)?;
                }
            }
            map(&Batch { source, units, likely_keys: text.bytes() / 16 })?;
            if chunk.segments.iter().any(|segment| segment.position == 0) {
                require_utf8(session.read_state()?[state::REFUSED], self.first_file, &files)?;
            }
            progress.advance(chunk.end - passed);
            passed = chunk.end;
        }
        Ok(files)
    }
}

/// A pipe may be silent for long, and the job be cancelled meanwhile.
fn next_chunk(session: &Session, stream: &ChunkStream) -> Result<Option<Chunk>> {
    loop {
        session.require_wanted()?;
        let waiter = thread::current();
        match stream.try_next(move || waiter.unpark())? {
            Next::Chunk(chunk) => return Ok(Some(chunk)),
            Next::End => return Ok(None),
            Next::Later => thread::park_timeout(Duration::from_millis(200)),
        }
    }
}

fn require_utf8(refused: u64, first_file: u64, files: &[PathBuf]) -> Result<()> {
    let (found, remedy) = match refused % 4 {
        0 => return Ok(()),
        1 => ("UTF-16 or UTF-32", "convert it, as with iconv -f UTF-16 -t UTF-8"),
        _ => ("compressed with gzip", "unpack it, as with zcat"),
    };
    let path = files[(refused / 4 - first_file) as usize].display();
    Err(error!(File, "cannot read {path}: it is {found}, and text must be plain UTF-8; {remedy}"))
}
