//! How much of the GPU's memory a model takes, and how much of it a step moves.

use super::launch::Capacity;
use super::storage::Storage;
use super::tiling::Group;
use super::{boundary, gathered_fields, halo_exchange, implicit, output_kernels, particles};
use crate::discretisation::DiscreteModel;
use crate::grid::Z;
use crate::model::is_compensated;
use crate::real::Precision;

/// What the CUDA context and cuFFT take for themselves, as measured on an H100 with CUDA 13.
pub(crate) const CONTEXT_BYTES: u64 = 545 << 20;

/// The bytes of the arrays that a solver for `model` holds, without the context.
pub(crate) fn memory_needed(model: &DiscreteModel, precision: Precision) -> u64 {
    let storage = Storage::new(model, precision, Capacity::A100);
    // cuFFT's work area is usually as large as the spectrum.
    let work = if storage.fused.is_some() {
        0
    } else {
        2 * storage.transform.modes() * storage.transform.batch
    };
    let [state, increments, scratch] = storage.lengths(storage.scratch_length() + work);
    let values = 2 * state
        + increments
        + scratch
        + storage.pivots_length()
        + storage.responses_length()
        + 2 * halo_exchange::message_length(model, &storage)
        + gathered_fields::values_needed(model, &storage)
        + storage.backgrounds.length
        + storage.auxiliary_length();
    (values * precision.bytes()
        + particles::bytes_needed(model)
        + boundary::bytes_needed(model)
        + (model.routines.lookup_table.length
            + model.summed_values()
            + implicit::ends_length(model)
            + output_kernels::row_sums_length(model))
            * size_of::<f64>()) as u64
}

/// How often the tendency kernels and the projections of a step read or write a field-sized array.
pub(crate) fn passes_a_step(model: &DiscreteModel, precision: Precision) -> f64 {
    let Storage { stages, fused, .. } = Storage::new(model, precision, Capacity::A100);
    // Each stage reads and writes a field. The rest is what the stages hand on.
    let of_fields = (0..model.fields.len()).map(|field| match stages.keeps_old_value[field] {
        true => 9.0,
        false if is_compensated(field, precision) => 12.0,
        false => 10.0,
    });
    // The divergence takes 4 passes and the gradient 7. Between them, cuFFT's solve takes 10.5.
    let (solve, keeping_potential) = match fused {
        Some(_) if !model.slab.has_neighbours() => (3.0, 2.0),
        Some(_) => (5.0, 0.0),
        None => (10.5, 0.0),
    };
    let of_seam = f64::from(!model.grid.bounded[Z]);
    let spared = if stages.defers_gradient {
        7.0 - keeping_potential - Group::all(model.fields.len()).len() as f64
    } else {
        0.0
    };
    let of_implicit = 3.0 * 2.0 * model.routines.columns.len() as f64;
    of_fields.sum::<f64>()
        + of_implicit
        + 3.0 * model.projections(precision) as f64 * (11.0 + solve + of_seam)
        - 2.0 * spared
}
