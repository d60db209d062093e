//! A report, for people.

use std::fmt;

use super::{Card, Gpu, Report};

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rows = Vec::new();
        let mut layer = |name: &str, lines: Vec<String>| {
            let labels = [name].into_iter().chain(std::iter::repeat(""));
            rows.extend(labels.zip(lines).map(|(label, line)| format!("{label:<12}{line}")));
        };
        layer("PCI bus", self.bus_lines());
        layer("Driver", vec![self.driver_line()]);
        for gpu in &self.gpus {
            layer(&format!("GPU {}", gpu.ordinal), gpu.lines());
        }
        layer("GPU", self.problem.iter().map(|problem| format!("none: {problem}")).collect());
        layer("NVRTC", self.nvrtc_lines());
        let cpu_problem = self.cpu.problem.iter().map(|problem| format!("unusable: {problem}"));
        layer("CPU device", self.cpu.description.iter().cloned().chain(cpu_problem).collect());
        out.write_str(&rows.join("\n"))
    }
}

impl Report {
    fn bus_lines(&self) -> Vec<String> {
        let line = |Card { bus_id, pci_id, driver }: &Card| {
            format!("{bus_id} [{pci_id}], bound to {}", driver.as_deref().unwrap_or("no driver"))
        };
        match &self.pci.gpus[..] {
            [] if self.pci.wsl => vec!["WSL2's virtual adapter".to_owned()],
            [] if self.pci.visible => vec!["no NVIDIA GPU".to_owned()],
            [] => vec!["not visible from here".to_owned()],
            cards => cards.iter().map(line).collect(),
        }
    }

    fn driver_line(&self) -> String {
        match (&self.driver.version, &self.driver.cuda_version) {
            (Some(module), Some(cuda)) => format!("{module}, for CUDA {cuda}"),
            (None, Some(cuda)) => format!("libcuda for CUDA {cuda}"),
            (Some(module), None) => format!("kernel module {module}, but no usable libcuda.so.1"),
            (None, None) => "none".to_owned(),
        }
    }

    fn nvrtc_lines(&self) -> Vec<String> {
        let nvrtc = &self.nvrtc;
        let Some((version, path)) = nvrtc.version.as_ref().zip(nvrtc.path.as_ref()) else {
            return nvrtc.problem.iter().map(|problem| format!("none: {problem}")).collect();
        };
        let headers = nvrtc.include_paths.iter().map(|folder| format!("headers in {folder}"));
        let others = nvrtc.found.iter().filter(|other| *other != path);
        let others = others.map(|other| format!("not used: {other}"));
        [format!("{version} at {path}")].into_iter().chain(headers).chain(others).collect()
    }
}

impl Gpu {
    fn lines(&self) -> Vec<String> {
        let (major, minor) = self.compute_capability;
        let shape = |[x, y, z]: [u32; 3]| format!("{x} x {y} x {z}");
        vec![
            format!(
                "{}, compute capability {major}.{minor}, {:.1} GiB, {} multiprocessors",
                self.name,
                self.total_bytes as f64 / f64::from(1 << 30),
                self.multiprocessors
            ),
            format!("{} at {}", self.uuid, self.bus_id),
            format!(
                "blocks of up to {} threads ({}) and {} KiB shared; grids of up to {}",
                self.max_threads_per_block,
                shape(self.max_block_dimensions),
                self.max_shared_bytes_per_block >> 10,
                shape(self.max_grid_dimensions)
            ),
        ]
    }
}
