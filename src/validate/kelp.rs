//! Sugar kelp, oxygen and carbon pools, against what OceanBioME.jl computed.

use serde_json::Value;

use super::harness::{Change, key};
use super::measures::{largest, relative_error};
use super::oceanbiome::{along_x, entries, of_each, row_of_cells, unreadable};
use super::records::Records;
use super::{Check, Findings, Harness};
use crate::error::Result;
use crate::units::DAY;

const CASE: &str = "oceanbiome/kelp.toml";

/// The equations are the same, but each code ends its search for the light curve's shape in its own
/// way, and a rate can be a hundredth of its terms.
const OF_RATES: f64 = 1e-11;
/// The error of RK3 in the case's step, against a converged solution.
const OF_TRAJECTORIES: f64 = 1e-6;

/// A formula at a particle, and the value that it should have at each.
type Expected = (String, Vec<f64>);

enum Part<'a> {
    Fronds(Vec<Value>),
    Season,
    Reactions,
    Oxygen,
    Trajectory(&'a Value),
}

pub(super) fn study(harness: &Harness) -> Result<Findings> {
    let text = std::fs::read(harness.path("oceanbiome/kelp.json")).map_err(unreadable)?;
    let known: Value = serde_json::from_slice(&text).map_err(unreadable)?;
    let stated = harness.case(CASE, &[])?.plan()?.text;
    let stated: toml::Value = toml::from_str(&stated).map_err(unreadable)?;
    let items = |name: &str| known[name].as_array().into_iter().flatten();
    let (plain, exuding) =
        items("rates").cloned().partition(|it| it["state"]["exudate_CN"].is_null());
    let mut parts = vec![
        Part::Fronds(plain),
        Part::Fronds(exuding),
        Part::Season,
        Part::Reactions,
        Part::Oxygen,
    ];
    parts.extend(items("trajectories").map(Part::Trajectory));
    let checks = harness.each(&parts, |part| match part {
        Part::Fronds(rows) => fronds(harness, &stated, &rows.clone().into()),
        Part::Season => season(harness, &known["season"]),
        Part::Reactions => reactions(harness, &stated, &known["lobster_rates"]),
        Part::Oxygen => oxygen(harness, &known["oxygen_flux"]),
        Part::Trajectory(known) => trajectory(harness, known),
    });
    checks.map(Findings::from)
}

/// A formula as the fragments state it.
fn formula(stated: &toml::Value, path: &str) -> Result<String> {
    let value = path.split('.').try_fold(stated, |value, key| value.get(key));
    let text =
        value.map(|value| value.get("formula").unwrap_or(value)).and_then(toml::Value::as_str);
    text.map(|text| format!("({text})")).ok_or_else(|| unreadable(path))
}

/// The name here of one of OceanBioME's tracers.
fn tracer(name: &str) -> String {
    name.replace("PON", "POM").replace("DON", "DOM")
}

/// The worst relative error of any one value. One that should be 0 is a difference of terms, so its
/// error is relative to the largest of its kind.
fn worst(records: &Records, expected: &[Expected]) -> Result<f64> {
    let mut errors = Vec::new();
    for (number, (_, expected)) in expected.iter().enumerate() {
        let [found] = records.read("kelp", [&format!("tested_{number}")])?;
        let value = |at: usize| found.get(at).copied().unwrap_or(f64::NAN);
        let scale = |at: usize| if expected[at] == 0.0 { largest(expected.clone()) } else { 0.0 };
        let error = |at| relative_error(&[value(at), scale(at)], &[expected[at], scale(at)]);
        errors.extend((0..expected.len()).map(error));
    }
    Ok(largest(errors))
}

fn sample(harness: &Harness, mut changes: Vec<Change>, expected: &[Expected]) -> Result<f64> {
    let names: Vec<String> = (0..expected.len()).map(|number| format!("tested_{number}")).collect();
    for (name, (formula, _)) in names.iter().zip(expected) {
        changes.push(key(&format!("particles.kelp.define.{name}"), formula));
    }
    changes.push(key("particles.kelp.sample", format!("{names:?}")));
    worst(&harness.record(&harness.case(CASE, &changes)?)?, expected)
}

/// A cell for each of the `rows`, with a particle at its centre.
fn cells(rows: &Value) -> Vec<Change> {
    let count = key("particles.kelp.count", rows.as_array().map_or(0, Vec::len));
    row_of_cells(rows).into_iter().chain([count]).collect()
}

fn fronds(harness: &Harness, stated: &toml::Value, rows: &Value) -> Result<Check> {
    let state = |name: &str| format!("({})", along_x(rows, &format!("/state/{name}")));
    let amount = |element: &str, grams: f64| {
        let per_area = format!("({} + kelp_structural_{element})", state(element));
        format!("kelp_structure_per_area * {} * {per_area} / {grams}", state("A"))
    };
    let ratio = rows[0]["state"]["exudate_CN"].as_f64();
    let mut changes = cells(rows);
    changes.extend([
        key("parameters.kelp_exuded_N_per_C", ratio.map_or(0.0, f64::recip)),
        key("particles.kelp.state.area.initial", state("A")),
        key("particles.kelp.state.frond_N.initial", amount("N", 0.014)),
        key("particles.kelp.state.frond_C.initial", amount("C", 0.012)),
        key("fields.NO3.initial", state("NO3")),
        key("fields.NH4.initial", state("NH4")),
        key("define.lobster_temperature", state("T")),
        key("define.kelp_light", state("light")),
        key("define.kelp_day", format!("floor(mod({}, 364 days) / day)", state("t"))),
        key(
            "define.kelp_speed",
            format!("sqrt({}^2 + {}^2 + {}^2)", state("u"), state("v"), state("w")),
        ),
    ]);
    let rate = |name: &str| formula(stated, &format!("particles.kelp.state.{name}.rate"));
    let mut expected = vec![(rate("area")?, of_each(rows, "/rates/A"))];
    for element in ["N", "C"] {
        let amount = format!("frond_{element}");
        let relative = format!("{} / {amount} - {} / area", rate(&amount)?, rate("area")?);
        let of_reserve = format!("({relative}) * ({element}_reserve + kelp_structural_{element})");
        expected.push((of_reserve, of_each(rows, &format!("/rates/{element}"))));
    }
    for (name, _) in entries(&rows[0]["deposits"]) {
        let deposit = formula(stated, &format!("particles.kelp.deposit.{}", tracer(name)))?;
        expected.push((deposit, of_each(rows, &format!("/deposits/{name}"))));
    }
    let name = if ratio.is_some() { "with nitrogen in the exudate" } else { "rates and deposits" };
    Ok(Check::vanishing(format!("kelp: {name}"), sample(harness, changes, &expected)?, OF_RATES))
}

fn season(harness: &Harness, days: &Value) -> Result<Check> {
    let mut changes = cells(days);
    changes.push(key("define.kelp_day", "floor(x)"));
    let error = sample(harness, changes, &[("kelp_season".into(), of_each(days, ""))])?;
    Ok(Check::vanishing("kelp: season", error, OF_RATES))
}

fn reactions(harness: &Harness, stated: &toml::Value, rows: &Value) -> Result<Check> {
    let (mut changes, mut expected) = (cells(rows), Vec::new());
    changes.push(key("define.lobster_light", along_x(rows, "/light")));
    for (name, _) in entries(&rows[0]["rates"]) {
        let field = format!("fields.{}", tracer(name));
        changes.push(key(&format!("{field}.initial"), along_x(rows, &format!("/state/{name}"))));
        let mut rate = formula(stated, &format!("{field}.forcing.lobster"))?;
        if ["O2", "Alk"].contains(&name.as_str()) {
            rate += &format!(" + {name}_difference");
        }
        expected.push((rate, of_each(rows, &format!("/rates/{name}"))));
    }
    let error = sample(harness, changes, &expected)?;
    Ok(Check::vanishing("lobster with oxygen and carbon pools: rates", error, OF_RATES))
}

fn oxygen(harness: &Harness, rows: &Value) -> Result<Check> {
    let mut changes = cells(rows);
    changes.extend([
        key("fields.O2.initial", along_x(rows, "/O2")),
        key("define.lobster_temperature", along_x(rows, "/T")),
        key("define.lobster_salinity", along_x(rows, "/S")),
        key("define.lobster_wind", along_x(rows, "/wind")),
    ]);
    let expected = ["saturation", "flux"]
        .map(|name| (format!("lobster_O2_{name}"), of_each(rows, &format!("/{name}"))));
    Ok(Check::vanishing(
        "oxygen: saturation and flux",
        sample(harness, changes, &expected)?,
        OF_RATES,
    ))
}

/// A frond in fixed surroundings, on each of its days.
fn trajectory(harness: &Harness, known: &Value) -> Result<Check> {
    let (around, daily) = (&known["environment"], &known["converged"]);
    let start = known["start"].as_f64().unwrap_or(f64::NAN);
    let days = of_each(&daily["A"], "").len().saturating_sub(1);
    let mut changes = vec![key(
        "time",
        format!("{{ start = {start}, stop = '{start} + {days} days', dt = 450 }}"),
    )];
    let sensed = [
        ("speed", "u"),
        ("temperature", "T"),
        ("nitrate", "NO3"),
        ("ammonium", "NH4"),
        ("light", "light"),
    ];
    changes
        .extend(sensed.map(|(ours, theirs)| key(&format!("define.kelp_{ours}"), &around[theirs])));
    let initial = [("area", "A"), ("N", "N"), ("C", "C")];
    changes.extend(
        initial.map(|(ours, theirs)| {
            key(&format!("parameters.kelp_initial_{ours}"), &daily[theirs][0])
        }),
    );
    let expected = [("area", "A"), ("N_reserve", "N"), ("C_reserve", "C")]
        .map(|(ours, theirs)| (ours.to_owned(), of_each(&daily[theirs], "")));
    let name = format!("kelp: {days} days from day {}", start / DAY);
    Ok(Check::vanishing(name, sample(harness, changes, &expected)?, OF_TRAJECTORIES))
}
