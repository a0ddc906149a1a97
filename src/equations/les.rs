//! The eddy viscosities and diffusivities of large-eddy simulation, at cell centres.
//!
//! They respond to the gradients of the total flow and tracers, backgrounds included.

use super::fields::{AXES, Equations, spacing};
use crate::formula::{Expression, Kind, Operator, Stagger};
use crate::grid::{Location, W, X, Y, Z};
use crate::model::ClosureKind;

/// The two axes across each kind of edge, and the one along it.
const EDGES: [(usize, usize, usize); 3] = [(X, Y, Z), (X, Z, Y), (Y, Z, X)];

/// The pairs of a symmetric sum, each with the number of times that it occurs.
fn distinct_pairs() -> impl Iterator<Item = (usize, usize, f64)> {
    let pairs = AXES.into_iter().flat_map(|i| AXES.map(|j| (i, j)));
    pairs.filter(|(i, j)| i <= j).map(|(i, j)| (i, j, if i == j { 1.0 } else { 2.0 }))
}

/// Where ∂uᵢ/∂xⱼ lies: at the centre, or on an edge.
fn place(i: usize, j: usize) -> Stagger {
    AXES.map(|axis| (axis == i) != (axis == j))
}

pub(super) fn auxiliary(coefficient: Expression) -> Expression {
    coefficient.within(Kind::Auxiliary { precise: false })
}

impl Equations<'_> {
    /// For each closure, the eddy viscosity or diffusivity of each field, if it has them.
    pub(super) fn eddy_coefficients(&self) -> Vec<Vec<Expression>> {
        let each = self.model.physics.closures.iter().map(|closure| match &closure.kind {
            ClosureKind::Smagorinsky { constant, stratification, prandtl } => {
                let viscosity = auxiliary(self.smagorinsky(*constant, *stratification));
                prandtl.iter().map(|prandtl| &viscosity / *prandtl).collect()
            }
            ClosureKind::MinimumDissipation { constants } => {
                minimum_dissipation(constants, |index, axis| self.total_gradient(index, axis))
            }
            ClosureKind::KEpsilon(closure) => self.k_epsilon_coefficients(*closure),
            ClosureKind::Laplacian { .. } | ClosureKind::Biharmonic { .. } => Vec::new(),
        });
        each.collect()
    }

    /// (CΔ)² √(2S²) √(1 − min(1, Cb N²/S²)), with the two roots taken as one.
    fn smagorinsky(&self, constant: f64, stratification: f64) -> Expression {
        let strain_squared: Expression = distinct_pairs()
            .map(|(i, j, count)| {
                let twice = self.total_gradient(i, j) + self.total_gradient(j, i);
                twice.squared().at(place(i, j)) * (count / 4.0)
            })
            .sum();
        let stable = self.stratification().binary(Operator::Max, 0.0) * stratification;
        let volume = spacing(X) * spacing(Y) * spacing(Z);
        let scale = volume.binary(Operator::Power, 2.0 / 3.0) * (constant.powi(2) * 2.0_f64.sqrt());
        scale * (strain_squared - stable).binary(Operator::Max, 0.0).unary(Operator::Sqrt)
    }
}

/// The filter's width on a face or an edge. In z it is that of the cell above.
fn filter_width(axis: usize) -> Expression {
    spacing(axis).shifted(axis, 1) * 2.0
}

/// hᵢⱼ, the velocity gradient in units of the filter's widths.
fn scaled_gradient(i: usize, j: usize, gradient: Expression) -> Expression {
    if i == j { gradient } else { gradient * (filter_width(j) / filter_width(i)) }
}

/// The anisotropic minimum-dissipation coefficient of each field. docs/numerics.md has the
/// formulas. Each is C δ² max(0, production) / |gradient|².
fn minimum_dissipation(
    constants: &[f64],
    gradient: impl Fn(usize, usize) -> Expression,
) -> Vec<Expression> {
    let h = AXES.map(|i| AXES.map(|j| scaled_gradient(i, j, gradient(i, j))));
    let per_width_squared = AXES.map(|axis| Expression::from(0.25) / spacing(axis).squared());
    let width_squared = Expression::from(3.0) / per_width_squared.into_iter().sum::<Expression>();
    // The quotient is NaN where there is no gradient, and the maximum passes over a NaN.
    let coefficient = |constant: f64, production: Expression, variance: Expression| {
        auxiliary((&width_squared * -constant * production / variance).binary(Operator::Max, 0.0))
    };

    let mean = |i: usize, j: usize| h[i][j].at(place(i, j));
    let strain = |i: usize, j: usize| mean(i, j) + mean(j, i);
    let squares = |i: usize, j: usize| (h[i][j].squared() + h[j][i].squared()).at(place(i, j));

    // The terms of Σ hᵢₐ hⱼₐ Hᵢⱼ, collected by the edges on which they lie. k is the third axis.
    let of_edge = |(i, j, k): (usize, usize, usize)| {
        let cross = (&h[i][j] * &h[j][i]).at(place(i, j));
        (mean(i, i) + mean(j, j)) * (squares(i, j) + cross) + mean(i, k) * mean(j, k) * strain(i, j)
    };
    let production = AXES.map(|i| mean(i, i) * mean(i, i).squared()).into_iter();
    let variance = AXES.map(|i| mean(i, i).squared()).into_iter();
    let viscosity = coefficient(
        constants[X],
        production.chain(EDGES.map(of_edge)).sum(),
        variance.chain(EDGES.map(|(i, j, _)| squares(i, j))).sum(),
    );

    let diffusivity = |tracer: usize| {
        // The quotient does not depend on the scale of e, so half of each width will do.
        let e = AXES.map(|axis| gradient(tracer, axis) * (filter_width(axis) * 0.5));
        let face = |axis| Location::Face(axis).stagger();
        let square = |i: usize| e[i].squared().at(face(i));
        let across = EDGES.map(|(i, j, _)| strain(i, j) * e[i].at(face(i)) * e[j].at(face(j)));
        let production = AXES.map(|i| mean(i, i) * square(i)).into_iter().chain(across);
        coefficient(constants[tracer], production.sum(), AXES.map(square).into_iter().sum())
    };
    let coefficient_of = |index| if index <= W { viscosity.clone() } else { diffusivity(index) };
    (0..constants.len()).map(coefficient_of).collect()
}
