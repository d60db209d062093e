//! A program compiled ahead of time: machine code, signatures and the source, as one file.

use std::path::PathBuf;

use cuprite_backend::compile::image::{self, Code};
use cuprite_backend::compile::nvrtc::NvrtcToolchain;
use cuprite_backend::compile::{Architecture, Compiled, KernelEntry, Platform, Source, Toolchain};
use cuprite_backend::{Result, cpu, error};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::unit::{FORMAT, Unit};
use super::{Target, names, sealed, settings};

const MAGIC: &[u8] = b"\x89Cuprite";

#[derive(Serialize, Deserialize)]
pub struct Package {
    pub(super) unit: Unit,
    pub(super) instances: Vec<String>,
    /// Machine code for each architecture, then PTX for the newest, for the cards that follow it.
    images: Vec<(Code, Compiled)>,
    kernels: Vec<KernelEntry>,
    log: String,
}

impl Package {
    /// Needs no device. With no architecture it needs no NVRTC either: the CPU device's compiler
    /// checks the source, and only the source is kept.
    pub fn build(
        source: Source,
        instances: Vec<String>,
        mut architectures: Vec<Architecture>,
    ) -> Result<Self> {
        let unit = Unit::new(source)?;
        if !unit.self_contained {
            return Err(error!(
                Argument,
                "{} cannot be precompiled, as it or a header includes a file through a macro or \
                 #include_next; write the file's name in the #include",
                unit.source.name
            ));
        }
        architectures.sort();
        architectures.dedup();
        let images = images(&unit, &instances, &architectures)?;
        let on_cpu;
        let described = match images.last() {
            Some((_, compiled)) => compiled,
            None => {
                on_cpu = unit.compile(&*cpu::toolchain(false)?, &instances)?;
                &on_cpu
            }
        };
        let (kernels, log) = (names::sorted(described.kernels.iter()), described.log.clone());
        Ok(Self { unit, instances, images, kernels, log })
    }

    pub fn recognises(bytes: &[u8]) -> bool {
        bytes.starts_with(MAGIC)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let problem = match bytes.strip_prefix(MAGIC) {
            Some([FORMAT, body @ ..]) => match sealed::open(body) {
                Some(package) => return Ok(package),
                None => {
                    "is damaged or cut short; keep resource filtering off it, and build it again"
                }
            },
            _ => "is from another version of Cuprite; build it again with this one",
        };
        Err(error!(Compile, "the precompiled program {problem}"))
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        [MAGIC, &[FORMAT], &sealed::seal(self)].concat()
    }

    /// By name.
    pub fn kernels(&self) -> &[KernelEntry] {
        &self.kernels
    }

    /// The compiler's warnings.
    pub fn log(&self) -> &str {
        &self.log
    }

    /// The cubin for exactly this architecture, or with none the PTX.
    pub fn image(&self, wanted: Option<Architecture>) -> Option<&[u8]> {
        let matches = |code: &Code| match *code {
            Code::Machine { architecture, .. } => wanted == Some(architecture),
            Code::Ptx { .. } => wanted.is_none(),
        };
        self.images.iter().find(|(code, _)| matches(code)).map(|(_, compiled)| &*compiled.image)
    }

    /// The code that suits the device, or else the source compiled for it.
    pub(super) fn for_target(&self, target: &Target) -> Result<Compiled> {
        let compile = || self.unit.compile(&*settings::toolchain(target)?, &self.instances);
        let info = target.backend.info();
        if info.ordinal.is_none() || self.images.is_empty() {
            return compile();
        }
        let codes: Vec<Code> = self.images.iter().map(|(code, _)| *code).collect();
        match image::choose(&codes, Platform::of(info)?) {
            Ok(index) => Ok(self.images[index].1.clone()),
            Err(unsuitable) => compile().map_err(|cause| error!(Compile, "{unsuitable}\n{cause}")),
        }
    }
}

/// The headers that a source takes from disk, for a build tool to watch.
pub fn included_files(source: Source) -> Result<Vec<PathBuf>> {
    Unit::new(source).map(|unit| unit.files)
}

fn images(
    unit: &Unit,
    instances: &[String],
    architectures: &[Architecture],
) -> Result<Vec<(Code, Compiled)>> {
    let build = |&architecture: &Architecture| {
        let toolchain =
            NvrtcToolchain::for_architecture(settings::nvrtc_candidates(), architecture);
        unit.cached(&toolchain.identity(), instances, || toolchain.build(&unit.source, instances))
    };
    // Collected in full, so that the error is always that of the oldest architecture.
    let builds: Vec<_> = architectures.par_iter().map(build).collect();
    let (mut images, mut newest_ptx) = (Vec::new(), None);
    for (build, &architecture) in builds.into_iter().zip(architectures) {
        let build = build?;
        newest_ptx = Some(Compiled { image: build.ptx, ..build.compiled.clone() });
        let code = Code::Machine { architecture, toolkit: Some(build.nvrtc.major) };
        images.push((code, build.compiled));
    }
    if let Some(ptx) = newest_ptx {
        images.push((image::code(&ptx.image)?, ptx));
    }
    Ok(images)
}
