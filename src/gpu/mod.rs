//! The CUDA backend.

mod assembly;
mod boundary;
#[cfg(test)]
mod compilation_tests;
mod constants;
mod emit;
mod formulas;
mod gathered_fields;
mod halo_exchange;
mod handle;
mod hooks;
mod implicit;
mod kernels;
mod launch;
mod memory;
mod output;
mod output_kernels;
mod particle_kernels;
mod particles;
mod pass_kernels;
mod poisson;
mod positive;
mod reductions;
mod solver;
mod sorting;
mod stages;
mod storage;
mod tendencies;
mod tiling;
mod toolkit;
mod transfers;

pub(crate) use handle::Gpu;
pub(crate) use kernels::try_compiler;
pub(crate) use launch::{DeviceInfo, devices};
pub(crate) use memory::{CONTEXT_BYTES, memory_needed, passes_a_step};
pub(crate) use solver::GpuSolver;
pub(crate) use toolkit::{Version, cache_folder, cufft_version, driver_version, nvrtc_version};
