//! Checks a launch's arguments against the compiled kernel, and lays them out for it.

use cuprite_backend::compile::{Parameter, ParameterKind, Pointee, Scalar};
use cuprite_backend::{Error, ErrorKind, Extent, Function, Result, error};
use half::{bf16, f16};

use crate::program::Kernel;
use crate::{Element, Mode, Slice, Work};

/// A value as Java passes it.
#[derive(Clone)]
pub enum Argument<'a> {
    Boolean(bool),
    Byte(i8),
    Short(i16),
    Char(u16),
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
    Buffer(Slice<'a>),
    /// Fields, laid out as C does.
    Struct(Vec<Argument<'a>>),
    Null,
    ClosedBuffer,
    /// An object that no kernel takes, with its class's name.
    Unsupported(String),
}

impl Argument<'_> {
    /// The bits and size of a number.
    #[inline(always)]
    fn raw(&self) -> Option<(u64, u32)> {
        Some(match *self {
            Self::Boolean(value) => (value.into(), 1),
            Self::Float(value) => (value.to_bits().into(), 4),
            Self::Double(value) => (value.to_bits(), 8),
            _ => self.integer().map(|(value, bytes)| (value as u64, bytes))?,
        })
    }

    #[inline(always)]
    fn integer(&self) -> Option<(i64, u32)> {
        match *self {
            Self::Byte(value) => Some((value.into(), 1)),
            Self::Short(value) => Some((value.into(), 2)),
            Self::Char(value) => Some((value.into(), 2)),
            Self::Int(value) => Some((value.into(), 4)),
            Self::Long(value) => Some((value, 8)),
            _ => None,
        }
    }

    /// The number as a double, if that is exact.
    fn real(&self) -> Option<f64> {
        match *self {
            Self::Float(value) => Some(value.into()),
            Self::Double(value) => Some(value),
            _ => {
                let (value, _) = self.integer()?;
                (value as f64 as i128 == value.into()).then_some(value as f64)
            }
        }
    }

    /// The number's bits as `target`, if nothing is lost. A floating-point number never passes
    /// as an integer, because that is what arguments in the wrong order look like.
    #[inline(always)]
    fn convert(&self, target: Scalar, target_bytes: u32) -> Option<u64> {
        let same = |a: f64, b: f64| a == b || a.is_nan();
        match (target, self) {
            (Scalar::Bool, Self::Boolean(_))
            | (Scalar::F32, Self::Float(_))
            | (Scalar::Half | Scalar::BFloat16, Self::Short(_)) => Some(self.raw()?.0),
            (Scalar::Bool, _) => None,
            (Scalar::F64, _) => self.real().map(f64::to_bits),
            (Scalar::F32, _) => self
                .real()
                .filter(|&v| same(v, (v as f32).into()))
                .map(|v| (v as f32).to_bits().into()),
            (Scalar::Half, _) => {
                let value = self.real()?;
                Some(f16::from_f64(value))
                    .filter(|v| same(value, v.to_f64()))
                    .map(|v| v.to_bits().into())
            }
            (Scalar::BFloat16, _) => {
                let value = self.real()?;
                Some(bf16::from_f64(value))
                    .filter(|v| same(value, v.to_f64()))
                    .map(|v| v.to_bits().into())
            }
            (Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64, _) => {
                let (value, _) = self.integer()?;
                matches!(value >> (8 * target_bytes - 1), 0 | -1).then_some(value as u64)
            }
            (Scalar::U8 | Scalar::U16 | Scalar::U32 | Scalar::U64, _) => {
                let (value, bytes) = self.integer()?;
                (bytes == target_bytes || i128::from(value) >> (8 * target_bytes) == 0)
                    .then_some(value as u64)
            }
        }
    }

    /// The number's bits as one element of a buffer.
    pub fn as_element(&self, element: Element) -> Result<u64> {
        let scalar = match element {
            Element::Byte => Scalar::I8,
            Element::Short => Scalar::I16,
            Element::Int => Scalar::I32,
            Element::Long => Scalar::I64,
            Element::Float => Scalar::F32,
            Element::Double => Scalar::F64,
            Element::Half => Scalar::Half,
            Element::BFloat16 => Scalar::BFloat16,
        };
        self.convert(scalar, element.bytes() as u32).ok_or_else(|| {
            error!(
                Argument,
                "a buffer of {scalar} cannot hold {}; cast it if that is what you mean",
                self.describe()
            )
        })
    }

    /// Size and alignment as a struct's field.
    fn layout(&self) -> (usize, usize) {
        let Self::Struct(fields) = self else {
            let bytes = self.raw().map_or(8, |(_, bytes)| bytes as usize);
            return (bytes, bytes);
        };
        let (end, alignment) =
            fields.iter().map(Self::layout).fold((0usize, 1), |(end, most), (bytes, alignment)| {
                (end.next_multiple_of(alignment) + bytes, alignment.max(most))
            });
        (end.next_multiple_of(alignment), alignment)
    }

    /// For messages, such as "the int 3".
    pub fn describe(&self) -> String {
        match self {
            Self::Boolean(value) => format!("the boolean {value}"),
            Self::Byte(value) => format!("the byte {value}"),
            Self::Short(value) => format!("the short {value}"),
            Self::Char(value) => format!("the char {value}"),
            Self::Int(value) => format!("the int {value}"),
            Self::Long(value) => format!("the long {value}"),
            Self::Float(value) => format!("the float {value:?}"),
            Self::Double(value) => format!("the double {value:?}"),
            Self::Buffer(slice) => format!("a buffer of {:?}", slice.element()).to_lowercase(),
            Self::Struct(_) => format!("a struct of {} bytes", self.layout().0),
            Self::Null => "null".into(),
            Self::ClosedBuffer => "a closed buffer".into(),
            Self::Unsupported(class) => format!("a {class}"),
        }
    }
}

fn holds(element: Element, scalar: Scalar) -> bool {
    use Scalar::*;
    match element {
        Element::Byte => matches!(scalar, I8 | U8 | Bool),
        Element::Short => matches!(scalar, I16 | U16),
        Element::Int => matches!(scalar, I32 | U32),
        Element::Long => matches!(scalar, I64 | U64),
        Element::Float => scalar == F32,
        Element::Double => scalar == F64,
        // Kernels built without the toolkit's headers take these as bits.
        Element::Half => matches!(scalar, Half | U16),
        Element::BFloat16 => matches!(scalar, BFloat16 | U16),
    }
}

/// Writes one argument into a work's parameter block.
pub(crate) struct Binder<'a> {
    work: &'a mut Work,
    kernel: &'a Kernel,
    position: usize,
}

impl<'a> Binder<'a> {
    #[inline(always)]
    pub fn bind<'b>(
        work: &'a mut Work,
        kernel: &'a Kernel,
        function: &Function,
        count: usize,
        mut argument: impl FnMut(usize) -> Result<Argument<'b>>,
    ) -> Result<()> {
        let parameters = kernel.parameters();
        if count != parameters.len() {
            let types: Vec<_> = parameters.iter().map(Parameter::to_string).collect();
            return Err(error!(
                Argument,
                "{}({}) takes {} arguments, but was given {count}",
                kernel.name(),
                types.join(", "),
                parameters.len(),
            ));
        }
        let start = work.commands.arguments.len();
        let last = function.offsets.last().zip(parameters.last());
        work.commands
            .arguments
            .resize(start + last.map_or(0, |(at, last)| (at + last.bytes) as usize), 0);
        let mut binder = Self { work, kernel, position: 0 };
        for (parameter, &offset) in parameters.iter().zip(&function.offsets) {
            binder.bind_one(&argument(binder.position)?, parameter, start + offset as usize)?;
            binder.position += 1;
        }
        Ok(())
    }

    #[inline(always)]
    fn bind_one(&mut self, argument: &Argument, parameter: &Parameter, at: usize) -> Result<()> {
        match (parameter.kind, argument) {
            (ParameterKind::Scalar(scalar), _) => {
                let bits = argument
                    .convert(scalar, parameter.bytes)
                    .ok_or_else(|| self.mismatch(argument))?;
                self.put(at, bits, parameter.bytes);
                Ok(())
            }
            (ParameterKind::Pointer { target, writable }, Argument::Buffer(slice)) => {
                let (fits, alignment) = match target {
                    Pointee::Scalar(scalar) => (holds(slice.element(), scalar), 1),
                    Pointee::Vector { lane, alignment, .. } => {
                        (holds(slice.element(), lane), alignment)
                    }
                    Pointee::Struct { alignment, .. } => (true, alignment),
                    Pointee::Any => (true, 1),
                };
                if !fits {
                    return Err(self.mismatch(argument));
                }
                if slice.address() & u64::from(alignment.max(1) - 1) != 0 {
                    let given =
                        format!("a slice that does not start at a multiple of {alignment} bytes");
                    return Err(self.refuse(ErrorKind::Argument, &given));
                }
                self.put_buffer(at, *slice, writable)
            }
            (ParameterKind::Struct | ParameterKind::Unknown, Argument::Struct(_))
                if argument.layout().0.next_multiple_of(parameter.alignment as usize)
                    == parameter.bytes as usize =>
            {
                self.put_unchecked(at, argument)
            }
            (ParameterKind::PointerOrInteger, Argument::Buffer(slice)) => {
                self.put_buffer(at, *slice, true)
            }
            (ParameterKind::PointerOrInteger, _) => {
                let (value, _) = argument.integer().ok_or_else(|| self.mismatch(argument))?;
                self.put(at, value as u64, parameter.bytes);
                Ok(())
            }
            (ParameterKind::Unknown, _) if argument.layout().0 == parameter.bytes as usize => {
                self.put_unchecked(at, argument)
            }
            _ => Err(self.mismatch(argument)),
        }
    }

    /// Where the kernel tells only the size, a value goes as it is and a buffer counts as written.
    fn put_unchecked(&mut self, at: usize, argument: &Argument) -> Result<()> {
        match argument {
            Argument::Buffer(slice) => self.put_buffer(at, *slice, true),
            Argument::Struct(fields) => {
                let mut end = 0usize;
                fields.iter().try_for_each(|field| {
                    let (bytes, alignment) = field.layout();
                    end = end.next_multiple_of(alignment) + bytes;
                    self.put_unchecked(at + end - bytes, field)
                })
            }
            _ => {
                let (bits, bytes) = argument.raw().ok_or_else(|| self.mismatch(argument))?;
                self.put(at, bits, bytes);
                Ok(())
            }
        }
    }

    #[inline(always)]
    fn put_buffer(&mut self, at: usize, slice: Slice, writable: bool) -> Result<()> {
        if slice.device() != self.work.device {
            return Err(self.refuse(
                ErrorKind::Argument,
                "a buffer of another Device; copy it to this one first",
            ));
        }
        let (address, bytes) = (slice.address(), slice.bytes());
        self.put(at, address, 8);
        if self.work.wants_extents {
            self.work.commands.extents.push(Extent {
                parameter: self.position as u32,
                address,
                bytes,
                writable,
            });
        }
        self.work.touch(slice, if writable { Mode::ReadWrite } else { Mode::Read });
        Ok(())
    }

    #[inline(always)]
    fn put(&mut self, at: usize, bits: u64, bytes: u32) {
        let (target, bits) = (&mut self.work.commands.arguments[at..], bits.to_le_bytes());
        // A length known at compile time is one store instead of a call.
        match bytes as usize {
            8 => target[..8].copy_from_slice(&bits),
            4 => target[..4].copy_from_slice(&bits[..4]),
            bytes => target[..bytes].copy_from_slice(&bits[..bytes]),
        }
    }

    #[cold]
    fn mismatch(&self, argument: &Argument) -> Error {
        let scalar =
            matches!(self.kernel.parameters()[self.position].kind, ParameterKind::Scalar(_));
        let (kind, advice) = match argument {
            Argument::Null => (ErrorKind::Null, ""),
            Argument::ClosedBuffer => (ErrorKind::State, ""),
            Argument::Unsupported(_) => {
                (ErrorKind::Argument, "; pass a number, a boolean, a buffer or a Struct")
            }
            _ if scalar && argument.raw().is_some() => {
                (ErrorKind::Argument, "; cast it if that is what you mean")
            }
            _ => (ErrorKind::Argument, ""),
        };
        self.refuse(kind, &(argument.describe() + advice))
    }

    #[cold]
    fn refuse(&self, kind: ErrorKind, given: &str) -> Error {
        let (name, parameters) = (self.kernel.name(), self.kernel.parameters());
        let (position, count, wanted) =
            (self.position + 1, parameters.len(), parameters[self.position]);
        Error::new(
            kind,
            format!(
                "{name} takes {wanted} as argument {position} of {count}, but was given {given}"
            ),
        )
    }
}
