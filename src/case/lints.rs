//! Warns of things that are allowed, but are probably not what was meant.

use std::collections::BTreeMap;

use super::document::{Entry, Node, Value};
use super::names::Declared;
use super::{FRAGMENTS, overrides};
use crate::formula::Syntax;
use crate::grid::VELOCITY_NAMES;
use crate::units::Dimension;

/// Keys whose strings are not formulas.
const PLAIN_TEXT: [&str; 7] = ["title", "units", "long_name", "file", "variable", "by", "column"];

/// The keys that hold a time or a length, where `*` stands for any name.
const DIMENSIONS: [(Dimension, &str); 2] = [
    (
        Dimension::Time,
        "time.start time.stop time.dt time.min_dt time.max_dt output.*.every \
         output.*.window particles.*.every particles.*.release checkpoint.every checkpoint.every_wall_time",
    ),
    (
        Dimension::Length,
        "grid.x grid.y grid.z grid.z_faces output.*.slice.* particles.*.x particles.*.y \
         particles.*.z",
    ),
];

pub(super) fn of_text(root: &Node, declared: &Declared) -> Vec<String> {
    let Declared { parameters, fields, .. } = declared;
    let mut formulas = Vec::new();
    collect_formulas(root, &mut formulas);
    let mut warnings = of_dimensions(root, declared);
    for (text, syntax) in &formulas {
        for (unit, is_raised) in syntax.units() {
            if parameters.iter().any(|parameter| parameter.key == unit) {
                warnings.push(format!("in \"{text}\", `{unit}` is a unit; to multiply by the parameter, write `* {unit}`"));
            }
            if is_raised {
                warnings.push(format!(
                    "in \"{text}\", the power applies to the number as well as to `{unit}`"
                ));
            }
        }
    }
    for Entry { key, .. } in parameters.iter().filter(|entry| overrides::was_set(&entry.node)) {
        if !formulas.iter().any(|(_, syntax)| syntax.names().contains(&key.as_str())) {
            warnings.push(format!("the parameter `{key}` was set, but no formula uses it"));
        }
    }
    for Entry { key, node, .. } in *fields {
        let acts = |name: &&str| node.get("forcing").is_some_and(|terms| terms.get(name).is_some());
        if let [first, second, ..] =
            FRAGMENTS.iter().map(|fragment| fragment.name).filter(acts).collect::<Vec<_>>()[..]
        {
            warnings.push(format!(
                "both {first} and {second} act on `{key}`, and their reactions add up"
            ));
        }
        let lowercase = key.to_lowercase();
        if *key != lowercase && VELOCITY_NAMES.contains(&lowercase.as_str()) {
            warnings.push(format!("`{key}` is a tracer; the velocity is `{lowercase}`"));
        }
    }
    warnings
}

/// Warns of a length where a time is expected, as in `stop = "30m"`, and of the reverse.
fn of_dimensions(root: &Node, declared: &Declared) -> Vec<String> {
    let named = declared.parameters.iter().chain(declared.definitions);
    let named = named.filter_map(|Entry { key, node, .. }| {
        Some((key.as_str(), node.get("formula").unwrap_or(node).syntax().ok()?))
    });
    let known = Syntax::powers_of_names(&named.collect::<BTreeMap<_, _>>());
    let mut warnings = Vec::new();
    for (expected, patterns) in DIMENSIONS {
        for (key, node) in patterns.split(' ').flat_map(|pattern| matching(root, pattern)) {
            warnings.extend(node.one_or_more().unwrap_or_default().iter().find_map(|item| {
                let (text, mistake) =
                    (item.text().ok()?, item.syntax().ok()?.mismatch(expected, &known)?);
                let (what, unit) = match expected {
                    Dimension::Time => ("time", "seconds"),
                    Dimension::Length => ("length", "metres"),
                };
                Some(format!("{key} is a {what}, and is read in {unit}, but \"{text}\" {mistake}"))
            }));
        }
    }
    warnings
}

/// Each value whose dotted key fits `pattern`, with that key.
fn matching<'a>(node: &'a Node, pattern: &str) -> Vec<(String, &'a Node)> {
    let (first, rest) = pattern.split_once('.').unwrap_or((pattern, ""));
    let entries = node.entries().unwrap_or_default().iter();
    (entries.filter(|entry| first == "*" || entry.key == first))
        .flat_map(|Entry { key, node, .. }| match rest {
            "" => vec![(key.clone(), node)],
            _ => (matching(node, rest).into_iter())
                .map(|(inner, node)| (format!("{key}.{inner}"), node))
                .collect(),
        })
        .collect()
}

fn collect_formulas<'a>(node: &'a Node, formulas: &mut Vec<(&'a str, Syntax)>) {
    match &node.value {
        Value::Text(text) => {
            formulas.extend(node.syntax().ok().map(|syntax| (text.as_str(), syntax)))
        }
        Value::List(items) => items.iter().for_each(|item| collect_formulas(item, formulas)),
        Value::Table(entries) => (entries.iter())
            .filter(|entry| !PLAIN_TEXT.contains(&entry.key.as_str()))
            .for_each(|entry| collect_formulas(&entry.node, formulas)),
        _ => {}
    }
}
