//! How the adaptive step copes with forcing, and what happens when nothing can.

use halocline::{Backend, Case, Precision};

use crate::support::*;

on_both_backends!(
    a_singularity_stops_the_run_and_is_named,
    stiff_forcing_stays_stable_in_still_water,
    forcing_from_rest_does_not_outrun_the_step,
    stiffness_that_is_yet_to_come_is_not_leapt_over,
);

const COLUMN: &str = "grid = { size = [4, 4, 4], x = [0, 4], y = [0, 4], z = [-4, 0] }\n";

fn column(rest: &str) -> Case {
    case(&format!("{COLUMN}{rest}"))
}

fn a_singularity_stops_the_run_and_is_named(backend: Backend) {
    for precision in ["--precision=f64", "--precision=f32"] {
        let folder = tempfile::tempdir().unwrap();
        let rest = "fields.a.initial = 1e20
            fields.c = { initial = 'if(x == 2.5 and y == 1.5 and z == -0.5, 1, 0.5)', forcing = 'c^2' }
            time.stop = 5
            output.state.every = 0.25";
        std::fs::write(folder.path().join("square.toml"), format!("{COLUMN}{rest}")).unwrap();
        let finished =
            halocline(folder.path(), &["run", "square.toml", backend_flag(backend), precision]);
        finished.assert_failed(3, &["blew up by t = 1.0", "`c` has reached", "in cell (2, 1, 3)"]);
        let file = folder.path().join("square/state.nc");
        assert_eq!(read_variable(&file, "time")[..4], [0.0, 0.25, 0.5, 0.75]);
        let at_half = largest(read_variable(&file, "c")[2 * 64..3 * 64].iter().copied());
        approx::assert_relative_eq!(at_half, 2.0, max_relative = 0.01);
    }
}

/// A sponge, an oscillator whose two fields have far different units, and drag.
fn stiff_forcing_stays_stable_in_still_water(backend: Backend) {
    for (fields, name, expected) in [
        ("c.forcing = '1 - c'", "c", 1.0),
        ("c = { initial = 1, forcing = '1e6 * d' }\nd.forcing = '-1e-6 * c - 0.1 * d'", "c", 0.0),
        ("c = { initial = 1, bottom.flux = '-3 * c', forcing = '-0.05 * c' }", "c", 0.0),
        ("u = { initial = 1e-3, forcing = '1e-3 - 4e3 * u * sqrt(u^2 + v^2)' }", "u", 5e-4),
    ] {
        let mut simulation =
            run(&column(&format!("time.stop = 500\n[fields]\n{fields}")), backend, Precision::F64);
        let error = largest(values(&mut simulation, name).iter().map(|value| value - expected));
        assert!(error < 1e-9, "{fields}: {error:e}");
        assert!(simulation.steps() < 2000, "{fields}: {}", simulation.steps());
    }
}

fn forcing_from_rest_does_not_outrun_the_step(backend: Backend) {
    let after_a_step = |rest: &str, name: &str| {
        let mut simulation =
            run(&column(&format!("time.steps = 1\n{rest}")), backend, Precision::F64);
        (largest(values(&mut simulation, name)), simulation.time())
    };
    let (speed, dt) = after_a_step("fields.u.top.flux = -1e-4", "u");
    approx::assert_relative_eq!(speed * dt, 0.6, max_relative = 1e-12);
    let (jump, dt) = after_a_step("physics.buoyancy = '2 * T'\nfields.T.top.flux = 1e-7", "T");
    approx::assert_relative_eq!((2.0 * jump).sqrt() * dt, 0.5, max_relative = 1e-12);
}

/// Each starts with nothing that would limit its step, and must end as it does with short steps.
fn stiffness_that_is_yet_to_come_is_not_leapt_over(backend: Backend) {
    let adjustment = "physics.buoyancy = 'c'
        closure = [{ kind = 'laplacian', diffusivity = 'if(ddz(c) < 0, 0.1, 1e-5)' }]
        fields.c = { initial = '1e-5 * z', top.flux = 1e-8 }";
    let bloom = "define.uptake = '2 / hour * N / (N + 0.01) * c'
        fields.N = { initial = 5, forcing = '0.05 / hour * c - uptake' }
        fields.c = { initial = 0.01, forcing = 'uptake - 0.05 / hour * c' }";
    let drag = "fields.c = { forcing = 1e-3, bottom.flux = '-0.1 * c * abs(c)' }";
    let eddies = "closure = [{ kind = 'smagorinsky', constant = 1 }]
        fields.u.top.flux = -1e-5
        fields.c.initial = 'z'";
    for rest in [adjustment, bloom, drag, eddies] {
        let case = with(
            column(rest),
            &[("time.stop", "4 hours"), ("grid.size", "[1, 1, 4]"), ("grid.x", "[0, 1]")],
        );
        let [adaptive, careful] = [case.clone(), with(case, &[("time.dt", "2")])]
            .map(|case| values(&mut run(&case, backend, Precision::F64), "c"));
        assert!(relative_error(&adaptive, &careful) < 0.01, "{rest}: {adaptive:?}, {careful:?}");
    }
}

#[test]
fn check_foresees_the_limits_that_formulas_set() {
    let folder = tempfile::tempdir().unwrap();
    // Where a limit depends on the solution, the first step is only a share of it. Among waves, it is
    // that of the steepest ones, which a box four cells deep does not resolve.
    let sine = 1.0 / std::f64::consts::FRAC_PI_4.hypot(1.0);
    for (rest, cause, share) in [
        (
            "fields.c = { initial = '1 - z', forcing = '-horizontal_mean(c)^2' }",
            "stiff forcing",
            1e-4,
        ),
        (
            "closure = [{ kind = 'smagorinsky', constant = 2 }]\nfields.u.initial = 'sin(z)'",
            "diffusion",
            1e-4,
        ),
        ("closure = [{ kind = 'biharmonic', viscosity = 1 }]", "diffusion", 1.0),
        ("physics.buoyancy = 'T^3'\nfields.T.initial = 'z'", "rotation and stratification", sine),
        ("fields.v.forcing = '1 + t / hour'", "the forcing of the velocity", 1.0),
    ] {
        let text = format!("{COLUMN}time.steps = 1\n{rest}");
        std::fs::write(folder.path().join("case.toml"), &text).unwrap();
        let report = halocline(folder.path(), &["check", "case.toml", "--json"]).json();
        assert_eq!(report["first_dt_limited_by"], cause);
        let taken = run(&case(&text), Backend::Cpu, Precision::F64).time();
        approx::assert_relative_eq!(
            share * report["first_dt"].as_f64().unwrap(),
            taken,
            max_relative = 1e-12
        );
    }
}
