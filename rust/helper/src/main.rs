//! Runs the CPU device's kernels, so that a wild one cannot take its parent down.
//!
//! Standard input is a socket to the parent. The helper ends when the socket closes, which the
//! parent's death causes however it dies, or at the first fault.

mod access;
mod address_space;
mod algorithms;
mod block;
mod fault;
mod fiber;
mod launch;
mod modules;
mod stream;
mod thread_area;
mod transfer;
mod workers;

use std::fs::File;
use std::io::{self, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::OnceLock;

use cuprite_wire::{Control, SERVICE_STREAM};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg};

struct Device {
    file: File,
    control: Control,
    checked: bool,
    cores: usize,
}

static DEVICE: OnceLock<Device> = OnceLock::new();

fn device() -> &'static Device {
    DEVICE.get().expect("main opens the device before it starts a thread")
}

fn main() -> io::Result<()> {
    close_inherited_files();
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let (file, checked) = receive_memory_file(&socket)?;
    let control = Control::map(&file)?;
    let cores = std::thread::available_parallelism()?.get();
    DEVICE.get_or_init(|| Device { file, control, checked, cores });

    // If kernels use up the machine's memory, the system should end this process and not the JVM.
    let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
    fault::install_handlers();
    address_space::reserve();
    stream::start(SERVICE_STREAM);
    let requests = socket.try_clone()?;
    workers::spawn("modules", move || modules::serve(&requests));

    // With no events asked for, only a hang-up ends the wait.
    while poll(&mut [PollFd::new(&socket, PollFlags::empty())], None).is_err() {}
    fault::exit(0)
}

/// A JVM opens files and sockets without close-on-exec. Kept here, a port that it has closed would
/// stay bound, and a file that it has deleted would keep its room.
fn close_inherited_files() {
    let entries = std::fs::read_dir("/proc/self/fd").into_iter().flatten().flatten();
    let open: Vec<i32> =
        entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    for descriptor in open.into_iter().filter(|descriptor| *descriptor > libc::STDERR_FILENO) {
        // SAFETY: nothing in this process owns a file yet. The listing's own is closed already,
        // which only makes this call fail.
        unsafe { libc::close(descriptor) };
    }
}

/// The one byte that comes with the file says whether the device is checked.
fn receive_memory_file(socket: &UnixStream) -> io::Result<(File, bool)> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut ancillary = RecvAncillaryBuffer::new(&mut space);
    let mut checked = [0];
    recvmsg(socket, &mut [IoSliceMut::new(&mut checked)], &mut ancillary, RecvFlags::empty())?;
    let file = ancillary.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut files) => files.next(),
        _ => None,
    });
    Ok((file.ok_or_else(|| io::Error::other("no memory file came"))?.into(), checked != [0]))
}
