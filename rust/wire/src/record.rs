//! What the host tells the helper to do.

use std::io::{self, Read, Write};
use std::ops::Range;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

#[derive(Debug, Serialize, Deserialize)]
pub enum Record<'a> {
    #[serde(borrow)]
    Launch(Launch<'a>),
    Copy {
        source: u64,
        target: u64,
        bytes: u64,
    },
    Fill {
        target: u64,
        count: u64,
        pattern: u64,
        width: u8,
    },
    Algorithm(crate::algorithm::Algorithm),
    Wait {
        stream: u32,
        tick: u64,
    },
    /// Starts a timed submission.
    StartClock,
    /// Ends a submission.
    Finish,

    StartStream(u32),
    /// Makes zeroed memory appear: a part of the memory file if `pinned`.
    Map {
        range: Range<u64>,
        pinned: bool,
    },
    Unmap(Range<u64>),
    /// Gives whole pages of device memory back to the system. They then read as zeros.
    Discard(Range<u64>),
    /// `buffer` is now in use, and the rest of `fenced` is its red zones.
    Allocated {
        buffer: Range<u64>,
        fenced: Range<u64>,
    },
    /// Sent in checked mode only.
    Freed(u64),
    Unload(u64),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Launch<'a> {
    /// The address of the kernel's thread loop.
    pub entry: u64,
    pub name: &'a str,
    pub blocks: [u32; 3],
    pub threads: [u32; 3],
    pub shared_bytes: u32,
    pub cooperative: bool,
    #[serde(serialize_with = "as_bytes")]
    pub arguments: &'a [u8],
    pub extents: SmallVec<[Extent; 4]>,
}

/// The bytes that one pointer argument may reach.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Extent {
    pub parameter: u32,
    pub address: u64,
    pub bytes: u64,
    pub writable: bool,
}

fn as_bytes<S: serde::Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(bytes)
}

/// Writes one message to the socket.
pub fn send(mut socket: impl Write, message: &impl Serialize) -> io::Result<()> {
    socket.write_all(&postcard::to_stdvec(message).map_err(io::Error::other)?)
}

/// Reads one message from the socket.
pub fn receive<T: DeserializeOwned>(socket: impl Read) -> io::Result<T> {
    Ok(postcard::from_io((socket, &mut [0; 16 << 10])).map_err(io::Error::other)?.0)
}
