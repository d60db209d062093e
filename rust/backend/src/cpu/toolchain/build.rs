//! One compilation: preprocess, translate, compile and link, in a folder of its own.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use cuprite_wire::thread_area::{SCHEDULER, STATICS};
use cuprite_wire::{SHADOW, THREADS_PER_BLOCK};

use super::inspect::Elf;
use super::translate::{KERNEL_SECTION, Kernels, Translation, translate};
use super::{HostCompiler, headers, refusals, target_flags, thread_locals, tokens};
use crate::compile::signature::{self, Named};
use crate::compile::{Compiled, KernelEntry, Source, VariableEntry};
use crate::cpu::COMPUTE_CAPABILITY;
use crate::cpu::image::{Image, Kernel};
use crate::{Result, error};

/// What every GPU allows a kernel to declare.
const MAX_STATIC_SHARED_BYTES: u64 = 48 << 10;
const MAX_PARAMETER_BYTES: u64 = 32_764;

// Paths in the folder. They are relative, so the compiler's messages hold no temporary name.
const BUILT_IN: &str = "cuprite-cpu/";
const USER: &str = "cuprite-user/";
const SOURCE: &str = "cuprite-source.cu";
const MAIN: &str = "cuprite-main.cu";

const INSTANCE: &str = "__cuprite_instance";

const LANGUAGE: &str = "-std=c++17 -nostdinc -fPIC -fno-exceptions -fno-rtti -fsigned-char";

/// Kernels pun types and overflow integers, and get away with both on a GPU.
const CODE: &str = "-pipe -fno-strict-aliasing -fwrapv -ffp-contract=fast -fno-math-errno \
    -fno-trapping-math -fno-delete-null-pointer-checks -fno-builtin-printf -fvisibility=hidden \
    -ffunction-sections -fdata-sections -fno-threadsafe-statics -fno-stack-protector \
    -fstack-clash-protection -fcf-protection=none -fno-asynchronous-unwind-tables -fno-plt \
    -ftls-model=local-exec -Wno-attributes -Wno-unknown-pragmas -Wno-psabi -Wno-register -Wno-narrowing -fno-finite-loops";

/// Other fibers change statics during a switch, which the first analysis would overlook.
const GCC: &str = "-fno-ipa-reference -fno-gnu-unique -fpeel-loops  \
    -fno-isolate-erroneous-paths-dereference -fno-extern-tls-init -fmax-errors=20";

const LINK: &str = "-shared -nostdlib -Wl,-z,defs -Wl,--as-needed -lm -lc -lgcc";

/// Which accesses call the hooks of prelude/hooks.h. No sanitizer's library is linked.
#[derive(Clone, Copy)]
enum Watch {
    /// Stores test the shadow inline.
    Stores = 1,
    /// Also, volatile accesses let other threads run, which polling and lockstep code rely on.
    Volatiles = 2,
    /// Also, the helper judges every access.
    Everything = 3,
}

impl Watch {
    fn flags(self, clang: bool) -> String {
        let (sanitizer, options) = match (self, clang) {
            (Self::Stores, false) => (
                "kernel-address",
                format!(
                    "-fno-sanitize-recover=all -fasan-shadow-offset={SHADOW:#x} \
                 --param=asan-instrument-reads=0 --param=asan-stack=0 --param=asan-globals=0 \
                 --param=asan-instrumentation-with-call-threshold=1000000"
                ),
            ),
            (Self::Stores, true) => (
                "kernel-address",
                format!(
                    "-mllvm -asan-mapping-offset={SHADOW:#x} -mllvm -asan-instrument-reads=0 \
                 -mllvm -asan-stack=0 -mllvm -asan-globals=0 \
                 -mllvm -asan-instrumentation-with-call-threshold=1000000"
                ),
            ),
            (_, false) => (
                "thread",
                "--param=tsan-distinguish-volatile=1 \
                --param=tsan-instrument-func-entry-exit=0"
                    .to_owned(),
            ),
            (_, true) => (
                "thread",
                "-mllvm -tsan-distinguish-volatile=1 \
                -mllvm -tsan-instrument-read-before-write=1 \
                -mllvm -tsan-instrument-func-entry-exit=0"
                    .to_owned(),
            ),
        };
        let bounds = match (self, clang) {
            (Self::Everything, false) => ",bounds",
            (Self::Everything, true) => ",array-bounds",
            _ => "",
        };
        let level = self as u8;
        format!(
            "-fsanitize={sanitizer}{bounds} {options} -D__CUPRITE_WATCH={level} -D__CUPRITE_SHADOW={SHADOW:#x}"
        )
    }
}

struct Build<'a> {
    compiler: &'a HostCompiler,
    source: &'a Source,
    folder: tempfile::TempDir,
    clang: bool,
    log: String,
}

pub fn compile(compiler: &HostCompiler, source: &Source, instances: &[String]) -> Result<Compiled> {
    let folder = tempfile::Builder::new().prefix("cuprite-").tempdir().map_err(|why| {
        error!(Other, "could not make a folder to compile in: {why}; set TMPDIR to a writable one")
    })?;
    let mut build = Build { compiler, source, folder, clang: false, log: String::new() };
    let preprocessed = build.preprocess(instances)?;
    let mut parts = preprocessed.split(INSTANCE);
    let text = parts.next().unwrap_or_default();
    build.clang = text.contains("__cuprite_compiled_by_clang");
    let tokens = tokens::split(text, BUILT_IN);
    let refused = refusals::of_source(&tokens);
    if !refused.is_empty() {
        return Err(build.failure(&refused.join("\n")));
    }
    let translation = translate(text, &tokens, Kernels::Inlined);
    let mut kernels = if has_overloads(&translation) {
        build.list_kernels(&translate(text, &tokens, Kernels::Listed).text)?
    } else {
        translation.kernels.iter().map(|name| Named::instance(name)).collect()
    };
    for (instance, expanded) in instances.iter().zip(parts) {
        let lines = expanded.lines().filter(|line| !line.starts_with('#'));
        let expanded = lines.collect::<Vec<_>>().join(" ");
        build.check_instance(expanded.trim(), &translation)?;
        kernels.push(Named { name: instance.clone(), ..Named::instance(&expanded) });
    }
    let is_volatile =
        |pair: &[tokens::Token]| pair[1].text == "volatile" && !pair[0].text.contains("asm");
    let watch = match tokens.windows(2).any(is_volatile) {
        _ if compiler.checked => Watch::Everything,
        true => Watch::Volatiles,
        false => Watch::Stores,
    };
    let object = build.object(
        &with_entries(translation.text, &kernels),
        &format!("-O2 {}", watch.flags(build.clang)),
    )?;
    let library = build.link(&object)?;
    build.describe(&object, &library, kernels)
}

fn has_overloads(translation: &Translation) -> bool {
    let mut seen: HashSet<_> = translation.templates.iter().collect();
    !translation.kernels.iter().all(|name| seen.insert(name))
}

fn entry_symbol(index: usize) -> String {
    format!("__cuprite_entry_{index}")
}

fn codes_symbol(index: usize) -> String {
    format!("__cuprite_codes_{index}")
}

/// Appends each kernel's thread loop and the description of its parameters.
fn with_entries(mut text: String, kernels: &[Named]) -> String {
    text.push_str("\n#include \"cuprite-cpu/prelude/hooks.h\"\n#line 1 \"kernel names\"\n");
    text.push_str(signature::TEMPLATE);
    for (index, Named { address, .. }) in kernels.iter().enumerate() {
        let (entry, codes) = (entry_symbol(index), codes_symbol(index));
        let codes_type = signature::codes_type(address);
        let _ = writeln!(text, "__CUPRITE_ENTRY({entry}, {address})");
        let _ = writeln!(text, "extern \"C\" const {codes_type} {codes}{{}};");
    }
    text
}

impl Build<'_> {
    /// Each instance follows the source, after [`INSTANCE`], since it may use the source's macros.
    fn preprocess(&mut self, instances: &[String]) -> Result<String> {
        for (path, text) in headers::FILES {
            self.write(&format!("{BUILT_IN}{path}"), text)?;
        }
        for (text, names) in headers::ALIASES {
            names
                .iter()
                .try_for_each(|name| self.write(&format!("{BUILT_IN}include/{name}"), text))?;
        }
        for (name, text) in &self.source.headers {
            self.write(&format!("{USER}{name}"), text)?;
        }
        self.write(SOURCE, &self.source.text)?;
        // The user's macros come after the prelude, whose names they could otherwise replace.
        let mut main = format!("#include \"{BUILT_IN}prelude/prelude.h\"\n#line 1 \"defines\"\n");
        for (name, value) in &self.source.defines {
            let _ = writeln!(main, "#define {name} {value}");
        }
        let _ = writeln!(main, "#include \"{SOURCE}\"");
        for instance in instances {
            let _ = writeln!(main, "{INSTANCE} {instance}");
        }
        self.write(MAIN, main)?;

        let (major, minor) = COMPUTE_CAPABILITY;
        let mut command = self.command();
        command.args(["-E", "-x", "c++", MAIN, "-I", USER]);
        command.arg(format!("-D__CUDA_ARCH__={major}{minor}0"));
        // For `assert`. Clang starts these paths with a dot.
        for (path, name) in [(USER, String::new()), (SOURCE, self.source.name.replace('=', "_"))] {
            command.args(["", "./"].map(|dot| format!("-fmacro-prefix-map={dot}{path}={name}")));
        }
        command.arg(format!("-D__CUPRITE_SHARED_SPAN={}", SCHEDULER - STATICS.start));

        for path in &self.source.include_paths {
            command.arg("-I").arg(std::path::absolute(path).unwrap_or_else(|_| path.clone()));
        }
        command.arg(format!("-I{BUILT_IN}include"));
        Ok(String::from_utf8_lossy(&self.run(command)?).into_owned())
    }

    /// Only the compiler can tell overloads apart, at the price of another run.
    fn list_kernels(&mut self, text: &str) -> Result<Vec<Named>> {
        let object = self.object(text, "-O0 -w")?;
        Ok(signature::kernels(&Elf::parse(&object)?.functions_in(KERNEL_SECTION)))
    }

    fn check_instance(&self, instance: &str, translation: &Translation) -> Result<()> {
        let last = |name: &'_ str| name.rsplit("::").next().unwrap_or(name).trim().to_owned();
        let stem = last(instance.split('<').next().unwrap_or(instance));
        if translation.templates.iter().chain(&translation.kernels).any(|name| last(name) == stem) {
            return Ok(());
        }
        Err(self.failure(&format!("error: {instance} names no __global__ function or template")))
    }

    fn object(&mut self, text: &str, flags: &str) -> Result<Vec<u8>> {
        self.write("kernels.cpp", format!("#include \"{BUILT_IN}prelude/entry.h\"\n{text}"))?;
        let mut command = self.command();
        let family = if self.clang { "" } else { GCC };
        command.args([CODE, family, flags].into_iter().flat_map(str::split_whitespace));
        command.args(["-c", "kernels.cpp", "-o", "kernels.o"]);
        self.run(command)?;
        self.read("kernels.o")
    }

    fn link(&mut self, object: &[u8]) -> Result<Vec<u8>> {
        self.write("kernels.o", thread_locals::place(object, self.compiler.checked)?)?;
        let mut command = self.command();
        command.args(["kernels.o", "-o", "kernels.so"]).args(LINK.split_whitespace());
        self.run(command)?;
        self.read("kernels.so")
    }

    fn describe(&self, object: &[u8], library: &[u8], names: Vec<Named>) -> Result<Compiled> {
        let (object, places) = (Elf::parse(object)?, Elf::parse(library)?.places());
        let place = |symbol: &str| {
            places
                .get(symbol)
                .copied()
                .ok_or_else(|| error!(Compile, "the linker dropped {symbol}"))
        };
        let checked = self.compiler.checked;
        let mut image =
            Image { checked, kernels: BTreeMap::new(), variables: BTreeMap::new(), library };
        let (mut kernels, mut variables) = (Vec::new(), Vec::new());
        for (index, Named { name, .. }) in names.into_iter().enumerate() {
            let symbol = entry_symbol(index);
            let needs = object.needs(&symbol)?;
            if needs.shared_bytes > MAX_STATIC_SHARED_BYTES {
                return Err(self.failure(&format!(
                    "error: kernel {name} declares {} bytes of shared memory, and a GPU allows \
                     {MAX_STATIC_SHARED_BYTES}; use extern __shared__ memory for more",
                    needs.shared_bytes
                )));
            }
            let kernel = Kernel {
                offset: place(&symbol)?.0,
                max_threads: needs.max_threads.unwrap_or(u32::MAX).min(THREADS_PER_BLOCK),
                static_shared_bytes: needs.shared_bytes as u32,
            };
            image.kernels.insert(symbol.clone(), kernel);
            let parameters = signature::decode_object(object.data(&codes_symbol(index))?)?;
            let bytes = parameters.iter().fold(0_u64, |end, each| {
                end.next_multiple_of(each.alignment.max(1).into()) + u64::from(each.bytes)
            });
            if bytes > MAX_PARAMETER_BYTES {
                return Err(self.failure(&format!(
                    "error: kernel {name} has {bytes} bytes of parameters, and a GPU allows \
                     {MAX_PARAMETER_BYTES}; pass a buffer instead"
                )));
            }
            kernels.push(KernelEntry { name, symbol, parameters });
        }
        for variable in object.variables() {
            let (name, symbol) = (signature::demangle(variable.symbol), variable.symbol.to_owned());
            image.variables.insert(symbol.clone(), place(&symbol)?);
            variables.push(VariableEntry { name, symbol, writable: variable.writable });
        }
        Ok(Compiled {
            image: image.encode(),
            kernels,
            variables,
            log: self.in_user_terms(&self.log),
        })
    }

    fn command(&self) -> Command {
        let mut command = self.compiler.command();
        command.current_dir(&self.folder).args(LANGUAGE.split_whitespace()).args(target_flags());
        command
    }

    /// Returns the standard output, and keeps the warnings.
    fn run(&mut self, mut command: Command) -> Result<Vec<u8>> {
        let output = command.output().map_err(|why| self.compiler.unusable(why))?;
        let log = String::from_utf8_lossy(&output.stderr);
        if output.status.success() {
            self.log.push_str(&log);
            return Ok(output.stdout);
        }
        Err(self.failure(&match refusals::of_header(&log) {
            Some(refusal) => format!("error: {refusal}\n{log}"),
            None if log.is_empty() => format!("the C++ compiler ended with {}", output.status),
            None => log.into_owned(),
        }))
    }

    fn failure(&self, log: &str) -> crate::Error {
        error!(Compile, "{}", self.in_user_terms(log).trim_end())
    }

    fn in_user_terms(&self, log: &str) -> String {
        let lines = log.split_inclusive('\n').filter(|line| !line.contains("from defines:"));
        lines
            .collect::<String>()
            .replace("./cuprite-", "cuprite-")
            .replace(SOURCE, &self.source.name)
            .replace(USER, "")
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn write(&self, name: &str, text: impl AsRef<[u8]>) -> Result<()> {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap_or(Path::new(".")))
            .and_then(|()| std::fs::write(&path, text))
            .map_err(|why| error!(Other, "could not write {}: {why}", path.display()))
    }

    fn read(&self, name: &str) -> Result<Vec<u8>> {
        std::fs::read(self.path(name))
            .map_err(|why| error!(Compile, "the C++ compiler left no {name}: {why}"))
    }
}
