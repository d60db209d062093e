//! Compiles CUDA C++ with the host's C++ compiler.

mod build;
mod headers;
mod inspect;
mod refusals;
#[cfg(test)]
mod tests;
mod thread_locals;
mod tokens;
mod translate;

use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use crate::compile::{Compiled, Source, Toolchain, signature};
use crate::{Result, error};

pub struct HostCompiler {
    program: PathBuf,
    /// What follows the program in `CXX`, as in `ccache g++`.
    arguments: Vec<String>,
    checked: bool,
}

impl HostCompiler {
    pub fn find(checked: bool) -> Result<Self> {
        let setting = std::env::var("CXX").unwrap_or_default();
        let mut words = setting.split_whitespace();
        let program = match words.next() {
            Some(name) => which::which(name).map_err(|_| {
                error!(Compile, "CXX names {name}, which is not a program; correct or unset it")
            })?,
            None => ["g++", "c++", "clang++"].iter().find_map(|name| which::which(name).ok()).ok_or_else(|| {
                error!(
                    Compile,
                    "the CPU device needs a C++ compiler, and none of g++, c++ and clang++ is on \
                     the PATH; install one, or set CXX"
                )
            })?,
        };
        Ok(Self { program, arguments: words.map(str::to_owned).collect(), checked })
    }

    pub fn version(&self) -> Result<String> {
        let output = self.command().arg("--version").output().map_err(|why| self.unusable(why))?;
        Ok(String::from_utf8_lossy(&output.stdout).lines().next().unwrap_or_default().to_owned())
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).stdin(Stdio::null()).env("LC_ALL", "C");
        // These would add headers that the identity does not cover.
        command.env_remove("CPATH").env_remove("CPLUS_INCLUDE_PATH");
        command
    }

    fn unusable(&self, why: std::io::Error) -> crate::Error {
        error!(Compile, "could not run the C++ compiler {}: {why}", self.program.display())
    }
}

impl Toolchain for HostCompiler {
    fn identity(&self) -> String {
        // The code that holds the flags and rewrites the source counts as much as the headers.
        static BUILT_IN: LazyLock<u64> = LazyLock::new(|| {
            let mut hasher = DefaultHasher::new();
            let code = [
                include_str!("build.rs"),
                include_str!("thread_locals.rs"),
                include_str!("translate.rs"),
            ];
            (headers::FILES, headers::ALIASES, signature::TEMPLATE, code).hash(&mut hasher);
            hasher.finish()
        });
        // Asking the compiler for its version would take longer than a cached compile may.
        let stamp = self.program.metadata().map(|file| (file.size(), file.mtime())).ok();
        let Self { program, arguments, checked } = self;
        let (version, target) = (env!("CARGO_PKG_VERSION"), target_flags());
        format!(
            "cpu {version} {:x} {program:?} {arguments:?} {stamp:?} {target:?} {checked}",
            *BUILT_IN
        )
    }

    fn compile(&self, source: &Source, instances: &[String]) -> Result<Compiled> {
        build::compile(self, source, instances)
    }
}

/// Named features instead of `-march=native`, so that a cache shared between machines is right.
fn target_flags() -> Vec<OsString> {
    macro_rules! present {
        ($($feature:tt => $flag:literal),*) => {
            [$(is_x86_feature_detected!($feature).then_some($flag)),*]
        };
    }
    let flags = present!("sse4.2" => "-msse4.2", "popcnt" => "-mpopcnt", "avx2" => "-mavx2",
        "fma" => "-mfma", "f16c" => "-mf16c", "bmi1" => "-mbmi", "bmi2" => "-mbmi2",
        "lzcnt" => "-mlzcnt");
    flags.into_iter().flatten().map(OsString::from).collect()
}
