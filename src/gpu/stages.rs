//! What the Runge-Kutta stages hand on to each other, and where they keep it. kernels/update.cuh
//! and gradient.cuh describe the methods.

use std::ops::Range;

use super::tiling::{Group, MOST_TILE_ROWS};
use crate::discretisation::{DiscreteModel, Routines};
use crate::formula::{Array, Input, Routine};
use crate::grid::{Layout, W, Y};
use crate::model::is_compensated;
use crate::real::Precision;

/// On a slab this large, memory matters, and a strip of it still fills a GPU.
const CELLS_FOR_STRIPS: usize = 1 << 25;
/// More fields in strips would make the strips too narrow for that.
const MOST_IN_STRIPS: usize = 4;
/// Each group subtracts a deferred gradient again, so more would gain nothing by it.
const MOST_DEFERRING_GROUPS: usize = 2;

pub(super) struct Stages {
    /// Whether each field's sources are computed before its tendency kernel, rather than in it.
    pub gathered: Vec<bool>,
    /// Whether each field's second stage reads its old value, which spares the first stage an
    /// increment. The projection then needs a scratch of its own.
    pub keeps_old_value: Vec<bool>,
    /// Whether the first two projections leave their gradients to the next tendency kernels.
    pub defers_gradient: bool,
    /// How many fields, from the first, keep their increments in strips.
    pub fields_in_strips: usize,
    /// The rows of each launch of the last two stages, from south to north.
    pub strips: Vec<Range<usize>>,
}

impl Stages {
    pub fn new(model: &DiscreteModel, layout: &Layout, precision: Precision) -> Self {
        let (fields, rows) = (0..model.fields.len(), layout.size[Y]);
        let groups = Group::all(fields.len());
        let gathered = gathered(model, &groups);
        // A field's change in the first stage stands for its tendency only if nothing else has
        // changed it, and its old value lasts only if no source is gathered in its place.
        let is_plain = |field: usize| {
            !(gathered[field] || model.is_kept_positive(field) || is_compensated(field, precision))
        };
        let (is_large, has_rows) =
            (model.grid.cells() / model.slab.ranks >= CELLS_FOR_STRIPS, rows >= 8 * MOST_TILE_ROWS);
        // On a large grid, only strips make up for the memory of the scratch.
        let affords_scratch = (0..=W).all(is_plain) && (has_rows || !is_large);
        // The solve for implicit mixing reads the whole state, after the tendency kernels.
        let keeps_velocity = affords_scratch && !model.has_implicit_mixing();
        let keeps_old_value: Vec<bool> =
            fields.map(|field| keeps_velocity && is_plain(field)).collect();
        let in_strips =
            keeps_old_value.iter().take(MOST_IN_STRIPS).take_while(|keeps| **keeps && is_large);
        let fields_in_strips = in_strips.count();
        let defers_gradient = affords_scratch
            && model.grid.solid.is_none()
            && groups.len() <= MOST_DEFERRING_GROUPS
            && model.projections(precision) == 1
            && !is_velocity_read_ahead(model, gathered.contains(&true));
        let strips = strips(rows, fields_in_strips);
        Self { gathered, keeps_old_value, defers_gradient, fields_in_strips, strips }
    }

    pub fn has_own_scratch(&self) -> bool {
        self.keeps_old_value[W] || self.defers_gradient
    }

    /// The array that holds the increments of a field that is not in strips.
    pub fn increments_of(&self, field: usize) -> usize {
        field - self.fields_in_strips.saturating_sub(1)
    }

    pub fn northern_strip(&self) -> Range<usize> {
        self.strips.last().cloned().unwrap_or_default()
    }
}

/// Reactions share most of their terms, so they are gathered if they span several kernels.
fn gathered(model: &DiscreteModel, groups: &[Group]) -> Vec<bool> {
    let reacts = |field: usize| field > W && model.routines.has_source(field);
    let is_spread = groups.iter().filter(|group| group.fields().any(reacts)).count() > 1;
    (0..model.fields.len())
        .map(|field| model.receives(field) || is_spread && reacts(field))
        .collect()
}

/// Whether any kernel but those of the tendencies reads the velocity within a step.
fn is_velocity_read_ahead(model: &DiscreteModel, gathers_sources: bool) -> bool {
    let Routines { passes, stage_passes, flux_integrals, sources, columns, .. } = &*model.routines;
    let mut inputs = (passes[..*stage_passes].iter().map(|pass| pass.routine()))
        .chain(flux_integrals.iter().map(|integral| &integral.1))
        .chain(columns.iter().map(|column| &column.1))
        .chain(sources.iter().filter(|_| gathers_sources))
        .flat_map(Routine::inputs);
    !(model.particles.is_empty() && model.hooks.is_empty())
        || inputs.any(|input| matches!(input, Input::Load { array: Array::State(0..=W), .. }))
}

/// The northern strips of all the `fields` fit one array, and no other strip is wider.
fn strips(rows: usize, fields: usize) -> Vec<Range<usize>> {
    let northern = (rows - rows / fields.max(1)).next_multiple_of(MOST_TILE_ROWS);
    let (tiles, widest) = (northern / MOST_TILE_ROWS, ((rows - northern) / MOST_TILE_ROWS).max(1));
    let count = tiles.div_ceil(widest);
    let edge = |strip: usize| tiles * strip / count * MOST_TILE_ROWS;
    (0..count)
        .map(|strip| edge(strip)..edge(strip + 1))
        .chain(std::iter::once(northern..rows))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strips_cover_the_rows_and_their_increments_fit_the_rows_that_are_spent() {
        for (rows, fields) in (8 * MOST_TILE_ROWS..3000).flat_map(|rows| [(rows, 3), (rows, 4)]) {
            let strips = strips(rows, fields);
            let northern = &strips[strips.len() - 1];
            assert!(
                strips[0].start == 0 && northern.end == rows && fields * northern.len() <= rows
            );
            for pair in strips.windows(2) {
                assert!(pair[0].end == pair[1].start && pair[0].end.is_multiple_of(MOST_TILE_ROWS));
                assert!((1..=northern.len()).contains(&pair[0].len()), "{strips:?}");
            }
        }
    }
}
