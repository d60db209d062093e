//! The four element types, with Java's arithmetic and order.

use cuprite_wire::algorithm::Reduction;

pub trait Element: Copy + Send + Sync + 'static {
    /// Partial results, which for floats are doubles.
    type Wide: Element;
    const ZERO: Self;
    const ONE: Self;

    fn widen(self) -> Self::Wide;
    fn narrow(wide: Self::Wide) -> Self;
    fn combine(self, other: Self, reduction: Reduction) -> Self;

    /// Sorts as `Arrays.sort` does. Elements with different bits have different ranks.
    fn rank(self) -> i64;

    /// Turns every NaN into Java's.
    fn canonical(self) -> Self;

    /// Makes a uniform number from random bits.
    fn uniform(bits: u64) -> Self;

    /// Which of `bins` equal parts of the range holds this.
    fn bin(self, range: [u64; 2], bins: u64) -> Option<usize>;
}

macro_rules! integer {
    ($type:ty) => {
        impl Element for $type {
            type Wide = Self;
            const ZERO: Self = 0;
            const ONE: Self = 1;

            fn widen(self) -> Self {
                self
            }

            fn narrow(wide: Self) -> Self {
                wide
            }

            fn combine(self, other: Self, reduction: Reduction) -> Self {
                match reduction {
                    Reduction::Sum => self.wrapping_add(other),
                    Reduction::Min => self.min(other),
                    Reduction::Max => self.max(other),
                }
            }

            fn rank(self) -> i64 {
                self.into()
            }

            fn canonical(self) -> Self {
                self
            }

            fn uniform(bits: u64) -> Self {
                (bits >> (64 - Self::BITS)) as Self
            }

            fn bin(self, range: [u64; 2], bins: u64) -> Option<usize> {
                let (x, [lower, upper]) = (self.rank(), range.map(|bound| bound as i64));
                let scaled = u128::from(x.abs_diff(lower)) * u128::from(bins);
                (lower..upper)
                    .contains(&x)
                    .then(|| (scaled / u128::from(upper.abs_diff(lower))) as usize)
            }
        }
    };
}

macro_rules! floating {
    ($type:ty, $bits:ty) => {
        impl Element for $type {
            type Wide = f64;
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;

            fn widen(self) -> f64 {
                self.into()
            }

            fn narrow(wide: f64) -> Self {
                wide as Self
            }

            fn combine(self, other: Self, reduction: Reduction) -> Self {
                if reduction == Reduction::Sum || self.is_nan() || other.is_nan() {
                    self + other
                } else if self.total_cmp(&other).is_lt() == (reduction == Reduction::Min) {
                    self
                } else {
                    other
                }
            }

            /// Moving all ranks down makes those of the negative NaNs wrap around to the top.
            fn rank(self) -> i64 {
                let bits = self.to_bits() as $bits;
                let ordered = if bits < 0 { bits ^ <$bits>::MAX } else { bits };
                ordered.wrapping_sub((1 << (Self::MANTISSA_DIGITS - 1)) - 1).into()
            }

            fn canonical(self) -> Self {
                let quiet = Self::INFINITY.to_bits() | 1 << (Self::MANTISSA_DIGITS - 2);
                if self.is_nan() { Self::from_bits(quiet) } else { self }
            }

            fn uniform(bits: u64) -> Self {
                (bits >> (64 - Self::MANTISSA_DIGITS)) as Self
                    / (1u64 << Self::MANTISSA_DIGITS) as Self
            }

            fn bin(self, range: [u64; 2], bins: u64) -> Option<usize> {
                let (x, [lower, upper]) = (self.widen(), range.map(f64::from_bits));
                let place = (x - lower) * bins as f64 / (upper - lower);
                (lower..upper).contains(&x).then_some((place as usize).min(bins as usize - 1))
            }
        }
    };
}

integer!(i32);
integer!(i64);
floating!(f32, i32);
floating!(f64, i64);
