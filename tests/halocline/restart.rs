//! Checkpoints, and going on from them.

use std::path::Path;

use halocline::{Backend, Case, ErrorKind, Precision, Simulation};

use crate::support::*;

on_both_backends!(
    r3_resuming_a_finished_run_changes_nothing,
    r5_a_resumed_run_has_the_bits_of_an_unbroken_one,
    r6_records_after_the_checkpoint_are_written_once,
    r7_time_means_go_on_across_a_restart,
    r8_a_changed_interval_takes_effect_at_once,
    a_checkpoint_of_format_1_resumes,
);

const CLOCKWORK: &str = "
grid = { size = [2, 2, 2], x = [0, 2], y = [0, 2], z = [-2, 0] }
parameters.rate = 1
fields.c.forcing = 'rate'
time = { dt = 0.1, stop = 10 }
output.all = { every = 1, fields = ['c'], mean = ['x', 'y', 'z'] }
checkpoint.every = 5
";

fn resume(case: &Case, backend: Backend, folder: &Path) -> halocline::Result<Simulation> {
    Simulation::builder(case).backend(backend).output(folder).resume(true).build()
}

/// Steps to `time`, and then stops without a checkpoint.
fn abandon_at(time: f64, case: &Case, backend: Backend, folder: &Path) {
    let mut simulation = resume(case, backend, folder).unwrap();
    while simulation.time() < time - 1e-9 {
        simulation.step().unwrap();
    }
}

fn finish_run(case: &Case, backend: Backend, folder: &Path) -> Simulation {
    let mut simulation = resume(case, backend, folder).unwrap();
    simulation.run().unwrap();
    simulation
}

fn checkpoints(folder: &Path) -> Vec<String> {
    let entries = folder.join("checkpoints").read_dir().unwrap();
    let mut names: Vec<_> =
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

fn whole_numbers(range: std::ops::RangeInclusive<u8>) -> Vec<f64> {
    range.map(f64::from).collect()
}

/// With checkpoints, and without.
fn r3_resuming_a_finished_run_changes_nothing(backend: Backend) {
    for text in [CLOCKWORK, &CLOCKWORK.replace("checkpoint.every = 5", "")] {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("clock.toml"), text).unwrap();
        let run = |more: &[&str]| {
            halocline(
                folder.path(),
                &[&["run", "clock.toml", backend_flag(backend)], more].concat(),
            )
        };
        assert_eq!(run(&[]).status, 0);
        let before = files(folder.path());
        let again = run(&["--resume"]);
        assert!(
            again.status == 0 && again.stdout.contains("has already ended"),
            "{}",
            again.stderr
        );
        run(&[]).assert_failed(2, &["already exists", "--resume"]);
        run(&["--resume", "--set=time.dt=0"]).assert_failed(2, &["above 0"]);
        let other = run(&["--resume", "--set=parameters.rate=2"]);
        assert!(other.stderr.contains("parameters.rate changed from 1 to 2"), "{}", other.stderr);
        assert_eq!(other.status, if text == CLOCKWORK { 0 } else { 2 });
        if text != CLOCKWORK {
            run(&["--resume", "--set=time.stop=11"]).assert_failed(2, &["left no checkpoint"]);
        }
        assert!(files(folder.path()) == before);
    }
}

fn r5_a_resumed_run_has_the_bits_of_an_unbroken_one(backend: Backend) {
    let means = "{ every = '5 hours', window = '4 hours', time_mean = true, fields = ['b', 'pressure'], precision = 'f64' }";
    let reactions = [
        ("include", "lobster"),
        ("fields.P.initial", "max(0, randn())"),
        ("define.lost", "clipped(lobster_nitrogen) + boundary_total(lobster_carbon, 'bottom')"),
        ("output.more", "{ every = '1 hour', fields = ['lost', 'P', 'DIC'], precision = 'f64' }"),
    ];
    let particles = "{ count = 3000, x = '1e3 * rand()', y = '1e3 * rand()', z = '-H * rand()', state.food.rate = 'P', deposit.P = '-P', sample = ['b'], every_steps = 9 }";
    let options: [(&[(&str, &str)], Precision); 8] = [
        (&[], Precision::F64),
        (&[("output.more", means)], Precision::F32),
        (&reactions, Precision::F64),
        (&[&reactions[..], &[("particles.kelp", particles)]].concat(), Precision::F32),
        (&[("fields.P.initial", "rand()"), ("particles.kelp", particles)], Precision::F64),
        (
            &[
                ("closure", "[{ kind = 'amd' }]"),
                ("grid.topology", "['bounded', 'bounded', 'bounded']"),
                ("fields.u.background", "0"),
            ],
            Precision::F64,
        ),
        (
            &[("fields.b.forcing", "1e-5 * (1e-6 * sin(t / hour) - horizontal_mean(b)) - b^3")],
            Precision::F64,
        ),
        (
            &[
                ("time", "{ dt = 333.3 }"),
                ("output.more", "{ every_steps = 7, time_mean = true, compress = true }"),
            ],
            Precision::F64,
        ),
    ];
    for (option, precision) in options {
        let common = [
            ("grid.size", "[12, 10, 6]"),
            ("time", "{ max_dt = 1500 }"),
            ("output.snapshots.every", "3 hours"),
            ("parameters.noise", "0.05"),
        ];
        let case = with(eady(&common), option);
        let (unbroken, broken) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let run_to = |steps: &str, case: &Case, folder: &Path| {
            let builder = Simulation::builder(&with(case.clone(), &[("time.steps", steps)]))
                .precision(precision);
            let mut simulation =
                builder.backend(backend).output(folder).resume(true).build().unwrap();
            simulation.run().unwrap();
            (simulation.time(), bits(&mut simulation, &["u", "v", "w", "b"]))
        };
        // Checkpoints that fall between steps must not move them.
        let checkpointed = with(case.clone(), &[("checkpoint.every", "10001")]);
        run_to("93", &checkpointed, broken.path());
        assert!(
            run_to("200", &checkpointed, broken.path()) == run_to("200", &case, unbroken.path()),
            "{option:?}"
        );
        assert!(records(broken.path()) == records(unbroken.path()), "{option:?}");
        assert_eq!(checkpoints(broken.path()).len(), 2);
    }
}

fn r6_records_after_the_checkpoint_are_written_once(backend: Backend) {
    let folder = tempfile::tempdir().unwrap();
    let read = |name| read_variable(&folder.path().join("all.nc"), name);
    abandon_at(7.5, &case(CLOCKWORK), backend, folder.path());
    assert_eq!(
        (read("time"), checkpoints(folder.path())),
        (whole_numbers(0..=7), vec!["step_0000000050.h5".into()])
    );
    // The records at 6 and 7 must be those of the new rate.
    finish_run(&with(case(CLOCKWORK), &[("parameters.rate", "2")]), backend, folder.path());
    assert_eq!(read("time"), whole_numbers(0..=10));
    assert_eq!(read("c"), [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 7.0, 9.0, 11.0, 13.0, 15.0]);
    let file = netcdf::open(folder.path().join("all.nc")).unwrap();
    let text = |name| format!("{:?}", file.attribute(name).unwrap().value().unwrap());
    assert!(
        text("history").contains("at t = 5 s, parameters.rate changed from 1 to 2"),
        "{}",
        text("history")
    );
    assert!(text("case").contains("rate = 2"));
}

fn r7_time_means_go_on_across_a_restart(backend: Backend) {
    let folder = tempfile::tempdir().unwrap();
    let case = with(case(CLOCKWORK), &[("output.all.time_mean", "true"), ("time.stop", "2.4")]);
    finish_run(&case, backend, folder.path());
    let added = "{ every = 1, time_mean = true, fields = ['c'], slice = { x = 0, y = 0, z = 0 } }";
    finish_run(&with(case, &[("time.stop", "4"), ("output.added", added)]), backend, folder.path());
    assert_eq!(read_variable(&folder.path().join("all.nc"), "c"), [0.5, 1.5, 2.5, 3.5]);
    assert_eq!(read_variable(&folder.path().join("added.nc"), "c"), [3.5]);
}

fn r8_a_changed_interval_takes_effect_at_once(backend: Backend) {
    let folder = tempfile::tempdir().unwrap();
    finish_run(&with(case(CLOCKWORK), &[("time.stop", "6")]), backend, folder.path());
    finish_run(
        &with(case(CLOCKWORK), &[("time.stop", "16"), ("output.all.every", "5")]),
        backend,
        folder.path(),
    );
    let times = read_variable(&folder.path().join("all.nc"), "time");
    assert_eq!(times, [whole_numbers(0..=6), vec![10.0, 15.0]].concat());
}

/// The folder was written on a CPU, and has a checkpoint at step 5. It must stay as it is when later
/// formats arrive.
fn assert_resumes(kept: &str, backend: Backend, variables: &[(&str, &str)]) {
    let kept = Path::new("tests/formats").join(kept);
    let folder = folder_of(&files(&kept));
    let case = Case::from_file(kept.join("case.toml")).unwrap();
    assert_eq!(resume(&case, backend, folder.path()).unwrap().steps(), 5);
    let fresh = tempfile::tempdir().unwrap();
    for folder in [&folder, &fresh] {
        finish_run(&case, backend, folder.path());
    }
    for (file, name) in variables {
        let [resumed, unbroken] =
            [&folder, &fresh].map(|folder| read_variable(&folder.path().join(file), name));
        assert!(relative_error(&resumed, &unbroken) < 1e-12, "{name} in {file}");
    }
}

/// That run was abandoned after the record that follows its checkpoint.
fn a_checkpoint_of_format_1_resumes(backend: Backend) {
    assert_resumes(
        "1",
        backend,
        &[("state.nc", "time"), ("state.nc", "b"), ("state.nc", "v"), ("means.nc", "b")],
    );
}

#[test]
fn particles_and_totals_of_format_1_resume() {
    assert_resumes(
        "1-particles",
        Backend::Cpu,
        &[("floats.nc", "x"), ("floats.nc", "eaten"), ("totals.nc", "lost")],
    );
}

#[test]
fn a_journal_and_a_zoned_epoch_of_format_1_resume() {
    assert_resumes("1-crashed", Backend::Cpu, &[("state.nc", "time"), ("state.nc", "c")]);

    // With no checkpoint, only the journal can mend the file before it is moved aside.
    let mut torn = files(Path::new("tests/formats/1-crashed"));
    torn.retain(|name, _| !name.starts_with("checkpoints"));
    torn.get_mut(Path::new("state.nc")).unwrap()[8..300].fill(0xff);
    let folder = folder_of(&torn);
    finish_run(
        &Case::from_file(folder.path().join("case.toml")).unwrap(),
        Backend::Cpu,
        folder.path(),
    );
    assert_eq!(read_variable(&folder.path().join("state.old1.nc"), "time").len(), 11);
    let file = netcdf::open(folder.path().join("state.nc")).unwrap();
    let units = file.variable("time").unwrap().attribute_value("units").unwrap().unwrap();
    assert_eq!(String::try_from(units).unwrap(), "seconds since 2020-06-20 23:00:00");
}

#[test]
fn a_run_of_format_1_that_ended_without_a_checkpoint_is_left_alone() {
    let before = files(Path::new("tests/formats/1-finished"));
    let folder = folder_of(&before);
    let again = halocline(folder.path(), &["run", "case.toml", "--output=.", "--resume"]);
    assert!(again.stdout.contains("has already ended") && files(folder.path()) == before);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_and_cpu_take_turns_at_one_run() {
    let (folder, case) =
        (tempfile::tempdir().unwrap(), eady(&[("grid.size", "[16, 12, 6]"), ("time.steps", "30")]));
    for (steps, backend) in [("10", Backend::Gpu), ("20", Backend::Cpu)] {
        finish_run(&with(case.clone(), &[("time.steps", steps)]), backend, folder.path());
    }
    let (mut mixed, other) =
        (finish_run(&case, Backend::Gpu, folder.path()), tempfile::tempdir().unwrap());
    let mut alone = finish_run(&case, Backend::Cpu, other.path());
    assert!(relative_error(&values(&mut mixed, "b"), &values(&mut alone, "b")) < 1e-11);
}

#[test]
fn a_damaged_checkpoint_is_reported_and_the_one_before_it_used() {
    let folder = tempfile::tempdir().unwrap();
    let case = with(case(CLOCKWORK), &[("checkpoint.keep", "all"), ("fields.c.initial", "rand()")]);
    let expected = bits(&mut finish_run(&case, Backend::Cpu, folder.path()), &["c"]);
    let newest = folder.path().join("checkpoints/step_0000000100.h5");
    let (whole, mut noticed) = (std::fs::read(&newest).unwrap(), 0);
    let flips = (0..whole.len()).step_by(whole.len() / 150).map(|at| {
        let mut bytes = whole.clone();
        bytes[at] ^= 0x10;
        bytes
    });
    for bytes in flips.chain([Vec::new(), whole[..whole.len() / 2].to_vec()]) {
        std::fs::write(&newest, bytes).unwrap();
        let mut simulation = resume(&case, Backend::Cpu, folder.path()).unwrap();
        noticed += usize::from(simulation.steps() == 50);
        simulation.run().unwrap();
        // A flip that goes unnoticed must have been in padding.
        assert_eq!(bits(&mut simulation, &["c"]), expected);
        assert_eq!(read_variable(&folder.path().join("all.nc"), "time"), whole_numbers(0..=10));
    }
    assert!(noticed > 100, "{noticed}");

    std::fs::write(folder.path().join("clock.toml"), CLOCKWORK).unwrap();
    std::fs::write(&newest, "").unwrap();
    let finished = halocline(folder.path(), &["run", "clock.toml", "--output=.", "--resume"]);
    assert!(
        finished.stderr.contains("step_0000000100.h5 is damaged")
            && finished.stdout.contains("step_0000000050.h5")
    );
}

#[test]
fn what_cannot_go_on_is_refused_and_loses_nothing() {
    let folder = tempfile::tempdir().unwrap();
    finish_run(&with(case(CLOCKWORK), &[("time.stop", "6")]), Backend::Cpu, folder.path());
    let before = files(folder.path());
    for (setting, expected) in [
        (("grid.size", "[2, 2, 3]"), "another grid, of 2 × 2 × 2 cells"),
        (("grid.x", "[0, 3]"), "another grid"),
        (("grid.topology", "['bounded', 'periodic', 'bounded']"), "another grid"),
        (("fields.d.initial", "0"), "has the fields c, u, v, w, but the case has c, d, u, v, w"),
        (("time.start", "1"), "started at 0 s"),
        (("output.all.fields", "['c', 'u']"), "have changed"),
        (("output.all.mean", "['x']"), "have changed"),
    ] {
        let error =
            resume(&with(case(CLOCKWORK), &[setting]), Backend::Cpu, folder.path()).unwrap_err();
        assert!(
            error.kind() == ErrorKind::Input && error.to_string().contains(expected),
            "{error}"
        );
        assert!(files(folder.path()) == before, "{setting:?}");
    }
    let newest = hdf5::File::open_rw(folder.path().join("checkpoints/step_0000000060.h5")).unwrap();
    newest.attr("format_version").unwrap().write_scalar(&99).unwrap();
    newest.close().unwrap();
    assert!(
        resume(&case(CLOCKWORK), Backend::Cpu, folder.path())
            .unwrap_err()
            .to_string()
            .contains("has format 99")
    );
}

#[test]
fn a_new_case_starts_from_a_checkpoint_and_overwriting_clears_them() {
    let folder = tempfile::tempdir().unwrap();
    let mut first = resume(&case(CLOCKWORK), Backend::Cpu, folder.path()).unwrap();
    (0..12).for_each(|_| first.step().unwrap());
    let path = first.checkpoint().unwrap();
    drop(first);
    let branch = |time: f64| {
        let initial = format!("{{ file = {path:?}, variable = 'c', time = {time} }}");
        Simulation::builder(&with(case(CLOCKWORK), &[("fields.new.initial", &initial)]))
            .backend(Backend::Cpu)
    };
    assert!(
        largest_difference(&values(&mut branch(1.2).build().unwrap(), "new"), &[1.2; 8]) < 1e-14
    );
    assert!(branch(2.0).build().unwrap_err().to_string().contains("not 2 s"));
    let over_its_source = branch(1.2).output(folder.path()).overwrite(true).build();
    assert!(over_its_source.unwrap_err().to_string().contains("holds the initial state"));

    Simulation::builder(&case(CLOCKWORK))
        .backend(Backend::Cpu)
        .output(folder.path())
        .overwrite(true)
        .build()
        .unwrap();
    assert!(checkpoints(folder.path()).is_empty());
}

/// Each of these fields is large enough to be synced while the next is written.
#[test]
fn a_large_checkpoint_resumes() {
    let text = "grid = { size = [256, 256, 128], x = [0, 1], y = [0, 1], z = [0, 1] }
        physics.advection = 'centered2'
        fields.c.initial = 'x + 3 * y * z'
        time = { dt = 1, steps = 0 }
        checkpoint.keep = 1";
    let folder = tempfile::tempdir().unwrap();
    let written = bits(&mut finish_run(&case(text), Backend::Cpu, folder.path()), &["c"]);
    let other_start = with(case(text), &[("fields.c.initial", "0")]);
    assert!(
        bits(&mut resume(&other_start, Backend::Cpu, folder.path()).unwrap(), &["c"]) == written
    );
}
