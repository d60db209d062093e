//! What a machine offers, layer by layer, and what to do about a layer that is missing.

mod pci;
#[cfg(test)]
mod tests;
mod text;

use std::env;
use std::path::{Path, PathBuf};

pub use pci::{Bus, Card};
use serde::Serialize;

use crate::compile::nvrtc::Candidates;
use crate::compile::{Architecture, Version};
use crate::{Result, cpu, cuda};

/// Its `Display` is for people, and its serialised form for programs.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    /// Why no GPU can be used. None exactly if `gpus` has one.
    pub problem: Option<String>,
    pub pci: Bus,
    pub driver: Driver,
    pub gpus: Vec<Gpu>,
    pub nvrtc: Nvrtc,
    pub cpu: Cpu,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Driver {
    /// The kernel module's release.
    pub version: Option<String>,
    /// The newest CUDA version that it supports.
    pub cuda_version: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Gpu {
    pub ordinal: u32,
    pub name: String,
    pub uuid: String,
    pub bus_id: String,
    pub compute_capability: (u32, u32),
    pub total_bytes: u64,
    pub multiprocessors: u32,
    pub max_threads_per_block: u32,
    pub max_block_dimensions: [u32; 3],
    pub max_grid_dimensions: [u32; 3],
    pub max_shared_bytes_per_block: u32,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Nvrtc {
    /// Of the copy that compiles for the first GPU.
    pub version: Option<String>,
    pub path: Option<String>,
    pub include_paths: Vec<String>,
    /// Every copy that was found, in the order they are tried.
    pub found: Vec<String>,
    pub problem: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Cpu {
    pub description: Option<String>,
    pub problem: Option<String>,
}

/// The answers of the layers that cannot be faked with files.
struct Answers {
    driver: Option<Version>,
    gpus: Result<Vec<cuda::Gpu>>,
    visible_devices: Option<String>,
    cpu: Result<String>,
}

impl Report {
    pub fn run(nvrtc: &Candidates) -> Self {
        let answers = Answers {
            driver: Version::of_driver().ok(),
            gpus: cuda::gpus(),
            visible_devices: env::var("CUDA_VISIBLE_DEVICES").ok(),
            cpu: cpu::describe(),
        };
        Self::assemble(Path::new("/"), answers, nvrtc)
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a report holds only strings and numbers")
    }

    fn assemble(root: &Path, answers: Answers, nvrtc: &Candidates) -> Self {
        let pci = pci::scan(root);
        let problem = problem(&answers, &pci);
        let gpus = answers.gpus.unwrap_or_default();
        let architecture = gpus.first().map(|gpu| Architecture::of(&gpu.info));
        Self {
            problem,
            pci,
            driver: Driver {
                version: pci::module_version(root),
                cuda_version: answers.driver.map(|version| version.to_string()),
            },
            gpus: gpus.into_iter().map(Gpu::from).collect(),
            nvrtc: Nvrtc::chosen(nvrtc, answers.driver, architecture),
            cpu: Cpu {
                problem: answers.cpu.as_ref().err().map(ToString::to_string),
                description: answers.cpu.ok(),
            },
        }
    }
}

/// The driver has the last word: a GPU that it offers need not be on the bus.
fn problem(answers: &Answers, pci: &Bus) -> Option<String> {
    let mut sentences = vec![match &answers.gpus {
        Ok(gpus) if !gpus.is_empty() => return None,
        Ok(_) => "the NVIDIA driver lists no GPU".to_owned(),
        // A GPU that is there but broken has its own remedy.
        Err(cause) if cause.kind != crate::ErrorKind::NoDevice => return Some(cause.to_string()),
        Err(cause) => cause.to_string(),
    }];
    if let Some(value) = answers.visible_devices.as_ref().filter(|_| answers.driver.is_some()) {
        sentences.push(format!("CUDA_VISIBLE_DEVICES is {value:?}; unset it to show every GPU"));
    }
    sentences.extend(pci.advice());
    Some(sentences.join(". "))
}

impl Nvrtc {
    fn chosen(all: &Candidates, driver: Option<Version>, gpu: Option<Architecture>) -> Self {
        let shown = |path: &PathBuf| path.display().to_string();
        let outcome = all.choose(driver, gpu);
        let choice = outcome.as_ref().ok();
        let include_paths = choice.into_iter().flat_map(|one| &one.installation.include_paths);
        Self {
            version: choice.map(|choice| choice.nvrtc.version.to_string()),
            path: choice.map(|choice| shown(&choice.nvrtc.path)),
            include_paths: include_paths.map(shown).collect(),
            found: all.installations.iter().map(|found| shown(&found.library)).collect(),
            problem: outcome.as_ref().err().map(ToString::to_string),
        }
    }
}

impl From<cuda::Gpu> for Gpu {
    fn from(cuda::Gpu { info, uuid, bus_id }: cuda::Gpu) -> Self {
        Self {
            ordinal: info.ordinal.unwrap_or_default(),
            name: info.name,
            uuid,
            bus_id,
            compute_capability: info.compute_capability,
            total_bytes: info.total_bytes,
            multiprocessors: info.multiprocessors,
            max_threads_per_block: info.limits.threads_per_block,
            max_block_dimensions: info.limits.block_dimensions,
            max_grid_dimensions: info.limits.grid_dimensions,
            max_shared_bytes_per_block: info.limits.shared_bytes_per_block,
        }
    }
}
