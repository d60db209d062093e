//! What the driver says about the cards, without making a context.

use std::ffi::CStr;
use std::time::Duration;

use cudarc::driver::sys::{CUdevice, CUdevice_attribute::*};

use super::driver::{Driver, call};
use crate::{DeviceInfo, Limits, Result};

/// A parked thread takes some 50 µs to wake, which is 5% of a wait this long.
const SPIN: Duration = Duration::from_millis(1);

#[derive(Clone, Debug)]
pub struct Gpu {
    pub info: DeviceInfo,
    /// As nvidia-smi shows it: `GPU-` and five groups of hex digits.
    pub uuid: String,
    pub bus_id: String,
}

/// The newest CUDA version that the driver supports, as 1000 × major + 10 × minor.
pub fn driver_version() -> Result<u32> {
    let driver = Driver::loaded()?;
    let mut version = 0;
    // SAFETY: the pointer is to a local, and the call needs no cuInit.
    unsafe { call!(driver, cuDriverGetVersion(&mut version)) }?;
    Ok(version as u32)
}

/// The GPUs that this process may use, by ordinal.
pub fn gpus() -> Result<Vec<Gpu>> {
    let driver = Driver::initialised()?;
    let mut count = 0;
    // SAFETY: the pointer is to a local.
    unsafe { call!(driver, cuDeviceGetCount(&mut count)) }?;
    (0..count as u32).map(|ordinal| describe(driver, ordinal)).collect()
}

pub(super) fn handle(driver: &Driver, ordinal: u32) -> Result<CUdevice> {
    let mut device = 0;
    // SAFETY: the pointer is to a local.
    unsafe { call!(driver, cuDeviceGet(&mut device, ordinal as i32)) }?;
    Ok(device)
}

fn describe(driver: &Driver, ordinal: u32) -> Result<Gpu> {
    let device = handle(driver, ordinal)?;
    let (mut name, mut bus_id, mut uuid, mut total_bytes) = ([0u8; 256], [0u8; 32], [0; 16], 0);
    // SAFETY: the pointers are to locals of at least the lengths given.
    unsafe {
        call!(driver, cuDeviceGetName(name.as_mut_ptr().cast(), 255, device))?;
        call!(driver, cuDeviceGetPCIBusId(bus_id.as_mut_ptr().cast(), 31, device))?;
        call!(driver, cuDeviceGetUuid_v2(&mut uuid, device))?;
        call!(driver, cuDeviceTotalMem_v2(&mut total_bytes, device))?;
    }
    let get = |attribute| {
        let mut value = 0;
        // SAFETY: the pointer is to a local.
        unsafe { call!(driver, cuDeviceGetAttribute(&mut value, attribute, device)) }
            .map(|()| value as u32)
    };
    let info = DeviceInfo {
        name: text(&name),
        ordinal: Some(ordinal),
        compute_capability: (
            get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
            get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
        ),
        total_bytes: total_bytes as u64,
        multiprocessors: get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
        limits: Limits {
            threads_per_block: get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
            block_dimensions: [
                get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X)?,
                get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y)?,
                get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)?,
            ],
            grid_dimensions: [
                get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X)?,
                get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y)?,
                get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)?,
            ],
            shared_bytes_per_block: get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?,
        },
        spin: SPIN,
    };
    let mut uuid = format!("{:032x}", u128::from_be_bytes(uuid));
    for position in [20, 16, 12, 8] {
        uuid.insert(position, '-');
    }
    Ok(Gpu { info, uuid: format!("GPU-{uuid}"), bus_id: text(&bus_id).to_lowercase() })
}

pub(super) fn text(terminated: &[u8]) -> String {
    CStr::from_bytes_until_nul(terminated).unwrap_or_default().to_string_lossy().into_owned()
}
