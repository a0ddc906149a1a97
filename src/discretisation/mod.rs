//! A model laid on the grid: its formulas as routines, its backgrounds as tables, and one rank's slab.

mod background;
mod lookup_table;
mod mask;
mod particles;
mod passes;
mod precision;
mod random_walk;
mod regridded;
mod routines;
mod stability;
mod stability_region;
mod thresholds;

use std::sync::{Arc, OnceLock};

pub(crate) use background::{Backgrounds, Table};
pub(crate) use lookup_table::LookupTable;
pub(crate) use mask::{BoundaryCells, MaskCode};
pub(crate) use passes::AuxiliaryPass;
pub(crate) use regridded::Regridded;
pub(crate) use routines::Routines;
pub(crate) use stability::StabilityRate;
pub(crate) use stability_region::{STABLE_DECAY, STABLE_PHASE};

use crate::error::Result;
use crate::grid::{Layout, Slab, U, W, Z};
use crate::model::{Model, OutputVariable};

/// All that a backend needs to know. It never changes, and reads as the [`Model`] that it holds.
#[derive(Debug)]
pub(crate) struct DiscreteModel {
    model: Arc<Model>,
    /// What a backend computes for each output variable.
    pub samples: Arc<[OutputVariable]>,
    pub routines: Arc<Routines>,
    /// The levels that this process steps.
    pub slab: Slab,
    boundary: OnceLock<BoundaryCells>,
}

impl std::ops::Deref for DiscreteModel {
    type Target = Model;

    fn deref(&self) -> &Model {
        &self.model
    }
}

fn halo_levels(model: &Model, routines: &Routines) -> usize {
    model.scheme.reach().max(routines.vertical_reach)
}

impl DiscreteModel {
    pub fn new(model: Model) -> Result<Self> {
        let samples = model.output_variables.iter().map(OutputVariable::as_sampled).collect();
        Self::with_samples(Arc::new(model), samples)
    }

    /// The whole of the same model, which computes `variable` in the place of its own.
    pub fn for_variable(&self, variable: OutputVariable) -> Result<Self> {
        Self::with_samples(self.model.clone(), [variable].into())
    }

    fn with_samples(model: Arc<Model>, samples: Arc<[OutputVariable]>) -> Result<Self> {
        let routines = Arc::new(Routines::compile(&model, &samples)?);
        let slab = Slab::new(&model.grid, halo_levels(&model, &routines), 0, 1)?;
        Ok(Self { model, samples, routines, slab, boundary: OnceLock::new() })
    }

    /// The same model, as one of several ranks sees it.
    pub fn for_rank(&self, rank: usize, ranks: usize) -> Result<Self> {
        let slab = Slab::new(&self.grid, halo_levels(self, &self.routines), rank, ranks)?;
        Ok(Self {
            model: self.model.clone(),
            samples: self.samples.clone(),
            routines: self.routines.clone(),
            slab,
            boundary: OnceLock::new(),
        })
    }

    pub fn boundary(&self) -> &BoundaryCells {
        self.boundary.get_or_init(|| BoundaryCells::new(self))
    }

    /// Whether the host has a part in each stage, so that a step cannot be launched as a whole.
    pub fn needs_host_in_stages(&self) -> bool {
        !self.slab.is_whole() || self.grid.solid.is_some() || self.has_unsteady_background()
    }

    /// A hook may read any level, so each of several ranks keeps a copy of the whole of these.
    pub fn fields_gathered_for_hooks(&self) -> impl Iterator<Item = usize> {
        let is_read = |field: &usize| self.hooks.iter().any(|hook| hook.reads[*field]);
        (0..self.fields.len()).filter(|_| !self.slab.is_whole()).filter(is_read)
    }

    pub fn most_ranks(&self) -> usize {
        Slab::most_ranks(self.grid.size[Z], halo_levels(self, &self.routines))
    }

    /// How far past the sides anything reads.
    pub fn halo(&self) -> usize {
        self.scheme.reach().max(self.routines.halo)
    }

    /// Each row's first point is aligned to `alignment` values.
    pub fn layout(&self, alignment: usize) -> Layout {
        Layout::new(self.grid.size, self.slab, self.halo(), alignment)
    }

    /// The slab's part of an array that has this shape on the whole grid.
    pub fn own_shape(&self, [nx, ny, nz]: [usize; 3]) -> [usize; 3] {
        [nx, ny, self.slab.share(&(0..=nz - 1)).len()]
    }

    pub fn own_size(&self) -> [usize; 3] {
        self.own_shape(self.grid.size)
    }

    /// The slab's points of the field that has the most.
    pub fn most_points(&self) -> usize {
        let points = |velocity| self.own_shape(self.shape(velocity)).iter().product();
        (U..=W).map(points).fold(0, usize::max)
    }

    /// The values that the slab's time means keep from step to step.
    pub fn summed_values(&self) -> usize {
        let means = self.output_variables.iter().filter(|variable| variable.is_time_mean);
        means.map(|variable| variable.own_length(self)).sum()
    }
}

impl OutputVariable {
    /// The values that the model's slab has.
    pub fn own_length(&self, model: &DiscreteModel) -> usize {
        self.partition(&model.grid).part(model.slab).len()
    }
}
