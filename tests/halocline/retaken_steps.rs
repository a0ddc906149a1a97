//! Limits that depend on the solution: steps that are taken again, and runs that cannot go on.

use approx::assert_relative_eq;
use halocline::{Backend, Every, Precision};

use crate::support::*;

on_both_backends!(
    a_threshold_in_a_forcing_is_heeded,
    a_step_that_was_too_long_leaves_no_trace,
    particles_that_share_a_cell_count_together,
    a_coefficient_that_turns_bad_is_shown,
    the_largest_velocities_are_found,
);

fn a_threshold_in_a_forcing_is_heeded(backend: Backend) {
    for (forcing, expected) in [
        ("1e-3 - max(c - 1, 0)", 1.001),
        ("if(c < 1, 1e-3, 0)", 1.0),
        ("if(c < 1, 1e-3, 3e-3)", 4.0),
        ("min(1e-3, 1 - c)", 1.0),
    ] {
        let text = water_column(2, &format!("time.stop = 2000\nfields.c.forcing = '{forcing}'"));
        let mut simulation = run(&case(&text), backend, Precision::F64);
        assert_relative_eq!(values(&mut simulation, "c")[0], expected, max_relative = 3e-3);
        assert_eq!(simulation.take_warnings(), [""; 0], "{forcing}");
    }
}

/// The diffusivity of the dye rises from nothing to 0.5 m²/s within a few seconds of t = 1000.
const SUDDEN: &str =
    "closure = [{ kind = 'laplacian', diffusivity.dye = '0.25 * (1 + tanh(clock - 1000))' }]
    fields.clock.forcing = 1
    fields.dye = { initial = 'z > -4', top.flux = '-1e-9' }
    positive = [{ tracers = ['dye'] }]
    particles.floats = { count = 2, x = 0.5, y = 0.5, z = -1, state.age.rate = 1, every = 1200 }
    define.escaped = \"boundary_total(dye, 'top')\"
    time.stop = 1200
    output.means = { every = 1200, time_mean = true, fields = ['clock'], precision = 'f64' }
    output.totals = { every = 1200, fields = ['escaped'], precision = 'f64' }";

fn a_step_that_was_too_long_leaves_no_trace(backend: Backend) {
    for (precision, epsilon) in PRECISIONS {
        let folder = tempfile::tempdir().unwrap();
        let builder = halocline::Simulation::builder(&case(&water_column(8, SUDDEN)));
        let mut simulation =
            builder.backend(backend).precision(precision).output(folder.path()).build().unwrap();
        let check = move |simulation: &mut halocline::Simulation| {
            assert!(largest(values(simulation, "dye")) < 1.001, "at {}", simulation.time());
            assert_relative_eq!(
                values(simulation, "clock")[0],
                simulation.time(),
                max_relative = 100.0 * epsilon
            );
            Ok(())
        };
        simulation.add_callback(Every::Steps(1), check).unwrap();
        simulation.run().unwrap();
        assert_eq!(simulation.take_warnings(), [""; 0]);
        assert!(largest_difference(&values(&mut simulation, "dye"), &[0.5; 8]) < 1e-5);
        let ages = simulation.particles("floats", "age").unwrap();
        let mean = read_variable(&folder.path().join("means.nc"), "clock")[0];
        let total = read_variable(&folder.path().join("totals.nc"), "escaped")[8];
        for (found, expected) in [(ages[0], 1200.0), (mean, 600.0), (total, -1.2e-6)] {
            assert_relative_eq!(found, expected, max_relative = 1000.0 * epsilon);
        }
    }
}

#[test]
fn a_step_that_is_too_long_and_cannot_be_taken_again_gets_one_warning() {
    let text = water_column(
        4,
        "physics.buoyancy = 'b'\nfields.b = { initial = 0 }\ntime = { stop = 300, max_dt = 100 }",
    );
    let hook = halocline::Hook::new("heating", "", |column| column.add("b", 3, 1e-4)).writes(["b"]);
    let mut simulation = halocline::Simulation::builder(&case(&text))
        .backend(Backend::Cpu)
        .hook(hook)
        .build()
        .unwrap();
    simulation.run().unwrap();
    let warnings = simulation.take_warnings();
    assert!(warnings.len() == 1 && warnings[0].contains("its result may be wrong"), "{warnings:?}");
}

fn particles_that_share_a_cell_count_together(backend: Backend) {
    let held = |sets: usize, count: usize| {
        let set = |number| {
            let uptake = format!("{} * max(N, 0)", 0.04 / (sets * count) as f64);
            format!(
                "particles.set{number} = {{ count = {count}, x = 1, y = 1, z = 0, state.held.rate = '{uptake}', deposit.N = '-{uptake}' }}\n"
            )
        };
        let text = "grid = { size = [2, 2, 2], x = [0, 4], y = [0, 4], z = [-4, 0] }
            positive = [{ tracers = ['N'] }]
            fields.N = { initial = 1, forcing = '(1 - N) / day' }
            time.stop = '1 day'\n";
        let mut simulation = run(
            &case(&(0..sets).map(set).fold(text.to_owned(), |text, set| text + &set)),
            backend,
            Precision::F64,
        );
        (0..sets)
            .flat_map(|set| simulation.particles(&format!("set{set}"), "held").unwrap())
            .sum::<f64>()
    };
    // The cell of 8 m³ relaxes at the rate a + b, to a / (a + b).
    let (a, b) = (1.0 / 86_400.0, 0.04 / 8.0);
    let expected = 8.0 * b / (a + b) * (1.0 + b / (a + b));
    for (sets, count) in [(1, 400), (4, 10)] {
        assert_relative_eq!(held(sets, count), expected, max_relative = 1e-6);
    }
}

fn a_coefficient_that_turns_bad_is_shown(backend: Backend) {
    for (formula, fault) in [
        ("1e-5 * (T - 12)", "negative"),
        ("1e-5 * sqrt(T - 12)", "NaN"),
        ("1e-5 * cos(t / day)", "negative"),
    ] {
        for stepping in ["cfl = 0.5", "dt = 600"] {
            let rest = format!(
                "closure = [{{ kind = 'laplacian', diffusivity.c = '{formula}' }}]
                fields.T = {{ initial = '14 + z / 20', forcing = '-1 / day' }}
                fields.c.initial = 'tanh(z + 4)'
                time = {{ stop = '20 days', {stepping} }}"
            );
            let (_, finished) = run_text(&water_column(8, &rest), &[], backend);
            finished.assert_failed(
                3,
                &[&format!("this viscosity or diffusivity is {fault}"), formula, "t = 1."],
            );
        }
    }
}

#[test]
fn a_step_that_collapses_names_its_field_and_its_limit() {
    let rest = "closure = [{ kind = 'laplacian', diffusivity = '2e-10 / ddz(b)' }]
        fields.b = { initial = '1e-5 * z', top.flux = 1e-9 }
        time.stop = '2 days'";
    run_text(&water_column(8, rest), &[], Backend::Cpu)
        .1
        .assert_failed(3, &["the diffusivity of `b` has cut the step"]);
    let rest =
        "fields.c = { initial = 1, forcing = 'c^2' }\ntime = { stop = 0.999, min_dt = 0.01 }";
    let parts = ["`c` has reached", "stiff forcing has cut the step", "below time.min_dt"];
    run_text(&water_column(2, rest), &[], Backend::Cpu).1.assert_failed(3, &parts);
}

#[test]
fn plankton_that_is_not_clipped_stays_bounded() {
    let rest = "include = ['npzd']\npositive = []\nfields.P.initial = 'if(z > -10, 5, 0)'\ntime.stop = '60 days'";
    let case = with(case(&water_column(100, rest)), &[("grid.size", "[1, 1, 32]")]);
    let mut simulation = run(&case, Backend::Cpu, Precision::F64);
    for name in ["N", "P", "Z", "D"] {
        let values = values(&mut simulation, name);
        assert!(values.iter().all(|value| (-0.5..20.0).contains(value)), "{name}: {values:?}");
    }
}

fn the_largest_velocities_are_found(backend: Backend) {
    let text = "grid = { size = [4, 4, 4], x = [0, 4], y = [0, 4], z = [-4, 0] }
        fields = { u.initial = 'randn()', v.initial = 'randn()', w.initial = 'randn()' }
        time.steps = 1
        output.out = { every_steps = 1, precision = 'f64' }";
    let (folder, finished) = run_text(text, &[], backend);
    let logged = finished.stdout.split("|w| = ").nth(1).unwrap().split(" m/s").next().unwrap();
    for (name, logged) in ["u", "v", "w"].into_iter().zip(logged.split(", ")) {
        let records = read_variable(&folder.path().join("case/out.nc"), name);
        let expected = largest(records[records.len() / 2..].iter().copied());
        assert_relative_eq!(logged.parse::<f64>().unwrap(), expected, max_relative = 0.01);
    }
}

#[test]
fn implicit_mixing_that_a_field_switches_on_is_followed() {
    let text = "grid = { size = [1, 1, 32], x = [0, 1], y = [0, 1], z = [-32, 0] }
        time.stop = '21 days'
        closure = [{ kind = 'laplacian', diffusivity.c = 'if(m > 1, 1e-3, 0)', implicit = true }]
        fields = { c.initial = 'cos(pi * z / 32)', m.forcing = '1 / (20 days)' }";
    let mut simulation = build(&case(text), Backend::Cpu, Precision::F64);
    let first = values(&mut simulation, "c")[0];
    simulation.run().unwrap();
    let exact = (-1e-3 * (std::f64::consts::PI / 32.0).powi(2) * 86_400.0).exp();
    assert_relative_eq!(values(&mut simulation, "c")[0] / first, exact, epsilon = 0.01);
}

#[test]
fn on_a_grid_too_large_to_retake_that_switch_gets_a_warning() {
    let text = "grid = { size = [1024, 1025, 4], x = [0, 1], y = [0, 1], z = [-4, 0] }
        physics.advection = 'none'
        time = { stop = 1e4, steps = 3 }
        closure = [{ kind = 'laplacian', directions = 'vertical', diffusivity = 'if(m > 1.5, 10, 0)', implicit = true }]
        fields.m.forcing = 1";
    let warnings = run(&case(text), Backend::Cpu, Precision::F32).take_warnings();
    assert!(warnings.iter().any(|it| it.contains("a jump in implicit mixing")), "{warnings:?}");
}
