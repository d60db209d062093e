//! File transfers and chunk streams.

use std::path::PathBuf;
use std::sync::Arc;

use cuprite_runtime::files::{self, ChunkStream, Cut, Next, Placement, Source, StreamOptions};
use cuprite_runtime::{Result, Ticket};
use jni::objects::{JLongArray, JString};
use jni::sys::{jboolean, jint, jlong};

use crate::call::{Call, JavaResult};
use crate::objects::{self, SliceArgument, device, lookup, queue, register, ticket_number};

/// Paths cross as one string, each followed by a NUL, which no path holds.
pub fn paths(call: &mut Call, joined: &JString) -> Result<Vec<PathBuf>> {
    Ok(call.string(joined)?.split_terminator('\0').map(PathBuf::from).collect())
}

/// A delimiter, or a negative number for another way to cut.
pub fn cut(code: jint) -> Cut {
    match code {
        -1 => Cut::Anywhere,
        -2 => Cut::BetweenFiles,
        -3 => Cut::AfterSpace,
        _ => Cut::After(code as u8),
    }
}

/// In the form that [`paths`] reads.
pub fn names<'local>(call: &mut Call<'local>, files: &[PathBuf]) -> Result<JString<'local>> {
    let joined: String =
        files.iter().flat_map(|file| [file.to_string_lossy(), "\0".into()]).collect();
    call.env().new_string(joined).java()
}

struct Opened {
    stream: ChunkStream,
    files: Vec<PathBuf>,
}

natives! { "FileNative";
    fn read<'local>(
        call, handle: jlong, buffer: jlong, offset: jlong, bytes: jlong, path: JString<'local>,
        position: jlong, must_fill: jboolean, after: JLongArray<'local>,
    ) -> jlong {
        let (target, path) = (SliceArgument::new(buffer, 0, offset, bytes)?, call.string(&path)?.into());
        let after = objects::after(call, &after)?;
        queue(handle)?.read_file(path, position as u64, target.get()?, must_fill, &after).map(ticket_number)
    }

    fn write<'local>(
        call, handle: jlong, buffer: jlong, offset: jlong, bytes: jlong, path: JString<'local>,
        position: jlong, after: JLongArray<'local>,
    ) -> jlong {
        let (source, path) = (SliceArgument::new(buffer, 0, offset, bytes)?, call.string(&path)?.into());
        let placement = match position {
            -1 => Placement::Replace,
            -2 => Placement::Append,
            _ => Placement::At(position as u64),
        };
        queue(handle)?.write_file(source.get()?, path, placement, &objects::after(call, &after)?).map(ticket_number)
    }

    fn openStream<'local>(
        call, owner: jlong, joined: JString<'local>, chunk_bytes: jlong, cut: jint, overlap: jlong, read_ahead: jint,
    ) -> jlong {
        let (device, files) = (device(owner)?, files::list(&paths(call, &joined)?)?);
        let cut = self::cut(cut);
        let options = StreamOptions { chunk_bytes: chunk_bytes as u64, cut, overlap: overlap as u64, read_ahead: read_ahead as usize };
        let stream = ChunkStream::open(&device, files.iter().cloned().map(Source::from).collect(), options)?;
        Ok(register(&device, Arc::new(Opened { stream, files })))
    }

    fn files<'local>(call, handle: jlong) -> JString<'local> {
        names(call, &lookup::<Opened>(handle, "stream")?.files)
    }

    fn totalBytes<'local>(_, handle: jlong) -> jlong {
        Ok(lookup::<Opened>(handle, "stream")?.stream.total_bytes().map_or(-1, |bytes| bytes as jlong))
    }

    fn seek<'local>(_, handle: jlong, position: jlong) -> () {
        lookup::<Opened>(handle, "stream")?.stream.seek(position as u64)
    }

    fn next<'local>(call, handle: jlong) -> JLongArray<'local> {
        let stream = &lookup::<Opened>(handle, "stream")?.stream;
        let (device, gate) = (stream.device(), stream.device().new_gate()?);
        let opener = OpenOnDrop(device.clone(), gate);
        device.release(gate);
        let values = match stream.try_next(move || drop(opener))? {
            Next::End => Vec::new(),
            Next::Later => vec![ticket_number(Ticket { request: gate, must_release: false })],
            Next::Chunk(chunk) => {
                let segments = chunk.segments.iter().flat_map(|s| [s.source as u64, s.position, s.offset, s.bytes]);
                let head = [chunk.buffer.bytes(), register(device, chunk.buffer.clone()) as u64, chunk.end];
                head.into_iter().chain(segments).map(|value| value as jlong).collect()
            }
        };
        call.new_longs(&values)
    }
}

/// Opens a gate that Java waits for, also if the stream is closed first.
struct OpenOnDrop(Arc<cuprite_runtime::Device>, cuprite_runtime::RequestId);

impl Drop for OpenOnDrop {
    fn drop(&mut self) {
        self.0.resolve(self.1, None);
    }
}
