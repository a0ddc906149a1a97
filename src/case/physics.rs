//! Reads `[physics]`.

use super::document::Node;
use super::names::Names;
use super::terms::GridAtStart;
use crate::advection::Scheme;
use crate::error::Result;
use crate::formula::Expression;
use crate::grid::{Location, VELOCITY_NAMES, X, Y, Z};
use crate::model::Model;
use crate::real::Precision;

const KEYS: [&str; 7] = [
    "advection",
    "weno_epsilon",
    "weno_precision",
    "coriolis",
    "buoyancy",
    "gravity_direction",
    "stokes_drift",
];

/// The advection scheme, if any. It is read ahead of the rest, since the default step depends on it.
pub(super) fn scheme(node: Option<&Node>) -> Result<Option<Scheme>> {
    let physics = node.map(|node| node.section("[physics]", &KEYS)).transpose()?;
    let name = physics.and_then(|physics| physics.get("advection"));
    let choices =
        [&Scheme::NAMES.map(|(name, scheme)| (name, Some(scheme)))[..], &[("none", None)]].concat();
    name.map_or(Ok(Some(Scheme::Weno5)), |name| name.choice("advection scheme", &choices))
}

pub(super) fn read(node: &Node, names: &Names, start: f64, model: &mut Model) -> Result<()> {
    let physics = node.section("[physics]", &KEYS)?;
    model.weno_epsilon = physics.optional("weno_epsilon", |node| node.positive(&names.numbers))?;
    model.weno_precision =
        physics.optional("weno_precision", |node| node.choice("precision", &Precision::NAMES))?;
    if let Some(coriolis) = physics.get("coriolis") {
        read_rotation(coriolis, names, model)?;
    }
    if let Some(buoyancy) = physics.get("buoyancy") {
        read_buoyancy(buoyancy, names, model)?;
    }
    if let Some(direction) = physics.get("gravity_direction") {
        model.physics.upward = upward(direction, names)?;
        // Tracers now sink through the faces in x or y too.
        let setting = GridAtStart { grid: &model.grid, start };
        for axis in [X, Y].into_iter().filter(|axis| model.physics.upward[*axis] != 0.0) {
            for sinking in model.fields.iter_mut().flat_map(|field| &mut field.sinking) {
                let faces = Location::Face(axis).stagger();
                let fastest = setting.largest(&sinking.speed, faces, "the sinking speed")?;
                sinking.fastest = sinking.fastest.max(fastest);
            }
        }
    }
    if let Some(drift) = physics.get("stokes_drift") {
        let drift = drift.section("the Stokes drift", &VELOCITY_NAMES[..Z])?;
        let (setting, scope) = (GridAtStart { grid: &model.grid, start }, names.for_stokes_drift());
        for axis in [X, Y] {
            let Some(node) = drift.get(VELOCITY_NAMES[axis]) else { continue };
            let formula = setting.finite(node, &scope, [false; 3], "the Stokes drift")?;
            model.physics.stokes_drift[axis] = formula.expression;
        }
    }
    Ok(())
}

fn read_rotation(node: &Node, names: &Names, model: &mut Model) -> Result<()> {
    let components = if node.is_list() {
        node.array::<3>("[fx, fy, fz]")?.iter().enumerate().collect()
    } else {
        vec![(Z, node)]
    };
    let setting = GridAtStart { grid: &model.grid, start: 0.0 };
    for (axis, node) in components {
        let formula = node.formula(&names.for_rotation())?;
        let fastest = setting.largest(&formula, Location::Face(Y).stagger(), "the rotation")?;
        model.physics.fastest_rotation = model.physics.fastest_rotation.hypot(fastest);
        match formula.expression.constant() {
            Some(constant) if axis == Z => model.coriolis = constant,
            _ => model.physics.rotation[axis] = formula.expression,
        }
    }
    Ok(())
}

fn read_buoyancy(node: &Node, names: &Names, model: &mut Model) -> Result<()> {
    let fields = &mut model.fields;
    let formula = node.formula(&names.for_buoyancy()).map_err(|error| match node.text() {
        Ok(name) if fields.len() == VELOCITY_NAMES.len() && crate::formula::is_name(name) => {
            error.help(format!("a tracer is declared by its table: add [fields.{name}]"))
        }
        _ => error,
    })?;
    let coefficients = formula.expression.linear_coefficients(fields.len());
    let infinite = coefficients.iter().flatten().any(|coefficient| !coefficient.is_finite());
    if infinite || Expression::non_finite_part(&formula.expression).is_some() {
        return Err(node.error("buoyancy must have finite coefficients"));
    }
    let Some(coefficients) = coefficients else {
        model.physics.nonlinear_buoyancy = Some(formula);
        return Ok(());
    };
    for (field, coefficient) in fields.iter_mut().zip(coefficients) {
        field.buoyancy = coefficient;
        if node.text().is_ok_and(|text| text.trim() == field.name) {
            field.long_name.get_or_insert_with(|| "buoyancy".to_owned());
            field.units.get_or_insert_with(|| "m s-2".to_owned());
        }
    }
    Ok(())
}

fn upward(node: &Node, names: &Names) -> Result<[f64; 3]> {
    let [x, y, z] =
        node.array::<3>("[gx, gy, gz]")?.each_ref().map(|item| item.number(&names.numbers));
    let gravity = [x?, y?, z?];
    let length = gravity.into_iter().fold(0.0, f64::hypot);
    if !length.is_normal() {
        return Err(node.error("gravity needs a direction; the default is [0, 0, -1]"));
    }
    Ok(gravity.map(|component| -component / length))
}
