//! The probe's report, as the strings that `Probe` reads.

use cuprite_backend::probe::{Gpu, Report};
use cuprite_runtime::program;

use crate::call::Strings;

/// What `GpuInfo.decode` reads, a value to a line.
fn encode(gpu: &Gpu) -> String {
    let (major, minor) = gpu.compute_capability;
    let counts = [gpu.ordinal, major, minor, gpu.multiprocessors];
    let limits = [gpu.max_threads_per_block, gpu.max_shared_bytes_per_block];
    let numbers = [&counts[..], &limits, &gpu.max_block_dimensions, &gpu.max_grid_dimensions];
    let numbers: String = numbers.concat().iter().map(|number| format!("\n{number}")).collect();
    format!("{}\n{}\n{}\n{}{numbers}", gpu.name, gpu.uuid, gpu.bus_id, gpu.total_bytes)
}

natives! { "ProgramNative";
    /// In the order of `Probe.Field`.
    fn probe<'local>(call) -> Strings<'local> {
        let report = Report::run(&program::nvrtc_candidates());
        let mut fields = vec![report.to_string(), report.to_json()];
        let Report { problem, driver, nvrtc, cpu, gpus, .. } = report;
        let optional = [problem, driver.cuda_version, nvrtc.version, nvrtc.problem, cpu.problem];
        fields.extend(optional.map(Option::unwrap_or_default));
        fields.extend(gpus.iter().map(encode));
        call.new_strings(&fields)
    }
}
