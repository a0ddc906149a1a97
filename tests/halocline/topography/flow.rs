//! What the solid does to the flow, to what it carries, and to what is written.

use halocline::{Backend, Case, Hook, Precision, Simulation};
use rayon::prelude::*;

use super::{hill, listing};
use crate::support::*;

on_both_backends!(
    a_level_floor_equals_the_shallower_box,
    closures_and_diagnostics_feel_a_level_floor_as_they_do_the_bottom,
    convection_stays_within_the_imposed_values,
    drag_acts_on_every_wet_face_of_a_staircase,
    a_nan_in_the_solid_changes_no_bit,
    what_sinks_leaves_through_the_solid_or_settles_on_it,
    particles_never_enter_the_solid,
    surface_drifters_stay_on_the_lid,
    output_is_of_the_fluid_alone,
    a_hook_sees_the_solid_and_adds_nothing_to_it,
);

const NAMES: [&str; 5] = ["u", "v", "w", "b", "c"];

/// Seven levels of fluid over two of solid, and the box of those seven.
fn floor_and_box(changes: &[(&str, &str)], conditions: &[(&str, &str, &str)]) -> [Case; 2] {
    let common = r#"
        physics = { coriolis = 0.3, buoyancy = "b" }
        pressure.tolerance = 0
        time = { dt = 0.1, steps = 4 }
        [fields]
        u = { initial = "sin(x + 3 * z) + cos(y * z)", top.flux = 0.01 }
        v = { initial = "cos(2 * x * z + y)", top.value = 0.2 }
        b = { initial = "0.1 * z + 0.1 * sin(x * y + z)", top.value = 0 }
        c.initial = "2 + sin(x * y * z)"
    "#;
    let grid = |levels, faces| {
        format!(
            "grid = {{ size = [8, 5, {levels}], x = [0, 8], y = [0, 5], z_faces = [{faces}-7, -5.5, -4, -3, -2, -1.2, -0.5, 0] }}"
        )
    };
    let floor = format!("{}\ntopography.bottom = -7", grid(9, "-10, -8, "));
    [(floor, "topography"), (grid(7, ""), "bottom")].map(|(head, side)| {
        let case = with(case(&format!("{head}\n{common}")), changes);
        let set = |case: Case, (field, kind, formula): &(&str, &str, &str)| {
            case.set(&format!("fields.{field}.{side}.{kind}"), formula).unwrap()
        };
        conditions.iter().fold(case, set)
    })
}

/// The values above the two solid levels.
fn wet(simulation: &mut Simulation, name: &str) -> Vec<f64> {
    values(simulation, name).split_off(2 * 8 * 5)
}

fn a_level_floor_equals_the_shallower_box(backend: Backend) {
    let laplacian = "{ kind = 'laplacian', viscosity = 0.02, diffusivity = '0.03 + 0.001 * z' }";
    let conditions = [
        ("u", "flux", "-0.1 * u * abs(v)"),
        ("v", "value", "0.1"),
        ("b", "gradient", "0.3"),
        ("c", "value", "1"),
    ];
    let closures = [laplacian, "{ kind = 'biharmonic', viscosity = 1e-3, diffusivity = 1e-3 }"];
    SCHEMES.par_iter().for_each(|scheme| {
        let closures = format!("[{}]", closures.join(", "));
        let cases =
            floor_and_box(&[("physics.advection", scheme), ("closure", &closures)], &conditions);
        let [mut floor, mut shallow] = cases.map(|case| run(&case, backend, Precision::F64));
        for name in NAMES {
            let error = relative_error(&wet(&mut floor, name), &values(&mut shallow, name));
            assert!(error < 1e-13, "{name} is off by {error:e} with {scheme}");
        }
    });
}

fn closures_and_diagnostics_feel_a_level_floor_as_they_do_the_bottom(backend: Backend) {
    let names =
        ["eddy_viscosity", "dissipation", "vorticity_y", "potential_vorticity", "stress", "heat"];
    let changes = [
        ("closure", "[{ kind = 'smagorinsky' }, { kind = 'laplacian', viscosity = 0.02 }]"),
        ("physics.stokes_drift.u", "0.1 * exp(z / 5)"),
        ("define", r#"{ stress = "diffusive_flux(u, 'z')", heat = "diffusive_flux(c, 'z')" }"#),
        ("output.all", &listing(&names)),
    ];
    let conditions = [
        ("u", "value", "0"),
        ("v", "value", "0.1"),
        ("b", "gradient", "0.03"),
        ("c", "flux", "0.1"),
    ];
    let [mut floor, mut shallow] =
        floor_and_box(&changes, &conditions).map(|case| run(&case, backend, Precision::F64));
    for name in [&NAMES[..], &names].concat() {
        let error = relative_error(&wet(&mut floor, name), &values(&mut shallow, name));
        assert!(error < 1e-12, "{name} is off by {error:e}");
    }
}

fn convection_stays_within_the_imposed_values(backend: Backend) {
    let case = hill(&[
        ("closure", "[{ kind = 'laplacian', viscosity = 0.1, diffusivity = 0.1 }]"),
        ("physics.advection", "upwind1"),
        ("fields.b", "{ initial = 1.5, top.value = 1, bottom.value = 2, topography.value = 2 }"),
        ("time.steps", "60"),
    ]);
    let mut simulation = run(&case, backend, Precision::F64);
    let cells = values(&mut simulation, "b").into_iter().zip(values(&mut simulation, "fluid"));
    let departure = largest(cells.map(|(b, fluid)| fluid * (b - 1.5)));
    assert!((0.2..0.5).contains(&departure), "{departure}");
}

/// The flow is along the steps, so only their drag changes it. They have 10 m of treads, and 6 m
/// of risers.
fn drag_acts_on_every_wet_face_of_a_staircase(backend: Backend) {
    let case = case(
        r#"
        grid = { size = [16, 1, 6], x = [0, 16], y = [0, 1], z = [0, 6] }
        topography.bottom = "3 - floor((abs(x - 8) + 1) / 2)"
        fields.v = { initial = 1, topography.flux = -0.01 }
        time = { dt = 1, steps = 1 }
        "#,
    );
    let momentum = |mut simulation: Simulation| values(&mut simulation, "v").iter().sum::<f64>();
    let [before, after] = [build, run].map(|make| momentum(make(&case, backend, Precision::F64)));
    assert!((before - after - 0.01 * (10.0 + 6.0)).abs() < 1e-13, "{before} to {after}");
}

fn a_nan_in_the_solid_changes_no_bit(backend: Backend) {
    let forcing = (
        "fields.c.forcing",
        "exp(-integral_from_top(c)) - horizontal_mean(c) + log(c + 1e-9) * 1e-3",
    );
    let clean = hill(&[
        forcing,
        ("fields.c.initial", "1 + rand()"),
        ("closure", "[{ kind = 'smagorinsky' }]"),
    ]);
    let expected = bits(&mut run(&clean, backend, Precision::F64), &NAMES);
    let soiled = with(clean, &[("fields.c.initial", "if(fluid, 1 + rand(), sqrt(z))")]);
    let mut simulation = build(&soiled, backend, Precision::F64);
    let cells = values(&mut simulation, "b").into_iter().zip(values(&mut simulation, "fluid"));
    let b: Vec<f64> = cells.map(|(b, fluid)| if fluid == 1.0 { b } else { f64::NAN }).collect();
    simulation.set_field("b", &b).unwrap();
    simulation.run().unwrap();
    assert_eq!(bits(&mut simulation, &NAMES), expected);
}

fn what_sinks_leaves_through_the_solid_or_settles_on_it(backend: Backend) {
    for is_open in ["true", "false"] {
        let changes = [
            ("fields.c.sinking", "1"),
            ("fields.c.open_bottom", is_open),
            ("output.all", &listing(&["lost"])),
        ];
        let [floor, shallow] = floor_and_box(&changes, &[]);
        let [mut floor, mut shallow] =
            [(floor, "topography"), (shallow, "bottom")].map(|(case, side)| {
                run(
                    &with(case, &[("define.lost", &format!("boundary_total(c, '{side}')"))]),
                    backend,
                    Precision::F64,
                )
            });
        assert!(relative_error(&wet(&mut floor, "c"), &values(&mut shallow, "c")) < 1e-13);
        let lost = values(&mut shallow, "lost");
        assert!(relative_error(&wet(&mut floor, "lost"), &lost) < 1e-13);
        assert_eq!(lost[0] < -0.1, is_open == "true");
    }
}

fn particles_never_enter_the_solid(backend: Backend) {
    let cloud = "{ count = 2000, x = '2 * rand()', y = '8 * rand()', z = '-9 * rand()' }";
    let case = hill(&[
        ("grid", "{ size = [16, 8, 10], x = [0, 16], y = [0, 8], z = [-10, 0] }"),
        ("topography.solid", "(abs(x - 11.5) < 0.4) * (z > -6)"),
        ("particles.cloud", cloud),
        ("fields.u.forcing", "0.1"),
        ("time", "{ cfl = 1.2, steps = 60 }"),
    ]);
    for (precision, _) in PRECISIONS {
        let mut simulation = build(&case, backend, precision);
        let (fluid, mut farthest) = (values(&mut simulation, "fluid"), 0.0);
        while !simulation.is_finished() {
            simulation.step().unwrap();
            let [x, y, z] =
                ["x", "y", "z"].map(|axis| simulation.particles("cloud", axis).unwrap());
            let cell = |n: usize| {
                ((z[n] + 10.0).min(9.5) as usize * 8 + y[n].rem_euclid(8.0) as usize) * 16
                    + x[n].rem_euclid(16.0) as usize
            };
            assert!((0..x.len()).all(|n| fluid[cell(n)] == 1.0));
            farthest = largest(x).max(farthest);
        }
        assert!(farthest > 12.0);
    }
}

fn surface_drifters_stay_on_the_lid(backend: Backend) {
    let case = hill(&[("particles.drifters", "{ x = [1, 5, 9], y = 2, z = 0 }")]);
    assert_eq!(run(&case, backend, Precision::F64).particles("drifters", "z").unwrap(), [0.0; 3]);
}

fn output_is_of_the_fluid_alone(backend: Backend) {
    let folder = tempfile::tempdir().unwrap();
    let case = hill(&[
        ("fields.c.initial", "3"),
        (
            "output.all",
            "{ every_steps = 1, fields = ['c', 'fluid', 'bottom_height'], precision = 'f64' }",
        ),
        (
            "output.means",
            "{ every_steps = 1, fields = ['c'], mean = ['x', 'z'], precision = 'f64' }",
        ),
        ("time.steps", "0"),
    ]);
    Simulation::builder(&case)
        .backend(backend)
        .output(folder.path())
        .build()
        .unwrap()
        .run()
        .unwrap();
    let read = |file: &str, name| read_variable(&folder.path().join(file), name);
    let [c, fluid, floor, faces] =
        ["c", "fluid", "bottom_height", "z_face"].map(|name| read("all.nc", name));
    assert!(
        fluid.contains(&0.0)
            && c.iter().zip(&fluid).all(|(c, fluid)| if *fluid == 1.0 {
                *c == 3.0
            } else {
                c.is_nan()
            })
    );
    assert!(largest_difference(&read("means.nc", "c"), &[3.0; 8]) < 1e-14);
    for column in 0..16 * 8 {
        let wet: f64 =
            (0..10).map(|k| fluid[k * 16 * 8 + column] * (faces[k + 1] - faces[k])).sum();
        assert!((floor[column] + wet).abs() < 1e-14);
    }
}

fn a_hook_sees_the_solid_and_adds_nothing_to_it(backend: Backend) {
    let cuda = r#"
        void tendency(Column column) {
          for (int k = 0; k < column.levels(); ++k) column.add("c", k, column.is_fluid(k) ? 1 : 100);
        }"#;
    let hook = Hook::new("source", cuda, |column| {
        (0..column.levels())
            .for_each(|k| column.add("c", k, if column.is_fluid(k) { 1.0 } else { 100.0 }));
    })
    .writes(["c"]);
    let case = hill(&[
        ("fields.c.initial", "0"),
        ("pressure.tolerance", "0"),
        ("time", "{ dt = 0.25, steps = 4 }"),
    ]);
    let mut simulation = Simulation::builder(&case).backend(backend).hook(hook).build().unwrap();
    simulation.run().unwrap();
    assert!(
        largest_difference(&values(&mut simulation, "c"), &values(&mut simulation, "fluid"))
            < 1e-13
    );
}
