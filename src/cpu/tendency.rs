//! Sums the terms of each field's tendency, and steps it. `kernels/tendency.cu` is the CUDA twin.
//!
//! Each thread takes a run of strips, one above another. It steps every field on a strip before it
//! goes on, so that the values that the fields share are still in the cache.

use std::mem::swap;
use std::slice;

use super::array::{Array, Scratch};
use super::flow::Flow;
use super::flux::{self, Flux};
use super::layout::Strip;
use super::update::{self, Update, overwrites_increments};
use super::{centered, forces, halo, slices};
use crate::dynamics::Stage;
use crate::formula::Evaluator;
use crate::grid::{Location, W, X, Y, Z};
use crate::real::Real;

/// About how many points are stepped together.
const STRIP_POINTS: usize = 4096;
/// Two strips both compute the flux between them, so none is narrower than this if it need not be.
const LEAST_STRIP_ROWS: usize = 8;

/// Sets `next` to the state after `stage`, and `increments` to what the following stage needs. For
/// a field that receives from hooks or particles, `next` holds their rates beforehand.
pub(super) fn advance<T: Real>(
    flow: &Flow<T>,
    stage: Stage,
    dt: f64,
    next: &mut [Array<T>],
    increments: &mut [Array<T>],
) {
    let (layout, own, fields) = (&flow.layout, flow.layout.slab.own(), next.len());
    let [along, across, _] = layout.axes;
    let least = if along == Z { 0 } else { LEAST_STRIP_ROWS * layout.size[along] };
    let points = flow.points_a_task(own.clone(), STRIP_POINTS.max(least));
    let arrays = next.iter_mut().chain(increments.iter_mut());
    let mut strips = slices::by_strip(layout, own.clone(), points, arrays);
    let (largest, each) = (strips[0].0, strips.len().div_ceil(flow.threads.count()));
    strips.sort_by_key(|(strip, _)| strip.first[across]);
    flow.threads.for_each(strips.chunks_mut(each), |strips| {
        let mut sweep = Sweep::new(flow, (stage, dt), fields, largest);
        strips.iter_mut().for_each(|(strip, parts)| sweep.advance(*strip, parts));
    });
    for field in (0..fields).filter(|field| overwrites_increments::<T>(stage, *field)) {
        swap(&mut next[field], &mut increments[field]);
    }
    flow.halo.fill_rows(&flow.threads, own, halo::located(next));
}

/// One thread's working space. Its rows are as far apart as a field's.
struct Sweep<'a, T> {
    flow: &'a Flow<T>,
    stage: (Stage, f64),
    fluxes: Fluxes<'a, T>,
    /// For each field, if any has a source.
    sources: Vec<Scratch<T>>,
    force: Scratch<T>,
    zeros: Scratch<T>,
    evaluator: Evaluator,
}

impl<'a, T: Real> Sweep<'a, T> {
    fn new(flow: &'a Flow<T>, stage: (Stage, f64), fields: usize, largest: Strip) -> Self {
        let scratch = || Scratch::new(flow.layout.span(largest));
        let has_sources = flow.model.routines.sources.is_some()
            || (0..fields).any(|field| flow.model.receives(field));
        Self {
            flow,
            stage,
            fluxes: Fluxes::new(flow, largest),
            sources: (0..fields).filter(|_| has_sources).map(|_| scratch()).collect(),
            force: scratch(),
            zeros: scratch(),
            evaluator: Evaluator::default(),
        }
    }

    /// Steps every field. It has the strip's `parts` of the next state, and then of the increments.
    fn advance(&mut self, whole: Strip, parts: &mut [&mut [T]]) {
        let (next, increments) = parts.split_at_mut(parts.len() / 2);
        let (flow, layout) = (self.flow, &self.flow.layout);
        let (halo, span) = (layout.halos[layout.axes[0]], layout.span(whole));
        for (field, source) in self.sources.iter_mut().enumerate() {
            match flow.model.receives(field) {
                true => source[..span].copy_from_slice(&next[field][halo..][..span]),
                false => source.fill(T::zero()),
            }
        }
        if let Some(routine) = &flow.model.routines.sources {
            flow.add_formula(routine, whole, &mut self.evaluator, &mut self.sources);
        }
        for (field, (next, increments)) in next.iter_mut().zip(increments).enumerate() {
            // w stays zero on the lids. The halos put u and v back to zero on side walls.
            let first = usize::from(field == W && flow.model.grid.bounded[Z]);
            let Some(strip) = whole.within(Z, first..usize::MAX) else {
                continue;
            };
            let skipped = layout.distance(whole.first, strip.first);
            let mut force =
                forces::compute(flow, field, strip, &mut self.force).unwrap_or(&self.zeros);
            if let Some(source) = self.sources.get_mut(field) {
                let source = &mut source[skipped..];
                source.iter_mut().zip(force).for_each(|(source, force)| *source += *force);
                force = source;
            }
            let update = Update::new(flow, self.stage, field, strip, force);
            let first = halo + skipped;
            self.fluxes.step(&update, &self.zeros, &mut next[first..], &mut increments[first..]);
            let is_over_increments = overwrites_increments::<T>(self.stage.0, field);
            let stepped = if is_over_increments { increments } else { next };
            flow.halo.fill_ends(Location::of(field), stepped);
        }
    }
}

/// The fluxes through the sides of a strip's control volumes, for one field after another.
struct Fluxes<'a, T> {
    flow: &'a Flow<T>,
    /// Along each axis, through the low sides and the high. The first has both if they overlap.
    sides: [[Scratch<T>; 2]; 3],
    /// If strips are stacked, each field's last ceiling, and the strip that has it for a floor.
    floors: Vec<(Scratch<T>, Option<Strip>)>,
    workspace: flux::Workspace<T>,
    evaluator: Evaluator,
}

impl<'a, T: Real> Fluxes<'a, T> {
    fn new(flow: &'a Flow<T>, largest: Strip) -> Self {
        let (layout, [along, across, upward]) = (&flow.layout, flow.layout.axes);
        let span = layout.span(largest) + layout.strides[along] + layout.strides[across];
        let stacked = flow.state.iter().filter(|_| upward == Z);
        Self {
            flow,
            sides: [[span; 2]; 3].map(|spans| spans.map(Scratch::new)),
            floors: stacked.map(|_| (Scratch::new(span), None)).collect(),
            workspace: flux::Workspace::new(span, largest.size[along] + 1),
            evaluator: Evaluator::default(),
        }
    }

    /// Finds the fluxes for an `update`, and applies it.
    fn step(&mut self, update: &Update<T>, zeros: &[T], next: &mut [T], increments: &mut [T]) {
        let (flow, &Update { field, strip, .. }) = (self.flow, update);
        let Self { sides, floors, workspace, evaluator, .. } = self;
        let mut find = |axis: usize, strip: Strip, fluxes: &mut Scratch<T>| {
            flux::compute(flow, Flux { field, axis, strip }, fluxes, workspace);
            if let Some(routine) = &flow.model.routines.fluxes[field][axis] {
                flow.add_formula(routine, strip, evaluator, slice::from_mut(fluxes));
            }
        };
        let mut floor = floors.get_mut(field).map(|(floor, above)| {
            if above.replace(strip.moved(Z, 1)) != Some(strip) {
                find(Z, strip, floor);
            }
            floor
        });
        if let Some(floor) = floor.as_mut().filter(|_| centered::can_step(flow, field, strip)) {
            let [[along_row, _], [south, _], _] = sides;
            find(Y, strip.with(Y, strip.first[Y]..strip.first[Y] + 1), south);
            return centered::step(flow, update, along_row, south, floor, next, increments);
        }
        // Along an absent axis a cell's two fluxes cancel, unless a background varies along it.
        let cancel = |axis: usize| {
            flow.model.grid.is_absent(axis) && !flow.flux_tables[field][axis].vary_along(axis)
        };
        for (axis, [low, high]) in sides.iter_mut().enumerate().filter(|it| !cancel(it.0)) {
            if flow.layout.is_within_strips(axis) {
                find(axis, strip.with(axis, strip.first[axis]..strip.indices(axis).end + 1), low);
                continue;
            }
            if floor.is_none() {
                find(axis, strip, low);
            }
            find(axis, strip.moved(axis, 1), high);
        }
        let both = |axis: usize| match (&sides[axis], &floor) {
            _ if cancel(axis) => [zeros; 2],
            ([both, _], _) if flow.layout.is_within_strips(axis) => {
                [&both[..], &both[flow.layout.strides[axis]..]]
            }
            ([low, high], floor) => [&floor.as_deref().unwrap_or(low)[..], &high[..]],
        };
        update::from_fluxes(flow, update, &[both(X), both(Y), both(Z)], next, increments);
        if let Some(floor) = floor {
            swap(floor, &mut sides[Z][1]);
        }
    }
}
