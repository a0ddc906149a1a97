//! Finds the driver, NVRTC and cuFFT. cudarc panics on a missing library, so each is looked for
//! here before it is called.
#![allow(unsafe_code)]

use std::fmt;
use std::path::PathBuf;
use std::sync::OnceLock;

use cudarc::{cufft, driver};
use libloading::Library;

use crate::error::{Error, Result};

const OLDEST_CUDA: u32 = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Version {
    pub major: u32,
    pub minor: u32,
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{}", self.major, self.minor)
    }
}

/// Starts the driver, and gives the newest CUDA that it supports.
pub(crate) fn driver_version() -> Result<Version> {
    static VERSION: OnceLock<Result<Version>> = OnceLock::new();
    VERSION.get_or_init(start_driver).clone()
}

fn start_driver() -> Result<Version> {
    // SAFETY: this only opens NVIDIA's library, whose initialisers have no preconditions.
    if !unsafe { driver::sys::is_culib_present() } {
        return Err(Error::gpu("no NVIDIA driver was found (libcuda.so.1)")
            .help("the GPU backend needs a machine with an NVIDIA GPU and its driver"));
    }
    let mut encoded = 0;
    driver::result::init()
        // SAFETY: the call writes one integer, through a valid pointer.
        .and_then(|()| unsafe { driver::sys::cuDriverGetVersion(&mut encoded) }.result())
        .map_err(|error| {
            Error::gpu(format!("the NVIDIA driver has no GPU to offer ({:?})", error.0))
                .help("check nvidia-smi and CUDA_VISIBLE_DEVICES; under Slurm, ask for --gpus=1")
        })?;
    let version = Version { major: encoded as u32 / 1000, minor: encoded as u32 % 1000 / 10 };
    if version.major < OLDEST_CUDA {
        return Err(Error::gpu(format!("the NVIDIA driver supports only CUDA {version}"))
            .help(format!("CUDA {OLDEST_CUDA} is needed, which means driver 525 or later")));
    }
    Ok(version)
}

/// Opens the newest toolkit library that the driver can run. `file` names it for a CUDA version.
pub(super) fn open(what: &str, file: fn(u32) -> String) -> Result<Library> {
    // With no driver, kernels can still be compiled.
    let newest = driver_version().map_or(OLDEST_CUDA + 1, |version| version.major);
    let files: Vec<String> = (OLDEST_CUDA..=newest).rev().map(file).collect();
    let homes = ["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(std::env::var_os);
    let homes = homes.map(PathBuf::from).chain([PathBuf::from("/usr/local/cuda")]);
    // The empty folder leaves the search to the loader.
    let mut folders = [PathBuf::new()]
        .into_iter()
        .chain(homes.flat_map(|home| [home.join("lib64"), home.join("lib")]));
    folders
        .find_map(|folder| {
            // SAFETY: NVIDIA's libraries have no preconditions for being loaded.
            files.iter().find_map(|file| unsafe { Library::new(folder.join(file)) }.ok())
        })
        .ok_or_else(|| {
            Error::gpu(format!("{what} was not found ({})", files.join(" or "))).help(format!(
                "set CUDA_HOME to a CUDA toolkit no newer than {newest}.x, or add the library's \
                 folder to LD_LIBRARY_PATH; on a cluster, try `module load cuda`"
            ))
        })
}

/// Loads cuFFT, and gives its own version, which is one major version behind CUDA's.
pub(crate) fn cufft_version() -> Result<Version> {
    static LOADED: OnceLock<Result<(Library, Version)>> = OnceLock::new();
    let loaded = LOADED.get_or_init(|| {
        // Once it is open, cudarc's own search finds it by name, wherever it lies.
        let library = open("cuFFT", |cuda| format!("libcufft.so.{}", cuda - 1))?;
        // SAFETY: as for the driver.
        if !unsafe { cufft::sys::is_culib_present() } {
            return Err(Error::gpu("this version of cuFFT is not supported")
                .help("set CUDA_HOME to a toolkit for CUDA 12 or 13"));
        }
        let encoded = cufft::result::get_version()
            .map_err(|error| Error::gpu(format!("cuFFT does not start ({:?})", error.0)))?;
        Ok((library, Version { major: encoded as u32 / 1000, minor: encoded as u32 % 1000 / 100 }))
    });
    loaded.as_ref().map(|loaded| loaded.1).map_err(Error::clone)
}
