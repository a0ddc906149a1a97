//! The flux through the seam of a periodic z. `src/dynamics/columns.rs` gives the method, and
//! `kernels/seam.cu` is the CUDA twin.

use super::flow::Flow;
use super::tridiagonal::{COLUMNS_A_TASK, eigenvalues};
use crate::error::Result;
use crate::grid::{Grid, Z};
use crate::real::Real;

/// ρ for each column of the spectrum, or nothing if z has lids.
pub(super) fn decay_ratios(grid: &Grid) -> Vec<f64> {
    let ratio = |eigenvalue: f64| {
        let half = 0.5 * eigenvalue * grid.spacing(Z).powi(2);
        1.0 / (1.0 + half + (half * (2.0 + half)).sqrt())
    };
    if grid.bounded[Z] { Vec::new() } else { eigenvalues(grid).into_iter().map(ratio).collect() }
}

/// `sides` has the slab's right-hand sides, in [z][column] order.
pub(super) fn cut<T: Real>(flow: &Flow<T>, ratios: &[f64], sides: &mut [T]) -> Result<()> {
    let (own, n, columns) = (flow.layout.slab.own(), flow.layout.size[Z], ratios.len());
    let tasks = ratios.chunks(COLUMNS_A_TASK).enumerate();
    let parts = flow.threads.map(tasks, &mut (), |(), (task, ratios)| {
        // ρᵏ, Σ ρᵏ rₖ, Σ ρ⁻ᵏ rₖ by Horner's rule, and the sum of the mean mode.
        let mut sums: Vec<_> =
            ratios.iter().map(|ratio| [ratio.powi(own.start as i32), 0.0, 0.0, 0.0]).collect();
        for (k, level) in own.clone().zip(sides.chunks(columns)) {
            let weight = (n as f64 - 1.0 - 2.0 * k as f64) / (2.0 * n as f64);
            for ((sums, ratio), side) in
                sums.iter_mut().zip(ratios).zip(&level[task * COLUMNS_A_TASK..])
            {
                let ([power, rising, falling, mean], side): (_, f64) = (*sums, (*side).into());
                *sums = [
                    power * ratio,
                    rising + power * side,
                    falling * ratio + side,
                    mean + weight * side,
                ];
            }
        }
        let flux = |([_, rising, falling, mean], &ratio): ([f64; 4], &f64)| match ratio {
            1.0 => mean,
            _ => {
                ratio * (falling * ratio.powi((n - own.end) as i32) - rising)
                    / ((1.0 + ratio) * (n as f64 * ratio.ln()).exp_m1())
            }
        };
        sums.into_iter().zip(ratios).map(flux).collect::<Vec<f64>>()
    });
    let mut fluxes = parts.concat();
    flow.ranks.total(&mut fluxes)?;
    for (k, sign) in [(0, -1.0), (n - 1, 1.0)].into_iter().filter(|(k, _)| own.contains(k)) {
        let level = sides[(k - own.start) * columns..].iter_mut();
        level.zip(&fluxes).for_each(|(side, flux)| *side += T::of(sign * flux));
    }
    Ok(())
}
