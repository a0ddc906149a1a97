//! A field as users receive it.

use crate::model::{X, Y, Z};

/// A copy of one field, with the coordinates of its points.
#[derive(Clone, Debug, PartialEq)]
pub struct FieldArray {
    values: Vec<f64>,
    coordinates: [Vec<f64>; 3],
}

impl FieldArray {
    pub(super) fn new(values: Vec<f64>, coordinates: [Vec<f64>; 3]) -> Self {
        Self { values, coordinates }
    }

    /// The number of points along z, y and x, in that order.
    pub fn shape(&self) -> [usize; 3] {
        [Z, Y, X].map(|axis| self.coordinates[axis].len())
    }

    /// The values, with x varying fastest and the bottom level first.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The same, to be changed and given to [`Simulation::set_field`](crate::Simulation::set_field).
    pub fn values_mut(&mut self) -> &mut [f64] {
        &mut self.values
    }

    /// The x of each point along a row.
    pub fn x(&self) -> &[f64] {
        &self.coordinates[X]
    }

    /// The y of each row.
    pub fn y(&self) -> &[f64] {
        &self.coordinates[Y]
    }

    /// The z of each level.
    pub fn z(&self) -> &[f64] {
        &self.coordinates[Z]
    }
}
