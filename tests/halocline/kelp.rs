//! Sugar kelp, oxygen and carbon pools. `halocline validate kelp` checks their rates.

use halocline::{Backend, Case, Precision, Simulation};

use crate::support::*;

on_both_backends!(
    nitrogen_and_carbon_close_over_water_and_kelp,
    dense_kelp_never_overdraws_its_cell
);

/// A closed column of two cells of 1 m³, with a frond off the centre of each.
fn tank(fragments: &str, changes: &[(&str, &str)]) -> Case {
    let text = format!(
        "include = ['lobster', {fragments} 'sugar_kelp']
        fields = {{ DIC.top.flux = 0, sPOM.open_bottom = false, bPOM.open_bottom = false }}
        parameters = {{ lobster_sPOM_sinking = 0, lobster_bPOM_sinking = 0 }}
        particles.kelp = {{ x = 0.5, y = 0.5, z = [0, -1.1], advect = false }}
        time = {{ start = '60 days', stop = '61 days', max_dt = '30 minutes' }}
        define = {{ kelp_speed = 0.1, cut = 'clipped(NO3 + NH4 + DIC)' }}
        output.water = {{ fields = ['lobster_nitrogen', 'lobster_carbon', 'cut', 'lobster_light'], every = '1 day' }}"
    );
    with(case(&water_column(2, &text)), changes)
}

fn of(simulation: &mut Simulation, variable: &str) -> Vec<f64> {
    simulation.particles("kelp", variable).unwrap()
}

/// Runs a case, and requires that it keep its nitrogen and carbon without clipping.
fn run_conserving(case: &Case, fronds: f64, backend: Backend) -> Simulation {
    let case = with(case.clone(), &[("parameters.kelp_fronds", &fronds.to_string())]);
    let totals = |simulation: &mut Simulation| {
        [("lobster_nitrogen", "frond_N"), ("lobster_carbon", "frond_C")].map(|(water, kelp)| {
            let in_water: f64 = values(simulation, water).iter().sum();
            in_water + fronds * of(simulation, kelp).iter().sum::<f64>()
        })
    };
    let mut simulation = build(&case, backend, Precision::F64);
    let before = totals(&mut simulation);
    simulation.run().unwrap();
    for (after, before) in totals(&mut simulation).into_iter().zip(before) {
        assert!((after / before - 1.0).abs() < 1e-13, "{before} became {after}");
    }
    assert_eq!(largest(values(&mut simulation, "cut")), 0.0);
    simulation
}

fn nitrogen_and_carbon_close_over_water_and_kelp(backend: Backend) {
    // A large frond erodes fast.
    let changes =
        [("parameters.kelp_initial_area", "60"), ("parameters.kelp_exuded_N_per_C", "0.05")];
    for fragments in [
        "",
        "'lobster_oxygen',",
        "'lobster_variable_redfield',",
        "'lobster_variable_redfield', 'lobster_oxygen',",
    ] {
        let mut simulation = run_conserving(&tank(fragments, &changes), 0.1, backend);
        assert!(values(&mut simulation, "bPOM")[0] > 0.3);
    }
}

fn dense_kelp_never_overdraws_its_cell(backend: Backend) {
    let changes = [("fields.NO3.initial", "40"), ("time.stop", "60 days + 5 min")];
    let mut simulation = run_conserving(&tank("", &changes), 1e4, backend);
    let nitrate = values(&mut simulation, "NO3");
    assert!(nitrate.iter().all(|left| (0.0..1.0).contains(left)), "{nitrate:?}");
}

/// Runs a case, and gives the variables that its kelp has written.
fn written<const N: usize>(case: &Case, set: &str, names: [&str; N]) -> [Vec<f64>; N] {
    let folder = tempfile::tempdir().unwrap();
    let builder = Simulation::builder(case).backend(Backend::Cpu).output(folder.path());
    builder.build().unwrap().run().unwrap();
    names.map(|name| read_variable(&folder.path().join(format!("{set}.nc")), name))
}

#[test]
fn kelp_at_the_surface_has_the_surface_s_light_and_grows() {
    let changes = [
        ("define.lobster_surface_light", "80"),
        ("particles.kelp.sample", "['area', 'kelp_light']"),
        ("particles.kelp.every", "1 day"),
    ];
    let [light, area] = written(&tank("", &changes), "kelp", ["kelp_light", "area"]);
    assert!((light[0] - 80.0).abs() < 1e-12 && light[1] < 75.0, "{light:?}");
    assert!(area[0] == 5.0 && area[2] > 5.01, "{area:?}");
}

#[test]
fn a_starving_frond_keeps_its_reserve_above_zero_and_gives_off_no_ammonium() {
    let changes = [
        ("define.lobster_surface_light", "0"),
        ("define.lobster_temperature", "17"),
        ("parameters.kelp_initial_C", "0.012"),
        ("particles.kelp.sample", "['C_reserve', 'kelp_taken_NH4', 'kelp_growth']"),
        ("time", "{ stop = '6 days', max_dt = '2 hours' }"),
    ];
    let all = written(&tank("", &changes), "kelp", ["C_reserve", "kelp_taken_NH4", "kelp_growth"]);
    assert!(all.iter().flatten().all(|value| *value >= 0.0));
    assert!(*all[0].last().unwrap() < 1e-3);
}

#[test]
fn the_south_has_the_opposite_season_and_the_equator_none() {
    let season = |latitude: &str, start: &str| {
        let changes = [
            ("parameters.kelp_latitude", latitude),
            ("time", &format!("{{ start = '{start} days', dt = 1, steps = 0 }}")),
            ("particles.kelp.sample", "['kelp_season']"),
        ];
        written(&tank("", &changes), "kelp", ["kelp_season"])[0][0]
    };
    let found = [season("50", "76"), season("-40", "76"), season("0", "76")];
    assert!(largest_difference(&found, &[2.0, 0.3, 1.15]) < 1e-12, "{found:?}");
    // Four years are 1,461 days.
    assert!((season("50", "160") - season("50", "1621")).abs() < 2e-3);
}

#[test]
fn oxygen_comes_to_its_saturation_and_a_closed_cycle_makes_none() {
    let column = |rest: &str| {
        let text = format!(
            "include = 'lobster_oxygen' \n time = {{ stop = '2 days', max_dt = 1800 }} \n {rest}"
        );
        run(&case(&water_column(1, &text)), Backend::Cpu, Precision::F64)
    };
    let mut aired =
        column("fields.P.initial = 0 \n define = { lobster_temperature = 12, lobster_wind = 15 }");
    // TEOS-10 gives 270 mmol/m³.
    assert!((values(&mut aired, "O2")[0] / 270.0 - 1.0).abs() < 0.02);
    let mut closed = column("fields.P.initial = 1 \n fields.O2.top.flux = 0");
    let [oxygen, nitrate, ammonium] = ["O2", "NO3", "NH4"].map(|name| values(&mut closed, name)[0]);
    let made = 10.75 * (4.0 - nitrate) + 8.75 * (0.05 - ammonium);
    assert!(made > 1.0 && (oxygen - 250.0 - made).abs() < 1e-10, "{oxygen}, {made}");
}

#[test]
fn a_second_strain_has_parameters_of_its_own() {
    let text = "include = ['sugar_kelp', { fragment = 'sugar_kelp', rename.kelp = 'slow' }]
        parameters = { slow_small_growth = 0, slow_large_growth = 0 }
        particles = { kelp = { x = 0.5, y = 0.5, z = 0 }, slow = { x = 0.5, y = 0.5, z = 0 } }
        time = { stop = '6 hours', max_dt = 1800 }";
    let mut simulation = run(&case(&water_column(1, text)), Backend::Cpu, Precision::F64);
    assert!(of(&mut simulation, "area")[0] > 5.0);
    assert!(simulation.particles("slow", "area").unwrap()[0] < 5.0);
}
