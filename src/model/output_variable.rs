//! What is computed for one variable of an output.

use crate::formula::{Expression, Formula, Ranges, Stagger, Uses, Variable};
use crate::grid::{Grid, Partition, X, Y, Z};
use crate::real::Precision;

/// A field, a definition or a built-in diagnostic, at the points where it is written.
#[derive(Clone, Debug)]
pub(crate) struct Quantity {
    pub name: String,
    pub long_name: Option<String>,
    pub units: Option<String>,
    pub points: Stagger,
    pub formula: Formula,
}

/// What an output keeps of one axis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Selection {
    Whole,
    /// The point nearest to this coordinate.
    Slice(f64),
    Mean,
}

#[derive(Debug)]
pub(crate) struct OutputVariable {
    pub quantity: Quantity,
    pub selections: [Selection; 3],
    pub is_time_mean: bool,
    /// The set and the count of the particles that it is taken at, if any. They lie along x.
    pub particles: Option<(usize, usize)>,
}

impl OutputVariable {
    pub fn at_particles(quantity: Quantity, set: usize, count: usize) -> Self {
        let selections = [Selection::Whole, Selection::Slice(0.0), Selection::Slice(0.0)];
        Self { quantity, selections, is_time_mean: false, particles: Some((set, count)) }
    }

    /// The points that are read.
    pub fn ranges(&self, grid: &Grid) -> Ranges {
        if let Some((_, count)) = self.particles {
            return [0..=count - 1, 0..=0, 0..=0];
        }
        let mut ranges = grid.ranges(self.quantity.points);
        for axis in [X, Y, Z] {
            if let Selection::Slice(coordinate) = self.selections[axis] {
                let index = grid.nearest(self.quantity.points, axis, coordinate);
                ranges[axis] = index..=index;
            }
        }
        ranges
    }

    pub fn is_summed_along(&self, axis: usize) -> bool {
        self.selections[axis] == Selection::Mean
    }

    /// The precision of its results. A mean has more digits than the fields that it is taken of.
    pub fn precision(&self, of_fields: Precision) -> Precision {
        if self.selections.contains(&Selection::Mean) { Precision::F64 } else { of_fields }
    }

    /// Whether it is a mean of a weighted sum of tracers, in f32. Their rounding errors then count
    /// too, so that an inventory is right to better than the last digit of each cell.
    pub fn counts_rounding_errors(&self, fields: usize, precision: Precision) -> bool {
        let Quantity { points, formula, .. } = &self.quantity;
        self.precision(precision) != precision
            && *points == [false; 3]
            && formula.expression.uses() == Uses::TRACERS
            && formula.expression.linear_coefficients(fields).is_some()
    }

    /// How many values there are along x, y and z.
    pub fn shape(&self, grid: &Grid) -> [usize; 3] {
        let extent =
            self.particles.map_or(grid.extent(self.quantity.points), |(_, count)| [count; 3]);
        [X, Y, Z]
            .map(|axis| if self.selections[axis] == Selection::Whole { extent[axis] } else { 1 })
    }

    pub fn length(&self, grid: &Grid) -> usize {
        self.shape(grid).iter().product()
    }

    pub fn partition(&self, grid: &Grid) -> Partition {
        if self.particles.is_some() || self.is_summed_along(Z) {
            return Partition::Summed(self.length(grid));
        }
        let ([nx, ny, _], [_, _, levels]) = (self.shape(grid), self.ranges(grid));
        Partition::Stacked { levels, plane: nx * ny }
    }

    /// Whether it has no value in the solid, and its means are over the fluid.
    pub fn is_masked(&self, grid: &Grid) -> bool {
        grid.solid.is_some()
            && self.particles.is_none()
            && self.quantity.formula.expression.uses().any_of(Uses::STATE)
    }

    /// The quantity times its share of each mean, so that a backend only has to add.
    pub fn summand(&self, grid: &Grid) -> Expression {
        let (value, share) = (&self.quantity.formula.expression, Variable::FluidShare);
        match (self.is_masked(grid), self.selections.contains(&Selection::Mean)) {
            (false, _) => self.weighted(grid, value),
            (true, false) => value.only_if(share, f64::NAN),
            (true, true) => self.weighted(grid, &(value * share).only_if(share, 0.0)),
        }
    }

    /// `value` times the share of its control volume in each mean over the box.
    pub fn weighted(&self, grid: &Grid, value: &Expression) -> Expression {
        let one = Expression::from(1.0);
        let share = |axis: usize| {
            let width = Expression::from(Variable::Spacing(axis)) / grid.length(axis);
            let walls = [false, true]
                .into_iter()
                .filter(|_| self.quantity.points[axis] && grid.bounded[axis]);
            width
                * (&one - walls.map(|high| one.on_wall(axis, high, 0.0)).sum::<Expression>() / 2.0)
        };
        let averaged = [X, Y, Z].into_iter().filter(|axis| self.is_summed_along(*axis));
        averaged.fold(value.clone(), |product, axis| product * share(axis))
    }
}
