//! The functions of cuFFT.
//!
//! They are bound here because cudarc's loader would take any `libcufft.so` on the system's path,
//! however old, before the library that was chosen.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_longlong, c_void};
use std::sync::OnceLock;

use cudarc::cufft::sys::{cufftHandle, cufftType};
use cudarc::driver::sys::CUstream;
use libloading::Library;

use super::libraries::{self, Version};
use crate::error::{Error, Result};

type Sizes = *mut c_longlong;

#[repr(transparent)]
#[must_use]
pub(in crate::gpu) struct Status(c_int);

impl Status {
    pub fn check(self) -> Result<()> {
        match self.0 {
            0 => Ok(()),
            2 => Err(Error::gpu("cuFFT has too little memory")),
            code => Err(Error::gpu(format!("cuFFT failed (cufftResult {code})"))),
        }
    }
}

/// The functions that execute a plan, in one precision.
pub(in crate::gpu) struct Transforms {
    /// The forward and the inverse transform.
    pub real: [unsafe extern "C" fn(cufftHandle, *mut c_void, *mut c_void) -> Status; 2],
    /// This takes the sign of the exponent.
    pub complex: unsafe extern "C" fn(cufftHandle, *mut c_void, *mut c_void, c_int) -> Status,
}

pub(in crate::gpu) struct Cufft {
    version: Version,
    pub create: unsafe extern "C" fn(*mut cufftHandle) -> Status,
    pub destroy: unsafe extern "C" fn(cufftHandle) -> Status,
    pub set_auto_allocation: unsafe extern "C" fn(cufftHandle, c_int) -> Status,
    pub make_plan: unsafe extern "C" fn(
        cufftHandle,
        c_int,
        Sizes,
        Sizes,
        c_longlong,
        c_longlong,
        Sizes,
        c_longlong,
        c_longlong,
        cufftType,
        c_longlong,
        *mut usize,
    ) -> Status,
    pub set_stream: unsafe extern "C" fn(cufftHandle, CUstream) -> Status,
    pub set_work_area: unsafe extern "C" fn(cufftHandle, *mut c_void) -> Status,
    pub in_f64: Transforms,
    pub in_f32: Transforms,
    /// Keeps the functions above loaded.
    _library: Library,
}

pub(in crate::gpu) fn cufft() -> Result<&'static Cufft> {
    static LOADED: OnceLock<Result<Cufft>> = OnceLock::new();
    let loaded = LOADED.get_or_init(|| {
        let (library, _) = libraries::open("cuFFT", |cuda| format!("libcufft.so.{}", cuda - 1))?;
        bind(library).map_err(|error| Error::gpu(format!("cuFFT is incomplete: {error}")))
    });
    loaded.as_ref().map_err(Error::clone)
}

fn bind(library: Library) -> Result<Cufft, libloading::Error> {
    let mut encoded = 0;
    // SAFETY: each symbol is given the type that cufft.h declares, in CUDA 12 and 13 alike.
    unsafe {
        library.get::<unsafe extern "C" fn(*mut c_int) -> c_int>("cufftGetVersion")?(&mut encoded);
        Ok(Cufft {
            version: Version { major: encoded as u32 / 1000, minor: encoded as u32 % 1000 / 100 },
            create: *library.get("cufftCreate")?,
            destroy: *library.get("cufftDestroy")?,
            set_auto_allocation: *library.get("cufftSetAutoAllocation")?,
            make_plan: *library.get("cufftMakePlanMany64")?,
            set_stream: *library.get("cufftSetStream")?,
            set_work_area: *library.get("cufftSetWorkArea")?,
            in_f64: Transforms {
                real: [*library.get("cufftExecD2Z")?, *library.get("cufftExecZ2D")?],
                complex: *library.get("cufftExecZ2Z")?,
            },
            in_f32: Transforms {
                real: [*library.get("cufftExecR2C")?, *library.get("cufftExecC2R")?],
                complex: *library.get("cufftExecC2C")?,
            },
            _library: library,
        })
    }
}

/// cuFFT's own version, which is one major version behind CUDA's.
pub(crate) fn cufft_version() -> Result<Version> {
    cufft().map(|cufft| cufft.version)
}
