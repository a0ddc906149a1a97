//! Reads the list of what an output writes.

use super::document::{Entry, Node};
use super::names::{Names, check_name};
use crate::error::Result;
use crate::formula::{Diagnostic, Formula, Kind, Scope, Stagger, Uses, Variable, stagger_named};
use crate::grid::Location;
use crate::model::{Field, Model, Quantity};

/// Reads `list`, or takes every field if there is none. Errors then point at `output`.
pub(super) fn read(
    list: Option<&Node>,
    output: &Node,
    names: &Names,
    model: &Model,
) -> Result<Vec<Quantity>> {
    let Some(list) = list else {
        return Ok((0..model.fields.len()).map(|index| field(model, index, output)).collect());
    };
    let mut quantities: Vec<Quantity> = Vec::new();
    for item in if list.is_table() { std::slice::from_ref(list) } else { list.list()? } {
        for quantity in
            if item.is_table() { formulas(item, names)? } else { vec![named(item, names, model)?] }
        {
            if quantities.iter().any(|listed| listed.name == quantity.name) {
                return Err(item.error(format!("`{}` is listed twice", quantity.name)));
            }
            quantities.push(quantity);
        }
    }
    if quantities.is_empty() {
        return Err(list.error("an output needs at least one field"));
    }
    Ok(quantities)
}

/// What a `formula` writes, with the points and the labels that its `node` gives.
pub(super) fn quantity(name: &str, node: &Node, formula: &Node, scope: &Scope) -> Result<Quantity> {
    let (formula, label) =
        (formula.formula(scope)?, |key| node.get(key).map(Node::label).transpose());
    let points = node.get("at").map(points).transpose()?.unwrap_or_default();
    Ok(Quantity {
        name: name.into(),
        long_name: label("long_name")?,
        units: label("units")?,
        points,
        formula,
    })
}

fn points(at: &Node) -> Result<Stagger> {
    if !at.is_list() {
        let expected = "expected c or f for each of x, y and z, such as \"ccf\"";
        return at.text().ok().and_then(stagger_named).ok_or_else(|| at.error(expected));
    }
    let places = at.array::<3>("a place along x, y and z")?.each_ref();
    let [x, y, z] = places.map(|item| item.choice("place", &[("center", false), ("face", true)]));
    Ok([x?, y?, z?])
}

/// A table with a `name` and a `formula`, or else one whose entries are like those of `[define]`.
fn formulas(table: &Node, names: &Names) -> Result<Vec<Quantity>> {
    let taken: Vec<(&str, &str)> = names.fields.iter().map(|name| (&**name, "field")).collect();
    let read = |name: &str, span, node: &Node, keys: &[&str]| {
        check_name(name, &taken).map_err(|error| error.at(span))?;
        let formula = if node.is_table() {
            node.section("a formula to write", keys)?.require("formula")?
        } else {
            node
        };
        quantity(name, node, formula, &names.for_output())
    };
    let keys = ["name", "formula", "at", "units", "long_name"];
    if table.get("formula").is_some() {
        let name = table.section("a formula to write", &keys)?.require("name")?;
        return Ok(vec![read(name.text()?, &name.span, table, &keys)?]);
    }
    table
        .entries()?
        .iter()
        .map(|Entry { key, key_span, node }| read(key, key_span, node, &keys[1..]))
        .collect()
}

fn field(model: &Model, index: usize, node: &Node) -> Quantity {
    let field = &model.fields[index];
    Quantity {
        name: field.name.clone(),
        long_name: field.long_name.clone(),
        units: field.units.clone(),
        points: Location::of(index).stagger(),
        formula: Formula { expression: Variable::Field(index).into(), span: node.span.clone() },
    }
}

fn named(item: &Node, names: &Names, model: &Model) -> Result<Quantity> {
    let text = item.text()?;
    if let Some(index) = names.fields.iter().position(|field| field == text) {
        return Ok(field(model, index, item));
    }
    let definition = names.definitions.iter().find(|known| known.name == text);
    let defined = names.definitions.iter().map(|known| &known.name);
    let own = || names.fields.iter().chain(defined.clone()).map(String::as_str);
    let built_in = Diagnostic::ALL.into_iter().find(|known| known.1 == text);
    let unknown = || {
        let error = item.error(format!("unknown field `{text}`"));
        if text.contains(['(', '+', '-', '*', '/', '^']) {
            return error
                .help("give the formula a name, as in { wb = \"w * b\" } here, or in [define]");
        }
        error.suggest(text, own().chain(Diagnostic::ALL.map(|known| known.1)))
    };
    let is_setting = names.for_output().name(text).is_ok_and(|it| it.uses() == Uses::SETTINGS);
    if is_setting && definition.is_none() {
        return quantity(text, item, item, &names.for_output());
    }
    let is_known = text.starts_with("eddy_")
        || text.starts_with("variance_dissipation")
        || ["fluid", "bottom_height"].contains(&text);
    if definition.is_none() && built_in.is_none() && !is_known {
        return Err(unknown());
    }
    let formula = item.formula(&names.for_output())?;
    let squared_units;
    let (name, long_name, units, points) = match (definition, formula.expression.kind(), built_in) {
        (Some(definition), ..) => return Ok(definition.clone()),
        (_, Kind::Variable(Variable::Diagnostic(_)), Some((which, name, long_name, units))) => {
            (name.into(), long_name.into(), units, which.points())
        }
        (_, Kind::Variable(Variable::Fluid), _) => {
            (text.into(), "1 in the fluid, and 0 in the solid".into(), "1", [false; 3])
        }
        (_, Kind::Variable(Variable::BottomHeight), _) => {
            (text.into(), "height of the floor".into(), "m", [false; 3])
        }
        (_, Kind::Variable(Variable::EddyViscosity), _) => {
            ("eddy_viscosity".into(), "eddy viscosity".into(), "m2 s-1", [false; 3])
        }
        (_, Kind::Variable(Variable::EddyDiffusivity(tracer)), _) => {
            let tracer = &names.fields[*tracer];
            let long_name = format!("eddy diffusivity of {tracer}");
            (format!("eddy_diffusivity_{tracer}"), long_name, "m2 s-1", [false; 3])
        }
        (_, Kind::Variable(Variable::VarianceDissipation(tracer)), _) => {
            let Field { name, units, .. } = &model.fields[*tracer];
            squared_units = units.as_ref().map_or(String::new(), |own| format!("({own})2 s-1"));
            let long_name = format!("dissipation of the variance of {name}");
            (format!("variance_dissipation_{name}"), long_name, &*squared_units, [false; 3])
        }
        _ => return Err(unknown()),
    };
    if own().any(|taken| taken == name) {
        return Err(item.error(format!("this is written as `{name}`, but that name is taken")));
    }
    let units = (!units.is_empty()).then(|| units.into());
    Ok(Quantity { name, long_name: Some(long_name), units, points, formula })
}
