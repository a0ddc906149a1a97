//! Dated files on the run's clock.

use super::*;

const CASE: &str = "
grid = { size = [1, 1, 1], x = [0, 1], y = [0, 1], z = [-1, 0] }
time = { epoch = 2015-07-01, dt = 60, steps = 1 }
tables.sun = { file = 'sun.nc', by = 'time' }
fields.c.initial = 'sun(t)'
";

/// The sun is 10 at the first of the two `times`, and 30 at the second.
fn folder(times: [f64; 2], units: &str, calendar: &str) -> Folder {
    let folder = Folder::new(CASE);
    let attributes = [("units", units.into()), ("calendar", calendar.into())];
    let file = folder.netcdf("sun.nc").dimension("time", 2).variable(
        "time",
        &["time"],
        &times,
        &attributes,
    );
    file.variable("sun", &["time"], &[10.0, 30.0], &[]);
    folder
}

/// Each runs from 30 June to 2 July 2015.
#[test]
fn every_origin_and_unit_lands_on_the_clock() {
    for (times, units, calendar) in [
        ([180.0, 182.0], "days since 2015-01-01", "standard"),
        ([4320.0, 4368.0], "hours since 2015-1-1 00:00:0.0", "Gregorian"),
        (
            [1_435_622_400.0, 1_435_795_200.0],
            "seconds since 1970-01-01T00:00:00Z",
            "proleptic_gregorian",
        ),
        ([-1440.0, 1440.0], "minutes since 2015-07-01 02:00 +02:00", "standard"),
        ([735_778.0, 735_780.0], "days since 0001-01-01", "proleptic_gregorian"),
        ([735_780.0, 735_782.0], "days since 1-1-1", "standard"),
    ] {
        let folder = folder(times, units, calendar);
        assert_close(&folder.start("c", &[]), &[20.0]);
        assert_close(&folder.start("c", &[("time.start", "2015-07-01T12:00:00")]), &[25.0]);
        let report = folder.check(&[]).stdout;
        assert!(
            report.contains("`time` from 2015-06-30 00:00:00 to 2015-07-02 00:00:00"),
            "{report}"
        );
    }
}

#[test]
fn a_calendar_without_our_dates_is_named() {
    for calendar in ["noleap", "360_day", "julian"] {
        let folder = folder([0.0, 2.0], "days since 2015-06-30", calendar);
        folder.assert_refused(&[], &format!("in the `{calendar}` calendar"));
        assert_eq!(folder.start("c", &[("time", "{ dt = 1, steps = 1 }")]), [10.0]);
    }
    folder([0.0, 2.0], "days since 06/07/15", "standard")
        .assert_refused(&[], "counts from `06/07/15`");
    folder([0.0, 2.0], "months since 2015-06-01", "standard")
        .assert_refused(&[], "whose length varies");
}

#[test]
fn without_an_epoch_the_tables_must_share_their_origin() {
    let folder = folder([0.0, 2.0], "days since 2015-06-30", "standard");
    let settings = [
        ("time", "{ dt = 1, steps = 1 }"),
        ("tables.rain", "{ file = './rain.csv', by = 'time' }"),
    ];
    folder.write("rain.csv", "time (hours since 2015-06-30 00:00),rain\n0,1\n9,2\n");
    assert_eq!(folder.start("c", &settings), [10.0]);
    folder.write("rain.csv", "time (hours since 2015-01-01),rain\n0,1\n9,2\n");
    folder.assert_refused(&settings, "from 2015-01-01 00:00:00, but `sun` from 2015-06-30");
}

#[test]
fn a_run_starts_and_stops_on_dates() {
    let folder = folder([0.0, 2.0], "days since 2015-06-30", "standard");
    let time = "{ epoch = 2015-07-01, start = 2015-06-30T23:00:00, stop = '2015-07-01T03:00:00+01:00', dt = 3600 }";
    let simulation = run(&folder.case(&[("time", time)]), Backend::Cpu, Precision::F64);
    assert_eq!((simulation.time(), simulation.steps()), (7200.0, 3));
    folder.assert_refused(
        &[("time", "{ stop = 2015-07-02 }")],
        "this is a date, but the case has no epoch",
    );
    folder.assert_refused(&[("time.start", "2015-08-01")], "(2015-08-01 00:00:00)");
}

#[test]
fn an_initial_record_is_found_by_its_date() {
    let folder = folder([0.0, 2.0], "days since 2015-06-30", "standard");
    let initial = |more| format!("{{ file = './sun.nc', variable = 'sun', {more} }}");
    for (more, expected) in [
        ("time = 2015-06-30", 10.0),
        ("time = '1 day'", 30.0),
        ("select.time = 2015-06-30T09:00:00", 10.0),
    ] {
        assert_eq!(
            folder.start("c", &[("fields.c.initial", &initial(more))]),
            [expected],
            "{more}"
        );
    }
    folder.assert_refused(
        &[("fields.c.initial", &initial("time = 2015-07-01"))],
        "no record at 2015-07-01",
    );
}

#[test]
fn a_gap_in_time_matters_only_if_the_run_passes_it() {
    let folder = Folder::new(&CASE.replace("sun.nc", "sun.csv").replace("initial", "forcing"));
    folder.write("sun.csv", "time,sun\n2015-06-28,\n2015-07-01,1\n2015-07-02,1\n2015-07-03,\n2015-07-04,3\n2015-07-05,3\n");
    let until = |stop| format!("{{ epoch = 2015-07-01, stop = {stop}, dt = '1 day' }}");
    let total =
        |settings| values(&mut run(&folder.case(settings), Backend::Cpu, Precision::F64), "c");
    let (short, long) = (until("2015-07-02"), until("2015-07-05"));
    let (short, long) =
        ([("time", &*short)], [("time", &*long), ("tables.sun.gaps", "interpolate")]);
    assert_close(&total(&short), &[86_400.0]);
    folder.assert_refused(
        &long[..1],
        "row 5: `sun` has a gap, so the table `sun` lacks `time` from 2015-07-02",
    );
    assert_close(&total(&long), &[8.0 * 86_400.0]);
}

#[test]
fn a_long_hole_that_the_run_passes_gets_a_warning() {
    let folder = Folder::new(&CASE.replace("sun.nc", "sun.csv").replace("initial", "forcing"));
    folder.write(
        "sun.csv",
        "time,sun\n2015-07-01,1\n2015-07-02,1\n2015-07-03,1\n2016-07-01,3\n2016-07-02,3\n",
    );
    let warnings = |stop: &str| {
        folder
            .check(&[&format!("time={{ epoch = 2015-07-01, stop = {stop}, dt = '1 day' }}")])
            .stderr
    };
    assert_eq!(warnings("2015-07-03"), "");
    assert!(warnings("2015-07-04").contains("no values from 2015-07-03"));
}

#[test]
fn a_profile_without_levels_is_a_gap() {
    let folder = Folder::new(&CASE.replace("sun.nc", "sun.csv"));
    folder.write("sun.csv", "time,z,sun\n0,-9,1\n0,9,1\n10,,5\n20,-9,3\n20,9,3\n");
    let settings = [
        ("tables.sun.by", "['time', 'z']"),
        ("fields.c.initial", "sun(t, z)"),
        ("time", "{ start = 10, dt = 1, steps = 1 }"),
        ("tables.sun.gaps", "interpolate"),
    ];
    folder.assert_refused(&settings[..3], "gap");
    assert_close(&folder.start("c", &settings), &[2.0]);
}

/// The heat that the column gains in a day is the integral of the file's rows, by the trapezoidal rule.
#[test]
fn the_station_takes_up_the_heat_of_its_dates() {
    let case = Case::from_file("examples/station/station.toml").unwrap();
    let case = with(
        case,
        &[("time", "{ epoch = 2020-06-01, start = 2020-06-09, stop = 2020-06-10, dt = 180 }")],
    );
    let mut simulation = build(&case, Backend::Cpu, Precision::F64);
    let before: f64 = values(&mut simulation, "T").iter().sum();
    simulation.run().unwrap();
    let gained =
        (values(&mut simulation, "T").iter().sum::<f64>() - before) * 2.0 * 1025.0 * 3992.0;
    let weather = std::fs::read_to_string("examples/station/weather.csv").unwrap();
    let rows = weather.lines().skip_while(|row| !row.starts_with("2020-06-09")).take(9);
    let net = |row: &str| row.rsplit(',').take(2).map(|cell| cell.parse::<f64>().unwrap()).sum();
    let fluxes: Vec<f64> = rows.map(net).collect();
    let expected: f64 = fluxes.windows(2).map(|pair| (pair[0] + pair[1]) / 2.0 * 10_800.0).sum();
    assert!(relative_error(&[gained], &[expected]) < 1e-9, "{gained} against {expected}");
}
