//! A periodic z.

use approx::assert_relative_eq;
use halocline::{Backend, Case, Precision};

use crate::support::*;

on_both_backends!(
    a_state_that_is_rolled_gives_the_answer_rolled,
    the_projection_leaves_no_divergence,
    only_the_mean_buoyancy_moves_the_whole_fluid,
    z_is_like_x,
);

fn periodic(size: &str, rest: &str) -> Case {
    case(&format!(
        "grid = {{ size = {size}, x = [0, 2], y = [0, 2], z = [0, 2], topology = ['periodic', 'periodic', 'periodic'] }}\n{rest}"
    ))
}

fn a_state_that_is_rolled_gives_the_answer_rolled(backend: Backend) {
    for buoyancy in ["b", "b + 0.1 * c^2"] {
        let [mut plain, mut lifted] = ["0", "0.7"].map(|lift| {
            let changes = [("parameters.lift", lift), ("physics.buoyancy", buoyancy)];
            run(&with(case(include_str!("periodic_z.toml")), &changes), backend, Precision::F64)
        });
        for name in
            ["u", "v", "w", "b", "c", "pressure", "eddy_viscosity", "vorticity_x", "dissipation"]
        {
            let mut expected = values(&mut plain, name);
            let level = expected.len() / 20;
            expected.rotate_right(7 * level);
            assert!(relative_error(&values(&mut lifted, name), &expected) < 1e-11, "{name}");
        }
        let [eaten, expected] =
            [&mut lifted, &mut plain].map(|it| it.particles("floats", "eaten").unwrap());
        assert!(relative_error(&eaten, &expected) < 1e-11);
    }
}

fn the_projection_leaves_no_divergence(backend: Backend) {
    let rest = "fields = { u.initial = 'randn()', v.initial = 'randn()', w.initial = 'randn()' }
        output.all = { every_steps = 1, fields = ['divergence'] }
        time = { dt = 1e-3, steps = 2 }";
    let walled = ("grid.topology", "['bounded', 'bounded', 'periodic']");
    for (size, change) in [
        ("[32, 32, 4]", None),
        ("[7, 6, 33]", Some(walled)),
        ("[1, 1, 9]", None),
        ("[1, 8, 50]", Some(("grid.y", "[0, 200]"))),
    ] {
        for (precision, epsilon) in PRECISIONS {
            let mut simulation =
                run(&with(periodic(size, rest), change.as_slice()), backend, precision);
            let divergence = largest(values(&mut simulation, "divergence"));
            assert!(divergence < 1000.0 * epsilon, "{size} in {precision}: {divergence:e}");
        }
    }
}

fn only_the_mean_buoyancy_moves_the_whole_fluid(backend: Backend) {
    for (initial, mean) in [("cos(pi * z)", 0.0), ("2 + cos(pi * z)", 2.0)] {
        let rest = format!(
            "physics.buoyancy = 'b'\nfields.b.initial = '{initial}'\ntime = {{ dt = 0.01, steps = 5 }}"
        );
        let mut simulation = run(&periodic("[4, 1, 16]", &rest), backend, Precision::F64);
        assert!(largest_difference(&values(&mut simulation, "w"), &[0.05 * mean; 64]) < 1e-14);
        let warnings = simulation.take_warnings();
        assert_eq!(warnings.iter().any(|warning| warning.contains("rise or fall")), mean > 0.0);
    }
}

/// A wave is carried once around the box, along each axis in turn.
fn z_is_like_x(backend: Backend) {
    for scheme in SCHEMES {
        let [along_x, along_z] =
            [("[12, 1, 6]", "u", "x"), ("[1, 1, 12]", "w", "z")].map(|(size, flow, axis)| {
                let rest = format!(
                    "physics.advection = '{scheme}'
                closure = [{{ kind = 'laplacian', diffusivity = 0.01 }}]
                fields = {{ {flow}.initial = -1, c.initial = 'exp(sin(pi * {axis}))' }}
                time = {{ dt = 0.05, stop = 2 }}"
                );
                values(&mut run(&periodic(size, &rest), backend, Precision::F64), "c")
            });
        assert!(relative_error(&along_z, &along_x[..12]) < 1e-13, "{scheme}");
    }
}

#[test]
fn a_wave_that_is_upright_oscillates_at_the_buoyancy_frequency() {
    let rest = "physics = { advection = 'centered2', buoyancy = 'b' }
        fields = { w.initial = '1e-6 * sin(pi * x)', b.background = '4 * z' }
        time.stop = 1";
    let w = values(&mut run(&periodic("[2, 1, 4]", rest), Backend::Cpu, Precision::F64), "w");
    assert_relative_eq!(w[0], 1e-6 * 2.0_f64.cos(), max_relative = 0.01);
}

#[test]
fn what_needs_a_lid_is_refused() {
    for (key, value, message) in [
        ("grid.z_faces", "2 * s^2", "cannot be stretched"),
        ("grid.size", "[4, 4, 3]", "needs 4 levels"),
        ("topography.bottom", "0.5", "z is periodic"),
        ("fields.c.top.flux", "1", "no top wall"),
        ("fields.c.forcing", "integral_from_top(c)", "needs lids"),
        ("closure", "[{ kind = 'k_epsilon' }]", "z is periodic"),
    ] {
        let refusal = refusal(&with(periodic("[4, 4, 8]", "time.stop = 1"), &[(key, value)]));
        assert!(refusal.contains(message), "{refusal}");
    }
}

/// These sizes take the fused solve.
#[test]
#[ignore = "needs a GPU"]
fn gpu_equals_cpu_where_the_pressure_solve_is_fused() {
    let rest = "physics.advection = 'centered2'
        fields = { u.initial = 'randn()', v.initial = 'randn()', w.initial = 'randn()' }
        output.all = { every_steps = 1, fields = ['pressure'] }
        time = { dt = 1e-3, steps = 2 }";
    for (size, change, (precision, epsilon)) in [
        ("[32, 48, 16]", None, PRECISIONS[0]),
        ("[36, 280, 13]", None, PRECISIONS[0]),
        (
            "[45, 35, 19]",
            Some(("grid.topology", "['bounded', 'bounded', 'periodic']")),
            PRECISIONS[0],
        ),
        (
            "[35, 32, 9]",
            Some(("grid.topology", "['periodic', 'bounded', 'periodic']")),
            PRECISIONS[1],
        ),
    ] {
        let case = with(periodic(size, rest), change.as_slice());
        let [mut gpu, mut cpu] = [Backend::Gpu, Backend::Cpu].map(|it| run(&case, it, precision));
        for name in ["u", "v", "w", "pressure"] {
            let error = relative_error(&values(&mut gpu, name), &values(&mut cpu, name));
            assert!(error < 1e4 * epsilon, "{name} is off by {error:e} on {size}");
        }
    }
}
