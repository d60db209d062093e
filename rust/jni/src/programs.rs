//! Compiling, programs and kernels.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use cuprite_backend::compile::{KernelEntry, Parameter, ParameterKind, Pointee, Scalar, Source};
use cuprite_runtime::program::{self, Kernel, Package, Program, Settings, Target};
use cuprite_runtime::{Buffer, Result, error, handles};
use jni::objects::{JByteArray, JLongArray, JString};
use jni::sys::{jboolean, jint, jlong};
use parking_lot::Mutex;

use crate::call::{Call, JavaResult, Strings};
use crate::objects::{device, lookup, register};

/// A program, and the handles that end with it.
pub struct OpenProgram {
    pub program: Arc<Program>,
    kernels: Mutex<HashMap<String, handles::Handle>>,
    /// One for each variable's address, so that commands on the same variable are ordered.
    variables: Mutex<HashMap<u64, Arc<Buffer>>>,
}

impl Drop for OpenProgram {
    fn drop(&mut self) {
        self.program.close();
        for &kernel in self.kernels.get_mut().values() {
            handles::remove(kernel);
        }
    }
}

fn open(
    owner: jlong,
    checked: bool,
    make: impl FnOnce(Target) -> Result<Arc<Program>>,
) -> Result<jlong> {
    let device = device(owner)?;
    let program = make(Target { backend: device.backend()?, device: device.id(), checked })?;
    let open = OpenProgram { program, kernels: Mutex::default(), variables: Mutex::default() };
    Ok(register(&device, Arc::new(open)))
}

pub fn open_program(handle: jlong) -> Result<Arc<OpenProgram>> {
    lookup(handle, "program")
}

fn open_kernel(handle: jlong) -> Result<Arc<Kernel>> {
    lookup(handle, "kernel's program")
}

fn strings(call: &mut Call, array: &Strings) -> Result<Vec<String>> {
    let length = array.len(call.env()).java()?;
    let read = |index| {
        let element = array.get_element(call.env(), index).java()?;
        let text = call.string(&element);
        call.env().delete_local_ref(element);
        text
    };
    (0..length).map(read).collect()
}

fn optional(call: &mut Call, text: &JString) -> Result<Option<String>> {
    if text.is_null() { Ok(None) } else { call.string(text).map(Some) }
}

/// Reads what `CompileOptions.encode` writes, into a source and its instances.
fn request(call: &mut Call, triples: &Strings) -> Result<(Source, Vec<String>)> {
    let (mut source, mut instances) = (Source::default(), Vec::new());
    let mut words = strings(call, triples)?.into_iter();
    while let (Some(tag), Some(key), Some(value)) = (words.next(), words.next(), words.next()) {
        match &*tag {
            "source" => (source.name, source.text) = (key, value),
            "define" => source.defines.push((key, value)),
            "header" => source.headers.push((key, value)),
            "path" => source.include_paths.push(key.into()),
            "instance" => instances.push(key),
            "fast math" => source.fast_math = true,
            _ => return Err(error!(Other, "there is no compile option {tag}")),
        }
    }
    Ok((source, instances))
}

fn package(call: &mut Call, image: &JByteArray) -> Result<Package> {
    Package::from_bytes(&call.env().convert_byte_array(image).java()?)
}

/// What `KernelSignature.decode` reads: a line for the name, and one for each parameter.
fn encode_signature(name: &str, parameters: &[Parameter]) -> String {
    let line = |parameter: &Parameter| {
        let (kind, scalar) = match parameter.kind {
            ParameterKind::Scalar(scalar) => ("SCALAR", Some(scalar)),
            ParameterKind::Pointer { target, writable } => (
                if writable { "WRITTEN_BUFFER" } else { "READ_BUFFER" },
                match target {
                    // Buffers of bool hold bytes.
                    Pointee::Scalar(Scalar::Bool) => Some(Scalar::I8),
                    Pointee::Scalar(lane) | Pointee::Vector { lane, .. } => Some(lane),
                    Pointee::Struct { .. } | Pointee::Any => None,
                },
            ),
            ParameterKind::Struct => ("STRUCT", None),
            ParameterKind::Unknown | ParameterKind::PointerOrInteger => ("UNKNOWN", None),
        };
        format!("\n{parameter}\t{kind}\t{}\t{}", scalar.map_or(0, primitive), parameter.bytes)
    };
    name.replace(['\n', '\r'], " ") + &parameters.iter().map(line).collect::<String>()
}

/// The place of a scalar's Java type in `KernelSignature.PRIMITIVES`.
fn primitive(scalar: Scalar) -> u8 {
    match scalar {
        Scalar::Bool => 1,
        Scalar::I8 | Scalar::U8 => 2,
        Scalar::I16 | Scalar::U16 | Scalar::Half | Scalar::BFloat16 => 3,
        Scalar::I32 | Scalar::U32 => 4,
        Scalar::I64 | Scalar::U64 => 5,
        Scalar::F32 => 6,
        Scalar::F64 => 7,
    }
}

fn new_signatures<'local>(
    call: &mut Call<'local>,
    kernels: &[KernelEntry],
) -> Result<Strings<'local>> {
    let encode = |kernel: &KernelEntry| encode_signature(&kernel.name, &kernel.parameters);
    call.new_strings(&kernels.iter().map(encode).collect::<Vec<_>>())
}

natives! { "ProgramNative";
    fn configure<'local>(
        call, cache_folder: JString<'local>, cache_bytes: jlong, nvrtc: JString<'local>,
        bundled_nvrtc: JString<'local>,
    ) -> () {
        program::configure(Settings {
            cache_folder: Some(call.string(&cache_folder)?.into()),
            cache_bytes: cache_bytes as u64,
            nvrtc: optional(call, &nvrtc)?.map(PathBuf::from),
            bundled_nvrtc: optional(call, &bundled_nvrtc)?.map(PathBuf::from),
        });
        Ok(())
    }

    fn lacksNvrtc<'local>(_) -> jboolean {
        Ok(program::nvrtc_candidates().have_fallen_short())
    }

    fn compile<'local>(call, owner: jlong, checked: jboolean, triples: Strings<'local>) -> jlong {
        let (source, instances) = request(call, &triples)?;
        open(owner, checked, |target| Program::compile(target, source, instances))
    }

    fn load<'local>(call, owner: jlong, checked: jboolean, image: JByteArray<'local>) -> jlong {
        let image = call.env().convert_byte_array(&image).java()?;
        open(owner, checked, |target| Program::load(target, &image))
    }

    fn kernel<'local>(call, handle: jlong, name: JString<'local>) -> jlong {
        let (open, name) = (open_program(handle)?, call.string(&name)?);
        let kernel = open.program.kernel(&name)?;
        let register = || handles::insert(Some(open.program.device()), kernel);
        Ok(*open.kernels.lock().entry(name).or_insert_with(register) as jlong)
    }

    fn kernels<'local>(call, handle: jlong) -> Strings<'local> {
        new_signatures(call, &open_program(handle)?.program.entries()?)
    }

    fn log<'local>(call, handle: jlong) -> JString<'local> {
        call.env().new_string(open_program(handle)?.program.log()?).java()
    }

    fn global<'local>(
        call, owner: jlong, handle: jlong, name: JString<'local>, element_bytes: jint,
    ) -> JLongArray<'local> {
        let (device, open, name) = (device(owner)?, open_program(handle)?, call.string(&name)?);
        let (variable, module) = open.program.variable(&name)?;
        let (bytes, width) = (variable.bytes as jlong, jlong::from(element_bytes));
        if bytes % width != 0 {
            return Err(error!(
                Argument,
                "{name} has {bytes} bytes, which are not whole elements of {width}; take it as BYTE"
            ));
        }
        let wrap = || Buffer::of_variable(&device, variable, module);
        let buffer = open.variables.lock().entry(variable.address).or_insert_with(wrap).clone();
        call.new_longs(&[register(&device, buffer), bytes / width])
    }

    fn signature<'local>(call, handle: jlong) -> JString<'local> {
        let kernel = open_kernel(handle)?;
        call.env().new_string(encode_signature(kernel.name(), kernel.parameters())).java()
    }

    /// In the order of `KernelAttributes`' components.
    fn attributes<'local>(call, handle: jlong) -> JLongArray<'local> {
        let attributes = open_kernel(handle)?.attributes()?;
        let values = [
            attributes.registers,
            attributes.local_bytes,
            attributes.static_shared_bytes,
            attributes.max_dynamic_shared_bytes,
            attributes.max_threads_per_block,
        ];
        call.new_longs(&values.map(jlong::from))
    }

    fn residentBlocks<'local>(_, handle: jlong, threads: jint, shared_bytes: jint) -> jint {
        Ok(open_kernel(handle)?.resident_blocks(threads.into(), shared_bytes.into())? as jint)
    }

    fn precompile<'local>(
        call, triples: Strings<'local>, architectures: Strings<'local>,
    ) -> JByteArray<'local> {
        let (source, instances) = request(call, &triples)?;
        let names = strings(call, &architectures)?;
        let architectures = names.iter().map(|name| name.parse()).collect::<Result<_>>()?;
        let package = Package::build(source, instances, architectures)?;
        call.env().byte_array_from_slice(&package.to_bytes()).java()
    }

    fn includedFiles<'local>(call, triples: Strings<'local>) -> Strings<'local> {
        let files = program::included_files(request(call, &triples)?.0)?;
        call.new_strings(&files.iter().map(|file| file.to_string_lossy()).collect::<Vec<_>>())
    }

    fn precompiledKernels<'local>(call, image: JByteArray<'local>) -> Strings<'local> {
        let package = package(call, &image)?;
        new_signatures(call, package.kernels())
    }

    fn precompiledLog<'local>(call, image: JByteArray<'local>) -> JString<'local> {
        let package = package(call, &image)?;
        call.env().new_string(package.log()).java()
    }

    fn precompiledImage<'local>(
        call, image: JByteArray<'local>, architecture: JString<'local>,
    ) -> JByteArray<'local> {
        let architecture = optional(call, &architecture)?.map(|name| name.parse()).transpose()?;
        match package(call, &image)?.image(architecture) {
            Some(bytes) => call.env().byte_array_from_slice(bytes).java(),
            None => Ok(JByteArray::default()),
        }
    }
}
