//! The built-in biology against OceanBioME.jl. validation/README.md describes the data.

use std::path::Path;

use halocline::{Backend, Case, Precision};
use serde_json::Value;

use crate::support::*;

on_both_backends!(rates_match, light_matches, carbonate_chemistry_matches, columns_match);

/// OceanBioME counts calcite in its alkalinity as 4 c R U, where its DIC has 2 c R (1 − γ) U.
const SLIP: &str = "lobster_calcite_per_carbon * lobster_carbon_per_nitrogen * lobster_uptake * (2 * (1 - lobster_exuded_share) - 4)";

fn reference() -> Value {
    serde_json::from_str(include_str!("../../validation/oceanbiome/oceanbiome.json")).unwrap()
}

fn numbers(list: &Value) -> Vec<f64> {
    list.as_array().unwrap().iter().map(|number| number.as_f64().unwrap()).collect()
}

fn of_each(rows: &Value, pointer: &str) -> Vec<f64> {
    let rows = rows.as_array().unwrap().iter();
    rows.map(|row| row.pointer(pointer).unwrap().as_f64().unwrap()).collect()
}

/// A formula that has each value between two of the `faces` along an axis.
fn piecewise(axis: &str, faces: &[f64], values: &[f64]) -> String {
    let pieces = faces.windows(2).zip(values);
    let pieces = pieces.map(|(ends, value)| {
        format!("({axis} > {} and {axis} < {}) * {value:e}", ends[0], ends[1])
    });
    pieces.collect::<Vec<_>>().join(" + ")
}

/// The same, for cells 1 m wide.
fn along_x(values: &[f64]) -> String {
    piecewise("x", &(0..=values.len()).map(|face| face as f64).collect::<Vec<_>>(), values)
}

/// A row of cells, without clipping, in which `wanted` can be read.
fn row_of_cells(fragment: &str, cells: usize, wanted: &[&String]) -> Case {
    case(&format!(
        "include = ['{fragment}']
        positive = []
        grid = {{ size = [{cells}, 1, 1], x = [0, {cells}], y = [0, 1], z = [-1, 0] }}
        time.steps = 0
        output.all = {{ every = 1, fields = {wanted:?} }}"
    ))
}

fn assert_each_close(tested: &[f64], expected: &[f64], tolerance: f64, what: &str) {
    let worst = largest(tested.iter().zip(expected).map(|(a, b)| relative_error(&[*a], &[*b])));
    println!("{what}: {worst:.1e}");
    assert!(
        tested.len() == expected.len() && worst < tolerance,
        "{what}: {tested:?} for {expected:?}"
    );
}

fn rates_match(backend: Backend) {
    let reference = reference();
    for (fragment, rows) in [("lobster", &reference["rates"]), ("npzd", &reference["npzd_rates"])] {
        let printed: toml::Table =
            halocline(Path::new("."), &["example", fragment]).stdout.parse().unwrap();
        let tracers: Vec<&String> = rows[0]["rates"].as_object().unwrap().keys().collect();
        let names: Vec<String> = tracers.iter().map(|tracer| format!("rate_of_{tracer}")).collect();
        let light = of_each(rows, "/light");
        let mut case = row_of_cells(fragment, light.len(), &names.iter().collect::<Vec<_>>());
        let mut set = |key: String, value: String| case = case.clone().set(&key, value).unwrap();
        set(format!("define.{fragment}_light"), along_x(&light));
        if fragment == "npzd" {
            set("define.npzd_temperature".into(), along_x(&of_each(rows, "/state/T")));
        }
        for (tracer, name) in tracers.iter().zip(&names) {
            set(
                format!("fields.{tracer}.initial"),
                along_x(&of_each(rows, &format!("/state/{tracer}"))),
            );
            let rate = printed["fields"][tracer]["forcing"][fragment].as_str().unwrap();
            set(
                format!("define.{name}"),
                if *tracer == "Alk" { format!("{rate} + {SLIP}") } else { rate.into() },
            );
        }
        let mut simulation = build(&case, backend, Precision::F64);
        for (tracer, name) in tracers.iter().zip(&names) {
            let expected = of_each(rows, &format!("/rates/{tracer}"));
            assert_each_close(&values(&mut simulation, name), &expected, 1e-10, name);
        }
    }
}

/// At rest, with the `initial` value of each tracer that has one.
fn column(fragment: &str, z_faces: &Value, initial: &Value) -> Case {
    let faces = numbers(z_faces);
    let column = case(&format!(
        "include = ['{fragment}']
        grid = {{ size = [1, 1, {}], x = [0, 1], y = [0, 1], z_faces = {faces:?} }}
        define = {{ {fragment}_surface_light = 100, light = '{fragment}_light' }}
        time.steps = 0
        output.all = {{ every = '10 days', fields = ['light'] }}",
        faces.len() - 1,
    ));
    let tracers = initial.as_object().unwrap().iter();
    tracers
        .filter(|(name, _)| !["light", "z_faces", "surface_light"].contains(&name.as_str()))
        .fold(column, |case, (name, values)| {
            case.set(&format!("fields.{name}.initial"), piecewise("z", &faces, &numbers(values)))
                .unwrap()
        })
}

fn light_matches(backend: Backend) {
    let profile = &reference()["light"];
    for fragment in ["lobster", "npzd"] {
        let mut simulation =
            build(&column(fragment, &profile["z_faces"], profile), backend, Precision::F64);
        assert_each_close(
            &values(&mut simulation, "light"),
            &numbers(&profile["light"]),
            1e-10,
            "light",
        );
    }
}

fn carbonate_chemistry_matches(backend: Backend) {
    let rows = &reference()["co2"];
    let given = |name: &str| along_x(&of_each(rows, &format!("/{name}")));
    let (pco2, flux) = ("lobster_pco2".to_owned(), "lobster_co2_flux".to_owned());
    let case = with(
        row_of_cells("lobster", of_each(rows, "/T").len(), &[&pco2, &flux]),
        &[
            ("fields.DIC.initial", &given("DIC")),
            ("fields.Alk.initial", &given("Alk")),
            ("fields.T.initial", &given("T")),
            ("fields.S.initial", &given("S")),
            ("define.lobster_temperature", "T"),
            ("define.lobster_salinity", "S"),
            ("define.lobster_wind", &given("wind")),
            ("define.lobster_air_pco2", &given("air_pCO2")),
        ],
    );
    let mut simulation = build(&case, backend, Precision::F64);
    assert_each_close(&values(&mut simulation, &pco2), &of_each(rows, "/pCO2"), 1e-6, "pCO2");
    assert_each_close(&values(&mut simulation, &flux), &of_each(rows, "/flux"), 1e-6, "CO2 flux");
}

fn columns_match(backend: Backend) {
    for (name, known) in reference()["columns"].as_object().unwrap() {
        let is_full = !known["setup"]["co2_flux"].is_null();
        let common = [
            ("physics.advection", known["setup"]["advection"].as_str().unwrap()),
            ("physics.weno_epsilon", "9.99999993922529e-9"),
            ("closure", "[{ kind = 'laplacian', directions = 'vertical', diffusivity = 1e-4 }]"),
            ("fields.Alk.forcing.slip", SLIP),
            ("time", "{ dt = 120, steps = 1440 }"),
        ];
        let full = [
            ("define.lobster_surface_light", "100 * max(0, cos(pi * t / 43200))"),
            ("define.lobster_temperature", "12"),
            ("define.lobster_wind", "10"),
        ];
        let plain = [("positive", "[]"), ("fields.DIC.top.flux", "0")];
        let case = with(column("lobster", &known["z_faces"], &known["initial"]), &common);
        let mut simulation =
            build(&with(case, if is_full { &full } else { &plain }), backend, Precision::F64);
        for steps in [1, 180, 1440] {
            while simulation.steps() < steps {
                simulation.step().unwrap();
            }
            let fields = known[format!("step{steps}")].as_object().unwrap().iter();
            let error = |(field, expected): (&String, _)| {
                relative_error(&values(&mut simulation, field), &numbers(expected))
            };
            let worst = largest(fields.map(error));
            println!("{name} after {steps} steps: {worst:.1e}");
            assert!(
                worst < if is_full { 1e-6 } else { 1e-10 },
                "{name} after {steps} steps: {worst:e}"
            );
        }
    }
}
