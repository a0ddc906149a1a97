use std::path::Path;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, TestRng, TestRunner};

use super::file::{MOST_TEXT_BYTES, decode};
use super::series::Series;
use super::*;
use crate::error::{ErrorKind, Result};
use crate::model::Frame;

/// A table of one coordinate, in a case whose epoch is 21 June 2020.
pub(super) fn request<'a>(path: &'a Path, by: &'a [&'a str], column: &'a str) -> TableFile<'a> {
    let frame = Frame { epoch: crate::dates::parse("2020-06-21"), origin: None };
    TableFile { path, by, column, select: &[], bridges_gaps: false, frame }
}

pub(super) fn series_in(bytes: &[u8], table: &TableFile) -> Result<Series> {
    table.with_source(|source| {
        table.series(source, table.rows_of_text(source, &decode(source, bytes)?)?)
    })
}

fn from_bytes(bytes: &[u8], by: &str, column: &str) -> Result<Series> {
    series_in(
        bytes,
        &TableFile { frame: Frame::default(), ..request(Path::new("cast.csv"), &[by], column) },
    )
}

fn read_table(path: &Path, by: &str, column: &str) -> Result<Series> {
    TableFile { frame: Frame::default(), ..request(path, &[by], column) }.read_series()
}

fn profile(text: &str) -> Result<Series> {
    from_bytes(text.as_bytes(), "depth", "temp")
}

#[track_caller]
pub(super) fn assert_refused(result: Result<impl std::fmt::Debug>, reason: &str) {
    let error = result.expect_err(reason);
    assert_eq!(error.kind(), ErrorKind::Input);
    assert!(error.to_string().contains(reason), "`{reason}` is not in: {error}");
}

/// Each holds 20.5 at a depth of 0, and -1.25 at 10.5.
const SPELLINGS: &[&str] = &[
    "depth,temp\n0,20.5\n10.5,-1.25",
    "\u{feff}depth,temp\r\n0,20.5\r\n10.5,-1.25\r\n",
    "depth,temp\r0,20.5\r10.5,-1.25\r",
    "depth;temp\n0;20,5\n10,5;-1,25\n",
    "sep=;\ndepth, m;temp, °C\n0;20,5\n10,5;-1,25\n",
    "depth\ttemp\n0\t20,5\n10,5\t-1,25\n",
    "depth | temp\n0 | 20.5\n10.5 | -1.25\n",
    "  depth   temp\n    0.0\t20.5\n   10.5  -1.25 \n",
    "depth (m)  temp (deg C)\n0  20,5\n10,5  -1,25\n",
    "depth temp\n[m] [deg C]\n0 20.5\n10.5 -1.25\n",
    "\"depth\",\"temp\"\n\"0\",\"20,5\"\n\"10,5\",\"-1,25\"\n",
    "\"depth\", \"temp\"\n0, 20.5\n10.5, -1.25\n",
    "\"depth\n(cm)\",temp,note\n0,20.5,\"calm,\nsunny\"\n1050,-1.25,3\" of ice\n",
    "Cast 7,,\n,,\ndepth,temp,\n0,20.5,\n\n  \n10.5,-1.25,note\n,,\n",
    "temp against depth\nStation 12 2020\n\ndepth temp\n0 20.5\n10.5 -1.25\n",
    "\"An open quote\n# temp, depth\ndepth,temp\n# depth and temp are raw\n\
     0,20.5\n#5,7\n10.5,-1.25\n",
    "# depth temp\n0.0e+00 2.05e+01\n1.05e+01 -1.25e+00\n",
    "# depth temp\n0,20.5\n10.5,-1.25\n",
    "% depth, temp\n% cm, degC\n0,20.5\n1050,-1.25\n",
    "#depth,temp\n0 20.5\n10.5 -1.25\n",
    "```csv\ndepth,temp\n0,20.5\n10.5,-1.25\n```\n",
    "depth,temp,salt\ncm,degC,1\n0,20.5,35\n1050,-1.25,35\n",
    "depth,temp\n-,-\n0,20.5\n10.5,-1.25\n",
    "kind,depth,temp\nmean,0,20.5\nmean,10.5,-1.25\n",
    ",depth,temp\n0,0,20.5\n1,10.5,-1.25\n",
    "TEMP ,Depth \n-1.25,10.5\n20.5,0\n",
    "depth_m,Temp,temp [°C]\n0,1,20.5\n10.5,2,-1.25\n",
    "depth,temp\n0D0,+2.05d1\n1.05D+01,\u{2212}1.25\n",
    "salt,depth,temp,oxygen\n#N/A,0,20.5,NaN\n,10.5,-1.25\n",
    "depth;temp\n0;20,500\n10,5;-1,250\n",
    "depth;temp;salt\n0;20,500;35,1\n10,500;-1,250;35\n",
    "depth,temp\n0,20.500\n10.500,-1.250\n",
];

#[test]
fn every_spelling_gives_the_same_numbers() {
    for text in SPELLINGS {
        let series = profile(text).unwrap_or_else(|error| panic!("{text:?}: {error}"));
        assert_eq!(
            [series.coordinate.points, series.values],
            [[0.0, 10.5], [20.5, -1.25]],
            "{text:?}"
        );
        assert!(series.warnings.is_empty(), "{text:?}: {:?}", series.warnings);
    }
}

#[test]
fn other_encodings_are_read() {
    let text = "depth\tT °C\r\n0\t20\r\n10\t19\r\n";
    let utf16 = |bytes: fn(u16) -> [u8; 2]| {
        [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(bytes).collect()
    };
    let latin1: Vec<u8> = text.chars().map(|letter| letter as u8).collect();
    let mixed = [["\u{feff}".into(), latin1.clone()], [utf16(u16::to_le_bytes), "\n".into()]];
    let plain = [utf16(u16::to_le_bytes), utf16(u16::to_be_bytes), latin1];
    for bytes in plain.into_iter().chain(mixed.map(|parts: [Vec<u8>; 2]| parts.concat())) {
        assert_eq!(from_bytes(&bytes, "depth", "T °C").unwrap().values, [20.0, 19.0]);
    }
}

#[test]
fn a_bad_row_is_named() {
    let rows = [
        ("10,inf", "`temp` is `inf`, which is not a finite number"),
        ("about 10,19", "`depth` is `about 10`, which is not"),
        ("\u{ff11},19", "`depth` is `\u{ff11}`, which is not"),
        ("10,(1.25)", "`temp` is `(1.25)`, which is not"),
        ("10,1.25-", "`temp` is `1.25-`, which is not"),
        ("\"2,500.5\",19", "`depth` is `2,500.5`, which is not"),
        ("1\u{a0}000,19", "`depth` is `1\u{a0}000`, which is not"),
        ("\"1,000\",19", "`1,000` has a comma, but `20.5` in row 3 has a point"),
        ("10,19,5", "the header in row 2 has 2 cells, but this row has 3"),
        ("5,19", "`depth` repeats the 5 of row 5"),
        ("4,19", "`depth` turns back to 4 from the 5 of row 5"),
        ("Depth,Temp", "a second header"),
        ("# depth,temp", "a second header"),
        ("10,\"19", "a quote is not closed"),
        ("2020-01-01 12:00,19", "`depth` is `2020-01-01 12:00`, and so mixes dates"),
        ("25.12.2020,19", "`depth` is `25.12.2020`, a date"),
    ];
    for (row, reason) in rows {
        for ending in ["\n", "\r\n", "\r"] {
            let text = format!("Cast 7\ndepth,temp\n0,20.5\n\n5,20\n\n\n{row}\n2000,4\n");
            assert_refused(
                profile(&text.replace('\n', ending)),
                &format!("cast.csv, row 8: {reason}"),
            );
        }
    }
}

#[test]
fn a_gap_is_kept_with_its_row() {
    for (row, name) in [
        ("10,", "temp"),
        ("10", "temp"),
        ("10,NaN", "temp"),
        ("10,9.96921e36", "temp"),
        ("10,-9.990e-29", "temp"),
        (",19", "depth"),
        ("n/a,19", "depth"),
        ("#DIV/0!,19", "depth"),
    ] {
        let series = profile(&format!("depth,temp\nNA,NA\n0,20.5\n5,20\n{row}\n2000,4\n")).unwrap();
        assert_eq!(series.values, [20.5, 20.0, 4.0]);
        let gaps: Vec<_> = series.gaps.iter().map(|gap| (gap.ends, gap.cause.clone())).collect();
        assert_eq!(gaps, [([5.0, 2000.0], format!("cast.csv, row 5: `{name}` has a gap"))]);
    }
}

#[test]
fn iso_dates_land_on_the_clock() {
    let read =
        |text: &str| series_in(text.as_bytes(), &request(Path::new("buoy.csv"), &["time"], "wind"));
    for text in [
        "time,wind\n2020-06-20T23:00:00Z,1.5\n2020-06-22,2\n",
        "time,wind\nUTC,m s-1\n2020-06-20 23:00,1.5\n2020-06-22 00:00,2\n",
        "Time (UTC);wind\n2020/06/22 00:00:00.000;2\n2020/06/20 23:00:00.000;1,5\n",
        "time wind\n2020-06-21T01:00+02:00 1.5\n2020-06-21T16:00-08:00 2\n",
        "time,wind\n,7\n2020-06-20 23:00,1.5\n2020-06-22,2\n",
    ] {
        let series = read(text).unwrap_or_else(|error| panic!("{text:?}: {error}"));
        assert_eq!([series.coordinate.points, series.values], [[-3600.0, 86_400.0], [1.5, 2.0]]);
        assert!(series.warnings.is_empty(), "{text:?}: {:?}", series.warnings);
    }
    let local = read("time (PST),wind\n2020-06-20,1\n2020-06-22,2\n").unwrap();
    assert!(local.warnings[0].contains("`PST`, but a date without an offset is taken as UTC"));
    for (rows, reason) in [
        (
            "01/02/2020,1\n01/03/2020,2",
            "row 2: `time` is `01/02/2020`, a date or a time of day that is not",
        ),
        ("2020-02-28,1\n2020-02-30,2", "row 3: `time` is `2020-02-30`"),
        ("2020-06-20,1\n44003,2", "row 3: `time` is `44003`, and so mixes dates with numbers"),
        ("2020-06-20,1\n2020-06-20T00:00,2", "repeats the 2020-06-20 00:00:00 of row 2"),
        ("2020-06-20,1\n2020-06-21,\"2\n2020-06-22,3", "row 3: a quote is not closed"),
    ] {
        assert_refused(read(&format!("time,wind\n{rows}\n")), reason);
    }
}

#[test]
fn an_unclear_file_is_refused() {
    let files = [
        (" \n", "cast.csv is empty"),
        ("PK\x03\x04\0\0", "neither text nor NetCDF"),
        ("depth,temp\n", "has no values of `temp`"),
        ("depth,temp\n0,1\n", "only one value"),
        ("0,1\n2,3\n", "has no header that names `depth` and `temp`"),
        (
            "Cast 7\ndepth,tmp\nm,degrees Celsius\n0,1\n",
            "row 2: there is no column `temp`\n  help: did you mean `tmp`?",
        ),
        ("depth, sea temp\n0, 1\n", "row 1: there is no column `temp`"),
        ("site,depth,temp\nA,1,5\nA,2,4\nTotal,3,9\n", "row 4: `Total` marks a summary"),
        ("z;T\n0;1,5\n", "expected one of: z, T"),
        ("depth (m),depth (ft),temp\n0,0,1\n", "could be column 1 (`depth (m)`) or column 2"),
        ("depth,temp,temp\n0,0,1\n", "row 1: `temp` could be column 2"),
        ("depth;temp\n0;20\n1,234;19\n", "row 3: the comma in `1,234` could mark decimals or"),
        ("depth;temp\n0;20\n1.000;19\n", "row 3: the point in `1.000` could mark decimals or"),
        ("depth\ttemp\tS\n0\t20\t35,1\n1.000\t19\t35\n", "row 3: the point in `1.000`"),
        ("depth;temp\n0;20,5\n1.000;19\n", "row 3: `1.000` has a point"),
        ("depth,temp,\n0,20,5\n1,19,5\n", "row 2: the header in row 1 has 2 cells"),
        ("depth temp salt\n0 20 35\n1    35\n", "row 3: the header in row 1 has 3 cells"),
        ("depth,temp\n2020-01-01,1\n2020-01-02,3\n", "holds dates, but the case has no epoch"),
        ("depth,temp,salt\n-,-,35\n0,1,35\n2,3,35\n", "row 2: `depth` is `-`"),
        ("depth,temp,note\n0,1,\"a\n2,3,b\n4,5,c\"\n6,7,d\n", "row 2: a quote is not closed"),
        ("depth (m),temp\nkm,K\n0,1\n2,3\n", "row 2: the unit is `km`, but the header says `m`"),
        ("depth (months),temp\n0,1\n2,3\n", "`months`, whose length varies"),
        ("depth,temp\n20200131,1\n20200201,3\n", "row 2: `depth` is 20200131, a date"),
    ];
    for (text, reason) in files {
        assert_refused(profile(text), reason);
    }
    assert_refused(from_bytes(b"t,S\n0,1\n2,3\n", "t", "T"), "are both `t`");
}

#[test]
fn points_are_converted_and_values_are_not() {
    let labels = [
        ("time [hours]", "time", 3_600.0),
        ("Time (Days since 2020-01-01)", "time", 86_400.0),
        ("time_min", "time", 60.0),
        ("t/h", "t/h", 3_600.0),
        ("time in hours", "time in hours", 3_600.0),
        ("hours", "hours", 3_600.0),
        ("day_of_year", "day_of_year", 86_400.0),
        ("x (km)", "x (km)", 1e3),
        ("depth (ft below surface)", "depth", 0.3048),
        ("depth_min", "depth_min", 1.0),
        ("time_of_day", "time_of_day", 1.0),
        ("julian_day", "julian_day", 86_400.0),
        ("h", "h", 1.0),
    ];
    for (label, by, size) in labels {
        let series =
            from_bytes(format!("{label},u (cm)\n1,5\n-2,6\n").as_bytes(), by, "u").unwrap();
        assert_eq!(
            [series.coordinate.points, series.values],
            [[-2.0 * size, size], [6.0, 5.0]],
            "{label}"
        );
        assert!(series.warnings.is_empty(), "{label}");
    }
}

#[test]
fn doubtful_numbers_get_a_warning() {
    let files = [
        ("depth,temp\n0,20\n1,-999\n2,19\n", Some("row 3: `temp` is -999, which may mark a gap")),
        ("depth,temp\n-9999,20\n1,20\n2,19\n", Some("row 2: `depth` is -9999")),
        ("depth (dbar),temp\n0,20\n1,19\n", Some("decibars, and is taken as a depth")),
        ("depth (cm s-1),temp\n0,20\n1,19\n", Some("it is not converted")),
        ("depth,temp\n0,998\n99,999\n200,1000\n", None),
    ];
    for (text, expected) in files {
        let warnings = profile(text).unwrap().warnings;
        assert_eq!(warnings.len(), usize::from(expected.is_some()), "{text:?}");
        assert!(expected.is_none_or(|part| warnings[0].contains(part)), "{warnings:?}");
    }
}

#[test]
fn mutated_text_is_refused_or_in_order() {
    let pieces: Vec<&str> =
        ",~;~\t~ ~\"~\n~\r~#~.~-~e~9~0~(~]~_~°~\u{feff}~1e308~depth~temp~km".split('~').collect();
    let insertion = prop_oneof![
        prop::collection::vec(any::<u8>(), 0..2),
        select(pieces).prop_map(|piece| piece.as_bytes().to_vec()),
        (select(SPELLINGS.to_vec()), any::<Index>())
            .prop_map(|(text, from)| text.as_bytes()[from.index(text.len())..].to_vec()),
    ];
    let edits = prop::collection::vec((any::<Index>(), 0..3_usize, insertion), 1..5);
    let config = Config { cases: 20_000, failure_persistence: None, ..Config::default() };
    let seeded = TestRng::deterministic_rng(config.rng_algorithm);
    let successes = std::cell::Cell::new(0);
    let outcome = TestRunner::new_with_rng(config, seeded).run(
        &(select(SPELLINGS.to_vec()), edits),
        |(text, edits)| {
            let mut bytes = text.as_bytes().to_vec();
            for (at, removed, inserted) in edits {
                let start = at.index(bytes.len() + 1);
                bytes.splice(start..bytes.len().min(start + removed), inserted);
            }
            if let Ok(Series { coordinate, values, .. }) = from_bytes(&bytes, "depth", "temp") {
                let points = coordinate.points;
                prop_assert!(points.len() >= 2 && points.len() == values.len());
                prop_assert!(points.is_sorted_by(|a, b| a < b));
                prop_assert!(points.iter().chain(&values).all(|number| number.is_finite()));
                successes.set(successes.get() + 1);
            }
            Ok(())
        },
    );
    outcome.unwrap();
    assert!(successes.get() > 1000, "{successes:?}");
}

#[test]
fn only_a_regular_file_of_modest_size_is_read() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("text.nc");
    assert_refused(read_table(&path, "depth", "temp"), "No such file");
    assert_refused(read_table(folder.path(), "depth", "temp"), "it is a folder");
    std::fs::write(&path, SPELLINGS[0]).unwrap();
    assert_eq!(read_table(&path, "depth", "temp").unwrap().coordinate.points, [0.0, 10.5]);
    std::fs::File::create(&path).unwrap().set_len(MOST_TEXT_BYTES + 1).unwrap();
    assert_refused(read_table(&path, "depth", "temp"), "larger than 64");
    if cfg!(unix) {
        let pipe = folder.path().join("pipe");
        assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
        assert_refused(read_table(&pipe, "depth", "temp"), "not a regular file");
    }
}

fn write_mooring(path: &Path, options: ::netcdf::Options) {
    hdf5::silence_errors(true);
    let mut file = ::netcdf::create_with(path, options).unwrap();
    for (name, length) in [("time", 3), ("station", 1), ("depth", 2)] {
        file.add_dimension(name, length).unwrap();
    }
    let variables: [(&str, &[&str], &[i16]); 5] = [
        ("time", &["time"], &[2, 1, 0]),
        ("depth", &["depth"], &[0, 1]),
        ("section", &["time", "depth"], &[0; 6]),
        ("gappy", &["time"], &[1, -99, 3]),
        ("WIND", &["station", "time"], &[1, 2, 3]),
    ];
    for (name, dimensions, _) in variables {
        let mut variable = file.add_variable::<i16>(name, dimensions).unwrap();
        variable.put_attribute("_FillValue", -99_i16).unwrap();
        variable.put_attribute("scale_factor", 0.5).unwrap();
        variable.put_attribute("add_offset", 1.0).unwrap();
        variable.put_attribute("units", "hours since 2020-01-01").unwrap();
    }
    file.enddef().unwrap();
    for (name, _, values) in variables {
        file.variable_mut(name).unwrap().put_values(values, ..).unwrap();
    }
    file.close().unwrap();
}

#[test]
fn netcdf_is_unpacked_and_checked() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("mooring.csv");
    for options in [::netcdf::Options::NETCDF4, ::netcdf::Options::empty()] {
        write_mooring(&path, options);
        let series = read_table(&path, "time", "wind").unwrap();
        assert_eq!(
            [series.coordinate.points, series.values],
            [[3600.0, 5400.0, 7200.0], [2.5, 2.0, 1.5]]
        );
        let gaps = read_table(&path, "time", "gappy").unwrap().gaps;
        assert!(gaps[0].cause.ends_with("index 1: `gappy` has a gap"), "{gaps:?}");
        for (column, reason) in [
            ("section", "as in select = { depth = 0 }"),
            ("depth", "`time` along `time` (3), but `depth` along `depth` (2)"),
            ("wnd", "did you mean `WIND`?"),
            ("TIME", "both `by` and `column`"),
        ] {
            assert_refused(read_table(&path, "time", column), reason);
        }
    }
    let bytes = std::fs::read(&path).unwrap();
    std::fs::write(&path, &bytes[..bytes.len() - 8]).unwrap();
    assert_refused(read_table(&path, "time", "wind"), "cut short");
}

#[test]
fn plain_hdf5_is_read_within_the_limit() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("cast.h5");
    let file = hdf5::File::create(&path).unwrap();
    let group = file.create_group("cast").unwrap();
    for (name, values) in [("z", [-1.0, 0.0]), ("T", [4.0, 5.0])] {
        group.new_dataset::<f64>().shape(2).create(name).unwrap().write_raw(&values).unwrap();
    }
    file.new_dataset::<f64>().shape(1 << 40).chunk(1024).create("huge").unwrap();
    drop((group, file));
    assert_eq!(read_table(&path, "cast/z", "/cast/T").unwrap().values, [4.0, 5.0]);
    assert_refused(read_table(&path, "huge", "cast/T"), "the limit for a table");
}
