//! One process that drives several devices, from a program and from the command.

use halocline::{Backend, Case, Column, ErrorKind, Every, Hook, Precision, Simulation};

use super::{on_devices, succeed};
use crate::support::*;

on_both_backends!(
    hooks_callbacks_and_edits_match_one_device,
    a_hook_that_is_refused_in_one_slab_ends_the_run,
    a_blow_up_in_one_slab_gives_one_message,
    slots_grow_as_particles_arrive,
    bench_scales_strongly_and_weakly,
);

fn slope() -> Case {
    eady(&[
        ("grid.size", "[9, 6, 18]"),
        ("grid.topology", "['periodic', 'bounded', 'bounded']"),
        ("parameters.noise", "0.05"),
        ("fields.u.background", "0"),
        ("fields.c.initial", "rand()"),
        ("time", "{ dt = 100, steps = 6 }"),
        ("pressure.tolerance", "0"),
        ("output.snapshots.fields", "['pressure', 'vorticity_x']"),
    ])
}

/// Each level reads its mirror image in the column, which lies in another slab.
fn mirror() -> Hook {
    let cuda = r#"void tendency(Column column) {
          for (int k = 0, n = column.levels(); k < n; ++k) {
            column.add("c", k, 1e-3 * column.neighbour("c", 1, 0, n - 1 - k) + 1e-4 * column.is_fluid(n - 1 - k));
            column.add("w", k + 1, 1e-3 * (column.get("w", n - k) + column.neighbour("v", 0, 1, n - 1 - k)));
          }
        }"#;
    let twin = |column: &mut Column| {
        let n = column.levels();
        for k in 0..n {
            let fluid = f64::from(column.is_fluid(n - 1 - k));
            column.add("c", k, 1e-3 * column.neighbour("c", 1, 0, n - 1 - k) + 1e-4 * fluid);
            column.add(
                "w",
                k + 1,
                1e-3 * (column.get("w", n - k) + column.neighbour("v", 0, 1, n - 1 - k)),
            );
        }
    };
    Hook::new("mirror", cuda, twin).reads(["v", "w", "c"]).writes(["w", "c"])
}

fn hooks_callbacks_and_edits_match_one_device(backend: Backend) {
    for case in [slope(), with(slope(), &[("topography.bottom", "-H + 0.05 * y")])] {
        let results = |parts: usize| {
            let builder = Simulation::builder(&case).backend(backend).devices(vec![0; parts]);
            let mut simulation = builder.hook(mirror()).build().unwrap();
            let edit = |simulation: &mut Simulation| {
                let mut reversed = values(simulation, "u");
                reversed.reverse();
                Ok(simulation.set_field("u", &reversed)?)
            };
            simulation.add_callback(Every::Steps(2), edit).unwrap();
            simulation.run().unwrap();
            assert_eq!(simulation.hardware().starts_with(&format!("{parts} ranks")), parts > 1);
            ["u", "w", "c", "pressure", "vorticity_x"].map(|name| {
                // The solid holds NaN.
                values(&mut simulation, name)
                    .into_iter()
                    .filter(|value| !value.is_nan())
                    .collect::<Vec<_>>()
            })
        };
        let whole = results(1);
        for parts in 2..=4 {
            for (split, whole) in results(parts).iter().zip(&whole) {
                assert!(relative_error(split, whole) < 1e-12, "{parts} parts");
            }
        }
    }
}

fn a_hook_that_is_refused_in_one_slab_ends_the_run(backend: Backend) {
    let cuda =
        r#"void tendency(Column column) { if (column.time() > 250) column.add("b", 0, 1); }"#;
    let twin = |column: &mut Column| {
        if column.time() > 250.0 {
            column.add("b", 0, 1.0);
        }
    };
    let builder = Simulation::builder(&slope()).backend(backend).devices([0; 3]);
    let error = builder
        .hook(Hook::new("late", cuda, twin).writes(["c"]))
        .build()
        .unwrap()
        .run()
        .unwrap_err();
    assert!(
        error.kind() == ErrorKind::Input && error.to_string().starts_with("the hook `late`"),
        "{error}"
    );
}

#[test]
fn a_panic_on_one_rank_is_an_error_and_leaves_none_waiting() {
    for doomed in 0..40 {
        let calls = std::sync::atomic::AtomicUsize::new(0);
        let twin = move |_: &mut Column| {
            assert_ne!(
                calls.fetch_add(1, std::sync::atomic::Ordering::Relaxed),
                29 * doomed,
                "planted"
            );
        };
        let builder = Simulation::builder(&slope()).backend(Backend::Cpu).devices([0; 3]);
        let mut simulation =
            builder.hook(Hook::new("doomed", "", twin).writes(["c"])).build().unwrap();
        assert!(simulation.run().unwrap_err().to_string().contains("planted"));
    }
}

fn a_blow_up_in_one_slab_gives_one_message(backend: Backend) {
    let folder = tempfile::tempdir().unwrap();
    let forcing = "--set=fields.c.forcing=if(z > -5 and t > 1150, sqrt(-1 - c^2), 0)";
    let run = [
        "run",
        "eady",
        "--set=grid.size=[8,8,19]",
        "--set=time={ dt = 60, steps = 50 }",
        forcing,
        "--overwrite",
        backend_flag(backend),
    ];
    let alone = halocline(folder.path(), &run);
    alone.assert_failed(3, &["`c` is not finite"]);
    on_devices(3, folder.path(), &run).assert_failed(3, &[alone.stderr.trim()]);
}

#[test]
fn bad_lists_are_refused_and_touch_nothing() {
    let folder = tempfile::tempdir().unwrap();
    for (flags, status, message) in [
        (&["--devices=0,,1"][..], 2, "numbers as in 0,1,2,3"),
        (&["--devices=0,1", "--device=1"], 2, "cannot be used with"),
        (&["--devices=0,0,0,0,0"], 2, "use at most 4"),
        (&["--devices=0,999"], 4, "error: "),
    ] {
        let run = [&["run", "eady", "--set=grid.size=[8,8,19]"], flags].concat();
        halocline(folder.path(), &run).assert_failed(status, &[message]);
    }
    assert!(files(folder.path()).is_empty());
    let error = Simulation::builder(&slope()).devices([]).build().unwrap_err();
    assert!(error.to_string().contains("is empty"));
    let builder = Simulation::builder(&slope()).backend(Backend::Cpu).precision(Precision::F32);
    assert!(builder.all_devices().build().unwrap().hardware().starts_with("cpu"));
}

#[test]
fn check_counts_the_ranks_that_share_a_gpu() {
    let folder = tempfile::tempdir().unwrap();
    let bytes = |devices: &str| {
        let check = [
            "check",
            "benchmark",
            "--set=grid.size=[64,64,512]",
            "--backend=cpu",
            "--json",
            "--devices",
            devices,
        ];
        halocline(folder.path(), &check).json()["gpu_memory_bytes"].as_f64().unwrap()
    };
    let [one, two, three] = ["0,1,2,3", "0,0,1,1", "0,0,0,1"].map(bytes);
    assert!(one < bytes("0,1") && two - one == three - two);
    // A quarter of the cells, at 100 bytes or so.
    assert!((90.0..170.0).contains(&((two - one) / (64.0 * 64.0 * 128.0))), "{}", two - one);
}

#[test]
fn the_memory_of_particles_falls_with_the_ranks() {
    let folder = tempfile::tempdir().unwrap();
    let bytes = |count: usize, devices: &str| {
        let set =
            format!("--set=particles.p={{ count = {count}, x = 0, y = 0, z = '-100 * rand()' }}");
        let check = [
            "check",
            "eady",
            "--set=grid.size=[8,8,64]",
            &set,
            "--backend=cpu",
            "--json",
            "--devices",
            devices,
        ];
        halocline(folder.path(), &check).json()["gpu_memory_bytes"].as_f64().unwrap()
    };
    let [two, eight] =
        ["0,1", "0,1,2,3,4,5,6,7"].map(|devices| bytes(80_000, devices) - bytes(16, devices));
    assert!((two / eight - 4.0).abs() < 0.01, "{two} and {eight}");
}

/// A cloud sinks from the top slab to the lowest, through steps that are taken again.
fn slots_grow_as_particles_arrive(backend: Backend) {
    let text = "grid = { size = [3, 2, 16], x = [0, 3], y = [0, 2], z = [-16, 0] }
        closure = [{ kind = 'laplacian', diffusivity.dye = '0.5 * (1 + tanh(10 * (clock - 9)))' }]
        fields = { clock.forcing = 1, dye = {} }
        time.stop = 16
        particles.p = { count = 700, x = 1, y = 1, z = '-3 * rand()', sinking = 1, diffusivity = 0.1, deposit.dye = 'x' }";
    let results = |parts: usize| {
        let builder = Simulation::builder(&case(text)).backend(backend);
        let mut simulation = builder.devices(vec![0; parts]).build().unwrap();
        simulation.run().unwrap();
        [simulation.particles("p", "z").unwrap(), values(&mut simulation, "dye")]
    };
    let [heights, dye] = results(1);
    assert!(heights.iter().all(|z| *z < -8.0));
    for [split_heights, split_dye] in [2, 4].map(results) {
        assert!(
            relative_error(&split_heights, &heights) < 1e-12
                && relative_error(&split_dye, &dye) < 1e-12
        );
    }
}

fn bench_scales_strongly_and_weakly(backend: Backend) {
    let folder = tempfile::tempdir().unwrap();
    let bench = ["bench", backend_flag(backend), "--size=16x8x12", "--json"];
    let report = succeed(on_devices, 3, folder.path(), &bench).json();
    let runs = report["runs"].as_array().unwrap();
    let outline: Vec<_> = runs
        .iter()
        .map(|run| format!("{} {} {}", run["scaling"], run["ranks"], run["size"][2]))
        .collect();
    assert_eq!(
        outline.join(", ").replace('"', ""),
        "strong 1 12, strong 2 12, strong 3 12, weak 2 24, weak 3 36"
    );
    assert!(runs[0]["messages_per_step"].is_null());
    assert_eq!(runs[2]["synchronisations_per_step"], 7.0);
    let figure = std::fs::read_to_string(folder.path().join("bench/scaling.svg")).unwrap();
    assert!(figure.contains("weak, 16x8x12") && figure.contains("strong, 16x8x12"));
}

/// Each slab is large enough for its last two stages to be launched in strips.
#[test]
#[ignore = "needs a GPU"]
fn gpu_slabs_in_strips_match_one_device() {
    let changes = [("grid.size", "[512, 512, 256]"), ("time.steps", "2")];
    let case = with(Case::example("benchmark").unwrap(), &changes);
    let [whole, split] = [1, 2].map(|parts| {
        let builder = Simulation::builder(&case).backend(Backend::Gpu).devices(vec![0; parts]);
        let mut simulation = builder.build().unwrap();
        simulation.run().unwrap();
        values(&mut simulation, "w")
    });
    assert!(relative_error(&split, &whole) < 1e-12);
}
