//! The built-in biology, against what OceanBioME.jl computed.

use serde_json::Value;

use super::harness::{Change, advance_to, key};
use super::measures::{largest, relative_error};
use super::{Check, Findings, Harness};
use crate::case::find_example;
use crate::error::{Error, Result};

/// The equations are the same, so only round-off differs. A rate can be a thousandth of its terms,
/// and a column takes 4,320 stages: a second code of them stays within 3e-13.
const TOLERANCE: f64 = 1e-10;

/// The tolerance wherever pCO2 enters. Each code ends its search for the pH in its own way, and a
/// flux is a small difference of two pressures.
const CARBONATE_TOLERANCE: f64 = 1e-6;

enum Part<'a> {
    Rates { fragment: &'a str, rows: &'a Value },
    Light { fragment: &'a str },
    Carbonate,
    Column { name: &'a str, known: &'a Value },
}

pub(super) fn study(harness: &Harness) -> Result<Findings> {
    let text = std::fs::read(harness.path("oceanbiome/oceanbiome.json")).map_err(unreadable)?;
    let known: Value = serde_json::from_slice(&text).map_err(unreadable)?;
    let mut parts = vec![
        Part::Rates { fragment: "lobster", rows: &known["rates"] },
        Part::Rates { fragment: "npzd", rows: &known["npzd_rates"] },
        Part::Light { fragment: "lobster" },
        Part::Light { fragment: "npzd" },
        Part::Carbonate,
    ];
    parts.extend(entries(&known["columns"]).map(|(name, known)| Part::Column { name, known }));
    let checks = harness.each(&parts, |part| match part {
        Part::Rates { fragment, rows } => rates(harness, fragment, rows),
        Part::Light { fragment } => light(harness, fragment, &known["light"]),
        Part::Carbonate => carbonate(harness, &known["co2"]),
        Part::Column { name, known } => column(harness, name, known),
    });
    checks.map(Findings::from)
}

pub(super) fn unreadable(error: impl std::fmt::Display) -> Error {
    Error::other(format!("cannot read what the biology is compared with: {error}"))
}

pub(super) fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

/// The number at a JSON `pointer` within each item of a list.
pub(super) fn of_each(list: &Value, pointer: &str) -> Vec<f64> {
    let number = |item: &Value| item.pointer(pointer).and_then(Value::as_f64).unwrap_or(f64::NAN);
    list.as_array().into_iter().flatten().map(number).collect()
}

/// A formula that has each value between two of the `faces` along an axis.
fn piecewise(axis: &str, faces: &[f64], values: &[f64]) -> String {
    let pieces = faces.windows(2).zip(values).map(|(ends, value)| {
        format!("({axis} > {} and {axis} < {}) * {value:e}", ends[0], ends[1])
    });
    pieces.collect::<Vec<_>>().join(" + ")
}

/// A formula that gives each of the `rows` its own cell, 1 m wide.
pub(super) fn along_x(rows: &Value, pointer: &str) -> String {
    let values = of_each(rows, pointer);
    piecewise("x", &(0..=values.len()).map(|face| face as f64).collect::<Vec<_>>(), &values)
}

pub(super) fn row_of_cells(rows: &Value) -> Vec<Change> {
    let cells = rows.as_array().map_or(0, Vec::len);
    vec![key("grid.size.0", cells), key("grid.x.1", cells)]
}

/// The levels, and the profile of each tracer in `initial`.
fn levels_and_profiles(z_faces: &Value, initial: &Value) -> Vec<Change> {
    let faces = of_each(z_faces, "");
    let is_tracer = |name: &str| !["light", "z_faces", "surface_light"].contains(&name);
    let profiles = entries(initial).filter(|(name, _)| is_tracer(name)).map(|(name, values)| {
        key(&format!("fields.{name}.initial"), piecewise("z", &faces, &of_each(values, "")))
    });
    let levels = faces.len().saturating_sub(1);
    profiles.chain([key("grid.size.2", levels), key("grid.z_faces", z_faces)]).collect()
}

/// The worst relative error of any one value, among definitions that are each given what to expect.
fn worst_value(
    harness: &Harness,
    fragment: &str,
    mut changes: Vec<Change>,
    expected: &[(String, Vec<f64>)],
) -> Result<f64> {
    let included = match fragment {
        "lobster" => harness.path("oceanbiome/lobster.toml").display().to_string(),
        _ => fragment.to_owned(),
    };
    let names: Vec<&String> = expected.iter().map(|(name, _)| name).collect();
    changes.insert(0, key("include", toml::Value::from(included)));
    changes.push(key("output.state.fields", format!("{names:?}")));
    let mut simulation = harness.start(&harness.case("oceanbiome/states.toml", &changes)?)?;
    let mut errors = Vec::new();
    for (name, expected) in expected {
        let found = simulation.field(name)?;
        let pairs = found.values().iter().zip(expected);
        errors
            .push(largest(pairs.map(|(found, expected)| relative_error(&[*found], &[*expected]))));
    }
    Ok(largest(errors))
}

/// Each tracer's forcing, as the built-in fragment states it.
fn rates(harness: &Harness, fragment: &str, rows: &Value) -> Result<Check> {
    let stated: toml::Value = toml::from_str(find_example(fragment)?.text).map_err(unreadable)?;
    let mut changes = row_of_cells(rows);
    changes.push(key(&format!("define.{fragment}_light"), along_x(rows, "/light")));
    if fragment == "npzd" {
        changes.push(key("define.npzd_temperature", along_x(rows, "/state/T")));
    }
    let mut expected = Vec::new();
    for (tracer, _) in entries(&rows[0]["rates"]) {
        let path = ["fields", tracer, "forcing", fragment];
        let forcing = path.iter().try_fold(&stated, |value, key| value.get(key));
        let rate =
            forcing.and_then(toml::Value::as_str).ok_or_else(|| unreadable(path.join(".")))?;
        let more = if tracer == "Alk" { " + calcite_difference" } else { "" };
        let state = along_x(rows, &format!("/state/{tracer}"));
        changes.push(key(&format!("fields.{tracer}.initial"), state));
        changes.push(key(&format!("define.rate_of_{tracer}"), format!("{rate}{more}")));
        expected.push((format!("rate_of_{tracer}"), of_each(rows, &format!("/rates/{tracer}"))));
    }
    let error = worst_value(harness, fragment, changes, &expected)?;
    Ok(Check::vanishing(format!("{fragment}: rates"), error, TOLERANCE))
}

fn light(harness: &Harness, fragment: &str, known: &Value) -> Result<Check> {
    let mut changes = levels_and_profiles(&known["z_faces"], known);
    changes.push(key(&format!("define.{fragment}_surface_light"), &known["surface_light"]));
    let expected = [(format!("{fragment}_light"), of_each(&known["light"], ""))];
    let error = worst_value(harness, fragment, changes, &expected)?;
    Ok(Check::vanishing(format!("{fragment}: light"), error, TOLERANCE))
}

fn carbonate(harness: &Harness, rows: &Value) -> Result<Check> {
    let mut changes = row_of_cells(rows);
    for name in ["DIC", "Alk", "T", "S"] {
        changes.push(key(&format!("fields.{name}.initial"), along_x(rows, &format!("/{name}"))));
    }
    changes.extend([
        key("define.lobster_temperature", "T"),
        key("define.lobster_salinity", "S"),
        key("define.lobster_wind", along_x(rows, "/wind")),
        key("define.lobster_air_pco2", along_x(rows, "/air_pCO2")),
    ]);
    let expected = [("lobster_pco2", "/pCO2"), ("lobster_co2_flux", "/flux")]
        .map(|(ours, theirs)| (ours.to_owned(), of_each(rows, theirs)));
    let error = worst_value(harness, "lobster", changes, &expected)?;
    Ok(Check::vanishing("pCO2 and its flux", error, CARBONATE_TOLERANCE))
}

/// The worst field after 1, 180 and 1,440 steps.
fn column(harness: &Harness, name: &str, known: &Value) -> Result<Check> {
    let setup = &known["setup"];
    let mut changes = levels_and_profiles(&known["z_faces"], &known["initial"]);
    changes.push(key("physics.advection", &setup["advection"]));
    // Otherwise the light follows the fragment's own day.
    if setup["surface_light"].is_number() {
        changes.push(key("define.lobster_surface_light", &setup["surface_light"]));
    }
    if setup["rescale_negatives"] == false {
        changes.push(key("positive", "[]"));
    }
    let air = &setup["co2_flux"];
    let tolerance = if air.is_null() {
        changes.push(key("fields.DIC.top.flux", 0));
        TOLERANCE
    } else {
        let names =
            [("temperature", "T"), ("salinity", "S"), ("wind", "wind"), ("air_pco2", "air")];
        changes.extend(
            names.map(|(ours, theirs)| key(&format!("define.lobster_{ours}"), &air[theirs])),
        );
        CARBONATE_TOLERANCE
    };
    let mut simulation = harness.start(&harness.case("oceanbiome/column.toml", &changes)?)?;
    let mut errors = Vec::new();
    for steps in [1, 180, 1440] {
        advance_to(&mut simulation, steps)?;
        for (field, expected) in entries(&known[format!("step{steps}")]) {
            errors.push(relative_error(simulation.field(field)?.values(), &of_each(expected, "")));
        }
    }
    let round_off = harness.coarsest_precision(&simulation).epsilon();
    Ok(Check::vanishing(format!("column, {name}"), largest(errors), tolerance.max(round_off)))
}
