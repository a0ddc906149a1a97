//! Runs under mpirun. On a GPU, the ranks share it.

mod clusters;
mod endings;

use std::path::Path;
use std::process::Command;

use crate::support::{Finished, finish};

/// Ends a job that hangs, and with it the test.
const SECONDS_ALLOWED: &str = "300";
const PROGRAM: &str = env!("CARGO_BIN_EXE_halocline");

fn mpirun(folder: &Path) -> Command {
    let mut command = Command::new("mpirun");
    command.current_dir(folder).args([
        "--allow-run-as-root",
        "--oversubscribe",
        "--bind-to",
        "none",
    ]);
    // The tests have more ranks than cores, and jobs that start together trip over shared folders.
    command
        .args(["--timeout", SECONDS_ALLOWED, "--mca", "mpi_yield_when_idle", "1"])
        .env("TMPDIR", folder);
    command
}

pub(super) fn on_ranks(ranks: usize, folder: &Path, arguments: &[&str]) -> Finished {
    finish(mpirun(folder).args(["-n", &ranks.to_string(), PROGRAM]).args(arguments))
}

#[track_caller]
fn succeed(ranks: usize, folder: &Path, arguments: &[&str]) -> Finished {
    super::succeed(on_ranks, ranks, folder, arguments)
}

#[test]
fn bench_reports_the_bytes_and_the_time_of_communication() {
    let folder = tempfile::tempdir().unwrap();
    let arguments =
        ["bench", "--backend=cpu", "--size=16x8x12", "--scheme=centered2", "--precision=f64"];
    let table = succeed(2, folder.path(), &arguments).stdout;
    assert!(table.contains("2 ranks") && table.matches("MB sent").count() == 1, "{table}");

    let report =
        on_ranks(2, folder.path(), &[&arguments[..], &["--json", "--overwrite"]].concat()).json();
    let number = |key: &str| report["runs"][0][key].as_f64().unwrap();
    // The lower rank sends one padded level of four fields, and four levels of modes for the pressure.
    // Its orders take 256 bytes each: one a step, and two with every tenth.
    let expected = (3 * 8 * (4 * 24 * 10 + 4 * 2 * 9 * 8)) as f64;
    assert_eq!(report["ranks"], 2);
    assert!((expected..expected + 400.0).contains(&number("bytes_sent_per_step")), "{report}");
    // Two all-to-alls a stage, and one agreement a step.
    assert!((7.0..7.01).contains(&number("synchronisations_per_step")), "{report}");
    assert!(number("communication_ms_per_step") > 0.0);
}

#[test]
fn a_job_s_script_may_use_other_commands_before_its_run() {
    let folder = tempfile::tempdir().unwrap();
    let script = r#"
        case="eady --set=grid.size=[8,8,19] --set=time.steps=1 --backend=cpu"
        if [ $OMPI_COMM_WORLD_RANK = 1 ]; then "$0" check $case --json; fi
        "$0" --version >/dev/null && "$0" run $case --quiet"#;
    let report =
        finish(mpirun(folder.path()).args(["-n", "2", "bash", "-c", script, PROGRAM])).json();
    assert_eq!(report["most_ranks"], 4);
    assert!(folder.path().join("eady/snapshots.nc").exists());
}

#[test]
fn a_process_under_mpi_is_refused_a_list_of_devices() {
    let folder = tempfile::tempdir().unwrap();
    on_ranks(2, folder.path(), &["run", "eady", "--devices=0,1"]).assert_failed(2, &["one GPU"]);
}
