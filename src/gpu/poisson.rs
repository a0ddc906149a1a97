//! The solve for the potential of a velocity's divergent part.

use super::kernels::Kernels;
use super::launch::Argument::{Read, Write};
use super::launch::{Buffer, Direction, Queue, Stream, Transform};
use crate::error::Result;

pub(super) struct Poisson {
    pub transform: Transform,
    pub pivots: Buffer,
}

impl Poisson {
    /// Leaves the potential at the start of `scratch`.
    pub fn solve(
        &self,
        queue: &mut Queue,
        kernels: &Kernels,
        levels: &Buffer,
        velocity: &Buffer,
        scratch: &mut Buffer,
    ) -> Result<()> {
        let stream = Stream::Compute;
        queue.launch(
            stream,
            &kernels.divergence,
            &[Read(velocity), Read(levels), Write(scratch)],
        )?;
        queue.transform(stream, &self.transform, Direction::Forward, scratch)?;
        if let Some([to_cosines, _]) = &kernels.cosines {
            queue.launch(stream, to_cosines, &[Write(scratch)])?;
        }
        queue.launch(
            stream,
            &kernels.solve_columns,
            &[Read(levels), Read(&self.pivots), Write(scratch)],
        )?;
        if let Some([_, from_cosines]) = &kernels.cosines {
            queue.launch(stream, from_cosines, &[Write(scratch)])?;
        }
        queue.transform(stream, &self.transform, Direction::Inverse, scratch)
    }
}
