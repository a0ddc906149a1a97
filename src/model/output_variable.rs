//! What is computed for one variable of an output.

use super::selection::{Selection, Wavenumbers};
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

/// What a variable is to a budget.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Role {
    Plain,
    Tendency,
    /// A term of the budget that has this name.
    Term(String),
    /// It is not written. Its change over a window is added to the time mean of this other variable.
    Change(usize),
}

#[derive(Clone, Debug)]
pub(crate) struct OutputVariable {
    pub quantity: Quantity,
    pub selections: [Selection; 3],
    pub is_time_mean: bool,
    /// The set and the count of the particles that it is taken at, if any. They lie along x.
    pub particles: Option<(usize, usize)>,
    pub role: Role,
    /// Whether this is what a backend computes of a variable that the host then finishes.
    pub is_unfinished: bool,
}

impl OutputVariable {
    pub fn at_particles(quantity: Quantity, set: usize, count: usize) -> Self {
        let selections = [Selection::Whole, Selection::Slice(0.0), Selection::Slice(0.0)];
        Self { selections, particles: Some((set, count)), ..Self::whole(quantity) }
    }

    pub fn whole(quantity: Quantity) -> Self {
        let selections = [Selection::Whole; 3];
        Self {
            quantity,
            selections,
            is_time_mean: false,
            particles: None,
            role: Role::Plain,
            is_unfinished: false,
        }
    }

    /// The variable that a backend computes. Its only extreme is the maximum. The host makes the
    /// extremes over ranks, strides and spectra from that, and keeps their time means.
    pub fn as_sampled(&self) -> Self {
        let is_native = |it: &Selection| {
            matches!(it, Selection::Whole | Selection::Slice(_)) || it.is_weighted()
        };
        let mut sampled =
            Self { is_unfinished: !self.selections.iter().all(is_native), ..self.clone() };
        if !sampled.is_unfinished {
            return sampled;
        }
        (sampled.is_time_mean, sampled.selections) = (
            false,
            self.selections.map(|selection| match selection {
                Selection::Min => Selection::Max,
                Selection::Stride(_) | Selection::Spectrum => Selection::Whole,
                Selection::Mean if self.is_spectrum() => Selection::Whole,
                other => other,
            }),
        );
        if self.selections.contains(&Selection::Min) {
            sampled.quantity.formula.expression = -self.quantity.formula.expression.clone();
        }
        sampled
    }

    /// The variable whose sums it adds to, if it has this `number` itself.
    pub fn owner_of_sums(&self, number: usize) -> usize {
        if let Role::Change(owner) = self.role { owner } else { number }
    }

    pub fn is_spectrum(&self) -> bool {
        self.selections.contains(&Selection::Spectrum)
    }

    /// Whether `axis` is one of its dimensions.
    pub fn keeps(&self, axis: usize) -> bool {
        match self.selections[axis] {
            Selection::Whole | Selection::Stride(_) => true,
            Selection::Spectrum => !self.selections[..axis].contains(&Selection::Spectrum),
            _ => false,
        }
    }

    pub fn stride(&self, axis: usize) -> usize {
        if let Selection::Stride(stride) = self.selections[axis] { stride } else { 1 }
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

    pub fn is_reduced_along(&self, axis: usize) -> bool {
        self.selections[axis].is_reduction()
    }

    fn is_weighted(&self) -> bool {
        self.selections.iter().any(|selection| selection.is_weighted())
    }

    /// The precision of its results. A mean has more digits than the fields that it is taken of.
    pub fn precision(&self, of_fields: Precision) -> Precision {
        if self.is_weighted() { Precision::F64 } else { of_fields }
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
        [X, Y, Z].map(|axis| match self.selections[axis] {
            _ if !self.keeps(axis) => 1,
            Selection::Spectrum => Wavenumbers::new(grid, self.selections).count(),
            _ => extent[axis].div_ceil(self.stride(axis)),
        })
    }

    pub fn length(&self, grid: &Grid) -> usize {
        self.shape(grid).iter().product()
    }

    pub fn partition(&self, grid: &Grid) -> Partition {
        if self.particles.is_some()
            || self.is_reduced_along(Z)
            || self.selections[Z] == Selection::Spectrum
        {
            return Partition::Summed(self.length(grid));
        }
        let ([nx, ny, _], [_, _, levels]) = (self.shape(grid), self.ranges(grid));
        Partition::Stacked { levels, stride: self.stride(Z), plane: nx * ny }
    }

    /// Whether it has no value in the solid, and its means are over the fluid.
    pub fn is_masked(&self, grid: &Grid) -> bool {
        grid.solid.is_some()
            && self.particles.is_none()
            && (self.role != Role::Plain
                || self.quantity.formula.expression.uses().any_of(Uses::STATE))
    }

    /// The quantity times its share of each mean, so that a backend only has to add.
    pub fn summand(&self, grid: &Grid) -> Expression {
        let (value, share) = (&self.quantity.formula.expression, Variable::FluidShare);
        match (self.is_masked(grid), self.is_weighted()) {
            (false, _) => self.weighted(grid, value),
            (true, false) => value.only_if(share, f64::NAN),
            (true, true) => self.weighted(grid, &(value * share).only_if(share, 0.0)),
        }
    }

    /// `value` times the width of its control volume in each integral, or its share in each mean over the box.
    pub fn weighted(&self, grid: &Grid, value: &Expression) -> Expression {
        let one = Expression::from(1.0);
        let share = |axis: usize| {
            let whole =
                if self.selections[axis] == Selection::Mean { grid.length(axis) } else { 1.0 };
            let width = Expression::from(Variable::Spacing(axis)) / whole;
            let walls = [false, true]
                .into_iter()
                .filter(|_| self.quantity.points[axis] && grid.bounded[axis]);
            width
                * (&one - walls.map(|high| one.on_wall(axis, high, 0.0)).sum::<Expression>() / 2.0)
        };
        let averaged = [X, Y, Z].into_iter().filter(|axis| self.selections[*axis].is_weighted());
        averaged.fold(value.clone(), |product, axis| product * share(axis))
    }
}
