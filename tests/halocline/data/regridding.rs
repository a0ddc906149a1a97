//! Starting from another grid.

use halocline::Simulation;

use super::*;

on_both_backends!(
    a_finer_grid_gets_no_divergence_and_the_same_inventory,
    finer_topography_stays_at_rest
);

const CASE: &str = "
grid = { size = [6, 4, 5], x = [0, 60], y = [-20, 20], z = [-50, 0], topology = ['periodic', 'bounded', 'bounded'] }
time = { dt = 1, steps = 0 }
fields.T = {}
checkpoint = {}
output.state = { every_steps = 1, precision = 'f64' }
";
/// A checkpoint, and an output file.
const SOURCES: [&str; 2] = ["coarse/checkpoints/step_0000000000.h5", "coarse/state.nc"];
const FINER: (&str, &str) = ("grid.size", "[15, 7, 12]");

/// A folder in which the case has been run with these settings, and that run.
fn spun_up(settings: &[(&str, &str)]) -> (Folder, Simulation) {
    let folder = Folder::new(CASE);
    let builder = Simulation::builder(&folder.case(settings)).backend(Backend::Cpu);
    let mut simulation = builder.output(folder.path().join("coarse")).build().unwrap();
    simulation.run().unwrap();
    (folder, simulation)
}

fn continued(folder: &Folder, source: &str, settings: &[(&str, &str)]) -> Case {
    ["u", "v", "w", "T"].iter().fold(folder.case(settings), |case, name| {
        let initial = format!(
            "{{ file = {:?}, variable = '{name}', interpolate = true }}",
            folder.path().join(source)
        );
        case.set(&format!("fields.{name}.initial"), initial).unwrap()
    })
}

#[test]
fn a_constant_stays_constant_at_seams_and_walls() {
    let (folder, _) = spun_up(&[("fields.T.initial", "0.1"), ("fields.u.initial", "0.3")]);
    for source in SOURCES {
        let mut fine = build(&continued(&folder, source, &[FINER]), Backend::Cpu, Precision::F64);
        assert_eq!(values(&mut fine, "T"), [0.1; 15 * 7 * 12]);
        assert_eq!(values(&mut fine, "u"), [0.3; 15 * 7 * 12]);
    }
}

#[test]
fn a_linear_field_is_exact_from_a_box_a_slice_or_a_column() {
    for (size, per_y) in
        [("[6, 4, 5]", 2.0), ("[1, 4, 5]", 2.0), ("[6, 1, 5]", 0.0), ("[1, 1, 5]", 0.0)]
    {
        let linear = format!("1 + {per_y} * y + 3 * z");
        let (folder, _) = spun_up(&[
            ("grid.size", size),
            ("fields.T.initial", &linear),
            ("fields.u.initial", &linear),
        ]);
        let stretched = "{ size = [15, 7, 12], x = [0, 60], y = [-20, 20], z_faces = '-50 * (1 - s)^2', topology = ['periodic', 'bounded', 'bounded'] }";
        for source in SOURCES {
            let mut fine = build(
                &continued(&folder, source, &[("grid", stretched)]),
                Backend::Cpu,
                Precision::F64,
            );
            for field in ["T", "u"].map(|name| fine.field(name).unwrap()) {
                assert_close(
                    field.values(),
                    &at_points(&field, |_, y, z| 1.0 + per_y * y + 3.0 * z),
                );
            }
        }
    }
}

fn a_finer_grid_gets_no_divergence_and_the_same_inventory(backend: Backend) {
    let wave = "sin(2 * pi * x / 60) * cos(pi * z / 50) + 0.01 * randn()";
    let (folder, mut coarse) =
        spun_up(&[("fields.T.initial", "randn() + z"), ("fields.u.initial", wave)]);
    let mean = |values: Vec<f64>| [values.iter().sum::<f64>() / values.len() as f64];
    for source in SOURCES {
        let case = continued(&folder, source, &[FINER, ("output.state.fields", "['divergence']")]);
        let mut fine = build(&case, backend, Precision::F64);
        assert!(largest(values(&mut fine, "divergence")) < 1e-14);
        assert_close(&mean(values(&mut fine, "T")), &mean(values(&mut coarse, "T")));
        let [fine, coarse] = [&mut fine, &mut coarse].map(|run| largest(values(run, "w")));
        assert!((0.85..1.15).contains(&(fine / coarse)), "{fine} against {coarse}");
    }
}

/// The finer grid has water where the coarse one had rock.
fn finer_topography_stays_at_rest(backend: Backend) {
    let setting = [
        ("topography.bottom", "-52 + 35 * exp(-((x - 30)^2 + y^2) / 200)"),
        ("physics.buoyancy", "1e-3 * T"),
        ("fields.T.initial", "10 + 5 * exp(z / 20)"),
    ];
    let (folder, mut coarse) = spun_up(&setting);
    let wet = |run: &mut Simulation| {
        let cells = values(run, "T").into_iter().zip(values(run, "fluid"));
        Vec::from_iter(cells.filter(|cell| cell.1 == 1.0).map(|cell| cell.0))
    };
    let range = wet(&mut coarse)
        .into_iter()
        .fold([f64::MAX, f64::MIN], |[least, most], value| [least.min(value), most.max(value)]);
    for source in SOURCES {
        let case =
            continued(&folder, source, &[&setting[..], &[FINER, ("time.steps", "5")]].concat());
        let mut fine = run(&case, backend, Precision::F64);
        assert!(
            wet(&mut fine)
                .iter()
                .all(|value| (range[0] - 1e-12..=range[1] + 1e-12).contains(value))
        );
        assert!(largest(values(&mut fine, "w")) < 1e-14);
    }
}

#[test]
fn another_background_keeps_the_total_or_is_named() {
    let (folder, _) = spun_up(&[
        ("parameters.N2", "3"),
        ("fields.T", "{ initial = 'y', background = 'N2 * z' }"),
    ]);
    for source in SOURCES {
        let case = continued(
            &folder,
            source,
            &[FINER, ("parameters.N2", "1"), ("fields.T.background", "N2 * z")],
        );
        let fine = build(&case, Backend::Cpu, Precision::F64).field("T").unwrap();
        assert_close(fine.values(), &at_points(&fine, |_, y, z| y + 2.0 * z));
        let tilted = refusal(&with(case, &[("fields.T.background", "x")]));
        assert!(
            tilted.contains(
                "was saved with the background `N2 * z`, but the case has the background `x`"
            ),
            "{tilted}"
        );

        let initial = format!("fields.T.initial={{ file = '{source}', variable = 'T' }}");
        let warnings = |more: &[&str]| folder.check(&[&[&*initial], more].concat()).stderr;
        assert!(warnings(&[]).contains("but the case has no background"));
        assert!(
            warnings(&["parameters.N2=1", "fields.T.background=N2 * z"])
                .contains("with other parameters")
        );
        assert_eq!(warnings(&["fields.T.background=3 * z"]), "");
    }
}

#[test]
fn another_grid_is_never_taken_silently() {
    let (folder, _) = spun_up(&[]);
    for source in SOURCES {
        let initial = format!("{{ file = './{source}', variable = 'T' }}");
        folder.assert_refused(&[("fields.T.initial", &initial), FINER], "set interpolate = true");
        for other in ["grid.z=[-100, 0]", "grid.x=[0, 90]"] {
            let warnings = folder.check(&[&format!("fields.T.initial={initial}"), other]).stderr;
            assert!(warnings.contains("unless you set interpolate = true"), "{warnings}");
        }
        let deeper = refusal(&continued(&folder, source, &[("grid.z", "[-100, 0]")]));
        assert!(deeper.contains("does not cover the grid"), "{deeper}");
    }
}

#[test]
fn a_regional_model_s_field_comes_in_degrees_and_with_land() {
    let folder = Folder::new(
        "grid = { size = [4, 3, 5], x = [0, 4e4], y = [0, 3e4], z = [-50, 0], origin = { longitude = 10, latitude = -60 } }
        time = { dt = 1, steps = 0 }
        fields.T.initial = { file = 'model.nc', variable = 'thetao', interpolate = true }",
    );
    let (depths, latitudes, longitudes) =
        ([0.5, 20.0, 60.0, 900.0], [-59.0, -60.5], [9.0, 10.3, 11.0, 12.0]);
    let write = |coast: f64| {
        let water = tabulated([&depths, &latitudes, &longitudes], |depth, north, east| {
            if east > coast || depth > 100.0 { f64::NAN } else { east + 2.0 * north - depth / 10.0 }
        });
        let file = folder.netcdf("model.nc").axis("depth", &depths, "m").axis(
            "latitude",
            &latitudes,
            "degrees_north",
        );
        file.axis("longitude", &longitudes, "degrees_east").variable(
            "thetao",
            &["depth", "latitude", "longitude"],
            &water,
            &[],
        );
    };
    let degree = 6371e3_f64.to_radians();
    for coast in [11.0, 10.3] {
        write(coast);
        let field = build(&folder.case(&[]), Backend::Cpu, Precision::F64).field("T").unwrap();
        let expected = |x: f64, y: f64, z: f64| {
            coast.min(10.0 + 2.0 * x / degree) + 2.0 * (y / degree - 60.0) + z / 10.0
        };
        assert_close(field.values(), &at_points(&field, expected));
    }
    folder.assert_refused(&[("grid.origin.longitude", "40")], "does not cover the grid");
}
