//! The whole of the fields that hooks read, of which each of several ranks keeps a copy.

use super::constants::Header;
use super::launch::{Buffer, Queue, Region, Route};
use super::storage::Storage;
use super::transfers::{upload, zeros};
use crate::discretisation::DiscreteModel;
use crate::error::Result;
use crate::grid::{Layout, Slab, X, Y, Z};
use crate::ranks::Ranks;
use crate::real::Real;

/// The fields lie one after another, with the strides of the state. If there is a solid, an array
/// follows that is 1 in the fluid.
pub(super) struct GatheredFields {
    buffer: Buffer,
    routes: Vec<Route>,
    ranks: Ranks,
}

/// The offset of point (0, 0, 0) in an array, and its length, with the top lid of w.
fn origin_and_length(layout: &Layout) -> [usize; 2] {
    [layout.halo * (layout.strides[Y] + 1), (layout.size[Z] + 1) * layout.strides[Z]]
}

pub(super) fn values_needed(model: &DiscreteModel, storage: &Storage) -> usize {
    let has_mask = model.grid.solid.is_some() && !model.hooks.is_empty() && !model.slab.is_whole();
    let arrays = model.fields_gathered_for_hooks().count() + usize::from(has_mask);
    arrays * origin_and_length(&storage.layout)[1]
}

/// The constants by which kernels/hook.cuh finds them.
pub(super) fn describe(header: &mut Header, model: &DiscreteModel, storage: &Storage) {
    let [origin, length] = origin_and_length(&storage.layout);
    let before = |field| model.fields_gathered_for_hooks().filter(|other| *other < field).count();
    header.constant("bool IS_GATHERED", !model.slab.is_whole());
    header.list(
        "long long GATHERED_ORIGINS",
        (0..=model.fields.len()).map(|field| before(field) * length + origin),
    );
}

impl GatheredFields {
    /// Hooks come from a program, whose ranks are threads, and so take device pointers.
    pub fn new<T: Real>(
        queue: &mut Queue,
        model: &DiscreteModel,
        storage: &Storage,
        ranks: &Ranks,
    ) -> Result<Self> {
        let (layout, all) = (&storage.layout, values_needed(model, storage));
        let ([origin, length], plane) = (origin_and_length(layout), layout.strides[Z]);
        let mut buffer = zeros::<T>(queue, "gathered fields", all)?;
        if model.grid.solid.is_some() {
            let ([nx, ny, nz], strides) = (model.grid.size, storage.strides());
            for k in 0..nz {
                let mut level = vec![0.0; plane];
                for (i, j) in (0..ny).flat_map(|j| (0..nx).map(move |i| (i, j))) {
                    level[origin + i * strides[X] + j * strides[Y]] =
                        model.grid.is_open([false; 3], [i, j, k]).into();
                }
                let start = all - length + k * plane;
                upload::<T>(queue, &level, &mut buffer, Region::of(start..start + plane))?;
            }
        }
        let own = layout.levels(model.slab.own());
        let route = |(array, field): (usize, usize), other: Slab| Route {
            peer: other.rank,
            sent: field * layout.length + own.start..field * layout.length + own.end,
            received: array * length + other.own().start * plane
                ..array * length + other.own().end * plane,
        };
        let fields = model.fields_gathered_for_hooks().enumerate();
        let routes = fields
            .flat_map(|field| model.slab.all().map(move |other| route(field, other)))
            .collect();
        Ok(Self { buffer, routes, ranks: ranks.clone() })
    }

    pub fn update(&mut self, queue: &mut Queue, state: &Buffer) -> Result<&Buffer> {
        queue.exchange(state, &mut self.buffer, &self.ranks, &self.routes).map(|()| &self.buffer)
    }
}
