//! Opening, asking about and closing devices.

use std::sync::Arc;

use cuprite_backend::{Backend, cpu, cuda};
use cuprite_runtime::{Device, Result, handles};
use jni::objects::{JLongArray, JString};
use jni::sys::{jboolean, jint, jlong};

use crate::call::{JavaResult, Strings};
use crate::objects::{device, request_number};
use crate::vm::RUNTIME;

fn open(backend: Arc<dyn Backend>) -> Result<jlong> {
    Ok(handles::insert(None, Device::open(RUNTIME.clone(), backend)?) as jlong)
}

natives! { "Native";
    fn openGpu<'local>(_, ordinal: jint) -> jlong {
        open(cuda::open(ordinal as u32)?)
    }

    fn openCpu<'local>(call, helper: JString<'local>, scratch: JString<'local>, checked: jboolean) -> jlong {
        let (helper, scratch) = (call.string(&helper)?.into(), call.string(&scratch)?.into());
        open(cpu::open(cpu::Options { helper, scratch, checked })?)
    }

    fn deviceName<'local>(call, handle: jlong) -> JString<'local> {
        call.env().new_string(&device(handle)?.info().name).java()
    }

    /// In the order of `DeviceProperties`' components.
    fn deviceProperties<'local>(call, handle: jlong) -> JLongArray<'local> {
        let device = device(handle)?;
        let info = device.info();
        call.new_longs(&[
            info.compute_capability.0.into(),
            info.compute_capability.1.into(),
            info.total_bytes as jlong,
            info.multiprocessors.into(),
            info.limits.threads_per_block.into(),
            info.limits.shared_bytes_per_block.into(),
        ])
    }

    /// In the order of `MemoryStats`' components.
    fn memory<'local>(call, handle: jlong) -> JLongArray<'local> {
        let stats = device(handle)?.memory();
        let values = [
            stats.used_bytes,
            stats.peak_bytes,
            stats.uploaded_bytes,
            stats.downloaded_bytes,
            stats.pinned_bytes,
            stats.staging_bytes,
            stats.pooled_bytes,
            stats.free_bytes,
            stats.limit_bytes,
        ];
        call.new_longs(&values.map(|value| value as jlong))
    }

    fn setMemoryLimit<'local>(_, handle: jlong, bytes: jlong) -> () {
        device(handle).map(|device| device.set_memory_limit(bytes as u64))
    }

    fn trim<'local>(_, handle: jlong) -> () {
        device(handle)?.trim()
    }

    fn isLost<'local>(_, handle: jlong) -> jboolean {
        Ok(device(handle)?.is_lost())
    }

    fn requireUsable<'local>(_, handle: jlong) -> () {
        device(handle)?.backend().map(drop)
    }

    fn abort<'local>(_, handle: jlong) -> () {
        device(handle).map(|device| device.abort())
    }

    fn setPaused<'local>(_, handle: jlong, paused: jboolean) -> () {
        device(handle).map(|device| device.set_paused(paused))
    }

    fn unseenFailures<'local>(call, handle: jlong) -> Strings<'local> {
        let messages: Vec<_> = device(handle)?.unseen_failures().into_iter().map(|error| error.message).collect();
        call.new_strings(&messages)
    }

    fn closeDevice<'local>(_, handle: jlong) -> jlong {
        Ok(request_number(device(handle)?.close()))
    }
}
