//! Reads `[output]`.

use super::document::{Entry, Node};
use super::names::Names;
use super::plan::{Interval, Output, Timing};
use super::time::span_within;
use super::values::Section;
use super::{budgets, quantities, selections};
use crate::error::Result;
use crate::model::{Model, OutputVariable, Wavenumbers};
use crate::real::Precision;

const LONGEST_NAME: usize = 128;
const KEYS: [&str; 15] = [
    "fields",
    "budget",
    "every",
    "every_steps",
    "slice",
    "mean",
    "sum",
    "max",
    "min",
    "stride",
    "spectrum",
    "time_mean",
    "window",
    "precision",
    "compress",
];

/// Reads one output, and adds its variables to the model's.
pub(super) fn read(
    entry: &Entry,
    names: &Names,
    timing: &Timing,
    model: &mut Model,
) -> Result<Output> {
    if !entry.node.is_table() {
        let error = entry.key_span.error(format!("`{}` must be inside a named output", entry.key));
        return Err(error.help("[output.snapshots] writes snapshots.nc"));
    }
    check_file_name(entry)?;
    let title = format!("[output.{}]", entry.key);
    let output = entry.node.section(&title, &KEYS)?;
    let interval = interval(&output, names, timing)?;
    let is_time_mean = output.optional("time_mean", Node::flag)?.unwrap_or(false);
    let window = output.optional("window", |node| {
        match (span_within(node, &names.numbers, timing)?, interval) {
            _ if !is_time_mean => Err(node.error("`window` needs `time_mean = true`")),
            (window, Interval::Time(every)) if window <= every * (1.0 + 1e-12) => {
                Ok(window.min(every))
            }
            (_, Interval::Time(_)) => Err(node.error("`window` cannot be longer than `every`")),
            (_, Interval::Steps(_)) => Err(node.error("`window` needs `every`, not `every_steps`")),
        }
    })?;
    let selections = selections::read(&output, names, &model.grid)?;
    let pattern =
        |quantity| OutputVariable { selections, is_time_mean, ..OutputVariable::whole(quantity) };
    let (first, mut variables) = (model.output_variables.len(), Vec::new());
    if output.get("fields").is_some() || output.get("budget").is_none() {
        let quantities = quantities::read(output.get("fields"), &entry.node, names, model)?;
        variables.extend(quantities.into_iter().map(pattern));
    }
    if let Some(clash) =
        variables.iter().find(|it| it.is_spectrum() && it.quantity.name == Wavenumbers::NAME)
    {
        return Err(clash.quantity.formula.span.error("a spectrum's coordinate has this name"));
    }
    let changes = output
        .get("budget")
        .map(|list| budgets::read(list, (names, model), pattern, (first, &mut variables)))
        .transpose()?;
    let written = first..first + variables.len();
    model.output_variables.extend(variables.into_iter().chain(changes.into_iter().flatten()));
    Ok(Output {
        name: entry.key.clone(),
        changes: written.end..model.output_variables.len(),
        output_variables: written,
        interval,
        is_time_mean,
        window,
        precision: precision(&output)?.unwrap_or(Precision::F32),
        compress: output.optional("compress", Node::flag)?.unwrap_or(false),
    })
}

pub(super) fn interval(output: &Section, names: &Names, timing: &Timing) -> Result<Interval> {
    output.at_most_one_of("every", "every_steps")?;
    match (output.get("every"), output.get("every_steps")) {
        (Some(every), _) => span_within(every, &names.numbers, timing).map(Interval::Time),
        (_, Some(steps)) => steps.whole(&names.numbers, 1, u64::MAX).map(Interval::Steps),
        _ => Err(output.lacks("`every` or `every_steps`")),
    }
}

pub(super) fn precision(output: &Section) -> Result<Option<Precision>> {
    output.optional("precision", |node| node.choice("precision", &Precision::NAMES))
}

pub(super) fn check_file_name(Entry { key: name, key_span, .. }: &Entry) -> Result<()> {
    let is_safe = |character: char| character.is_alphanumeric() || "_-".contains(character);
    if name.is_empty() || name.len() > LONGEST_NAME || !name.chars().all(is_safe) {
        return Err(key_span
            .error(format!("`{name}` cannot name an output file"))
            .help(format!("use up to {LONGEST_NAME} letters, digits, `_` and `-`")));
    }
    Ok(())
}
