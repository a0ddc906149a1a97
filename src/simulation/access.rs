//! How a program reads and sets the state.

use super::initial::admit;
use super::{Edited, FieldArray, Simulation};
use crate::dynamics::{Sampling, StateArray};
use crate::error::{Error, Result};
use crate::grid::{Location, X, Y, Z};
use crate::human;
use crate::lowering::array_of_auxiliary_field;
use crate::model::{Quantity, Role, Selection, is_compensated};
use crate::real::ValuesMut;

impl Simulation {
    /// A copy of `u`, `v`, `w` or a tracer, without its background, which is 0 in the solid.
    /// `fluid` is 1 in fluid cells and 0 in solid ones. Any other name must be an auxiliary field, or be
    /// listed by one of the case's outputs that is neither sliced nor reduced. [`Self::evaluate`] takes any.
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
        if let Some(array) = self.auxiliary_field(name) {
            return Ok(FieldArray::new(
                self.solver.read(array)?,
                &model.grid,
                [false; 3],
                [&None, &None],
            ));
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
        let whole = variables.filter(|(_, variable)| {
            // A budget's time mean is not made of what its variables are in one state.
            let is_instant = variable.role == Role::Plain
                || !variable.is_time_mean && !matches!(variable.role, Role::Change(_));
            variable.selections == [Selection::Whole; 3] && is_instant
        });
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

    fn auxiliary_field(&self, name: &str) -> Option<StateArray> {
        let model = &self.plan.model;
        let number = model.auxiliary_fields.iter().position(|field| field.name == name)?;
        Some(StateArray::Auxiliary(array_of_auxiliary_field(&model.grid, number)))
    }

    fn check_is_running(&self, name: &str) -> Result<()> {
        let ended =
            |_| Err(Error::input(format!("`{name}` cannot be set, since the run has ended")));
        self.outcome.as_ref().map_or(Ok(()), ended)
    }

    /// The present value of a parameter.
    pub fn parameter(&mut self, name: &str) -> Result<f64> {
        let known = self.plan.parameters.iter().map(|parameter| &parameter.0);
        if !known.clone().any(|known| known == name) {
            return Err(Error::input(format!("unknown parameter `{name}`")).suggest(name, known));
        }
        let read = |number| Ok(self.solver.read(StateArray::Parameter(number))?[0]);
        let values: Vec<f64> =
            (0..self.plan.model.adjustable.len()).map(read).collect::<Result<_>>()?;
        Ok(self.plan.scope.clone().fixing(&values).name(name)?.constant().unwrap_or(f64::NAN))
    }

    /// Changes a parameter that the case lists in `adjustable`. Nothing is compiled again, and the
    /// parameters that rest on it follow.
    pub fn set_parameter(&mut self, name: &str, value: f64) -> Result<()> {
        let Some(number) = self.plan.model.adjustable.iter().position(|known| known.0 == name)
        else {
            self.parameter(name)?;
            return Err(Error::input(format!("`{name}` is fixed for this run"))
                .help(format!("put adjustable = [\"{name}\"] at the top of the case")));
        };
        self.check_is_running(name)?;
        if value.is_nan() || value.abs() > self.precision.largest() {
            return Err(Error::input(format!("`{name}` cannot be set to {value:e}")));
        }
        self.edited = self.edited.max(Edited::Tracers);
        self.solver.load(StateArray::Parameter(number), &[value])
    }

    /// Replaces `u`, `v`, `w`, a tracer or an auxiliary field, with values in the order of
    /// [`FieldArray::values`].
    ///
    /// Before the run goes on, a velocity loses its divergence, and positive groups are clipped.
    /// So the three components can be set one after another.
    pub fn set_field(&mut self, name: &str, values: &[f64]) -> Result<()> {
        let model = &self.plan.model;
        let field = self.field_names().position(|known| known == name);
        let array =
            field.map(StateArray::Field).or(self.auxiliary_field(name)).ok_or_else(|| {
                let auxiliary = model.auxiliary_fields.iter().map(|field| &*field.name);
                Error::input(format!("there is no field `{name}` to set"))
                    .suggest(name, self.field_names().chain(auxiliary))
            })?;
        self.check_is_running(name)?;
        let location = field.map_or(Location::Center, Location::of);
        let [nx, ny, nz] = model.grid.shape(location);
        if values.len() != nx * ny * nz {
            let (shape, given) = (human::shape(&[nz, ny, nx]), values.len());
            return Err(Error::input(format!(
                "`{name}` has {shape} points, but {given} values were given"
            )));
        }
        let (mut values, place) = (values.to_vec(), |row| (row % ny, row / ny));
        admit(&model.grid, location, self.precision, place, &mut values).map_err(
            |(value, position)| {
                Error::input(format!("`{name}` cannot be set to {value:e} at {position}"))
            },
        )?;
        self.edited = self.edited.max(if location == Location::Center {
            Edited::Tracers
        } else {
            Edited::Velocity
        });
        self.solver.load(array, &values)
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
