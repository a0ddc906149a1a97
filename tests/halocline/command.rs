//! The commands, as users call them.

use halocline::Backend;

use crate::support::*;

on_both_backends!(
    run_writes_what_check_predicts,
    a_nan_stops_the_run_with_status_3,
    doctor_passes_its_self_tests,
    bench_measures_what_it_is_asked_to,
);

const SMALL: [&str; 3] = ["eady", "--set=grid.size=[16,12,8]", "--set=time.stop=2 days"];

fn run_writes_what_check_predicts(backend: Backend) {
    let folder = tempfile::tempdir().unwrap();
    let call = |more: &[&str]| {
        halocline(folder.path(), &[more, &SMALL, &[backend_flag(backend)]].concat())
    };
    let report = call(&["check", "--json"]).json();
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    assert!(call(&["check"]).stdout.contains("16 × 12 × 8 = 1,536 cells"));

    let finished = call(&["run"]);
    assert_eq!((finished.status, finished.stderr.as_str()), (0, ""));
    for part in ["100%  t = 2 days, step ", "CFL", "ms a step", "left", "Wrote eady/snapshots.nc"] {
        assert!(finished.stdout.contains(part), "{}", finished.stdout);
    }
    assert!(!finished.stdout.contains(['\x1b', '\r']) && finished.stdout.lines().count() < 20);
    let path = folder.path().join("eady/snapshots.nc");
    assert_eq!(read_variable(&path, "time"), [0.0, 86_400.0, 172_800.0]);
    assert_eq!(report["outputs"][0]["records"], 3);
    let stored: usize = ["vorticity_z", "u", "v", "w", "b"]
        .iter()
        .map(|name| 4 * read_variable(&path, name).len())
        .sum();
    assert_eq!(report["disk_bytes"], stored);
}

#[test]
fn check_gives_the_first_step_and_counts_past_32_bits() {
    let folder = tempfile::tempdir().unwrap();
    let check = |more: &[&str]| {
        halocline(folder.path(), &[&["check", "eady", "--json"], more].concat()).json()
    };
    let calm = check(&["--set=parameters.noise=0", "--set=time.cfl=0.5"]);
    assert!((195.0..=198.0).contains(&calm["first_dt"].as_f64().unwrap()));
    assert_eq!(calm["first_dt_limited_by"], "advection");
    let waves = check(&[
        "--set=parameters.noise=0",
        "--set=parameters.shear=0",
        "--set=parameters.N2=1e-4",
    ]);
    // The steepest resolved wave has k = 1/Δx and m = π/H, and may turn by 0.5.
    let frequency = 0.01 * 0.256 / f64::hypot(0.256, std::f64::consts::PI / 100.0);
    let first_dt = waves["first_dt"].as_f64().unwrap();
    approx::assert_relative_eq!(first_dt, 0.5 / frequency, max_relative = 1e-4);
    assert_eq!(check(&["--set=grid.size=[1536,1536,1536]"])["cells"], 3_623_878_656_u64);
}

#[test]
fn existing_output_is_kept_unless_overwrite_is_given_with_a_good_case() {
    let folder = tempfile::tempdir().unwrap();
    let run = |more: &[&str]| {
        halocline(folder.path(), &[&["run", "--quiet", "--output=out"], &SMALL[..], more].concat())
    };
    let path = folder.path().join("out/snapshots.nc");
    assert_eq!(run(&[]).stdout, "");
    std::fs::write(folder.path().join("out/notes.txt"), "mine").unwrap();
    let first = std::fs::read(&path).unwrap();
    run(&[]).assert_failed(2, &["already exists", "--overwrite"]);
    run(&["--overwrite", "--set=fields.b.initial=log(z)"]).assert_failed(2, &["NaN"]);
    let from_itself = "--set=fields.b.initial={ file = 'out/snapshots.nc', variable = 'b' }";
    run(&["--overwrite", from_itself]).assert_failed(2, &["holds the initial state"]);
    assert!(std::fs::read(&path).unwrap() == first);
    assert_eq!(run(&["--overwrite", "--set=time.stop=1 day"]).status, 0);
    assert_eq!(read_variable(&path, "time").len(), 2);
    assert!(folder.path().join("out/notes.txt").exists());
}

fn a_nan_stops_the_run_with_status_3(backend: Backend) {
    let folder = tempfile::tempdir().unwrap();
    let unstable =
        ["--set=time={ dt = 1e5, steps = 1000 }", "--set=output={}", backend_flag(backend)];
    halocline(folder.path(), &[&["run"], &SMALL[..2], &unstable].concat()).assert_failed(
        3,
        &["warning: time.dt may be unstable", "blew up", "`u` is not finite in cell"],
    );
}

#[test]
fn without_a_gpu_auto_says_why_and_gpu_never_falls_back() {
    let folder = tempfile::tempdir().unwrap();
    let hidden = |arguments: &[&str]| {
        finish(command(folder.path(), arguments).env("CUDA_VISIBLE_DEVICES", "-1"))
    };
    hidden(&["run", "eady", "--backend=gpu"]).assert_failed(4, &["NVIDIA driver"]);
    hidden(&["compare", "eady"]).assert_failed(4, &["NVIDIA driver"]);
    hidden(&["doctor", "--backend=gpu"]).assert_failed(4, &["NVIDIA driver"]);
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    let auto = hidden(&[&["run", "--threads=2"], &SMALL[..]].concat());
    assert!(
        auto.status == 0 && auto.stdout.contains("on cpu, 2 threads, because"),
        "{}",
        auto.stdout
    );
}

fn doctor_passes_its_self_tests(backend: Backend) {
    let folder = tempfile::tempdir().unwrap();
    let report = halocline(folder.path(), &["doctor", "--json", backend_flag(backend)]).json();
    let passed = |item: &str| {
        report.as_array().unwrap().iter().any(|row| row["item"] == item && row["ok"] == true)
    };
    assert!(passed("CPU self-test"));
    assert_eq!(passed("GPU self-test"), backend == Backend::Gpu);
}

#[test]
fn every_listed_example_prints_a_valid_case() {
    let folder = tempfile::tempdir().unwrap();
    let list = halocline(folder.path(), &["example", "--json"]).json();
    assert_eq!(list[0]["name"], "eady");
    for example in list.as_array().unwrap() {
        let text = halocline(folder.path(), &["example", example["name"].as_str().unwrap()]).stdout;
        // As Notepad would save it.
        std::fs::write(
            folder.path().join("printed.toml"),
            format!("\u{feff}{}", text.replace('\n', "\r\n")),
        )
        .unwrap();
        let whole = ["--set=grid={size=[1,1,4],x=[0,1],y=[0,1],z=[-9,0]}", "--set=time.stop=1"];
        let mut missing = if example["kind"] == "fragment" { whole.to_vec() } else { Vec::new() };
        if example["name"] == "sugar_kelp" {
            missing.extend([
                "--set=particles.kelp.x=0",
                "--set=particles.kelp.y=0",
                "--set=particles.kelp.z=0",
            ]);
        }
        assert_eq!(
            halocline(folder.path(), &[&["check", "printed.toml"], &missing[..]].concat()).status,
            0
        );
    }
    halocline(folder.path(), &["example", "edy"]).assert_failed(2, &["did you mean `eady`"]);
}

fn bench_measures_what_it_is_asked_to(backend: Backend) {
    let folder = tempfile::tempdir().unwrap();
    let bench = |more: &[&str]| {
        halocline(folder.path(), &[&["bench", backend_flag(backend)], more].concat())
    };
    let sweep = ["--size=8,24x16x8", "--scheme=upwind3", "--precision=f32", "--tracers=3"];
    let report = bench(&[&sweep[..], &["--json"]].concat()).json();
    let runs = report["runs"].as_array().unwrap();
    assert_eq!(runs.len(), 2);
    assert_eq!(
        (&runs[1]["size"], &runs[1]["tracers"]),
        (&serde_json::json!([24, 16, 8]), &serde_json::json!(3))
    );
    // The third tracer needs a second kernel.
    assert_eq!(runs[1]["kernel_ms_per_step"]["tendency_1"].is_f64(), backend == Backend::Gpu);
    let svg = std::fs::read_to_string(folder.path().join("bench/scaling.svg")).unwrap();
    assert!(
        svg.contains("f32 upwind3, 3 tracers")
            && svg.contains(report["hardware"].as_str().unwrap())
    );
    bench(&sweep).assert_failed(2, &["bench.json already exists"]);
    bench(&["--size=16384", "--overwrite"]).assert_failed(2, &["is free"]);
}
