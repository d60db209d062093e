//! Memory that commands can name, and typed views of it.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use cuprite_backend::{Address, Memory, Module, Result, Variable, error};

use crate::Device;
use crate::ledger::{Identity, Ledger};

/// The order is that of `dev.cuprite.ElementType`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Byte,
    Short,
    Int,
    Long,
    Float,
    Double,
    Half,
    BFloat16,
}

impl Element {
    pub fn from_code(code: u8) -> Result<Self> {
        use Element::*;
        let all = [Byte, Short, Int, Long, Float, Double, Half, BFloat16];
        all.get(code as usize).copied().ok_or_else(|| error!(Argument, "no element type is {code}"))
    }

    pub fn bytes(self) -> u64 {
        match self {
            Self::Byte => 1,
            Self::Short | Self::Half | Self::BFloat16 => 2,
            Self::Int | Self::Float => 4,
            Self::Long | Self::Double => 8,
        }
    }

    /// The size of `length` elements.
    pub fn times(self, length: i64) -> Result<u64> {
        let most = i64::MAX / self.bytes() as i64;
        if !(0..=most).contains(&length) {
            return Err(error!(Argument, "the length is {length}, and must be from 0 to {most}"));
        }
        Ok(length as u64 * self.bytes())
    }
}

pub(crate) enum Backing {
    /// Counted in [`Ledger::used`].
    Pooled(Box<dyn Memory>),
    /// Counted in [`Ledger::pinned`].
    Pinned(Box<dyn Memory>),
    /// Someone else's memory, with whatever keeps it valid.
    Borrowed { address: Address, _owner: Box<dyn Any + Send + Sync> },
}

/// Freed when its handle and all the work that uses it are gone.
pub struct Buffer {
    device: u64,
    address: Address,
    bytes: u64,
    pinned: bool,
    backing: Backing,
    closed: AtomicBool,
    ledger: Arc<Ledger>,
    pub(crate) identity: Identity,
}

impl Buffer {
    pub(crate) fn new(device: &Device, backing: Backing, bytes: u64) -> Arc<Self> {
        let address = match &backing {
            Backing::Pooled(memory) | Backing::Pinned(memory) => memory.address(),
            Backing::Borrowed { address, .. } => *address,
        };
        Arc::new(Self {
            device: device.id(),
            address,
            bytes,
            pinned: matches!(backing, Backing::Pinned(_)),
            backing,
            closed: AtomicBool::new(false),
            identity: device.ledger.take_identity(),
            ledger: device.ledger.clone(),
        })
    }

    /// A module's variable. The buffer keeps the module loaded.
    pub fn of_variable(device: &Device, variable: Variable, module: Arc<dyn Module>) -> Arc<Self> {
        let backing = Backing::Borrowed { address: variable.address, _owner: Box::new(module) };
        Self::new(device, backing, variable.bytes)
    }

    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Says that no new work will use this, so an allocation that finds no room may wait for it.
    pub fn close(&self) {
        if matches!(self.backing, Backing::Pooled(_)) && !self.closed.swap(true, Relaxed) {
            self.ledger.closing.fetch_add(self.bytes, Relaxed);
        }
    }

    pub fn all(self: &Arc<Self>, element: Element) -> Slice<'_> {
        Slice { buffer: self, element, offset: 0, bytes: self.bytes }
    }

    /// `offset` and `bytes` are in bytes, and whole elements.
    #[inline(always)]
    pub fn slice(self: &Arc<Self>, element: Element, offset: u64, bytes: u64) -> Result<Slice<'_>> {
        let inside = offset <= self.bytes && bytes <= self.bytes - offset;
        if !inside || (self.address.wrapping_add(offset) | bytes) & (element.bytes() - 1) != 0 {
            return Err(error!(
                Bounds,
                "{bytes} bytes at {offset} are not whole, aligned {element:?} elements of a buffer of {} bytes",
                self.bytes
            ));
        }
        Ok(Slice { buffer: self, element, offset, bytes })
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        match self.backing {
            Backing::Pooled(_) => _ = self.ledger.used.fetch_sub(self.bytes, Relaxed),
            Backing::Pinned(_) => _ = self.ledger.pinned.fetch_sub(self.bytes, Relaxed),
            Backing::Borrowed { .. } => {}
        }
        if *self.closed.get_mut() {
            self.ledger.closing.fetch_sub(self.bytes, Relaxed);
        }
        self.ledger.return_identity(self.identity);
    }
}

/// Whole elements inside one buffer.
#[derive(Clone, Copy)]
pub struct Slice<'a> {
    buffer: &'a Arc<Buffer>,
    element: Element,
    offset: u64,
    bytes: u64,
}

impl<'a> Slice<'a> {
    pub fn buffer(&self) -> &'a Arc<Buffer> {
        self.buffer
    }

    pub fn element(&self) -> Element {
        self.element
    }

    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    pub fn length(&self) -> u64 {
        self.bytes / self.element.bytes()
    }

    /// The bytes of the buffer that this covers.
    pub fn range(&self) -> Range<u64> {
        self.offset..self.offset + self.bytes
    }

    pub fn address(&self) -> Address {
        self.buffer.address + self.offset
    }

    pub fn device(&self) -> u64 {
        self.buffer.device
    }

    pub fn is_pinned(&self) -> bool {
        self.buffer.pinned
    }

    /// Where this process reaches a pinned slice.
    pub fn host_pointer(&self) -> Option<*mut u8> {
        let Backing::Pinned(memory) = &self.buffer.backing else { return None };
        Some(memory.host_pointer()?.as_ptr().wrapping_add(self.offset as usize))
    }

    pub fn overlaps(&self, other: &Slice) -> bool {
        Arc::ptr_eq(self.buffer, other.buffer) && overlap(&self.range(), &other.range())
    }

    pub(crate) fn serial(&self) -> u64 {
        match &self.buffer.backing {
            Backing::Pooled(memory) => memory.serial(),
            _ => 0,
        }
    }

    #[inline]
    pub(crate) fn require_on(&self, device: &Device) -> Result<()> {
        if self.device() == device.id() {
            return Ok(());
        }
        Err(error!(Argument, "the buffer belongs to another Device; copy it to this one first"))
    }
}

pub(crate) fn overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start.max(b.start) < a.end.min(b.end)
}
