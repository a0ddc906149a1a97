//! Finds out whether this process was started as one of several.

use super::Ranks;
use crate::error::{Error, Result};

/// The count and the rank, as Open MPI, MPICH and its kin, MVAPICH and srun give them.
const VARIABLES: [[&str; 2]; 4] = [
    ["OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"],
    ["PMI_SIZE", "PMI_RANK"],
    ["MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_RANK"],
    ["SLURM_STEP_NUM_TASKS", "SLURM_PROCID"],
];
/// Set, it makes each process a run of its own.
const ALONE: &str = "HALOCLINE_ALONE";

pub(crate) enum Joined {
    As(Ranks),
    /// The processes cannot work together, and the first of them says why.
    Silently,
}

/// MPI is left untouched by a process that is on its own.
pub(crate) fn join() -> Result<Joined> {
    let number = |name| std::env::var(name).ok()?.parse::<usize>().ok();
    let launched = VARIABLES.iter().find_map(|[count, rank]| Some((number(count)?, number(rank)?)));
    let Some((count @ 2.., rank)) = launched.filter(|_| std::env::var_os(ALONE).is_none()) else {
        return Ok(Joined::As(Ranks::default()));
    };
    connect(count).map(Joined::As).or_else(|error| {
        let advice = error.advice().map(|advice| format!("{advice}; ")).unwrap_or_default();
        let help = format!("{advice}if each process has a run of its own, set {ALONE}=1");
        if rank == 0 { Err(error.help(help)) } else { Ok(Joined::Silently) }
    })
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
