//! An open GPU, as the rest of the crate sees it.

use super::launch::{Element, Queue, Stream};
use crate::error::Result;

pub(crate) struct Gpu(pub(super) Queue);

impl Gpu {
    /// With `debug`, kernels check bounds and each launch is waited for.
    pub fn open(ordinal: usize, debug: bool) -> Result<Self> {
        Self::open_among(ordinal, &[], debug)
    }

    /// It will copy from the memory of its `peers`, which this process has open too.
    pub fn open_among(ordinal: usize, peers: &[usize], debug: bool) -> Result<Self> {
        Queue::open(ordinal, peers, debug).map(Self)
    }

    pub fn free_bytes(&mut self) -> Result<u64> {
        self.0.memory().map(|(free, _)| free)
    }

    /// The bytes a second that a large copy on the device reads and writes, at best.
    pub fn copy_bandwidth(mut self) -> Result<f64> {
        let bytes = (self.free_bytes()? / 4).min(1 << 30) as usize;
        let queue = &mut self.0;
        let from = queue.allocate("source", Element::F64, bytes / 8)?;
        let mut to = queue.allocate("destination", Element::F64, bytes / 8)?;
        queue.start_timing();
        (0..10).try_for_each(|_| {
            queue.duplicate(Stream::Compute, (&from, 0), (&mut to, 0), bytes / 8)
        })?;
        let fastest =
            queue.finish_timing()?.into_iter().map(|timed| timed.1).fold(f64::INFINITY, f64::min);
        Ok(2.0 * bytes as f64 / fastest)
    }
}
