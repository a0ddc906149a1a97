//! Reads, on the host, the inputs of formulas that do not come from the solution.

use crate::formula::{Array, Input, Inputs, RandomKey, Row};
use crate::grid::{Grid, X, Y, Z};

pub(crate) struct Surroundings<'a> {
    pub grid: &'a Grid,
    pub time: f64,
    pub random: RandomKey,
    pub lookup_table: &'a [f64],
}

impl<'a> Surroundings<'a> {
    pub fn new(grid: &'a Grid, time: f64) -> Self {
        Self { grid, time, random: RandomKey::default(), lookup_table: &[] }
    }
}

impl Surroundings<'_> {
    /// The value at the first cell of `row`. What comes from the solution is NaN.
    #[inline(always)]
    fn at_first(&self, input: Input, row: &Row) -> f64 {
        match input {
            Input::Time => self.time,
            Input::Coordinate { axis, halves } => {
                self.grid.position(axis, 2 * row.index(axis) + halves as isize)
            }
            Input::Thickness { halves } => {
                self.grid.thickness_around(2 * row.index(Z) + halves as isize)
            }
            Input::Random { distribution, call } => {
                let [i, j, k] = row.first;
                self.random.draw(distribution, [i as u32, j as u32, k as u32], call)
            }
            Input::Profile { start, axis } => {
                self.lookup_table[start.wrapping_add_signed(axis.map_or(0, |axis| row.index(axis)))]
            }
            Input::Plane { start, strides: [x, y, z] } => {
                let k = row.level(0, self.grid.size[Z] - 1);
                self.lookup_table
                    [start + row.index(X) as usize * x + row.index(Y) as usize * y + k * z]
            }
            Input::Regridded { start, strides } => {
                let index = |axis: usize| row.index(axis).clamp(0, self.grid.size[axis] as isize);
                let offsets = [X, Y, Z].map(|axis| index(axis) as usize * strides[axis]);
                self.lookup_table[start + offsets.iter().sum::<usize>()]
            }
            Input::Mean { start, up, last } => {
                self.lookup_table[start + self.grid.level_near(row.index(Z) + up as isize, last)]
            }
            Input::Load { array: Array::Mask, offset, .. } => self
                .grid
                .is_fluid([X, Y, Z].map(|axis| row.index(axis) + offset[axis] as isize))
                .into(),
            Input::BottomHeight { offset: [east, north] } => {
                self.grid.bottom_height(row.index(X) + east as isize, row.index(Y) + north as isize)
            }
            Input::Load { .. }
            | Input::LevelReference { .. }
            | Input::Particle(_)
            | Input::Crowd
            | Input::Slope { .. }
            | Input::InCell(_)
            | Input::Probe { .. } => f64::NAN,
        }
    }
}

impl Inputs for Surroundings<'_> {
    fn read(&self, input: Input, row: &Row, values: &mut [f64]) -> Option<f64> {
        let varies = match input {
            Input::Profile { start, axis: Some(axis) } if axis == row.axis => {
                let first = start.wrapping_add_signed(row.index(axis));
                values.copy_from_slice(&self.lookup_table[first..][..values.len()]);
                return None;
            }
            Input::Coordinate { axis, .. } => axis == row.axis,
            Input::Regridded { strides, .. } => strides[row.axis] != 0,
            Input::Thickness { .. } | Input::Mean { .. } => row.axis == Z,
            _ => matches!(
                input,
                Input::Random { .. }
                    | Input::Plane { .. }
                    | Input::Load { .. }
                    | Input::BottomHeight { .. }
            ),
        };
        if !varies {
            return Some(self.at_first(input, row));
        }
        for (value, index) in values.iter_mut().zip(row.indices()) {
            *value = self.at_first(input, &row.cell(index));
        }
        None
    }
}
