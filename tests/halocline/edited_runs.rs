//! Resuming after the case, or the files, have been changed behind the run's back.

use std::path::PathBuf;

use crate::support::*;

/// The tracer is the time, for as long as the rate is 1.
const CASE: &str = "
grid = { size = [2, 2, 2], x = [0, 2], y = [0, 2], z = [-2, 0] }
parameters.rate = 1
tables.factor = { file = 'factor.csv', by = 't' }
fields.c.forcing = 'rate * factor(t)'
time = { dt = 1, stop = 20 }
output.a = { every = 2, fields = ['u', 'c'], slice = { x = 0, y = 0, z = 0 } }
output.b = { every = 2, fields = ['c'] }
checkpoint = {}
";

const LONG: &str = "--set=time.stop=1e6";

struct Runs(tempfile::TempDir);

impl Runs {
    fn new() -> Self {
        let runs = Self(tempfile::tempdir().unwrap());
        std::fs::write(runs.0.path().join("case.toml"), CASE).unwrap();
        runs.set_factor(1.0);
        runs
    }

    fn set_factor(&self, factor: f64) {
        std::fs::write(
            self.0.path().join("factor.csv"),
            format!("t,factor\n0,{factor}\n1e6,{factor}\n"),
        )
        .unwrap();
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join("case").join(name)
    }

    fn command(&self, more: &[&str]) -> std::process::Command {
        command(
            self.0.path(),
            &[&["run", "case.toml", "--backend=cpu", "--threads=1", "--quiet", "--resume"], more]
                .concat(),
        )
    }

    fn resume(&self, more: &[&str]) -> Finished {
        finish(&mut self.command(more))
    }

    /// Kills a long run once it has written some dozens of records.
    fn crash(&self) {
        let size = || self.path("b.nc").metadata().map_or(0, |file| file.len());
        let (before, mut child) = (size().max(60_000), self.command(&[LONG]).spawn().unwrap());
        while size() < before + 3_000 || !self.path(".halocline/b.journal1").exists() {
            assert!(child.try_wait().unwrap().is_none());
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
        std::thread::sleep(std::time::Duration::from_millis(200));
        child.kill().unwrap();
        child.wait().unwrap();
    }

    /// Requires the records of `a` from `first` to 40, with the rate going from 1 to 5 at `change`.
    fn assert_rate_changed_at(&self, first: u8, change: f64) {
        let times: Vec<f64> = (first..=40).step_by(2).map(f64::from).collect();
        assert_eq!(read_variable(&self.path("a.nc"), "time"), times);
        let expected: Vec<f64> =
            times.iter().map(|time| time + 4.0 * (time - change).max(0.0)).collect();
        assert_eq!(read_variable(&self.path("a.nc"), "c"), expected);
    }
}

const FASTER: [&str; 2] = ["--set=parameters.rate=5", "--set=time.stop=40"];

#[test]
fn a_checkpoint_does_not_adopt_the_records_that_are_ahead_of_it() {
    let runs = Runs::new();
    let one_step = [LONG, "--wall-time=1e-9"];
    assert_eq!(runs.resume(&one_step).status, 75);
    runs.crash();
    assert_eq!(runs.resume(&one_step).status, 75);
    assert!(read_variable(&runs.path("a.nc"), "time").len() > 21);
    assert!(runs.resume(&FASTER).stderr.contains("records after t = 2 s, which are dropped"));
    runs.assert_rate_changed_at(0, 2.0);
}

#[test]
fn records_of_other_data_are_not_kept() {
    let runs = Runs::new();
    runs.resume(&[]);
    runs.crash();
    runs.set_factor(5.0);
    assert_eq!(runs.resume(&[LONG, "--wall-time=1e-9"]).status, 75);
    assert_eq!(read_variable(&runs.path("a.nc"), "time").len(), 11);
    runs.resume(&FASTER[1..]);
    runs.assert_rate_changed_at(0, 20.0);
}

#[test]
fn a_file_that_the_checkpoint_does_not_know_is_moved_aside() {
    let runs = Runs::new();
    runs.resume(&[]);
    std::fs::rename(runs.path("a.nc"), runs.path("first.nc")).unwrap();
    runs.crash();
    assert!(runs.resume(&FASTER).stderr.contains("is now case/a.old1.nc"));
    runs.assert_rate_changed_at(22, 20.0);

    std::fs::remove_dir_all(runs.path("checkpoints")).unwrap();
    assert_eq!(runs.resume(&["--set=grid.size=[3,3,3]"]).status, 0);
    assert_eq!(read_variable(&runs.path("b.old1.nc"), "time").len(), 21);
}

#[test]
fn a_refusal_or_an_early_stop_takes_nothing_from_any_file() {
    let runs = Runs::new();
    runs.resume(&[]);
    runs.crash();
    runs.resume(&[LONG, "--set=output.b.compress=true"])
        .assert_failed(2, &["cannot continue case/b.nc"]);
    let kept = read_variable(&runs.path("a.nc"), "time").len();
    assert_eq!(runs.resume(&["--set=time.stop=5"]).status, 0);
    assert!(kept > 21 && read_variable(&runs.path("a.nc"), "time").len() == kept);
}

#[test]
fn a_file_that_has_lost_variables_or_records_is_refused() {
    let runs = Runs::new();
    runs.resume(&["--set=time.stop=10"]);
    let older = std::fs::read(runs.path("a.nc")).unwrap();
    runs.resume(&[]);
    hdf5::File::open_rw(runs.path("a.nc")).unwrap().relink("u", "U").unwrap();
    runs.resume(&FASTER).assert_failed(2, &["has been edited (`u` is missing"]);
    std::fs::write(runs.path("a.nc"), older).unwrap();
    runs.resume(&FASTER).assert_failed(2, &["no longer starts with the 11 records"]);
}

#[test]
fn a_time_mean_of_another_slice_starts_with_a_whole_window() {
    let runs = Runs::new();
    let mean = [
        "--set=output.a.time_mean=true",
        "--set=output.a.every=8",
        "--set=fields.c.initial=100 * z",
    ];
    runs.resume(&mean);
    std::fs::remove_file(runs.path("a.nc")).unwrap();
    runs.resume(&[&mean[..], &["--set=output.a.slice.z=-2", "--set=time.stop=32"]].concat());
    assert_eq!(read_variable(&runs.path("a.nc"), "c"), [-150.0 + 28.0]);
}
