//! Reading PTX, cubins and fatbins: what they hold, and where they run.
//!
//! The driver takes an image with no length and trusts the offsets in it, so one that is cut short
//! must be caught here.

mod cubin;
mod fatbin;
mod mangled;
pub(super) mod ptx;

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{
    Architecture, Compiled, KernelEntry, Parameter, Platform, VariableEntry, Version, signature,
};
use crate::{Error, Result, error};

/// What a piece of code needs of the card and its driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Code {
    Machine {
        architecture: Architecture,
        /// The major version of the toolkit that made it, where known.
        toolkit: Option<u32>,
    },
    Ptx {
        architecture: Architecture,
        isa: Version,
    },
}

/// The kernels and variables of one PTX text or cubin, by symbol.
#[derive(Default)]
pub(super) struct Contents {
    pub kernels: Vec<(String, Vec<Parameter>)>,
    pub variables: Vec<String>,
}

/// Describes an image from another compiler, if it can run on `platform`.
pub fn read(image: &[u8], platform: Platform) -> Result<Compiled> {
    let contents = if image.starts_with(fatbin::MAGIC) {
        let entries = fatbin::entries(image)?;
        let codes: Vec<Code> = entries.iter().map(|entry| entry.code).collect();
        read_single(&entries[choose(&codes, platform)?].unpack()?)?.1
    } else {
        let (code, contents) = read_single(image)?;
        choose(&[code], platform)?;
        contents
    };
    Ok(contents.describe(image.to_vec()))
}

/// What a PTX text or a cubin needs.
pub fn code(image: &[u8]) -> Result<Code> {
    read_single(image).map(|(code, _)| code)
}

fn read_single(image: &[u8]) -> Result<(Code, Contents)> {
    if image.starts_with(b"\x7fELF") { cubin::read(image) } else { ptx::read(image) }
}

/// The index of the code that the driver would pick: the closest machine code, else PTX.
pub fn choose(codes: &[Code], platform: Platform) -> Result<usize> {
    let rank = |code: &Code| match *code {
        Code::Machine { architecture, .. } => (true, architecture),
        Code::Ptx { architecture, .. } => (false, architecture),
    };
    let for_card = || codes.iter().enumerate().filter(|(_, code)| code.suits_card(platform));
    let usable = for_card().filter(|(_, code)| code.driver() <= platform.driver);
    if let Some((index, _)) = usable.max_by_key(|(_, code)| rank(code)) {
        return Ok(index);
    }
    let Platform { architecture, driver } = platform;
    Err(match for_card().map(|(_, code)| code).min_by_key(|code| code.driver()) {
        Some(code) => error!(
            Compile,
            "the image holds {code}, which needs a driver for CUDA {}, and this driver is for CUDA \
             {driver}; upgrade the driver, or compile to machine code for {architecture} with a \
             CUDA {}.x toolkit",
            code.driver(),
            driver.major
        ),
        None => error!(
            Compile,
            "the image holds {}, and this GPU is {architecture}; compile it for {architecture}",
            codes.iter().map(Code::to_string).collect::<Vec<_>>().join(", ")
        ),
    })
}

impl Code {
    fn suits_card(&self, platform: Platform) -> bool {
        match *self {
            Self::Machine { architecture, .. } => architecture.runs_on(platform.architecture),
            Self::Ptx { architecture, .. } => architecture <= platform.architecture,
        }
    }

    /// The oldest driver that loads it, as far as is known.
    fn driver(&self) -> Version {
        match *self {
            Self::Machine { toolkit, .. } => Version::new(toolkit.unwrap_or(0), 0),
            // From the PTX manual's release history: the numbers move in step, but 12.6 kept 8.5.
            Self::Ptx { isa: Version { major: 8, minor: minor @ 6.. }, .. } => {
                Version::new(12, minor + 1)
            }
            Self::Ptx { isa, .. } => Version::new(isa.major.saturating_add(4), isa.minor),
        }
    }
}

impl fmt::Display for Code {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Machine { architecture, .. } => write!(out, "machine code for {architecture}"),
            Self::Ptx { architecture, isa } => write!(out, "PTX {isa} for {architecture}"),
        }
    }
}

impl Contents {
    pub(super) fn describe(self, image: Vec<u8>) -> Compiled {
        let symbols: Vec<&str> = self.kernels.iter().map(|(symbol, _)| &**symbol).collect();
        let kernels = signature::kernels(&symbols).into_iter().zip(self.kernels);
        let kernels = kernels.map(|(named, (symbol, parameters))| KernelEntry {
            name: named.name,
            parameters: mangled::refine(&symbol, parameters),
            symbol,
        });
        let variables = self.variables.into_iter().map(|symbol| VariableEntry {
            name: signature::demangle(&symbol),
            symbol,
            writable: true,
        });
        Compiled {
            image,
            kernels: kernels.collect(),
            variables: variables.filter(is_users).collect(),
            log: String::new(),
        }
    }
}

/// Leaves out string literals, virtual tables, and the constants of NVIDIA's libraries.
fn is_users(variable: &VariableEntry) -> bool {
    const SYMBOLS: [&str; 4] = ["__cudart_", "__unnamed_", "__nv_", "_ZT"];
    const NAMESPACES: [&str; 4] = ["cuda::", "cub::", "thrust::", "cooperative_groups::"];
    !variable.symbol.contains(['$', '.'])
        && !SYMBOLS.iter().any(|prefix| variable.symbol.starts_with(prefix))
        && !NAMESPACES.iter().any(|prefix| variable.name.starts_with(prefix))
}

fn damaged(format: &str, detail: impl fmt::Display) -> Error {
    error!(Compile, "the {format} is damaged or cut short ({detail}); build or copy it again")
}

/// The little-endian integer of `N` bytes at `offset`.
fn integer<const N: usize>(bytes: &[u8], offset: usize) -> Option<u64> {
    let field: &[u8; N] = bytes.get(offset..)?.first_chunk()?;
    Some(field.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)))
}
