//! Warns of things that are allowed, but are probably not what was meant.

use super::document::{Entry, Node, Value};
use super::names::Declared;
use super::{FRAGMENTS, overrides};
use crate::formula::{Expression, Syntax};
use crate::model::{ConditionKind, Model, Stepping, Timing, VELOCITY_NAMES, WALL_NAMES, Y};

/// Keys whose strings are not formulas.
const PLAIN_TEXT: [&str; 6] = ["title", "units", "long_name", "file", "variable", "tables"];

pub(super) fn of_model(model: &Model, timing: &Timing) -> Vec<String> {
    let mut warnings = Vec::new();
    for (index, field) in model.fields.iter().enumerate() {
        for (axis, walls) in
            field.walls.iter().enumerate().filter(|(axis, _)| !model.diffuses(index, *axis))
        {
            for (condition, wall) in walls.iter().zip(WALL_NAMES[axis]) {
                let kinds = condition.iter().map(|condition| condition.kind);
                warnings.extend(kinds.filter(|kind| *kind != ConditionKind::Flux).map(|kind| {
                    let (kind, name) = (kind.name(), &field.name);
                    format!("the {wall} {kind} of `{name}` acts only through diffusion, and there is none")
                }));
            }
        }
    }
    let varies = |component: &Expression| component.varies_along(Y);
    if model.physics.rotation.iter().any(varies) && !model.grid.bounded[Y] && !model.grid.is_flat(Y)
    {
        warnings
            .push("the rotation varies with y, which is periodic, so it jumps at the edge".into());
    }
    if model.terms.is_unsteady
        && matches!(timing.stepping, Stepping::Adaptive { max_dt: f64::INFINITY, .. })
    {
        warnings.push("a formula depends on t, which the adaptive step does not heed; set time.max_dt to resolve it".into());
    }
    warnings
}

pub(super) fn of_text(root: &Node, Declared { parameters, fields, .. }: &Declared) -> Vec<String> {
    let mut formulas = Vec::new();
    collect_formulas(root, &mut formulas);
    let mut warnings = Vec::new();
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
        let is_used = formulas.iter().any(|(_, syntax)| syntax.names().contains(&key.as_str()));
        if !is_used {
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
