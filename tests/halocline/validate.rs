//! `halocline validate`: that the solver passes it, and that it can fail.

use std::path::Path;

use halocline::Backend;
use serde_json::Value;

use crate::support::*;

on_both_backends!(the_backends_own_tier_passes, f32_matches_other_codes_to_its_round_off);

fn results(folder: &Path) -> Value {
    serde_json::from_slice(&std::fs::read(folder.join("validate/validate.json")).unwrap()).unwrap()
}

fn studies(results: &Value) -> &[Value] {
    results["studies"].as_array().unwrap()
}

fn with_status<'a>(results: &'a Value, status: &str) -> Vec<&'a str> {
    let matching = studies(results).iter().filter(|study| study["status"] == status);
    matching.map(|study| study["name"].as_str().unwrap()).collect()
}

/// Runs in an empty folder, so the cases and their data can only come from the binary.
fn passing(arguments: &[&str], backend: Backend) -> Value {
    let folder = tempfile::tempdir().unwrap();
    let arguments = [&["validate", backend_flag(backend)], arguments].concat();
    let finished = halocline(folder.path(), &arguments);
    assert_eq!((finished.status, &*finished.stderr), (0, ""), "{}", finished.stdout);
    let results = results(folder.path());
    for figure in studies(&results).iter().filter_map(|study| study["figure"].as_str()) {
        assert!(folder.path().join("validate").join(figure).is_file(), "{figure}");
    }
    results
}

fn the_backends_own_tier_passes(backend: Backend) {
    let results = passing(&[], backend);
    let skipped: &[&str] = match backend {
        Backend::Gpu => &[],
        _ => &["convection", "taylor_green_3d", "taylor_green_weno", "cylinder", "gpu_against_cpu"],
    };
    assert_eq!(with_status(&results, "skipped"), skipped);
    let count = |name: &str, ending: &str| {
        let study = studies(&results).iter().find(|study| study["name"] == name).unwrap();
        let checks = study["checks"].as_array().unwrap().iter();
        checks.filter(|check| check["name"].as_str().unwrap().ends_with(ending)).count()
    };
    assert_eq!(count("eady", "stretched: growth"), 8);
    assert_eq!(count("advection_order", ""), SCHEMES.len());
    assert_eq!(count("oceananigans", ""), 35);
    assert_eq!(count("oceanbiome", ""), 9);
    assert_eq!(studies(&results)[0]["figure"], "eady.svg");
}

fn f32_matches_other_codes_to_its_round_off(backend: Backend) {
    let results = passing(&["oceananigans", "--precision=f32"], backend);
    let checks = studies(&results)[0]["checks"].as_array().unwrap();
    assert!(checks.iter().all(|check| check["measured"].as_f64().unwrap() > 1e-9));
}

#[test]
fn weno_in_f32_is_held_to_that_round_off_and_other_schemes_to_their_own() {
    let results = passing(&["oceananigans", "--set=physics.weno_precision=f32"], Backend::Cpu);
    let checks = studies(&results)[0]["checks"].as_array().unwrap();
    let is_coarse = |check: &&Value| check["measured"].as_f64().unwrap() > 1e-12;
    assert!((1..checks.len()).contains(&checks.iter().filter(is_coarse).count()));
}

#[test]
fn only_weno_in_f32_takes_the_place_of_an_order_or_loosens_a_column() {
    let studies_of = |precision: &str| {
        let change = format!("--set=physics.weno_precision={precision}");
        let results = passing(&["advection_order", "oceanbiome", &change], Backend::Cpu);
        let checks = studies(&results).iter().flat_map(|study| study["checks"].as_array().unwrap());
        checks.map(|check| (check["name"].to_string(), check["tolerance"].clone())).collect()
    };
    let [fine, coarse]: [Vec<_>; 2] = ["f64", "f32"].map(studies_of);
    let changed: Vec<_> = coarse.iter().filter(|check| !fine.contains(check)).collect();
    assert!(
        changed.len() == 2 && changed.iter().all(|check| check.0.contains("weno")),
        "{changed:?}"
    );
}

#[test]
fn a_wrong_answer_fails() {
    for (study, change) in [
        ("waves", "physics.coriolis=-f"),
        ("taylor_green_2d", "closure.0.viscosity=1.02 * nu"),
        ("oceananigans", "fields.v.forcing=1e-9"),
        ("energy", "physics.advection=centered4"),
        ("energy", "time.steps=0"),
        ("waves", "time.steps=0"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let finished =
            halocline(folder.path(), &["validate", study, "--backend=cpu", "--set", change]);
        finished.assert_failed(1, &["validation failed in", study]);
        assert!(finished.stdout.contains("FAILED") && finished.stdout.contains(change));
        assert_eq!(results(folder.path())["passed"], false, "{change}");
    }
}

#[test]
fn a_figure_marks_what_was_measured() {
    let marks = |setting: &str| {
        let folder = tempfile::tempdir().unwrap();
        halocline(folder.path(), &["validate", "waves", "--backend=cpu", "--set", setting]);
        let svg = std::fs::read_to_string(folder.path().join("validate/waves.svg")).unwrap();
        svg.lines().filter(|line| line.starts_with("<circle")).collect::<String>()
    };
    let right = marks("title=one");
    assert_eq!(right, marks("title=another"));
    assert_ne!(right, marks("physics.coriolis=1.2 * f"));
}

#[test]
fn a_blow_up_fails_its_study_and_the_next_still_runs() {
    let folder = tempfile::tempdir().unwrap();
    let arguments = ["validate", "pressure_order", "time_order", "--backend=cpu", "--json"];
    let finished = halocline(folder.path(), &[&arguments[..], &["--set=time.dt=50"]].concat());
    finished.assert_failed(1, &["time_order"]);
    let printed: Value = serde_json::from_str(&finished.stdout).unwrap();
    assert_eq!(printed, results(folder.path()));
    assert_eq!(with_status(&printed, "passed"), ["pressure_order"]);
    assert!(studies(&printed)[0]["reason"].as_str().unwrap().contains("blew up"));
}

#[test]
fn bad_input_is_refused_before_anything_is_written() {
    let folder = tempfile::tempdir().unwrap();
    let validate =
        |more: &[&str]| halocline(folder.path(), &[&["validate", "--backend=cpu"], more].concat());
    for (arguments, message) in [
        (&["edy"][..], "did you mean `eady`?"),
        (&["convection"], "--tier full"),
        (&["gpu_against_cpu"], "needs a GPU"),
        (&["time_order", "--precision=f32"], "needs f64"),
        (&["waves", "--set=grid.size"], "KEY=VALUE"),
        (&["waves", "--set=physics.coriolus=1"], "did you mean `coriolis`?"),
        (&["ekman", "--set=output={}", "--set=time.steps=1"], "transport.nc"),
        (&["waves", "--threads=0"], "threads"),
    ] {
        validate(arguments).assert_failed(2, &[message]);
    }
    let listed = validate(&["--list", "--json"]).json();
    assert_eq!(listed[0]["name"], "eady");
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);

    assert_eq!(validate(&["waves"]).status, 0);
    validate(&["waves"]).assert_failed(2, &["already exists"]);
    assert_eq!(validate(&["waves", "--overwrite"]).status, 0);
}
