//! Process-wide choices: where compiled code is kept, and which compilers are used.

use std::path::PathBuf;
use std::sync::Arc;

use cuprite_backend::Result;
use cuprite_backend::compile::nvrtc::{Candidates, NvrtcToolchain};
use cuprite_backend::compile::{Platform, Toolchain};
use parking_lot::Mutex;

use super::Target;
use super::cache::Cache;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Settings {
    /// A folder that only this user can write to. With none, nothing is cached.
    pub cache_folder: Option<PathBuf>,
    /// The most that the cache holds.
    pub cache_bytes: u64,
    /// The one NVRTC to use: the library, its folder or its toolkit.
    pub nvrtc: Option<PathBuf>,
    /// The copy from the `cuprite-nvrtc` jar, which is tried last.
    pub bundled_nvrtc: Option<PathBuf>,
}

struct Current {
    settings: Settings,
    candidates: Option<Arc<Candidates>>,
}

static CURRENT: Mutex<Current> = Mutex::new(Current {
    settings: Settings { cache_folder: None, cache_bytes: 0, nvrtc: None, bundled_nvrtc: None },
    candidates: None,
});

pub fn configure(settings: Settings) {
    let mut current = CURRENT.lock();
    if current.settings != settings {
        *current = Current { settings, candidates: None };
    }
}

/// Searches once for each configuration.
pub fn nvrtc_candidates() -> Arc<Candidates> {
    let Current { settings, candidates } = &mut *CURRENT.lock();
    let find = || Candidates::find(settings.nvrtc.as_deref(), settings.bundled_nvrtc.as_deref());
    candidates.get_or_insert_with(|| find().into()).clone()
}

pub(super) fn cache() -> Option<Cache> {
    let settings = &CURRENT.lock().settings;
    let folder = settings.cache_folder.as_ref().filter(|_| settings.cache_bytes > 0)?;
    Some(Cache { folder: folder.join("kernels"), limit: settings.cache_bytes })
}

pub(super) fn toolchain(target: &Target) -> Result<Arc<dyn Toolchain>> {
    let info = target.backend.info();
    match info.ordinal {
        Some(_) => {
            Ok(Arc::new(NvrtcToolchain::for_platform(nvrtc_candidates(), Platform::of(info)?)))
        }
        None => cuprite_backend::cpu::toolchain(target.checked),
    }
}
