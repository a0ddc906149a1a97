//! The operations that a backend supplies. None of them knows what comes next.

use std::ops::Range;

use super::reductions::Reductions;
use super::solver::Sampling;
use super::stage::{Stage, Step};
use super::state::StateArray;
use super::vectors::{Vector, VectorKernels};
use crate::discretisation::DiscreteModel;
use crate::error::Result;
use crate::ranks::Ranks;
use crate::real::{Precision, ValuesMut};

/// The arithmetic on one slab of the grid. An operation may return before its work is done, but
/// those that follow see its results.
pub(crate) trait Kernels: VectorKernels + Send + Sized {
    const PRECISION: Precision;
    /// Halos on their way to other ranks.
    type Sent;

    fn ranks(&self) -> &Ranks;
    /// Runs `work` on the backend's own threads, if it has any.
    fn enter<R: Send>(&mut self, work: impl FnOnce(&mut Self) -> R + Send) -> R;
    /// Does `work`, which must be the same in every step, and swap the states an odd number of
    /// times. A GPU records it once and replays it as a graph.
    fn replay(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()>;

    // A stage.

    fn set_clock(&mut self, step: Step) -> Result<()>;
    /// Starts, in the next state, the sum of those terms of G that `step_fields` takes ready made.
    /// A backend may put shared reactions there.
    fn gather_sources(&mut self) -> Result<()>;
    /// Adds the hooks' rates to the gathered sources.
    fn run_hooks(&mut self, stage: Stage) -> Result<()>;
    /// Steps the particles, and adds what they deposit to the gathered sources.
    fn step_particles(&mut self, stage: Stage) -> Result<()>;
    /// Computes G and q* on some of the levels, into the next state.
    fn step_fields(&mut self, stage: Stage, levels: Levels) -> Result<()>;
    /// The numbers of the slab's `Segment` of each column, for one of the fields that are solved for.
    fn reduce_columns(&mut self, stage: Stage, number: usize) -> Result<Vec<[[f64; 4]; 2]>>;
    /// Solves for that field in the next state, given the values `beyond` each column if the slab has
    /// neighbours. A trial stage adds the explicit rate instead.
    fn mix_columns(&mut self, stage: Stage, number: usize, beyond: &[[f64; 2]]) -> Result<()>;
    /// Adds this stage's share of the fluxes through walls to their totals.
    fn integrate_boundary_fluxes(&mut self, stage: Stage) -> Result<()>;
    fn swap_states(&mut self);
    /// Clips negative tracers, and keeps each positive group's total.
    fn clip_negatives(&mut self) -> Result<()>;
    /// Makes sure that the state's halos in x and y are filled, periodic or mirrored.
    fn fill_halos(&mut self) -> Result<()>;

    // The pressure.

    /// Transforms the right-hand sides in x and y, into the spectrum. On one rank, a backend may leave the
    /// transforms in y to `sweep_columns`.
    fn transform_sides(&mut self, sides: Sides) -> Result<()>;
    /// Moves the flux through the seam of a periodic z to the right-hand sides of the two end levels.
    fn cut_seam(&mut self) -> Result<()>;
    /// Sweeps up and down each column of the spectrum, from the incoming values if there are any.
    fn sweep_columns(&mut self) -> Result<()>;
    /// Turns the spectrum into φ. A backend may put this off until φ is used.
    fn transform_back(&mut self) -> Result<()>;
    /// Corrects the velocity on the faces between fluid cells.
    fn subtract_gradient(&mut self) -> Result<()>;
    /// Subtracts the gradient, or leaves that to the next `step_fields` if nothing else needs it.
    fn defer_gradient(&mut self) -> Result<()> {
        self.subtract_gradient()
    }
    /// Keeps φ/Δt of a trial step in the auxiliary array of `pass`.
    fn store_potential(&mut self, pass: usize) -> Result<()>;
    /// Sets the outgoing values to what each sweep would carry out of the slab, if nothing came in.
    fn reduce_slab(&mut self) -> Result<()>;
    /// Block r of the outgoing values goes to rank r, and block r of the incoming comes from it.
    fn all_to_all(&mut self) -> Result<()>;
    /// Solves for the values that pass between the slabs, from the incoming into the outgoing.
    fn solve_reduced_system(&mut self) -> Result<()>;
    /// The spectrum, in [z][column] order.
    #[cfg(test)]
    fn spectrum(&mut self) -> Result<Vec<f64>>;

    // Auxiliary values.

    /// Tabulates the parts of formulas that depend on time, for the end of `stage`.
    fn update_lookup_table(&mut self, stage: Stage) -> Result<()>;
    fn load_backgrounds(&mut self, tables: &[f64]) -> Result<()>;
    fn read_lookup_table(&mut self, entries: Range<usize>) -> Result<Vec<f64>>;
    fn write_lookup_table(&mut self, first: usize, values: &[f64]) -> Result<()>;
    /// Evaluates the formula of an auxiliary pass over the slab, and keeps what that pass keeps.
    fn evaluate(&mut self, pass: usize) -> Result<()>;
    /// Fills the halos in x and y of a pass's arrays, after they have been loaded.
    fn fill_auxiliary_halos(&mut self, pass: usize) -> Result<()>;
    /// For each column, what a pass of vertical integrals has found over the whole slab.
    fn integrals_over_slab(&mut self, pass: usize) -> Result<Vec<f64>>;
    fn add_other_slabs(&mut self, pass: usize, integrals: &[f64]) -> Result<()>;

    // Other ranks.

    /// Other work may be done before the exchange is finished, if it leaves the halos alone.
    fn start_halo_exchange(&mut self, halos: Halos) -> Result<Self::Sent>;
    fn finish_halo_exchange(&mut self, sent: Self::Sent) -> Result<()>;
    fn exchange_halos(&mut self, halos: Halos) -> Result<()> {
        if halos.depths == [0; 2] {
            return Ok(());
        }
        let sent = self.start_halo_exchange(halos)?;
        self.finish_halo_exchange(sent)
    }
    /// A record for each particle of `set` that has just left the slab.
    fn leaving_particles(&mut self, set: usize) -> Result<Vec<f64>>;
    /// Keeps the first `kept` of a set's slots, and adds vacant ones until there are so many.
    fn resize_particles(&mut self, set: usize, kept: usize, slots: usize) -> Result<()>;
    fn admit_particles(&mut self, set: usize, records: &[f64]) -> Result<()>;

    // Between steps. `Solver` describes these.

    fn load(&mut self, array: StateArray, values: &[f64]) -> Result<()>;
    fn read(&mut self, array: StateArray) -> Result<Vec<f64>>;
    /// Only for an array that is like a field.
    fn read_into(&mut self, array: StateArray, to: &mut [f64]) -> Result<()> {
        self.read(array).map(|values| ValuesMut::F64(to).copy_from(&values))
    }
    fn keep(&mut self, arrays: &[StateArray]) -> Result<()>;
    fn restore(&mut self, arrays: &[StateArray]) -> Result<()>;
    fn start_reductions(&mut self) -> Result<()>;
    fn finish_reductions(&mut self) -> Result<Reductions>;
    /// Sums all the terms of one of the routines' `budgets` along x, before any is sampled. A backend
    /// may take each term by itself instead.
    fn sum_budget_rows(&mut self, _budget: usize) -> Result<()> {
        Ok(())
    }
    fn start_sample(&mut self, variable: usize, sampling: Sampling) -> Result<()>;
    fn finish_sample(&mut self, variable: usize, to: ValuesMut) -> Result<()>;
    /// Does `work`, and gives the name and the seconds of each launch in it.
    fn time_launches(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<Vec<(String, f64)>> {
        work(self).map(|()| Vec::new())
    }
    fn device_bytes_in_use(&mut self) -> Result<Option<u64>> {
        Ok(None)
    }
}

/// The two parts of a slab. A backend that overlaps nothing may count all levels as interior.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Levels {
    /// The levels that other ranks keep as their halos.
    Edges,
    Interior,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Velocity {
    State,
    /// What a trial step has left in the next state.
    Trial,
}

/// The right-hand sides of a solve: −Δz ∇·u of a velocity, plus sources beside the solid. For
/// sources alone, a backend need find φ only beside the solid.
#[derive(Clone, Copy)]
pub(crate) struct Sides {
    pub velocity: Option<Velocity>,
    pub sources: Option<Vector>,
}

/// Levels that a slab keeps of its neighbours: so many from below, and so many from above.
pub(crate) struct Halos {
    pub arrays: Arrays,
    pub depths: [usize; 2],
}

pub(crate) enum Arrays {
    State(Range<usize>),
    Next(Range<usize>),
    Auxiliary(Range<usize>),
    Potential,
}

impl Halos {
    /// Those of the state, and of the running totals that clipping keeps.
    pub(super) fn of_state(model: &DiscreteModel) -> impl Iterator<Item = Self> {
        let clipped = model
            .routines
            .clip_totals
            .iter()
            .map(|total| Arrays::Auxiliary(total.array..total.array + 1));
        let all = clipped.chain([Arrays::State(0..model.fields.len())]);
        all.map(|arrays| Self { arrays, depths: [model.slab.halo; 2] })
    }

    pub(super) fn of_next_state(model: &DiscreteModel) -> Self {
        Self { arrays: Arrays::Next(0..model.fields.len()), depths: [model.slab.halo; 2] }
    }
}
