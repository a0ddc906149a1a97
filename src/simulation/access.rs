//! How a program reads and sets the state.

use super::initial::admit;
use super::{FieldArray, Simulation};
use crate::error::{Error, Result};
use crate::human;
use crate::model::{Extract, Location, Selection, W, X, Y, Z};
use crate::real::ValuesMut;
use crate::solver::{Kept, Sampling};

/// What has been set, and not yet taken in.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd, Eq, Ord)]
pub(super) enum Edited {
    #[default]
    Nothing,
    Tracers,
    Velocity,
}

impl Simulation {
    /// A copy of `u`, `v`, `w` or a tracer, without its background. Any other name must be listed
    /// by one of the case's outputs that is neither sliced nor averaged over an axis.
    pub fn field(&mut self, name: &str) -> Result<FieldArray> {
        let model = self.plan.model.clone();
        let is_whole = |extract: &&Extract| extract.selections == [Selection::Whole; 3];
        let is_wanted = |extract: &Extract| is_whole(&extract) && extract.quantity.name == name;
        let (values, points) =
            if let Some(field) = model.fields.iter().position(|field| field.name == name) {
                (self.solver.read_field(field)?, Location::of(field).stagger())
            } else if let Some(number) = model.extracts.iter().position(is_wanted) {
                let mut values = vec![0.0; model.extracts[number].length(&model.grid)];
                self.absorb_edits()?;
                self.solver.start_extract(number, Sampling::Snapshot)?;
                self.solver.finish_extract(number, ValuesMut::F64(&mut values))?;
                (values, model.extracts[number].quantity.points)
            } else {
                let listed =
                    model.extracts.iter().filter(is_whole).map(|extract| &extract.quantity.name);
                let names = model.fields.iter().map(|field| &field.name).chain(listed);
                return Err(Error::input(format!("unknown field `{name}`")).suggest(name, names));
            };
        let coordinates =
            [X, Y, Z].map(|axis| model.grid.coordinates(Location::along(points, axis), axis));
        Ok(FieldArray::new(values, coordinates))
    }

    /// Replaces `u`, `v`, `w` or a tracer, with values in the order of [`FieldArray::values`].
    ///
    /// Before the run goes on, a velocity loses its divergence, and positive groups are clipped.
    /// So the three components can be set one after another.
    pub fn set_field(&mut self, name: &str, values: &[f64]) -> Result<()> {
        let model = &self.plan.model;
        let names = || model.fields.iter().map(|field| &field.name);
        let field = names().position(|known| known == name).ok_or_else(|| {
            Error::input(format!("there is no field `{name}` to set")).suggest(name, names())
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
        self.solver.load(field, &values)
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
        self.solver.read_kept(Kept::Particles { set, variable })
    }

    /// For each positive group, the volume mean of all the negative values that have been clipped.
    pub(crate) fn moved_by_clipping(&mut self) -> Result<Vec<f64>> {
        let (grid, groups) = (&self.plan.model.grid, 0..self.plan.model.positive.len());
        let volume = (grid.size[X] * grid.size[Y]) as f64 * grid.length(Z);
        groups.map(|group| Ok(self.solver.read_kept(Kept::Moved(group))?[0] / volume)).collect()
    }

    pub(super) fn absorb_edits(&mut self) -> Result<()> {
        match std::mem::take(&mut self.edited) {
            Edited::Nothing => return Ok(()),
            Edited::Tracers => {}
            Edited::Velocity => self.solver.project()?,
        }
        self.solver.prepare(self.clock.time)
    }
}
