//! Keeps particles in the box, and out of the solid. `kernels/reflection.cuh` is the CUDA twin.

use crate::grid::{Grid, X, Y, Z, stepped};

/// A path that crosses this many more faces than there are levels ends where it has got to.
const MOST_CROSSINGS: usize = 64;
/// A particle stays this share of a cell's width from its faces, so that rounding leaves it inside.
const MARGIN: f64 = 1e-9;

/// What the walls and the solid do to a particle that meets them. By default they mirror its path.
#[derive(Clone, Copy)]
pub(super) struct Walls<'a> {
    pub grid: &'a Grid,
    pub z_faces: &'a [f64],
    /// The axes along which a wall stops the particle, and lets it slide along the others.
    pub stops: [bool; 3],
    /// Whether the path ends where it meets a floor.
    pub settles: bool,
}

impl Walls<'_> {
    /// Whether a particle has settled. Only such a particle lies exactly on a floor.
    pub fn holds(&self, position: [f64; 3]) -> bool {
        self.settles && {
            let [i, j, k] = self.grid.cell_holding(self.z_faces, position);
            let below = [i as isize, j as isize, k as isize - 1];
            position[Z] <= self.z_faces[k] && (k == 0 || !self.grid.is_fluid(below))
        }
    }

    /// Ends in the fluid a straight path `from` there `to` a new position. Gives whether each
    /// coordinate is now a mirror image.
    pub fn confine(&self, from: [f64; 3], to: &mut [f64]) -> [bool; 3] {
        let (mut by_solid, floor) = ([false; 3], self.z_faces[0]);
        let has_moved = to[..3] != from && to[..3].iter().all(|part| part.is_finite());
        if has_moved && self.grid.solid.is_some() {
            by_solid = self.follow(from, to);
        } else if has_moved && self.settles && to[Z] < floor {
            let share = (floor - from[Z]) / (to[Z] - from[Z]);
            let [x, y] = [X, Y].map(|axis| from[axis] + share * (to[axis] - from[axis]));
            to[..3].copy_from_slice(&[x, y, floor]);
        }
        [X, Y, Z].map(|axis| self.fold(axis, &mut to[axis]) != by_solid[axis])
    }

    /// Brings a coordinate back into the box, from however far. Gives whether it is now a mirror image.
    fn fold(&self, axis: usize, position: &mut f64) -> bool {
        let ([low, high], length) = (self.grid.bounds[axis], self.grid.length(axis));
        if (low..=high).contains(position) {
            return false;
        }
        if self.grid.bounded[axis] && self.stops[axis] && position.is_finite() {
            *position = position.clamp(low, high);
            return false;
        }
        let period = if self.grid.bounded[axis] { 2.0 * length } else { length };
        let offset = (*position - low).rem_euclid(period);
        let is_mirrored = offset > length;
        *position = (low + if is_mirrored { period - offset } else { offset }).clamp(low, high);
        is_mirrored
    }

    /// Follows the path cell by cell, to each face of the solid or a lid. Past a side that does not
    /// stop it, the path goes on through the box's periodic or mirror image.
    fn follow(&self, mut from: [f64; 3], to: &mut [f64]) -> [bool; 3] {
        let Self { grid, z_faces, stops, settles } = *self;
        let mut cell = grid.cell_holding(z_faces, from).map(|index| index as isize);
        let (mut is_mirrored, mut has_landed) = ([false; 3], false);
        let axes = || [X, Y, Z].into_iter().filter(|axis| !grid.is_absent(*axis));
        let faces = |cell: [isize; 3], axis: usize| {
            [0, 2].map(|halves| grid.position(axis, 2 * cell[axis] + halves))
        };
        for _ in 0..MOST_CROSSINGS + grid.size[Z] {
            let crossings = axes().filter_map(|axis| {
                let [low, high] = faces(cell, axis);
                let (face, side) = if to[axis] > high {
                    (high, 1)
                } else {
                    (to[axis] < low).then_some((low, -1))?
                };
                let share = ((face - from[axis]) / (to[axis] - from[axis])).clamp(0.0, 1.0);
                Some((share, axis, face, side))
            });
            let Some((share, axis, face, side)) = crossings.min_by(|a, b| a.0.total_cmp(&b.0))
            else {
                break;
            };
            from = [X, Y, Z].map(|axis| from[axis] + share * (to[axis] - from[axis]));
            let next = stepped(cell, axis, side);
            let is_walled = axis == Z || (stops[axis] && grid.bounded[axis]);
            let is_outside = !(0..grid.size[axis] as isize).contains(&next[axis]);
            if !(is_walled && is_outside) && grid.is_fluid(next) {
                cell = next;
            } else if settles && axis == Z && side < 0 {
                to[..3].copy_from_slice(&from);
                has_landed = true;
                break;
            } else if stops[axis] {
                to[axis] = face;
            } else {
                (to[axis], is_mirrored[axis]) = (2.0 * face - to[axis], !is_mirrored[axis]);
            }
        }
        for axis in axes() {
            let [low, high] = faces(cell, axis);
            // A particle that lies on a wall or a lid of the box stays on it.
            let is_wall =
                |face: isize| grid.bounded[axis] && [0, grid.size[axis] as isize].contains(&face);
            let [below, above] =
                [0, 1].map(|side| if is_wall(cell[axis] + side) { -MARGIN } else { MARGIN });
            to[axis] = to[axis].clamp(low + below * (high - low), high - above * (high - low));
        }
        if has_landed {
            to[Z] = z_faces[cell[Z] as usize];
        }
        is_mirrored
    }
}
