//! Starts a solve over topography from the best blend of the last few (Fischer 1998).
//!
//! The sources σᵢ of an earlier solve took yᵢ off its residual. The blend Σ cᵢ σᵢ minimises
//! |r − Σ cᵢ yᵢ|, so its weights solve (yᵢ·yⱼ) cⱼ = yᵢ·r.

use std::array::from_fn;

use super::kernels::Kernels;
use super::vectors::{REMEMBERED, Vector, add, copy, dot};
use crate::discretisation::DiscreteModel;
use crate::error::Result;
use crate::real::Precision;

#[derive(Default)]
pub(super) struct Guesses {
    /// The slot of the oldest solve. A slot that has held none has zeros.
    oldest: usize,
    /// yᵢ·yⱼ from the oldest solve to the latest, or `None` after the vectors were loaded.
    products: Option<[[f64; REMEMBERED]; REMEMBERED]>,
}

impl Guesses {
    /// The nth of the vectors that a checkpoint holds: the sources by age, and then their effects.
    pub fn vector(&self, nth: usize) -> Vector {
        let slot = (self.oldest + nth) % REMEMBERED;
        if nth < REMEMBERED { Vector::PastSources(slot) } else { Vector::PastEffect(slot) }
    }

    pub fn forget_products(&mut self) {
        self.products = None;
    }

    fn effects(&self) -> [Vector; REMEMBERED] {
        from_fn(|age| self.vector(REMEMBERED + age))
    }

    /// Adds the blend to the sources, and takes its effect off the residual.
    pub fn apply<K: Kernels>(&mut self, k: &mut K, model: &DiscreteModel) -> Result<()> {
        let effects = self.effects();
        let mut products = self.products.unwrap_or_default();
        for age in (0..REMEMBERED).filter(|_| self.products.is_none()) {
            products[age] = dot(k, model, effects[age], effects)?;
        }
        self.products = Some(products);
        // Successive solves are nearly alike. This keeps their weights from amplifying round-off.
        let damping = if K::PRECISION == Precision::F64 { 1e-13 } else { 1e-9 };
        let weights = least_squares(products, dot(k, model, Vector::Residual, effects)?, damping);
        for (age, weight) in weights.into_iter().enumerate().filter(|(_, weight)| *weight != 0.0) {
            add(k, Vector::Sources, self.vector(age), weight)?;
            add(k, Vector::Residual, effects[age], -weight)?;
        }
        Ok(())
    }

    /// Puts the solve that has just ended in the place of the oldest.
    pub fn remember(&mut self, k: &mut impl Kernels, model: &DiscreteModel) -> Result<()> {
        let (sources, effect) = (self.vector(0), self.vector(REMEMBERED));
        copy(k, sources, Vector::Sources)?;
        copy(k, effect, Vector::FirstResidual)?;
        add(k, effect, Vector::Residual, -1.0)?;
        self.oldest = (self.oldest + 1) % REMEMBERED;
        let latest = dot(k, model, effect, self.effects())?;
        self.products = self.products.map(|before| {
            from_fn(|i| {
                from_fn(|j| {
                    if i.max(j) + 1 < REMEMBERED { before[i + 1][j + 1] } else { latest[i.min(j)] }
                })
            })
        });
        Ok(())
    }
}

/// Solves symmetric normal equations by elimination, with the diagonal raised by the share `damping`.
/// An unknown without a positive pivot is 0.
fn least_squares<const N: usize>(
    mut matrix: [[f64; N]; N],
    mut sides: [f64; N],
    damping: f64,
) -> [f64; N] {
    (0..N).for_each(|i| matrix[i][i] *= 1.0 + damping);
    for i in 0..N {
        let (pivot_row, side) = (matrix[i], sides[i]);
        for j in (i + 1..N).filter(|_| pivot_row[i] > 0.0) {
            let factor = pivot_row[j] / pivot_row[i];
            matrix[j].iter_mut().zip(pivot_row).for_each(|(own, other)| *own -= factor * other);
            sides[j] -= factor * side;
        }
    }
    let mut solution = [0.0; N];
    for i in (0..N).rev().filter(|i| matrix[*i][*i] > 0.0) {
        let known: f64 = (i + 1..N).map(|j| matrix[i][j] * solution[j]).sum();
        solution[i] = (sides[i] - known) / matrix[i][i];
    }
    solution
}
