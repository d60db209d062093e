//! The toolchain for GPUs.

mod library;
mod search;
mod signals;

use std::sync::Arc;

use library::Request;
pub use search::{Candidates, Choice, Installation};
use serde::{Deserialize, Serialize};

use super::signature::{self, Named};
use super::{
    Architecture, Compiled, KernelEntry, Parameter, ParameterKind, Platform, Source, Toolchain,
    Version, image,
};
use crate::{Error, Result, error};

/// NVRTC has no standard library. These names give what device code commonly takes from it.
const STANDARD_HEADERS: [&str; 15] = [
    "assert.h",
    "cassert",
    "cfloat",
    "climits",
    "cmath",
    "cstddef",
    "cstdint",
    "cstdio",
    "float.h",
    "limits.h",
    "math.h",
    "stddef.h",
    "stdint.h",
    "stdio.h",
    "cuda_runtime.h",
];
const STANDARD_LIBRARY: &str = include_str!("standard.cuh");

/// Unmarked functions count as device functions, as they do on the CPU device. The stack limit
/// belongs to the whole process.
const FIXED_OPTIONS: [&str; 3] = ["-std=c++17", "-default-device", "-modify-stack-limit=false"];

/// Bounds the time spent on a source in which many names are out of scope.
const MAX_FAILED_QUERIES: u32 = 24;

const TAG: &str = "template <class> __global__ void __cuprite_tag() {}";

pub struct NvrtcToolchain {
    candidates: Arc<Candidates>,
    architecture: Architecture,
    driver: Option<Version>,
}

/// Machine code, and the PTX that it was made from.
#[derive(Serialize, Deserialize)]
pub struct Build {
    pub compiled: Compiled,
    pub ptx: Vec<u8>,
    pub nvrtc: Version,
}

impl NvrtcToolchain {
    pub fn for_platform(candidates: Arc<Candidates>, platform: Platform) -> Self {
        Self { candidates, architecture: platform.architecture, driver: Some(platform.driver) }
    }

    /// Compiles for another machine, so the driver here does not matter.
    pub fn for_architecture(candidates: Arc<Candidates>, architecture: Architecture) -> Self {
        Self { candidates, architecture, driver: None }
    }

    pub fn build(&self, source: &Source, instances: &[String]) -> Result<Build> {
        let choice = self.candidates.choose(self.driver, Some(self.architecture))?;
        let architecture = choice.architecture.unwrap_or(self.architecture);
        let native = architecture.runs_on(self.architecture);
        let unit = Unit::new(choice, source, architecture);
        let target = format!("-arch={}_{}", if native { "sm" } else { "compute" }, architecture.0);
        let output = unit.run("", &[target], instances).map_err(|cause| unit.advise(cause))?;

        let image = if native { output.cubin } else { output.ptx.clone() };
        let mut compiled = image::ptx::read(&output.ptx)?.1.describe(image);
        compiled.log = output.log;
        let addresses = name_instances(&mut compiled.kernels, instances, &output.symbols)?;
        unit.add_types(&mut compiled, addresses);
        Ok(Build { compiled, ptx: output.ptx, nvrtc: unit.choice.nvrtc.version })
    }
}

impl Toolchain for NvrtcToolchain {
    fn identity(&self) -> String {
        let Self { candidates, architecture, driver } = self;
        let (copies, template) = (&candidates.installations, signature::TEMPLATE);
        format!(
            "{copies:?} {architecture} {driver:?} {FIXED_OPTIONS:?} {STANDARD_HEADERS:?} \
             {STANDARD_LIBRARY} {template}"
        )
    }

    fn compile(&self, source: &Source, instances: &[String]) -> Result<Compiled> {
        self.build(source, instances).map(|build| build.compiled)
    }
}

/// Gives each instance the name it was asked for by, and returns every kernel's address.
fn name_instances(
    kernels: &mut Vec<KernelEntry>,
    instances: &[String],
    symbols: &[String],
) -> Result<Vec<String>> {
    let mut named = Vec::new();
    for (name, symbol) in instances.iter().zip(symbols) {
        let kernel = kernels.iter().find(|kernel| kernel.symbol == *symbol);
        let kernel =
            kernel.ok_or_else(|| error!(Compile, "{name} is not a __global__ function"))?;
        named.push(KernelEntry { name: name.clone(), ..kernel.clone() });
    }
    kernels.retain(|kernel| !symbols.contains(&kernel.symbol));
    let others: Vec<&str> = kernels.iter().map(|kernel| &*kernel.symbol).collect();
    let all = signature::kernels(&others)
        .into_iter()
        .chain(instances.iter().map(|name| Named::instance(name)));
    let addresses = all.map(|named| named.address).collect();
    kernels.append(&mut named);
    Ok(addresses)
}

/// A source with all that NVRTC needs to compile it.
struct Unit<'a> {
    choice: Choice<'a>,
    source: &'a Source,
    architecture: Architecture,
    headers: Vec<(&'a str, &'a str)>,
    options: Vec<String>,
}

impl<'a> Unit<'a> {
    fn new(choice: Choice<'a>, source: &'a Source, architecture: Architecture) -> Self {
        let folders = || source.include_paths.iter().chain(&choice.installation.include_paths);
        let mut headers: Vec<_> = source.headers.iter().map(|(n, text)| (&**n, &**text)).collect();
        for name in STANDARD_HEADERS {
            // A toolkit in /usr/include lies among the C library's headers, which NVRTC cannot take.
            let searched =
                if name.starts_with("cuda") { usize::MAX } else { source.include_paths.len() };
            let provided = headers.iter().any(|header| header.0 == name)
                || folders().take(searched).any(|folder| folder.join(name).is_file());
            if !provided {
                headers.push((name, STANDARD_LIBRARY));
            }
        }
        let mut options = Vec::from(FIXED_OPTIONS.map(String::from));
        options.extend(folders().map(|folder| format!("-I{}", folder.display())));
        options.extend(source.fast_math.then(|| "-use_fast_math".to_owned()));
        // NVRTC's own cache would start the driver, and keep a second copy of ours.
        let has_cache = choice.nvrtc.version >= Version::new(12, 9);
        options.extend(has_cache.then(|| "-no-cache".to_owned()));
        Self { choice, source, architecture, headers, options }
    }

    fn run(&self, appendix: &str, options: &[String], names: &[String]) -> Result<library::Output> {
        let Source { name, text, defines, .. } = self.source;
        // As options they would also apply to NVRTC's built-in header, which uses names like T.
        let defines: String =
            defines.iter().map(|(name, value)| format!("#define {name} {value}\n")).collect();
        let text = format!("#line 1 \"defines\"\n{defines}#line 1 \"{name}\"\n{text}{appendix}");
        let options = &[&self.options, options].concat();
        self.choice.nvrtc.run(&Request { text: &text, headers: &self.headers, options, names })
    }

    fn advise(&self, cause: Error) -> Error {
        let header_missing = cause.message.contains("open source file");
        if !header_missing || !self.choice.installation.include_paths.is_empty() {
            return cause;
        }
        error!(
            Compile,
            "{cause}\nThis NVRTC has no toolkit's headers beside it. For <cuda_fp16.h> and their \
             like, install a CUDA toolkit and set CUDA_HOME, or add its include folder to the \
             include paths"
        )
    }

    /// Replaces what the PTX told of each kernel and variable with what the C++ compiler knows.
    fn add_types(&self, compiled: &mut Compiled, mut functions: Vec<String>) {
        // A variable is asked about as the parameter of an imagined function. One that is local to
        // a function has no name outside it.
        let mut variables: Vec<_> = compiled
            .variables
            .iter_mut()
            .filter(|entry| !entry.symbol.starts_with("_ZZ"))
            .collect();
        let imagined = |name| format!("static_cast<void (*)(decltype(&::{name}))>(nullptr)");
        functions.extend(variables.iter().map(|variable| imagined(variable.name.clone())));
        let mut answers = self.signatures(&functions, &mut { MAX_FAILED_QUERIES }).into_iter();
        for (kernel, answer) in compiled.kernels.iter_mut().zip(&mut answers) {
            match answer {
                Some(parameters) => kernel.parameters = parameters,
                None => compiled.log.push_str(&format!(
                    "\nwarning: {} cannot be named at the end of the source, so its arguments are \
                     checked as those of foreign PTX are",
                    kernel.name
                )),
            }
        }
        for (variable, answer) in variables.iter_mut().zip(answers) {
            let kind = answer.and_then(|parameters| Some(parameters.first()?.kind));
            variable.writable =
                !matches!(kind, Some(ParameterKind::Pointer { writable: false, .. }));
        }
    }

    /// One name that is out of scope fails a whole compile, so a failed list is tried in halves.
    fn signatures(
        &self,
        functions: &[String],
        failures_left: &mut u32,
    ) -> Vec<Option<Vec<Parameter>>> {
        if functions.is_empty() || *failures_left == 0 {
            return vec![None; functions.len()];
        }
        let tag = |function: &String| format!("__cuprite_tag<{}>", signature::codes_type(function));
        let names: Vec<String> = functions.iter().map(tag).collect();
        let mut options = vec![format!("-arch=compute_{}", self.architecture.0)];
        if self.choice.nvrtc.version >= Version::new(12, 9) {
            options.push("-fdevice-syntax-only".to_owned());
        }
        match self.run(&format!("\n\n{}\n{TAG}\n", signature::TEMPLATE), &options, &names) {
            Ok(output) => output.symbols.iter().map(|s| signature::decode_symbol(s).ok()).collect(),
            Err(_) if functions.len() == 1 => vec![None],
            Err(_) => {
                *failures_left -= 1;
                let (first, second) = functions.split_at(functions.len() / 2);
                [self.signatures(first, failures_left), self.signatures(second, failures_left)]
                    .concat()
            }
        }
    }
}
