//! A GPU with no ordering at all. Only the queue drives one.

use super::work::{Argument, Direction, Element, Kernel, Program, Region, Stream, TransformShape};
use crate::error::Result;

pub(super) const MOST_ARGUMENTS: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Memory {
    Device,
    PinnedHost,
}

/// Buffers and transforms are numbered in the order that they were made.
pub(super) enum Operation<'a> {
    Kernel { kernel: &'a Kernel, arguments: &'a [Argument<'a>] },
    Transform { transform: usize, direction: Direction, buffer: usize },
    Upload { bytes: &'a [u8], to: usize, region: Region },
    Download { from: usize, region: Region, to: usize },
}

/// An index outside a buffer, seen by a kernel that checks bounds.
pub(super) struct StrayAccess {
    pub argument: usize,
    pub index: i64,
}

pub(super) trait Device: Send {
    fn free_bytes(&mut self) -> Result<u64>;

    fn allocate(&mut self, memory: Memory, element: Element, length: usize) -> Result<()>;

    fn load(&mut self, program: &Program) -> Result<()>;

    /// Gives the number of the transform, and the bytes of work area that it needs.
    fn plan(&mut self, shape: TransformShape) -> Result<(usize, usize)>;

    fn submit(&mut self, stream: Stream, operation: &Operation) -> Result<()>;

    /// Holds later work on `waiter` until all that is now on `on` is done.
    fn stream_wait(&mut self, waiter: Stream, on: Stream) -> Result<()>;

    fn host_wait(&mut self, on: Stream) -> Result<()>;

    /// The contents of pinned memory, which no download may be filling.
    fn host_bytes(&mut self, buffer: usize) -> &[u8];

    /// Asked when no kernel is running.
    fn stray_access(&mut self) -> Option<StrayAccess>;
}
