//! What a slab on the GPU trades with the other ranks.

use std::ops::Range;

use super::launch::{Buffer, Element, Mailbox, Posted, Queue, Region, Route, Stream};
use super::storage::Storage;
use super::transfers::{Staging, upload};
use crate::error::Result;
use crate::model::{Model, Slab, X, Y, Z};
use crate::ranks::Ranks;
use crate::real::Real;

/// Arrays within one buffer, whose levels are to be swapped with the neighbours.
pub(super) struct Stacks {
    /// Where the slab's own levels start, in each.
    starts: Vec<usize>,
    plane: usize,
    depths: [usize; 2],
}

impl Stacks {
    /// Of fields, or of stored arrays.
    pub fn of(storage: &Storage, arrays: Range<usize>, depth: usize) -> Self {
        let layout = &storage.layout;
        let starts =
            arrays.map(|array| array * layout.length + layout.levels(layout.slab.own()).start);
        Self { starts: starts.collect(), plane: layout.strides[Z], depths: [depth; 2] }
    }

    /// The levels above its own take the place of the spectrum, which has served by then.
    pub fn of_potential(storage: &Storage) -> Self {
        let (starts, size) = (vec![storage.transform.real_start()], storage.layout.size);
        Self { starts, plane: size[X] * size[Y], depths: storage.layout.slab.potential_depths() }
    }

    /// For each neighbour and array, the elements that go and those that come.
    fn routes(&self, slab: Slab) -> impl Iterator<Item = Route> {
        slab.borders(self.depths).flat_map(move |border| {
            self.starts.iter().map(move |start| {
                let offset = |k: usize| start + k * self.plane - slab.own().start * self.plane;
                let [sent, received] = [&border.sent, &border.received]
                    .map(|levels| offset(levels.start)..offset(levels.end));
                Route { peer: border.peer, sent, received }
            })
        })
    }

    /// Each of those, with its place in the mail.
    fn packed(&self, slab: Slab) -> impl Iterator<Item = (Route, Route)> {
        self.routes(slab).scan([0, 0], |[sent, received], route| {
            let next = |end: &mut usize, length: usize| std::mem::replace(end, *end + length)..*end;
            let (sent, received) =
                (next(sent, route.sent.len()), next(received, route.received.len()));
            Some((Route { peer: route.peer, sent, received }, route))
        })
    }
}

/// Only a run that is split has one.
pub(super) struct Post {
    pub ranks: Ranks,
    pub mailbox: Mailbox,
    slab: Slab,
    /// For values in the fields' precision, and for those in f64.
    staging: [Staging; 2],
}

/// The most that the host reads at once.
const PIECE: usize = 1 << 20;

pub(super) fn mailbox_length(model: &Model, storage: &Storage) -> usize {
    let stored = model.terms.passes.iter().map(|pass| pass.routine().results.len());
    let arrays = stored.fold(model.fields.len(), usize::max);
    let links = 2 * storage.linked_columns() * model.slab.ranks;
    if model.slab.is_whole() {
        0
    } else {
        links.max(2 * arrays * model.slab.halo * storage.layout.strides[Z])
    }
}

impl Post {
    pub fn new(
        queue: &mut Queue,
        ranks: Ranks,
        model: &Model,
        storage: &Storage,
        real: Element,
    ) -> Result<Option<Self>> {
        if model.slab.is_whole() {
            return Ok(None);
        }
        Ok(Some(Self {
            mailbox: Mailbox::new(queue, ranks.clone(), real, mailbox_length(model, storage))?,
            ranks,
            slab: model.slab,
            staging: [storage.layout.strides[Z], PIECE].map(Staging::new),
        }))
    }

    /// Starts the slab's outer levels on their way. Work may be launched before they are received.
    pub fn send(
        &mut self,
        queue: &mut Queue,
        stream: Stream,
        buffer: &Buffer,
        stacks: &Stacks,
    ) -> Result<Posted> {
        for (mail, own) in stacks.packed(self.slab) {
            queue.duplicate(
                stream,
                (buffer, own.sent.start),
                (&mut self.mailbox.outgoing, mail.sent.start),
                own.sent.len(),
            )?;
        }
        self.mailbox.post(queue, stacks.packed(self.slab).map(|(mail, _)| mail).collect())
    }

    pub fn receive(
        &mut self,
        queue: &mut Queue,
        stream: Stream,
        buffer: &mut Buffer,
        stacks: &Stacks,
        posted: Posted,
    ) -> Result<()> {
        self.mailbox.deliver(queue, posted)?;
        stacks.packed(self.slab).try_for_each(|(mail, own)| {
            let from = (&self.mailbox.incoming, mail.received.start);
            queue.duplicate(stream, from, (buffer, own.received.start), own.received.len())
        })
    }

    pub fn exchange(
        &mut self,
        queue: &mut Queue,
        stream: Stream,
        buffer: &mut Buffer,
        stacks: &Stacks,
    ) -> Result<()> {
        if stacks.depths == [0; 2] {
            return Ok(());
        }
        let posted = self.send(queue, stream, buffer, stacks)?;
        self.receive(queue, stream, buffer, stacks, posted)
    }

    /// Replaces a level of values by their sums over the higher ranks.
    pub fn sum_over_higher<T: Real>(
        &mut self,
        queue: &mut Queue,
        buffer: &mut Buffer,
        level: Region,
    ) -> Result<()> {
        let mut values = self.staging[0].read::<T>(queue, buffer, level)?;
        self.ranks.sum_over_higher(&mut values)?;
        upload::<T>(queue, &values, buffer, level)
    }

    /// Of a buffer in f64.
    pub fn read(
        &mut self,
        queue: &mut Queue,
        buffer: &Buffer,
        elements: Range<usize>,
    ) -> Result<Vec<f64>> {
        let pieces = elements.clone().step_by(PIECE).map(|start| {
            self.staging[1].read::<f64>(
                queue,
                buffer,
                Region::of(start..elements.end.min(start + PIECE)),
            )
        });
        Ok(pieces.collect::<Result<Vec<_>>>()?.concat())
    }

    /// Replaces `elements` by their sums over the ranks, each of which has only its `own` of them.
    pub fn total(
        &mut self,
        queue: &mut Queue,
        buffer: &mut Buffer,
        elements: Range<usize>,
        own: Range<usize>,
    ) -> Result<()> {
        let mut values = vec![0.0; elements.len()];
        values[own.start - elements.start..][..own.len()]
            .copy_from_slice(&self.read(queue, buffer, own)?);
        self.ranks.total(&mut values)?;
        queue.upload(&values, buffer, Region::of(elements))
    }

    pub fn broadcast(
        &mut self,
        queue: &mut Queue,
        buffer: &mut Buffer,
        elements: Range<usize>,
        from: usize,
    ) -> Result<()> {
        let mut values = self.read(queue, buffer, elements.clone())?;
        self.ranks.broadcast(from, &mut values)?;
        queue.upload(&values, buffer, Region::of(elements))
    }
}
