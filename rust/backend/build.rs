//! Compiles the built-in GPU algorithms with the nvcc under `CUDA_HOME`, if there is one.
//!
//! That takes minutes, so each object is kept in the user's cache under a hash of its inputs.

use std::error::Error;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, thread};

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

const SOURCES: [&str; 5] = ["sorts.cu", "runs.cu", "sums.cu", "elements.cu", "cxx_support.cu"];
const HEADER: &str = "algorithm.cuh";

/// Before it, CUB takes some lengths as 32-bit numbers.
const OLDEST_RELEASE: (u32, u32) = (12, 8);

const FLAGS: [&str; 8] = [
    "-c",
    "-O3",
    "-std=c++17",
    "-DNDEBUG",
    "-DNVTX_DISABLE",
    "-Xcompiler=-fPIC,-fno-exceptions,-fno-rtti,-fvisibility=hidden",
    "-Xfatbin=-compress-all",
    // Later cards compile this PTX when they first use it.
    "-gencode=arch=compute_90,code=compute_90",
];

/// The source's target, which picks CUB's tuning, and the machine code made from it.
const ARCHITECTURES: [(u32, u32); 5] = [(75, 75), (75, 80), (90, 90), (90, 100), (90, 120)];

fn main() -> Result<()> {
    let folder = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("../../kernels/algorithms");
    println!("cargo::rerun-if-changed={}", folder.display());
    println!("cargo::rerun-if-env-changed=CUDA_HOME");
    println!("cargo::rustc-check-cfg=cfg(cub)");
    let home = PathBuf::from(env::var_os("CUDA_HOME").unwrap_or_default());
    let nvcc = home.join("bin/nvcc");
    if home.as_os_str().is_empty() || !nvcc.exists() {
        return Ok(());
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let compiler = Compiler::new(nvcc, folder, &out)?;
    if compiler.release() < Some(OLDEST_RELEASE) {
        println!(
            "cargo::warning=Left out: the built-in GPU algorithms, which need nvcc 12.8 or newer."
        );
        return Ok(());
    }
    let objects = thread::scope(|scope| {
        let jobs = SOURCES.map(|source| scope.spawn(|| compiler.object(source)));
        jobs.into_iter()
            .map(|job| job.join().expect("it does not panic"))
            .collect::<Result<Vec<_>>>()
    })?;
    let archive = out.join("libcuprite_cub.a");
    _ = fs::remove_file(&archive);
    run(Command::new("ar").arg("crs").arg(&archive).args(objects))?;

    // A copy, because the toolkit's folder may also hold a libgcc_s for the linker to find.
    let runtime = ["lib64", "lib"].map(|lib| home.join(lib).join("libcudart_static.a"));
    let runtime = runtime.iter().find(|path| path.exists());
    let runtime = runtime.ok_or("CUDA_HOME has nvcc but no libcudart_static.a")?;
    fs::write(out.join("libcudart_static.a"), fs::read(runtime)?)?;
    println!("cargo::rustc-link-search=native={}", out.display());
    println!("cargo::rustc-link-lib=static=cuprite_cub");
    println!("cargo::rustc-link-lib=static=cudart_static");
    println!("cargo::rustc-cfg=cub");
    Ok(())
}

struct Compiler {
    nvcc: PathBuf,
    version: String,
    flags: Vec<String>,
    folder: PathBuf,
    cache: PathBuf,
}

impl Compiler {
    fn release(&self) -> Option<(u32, u32)> {
        let (major, minor) =
            self.version.split_once("release ")?.1.split_once(',')?.0.split_once('.')?;
        Some((major.parse().ok()?, minor.parse().ok()?))
    }

    fn new(nvcc: PathBuf, folder: PathBuf, out: &Path) -> Result<Self> {
        let known = run(Command::new(&nvcc).arg("--list-gpu-code"))?;
        let targets = ARCHITECTURES
            .iter()
            .filter(|(_, code)| known.lines().any(|line| line == format!("sm_{code}")))
            .map(|(source, code)| format!("-gencode=arch=compute_{source},code=sm_{code}"));
        let cache =
            env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
        let cache = cache.or_else(|| Some(env::home_dir()?.join(".cache")));
        let cache = cache.map(|cache| cache.join("cuprite-build"));
        Ok(Self {
            version: run(Command::new(&nvcc).arg("--version"))?,
            flags: FLAGS.map(String::from).into_iter().chain(targets).collect(),
            cache: cache.filter(|cache| fs::create_dir_all(cache).is_ok()).unwrap_or(out.into()),
            nvcc,
            folder,
        })
    }

    fn object(&self, source: &str) -> Result<PathBuf> {
        let read = |name| fs::read_to_string(self.folder.join(name));
        let inputs = format!("{:?}", (&self.version, &self.flags, read(HEADER)?, read(source)?));
        let stem = self.cache.join(&blake3::hash(inputs.as_bytes()).to_hex()[..32]);
        let (object, partial) = (stem.with_extension("o"), stem.with_extension("partial.o"));
        // Another build that wants the same object waits for this one.
        let lock = File::create(stem.with_extension("lock"))?;
        lock.lock()?;
        if !object.exists() {
            let mut nvcc = Command::new(&self.nvcc);
            run(nvcc
                .current_dir(&self.folder)
                .args(&self.flags)
                .args([source, "-o"])
                .arg(&partial))?;
            fs::rename(partial, &object)?;
        }
        Ok(object)
    }
}

fn run(command: &mut Command) -> Result<String> {
    let output = command.output()?;
    if !output.status.success() {
        eprintln!("{}", String::from_utf8_lossy(&output.stderr));
        return Err(format!("{command:?} failed").into());
    }
    Ok(String::from_utf8(output.stdout)?)
}
