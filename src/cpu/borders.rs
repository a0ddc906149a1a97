//! Fills the levels that a slab keeps of its neighbours.

use bytemuck::Pod;

use super::array::Array;
use crate::error::Result;
use crate::model::{Layout, Slab, Z};
use crate::ranks::{Parcel, Ranks};

/// Each of the `stacks` has the slab's own levels, widened by `depths`, of `plane` values each.
pub(super) fn exchange_levels<'a, T: Pod>(
    ranks: &Ranks,
    (slab, depths): (Slab, [usize; 2]),
    plane: usize,
    stacks: impl IntoIterator<Item = &'a mut [T]>,
) -> Result<()> {
    let (own, mut parcels) = (slab.own(), Vec::new());
    for stack in stacks {
        let (below, rest) = stack.split_at_mut((own.start - slab.widened(depths).start) * plane);
        let (inside, above) = rest.split_at_mut(own.len() * plane);
        let (inside, mut halos) = (&*inside, [below, above]);
        for border in slab.borders(depths) {
            let sent =
                &inside[(border.sent.start - own.start) * plane..][..border.sent.len() * plane];
            let halo = std::mem::take(&mut halos[usize::from(border.peer > slab.rank)]);
            parcels.extend([Parcel::to(border.peer, sent), Parcel::from(border.peer, halo)]);
        }
    }
    ranks.exchange(&mut parcels)
}

/// For arrays that lie like fields.
pub(super) fn exchange<T: Pod>(
    ranks: &Ranks,
    layout: &Layout,
    depth: usize,
    arrays: &mut [Array<T>],
) -> Result<()> {
    let (slab, depths) = (layout.slab, [depth; 2]);
    let stacks = arrays.iter_mut().map(|array| &mut array[layout.levels(slab.widened(depths))]);
    exchange_levels(ranks, (slab, depths), layout.strides[Z], stacks)
}
