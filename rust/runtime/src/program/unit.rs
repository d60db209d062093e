//! A source that has been checked and is ready for any toolchain.

use std::any::type_name;
use std::path::{Path, PathBuf};

use cuprite_backend::compile::{Compiled, Source, Toolchain};
use cuprite_backend::{Error, ErrorKind, Result, error};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{includes, names, sealed, settings};

/// For the source, and for each header.
pub const MAX_FILE_BYTES: usize = 16 << 20;
const MAX_DEFINE_BYTES: usize = 64 << 10;

/// Raise it when [`Compiled`] changes in layout or meaning.
pub const FORMAT: u8 = 1;

#[derive(Serialize, Deserialize)]
pub struct Unit {
    pub source: Source,
    /// Whether the source holds every header of the user's that it can reach.
    pub self_contained: bool,
    /// The files that its headers were read from.
    #[serde(skip)]
    pub files: Vec<PathBuf>,
}

impl Unit {
    pub fn new(mut source: Source) -> Result<Self> {
        if source.name.is_empty() {
            source.name = "kernel.cu".to_owned();
        }
        if source.name.contains(|c: char| c.is_control() || "\"\\".contains(c)) {
            let name = &source.name;
            return Err(error!(
                Argument,
                "the source name {name:?} holds a quote, a backslash or a control character"
            ));
        }
        source.text = clean(&source.name, &source.text)?;
        for (name, text) in &mut source.headers {
            check_header_name(name)?;
            *text = clean(name, text)?;
        }
        for (name, value) in &source.defines {
            check_define(name, value)?;
        }
        for folder in &mut source.include_paths {
            *folder = checked_folder(folder)?;
        }
        Ok(match includes::gather(&source)? {
            Some((source, files)) => Self { source, self_contained: true, files },
            None => Self {
                source: includes::with_built_ins(source),
                self_contained: false,
                files: Vec::new(),
            },
        })
    }

    pub fn compile(&self, toolchain: &dyn Toolchain, instances: &[String]) -> Result<Compiled> {
        self.cached(&toolchain.identity(), instances, || toolchain.compile(&self.source, instances))
    }

    /// What `compile` gives, or gave before for the same source, instances and `compiler`.
    pub fn cached<T: Serialize + DeserializeOwned>(
        &self,
        compiler: &str,
        instances: &[String],
        compile: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        instances.iter().try_for_each(|name| names::check_instance(name))?;
        let cache = settings::cache().filter(|_| self.self_contained);
        let version = (FORMAT, env!("CARGO_PKG_VERSION"), type_name::<T>(), compiler);
        let key = blake3::hash(&sealed::encode(&(version, self, instances)));
        if let Some(compiled) = cache.as_ref().and_then(|cache| cache.get(key)) {
            return Ok(compiled);
        }
        log::debug!("compiling {}", self.source.name);
        let compiled = compile().map_err(|cause| self.explain(cause, instances))?;
        cache.inspect(|cache| cache.put(key, &compiled));
        Ok(compiled)
    }

    fn explain(&self, cause: Error, instances: &[String]) -> Error {
        if cause.kind != ErrorKind::Compile {
            return cause;
        }
        let wanted = match instances {
            [] => String::new(),
            _ => format!(" with {}", names::list(instances.iter().map(String::as_str))),
        };
        error!(Compile, "cannot compile {}{wanted}:\n{cause}", self.source.name)
    }
}

/// Takes off what editors add: a byte order mark and carriage returns.
pub fn clean(name: &str, text: &str) -> Result<String> {
    check_size(name, text.len() as u64)?;
    if text.contains('\0') {
        return Err(error!(Argument, "{name} holds a NUL character; save it as UTF-8, not UTF-16"));
    }
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}

pub fn check_size(name: &str, bytes: u64) -> Result<()> {
    if bytes > MAX_FILE_BYTES as u64 {
        return Err(error!(
            Argument,
            "{name} has {bytes} bytes, and the limit is {MAX_FILE_BYTES}; pass large tables in a \
             buffer"
        ));
    }
    Ok(())
}

fn check_header_name(name: &str) -> Result<()> {
    let plain = |part: &str| {
        !matches!(part, "" | "." | "..")
            && part.chars().all(|c| names::is_word(c) || ".-+ ".contains(c))
    };
    if name.split('/').all(plain) {
        return Ok(());
    }
    Err(error!(Argument, "{name:?} is not a header name; use a relative path such as lib/math.cuh"))
}

fn check_define(name: &str, value: &str) -> Result<()> {
    let refuse = |why: &str| -> Error { error!(Argument, "cannot define {name:?}: {why}") };
    let (word, parameters) = name.split_once('(').unwrap_or((name, ")"));
    let listed = |list: &str| list.chars().all(|c| names::is_word(c) || ", .".contains(c));
    if !names::is_identifier(word) || !parameters.strip_suffix(')').is_some_and(listed) {
        return Err(refuse("a name is an identifier, or has parameters as in MAX(a,b)"));
    }
    if name.len() + value.len() > MAX_DEFINE_BYTES {
        return Err(refuse("it is over 64 KiB; put it in a header"));
    }
    let open_comment = value.rsplit_once("/*").is_some_and(|(_, rest)| !rest.contains("*/"));
    if value.contains(['\n', '\r', '\0']) || value.trim_end().ends_with('\\') || open_comment {
        return Err(refuse("its value must end on its own line; put longer text in a header"));
    }
    Ok(())
}

fn checked_folder(folder: &Path) -> Result<PathBuf> {
    let usable = |folder: &PathBuf| folder.is_dir() && folder.to_str().is_some();
    let absolute = std::path::absolute(folder).ok().filter(usable);
    absolute
        .ok_or_else(|| error!(Argument, "the include path {} is not a folder", folder.display()))
}
