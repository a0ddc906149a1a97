//! The reference backend, in safe Rust.
//!
//! Every value is computed by one thread in a fixed order, and sums are added in pieces that the
//! grid alone decides, so the bits do not depend on the number of threads.
//!
//! Each hot loop runs along a row, over slices of one known length, in a function that takes its
//! output as a `&mut` argument: that is what lets it vectorise. `multiversion` compiles the
//! function again for AVX2 and for AVX-512 and picks one at run time, so what the loop calls must
//! be inlined.
#![allow(clippy::needless_range_loop, reason = "the index is shared with the stencils")]

/// The multiply-add of the target that the enclosing `multiversion` function is compiled for.
macro_rules! target_fma {
    () => {
        crate::real::Fma(multiversion::target::target_cfg_f!(any(
            target_feature = "fma",
            target_arch = "aarch64"
        )))
    };
}

mod advecting_velocity;
mod array;
mod boundary;
mod centered;
mod cosine;
mod flow;
mod flux;
mod forces;
mod fourier;
mod halo;
mod halo_exchange;
mod hook;
mod implicit;
mod layout;
mod operations;
mod output;
mod particles;
mod partitioned_tridiagonal;
mod passes;
mod positive;
mod prefetch;
mod probe;
mod projection;
mod reconstruction;
mod reductions;
mod reflection;
mod seam;
mod slices;
mod solid;
mod tendency;
mod threads;
mod tridiagonal;
mod update;

use std::sync::Arc;

use array::Array;
use flow::Flow;
use layout::Layout;
use particles::Particles;
use projection::Projection;
use threads::Threads;

use crate::discretisation::DiscreteModel;
use crate::dynamics::{Reductions, Stage, Step, Stepper, Vector};
use crate::error::Result;
use crate::ranks::Ranks;
use crate::real::{Precision, Real, Values};

/// The bytes that a solver for `model` holds.
pub(crate) fn memory_needed(model: &DiscreteModel, precision: Precision) -> u64 {
    let arrays = 3 * model.fields.len() + model.routines.auxiliary_arrays;
    let fields = arrays * Layout::new(model).length;
    let values =
        fields + projection::values_needed(&model.grid, model.slab) + flow::tabulated_values(model);
    (values * precision.bytes()
        + particles::bytes_needed(model)
        + (model.routines.lookup_table.length
            + Vector::COUNT * model.boundary().cells.len()
            + 2 * model.fields_gathered_for_hooks().count() * model.grid.cells()
            + model.summed_values())
            * size_of::<f64>()) as u64
}

pub(crate) type CpuSolver<T> = Stepper<CpuSlab<T>>;

/// All that one slab keeps in the host's memory.
pub(crate) struct CpuSlab<T: Real> {
    flow: Flow<T>,
    /// Takes the gathered sources, and then the updated state.
    next: Vec<Array<T>>,
    /// What the next update of each field adds to its own share: Δt ζ G⁻, and any rounding error.
    /// After the first stage it may be the old value instead, as `update.rs` explains.
    increments: Vec<Array<T>>,
    step: Step,
    /// The stage that `next` comes from.
    stage: Stage,
    projection: Projection<T>,
    /// The vectors of the iteration over topography.
    vectors: Vec<Vec<f64>>,
    particles: Vec<Particles>,
    /// The amount that each positive group has clipped.
    clipped_amounts: Vec<f64>,
    /// A copy of each array from which a step may have to be taken again.
    kept: Vec<Vec<f64>>,
    reductions: Option<Reductions>,
    /// The sums of each output variable that is a time mean.
    sums: Vec<Vec<f64>>,
    results: Vec<Option<Values>>,
}

impl<T: Real> CpuSolver<T> {
    pub fn new(
        model: Arc<DiscreteModel>,
        ranks: Ranks,
        threads: Arc<rayon::ThreadPool>,
    ) -> Result<Self> {
        let layout = Layout::new(&model);
        let fields = model.fields.len();
        let [state, next, increments] = [0, 1, 2].map(|set| {
            (0..fields)
                .map(|field| Array::new(layout.length, set * fields + field))
                .collect::<Result<_>>()
        });
        let useful = Threads::new(&model, threads.clone())?;
        let slab = CpuSlab {
            flow: threads.install(|| Flow::new(model.clone(), ranks, useful, layout, state?))?,
            next: next?,
            increments: increments?,
            step: Step::default(),
            stage: Stage::Third,
            projection: Projection::new(&model.grid, model.slab)?,
            vectors: vec![vec![0.0; model.boundary().cells.len()]; Vector::COUNT],
            particles: (0..model.particles.len()).map(|set| Particles::new(&model, set)).collect(),
            clipped_amounts: vec![0.0; model.positive.len()],
            kept: Vec::new(),
            reductions: None,
            sums: (model.samples.iter())
                .map(|variable| {
                    vec![0.0; variable.own_length(&model) * usize::from(variable.is_time_mean)]
                })
                .collect(),
            results: model.samples.iter().map(|_| None).collect(),
        };
        Self::over(slab, model)
    }
}
