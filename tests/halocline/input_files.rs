//! Initial fields from HDF5 and NetCDF.

use std::path::Path;

use halocline::{Backend, Case, ErrorKind, Precision, Simulation};

use crate::support::*;

fn load(path: &Path, more: &str) -> halocline::Result<Vec<f64>> {
    load_on([2, 2, 2], path, more)
}

/// The tracer `c` of a grid of unit cells, from the variable `c` of a file.
fn load_on([nx, ny, nz]: [usize; 3], path: &Path, more: &str) -> halocline::Result<Vec<f64>> {
    let case = Case::from_toml(&format!(
        "grid = {{ size = [{nx}, {ny}, {nz}], x = [0, {nx}], y = [0, {ny}], z = [-{nz}, 0] }}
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
fn a_fill_value_is_refused() {
    assert_refused(
        packed(["z", "y", "x"], [-1.5, -0.5], -99),
        "missing or NaN at x = 1.5, y = 1.5, z = -0.5",
    );
}

/// A dimension's name, its coordinate, and that coordinate's text attributes.
type Axis<'a> = (&'a str, &'a [f64], &'a [(&'a str, &'a str)]);

const X: Axis = ("x", &[0.5, 1.5, 2.5, 3.5], &[]);
const Y: Axis = ("y", &[0.5, 1.5, 2.5], &[]);
const Z: Axis = ("z", &[-1.5, -0.5], &[]);
const TIME: Axis = ("time", &[0.0, 1.0], &[("units", "hours")]);

/// The tracer of a 4 × `ny` × 2 grid, from a variable that is the sum of its weighted coordinates.
fn summed(ny: usize, axes: &[(Axis, f64)], more: &str) -> halocline::Result<Vec<f64>> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("field.nc");
    hdf5::silence_errors(true);
    let mut file = netcdf::create(&path).unwrap();
    let mut sums = vec![0.0];
    for ((name, positions, attributes), weight) in axes {
        file.add_dimension(name, positions.len()).unwrap();
        let mut coordinate = file.add_variable::<f64>(name, &[name]).unwrap();
        for (attribute, text) in *attributes {
            coordinate.put_attribute(attribute, *text).unwrap();
        }
        coordinate.put_values(positions, ..).unwrap();
        sums =
            sums.iter().flat_map(|sum| positions.iter().map(move |at| sum + weight * at)).collect();
    }
    let names: Vec<&str> = axes.iter().map(|(axis, _)| axis.0).collect();
    file.add_variable::<f64>("c", &names).unwrap().put_values(&sums, ..).unwrap();
    file.close().unwrap();
    load_on([4, ny, 2], &path, more)
}

/// x + `per_y` y + 100 z + `offset` on the grid of `summed`.
fn sums(ny: usize, per_y: f64, offset: f64) -> Vec<f64> {
    let rows = Z.1.iter().flat_map(|z| Y.1[..ny].iter().map(move |y| per_y * y + 100.0 * z));
    rows.flat_map(|row| X.1.iter().map(move |x| x + row + offset)).collect()
}

#[test]
fn every_order_and_direction_gives_the_same_field() {
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        for reversed in 0..8 {
            let mut positions = [X, Y, Z].map(|axis| axis.1.to_vec());
            (0..3)
                .filter(|axis| reversed >> axis & 1 == 1)
                .for_each(|axis| positions[axis].reverse());
            let axis = |axis: usize| -> (Axis, f64) {
                ((["xC", "y_aca", "Z"][axis], &positions[axis], &[]), [1.0, 10.0, 100.0][axis])
            };
            let mut axes = order.map(axis).to_vec();
            assert_eq!(summed(3, &axes, "").unwrap(), sums(3, 10.0, 0.0), "{axes:?}");
            axes.insert(reversed % 4, (TIME, 1e3));
            assert_eq!(summed(3, &axes, "").unwrap(), sums(3, 10.0, 1e3), "{axes:?}");
            assert_eq!(summed(3, &axes, ", time = 0").unwrap(), sums(3, 10.0, 0.0), "{axes:?}");
        }
    }
}

#[test]
fn axes_are_told_by_attributes_names_or_position() {
    let down: &[f64] = &[0.5, 1.5];
    let fields: [[(Axis, f64); 3]; 5] = [
        [(("lon", X.1, &[]), 1.0), (("depth", down, &[]), -100.0), (("lat", Y.1, &[]), 10.0)],
        [
            (("a", Y.1, &[("standard_name", "latitude")]), 10.0),
            (("b", X.1, &[("axis", "X")]), 1.0),
            (("d", down, &[("standard_name", "depth")]), -100.0),
        ],
        [(X, 1.0), (Y, 10.0), (("z", down, &[("positive", "down")]), -100.0)],
        [(X, 1.0), (Y, 10.0), (("k", Z.1, &[]), 100.0)],
        [(("k", Z.1, &[]), 100.0), (("j", Y.1, &[]), 10.0), (("i", X.1, &[]), 1.0)],
    ];
    for axes in fields {
        assert_eq!(summed(3, &axes, "").unwrap(), sums(3, 10.0, 0.0), "{axes:?}");
    }
}

#[test]
fn an_axis_of_one_point_needs_no_dimension() {
    assert_eq!(summed(1, &[(X, 1.0), (Z, 100.0)], "").unwrap(), sums(1, 0.0, 0.0));
    assert_eq!(summed(1, &[(TIME, 1e3), (Z, 100.0), (X, 1.0)], "").unwrap(), sums(1, 0.0, 1e3));
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("slice.h5");
    write_hdf5(&path, "c", &[2, 4], &sums(1, 0.0, 0.0));
    assert_eq!(load_on([4, 1, 2], &path, "").unwrap(), sums(1, 0.0, 0.0));
}

#[test]
fn unclear_axes_are_refused() {
    let fields: [(&[Axis], &str); 7] = [
        (&[Z, ("lon", Y.1, &[]), X], "two dimensions for x, `lon` and `x`"),
        (&[Z, ("y", Y.1, &[("axis", "X")]), X], "whose name says y and whose `axis` says x"),
        (&[X, ("j", Y.1, &[]), ("k", Z.1, &[])], "do not tell which axis is which"),
        (&[TIME, Y, X], "has no dimension for z"),
        (&[Z, ("lat", &[1.0, 3.0, 2.0], &[]), X], "`lat` that neither ascends nor descends"),
        (&[("x", Y.1, &[]), Y, Z], "has the shape [3 × 3 × 2], but the grid needs [4 × 3 × 2]"),
        (&[TIME, ("member", Z.1, &[]), Z, Y, X], "normal to walls or lids has one more point"),
    ];
    for (axes, reason) in fields {
        let axes: Vec<_> = axes.iter().map(|axis| (*axis, 1.0)).collect();
        assert_refused(summed(3, &axes, ""), reason);
    }
}

#[test]
fn bad_files_are_named() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    assert_refused(load(&path("absent.h5"), ""), "No such file");
    assert_refused(load(folder.path(), ""), "it is a folder");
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
