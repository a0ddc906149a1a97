//! Reads a case and checks it, with errors that show the line at fault.

mod budgets;
mod calendar;
mod checkpoint;
mod closures;
mod document;
mod examples;
mod fields;
mod files;
mod grid;
mod include;
mod initial;
mod lints;
mod merge;
mod model_lints;
mod names;
mod output;
mod overrides;
mod particle_motion;
mod particle_starts;
mod particles;
mod physics;
mod plan;
mod positive;
mod quantities;
mod record;
mod rename;
mod saved_background;
mod selections;
mod settings;
mod tables;
mod terms;
#[cfg(test)]
mod tests;
mod time;
mod topography;
mod values;

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use document::Node;
pub(crate) use examples::{EXAMPLES, FRAGMENTS, find_example};
use names::{Declared, Names};
use plan::Origin;
pub(crate) use plan::{Checkpointing, Interval, Output, Plan, Recipe, Stepping, Timing};
use terms::GridAtStart;

use crate::advection::Scheme;
use crate::discretisation::DiscreteModel;
use crate::error::{Error, Result};
use crate::model::{Hook, Model, Physics, bind_hooks};

const KEYS: [&str; 19] = [
    "title",
    "seed",
    "include",
    "parameters",
    "adjustable",
    "tables",
    "define",
    "grid",
    "topography",
    "physics",
    "pressure",
    "closure",
    "fields",
    "auxiliary",
    "positive",
    "particles",
    "time",
    "output",
    "checkpoint",
];

/// The description of a run, as a case file holds it.
///
/// Its keys are checked when a [`Simulation`](crate::Simulation) is built from it.
#[derive(Clone, Debug)]
pub struct Case {
    name: String,
    recipe: Recipe,
    /// The case as written, with `include` as it was last set.
    own: Node,
    /// The case with its fragments and the settings.
    root: Node,
    /// The keys of fragments that others took the place of.
    overridden: Vec<String>,
}

impl Case {
    /// Reads a case file. Paths inside it are relative to its folder.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        Self::new(&name, Node::read_file(path)?, Origin::File(path.into()))
    }

    /// Reads the text of a case. Paths inside it are relative to the working directory.
    pub fn from_toml(text: &str) -> Result<Self> {
        Self::new("case", Node::parse_text("case", text, Path::new(""))?, Origin::Text(text.into()))
    }

    /// One of the built-in cases that `halocline example` lists.
    pub fn example(name: &str) -> Result<Self> {
        let own = Node::parse_text(name, find_example(name)?.text, Path::new(""))?;
        Self::new(name, own, Origin::Example(name.into()))
    }

    /// Replaces or creates a key, such as `grid.size` or `closure.0.viscosity`.
    ///
    /// The value is read as TOML if it can be, and otherwise as a string, so `1e-4`, `"2 days"` and
    /// `"[64, 64, 16]"` all work.
    pub fn set(mut self, key: &str, value: impl Display) -> Result<Self> {
        let value = value.to_string();
        let is_include = |key: &str| key.trim().split(['.', '[']).next() == Some("include");
        if is_include(key) {
            overrides::set(&mut self.own, key, &value)?;
            let merged = Self::new(&self.name, self.own, self.recipe.origin.clone())?;
            let mut others = self.recipe.settings.iter().filter(|(key, _)| !is_include(key));
            let merged = others.try_fold(merged, |case, (key, value)| case.set(key, value))?;
            self = Self { recipe: self.recipe, ..merged };
        } else {
            overrides::set_over_fragments(&mut self.root, self.own.span.origin(), key, &value)?;
        }
        self.recipe.settings.push((key.to_owned(), value));
        Ok(self)
    }

    pub(crate) fn follow(recipe: &Recipe) -> Result<Self> {
        let case = match &recipe.origin {
            Origin::File(path) => Self::from_file(path),
            Origin::Example(name) => Self::example(name),
            Origin::Text(text) => Self::from_toml(text),
        }?;
        recipe.settings.iter().try_fold(case, |case, (key, value)| case.set(key, value))
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    fn new(name: &str, own: Node, origin: Origin) -> Result<Self> {
        let file = if let Origin::File(path) = &origin { Some(Path::new(path)) } else { None };
        let (root, overridden) = include::resolve(&own, file)?;
        let recipe = Recipe { origin, settings: Vec::new() };
        Ok(Self { name: name.to_owned(), recipe, own, root, overridden })
    }

    pub(crate) fn plan(&self) -> Result<Plan> {
        self.plan_with(&[])
    }

    pub(crate) fn plan_with(&self, hooks: &[Hook]) -> Result<Plan> {
        let case = self.root.section("the case", &KEYS)?;
        let declared = Declared {
            parameters: case.entries("parameters")?,
            definitions: case.entries("define")?,
            fields: case.entries("fields")?,
            auxiliary: case.entries("auxiliary")?,
            tables: case.entries("tables")?,
            added_fields: case.optional("closure", closures::added_fields)?.unwrap_or_default(),
        };
        declared.check(&[], &[])?;
        let mut warnings = lints::of_text(&self.root, &declared);
        let data = tables::read(&case, &declared, &mut warnings)?;
        let has_eddies = case.optional("closure", closures::has_eddies)?.unwrap_or(false);
        let table_digests =
            data.tables.iter().map(|table| table.digest()).collect::<Result<_>>()?;
        let mut names = Names::read(&declared, data.clone(), has_eddies, Vec::new())?;
        let parameters: Vec<_> = (declared.parameters.iter())
            .map(|entry| Ok((entry.key.clone(), entry.node.number(&names.numbers)?)))
            .collect::<Result<_>>()?;
        if let Some(list) = case.get("adjustable") {
            names = Names::read(
                &declared,
                data.clone(),
                has_eddies,
                settings::adjustable(list, &parameters)?,
            )?;
        }
        let mut grid = grid::read(case.require("grid")?, &names)?;
        if let Some(node) = case.get("topography") {
            grid = topography::read(node, &names, grid, &mut warnings)?;
        }
        let pressure = case.optional("pressure", |node| topography::pressure(node, &names))?;
        let advection = physics::scheme(case.get("physics"))?;
        let scheme = advection.unwrap_or(Scheme::Upwind1);
        let timing = time::read(case.require("time")?, &names.numbers, scheme, &mut warnings)?;
        warnings.extend(data.warnings_of_holes(&timing));
        let seed = case.optional("seed", |node| node.whole(&names.numbers, 0, u64::MAX))?;
        let start = timing.start;
        let fields = fields::read(declared.fields, &names, GridAtStart { grid: &grid, start })?;
        let positive = case.optional("positive", |node| positive::read(node, &names, &fields))?;
        let mut model = Model {
            positive: positive.unwrap_or_default(),
            particles: Vec::new(),
            hooks: bind_hooks(hooks, &fields)?,
            auxiliary_fields: settings::auxiliary_fields(
                declared.auxiliary,
                &names,
                GridAtStart { grid: &grid, start },
            )?,
            adjustable: names.adjustable.clone(),
            fields,
            grid,
            scheme,
            has_advection: advection.is_some(),
            pressure: pressure.unwrap_or_default(),
            weno_epsilon: None,
            weno_precision: None,
            coriolis: 0.0,
            physics: Physics::default(),
            output_variables: Vec::new(),
            seed: seed.unwrap_or(0),
            start,
        };
        if let Some(physics) = case.get("physics") {
            physics::read(physics, &names, start, &mut model)?;
        }
        if let Some(closures) = case.get("closure") {
            closures::read(closures, &names, start, &mut model)?;
        }
        let mut particles = particles::Reader {
            declared: &declared,
            names: &names,
            timing: &timing,
            outputs: case.entries("output")?,
            warnings: &mut warnings,
        };
        let mut trajectories = Vec::new();
        for entry in case.entries("particles")? {
            particles.read(entry, &mut model, &mut trajectories)?;
        }
        // A budget needs the whole of the model.
        let mut outputs = (case.entries("output")?.iter())
            .map(|entry| output::read(entry, &names, &timing, &mut model))
            .collect::<Result<Vec<_>>>()?;
        outputs.append(&mut trajectories);
        let model = DiscreteModel::new(model)?;
        for time in [Some(start), timing.end()].into_iter().flatten() {
            model.routines.check_time(&model.grid, time)?;
        }
        warnings.extend(model_lints::of_model(&model));
        Ok(Plan {
            title: case.optional("title", Node::text)?.unwrap_or(&self.name).to_owned(),
            text: record::resolved_text(&self.root, &model, &timing, &outputs)?,
            model: Arc::new(model),
            parameters,
            scope: names.for_output(),
            timing,
            epoch: case.require("time")?.get("epoch").map(time::epoch).transpose()?,
            outputs,
            checkpoints: case
                .optional("checkpoint", |node| checkpoint::read(node, &names.numbers, &timing))?,
            tables: names.data.tables.clone(),
            table_digests,
            warnings,
            overridden: self.overridden.clone(),
            is_scripted: false,
            recipe: self.recipe.clone(),
        })
    }
}

// Python pickles a case. The bytes hold its parsed keys, so a copy is right even if its files change.
impl Case {
    /// Bytes that [`from_bytes`](Self::from_bytes) reads in any process. Not part of the API.
    #[doc(hidden)]
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let Self { name, recipe, own, root, overridden } = self;
        postcard::to_allocvec(&(name, recipe, own, root, overridden))
            .map_err(|error| Error::other(format!("cannot copy the case: {error}")))
    }

    /// Not part of the API.
    #[doc(hidden)]
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (name, recipe, own, root, overridden) = postcard::from_bytes(bytes)
            .map_err(|_| Error::input("this is no case of this version of Halocline"))?;
        Ok(Self { name, recipe, own, root, overridden })
    }
}
