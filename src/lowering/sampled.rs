//! Formulas that hold no field, which the host evaluates by itself.

use super::surroundings::Surroundings;
use super::{Builtins, Lowering, check_tables};
use crate::error::{Result, Span};
use crate::formula::{Evaluator, Expression, Formula, RandomKey, Routine, Row, Stagger};
use crate::grid::{AXIS_NAMES, Grid, Location, X, Y, Z};
use crate::human;

/// About how many points are searched for a formula's extremes.
const SEARCHED_POINTS: usize = 1 << 22;

#[derive(Debug)]
pub(crate) struct Sampled {
    pub expression: Expression,
    pub span: Span,
    points: Stagger,
    routine: Routine,
}

/// A value, and the position where a formula has it.
pub(crate) struct Extreme {
    pub value: f64,
    pub position: String,
}

/// Up to `most` indices below `length`, evenly spread and including both ends.
pub(crate) fn evenly_spaced(length: usize, most: usize) -> Vec<usize> {
    let count = length.min(most.max(2));
    (0..count).map(|n| n * (length - 1) / (count - 1).max(1)).collect()
}

impl Sampled {
    pub fn new(formula: Formula, grid: &Grid, points: Stagger) -> Result<Self> {
        let (sampled, lookups) = Self::unchecked(formula, grid, points)?;
        check_tables(&lookups, grid).map(|_| sampled)
    }

    /// A formula whose tables must have values at the time `start` too.
    pub fn starting_at(start: f64, formula: Formula, grid: &Grid, points: Stagger) -> Result<Self> {
        let (sampled, lookups) = Self::unchecked(formula, grid, points)?;
        let timed = check_tables(&lookups, grid)?;
        timed.iter().try_for_each(|lookup| lookup.check(grid, start, start)).map(|()| sampled)
    }

    /// The formula, and its calls of tables, whose ranges have yet to be checked.
    pub(super) fn unchecked(
        Formula { expression, span }: Formula,
        grid: &Grid,
        points: Stagger,
    ) -> Result<(Self, Vec<(Expression, Stagger)>)> {
        let builtins = Builtins::default();
        let mut lowering = Lowering::new(grid, &builtins);
        let root = lowering.at(&expression, points).map_err(|error| error.at(&span))?;
        let routine = Routine::new(&lowering.graph, &[root], grid.ranges(points), |_| None);
        Ok((Self { expression, span, points, routine }, lowering.lookups))
    }

    /// The values along a row, which may lie past the edges in x and y.
    pub fn row(&self, grid: &Grid, row: &Row, random: RandomKey) -> Vec<f64> {
        self.evaluate(row, &Surroundings { random, ..Surroundings::new(grid, 0.0) })
    }

    pub fn row_at(&self, grid: &Grid, row: &Row, time: f64) -> Vec<f64> {
        self.evaluate(row, &Surroundings::new(grid, time))
    }

    /// The value of a formula of time alone.
    pub fn at_time(&self, grid: &Grid, time: f64) -> f64 {
        self.evaluate(&Row::new(0..1, 0, 0), &Surroundings::new(grid, time))[0]
    }

    fn evaluate(&self, row: &Row, inputs: &Surroundings) -> Vec<f64> {
        Evaluator::default().run(&self.routine, row, inputs).result(&self.routine, 0).to_vec()
    }

    /// The least and the greatest value within the fluid, from a sample if that is large. A NaN
    /// counts as both.
    pub fn extremes(&self, grid: &Grid, time: f64) -> [Extreme; 2] {
        let shape = grid.extent(self.points);
        let [nx, ny, nz] =
            [X, Y, Z].map(|axis| if self.expression.varies_along(axis) { shape[axis] } else { 1 });
        // Only a formula that varies along every axis is searched at the points themselves.
        let counts = |point| [nx, ny, nz] != shape || grid.is_open(self.points, point);
        let most_rows = SEARCHED_POINTS / nx;
        let levels = evenly_spaced(nz, (most_rows / ny).max(most_rows.isqrt()));
        let rows = evenly_spaced(ny, most_rows / levels.len());
        let mut found = [(f64::INFINITY, [0; 3]), (f64::NEG_INFINITY, [0; 3])];
        for (j, k) in levels.iter().flat_map(|k| rows.iter().map(|j| (*j, *k))) {
            let values = self.evaluate(&Row::new(0..nx, j, k), &Surroundings::new(grid, time));
            for (i, value) in values.into_iter().enumerate().filter(|(i, _)| counts([*i, j, k])) {
                if value < found[0].0 || value.is_nan() {
                    found[0] = (value, [i, j, k]);
                }
                if value > found[1].0 || value.is_nan() {
                    found[1] = (value, [i, j, k]);
                }
            }
        }
        found.map(|(value, point)| {
            let along = |axis: usize| {
                let location = Location::along(self.points, axis);
                let coordinate = grid.coordinate(location, axis, point[axis] as isize);
                format!("{} = {}", AXIS_NAMES[axis], human::number(coordinate))
            };
            Extreme { value, position: [X, Y, Z].map(along).join(", ") }
        })
    }
}
