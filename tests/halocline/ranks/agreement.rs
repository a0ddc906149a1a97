//! Several ranks write what one does.

use std::collections::BTreeMap;
use std::path::Path;

use halocline::Backend;
use rayon::prelude::*;

use super::{LAUNCHERS, on_devices, succeed};
use crate::support::{backend_flag, halocline, largest, largest_difference, records};

on_both_backends!(
    the_reference_cases_match_one_rank,
    every_example_matches_one_rank,
    all_that_crosses_between_slabs_matches_one_rank,
    topography_matches_one_rank,
    periodic_z_matches_one_rank,
    implicit_mixing_and_retaken_steps_match_one_rank,
    maps_and_fields_from_other_grids_match_one_rank,
    other_grids_and_precisions_match_one_rank,
    slabs_of_a_wide_basin_stay_joined,
    fused_steps_match_one_rank,
    particles_may_leap_over_slabs,
    a_random_walk_is_the_same_on_any_ranks,
    a_run_resumes_on_any_number_of_ranks,
    records_of_many_chunks_arrive_whole,
    budgets_and_reductions_match_one_rank,
);

const TOLERANCE: f64 = 1e-12;
const EVERYTHING: &str = include_str!("everything.toml");

/// Every variable of every output, and every array of the newest checkpoint that holds the state.
fn results(folder: &Path) -> BTreeMap<String, Vec<f64>> {
    fn arrays(group: &hdf5::Group, all: &mut BTreeMap<String, Vec<f64>>) {
        group.groups().unwrap().iter().for_each(|inner| arrays(inner, all));
        for array in group.datasets().unwrap() {
            // The solves that are remembered over topography have many equally good answers.
            let is_state = !array.name().ends_with("/file") && !array.name().contains("/pressure/");
            if is_state && (!array.dtype().unwrap().is::<u8>() || array.name().ends_with("/solid"))
            {
                all.insert(
                    format!("{} in the checkpoint", &array.name()[1..]),
                    array.read_raw().unwrap(),
                );
            }
        }
    }
    let numbers =
        |(name, bits): (_, Vec<u64>)| (name, bits.into_iter().map(f64::from_bits).collect());
    let mut all: BTreeMap<_, _> = records(folder).into_iter().map(numbers).collect();
    let checkpoints = folder.join("checkpoints").read_dir().into_iter().flatten();
    if let Some(newest) = checkpoints.map(|entry| entry.unwrap().path()).max() {
        arrays(&hdf5::File::open(newest).unwrap(), &mut all);
    }
    // The solid holds NaN.
    if all.contains_key("run-state/solid in the checkpoint") {
        all.values_mut().flatten().filter(|value| value.is_nan()).for_each(|value| *value = 0.0);
    }
    all
}

#[track_caller]
fn assert_alike(tested: &Path, reference: &Path, tolerance: f64) {
    let (found, expected) = (results(tested), results(reference));
    assert!(found.keys().eq(expected.keys()), "{:?} in {tested:?}", found.keys());
    // A component of the velocity may be nothing but round-off.
    let is_velocity =
        |name: &str| ["u in", "v in", "w in"].iter().any(|start| name.starts_with(start));
    let speed = largest(
        expected
            .iter()
            .filter(|(name, _)| is_velocity(name))
            .flat_map(|(_, values)| values.clone()),
    );
    let misses = expected.iter().filter_map(|(name, values)| {
        // A tracer's rounding error is the last digits of that tracer, and so has its scale.
        let whole = &expected[name.trim_start_matches("run-state/rounding/")];
        let scale = if is_velocity(name) { speed } else { largest(whole.clone()) };
        let difference = largest_difference(&found[name], values);
        (difference > tolerance * scale)
            .then(|| format!("{name} is off by {:e}", difference / scale))
    });
    assert_eq!(misses.collect::<Vec<_>>(), [""; 0], "in {tested:?}");
}

/// Runs a case alone, and on each count of ranks that it has the levels for. Gives how many did.
fn compare(backend: Backend, folder: &Path, case: &[&str], tolerance: f64) -> usize {
    let most = halocline(folder, &[&["check", "--json"], case].concat()).json()["most_ranks"]
        .as_u64()
        .unwrap();
    let run = [&["run", "--quiet", "--threads=1", backend_flag(backend)], case].concat();
    let alone = halocline(folder, &[&run[..], &["--output=1"]].concat());
    assert_eq!(alone.status, 0, "{}", alone.stderr);
    let counts = 2..=most.min(4) as usize;
    for ranks in counts.clone() {
        let split = succeed(
            on_devices,
            ranks,
            folder,
            &[&run[..], &[&format!("--output={ranks}")]].concat(),
        );
        assert_eq!(split.stderr, alone.stderr);
        assert_alike(&folder.join(ranks.to_string()), &folder.join("1"), tolerance);
    }
    // Processes give the very bits that threads do.
    for launch in LAUNCHERS[1..].iter().filter(|_| case[0] == "case.toml" && most >= 3) {
        succeed(*launch, 3, folder, &[&run[..], &["--output=processes"]].concat());
        assert_alike(&folder.join("processes"), &folder.join("3"), 0.0);
    }
    counts.count()
}

fn folder_with(name: &str, case: &str) -> tempfile::TempDir {
    let folder = tempfile::Builder::new().prefix(name).tempdir().unwrap();
    std::fs::write(folder.path().join("case.toml"), case).unwrap();
    folder
}

fn maps_and_fields_from_other_grids_match_one_rank(backend: Backend) {
    let case = [
        "case.toml",
        "--set=grid.size=[6,4,18]",
        "--set=fields.c.initial={ file = 'era.nc', variable = 'u10', interpolate = true }",
        "--set=fields.v.initial=integral_from_top(ddx(c) - 1e-6 * horizontal_mean(T))",
    ];
    assert_eq!(compare(backend, crate::data::maps::folder().path(), &case, TOLERANCE), 3);
}

fn budgets_and_reductions_match_one_rank(backend: Backend) {
    let case = "adjustable = ['rate']
        parameters.rate = 1e-3
        auxiliary.mask = 'x * z'
        grid = { size = [6, 5, 21], x = [0, 60], y = [0, 50], z = [-42, 0] }
        physics = { advection = 'weno5', buoyancy = 'b' }
        closure = [{ kind = 'amd' }]
        particles.p = { count = 21, x = 5, y = 5, z = '-2 * index', deposit.c = 1 }
        time = { dt = 1, steps = 4 }
        checkpoint.every_steps = 3
        define.h = 'column_integral(b) * rate * ddz(mask)'
        [fields]
        u.initial = '0.1 * randn()'
        w.initial = '0.1 * randn()'
        b.initial = '1e-3 * randn()'
        c = { initial = 'rand()', forcing = 'h' }
        [output]
        budget = { budget = ['tke', 'c'], every = 2, time_mean = true, mean = ['x'], precision = 'f64' }
        sorted = { fields = ['sorted_height', 'h'], every = 2, stride = [2, 1, 4], precision = 'f64' }
        least = { fields = ['c', 'w'], every = 2, min = ['y', 'z'], time_mean = true, precision = 'f64' }
        spectra = { fields = ['c', 'w'], every = 2, spectrum = ['x'], mean = ['z'], precision = 'f64' }";
    let periodic = [
        "--set=grid.topology=['periodic', 'periodic', 'periodic']",
        "--set=output.spectra={ fields = ['c'], every = 2, spectrum = ['z'], precision = 'f64' }",
    ];
    for more in [&[][..], &periodic] {
        let folder = folder_with("budgets", case);
        // What the time stepping adds is the small difference of large numbers.
        assert_eq!(compare(backend, folder.path(), &[&["case.toml"], more].concat(), 1e-9), 3);
    }
}

fn the_reference_cases_match_one_rank(backend: Backend) {
    let cases = Path::new("validation/oceananigans").canonicalize().unwrap().read_dir().unwrap();
    let cases: Vec<_> = cases.map(|entry| entry.unwrap()).collect();
    let splits = cases.par_iter().map(|entry| {
        let (folder, case) =
            (folder_with(entry.file_name().to_str().unwrap(), ""), entry.path().join("case.toml"));
        compare(
            backend,
            folder.path(),
            &[case.to_str().unwrap(), "--set=checkpoint.keep=1"],
            TOLERANCE,
        )
    });
    let splits: Vec<usize> = splits.collect();
    assert!(splits.len() == 35 && !splits.contains(&0) && splits.contains(&3), "{splits:?}");
}

fn every_example_matches_one_rank(backend: Backend) {
    let files = Path::new("examples").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let files: Vec<_> =
        files.filter(|path| path.extension().is_some_and(|ending| ending == "toml")).collect();
    assert!(files.len() >= 9);
    files.par_iter().for_each(|path| {
        let mut case: toml::Table = std::fs::read_to_string(path).unwrap().parse().unwrap();
        case.entry("output").or_insert(toml::toml!(all.every_steps = 1).into());
        let writers =
            case.iter_mut().filter(|(key, _)| ["output", "particles"].contains(&key.as_str()));
        for (_, output) in writers.flat_map(|(_, all)| all.as_table_mut().unwrap()) {
            let output = output.as_table_mut().unwrap();
            output.retain(|key, _| !["every", "window"].contains(&key));
            output.extend([("every_steps".into(), 5.into()), ("precision".into(), "f64".into())]);
        }
        let [nx, ny] = [0, 1]
            .map(|axis| if case["grid"]["size"][axis] == 1.into() { 1 } else { 13 - 3 * axis });
        // Over topography on wide cells, the pressure's rounding is felt as flow through the solid.
        let tolerance = if case.contains_key("topography") { 1e-11 } else { TOLERANCE };
        let size = format!("--set=grid.size=[{nx},{ny},25]");
        let folder = folder_with(path.file_stem().unwrap().to_str().unwrap(), &case.to_string());
        let case = [
            "case.toml",
            &size,
            "--set=time.steps=10",
            "--set=checkpoint.every_steps=10",
            "--set=pressure.tolerance=0",
        ];
        assert_eq!(compare(backend, folder.path(), &case, tolerance), 3);
    });
}

fn all_that_crosses_between_slabs_matches_one_rank(backend: Backend) {
    let folder = folder_with("everything", EVERYTHING);
    assert_eq!(compare(backend, folder.path(), &["case.toml"], TOLERANCE), 3);
    let found = results(&folder.path().join("4"));
    let moved = found.iter().find(|(name, _)| name.starts_with("run-state/moved")).unwrap().1;
    assert!(moved[0] > 0.0);
}

/// An overhang spans the slabs' joins, and the lowest slab of four has no solid.
fn topography_matches_one_rank(backend: Backend) {
    let folder = folder_with("topography", EVERYTHING);
    let solid = "--set=topography.solid=0.07 - (x - 1.7)^2 - (y - 1)^2 - (z + 0.35)^2";
    let drag = "--set=fields.v.topography.flux=-0.1 * v";
    let case = [
        "case.toml",
        solid,
        drag,
        "--set=checkpoint.keep=1",
        "--set=particles.grazers.x=1.2 * rand()",
        "--set=fields.u.background=0",
        "--set=pressure.tolerance=0",
    ];
    assert_eq!(compare(backend, folder.path(), &case, TOLERANCE), 3);
}

fn implicit_mixing_and_retaken_steps_match_one_rank(backend: Backend) {
    let case = r#"
        grid = { size = [7, 3, 26], x = [0, 700], y = [0, 300], z_faces = "-40 * (1 - s)^1.3" }
        topography.bottom = "-30 + 9 * sin(2 * pi * x / 700)"
        pressure.tolerance = 0
        physics = { advection = "upwind3", buoyancy = "b" }
        closure = [
            { kind = "k_epsilon" },
            { kind = "laplacian", directions = "horizontal", diffusivity.b = "1e3 * (1 + tanh(clock - 200))" },
        ]
        fields.u = { initial = 0.1, top.flux = -1e-4, topography.value = 0 }
        fields.b = { initial = "1e-5 * z", top.flux = 1e-8 }
        fields.clock.forcing = 1
        fields.tke.initial = 1e-5
        time.stop = 210
        checkpoint.keep = 1
        output.all = { fields = ["u", "w", "b", "tke", "epsilon", "pressure"], every = 210, precision = "f64" }
    "#;
    assert_eq!(compare(backend, folder_with("implicit", case).path(), &["case.toml"], 1e-9), 3);
}

fn periodic_z_matches_one_rank(backend: Backend) {
    let folder = folder_with("periodic", include_str!("../periodic_z.toml"));
    assert_eq!(compare(backend, folder.path(), &["case.toml"], TOLERANCE), 3);
}

fn other_grids_and_precisions_match_one_rank(backend: Backend) {
    let closed = "--set=grid.topology=['bounded', 'bounded', 'bounded']";
    let variants: [(&[&str], f64); 5] = [
        (&["--set=grid.size=[1,1,30]", "--set=time.dt=5e-4"], TOLERANCE),
        (&[closed, "--set=physics.advection=weno9", "--set=grid.size=[7,6,13]"], TOLERANCE),
        (
            &[
                "--set=physics.advection=centered2",
                "--set=grid.size=[1,9,70]",
                "--set=time.dt=5e-4",
            ],
            TOLERANCE,
        ),
        (&["--set=time={ cfl = 0.5, steps = 12 }", "--set=grid.size=[10,9,8]"], TOLERANCE),
        // Its cells are flat enough to be projected twice.
        (
            &[
                "--precision=f32",
                "--set=grid={ size = [10,9,11], x = [0, 12], y = [0, 9], z = [-1, 0], topology = ['periodic', 'bounded', 'bounded'] }",
            ],
            1e3 * f64::from(f32::EPSILON),
        ),
    ];
    variants.par_iter().for_each(|(changes, tolerance)| {
        let folder = folder_with("variant", EVERYTHING);
        assert!(
            compare(backend, folder.path(), &[&["case.toml"], *changes].concat(), *tolerance) > 0
        );
    });
}

/// On a GPU, these sizes take the fused solve, and all but the last two leave gradients to the tendencies.
fn fused_steps_match_one_rank(backend: Backend) {
    let output = "--set=output={ all = { every_steps = 2, fields = ['u', 'v', 'w', 'b', 'pressure'], precision = 'f64' } }";
    let variants: [&[&str]; 6] = [
        &[],
        &[
            "--set=grid={ size = [32,35,19], x = [0, 1e3], y = [0, 1e3], z = [-140, 0], topology = ['periodic', 'bounded', 'periodic'] }",
            "--set=fields.u.background=0",
        ],
        &["--set=grid.topology=['bounded', 'bounded', 'bounded']", "--set=fields.u.background=0"],
        &["--set=physics.advection=centered2", "--set=fields.c.initial=rand()"],
        &["--set=closure=[{ kind = 'smagorinsky' }]"],
        &[
            "--set=topography.bottom=-H + 0.05 * y",
            "--set=pressure.tolerance=0",
            "--set=checkpoint.keep=1",
        ],
    ];
    for changes in variants {
        let case =
            ["eady", "--set=grid.size=[32,35,19]", "--set=time={ dt = 100, steps = 2 }", output];
        assert_eq!(
            compare(
                backend,
                folder_with("fused", "").path(),
                &[&case, changes].concat(),
                TOLERANCE
            ),
            3
        );
    }
}

/// The pressure of a wave 10,000 depths long magnifies round-off. Unless all slabs share the same
/// error, a false w between them displaces b.
fn slabs_of_a_wide_basin_stay_joined(backend: Backend) {
    let case = r#"
        grid = { size = [12, 10, 17], x = [0, 1e6], y = [0, 1e6], z = [-100, 0] }
        physics = { advection = "centered2", buoyancy = "b" }
        fields.b.initial = "1e-5 * z + 1e-4 * randn()"
        time = { dt = 100, steps = 10 }
        output.all = { fields = ["b"], every_steps = 10, precision = "f64" }
    "#;
    // On a GPU, the second takes the fused solve.
    for size in ["--set=grid.size=[12,10,17]", "--set=grid.size=[32,32,17]"] {
        assert_eq!(
            compare(backend, folder_with("wide", case).path(), &["case.toml", size], TOLERANCE),
            3
        );
    }
}

fn a_random_walk_is_the_same_on_any_ranks(backend: Backend) {
    let case = r#"
        grid = { size = [4, 3, 16], x = [0, 1], y = [0, 1], z = [0, 1] }
        physics.advection = "centered2"
        topography.bottom = "0.6 * (x > 0.5)"
        fields.K.initial = "0.01 + 0.02 * z"
        time = { dt = 1, steps = 4 }
        [particles.a]
        count = 600
        x = "0.5 * rand()"
        y = 0.5
        z = "rand()"
        diffusivity = "K"
        sinking = 0.05
        release = "2 * rand()"
        at_bottom = "settle"
        every_steps = 1
    "#;
    let folder = folder_with("walking", case);
    assert_eq!(compare(backend, folder.path(), &["case.toml"], 0.0), 3);
}

fn particles_may_leap_over_slabs(backend: Backend) {
    let case = r#"
        grid = { size = [4, 3, 9], x = [0, 1], y = [0, 1], z = [0, 1] }
        physics.advection = "centered2"
        fields.w.background = "sin(pi * z) * if(x < 0.5, 1, -1)"
        time = { dt = 1.2, steps = 2 }
        particles.a = { count = 600, x = "rand()", y = 0.5, z = "rand()", state.s.rate = "z", every_steps = 1 }
    "#;
    let folder = folder_with("leaping", case);
    assert_eq!(compare(backend, folder.path(), &["case.toml"], 0.0), 3);
    let heights = &results(&folder.path().join("4"))["z in \"a.nc\""];
    assert!(largest_difference(&heights[..600], &heights[600..1200]) > 0.5);
}

fn a_run_resumes_on_any_number_of_ranks(backend: Backend) {
    let folder = folder_with("resumed", EVERYTHING);
    let run = |ranks, output: &str, steps: u32| {
        let launch = LAUNCHERS[steps as usize % LAUNCHERS.len()];
        let [output, steps] = [format!("--output={output}"), format!("--set=time.steps={steps}")];
        let flags =
            ["run", "case.toml", "--resume", "--debug-gpu", backend_flag(backend), &output, &steps];
        succeed(launch, ranks, folder.path(), &flags).stdout
    };
    run(1, "unbroken", 12);
    // The stops fall within the windows of the time means.
    for (ranks, steps) in [(3, 4), (2, 7), (1, 9), (4, 12)] {
        assert_eq!(
            run(ranks, "broken", steps).matches("Resuming at").count(),
            usize::from(steps > 4)
        );
    }
    assert_alike(&folder.path().join("broken"), &folder.path().join("unbroken"), TOLERANCE);

    // On as many ranks, the bits are the same, but for sums that run over both z and time.
    for (output, steps) in [("twice", 7), ("twice", 12), ("once", 12)] {
        run(3, output, steps);
    }
    let [mut twice, once] = ["twice", "once"].map(|name| results(&folder.path().join(name)));
    twice.retain(|name, values| {
        *values != once[name] && !name.contains("columns") && !name.contains("moved")
    });
    assert_eq!(twice.into_keys().collect::<Vec<_>>(), [""; 0]);
}

fn records_of_many_chunks_arrive_whole(backend: Backend) {
    let folder = folder_with("large", "");
    let output = "--set=output.all={ every_steps = 1, compress = true, precision = 'f64' }";
    let run = |ranks, name: &str, steps: &str| {
        let case = ["run", "benchmark", "--set=grid.size=[128,128,67]", output, "--resume"];
        succeed(
            LAUNCHERS[ranks % LAUNCHERS.len()],
            ranks,
            folder.path(),
            &[&case[..], &[backend_flag(backend), "--output", name, "--set", steps]].concat(),
        );
    };
    run(1, "alone", "time.steps=2");
    run(3, "split", "time.steps=1");
    run(2, "split", "time.steps=2");
    assert_alike(&folder.path().join("split"), &folder.path().join("alone"), TOLERANCE);
}
