//! A compiled job: its kernels, what they say of it, and its parameters.

use std::any::Any;
use std::sync::Arc;

use cuprite_runtime::program::Kernel;
use cuprite_runtime::{Argument, Device, Element, ErrorKind, Result, Shape, error};

use crate::argument::fields;
use crate::session::{Place, Session, Spares};
use crate::{Kind, Parameter, Type};

/// The size of the kernels' `Description`.
const DESCRIPTION_WORDS: u64 = 16 + 4 * 32;

pub struct Kernels {
    pub map: Arc<Kernel>,
    pub finish: Arc<Kernel>,
    pub sort_items: Arc<Kernel>,
    pub merge: Arc<Kernel>,
    pub gather: Arc<Kernel>,
    pub drain: Arc<Kernel>,
    pub rebase: Arc<Kernel>,
    pub spares: Spares,
    _program: Arc<dyn Any + Send + Sync>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    MapOnly,
    Group,
    Reduce,
    Combine,
}

/// What `map` takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Takes {
    Records,
    Windows,
    Indices,
    Rows,
    Pairs,
    /// Records that end where the job's `recordEnd` says.
    OwnRecords,
}

#[derive(Clone)]
pub struct Job {
    pub device: Arc<Device>,
    pub(crate) kernels: Arc<Kernels>,
    pub mode: Mode,
    /// 0 if pairs are not combined in a table.
    pub(crate) slot_bytes: u64,
    pub(crate) takes: Takes,
    /// Finds where own records start, if it takes those.
    pub(crate) bound: Option<Arc<Kernel>>,
    /// What `map` reads, and what it emits.
    pub(crate) in_key: Type,
    pub(crate) in_value: Type,
    pub(crate) key: Type,
    pub(crate) value: Type,
    pub out_key: Type,
    pub out_value: Type,
    /// Each field's type, and that of what it points to.
    field_types: Vec<(Type, Type)>,
    fields: Vec<Parameter>,
}

impl Job {
    /// `kernel` looks up a kernel of the `program`, which is kept for as long as they are used.
    pub fn new(
        device: Arc<Device>,
        program: Arc<dyn Any + Send + Sync>,
        kernel: impl Fn(&str) -> Result<Arc<Kernel>>,
        name: &str,
    ) -> Result<Self> {
        let describe = kernel(&format!("{name}_describe")).map_err(|cause| match cause.kind {
            ErrorKind::Argument => {
                error!(
                    Argument,
                    "the program has no job {name:?}; its source needs CUPRITE_JOB({name})"
                )
            }
            _ => cause,
        })?;
        let kernels = Arc::new(Kernels {
            map: kernel(&format!("{name}_map"))?,
            finish: kernel(&format!("{name}_finish"))?,
            sort_items: kernel("cuprite_sort_items")?,
            merge: kernel("cuprite_merge")?,
            gather: kernel("cuprite_gather")?,
            drain: kernel("cuprite_drain")?,
            rebase: kernel("cuprite_rebase")?,
            spares: Spares::default(),
            _program: program,
        });
        let words = {
            let session = Session::new(&device, &kernels, None)?;
            let description = session.allocate(Element::Long, DESCRIPTION_WORDS, Place::Device)?;
            session.clear(&description)?;
            session.launch(&describe, Shape::of(1, 1), fields![&description])?;
            session.read([description])?
        };
        let cell = |at: usize| Type::decode(words[at] as i64, words[at + 1] as i64);
        let field_types =
            (0..words[15] as usize).map(|field| (cell(16 + 4 * field), cell(18 + 4 * field)));
        let takes = [
            Takes::Records,
            Takes::Windows,
            Takes::Indices,
            Takes::Rows,
            Takes::Pairs,
            Takes::OwnRecords,
        ][words[2] as usize];
        Ok(Self {
            device,
            kernels,
            mode: [Mode::MapOnly, Mode::Group, Mode::Reduce, Mode::Combine][words[0] as usize],
            slot_bytes: words[1],
            takes,
            bound: (takes == Takes::OwnRecords)
                .then(|| kernel(&format!("{name}_bound")))
                .transpose()?,
            in_key: cell(3),
            in_value: cell(5),
            key: cell(7),
            value: cell(9),
            out_key: cell(11),
            out_value: cell(13),
            field_types: field_types.filter(|(field, _)| *field != Type::NONE).collect(),
            fields: Vec::new(),
        })
    }

    /// The same job, with these values in its fields.
    pub fn with(&self, arguments: Vec<Argument>) -> Result<Self> {
        let (wanted, given) = (self.field_types.len(), arguments.len());
        if given != wanted {
            return Err(error!(
                Argument,
                "the job has {wanted} fields, but was given {given}; pass an argument for each, after the input"
            ));
        }
        let typed = arguments.into_iter().zip(&self.field_types).enumerate();
        let fields = typed.map(|(index, (argument, &(field, target)))| {
            self.convert(&argument, field, target).ok_or_else(|| {
                let kind = match argument {
                    Argument::Null => ErrorKind::Null,
                    Argument::ClosedBuffer => ErrorKind::State,
                    _ => ErrorKind::Argument,
                };
                let wanted = match target {
                    Type::NONE => field.to_string(),
                    _ => format!("a pointer to {target}, on the job's Device"),
                };
                let (number, given) = (index + 1, argument.describe());
                cuprite_runtime::Error::new(
                    kind,
                    format!("the job's field {number} is {wanted}, but was given {given}"),
                )
            })
        });
        Ok(Self { fields: fields.collect::<Result<_>>()?, ..self.clone() })
    }

    /// For a result, which must not keep side buffers alive.
    pub(crate) fn with_no_fields(&self) -> Self {
        Self { fields: Vec::new(), ..self.clone() }
    }

    /// By the rules for a kernel's arguments: a number converts only without loss.
    fn convert(&self, argument: &Argument, field: Type, target: Type) -> Option<Parameter> {
        let bits = |element| argument.as_element(element).ok();
        Some(Parameter::from(match (argument, field.kind, field.width) {
            (Argument::Buffer(slice), ..) => {
                let fits = target.kind == Kind::Opaque
                    || target.require(Type::of(slice.element()), "").is_ok();
                (target != Type::NONE && fits && slice.device() == self.device.id())
                    .then(|| argument.clone())?
            }
            _ if target != Type::NONE => return None,
            (Argument::Struct(_), Kind::Opaque, _) => argument.clone(),
            (Argument::Boolean(_), Kind::Unsigned, Some(1)) => argument.clone(),
            (_, Kind::Opaque, _) => return None,
            (_, Kind::Real, Some(4)) => Argument::Int(bits(Element::Float)? as i32),
            (_, Kind::Real, _) => Argument::Long(bits(Element::Double)? as i64),
            (_, _, Some(1)) => Argument::Byte(bits(Element::Byte)? as i8),
            (_, _, Some(2)) => Argument::Short(bits(Element::Short)? as i16),
            (_, _, Some(4)) => Argument::Int(bits(Element::Int)? as i32),
            _ => Argument::Long(bits(Element::Long)? as i64),
        }))
    }

    /// The job's struct, as a kernel's argument. An empty one has a byte.
    pub(crate) fn fields(&self) -> Parameter {
        if self.fields.is_empty() { fields![Argument::Byte(0)] } else { self.fields.clone() }.into()
    }
}
