//! Measured profiles and time series, in whole runs. The readers have their own tests.

use halocline::{Backend, Case, ErrorKind, Simulation};

use crate::support::*;

on_both_backends!(tables_drive_a_run_exactly, a_run_stops_where_its_table_ends);

const CAST: &str = "\u{feff}Cast 7\r\nDepth (m);Temperature\r\n\r\n40;4,0\r\n10;16,0\r\n0;17,0\r\n";
const WEATHER: &str = "# buoy\ntime [h]\theat\n0\t0\n1\t2e-3\n3\t-2e-3\n";

const CASE: &str = "
grid = { size = [3, 2, 8], x = [0, 30], y = [0, 20], z = [-40, 0] }
time = { stop = '3 hours', dt = '20 min' }
parameters.surface = 'cast(0)'
tables.cast = { file = 'cast.csv', by = 'depth', column = 'temperature' }
tables.heat = { file = 'weather.tsv', by = 'time' }
[fields]
T = { initial = 'cast(-z) - surface', top.flux = '-heat(t)' }
ring.forcing = 'cast(x - y/2 + 10) / hour'
";

fn folder() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in [("cast.csv", CAST), ("weather.tsv", WEATHER), ("case.toml", CASE)] {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    folder
}

fn cast(depth: f64) -> f64 {
    if depth < 10.0 { 17.0 - 0.1 * depth } else { 16.0 - 0.4 * (depth - 10.0) }
}

/// The steps land on the table's corners, and RK3 integrates a line exactly.
fn tables_drive_a_run_exactly(backend: Backend) {
    let folder = folder();
    let case = Case::from_file(folder.path().join("case.toml")).unwrap();
    for (precision, epsilon) in PRECISIONS {
        let mut simulation = run(&case, backend, precision);
        let [temperature, ring] = ["T", "ring"].map(|name| simulation.field(name).unwrap());
        let expected =
            at_points(&temperature, |_, _, z| cast(-z) - 17.0 + f64::from(z > -5.0) * 3.6 / 5.0);
        assert!(relative_error(temperature.values(), &expected) < 20.0 * epsilon);
        let expected = at_points(&ring, |x, y, _| 3.0 * cast(x - y / 2.0 + 10.0));
        assert!(relative_error(ring.values(), &expected) < 20.0 * epsilon);

        // A Stokes drift takes a table's slope.
        let waves =
            with(case.clone(), &[("physics.stokes_drift.u", "heat(t)"), ("time.stop", "40 min")]);
        let u = values(&mut run(&waves, backend, precision), "u");
        assert!(relative_error(&u, &vec![2e-3 / 1.5; u.len()]) < 20.0 * epsilon);
    }
}

/// An adaptive run of so many steps has no end that could be checked beforehand.
fn a_run_stops_where_its_table_ends(backend: Backend) {
    let folder = folder();
    let case = Case::from_file(folder.path().join("case.toml")).unwrap();
    let case = case.set("time", "{ steps = 1000, max_dt = '50 min' }").unwrap();
    let mut simulation = Simulation::builder(&case).backend(backend).build().unwrap();
    let error = simulation.run().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Input);
    assert!((7800.0..=10800.0).contains(&simulation.time()), "{}", simulation.time());
    assert!(error.to_string().contains("covers `time` from 0 to 10800, but at t = 3."), "{error}");
}

#[test]
fn a_table_that_falls_short_is_refused_before_the_run() {
    let folder = folder();
    std::fs::write(folder.path().join("gap.csv"), "time,heat\n0,1\n5000,\n20000,2\n").unwrap();
    for (setting, expected) in [
        ("time.stop=4 hours", &["`heat` covers `time` from 0 to 10800", "t = 4 hours"][..]),
        ("time.start=-1", &["asks for -1"]),
        ("grid.z=[-50, 0]", &["`cast` covers `depth` from 0 to 40", "z = -46.88", "clamp("]),
        ("fields.T.initial=cast(z)", &["call a table of depths as cast(-z)"]),
        ("fields.T.forcing=cast(T)", &["time alone, or of position alone"]),
        ("parameters.surface=cast(41)", &["a formula asks for 41"]),
        ("fields.T.initial=cast", &["write `cast(...)`"]),
        ("tables.heat.file=gap.csv", &["gap.csv", "3"]),
        ("tables.cast.column=temprature", &["did you mean"]),
        ("tables.T={ file = 'cast.csv', by = 'depth' }", &["already the name of a field"]),
    ] {
        halocline(folder.path(), &["run", "case.toml", "--set", setting])
            .assert_failed(2, expected);
    }
}
