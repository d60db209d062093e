//! What Linux tells of NVIDIA GPUs with no driver's help.

use std::fs;
use std::path::Path;

use serde::Serialize;

const NVIDIA: u32 = 0x10de;
/// VGA and 3D controllers. The vendor's other classes are audio functions, USB ports and NVSwitches.
const GPU_CLASSES: [u32; 2] = [0x0300, 0x0302];
/// The vendor and device of the adapter through which WSL2 reaches Windows' GPUs.
const WSL_ADAPTER: (u32, u32) = (0x1414, 0x008e);
/// The device ids of NVSwitches, for a listing that has no classes.
const NVSWITCHES: [u32; 3] = [0x1ac2, 0x1af1, 0x22a3];

#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Bus {
    /// False in a sandbox that shows no PCI device at all.
    pub visible: bool,
    pub wsl: bool,
    pub gpus: Vec<Card>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Card {
    pub bus_id: String,
    /// As `10de:2330`.
    pub pci_id: String,
    /// The kernel driver that is bound to it.
    pub driver: Option<String>,
}

struct Function {
    address: String,
    id: (u32, u32),
    is_display: bool,
    driver: Option<String>,
}

/// `root` is where `sys` and `proc` are mounted.
pub fn scan(root: &Path) -> Bus {
    let mut functions = from_sysfs(root);
    if functions.is_empty() {
        functions = from_proc(root);
    }
    // A domain may have five digits.
    functions.sort_by_key(|function| (function.address.len(), function.address.clone()));
    let card = |Function { address, id: (vendor, device), is_display, driver }| {
        let pci_id = format!("{vendor:04x}:{device:04x}");
        (vendor == NVIDIA && is_display).then_some(Card { bus_id: address, pci_id, driver })
    };
    Bus {
        visible: !functions.is_empty(),
        wsl: functions.iter().any(|function| function.id == WSL_ADAPTER),
        gpus: functions.into_iter().filter_map(card).collect(),
    }
}

/// The release of the loaded `nvidia` kernel module, such as `580.65.06`.
pub fn module_version(root: &Path) -> Option<String> {
    let is_release =
        |word: &&str| word.contains('.') && word.split('.').all(|n| n.parse::<u32>().is_ok());
    ["sys/module/nvidia/version", "proc/driver/nvidia/version"].iter().find_map(|file| {
        let text = fs::read_to_string(root.join(file)).ok()?;
        text.lines().next()?.split_whitespace().find(is_release).map(str::to_owned)
    })
}

fn hex(text: &str) -> Option<u32> {
    u32::from_str_radix(text.trim().trim_start_matches("0x"), 16).ok()
}

fn from_sysfs(root: &Path) -> Vec<Function> {
    let read = |entry: fs::DirEntry| {
        let number = |name| hex(&fs::read_to_string(entry.path().join(name)).ok()?);
        let driver = fs::read_link(entry.path().join("driver")).ok();
        Some(Function {
            address: entry.file_name().into_string().ok()?,
            id: (number("vendor")?, number("device")?),
            is_display: GPU_CLASSES.contains(&(number("class")? >> 8)),
            driver: driver.and_then(|link| Some(link.file_name()?.to_str()?.to_owned())),
        })
    };
    let entries = fs::read_dir(root.join("sys/bus/pci/devices")).into_iter().flatten().flatten();
    entries.filter_map(read).collect()
}

/// A line holds bus and slot, vendor and device, the interrupt, 14 resource fields and the driver.
fn from_proc(root: &Path) -> Vec<Function> {
    let parse = |line: &str| {
        let fields: Vec<&str> = line.split('\t').map(str::trim).collect();
        let (place, id) = (hex(fields.first()?)?, hex(fields.get(1)?)?);
        let (bus, slot, function) = (place >> 8, place >> 3 & 0x1f, place & 7);
        let driver = fields.get(17).filter(|name| !name.is_empty()).map(|&name| name.to_owned());
        // With no class to go by: a card's audio and USB parts are its later functions.
        let first = function == 0 && !NVSWITCHES.contains(&(id & 0xffff));
        Some(Function {
            address: format!("{bus:02x}:{slot:02x}.{function}"),
            id: (id >> 16, id & 0xffff),
            is_display: first || driver.as_deref() == Some("nvidia"),
            driver,
        })
    };
    let listing = fs::read_to_string(root.join("proc/bus/pci/devices")).unwrap_or_default();
    listing.lines().filter_map(parse).collect()
}

impl Bus {
    /// What the bus adds to the driver's reason for having no GPU.
    pub fn advice(&self) -> Option<String> {
        let bound_to = |name| self.gpus.iter().find(|card| card.driver.as_deref() == name);
        Some(if self.wsl {
            "This is WSL2: install the NVIDIA driver in Windows, and none in Linux".to_owned()
        } else if !self.visible {
            return None;
        } else if self.gpus.is_empty() {
            "No NVIDIA GPU is on the PCI bus; Device.cpu() runs the same kernels without one".into()
        } else if let Some(card) = bound_to(Some("nvidia")) {
            format!(
                "The GPU at {} has its kernel driver, so this process lacks the libraries or \
                 access to /dev/nvidia*: a container also lists cards that it was not granted",
                card.bus_id
            )
        } else {
            let Card { bus_id, driver, .. } = &self.gpus[0];
            match driver.as_deref() {
                Some(other) => format!(
                    "The GPU at {bus_id} is bound to {other}, which cannot run CUDA; unbind or \
                     blacklist {other}, and load the nvidia kernel module"
                ),
                None => format!(
                    "The GPU at {bus_id} has no kernel driver; install NVIDIA's and run modprobe \
                     nvidia (Secure Boot needs it signed)"
                ),
            }
        })
    }
}
