//! Backgrounds that change in time or are mixed, and flows with no advection.

use halocline::{Backend, Precision};

use crate::support::*;

on_both_backends!(
    a_tide_in_the_background_carries_a_tracer,
    a_closure_on_the_total_mixes_as_if_there_were_no_background,
    without_advection_a_current_carries_nothing,
);

const CURRENT: &str = r#"
    grid = { size = [32, 1, 8], x = [0, "2 * pi"], y = [0, 1], z = [-1, 0] }
    fields.c.initial = "sin(x)"
    time = { dt = 0.02, stop = 2 }
"#;

fn a_tide_in_the_background_carries_a_tracer(backend: Backend) {
    let case =
        with(case(CURRENT), &[("fields.u.background", "cos(t)"), ("physics.advection", "upwind5")]);
    let c = run(&case, backend, Precision::F64).field("c").unwrap();
    let exact = at_points(&c, |x, _, _| (x - 2.0_f64.sin()).sin());
    assert!(largest_difference(c.values(), &exact) < 1e-5);
}

fn a_closure_on_the_total_mixes_as_if_there_were_no_background(backend: Backend) {
    let profile = "exp(3 * z)";
    let mixed = |changes: &[(&str, &str)]| {
        let closure = ("closure", "[{ kind = 'laplacian', diffusivity = 0.1, acts_on = 'total' }]");
        let case =
            with(case(CURRENT), &[&[closure, ("fields.c.top.value", "2")], changes].concat());
        run(&case, backend, Precision::F64).field("c").unwrap()
    };
    let departure = mixed(&[("fields.c.background", profile)]);
    let background = at_points(&departure, |_, _, z| (3.0 * z).exp());
    let total: Vec<f64> =
        departure.values().iter().zip(background).map(|(c, more)| c + more).collect();
    let whole = mixed(&[("fields.c.initial", &format!("sin(x) + {profile}"))]);
    assert!(largest_difference(&total, whole.values()) < 1e-13);
}

fn without_advection_a_current_carries_nothing(backend: Backend) {
    let case = with(case(CURRENT), &[("fields.u.initial", "10"), ("physics.advection", "none")]);
    let [before, after] =
        [build, run].map(|make| values(&mut make(&case, backend, Precision::F64), "c"));
    assert_eq!(after, before);
}
