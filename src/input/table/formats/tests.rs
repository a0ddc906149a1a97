//! Made-up files in each format.

use std::path::Path;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, TestRng, TestRunner};

use crate::dates;
use crate::error::Result;
use crate::input::TableFile;
use crate::input::table::series::Series;
use crate::input::table::tests::{assert_refused, request, series_in};
use crate::model::Pick;

const EXCHANGE: &str = "CTD,20200621MADEUP
# CTDPRS, in a comment
NUMBER_HEADERS = 2
STNNBR = 1
CTDPRS,CTDPRS_FLAG_W,CTDTMP,CTDTMP_FLAG_W,CTDSAL,CTDSAL_FLAG_W
DBAR,,ITS-90,,PSS-78,
  2.0,2, 17.5,2, 35.0,2
  4.0,2, 31.0,4,-999.0000,9
  6.0,2, 16.5,6, 35.5,2
END_DATA
Anything may follow.
";

const BOTTLES: &str = "BOTTLE,20200621MADEUP
EXPOCODE,STNNBR,CTDPRS,NITRAT,NITRAT_FLAG_W
,,DBAR,UMOL/KG,
00XX,1,50.0,8.0,2
00XX,1,5.0,1.0,2
00XX,2,60.0,9.0,2
00XX,2,6.0,2.0,2
END_DATA
";

const SEABIRD: &str = "* Sea-Bird SBE 9 Data File:
# nvalues = 4
# name 0 = depF: Depth [fresh water, ft]
# name 1 = t090C: Temperature [ITS-90, deg C]
# name 2 = t090C: Temperature [ITS-90, deg C]
# name 3 = flag:  0.000e+00
# bad_flag = -9.990e-29
*END*
     10.000    17.5000    17.0000  0.000e+00
     15.000    30.0000    30.0000 -9.990e-29
     20.000-1234.56789 -9.990e-29  0.000e+00
     30.000    16.5000    16.0000  0.000e+00
";

const OLD_XBT: &str = "// THIS IS AN MK12 EXPORT DATA FILE (EDF)
Terminal Depth   : 460 m
//
Depth (m) - Temperature (°C) - Sound Velocity (m/s)
0.7 17.5 1510.1
1.3 16.5 1507.2
";

const NEW_XBT: &str = "// MK21 EXPORT DATA FILE  (EDF)
Num Data Fields  : 3
Field1           : Time (sec)
Field2           : Depth (m)
Field3           : Temperature (°C)
// Data
0.1\t0.7\t17.5
0.2\t1.3\t16.5
";

const NDBC: &str = "#YY  MM DD hh mm WDIR WSPD   PRES
#yr  mo dy hr mn degT m/s     hPa
2020 06 21 02 30   99  7.0  999.0
2020 06 21 01 30  999   MM 9999.0
2020 06 21 00 30  270  5.0 1012.0
";

const GOTM_SERIES: &str = "# Made up
2020/06/21 00:00:00  0.1 -0.2
2020-06-21 06:00:00  0.3 -4.0d-1
";

const GOTM_PROFILES: &str = "2020-06-21 00:00:00 2 2
 0.0 18.0
-9.0 15.0
2020-06-22 00:00:00 3 1
-8.0 14.0
-4.0 16.0
-1.0 17.0
";

fn selected(text: &str, by: &str, column: &str, select: &[(String, Pick)]) -> Result<Series> {
    series_in(text.as_bytes(), &TableFile { select, ..request(Path::new("data"), &[by], column) })
}

fn read(text: &str, by: &str, column: &str) -> Result<Series> {
    selected(text, by, column, &[])
}

#[track_caller]
fn numbers(series: Result<Series>) -> [Vec<f64>; 2] {
    let series = series.unwrap();
    [series.coordinate.points, series.values]
}

#[test]
fn an_exchange_cast_loses_its_fills_and_flagged_values() {
    let series = read(EXCHANGE, "CTDPRS", "CTDTMP").unwrap();
    assert!(
        series.gaps[0]
            .cause
            .contains("row 8: `CTDTMP` is rejected by its quality flag `CTDTMP_FLAG_W`")
    );
    assert!(matches!(&series.warnings[..], [only] if only.contains("taken as a depth")));
    assert_eq!(numbers(Ok(series)), [[2.0, 6.0], [17.5, 16.5]]);
    let unflagged = EXCHANGE.replace("0000,9", "0000,2");
    assert_eq!(numbers(read(&unflagged, "ctdprs", "CTDSAL")), [[2.0, 6.0], [35.0, 35.5]]);

    let from_spreadsheet = EXCHANGE.replace(',', ";").replace('.', ",").to_lowercase();
    assert_eq!(numbers(read(&from_spreadsheet, "CTDPRS", "CTDTMP")), [[2.0, 6.0], [17.5, 16.5]]);

    let cut = &EXCHANGE[..EXCHANGE.find("END_DATA").unwrap()];
    assert!(read(cut, "CTDPRS", "CTDTMP").unwrap().warnings[0].contains("cut short"));
    assert_refused(
        read(&cut[..cut.len() - 9], "CTDPRS", "CTDTMP"),
        "row 9: the header names 6 columns",
    );
    assert_refused(read(EXCHANGE, "CTDPRS", "CTDTEMP"), "did you mean `CTDTMP`");
}

#[test]
fn select_picks_a_station_of_a_bottle_file() {
    let station =
        |number| selected(BOTTLES, "CTDPRS", "NITRAT", &[("STNNBR".into(), Pick::Number(number))]);
    assert_eq!(numbers(station(2.0)), [[6.0, 60.0], [2.0, 9.0]]);
    assert_refused(station(12.0), "runs from 1 to 2, far from 12");
    assert_refused(station(3.0), "has no 3; its nearest value is 2");
    let lone = |pick| {
        selected("lat,z,c\n50.2,0,1\n50.2,1,2\n", "z", "c", &[("lat".into(), Pick::Number(pick))])
    };
    assert_eq!(numbers(lone(50.0))[1], [1.0, 2.0]);
    assert_refused(lone(-30.0), "its nearest value is 50.2");
    assert_refused(read(BOTTLES, "CTDPRS", "NITRAT"), "`select` one profile");
}

#[test]
fn a_seabird_cast_is_read_by_its_header() {
    let feet = |depths: &[f64]| depths.iter().map(|depth| depth * 0.3048).collect::<Vec<_>>();
    let first = [feet(&[10.0, 20.0, 30.0]), vec![17.5, -1234.56789, 16.5]];
    assert_eq!(numbers(read(SEABIRD, "depF", "t090C")), first);
    let second = read(SEABIRD, "depF", "t090C_2").unwrap();
    assert_eq!((second.values, second.gaps.len()), (vec![17.0, 16.0], 1));
    let cut = read(&SEABIRD.replace("nvalues = 4", "nvalues = 9"), "depF", "t090C").unwrap();
    assert!(cut.warnings[0].contains("has 4 of its 9 rows"));
}

#[test]
fn a_raw_seabird_cast_gives_its_downcast() {
    // A soak at 9 dbar, the way down with one heave, and the way up.
    let pressures = [1, 9, 9, 2, 5, 8, 7, 12, 20, 11, 3];
    let scans: String =
        pressures.iter().zip(0..).map(|(pressure, scan)| format!("{pressure} {scan}\n")).collect();
    let text =
        format!("# name 0 = pr: pressure [db]\n# name 1 = scan: scan number\n*END*\n{scans}");
    let series = read(&text, "pr", "scan").unwrap();
    assert!(series.warnings[0].contains("the 6 of its 11 scans that make the downcast"));
    assert_eq!(
        numbers(Ok(series)),
        [[1.0, 2.0, 5.0, 7.0, 12.0, 20.0], [0.0, 3.0, 4.0, 6.0, 7.0, 8.0]]
    );
}

#[test]
fn spikes_in_a_raw_cast_are_dropped_and_an_upcast_serves() {
    let cast = |pressures: &[i32]| {
        let scans: String =
            pressures.iter().map(|pressure| format!("{pressure} {pressure}\n")).collect();
        read(
            &format!("# name 0 = pr: pressure [db]\n# name 1 = c: copy\n*END*\n{scans}"),
            "pr",
            "c",
        )
        .unwrap()
    };
    let sound: Vec<i32> = (1..=100).collect();
    let expected: Vec<f64> = sound.iter().copied().map(f64::from).collect();
    for (at, spike) in [(0, 7000), (80, -1), (30, 7000), (100, 7000)] {
        let series = cast(&[&sound[..at], &[spike; 2], &sound[at..]].concat());
        assert!(series.warnings[1].contains("in 2 of its scans") && series.values == expected);
    }
    let upcast = cast(&[100].into_iter().chain((1..=100).rev()).collect::<Vec<_>>());
    assert!(upcast.warnings[0].contains("upcast") && upcast.values == expected);
}

#[test]
fn a_buoy_s_wind_turns_the_short_way_and_its_tides_may_start_late() {
    let text =
        "YYYY MM DD hh WD TIDE\n2000 01 01 00 350\n2000 01 01 01 999\n2000 01 01 02 10 1.5\n";
    assert_eq!(numbers(read(text, "time", "WD"))[1], [350.0, 370.0]);
}

#[test]
fn a_comment_names_the_columns_of_a_dated_series() {
    let named = GOTM_SERIES.replace("Made up", "time (PST) wind temp");
    let series = read(&named, "time", "temp").unwrap();
    assert!(series.values == [-0.2, -0.4] && series.warnings[0].contains("`PST`"));
    let lone = "# time temp\n2020-06-21 00:00:00 1\n2020-06-22 00:00:00 2\n";
    assert_refused(read(lone, "time", "salinity"), "has no column `salinity`");
    assert_eq!(numbers(read(lone, "time", "1"))[1], [1.0, 2.0]);
    let apart = "date,time,temp\n2020-06-21,12:00,1\n2020-06-22,12:00,2\n";
    assert_refused(read(apart, "date", "temp"), "row 2: the time of day has a column of its own");
}

#[test]
fn both_layouts_of_an_xbt_export_agree() {
    for text in [OLD_XBT, NEW_XBT] {
        assert_eq!(numbers(read(text, "depth", "temperature")), [[0.7, 1.3], [17.5, 16.5]]);
    }
    let in_feet = read(&OLD_XBT.replace("(m)", "(ft)"), "depth", "temperature");
    assert_eq!(numbers(in_feet)[0], [0.7 * 0.3048, 1.3 * 0.3048]);
}

#[test]
fn each_column_of_a_buoy_has_its_own_fill() {
    for (column, values) in
        [("WDIR", [270.0, 99.0]), ("WSPD", [5.0, 7.0]), ("PRES", [1012.0, 999.0])]
    {
        assert_eq!(numbers(read(NDBC, "time", column)), [[1800.0, 9000.0], values]);
    }
    let old =
        "YY MM DD hh WD WSPD\n98 12 31 23 10 04.5\nYY MM DD hh WD WSPD\n99 01 01 00 20 05.5\n";
    let [times, speeds] = numbers(read(old, "time", "WSPD"));
    let first = dates::describe(dates::parse("2020-06-21").unwrap(), times[0]);
    assert_eq!(
        (&*first, times[1] - times[0], speeds),
        ("1998-12-31 23:00:00", 3600.0, vec![4.5, 5.5])
    );
    assert_refused(
        read(&NDBC.replace("06 21 01", "06 31 01"), "time", "WSPD"),
        "row 4: the row starts with no valid date",
    );
}

#[test]
fn gotm_columns_go_by_number() {
    assert_eq!(numbers(read(GOTM_SERIES, "time", "2")), [[0.0, 21_600.0], [-0.2, -0.4]]);
    assert_refused(read(GOTM_SERIES, "time", "stress"), "values in the columns 1 to 2");
    let day = [("time".into(), Pick::Date(dates::parse("2020-06-21 20:00").unwrap()))];
    assert_eq!(
        numbers(selected(GOTM_PROFILES, "depth", "T", &day)),
        [[1.0, 4.0, 8.0], [17.0, 16.0, 14.0]]
    );
    assert_eq!(numbers(selected(GOTM_PROFILES, "z", "1", &day))[0], [-8.0, -4.0, -1.0]);
    assert_refused(
        read(&GOTM_PROFILES.replace("3 1", "4 1"), "z", "T"),
        "row 4: this profile lacks",
    );
}

#[test]
fn mutated_files_are_refused_or_in_order() {
    let files = vec![
        (EXCHANGE, "CTDPRS", "CTDSAL"),
        (SEABIRD, "depF", "t090C"),
        (OLD_XBT, "depth", "temperature"),
        (NEW_XBT, "depth", "temperature"),
        (NDBC, "time", "PRES"),
        (GOTM_SERIES, "time", "2"),
        (&GOTM_PROFILES[..45], "z", "1"),
    ];
    let pieces =
        select(vec!["", ",", " ", "\n", "#", ":", "-", "9", "0", "°", "NaN", "1e308", "["]);
    let edits = prop::collection::vec((any::<Index>(), 0..12_usize, pieces), 1..4);
    let config = Config { cases: 5_000, failure_persistence: None, ..Config::default() };
    let seeded = TestRng::deterministic_rng(config.rng_algorithm);
    let successes = std::cell::Cell::new(0);
    let outcome = TestRunner::new_with_rng(config, seeded).run(
        &(select(files), edits),
        |((text, by, column), edits)| {
            let mut letters: Vec<char> = text.chars().collect();
            for (at, removed, inserted) in edits {
                let start = at.index(letters.len() + 1);
                letters.splice(start..letters.len().min(start + removed), inserted.chars());
            }
            if let Ok(Series { coordinate, values, .. }) =
                read(&String::from_iter(letters), by, column)
            {
                prop_assert!(values.len() >= 2 && coordinate.points.len() == values.len());
                prop_assert!(coordinate.points.is_sorted_by(|a, b| a < b));
                prop_assert!(
                    coordinate.points.iter().chain(&values).all(|number| number.is_finite())
                );
                successes.set(successes.get() + 1);
            }
            Ok(())
        },
    );
    outcome.unwrap();
    assert!(successes.get() > 200, "{successes:?}");
}
