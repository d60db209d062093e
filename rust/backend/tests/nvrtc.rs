//! The NVRTC toolchain, and reading back what it makes. Needs NVRTC, but no GPU.

use std::process::Command;
use std::sync::Arc;
use std::{env, fs};

use cuprite_backend::compile::nvrtc::{Build, Candidates, NvrtcToolchain};
use cuprite_backend::compile::{
    Architecture, Compiled, Parameter, ParameterKind as Kind, Platform, Pointee, Scalar, Source,
    Version, image,
};
use cuprite_backend::{ErrorKind, Result};
use tempfile::TempDir;

const HOPPER: Platform = Platform { architecture: Architecture(90), driver: Version::new(99, 0) };

const MIXED: &str = r#"
    struct Pair { double a; char b; };
    __device__ int counter;
    __constant__ float weights[4];
    extern "C" __global__ void plain(char c, const float* p, Pair s, float f, int i) { counter++; }
    namespace ns { template <class T, unsigned N> __global__ void sum(const T* in, float4* v, T t) {} }
    template __global__ void ns::sum<double, 3>(const double*, float4*, double);
"#;

macro_rules! require {
    ($value:expr, $what:literal) => {
        match $value {
            Some(value) => value,
            None => return eprintln!("skipped: {} is not installed (set CUDA_HOME)", $what),
        }
    };
}

fn nvrtc() -> Option<Arc<Candidates>> {
    Some(Arc::new(Candidates::find(None, None))).filter(|found| !found.installations.is_empty())
}

fn build(nvrtc: &Arc<Candidates>, text: &str, instances: &[&str]) -> Result<Build> {
    let source = Source { name: "mine.cu".into(), text: text.into(), ..Source::default() };
    let instances: Vec<String> = instances.iter().map(|&name| name.into()).collect();
    NvrtcToolchain::for_architecture(nvrtc.clone(), HOPPER.architecture).build(&source, &instances)
}

fn parameters<'a>(compiled: &'a Compiled, name: &str) -> &'a [Parameter] {
    let names: Vec<_> = compiled.kernels.iter().map(|kernel| &kernel.name).collect();
    let kernel = compiled.kernels.iter().find(|kernel| kernel.name == name);
    &kernel.unwrap_or_else(|| panic!("{name} is not among {names:?}")).parameters
}

fn kinds(compiled: &Compiled, name: &str) -> Vec<Kind> {
    parameters(compiled, name).iter().map(|parameter| parameter.kind).collect()
}

fn layout(compiled: &Compiled, name: &str) -> Vec<(u32, u32)> {
    let place = |end: &mut u32, parameter: &Parameter| {
        let offset = end.next_multiple_of(parameter.alignment);
        *end = offset + parameter.bytes;
        Some((offset, parameter.bytes))
    };
    parameters(compiled, name).iter().scan(0, place).collect()
}

fn reads(target: Pointee) -> Kind {
    Kind::Pointer { target, writable: false }
}

fn writes(target: Pointee) -> Kind {
    Kind::Pointer { target, writable: true }
}

#[test]
fn every_kind_of_parameter_is_described() {
    let nvrtc = require!(nvrtc(), "NVRTC");
    let text =
        "struct Opaque; struct __half; enum class Mode : short {}; struct S { int a; double b; };
        #define T 1
        #define size 2
        __global__ void k(const float* __restrict__, volatile unsigned*, const long (*)[3], void*,
                          const Opaque*, Mode, S, const S*, float3*, __half*, bool, float**) {}";
    let expected = [
        reads(Pointee::Scalar(Scalar::F32)),
        writes(Pointee::Scalar(Scalar::U32)),
        reads(Pointee::Scalar(Scalar::I64)),
        writes(Pointee::Any),
        reads(Pointee::Any),
        Kind::Scalar(Scalar::I16),
        Kind::Struct,
        reads(Pointee::Struct { bytes: 16, alignment: 8 }),
        writes(Pointee::Vector { lane: Scalar::F32, lanes: 3, alignment: 4 }),
        writes(Pointee::Scalar(Scalar::Half)),
        Kind::Scalar(Scalar::Bool),
        writes(Pointee::Struct { bytes: 8, alignment: 8 }),
    ];
    assert_eq!(kinds(&build(&nvrtc, text, &[]).unwrap().compiled, "k"), expected);
}

#[test]
fn every_way_to_name_a_kernel_keeps_its_types() {
    let nvrtc = require!(nvrtc(), "NVRTC");
    let text = r#"
        extern "C" __global__ void f(const int*) {}
        namespace a::b { __global__ void nested(const int*) {} }
        namespace { __global__ void hidden(const int*) {} }
        static __global__ void local(const int*) {}
        __global__ void twin(const int*) {}
        __global__ void twin(float) {}
        template <class T, int N> __global__ void sum(const T*) {}
        template __global__ void sum<int, 1>(const int*);
        namespace c { extern "C" __global__ void unreachable(float) {} } // no newline"#;
    let compiled = build(&nvrtc, text, &["sum<int,2>", "sum<int, 1+1>"]).unwrap().compiled;
    let names = ["f", "a::b::nested", "hidden", "local", "twin(int const*)", "sum<int, 1>"];
    for name in names.into_iter().chain(["sum<int,2>", "sum<int, 1+1>"]) {
        assert_eq!(kinds(&compiled, name), [reads(Pointee::Scalar(Scalar::I32))], "{name}");
    }
    assert_eq!(kinds(&compiled, "unreachable"), [Kind::Scalar(Scalar::F32)]);
    assert!(compiled.log.contains("unreachable cannot be named"), "{}", compiled.log);
}

#[test]
fn variables_are_the_users_own_and_know_if_they_are_const() {
    let nvrtc = require!(nvrtc(), "NVRTC");
    let text = r#"
        const int limit = 4; __constant__ float weights[2]; namespace { __device__ int hidden; }
        __global__ void k(double* x) { static int calls; printf("%f", sin(*x) + calls++ + hidden++); }"#;
    let compiled = build(&nvrtc, text, &[]).unwrap().compiled;
    let mut writable: Vec<_> =
        compiled.variables.iter().filter(|v| v.writable).map(|v| &*v.name).collect();
    writable.sort_unstable();
    assert_eq!(writable.len(), 3, "{writable:?}");
    assert!(
        writable[0] == "hidden" && writable[1].ends_with("::calls") && writable[2] == "weights"
    );
}

#[test]
fn defines_reach_only_the_users_source() {
    let toolchain = NvrtcToolchain::for_platform(require!(nvrtc(), "NVRTC"), HOPPER);
    let defines = [("T", "float"), ("x", "1"), ("TEXT", r#""a, 'b' $(c) -o \"""#)];
    let source = Source {
        text: "static_assert(sizeof(TEXT) == 17); template <int> __global__ void k(T) {}".into(),
        defines: defines.map(|(name, value)| (name.into(), value.into())).into(),
        ..Source::default()
    };
    let compiled = toolchain.build(&source, &["k<x>".into()]).unwrap().compiled;
    assert_eq!(kinds(&compiled, "k<x>"), [Kind::Scalar(Scalar::F32)]);
    assert_eq!(compiled.log, "");
}

#[test]
fn errors_have_the_users_line() {
    let nvrtc = require!(nvrtc(), "NVRTC");
    let error = build(&nvrtc, "\n\n__global__ void k() { nope(); }", &[]).err().unwrap();
    assert_eq!(error.kind, ErrorKind::Compile);
    assert!(error.message.starts_with("mine.cu(3): error"), "{error}");
}

#[test]
fn the_working_folder_is_not_searched() {
    let nvrtc = require!(nvrtc(), "NVRTC");
    let error = build(&nvrtc, "#include \"Cargo.toml\"", &[]).err().unwrap();
    assert!(error.message.contains("Cargo.toml") && error.message.contains("open"), "{error}");
}

#[test]
fn a_missing_header_says_if_the_toolkits_are_absent() {
    let mut bare = Candidates::find(None, None);
    require!(bare.installations.first_mut(), "NVRTC").include_paths.clear();
    let error = build(&Arc::new(bare), "#include <cuda_fp16.h>", &[]).err().unwrap();
    assert!(error.message.contains("set CUDA_HOME"), "{error}");
}

#[test]
fn deep_nesting_does_not_overflow_the_stack() {
    let nvrtc = require!(nvrtc(), "NVRTC");
    let text = format!(
        "__global__ void k(int* p) {{ *p = {}1{}; }}",
        "(".repeat(20_000),
        ")".repeat(20_000)
    );
    assert_eq!(build(&nvrtc, &text, &[]).unwrap().compiled.kernels.len(), 1);
}

#[test]
fn standard_headers_work_beside_the_toolkits() {
    let nvrtc = require!(nvrtc(), "NVRTC");
    let standard =
        "#include <cstdint>\n#include <cmath>\n#include <float.h>\n#include <limits.h>\n";
    let kernel = "__global__ void k(std::uint8_t* p, float x) {
        *p = std::isnan(NAN) + std::sqrt(x) + (x < FLT_MAX) + (x < INFINITY) + INT_MAX; }";
    assert_eq!(build(&nvrtc, &[standard, kernel].concat(), &[]).unwrap().compiled.log, "");

    let has = |folder: &&std::path::PathBuf| folder.join("cuda/std/cstdint").exists();
    require!(nvrtc.installations[0].include_paths.iter().find(has), "libcu++");
    let toolkit = "#include <cuda_runtime.h>\n#include <cuda_fp16.h>\n#include <cuda/std/limits>\n\
                   #include <cuda/std/cmath>\n#include <cub/block/block_reduce.cuh>\n";
    for text in [[standard, toolkit, kernel], [toolkit, standard, kernel]] {
        let compiled = build(&nvrtc, &text.concat(), &[]).unwrap().compiled;
        assert_eq!(compiled.log, "");
        assert!(compiled.variables.iter().all(|v| !v.writable), "{:?}", compiled.variables);
    }
}

/// What any image of `MIXED` tells.
fn check_foreign(bytes: &[u8]) -> Compiled {
    let read = image::read(bytes, HOPPER).unwrap();
    assert_eq!(layout(&read, "plain"), [(0, 1), (8, 8), (16, 16), (32, 4), (36, 4)]);
    let float4 = Pointee::Vector { lane: Scalar::F32, lanes: 4, alignment: 16 };
    let expected =
        [writes(Pointee::Scalar(Scalar::F64)), writes(float4), Kind::Scalar(Scalar::F64)];
    assert_eq!(kinds(&read, "ns::sum<double, (unsigned int)3>"), expected);
    let mut variables: Vec<_> = read.variables.iter().map(|variable| &*variable.name).collect();
    variables.sort_unstable();
    assert_eq!(variables, ["counter", "weights"]);
    read
}

#[test]
fn foreign_images_tell_what_they_can() {
    let built = build(&require!(nvrtc(), "NVRTC"), MIXED, &[]).unwrap();
    assert_eq!(kinds(&check_foreign(&built.compiled.image), "plain"), [Kind::Unknown; 5]);
    let from_ptx = kinds(&check_foreign(&built.ptx), "plain");
    assert_eq!(from_ptx[1], Kind::PointerOrInteger);
    assert_eq!(from_ptx[2..], [Kind::Struct, Kind::Scalar(Scalar::F32), Kind::Scalar(Scalar::I32)]);
}

#[test]
fn fatbins_are_read_however_they_are_compressed() {
    let nvcc = env::var_os("CUDA_HOME").map(|home| std::path::Path::new(&home).join("bin/nvcc"));
    let nvcc = require!(nvcc.filter(|nvcc| nvcc.exists()), "nvcc");
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("k.cu"), MIXED).unwrap();
    let variants = [
        "-gencode=arch=compute_80,code=[sm_80,sm_90] -Xfatbin=-compress=false",
        "-arch=sm_90 -Xfatbin=-compress-all --compress-mode=size",
        "-gencode=arch=compute_80,code=[sm_80,compute_80] --compress-mode=speed",
    ];
    for flags in variants {
        let mut command = Command::new(&nvcc);
        command.current_dir(&folder).args(["-w", "-fatbin", "k.cu"]).args(flags.split(' '));
        assert!(command.status().unwrap().success());
        let bytes = fs::read(folder.path().join("k.fatbin")).unwrap();
        check_foreign(&bytes);
        assert!((0..bytes.len()).all(|length| image::read(&bytes[..length], HOPPER).is_err()));
        cuprite_fuzz::bytes(&[bytes], |fatbin| image::read(fatbin, HOPPER).is_ok());
    }
}

#[test]
fn a_damaged_image_never_panics_and_a_short_cubin_is_refused() {
    let built = build(&require!(nvrtc(), "NVRTC"), MIXED, &[]).unwrap();
    let cubin = &built.compiled.image;
    assert!((0..cubin.len()).all(|length| image::read(&cubin[..length], HOPPER).is_err()));
    cuprite_fuzz::bytes(&[cubin, &built.ptx], |image| image::read(image, HOPPER).is_ok());
}

#[test]
fn an_image_for_another_card_or_driver_gives_both_versions() {
    let ptx = b".version 8.8\n.target sm_80\n.address_size 64\n.visible .entry k() { ret; }";
    let on = |architecture, driver| Platform { architecture: Architecture(architecture), driver };
    assert!(image::read(ptx, on(90, Version::new(12, 9))).is_ok());
    let message = image::read(ptx, on(90, Version::new(12, 8))).unwrap_err().message;
    for part in ["PTX 8.8", "CUDA 12.9", "CUDA 12.8", "upgrade the driver"] {
        assert!(message.contains(part), "{message}");
    }

    let cubin = build(&require!(nvrtc(), "NVRTC"), MIXED, &[]).unwrap().compiled.image;
    let message = image::read(&cubin, on(100, HOPPER.driver)).unwrap_err().message;
    assert!(message.contains("for sm_90, and this GPU is sm_100"), "{message}");
}

#[test]
fn a_copy_that_suits_the_driver_is_chosen() {
    let real = require!(nvrtc(), "NVRTC").installations[0].clone();
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("libnvrtc.so.99"), "too new").unwrap();
    fs::write(folder.path().join("libnvrtc.so.11.2"), "broken").unwrap();
    let driver = Some(Version::new(real.major, 0));

    let all = Candidates::under([folder.path().to_owned(), real.library.clone()]);
    assert_eq!(all.choose(driver, Some(Architecture(90))).unwrap().nvrtc.path, real.library);

    let refusal = Candidates::find(Some(folder.path()), None).choose(driver, None).err().unwrap();
    for part in ["is for CUDA 99", "so.11.2 cannot be used", "dev.cuprite:cuprite-nvrtc"] {
        assert!(refusal.message.contains(part), "{refusal}");
    }
}

#[test]
fn a_card_newer_than_the_compiler_gets_ptx() {
    let future = Platform { architecture: Architecture(900), ..HOPPER };
    let toolchain = NvrtcToolchain::for_platform(require!(nvrtc(), "NVRTC"), future);
    let source = Source { text: MIXED.into(), ..Source::default() };
    let image = toolchain.build(&source, &[]).unwrap().compiled.image;
    assert!(matches!(image::code(&image).unwrap(), image::Code::Ptx { .. }));
}

#[test]
fn compiling_leaves_the_signal_handlers_alone() {
    build(&require!(nvrtc(), "NVRTC"), "", &[]).unwrap();
    // SAFETY: no test uses this signal, and the default action is valid for it.
    assert_eq!(unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_DFL) }, libc::SIG_DFL);
}
