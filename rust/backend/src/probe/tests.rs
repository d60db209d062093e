use std::fs;
use std::os::unix::fs::symlink;
use std::time::Duration;

use tempfile::TempDir;

use super::*;
use crate::{DeviceInfo, Limits, error};

struct Machine(TempDir);

impl Machine {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn file(self, path: &str, text: &str) -> Self {
        let path = self.0.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
        self
    }

    fn device(self, address: &str, id: &str, class: &str, driver: Option<&str>) -> Self {
        let folder = format!("sys/bus/pci/devices/{address}");
        let (vendor, device) = id.split_once(':').unwrap();
        let this = self
            .file(&format!("{folder}/vendor"), &format!("0x{vendor}\n"))
            .file(&format!("{folder}/device"), &format!("0x{device}\n"))
            .file(&format!("{folder}/class"), &format!("0x{class}00\n"));
        if let Some(driver) = driver {
            let link = this.0.path().join(folder).join("driver");
            symlink(format!("../../../bus/pci/drivers/{driver}"), link).unwrap();
        }
        this
    }

    fn h100(driver: Option<&str>) -> Self {
        Self::new().device("0000:06:00.0", "10de:2330", "0302", driver)
    }

    fn report(&self, answers: Answers) -> Report {
        Report::assemble(self.0.path(), answers, &Candidates::default())
    }

    fn problem(&self) -> String {
        self.report(no_driver()).problem.unwrap()
    }

    fn cards(&self) -> Vec<(String, Option<String>)> {
        pci::scan(self.0.path()).gpus.into_iter().map(|card| (card.bus_id, card.driver)).collect()
    }
}

fn no_driver() -> Answers {
    let gpus = Err(error!(NoDevice, "no libcuda"));
    Answers { driver: None, gpus, visible_devices: None, cpu: Ok("g++ 12".into()) }
}

fn one_gpu() -> Answers {
    let limits = Limits {
        threads_per_block: 1024,
        block_dimensions: [1024, 1024, 64],
        grid_dimensions: [i32::MAX as u32, 65535, 65535],
        shared_bytes_per_block: 227 << 10,
    };
    let info = DeviceInfo {
        name: "NVIDIA \"Orin\"".into(),
        ordinal: Some(0),
        compute_capability: (8, 7),
        total_bytes: 80 << 30,
        multiprocessors: 16,
        limits,
        spin: Duration::ZERO,
    };
    let gpu = cuda::Gpu { info, uuid: "GPU-1".into(), bus_id: "0000:00:00.0".into() };
    Answers { driver: Some(Version::new(13, 0)), gpus: Ok(vec![gpu]), ..no_driver() }
}

#[test]
fn sysfs_gives_every_gpu_and_nothing_else() {
    let machine = Machine::new()
        .device("10000:01:00.0", "10de:2330", "0302", Some("nvidia"))
        .device("2000:01:00.0", "10de:2684", "0300", None)
        .device("2000:01:00.1", "10de:22ba", "0403", Some("snd_hda_intel"))
        .device("0000:05:00.0", "10de:22a3", "0680", Some("nvidia-nvswitch"))
        .device("0000:00:02.0", "8086:4680", "0300", Some("i915"))
        .file("sys/bus/pci/devices/0000:09:00.0/vendor", "garbage");
    let expected = [("2000:01:00.0".into(), None), ("10000:01:00.0".into(), Some("nvidia".into()))];
    assert_eq!(machine.cards(), expected);
}

#[test]
fn proc_serves_where_sysfs_is_missing() {
    let line =
        |start: &str, driver: &str| format!("{start}\t0{}\t{driver}\n", "\t       0".repeat(14));
    let listing = [
        line("0000\t80861237", ""),
        line("0030\t10de2330", "nvidia"),
        line("0100\t10de2684", ""),
        line("0101\t10de22ba", "snd_hda_intel"),
        line("0500\t10de22a3", ""),
        "nonsense\n".to_owned(),
    ];
    let machine = Machine::new().file("proc/bus/pci/devices", &listing.concat());
    let expected = [("00:06.0".into(), Some("nvidia".into())), ("01:00.0".into(), None)];
    assert_eq!(machine.cards(), expected);
}

#[test]
fn the_bus_adds_its_own_remedy() {
    let cases = [
        (Machine::h100(None), "0000:06:00.0 has no kernel driver"),
        (Machine::h100(Some("nouveau")), "blacklist nouveau"),
        (Machine::h100(Some("vfio-pci")), "bound to vfio-pci"),
        (Machine::h100(Some("nvidia")), "not granted"),
        (Machine::new().device("5582:00:00.0", "1414:008e", "0302", None), "driver in Windows"),
        (Machine::new().device("0000:00:00.0", "8086:1237", "0600", None), "No NVIDIA GPU is on"),
    ];
    for (machine, expected) in cases {
        let problem = machine.problem();
        assert!(problem.starts_with("no libcuda. ") && problem.contains(expected), "{problem}");
    }
}

#[test]
fn a_hidden_bus_proves_nothing() {
    assert_eq!(Machine::new().problem(), "no libcuda");
    assert!(Machine::new().report(no_driver()).to_string().contains("not visible"));
}

#[test]
fn the_driver_has_the_last_word() {
    let machine = Machine::new().device("0000:00:00.0", "8086:1237", "0600", None);
    assert_eq!(machine.report(one_gpu()).problem, None);
}

#[test]
fn an_empty_cuda_visible_devices_is_named() {
    let answers =
        Answers { gpus: no_driver().gpus, visible_devices: Some(String::new()), ..one_gpu() };
    let problem = Machine::h100(Some("nvidia")).report(answers).problem.unwrap();
    assert!(problem.contains("CUDA_VISIBLE_DEVICES is \"\""), "{problem}");
}

#[test]
fn a_broken_driver_keeps_its_own_remedy() {
    let answers = Answers { gpus: Err(error!(Other, "reboot")), ..one_gpu() };
    assert_eq!(Machine::h100(Some("nvidia")).report(answers).problem.unwrap(), "reboot");
}

#[test]
fn text_and_json_hold_every_layer() {
    let banner = "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  580.65.06  Release Build\n\
                  GCC version:  gcc version 12.3.0";
    let machine = Machine::h100(Some("nvidia")).file("proc/driver/nvidia/version", banner);
    let report = machine.report(one_gpu());
    let text = report.to_string();
    let parts = ["[10de:2330], bound to nvidia", "580.65.06, for CUDA 13.0", "8.7, 80.0 GiB"];
    for part in parts.into_iter().chain(["227 KiB", "dev.cuprite:cuprite-nvrtc", "g++ 12"]) {
        assert!(text.contains(part), "{part} is missing from {text}");
    }
    let json: serde_json::Value = serde_json::from_str(&report.to_json()).unwrap();
    assert_eq!(json["gpus"][0]["name"], "NVIDIA \"Orin\"");
    assert_eq!(json["gpus"][0]["totalBytes"], 80u64 << 30);
    assert_eq!(json["pci"]["gpus"][0]["driver"], "nvidia");
    assert!(json["problem"].is_null() && json["nvrtc"]["problem"].is_string());
}

#[test]
fn damaged_files_give_a_report_all_the_same() {
    let listing = format!("0600\t10de2330\t10{}\tnvidia\n0601\t10de22ba\t0\n", "\t0".repeat(14));
    let version = "NVRM version: NVIDIA UNIX x86_64 Kernel Module  580.65.06  Sun Jul 27\n";
    for (machine, file, sample) in [
        (Machine::new(), "proc/bus/pci/devices", &*listing),
        (Machine::new(), "proc/driver/nvidia/version", version),
        (Machine::h100(None), "sys/bus/pci/devices/0000:06:00.0/class", "0x030200\n"),
    ] {
        let machine = machine.file(file, "");
        cuprite_fuzz::bytes(&[sample], |bytes| {
            fs::write(machine.0.path().join(file), bytes).unwrap();
            let report = machine.report(no_driver());
            assert!(report.to_string().contains("no libcuda") && report.to_json().contains("pci"));
            !report.pci.gpus.is_empty() || report.driver.version.is_some()
        });
    }
}
