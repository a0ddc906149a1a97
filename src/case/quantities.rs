//! Reads the list of what an output writes.

use super::document::Node;
use super::names::Names;
use crate::error::Result;
use crate::formula::{Diagnostic, Formula, Kind, Variable};
use crate::grid::Location;
use crate::model::{Model, Quantity};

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
    for item in list.list()? {
        let quantity = named(item, names, model)?;
        if quantities.iter().any(|listed| listed.name == quantity.name) {
            return Err(item.error(format!("`{}` is listed twice", quantity.name)));
        }
        quantities.push(quantity);
    }
    if quantities.is_empty() {
        return Err(list.error("an output needs at least one field"));
    }
    Ok(quantities)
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
            return error.help("give the formula a name in [define]");
        }
        error.suggest(text, own().chain(Diagnostic::ALL.map(|known| known.1)))
    };
    let is_known = text.starts_with("eddy_") || ["fluid", "bottom_height"].contains(&text);
    if definition.is_none() && built_in.is_none() && !is_known {
        return Err(unknown());
    }
    let formula = item.formula(&names.for_output())?;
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
        _ => return Err(unknown()),
    };
    if own().any(|taken| taken == name) {
        return Err(item.error(format!("this is written as `{name}`, but that name is taken")));
    }
    Ok(Quantity { name, long_name: Some(long_name), units: Some(units.into()), points, formula })
}
