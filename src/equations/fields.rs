//! The fields and their backgrounds as formulas, from which every term is built.

use std::ops::Range;
use std::sync::Arc;

use crate::formula::{Expression, Stagger, Variable};
use crate::grid::{Location, X, Y, Z};
use crate::model::Model;

pub(super) const AXES: [usize; 3] = [X, Y, Z];

#[derive(Clone)]
pub(crate) struct Equations<'a> {
    pub(super) model: &'a Model,
    /// The buoyancy that acts.
    pub(super) buoyancy: Expression,
    /// The eddy viscosity or diffusivity of each field.
    pub(super) eddies: Vec<Expression>,
    /// The part that each closure has in those.
    pub(super) eddies_of_closures: Arc<[Vec<Expression>]>,
    /// The closures that count. With one alone, the fluxes are its own.
    pub(super) closures: Range<usize>,
}

pub(super) fn field(index: usize) -> Expression {
    Variable::Field(index).into()
}

pub(super) fn mirrored(index: usize) -> Expression {
    Variable::Mirrored(index).into()
}

pub(super) fn spacing(axis: usize) -> Expression {
    Variable::Spacing(axis).into()
}

pub(super) fn outward(high: bool) -> i32 {
    if high { 1 } else { -1 }
}

/// Where a field's flux along `axis` lies.
pub(super) fn flux_points(index: usize, axis: usize) -> Stagger {
    let mut points = Location::of(index).stagger();
    points[axis] = !points[axis];
    points
}

impl<'a> Equations<'a> {
    pub fn new(model: &'a Model) -> Self {
        let mut equations = Self {
            model,
            buoyancy: 0.0.into(),
            eddies: Vec::new(),
            eddies_of_closures: Arc::new([]),
            closures: 0..model.physics.closures.len(),
        };
        equations.buoyancy = equations.acting_buoyancy();
        let each = equations.eddy_coefficients();
        let sum =
            |index: usize| each.iter().filter_map(|closure| closure.get(index).cloned()).sum();
        Self {
            eddies: equations.fields().map(sum).collect(),
            eddies_of_closures: each.into(),
            ..equations
        }
    }

    pub(super) fn fields(&self) -> Range<usize> {
        0..self.model.fields.len()
    }

    /// A field's background, evaluated at the field's own points and then averaged like the field.
    pub fn background(&self, index: usize) -> Expression {
        let background = self.model.fields[index].background.as_ref();
        background.map_or(0.0.into(), |known| known.expression.at(Location::of(index).stagger()))
    }

    pub(super) fn total(&self, index: usize) -> Expression {
        field(index) + self.background(index)
    }

    /// ∂(q + Q)/∂xᵢ. The two are differenced apart, so that neither loses digits to the other.
    pub(super) fn total_gradient(&self, index: usize, axis: usize) -> Expression {
        self.gradient(index, axis) + self.background(index).difference(axis)
    }

    /// The part of a vector that points against gravity.
    pub(super) fn upward_part(&self, component: impl Fn(usize) -> Expression) -> Expression {
        let upward = self.model.physics.upward;
        let axes = AXES.into_iter().filter(|axis| upward[*axis] != 0.0);
        axes.map(|axis| component(axis) * upward[axis]).sum()
    }
}
