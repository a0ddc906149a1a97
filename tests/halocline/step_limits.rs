//! What the adaptive step keeps stable, bounded and accurate.

use std::f64::consts::PI;

use halocline::{Backend, Case, Precision, Simulation};

use crate::support::*;

on_both_backends!(
    a_top_hat_barely_overshoots_at_the_default_cfl,
    diffusion_and_upwind1_make_no_new_extremes,
    advection_and_diffusion_are_stable_together,
    wide_cells_take_long_stable_steps,
    a_horizontal_gradient_limits_the_step_on_wide_cells,
    a_resolved_wave_keeps_its_amplitude_on_wide_cells,
    buoyancy_does_not_outrun_the_step_on_wide_cells,
    one_stiff_cell_limits_the_step_wherever_it_lies,
);

/// The furthest that `c` strays from the range 0 to 1 after any step.
fn overshoot(case: &Case, backend: Backend) -> f64 {
    let (mut simulation, mut worst) = (build(case, backend, Precision::F64), 0.0);
    while !simulation.is_finished() {
        simulation.step().unwrap();
        let beyond = values(&mut simulation, "c").into_iter().map(|c| c - c.clamp(0.0, 1.0));
        worst = largest(beyond).max(worst);
    }
    worst
}

fn along_x() -> Case {
    case(
        "grid = { size = [64, 1, 1], x = [0, 64], y = [0, 1], z = [0, 1] }
        fields = { u.initial = 1, c.initial = 'abs(x - 32) < 16' }
        time.stop = 64",
    )
}

fn a_top_hat_barely_overshoots_at_the_default_cfl(backend: Backend) {
    let diagonal = case(
        "grid = { size = [40, 40, 1], x = [0, 40], y = [0, 40], z = [0, 1] }
        fields = { u.initial = 1, v.initial = 1, c.initial = 'abs(x - 20) < 10 and abs(y - 20) < 10' }
        time.stop = 40",
    );
    let sinking = case(
        "grid = { size = [1, 1, 96], x = [0, 1], y = [0, 1], z = [-96, 0] }
        fields.c = { sinking = 1, initial = 'abs(z + 24) < 16' }
        time.stop = 48",
    );
    for (scheme, above_default) in [("weno5", "0.9"), ("weno9", "0.7")] {
        for case in [along_x(), diagonal.clone(), sinking.clone()] {
            let found = overshoot(&with(case, &[("physics.advection", scheme)]), backend);
            assert!(found < 0.005, "{scheme}: {found}");
        }
        let longer = with(along_x(), &[("physics.advection", scheme), ("time.cfl", above_default)]);
        assert!(overshoot(&longer, backend) > 0.01, "{scheme} could have a higher default");
    }
}

fn with_diffusivity(case: Case, diffusivity: f64) -> Case {
    with(case, &[("closure", &format!("[{{ kind = 'laplacian', diffusivity = {diffusivity} }}]"))])
}

fn diffusion_and_upwind1_make_no_new_extremes(backend: Backend) {
    for (speed, diffusivity) in [("1", 0.0), ("1", 0.2), ("1", 0.5), ("0", 0.5)] {
        let spike = [
            ("physics.advection", "upwind1"),
            ("fields.u.initial", speed),
            ("fields.c.initial", "abs(x - 32.5) < 0.5"),
        ];
        let found = overshoot(&with_diffusivity(with(along_x(), &spike), diffusivity), backend);
        assert!(found < 1e-15, "{speed} m/s and {diffusivity} m²/s: {found:e}");
    }
}

fn advection_and_diffusion_are_stable_together(backend: Backend) {
    for scheme in SCHEMES {
        let noise = [
            ("physics.advection", scheme),
            ("fields.c.initial", "randn()"),
            ("time", "{ cfl = 1.12, steps = 300 }"),
        ];
        let case = with_diffusivity(with(along_x(), &noise), 0.45);
        let left = largest(values(&mut run(&case, backend, Precision::F64), "c"));
        assert!(left < 0.5, "{scheme}: {left}");
    }
}

/// Still water 1 km deep with N = 0.01/s, in cells 10 km wide.
fn wide_cells(overrides: &[(&str, &str)]) -> Case {
    let text = "
        grid = { size = [16, 4, 12], x = [0, '160 km'], y = [0, '40 km'], z = [-1000, 0] }
        physics = { advection = 'centered2', buoyancy = 'b' }
        fields = { u.initial = '1e-9 * randn()', b.background = '1e-4 * z' }
        time.steps = 200";
    with(case(text), overrides)
}

fn take_a_step(simulation: &mut Simulation) -> f64 {
    let before = simulation.time();
    simulation.step().unwrap();
    simulation.time() - before
}

/// The last step, and the most that the kinetic energy has been as a multiple of the first.
fn last_step_and_growth(case: &Case, backend: Backend) -> (f64, f64) {
    let mut simulation = build(case, backend, Precision::F64);
    let energy = |simulation: &mut Simulation| -> f64 {
        ["u", "v"].iter().flat_map(|name| values(simulation, name)).map(|u| u * u).sum()
    };
    let (first, mut dt, mut growth) = (energy(&mut simulation), 0.0, 0.0);
    while !simulation.is_finished() {
        dt = take_a_step(&mut simulation);
        growth = f64::max(growth, energy(&mut simulation) / first);
    }
    (dt, growth)
}

fn wide_cells_take_long_stable_steps(backend: Backend) {
    let tilted = [
        ("physics.gravity_direction", "[-0.1, 0, '-sqrt(0.99)']"),
        ("fields.b.background", "1e-4 * (0.1 * x + sqrt(0.99) * z)"),
    ];
    for (overrides, least_dt) in [
        (&[][..], 1500.0),
        (&[("grid.z_faces", "-1000 * (1 - s)^2")], 1500.0),
        (&[("physics.buoyancy", "b + b^3")], 1400.0),
        (&tilted, 350.0),
    ] {
        let (dt, growth) = last_step_and_growth(&wide_cells(overrides), backend);
        assert!(dt > least_dt && growth < 1.01, "{overrides:?}: {dt} s, {growth}");
    }
    // The fastest wave has ω = 9e-4/s, so RK3 is stable to 1,930 s, and a longer step is warned of.
    for (dt, is_stable) in [("1900", true), ("2050", false)] {
        let case = wide_cells(&[("time.dt", dt), ("time.steps", "80")]);
        assert_eq!(last_step_and_growth(&case, backend).1 < 1.01, is_stable, "{dt}");
        assert_eq!(build(&case, backend, Precision::F64).take_warnings().is_empty(), is_stable);
    }
}

/// Its part of ω² is slowed by the sine s of the waves' slope, where that of N² is slowed by s².
fn a_horizontal_gradient_limits_the_step_on_wide_cells(backend: Backend) {
    let sine = 1e-4 / f64::hypot(1e-4, PI / 1000.0);
    for buoyancy in ["b", "b + 1e-12 * b^3"] {
        let front = [
            ("physics.buoyancy", buoyancy),
            ("fields", "{ b.background = '1e-4 * z + 1e-5 * y' }"),
            ("time.steps", "70"),
        ];
        let mut simulation = build(&wide_cells(&front), backend, Precision::F64);
        let steps: Vec<f64> = (0..70).map(|_| take_a_step(&mut simulation)).collect();
        let expected = 0.5 / (sine * (sine * 1e-4 + 1e-5)).sqrt();
        approx::assert_relative_eq!(steps[69], expected, max_relative = 1e-6);
    }
}

/// The gravest mode, 16 cells long, turns 0.195 in a step. RK3 takes 0.195³ · 2π/24 from a period.
fn a_resolved_wave_keeps_its_amplitude_on_wide_cells(backend: Backend) {
    let wave = ("fields.u.initial", "1e-6 * cos(2 * pi * x / 160 km) * cos(pi * z / 1000)");
    let mut simulation =
        build(&wide_cells(&[wave, ("time.steps", "340")]), backend, Precision::F64);
    let energy = |simulation: &mut Simulation| -> f64 {
        let mut squares = |name| values(simulation, name).iter().map(|q| q * q).sum::<f64>();
        squares("u") + squares("w") + squares("b") / 1e-4
    };
    let first = energy(&mut simulation);
    simulation.run().unwrap();
    let periods = simulation.time() * 0.01 * 1000.0 / (PI * 160e3);
    let loss = 1.0 - (energy(&mut simulation) / first).sqrt();
    assert!(periods > 10.0 && (0.0..0.002 * periods).contains(&loss), "{loss} in {periods}");
}

/// A large standing wave starts from rest, and comes to rest twice in each period. A step that was
/// long at those times would take w far past the limit of advection.
fn buoyancy_does_not_outrun_the_step_on_wide_cells(backend: Backend) {
    let case = wide_cells(&[
        ("grid.size", "[8, 1, 256]"),
        ("physics.advection", "weno5"),
        (
            "fields",
            "{ b.initial = '1e-4 * (z + 200 * cos(2 * pi * x / 160 km) * sin(pi * z / 1000))' }",
        ),
        ("time", "{ stop = '1 day' }"),
    ]);
    let mut simulation = build(&case, backend, Precision::F64);
    let rate = |simulation: &mut Simulation| largest(values(simulation, "w")) * 256.0 / 1000.0;
    while !simulation.is_finished() {
        let at_start = rate(&mut simulation);
        let mean_cfl = take_a_step(&mut simulation) * (at_start + rate(&mut simulation)) / 2.0;
        assert!(mean_cfl < 1.43, "{mean_cfl} at {} s", simulation.time());
    }
}

/// On a GPU this grid has more tiles than a block has threads, and the last ones are not whole.
fn one_stiff_cell_limits_the_step_wherever_it_lies(backend: Backend) {
    let case = case(
        "grid = { size = [33, 15, 300], x = [0, 33], y = [0, 15], z = [-300, 0] }
        physics.advection = 'none'
        fields = { decay.initial = 0, c = { initial = 0, forcing = '-decay * c' } }
        time = { steps = 1, max_dt = 1 }",
    );
    let cells = 33 * 15 * 300;
    for (precision, epsilon) in PRECISIONS {
        for cell in (0..cells).step_by(12_007).chain([cells - 1]) {
            let (mut simulation, mut decay) = (build(&case, backend, precision), vec![0.0; cells]);
            decay[cell] = 10.0;
            simulation.set_field("decay", &decay).unwrap();
            // The limit is Δt R = 1.2, and the first step takes 1e-4 of it.
            let dt = take_a_step(&mut simulation);
            assert!((dt / 1.2e-5 - 1.0).abs() < 100.0 * epsilon, "{dt} for cell {cell}");
        }
    }
}

#[test]
fn a_cfl_gets_a_warning_only_above_the_limit_of_its_scheme() {
    for (scheme, cfl, is_stable) in [
        ("weno5", "1.4", true),
        ("weno5", "1.5", false),
        ("centered2", "1.7", true),
        ("weno9", "1.2", false),
    ] {
        let case = with(along_x(), &[("physics.advection", scheme), ("time.cfl", cfl)]);
        let warnings = build(&case, Backend::Cpu, Precision::F64).take_warnings().concat();
        assert_eq!(warnings.contains("may be unstable"), !is_stable, "{scheme}: {warnings}");
    }
}
