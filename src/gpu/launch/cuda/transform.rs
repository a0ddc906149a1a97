//! Batched real transforms with cuFFT. The context must be current for every call.

use std::ptr::null_mut;

use cudarc::cufft::result::{self, CufftError};
use cudarc::cufft::sys::{self, cufftType};
use cudarc::driver::sys::CUstream;

use crate::error::{Error, Result};
use crate::gpu::launch::work::{Direction, Element, TransformShape};

struct Plan(sys::cufftHandle);

impl Drop for Plan {
    fn drop(&mut self) {
        // SAFETY: the device drains its streams before it drops its plans.
        unsafe { result::destroy(self.0) }.ok();
    }
}

pub(super) struct Plans {
    shape: TransformShape,
    forward: Plan,
    inverse: Plan,
    pub work_bytes: usize,
}

fn cufft_error(error: CufftError) -> Error {
    Error::gpu(format!("cuFFT failed ({:?})", error.0))
}

/// A plan that allocates no work area, and the bytes that it needs for one.
fn make_plan(shape: TransformShape, kind: cufftType) -> Result<(Plan, usize), CufftError> {
    let plan = Plan(result::create()?);
    let mut sizes = [shape.slow as i64, shape.fast as i64];
    let sizes = if shape.slow > 1 { &mut sizes[..] } else { &mut sizes[1..] };
    let (rank, sizes, batch) = (sizes.len() as i32, sizes.as_mut_ptr(), shape.batch as i64);
    // SAFETY: `sizes` has `rank` entries, and null layouts mean dense arrays.
    let work_bytes = unsafe {
        result::set_auto_allocation(plan.0, false)?;
        result::make_plan_many64(
            plan.0,
            rank,
            sizes,
            null_mut(),
            1,
            0,
            null_mut(),
            1,
            0,
            kind,
            batch,
        )?
    };
    Ok((plan, work_bytes))
}

impl Plans {
    pub fn new(shape: TransformShape) -> Result<Self> {
        let (forward, inverse) = match shape.element {
            Element::F64 => (cufftType::CUFFT_D2Z, cufftType::CUFFT_Z2D),
            Element::F32 => (cufftType::CUFFT_R2C, cufftType::CUFFT_C2R),
        };
        let (forward, forward_bytes) = make_plan(shape, forward).map_err(cufft_error)?;
        let (inverse, inverse_bytes) = make_plan(shape, inverse).map_err(cufft_error)?;
        Ok(Self { shape, forward, inverse, work_bytes: forward_bytes.max(inverse_bytes) })
    }

    /// Either direction may overwrite its input.
    ///
    /// # Safety
    /// `buffer` must be a device allocation with room for the values, the spectrum and the work area.
    pub unsafe fn execute(
        &self,
        direction: Direction,
        buffer: u64,
        stream: CUstream,
    ) -> Result<()> {
        let part = |start: usize| (buffer + (start * self.shape.element.bytes()) as u64) as *mut u8;
        let (real, spectrum) = (part(0), part(self.shape.spectrum_start()));
        let plan = if direction == Direction::Forward { self.forward.0 } else { self.inverse.0 };
        // SAFETY: the three parts lie apart within the buffer, which the caller vouches for.
        unsafe {
            result::set_stream(plan, stream.cast())
                .and_then(|()| result::set_work_area(plan, part(self.shape.work_start()).cast()))
                .and_then(|()| match (self.shape.element, direction) {
                    (Element::F64, Direction::Forward) => {
                        result::exec_d2z(plan, real.cast(), spectrum.cast())
                    }
                    (Element::F64, Direction::Inverse) => {
                        result::exec_z2d(plan, spectrum.cast(), real.cast())
                    }
                    (Element::F32, Direction::Forward) => {
                        result::exec_r2c(plan, real.cast(), spectrum.cast())
                    }
                    (Element::F32, Direction::Inverse) => {
                        result::exec_c2r(plan, spectrum.cast(), real.cast())
                    }
                })
        }
        .map_err(cufft_error)
    }
}
