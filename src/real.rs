//! The two floating-point precisions.

use std::fmt;
use std::ops::{AddAssign, SubAssign};

use rayon::prelude::*;

/// The precision in which fields are stored and stepped. The clock is always `f64`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Precision {
    /// Double precision.
    #[default]
    F64,
    /// Single precision: half the memory, and about 7 digits.
    F32,
}

impl Precision {
    /// The gap between 1 and the next number.
    pub(crate) fn epsilon(self) -> f64 {
        match self {
            Self::F64 => f64::EPSILON,
            Self::F32 => f32::EPSILON.into(),
        }
    }

    pub(crate) const NAMES: [(&str, Self); 2] = [("f64", Self::F64), ("f32", Self::F32)];

    pub(crate) fn bytes(self) -> usize {
        match self {
            Self::F64 => 8,
            Self::F32 => 4,
        }
    }

    pub(crate) fn c_type(self) -> &'static str {
        match self {
            Self::F64 => "double",
            Self::F32 => "float",
        }
    }

    pub(crate) fn largest(self) -> f64 {
        match self {
            Self::F64 => f64::MAX,
            Self::F32 => f32::MAX.into(),
        }
    }
}

impl fmt::Display for Precision {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "f{}", 8 * self.bytes())
    }
}

pub(crate) trait Real:
    num_traits::Float + rustfft::FftNum + bytemuck::Pod + AddAssign + SubAssign + Into<f64>
{
    const PRECISION: Precision;

    fn of(value: f64) -> Self;

    /// A power of two that brings a positive value into the range where its sixth power is safe.
    fn normaliser(self) -> Self;
}

impl Real for f64 {
    const PRECISION: Precision = Precision::F64;

    #[inline(always)]
    fn of(value: f64) -> Self {
        value
    }

    #[inline(always)]
    fn normaliser(self) -> Self {
        1.0
    }
}

impl Real for f32 {
    const PRECISION: Precision = Precision::F32;

    #[inline(always)]
    fn of(value: f64) -> Self {
        value as f32
    }

    #[inline(always)]
    fn normaliser(self) -> Self {
        Self::from_bits(0x7f00_0000_u32.wrapping_sub(self.to_bits() & 0x7f80_0000))
    }
}

/// Whether the processor has a fused multiply-add. Without one, `mul_add` is a slow library call.
#[derive(Clone, Copy)]
pub(crate) struct Fma(pub bool);

impl Fma {
    /// a·b + c
    #[inline(always)]
    pub fn of<T: Real>(self, a: T, b: T, c: T) -> T {
        if self.0 { a.mul_add(b, c) } else { a * b + c }
    }
}

/// Values in either precision.
#[derive(Debug)]
pub(crate) enum Values {
    F64(Vec<f64>),
    F32(Vec<f32>),
}

pub(crate) enum ValuesMut<'a> {
    F64(&'a mut [f64]),
    F32(&'a mut [f32]),
}

impl Values {
    pub fn zeros(precision: Precision, length: usize) -> Self {
        match precision {
            Precision::F64 => Self::F64(vec![0.0; length]),
            Precision::F32 => Self::F32(vec![0.0; length]),
        }
    }

    pub fn length(&self) -> usize {
        match self {
            Self::F64(values) => values.len(),
            Self::F32(values) => values.len(),
        }
    }

    pub fn as_mut(&mut self) -> ValuesMut<'_> {
        match self {
            Self::F64(values) => ValuesMut::F64(values),
            Self::F32(values) => ValuesMut::F32(values),
        }
    }
}

impl ValuesMut<'_> {
    /// Many values are copied in parallel, since a GPU may be waiting for the host.
    pub fn copy_from<T: Real>(self, from: &[T]) {
        fn convert<T: Real, U: Real>(to: &mut [U], from: &[T]) {
            const PIECE: usize = 1 << 18;
            let copy = |(to, from): (&mut [U], &[T])| {
                to.iter_mut().zip(from).for_each(|(to, from)| *to = U::of((*from).into()));
            };
            if to.len() <= PIECE {
                return copy((to, from));
            }
            to.par_chunks_mut(PIECE).zip(from.par_chunks(PIECE)).for_each(copy);
        }
        match self {
            Self::F64(to) => convert(to, from),
            Self::F32(to) => convert(to, from),
        }
    }
}
