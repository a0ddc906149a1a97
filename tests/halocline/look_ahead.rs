//! The adaptive step follows all that depends on time, without a `max_dt`.

use std::f64::consts::{PI, TAU};

use approx::assert_relative_eq;
use halocline::{Backend, Precision};

use crate::support::*;

on_both_backends!(
    forcing_of_any_shape_in_time_is_integrated,
    a_storm_in_a_table_is_not_missed,
    a_diffusivity_that_rises_makes_no_new_extremes,
    time_means_follow_formulas_of_time,
    the_velocity_gains_all_that_the_stokes_drift_does,
);

const DAY: f64 = 86_400.0;

/// The values of a variable of `out.nc`, from a run that must give no warning.
fn written(text: &str, others: &[(&str, &str)], name: &str, backend: Backend) -> Vec<f64> {
    let (folder, finished) = run_text(text, others, backend);
    assert_eq!((finished.status, &*finished.stderr), (0, ""), "{text}");
    read_variable(&folder.path().join("case/out.nc"), name)
}

fn forcing_of_any_shape_in_time_is_integrated(backend: Backend) {
    let tide = TAU / (12.42 * 3600.0);
    // Switches are landed on, so they cost no accuracy, and few steps.
    for (term, integral, tolerance, most_steps) in [
        (
            "forcing = 'sin(2 * pi * t / 12.42 hours)'",
            (1.0 - (tide * 10.0 * DAY).cos()) / tide,
            1e-4,
            1600,
        ),
        ("forcing = 'cos(2 * pi * t / day)^2'", 5.0 * DAY, 1e-6, 900),
        ("forcing = 'exp(-((t - 7 days) / minute)^2)'", 60.0 * PI.sqrt(), 1e-3, 300),
        ("forcing = 'exp(-t / hour)'", 3600.0, 1e-3, 200),
        ("forcing = '(t / day)^4'", 2e4 * DAY, 1e-3, 100),
        ("forcing = 'if(t > 3 days and t <= 3 days + 1 hour, 1, 0)'", 3600.0, 1e-5, 10),
        ("forcing = 'mod(t, day) < 7 hours'", 70.0 * 3600.0, 1e-5, 70),
        ("forcing = 'max(0, cos(2 * pi * t / day))'", 10.0 * DAY / PI, 1e-4, 900),
        ("top.flux = '-1 - tanh((t - 9 days) / hour)'", 2.0 * DAY, 1e-4, 200),
    ] {
        let text = water_column(1, &format!("time.stop = '10 days'\nfields.c.{term}"));
        let mut simulation = run(&case(&text), backend, Precision::F64);
        let error = values(&mut simulation, "c")[0] / integral - 1.0;
        let steps = simulation.steps();
        assert!(
            error.abs() < tolerance && steps < most_steps,
            "{term}: {error:e} in {steps} steps"
        );
    }
}

fn a_storm_in_a_table_is_not_missed(backend: Backend) {
    let table = "time (h),storm\n0,0\n100,0\n101,2\n104,0\n240,0\n";
    let rest = "tables.storm = { file = 'storm.csv', by = 'time' }
        fields.c.forcing = 'storm(t)'
        time.stop = '10 days'
        output.out = { every = '10 days', precision = 'f64' }";
    let c = written(&water_column(1, rest), &[("storm.csv", table)], "c", backend);
    assert_relative_eq!(c[1], 4.0 * 3600.0, max_relative = 1e-9);
}

fn a_diffusivity_that_rises_makes_no_new_extremes(backend: Backend) {
    let table = "time (h),mixing\n0,1e-5\n1,1e-5\n2,0.1\n3,0.1\n";
    for diffusivity in ["mixing(t)", "if(t > 4000, 0.1, 0)", "0.05 * (1 + tanh((t - 5000) / 300))"]
    {
        let rest = format!(
            "tables.mixing = {{ file = 'mixing.csv', by = 'time' }}
            closure = [{{ kind = 'laplacian', diffusivity = '{diffusivity}' }}]
            fields.dye.initial = 'z > -10'
            time.stop = '3 hours'
            output.out = {{ every = '10 min', precision = 'f64' }}"
        );
        let dye = written(&water_column(20, &rest), &[("mixing.csv", table)], "dye", backend);
        assert!(largest(dye.iter().map(|dye| dye - 0.5)) <= 0.5 + 1e-12, "{diffusivity}");
        assert_relative_eq!(dye[dye.len() - 1], 0.5, epsilon = 1e-4);
    }
}

fn time_means_follow_formulas_of_time(backend: Backend) {
    for (formula, mean) in [("sin(2 * pi * t / day)^2", 0.5), ("mod(t, day) < 6 hours", 0.25)] {
        let rest = format!(
            "define.q = '{formula}'
            time.stop = '2 days'
            output.out = {{ every = '1 day', time_mean = true, fields = ['q'], precision = 'f64' }}"
        );
        let means = written(&water_column(1, &rest), &[], "q", backend);
        assert!(largest_difference(&means, &[mean; 2]) < 1e-4, "{formula}: {means:?}");
    }
}

fn the_velocity_gains_all_that_the_stokes_drift_does(backend: Backend) {
    for stepping in ["cfl = 0.5", "dt = 700"] {
        for ramp in ["if(t > 1 hour, 1, 0)", "min(t / 1000, 1)"] {
            let rest = format!(
                "physics.stokes_drift.u = '0.1 * {ramp} * exp(z)'\ntime = {{ stop = '2 hours', {stepping} }}"
            );
            let u =
                run(&case(&water_column(4, &rest)), backend, Precision::F64).field("u").unwrap();
            let error = relative_error(u.values(), &at_points(&u, |_, _, z| 0.1 * z.exp()));
            assert!(error < 1e-6, "{ramp}, {stepping}: {error:e}");
        }
    }
}

#[test]
fn the_log_names_the_limit_and_the_largest_velocities() {
    let rest = "fields.u = { initial = -0.25 }\nfields.v.initial = 0.5\nfields.c.forcing = 'sin(t)'\ntime.stop = 1";
    let (_, finished) = run_text(&water_column(4, rest), &[], Backend::Cpu);
    for part in ["(set by a forcing's change in t)", "max |u|, |v|, |w| = 0.25, 0.5, 0 m/s"] {
        assert!(finished.stdout.contains(part), "{}", finished.stdout);
    }
}
