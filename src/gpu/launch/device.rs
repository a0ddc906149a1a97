//! A GPU with no ordering at all. Only the queue drives one.

use super::work::{
    Argument, Capacity, Direction, Element, Kernel, Program, Region, Route, Stream, TransformShape,
};
use crate::error::Result;
use crate::ranks::Ranks;

pub(super) const MOST_ARGUMENTS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Memory {
    Device,
    PinnedHost,
}

/// Buffers, transforms and sequences are numbered in the order that they were made.
pub(super) enum Operation<'a> {
    Kernel {
        kernel: &'a Kernel,
        arguments: &'a [Argument<'a>],
    },
    Transform {
        transform: usize,
        direction: Direction,
        buffer: usize,
    },
    Upload {
        bytes: &'a [u8],
        to: usize,
        region: Region,
    },
    Download {
        from: usize,
        region: Region,
        to: usize,
    },
    /// Copies elements from one buffer to another, either of which may be pinned.
    Duplicate {
        from: usize,
        to: usize,
        starts: [usize; 2],
        length: usize,
    },
    Replay {
        sequence: usize,
    },
}

/// An index outside a buffer, seen by a kernel that checks bounds.
pub(super) struct StrayAccess {
    pub argument: usize,
    pub index: i64,
}

pub(super) trait Device: Send {
    fn capacity(&self) -> Capacity;

    /// The bytes that are free, and the bytes in all.
    fn memory(&mut self) -> Result<(u64, u64)>;

    fn allocate(&mut self, memory: Memory, element: Element, length: usize) -> Result<()>;

    /// No work on the buffer may be under way, and none may follow.
    fn free(&mut self, buffer: usize) -> Result<()>;

    /// Starts to compile, in the background.
    fn start_loading(&mut self, program: Program);

    fn finish_loading(&mut self) -> Result<()>;

    /// Gives the number of the transform, and the bytes of work area that it needs.
    fn plan(&mut self, shape: TransformShape) -> Result<(usize, usize)>;

    fn submit(&mut self, stream: Stream, operation: &Operation) -> Result<()>;

    /// From now on, what is submitted to `stream` is kept rather than run.
    fn start_capture(&mut self, stream: Stream) -> Result<()>;

    /// Gives the number of the sequence that was kept.
    fn finish_capture(&mut self, stream: Stream) -> Result<usize>;

    /// Notes the time at which `stream` gets this far.
    fn mark_time(&mut self, stream: Stream) -> Result<()>;

    /// The seconds between the first and second mark, the third and fourth, and so on. It waits for
    /// the marks, and forgets them.
    fn marked_intervals(&mut self) -> Result<Vec<f64>>;

    /// Holds later work on `waiter` until all that is now on `on` is done.
    fn stream_wait(&mut self, waiter: Stream, on: Stream) -> Result<()>;

    fn host_wait(&mut self, on: Stream) -> Result<()>;

    /// The contents of pinned memory, which the device may not be filling.
    fn host_bytes(&mut self, buffer: usize) -> &[u8];

    /// Has MPI read one buffer and fill another, neither of which the device may be using.
    fn exchange(&mut self, buffers: [usize; 2], ranks: &Ranks, routes: &[Route]) -> Result<()>;

    /// The stray access that a kernel has reported, if any. No kernel may be running.
    fn stray_access(&mut self) -> Option<StrayAccess>;
}
