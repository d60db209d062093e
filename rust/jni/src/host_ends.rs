//! Java's arrays and buffers as the host's end of a transfer.
//!
//! Nothing here holds an array critical, which would stall the garbage collector.

use std::slice;
use std::sync::Arc;

use cuprite_runtime::{Element, Error, HostEnd, Result, error};
use jni::Env;
use jni::objects::{JObject, JPrimitiveArray, JThrowable, TypeArray};
use jni::refs::Global;
use jni::signature::ReturnType;
use jni::sys::{jint, jvalue};

use crate::call::{Call, JavaResult, foreign};
use crate::vm;

/// Java's `HostData.CALLER_ONLY`.
const CALLER_ONLY: jint = -2;

/// From the two parts of a `HostData`.
pub fn host_end(
    call: &mut Call,
    object: &JObject,
    start: jint,
    element: Element,
) -> Result<Arc<dyn HostEnd>> {
    Ok(Arc::new(JavaEnd { object: call.env().new_global_ref(object).java()?, start, element }))
}

struct JavaEnd {
    /// An array of `element`, as Java has checked, or a `HostData.Chunks` if `start` is negative.
    object: Global<JObject<'static>>,
    start: jint,
    element: Element,
}

/// Whole, aligned elements of pinned memory.
#[derive(Clone, Copy)]
struct Chunk {
    start: *mut u8,
    bytes: usize,
    /// Whether it is to be filled, and so may be written.
    filling: bool,
}

impl JavaEnd {
    /// # Safety
    /// The chunk is valid during the call.
    unsafe fn copy(&self, offset: u64, chunk: Chunk) -> Result<()> {
        let copy = match self.element {
            _ if self.start < 0 => Self::copy_in_java,
            Element::Byte => Self::copy_region::<i8>,
            Element::Short | Element::Half | Element::BFloat16 => Self::copy_region::<i16>,
            Element::Int => Self::copy_region::<i32>,
            Element::Long => Self::copy_region::<i64>,
            Element::Float => Self::copy_region::<f32>,
            Element::Double => Self::copy_region::<f64>,
        };
        vm::jvm()?
            .with_top_local_frame(|env| {
                // SAFETY: the caller vouches for the chunk, and the function suits the object.
                let copied = unsafe { copy(self, env, offset, chunk) };
                Ok(copied.unwrap_or_else(|cause| {
                    // The thread may be anyone's that polled, so nothing may stay pending on it.
                    env.exception_clear();
                    Some(error!(Other, "the host's memory could not be copied: {cause}"))
                }))
            })
            .java()?
            .map_or(Ok(()), Err)
    }

    /// # Safety
    /// The chunk is valid, and the object is an array of `T`.
    unsafe fn copy_region<T: TypeArray>(
        &self,
        env: &mut Env,
        offset: u64,
        chunk: Chunk,
    ) -> jni::errors::Result<Option<Error>> {
        let index = self.start + (offset as usize / size_of::<T>()) as jint;
        let (start, count) = (chunk.start.cast::<T>(), chunk.bytes / size_of::<T>());
        // SAFETY: as the caller vouches. The wrapper only borrows the reference.
        unsafe {
            let array = JPrimitiveArray::<T>::from_raw(env, self.object.as_raw());
            if chunk.filling {
                array.get_region(env, index, slice::from_raw_parts_mut(start, count))?;
            } else {
                array.set_region(env, index, slice::from_raw_parts(start, count))?;
            }
        }
        Ok(None)
    }

    /// Java's own checks guard against a closed arena or the wrong thread. Returns what it threw.
    ///
    /// # Safety
    /// The chunk is valid, and the object is a `HostData.Chunks`.
    unsafe fn copy_in_java(
        &self,
        env: &mut Env,
        offset: u64,
        chunk: Chunk,
    ) -> jni::errors::Result<Option<Error>> {
        // SAFETY: the arguments are those of `Native.copyChunk`, which does not keep the buffer.
        env.with_local_frame(4, |env| unsafe {
            let buffer = env.new_direct_byte_buffer(chunk.start, chunk.bytes)?;
            let arguments = [
                jvalue { l: self.object.as_raw() },
                jvalue { l: buffer.as_raw() },
                jvalue { j: offset as i64 },
                jvalue { z: chunk.filling },
            ];
            let (class, method) = (vm::native_class(), vm::copy_chunk());
            let thrown = env
                .call_static_method_unchecked(class, method, ReturnType::Object, &arguments)?
                .l()?;
            Ok((!thrown.is_null()).then(|| {
                let thrown = env.as_cast_unchecked::<JThrowable>(&thrown);
                foreign(env, &thrown, "the host's memory could not be copied".into())
                    .unwrap_or_else(|error| error)
            }))
        })
    }
}

impl HostEnd for JavaEnd {
    fn read_into(&self, offset: u64, chunk: &mut [u8]) -> Result<()> {
        // SAFETY: it is a mutable slice.
        unsafe {
            self.copy(
                offset,
                Chunk { start: chunk.as_mut_ptr(), bytes: chunk.len(), filling: true },
            )
        }
    }

    fn write_from(&self, offset: u64, chunk: &[u8]) -> Result<()> {
        // SAFETY: it is a slice, which is only read.
        unsafe {
            self.copy(
                offset,
                Chunk { start: chunk.as_ptr().cast_mut(), bytes: chunk.len(), filling: false },
            )
        }
    }

    fn is_parallel(&self) -> bool {
        self.start != CALLER_ONLY
    }
}
