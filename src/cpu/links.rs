//! Joins the tridiagonal solves of the slabs into one. `kernels/links.cu` is the CUDA twin.
//!
//! Each sweep of the Thomas algorithm carries one value a column into a slab, and one out. What
//! comes out is linear in what went in. So each rank first finds what would come out if nothing went
//! in. Each then takes a share of the columns, and chains those values over all the slabs. What truly
//! goes in is sent back, and the slab's sweeps start from it.
//!
//! The solution at the top lid is also found once, by the chain, and goes into the top slab from above.
//! For long waves it magnifies round-off, so a second copy would tear that slab from the rest.

use rayon::prelude::*;

use super::tridiagonal::{self, COLUMNS_A_TASK, coupling};
use crate::error::Result;
use crate::model::{Grid, Slab, Z};
use crate::ranks::Ranks;
use crate::real::Real;

/// For one column of a slab, swept upward as far as some level.
#[derive(Clone, Copy)]
struct Sweep<T> {
    /// What the upward sweep carries on.
    rising: T,
    /// What the downward sweep would leave at the bottom, if nothing came into it from above.
    falling: T,
    /// The share of that which would reach the bottom.
    transmission: T,
}

impl<T: Real> Sweep<T> {
    fn entered_by(rising: T) -> Self {
        Self { rising, falling: T::zero(), transmission: T::one() }
    }

    #[inline(always)]
    fn add_level(&mut self, value: T, [lower, upper]: [T; 2], reciprocal_pivot: T) {
        self.rising = (value + lower * self.rising) * reciprocal_pivot;
        // The level at the lid passes on what it is given.
        if upper > T::zero() {
            self.falling += self.transmission * self.rising;
            self.transmission = self.transmission * (upper * reciprocal_pivot);
        }
    }
}

fn couplings<T: Real>(grid: &Grid, k: usize) -> [T; 2] {
    [k, k + 1].map(|face| T::of(coupling(grid, face)))
}

pub(super) struct Links<T> {
    slab: Slab,
    /// For each slab, and each column of this rank's share: the sweep of a 1 that comes from below.
    responses: Vec<Sweep<T>>,
    /// The rising and the falling value of each column of this slab.
    own: Vec<[T; 2]>,
    /// The same, laid out as the responses.
    shared: Vec<[T; 2]>,
}

impl<T: Real> Links<T> {
    pub fn new(grid: &Grid, slab: Slab) -> Self {
        let mut eigenvalues = tridiagonal::eigenvalues(grid);
        let share = eigenvalues.len().div_ceil(slab.ranks);
        eigenvalues.resize(share * slab.ranks, 1.0);
        let mut responses = vec![Sweep::entered_by(T::one()); eigenvalues.len()];
        tridiagonal::each_level(
            grid,
            &eigenvalues[slab.rank * share..][..share],
            grid.size[Z],
            |k, pivots| {
                let (sweeps, couplings) =
                    (&mut responses[slab.owner(k) * share..], couplings(grid, k));
                sweeps
                    .iter_mut()
                    .zip(pivots)
                    .for_each(|(sweep, pivot)| sweep.add_level(T::zero(), couplings, *pivot));
            },
        );
        let [own, shared] = [(); 2].map(|()| vec![[T::zero(); 2]; responses.len()]);
        Self { slab, responses, own, shared }
    }

    /// Gives what goes into each column of the slab, from below and from above.
    pub fn join(
        &mut self,
        grid: &Grid,
        ranks: &Ranks,
        reciprocal_pivots: &[T],
        sides: &[T],
    ) -> Result<&[[T; 2]]> {
        let levels = self.slab.own();
        let columns = sides.len() / levels.len();
        self.own[..columns].par_chunks_mut(COLUMNS_A_TASK).enumerate().for_each(|(task, ends)| {
            let mut sweeps = vec![Sweep::entered_by(T::zero()); ends.len()];
            for (height, k) in levels.clone().enumerate() {
                let (start, couplings) =
                    (height * columns + task * COLUMNS_A_TASK, couplings(grid, k));
                for ((sweep, value), pivot) in
                    sweeps.iter_mut().zip(&sides[start..]).zip(&reciprocal_pivots[start..])
                {
                    sweep.add_level(*value, couplings, *pivot);
                }
            }
            ends.iter_mut()
                .zip(sweeps)
                .for_each(|(ends, sweep)| *ends = [sweep.rising, sweep.falling]);
        });
        ranks.all_to_all(&self.own, &mut self.shared)?;
        self.chain();
        ranks.all_to_all(&self.shared, &mut self.own)?;
        Ok(&self.own[..columns])
    }

    /// Replaces what would come out of each slab by what goes into it.
    fn chain(&mut self) {
        let share = self.shared.len() / self.slab.ranks;
        let mut carried = vec![T::zero(); share];
        for (ends, responses) in self.shared.chunks_mut(share).zip(self.responses.chunks(share)) {
            for (([rising, _], response), carried) in
                ends.iter_mut().zip(responses).zip(&mut carried)
            {
                (*rising, *carried) = (*carried, *rising + response.rising * *carried);
            }
        }
        for (ends, responses) in self.shared.rchunks_mut(share).zip(self.responses.rchunks(share)) {
            for (([rising, falling], response), carried) in
                ends.iter_mut().zip(responses).zip(&mut carried)
            {
                let leaving =
                    *falling + response.falling * *rising + response.transmission * *carried;
                (*falling, *carried) = (*carried, leaving);
            }
        }
    }
}
