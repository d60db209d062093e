//! The helper process's life.

use std::ffi::CString;
use std::fs::File;
use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use cuprite_wire::{ARENA, Control, Ring, file_offset};
use parking_lot::Mutex;
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};
use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};

use super::Options;
use crate::{Error, Result, error};

/// Dropping it ends the process.
pub struct Helper {
    pub file: File,
    socket: Mutex<UnixStream>,
    life: Arc<Life>,
}

/// What the thread that waits for the process needs.
struct Life {
    control: Control,
    child: Mutex<Child>,
    stopped: AtomicBool,
    /// Set only once the process is gone, so that nothing touches memory afterwards.
    fault: OnceLock<Error>,
}

impl Helper {
    pub fn start(options: &Options) -> Result<Self> {
        Self::spawn(options).map_err(|cause| {
            let path = options.helper.display();
            error!(NoDevice, "the CPU device could not start its helper process {path}: {cause}")
        })
    }

    fn spawn(options: &Options) -> io::Result<Self> {
        let file = File::from(memfd_create("cuprite", MemfdFlags::CLOEXEC)?);
        file.set_len(file_offset(ARENA.end))?;
        let control = Control::map(&file)?;
        let (socket, theirs) = UnixStream::pair()?;
        send_memory_file(&socket, &file, options.checked)?;
        // In a group of its own, the helper does not hear the terminal's Ctrl-C.
        let child =
            Command::new(&options.helper).stdin(OwnedFd::from(theirs)).process_group(0).spawn()?;
        let life = Arc::new(Life {
            control,
            child: Mutex::new(child),
            stopped: AtomicBool::new(false),
            fault: OnceLock::new(),
        });
        let helper = Self { file, socket: Mutex::new(socket), life: life.clone() };
        std::thread::Builder::new().name("cuprite-helper".into()).spawn(move || life.watch())?;
        Ok(helper)
    }

    pub fn ring(&self, stream: u32) -> &Ring {
        self.life.control.ring(stream)
    }

    pub fn fault(&self) -> Option<Error> {
        self.life.fault.get().cloned()
    }

    pub fn check(&self) -> Result<()> {
        self.fault().map_or(Ok(()), Err)
    }

    /// Returns once the process is gone.
    pub fn stop(&self) {
        self.life.kill();
        self.life.fault.wait();
    }

    /// Returns the library's handle and base address.
    pub fn load(&self, library: &Path) -> Result<(u64, u64)> {
        let socket = self.socket.lock();
        let reply = CString::new(library.as_os_str().as_bytes())
            .map_err(io::Error::from)
            .and_then(|path| cuprite_wire::send(&*socket, &path))
            .and_then(|()| cuprite_wire::receive::<std::result::Result<_, String>>(&*socket));
        match reply {
            Ok(loaded) => {
                loaded.map_err(|why| error!(Other, "the CPU device cannot load a program: {why}"))
            }
            // The socket fails when the process is ending, and the reason for that says more.
            Err(_) => {
                let _ = self.life.child.lock().kill();
                Err(self.life.fault.wait().clone())
            }
        }
    }
}

impl Drop for Helper {
    fn drop(&mut self) {
        self.life.kill();
    }
}

impl Life {
    fn kill(&self) {
        self.stopped.store(true, Relaxed);
        // It fails only if the process is gone already.
        let _ = self.child.lock().kill();
    }

    fn watch(&self) {
        // Reaping only under the lock keeps `kill` from hitting a reused process id.
        let pid = Pid::from_child(&self.child.lock());
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        let _ = rustix::io::retry_on_intr(|| waitid(WaitId::Pid(pid), options));
        let status = self.child.lock().wait();
        self.fault.get_or_init(|| error!(Lost, "{}", self.cause_of_death(status)));
    }

    fn cause_of_death(&self, status: io::Result<ExitStatus>) -> String {
        let last_words = self.control.last_words();
        match status {
            _ if !last_words.is_empty() => last_words,
            _ if self.stopped.load(Relaxed) => "the CPU device was shut down".to_owned(),
            Ok(status) if status.signal() == Some(libc::SIGKILL) => {
                "the CPU device's helper process was killed, perhaps for lack of memory".to_owned()
            }
            Ok(status) => format!("the CPU device's helper process ended with {status}"),
            Err(_) => "the CPU device's helper process ended".to_owned(),
        }
    }
}

fn send_memory_file(socket: &UnixStream, file: &File, checked: bool) -> io::Result<()> {
    let files = [file.as_fd()];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut ancillary = SendAncillaryBuffer::new(&mut space);
    ancillary.push(SendAncillaryMessage::ScmRights(&files));
    sendmsg(socket, &[IoSlice::new(&[checked.into()])], &mut ancillary, SendFlags::NOSIGNAL)?;
    Ok(())
}
