//! Von Neumann analysis of RK3 with the solver's own stencils.

use std::f64::consts::PI;

use num_complex::Complex64;

use super::*;
use crate::advection::{Stencil, TAPS, WenoEpsilon, each_tap};
use crate::case::Case;
use crate::real::Fma;

/// The most that a step multiplies any mode by, given each one's eigenvalue times the step.
fn amplification(modes: impl IntoIterator<Item = Complex64>) -> f64 {
    let factor = |z: Complex64| (1.0 + z + z * z / 2.0 + z * z * z / 6.0).norm();
    modes.into_iter().map(factor).fold(0.0, f64::max)
}

fn is_stable(modes: impl IntoIterator<Item = Complex64>) -> bool {
    amplification(modes) < 1.0 + 1e-12
}

/// The eigenvalues of advection at one cell a second, for `count` wavenumbers around the circle.
fn eigenvalues(stencil: Stencil, count: u32) -> Vec<Complex64> {
    // So small a value leaves WENO its ideal weights.
    let (small, epsilon) = (1e-9, WenoEpsilon::<f64>::new(Some(1.0)));
    let weight = |tap| {
        let impulse = each_tap(|other| if other == tap { small } else { 0.0 });
        stencil.apply(impulse, true, epsilon, Fma(false)) / small
    };
    let eigenvalue = |angle: f64| {
        let wave = |tap: usize| Complex64::cis(angle * (tap as f64 - (TAPS / 2) as f64));
        let on_low_face: Complex64 = (0..TAPS).map(|tap| weight(tap) * wave(tap)).sum();
        on_low_face * (1.0 - Complex64::cis(angle))
    };
    (0..count).map(|n| eigenvalue(2.0 * PI * f64::from(n) / f64::from(count))).collect()
}

fn interior(scheme: Scheme) -> Stencil {
    scheme.value_stencil(usize::MAX)
}

#[test]
fn the_region_reaches_as_far_as_is_stated() {
    let directions = (0..=90).map(|degrees| -Complex64::cis(f64::from(degrees).to_radians()));
    assert!(is_stable(directions.map(|direction| STABLE_PHASE * direction)));
    assert!(!is_stable([Complex64::new(0.0, STABLE_PHASE + 0.001)]));
    assert!(is_stable([(-STABLE_DECAY).into()]) && !is_stable([(-STABLE_DECAY - 0.001).into()]));
}

#[test]
fn each_scheme_is_stable_up_to_its_limit_and_no_further() {
    for (name, scheme) in Scheme::NAMES {
        let modes = eigenvalues(interior(scheme), 720);
        let is_stable_at = |cfl: f64| is_stable(modes.iter().map(|mode| cfl * mode));
        let limit = scheme.stable_cfl();
        assert!(is_stable_at(limit) && !is_stable_at(limit + 0.01), "{name}");
        assert!(scheme.default_cfl() <= 0.8 * limit, "{name}");
    }
}

#[test]
fn the_stencils_near_a_wall_are_stable_at_the_default() {
    for (name, scheme) in Scheme::NAMES {
        for distance in 1..scheme.reach() {
            let modes = eigenvalues(scheme.value_stencil(distance), 720);
            assert!(is_stable(modes.iter().map(|mode| scheme.default_cfl() * mode)), "{name}");
        }
    }
}

#[test]
fn the_limit_holds_for_the_sum_over_axes() {
    for (name, scheme) in Scheme::NAMES {
        let modes = eigenvalues(interior(scheme), 90);
        for share in [0.1, 0.3, 0.5] {
            let sums = (modes.iter())
                .flat_map(|x| modes.iter().map(move |y| share * x + (1.0 - share) * y));
            assert!(is_stable(sums.map(|sum| scheme.stable_cfl() * sum)), "{name}");
        }
    }
}

/// The adaptive step when a tracer's advection, waves, diffusion and stiffness have these rates.
fn step_for(scheme: &str, cfl: f64, [advection, wave, diffusion, stiffness]: [f64; 4]) -> f64 {
    let text = format!(
        "grid = {{ size = [4, 1, 4], x = [0, 4], y = [0, 1], z = [0, 4e6] }}
        physics = {{ advection = '{scheme}', buoyancy = 'b' }}
        closure = [{{ kind = 'laplacian', directions = 'horizontal', diffusivity = '{diffusion} / 4' }}]
        fields.b.forcing = '-b'
        time = {{ cfl = {cfl}, steps = 1 }}"
    );
    let plan = Case::from_toml(&text).unwrap().plan().unwrap();
    let rate = |kind: &StabilityRate| match kind {
        StabilityRate::Stiffness(_) => stiffness,
        _ => 0.0,
    };
    let reductions = Reductions {
        advection_rate: advection,
        buoyancy_gradient: wave * wave,
        max_rates: plan.model.routines.stability_rates.iter().map(rate).collect(),
        ..Reductions::default()
    };
    StepControl::new(&plan.model, plan.timing.stepping).limit(&reductions).dt
}

#[test]
fn the_step_is_stable_when_several_limits_bind_at_once() {
    let i = Complex64::I;
    for (name, scheme) in Scheme::NAMES {
        let modes = eigenvalues(interior(scheme), 120);
        for cfl in [scheme.default_cfl(), scheme.stable_cfl()] {
            for mix in 0..27 {
                let [wave, diffusion, stiffness] =
                    [1, 3, 9].map(|digit| [0.0, 0.4, 1.5][mix / digit % 3]);
                let dt = step_for(name, cfl, [1.0, wave, diffusion, stiffness]);
                // Forcing may damp, or oscillate, or both.
                let others = [-i, -Complex64::ONE, i * Complex64::cis(PI / 4.0), i]
                    .into_iter()
                    .flat_map(|forcing| [-wave, wave].map(|wave| i * wave + stiffness * forcing))
                    .flat_map(|sum| [sum, sum - diffusion / 2.0, sum - diffusion]);
                let sums = others.flat_map(|other| modes.iter().map(move |mode| mode + other));
                assert!(is_stable(sums.map(|sum| dt * sum)), "{name} at {cfl}, mix {mix}");
            }
        }
    }
}

#[test]
fn a_rate_that_acts_alone_has_its_own_limit() {
    for (rates, expected) in [
        ([1.0, 0.0, 0.0, 0.0], 1.2),
        ([0.0, 1.0, 0.0, 0.0], MAX_PHASE_PER_STEP),
        ([0.0, 0.0, 1.0, 0.0], MAX_DIFFUSION_PER_STEP),
        ([0.0, 0.0, 0.0, 1.0], MAX_DECAY_PER_STEP),
        // Slow rates fit into what advection leaves of the region.
        ([1.0, 0.05, 0.05, 0.05], 1.2),
    ] {
        approx::assert_relative_eq!(step_for("weno5", 1.2, rates), expected, max_relative = 1e-9);
    }
}
