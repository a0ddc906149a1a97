//! Swaps halo levels with the neighbouring ranks, from buffers on the GPU.

use super::launch::{Buffer, MessageBuffers, Posted, Queue, Route, Stream};
use super::storage::Storage;
use crate::discretisation::DiscreteModel;
use crate::dynamics::{Arrays, Halos};
use crate::error::Result;
use crate::grid::{X, Y, Z};

/// The elements that a message buffer needs, for halos or for the partitioned tridiagonal solve.
pub(super) fn message_length(model: &DiscreteModel, storage: &Storage) -> usize {
    let auxiliary = model.routines.passes.iter().map(|pass| pass.arrays().len());
    let arrays = auxiliary.fold(model.fields.len(), usize::max);
    let partitioned = 2 * storage.reduced_columns() * model.slab.ranks;
    if model.slab.is_whole() {
        0
    } else {
        partitioned.max(2 * arrays * model.slab.halo * storage.layout.strides[Z])
    }
}

pub(crate) enum Sent {
    ToRanks(HaloExchange),
    /// Nothing overlaps a copy within the slab, so that is made when it is finished.
    ToItself(Halos),
}

/// Halos that have been sent, and are yet to be received.
pub(crate) struct HaloExchange {
    pub(super) arrays: Arrays,
    /// For each neighbour and array: the elements in the messages, and those in the arrays' buffer.
    routes: Vec<(Route, Route)>,
    posted: Posted,
}

fn routes(storage: &Storage, Halos { arrays, depths }: &Halos) -> Vec<(Route, Route)> {
    let (layout, slab) = (&storage.layout, storage.layout.slab);
    // Where the slab's own levels start in each array, and the length of a level.
    let (starts, plane): (Vec<usize>, _) = match arrays {
        Arrays::State(arrays) | Arrays::Next(arrays) | Arrays::Auxiliary(arrays) => {
            let start = |array| array * layout.length + layout.levels(slab.own()).start;
            (arrays.clone().map(start).collect(), layout.strides[Z])
        }
        // The levels above its own take the place of the spectrum, which has served by then.
        Arrays::Potential => {
            (vec![storage.transform.real_start()], layout.size[X] * layout.size[Y])
        }
    };
    let (mut routes, mut ends) = (Vec::new(), [0, 0]);
    for neighbour in slab.neighbours(*depths) {
        for start in &starts {
            let offset = |k: isize| start.wrapping_add_signed(k * plane as isize);
            let own = [&neighbour.sent, &neighbour.received]
                .map(|levels| offset(levels.start)..offset(levels.end));
            let packed = [0, 1].map(|way| ends[way]..ends[way] + own[way].len());
            ends = [packed[0].end, packed[1].end];
            let route = |[sent, received]: [_; 2]| Route { peer: neighbour.peer, sent, received };
            routes.push((route(packed), route(own)));
        }
    }
    routes
}

/// A slab that is alone is its own neighbour across the seam, if z is periodic.
pub(super) fn wrap(
    queue: &mut Queue,
    storage: &Storage,
    buffer: &mut Buffer,
    halos: &Halos,
) -> Result<()> {
    let (routes, source) = (routes(storage, halos), buffer.again());
    let (upper, lower) = routes.split_at(routes.len() / 2);
    upper.iter().zip(lower).chain(lower.iter().zip(upper)).try_for_each(|((_, from), (_, to))| {
        queue.duplicate(
            Stream::Compute,
            (&source, from.sent.start),
            (buffer, to.received.start),
            from.sent.len(),
        )
    })
}

impl HaloExchange {
    /// Starts the slab's outer levels on their way. Work may be launched before it is finished.
    pub(super) fn start(
        queue: &mut Queue,
        messages: &mut MessageBuffers,
        storage: &Storage,
        buffer: &Buffer,
        halos: Halos,
    ) -> Result<Self> {
        let routes = routes(storage, &halos);
        for (packed, own) in &routes {
            let to = (&mut messages.outgoing, packed.sent.start);
            queue.duplicate(Stream::Compute, (buffer, own.sent.start), to, own.sent.len())?;
        }
        // All that goes to one rank lies together, and so makes one message.
        let joined = routes.chunk_by(|a, b| a.0.peer == b.0.peer).map(|parts| {
            let (first, last) = (&parts[0].0, &parts[parts.len() - 1].0);
            let (sent, received) =
                (first.sent.start..last.sent.end, first.received.start..last.received.end);
            Route { peer: first.peer, sent, received }
        });
        let posted = messages.post(queue, joined.collect())?;
        Ok(Self { arrays: halos.arrays, routes, posted })
    }

    pub(super) fn finish(
        self,
        queue: &mut Queue,
        messages: &mut MessageBuffers,
        buffer: &mut Buffer,
    ) -> Result<()> {
        messages.deliver(queue, self.posted)?;
        self.routes.into_iter().try_for_each(|(packed, own)| {
            let from = (&messages.incoming, packed.received.start);
            queue.duplicate(Stream::Compute, from, (buffer, own.received.start), own.received.len())
        })
    }
}
