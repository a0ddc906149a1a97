//! Finds out whether this process was started as one of several.

use std::time::Duration;

use super::Ranks;
use crate::error::{Error, Result};

/// The count and the rank, as Open MPI, MPICH and its kin, MVAPICH and srun give them.
const VARIABLES: [[&str; 2]; 4] = [
    ["OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"],
    ["PMI_SIZE", "PMI_RANK"],
    ["MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_RANK"],
    ["SLURM_STEP_NUM_TASKS", "SLURM_PROCID"],
];
/// Set to 1, it makes each process a run of its own.
const ALONE: &str = "HALOCLINE_ALONE";

pub(super) fn number(variable: &str) -> Option<usize> {
    std::env::var(variable).ok()?.parse().ok()
}

/// The count and the rank, if there are several.
fn launched() -> Option<(usize, usize)> {
    let found = VARIABLES.iter().find_map(|[count, rank]| Some((number(count)?, number(rank)?)));
    found.filter(|(count, _)| *count > 1 && number(ALONE) != Some(1))
}

/// MPI is left untouched by a process that is on its own.
pub(crate) fn join() -> Result<Ranks> {
    let Some((count, _)) = launched() else { return Ok(Ranks::default()) };
    connect(count).map_err(|error| {
        let advice = error.advice().map(|advice| format!("{advice}; ")).unwrap_or_default();
        error.help(format!("{advice}if each process has a run of its own, set {ALONE}=1"))
    })
}

/// Before an error that every process has met with no MPI between them. mpirun ends the others as
/// soon as the first has reported it, so that it is seen once.
pub(crate) fn let_the_first_speak() {
    if launched().is_some_and(|(_, rank)| rank > 0) {
        std::thread::sleep(Duration::from_secs(5));
    }
}

#[cfg(feature = "mpi")]
fn connect(count: usize) -> Result<Ranks> {
    let ranks = super::mpi::initialize()?;
    if ranks.count() == count {
        return Ok(ranks);
    }
    ranks.finalize();
    Err(Error::input(format!("{count} processes were started, but MPI sees {}", ranks.count()))
        .help("use the mpirun of the MPI that Halocline was built with, or srun --mpi=pmix"))
}

#[cfg(not(feature = "mpi"))]
fn connect(count: usize) -> Result<Ranks> {
    Err(Error::input(format!(
        "this halocline was built without MPI, but was started as {count} ranks"
    ))
    .help("build it with `--features mpi`, or start one process"))
}
