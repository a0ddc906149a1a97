//! Starts MPI, and asks what it can do.
#![allow(unsafe_code)]

mod world;

use std::ffi::c_int;

use mpi::Threading;
use mpi::traits::Communicator as _;
use world::World;

use super::{Place, Ranks};
use crate::error::{Error, Result};

/// Setting this variable to 1 stages every message on the host, whatever MPI claims to take.
const FORCE_STAGING: &str = "HALOCLINE_STAGE_ON_HOST";

pub(super) fn initialize() -> Result<Ranks> {
    // The CPU backend communicates from a thread of its pool.
    let (universe, _) = mpi::initialize_with_threading(Threading::Serialized)
        .filter(|(_, granted)| *granted >= Threading::Serialized)
        .ok_or_else(|| Error::other("this MPI does not offer MPI_THREAD_SERIALIZED"))?;
    let world = universe.world();
    let node = world.split_shared(world.rank());
    let place = Place {
        rank: world.rank() as usize,
        count: world.size() as usize,
        rank_on_node: node.rank() as usize,
        count_on_node: node.size() as usize,
        shares_process: false,
        takes_device_pointers: std::env::var(FORCE_STAGING).as_deref() != Ok("1")
            && is_cuda_aware(),
    };
    Ok(Ranks::over(Box::new(World::new(universe)), place))
}

/// Whether MPI takes pointers to a GPU's memory. An MPI with neither query is taken not to.
fn is_cuda_aware() -> bool {
    const MPIX_GPU_SUPPORT_CUDA: c_int = 0;
    type MpichQuery = unsafe extern "C" fn(c_int, *mut c_int) -> c_int;
    let process = libloading::os::unix::Library::this();
    // SAFETY: each symbol is given the type that MPICH or Open MPI declares for it.
    unsafe {
        // MPICH has Open MPI's query too, but before version 4 that can fail an assertion.
        if let Ok(query) = process.get::<MpichQuery>(b"MPIX_GPU_query_support\0") {
            let mut is_supported = 0;
            return query(MPIX_GPU_SUPPORT_CUDA, &mut is_supported) == 0 && is_supported == 1;
        }
        let query = process.get::<unsafe extern "C" fn() -> c_int>(b"MPIX_Query_cuda_support\0");
        // Open MPI 4.1 says yes even when this is off, as it is by default in conda's build.
        let switch = process.get::<*const bool>(b"opal_cuda_support\0");
        query.is_ok_and(|query| query() == 1) && !switch.is_ok_and(|switch| !**switch)
    }
}
