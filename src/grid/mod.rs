//! The Arakawa C-grid: periodic or walled along each axis. The walls of z are the lids.

mod basins;
mod layout;
mod slab;
mod solid;
mod staggering;

pub(crate) use layout::Layout;
pub(crate) use slab::{Partition, Slab};
use solid::Solid;
pub(crate) use solid::{BoundaryCell, stepped};

use crate::human;

pub(crate) const X: usize = 0;
pub(crate) const Y: usize = 1;
pub(crate) const Z: usize = 2;
pub(crate) const AXIS_NAMES: [&str; 3] = ["x", "y", "z"];

/// The velocity along an axis is the field with that axis's index. Tracers follow.
pub(crate) const U: usize = X;
pub(crate) const V: usize = Y;
pub(crate) const W: usize = Z;
pub(crate) const VELOCITY_NAMES: [&str; 3] = ["u", "v", "w"];

/// Where in a cell a field lies. Face m is the low side of cell m.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Location {
    Face(usize),
    Center,
}

impl Location {
    pub const ALL: [Self; 4] = [Self::Face(X), Self::Face(Y), Self::Face(Z), Self::Center];

    pub fn of(field: usize) -> Self {
        Self::ALL[field.min(3)]
    }

    pub fn is_face(self, axis: usize) -> bool {
        self == Self::Face(axis)
    }

    /// The name of this location's coordinate along `axis`.
    pub fn dimension(self, axis: usize) -> &'static str {
        if self.is_face(axis) { ["x_face", "y_face", "z_face"][axis] } else { AXIS_NAMES[axis] }
    }
}

#[derive(Debug)]
pub(crate) enum Vertical {
    Uniform([f64; 2]),
    /// The height of each face, ascending.
    Faces(Vec<f64>),
}

#[derive(Debug)]
pub(crate) struct Grid {
    pub size: [usize; 3],
    /// Whether each axis ends in walls. A periodic z is uniform, and has no solid.
    pub bounded: [bool; 3],
    /// The low and high edge of the box along each axis.
    pub bounds: [[f64; 2]; 3],
    /// The topography, if any cell is solid.
    pub solid: Option<Solid>,
    stretched_faces: Option<Vec<f64>>,
}

impl Grid {
    pub fn new(
        size: [usize; 3],
        bounded: [bool; 3],
        x: [f64; 2],
        y: [f64; 2],
        vertical: Vertical,
    ) -> Self {
        let (z, stretched_faces) = match vertical {
            Vertical::Uniform(z) => (z, None),
            Vertical::Faces(faces) => ([faces[0], faces[size[Z]]], Some(faces)),
        };
        Self { size, bounded, bounds: [x, y, z], solid: None, stretched_faces }
    }

    pub fn cells(&self) -> usize {
        self.size.iter().product()
    }

    pub fn is_stretched(&self) -> bool {
        self.stretched_faces.is_some()
    }

    /// With one cell along an axis, nothing is carried along it.
    pub fn is_flat(&self, axis: usize) -> bool {
        self.size[axis] == 1
    }

    /// A velocity normal to walls has a point on both.
    pub fn shape(&self, location: Location) -> [usize; 3] {
        [X, Y, Z].map(|axis| self.points_along(location, axis))
    }

    fn points_along(&self, location: Location, axis: usize) -> usize {
        self.size[axis] + usize::from(self.bounded[axis] && location.is_face(axis))
    }

    pub fn length(&self, axis: usize) -> f64 {
        self.bounds[axis][1] - self.bounds[axis][0]
    }

    /// The width of a cell along `axis`; the mean width where it is stretched.
    pub fn spacing(&self, axis: usize) -> f64 {
        self.length(axis) / self.size[axis] as f64
    }

    /// Δz of cell `k`. The cell past the top is as thick as the one that it touches.
    pub fn thickness(&self, k: usize) -> f64 {
        let k = k.min(self.size[Z] - 1);
        self.stretched_faces.as_ref().map_or(self.spacing(Z), |faces| faces[k + 1] - faces[k])
    }

    /// The distance between the centres on either side of face `k`.
    pub fn face_thickness(&self, k: usize) -> f64 {
        0.5 * (self.thickness(k.saturating_sub(1)) + self.thickness(k))
    }

    /// The thinnest and the thickest cell.
    pub fn thickness_range(&self) -> [f64; 2] {
        (0..self.size[Z])
            .map(|k| self.thickness(k))
            .fold([f64::INFINITY, 0.0], |[least, most], dz| [least.min(dz), most.max(dz)])
    }

    /// The height of the control volume around level `k` of `location`.
    pub fn control_thickness(&self, location: Location, k: usize) -> f64 {
        if location.is_face(Z) { self.face_thickness(k) } else { self.thickness(k) }
    }

    /// The distance from a point of `location` at level `k` to its lower neighbour along `axis`.
    pub fn distance_to_previous(&self, location: Location, axis: usize, k: usize) -> f64 {
        match axis {
            Z if location.is_face(Z) => self.thickness(k.saturating_sub(1)),
            Z => self.face_thickness(k),
            _ => self.spacing(axis),
        }
    }

    /// How many values of `location` lie on the shorter side of the point that is midway between
    /// point `index` along `axis` and its lower neighbour.
    pub fn wall_distance(&self, location: Location, axis: usize, index: usize) -> usize {
        if self.bounded[axis] {
            index.min(self.points_along(location, axis) - index)
        } else {
            usize::MAX
        }
    }

    /// The coordinate of a point along `axis`. `index` may lie past periodic edges.
    pub fn coordinate(&self, location: Location, axis: usize, index: isize) -> f64 {
        let on_face = location.is_face(axis);
        match &self.stretched_faces {
            Some(faces) if axis == Z && on_face => faces[index as usize],
            Some(faces) if axis == Z => 0.5 * (faces[index as usize] + faces[index as usize + 1]),
            _ if on_face && index == self.size[axis] as isize => self.bounds[axis][1],
            _ => {
                let offset = if on_face { 0.0 } else { 0.5 };
                self.bounds[axis][0] + (index as f64 + offset) * self.spacing(axis)
            }
        }
    }

    pub fn coordinates(&self, location: Location, axis: usize) -> Vec<f64> {
        let count = self.shape(location)[axis] as isize;
        (0..count).map(|index| self.coordinate(location, axis, index)).collect()
    }

    /// The height of every face, with the top even if z is periodic.
    pub fn z_faces(&self) -> Vec<f64> {
        (0..=self.size[Z] as isize).map(|k| self.coordinate(Location::Face(Z), Z, k)).collect()
    }

    /// The cell that holds a `position`, or the nearest. A face belongs to the cell on its high side.
    pub fn cell_holding(&self, z_faces: &[f64], position: [f64; 3]) -> [usize; 3] {
        let sideways = |axis: usize| {
            (((position[axis] - self.bounds[axis][0]) / self.spacing(axis)) as usize)
                .min(self.size[axis] - 1)
        };
        [
            sideways(X),
            sideways(Y),
            z_faces[1..self.size[Z]].partition_point(|face| *face <= position[Z]),
        ]
    }

    /// A point's position in words.
    pub fn describe(&self, location: Location, point: [isize; 3]) -> String {
        let [x, y, z] =
            [X, Y, Z].map(|axis| human::number(self.coordinate(location, axis, point[axis])));
        format!("x = {x}, y = {y}, z = {z}")
    }
}
