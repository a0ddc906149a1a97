//! Whatever stops one rank stops them all, with one message.

use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use halocline::Backend;

use super::{PROGRAM, mpirun, on_ranks, succeed};
use crate::support::{backend_flag, finish, halocline, read_variable};

on_both_backends!(a_blow_up_in_one_slab_ends_them_all, a_signal_to_one_rank_leaves_a_checkpoint);

const SMALL: [&str; 4] = ["run", "eady", "--set=grid.size=[8,8,19]", "--quiet"];

fn small<'a>(more: &[&'a str]) -> Vec<&'a str> {
    [&SMALL, more].concat()
}

#[test]
fn bad_input_is_reported_once_and_touches_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let refused =
        |ranks, more: &str| on_ranks(ranks, folder.path(), &small(&["--backend=cpu", more]));
    refused(5, "--set=seed=1").assert_failed(2, &["5 ranks are too many", "use at most 4"]);
    refused(3, "--set=grid.sise=1").assert_failed(2, &["did you mean `size`"]);
    refused(3, "--no-such-flag").assert_failed(2, &["--no-such-flag"]);
    // Only the top slab meets these.
    refused(3, "--set=fields.b.initial=sqrt(-10 - z)")
        .assert_failed(2, &["the initial `b` is NaN"]);
    refused(3, "--set=fields.b.background=sqrt(-10 - z)")
        .assert_failed(2, &["the background of `b` is NaN"]);
    assert!(!folder.path().join("eady/snapshots.nc").exists());
}

#[test]
fn ranks_that_read_different_cases_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    let (case, other) =
        (halocline(folder.path(), &["example", "eady"]).stdout, folder.path().join("other"));
    std::fs::create_dir(&other).unwrap();
    std::fs::write(folder.path().join("case.toml"), &case).unwrap();
    let run = ["run", "case.toml", "--set=grid.size=[8,8,16]", "--backend=cpu"];
    let apart = || {
        let mut command = mpirun(folder.path());
        command.args(["-n", "1", PROGRAM]).args(run).args([":", "-n", "1", "-wdir"]).arg(&other);
        finish(command.arg(PROGRAM).args(run))
    };
    apart().assert_failed(2, &["rank 1 cannot read the same case", "cannot read case.toml"]);
    std::fs::write(other.join("case.toml"), case.replace("weno5", "upwind5")).unwrap();
    apart().assert_failed(2, &["rank 1 cannot read the same case", "differ"]);
}

#[test]
fn no_input_may_be_a_pipe() {
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(finish(Command::new("mkfifo").arg(folder.path().join("pipe"))).status, 0);
    let refused = |arguments: &[&str]| on_ranks(2, folder.path(), arguments);
    refused(&["run", "pipe"]).assert_failed(2, &["pipe is a stream"]);
    for (setting, cause) in [
        ("--set=include=['pipe']", "pipe is a stream"),
        ("--set=tables.a={ file = 'pipe', by = 'z' }", "not a regular file"),
        ("--set=fields.b.initial={ file = 'pipe', variable = 'b' }", "not a regular file"),
        ("--set=particles.p.file=pipe", "not a regular file"),
    ] {
        refused(&small(&["--backend=cpu", setting])).assert_failed(2, &[cause]);
    }
}

#[test]
fn a_mistake_in_the_arguments_of_one_rank_ends_them_all() {
    let folder = tempfile::tempdir().unwrap();
    let mut job = mpirun(folder.path());
    job.args(["-n", "1", PROGRAM]).args(SMALL).args([":", "-n", "1", PROGRAM]);
    finish(job.args(small(&["--no-such-flag"]))).assert_failed(2, &["--no-such-flag"]);
}

fn a_blow_up_in_one_slab_ends_them_all(backend: Backend) {
    let folder = tempfile::tempdir().unwrap();
    let run = small(&[
        backend_flag(backend),
        "--set=time={ dt = 60, steps = 50 }",
        "--set=fields.c.forcing=if(z > -5 and t > 1150, sqrt(-1 - c^2), 0)",
        "--set=output.snapshots={ every_steps = 5 }",
    ]);
    let alone = halocline(folder.path(), &[&run[..], &["--output=alone"]].concat());
    alone.assert_failed(3, &["`c` is not finite"]);
    on_ranks(3, folder.path(), &run).assert_failed(3, &[alone.stderr.trim()]);
    assert_eq!(
        read_variable(&folder.path().join("eady/snapshots.nc"), "time"),
        [0.0, 300.0, 600.0, 900.0]
    );
}

#[test]
fn a_full_disk_ends_them_all_in_the_middle_of_a_record() {
    let folder = tempfile::tempdir().unwrap();
    let run = [
        "run",
        "eady",
        "--backend=cpu",
        "--set=grid.size=[64,64,16]",
        "--set=time={ dt = 60, steps = 30 }",
        "--set=output.snapshots={ every_steps = 1 }",
        "--resume",
    ];
    let limited = ["-n", "2", "bash", "-c", r#"ulimit -f 16000; exec "$@""#, "limited", PROGRAM];
    finish(mpirun(folder.path()).args(limited).args(run)).assert_failed(1, &["cannot write"]);
    succeed(3, folder.path(), &run);
    assert_eq!(read_variable(&folder.path().join("eady/snapshots.nc"), "time").len(), 31);
}

/// Starts a run with no end in sight, and sends a signal to its last rank once it is stepping.
fn signalled(backend: Backend, folder: &Path, signal: &str) -> Child {
    let noting = [
        "-n",
        "3",
        "bash",
        "-c",
        r#"echo $$ > pid$OMPI_COMM_WORLD_RANK; exec "$@""#,
        "noting",
        PROGRAM,
    ];
    let endless = small(&[backend_flag(backend), "--set=time={ dt = 1, stop = 1e9 }"]);
    let mut job = mpirun(folder)
        .args(noting)
        .args(endless)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    while !folder.join("eady/snapshots.nc").exists() {
        assert_eq!(job.try_wait().unwrap(), None);
        std::thread::sleep(Duration::from_millis(50));
    }
    let kill = format!("kill -s {signal} $(cat pid2)");
    assert!(
        Command::new("bash").args(["-c", &kill]).current_dir(folder).status().unwrap().success()
    );
    job
}

fn a_signal_to_one_rank_leaves_a_checkpoint(backend: Backend) {
    let folder = tempfile::tempdir().unwrap();
    let ended = signalled(backend, folder.path(), "TERM").wait_with_output().unwrap();
    assert_eq!(ended.status.code(), Some(75), "{}", String::from_utf8_lossy(&ended.stderr));
    let again = [
        "run",
        "eady",
        SMALL[2],
        backend_flag(backend),
        "--set=time={ dt = 1, stop = 1e9 }",
        "--resume",
        "--wall-time=0.1s",
    ];
    let resumed = on_ranks(2, folder.path(), &again);
    assert_eq!(
        (resumed.status, resumed.stdout.matches("Resuming at").count()),
        (75, 1),
        "{}",
        resumed.stdout
    );
}

#[test]
fn a_rank_that_is_killed_ends_the_job() {
    let folder = tempfile::tempdir().unwrap();
    let ended = signalled(Backend::Cpu, folder.path(), "KILL").wait_with_output().unwrap();
    assert_eq!(ended.status.code(), Some(128 + 9));
}

#[test]
fn records_past_a_checkpoint_are_kept_only_by_as_many_ranks() {
    let run = small(&[
        "--backend=cpu",
        "--set=time={ dt = 1, steps = 400 }",
        "--set=output.snapshots={ every_steps = 1 }",
        "--resume",
    ]);
    for (ranks, is_dropped) in [(2, false), (3, true)] {
        let folder = tempfile::tempdir().unwrap();
        assert_eq!(
            on_ranks(2, folder.path(), &[&run[..], &["--wall-time=1e-6"]].concat()).status,
            75
        );
        // A full disk leaves records that no checkpoint knows of.
        let blocks =
            std::fs::metadata(folder.path().join("eady/snapshots.nc")).unwrap().len() / 1024;
        let limit = format!(r#"ulimit -f {}; exec "$@""#, blocks + 6000);
        let limited = ["-n", "2", "bash", "-c", &limit, "limited", PROGRAM];
        finish(mpirun(folder.path()).args(limited).args(&run)).assert_failed(1, &["cannot write"]);
        let warnings = succeed(ranks, folder.path(), &run).stderr;
        assert_eq!(warnings.contains("warning"), is_dropped, "{warnings}");
    }
}
