//! Kernel arguments that own their buffers, as a job outlives the call that started it.

use std::ops::Range;
use std::sync::Arc;

use cuprite_runtime::{Argument, Buffer, Element, Slice};

/// A [`Slice`] that holds its buffer.
#[derive(Clone)]
pub struct View {
    pub buffer: Arc<Buffer>,
    pub element: Element,
    range: Range<u64>,
}

impl View {
    pub(crate) fn of(buffer: Arc<Buffer>, element: Element) -> Self {
        Self { range: 0..buffer.bytes(), buffer, element }
    }

    pub fn slice(&self) -> Slice<'_> {
        let slice = self.buffer.slice(self.element, self.range.start, self.bytes());
        slice.expect("a view lies inside its buffer")
    }

    pub fn bytes(&self) -> u64 {
        self.range.end - self.range.start
    }

    pub(crate) fn length(&self) -> u64 {
        self.bytes() / self.element.bytes()
    }

    /// The range is in elements.
    pub(crate) fn part(&self, range: Range<u64>) -> Self {
        let place = |index| self.range.start + index * self.element.bytes();
        Self { range: place(range.start)..place(range.end), ..self.clone() }
    }

    pub(crate) fn as_bytes(&self) -> Self {
        Self { element: Element::Byte, ..self.clone() }
    }
}

impl From<Slice<'_>> for View {
    fn from(slice: Slice) -> Self {
        Self { buffer: slice.buffer().clone(), element: slice.element(), range: slice.range() }
    }
}

/// An [`Argument`] that holds its buffers.
#[derive(Clone)]
pub enum Parameter {
    Plain(Argument<'static>),
    Buffer(View),
    Struct(Vec<Parameter>),
}

/// A struct's fields or a kernel's arguments, each converted.
macro_rules! fields {
    ($($field:expr),* $(,)?) => { vec![$($crate::Parameter::from($field)),*] };
}
pub(crate) use fields;

impl Parameter {
    pub(crate) fn argument(&self) -> Argument<'_> {
        match self {
            Self::Plain(argument) => argument.clone(),
            Self::Buffer(view) => Argument::Buffer(view.slice()),
            Self::Struct(fields) => Argument::Struct(fields.iter().map(Self::argument).collect()),
        }
    }
}

impl From<Argument<'_>> for Parameter {
    fn from(argument: Argument) -> Self {
        use Argument::*;
        Self::Plain(match argument {
            Buffer(slice) => return Self::Buffer(slice.into()),
            Struct(fields) => return Self::Struct(fields.into_iter().map(Self::from).collect()),
            Boolean(value) => Boolean(value),
            Byte(value) => Byte(value),
            Short(value) => Short(value),
            Char(value) => Char(value),
            Int(value) => Int(value),
            Long(value) => Long(value),
            Float(value) => Float(value),
            Double(value) => Double(value),
            Null => Null,
            ClosedBuffer => ClosedBuffer,
            Unsupported(class) => Unsupported(class),
        })
    }
}

impl From<u64> for Parameter {
    fn from(word: u64) -> Self {
        Self::Plain(Argument::Long(word as i64))
    }
}

impl From<&View> for Parameter {
    fn from(view: &View) -> Self {
        Self::Buffer(view.clone())
    }
}

/// None is a null pointer.
impl From<Option<&View>> for Parameter {
    fn from(view: Option<&View>) -> Self {
        view.map_or(0.into(), Self::from)
    }
}

impl From<Vec<Parameter>> for Parameter {
    fn from(fields: Vec<Parameter>) -> Self {
        Self::Struct(fields)
    }
}
