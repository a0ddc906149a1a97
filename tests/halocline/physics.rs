//! What the reference cases leave out, against exact results.

use halocline::{Backend, Precision};

use crate::support::*;

on_both_backends!(
    a_background_acts_as_it_would_within_the_field,
    many_tracers_are_each_conserved_and_stepped_alike,
    closures_add_up_along_their_directions,
    rotation_about_a_horizontal_axis_does_no_work_on_stretched_levels,
);

/// Centred advection is bilinear, so the tendency with a background must be the tendency of the
/// total flow less that of the background alone.
fn a_background_acts_as_it_would_within_the_field(backend: Backend) {
    let stream = |x: &str, z: &str| format!("sin({x}) * sin(pi * ({z}))");
    let backgrounds = [
        (
            "u",
            format!(
                "cos(y) * z + ({} - {}) / dz",
                stream("x", "z + dz/2"),
                stream("x", "z - dz/2")
            ),
        ),
        ("v", "sin(x) * exp(z)".to_owned()),
        ("w", format!("({} - {}) / dx", stream("x - dx/2", "z"), stream("x + dx/2", "z"))),
        ("c", "3 + sin(x + y) * z".to_owned()),
    ];
    for scheme in ["centered2", "centered4"] {
        let tendencies = |initial: &str, background: &str| {
            let mut text = format!(
                "grid = {{ size = [10, 9, 8], x = [0, '2*pi'], y = [0, '2*pi'], z_faces = '-(1 - s) * (1 - 0.3*s)' }}
                physics.advection = '{scheme}'
                time = {{ dt = 1e-8, steps = 1 }}\n"
            );
            for (name, formula) in &backgrounds {
                let [initial, background] =
                    [initial, background].map(|form| form.replace('Q', formula));
                text += &format!(
                    "fields.{name} = {{ initial = '{initial}', background = '{background}' }}\n"
                );
            }
            let mut simulation = build(&case(&text), backend, Precision::F64);
            let before =
                backgrounds.each_ref().map(|(name, _)| values(&mut simulation, name)).concat();
            simulation.run().unwrap();
            let after =
                backgrounds.each_ref().map(|(name, _)| values(&mut simulation, name)).concat();
            after
                .iter()
                .zip(before)
                .map(|(after, before)| (after - before) / 1e-8)
                .collect::<Vec<_>>()
        };
        let (total, alone) = (tendencies("randn() + Q", "0"), tendencies("Q", "0"));
        let expected: Vec<f64> =
            total.iter().zip(alone).map(|(total, alone)| total - alone).collect();
        // The step, times rates of order 30, is the error of taking one step for a tendency.
        assert!(relative_error(&tendencies("randn()", "Q"), &expected) < 1e-6, "{scheme}");
    }
}

fn many_tracers_are_each_conserved_and_stepped_alike(backend: Backend) {
    let names: Vec<String> = (0..10).map(|n| format!("c{n}")).collect();
    let mut case =
        eady(&[("grid.size", "[20, 12, 9]"), ("time.steps", "20"), ("parameters.noise", "0.1")]);
    for name in &names {
        case = case.set(&format!("fields.{name}.initial"), "1 + (x > 500) * z / H").unwrap();
    }
    let mut simulation = build(&case, backend, Precision::F64);
    let faces = simulation.field("w").unwrap().z().to_vec();
    let inventory = |values: &[f64]| {
        let levels = values.chunks(20 * 12).zip(faces.windows(2));
        levels.map(|(level, faces)| level.iter().sum::<f64>() * (faces[1] - faces[0])).sum::<f64>()
    };
    let initial = values(&mut simulation, "c0");
    simulation.run().unwrap();
    let first = values(&mut simulation, "c0");
    assert!(relative_error(&first, &initial) > 0.1);
    approx::assert_relative_eq!(inventory(&first), inventory(&initial), max_relative = 1e-13);
    for name in &names {
        assert!(relative_error(&values(&mut simulation, name), &first) < 1e-13);
    }
}

/// The step is left to the diffusive limit, and the mode decays at the grid's own exact rate.
fn closures_add_up_along_their_directions(backend: Backend) {
    let case = case(
        "grid = { size = [32, 1, 16], x = [0, '2*pi'], y = [0, 1], z = ['-pi', 0] }
        closure = [
            { kind = 'laplacian', diffusivity = 0.1 },
            { kind = 'laplacian', directions = 'horizontal', diffusivity = { c = 0.3 } },
            { kind = 'laplacian', directions = 'vertical', viscosity = 0.2, diffusivity = 0.05 },
        ]
        fields.c.initial = 'sin(x) * cos(2*z)'
        time.stop = 1",
    );
    let mut simulation = run(&case, backend, Precision::F64);
    let width = std::f64::consts::PI / 16.0;
    let eigenvalue = |wavenumber: f64| (2.0 * (wavenumber * width / 2.0).sin() / width).powi(2);
    let rate = 0.4 * eigenvalue(1.0) + 0.15 * eigenvalue(2.0);
    let dt = 2.0 / (4.0 * 0.55 / width.powi(2));
    // RK3 keeps the first four terms of exp(−z). The last step is cut short at t = 1.
    let factor = |z: f64| 1.0 - z + z * z / 2.0 - z.powi(3) / 6.0;
    let decay = factor(rate * dt).powi((1.0 / dt) as i32) * factor(rate * (1.0 % dt));
    let c = simulation.field("c").unwrap();
    assert!(
        relative_error(c.values(), &at_points(&c, |x, _, z| decay * x.sin() * (2.0 * z).cos()))
            < 1e-13
    );
    assert_eq!(simulation.steps(), (1.0 / dt).ceil() as u64);
}

/// Only RK3's damping is left, which is (f dt)⁴/12 of the energy in each step.
fn rotation_about_a_horizontal_axis_does_no_work_on_stretched_levels(backend: Backend) {
    for rotation in ["[0, 1, 1]", "['cos(y)', 'sin(y)', 0]"] {
        let case = case(&format!(
            "grid = {{ size = [6, 6, 8], x = [0, 6], y = [0, '2 * pi'], z_faces = '-6 * (1 - s)^2' }}
            physics = {{ advection = 'centered2', coriolis = {rotation} }}
            fields = {{ u.initial = '1e-6 * randn()', v.initial = '1e-6 * randn()', w.initial = '1e-6 * randn()' }}
            output.all = {{ every = 1, fields = ['kinetic_energy'] }}
            time = {{ dt = 0.005, steps = 200 }}"
        ));
        let mut simulation = build(&case, backend, Precision::F64);
        let faces = simulation.field("w").unwrap().z().to_vec();
        let energy = |simulation: &mut halocline::Simulation| -> f64 {
            let cells = values(simulation, "kinetic_energy");
            let levels = cells.chunks(36).zip(faces.windows(2));
            levels.map(|(level, faces)| level.iter().sum::<f64>() * (faces[1] - faces[0])).sum()
        };
        let before = energy(&mut simulation);
        simulation.run().unwrap();
        let change = energy(&mut simulation) / before - 1.0;
        assert!((-200.0 * 4.0 * 0.005_f64.powi(4) / 12.0..0.0).contains(&change), "{change:e}");
    }
}

#[test]
fn a_background_flow_gets_a_warning_only_if_it_diverges() {
    for (u, v, diverges) in [
        ("sin(x) * cos(y)", "-cos(x) * sin(y)", false),
        ("-ddy(sin(x) * sin(2 * y))", "ddx(sin(x) * sin(2 * y))", false),
        ("tanh(y) * z", "1", false),
        ("sin(x)", "0", true),
        ("sin(x) * cos(y)", "-0.99 * cos(x) * sin(y)", true),
        ("x > 2 and x < 4", "0", true),
    ] {
        let case = case(&format!(
            "grid = {{ size = [16, 10, 2], x = [0, '2 * pi'], y = [0, '2 * pi'], z = [0, 1] }}
            fields = {{ u.background = '{u}', v.background = '{v}' }}
            time.stop = 1"
        ));
        let warnings = build(&case, Backend::Cpu, Precision::F64).take_warnings().concat();
        assert_eq!(warnings.contains("divergence"), diverges, "{u}, {v}: {warnings}");
    }
}
