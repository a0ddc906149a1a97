//! The grid as formulas see it: any mix of faces and centres, with distances in half cells.

use super::{Grid, Location, X, Y, Z};
use crate::formula::{Ranges, Stagger};

impl Location {
    pub fn stagger(self) -> Stagger {
        [X, Y, Z].map(|axis| self.is_face(axis))
    }

    /// A location that agrees with `points` along `axis`.
    pub fn along(points: Stagger, axis: usize) -> Self {
        if points[axis] { Self::Face(axis) } else { Self::Center }
    }
}

impl Grid {
    /// How many of `points` there are along each axis.
    pub fn extent(&self, points: Stagger) -> [usize; 3] {
        [X, Y, Z].map(|axis| self.shape(Location::along(points, axis))[axis])
    }

    pub fn ranges(&self, points: Stagger) -> Ranges {
        self.extent(points).map(|count| 0..=count - 1)
    }

    /// The index of the nearest of `points`. Of two that are as near, but for round-off, the higher.
    pub fn nearest(&self, points: Stagger, axis: usize, coordinate: f64) -> usize {
        let coordinates = self.coordinates(Location::along(points, axis), axis);
        let is_past = |pair: &[f64]| coordinate - pair[0] >= (0.5 - 1e-9) * (pair[1] - pair[0]);
        coordinates.windows(2).take_while(|pair| is_past(pair)).count()
    }

    /// The one of the levels 0 to `last` that stands for level `k`: the nearest, or its periodic image.
    pub fn level_near(&self, k: isize, last: usize) -> usize {
        (if self.bounded[Z] { k.clamp(0, last as isize) } else { k.rem_euclid(last as isize + 1) })
            as usize
    }

    /// Whether nothing can vary along `axis`, not even toward a wall.
    pub fn is_absent(&self, axis: usize) -> bool {
        self.is_flat(axis) && !self.bounded[axis]
    }

    /// The coordinate that is `halves` half cells from the low edge. Cells past an edge are as wide
    /// as the last one.
    pub fn position(&self, axis: usize, halves: isize) -> f64 {
        let inside = if axis == Z { halves.clamp(0, 2 * self.size[Z] as isize) } else { halves };
        let location = if inside % 2 == 0 { Location::Face(axis) } else { Location::Center };
        let beyond = (halves - inside) as f64 * 0.5 * self.thickness_around(inside);
        self.coordinate(location, axis, inside.div_euclid(2)) + beyond
    }

    /// The height of the control volume that is `halves` half cells above the bottom.
    pub fn thickness_around(&self, halves: isize) -> f64 {
        let k = halves.max(0) as usize / 2;
        if halves % 2 == 0 { self.face_thickness(k) } else { self.thickness(k) }
    }
}
