//! Reads `[output]`.

use super::document::{Entry, Node};
use super::names::Names;
use crate::error::{Error, Result};
use crate::model::{Interval, Output, Timing};
use crate::real::Precision;

const LONGEST_NAME: usize = 128;

pub(super) fn read(entry: &Entry, names: &Names, timing: &Timing) -> Result<Output> {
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
    let fields = output.optional("fields", |node| fields(node, &names.fields))?;
    let precision =
        output.optional("precision", |node| node.choice("precision", &Precision::NAMES))?;
    Ok(Output {
        name: name.clone(),
        fields: fields.unwrap_or_else(|| (0..names.fields.len()).collect()),
        interval,
        precision: precision.unwrap_or(Precision::F32),
    })
}

fn fields(node: &Node, known: &[String]) -> Result<Vec<usize>> {
    let mut fields = Vec::new();
    for item in node.list()? {
        let name = item.text()?;
        match known.iter().position(|field| field == name) {
            Some(field) if fields.contains(&field) => {
                return Err(item.error(format!("`{name}` is listed twice")));
            }
            Some(field) => fields.push(field),
            None => return Err(item.error(format!("unknown field `{name}`")).suggest(name, known)),
        }
    }
    if fields.is_empty() {
        Err(node.error("an output needs at least one field"))
    } else {
        Ok(fields)
    }
}
