//! How a program reads and sets the state.

use super::initial::admit;
use super::{Edited, FieldArray, Simulation};
use crate::dynamics::{Sampling, StateArray};
use crate::error::{Error, Result};
use crate::grid::{Location, W, X, Y, Z};
use crate::human;
use crate::model::{Quantity, Selection, is_compensated};
use crate::real::ValuesMut;

impl Simulation {
    /// A copy of `u`, `v`, `w` or a tracer, without its background, which is 0 in the solid.
    /// `fluid` is 1 in fluid cells and 0 in solid ones. Any other name must be listed
    /// by one of the case's outputs that is neither sliced nor averaged over an axis.
    pub fn field(&mut self, name: &str) -> Result<FieldArray> {
        let model = self.plan.model.clone();
        if let Some(index) = model.fields.iter().position(|field| field.name == name) {
            let (field, points) = (&model.fields[index], Location::of(index).stagger());
            let mut values = self.solver.read(StateArray::Field(index))?;
            // With its rounding error, a tracer loses nothing by being read and set again.
            if is_compensated(index, self.precision) {
                let errors = self.solver.read(StateArray::RoundingError(index))?;
                for (value, error) in values.iter_mut().zip(errors) {
                    // The error of a value that has since been clipped is not its own.
                    let is_own = error.abs() <= f64::from(f32::EPSILON) * value.abs();
                    *value += if is_own { error } else { 0.0 };
                }
            }
            let labels = [&field.long_name, &field.units];
            return Ok(FieldArray::new(values, &model.grid, points, labels));
        }
        let is_listed = model
            .output_variables
            .iter()
            .any(|it| it.quantity.name == name && it.selections == [Selection::Whole; 3]);
        if name == "fluid" && !is_listed {
            let ([nx, ny, _], grid) = (model.grid.size, &model.grid);
            let values = (0..grid.cells())
                .map(|n| grid.is_open([false; 3], [n % nx, n / nx % ny, n / nx / ny]).into());
            return Ok(FieldArray::new(values.collect(), grid, [false; 3], [&None, &None]));
        }
        let variables = model.output_variables.iter().enumerate();
        let whole = variables.filter(|(_, variable)| variable.selections == [Selection::Whole; 3]);
        let Some((number, variable)) = whole.clone().find(|(_, it)| it.quantity.name == name)
        else {
            let names = self.field_names().chain(whole.map(|(_, it)| &*it.quantity.name));
            return Err(Error::input(format!(
                "unknown field `{name}`; a diagnostic or a definition must be listed by an output with no slice or mean"
            ))
            .suggest(name, names));
        };
        let mut values = vec![0.0; variable.length(&model.grid)];
        self.absorb_edits()?;
        self.solver.start_sample(number, Sampling::Snapshot)?;
        self.solver.finish_sample(number, ValuesMut::F64(&mut values))?;
        let Quantity { points, long_name, units, .. } = &variable.quantity;
        Ok(FieldArray::new(values, &model.grid, *points, [long_name, units]))
    }

    /// `u`, `v`, `w` and the tracers.
    pub fn field_names(&self) -> impl Iterator<Item = &str> {
        self.plan.model.fields.iter().map(|field| &*field.name)
    }

    /// Replaces `u`, `v`, `w` or a tracer, with values in the order of [`FieldArray::values`].
    ///
    /// Before the run goes on, a velocity loses its divergence, and positive groups are clipped.
    /// So the three components can be set one after another.
    pub fn set_field(&mut self, name: &str, values: &[f64]) -> Result<()> {
        let model = &self.plan.model;
        let field = self.field_names().position(|known| known == name).ok_or_else(|| {
            Error::input(format!("there is no field `{name}` to set"))
                .suggest(name, self.field_names())
        })?;
        if self.outcome.is_some() {
            return Err(Error::input(format!("`{name}` cannot be set, since the run has ended")));
        }
        let [nx, ny, nz] = model.shape(field);
        if values.len() != nx * ny * nz {
            let (shape, given) = (human::shape(&[nz, ny, nx]), values.len());
            return Err(Error::input(format!(
                "`{name}` has {shape} points, but {given} values were given"
            )));
        }
        let (mut values, place) = (values.to_vec(), |row| (row % ny, row / ny));
        admit(&model.grid, Location::of(field), self.precision, place, &mut values).map_err(
            |(value, position)| {
                Error::input(format!("`{name}` cannot be set to {value:e} at {position}"))
            },
        )?;
        self.edited = self.edited.max(if field <= W { Edited::Velocity } else { Edited::Tracers });
        self.solver.load(StateArray::Field(field), &values)
    }

    /// `x`, `y`, `z` or a state variable, for each particle of a set.
    pub fn particles(&mut self, set: &str, variable: &str) -> Result<Vec<f64>> {
        let find = |what: &str, wanted: &str, names: Vec<&String>| {
            let position = names.iter().position(|name| *name == wanted);
            position.ok_or_else(|| {
                Error::input(format!("unknown {what} `{wanted}`")).suggest(wanted, names)
            })
        };
        let sets = &self.plan.model.particles;
        let set = find("set of particles", set, sets.iter().map(|set| &set.name).collect())?;
        let variable =
            find("variable", variable, sets[set].variables.iter().map(|own| &own.name).collect())?;
        self.solver.read(StateArray::Particles { set, variable })
    }

    /// For each positive group, the volume mean of all the negative values that have been clipped.
    pub(crate) fn clipped_amounts(&mut self) -> Result<Vec<f64>> {
        let (grid, groups) = (&self.plan.model.grid, 0..self.plan.model.positive.len());
        let volume = (grid.size[X] * grid.size[Y]) as f64 * grid.length(Z) * grid.fluid_share();
        groups
            .map(|group| Ok(self.solver.read(StateArray::ClippedAmount(group))?[0] / volume))
            .collect()
    }

    pub(super) fn absorb_edits(&mut self) -> Result<()> {
        match std::mem::take(&mut self.edited) {
            Edited::Nothing => return Ok(()),
            Edited::Tracers => {}
            Edited::Velocity => self.solver.project()?,
        }
        (self.is_surveyed, self.is_edited_since_step) = (false, true);
        self.solver.prepare(self.clock.time)
    }
}
