//! The solve for the potential of a velocity's divergent part.

use super::kernels::{Kernels, LinkKernels};
use super::launch::Argument::{Read, Write};
use super::launch::{Buffer, Direction, Element, Mailbox, Queue, Stream, Transform};
use super::storage::Storage;
use crate::error::Result;

pub(super) struct Poisson {
    transform: Transform,
    pivots: Buffer,
    /// Of the slabs, as in kernels/links.cu. Empty on one rank.
    responses: Buffer,
    linked_columns: usize,
}

impl Poisson {
    pub fn new(
        queue: &mut Queue,
        kernels: &Kernels,
        storage: &Storage,
        real: Element,
        levels: &Buffer,
        transform: Transform,
    ) -> Result<Self> {
        let mut pivots = queue.allocate("pivots", real, storage.pivots_length())?;
        let mut responses =
            queue.allocate("responses of the slabs", real, storage.responses_length())?;
        queue.launch(Stream::Compute, &kernels.factorise, &[Read(levels), Write(&mut pivots)])?;
        if let Some(links) = &kernels.links {
            queue.launch(
                Stream::Compute,
                &links.responses,
                &[Read(levels), Write(&mut responses)],
            )?;
        }
        Ok(Self { transform, pivots, responses, linked_columns: storage.linked_columns() })
    }

    /// Leaves the potential of the slab's own levels in `scratch`.
    pub fn solve(
        &self,
        queue: &mut Queue,
        kernels: &Kernels,
        mailbox: Option<&mut Mailbox>,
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
        let entering = match kernels.links.as_ref().zip(mailbox) {
            Some((links, mailbox)) => {
                self.join_slabs(queue, links, mailbox, levels, scratch)?;
                &mailbox.incoming
            }
            // Any buffer will do, since none of it is read.
            None => &self.responses,
        };
        queue.launch(
            stream,
            &kernels.solve_columns,
            &[Read(levels), Read(&self.pivots), Read(entering), Write(scratch)],
        )?;
        if let Some([_, from_cosines]) = &kernels.cosines {
            queue.launch(stream, from_cosines, &[Write(scratch)])?;
        }
        queue.transform(stream, &self.transform, Direction::Inverse, scratch)
    }

    /// Leaves what goes into each column of the slab in the incoming mail.
    fn join_slabs(
        &self,
        queue: &mut Queue,
        links: &LinkKernels,
        mail: &mut Mailbox,
        levels: &Buffer,
        scratch: &Buffer,
    ) -> Result<()> {
        let (stream, block) = (Stream::Compute, 2 * self.linked_columns);
        queue.launch(
            stream,
            &links.ends,
            &[Read(levels), Read(&self.pivots), Read(scratch), Write(&mut mail.outgoing)],
        )?;
        mail.all_to_all(queue, block)?;
        queue.launch(
            stream,
            &links.chain,
            &[Read(&self.responses), Read(&mail.incoming), Write(&mut mail.outgoing)],
        )?;
        mail.all_to_all(queue, block)
    }
}
