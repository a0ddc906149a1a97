//! Batched real transforms with cuFFT. The context must be current for every call.

use std::ffi::c_void;
use std::ptr::null_mut;

use cudarc::cufft::sys::{cufftHandle, cufftType};
use cudarc::driver::sys::CUstream;

use super::memory::Block;
use crate::error::Result;
use crate::gpu::launch::device::Memory;
use crate::gpu::launch::work::{Direction, Element, TransformShape};
use crate::gpu::toolkit::{Cufft, cufft};

struct Plan {
    cufft: &'static Cufft,
    handle: cufftHandle,
    work_bytes: usize,
}

impl Plan {
    /// Plans one direction, without allocating its work area.
    fn new(shape: TransformShape, kind: cufftType) -> Result<Self> {
        let fast = if shape.is_packed { shape.fast / 2 } else { shape.fast };
        let (cufft, mut handle, mut sizes) = (cufft()?, 0, [shape.slow as i64, fast as i64]);
        let sizes = if shape.slow > 1 { &mut sizes[..] } else { &mut sizes[1..] };
        let (rank, sizes, batch) = (sizes.len() as i32, sizes.as_mut_ptr(), shape.batch as i64);
        // SAFETY: `sizes` has `rank` entries, and null layouts mean dense arrays.
        unsafe {
            (cufft.create)(&mut handle).check()?;
            let mut plan = Self { cufft, handle, work_bytes: 0 };
            let (dense, bytes) = (null_mut(), &mut plan.work_bytes);
            (cufft.set_auto_allocation)(handle, 0).check()?;
            (cufft.make_plan)(handle, rank, sizes, dense, 1, 0, dense, 1, 0, kind, batch, bytes)
                .check()?;
            Ok(plan)
        }
    }
}

impl Drop for Plan {
    fn drop(&mut self) {
        // SAFETY: the device drains its streams before it drops its plans.
        unsafe { (self.cufft.destroy)(self.handle) }.check().ok();
    }
}

pub(super) struct Plans {
    shape: TransformShape,
    /// The forward and the inverse plan.
    plans: [Plan; 2],
    /// The bytes of work area that the transformed buffer must hold.
    pub work_bytes: usize,
    /// A work area that is too large for the buffer's room. Several buffers take turns at being
    /// transformed, so lengthening them instead would allocate it several times over.
    own_work_area: Option<Block>,
}

impl Plans {
    pub fn new(shape: TransformShape) -> Result<Self> {
        let [forward, inverse] = match shape.element {
            Element::F64 if shape.is_packed => [cufftType::CUFFT_Z2Z; 2],
            Element::F32 if shape.is_packed => [cufftType::CUFFT_C2C; 2],
            Element::F64 => [cufftType::CUFFT_D2Z, cufftType::CUFFT_Z2D],
            Element::F32 => [cufftType::CUFFT_R2C, cufftType::CUFFT_C2R],
        };
        let plans = [Plan::new(shape, forward)?, Plan::new(shape, inverse)?];
        let work_bytes = plans[0].work_bytes.max(plans[1].work_bytes);
        let length = work_bytes.div_ceil(shape.element.bytes());
        if shape.work_start() + length <= shape.room {
            return Ok(Self { shape, plans, work_bytes, own_work_area: None });
        }
        let own_work_area = Some(Block::allocate(Memory::Device, shape.element, length)?);
        Ok(Self { shape, plans, work_bytes: 0, own_work_area })
    }

    /// Either direction may overwrite its input.
    ///
    /// # Safety
    /// `buffer` must be a device allocation with room for the values, the spectrum and `work_bytes`.
    /// All transforms must be on one stream, since they may share a work area.
    pub unsafe fn execute(
        &self,
        direction: Direction,
        buffer: u64,
        stream: CUstream,
    ) -> Result<()> {
        let part =
            |start: usize| (buffer + (start * self.shape.element.bytes()) as u64) as *mut c_void;
        let (real, spectrum) = (part(self.shape.real_start()), part(self.shape.spectrum_start()));
        let (from, to) =
            if direction == Direction::Forward { (real, spectrum) } else { (spectrum, real) };
        let Plan { cufft, handle, .. } = self.plans[direction as usize];
        let transforms = match self.shape.element {
            Element::F64 => &cufft.in_f64,
            Element::F32 => &cufft.in_f32,
        };
        let sign = if direction == Direction::Forward { -1 } else { 1 };
        let work_area = (self.own_work_area.as_ref())
            .map_or(part(self.shape.work_start()), |own| own.address as *mut c_void);
        // SAFETY: the three parts lie apart, in the buffer that the caller vouches for or in our own.
        unsafe {
            (cufft.set_stream)(handle, stream).check()?;
            (cufft.set_work_area)(handle, work_area).check()?;
            match self.shape.is_packed {
                true => (transforms.complex)(handle, from, to, sign).check(),
                false => transforms.real[direction as usize](handle, from, to).check(),
            }
        }
    }
}
