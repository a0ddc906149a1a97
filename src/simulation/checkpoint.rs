//! What a checkpoint holds, and whether a case may go on from it.

use std::collections::BTreeMap;

use super::changes::{Change, RecordedCase};
use super::clock::Clock;
use crate::case::{Output, Plan};
use crate::discretisation::DiscreteModel;
use crate::dynamics::{REMEMBERED, Solver, StateArray, Take};
use crate::error::{Error, Result};
use crate::grid::{Grid, X, Y, Z};
use crate::human;
use crate::lowering::array_of_auxiliary_field;
use crate::model::{ParticleSet, ParticleVariable, is_compensated};
use crate::output::{
    Checkpoint, CheckpointWriter, FileMark, Provenance, history_line, layout_id, piece_length,
};
use crate::real::Precision;

// The fields lie at the root, and no field can have a name with a hyphen.
const CASE: &str = "run-state/case";
const CHANGES: &str = "run-state/changes";
const FIELDS: &str = "run-state/fields";
const SOLVER: &str = "run-state/solver";
const TABLES: &str = "run-state/tables";
const GRID: &str = "run-state/grid";
const SOLID: &str = "run-state/solid";
const FLUID: &str = "run-state/fluid";
const TIMES: &str = "run-state/times";
const COUNTS: &str = "run-state/counts";

fn of_output(output: &Output, name: &str) -> String {
    format!("run-state/output/{}/{name}", output.name)
}

fn of_particles(set: &ParticleSet, variable: &ParticleVariable) -> String {
    format!("run-state/particles/{}/{}", set.name, variable.name)
}

/// The running totals, the tracers' rounding errors, what a program sets, and the last solves over
/// topography, each with its name. One that a checkpoint lacks starts as in a new run.
pub(super) fn totals(model: &DiscreteModel, precision: Precision) -> BTreeMap<String, StateArray> {
    // The order of the fields does not change what a sum is called.
    let sum_name = |coefficients: &[f64]| {
        let terms = model.fields.iter().zip(coefficients).filter(|term| *term.1 != 0.0);
        let mut terms: Vec<String> =
            terms.map(|(field, per)| format!("{}*{per:e}", field.name)).collect();
        terms.sort_unstable();
        terms.join("+")
    };
    let mut totals = BTreeMap::new();
    let mut add = |name: String, array| totals.insert(format!("run-state/{name}"), array);
    for (number, (integral, _)) in model.routines.flux_integrals.iter().enumerate() {
        let (field, wall) = (&model.fields[integral.boundary.field].name, integral.boundary.name());
        add(format!("totals/{field}/{wall}"), StateArray::FluxIntegral(number));
    }
    for field in (0..model.fields.len()).filter(|field| is_compensated(*field, precision)) {
        add(format!("rounding/{}", model.fields[field].name), StateArray::RoundingError(field));
    }
    for total in &model.routines.clip_totals {
        add(
            format!("clipped/{}", sum_name(&total.coefficients)),
            StateArray::Auxiliary(total.array),
        );
    }
    for (number, group) in model.positive.iter().enumerate() {
        let sum = sum_name(&group.weights);
        add(format!("moved/{number}/{sum}"), StateArray::ClippedAmount(number));
    }
    for (number, field) in model.auxiliary_fields.iter().enumerate() {
        let array = array_of_auxiliary_field(&model.grid, number);
        add(format!("auxiliary/{}", field.name), StateArray::Auxiliary(array));
    }
    // A value that the case itself has changed since comes first.
    for (number, (name, first)) in model.adjustable.iter().enumerate() {
        add(format!("parameters/{name}/from {first:e}"), StateArray::Parameter(number));
    }
    for nth in (0..2 * REMEMBERED).filter(|_| model.grid.solid.is_some()) {
        add(format!("pressure/{nth}"), StateArray::Guess(nth));
    }
    totals
}

/// The grid's sizes, whether each axis has walls, the edges in x and y, and the faces in z.
fn grid_numbers(grid: &Grid) -> Vec<f64> {
    let (sizes, walls) = (grid.size.map(|size| size as f64), grid.bounded.map(f64::from));
    [&sizes[..], &walls, &grid.bounds[X], &grid.bounds[Y], &grid.z_faces()].concat()
}

fn field_names(plan: &Plan) -> String {
    let mut names: Vec<&str> = plan.model.fields.iter().map(|field| &*field.name).collect();
    names.sort_unstable();
    names.join(", ")
}

/// The sums of an output's time means, each with its name.
fn sums(output: &Output, model: &DiscreteModel) -> impl Iterator<Item = (String, StateArray)> {
    output.output_variables.clone().map(|number| {
        let name = &model.output_variables[number].quantity.name;
        (of_output(output, &format!("sums/{name}")), StateArray::TimeMean(number))
    })
}

fn solver_name(&Provenance { backend, precision, ranks, .. }: &Provenance) -> String {
    let ranks = if ranks > 1 { format!(", on {ranks} ranks") } else { String::new() };
    format!("Halocline {} on the {backend} in {precision}{ranks}", env!("CARGO_PKG_VERSION"))
}

pub(super) fn checkpoint_bytes(plan: &Plan, precision: Precision) -> u64 {
    let model = &plan.model;
    let points: usize = (0..model.fields.len()).map(|field| model.points(field)).sum();
    let particles = model.particles.iter().map(|set| set.count * set.variables.len());
    let totals = totals(model, precision).into_values().map(|array| match array {
        StateArray::RoundingError(_) => array.length(model) * precision.bytes(),
        _ => array.length(model) * size_of::<f64>(),
    });
    (points * precision.bytes()
        + totals.sum::<usize>()
        + (particles.sum::<usize>() + model.summed_values()) * size_of::<f64>()
        + plan.text.len()) as u64
}

/// One of the solver's arrays, as a checkpoint stores it.
pub(super) struct StoredArray {
    name: String,
    pub source: StateArray,
    shape: Vec<usize>,
    precision: Precision,
}

impl StoredArray {
    /// How many values are written at a time.
    pub fn piece(&self) -> usize {
        piece_length(&self.shape)
    }
}

/// All that a checkpoint will hold, but for the values of the arrays and the marks of the outputs.
pub(super) struct Contents {
    pub arrays: Vec<StoredArray>,
    bytes: Vec<(&'static str, Vec<u8>)>,
    numbers: Vec<(String, Vec<f64>)>,
    counts: Vec<u64>,
    outputs: Vec<String>,
}

impl Contents {
    /// The `durations` are how much of its window each output has summed.
    pub fn new(
        plan: &Plan,
        provenance: &Provenance,
        changes: &[String],
        clock: &Clock,
        durations: &[f64],
    ) -> Self {
        let (model, (times, counts)) = (&plan.model, clock.to_numbers());
        let fields = model.fields.iter().enumerate();
        let mut arrays: Vec<_> =
            fields.map(|(index, field)| (field.name.clone(), StateArray::Field(index))).collect();
        arrays.extend(totals(model, provenance.precision));
        for (set, particles) in model.particles.iter().enumerate() {
            for (variable, own) in particles.variables.iter().enumerate() {
                arrays
                    .push((of_particles(particles, own), StateArray::Particles { set, variable }));
            }
        }
        let mut numbers =
            vec![(GRID.into(), grid_numbers(&model.grid)), (TIMES.into(), times.into())];
        for (output, duration) in
            plan.outputs.iter().zip(durations).filter(|(_, duration)| **duration > 0.0)
        {
            numbers
                .push((of_output(output, "mean"), vec![*duration, layout_id(plan, output).into()]));
            arrays.extend(sums(output, model));
        }
        let texts = [
            (CASE, plan.text.clone()),
            (CHANGES, changes.iter().map(|line| format!("{line}\n")).collect()),
            (FIELDS, field_names(plan)),
            (TABLES, plan.table_digests.join(", ")),
            (SOLVER, solver_name(provenance)),
        ];
        let mut bytes = Vec::from(texts.map(|(name, text)| (name, text.into_bytes())));
        if let Some(solid) = &model.grid.solid {
            bytes.extend([(SOLID, solid.digest()), (FLUID, solid.bits())]);
        }
        let stored = |(name, source)| {
            let (shape, precision) = match source {
                StateArray::Field(field) | StateArray::RoundingError(field) => {
                    (model.shape(field).into_iter().rev().collect(), provenance.precision)
                }
                _ => (vec![source.length(model)], Precision::F64),
            };
            StoredArray { name, source, shape, precision }
        };
        let outputs = plan.outputs.iter().map(|output| output.name.clone()).collect();
        Self {
            arrays: arrays.into_iter().map(stored).collect(),
            bytes,
            numbers,
            counts: counts.into(),
            outputs,
        }
    }

    /// `read` hands over the values of each array in turn, in its pieces.
    pub fn save(
        &self,
        to: &CheckpointWriter,
        marks: &[FileMark],
        mut read: impl FnMut(&StoredArray, &mut Take) -> Result<()>,
    ) -> Result<()> {
        for array in &self.arrays {
            let fill = |take: &mut Take| read(array, take);
            match array.precision {
                Precision::F64 => to.put_pieces::<f64>(&array.name, &array.shape, fill),
                Precision::F32 => to.put_pieces::<f32>(&array.name, &array.shape, fill),
            }?;
        }
        self.bytes.iter().try_for_each(|(name, bytes)| to.put_list(name, bytes))?;
        self.numbers.iter().try_for_each(|(name, numbers)| to.put_list(name, numbers))?;
        to.put_list(COUNTS, &self.counts)?;
        self.outputs.iter().zip(marks).try_for_each(|(output, mark)| to.put_mark(output, mark))
    }
}

/// A checkpoint that fits the case.
pub(super) struct Saved {
    pub checkpoint: Checkpoint,
    pub clock: Clock,
    case: RecordedCase,
    /// For each output, how one of its variables has changed in meaning.
    pub redefinitions: Vec<Option<String>>,
}

impl Saved {
    pub fn new(checkpoint: Checkpoint, plan: &Plan) -> Result<Self> {
        let clock =
            Clock::from_numbers(checkpoint.get_array(TIMES)?, checkpoint.get_array(COUNTS)?);
        let (grid, fields) = (checkpoint.get::<f64>(GRID)?, checkpoint.text(FIELDS)?);
        let own = grid_numbers(&plan.model.grid);
        let is_close =
            |(a, b): (&f64, &f64)| (a - b).abs() <= 1e-12 * a.abs().max(plan.model.grid.length(Z));
        let solid = checkpoint.has(SOLID).then(|| checkpoint.get::<u8>(SOLID)).transpose()?;
        let difference = if grid.len() != own.len() || !grid.iter().zip(&own).all(is_close) {
            let size: Vec<usize> = grid.iter().take(3).map(|size| *size as usize).collect();
            format!("has another grid, of {} cells", human::shape(&size))
        } else if solid != plan.model.grid.solid.as_ref().map(|solid| solid.digest()) {
            "has other topography".to_owned()
        } else if fields != field_names(plan) {
            format!("has the fields {fields}, but the case has {}", field_names(plan))
        } else if clock.start != plan.timing.start {
            format!("is of a run that started at {} s", clock.start)
        } else {
            let case = RecordedCase::parse(&checkpoint.text(CASE)?, checkpoint.text(TABLES)?);
            let redefinitions = case.redefinitions(plan);
            return Ok(Self { checkpoint, clock, case, redefinitions });
        };
        Err(Error::input(format!("cannot resume: {} {difference}", checkpoint.path.display()))
            .help("to branch from it, run in another folder with initial = { file = ..., variable = ..., interpolate = true }"))
    }

    /// How much of its window each output has summed: 0 if the sums no longer apply.
    pub fn durations(&self, plan: &Plan) -> Result<Vec<f64>> {
        let duration = |(output, redefinition): (&Output, &Option<String>)| {
            let name = of_output(output, "mean");
            if !self.checkpoint.has(&name) || redefinition.is_some() {
                return Ok(0.0);
            }
            let [duration, layout] = self.checkpoint.get_array::<f64, 2>(&name)?;
            Ok(if layout == f64::from(layout_id(plan, output)) { duration } else { 0.0 })
        };
        plan.outputs.iter().zip(&self.redefinitions).map(duration).collect()
    }

    /// The variables of a set of particles, unless the set is new to the run.
    pub fn particles(&self, set: &ParticleSet) -> Result<Option<Vec<Vec<f64>>>> {
        if !self.checkpoint.has(&of_particles(set, &set.variables[X])) {
            return Ok(None);
        }
        let refuse = |difference: String| {
            let path = self.checkpoint.path.display();
            Error::input(format!(
                "cannot resume: in {path}, the particles `{}` {difference}",
                set.name
            ))
            .help("under another name, they would start afresh from here")
        };
        let read = |variable: &ParticleVariable| match of_particles(set, variable) {
            name if !self.checkpoint.has(&name) => {
                Err(refuse(format!("have no `{}`", variable.name)))
            }
            name => match self.checkpoint.get::<f64>(&name)? {
                values if values.len() == set.count => Ok(values),
                values => Err(refuse(format!("number {}, not {}", values.len(), set.count))),
            },
        };
        set.variables.iter().map(read).collect::<Result<_>>().map(Some)
    }

    pub fn load(&self, plan: &Plan, precision: Precision, solver: &mut dyn Solver) -> Result<()> {
        let model = &plan.model;
        let mut load = |name: &str, array: StateArray| {
            let length = array.length(model);
            solver.load_in_parts(array, &|part| self.checkpoint.get_part(name, length, part))
        };
        for (index, field) in model.fields.iter().enumerate() {
            load(&field.name, StateArray::Field(index))?;
        }
        for (name, array) in totals(model, precision) {
            if self.checkpoint.has(&name) {
                load(&name, array)?;
            }
        }
        for (output, duration) in plan.outputs.iter().zip(self.durations(plan)?) {
            if duration > 0.0 {
                sums(output, model).try_for_each(|(name, array)| load(&name, array))?;
            }
        }
        Ok(())
    }

    /// How this run differs from the one that wrote the checkpoint.
    pub fn changes(&self, plan: &Plan, provenance: &Provenance) -> Result<Vec<Change>> {
        let solvers = [self.checkpoint.text(SOLVER)?, solver_name(provenance)];
        Ok(self.case.changes(plan, Some(solvers)))
    }

    /// A line for each change since the run's first start, ending with the latest `changes`.
    pub fn history(&self, changes: &[Change]) -> Result<Vec<String>> {
        let latest = changes.iter().map(|change| history_line(self.clock.time, &change.text));
        Ok(self.checkpoint.text(CHANGES)?.lines().map(String::from).chain(latest).collect())
    }
}
