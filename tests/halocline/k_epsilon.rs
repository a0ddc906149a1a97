//! The k-ε closure. `halocline validate` holds it to the laws of three boundary layers.

use approx::assert_relative_eq;
use halocline::{Backend, Case, Every, Precision};

use crate::support::*;

on_both_backends!(
    it_starts_from_calm_and_stays_positive,
    it_converges_as_the_step_falls,
    cooling_carries_heat_upward_and_entrains,
    it_feels_sunlight_and_the_flux_of_salt,
    it_finds_its_walls_wherever_they_are,
);

fn stratified(changes: &[(&str, &str)]) -> Case {
    let rest = "physics.buoyancy = '2e-3 * T - 8e-3 * S'
        closure = [{ kind = 'k_epsilon' }]
        fields.T.initial = '20 + z / 100'
        fields.S.initial = 35
        time.stop = '6 hours'";
    with(case(&water_column(40, rest)), changes)
}

fn profile(changes: &[(&str, &str)], backend: Backend, name: &str) -> Vec<f64> {
    values(&mut run(&stratified(changes), backend, Precision::F64), name)
}

fn it_starts_from_calm_and_stays_positive(backend: Backend) {
    assert!(largest(profile(&[], backend, "tke")) < 1e-9);
    let storm = [
        ("fields.u.top.flux", "-1e-3 * (t > 1 hour and t < 2 hours)"),
        ("fields.T.top.flux", "1e-4 * sin(t / hour)"),
        ("physics.coriolis", "1e-4"),
    ];
    for (precision, _) in PRECISIONS {
        let mut simulation = build(&stratified(&storm), backend, precision);
        let check = |simulation: &mut halocline::Simulation| {
            for name in ["tke", "epsilon"]
                .into_iter()
                .filter(|_| simulation.steps() > 0)
                .collect::<Vec<_>>()
            {
                assert!(
                    values(simulation, name).iter().all(|value| (1e-30..0.1).contains(value)),
                    "{name}"
                );
            }
            Ok(())
        };
        simulation.add_callback(Every::Steps(5), check).unwrap();
        simulation.run().unwrap();
        assert_eq!(simulation.take_warnings(), [""; 0]);
    }
}

fn it_converges_as_the_step_falls(backend: Backend) {
    let temperature = |stepping| {
        profile(&[("fields.u.top.flux", "-1e-4"), ("time.stop", "3 hours"), stepping], backend, "T")
    };
    let finest = temperature(("time.dt", "1"));
    let [coarse, fine, adaptive] = [("time.dt", "40"), ("time.dt", "10"), ("time.cfl", "0.8")]
        .map(|stepping| largest_difference(&temperature(stepping), &finest));
    // The surface has cooled by a tenth of a degree.
    assert!(fine < 0.4 * coarse && adaptive < 0.01, "{coarse}, {fine}, {adaptive}");
}

fn cooling_carries_heat_upward_and_entrains(backend: Backend) {
    let [start, cooled] = [("time.stop", "0"), ("fields.T.top.flux", "5e-5")]
        .map(|change| profile(&[change], backend, "T"));
    let lost_below = start.iter().zip(&cooled).scan(0.0, |lost, (start, cooled)| {
        *lost += start - cooled;
        Some(*lost / (5e-5 * 6.0 * 3600.0))
    });
    // These are the fluxes through each face, as shares of that at the surface.
    let fluxes: Vec<f64> = lost_below.collect();
    assert_relative_eq!(fluxes[39], 1.0, max_relative = 1e-9);
    assert!(fluxes[35] > 0.4 && fluxes.iter().any(|flux| *flux < -0.01), "{fluxes:?}");
}

fn it_feels_sunlight_and_the_flux_of_salt(backend: Backend) {
    let cooling = ("fields.T.top.flux", "2e-5");
    let cooled = profile(&[cooling], backend, "tke");
    let salted = profile(&[("fields.S.top.flux", "-5e-6")], backend, "tke");
    assert!(relative_error(&salted, &cooled) < 1e-3);
    let sunlit = profile(&[cooling, ("fields.T.forcing", "1e-4 * exp(z)")], backend, "tke");
    assert!(sunlit.iter().sum::<f64>() < 0.1 * cooled.iter().sum::<f64>());
}

fn it_finds_its_walls_wherever_they_are(backend: Backend) {
    let text = "closure = [{ kind = 'k_epsilon' }]
        fields.u = { forcing = 1e-5, top.value = 0, bottom.value = 0, topography.value = 0 }
        time = { dt = 20, steps = 200 }";
    let speeds = |cells, changes: &[(&str, &str)]| {
        values(
            &mut run(&with(case(&water_column(cells, text)), changes), backend, Precision::F64),
            "u",
        )
    };
    let expected = speeds(10, &[]);
    assert!(relative_error(&speeds(10, &[("grid.z", "[90, 100]")]), &expected) < 1e-12);
    let between_solids = speeds(15, &[("topography.solid", "z < -13 or z > -3")]);
    assert!(relative_error(&between_solids[2..12], &expected) < 1e-12);
}
