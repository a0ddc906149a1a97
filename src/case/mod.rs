//! Reads a case and checks it, with errors that show the line at fault.

mod document;
mod examples;
mod fields;
mod grid;
mod lints;
mod names;
mod output;
mod overrides;
mod physics;
mod record;
mod time;
mod values;

use std::fmt::Display;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use document::Node;
pub(crate) use examples::{EXAMPLES, find_example};
use names::Names;

use crate::error::{Error, Result, Span};
use crate::model::{Model, Plan, Scheme};

const LARGEST_FILE: u64 = 4 << 20;

/// The description of a run, as a case file holds it.
///
/// Its keys are checked when a [`Simulation`](crate::Simulation) is built from it.
#[derive(Clone, Debug)]
pub struct Case {
    name: String,
    root: Node,
}

impl Case {
    /// Reads a case file. Paths inside it are relative to its folder.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        let folder = path.parent().unwrap_or(Path::new(""));
        Self::parse(&name, &path.display().to_string(), &read_text(path)?, folder)
    }

    /// Reads the text of a case. Paths inside it are relative to the working directory.
    pub fn from_toml(text: &str) -> Result<Self> {
        Self::parse("case", "case", text, Path::new(""))
    }

    /// One of the built-in cases that `halocline example` lists.
    pub fn example(name: &str) -> Result<Self> {
        Self::parse(name, name, find_example(name)?.text, Path::new(""))
    }

    /// Replaces or creates a key, such as `grid.size` or `closure.0.viscosity`.
    ///
    /// The value is read as TOML if it can be, and otherwise as a string, so `1e-4`, `"2 days"` and
    /// `"[64, 64, 16]"` all work.
    pub fn set(mut self, key: &str, value: impl Display) -> Result<Self> {
        overrides::set(&mut self.root, key, &value.to_string())?;
        Ok(self)
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    fn parse(name: &str, origin: &str, text: &str, folder: &Path) -> Result<Self> {
        let source = Span::whole(origin, text.trim_start_matches('\u{feff}'));
        Ok(Self { name: name.to_owned(), root: Node::parse_document(&source, folder)? })
    }

    pub(crate) fn plan(&self) -> Result<Plan> {
        let keys = [
            "title",
            "seed",
            "parameters",
            "grid",
            "physics",
            "closure",
            "fields",
            "time",
            "output",
        ];
        let case = self.root.section("the case", &keys)?;
        let entries = |key| case.optional(key, Node::entries).map(Option::unwrap_or_default);
        let names = Names::read(entries("parameters")?, entries("fields")?)?;
        let mut warnings = lints::warnings(&self.root, entries("parameters")?, entries("fields")?);
        let grid = grid::read(case.require("grid")?, &names)?;
        let timing = time::read(case.require("time")?, &names.numbers, &mut warnings)?;
        let mut model = Model {
            fields: fields::read(entries("fields")?, &names, &grid, timing.start)?,
            grid,
            scheme: Scheme::Weno5,
            weno_epsilon: None,
            coriolis: 0.0,
            seed: case
                .optional("seed", |node| node.whole(&names.numbers, 0, u64::MAX))?
                .unwrap_or(0),
        };
        if let Some(physics) = case.get("physics") {
            physics::read_physics(physics, &names, &mut model)?;
        }
        if let Some(closures) = case.get("closure") {
            physics::read_closures(closures, &names, &mut model.fields)?;
        }
        let outputs = entries("output")?.iter().map(|entry| output::read(entry, &names, &timing));
        let outputs = outputs.collect::<Result<Vec<_>>>()?;
        Ok(Plan {
            title: case.optional("title", Node::text)?.unwrap_or(&self.name).to_owned(),
            text: record::resolved_text(&self.root, &model, &timing, &outputs)?,
            model: Arc::new(model),
            timing,
            outputs,
            warnings,
        })
    }
}

fn read_text(path: &Path) -> Result<String> {
    let name = path.display();
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(LARGEST_FILE + 1).read_to_end(&mut bytes))
        .map_err(|error| Error::input(format!("cannot read {name}: {error}")))?;
    if bytes.len() as u64 > LARGEST_FILE {
        return Err(Error::input(format!("{name} is over 4 MiB, too large for a case file")));
    }
    String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = 1 + valid.iter().filter(|byte| **byte == b'\n').count();
        Error::input(format!("{name} is not UTF-8 text, from line {line}"))
            .help("a case is a TOML file; save it with the UTF-8 encoding")
    })
}
