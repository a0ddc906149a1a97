//! The text of a case as output files record it.

use toml::Value;

use super::document::Node;
use super::plan::{Output, Stepping, Timing};
use crate::error::{Error, Result};
use crate::model::{Model, Role};

/// The case with its overrides applied and its defaults written out, so that it says all that ran.
pub(super) fn resolved_text(
    root: &Node,
    model: &Model,
    timing: &Timing,
    outputs: &[Output],
) -> Result<String> {
    let mut case = root.to_toml();
    let mut default = |path: &[&str], value: Value| insert_if_absent(&mut case, path, value);
    default(&["seed"], 0.into());
    default(&["grid", "topology"], vec!["periodic", "periodic", "bounded"].into());
    default(&["physics", "advection"], model.scheme.name().into());
    if model.grid.solid.is_some() {
        default(&["pressure", "tolerance"], model.pressure.tolerance.into());
    }
    default(&["time", "start"], timing.start.into());
    if let Stepping::Adaptive { cfl, .. } = timing.stepping {
        default(&["time", "cfl"], cfl.into());
    }
    for output in outputs.iter().filter(|output| output.particles(model).is_none()) {
        if output.output_variables(model).iter().all(|variable| variable.role == Role::Plain) {
            default(&["output", &output.name, "fields"], output.field_names(model).into());
        }
        default(&["output", &output.name, "precision"], output.precision.to_string().into());
    }
    toml::to_string(&case).map_err(|error| Error::input(format!("cannot record the case: {error}")))
}

fn insert_if_absent(node: &mut Value, path: &[&str], value: Value) {
    let (Some(table), [key, rest @ ..]) = (node.as_table_mut(), path) else { return };
    if rest.is_empty() {
        table.entry(*key).or_insert(value);
    } else {
        insert_if_absent(table.entry(*key).or_insert(toml::Table::new().into()), rest, value);
    }
}
