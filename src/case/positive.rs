//! Reads `[[positive]]`.

use std::collections::BTreeSet;

use super::document::Node;
use super::names::Names;
use crate::error::Result;
use crate::model::{Field, PositiveGroup};

const MOST_GROUPS: usize = 100;

pub(super) fn read(node: &Node, names: &Names, fields: &[Field]) -> Result<Vec<PositiveGroup>> {
    let groups = node.list().map_err(|error| error.help("write each group as [[positive]]"))?;
    if let Some(excess) = groups.get(MOST_GROUPS) {
        return Err(excess.error(format!("a case can have at most {MOST_GROUPS} positive groups")));
    }
    let mut named = BTreeSet::new();
    for name in groups.iter().filter_map(|group| group.get("name")) {
        if !named.insert(name.text()?) {
            return Err(name.error("two groups have this name"));
        }
    }
    groups.iter().map(|group| read_group(group, names, fields)).collect()
}

fn read_group(node: &Node, names: &Names, fields: &[Field]) -> Result<PositiveGroup> {
    let group = node.section("[[positive]]", &["name", "tracers", "weights"])?;
    let tracers = group.require("tracers")?.one_or_more()?;
    if tracers.is_empty() {
        return Err(group.lacks("at least one tracer"));
    }
    let given = group.optional("weights", |node| match node.one_or_more()? {
        weights if weights.len() == tracers.len() => Ok(weights),
        weights => Err(node.error(format!(
            "expected a weight for each of the {} tracers, but found {}",
            tracers.len(),
            weights.len(),
        ))),
    })?;
    let mut weights = vec![0.0; fields.len()];
    for (position, item) in tracers.iter().enumerate() {
        let name = item.text()?;
        let tracer = names.tracer(name, &item.span)?;
        if weights[tracer] > 0.0 {
            return Err(item.error(format!("`{name}` is listed twice")));
        }
        if fields[tracer].background.is_some() {
            return Err(item.error(format!(
                "`{name}` is a departure from a background, which may be negative"
            )));
        }
        weights[tracer] =
            given.map_or(Ok(1.0), |given| given[position].positive(&names.numbers))?;
    }
    Ok(PositiveGroup { weights })
}
