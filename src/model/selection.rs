//! What an output keeps of each axis.

use std::f64::consts::TAU;

use crate::grid::Grid;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Selection {
    Whole,
    /// Every so many points, from the first on.
    Stride(usize),
    /// The point nearest to this coordinate.
    Slice(f64),
    Mean,
    /// The integral.
    Sum,
    Max,
    Min,
    /// Wavenumbers take the place of the first such axis, and of the others too.
    Spectrum,
}

impl Selection {
    /// Whether all the points along the axis make one value.
    pub fn is_reduction(self) -> bool {
        self.is_weighted() || self.is_extreme()
    }

    /// Whether each point counts for its control volume.
    pub fn is_weighted(self) -> bool {
        matches!(self, Self::Mean | Self::Sum)
    }

    pub fn is_extreme(self) -> bool {
        matches!(self, Self::Max | Self::Min)
    }
}

/// The bins of a spectrum, in rad/m. Over several axes they are rings, or shells.
pub(crate) struct Wavenumbers {
    /// The least wavenumber along each axis, or 0 if the spectrum is not along it.
    fundamentals: [f64; 3],
    size: [usize; 3],
    /// The largest of the fundamentals, so that no bin is empty.
    pub width: f64,
}

impl Wavenumbers {
    /// The name of their coordinate.
    pub const NAME: &str = "wavenumber";

    pub fn new(grid: &Grid, selections: [Selection; 3]) -> Self {
        let fundamentals: [f64; 3] = std::array::from_fn(|axis| {
            f64::from(selections[axis] == Selection::Spectrum) * TAU / grid.length(axis)
        });
        Self { fundamentals, size: grid.size, width: fundamentals.into_iter().fold(0.0, f64::max) }
    }

    /// The bin of the Fourier mode with these indices.
    pub fn bin(&self, mode: [usize; 3]) -> usize {
        let along = |axis: usize| {
            self.fundamentals[axis] * mode[axis].min(self.size[axis].abs_diff(mode[axis])) as f64
        };
        ((0..3).map(along).fold(0.0, f64::hypot) / self.width).round() as usize
    }

    /// The last bins hold the corners, so that no variance is lost.
    pub fn count(&self) -> usize {
        self.bin(self.size.map(|size| size / 2)) + 1
    }
}
