//! NetCDF as the CF conventions and the Argo programme have it.

use super::*;

const CASE: &str = "
grid = { size = [1, 1, 4], x = [0, 1], y = [0, 1], z = [-40, 0] }
time = { dt = 1, steps = 1 }
fields.T.initial = { file = 'in.nc', variable = 'T' }
";
const DEPTHS: [f64; 4] = [5.0, 15.0, 25.0, 35.0];
const FROM_THE_TOP: [f64; 4] = [20.0, 15.0, 10.0, 5.0];
const FROM_THE_BOTTOM: [f64; 4] = [5.0, 10.0, 15.0, 20.0];

/// An attribute of the type string, rather than of characters.
fn string(text: &str) -> AttributeValue {
    AttributeValue::Strs(vec![text.into()])
}

/// `T` along `dimension`, surface first, with its depths in the variable `coordinate`.
fn profile(
    dimension: &str,
    coordinate: &str,
    scale: f64,
    attributes: &[(&str, AttributeValue)],
) -> Folder {
    let folder = Folder::new(CASE);
    let file = folder.netcdf("in.nc").dimension(dimension, 4).variable(
        "T",
        &[dimension],
        &FROM_THE_TOP,
        &[],
    );
    file.variable(coordinate, &[dimension], &DEPTHS.map(|depth| scale * depth), attributes);
    folder
}

#[test]
fn a_profile_is_turned_up_by_whatever_says_so() {
    for folder in [
        profile("z", "z", 100.0, &[("units", string("cm")), ("positive", string("down"))]),
        profile("z", "depth", 1.0, &[("standard_name", "depth".into())]),
        profile("N_LEVELS", "PRES", 1.0, &[("units", "decibar".into())]),
        profile("lev", "lev", -1.0, &[]),
    ] {
        assert_eq!(folder.start("T", &[]), FROM_THE_BOTTOM);
        assert!(!folder.check(&[]).stderr.contains("has another"));
    }
    profile("lev", "lev", 1.0, &[]).assert_refused(&[], "does not say which way is up");
    assert!(
        profile("k", "salt", 1.0, &[])
            .check(&[])
            .stderr
            .contains("first level is taken as the bottom")
    );
}

#[test]
fn a_file_from_before_netcdf_left_its_mark_keeps_its_coordinates() {
    let folder = profile("depth", "depth", 1.0, &[]);
    let file = hdf5::File::open_rw(folder.path().join("in.nc")).unwrap();
    file.delete_attr("_NCProperties").unwrap();
    for name in ["T", "depth"] {
        file.dataset(name).unwrap().delete_attr("_Netcdf4Coordinates").unwrap();
    }
    drop(file);
    assert_eq!(folder.start("T", &[]), FROM_THE_BOTTOM);
}

#[test]
fn each_mark_of_a_missing_value_counts() {
    let folder = Folder::new(CASE);
    let write = |attributes: &[(&str, AttributeValue)]| {
        folder.netcdf("in.nc").dimension("z", 4).variable(
            "T",
            &["z"],
            &[1_i16, 2, -32_766, 4],
            attributes,
        );
    };
    for attributes in [
        &[("valid_range", vec![0_i16, 9].into())][..],
        &[("valid_min", 0_i16.into())],
        &[("missing_value", "-32766".into())],
        &[("missing_value", vec![9_i16, -32_766].into())],
        &[("_Unsigned", string("true")), ("valid_max", 9_i16.into())],
        &[("scale_factor", 0.01.into()), ("valid_min", (-2.0).into())],
    ] {
        write(attributes);
        folder.assert_refused(&[], "missing or NaN at x = 0.5, y = 0.5, z = -15");
    }
    for (unsigned, third) in [("true", 32_770.0), ("false", -32_766.0)] {
        write(&[("_Unsigned", unsigned.into())]);
        assert_eq!(folder.start("T", &[]), [1.0, 2.0, third, 4.0]);
    }
}

#[test]
fn a_classic_file_that_lacks_a_byte_is_refused() {
    let folder = Folder::new(CASE);
    let path = folder.path().join("in.nc");
    hdf5::silence_errors(true);
    for options in [Options::empty(), Options::_64BIT_OFFSET, Options::_64BIT_DATA] {
        let mut file = netcdf::create_with(&path, options).unwrap();
        file.add_unlimited_dimension("time").unwrap();
        file.add_dimension("z", 4).unwrap();
        file.add_variable::<i16>("flag", &["time"]).unwrap();
        file.add_variable::<f64>("T", &["time", "z"])
            .unwrap()
            .put_attribute("actual_range", vec![5.0, 20.0])
            .unwrap();
        file.enddef().unwrap();
        file.variable_mut("T").unwrap().put_values(&FROM_THE_BOTTOM, [2..3, 0..4]).unwrap();
        file.close().unwrap();
        assert_eq!(folder.start("T", &[]), FROM_THE_BOTTOM);
        let bytes = std::fs::read(&path).unwrap();
        for length in [bytes.len() - 1, 40] {
            std::fs::write(&path, &bytes[..length]).unwrap();
            folder.assert_refused(&[], "cut short");
        }
    }
}

/// Two profiles of T = 18 − p/10 and of one degree more, ten days apart. The first has a flagged
/// spike at 30 dbar, and the second ends in fill values.
fn float() -> Folder {
    let folder = Folder::new(CASE);
    let (along, fill) = (["N_PROF", "N_LEVELS"], ("_FillValue", AttributeValue::from(99_999.0)));
    let pressures = [0.0, 10.0, 30.0, 50.0, 2.0, 20.0, 40.0, 99_999.0];
    let file = folder.netcdf("float.nc").dimension("N_PROF", 2).dimension("N_LEVELS", 4);
    let mut file = file
        .variable(
            "JULD",
            &["N_PROF"],
            &[25_000.0, 25_010.0],
            &[("units", "days since 1950-01-01 00:00:00 UTC".into())],
        )
        .variable("PRES", &along, &pressures, &[("units", "decibar".into()), fill.clone()])
        .variable("TEMP", &along, &[18.0, 17.0, 31.0, 13.0, 18.8, 17.0, 15.0, 99_999.0], &[fill]);
    let mut flags = file
        .0
        .add_variable_with_type("TEMP_QC", &along, &netcdf::types::NcVariableType::Char)
        .unwrap();
    flags.put_values(&b"1141111 ".map(Letter), ..).unwrap();
    folder
}

#[derive(Clone, Copy)]
#[repr(transparent)]
struct Letter(u8);

#[allow(unsafe_code)]
// SAFETY: a `Letter` is one byte, as a NetCDF character is.
unsafe impl NcTypeDescriptor for Letter {
    fn type_descriptor() -> netcdf::types::NcVariableType {
        netcdf::types::NcVariableType::Char
    }
}

#[test]
fn a_float_s_profile_is_selected_and_its_flags_are_obeyed() {
    let folder = float();
    let table = |more| format!("{{ file = './float.nc', by = 'PRES', column = 'TEMP', {more} }}");
    let start = |more| {
        folder.start("T", &[("tables.cast", &table(more)), ("fields.T.initial", "cast(-z)")])
    };
    assert_close(&start("select.N_PROF = 1"), &[15.5, 16.5, 17.5, 18.5]);
    assert_close(&start("select.JULD = 2018-06-22"), &[15.5, 16.5, 17.5, 18.5]);
    assert_close(&start("select.N_PROF = 0, gaps = 'interpolate'"), &[14.5, 15.5, 16.5, 17.5]);
    for (more, reason) in [
        ("select.N_PROF = 0", "index 2: `TEMP` is rejected by its quality flag `TEMP_QC`"),
        ("select.N_PROF = 2", "has no index 2 along `N_PROF`"),
        ("select.N_PROFS = 0", "did you mean `N_PROF`"),
        ("select.JULD = 2019-01-01", "far from 2019-01-01"),
        ("select = {}", "select = { N_PROF = 0 }"),
    ] {
        folder.assert_refused(
            &[("tables.cast", &table(more)), ("fields.T.initial", "cast(-z)")],
            reason,
        );
    }
    // A gap below the box does no harm.
    let shallow = [
        ("tables.cast", &*table("select.N_PROF = 0")),
        ("fields.T.initial", "cast(-z)"),
        ("grid.z", "[-8, 0]"),
    ];
    assert_close(&folder.start("T", &shallow), &[17.3, 17.5, 17.7, 17.9]);
}

#[test]
fn a_float_is_an_initial_field_and_a_table_of_time_and_depth() {
    let folder = float();
    let spread =
        "{ file = './float.nc', variable = 'TEMP', select.N_PROF = 'cycle', interpolate = true }";
    let settings =
        [("fields.T.initial", spread), ("parameters.cycle", "1"), ("grid.size", "[2, 1, 4]")];
    assert_close(&folder.start("T", &settings), &[15.5, 15.5, 16.5, 16.5, 17.5, 17.5, 18.5, 18.5]);
    let section =
        "{ file = './float.nc', by = ['JULD', 'PRES'], column = 'TEMP', gaps = 'interpolate' }";
    let settings = [
        ("tables.argo", section),
        ("time.epoch", "2018-06-18"),
        ("fields.T.initial", "argo(t, -z)"),
    ];
    assert_close(&folder.start("T", &settings), &[15.0, 16.0, 17.0, 18.0]);
}

#[test]
fn a_floor_in_degrees_is_laid_on_the_grid() {
    let folder = Folder::new(
        "grid = { size = [8, 6, 20], x = [-4e4, 4e4], y = [-3e4, 3e4], z = [-2000, 0], origin = { longitude = -180, latitude = 60 } }
        topography.bottom = { file = 'relief.nc', variable = 'elevation', select.version = 2 }
        time = { dt = 1, steps = 1 }
        output.mask = { fields = ['fluid'], every_steps = 1 }",
    );
    let (latitudes, east) = ([59.5, 60.5], [-1.0, 0.5, 1.0]);
    let heights = tabulated([&[1.0, 2.0], &latitudes, &east], |version, north, east| {
        -500.0 * version + 700.0 * east + 900.0 * (north - 60.0)
    });
    let file = folder.netcdf("relief.nc").axis("version", &[1.0, 2.0], "").axis(
        "lat",
        &latitudes,
        "degrees_north",
    );
    file.axis("lon", &[179.0, -179.5, -179.0], "degrees_east").variable(
        "elevation",
        &["version", "lat", "lon"],
        &heights,
        &[],
    );
    let formula = "-1000 + (1400 * x + 900 * y) / (6371 km * pi / 180)";
    assert_eq!(
        folder.start("fluid", &[]),
        folder.start("fluid", &[("topography.bottom", formula)])
    );
}
