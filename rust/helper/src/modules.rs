//! Loads and unloads compiled kernels.

use std::ffi::{CStr, CString, c_void};
use std::os::unix::net::UnixStream;

/// Answers each path with the library's handle and base address, or with why it did not load.
pub fn serve(socket: &UnixStream) {
    while let Ok(path) = cuprite_wire::receive::<CString>(socket) {
        if cuprite_wire::send(socket, &load(&path)).is_err() {
            return;
        }
    }
}

fn load(path: &CStr) -> Result<(u64, u64), String> {
    // SAFETY: running the user's code is this process's job. A `link_map` starts with the base.
    unsafe {
        let handle = libc::dlopen(path.as_ptr(), libc::RTLD_NOW | libc::RTLD_LOCAL);
        let mut map = std::ptr::null::<u64>();
        if handle.is_null()
            || libc::dlinfo(handle, libc::RTLD_DI_LINKMAP, (&raw mut map).cast()) != 0
        {
            return Err(CStr::from_ptr(libc::dlerror()).to_string_lossy().into_owned());
        }
        Ok((handle as u64, *map))
    }
}

pub fn unload(handle: u64) {
    // SAFETY: the host unloads a module once, after its last launch has finished.
    unsafe { libc::dlclose(handle as *mut c_void) };
}
