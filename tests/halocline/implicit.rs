//! Implicit mixing along z.

use approx::assert_relative_eq;
use halocline::{Backend, Case, Precision};

use crate::support::*;

on_both_backends!(
    it_becomes_the_explicit_mixing_as_the_step_falls,
    the_inventory_changes_by_the_fluxes_alone,
    values_on_walls_and_on_the_solid_do_not_limit_the_step,
    it_is_of_first_order_with_a_coefficient_of_time,
    a_symmetric_problem_stays_symmetric,
    the_adaptive_step_follows_it_but_is_not_held_to_it,
    convective_adjustment_mixes_the_background_too,
);

fn end_values(case: &Case, backend: Backend, name: &str) -> Vec<f64> {
    values(&mut run(case, backend, Precision::F64), name)
}

fn it_becomes_the_explicit_mixing_as_the_step_falls(backend: Backend) {
    let text = "grid = { size = [6, 5, 9], x = [0, 3], y = [0, 2], z_faces = '-2 * (1 - s)^1.3', topology = ['bounded', 'periodic', 'bounded'] }
        physics = { advection = 'centered2', buoyancy = 'b' }
        closure = [{ kind = 'laplacian', acts_on = 'total', viscosity = '0.05 + 0.02 * (z + sin(x))^2', diffusivity = '0.03 + 0.01 * u^2' }]
        fields.u = { initial = 'randn()', top.value = 0.3, topography.value = 0 }
        fields.v = { initial = 'randn()', bottom.gradient = 0.2, background = '0.1 * z^2' }
        fields.w.initial = 'randn()'
        fields.b = { initial = 'randn()', background = 'exp(z)', top.value = 2, topography.value = 1 }
        pressure.tolerance = 0
        time.stop = 0.02
        output.all = { fields = ['pressure', 'dissipation'], every = 1 }";
    for floor in [None, Some(("topography.bottom", "-2 + 0.4 * x"))] {
        let [coarse, fine] = ["0.002", "0.001"].map(|dt| {
            let [mut explicit, mut implicit] = ["false", "true"].map(|implicit| {
                let case = with(
                    case(text),
                    &[&[("closure.0.implicit", implicit), ("time.dt", dt)], floor.as_slice()]
                        .concat(),
                );
                run(&case, backend, Precision::F64)
            });
            ["u", "v", "w", "b", "pressure", "dissipation"].map(|name| {
                let [a, b] = [&mut implicit, &mut explicit].map(|it| {
                    values(it, name).into_iter().filter(|value| !value.is_nan()).collect::<Vec<_>>()
                });
                relative_error(&a, &b)
            })
        });
        for (coarse, fine) in coarse.into_iter().zip(fine) {
            assert!(
                fine < 2e-3 && (1.9..2.1).contains(&(coarse / fine)),
                "{floor:?}: {coarse:e}, {fine:e}"
            );
        }
    }
}

/// On the thinnest cells K Δt/Δz² is over 1e5. The value is as large as that of dissolved carbon.
fn the_inventory_changes_by_the_fluxes_alone(backend: Backend) {
    let text = "grid = { size = [3, 2, 70], x = [0, 3], y = [0, 2], z_faces = '-10 * (1 - s)^1.5' }
        closure = [{ kind = 'laplacian', directions = 'vertical', implicit = true, diffusivity = 'exp(z)' }]
        fields.c = { initial = '2200 + randn()', top.flux = -2e-7, bottom.flux = 1e-7 }
        time = { dt = 50, steps = 100 }";
    // In f64 each of 300 stages rounds an inventory of 22,000. In f32 that rounding is carried on.
    for ((precision, _), tolerance) in
        PRECISIONS.into_iter().zip([300.0 * 22e3 * f64::EPSILON, 1e-7])
    {
        let mut simulation = build(&case(text), backend, precision);
        let faces = simulation.field("w").unwrap().z().to_vec();
        let before = values(&mut simulation, "c");
        simulation.run().unwrap();
        let changes = values(&mut simulation, "c")
            .into_iter()
            .zip(before)
            .map(|(after, before)| after - before);
        let gained: f64 = changes
            .enumerate()
            .map(|(n, change)| change * (faces[n / 6 + 1] - faces[n / 6]) / 6.0)
            .sum();
        assert_relative_eq!(gained, 3e-7 * 5000.0, epsilon = tolerance);
    }
}

/// K Δt/Δz² is 1,000. The steady profiles are straight.
fn values_on_walls_and_on_the_solid_do_not_limit_the_step(backend: Backend) {
    let rest = "closure = [{ kind = 'laplacian', directions = 'vertical', implicit = true, viscosity = 1, diffusivity = 1 }]
        fields.c = { top.value = 1, bottom.value = -1, topography.value = -1 }
        fields.u = { top.value = 0.1, bottom.flux = '-1e-3 * u * abs(u)', topography.flux = '-1e-3 * u * abs(u)' }
        time = { dt = 1000, steps = 20 }";
    for (floor, depth) in [(None, 12.0), (Some(("topography.bottom", "-8")), 8.0)] {
        let mut simulation =
            build(&with(case(&water_column(12, rest)), floor.as_slice()), backend, Precision::F64);
        assert!(simulation.take_warnings().iter().all(|warning| !warning.contains("unstable")));
        simulation.run().unwrap();
        let [c, u] = ["c", "u"].map(|name| simulation.field(name).unwrap());
        let exact = at_points(&c, |_, _, z| if z > -depth { 1.0 + 2.0 * z / depth } else { 0.0 });
        assert!(largest_difference(c.values(), &exact) < 1e-12);
        let u = &u.values()[12 - depth as usize..];
        assert_relative_eq!(u[1] - u[0], 1e-3 * u[0] * u[0], max_relative = 1e-8);
    }
}

/// The rate at which a unit diffusivity damps the gravest mode of 16 cells of a metre.
fn decay_rate() -> f64 {
    (2.0 * (std::f64::consts::PI / 32.0).sin()).powi(2)
}

fn gravest_mode(diffusivity: &str, time: &str) -> Case {
    case(&water_column(
        16,
        &format!(
            "closure = [{{ kind = 'laplacian', implicit = true, diffusivity = '{diffusivity}' }}]
        fields.c.initial = 'cos(pi * z / 16) / cos(pi / 32)'
        time = {time}"
        ),
    ))
}

fn it_is_of_first_order_with_a_coefficient_of_time(backend: Backend) {
    let exact = (-decay_rate() * (30.0 + 30.0 * 30.0 / 20.0)).exp();
    let [coarse, fine] = [0.2, 0.1].map(|dt| {
        end_values(
            &gravest_mode("1 + t / 10", &format!("{{ stop = 30, dt = {dt} }}")),
            backend,
            "c",
        )[15]
            - exact
    });
    assert_relative_eq!(coarse / fine, 2.0, max_relative = 0.01);
}

fn a_symmetric_problem_stays_symmetric(backend: Backend) {
    let rest = "closure = [{ kind = 'laplacian', implicit = true, diffusivity = '0.1 + abs(ddz(c)) + (z + 20)^2 / 100' }]
        fields.c = { initial = 'exp(-(z + 20)^2 / 9)', top.value = 2, bottom.value = 2 }
        time = { dt = 5, steps = 5 }";
    let c = end_values(&case(&water_column(40, rest)), backend, "c");
    assert!(largest_difference(&c, &c.iter().rev().copied().collect::<Vec<_>>()) < 1e-14);
}

fn the_adaptive_step_follows_it_but_is_not_held_to_it(backend: Backend) {
    for (diffusivity, stop) in [("1", "30"), ("t > 1e5", "100030")] {
        let c =
            end_values(&gravest_mode(diffusivity, &format!("{{ stop = {stop} }}")), backend, "c");
        assert_relative_eq!(c[15], (-30.0 * decay_rate()).exp(), epsilon = 0.005);
    }
    let steps = run(&gravest_mode("1", "{ stop = '1 day' }"), backend, Precision::F64).steps();
    assert!(steps < 200, "{steps}");
}

/// Without entrainment, the mixed layer's buoyancy is that of the water at its base, h = √(2Bt)/N.
fn convective_adjustment_mixes_the_background_too(backend: Backend) {
    for (key, at_top) in [("initial", 0.0), ("background", -0.5e-5)] {
        let rest = format!(
            "physics.buoyancy = 'b'
            closure = [{{ kind = 'laplacian', directions = 'vertical', implicit = true, acts_on = 'total', diffusivity = 'if(ddz(total(b)) < 0, 100, 0)' }}]
            fields.b = {{ {key} = '1e-5 * z', top.flux = 1e-8 }}
            time.stop = 200000"
        );
        let b = end_values(&case(&water_column(40, &rest)), backend, "b");
        assert_relative_eq!(b[39] + at_top, -1e-5 * 20.0, max_relative = 0.02);
    }
}

#[test]
fn what_cannot_be_implicit_is_refused() {
    let rest = "closure = [{ kind = 'laplacian', implicit = true, diffusivity = 1 }]\nfields.c.top.value = 1\ntime.stop = 1";
    for (changes, message) in [
        (&[("closure.0.directions", "horizontal")][..], "only mixing along z can be implicit"),
        (&[("closure.0.kind", "biharmonic")], "implicit"),
        (&[("closure", "[{ kind = 'k_epsilon', implicit = false }]")], "always implicit"),
        (&[("closure", "[{ kind = 'k_epsilon' }, { kind = 'k_epsilon' }]")], "only one"),
        (
            &[("closure", "[{ kind = 'k_epsilon' }]"), ("parameters.epsilon", "1")],
            "a field of the closure",
        ),
        (
            &[
                ("define.lost", "boundary_total(c, 'top')"),
                ("output.s", "{ every = 1, fields = ['lost'] }"),
            ],
            "cannot count",
        ),
    ] {
        let refusal = refusal(&with(case(&water_column(4, rest)), changes));
        assert!(refusal.contains(message), "{refusal}");
    }
}
