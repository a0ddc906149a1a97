//! Which GPUs a run uses.

use super::hardware::Backend;
use crate::error::{Error, Result};
use crate::gpu;
use crate::ranks::Place;

#[derive(Clone, Debug)]
pub(crate) enum Devices {
    /// A rank for each. One may be listed twice.
    Listed(Vec<usize>),
    All,
}

impl Default for Devices {
    fn default() -> Self {
        Self::Listed(vec![0])
    }
}

impl std::str::FromStr for Devices {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text == "all" {
            return Ok(Self::All);
        }
        let ordinals: Result<_, _> = text.split(',').map(|part| part.trim().parse()).collect();
        ordinals.map(Self::Listed).or(Err("expected `all`, or numbers as in 0,1,2,3"))
    }
}

impl Devices {
    /// The GPU of each rank on this node, given this one's `place` among any that have started.
    pub fn of_ranks(&self, backend: Backend, place: Place) -> Result<Vec<usize>> {
        let found =
            || if backend == Backend::Cpu { 0 } else { gpu::devices().map_or(0, |all| all.len()) };
        // The processes of a node take its GPUs in turn.
        let in_turn = |first: usize| {
            let gpus = found().saturating_sub(first).max(1);
            Ok((0..place.count_on_node).map(|turn| first + turn % gpus).collect())
        };
        let is_under_mpi = place.count > 1 && !place.shares_process;
        match self {
            Self::All if is_under_mpi => in_turn(0),
            Self::All => Ok((0..found().max(1)).collect()),
            Self::Listed(ordinals) => match ordinals[..] {
                [] => Err(Error::input("the list of devices is empty")),
                [first] if is_under_mpi => in_turn(first),
                _ if is_under_mpi => {
                    Err(Error::input("under MPI, a process drives one GPU, not a list of them")
                        .help("leave out --devices, and start a process for each GPU"))
                }
                _ => Ok(ordinals.clone()),
            },
        }
    }
}
