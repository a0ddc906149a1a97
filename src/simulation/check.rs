//! What a run would do, found without allocating its fields.

use rayon::prelude::*;

use super::check_rates;
use super::checkpoint::checkpoint_bytes;
use super::hardware::fits_address_space;
use super::initial::InitialState;
use super::step_limit::{LookAhead, StepControl, StepLimit};
use crate::case::{Interval, Output, Plan};
use crate::discretisation::DiscreteModel;
use crate::dynamics::Reductions;
use crate::error::Result;
use crate::grid::{Location, X, Y, Z};
use crate::lowering::evenly_spaced;
use crate::real::Precision;

/// About how many cells are looked at.
const SAMPLED_CELLS: usize = 1 << 20;

pub(crate) struct Preview {
    /// The first step, from the state before it is projected and a sample of a large grid's rows.
    pub first_step: StepLimit,
    /// Whether the steps start shorter than that, and grow toward it.
    pub starts_short: bool,
    /// Where a fixed step is too long for that state, the step that would be stable.
    pub stable_step: Option<StepLimit>,
    /// How many records each output will hold.
    pub records: Vec<u64>,
    pub disk_bytes: u64,
    pub warnings: Vec<String>,
}

impl Preview {
    pub fn new(plan: &Plan, precision: Precision) -> Result<Self> {
        let (model, timing) = (&*plan.model, plan.timing);
        model.check_precision(precision)?;
        let initial = InitialState::open(model, precision)?;
        for set in &model.particles {
            // The starts of a set that is too large for this process are checked when it is run.
            if fits_address_space(set.bytes_of_starts()) {
                set.starts(&model.grid, model.seed)?;
            }
        }
        let mut reductions = sample(model, &initial)?;
        reductions.max_rates = check_rates::max_rates(model, &initial, timing.start)?;
        let control = StepControl::new(model, timing.stepping);
        let mut first_step = control.limit(&reductions);
        plan.check_step_is_bounded(first_step.dt)?;
        let longest =
            first_step.dt.min(timing.stop.map_or(f64::INFINITY, |stop| stop - timing.start));
        if let Some(look_ahead) = LookAhead::new(model).filter(|_| control.is_adaptive()) {
            first_step = first_step.or(look_ahead.limit(timing.start, longest));
        }
        let stable_step = control.exceeded_limit(&reductions);
        let span_in_time = timing.stop.map_or(f64::INFINITY, |stop| stop - timing.start);
        let span_in_steps = timing.steps.map_or(f64::INFINITY, |steps| steps as f64);
        let count = |output: &Output| {
            let intervals = match output.interval {
                Interval::Time(every) => {
                    (span_in_time / every).min(span_in_steps * (first_step.dt / every).min(1.0))
                }
                Interval::Steps(every) => {
                    span_in_steps.min((span_in_time / first_step.dt - 1e-9).ceil()) / every as f64
                }
            };
            ((intervals + 1e-9) as u64).saturating_add((!output.is_time_mean).into())
        };
        let records: Vec<u64> = plan.outputs.iter().map(count).collect();
        let kept = plan.checkpoints.map_or(0.0, |checkpoints| {
            let by_time = checkpoints.every.map(|every| span_in_time / every);
            let steps = span_in_steps.min(span_in_time / first_step.dt);
            let by_steps = checkpoints.every_steps.map(|every| steps / every as f64);
            let by_wall_time = checkpoints.every_wall_time.map(|_| 2.0);
            let written: f64 = [by_time, by_steps, by_wall_time].into_iter().flatten().sum();
            written.ceil().clamp(1.0, checkpoints.keep as f64)
        });
        let mut disk_bytes = (kept * checkpoint_bytes(plan, precision) as f64) as u64;
        for (output, records) in plan.outputs.iter().zip(&records) {
            let each = (output.length(model) * output.precision.bytes()) as u64;
            disk_bytes = disk_bytes.saturating_add(records.saturating_mul(each));
        }
        let warnings =
            initial.into_warnings().into_iter().chain(super::unwritten::foreseen(plan)).collect();
        let starts_short = control.starts_short(&reductions);
        Ok(Self { first_step, starts_short, stable_step, records, disk_bytes, warnings })
    }
}

fn sample(model: &DiscreteModel, initial: &InitialState) -> Result<Reductions> {
    let [nx, ny, nz] = model.grid.size;
    let most_rows = SAMPLED_CELLS / nx;
    let levels = evenly_spaced(nz, (most_rows / ny).max(most_rows.isqrt()));
    let rows = evenly_spaced(ny, most_rows / levels.len());
    // Stencils read the backgrounds past the periodic sides too.
    for field in 0..model.fields.len() {
        let along_y = model.background_range(field, Y);
        for &k in &levels {
            for j in [along_y.start, along_y.end - 1] {
                model.background_row(
                    field,
                    (model.background_range(field, X), j, k as isize),
                    model.start,
                )?;
            }
        }
    }
    let places: Vec<_> = levels.iter().flat_map(|k| rows.iter().map(|j| (*j, *k))).collect();
    let all_reductions: Vec<_> =
        places.into_par_iter().map(|(j, k)| reduce_row(model, initial, j, k)).collect();
    all_reductions.into_iter().try_fold(Reductions::default(), |whole, row| Ok(whole.merge(row?)))
}

fn reduce_row(
    model: &DiscreteModel,
    initial: &InitialState,
    j: usize,
    k: usize,
) -> Result<Reductions> {
    let grid = &model.grid;
    let [nx, _, nz] = grid.size;
    // A field plus its background, one point further along x than the grid is wide. Past a wall,
    // the last point is repeated.
    let total = |field: usize, j: usize, k: usize| -> Result<Vec<f64>> {
        let [length, rows, levels] = model.shape(field);
        let length = if grid.bounded[X] { length } else { nx + 1 };
        let j = if grid.bounded[Y] { j.min(rows - 1) } else { j };
        let row = initial.part(field, k % levels..k % levels + 1, j % rows..j % rows + 1)?;
        let background = model.background_row(
            field,
            (0..length as isize, j as isize, k as isize),
            model.start,
        )?;
        let points = (0..=nx).map(|i| i.min(length - 1));
        Ok(points.map(|i| row[i % row.len()] + background[i]).collect())
    };
    // A row, beside the next one along an axis.
    let sides = |field, axis| -> Result<Vec<(f64, f64)>> {
        let low = total(field, j, k)?;
        let high = match axis {
            X => low[1..].to_vec(),
            Y => total(field, j + 1, k)?,
            _ => total(field, j, k + 1)?,
        };
        Ok(low.into_iter().zip(high).collect())
    };
    for tracer in Z + 1..model.fields.len() {
        total(tracer, j, k)?;
    }
    let (mut rates, mut gradients) = (vec![0.0; nx], vec![0.0; nx]);
    let largest = |values: &[f64]| values.iter().copied().fold(0.0, f64::max);
    let mut horizontal_gradient = 0.0;
    for axis in [X, Y, Z] {
        let width = grid.distance_to_previous(Location::Face(axis), axis, k + 1);
        let weight = if grid.is_flat(axis) { 0.0 } else { 1.0 / width };
        for (rate, (low, high)) in rates.iter_mut().zip(sides(axis, axis)?) {
            *rate += weight * low.abs().max(high.abs());
        }
        let mut differences = vec![0.0; nx];
        for (tracer, coefficient) in
            model.surveyed_fields().filter(|_| axis != Z || k + 1 < nz || !grid.bounded[Z])
        {
            for (difference, (low, high)) in differences.iter_mut().zip(sides(tracer, axis)?) {
                *difference += coefficient * (high - low);
            }
        }
        let distance = grid.distance_to_previous(Location::Center, axis, k + 1);
        gradients.iter_mut().zip(differences).for_each(|(sum, part)| *sum += part.abs() / distance);
        if axis == Y {
            horizontal_gradient = largest(&gradients);
        }
    }
    Ok(Reductions {
        advection_rate: largest(&rates),
        buoyancy_gradient: largest(&gradients),
        horizontal_gradient,
        ..Reductions::default()
    })
}
