//! The vectors of the iteration over topography, which have a value in f64 for each boundary cell.

use super::kernels::Kernels;
use crate::discretisation::DiscreteModel;
use crate::error::Result;

/// How many solves are remembered, to start the next one from.
pub(crate) const REMEMBERED: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Vector {
    Sources,
    Residual,
    FirstResidual,
    Potential,
    Leak,
    /// The direction in which the sources change, and what that takes off the residual.
    Direction,
    Effect,
    /// The sources of an earlier solve, and what they took off its residual.
    PastSources(usize),
    PastEffect(usize),
}

impl Vector {
    pub const COUNT: usize = 7 + 2 * REMEMBERED;

    /// Its place among all the vectors.
    pub fn number(self) -> usize {
        match self {
            Self::Sources => 0,
            Self::Residual => 1,
            Self::FirstResidual => 2,
            Self::Potential => 3,
            Self::Leak => 4,
            Self::Direction => 5,
            Self::Effect => 6,
            Self::PastSources(slot) => 7 + slot,
            Self::PastEffect(slot) => 7 + REMEMBERED + slot,
        }
    }
}

/// The operations that a backend supplies on them. `kernels/boundary.cu` and `src/cpu/boundary.rs` do.
pub(crate) trait VectorKernels {
    /// Sets `values` to the φ of the last solve, and `leak` to the flow Kφ that it would drive out of
    /// each cell through the solid.
    fn gather_potential(&mut self, values: Vector, leak: Vector) -> Result<()>;
    /// target = keep × target + factor × source. With a `keep` of 0, the target is not read.
    fn add_multiple(
        &mut self,
        target: Vector,
        keep: f64,
        source: Vector,
        factor: f64,
    ) -> Result<()>;
    fn subtract_from_basins(&mut self, vector: Vector, amounts: &[f64]) -> Result<()>;
    /// For each chunk of the cells: the vector's sum, its largest |value|/Δz, and its product with
    /// each of up to `REMEMBERED` others.
    fn chunk_products(&mut self, vector: Vector, others: &[Vector]) -> Result<Vec<f64>>;
    fn read_vector(&mut self, vector: Vector) -> Result<Vec<f64>>;
    fn load_vector(&mut self, vector: Vector, values: &[f64]) -> Result<()>;
}

pub(super) fn copy(k: &mut impl Kernels, target: Vector, source: Vector) -> Result<()> {
    k.add_multiple(target, 0.0, source, 1.0)
}

pub(super) fn add(k: &mut impl Kernels, target: Vector, source: Vector, factor: f64) -> Result<()> {
    k.add_multiple(target, 1.0, source, factor)
}

/// What is found of a vector over all the ranks.
pub(super) struct Products {
    /// The largest |value|/Δz, which is infinite if any value is not finite.
    pub largest: f64,
    /// Its mean in each basin.
    pub means: Vec<f64>,
    /// Its product with each of the others.
    pub dots: Vec<f64>,
}

pub(super) fn products(
    k: &mut impl Kernels,
    model: &DiscreteModel,
    vector: Vector,
    others: &[Vector],
) -> Result<Products> {
    let (boundary, basins) =
        (model.boundary(), model.grid.solid.as_ref().map_or(0, |solid| solid.basins));
    // Each rank has a place for its own largest value, so that one sum serves for all.
    let mut totals = vec![0.0; 2 * basins + others.len() + model.slab.ranks];
    let parts = k.chunk_products(vector, others)?;
    for (chunk, part) in boundary.chunks.iter().zip(parts.chunks(2 + others.len())) {
        let (sums, rest) = totals.split_at_mut(2 * basins);
        let ((dots, largest), basin) = (rest.split_at_mut(others.len()), boundary.basin_of(chunk));
        sums[2 * basin] += part[0];
        sums[2 * basin + 1] += chunk.len() as f64;
        let own = if part[0].is_finite() { part[1] } else { f64::INFINITY };
        largest[model.slab.rank] = own.max(largest[model.slab.rank]);
        dots.iter_mut().zip(&part[2..]).for_each(|(sum, term)| *sum += term);
    }
    k.ranks().total(&mut totals)?;
    let (sums, rest) = totals.split_at(2 * basins);
    let (dots, largest) = rest.split_at(others.len());
    Ok(Products {
        largest: largest.iter().copied().fold(0.0, f64::max),
        means: sums.chunks(2).map(|pair| pair[0] / pair[1]).collect(),
        dots: dots.to_vec(),
    })
}

pub(super) fn dot<const N: usize>(
    k: &mut impl Kernels,
    model: &DiscreteModel,
    vector: Vector,
    others: [Vector; N],
) -> Result<[f64; N]> {
    let dots = products(k, model, vector, &others)?.dots;
    Ok(std::array::from_fn(|n| dots[n]))
}
