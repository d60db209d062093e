//! Programs: from source or an image to kernels that are ready to launch.
//!
//! A program is usually one module. A template instance that is asked for late needs another
//! compile, and every module has its own copy of the source's variables. So the instance gets a
//! module of its own only if no variable would be doubled. Otherwise the whole program is compiled
//! again, which nobody can notice until a kernel or variable has been used, and is refused after.

mod cache;
mod includes;
mod kernel;
mod names;
mod package;
mod sealed;
mod settings;
#[cfg(test)]
mod tests;
mod unit;

use std::sync::Arc;

use cuprite_backend::compile::{
    Compiled, KernelEntry, MAX_IMAGE_BYTES, Platform, Source, VariableEntry, image,
};
use cuprite_backend::{Backend, Error, Module, Result, Variable, error};
pub use kernel::Kernel;
use kernel::Status;
pub use package::{Package, included_files};
use parking_lot::Mutex;
pub use settings::{Settings, configure, nvrtc_candidates};
use unit::Unit;

/// The device that a program is for.
#[derive(Clone)]
pub struct Target {
    pub backend: Arc<dyn Backend>,
    /// The runtime's id for it.
    pub device: u64,
    /// Whether the CPU device checks kernels' memory accesses.
    pub checked: bool,
}

pub struct Program {
    device: u64,
    status: Arc<Status>,
    /// None once closed. Held while compiling, so launches never take it.
    state: Mutex<Option<State>>,
}

struct State {
    target: Target,
    /// None for a foreign image.
    unit: Option<Unit>,
    instances: Vec<String>,
    parts: Vec<Part>,
    kernels: Vec<Arc<Kernel>>,
}

/// A loaded module and what it holds.
struct Part {
    module: Arc<dyn Module>,
    kernels: Vec<KernelEntry>,
    variables: Vec<VariableEntry>,
    log: String,
}

impl Program {
    /// Compiles every kernel that is no template, and the template `instances`.
    pub fn compile(target: Target, source: Source, instances: Vec<String>) -> Result<Arc<Self>> {
        let unit = Unit::new(source)?;
        let compiled = unit.compile(&*settings::toolchain(&target)?, &instances)?;
        Self::new(target, Some(unit), instances, compiled)
    }

    /// Loads a [`Package`], or on a GPU also PTX, a cubin or a fatbin.
    pub fn load(target: Target, bytes: &[u8]) -> Result<Arc<Self>> {
        if bytes.len() > MAX_IMAGE_BYTES {
            let length = bytes.len();
            return Err(error!(Argument, "the image has {length} bytes, and the limit is 1 GiB"));
        }
        if Package::recognises(bytes) {
            let package = Package::from_bytes(bytes)?;
            let compiled = package.for_target(&target)?;
            return Self::new(target, Some(package.unit), package.instances, compiled);
        }
        if target.backend.info().ordinal.is_none() {
            return Err(error!(
                Compile,
                "the CPU device runs source and precompiled programs, not PTX, cubins or fatbins; \
                 compile the source, or use a GPU"
            ));
        }
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let compiled = image::read(bytes, Platform::of(target.backend.info())?)?;
        Self::new(target, None, Vec::new(), compiled)
    }

    fn new(
        target: Target,
        unit: Option<Unit>,
        instances: Vec<String>,
        compiled: Compiled,
    ) -> Result<Arc<Self>> {
        let (device, parts) = (target.device, vec![Part::load(&target, compiled)?]);
        let state = State { target, unit, instances, parts, kernels: Vec::new() };
        Ok(Arc::new(Self { device, status: Arc::default(), state: Mutex::new(Some(state)) }))
    }

    pub fn device(&self) -> u64 {
        self.device
    }

    /// The same name gives the same kernel. A new template instance is compiled now.
    pub fn kernel(&self, name: &str) -> Result<Arc<Kernel>> {
        self.with_state(|state| {
            if let Some(kernel) = state.kernels.iter().find(|kernel| kernel.name() == name) {
                return Ok(kernel.clone());
            }
            if state.unit.is_some() && name.contains('<') && find(&state.parts, name).is_none() {
                state.instantiate(name, &self.status)?;
            }
            let (part, entry) = find(&state.parts, name).ok_or_else(|| state.no_kernel(name))?;
            let function = kernel::prepare(&part.module, entry, name)?;
            let kernel = Arc::new(Kernel::new(self.device, entry, function, self.status.clone()));
            state.kernels.push(kernel.clone());
            Ok(kernel)
        })
    }

    /// A `__device__` or `__constant__` variable, and the module that must outlive its use.
    pub fn variable(&self, name: &str) -> Result<(Variable, Arc<dyn Module>)> {
        self.with_state(|state| {
            let all = || state.parts.iter().flat_map(|p| p.variables.iter().map(move |v| (p, v)));
            let Some((part, entry)) = names::find(all(), name, |(_, v)| (&v.name, &v.symbol))
            else {
                let known = names::list(all().map(|(_, entry)| &*entry.name));
                return Err(error!(
                    Argument,
                    "the program has no variable {name:?}; it has {known}"
                ));
            };
            if !entry.writable {
                return Err(error!(
                    Argument,
                    "{name} is const, so kernels have its value built in; declare it without const \
                     to reach it from the host"
                ));
            }
            let variable = part.module.variable(&entry.symbol)?;
            *self.status.used.lock() = true;
            Ok((variable, part.module.clone()))
        })
    }

    /// The kernels compiled so far, by name.
    pub fn entries(&self) -> Result<Vec<KernelEntry>> {
        self.with_state(|state| Ok(names::sorted(state.entries())))
    }

    /// The compiler's warnings.
    pub fn log(&self) -> Result<String> {
        self.with_state(|state| Ok(state.parts[0].log.clone()))
    }

    /// Work that was already submitted keeps its code loaded.
    pub fn close(&self) {
        self.status.close();
        self.state.lock().take();
    }

    fn with_state<T>(&self, action: impl FnOnce(&mut State) -> Result<T>) -> Result<T> {
        action(self.state.lock().as_mut().ok_or_else(|| error!(State, "the program is closed"))?)
    }
}

impl Part {
    fn load(target: &Target, compiled: Compiled) -> Result<Self> {
        let Compiled { image, kernels, variables, log } = compiled;
        Ok(Self { module: target.backend.load(&image)?, kernels, variables, log })
    }
}

fn find<'a>(parts: &'a [Part], name: &str) -> Option<(&'a Part, &'a KernelEntry)> {
    let all = parts.iter().flat_map(|part| part.kernels.iter().map(move |entry| (part, entry)));
    names::find(all, name, |(_, entry)| (&entry.name, &entry.symbol))
}

impl State {
    fn entries(&self) -> impl Iterator<Item = &KernelEntry> {
        self.parts.iter().flat_map(|part| &part.kernels)
    }

    fn no_kernel(&self, name: &str) -> Error {
        let known = names::list(self.entries().map(|entry| &*entry.name));
        let hint = if self.unit.is_some() { " (name a template as k<float>)" } else { "" };
        error!(Argument, "the program has no kernel {name:?}; it has {known}{hint}")
    }

    fn instantiate(&mut self, name: &str, status: &Status) -> Result<()> {
        let unit = self.unit.as_ref().ok_or_else(|| self.no_kernel(name))?;
        let toolchain = settings::toolchain(&self.target)?;
        let variables = self.parts.iter().flat_map(|part| &part.variables);
        let writable: Vec<&str> = variables.filter(|v| v.writable).map(|v| &*v.name).collect();
        let instances = [&self.instances[..], &[name.to_owned()]].concat();

        if !writable.is_empty() && !*status.used.lock() {
            let parts = vec![Part::load(&self.target, unit.compile(&*toolchain, &instances)?)?];
            let prepare = |kernel: &Arc<Kernel>| {
                let found = find(&parts, kernel.name());
                let (part, entry) = found.ok_or_else(|| self.no_kernel(kernel.name()))?;
                kernel::prepare(&part.module, entry, kernel.name())
            };
            let functions = self.kernels.iter().map(prepare).collect::<Result<Vec<_>>>()?;
            if status.replace_unless_used(&self.kernels, functions) {
                (self.parts, self.instances) = (parts, instances);
                return Ok(());
            }
        }

        let mut compiled = unit.compile(&*toolchain, &[name.to_owned()])?;
        compiled.kernels.retain(|entry| entry.name == name);
        if let Some(shared) = compiled.variables.iter().find(|v| writable.contains(&&*v.name)) {
            return Err(error!(
                State,
                "{name} would get its own copy of the variable {}, as the program is already in \
                 use; name it up front with CompileOptions.withInstance({name:?}), or look up \
                 every kernel before the first launch or global()",
                shared.name
            ));
        }
        self.parts.push(Part::load(&self.target, compiled)?);
        self.instances = instances;
        Ok(())
    }
}
