//! From the numbers that Java holds to the runtime's objects, and back.

use std::any::Any;
use std::sync::Arc;

use cuprite_runtime::{
    Buffer, Device, Element, Queue, RequestId, Result, Slice, Ticket, error, handles,
};
use jni::objects::JLongArray;
use jni::sys::{jboolean, jint, jlong};
use slotmap::{Key, KeyData};
use smallvec::SmallVec;

use crate::call::Call;

/// Set in a request's number if it must be released. No slot's index reaches this bit.
const MUST_RELEASE: u64 = 1 << 31;

/// Registers an object that closing its device removes.
pub fn register(device: &Device, object: Arc<impl Any + Send + Sync>) -> jlong {
    handles::insert(Some(device.id()), object) as jlong
}

#[inline]
pub fn lookup<T: Any + Send + Sync>(handle: jlong, noun: &str) -> Result<Arc<T>> {
    handles::get(handle as u64).ok_or_else(|| error!(State, "the {noun} is closed"))
}

#[inline]
pub fn device(handle: jlong) -> Result<Arc<Device>> {
    lookup(handle, "device")
}

#[inline]
pub fn queue(handle: jlong) -> Result<Arc<Queue>> {
    lookup(handle, "queue")
}

/// A slice as Java passes it, with its buffer held.
pub struct SliceArgument {
    buffer: Arc<Buffer>,
    element: Element,
    offset: u64,
    bytes: u64,
}

impl SliceArgument {
    pub fn new(buffer: jlong, element: jint, offset: jlong, bytes: jlong) -> Result<Self> {
        let (buffer, element) = (lookup(buffer, "buffer")?, Element::from_code(element as u8)?);
        Ok(Self { buffer, element, offset: offset as u64, bytes: bytes as u64 })
    }

    pub fn get(&self) -> Result<Slice<'_>> {
        self.buffer.slice(self.element, self.offset, self.bytes)
    }
}

#[inline]
pub fn request(number: jlong) -> RequestId {
    KeyData::from_ffi(number as u64 & !MUST_RELEASE).into()
}

/// 0 stands for none.
pub fn request_number(request: Option<RequestId>) -> jlong {
    request.map_or(0, |request| request.data().as_ffi() as jlong)
}

#[inline]
pub fn ticket_number(ticket: Ticket) -> jlong {
    request_number(Some(ticket.request))
        | if ticket.must_release { MUST_RELEASE as jlong } else { 0 }
}

type After = SmallVec<[(Arc<Device>, RequestId); 2]>;

/// From pairs of a device and a request.
#[inline]
pub fn after(call: &mut Call, pairs: &JLongArray) -> Result<After> {
    if pairs.is_null() {
        return Ok(SmallVec::new());
    }
    call.longs(pairs)?
        .chunks_exact(2)
        .map(|pair| Ok((device(pair[0])?, request(pair[1]))))
        .collect()
}

natives! { "Native";
    fn free<'local>(_, handle: jlong) -> jboolean {
        let object = handles::remove(handle as u64);
        object.iter().filter_map(|object| object.downcast_ref::<Buffer>()).for_each(Buffer::close);
        Ok(object.is_some())
    }
}
