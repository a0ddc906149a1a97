//! Floors from files, and what is refused.

use std::path::Path;

use halocline::{Backend, Case, Precision, Simulation};

use super::hill;
use crate::support::*;

type Axis<'a> = (&'a str, &'a [f64], &'a str);

const X: Axis = ("x", &[0.0, 5.0, 16.0], "m");
const Y: Axis = ("y", &[0.0, 8.0], "m");

fn slope(x: f64, y: f64) -> f64 {
    0.31 * x + 0.23 * y - 10.0
}

/// The hill's case, with a floor that is `height` of the two coordinates as the file has them.
fn with_file(
    path: &Path,
    axes: [Axis; 2],
    attributes: &[(&str, &str)],
    height: impl Fn(f64, f64) -> f64,
) -> Case {
    hdf5::silence_errors(true);
    let mut file = netcdf::create(path).unwrap();
    for (name, positions, units) in axes {
        file.add_dimension(name, positions.len()).unwrap();
        let mut coordinate = file.add_variable::<f64>(name, &[name]).unwrap();
        coordinate.put_attribute("units", units).unwrap();
        coordinate.put_values(positions, ..).unwrap();
    }
    let mut variable = file.add_variable::<f64>("floor", &axes.map(|axis| axis.0)).unwrap();
    for (name, text) in attributes {
        variable.put_attribute(name, *text).unwrap();
    }
    let heights: Vec<f64> =
        axes[0].1.iter().flat_map(|a| axes[1].1.iter().map(|b| height(*a, *b))).collect();
    variable.put_values(&heights, ..).unwrap();
    file.close().unwrap();
    hill(&[("topography.bottom", &format!("{{ file = {path:?}, variable = 'floor' }}"))])
}

#[test]
fn a_floor_is_the_same_however_its_file_is_laid_out() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("floor.nc");
    let fluid = |case| values(&mut build(&case, Backend::Cpu, Precision::F64), "fluid");
    let expected = fluid(hill(&[("topography.bottom", "0.31 * x + 0.23 * y - 10")]));
    assert_eq!(fluid(with_file(&path, [Y, X], &[], |y, x| slope(x, y))), expected);
    assert_eq!(fluid(with_file(&path, [X, Y], &[], slope)), expected);
    assert_eq!(
        fluid(with_file(&path, [X, Y], &[("positive", "down")], |x, y| -slope(x, y))),
        expected
    );
    let southward = ("y", &[0.009, 0.004, -0.001][..], "km");
    assert_eq!(
        fluid(
            with_file(&path, [X, southward], &[("units", "cm")], |x, y| 100.0 * slope(x, 1e3 * y))
        ),
        expected
    );
}

#[test]
fn a_file_that_cannot_be_the_floor_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("floor.nc");
    let refused = |axes, height: fn(f64, f64) -> f64, cause: &str| {
        let message = refusal(&with_file(&path, axes, &[], height));
        assert!(message.contains(cause), "{message}");
    };
    refused([("x", &[0.0, 12.0], "m"), Y], slope, "does not cover the grid");
    refused([("x", &[0.0, 16.0], "degrees_east"), Y], slope, "no length");
    refused([X, Y], |x, y| -slope(x, y), "look like depths");
    refused([X, Y], |x, _| if x > 9.0 { f64::NAN } else { -5.0 }, "missing at x = 5.5");
}

#[test]
fn a_case_that_makes_no_sense_is_refused() {
    for (key, value, cause) in [
        ("topography", "{}", "`bottom` or `solid`"),
        ("topography.solid", "1", "leaves no fluid"),
        ("topography.solid", "sqrt(x - 3)", "NaN at"),
        ("topography.solid", "c", "the solid is a formula of position"),
        ("topography.bottom", "log(x - 3) - 9", "the floor is NaN at x = 0.5"),
        ("topography.bottom", "4000", "look like depths"),
        ("topography.bottom", "z", "formula of x, y"),
        ("pressure.tolerance", "1", "from 0 to 0.01"),
        ("fields.u.background", "0.1 * sin(t)", "flows into the solid"),
        ("fields.u.background", "0.1 * (t > 60) * (t < 61)", "flows into the solid"),
        ("fields.u.background", "0.1 * fluid", "flows into the solid"),
        ("particles.rock", "{ x = [7], y = [3], z = [-8] }", "starts in the solid"),
    ] {
        let message = refusal(&hill(&[(key, value)]));
        assert!(message.contains(cause), "{key} = {value}: {message}");
    }
}

#[test]
fn f32_is_refused_where_its_rounding_would_hide_the_solid() {
    let in_f32 = |length: &str, written| {
        let (length, all) = (format!("[0, {length}]"), super::listing(&[written]));
        let case =
            hill(&[("grid.x", &length), ("topography.bottom", "y - 10"), ("output.all", &all)]);
        Simulation::builder(&case).backend(Backend::Cpu).precision(Precision::F32).build()
    };
    assert!(in_f32("1e3", "pressure").is_ok() && in_f32("5e3", "u").is_ok());
    for refused in [in_f32("5e3", "pressure"), in_f32("5e4", "u")] {
        assert!(refused.unwrap_err().to_string().contains("too few digits"));
    }
}
