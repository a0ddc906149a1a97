//! Initial fields from HDF5 and NetCDF.

use std::path::Path;

use halocline::{Backend, Case, ErrorKind, Precision, Simulation};

use crate::support::*;

/// The tracer `c` of a 2 × 2 × 2 grid, from the variable `c` of a file.
fn load(path: &Path, more: &str) -> halocline::Result<Vec<f64>> {
    let case = Case::from_toml(&format!(
        "grid = {{ size = [2, 2, 2], x = [0, 2], y = [0, 2], z = [-2, 0] }}
        fields.c.initial = {{ file = {path:?}, variable = 'c' {more} }}
        time.steps = 0"
    ))?;
    Simulation::builder(&case)
        .backend(Backend::Cpu)
        .build()
        .map(|mut simulation| values(&mut simulation, "c"))
}

#[track_caller]
fn assert_refused(result: halocline::Result<Vec<f64>>, expected: &str) {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Input);
    assert!(error.to_string().contains(expected), "{error}");
}

/// A classic NetCDF file of packed integers, with the given dimensions and vertical coordinate.
fn packed(dimensions: [&str; 3], vertical: [f64; 2], last: i16) -> halocline::Result<Vec<f64>> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("packed.nc");
    hdf5::silence_errors(true);
    let mut file = netcdf::create_with(&path, netcdf::Options::empty()).unwrap();
    for name in dimensions {
        file.add_dimension(name, 2).unwrap();
    }
    file.add_variable::<f64>(dimensions[0], &dimensions[..1]).unwrap();
    let mut variable = file.add_variable::<i16>("c", &dimensions).unwrap();
    variable.put_attribute("scale_factor", 0.5_f32).unwrap();
    variable.put_attribute("add_offset", 10.0).unwrap();
    variable.put_attribute("_FillValue", -99_i16).unwrap();
    file.enddef().unwrap();
    file.variable_mut("c").unwrap().put_values(&[0, 1, 2, 3, 4, 5, 6, last], ..).unwrap();
    file.variable_mut(dimensions[0]).unwrap().put_values(&vertical, ..).unwrap();
    file.close().unwrap();
    load(&path, "")
}

#[test]
fn netcdf_is_unpacked() {
    let expected = [10.0, 10.5, 11.0, 11.5, 12.0, 12.5, 13.0, 13.5];
    assert_eq!(packed(["z", "y", "x"], [-1.5, -0.5], 7).unwrap(), expected);
    assert_eq!(packed(["depth", "lat", "lon"], [1.5, 0.5], 7).unwrap(), expected);
}

#[test]
fn netcdf_that_would_be_misread_is_refused() {
    assert_refused(
        packed(["z", "y", "x"], [-1.5, -0.5], -99),
        "missing or NaN at x = 1.5, y = 1.5, z = -0.5",
    );
    assert_refused(packed(["x", "y", "z"], [0.5, 1.5], 7), "`x` where z belongs");
    assert_refused(packed(["z", "y", "x"], [-0.5, -1.5], 7), "runs backward along `z`");
    assert_refused(packed(["depth", "y", "x"], [0.5, 1.5], 7), "runs backward along `depth`");
}

#[test]
fn bad_files_are_named() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    assert_refused(load(&path("absent.h5"), ""), "No such file");
    std::fs::write(path("text.h5"), "1, 2, 3").unwrap();
    assert_refused(load(&path("text.h5"), ""), "must be HDF5 or NetCDF");
    write_hdf5(&path("other.h5"), "C", &[2, 2, 2], &[0.0; 8]);
    assert_refused(load(&path("other.h5"), ""), "did you mean `C`");
    write_hdf5(&path("flat.h5"), "c", &[8], &[0.0; 8]);
    assert_refused(load(&path("flat.h5"), ""), "has the shape [8], but the grid needs [2 × 2 × 2]");
    write_hdf5(&path("good.h5"), "c", &[2, 2, 2], &[1.0; 8]);
    assert_eq!(load(&path("good.h5"), "").unwrap(), [1.0; 8]);
    assert_refused(load(&path("good.h5"), ", time = 3"), "has no time axis");
}

#[test]
fn a_run_starts_from_a_record_of_another() {
    let folder = tempfile::tempdir().unwrap();
    let first = eady(&[
        ("grid.size", "[8, 6, 4]"),
        ("time", "{ dt = 100, steps = 6 }"),
        ("output.snapshots", "{ every = 200, precision = 'f64' }"),
    ]);
    let mut unbroken =
        Simulation::builder(&first).backend(Backend::Cpu).output(folder.path()).build().unwrap();
    unbroken.run().unwrap();
    let path = folder.path().join("snapshots.nc");
    for (record, steps) in [(", time = 200", 4), ("", 0)] {
        let mut branch = first.clone().set("time.steps", steps).unwrap();
        for name in ["u", "v", "w", "b"] {
            let source = format!("{{ file = {path:?}, variable = '{name}' {record} }}");
            branch = branch.set(&format!("fields.{name}.initial"), source).unwrap();
        }
        let mut branch = run(&branch, Backend::Cpu, Precision::F64);
        for name in ["u", "v", "w", "b"] {
            assert!(
                relative_error(&values(&mut branch, name), &values(&mut unbroken, name)) < 1e-13
            );
        }
    }
    let between = first
        .set("fields.b.initial", format!("{{ file = {path:?}, variable = 'b', time = 250 }}"))
        .unwrap();
    let error = Simulation::builder(&between).build().unwrap_err().to_string();
    assert!(
        error.contains("no record at 250 s") && error.contains("4 records run from 0 to 600"),
        "{error}"
    );
}
