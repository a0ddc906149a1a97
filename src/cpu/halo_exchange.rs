//! Fills the levels that a slab keeps of its neighbours.

use std::ops::Range;

use bytemuck::Pod;

use crate::error::Result;
use crate::grid::Slab;
use crate::ranks::{Message, Ranks};

/// Each of the `arrays` holds the slab's own levels, with its margins of these `depths`.
pub(super) fn exchange<'a, T: Pod>(
    ranks: &Ranks,
    slab: Slab,
    depths: [usize; 2],
    arrays: impl IntoIterator<Item = &'a mut [T]>,
) -> Result<()> {
    let (own, [below, above], mut messages) = (slab.own().len(), slab.margins(depths), Vec::new());
    for array in arrays {
        let plane = array.len() / (below + own + above);
        let (lower, rest) = array.split_at_mut(below * plane);
        let (inside, upper) = rest.split_at_mut(own * plane);
        let (inside, mut halos) = (&*inside, [lower, upper]);
        for neighbour in slab.neighbours(depths) {
            let Range { start, end } = neighbour.sent;
            let (sent, is_upper) = (
                &inside[start as usize * plane..end as usize * plane],
                neighbour.received.start > 0,
            );
            if slab.is_whole() {
                halos[usize::from(!is_upper)].copy_from_slice(sent);
                continue;
            }
            let halo = std::mem::take(&mut halos[usize::from(is_upper)]);
            messages
                .extend([Message::to(neighbour.peer, sent), Message::from(neighbour.peer, halo)]);
        }
    }
    ranks.exchange(&mut messages)
}
