//! What the toolchain makes and the device loads.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Result, error};

const MAGIC: &[u8] = b"Cuprite CPU image 1\n";

/// Offsets count from where the library is loaded.
#[derive(Serialize, Deserialize)]
pub struct Image<'a> {
    pub checked: bool,
    pub kernels: BTreeMap<String, Kernel>,
    /// The offset and size of each variable.
    pub variables: BTreeMap<String, (u64, u64)>,
    /// A shared library.
    pub library: &'a [u8],
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Kernel {
    pub offset: u64,
    pub max_threads: u32,
    pub static_shared_bytes: u32,
}

impl<'a> Image<'a> {
    pub fn encode(&self) -> Vec<u8> {
        postcard::to_extend(self, MAGIC.to_vec()).expect("writing to memory cannot fail")
    }

    pub fn decode(bytes: &'a [u8]) -> Result<Self> {
        bytes.strip_prefix(MAGIC).and_then(|rest| postcard::from_bytes(rest).ok()).ok_or_else(
            || {
                error!(
                    Compile,
                    "the CPU device runs only what it compiled itself, not PTX, cubin or fatbin; \
                 compile the CUDA C++ source, or load this on a GPU"
                )
            },
        )
    }
}
