//! Estimates the stability rates on a few rows of the initial state, for `check`. It runs the
//! auxiliary passes only as far as those rows need, so it is no twin of the backends.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use super::initial::InitialState;
use crate::discretisation::{AuxiliaryPass, DiscreteModel};
use crate::error::{Error, Result};
use crate::formula::{Array, Evaluator, Input, Inputs, Routine, Row};
use crate::grid::{X, Y, Z};
use crate::lowering::{Filling, Surroundings, evenly_spaced};

const SAMPLED_LEVELS: usize = 64;
const SAMPLED_ROWS: usize = 3;
/// How many layers of a vertical integral are sampled.
const SAMPLED_LAYERS: usize = 8;

type Values = Rc<Vec<f64>>;

struct OnDemand<'a> {
    model: &'a DiscreteModel,
    initial: &'a InitialState<'a>,
    surroundings: Surroundings<'a>,
    rows: RefCell<HashMap<(Array, usize, usize), Values>>,
    /// The means so far, by their place in the lookup table.
    means: RefCell<HashMap<usize, f64>>,
    failure: RefCell<Option<Error>>,
}

pub(super) fn max_rates(
    model: &DiscreteModel,
    initial: &InitialState,
    start: f64,
) -> Result<Vec<f64>> {
    let Some(routine) = &model.routines.max_rates else { return Ok(Vec::new()) };
    let (grid, lookup_table) = (&model.grid, &model.routines.lookup_table);
    let mut values = lookup_table.tabulate(grid);
    lookup_table.regridded.iter().for_each(|part| part.fill(grid, start, &mut values));
    lookup_table.update(grid, start, &mut values);
    let inputs = OnDemand {
        model,
        initial,
        surroundings: Surroundings { lookup_table: &values, ..Surroundings::new(grid, start) },
        rows: RefCell::default(),
        means: RefCell::default(),
        failure: RefCell::default(),
    };
    let mut largest = vec![0.0; routine.results.len()];
    for k in evenly_spaced(grid.size[Z], SAMPLED_LEVELS) {
        for j in evenly_spaced(grid.size[Y], SAMPLED_ROWS) {
            let evaluator = inputs.run(routine, j, k);
            for (kind, largest) in largest.iter_mut().enumerate() {
                *largest = evaluator.result(routine, kind).iter().copied().fold(*largest, f64::max);
            }
        }
        inputs.rows.borrow_mut().retain(|(_, _, level), _| level + 1 >= k);
    }
    inputs.failure.take().map_or(Ok(largest), Err)
}

impl OnDemand<'_> {
    fn run(&self, routine: &Routine, j: usize, k: usize) -> Evaluator {
        let mut evaluator = Evaluator::default();
        evaluator.run(routine, &Row::new(0..self.model.grid.size[X], j, k), self);
        evaluator
    }

    fn row(&self, array: Array, j: usize, k: usize) -> Values {
        if let Some(known) = self.rows.borrow().get(&(array, j, k)) {
            return known.clone();
        }
        let values = match array {
            Array::State(field) => (self.initial.part(field, k..k + 1, j..j + 1))
                .map_err(|error| self.failure.replace(Some(error)))
                .ok(),
            Array::Mask => {
                let grid = &self.model.grid;
                Some(
                    (0..grid.size[X]).map(|i| grid.is_open([false; 3], [i, j, k]).into()).collect(),
                )
            }
            Array::Auxiliary(number) => {
                self.model.routines.passes.iter().rev().find_map(|pass| match pass {
                    AuxiliaryPass::Store { first, filling, routine }
                        if *first <= number && filling.is_integral() =>
                    {
                        let k = if *filling == Filling::Integral { k } else { 0 };
                        Some(self.integral(routine, number - first, j, k))
                    }
                    AuxiliaryPass::Store { first, routine, .. } if *first <= number => {
                        Some(self.run(routine, j, k).result(routine, number - first).to_vec())
                    }
                    _ => None,
                })
            }
        };
        let values = Rc::new(values.unwrap_or_else(|| vec![0.0; self.model.grid.size[X]]));
        self.rows.borrow_mut().insert((array, j, k), values.clone());
        values
    }

    /// A vertical integral, from a sample of the levels above.
    fn integral(&self, routine: &Routine, result: usize, j: usize, k: usize) -> Vec<f64> {
        let (above, mut sums) =
            (self.model.grid.size[Z] - k - 1, vec![0.0; self.model.grid.size[X]]);
        let sampled = evenly_spaced(above, SAMPLED_LAYERS);
        let layers = sampled.iter().map(|up| (k + 1 + up, above as f64 / sampled.len() as f64));
        for (level, weight) in layers.chain([(k, 0.5)]) {
            let evaluator = self.run(routine, j, level);
            let parts = evaluator.result(routine, result);
            sums.iter_mut().zip(parts).for_each(|(sum, part)| *sum += weight * part);
        }
        sums
    }

    /// A level's mean, estimated from one row.
    fn mean(&self, place: usize, k: usize) -> f64 {
        if let Some(known) = self.means.borrow().get(&(place + k)) {
            return *known;
        }
        let [nx, ny, _] = self.model.grid.size;
        let sum = self.model.routines.passes.iter().find_map(|pass| match pass {
            AuxiliaryPass::Mean { start, routine, .. } if *start == place => {
                Some(self.run(routine, ny / 2, k).result(routine, 0).iter().sum())
            }
            _ => None,
        });
        *self.means.borrow_mut().entry(place + k).or_insert(sum.unwrap_or(0.0) / nx as f64)
    }

    /// The nearest index within the grid. That is close enough to a mirror image.
    fn within(&self, axis: usize, index: isize) -> usize {
        let (grid, cells) = (&self.model.grid, self.model.grid.size[axis] as isize);
        (if grid.bounded[axis] { index.clamp(0, cells - 1) } else { index.rem_euclid(cells) })
            as usize
    }
}

impl Inputs for OnDemand<'_> {
    fn read(&self, input: Input, row: &Row, values: &mut [f64]) -> Option<f64> {
        match input {
            Input::Load { array, offset, last } => {
                let j = self.within(Y, row.index(Y) + offset[Y] as isize);
                let whole = self.row(
                    array,
                    j,
                    self.model.grid.level_near(row.index(Z) + offset[Z] as isize, last),
                );
                for (value, i) in values.iter_mut().zip(row.indices()) {
                    *value = whole[self.within(X, i + offset[X] as isize)];
                }
                None
            }
            Input::LevelReference { array, up, last } => {
                let [i, j, k] = self.model.grid.level_reference(row.level(up, last));
                Some(self.row(array, j, k)[i])
            }
            Input::Mean { start, up, last } => Some(self.mean(start, row.level(up, last))),
            _ => self.surroundings.read(input, row, values),
        }
    }
}
