//! The background fields, tabulated as the fluxes need them.
//!
//! A field q with background Q is advected by −A(u + U, q) − A(u, Q). The interpolated U and the two
//! upwind reconstructions of Q do not depend on the solution, so they are computed once, or once a stage
//! if they depend on time. A table extends only along
//! the axes that its formula depends on.

use std::ops::Range;

use rayon::prelude::*;

use super::DiscreteModel;
use crate::advection::{Stencil, WenoEpsilon, each_tap};
use crate::error::Result;
use crate::formula::{RandomKey, Row};
use crate::grid::{Location, W, X, Y, Z};
use crate::lowering::Sampled;
use crate::model::Sinking;
use crate::real::Fma;

/// The value for point (i, j, k) is at `offset + strides · (i, j, k)`, where k counts from the
/// slab's first level. Each index may run from 0 to the slab's size, inclusive.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Table {
    pub offset: usize,
    pub strides: [usize; 3],
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Content {
    /// The background velocity along `axis` on the low side of the control volumes of `location`.
    AdvectingVelocity { location: Location, axis: usize },
    /// The background velocity along `axis`, plus a tracer's sinking velocity.
    Sinking { field: usize, axis: usize },
    /// A field's background on that side, reconstructed for a flow from the low side or the high,
    /// where the solid leaves the stencil so many points on its shorter side.
    Advected { field: usize, axis: usize, from_low_side: bool, distance: usize },
    /// A field's background at its own points.
    Value { field: usize },
}

/// Fills row (j, k) of a table.
type FillRow<'a> = dyn Fn(usize, usize, &mut [f64]) + Sync + 'a;

/// Where each table lies in one array. Planning them allocates none.
#[derive(Debug)]
pub(crate) struct Backgrounds {
    tables: Vec<(Content, Table, [usize; 3])>,
    pub length: usize,
    reach: usize,
}

impl Backgrounds {
    pub fn plan(model: &DiscreteModel) -> Self {
        let mut planned = Self { tables: Vec::new(), length: 0, reach: model.scheme.reach() };
        for (field, background) in model.fields.iter().map(|field| &field.background).enumerate() {
            let Some(background) = background else { continue };
            let varies = [X, Y, Z].map(|axis| background.expression.varies_along(axis));
            planned.add(model, Content::Value { field }, varies);
            for axis in (0..3).filter(|axis| varies[*axis]) {
                let least = if model.grid.solid.is_some() { 1 } else { planned.reach };
                for distance in least..=planned.reach {
                    for from_low_side in [true, false] {
                        planned.add(
                            model,
                            Content::Advected { field, axis, from_low_side, distance },
                            varies,
                        );
                    }
                }
            }
            for location in Location::ALL.into_iter().filter(|_| field <= W && model.has_advection)
            {
                // The horizontal velocity that advects w is weighted by the thickness of each
                // level.
                let weighted = location.is_face(Z) && model.grid.is_stretched();
                let varies = [varies[X], varies[Y], varies[Z] || weighted];
                planned.add(model, Content::AdvectingVelocity { location, axis: field }, varies);
            }
        }
        for (field, sinking) in model.fields.iter().map(|field| &field.sinking).enumerate() {
            let Some(sinking) = sinking else { continue };
            for axis in model.sinking_axes() {
                let flow = model.fields[axis].background.iter().map(|flow| &flow.expression);
                let speeds = || flow.clone().chain([&sinking.speed.expression]);
                let varies = [X, Y, Z].map(|along| speeds().any(|speed| speed.varies_along(along)));
                planned.add(model, Content::Sinking { field, axis }, varies);
            }
        }
        planned
    }

    fn add(&mut self, model: &DiscreteModel, content: Content, varies: [bool; 3]) {
        let size = model.own_size();
        let extent = [X, Y, Z].map(|axis| if varies[axis] { size[axis] + 1 } else { 1 });
        let dense = [1, extent[X], extent[X] * extent[Y]];
        let strides = [X, Y, Z].map(|axis| if varies[axis] { dense[axis] } else { 0 });
        self.tables.push((content, Table { offset: self.length, strides }, extent));
        self.length += extent.iter().product::<usize>();
    }

    fn find(&self, content: Content) -> Option<Table> {
        self.tables.iter().find(|entry| entry.0 == content).map(|entry| entry.1)
    }

    pub fn advecting_velocity(&self, location: Location, axis: usize) -> Option<Table> {
        self.find(Content::AdvectingVelocity { location, axis })
    }

    /// All the steady velocity that carries `field` along `axis`.
    pub fn steady_velocity(&self, field: usize, axis: usize) -> Option<Table> {
        let sinking = self.find(Content::Sinking { field, axis });
        sinking.or_else(|| self.advecting_velocity(Location::of(field), axis))
    }

    /// A field's background, reconstructed for a flow from the low side and from the high side.
    pub fn advected(&self, field: usize, axis: usize) -> Option<[Table; 2]> {
        self.advected_near(field, axis, self.reach)
    }

    /// Those reconstructions at a `distance` from the solid. The tables of each distance follow
    /// those of the one before.
    pub fn advected_near(&self, field: usize, axis: usize, distance: usize) -> Option<[Table; 2]> {
        let value = self.value(field)?;
        let side =
            |from_low_side| self.find(Content::Advected { field, axis, from_low_side, distance });
        Some([true, false].map(|from_low_side| side(from_low_side).unwrap_or(value)))
    }

    /// A field's background at its own points. A tracer's lacks a constant, which has no effect.
    pub fn value(&self, field: usize) -> Option<Table> {
        self.find(Content::Value { field })
    }

    pub fn tabulate(&self, model: &DiscreteModel, time: f64) -> Result<Vec<f64>> {
        let mut values = vec![0.0; self.length];
        let mut fill_rows = |table: Table, extent: [usize; 3], fill: &FillRow| {
            let first = if extent[Z] > 1 { model.slab.own().start } else { 0 };
            let rows = values[table.offset..][..extent.iter().product()].par_chunks_mut(extent[X]);
            rows.enumerate().for_each(|(n, row)| fill(n % extent[Y], first + n / extent[Y], row));
        };
        for field in (0..model.fields.len())
            .filter(|field| self.value(*field).is_some() && (model.has_advection || *field > W))
        {
            let samples = Samples::new(model, field, time)?;
            let tables = self.tables.iter().filter(|entry| entry.0.source() == field);
            for &(content, table, extent) in tables {
                fill_rows(table, extent, &|j, k, row| samples.fill(content, j, k, row));
            }
        }
        for &(content, table, extent) in &self.tables {
            let Content::Sinking { field, axis } = content else { continue };
            let Some(Sinking { speed, .. }) = &model.fields[field].sinking else { continue };
            let speed = Sampled::new(speed.clone(), &model.grid, Location::Face(axis).stagger())?;
            fill_rows(table, extent, &|j, k, row| model.add_sinking(&speed, axis, j, k, row));
        }
        Ok(values)
    }
}

impl Content {
    /// The field whose background this is made from.
    fn source(self) -> usize {
        match self {
            Self::AdvectingVelocity { axis: field, .. }
            | Self::Sinking { axis: field, .. }
            | Self::Advected { field, .. }
            | Self::Value { field } => field,
        }
    }
}

impl DiscreteModel {
    /// The indices along `axis` at which stencils read a field's background.
    pub fn background_range(&self, field: usize, axis: usize) -> Range<isize> {
        let beyond = if self.grid.bounded[axis] { 0 } else { self.scheme.reach() as isize };
        -beyond..self.shape(field)[axis] as isize + beyond
    }

    /// Adds the sinking velocity along `axis` to row (`j`, `k`) of a table.
    fn add_sinking(&self, speed: &Sampled, axis: usize, j: usize, k: usize, values: &mut [f64]) {
        // The far face of a periodic axis is its first one, so what leaves there comes back.
        let [columns, rows, levels] = self.grid.shape(Location::Face(axis));
        let row = Row::new(0..values.len().min(columns), j % rows, k % levels);
        let speeds = speed.row(&self.grid, &row, RandomKey::default());
        for (value, speed) in values.iter_mut().zip(speeds.iter().cycle()) {
            *value -= self.physics.upward[axis] * speed;
        }
    }

    /// A field's background at some points of row (j, k), which may lie past the periodic edges.
    pub fn background_row(
        &self,
        field: usize,
        (along_x, j, k): (Range<isize>, isize, isize),
        time: f64,
    ) -> Result<Vec<f64>> {
        let Some(formula) = &self.fields[field].background else {
            return Ok(vec![0.0; along_x.len()]);
        };
        let first = along_x.start;
        let row = Row { first: [first, j, k], axis: X, length: along_x.len() };
        let values = formula.row_at(&self.grid, &row, time);
        let Some(bad) = values.iter().position(|value| !value.is_finite()) else {
            return Ok(values);
        };
        let position = self.grid.describe(Location::of(field), [first + bad as isize, j, k]);
        let (name, value) = (&self.fields[field].name, values[bad]);
        let message = format!("the background of `{name}` is {value} at {position}");
        let help =
            "a background must be finite in the box, and a few cells past its periodic sides";
        Err(formula.span.error(message).help(help))
    }
}

/// One background at every point that its stencils reach.
struct Samples<'a> {
    model: &'a DiscreteModel,
    location: Location,
    /// The indices sampled along each axis: just one where the formula does not vary.
    ranges: [Range<isize>; 3],
    values: Vec<f64>,
}

impl<'a> Samples<'a> {
    fn new(model: &'a DiscreteModel, field: usize, time: f64) -> Result<Self> {
        let formula = model.fields[field].background.as_ref();
        let varies = |axis| formula.is_some_and(|formula| formula.expression.varies_along(axis));
        let whole = [X, Y, Z]
            .map(|axis| if varies(axis) { model.background_range(field, axis) } else { 0..1 });
        let (mut ranges, own, reach) =
            (whole.clone(), model.slab.own(), model.scheme.reach() as isize);
        if varies(Z) {
            ranges[Z] = whole[Z].start.max(own.start as isize - reach)
                ..whole[Z].end.min(own.end as isize + reach + 1);
        }
        let [along_x, rows, levels] = &ranges;
        let rows = (0..rows.len() * levels.len()).into_par_iter().map(|row| {
            let j = rows.start + (row % rows.len()) as isize;
            let k = levels.start + (row / rows.len()) as isize;
            model.background_row(field, (along_x.clone(), j, k), time)
        });
        let mut values = rows.collect::<Vec<_>>().into_iter().collect::<Result<Vec<_>>>()?.concat();
        // The flow has no divergence, so a constant in a tracer's background has no effect. Taking
        // it out keeps it from swamping the gradients in f32.
        if field > W {
            let [i, j, k] = whole.map(|range| range.start + range.len() as isize / 2);
            let reference = model.background_row(field, (i..i + 1, j, k), time)?[0];
            values.iter_mut().for_each(|value| *value -= reference);
        }
        Ok(Self { model, location: Location::of(field), ranges, values })
    }

    /// The nearest sample. Points past a wall are asked for only where the result goes unused.
    fn at(&self, point: [isize; 3]) -> f64 {
        let index = [Z, Y, X].into_iter().fold(0, |index, axis| {
            let range = &self.ranges[axis];
            index * range.len()
                + (point[axis].clamp(range.start, range.end - 1) - range.start) as usize
        });
        self.values[index]
    }

    /// What gives a table's value at `point`: a stencil, its axis, and whether the low side is upwind.
    fn stencil(&self, content: Content, point: [usize; 3]) -> (Stencil, usize, bool) {
        let (grid, scheme) = (&self.model.grid, self.model.scheme);
        let distance = |axis| grid.wall_distance(self.location, axis, point[axis]);
        match content {
            Content::Advected { axis, from_low_side, distance: from_solid, .. } => {
                (scheme.value_stencil(distance(axis).min(from_solid)), axis, from_low_side)
            }
            Content::AdvectingVelocity { location: Location::Face(axis), .. } => {
                (scheme.velocity_stencil(distance(axis)), axis, true)
            }
            // Seen from the high side, first-order upwind is the point's own value.
            Content::AdvectingVelocity { .. } | Content::Sinking { .. } | Content::Value { .. } => {
                (Stencil::Upwind1, Z, false)
            }
        }
    }

    /// Fills row (`j`, `k`) of a table.
    fn fill(&self, content: Content, j: usize, k: usize, values: &mut [f64]) {
        let grid = &self.model.grid;
        let weighted = matches!(
            content,
            Content::AdvectingVelocity { location: Location::Face(Z), axis: X | Y }
        );
        let weight = |level: isize| match weighted {
            true => grid.thickness(level.max(0) as usize) / grid.face_thickness(k),
            false => 1.0,
        };
        let epsilon = WenoEpsilon::<f64>::new(self.model.weno_epsilon);
        for (i, value) in values.iter_mut().enumerate() {
            let (stencil, axis, from_low_side) = self.stencil(content, [i, j, k]);
            let taps = each_tap(|tap| {
                let mut point = [i, j, k].map(|index| index as isize);
                point[axis] += stencil.offset(tap);
                self.at(point) * weight(point[Z])
            });
            *value = stencil.apply(taps, from_low_side, epsilon, Fma(false));
        }
    }
}
