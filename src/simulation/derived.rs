//! An initial value that rests on other fields, or on means and integrals. The host computes it
//! over the whole grid, from the other fields as they are before the first projection.

use rayon::prelude::*;

use super::hardware::{fits_address_space, free_on_host};
use crate::equations::Equations;
use crate::error::{Error, Result};
use crate::formula::{Array, Evaluator, Formula, Input, Inputs, RandomKey, Routine, Row};
use crate::grid::{Grid, Location, W, X, Y, Z};
use crate::human;
use crate::lowering::{Lowering, Need, Surroundings, check_tables};
use crate::model::{Initial, Model};

pub(super) struct Derived {
    routine: Routine,
    /// What the routine reads besides the fields, in order.
    passes: Vec<(Need, Routine)>,
    mean_values: usize,
    auxiliary_arrays: usize,
}

/// All that a routine reads. Each array is whole, in [z][y][x] order.
struct Arrays<'a> {
    fields: &'a [Vec<f64>],
    auxiliary: &'a [Vec<f64>],
    surroundings: Surroundings<'a>,
}

/// The fields that must be held whole, each after those that it reads. One that rests on no other
/// comes without a [`Derived`].
pub(super) fn in_order(model: &Model) -> Result<Vec<(usize, Option<Derived>)>> {
    let mut order = Vec::new();
    for (field, own) in model.fields.iter().enumerate() {
        if let Initial::Derived(formula) = &own.initial {
            add_after_its_inputs(model, &mut vec![field], &mut order)?;
            check_fits(model, &order).map_err(|error| error.at(&formula.span))?;
        }
    }
    Ok(order)
}

/// Adds the last field of a `chain`, in which each field reads the next.
fn add_after_its_inputs(
    model: &Model,
    chain: &mut Vec<usize>,
    order: &mut Vec<(usize, Option<Derived>)>,
) -> Result<()> {
    let field = chain[chain.len() - 1];
    if order.iter().any(|done| done.0 == field) {
        return Ok(());
    }
    let Initial::Derived(formula) = &model.fields[field].initial else {
        order.push((field, None));
        return Ok(());
    };
    if let Some(first) = chain[..chain.len() - 1].iter().position(|link| *link == field) {
        let names: Vec<&str> =
            chain[first..].iter().map(|link| &*model.fields[*link].name).collect();
        return Err(formula
            .span
            .error(format!("initial values form a cycle: {}", names.join(" → "))));
    }
    let derived = Derived::new(model, field, formula)?;
    for input in derived.fields() {
        chain.push(input);
        add_after_its_inputs(model, chain, order)?;
        chain.pop();
    }
    order.push((field, Some(derived)));
    Ok(())
}

/// Every process holds those fields in f64, with the passes of one formula and a copy of its result.
fn check_fits(model: &Model, order: &[(usize, Option<Derived>)]) -> Result<()> {
    let passes = order.iter().flat_map(|entry| &entry.1).map(|derived| derived.auxiliary_arrays);
    let arrays = order.len() + passes.fold(0, usize::max) + 1;
    let needed = arrays * model.points(W) * size_of::<f64>();
    if free_on_host().is_none_or(|free| needed as u64 <= free) && fits_address_space(needed) {
        return Ok(());
    }
    let needed = human::bytes(needed as u64);
    Err(Error::input(format!(
        "initial values that rest on fields, means or integrals need {needed} on the host, which has no room for that"
    )))
}

impl Derived {
    fn new(model: &Model, field: usize, formula: &Formula) -> Result<Self> {
        let (grid, builtins) = (&model.grid, Equations::new(model).builtins());
        let (mut lowering, points) =
            (Lowering::new(grid, &builtins), Location::of(field).stagger());
        let root =
            lowering.at(&formula.expression, points).map_err(|error| error.at(&formula.span))?;
        check_tables(&lowering.lookups, grid)?;
        let routine = |root| Routine::new(&lowering.graph, &[root], grid.ranges(points), |_| None);
        Ok(Self {
            routine: routine(root),
            passes: lowering.needs.iter().map(|(need, root)| (*need, routine(*root))).collect(),
            mean_values: lowering.mean_values,
            auxiliary_arrays: lowering.auxiliary_arrays,
        })
    }

    /// The fields that it reads.
    fn fields(&self) -> impl Iterator<Item = usize> {
        let routines = self.passes.iter().map(|pass| &pass.1).chain([&self.routine]);
        routines.flat_map(Routine::inputs).filter_map(|input| match input {
            Input::Load { array: Array::State(field), .. }
            | Input::LevelReference { array: Array::State(field), .. } => Some(field),
            _ => None,
        })
    }

    /// The whole of `field`. `fields` has the values of those that it reads.
    pub fn evaluate(&self, model: &Model, field: usize, fields: &[Vec<f64>]) -> Result<Vec<f64>> {
        let (grid, [nx, ny, nz]) = (&model.grid, model.grid.size);
        let (mut auxiliary, mut means) =
            (vec![Vec::new(); self.auxiliary_arrays], vec![0.0; self.mean_values]);
        let random = RandomKey::new(model.seed, &model.fields[field].name);
        let sweep = |routine: &Routine, shape, auxiliary: &[Vec<f64>], lookup_table: &[f64]| {
            let surroundings =
                Surroundings { random, lookup_table, ..Surroundings::new(grid, model.start) };
            Arrays { fields, auxiliary, surroundings }.sweep(routine, shape)
        };
        for (need, routine) in &self.passes {
            let levels = if let Need::Mean { last: Some(last), .. } = need { last + 1 } else { nz };
            let mut values = sweep(routine, [nx, ny, levels], &auxiliary, &means);
            match *need {
                Need::Mean { start, last } => {
                    for (k, level) in values.chunks(nx * ny).enumerate() {
                        means[start + last.map_or(0, |_| k)] +=
                            level.iter().sum::<f64>() / (nx * ny) as f64;
                    }
                }
                Need::Store { array, filling } => {
                    if filling.is_integral() {
                        filling.integrate(&mut values, nx * ny);
                    }
                    auxiliary[array] = values;
                }
                Need::Pressure { .. } | Need::Clipped => {
                    return Err(Error::input(
                        "an initial value cannot rest on the pressure or on clipping",
                    ));
                }
            }
        }
        Ok(sweep(&self.routine, model.shape(field), &auxiliary, &means))
    }
}

impl Arrays<'_> {
    fn sweep(&self, routine: &Routine, [nx, ny, nz]: [usize; 3]) -> Vec<f64> {
        let mut values = vec![0.0; nx * ny * nz];
        values.par_chunks_mut(nx).enumerate().for_each_init(
            Evaluator::default,
            |evaluator, (row, values)| {
                let row = Row::new(0..nx, row % ny, row / ny);
                values.copy_from_slice(evaluator.run(routine, &row, self).result(routine, 0));
            },
        );
        values
    }

    fn value(&self, array: Array, [i, j]: [isize; 2], k: usize) -> f64 {
        let (values, location) = match array {
            Array::State(field) => (&self.fields[field], Location::of(field)),
            Array::Auxiliary(number) => (&self.auxiliary[number], Location::Center),
            Array::Mask => return self.surroundings.grid.is_fluid([i, j, k as isize]).into(),
        };
        let grid = self.surroundings.grid;
        let ([nx, ny, nz], (i, along_x), (j, along_y)) =
            (grid.shape(location), image(grid, location, X, i), image(grid, location, Y, j));
        along_x * along_y * values[(k.min(nz - 1) * ny + j) * nx + i]
    }
}

/// The point within the box that `index` stands for, and its sign. Past a wall, the velocity through
/// it is reversed.
fn image(grid: &Grid, location: Location, axis: usize, index: isize) -> (usize, f64) {
    if !(grid.bounded[axis] && location.is_face(axis)) {
        return (grid.image(axis, index), 1.0);
    }
    let cells = grid.size[axis];
    match index.rem_euclid(2 * cells as isize) as usize {
        inside if inside <= cells => (inside, 1.0),
        outside => (2 * cells - outside, -1.0),
    }
}

impl Inputs for Arrays<'_> {
    fn read(&self, input: Input, row: &Row, values: &mut [f64]) -> Option<f64> {
        let level =
            |up: i32, last| self.surroundings.grid.level_near(row.index(Z) + up as isize, last);
        match input {
            Input::Load { array, offset, last } => {
                let (j, k) = (row.index(Y) + offset[Y] as isize, level(offset[Z], last));
                for (value, i) in values.iter_mut().zip(row.indices()) {
                    *value = self.value(array, [i + offset[X] as isize, j], k);
                }
                None
            }
            Input::LevelReference { array, up, last } => {
                let [i, j, k] = self.surroundings.grid.level_reference(level(up, last));
                Some(self.value(array, [i as isize, j as isize], k))
            }
            _ => self.surroundings.read(input, row, values),
        }
    }
}
