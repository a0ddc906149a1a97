//! Faults that users of other solvers have reported. docs/testing.md lists them by number.

use halocline::{Backend, Case, Precision, Simulation};

use crate::support::*;

on_both_backends!(
    s2_projection_is_exact_on_a_stretched_grid,
    s3_the_mean_mode_stays_finite,
    s5_weno_does_not_depend_on_units,
    s5_a_small_step_on_a_large_value_stays_bounded,
    s6_a_stratified_fluid_stays_at_rest,
    s6_a_constant_in_buoyancy_changes_nothing,
    s7_the_step_heeds_the_background_flow,
    s8_the_step_heeds_waves_and_rotation,
);

fn velocity(simulation: &mut Simulation) -> [Vec<f64>; 3] {
    ["u", "v", "w"].map(|name| values(simulation, name))
}

/// On a grid with dx = dy = 1.
fn largest_divergence([u, v, w]: &[Vec<f64>; 3], [nx, ny]: [usize; 2], faces: &[f64]) -> f64 {
    let at = |i: usize, j: usize, k: usize| (k * ny + j % ny) * nx + i % nx;
    largest((0..u.len()).map(|cell| {
        let (i, j, k) = (cell % nx, cell / nx % ny, cell / (nx * ny));
        (u[at(i + 1, j, k)] - u[cell])
            + (v[at(i, j + 1, k)] - v[cell])
            + (w[at(i, j, k + 1)] - w[cell]) / (faces[k + 1] - faces[k])
    }))
}

fn s2_projection_is_exact_on_a_stretched_grid(backend: Backend) {
    let faces = [-10.0, -4.0, -1.0, -0.5, 0.0];
    let project = |given: &[Vec<f64>; 3]| {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("given.h5");
        let mut text = format!(
            "time.steps = 0\ngrid = {{ size = [6, 5, 4], x = [0, 6], y = [0, 5], z_faces = {faces:?} }}\n"
        );
        for (name, values) in ["u", "v", "w"].iter().zip(given) {
            write_hdf5(&path, name, &[values.len() / 30, 5, 6], values);
            text +=
                &format!("fields.{name}.initial = {{ file = {path:?}, variable = '{name}' }}\n");
        }
        velocity(&mut build(&case(&text), backend, Precision::F64))
    };
    let noise = |first: usize, count| {
        (first..first + count).map(|n| ((n * n) as f64).sin()).collect::<Vec<_>>()
    };
    let random =
        [noise(0, 120), noise(200, 120), [vec![0.0; 30], noise(400, 90), vec![0.0; 30]].concat()];
    let once = project(&random);
    let [before, after] =
        [&random, &once].map(|velocity| largest_divergence(velocity, [6, 5], &faces));
    assert!(before > 1.0 && after < 1e-12 * before, "{before:e} fell to {after:e}");
    assert!(largest(once.concat()) > 0.5);
    assert!(largest_difference(&project(&once).concat(), &once.concat()) < 1e-14);
}

fn s3_the_mean_mode_stays_finite(backend: Backend) {
    let faces: Vec<f64> = (-8..=0).map(f64::from).collect();
    for [nx, ny] in [[8, 8], [8, 1], [1, 8], [1, 1]] {
        let case = case(&format!(
            "grid = {{ size = [{nx}, {ny}, 8], x = [0, {nx}], y = [0, {ny}], z = [-8, 0] }}
            fields = {{ u.initial = 'rand()', v.initial = 'rand()', w.initial = 'rand()' }}
            time = {{ dt = 0.1, steps = 2 }}"
        ));
        for (precision, epsilon) in PRECISIONS {
            let velocity = velocity(&mut run(&case, backend, precision));
            assert!(
                largest_divergence(&velocity, [nx, ny], &faces) < 20.0 * epsilon,
                "{nx} × {ny}"
            );
            assert!(largest(velocity.concat()) > 0.1);
        }
    }
}

/// Carries a top hat of `height` on `offset` once round the box.
fn advected_step(backend: Backend, precision: Precision, height: f64, offset: f64) -> Vec<f64> {
    let case = case(&format!(
        "grid = {{ size = [64, 1, 1], x = [0, 1], y = [0, 1], z = [-1, 0] }}
        fields = {{ u.initial = 1, c.initial = '{offset:e} + {height:e} * (abs(x - 0.5) < 0.25)' }}
        time = {{ cfl = 0.4, stop = 1 }}"
    ));
    values(&mut run(&case, backend, precision), "c").iter().map(|c| (c - offset) / height).collect()
}

fn s5_weno_does_not_depend_on_units(backend: Backend) {
    for (precision, epsilon) in PRECISIONS {
        let unit = advected_step(backend, precision, 1.0, 0.0);
        // Unlimited fifth-order upwinding overshoots by several percent.
        assert!(
            unit.iter().all(|c| (-1e-4..1.0001).contains(c)) && unit[32] > 0.99 && unit[0] < 0.01
        );
        let change =
            |height| largest_difference(&advected_step(backend, precision, height, 0.0), &unit);
        // At a step the weights amplify round-off. Heights near 1 show by how much.
        let from_round_off = largest([1.1, 1.3, 0.7].map(change));
        assert!(from_round_off < epsilon.sqrt());
        for height in [1e-8, 1e7] {
            assert!(change(height) < 10.0 * from_round_off, "{height:e} in {precision}");
        }
    }
}

fn s5_a_small_step_on_a_large_value_stays_bounded(backend: Backend) {
    for ((precision, epsilon), height) in PRECISIONS.into_iter().zip([1e-6, 0.25]) {
        let shape = advected_step(backend, precision, height, 2200.0);
        assert!(shape.iter().all(|c| (-0.02..1.02).contains(c)), "{shape:?}");
        // A slope of one last digit a cell is too slight to be carried, so it is left behind.
        let left_behind = 64.0 * 2200.0 * epsilon / height;
        assert!(shape[32] > 0.99 - left_behind, "{shape:?}");
    }
}

/// The sizes are no powers of two, so a uniform level does not transform exactly.
fn stratified(buoyancy: &str) -> Case {
    case(&format!(
        "grid = {{ size = [14, 11, 9], x = [0, 140], y = [0, 110], z_faces = '-100 * (1 - s) * (1 - 0.3*s)' }}
        physics = {{ coriolis = 1e-4, buoyancy = 'b' }}
        closure = [{{ kind = 'laplacian', viscosity = 1e-3, diffusivity = 1e-3 }}]
        fields.b = {buoyancy}
        time = {{ dt = 30, steps = 50 }}"
    ))
}

fn s6_a_stratified_fluid_stays_at_rest(backend: Backend) {
    for (precision, _) in PRECISIONS {
        for buoyancy in ["{ initial = '9.81 + 1e-4 * z' }", "{ background = '9.81 + 1e-4 * z' }"] {
            let speed =
                largest(velocity(&mut run(&stratified(buoyancy), backend, precision)).concat());
            assert_eq!(speed, 0.0, "{buoyancy} in {precision}");
        }
    }
}

fn s6_a_constant_in_buoyancy_changes_nothing(backend: Backend) {
    let flow = |precision, in_field: f64, in_background: f64| {
        let buoyancy = format!(
            "{{ initial = '{in_field} + 1e-4 * rand()', background = '{in_background} + 1e-4 * z' }}"
        );
        velocity(&mut run(&stratified(&buoyancy), backend, precision)).concat()
    };
    // Storing 0.01 + b rounds b, which is 1e-4, a hundred times more coarsely.
    for (precision, epsilon) in PRECISIONS {
        let plain = flow(precision, 0.0, 0.0);
        assert!(largest(plain.clone()) > 1e-4);
        assert!(relative_error(&flow(precision, 0.01, 0.0), &plain) < 100.0 * 100.0 * epsilon);
    }
    // A background is tabulated in f64, so f32 does not feel even a large constant there.
    let [plain, offset] = [0.0, 9.81].map(|constant| flow(Precision::F32, 0.0, constant));
    assert!(relative_error(&offset, &plain) < 100.0 * PRECISIONS[1].1);
}

fn s7_the_step_heeds_the_background_flow(backend: Backend) {
    let case = eady(&[("parameters.noise", "0"), ("time.cfl", "0.5"), ("time.steps", "1")]);
    let dt = run(&case, backend, Precision::F64).time();
    assert!((195.0..=198.0).contains(&dt), "{dt}");
}

fn s8_the_step_heeds_waves_and_rotation(backend: Backend) {
    for (frequency, physics, buoyancy) in [
        (1e-2, "buoyancy = 'b'", "background = '1e-4 * z'"),
        (1e-2, "buoyancy = 'b'", "initial = '1e-4 * z'"),
        (1e-4, "coriolis = 1e-4", ""),
    ] {
        let case = case(&format!(
            "grid = {{ size = [16, 16, 8], x = [0, 160], y = [0, 160], z = [-80, 0] }}
            physics = {{ {physics} }}
            fields = {{ u.initial = '1e-9 * randn()', w.initial = '1e-9 * randn()', b = {{ {buoyancy} }} }}
            time.steps = 600"
        ));
        let mut simulation = build(&case, backend, Precision::F64);
        let energy = |simulation: &mut Simulation| {
            velocity(simulation).concat().iter().map(|u| u * u).sum::<f64>()
        };
        let first_energy = energy(&mut simulation);
        while !simulation.is_finished() {
            let before = simulation.time();
            simulation.step().unwrap();
            assert!(frequency * (simulation.time() - before) < 3.0_f64.sqrt());
            assert!(energy(&mut simulation) <= first_energy);
        }
        assert!(frequency * simulation.time() > 50.0);
    }
}
