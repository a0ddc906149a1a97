use ::netcdf::{FileMut, Options};

use super::*;
use crate::input::table::tests::assert_refused;

const XYZ: &[&str] = &["x", "y", "z"];

fn from_text(text: impl AsRef<[u8]>, required: &[&str], optional: &[&str]) -> Result<Columns> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    read_columns(file.path(), required, optional)
}

/// The columns, with an absent one as an empty one.
#[track_caller]
fn values(result: Result<Columns>) -> Vec<Vec<f64>> {
    let Columns { values, warnings, .. } = result.unwrap();
    assert!(warnings.is_empty(), "{warnings:?}");
    values.into_iter().map(Option::unwrap_or_default).collect()
}

#[test]
fn every_spelling_gives_the_same_particles() {
    let spellings = [
        "x,y,z,age\n1500,2,-0.5,7\n250,2,-8,0",
        "\u{feff}x,y,z,age\r\n1500,2,-0.5,7\r250,2,-8,0\n\n\n",
        "```csv\nx,y,z,age\n1500,2,-0.5,7\n  \n250,2,-8,0\n```\n",
        "x,y,z,age\n1.5e3,2.0,\u{2212}0.5,7\n2.5D2,2,-8,0\n",
        "Release at x and y,,,\nExported,2020-01-01,,\n,,,\nx,y,z,age,\n1500,2,-0.5,7,\n,,,\n\
         250,2,-8,0,\n,,,\n",
        "position,,,state\nX ,Y ,Z ,AGE \n1500,2,-0.5,7\n250,2,-8,0\n",
        "age,note,z,y,x\n7,,-0.5,2,1500\n0,NaN,-8,2,250\n",
        "sep=;\nx;y;z;age\n1500;2;-0,5;7\n250;2;-8;0\n",
        "x\ty\tz\tage\n1500\t2\t-0.5\t7\n250\t2\t-8\t0\n",
        "\"x\", \"y\", \"z\", \"age\"\n\"1500\", \"2\", \"-0.5\", \"7\"\n250, 2, -8, 0\n",
        "# x y z age\n# x y z are exact\n1500 2 -0.5 7\n#1 1 1 1\n250 2 -8 0\n",
        "x (km),y_m,z [cm],age (days)\n1.5,2,-50,7\n0.25,2,-800,0\n",
        "x,y,z,age\nkm,,cm,1\n1.5,2,-50,7\n0.25,2,-800,0\n",
        "x,y (cm),z,age\n-,-,-,-\n1500,200,-0.5,7\n250,200,-8,0\n",
    ];
    let expected: [&[f64]; 5] = [&[1500.0, 250.0], &[2.0, 2.0], &[-0.5, -8.0], &[], &[7.0, 0.0]];
    for text in spellings {
        assert_eq!(values(from_text(text, XYZ, &["mass", "age"])), expected, "{text:?}");
    }
    let units = [0xfeff].into_iter().chain(spellings[0].encode_utf16());
    let utf16: Vec<u8> = units.flat_map(u16::to_le_bytes).collect();
    assert_eq!(values(from_text(utf16, XYZ, &["mass", "age"])), expected);
}

#[test]
fn one_column_and_one_particle_are_enough() {
    for text in ["z\n-1.5", "Depths in z\n\nz\n-1,5\n", "# z\n-1.5\n", "z\ncm\n-150", "x,z\n,-1.5"]
    {
        assert_eq!(values(from_text(text, &["z"], &[])), [[-1.5]], "{text:?}");
    }
    assert_eq!(values(from_text("x\n20200131\n", &["x"], &[])), [[20_200_131.0]]);
}

#[test]
fn letter_case_tells_a_state_from_a_coordinate() {
    let read = |text, required| from_text(text, required, &["Z"]);
    assert_eq!(values(read("Z,z (km)\n1,2\n", &["z"])), [[2000.0], [1.0]]);
    assert_eq!(values(read("z\n2\n", &["z"])), [vec![2.0], vec![]]);
    assert_eq!(values(read("X,z\n1,2\n", &["x"])), [vec![1.0], vec![]]);
    assert_refused(read("x,Z\n1,2\n", &["x", "z"]), "row 1: there is no column `z`");
    let twins = from_text("x,Age\n1,2\n", &["x"], &["age", "Age"]);
    assert_eq!(values(twins), [vec![1.0], vec![], vec![2.0]]);
}

#[test]
fn what_is_doubtful_gets_a_warning() {
    for (text, expected, warning) in [
        ("x,t\n1,2\n", None, "`t`, which is not read as `T`"),
        ("x (degrees),T\n1,2\n", Some(vec![2.0]), "is in `degrees`, which is no known"),
        ("x,T\n1,2\n1,-999\n", Some(vec![2.0, -999.0]), "row 3: `T` is -999, which may mark"),
    ] {
        let Columns { values, warnings, .. } = from_text(text, &["x"], &["T"]).unwrap();
        assert_eq!((values[0].as_ref().unwrap()[0], &values[1]), (1.0, &expected));
        assert!(matches!(&warnings[..], [only] if only.contains(warning)), "{warnings:?}");
    }
}

#[test]
fn a_bad_row_is_named() {
    for (row, reason) in [
        (
            "b,1,,3,4",
            "`y` has a gap (an empty cell)\n  help: fill the gap, or delete that particle",
        ),
        ("b,1,2,3", "`age` has a gap"),
        ("b,1,2,NaN,4", "`z` has a gap (`NaN`)"),
        ("b,#DIV/0!,2,3,4", "`x` has a gap"),
        ("b,1,2,3,1e36", "`age` has a gap"),
        ("b,1,2,inf,4", "`z` is `inf`, which is not a finite number"),
        ("b,12:30,2,3,4", "`x` is `12:30`, which is not"),
        ("b,1,2,(3),4", "`z` is `(3)`, which is not"),
        ("b,1,2,3-,4", "`z` is `3-`, which is not"),
        ("b,\"1,234.5\",2,3,4", "`x` is `1,234.5`, which is not"),
        ("b,1,2,3,\"4,5\"", "`4,5` has a comma, but `0.5` in row 2 has a point"),
        ("b,1,2,3,4,5", "the header in row 1 has 5 cells, but this row has 6"),
        ("Total,1,2,3,4", "`Total` marks a summary"),
        ("id,x,y,z", "a second header"),
        ("b,1,2,3,\"4", "a quote is not closed"),
    ] {
        let text = format!("id,x,y,z,age\na,0.5,0,0,0\n\n{row}\nc,1,1,1,1\n");
        assert_refused(from_text(text, XYZ, &["age"]), &format!("row 4: {reason}"));
    }
}

#[test]
fn an_unclear_file_is_refused() {
    for (text, reason) in [
        ("", "is empty"),
        ("x,y,z\n", "has no particles"),
        ("1,2,3\n", "has no header that names `x`, `y` and `z`"),
        ("x,y,depth\n1,2,3\n", "row 1: there is no column `z`"),
        ("x,y,z,age,age\n1,2,3,4,5\n", "`age` could be column 4"),
        ("x,y,z_m\n1,2,3\n", "`z` and `z_m` are both `z_m`"),
        ("x;y;z\n1;2.500;3\n", "row 2: the point in `2.500` could mark decimals or thousands"),
        ("x,y,z (m)\nm,m,km\n1,2,3\n", "row 2: the unit is `km`, but the header says `m`"),
        ("x,y,z\n1,1,m\n1,2,3\n", "row 2: `z` is `m`"),
    ] {
        assert_refused(from_text(text, XYZ, &["age", "z_m"]), reason);
    }
    assert_refused(from_text("id,x\n1,about 5\n2,6\n", &["x"], &[]), "row 2: `x` is `about 5`");
    assert_refused(from_text("x\n1\n", &[], &["x"]), "at least one of x, y and z");
}

/// A dimension of length 0 is unlimited.
fn from_netcdf(dimensions: &[(&str, usize)], fill: impl FnOnce(&mut FileMut)) -> Result<Columns> {
    hdf5::silence_errors(true);
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("floats.nc");
    let mut file = ::netcdf::create_with(&path, Options::NETCDF4).unwrap();
    for (name, length) in dimensions {
        file.add_dimension(name, *length).unwrap();
    }
    fill(&mut file);
    file.close().unwrap();
    read_columns(&path, &["z"], &["Z", "age"])
}

fn add(file: &mut FileMut, name: &str, dimensions: &[&str], values: &[f32]) {
    let mut variable = file.add_variable::<f32>(name, dimensions).unwrap();
    if !values.is_empty() {
        let mut shape: Vec<usize> = variable.dimensions().iter().map(|it| it.len()).collect();
        if let Some((first, rest)) = shape.split_first_mut() {
            *first = values.len() / rest.iter().product::<usize>();
        }
        let extents: Vec<_> = shape.into_iter().map(|length| 0..length).collect();
        variable.put_values(values, extents).unwrap();
    }
}

#[test]
fn netcdf_columns_are_converted() {
    let columns = from_netcdf(&[("float", 2)], |file| {
        for name in ["z", "age"] {
            add(file, name, &["float"], &[2.0, 1.0]);
            file.variable_mut(name).unwrap().put_attribute("units", "km").unwrap();
        }
    });
    assert_eq!(values(columns), [vec![2000.0, 1000.0], vec![], vec![2.0, 1.0]]);
    assert_eq!(values(from_netcdf(&[], |file| add(file, "z", &[], &[3.0])))[0], [3.0]);
}

#[test]
fn trajectories_give_their_last_finished_record() {
    let read = |count, times: &[f32]| {
        from_netcdf(&[("time", 0), ("trajectory", count)], |file| {
            add(file, "time", &["time"], times);
            add(file, "z", &["time", "trajectory"], &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0][..3 * count]);
            add(file, "Z", &["trajectory"], &[7.0, 8.0][..count]);
        })
    };
    assert_eq!(values(read(2, &[0.0, 1.0, 2.0])), [vec![5.0, 6.0], vec![7.0, 8.0], vec![]]);
    assert_eq!(values(read(2, &[0.0, 1.0]))[0], [3.0, 4.0]);
    assert_eq!(values(read(1, &[0.0, 1.0, 2.0])), [vec![3.0], vec![7.0], vec![]]);
    assert_refused(read(2, &[]), "has no records");
}

#[test]
fn bad_netcdf_is_refused() {
    let dimensions = [("a", 2), ("b", 2), ("time", 0), ("huge", MOST_PARTICLES + 1)];
    let files: [(&[&str], &[f32], &str); 7] = [
        (&["b"], &[1.0, 2.0], "has `z` along `b` (2), but `age` along `a` (2)"),
        (&[], &[1.0], "has `z` as one value, but `age` along `a` (2)"),
        (&["a", "b"], &[], "along `a` and `b`, but a set of particles has one dimension"),
        (&["a"], &[1.0], "index 1: `z` has a gap"),
        (&["a"], &[f32::INFINITY, 1.0], "index 0: `z` has a gap"),
        (&["time", "a"], &[], "has no records"),
        (&["huge"], &[], "the limit for a set of particles"),
    ];
    for (along, z, reason) in files {
        let result = from_netcdf(&dimensions, |file| {
            add(file, "z", along, z);
            add(file, "age", &["a"], &[0.0, 0.0]);
        });
        assert_refused(result, reason);
    }
    let only = |name| from_netcdf(&dimensions, |file| add(file, name, &["time"], &[]));
    assert_refused(only("z"), "has no particles");
    assert_refused(only("Z"), "has no variable `z`");
}
