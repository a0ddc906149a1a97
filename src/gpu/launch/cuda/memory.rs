//! Allocations, and copies to and from them. The context must be current for every call.

use std::ops::Range;

use cudarc::driver::result;
use cudarc::driver::sys::{self, CUmemorytype};

use crate::error::{Error, Result};
use crate::gpu::launch::device::Memory;
use crate::gpu::launch::inventory::driver_error;
use crate::gpu::launch::work::{Element, Region};
use crate::human;

pub(super) struct Block {
    pub address: u64,
    pub length: usize,
    element: Element,
    memory: Memory,
}

impl Block {
    /// What takes the place of one that has been freed.
    pub const NONE: Self =
        Self { address: 0, length: 0, element: Element::F64, memory: Memory::Device };

    pub fn allocate(memory: Memory, element: Element, length: usize) -> Result<Self> {
        let bytes = length.max(1) * element.bytes();
        // SAFETY: device memory is only read by kernels, and pinned memory is zeroed here in full.
        let address = unsafe {
            match memory {
                Memory::Device => result::malloc_sync(bytes),
                Memory::PinnedHost => result::malloc_host(bytes, 0).map(|pointer| {
                    pointer.write_bytes(0, bytes);
                    pointer as u64
                }),
            }
        };
        let address = address.map_err(|error| match error.0 {
            sys::CUresult::CUDA_ERROR_OUT_OF_MEMORY => {
                let place = if memory == Memory::Device { "GPU" } else { "host" };
                let size = human::bytes(bytes as u64);
                Error::input(format!(
                    "the grid does not fit: the {place} has no room for {size} more"
                ))
                .help("use a smaller grid, or --precision f32")
            }
            _ => driver_error(error),
        })?;
        Ok(Self { address, length, element, memory })
    }

    /// The address and the bytes of some of its elements.
    pub fn part(&self, elements: Range<usize>) -> (u64, usize) {
        let bytes = self.element.bytes();
        (self.address + (elements.start * bytes) as u64, elements.len() * bytes)
    }

    /// The contents of pinned memory. It is empty for device memory.
    pub fn host_bytes(&mut self) -> &mut [u8] {
        if self.memory == Memory::Device {
            return &mut [];
        }
        // SAFETY: the memory is initialised and this long, and the queue asks for it only when the
        // device has finished with it.
        unsafe {
            std::slice::from_raw_parts_mut(
                self.address as *mut u8,
                self.length * self.element.bytes(),
            )
        }
    }

    /// # Safety
    /// `region` must lie in this block, and `host` hold that many values until the copy is done.
    pub unsafe fn upload(&self, host: u64, region: Region, stream: sys::CUstream) -> Result<()> {
        let (device, host) = self.ends(host, region);
        // SAFETY: the caller's promise.
        unsafe { self.copy(host, device, region, stream) }
    }

    /// # Safety
    /// As for [`Self::upload`].
    pub unsafe fn download(&self, host: u64, region: Region, stream: sys::CUstream) -> Result<()> {
        let (device, host) = self.ends(host, region);
        // SAFETY: the caller's promise.
        unsafe { self.copy(device, host, region, stream) }
    }

    fn ends(&self, host: u64, region: Region) -> (End, End) {
        let bytes = self.element.bytes();
        let device = End {
            memory: CUmemorytype::CU_MEMORYTYPE_DEVICE,
            address: self.address + (region.start * bytes) as u64,
            pitch: region.row_stride * bytes,
            rows: region.rows_a_level,
        };
        let (pitch, rows) = (region.shape[0] * bytes, region.shape[1]);
        (device, End { memory: CUmemorytype::CU_MEMORYTYPE_HOST, address: host, pitch, rows })
    }

    /// Goes a level at a time, since compute-sanitizer misjudges which bytes a 3-D copy has set.
    unsafe fn copy(&self, from: End, to: End, region: Region, stream: sys::CUstream) -> Result<()> {
        let [width, rows, levels] = region.shape;
        let bytes = width * self.element.bytes();
        let copy_level = |level: usize| {
            let [source, destination] =
                [&from, &to].map(|end| end.address + (level * end.rows * end.pitch) as u64);
            // The driver reads the host or the device address of each end, as its memory type says.
            let copy = sys::CUDA_MEMCPY2D {
                srcXInBytes: 0,
                srcY: 0,
                srcMemoryType: from.memory,
                srcHost: source as *const _,
                srcDevice: source,
                srcArray: std::ptr::null_mut(),
                srcPitch: from.pitch,
                dstXInBytes: 0,
                dstY: 0,
                dstMemoryType: to.memory,
                dstHost: destination as *mut _,
                dstDevice: destination,
                dstArray: std::ptr::null_mut(),
                dstPitch: to.pitch,
                WidthInBytes: bytes,
                Height: rows,
            };
            // SAFETY: the caller vouches for both ends.
            unsafe {
                // One run of values may be longer than any pitch that the driver allows.
                if rows == 1 {
                    sys::cuMemcpyAsync(destination, source, bytes, stream)
                } else {
                    sys::cuMemcpy2DAsync_v2(&copy, stream)
                }
            }
            .result()
        };
        (0..levels).try_for_each(copy_level).map_err(driver_error)
    }
}

/// One end of a copy.
struct End {
    memory: CUmemorytype,
    address: u64,
    pitch: usize,
    rows: usize,
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: the work on a block has ended before it is freed or its device is dropped.
        unsafe {
            match self.memory {
                _ if self.address == 0 => Ok(()),
                Memory::Device => result::free_sync(self.address),
                Memory::PinnedHost => result::free_host(self.address as *mut _),
            }
        }
        .ok();
    }
}
