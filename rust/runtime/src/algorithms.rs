//! Device-wide algorithms as commands: their checks, what they touch, and their scratch memory.

pub use cuprite_backend::algorithm::Reduction;
use cuprite_backend::algorithm::{Algorithm as Call, Kind, Number};
use cuprite_backend::{Op, Result, error};
use smallvec::SmallVec;

use crate::work::require_same_shape;
use crate::{Argument, Device, Element, Mode, Slice, Work};

/// The most bins in a histogram.
const MOST_BINS: u64 = 1 << 30;

/// Keys and values are ints, longs, floats or doubles, ordered as by Java's `Arrays.sort` and equal
/// as by `Double.equals`. A `count` is one long, and so is each index, run length and bin.
///
/// An output beside a `count` has room for the whole input. Past the count it keeps its content, so
/// it must not be memory that was allocated unzeroed and that a user will see.
pub enum Algorithm<'a> {
    /// An empty input gives the reduction's identity.
    Reduce { input: Slice<'a>, reduction: Reduction, out: Slice<'a> },
    /// `out` may be `input`.
    PrefixSum { input: Slice<'a>, out: Slice<'a>, inclusive: bool },
    /// Stable, and in place.
    Sort { keys: Slice<'a>, values: Option<Slice<'a>>, descending: bool },
    /// As many of the largest or smallest elements as `out` holds, the best first.
    TopK { input: Slice<'a>, out: Slice<'a>, indices: Slice<'a>, largest: bool },
    /// Over runs of equal keys.
    ReduceByKey {
        keys: Slice<'a>,
        values: Slice<'a>,
        reduction: Reduction,
        out_keys: Slice<'a>,
        out_values: Slice<'a>,
        count: Slice<'a>,
    },
    /// The first element of each run and, if asked, the run's length.
    Unique { input: Slice<'a>, out: Slice<'a>, lengths: Option<Slice<'a>>, count: Slice<'a> },
    /// The elements whose byte in `flags` is not 0.
    Select { input: Slice<'a>, flags: Slice<'a>, out: Slice<'a>, count: Slice<'a> },
    /// Equal bins from `lower` up to, but without, `upper`.
    Histogram { input: Slice<'a>, lower: Argument<'a>, upper: Argument<'a>, counts: Slice<'a> },
    /// The seed's sequence from `offset` on.
    Random { out: Slice<'a>, seed: u64, offset: u64, normal: bool },
    /// The device's clock in nanoseconds, into one long.
    Clock { out: Slice<'a> },
}

/// A call in the making, with the slices that it uses.
#[derive(Default)]
struct Plan<'a> {
    call: Call,
    uses: SmallVec<[(&'static str, Slice<'a>, Mode); 5]>,
    /// What to fill with which bits instead, if the input is empty.
    if_empty: Option<(Slice<'a>, u64)>,
}

impl Work {
    /// Adds an algorithm, and takes its scratch memory now. After an error the work is unchanged.
    pub fn algorithm(&mut self, device: &Device, algorithm: Algorithm) -> Result<()> {
        let mut plan = Plan::default();
        plan.fill_in(algorithm)?;
        plan.check_uses(device)?;
        let mut call = plan.call;
        if call.length > 0 {
            call.scratch_bytes = device.backend()?.prepare(&call)?;
            let scratch =
                (call.scratch_bytes > 0).then(|| device.allocate_scratch(call.scratch_bytes));
            let scratch = scratch.transpose()?;
            call.scratch =
                scratch.as_ref().map_or(0, |scratch| scratch.all(Element::Byte).address());
            self.push(Op::Algorithm(Box::new(call)))?;
            self.keep(scratch);
        } else if let Some((out, pattern)) = plan.if_empty {
            let width = out.element().bytes() as u8;
            self.push(Op::Fill { target: out.address(), count: out.length(), pattern, width })?;
        }
        plan.uses.into_iter().for_each(|(_, slice, mode)| self.touch(slice, mode));
        Ok(())
    }
}

impl<'a> Plan<'a> {
    fn fill_in(&mut self, algorithm: Algorithm<'a>) -> Result<()> {
        match algorithm {
            Algorithm::Reduce { input, reduction, out } => {
                self.begin(Kind::Reduce, "input", input, Mode::Read)?;
                self.call.reduction = reduction;
                self.call.out_keys =
                    self.exact("output", out, input.element(), 1, Mode::Overwrite)?;
                self.if_empty = Some((out, identity(self.call.key_type, reduction)));
            }
            Algorithm::PrefixSum { input, out, inclusive } => {
                require_same_shape(input, out)?;
                let kind = if inclusive { Kind::InclusiveSum } else { Kind::ExclusiveSum };
                let in_place = input.overlaps(&out) && input.range() == out.range();
                self.begin(
                    kind,
                    "input",
                    input,
                    if in_place { Mode::ReadWrite } else { Mode::Read },
                )?;
                self.call.out_keys = if in_place {
                    out.address()
                } else {
                    self.using("output", out, Mode::Overwrite)
                };
            }
            Algorithm::Sort { keys, values, descending } => {
                let kind = if values.is_some() { Kind::SortPairs } else { Kind::Sort };
                self.begin(kind, "keys", keys, Mode::ReadWrite)?;
                self.call.descending = descending;
                values.map(|values| self.values(values, Mode::ReadWrite)).transpose()?;
            }
            Algorithm::TopK { input, out, indices, largest } => {
                self.begin(Kind::TopK, "input", input, Mode::Read)?;
                let k = out.length();
                if k > input.length() {
                    return Err(error!(
                        Argument,
                        "the output asks for {k} elements, and the input has {}; take a slice of the output",
                        input.length()
                    ));
                }
                self.call.out_keys =
                    self.exact("output", out, input.element(), k, Mode::Overwrite)?;
                self.call.out_values =
                    self.exact("indices", indices, Element::Long, k, Mode::Overwrite)?;
                (self.call.descending, self.call.out_length) = (largest, k);
                if k == 0 {
                    self.call.length = 0;
                }
            }
            Algorithm::ReduceByKey { keys, values, reduction, out_keys, out_values, count } => {
                self.compacting(Kind::ReduceByKey, keys, out_keys, count)?;
                self.values(values, Mode::Read)?;
                self.call.reduction = reduction;
                self.call.out_values = self.roomy("output values", out_values, values.element())?;
            }
            Algorithm::Unique { input, out, lengths: None, count } => {
                self.compacting(Kind::Unique, input, out, count)?;
            }
            Algorithm::Unique { input, out, lengths: Some(lengths), count } => {
                self.compacting(Kind::RunLengths, input, out, count)?;
                self.call.value_type = Number::Long;
                self.call.out_values = self.roomy("lengths", lengths, Element::Long)?;
            }
            Algorithm::Select { input, flags, out, count } => {
                self.compacting(Kind::Select, input, out, count)?;
                self.call.values =
                    self.exact("flags", flags, Element::Byte, input.length(), Mode::Read)?;
            }
            Algorithm::Histogram { input, lower, upper, counts } => {
                self.begin(Kind::Histogram, "input", input, Mode::Read)?;
                let bins = counts.length();
                if !(1..=MOST_BINS).contains(&bins) {
                    return Err(error!(
                        Argument,
                        "a histogram has 1 to {MOST_BINS} bins, not {bins}"
                    ));
                }
                self.call.out_values =
                    self.exact("counts", counts, Element::Long, bins, Mode::Overwrite)?;
                self.call.out_length = bins;
                self.call.parameters = bounds(self.call.key_type, &lower, &upper, bins)?;
                self.if_empty = Some((counts, 0));
            }
            Algorithm::Random { out, seed, offset, normal } => {
                self.begin(
                    if normal { Kind::Normal } else { Kind::Uniform },
                    "output",
                    out,
                    Mode::Overwrite,
                )?;
                if normal && matches!(self.call.key_type, Number::Int | Number::Long) {
                    return Err(error!(
                        Argument,
                        "normal numbers need a buffer of Float or Double, not {:?}",
                        out.element()
                    ));
                }
                (self.call.out_keys, self.call.parameters) = (out.address(), [seed, offset]);
            }
            Algorithm::Clock { out } => {
                (self.call.kind, self.call.length) = (Kind::Clock, 1);
                self.call.out_count =
                    self.exact("output", out, Element::Long, 1, Mode::Overwrite)?;
            }
        }
        Ok(())
    }

    fn begin(&mut self, kind: Kind, name: &'static str, keys: Slice<'a>, mode: Mode) -> Result<()> {
        (self.call.kind, self.call.length) = (kind, keys.length());
        self.call.key_type = number(name, keys)?;
        self.call.keys = self.using(name, keys, mode);
        Ok(())
    }

    fn values(&mut self, values: Slice<'a>, mode: Mode) -> Result<()> {
        self.call.value_type = number("values", values)?;
        self.call.values =
            self.exact("values", values, values.element(), self.call.length, mode)?;
        Ok(())
    }

    fn compacting(
        &mut self,
        kind: Kind,
        input: Slice<'a>,
        out: Slice<'a>,
        count: Slice<'a>,
    ) -> Result<()> {
        self.begin(kind, "input", input, Mode::Read)?;
        self.call.out_keys = self.roomy("output", out, input.element())?;
        self.call.out_count = self.exact("count", count, Element::Long, 1, Mode::Overwrite)?;
        self.if_empty = Some((count, 0));
        Ok(())
    }

    /// An output that is written only in part, and so cannot clear an earlier failure.
    fn roomy(&mut self, name: &'static str, out: Slice<'a>, element: Element) -> Result<u64> {
        let most = self.call.length;
        if out.length() < most {
            return Err(error!(
                Argument,
                "the {name} must have room for all {most} elements of the input, and has {}",
                out.length()
            ));
        }
        let used =
            out.buffer().slice(out.element(), out.range().start, most * out.element().bytes())?;
        self.exact(name, used, element, most, Mode::ReadWrite)
    }

    fn exact(
        &mut self,
        name: &'static str,
        slice: Slice<'a>,
        element: Element,
        length: u64,
        mode: Mode,
    ) -> Result<u64> {
        if (slice.element(), slice.length()) != (element, length) {
            return Err(error!(
                Argument,
                "the {name} must be {length} of {element:?}, not {} of {:?}; take a slice or another buffer",
                slice.length(),
                slice.element()
            ));
        }
        Ok(self.using(name, slice, mode))
    }

    fn using(&mut self, name: &'static str, slice: Slice<'a>, mode: Mode) -> u64 {
        self.uses.push((name, slice, mode));
        slice.address()
    }

    fn check_uses(&self, device: &Device) -> Result<()> {
        for (index, (name, slice, mode)) in self.uses.iter().enumerate() {
            slice.require_on(device)?;
            for (other_name, other, other_mode) in &self.uses[..index] {
                if (*mode != Mode::Read || *other_mode != Mode::Read) && slice.overlaps(other) {
                    return Err(error!(
                        Argument,
                        "the {other_name} and the {name} overlap; use separate memory"
                    ));
                }
            }
        }
        Ok(())
    }
}

fn number(name: &str, slice: Slice) -> Result<Number> {
    match slice.element() {
        Element::Int => Ok(Number::Int),
        Element::Long => Ok(Number::Long),
        Element::Float => Ok(Number::Float),
        Element::Double => Ok(Number::Double),
        other => {
            Err(error!(Argument, "the {name} must be of Int, Long, Float or Double, not {other:?}"))
        }
    }
}

fn identity(number: Number, reduction: Reduction) -> u64 {
    let [most, least] = match number {
        Number::Int => [i32::MAX, i32::MIN].map(|x| u64::from(x as u32)),
        Number::Long => [i64::MAX, i64::MIN].map(|x| x as u64),
        Number::Float => [f32::INFINITY, f32::NEG_INFINITY].map(|x| x.to_bits().into()),
        Number::Double => [f64::INFINITY, f64::NEG_INFINITY].map(f64::to_bits),
    };
    match reduction {
        Reduction::Sum => 0,
        Reduction::Min => most,
        Reduction::Max => least,
    }
}

/// Longs for integers and doubles for floats, so that a bound can lie just past the type's range.
fn bounds(number: Number, lower: &Argument, upper: &Argument, bins: u64) -> Result<[u64; 2]> {
    let integers = matches!(number, Number::Int | Number::Long);
    let (element, kind) = if integers {
        (Element::Long, "whole numbers")
    } else {
        (Element::Double, "finite doubles")
    };
    let refusal = || {
        let (lower, upper) = (lower.describe(), upper.describe());
        error!(
            Argument,
            "the bounds are {lower} and {upper}; they must be {kind}, the lower one first"
        )
    };
    let [Ok(from), Ok(to)] = [lower, upper].map(|bound| bound.as_element(element)) else {
        return Err(refusal());
    };
    let scaled = (f64::from_bits(to) - f64::from_bits(from)) * bins as f64;
    let valid =
        if integers { (from as i64) < to as i64 } else { scaled > 0.0 && scaled.is_finite() };
    if valid { Ok([from, to]) } else { Err(refusal()) }
}
