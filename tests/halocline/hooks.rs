//! Tendencies that a program adds with its own code, and what becomes of their faults.

use std::path::Path;
use std::process::Command;

use halocline::{Backend, Case, ErrorKind, Hook, Simulation};

use crate::support::*;

on_both_backends!(
    a_hook_does_what_the_same_formula_does,
    a_refused_access_names_the_hook_and_loses_nothing
);

fn channel() -> Case {
    eady(&[
        ("grid.size", "[37, 9, 6]"),
        ("grid.topology", "['periodic', 'bounded', 'bounded']"),
        ("parameters.noise", "0.05"),
        ("fields.Z.initial", "rand()"),
        ("fields.b.forcing", "1e-10 * Z"),
        ("time", "{ dt = 100, steps = 12 }"),
        ("output.snapshots", "{ every_steps = 2, fields = ['Z', 'pressure'] }"),
        ("checkpoint.every_steps", "5"),
    ])
}

fn a_hook_does_what_the_same_formula_does(backend: Backend) {
    let formulas = [
        (
            "fields.Z.forcing",
            "1e-4 * (ddx(Z) * dx - integral_from_top(Z) / H) + 1e-7 * (x + y * sin(t / 300) + z)",
        ),
        ("fields.b.forcing", "1e-10 * Z - 1e-4 * b"),
        ("fields.w.forcing", "-1e-3 * w + 1e-9 * x * t / 1e3"),
    ];
    let cuda = r#"
        // Halocline's own names are free to use.
        constexpr double Z = 1e-4, H = 100;
        void tendency(Column column) {
          double above = 0;
          for (int k = column.levels() - 1; k >= 0; --k) {
            const double layer = column.get("Z", k) * column.dz(k);
            const double step = (column.neighbour("Z", 1, 0, k) - column.neighbour("Z", -38, 0, k)) / 2;
            const double place = column.x() + column.y() * sin(column.time() / 300) + column.z(k);
            column.add("Z", k, Z * (step - (above + layer / 2) / H) + 1e-7 * place);
            above += layer;
          }
        }"#;
    let shading = Hook::new("shading", cuda, |column| {
        let mut above = 0.0;
        for k in (0..column.levels()).rev() {
            let layer = column.get("Z", k) * column.dz(k);
            let step = (column.neighbour("Z", 1, 0, k) - column.neighbour("Z", -38, 0, k)) / 2.0;
            let place = column.x() + column.y() * (column.time() / 300.0).sin() + column.z(k);
            column.add("Z", k, 1e-4 * (step - (above + layer / 2.0) / 100.0) + 1e-7 * place);
            above += layer;
        }
    });
    let cuda = r#"
        void tendency(Column& column) {
          for (int k = 0; k <= column.levels(); ++k) {
            column.add("w", k, -1e-3 * column.get("w", k) + 1e-12 * column.x() * column.time());
            if (k < column.levels()) column.add("b", k, -1e-4 * column.get("b", k));
          }
        }"#;
    let damping = Hook::new("damping", cuda, |column| {
        for k in 0..=column.levels() {
            column.add("w", k, -1e-3 * column.get("w", k) + 1e-12 * column.x() * column.time());
            if k < column.levels() {
                column.add("b", k, -1e-4 * column.get("b", k));
            }
        }
    });
    let hooks = [shading.reads(["Z"]).writes(["Z"]), damping.reads(["b", "w"]).writes(["w", "b"])];
    for (precision, epsilon) in PRECISIONS {
        let builder = Simulation::builder(&channel()).backend(backend).precision(precision);
        let mut hooked = hooks
            .iter()
            .cloned()
            .fold(builder, |builder, hook| builder.hook(hook))
            .build()
            .unwrap();
        hooked.run().unwrap();
        let mut expected = run(&with(channel(), &formulas), backend, precision);
        for name in ["u", "w", "b", "Z", "pressure"] {
            let error = relative_error(&values(&mut hooked, name), &values(&mut expected, name));
            assert!(error < 200.0 * epsilon, "{name} in {precision}: {error:e}");
        }
    }
}

/// It does its harm from the 8th step on.
fn faulty(fault: &str) -> Hook {
    let (statement, twin): (&str, fn(&mut halocline::Column)) = match fault {
        "past the end" => (r#"column.add("Z", column.levels(), 1)"#, |column| {
            column.add("Z", column.levels(), 1.0)
        }),
        "undeclared" => (r#"column.add("b", 0, 1)"#, |column| column.add("b", 0, 1.0)),
        "through a wall" => (r#"column.add("Z", 0, column.neighbour("u", 0, -1, 0))"#, |column| {
            column.add("Z", 0, column.neighbour("u", 0, -1, 0));
        }),
        "misspelt" => (r#"column.add("Z", 0, column.get("z", 0))"#, |column| {
            column.add("Z", 0, column.get("z", 0))
        }),
        _ => ("*(volatile double*)16 = 1", |_| unreachable!("safe Rust has no wild pointer")),
    };
    let cuda = format!("void tendency(Column column) {{ if (column.time() > 700) {statement}; }}");
    let later = move |column: &mut halocline::Column| {
        if column.time() > 700.0 {
            twin(column);
        }
    };
    Hook::new("grazing", &cuda, later).reads(["u"]).writes(["Z"])
}

/// Runs this test again in a process of its own, since a fault can ruin a GPU's context.
fn plant(fault: &str, backend: Backend, debug: bool, test: &str, folder: &Path) -> Finished {
    let mut child = Command::new(std::env::current_exe().unwrap());
    child.args(["--include-ignored", "--nocapture", "--exact", test]).current_dir(folder);
    let settings = [
        ("FAULT", fault),
        ("BACKEND", backend_flag(backend)),
        ("DEBUG", if debug { "1" } else { "" }),
    ];
    finish(child.envs(settings.map(|(name, value)| (format!("HALOCLINE_TEST_{name}"), value))))
}

/// In such a process, does as a program would.
fn suffer_any_planted_fault() {
    let [fault, backend, debug] =
        ["FAULT", "BACKEND", "DEBUG"].map(|name| std::env::var(format!("HALOCLINE_TEST_{name}")));
    let Ok(fault) = fault else { return };
    let backend =
        if backend.unwrap() == backend_flag(Backend::Gpu) { Backend::Gpu } else { Backend::Cpu };
    let builder = Simulation::builder(&channel()).backend(backend).debug_gpu(debug.unwrap() == "1");
    let error = builder
        .hook(faulty(&fault))
        .output(".")
        .build()
        .and_then(|mut simulation| simulation.run())
        .unwrap_err();
    eprintln!("error: {error}");
    std::process::exit(if error.kind() == ErrorKind::Gpu { 4 } else { 2 });
}

/// The records are the first of a sound run, and the checkpoint leads to the rest.
fn assert_nothing_is_lost(folder: &Path, backend: Backend) {
    let sound = Hook::new("grazing", "void tendency(Column) {}", |_| {}).writes(["Z"]);
    let finish_in = |folder: &Path| {
        let builder = Simulation::builder(&channel()).backend(backend).hook(sound.clone());
        let mut simulation = builder.output(folder).resume(true).build().unwrap();
        let resumed_at = simulation.steps();
        simulation.run().unwrap();
        (resumed_at, read_variable(&folder.join("snapshots.nc"), "Z"))
    };
    let (left, (_, unbroken)) = (
        read_variable(&folder.join("snapshots.nc"), "Z"),
        finish_in(tempfile::tempdir().unwrap().path()),
    );
    let cells = 37 * 9 * 6;
    assert!(
        left.len() >= 3 * cells
            && left.len() <= 4 * cells
            && relative_error(&left, &unbroken[..left.len()]) < 1e-6
    );
    let (resumed_at, resumed) = finish_in(folder);
    assert!(resumed_at == 5 && relative_error(&resumed, &unbroken) < 1e-6);
}

fn a_refused_access_names_the_hook_and_loses_nothing(backend: Backend) {
    suffer_any_planted_fault();
    let test = "hooks::a_refused_access_names_the_hook_and_loses_nothing::cpu";
    for (fault, expected) in [
        ("past the end", &["wrote to `Z` at (", ", 6), outside its 37 × 9 × 6 points"][..]),
        ("undeclared", &["wrote to `b`, which it does not declare", r#".writes(["b"])"#]),
        ("through a wall", &["read `u` at (", ", -1, 0), outside"]),
        ("misspelt", &["read a field that the case does not have"]),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let finished = plant(fault, backend, false, test, folder.path());
        println!("{}", finished.stderr);
        finished.assert_failed(2, &[&["the hook `grazing` was refused"], expected].concat());
        assert_nothing_is_lost(folder.path(), backend);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_explains_a_wild_pointer_in_a_hook() {
    suffer_any_planted_fault();
    for (debug, expected) in [
        (false, &["launched since the last good point: ", "hook grazing", "--debug-gpu"][..]),
        (true, &["GPU fault in `hook grazing`"]),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let finished = plant(
            "wild",
            Backend::Gpu,
            debug,
            "hooks::gpu_explains_a_wild_pointer_in_a_hook",
            folder.path(),
        );
        println!("{}", finished.stderr);
        finished.assert_failed(4, &[&["illegal memory access"], expected].concat());
        assert!(finished.stderr.lines().count() <= 3);
        assert_nothing_is_lost(folder.path(), Backend::Gpu);
    }
}

#[test]
fn a_hook_must_declare_fields_of_the_case() {
    let hook = || Hook::new("grazing", "", |_| {});
    for (hooks, expected) in [
        (vec![hook().reads(["b"])], "declares no field that it writes"),
        (vec![hook().writes(["z"])], "did you mean `Z`"),
        (vec![hook().writes(["b"]), hook().writes(["Z"])], "has the name of another"),
    ] {
        let builder = hooks
            .into_iter()
            .fold(Simulation::builder(&channel()), |builder, hook| builder.hook(hook));
        let error = builder.build().unwrap_err();
        assert!(
            error.kind() == ErrorKind::Input && error.to_string().contains(expected),
            "{error}"
        );
    }
}
