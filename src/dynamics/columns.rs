//! The tridiagonal solve along z, for every column of the spectrum and across the ranks.
//!
//! For a mode on which the horizontal Laplacian is −λ, with the right-hand side r:
//!
//! ```text
//! (φₖ − φₖ₋₁)/Δzᶠₖ + (φₖ − φₖ₊₁)/Δzᶠₖ₊₁ + λ Δzᶜₖ φₖ = rₖ
//! ```
//!
//! A term that would cross a lid is left out. The Thomas algorithm solves this in two sweeps. Each
//! sweep carries one value a column into a slab and one out, and what comes out is linear in what
//! went in. So the slabs can be joined exactly, by a small system in those values alone.
//!
//! If z is periodic, the terms that join its n levels across the seam are ±s, with s = (φ₀ − φₙ₋₁)/Δz.
//! The periodic Green's function gives s from r beforehand, and what is left is the system between lids:
//!
//! ```text
//! s = ρ Σ (ρᵏ − ρⁿ⁻¹⁻ᵏ) rₖ / ((1 + ρ)(1 − ρⁿ))        ρ + 1/ρ = 2 + λ Δz²,  ρ ≤ 1
//! ```
//!
//! For the mean mode, with ρ = 1, that is Σ (n − 1 − 2k) rₖ / 2n.

use super::kernels::Kernels;
use crate::error::Result;

/// Replaces each right-hand side in the spectrum by its solution.
pub(super) fn solve(k: &mut impl Kernels) -> Result<()> {
    if !k.ranks().is_alone() {
        k.reduce_slab()?;
        // Each rank now takes a share of the columns, with their values from every slab.
        k.all_to_all()?;
        k.solve_reduced_system()?;
        k.all_to_all()?;
    }
    k.sweep_columns()
}
