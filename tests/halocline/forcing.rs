//! How the adaptive step copes with forcing, and what happens when nothing can.

use halocline::{Backend, Case, Precision};

use crate::support::*;

on_both_backends!(
    a_singularity_stops_the_run_and_is_named,
    stiff_forcing_stays_stable_in_still_water,
    forcing_from_rest_does_not_outrun_the_step,
);

const COLUMN: &str = "grid = { size = [4, 4, 4], x = [0, 4], y = [0, 4], z = [-4, 0] }\n";

fn column(rest: &str) -> Case {
    case(&format!("{COLUMN}{rest}"))
}

/// Fault S9.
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

/// The sponge of fault B6, an oscillator whose two fields have far different units, and drag.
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

#[test]
fn check_foresees_the_limits_that_formulas_set() {
    let folder = tempfile::tempdir().unwrap();
    for (rest, cause) in [
        ("fields.c = { initial = '1 - z', forcing = '-horizontal_mean(c)^2' }", "stiff forcing"),
        (
            "closure = [{ kind = 'smagorinsky', constant = 2 }]\nfields.u.initial = 'sin(z)'",
            "diffusion",
        ),
        ("closure = [{ kind = 'biharmonic', viscosity = 1 }]", "diffusion"),
        ("physics.buoyancy = 'T^3'\nfields.T.initial = 'z'", "rotation and stratification"),
        ("fields.v.forcing = '1 + t'", "the forcing of the velocity"),
    ] {
        let text = format!("{COLUMN}time.steps = 1\n{rest}");
        std::fs::write(folder.path().join("case.toml"), &text).unwrap();
        let report = halocline(folder.path(), &["check", "case.toml", "--json"]).json();
        assert_eq!(report["first_dt_limited_by"], cause);
        let taken = run(&case(&text), Backend::Cpu, Precision::F64).time();
        approx::assert_relative_eq!(
            report["first_dt"].as_f64().unwrap(),
            taken,
            max_relative = 1e-12
        );
    }
}
