//! GPU generations and CUDA versions, and what runs on what.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{DeviceInfo, Error, Result, cuda, error};

/// A compute capability as compilers name it: `sm_90` is `Architecture(90)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Architecture(pub u32);

impl Architecture {
    pub fn of(device: &DeviceInfo) -> Self {
        Self(device.compute_capability.0 * 10 + device.compute_capability.1)
    }

    /// Machine code runs on the later members of its own generation.
    pub fn runs_on(self, gpu: Self) -> bool {
        self.0 / 10 == gpu.0 / 10 && self <= gpu
    }
}

impl fmt::Display for Architecture {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "sm_{}", self.0)
    }
}

impl FromStr for Architecture {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        text.strip_prefix("sm_").and_then(|number| number.parse().ok()).map(Self).ok_or_else(|| {
            error!(Argument, "{text:?} is not an architecture; write it as sm_80 or sm_90")
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Version {
    pub major: u32,
    pub minor: u32,
}

impl Version {
    pub const fn new(major: u32, minor: u32) -> Self {
        Self { major, minor }
    }

    /// The newest CUDA version that the installed driver supports.
    pub fn of_driver() -> Result<Self> {
        cuda::driver_version().map(|number| Self::new(number / 1000, number % 1000 / 10))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}.{}", self.major, self.minor)
    }
}

/// A card and its driver: what decides whether an image loads.
#[derive(Clone, Copy, Debug)]
pub struct Platform {
    pub architecture: Architecture,
    pub driver: Version,
}

impl Platform {
    pub fn of(device: &DeviceInfo) -> Result<Self> {
        Ok(Self { architecture: Architecture::of(device), driver: Version::of_driver()? })
    }
}
