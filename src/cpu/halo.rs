//! Halos, and the zero velocity through side walls. `kernels/halo.cuh` is the CUDA twin.
//!
//! Halos are filled outward a point at a time, which also serves a grid narrower than its halo.

use std::ops::Range;

use super::array::Array;
use super::layout::Layout;
use super::threads::Threads;
use crate::grid::{Grid, Location, Z};
use crate::real::Real;

/// How a field continues past the ends of an axis.
#[derive(Clone, Copy, PartialEq)]
enum Symmetry {
    Periodic,
    Even,
    /// The velocity through walls, which is zero on them.
    Odd,
}

/// Fills the halos of the fields of a grid.
#[derive(Clone, Copy)]
pub(super) struct Halo {
    layout: Layout,
    bounded: [bool; 3],
}

impl Halo {
    pub fn new(grid: &Grid, layout: Layout) -> Self {
        Self { layout, bounded: grid.bounded }
    }

    fn symmetry(&self, location: Location, axis: usize) -> Symmetry {
        match (self.bounded[axis], location.is_face(axis)) {
            (false, _) => Symmetry::Periodic,
            (true, false) => Symmetry::Even,
            (true, true) => Symmetry::Odd,
        }
    }

    /// Fills the halos at both ends of some `rows`, which start with the first of those halos.
    pub fn fill_ends<T: Real>(&self, location: Location, rows: &mut [T]) {
        let Layout { axes: [along, across, _], halos, size, strides, .. } = self.layout;
        if halos[along] == 0 {
            return;
        }
        let (starts, symmetry) =
            ((0..rows.len()).step_by(strides[across]), self.symmetry(location, along));
        let odd = symmetry == Symmetry::Odd;
        if odd {
            for start in starts.clone() {
                rows[start + halos[along]] = T::zero();
                rows[start + halos[along] + size[along]] = T::zero();
            }
        }
        self.for_each_copy(along, symmetry, |from, to| {
            for start in starts.clone() {
                rows[start + to] = if odd { -rows[start + from] } else { rows[start + from] };
            }
        });
    }

    /// Fills the rows that lie in the halos of some `levels`. Their ends must be filled first.
    pub fn fill_rows<'a, T: Real>(
        &self,
        threads: &Threads,
        levels: Range<usize>,
        arrays: impl IntoIterator<Item = (Location, &'a mut Array<T>)>,
    ) {
        let Layout { axes: [_, across, _], halos, size, strides, .. } = self.layout;
        if halos[across] == 0 {
            return;
        }
        let levels = arrays.into_iter().flat_map(|(location, array)| {
            let levels = array[self.layout.levels(levels.clone())].chunks_mut(strides[Z]);
            levels.map(move |level| (self.symmetry(location, across), level))
        });
        let row = |index: usize| index * strides[across]..(index + 1) * strides[across];
        threads.for_each(levels, |(symmetry, level)| {
            let odd = symmetry == Symmetry::Odd;
            if odd {
                level[row(halos[across])].fill(T::zero());
                level[row(halos[across] + size[across])].fill(T::zero());
            }
            self.for_each_copy(across, symmetry, |from, to| {
                level.copy_within(row(from), row(to).start);
                if odd {
                    level[row(to)].iter_mut().for_each(|value| *value = -*value);
                }
            });
        });
    }

    /// Fills all the halos of the slab's own levels of an array.
    pub fn fill<T: Real>(&self, threads: &Threads, location: Location, array: &mut Array<T>) {
        let own = self.layout.slab.own();
        self.fill_ends(location, &mut array[self.layout.levels(own.clone())]);
        self.fill_rows(threads, own, [(location, array)]);
    }

    /// Calls `copy(from, to)` for each point of the halo, counting from the start of the low halo.
    fn for_each_copy(&self, axis: usize, symmetry: Symmetry, mut copy: impl FnMut(usize, usize)) {
        let halo = self.layout.halos[axis];
        let (first, end) = (halo, halo + self.layout.size[axis]);
        for out in 0..halo {
            let (for_low, for_high) = match symmetry {
                Symmetry::Periodic => (end - 1 - out, first + out),
                Symmetry::Even => (first + out, end - 1 - out),
                Symmetry::Odd => (first + 1 + out, end - out),
            };
            // The point on the far wall is its own image.
            if for_high != end + out {
                copy(for_high, end + out);
            }
            copy(for_low, first - 1 - out);
        }
    }
}

/// Each field's array with its location.
pub(super) fn located<T>(
    fields: &mut [Array<T>],
) -> impl Iterator<Item = (Location, &mut Array<T>)> {
    (0..).map(Location::of).zip(fields)
}
