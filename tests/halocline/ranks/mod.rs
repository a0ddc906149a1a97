//! Runs that are split among ranks. On a GPU, the ranks share it.

mod agreement;
mod devices;
#[cfg(feature = "mpi")]
mod mpi;

use std::path::Path;

use crate::support::{Finished, halocline};

/// Runs the command on so many ranks.
type Launcher = fn(usize, &Path, &[&str]) -> Finished;

const LAUNCHERS: &[Launcher] = &[
    on_devices,
    #[cfg(feature = "mpi")]
    mpi::on_ranks,
];

fn on_devices(ranks: usize, folder: &Path, arguments: &[&str]) -> Finished {
    halocline(folder, &[arguments, &["--devices", &vec!["0"; ranks].join(",")]].concat())
}

#[track_caller]
fn succeed(launch: Launcher, ranks: usize, folder: &Path, arguments: &[&str]) -> Finished {
    let finished = launch(ranks, folder, arguments);
    assert_eq!(finished.status, 0, "{arguments:?} on {ranks} ranks: {}", finished.stderr);
    finished
}
