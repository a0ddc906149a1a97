//! Tables of two and three coordinates.

use halocline::Simulation;

use super::*;

on_both_backends!(tables_act_as_the_formulas_that_they_hold, a_run_resumes_between_records);

/// Each table is linear in space, and has the same kinks in time as `pulse`.
const CASE: &str = "
grid = { size = [6, 4, 8], x = [-6e3, 6e3], y = [-4e3, 4e3], z = [-40, 0], topology = ['periodic', 'bounded', 'bounded'], origin = { longitude = -0.01, latitude = 60 } }
time = { epoch = 2020-06-21T00:30:00, stop = '4 hours', dt = '25 min' }
closure = [{ kind = 'laplacian', viscosity = '1e-5 * map', diffusivity = '1e-5 * section' }]
tables.wind = { file = 'era.nc', by = ['valid_time', 'longitude', 'latitude'], column = 'u10' }
tables.warmth = { file = 'profiles.dat', by = ['time', 'depth'] }
tables.pulse = { file = 'pulse.csv', by = 'time' }
define = { map = 'wind(t, x, y)', section = 'warmth(t, -z)' }
physics.stokes_drift.u = '1e-3 * section'
fields.u.top.flux = '-1e-6 * map'
fields.T = { initial = 'section + map', forcing = '(section - T) / day', top.flux = '1e-4 * map' }
fields.c.forcing = 'section * cos(z) / day'
output.all = { every = '50 min', fields = ['u', 'v', 'T', 'c', 'map'], precision = 'f64' }
";
const AS_FORMULAS: [(&str, &str); 2] = [
    ("define.map", "pulse(t) * (5 + (2 * x / cos(pi / 3) + 3 * y) / (6371 km * pi / 180) - 0.02)"),
    ("define.section", "pulse(t) * (10 + z / 8)"),
];
/// Hourly values from midnight.
const PULSE: [f64; 7] = [1.0, 3.0, 2.0, 2.5, 0.5, 4.0, 1.0];

/// The maps go round the Earth from 0° and run southward, as ERA5's do.
pub fn folder() -> Folder {
    let folder = Folder::new(CASE);
    let hours: Vec<f64> = (0..7).map(f64::from).collect();
    let (latitudes, longitudes) =
        ([61.0, 60.0, 59.0], Vec::from_iter((0..36).map(|n| 10.0 * f64::from(n))));
    let wind = tabulated([&hours, &latitudes, &longitudes], |hour, north, east| {
        let east = if east > 180.0 { east - 360.0 } else { east };
        PULSE[hour as usize] * (5.0 + 2.0 * east + 3.0 * (north - 60.0))
    });
    let seconds: Vec<f64> = hours.iter().map(|hour| 1_592_697_600.0 + 3600.0 * hour).collect();
    (folder.netcdf("era.nc").axis("valid_time", &seconds, "seconds since 1970-01-01"))
        .axis("latitude", &latitudes, "degrees_north")
        .axis("longitude", &longitudes, "degrees_east")
        .variable("u10", &["valid_time", "latitude", "longitude"], &wind, &[]);
    let (mut profiles, mut series) = (String::new(), "time,pulse\n".to_owned());
    for (hour, pulse) in PULSE.iter().enumerate() {
        series += &format!("2020-06-21T0{hour}:00,{pulse}\n");
        profiles += &format!("2020-06-21 0{hour}:00:00 3 2\n");
        for z in [0.0, -3.0 - hour as f64, -48.0] {
            profiles += &format!("{z} {}\n", pulse * (10.0 + z / 8.0));
        }
    }
    folder.write("profiles.dat", &profiles);
    folder.write("pulse.csv", &series);
    folder
}

/// The stages of a step fall on both sides of a record, and the longer step passes two records.
fn tables_act_as_the_formulas_that_they_hold(backend: Backend) {
    let folder = folder();
    for ((precision, epsilon), dt) in PRECISIONS.into_iter().zip(["25 min", "70 min"]) {
        let case = folder.case(&[("time.dt", dt)]);
        let mut tabled = run(&case, backend, precision);
        let mut exact = run(&with(case, &AS_FORMULAS), backend, precision);
        for name in ["u", "T", "c", "map"] {
            let error = relative_error(&values(&mut tabled, name), &values(&mut exact, name));
            assert!(error < 1e3 * epsilon, "{name} in {precision}: {error:e}");
        }
    }
}

fn a_run_resumes_between_records(backend: Backend) {
    let folder = folder();
    let run_until = |stop, output: &str| {
        let case = folder.case(&[("time.stop", stop), ("checkpoint", "{}")]);
        let builder =
            Simulation::builder(&case).backend(backend).output(folder.path().join(output));
        builder.resume(true).build().unwrap().run().unwrap();
        records(&folder.path().join(output))
    };
    run_until("100 min", "broken");
    assert_eq!(run_until("200 min", "broken"), run_until("200 min", "whole"));
}

/// RK3 integrates a line exactly, so any error is from a step that passed over a record.
#[test]
fn an_adaptive_step_lands_on_the_records() {
    let folder = folder();
    let settings = [
        ("time", "{ epoch = 2020-06-21, stop = '6 hours' }"),
        ("fields", "{ c.forcing = 'warmth(t, 16) / hour' }"),
        ("physics", "{}"),
        ("closure", "[]"),
        ("output", "{}"),
    ];
    let mut simulation = run(&folder.case(&settings), Backend::Cpu, Precision::F64);
    let exact: f64 = PULSE.windows(2).map(|pair| 4.0 * (pair[0] + pair[1])).sum();
    assert_close(&values(&mut simulation, "c")[..1], &[exact]);
    assert!((60..100).contains(&simulation.steps()), "{}", simulation.steps());
}

#[test]
fn parameters_and_particles_can_call_a_table() {
    let folder = folder();
    let particles = "{ x = [700], y = [-900], z = [-13], every = 'day', state.age = { initial = 'warmth(0, -z)', rate = 'wind(t, 0, y) + warmth(t, 8)' } }";
    let run_with = |particles: &str, settings: &[(&str, &str)]| {
        let case = folder.case(&[&[("particles.p", particles)], settings].concat());
        run(&case, Backend::Cpu, Precision::F64).particles("p", "age").unwrap()
    };
    let exact = particles.replace("warmth(0, -z)", "2 * (10 + z / 8)").replace(
        "wind(t, 0, y) + warmth(t, 8)",
        "pulse(t) * (13.98 + 3 * y / (6371 km * pi / 180))",
    );
    assert_close(&run_with(particles, &[]), &run_with(&exact, &[]));
    let settings = [("parameters.top", "warmth(30 min, 16)"), ("fields.c.initial", "top")];
    assert_close(&folder.start("c", &settings)[..1], &[24.0]);
}

#[test]
fn a_call_that_the_table_cannot_answer_is_refused() {
    let folder = folder();
    for (key, value, reason) in [
        ("time.stop", "6 hours", "(2020-06-21 06:30:00)"),
        ("grid.y", "[-4e3, 2e5]", "the table `wind` covers `latitude`"),
        ("define.section", "warmth(t, z)", "call a table of depths"),
        ("define.section", "warmth(t)", "takes 2 arguments, not 1"),
        ("define.section", "warmth(-z, t)", "a time comes first"),
        ("define.section", "warmth(t, T)", "formulas of position alone"),
        (
            "grid",
            "{ size = [1, 1, 1], x = [0, 1], y = [0, 1], z = [-1, 0] }",
            "grid.origin = { longitude",
        ),
        ("tables.wind.by", "['valid_time', 'latitude']", "select = { longitude = 0 }"),
        ("tables.wind.by", "[]", "one to three coordinates"),
    ] {
        folder.assert_refused(&[(key, value)], reason);
    }
}

const COLUMN: &str = "
grid = { size = [2, 1, 1], x = [0, 2], y = [0, 1], z = [-1, 0] }
time = { stop = 3, dt = 1 }
tables.q = { file = 'q.csv', by = ['time', 'x'] }
fields.c.forcing = 'q(t, x)'
";

#[test]
fn only_a_gap_that_is_used_is_refused() {
    let folder = Folder::new(COLUMN);
    let write = |gap: (i32, i32)| {
        let points = (0..5).flat_map(|time| (0..4).map(move |x| (time, x)));
        let row = |(time, x)| {
            format!(
                "{time},{x},{}\n",
                if (time, x) == gap { f64::NAN } else { f64::from(time + x) }
            )
        };
        folder.write("q.csv", &format!("time,x,q\n{}", points.map(row).collect::<String>()));
    };
    let total =
        |settings| values(&mut run(&folder.case(settings), Backend::Cpu, Precision::F64), "c");
    for unused in [(4, 1), (2, 3)] {
        write(unused);
        assert_close(&total(&[]), &[6.0, 9.0]);
    }
    for (time, x) in [(0, 1), (2, 1)] {
        write((time, x));
        folder.assert_refused(&[], &format!("has a gap at `time` = {time}, `x` = {x}"));
        assert_close(&total(&[("tables.q.gaps", "interpolate")]), &[6.0, 9.0]);
    }
}

/// The shortest wave decays as exp(−4 ∫κ dt/Δx²), and would grow in a step chosen for κ = 0.
#[test]
fn the_step_foresees_a_diffusivity_that_a_table_switches_on() {
    let folder = Folder::new(COLUMN);
    folder.write("q.csv", "time,x,q\n0,0,0\n0,2,0\n1000,0,1\n1000,2,1\n");
    let settings = [
        ("time", "{ stop = 60 }"),
        ("fields.c", "{ initial = 'x - 1' }"),
        ("closure", "[{ kind = 'laplacian', diffusivity = 'q(t, x)' }]"),
    ];
    let mut simulation = run(&folder.case(&settings), Backend::Cpu, Precision::F64);
    assert!(largest(values(&mut simulation, "c")) < 0.01);
}

/// Whole, the table would take 18 GB. Only the records that are written here exist in the file.
#[test]
fn a_year_of_hourly_maps_is_read_as_the_run_goes() {
    let folder = Folder::new(
        &COLUMN.replace("q.csv", "q.nc").replace("'x']", "'x', 'y']").replace("t, x", "t, x, y"),
    );
    let count = |points: u32| Vec::from_iter((0..points).map(f64::from));
    let mut file = folder
        .netcdf("q.nc")
        .axis("time", &count(8760), "hours")
        .axis("y", &count(512), "m")
        .axis("x", &count(512), "m");
    let mut maps = file.0.add_variable::<f32>("q", &["time", "y", "x"]).unwrap();
    maps.set_chunking(&[1, 4, 512]).unwrap();
    for hour in 4006..4011 {
        maps.put_values(&[hour as f32 - 4006.0; 16], [hour..hour + 1, 0..4, 0..4]).unwrap();
    }
    drop(file);
    let time = |hours| format!("{{ start = '4006 hours', stop = '{hours} hours', dt = '1 hour' }}");
    let mut simulation = run(&folder.case(&[("time", &time(4010))]), Backend::Cpu, Precision::F64);
    assert_close(&values(&mut simulation, "c"), &[8.0 * 3600.0; 2]);
    folder.assert_refused(&[("time", &time(4011))], "has a gap at `time` = 1.44396e7");
}

/// The longitudes of a global model are rounded to f32, and may hold the date line twice.
#[test]
fn a_global_map_is_joined_at_its_seam() {
    let folder = Folder::new(
        "grid = { size = [2, 1, 1], x = [-2e5, 2e5], y = [0, 1], z = [-1, 0], origin = { longitude = 180, latitude = 0 } }
        time = { dt = 1, steps = 0 }
        tables.east = { file = 'globe.nc', by = ['lon', 'lat'] }
        fields.c.initial = 'east(x, y)'",
    );
    for count in [4320, 4321] {
        let longitudes =
            Vec::from_iter((0..count).map(|n| f64::from((f64::from(n) / 12.0 - 180.0) as f32)));
        let east = tabulated([&[0.0], &[-1.0, 1.0], &longitudes], |_, _, east| {
            east - 180.0 * east.signum()
        });
        let file = folder.netcdf("globe.nc").axis("lat", &[-1.0, 1.0], "degrees_north");
        file.axis("lon", &longitudes, "degrees_east").variable("east", &["lat", "lon"], &east, &[]);
        assert_close(&folder.start("c", &[]), &[-1e5, 1e5].map(|x| x / 6371e3_f64.to_radians()));
    }
}
