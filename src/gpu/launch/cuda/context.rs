//! A GPU's primary context, which all the threads of a process share.

use cudarc::driver::{DriverError, result, sys};

use crate::error::Result;
use crate::gpu::launch::inventory::driver_error;

pub(super) struct Context(sys::CUdevice, sys::CUcontext);

impl Context {
    pub fn retain(ordinal: usize) -> Result<Self, DriverError> {
        let device = result::device::get(ordinal as i32)?;
        // SAFETY: the driver has just given this device.
        Ok(Self(device, unsafe { result::primary_ctx::retain(device) }?))
    }

    pub fn enter(&self) -> Result<()> {
        // SAFETY: the context is retained until `self` is dropped.
        unsafe { result::ctx::set_current(self.1) }.map_err(driver_error)
    }

    /// Lets this context, which must be current, read another GPU's memory directly, for as long as
    /// the context that is given back lasts. Where it cannot, the driver copies through the host.
    pub fn reach(&self, ordinal: usize) -> Option<Self> {
        let peer = Self::retain(ordinal).ok().filter(|peer| peer.0 != self.0)?;
        // SAFETY: both contexts are retained. The call fails, and does no harm, if the hardware has
        // no such path, has too many in use, or has this one open already.
        unsafe { sys::cuCtxEnablePeerAccess(peer.1, 0) }.result().ok();
        Some(peer)
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: this matches the one `retain`.
        unsafe { result::primary_ctx::release(self.0) }.ok();
    }
}
