//! Compiles CUDA C++ to machine code with NVRTC.
//!
//! The functions are bound here because cudarc's loader never tries CUDA 13's file name. The result
//! is a cubin, since a driver refuses PTX from a toolkit newer than itself.
#![allow(unsafe_code)]

use std::ffi::{CString, c_char, c_int};
use std::sync::OnceLock;

use cudarc::nvrtc::sys::nvrtcProgram;
use libloading::Library;

use super::Source;
use super::libraries::{self, Version};
use crate::error::{Error, Result};

type Texts = *const *const c_char;
type GetSize = unsafe extern "C" fn(nvrtcProgram, *mut usize) -> c_int;
type GetBytes = unsafe extern "C" fn(nvrtcProgram, *mut c_char) -> c_int;

struct Nvrtc {
    version: Version,
    create: unsafe extern "C" fn(
        *mut nvrtcProgram,
        *const c_char,
        *const c_char,
        c_int,
        Texts,
        Texts,
    ) -> c_int,
    compile: unsafe extern "C" fn(nvrtcProgram, c_int, Texts) -> c_int,
    destroy: unsafe extern "C" fn(*mut nvrtcProgram) -> c_int,
    log: (GetSize, GetBytes),
    cubin: (GetSize, GetBytes),
    /// Keeps the functions above loaded.
    _library: Library,
}

fn nvrtc() -> Result<&'static Nvrtc> {
    static LOADED: OnceLock<Result<Nvrtc>> = OnceLock::new();
    let loaded = LOADED.get_or_init(|| {
        let library = libraries::open("NVRTC", |cuda| format!("libnvrtc.so.{cuda}"))?;
        bind(library).map_err(|error| Error::gpu(format!("NVRTC is incomplete: {error}")))
    });
    loaded.as_ref().map_err(Error::clone)
}

fn bind(library: Library) -> Result<Nvrtc, libloading::Error> {
    let (mut major, mut minor) = (0, 0);
    // SAFETY: each symbol is given the type that nvrtc.h declares, in CUDA 12 and 13 alike.
    unsafe {
        type GetVersion = unsafe extern "C" fn(*mut c_int, *mut c_int) -> c_int;
        library.get::<GetVersion>("nvrtcVersion")?(&mut major, &mut minor);
        Ok(Nvrtc {
            version: Version { major: major as u32, minor: minor as u32 },
            create: *library.get("nvrtcCreateProgram")?,
            compile: *library.get("nvrtcCompileProgram")?,
            destroy: *library.get("nvrtcDestroyProgram")?,
            log: (*library.get("nvrtcGetProgramLogSize")?, *library.get("nvrtcGetProgramLog")?),
            cubin: (*library.get("nvrtcGetCUBINSize")?, *library.get("nvrtcGetCUBIN")?),
            _library: library,
        })
    }
}

pub(crate) fn nvrtc_version() -> Result<Version> {
    nvrtc().map(|nvrtc| nvrtc.version)
}

pub(super) fn options(capability: Version) -> [String; 5] {
    [
        format!("--gpu-architecture=sm_{}{}", capability.major, capability.minor),
        "--std=c++17".into(),
        // No case uses every constant of case.cuh.
        "--diag-suppress=177".into(),
        "--device-as-default-execution-space".into(),
        // Lets compute-sanitizer and ncu name source lines, at no cost in speed.
        "--generate-line-info".into(),
    ]
}

/// C strings, and an array of pointers that is valid while they live.
struct CTexts {
    pointers: Vec<*const c_char>,
    _owned: Vec<CString>,
}

impl CTexts {
    fn new<'a>(texts: impl IntoIterator<Item = &'a str>) -> Result<Self> {
        let owned: Vec<CString> = (texts.into_iter().map(CString::new).collect::<Result<_, _>>())
            .map_err(|_| Error::other("a kernel's source holds a NUL"))?;
        Ok(Self { pointers: owned.iter().map(|text| text.as_ptr()).collect(), _owned: owned })
    }
}

/// The cubin for a GPU of compute `capability`.
pub(in crate::gpu) fn compile(source: &Source, capability: Version) -> Result<Vec<u8>> {
    let nvrtc = nvrtc()?;
    let main = CTexts::new([source.main.as_str(), "halocline.cu"])?;
    let names = CTexts::new(source.includes.iter().map(|include| include.0))?;
    let texts = CTexts::new(source.includes.iter().map(|include| include.1.as_str()))?;
    let options = CTexts::new(options(capability).iter().map(String::as_str))?;
    let mut program = std::ptr::null_mut();
    // SAFETY: every array is passed with its length and outlives the calls. Each buffer has the size
    // that NVRTC has just asked for. The program is not used after it is destroyed.
    let (status, log, cubin) = unsafe {
        let (text, name, count) =
            (main.pointers[0], main.pointers[1], names.pointers.len() as c_int);
        let status = (nvrtc.create)(
            &mut program,
            text,
            name,
            count,
            texts.pointers.as_ptr(),
            names.pointers.as_ptr(),
        );
        if status != 0 {
            return Err(Error::gpu(format!("NVRTC cannot start a compilation (status {status})")));
        }
        let status =
            (nvrtc.compile)(program, options.pointers.len() as c_int, options.pointers.as_ptr());
        let [log, cubin] = [nvrtc.log, nvrtc.cubin].map(|(get_size, get_bytes)| {
            let mut size = 0;
            get_size(program, &mut size);
            let mut bytes = vec![0_u8; size];
            if size > 0 {
                get_bytes(program, bytes.as_mut_ptr().cast());
            }
            bytes
        });
        (nvrtc.destroy)(&mut program);
        (status, log, cubin)
    };
    if status == 0 && !cubin.is_empty() {
        return Ok(cubin);
    }
    let log = String::from_utf8_lossy(&log);
    Err(Error::gpu(format!(
        "NVRTC {} cannot compile the kernels for compute capability {capability}\n{}",
        nvrtc.version,
        log.trim_end_matches(['\0', '\n']),
    )))
}
