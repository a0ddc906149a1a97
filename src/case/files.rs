//! Reads the keys that say what to take from a file, and where its dates and degrees lie.

use super::calendar;
use super::document::Node;
use super::names::Names;
use super::values::Section;
use crate::error::Result;
use crate::formula::Scope;
use crate::model::{FileVariable, Frame, Pick};

/// Reads `time.epoch` and `grid.origin`, which the tables need before anything else is known.
pub(super) fn frame(case: &Section, numbers: &Scope) -> Result<Frame> {
    let within = |section, key| case.get(section).and_then(|node| node.get(key));
    Ok(Frame {
        epoch: within("time", "epoch").map(calendar::date).transpose()?,
        origin: within("grid", "origin").map(|node| origin(node, numbers)).transpose()?,
    })
}

fn origin(node: &Node, numbers: &Scope) -> Result<[f64; 2]> {
    let origin = node.section("the grid's origin", &["longitude", "latitude"])?;
    let degrees = |key, most: f64| {
        let node = origin.require(key)?;
        let complaint = || node.error(format!("the {key} must be from -{most} to {most} degrees"));
        Some(node.number(numbers)?).filter(|value| value.abs() <= most).ok_or_else(complaint)
    };
    Ok([degrees("longitude", 360.0)?, degrees("latitude", 89.0)?])
}

fn pick(node: &Node, numbers: &Scope) -> Result<Pick> {
    if calendar::is_date(node) {
        calendar::date(node).map(Pick::Date)
    } else {
        node.number(numbers).map(Pick::Number)
    }
}

pub(super) fn select(section: &Section, numbers: &Scope) -> Result<Vec<(String, Pick)>> {
    let entries = section.entries("select")?.iter();
    entries.map(|entry| Ok((entry.key.clone(), pick(&entry.node, numbers)?))).collect()
}

pub(super) fn variable(section: &Section, names: &Names) -> Result<FileVariable> {
    Ok(FileVariable {
        path: section.require("file")?.path()?,
        variable: section.require("variable")?.text()?.to_owned(),
        time: section.optional("time", |time| pick(time, &names.numbers))?,
        select: select(section, &names.numbers)?,
        frame: names.data.frame,
        span: section.span().clone(),
    })
}
