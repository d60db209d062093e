//! Turning CUDA C++ into an image for [`crate::Backend::load`]. Needs no device.

mod architecture;
pub mod image;
pub mod nvrtc;
pub mod signature;
mod spelling;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::Result;
pub use architecture::{Architecture, Platform, Version};

/// The largest image that is read, also after decompression.
pub const MAX_IMAGE_BYTES: usize = 1 << 30;

pub trait Toolchain: Send + Sync {
    /// Everything that affects the output but is not in the request or the files it includes:
    /// the compiler's version, its fixed flags, the target and any built-in prelude.
    fn identity(&self) -> String;

    /// Compiles every non-template kernel in `source`, and the `instances` (such as
    /// `sum<float,256>`) besides. The runtime has checked the names and defines. A failure holds the log, with the user's line numbers.
    fn compile(&self, source: &Source, instances: &[String]) -> Result<Compiled>;
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Source {
    /// The file name that messages show.
    pub name: String,
    pub text: String,
    pub defines: Vec<(String, String)>,
    pub include_paths: Vec<PathBuf>,
    /// Include names with their text. Cuprite's own headers arrive this way too.
    pub headers: Vec<(String, String)>,
    pub fast_math: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Compiled {
    pub image: Vec<u8>,
    pub kernels: Vec<KernelEntry>,
    /// Every variable of which a loaded image has its own copy, `static` ones included.
    pub variables: Vec<VariableEntry>,
    /// The compiler's warnings.
    pub log: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KernelEntry {
    /// `saxpy` or `ns::k`; for an instance, exactly the text that was asked for.
    pub name: String,
    /// What to pass to [`crate::Module::function`].
    pub symbol: String,
    pub parameters: Vec<Parameter>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct VariableEntry {
    pub name: String,
    /// What to pass to [`crate::Module::variable`].
    pub symbol: String,
    /// False only if it is known to be `const`, so that copies of it cannot come to differ.
    pub writable: bool,
}

/// Parameters lie in the parameter block in order, each at the next multiple of its alignment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parameter {
    pub kind: ParameterKind,
    pub bytes: u32,
    pub alignment: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ParameterKind {
    /// An enum counts as its underlying type.
    Scalar(Scalar),
    Pointer {
        target: Pointee,
        writable: bool,
    },
    /// Passed by value, vector types included.
    Struct,
    /// From an image that tells only the size.
    Unknown,
    /// From PTX, which has one type for pointers and 64-bit integers.
    PointerOrInteger,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Pointee {
    Scalar(Scalar),
    /// `float4` and its like.
    Vector {
        lane: Scalar,
        lanes: u8,
        alignment: u32,
    },
    /// Any other complete type, pointers included.
    Struct {
        bytes: u32,
        alignment: u32,
    },
    /// `void`, or an incomplete type.
    Any,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scalar {
    Bool,
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    Half,
    BFloat16,
    F32,
    F64,
}
