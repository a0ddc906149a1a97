//! The small system that joins the slabs' tridiagonal solves. `src/dynamics/columns.rs` gives the
//! method, and `kernels/partitioned_tridiagonal.cu` is the CUDA twin.
//!
//! The solution at the top lid is found here too, and goes into the top slab from above. For long
//! waves it magnifies round-off, so a second copy of it would tear that slab from the rest.

use super::threads::Threads;
use super::tridiagonal::{self, COLUMNS_A_TASK, coupling};
use crate::grid::{Grid, Slab, Z};
use crate::real::Real;

/// The state of one column of a slab, swept upward as far as some level.
#[derive(Clone, Copy)]
struct Sweep<T> {
    /// What the upward sweep carries on.
    rising: T,
    /// What the downward sweep would leave at the bottom, if nothing came into it from above.
    falling: T,
    /// The share of a value from above that would reach the bottom.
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

/// The system in the values that pass between slabs. It is empty on one rank.
pub(super) struct ReducedSystem<T> {
    /// For each slab, and each column of this rank's share: the sweep of a 1 that comes from below.
    responses: Vec<Sweep<T>>,
    /// The rising and the falling value of each column.
    pub outgoing: Vec<[T; 2]>,
    pub incoming: Vec<[T; 2]>,
}

impl<T: Real> ReducedSystem<T> {
    pub fn new(grid: &Grid, slab: Slab) -> Self {
        let mut eigenvalues =
            if slab.is_whole() { Vec::new() } else { tridiagonal::eigenvalues(grid) };
        let share = eigenvalues.len().div_ceil(slab.ranks);
        eigenvalues.resize(share * slab.ranks, 1.0);
        let mut responses = vec![Sweep::entered_by(T::one()); eigenvalues.len()];
        let own = &eigenvalues[slab.rank * share..][..share];
        tridiagonal::each_level(grid, own, grid.size[Z], |k, pivots| {
            let couplings = couplings(grid, k);
            for (sweep, pivot) in responses[slab.owner(k) * share..].iter_mut().zip(pivots) {
                sweep.add_level(T::zero(), couplings, *pivot);
            }
        });
        let [outgoing, incoming] = [(); 2].map(|()| vec![[T::zero(); 2]; responses.len()]);
        Self { responses, outgoing, incoming }
    }

    /// Finds what would come out of each column of the slab, if nothing went in.
    pub fn reduce(
        &mut self,
        threads: &Threads,
        grid: &Grid,
        slab: Slab,
        reciprocal_pivots: &[T],
        sides: &[T],
    ) {
        let levels = slab.own();
        let columns = sides.len() / levels.len();
        let tasks = self.outgoing[..columns].chunks_mut(COLUMNS_A_TASK);
        threads.for_each(tasks.enumerate(), |(task, ends)| {
            let mut sweeps = vec![Sweep::entered_by(T::zero()); ends.len()];
            for (height, k) in levels.clone().enumerate() {
                let (start, couplings) =
                    (height * columns + task * COLUMNS_A_TASK, couplings(grid, k));
                let (values, pivots) = (&sides[start..], &reciprocal_pivots[start..]);
                for ((sweep, value), pivot) in sweeps.iter_mut().zip(values).zip(pivots) {
                    sweep.add_level(*value, couplings, *pivot);
                }
            }
            for (ends, sweep) in ends.iter_mut().zip(sweeps) {
                *ends = [sweep.rising, sweep.falling];
            }
        });
    }

    /// From what would come out of each slab, finds what goes into it: first up, and then down.
    pub fn solve(&mut self, slab: Slab) {
        std::mem::swap(&mut self.outgoing, &mut self.incoming);
        let share = self.outgoing.len() / slab.ranks;
        let mut carried = vec![T::zero(); share];
        for (ends, responses) in self.outgoing.chunks_mut(share).zip(self.responses.chunks(share)) {
            for (([rising, _], response), carried) in
                ends.iter_mut().zip(responses).zip(&mut carried)
            {
                (*rising, *carried) = (*carried, *rising + response.rising * *carried);
            }
        }
        for (ends, responses) in self.outgoing.rchunks_mut(share).zip(self.responses.rchunks(share))
        {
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
