//! Allocation and blocking transfers.

use std::time::Duration;

use cuprite_runtime::{Buffer, Direction, Element, error};
use jni::objects::{JByteBuffer, JObject};
use jni::sys::{jboolean, jint, jlong};

use crate::call::JavaResult;
use crate::host_ends::host_end;
use crate::objects::{SliceArgument, device, lookup, register, request, request_number};

natives! { "Native";
    fn allocate<'local>(_, owner: jlong, element: jint, length: jlong, zeroed: jboolean) -> jlong {
        let (device, bytes) = (device(owner)?, Element::from_code(element as u8)?.times(length)?);
        Ok(register(&device, device.allocate(bytes, zeroed)?))
    }

    fn allocatePinned<'local>(_, owner: jlong, element: jint, length: jlong) -> jlong {
        let (device, bytes) = (device(owner)?, Element::from_code(element as u8)?.times(length)?);
        Ok(register(&device, device.allocate_pinned(bytes)?))
    }

    fn adopt<'local>(_, owner: jlong, element: jint, address: jlong, length: jlong) -> jlong {
        let (device, element) = (device(owner)?, Element::from_code(element as u8)?);
        Ok(register(&device, device.adopt(element, address as u64, element.times(length)?)?))
    }

    /// A second handle, which outlives the first and the device.
    fn retain<'local>(_, buffer: jlong) -> jlong {
        Ok(cuprite_runtime::handles::insert(None, lookup::<Buffer>(buffer, "buffer")?) as jlong)
    }

    fn address<'local>(_, buffer: jlong) -> jlong {
        Ok(lookup::<Buffer>(buffer, "buffer")?.all(Element::Byte).address() as jlong)
    }

    fn byteBuffer<'local>(call, retained: jlong, offset: jlong, bytes: jint) -> JByteBuffer<'local> {
        let slice = SliceArgument::new(retained, 0, offset, bytes.into())?;
        let start = slice.get()?.host_pointer().ok_or_else(|| error!(Argument, "the buffer is not pinned"))?;
        // SAFETY: Java keeps the retained handle until the ByteBuffer is unreachable.
        unsafe { call.env().new_direct_byte_buffer(start, bytes as usize) }.java()
    }

    fn clearFailure<'local>(_, owner: jlong, buffer: jlong, element: jint, offset: jlong, bytes: jlong) -> () {
        device(owner)?.accept_failure(SliceArgument::new(buffer, element, offset, bytes)?.get()?)
    }

    fn transfer<'local>(
        call, owner: jlong, buffer: jlong, element: jint, offset: jlong, bytes: jlong, upload: jboolean,
        host: JObject<'local>, host_start: jint, patience_nanos: jlong, lease: jlong,
    ) -> jlong {
        let (device, slice) = (device(owner)?, SliceArgument::new(buffer, element, offset, bytes)?);
        let direction = if upload { Direction::Upload } else { Direction::Download };
        let host = host_end(call, &host, host_start, slice.get()?.element())?;
        if lease != 0 {
            return device.resume_transfer(request(lease), direction, slice.get()?, host).map(|()| 0);
        }
        device.transfer(direction, slice.get()?, host, Duration::from_nanos(patience_nanos as u64)).map(request_number)
    }
}
