//! Initial values that rest on other fields.

use super::*;

on_both_backends!(a_jet_in_thermal_wind_balance_stays_put);

const JET: &str = "
grid = { size = [1, 32, 16], x = [0, 1e3], y = [-2e4, 2e4], z = [-200, 0], topology = ['periodic', 'bounded', 'bounded'] }
physics = { coriolis = 1e-4, buoyancy = 'b' }
time = { dt = 100, steps = 40 }
fields.u.initial = 'integral_from_top(ddy(b)) / 1e-4'
fields.b.initial = '1e-5 * z + 2e-4 * tanh(y / 5 km)'
";

/// The velocity across the jet is what remains of the grid's truncation error.
fn a_jet_in_thermal_wind_balance_stays_put(backend: Backend) {
    let case = case(JET);
    let u = build(&case, backend, Precision::F64).field("u").unwrap();
    let exact = at_points(&u, |_, y, z| -z * 2e-4 / 5e3 / (y / 5e3).cosh().powi(2) / 1e-4);
    assert!(relative_error(u.values(), &exact) < 0.03);
    let across = |case: &Case| largest(values(&mut run(case, backend, Precision::F64), "v"));
    assert!(across(&case) < 0.03 * across(&with(case.clone(), &[("fields.u.initial", "0")])));
}

/// Output places the same formula on the same state, by the backend's own passes.
#[test]
fn an_initial_value_is_what_output_would_give() {
    let folder = Folder::new(
        "grid = { size = [5, 4, 6], x = [0, 5], y = [0, 4], z_faces = '-6 * (1 - s)^1.5', topology = ['periodic', 'bounded', 'bounded'] }
        time = { dt = 1, steps = 0 }
        fields.last.initial = 'mixed'
        fields.second.initial = '2 * first'
        fields.first = { initial = 'rand() + z', background = '3 * z', top.value = 1 }
        output.all = { fields = ['mixed'], every_steps = 1, precision = 'f64' }",
    );
    for formula in [
        "ddx(second) + ddy(first) * ddz(total(first))",
        "second - horizontal_mean(second * x)",
        "integral_from_top(ddx(first) - horizontal_mean(first)) + integral_from_top(y)",
    ] {
        for floor in ["-9", "x - 7"] {
            let settings = [("define.mixed", formula), ("topography.bottom", floor)];
            let in_fluid = |value: f64| if value.is_nan() { 0.0 } else { value };
            let written =
                Vec::from_iter(folder.start("mixed", &settings).into_iter().map(in_fluid));
            assert_close(&folder.start("last", &settings), &written);
        }
    }
}

#[test]
fn a_difference_crosses_the_seam_of_a_periodic_z() {
    let folder = Folder::new(
        "grid = { size = [1, 1, 4], x = [0, 1], y = [0, 1], z = [0, 4], topology = ['periodic', 'periodic', 'periodic'] }
        time = { dt = 1, steps = 0 }
        fields = { ramp.initial = 'z', slope.initial = 'ddz(ramp)' }",
    );
    assert_eq!(folder.start("slope", &[]), [-1.0, 1.0, 1.0, -1.0]);
}

#[test]
fn what_cannot_be_known_at_the_start_is_refused() {
    let folder = Folder::new(JET);
    for (formula, reason) in [
        ("ddz(u)", "initial values form a cycle: u → b → u"),
        ("b + 1", "initial values form a cycle: b → b"),
        ("pressure", "an initial value is a formula of"),
        ("1 / v", "the initial `b` is inf"),
    ] {
        folder.assert_refused(&[("fields.b.initial", formula)], reason);
    }
    folder.assert_refused(&[("grid.size", "[100000, 100000, 1000]")], "on the host");
}
