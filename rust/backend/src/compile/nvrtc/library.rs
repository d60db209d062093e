//! One loaded copy of NVRTC.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::{ptr, thread};

use libloading::Library;
use parking_lot::Mutex;

use super::Installation;
use crate::compile::{Architecture, Version};
use crate::{Result, error};

/// The compiler recurses as deeply as the source nests, which a Java thread's stack cannot take.
/// Only the pages it touches are ever committed.
const STACK_BYTES: usize = 512 << 20;

/// NVRTC looks for quoted includes beside the source. Under this name it finds nothing there.
const SOURCE_PATH: &CStr = c"/proc/self/no-folder/source.cu";

type Handle = *mut c_void;
type Strings = *const *const c_char;
type Size = unsafe extern "C" fn(Handle, *mut usize) -> c_int;
type Bytes = unsafe extern "C" fn(Handle, *mut u8) -> c_int;

pub struct Nvrtc {
    pub path: PathBuf,
    pub version: Version,
    /// In increasing order.
    pub architectures: Vec<Architecture>,
    create: unsafe extern "C" fn(
        *mut Handle,
        *const c_char,
        *const c_char,
        c_int,
        Strings,
        Strings,
    ) -> c_int,
    destroy: unsafe extern "C" fn(*mut Handle) -> c_int,
    compile: unsafe extern "C" fn(Handle, c_int, Strings) -> c_int,
    add_name: unsafe extern "C" fn(Handle, *const c_char) -> c_int,
    lowered_name: unsafe extern "C" fn(Handle, *const c_char, *mut *const c_char) -> c_int,
    error_string: unsafe extern "C" fn(c_int) -> *const c_char,
    log: (Size, Bytes),
    ptx: (Size, Bytes),
    cubin: (Size, Bytes),
    _libraries: (Library, Option<Library>),
}

pub struct Request<'a> {
    pub text: &'a str,
    pub headers: &'a [(&'a str, &'a str)],
    pub options: &'a [String],
    /// Kernels to instantiate and give the symbols of.
    pub names: &'a [String],
}

pub struct Output {
    pub log: String,
    pub ptx: Vec<u8>,
    /// Empty for a `compute_` architecture.
    pub cubin: Vec<u8>,
    pub symbols: Vec<String>,
}

impl Nvrtc {
    /// Loads it for the life of the process, as it keeps state that unloading would strand.
    pub fn load(installation: &Installation) -> Result<&'static Self> {
        static LOADED: Mutex<BTreeMap<PathBuf, &Nvrtc>> = Mutex::new(BTreeMap::new());
        let path = &installation.library;
        let mut loaded = LOADED.lock();
        if let Some(nvrtc) = loaded.get(path) {
            return Ok(nvrtc);
        }
        let nvrtc = Self::open(path).map_err(|cause| {
            let detail = std::error::Error::source(&cause).unwrap_or(&cause);
            error!(Compile, "{} cannot be used ({detail})", path.display())
        })?;
        Ok(loaded.entry(path.clone()).or_insert(Box::leak(Box::new(nvrtc))))
    }

    fn open(path: &Path) -> std::result::Result<Self, libloading::Error> {
        type Query = unsafe extern "C" fn(*mut c_int) -> c_int;
        type GetVersion = unsafe extern "C" fn(*mut u32, *mut u32) -> c_int;
        // SAFETY: NVRTC's initialisers have no preconditions, each symbol has the type that nvrtc.h
        // declares, and `numbers` has the length that NVRTC asked for.
        unsafe {
            let library = Library::new(path)?;
            let (mut version, mut count) = (Version::new(0, 0), 0);
            library.get::<GetVersion>("nvrtcVersion")?(&mut version.major, &mut version.minor);
            library.get::<Query>("nvrtcGetNumSupportedArchs")?(&mut count);
            let mut numbers = vec![0; count as usize];
            library.get::<Query>("nvrtcGetSupportedArchs")?(numbers.as_mut_ptr());
            // NVRTC opens this by its bare name, which the loader may not find unless it is loaded.
            let builtins = path.with_file_name(format!("libnvrtc-builtins.so.{version}"));
            Ok(Self {
                path: path.to_owned(),
                version,
                architectures: numbers.into_iter().map(|n| Architecture(n as u32)).collect(),
                create: *library.get("nvrtcCreateProgram")?,
                destroy: *library.get("nvrtcDestroyProgram")?,
                compile: *library.get("nvrtcCompileProgram")?,
                add_name: *library.get("nvrtcAddNameExpression")?,
                lowered_name: *library.get("nvrtcGetLoweredName")?,
                error_string: *library.get("nvrtcGetErrorString")?,
                log: (*library.get("nvrtcGetProgramLogSize")?, *library.get("nvrtcGetProgramLog")?),
                ptx: (*library.get("nvrtcGetPTXSize")?, *library.get("nvrtcGetPTX")?),
                cubin: (*library.get("nvrtcGetCUBINSize")?, *library.get("nvrtcGetCUBIN")?),
                _libraries: (library, Library::new(&builtins).ok()),
            })
        }
    }

    /// A failure holds the compiler's log.
    pub fn run(&self, request: &Request<'_>) -> Result<Output> {
        thread::scope(|scope| {
            thread::Builder::new()
                .name("cuprite-nvrtc".into())
                .stack_size(STACK_BYTES)
                .spawn_scoped(scope, || {
                    super::signals::leave_handlers_alone();
                    self.run_here(request)
                })
                .map_err(|cause| error!(Other, "cannot start a thread for NVRTC: {cause}"))?
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    fn run_here(&self, request: &Request<'_>) -> Result<Output> {
        let text = CStrings::new([request.text])?;
        let header_names = CStrings::new(request.headers.iter().map(|header| header.0))?;
        let headers = CStrings::new(request.headers.iter().map(|header| header.1))?;
        let options = CStrings::new(request.options.iter().map(String::as_str))?;
        let names = CStrings::new(request.names.iter().map(String::as_str))?;
        let mut program = Program { nvrtc: self, handle: ptr::null_mut() };
        // SAFETY: the strings outlive the program, the counts are those of the arrays, and a
        // lowered name is copied while the program that owns it lives.
        unsafe {
            self.check((self.create)(
                &mut program.handle,
                text.pointers[0],
                SOURCE_PATH.as_ptr(),
                headers.pointers.len() as c_int,
                headers.pointers.as_ptr(),
                header_names.pointers.as_ptr(),
            ))?;
            for &name in &names.pointers {
                self.check((self.add_name)(program.handle, name))?;
            }
            let count = options.pointers.len() as c_int;
            let outcome = (self.compile)(program.handle, count, options.pointers.as_ptr());
            let log = String::from_utf8_lossy(&program.fetch(self.log)?)
                .trim_end_matches(['\0', '\n'])
                .replace(&*SOURCE_PATH.to_string_lossy(), "the source");
            if outcome != 0 && !log.is_empty() {
                return Err(error!(Compile, "{log}"));
            }
            self.check(outcome)?;
            let mut symbols = Vec::new();
            for &name in &names.pointers {
                let mut symbol = ptr::null();
                self.check((self.lowered_name)(program.handle, name, &mut symbol))?;
                symbols.push(CStr::from_ptr(symbol).to_string_lossy().into_owned());
            }
            let (ptx, cubin) = (program.fetch(self.ptx)?, program.fetch(self.cubin)?);
            Ok(Output { log, ptx, cubin, symbols })
        }
    }

    fn check(&self, code: c_int) -> Result<()> {
        if code == 0 {
            return Ok(());
        }
        // SAFETY: every code, known or not, gives a static string.
        let text = unsafe { CStr::from_ptr((self.error_string)(code)) }.to_string_lossy();
        Err(error!(Compile, "{} failed with {text}", self.path.display()))
    }
}

struct Program<'a> {
    nvrtc: &'a Nvrtc,
    handle: Handle,
}

impl Program<'_> {
    fn fetch(&self, (size, copy): (Size, Bytes)) -> Result<Vec<u8>> {
        let mut length = 0;
        // SAFETY: the program is alive, and the buffer has the length that NVRTC asked for.
        unsafe {
            self.nvrtc.check(size(self.handle, &mut length))?;
            let mut bytes = vec![0; length];
            if length > 0 {
                self.nvrtc.check(copy(self.handle, bytes.as_mut_ptr()))?;
            }
            Ok(bytes)
        }
    }
}

impl Drop for Program<'_> {
    fn drop(&mut self) {
        if !self.handle.is_null() {
            // SAFETY: the handle came from nvrtcCreateProgram, and is not used again.
            unsafe { (self.nvrtc.destroy)(&mut self.handle) };
        }
    }
}

struct CStrings {
    pointers: Vec<*const c_char>,
    _owned: Vec<CString>,
}

impl CStrings {
    fn new<'a>(strings: impl IntoIterator<Item = &'a str>) -> Result<Self> {
        let owned: std::result::Result<Vec<_>, _> = strings.into_iter().map(CString::new).collect();
        let owned = owned.map_err(|_| error!(Argument, "text for the compiler holds a NUL"))?;
        Ok(Self { pointers: owned.iter().map(|string| string.as_ptr()).collect(), _owned: owned })
    }
}
