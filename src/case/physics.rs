//! Reads `[physics]` and `[[closure]]`.

use super::document::Node;
use super::names::Names;
use crate::error::{Error, Result};
use crate::model::{Field, Model, Scheme, VELOCITY_NAMES};

const FIRST_TRACER: usize = VELOCITY_NAMES.len();

pub(super) fn read_physics(node: &Node, names: &Names, model: &mut Model) -> Result<()> {
    let physics =
        node.section("[physics]", &["advection", "weno_epsilon", "coriolis", "buoyancy"])?;
    if let Some(scheme) = physics.get("advection") {
        model.scheme = scheme.choice("advection scheme", &Scheme::NAMES)?;
    }
    model.weno_epsilon = physics.optional("weno_epsilon", |node| node.positive(&names.numbers))?;
    if let Some(coriolis) = physics.get("coriolis") {
        let scope = names.numbers.with_rule("the rotation is an f-plane, with one constant f");
        if coriolis.is_list() {
            return Err(
                coriolis.error("this version supports only an f-plane, with one constant f")
            );
        }
        model.coriolis = coriolis.number(&scope)?;
    }
    if let Some(buoyancy) = physics.get("buoyancy") {
        read_buoyancy(buoyancy, names, &mut model.fields)?;
    }
    Ok(())
}

fn read_buoyancy(node: &Node, names: &Names, fields: &mut [Field]) -> Result<()> {
    let formula = node.formula(&names.for_buoyancy()).map_err(|error| match node.text() {
        Ok(name) if fields.len() == FIRST_TRACER && crate::formula::is_name(name) => {
            error.help(format!("a tracer is declared by its table: add [fields.{name}]"))
        }
        _ => error,
    })?;
    let coefficients = formula.expression.linear_coefficients(fields.len()).ok_or_else(|| {
        node.error("buoyancy must be linear in the tracers, with finite coefficients")
            .help("for example \"b\", or \"g * (alpha*T - beta*S)\"")
    })?;
    for (field, coefficient) in fields.iter_mut().zip(coefficients) {
        field.buoyancy = coefficient;
        if node.text().is_ok_and(|text| text.trim() == field.name) {
            field.long_name.get_or_insert_with(|| "buoyancy".to_owned());
            field.units.get_or_insert_with(|| "m s-2".to_owned());
        }
    }
    Ok(())
}

pub(super) fn read_closures(node: &Node, names: &Names, fields: &mut [Field]) -> Result<()> {
    let closures = node.list().map_err(|error| error.help("write each one as [[closure]]"))?;
    closures.iter().try_for_each(|closure| add_closure(closure, names, fields))
}

fn add_closure(node: &Node, names: &Names, fields: &mut [Field]) -> Result<()> {
    // The other keys depend on the kind, so a wrong kind is the mistake to report.
    if let Some(kind) = node.entries()?.iter().find(|entry| entry.key == "kind") {
        kind.node.choice("kind of closure", &[("laplacian", ())])?;
    }
    let closure =
        node.section("[[closure]]", &["kind", "directions", "viscosity", "diffusivity"])?;
    closure.require("kind")?;
    let directions = [("all", [0, 3]), ("horizontal", [0, 2]), ("vertical", [2, 3])];
    let [first_axis, end_axis] = closure
        .optional("directions", |node| node.choice("directions", &directions))?
        .unwrap_or(directions[0].1);
    let scope = names.numbers.with_rule("a viscosity or diffusivity is constant");
    let add = |fields: &mut [Field], node: &Node| {
        let coefficient = node.number(&scope)?;
        if coefficient < 0.0 {
            return Err(node.error("a viscosity or diffusivity cannot be negative"));
        }
        for field in fields {
            field.diffusivity[first_axis..end_axis].iter_mut().for_each(|sum| *sum += coefficient);
        }
        Ok(())
    };
    let (velocities, tracers) = fields.split_at_mut(FIRST_TRACER);
    let (viscosity, diffusivity) = (closure.get("viscosity"), closure.get("diffusivity"));
    if let Some(viscosity) = viscosity {
        add(velocities, viscosity)?;
    }
    match diffusivity {
        Some(table) if table.is_table() => table.entries()?.iter().try_for_each(|entry| {
            match tracers.iter_mut().find(|tracer| tracer.name == entry.key) {
                Some(tracer) => add(std::slice::from_mut(tracer), &entry.node),
                None => Err(Error::input(format!("unknown tracer `{}`", entry.key))
                    .at(&entry.key_span)
                    .suggest(&entry.key, &names.fields[FIRST_TRACER..])),
            }
        }),
        Some(for_all) => add(tracers, for_all),
        None if viscosity.is_none() => Err(closure.lacks("`viscosity` or `diffusivity`")),
        None => Ok(()),
    }
}
