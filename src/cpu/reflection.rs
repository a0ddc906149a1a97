//! Keeps particles out of the solid. `kernels/reflection.cuh` is the CUDA twin.

use crate::grid::{Grid, X, Y, Z, stepped};

/// A path that crosses more faces than this in one stage ends where it has got to.
const MOST_CROSSINGS: usize = 64;
/// A particle stays this share of a cell's width from its faces, so that rounding leaves it inside.
const MARGIN: f64 = 1e-9;

/// Follows the straight path `from` a fluid cell `to` a new position, cell by cell, and mirrors the
/// rest of it in each face of the solid or a lid. Gives whether each coordinate is now a mirror
/// image. Past a side, the path goes on through the box's periodic or mirror image.
pub(super) fn reflect(
    grid: &Grid,
    z_faces: &[f64],
    mut from: [f64; 3],
    to: &mut [f64],
) -> [bool; 3] {
    let (mut cell, mut is_mirrored) =
        (grid.cell_holding(z_faces, from).map(|index| index as isize), [false; 3]);
    if !to[..3].iter().all(|coordinate| coordinate.is_finite()) {
        return is_mirrored;
    }
    let axes = || [X, Y, Z].into_iter().filter(|axis| !grid.is_absent(*axis));
    let faces = |cell: [isize; 3], axis: usize| {
        [0, 2].map(|halves| grid.position(axis, 2 * cell[axis] + halves))
    };
    for _ in 0..MOST_CROSSINGS {
        let crossings = axes().filter_map(|axis| {
            let [low, high] = faces(cell, axis);
            let (face, side) =
                if to[axis] > high { (high, 1) } else { (to[axis] < low).then_some((low, -1))? };
            Some((
                ((face - from[axis]) / (to[axis] - from[axis])).clamp(0.0, 1.0),
                axis,
                face,
                side,
            ))
        });
        let Some((share, axis, face, side)) = crossings.min_by(|a, b| a.0.total_cmp(&b.0)) else {
            break;
        };
        from = [X, Y, Z].map(|axis| from[axis] + share * (to[axis] - from[axis]));
        let next = stepped(cell, axis, side);
        if (0..grid.size[Z] as isize).contains(&next[Z]) && grid.is_fluid(next) {
            cell = next;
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
    is_mirrored
}
