//! Carries the contents of device buffers between ranks.

use super::queue::Queue;
use super::work::{Buffer, Element, HostBuffer, Route, Stream};
use crate::error::Result;
use crate::ranks::Ranks;

/// Kernels and copies fill `outgoing` and empty `incoming`, and are ordered like any other work.
pub(in crate::gpu) struct MessageBuffers {
    pub outgoing: Buffer,
    pub incoming: Buffer,
    /// Pinned copies of the two, unless the ranks take device pointers.
    staging: Option<[HostBuffer; 2]>,
    ranks: Ranks,
}

/// Messages that have been posted, and are yet to be delivered.
#[must_use]
pub(in crate::gpu) struct Posted(Vec<Route>);

impl MessageBuffers {
    pub fn new(queue: &mut Queue, ranks: Ranks, element: Element, length: usize) -> Result<Self> {
        let mut pinned = || queue.allocate_host(element, length);
        let staging =
            if ranks.place().takes_device_pointers { None } else { Some([pinned()?, pinned()?]) };
        Ok(Self {
            outgoing: queue.allocate("outgoing messages", element, length)?,
            incoming: queue.allocate("incoming messages", element, length)?,
            staging,
            ranks,
        })
    }

    /// Posts `outgoing`. The delivery will not wait for any work that is launched after this.
    pub fn post(&mut self, queue: &mut Queue, routes: Vec<Route>) -> Result<Posted> {
        let length = routes.iter().map(|route| route.sent.end).fold(0, usize::max);
        match &mut self.staging {
            Some([HostBuffer(staged), _]) => {
                queue.duplicate(Stream::Copy, (&self.outgoing, 0), (staged, 0), length)
            }
            None => queue.claim(&self.outgoing, &mut self.incoming),
        }
        .map(|()| Posted(routes))
    }

    /// Every rank must call it. Afterwards, work that reads `incoming` finds the messages there.
    pub fn deliver(&mut self, queue: &mut Queue, Posted(routes): Posted) -> Result<()> {
        let Some([HostBuffer(sent), HostBuffer(received)]) = &mut self.staging else {
            return queue.exchange(&self.outgoing, &mut self.incoming, &self.ranks, &routes);
        };
        queue.exchange(sent, received, &self.ranks, &routes)?;
        let length = routes.iter().map(|route| route.received.end).fold(0, usize::max);
        queue.duplicate(Stream::Copy, (received, 0), (&mut self.incoming, 0), length)
    }

    /// Block r of `outgoing` goes to rank r, whose own block comes into block r of `incoming`.
    pub fn all_to_all(&mut self, queue: &mut Queue, block: usize) -> Result<()> {
        let route = |peer| {
            let elements = peer * block..(peer + 1) * block;
            Route { peer, sent: elements.clone(), received: elements }
        };
        let posted = self.post(queue, (0..self.ranks.count()).map(route).collect())?;
        self.deliver(queue, posted)
    }
}
