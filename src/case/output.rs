//! Reads `[output]`.

use super::document::{Entry, Node};
use super::names::Names;
use crate::error::{Error, Result};
use crate::formula::{Kind, Variable};
use crate::model::{Diagnostic, Interval, Output, Timing};
use crate::real::Precision;

const LONGEST_NAME: usize = 128;

/// Adds to `diagnostics` those that no earlier output has asked for.
pub(super) fn read(
    entry: &Entry,
    names: &Names,
    timing: &Timing,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<Output> {
    let name = &entry.key;
    if !entry.node.is_table() {
        return Err(Error::input(format!("`{name}` must be inside a named output"))
            .at(&entry.key_span)
            .help("[output.snapshots] writes snapshots.nc"));
    }
    let is_safe = |character: char| character.is_alphanumeric() || "_-".contains(character);
    if name.is_empty() || name.len() > LONGEST_NAME || !name.chars().all(is_safe) {
        return Err(Error::input(format!("`{name}` cannot name an output file"))
            .at(&entry.key_span)
            .help(format!("use up to {LONGEST_NAME} letters, digits, `_` and `-`")));
    }
    let title = format!("[output.{name}]");
    let output = entry.node.section(&title, &["fields", "every", "every_steps", "precision"])?;
    output.at_most_one_of("every", "every_steps")?;
    let clock = timing.start.abs().max(timing.stop.unwrap_or(0.0).abs());
    let interval = match (output.get("every"), output.get("every_steps")) {
        (Some(every), _) => Interval::Time(super::time::span(every, &names.numbers, clock)?),
        (_, Some(steps)) => Interval::Steps(steps.whole(&names.numbers, 1, u64::MAX)?),
        _ => return Err(output.lacks("`every` or `every_steps`")),
    };
    let fields =
        output.get("fields").map(|node| quantities(node, names, diagnostics)).transpose()?;
    let precision =
        output.optional("precision", |node| node.choice("precision", &Precision::NAMES))?;
    Ok(Output {
        name: name.clone(),
        fields: fields.unwrap_or_else(|| (0..names.fields.len()).collect()),
        interval,
        precision: precision.unwrap_or(Precision::F32),
    })
}

fn quantities(node: &Node, names: &Names, diagnostics: &mut Vec<Diagnostic>) -> Result<Vec<usize>> {
    let mut quantities = Vec::new();
    for item in node.list()? {
        let name = item.text()?;
        let quantity = match names.fields.iter().position(|field| field == name) {
            Some(field) => field,
            None => {
                let diagnostic = diagnostic(item, names)?;
                let known = diagnostics.iter().position(|known| known.name == diagnostic.name);
                if known.is_none() {
                    diagnostics.push(diagnostic);
                }
                names.fields.len() + known.unwrap_or(diagnostics.len() - 1)
            }
        };
        if quantities.contains(&quantity) {
            return Err(item.error(format!("`{name}` is listed twice")));
        }
        quantities.push(quantity);
    }
    if quantities.is_empty() {
        Err(node.error("an output needs at least one field"))
    } else {
        Ok(quantities)
    }
}

/// A definition, or one of a closure's coefficients.
fn diagnostic(item: &Node, names: &Names) -> Result<Diagnostic> {
    let text = item.text()?;
    let defined = |name: &str| names.definitions.iter().find(|known| known.name == name);
    let known = || names.fields.iter().chain(names.definitions.iter().map(|known| &known.name));
    let unknown = || item.error(format!("unknown field `{text}`")).suggest(text, known());
    if defined(text).is_none() && !text.starts_with("eddy_") {
        let is_formula = text.contains(['(', '+', '-', '*', '/', '^']);
        return Err(if is_formula {
            unknown().help("give the formula a name in [define]")
        } else {
            unknown()
        });
    }
    let formula = item.formula(&names.for_state())?;
    if let Some(definition) = defined(text) {
        return Ok(definition.clone());
    }
    let (name, long_name) = match formula.expression.kind() {
        Kind::Variable(Variable::EddyViscosity) => {
            ("eddy_viscosity".into(), "eddy viscosity".into())
        }
        Kind::Variable(Variable::EddyDiffusivity(tracer)) => {
            let tracer = &names.fields[*tracer];
            (format!("eddy_diffusivity_{tracer}"), format!("eddy diffusivity of {tracer}"))
        }
        _ => return Err(unknown()),
    };
    if known().any(|taken| *taken == name) {
        return Err(item.error(format!("this is written as `{name}`, but that name is taken")));
    }
    let (long_name, units) = (Some(long_name), Some("m2 s-1".into()));
    Ok(Diagnostic { name, long_name, units, points: [false; 3], formula })
}
