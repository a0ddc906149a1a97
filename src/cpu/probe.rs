//! Finds particles on the grid, and interpolates to them. `kernels/probe.cuh` is the CUDA twin.

use super::flow::Flow;
use super::passes::FlowInputs;
use crate::formula::{Array, Input, Inputs, Row, Stagger};
use crate::grid::{Grid, X, Y, Z};
use crate::real::Real;

/// The two points around a particle along one axis, and the weight of the higher.
#[derive(Clone, Copy)]
struct Bracket {
    indices: [isize; 2],
    weight: f64,
    /// How much the weight rises in a metre.
    slope: f64,
}

impl Bracket {
    /// For a bracket of evenly spaced faces, that of the centres.
    fn among_centers(self) -> Self {
        let is_low = self.weight < 0.5;
        Self {
            indices: self.indices.map(|index| index - isize::from(is_low)),
            weight: self.weight + if is_low { 0.5 } else { -0.5 },
            slope: self.slope,
        }
    }
}

/// A particle's brackets along each axis, among the centres and among the faces.
#[derive(Clone, Copy)]
pub(super) struct Whereabouts([[Bracket; 2]; 3]);

impl Whereabouts {
    /// No position can give an index outside the grid and its halo. One that is not finite gives none.
    fn new(grid: &Grid, z_faces: &[f64], position: [f64; 3]) -> Option<Self> {
        let sideways = |axis: usize| {
            let cells = (position[axis] - grid.bounds[axis][0]) / grid.spacing(axis);
            let cell = (cells as isize).clamp(0, grid.size[axis] as isize - 1);
            let (weight, slope) = (cells - cell as f64, 1.0 / grid.spacing(axis));
            let faces = Bracket { indices: [cell, cell + 1], weight, slope };
            [faces.among_centers(), faces]
        };
        let (z, top) = (position[Z], grid.size[Z] - 1);
        let k = z_faces[1..=top].partition_point(|face| *face <= z);
        let center = |k: usize| 0.5 * (z_faces[k] + z_faces[k + 1]);
        let between = |indices: [usize; 2], [from, to]: [f64; 2]| Bracket {
            indices: indices.map(|index| index as isize),
            weight: if to > from { (z - from) / (to - from) } else { 0.0 },
            slope: if to > from { 1.0 / (to - from) } else { 0.0 },
        };
        let faces = between([k, k + 1], [z_faces[k], z_faces[k + 1]]);
        let [low, high] =
            if z < center(k) { [k.saturating_sub(1), k] } else { [k, (k + 1).min(top)] };
        let upward = match grid.bounded[Z] {
            true => [between([low, high], [center(low), center(high)]), faces],
            false => [faces.among_centers(), faces],
        };
        let is_finite = position.iter().all(|part| part.is_finite());
        is_finite.then(|| Self([sideways(X), sideways(Y), upward]))
    }

    pub fn cell(&self) -> [usize; 3] {
        self.0.map(|[_, faces]| faces.indices[0] as usize)
    }

    fn in_cell<T: Real>(&self, inputs: &FlowInputs<T>, array: Array) -> f64 {
        let ([i, j, k], strides) = (self.cell(), inputs.layout.strides);
        inputs.level(array, k, (i * strides[X] + j * strides[Y]) as isize)[0].into()
    }

    /// The interpolated value, or its derivative `along` an axis.
    fn interpolate<T: Real>(
        &self,
        inputs: &FlowInputs<T>,
        array: Array,
        points: Stagger,
        along: Option<usize>,
    ) -> f64 {
        let blend = |axis: usize, value: &dyn Fn(isize) -> f64| {
            let bracket = self.0[axis][usize::from(points[axis])];
            let [low, high] = bracket.indices.map(value);
            if along == Some(axis) {
                return bracket.slope * (high - low);
            }
            (1.0 - bracket.weight) * low + bracket.weight * high
        };
        let [along_x, along_y, along_z] = inputs.layout.strides.map(|stride| stride as isize);
        let at = |[i, j, k]: [isize; 3]| -> f64 {
            inputs.level(array, k.max(0) as usize, i * along_x + j * along_y + k.min(0) * along_z)
                [0]
            .into()
        };
        let value = |i: isize, j: isize, k: isize| match array {
            // A face touches the fluid if either of its cells is fluid. The top lid has one.
            Array::Mask => {
                let [west, south, below] =
                    [X, Y, Z].map(|axis| [i, j, k][axis] - isize::from(points[axis]));
                let own = [i, j, k.min(inputs.layout.size[Z] as isize - 1)];
                f64::from(at(own) + at([west, south, below.max(0)]) > 0.0)
            }
            _ => at([i, j, k]),
        };
        blend(Z, &|k| blend(Y, &|j| blend(X, &|i| value(i, j, k))))
    }
}

/// Some particles of a set, as the inputs of a routine. They lie along its row.
pub(super) struct Probes<'a, T> {
    flow: FlowInputs<'a, T>,
    /// Each particle's variables, one particle after another.
    values: &'a [f64],
    /// Whether each particle is in the slab. One that is not has no place.
    pub is_own: Vec<bool>,
    pub places: Vec<Option<Whereabouts>>,
    /// How many particles each cell of a field's array holds, if a routine asks.
    pub crowds: &'a [u32],
}

impl<'a, T: Real> Probes<'a, T> {
    pub fn new(flow: &'a Flow<T>, z_faces: &[f64], values: &'a [f64], variables: usize) -> Self {
        let (grid, slab) = (&flow.model.grid, flow.layout.slab);
        let locate = |own: &[f64]| {
            let is_own = slab.owner_of_height(z_faces, own[Z]) == slab.rank;
            (is_own, Whereabouts::new(grid, z_faces, [own[X], own[Y], own[Z]]).filter(|_| is_own))
        };
        let (is_own, places) = values.chunks(variables).map(locate).unzip();
        Self { flow: flow.inputs(), values, is_own, places, crowds: &[] }
    }

    /// Reads a value for each particle. One that is nowhere gets NaN.
    fn each(&self, values: &mut [f64], read: impl Fn(Whereabouts) -> f64) {
        for (value, place) in values.iter_mut().zip(&self.places) {
            *value = place.map_or(f64::NAN, &read);
        }
    }

    pub fn row(&self) -> Row {
        Row::new(0..self.places.len(), 0, 0)
    }
}

impl<T: Real> Inputs for Probes<'_, T> {
    fn read(&self, input: Input, row: &Row, values: &mut [f64]) -> Option<f64> {
        match input {
            Input::Particle(variable) => {
                let particles = self.values.chunks(self.values.len() / self.places.len());
                values.iter_mut().zip(particles).for_each(|(value, own)| *value = own[variable]);
            }
            Input::Crowd => {
                for (value, place) in values.iter_mut().zip(&self.places) {
                    *value = place
                        .map_or(0, |place| self.crowds[self.flow.layout.offset(place.cell())])
                        .into();
                }
            }
            Input::Probe { array, points } => {
                self.each(values, |place| place.interpolate(&self.flow, array, points, None));
            }
            Input::Slope { array, points, axis } => {
                self.each(values, |place| place.interpolate(&self.flow, array, points, Some(axis)));
            }
            Input::InCell(array) => self.each(values, |place| place.in_cell(&self.flow, array)),
            _ => return self.flow.read(input, row, values),
        }
        None
    }
}
