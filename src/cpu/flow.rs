//! The state, and the steady coefficients that the loops over it read.

use std::ops::Range;
use std::sync::Arc;

use super::array::Array;
use super::halo::Halo;
use super::layout::{Layout, Line, Strip};
use super::threads::Threads;
use crate::discretisation::{Backgrounds, DiscreteModel, Table};
use crate::error::Result;
use crate::grid::{Location, W, X, Y, Z};
use crate::lowering::MASK;
use crate::ranks::Ranks;
use crate::real::Real;

pub(super) struct Flow<T> {
    pub model: Arc<DiscreteModel>,
    pub ranks: Ranks,
    pub threads: Threads,
    pub layout: Layout,
    pub halo: Halo,
    pub state: Vec<Array<T>>,
    /// What formulas keep for each cell, and for each index along an axis.
    pub auxiliary: Vec<Array<T>>,
    pub lookup_table: Vec<f64>,
    /// For each column, what the last pass of vertical integrals found over the whole slab.
    pub integrals_over_slab: Vec<f64>,
    /// The time of the state.
    pub time: f64,
    pub backgrounds: Backgrounds,
    /// For each field and axis.
    pub flux_tables: Vec<[FluxTables; 3]>,
    /// 1/Δ along each axis, for the control volumes of the other fields and for those of w.
    per_widths: [[Table; 3]; 2],
    /// Stands in for a background that the model lacks.
    pub zero: Table,
    tabulated: Vec<T>,
    first_tabulated: usize,
}

/// The coefficients of one field's flux along one axis.
#[derive(Clone, Copy)]
pub(super) struct FluxTables {
    pub steady_velocity: Table,
    /// The field's background, for a flow from the low side and from the high side.
    pub advected: [Table; 2],
    /// κ/Δ
    pub conductance: Table,
}

impl FluxTables {
    #[inline(always)]
    pub fn vary_along(&self, axis: usize) -> bool {
        let Self { steady_velocity, advected: [low, high], conductance } = self;
        [steady_velocity, low, high, conductance].iter().any(|table| table.strides[axis] != 0)
    }
}

/// The values that the tables take, at most.
pub(super) fn tabulated_values(model: &DiscreteModel) -> usize {
    Backgrounds::plan(model).length + (model.fields.len() + 2) * (model.slab.own().len() + 3) + 1
}

impl<T: Real> Flow<T> {
    pub fn new(
        model: Arc<DiscreteModel>,
        ranks: Ranks,
        threads: Threads,
        layout: Layout,
        state: Vec<Array<T>>,
    ) -> Result<Self> {
        let (grid, own, backgrounds) = (&model.grid, layout.slab.own(), Backgrounds::plan(&model));
        let mut tabulated = Vec::with_capacity(tabulated_values(&model));
        tabulated.extend(backgrounds.tabulate(&model, model.start)?.into_iter().map(T::of));
        // Tabulates what depends on the widths along an axis, from its value at each level.
        let mut tabulate = |axis: usize, value: &dyn Fn(usize) -> f64| {
            let (offset, varies) = (tabulated.len(), axis == Z && grid.is_stretched());
            let levels = own.start..=if varies { own.end } else { own.start };
            tabulated.extend(levels.map(|k| T::of(value(k))));
            Table { offset, strides: [0, 0, usize::from(varies)] }
        };
        let zero = tabulate(X, &|_| 0.0);
        let per_widths = [Location::Center, Location::Face(Z)].map(|location| {
            [X, Y, Z].map(|axis| match axis {
                Z => tabulate(axis, &|k| 1.0 / grid.control_thickness(location, k)),
                _ => tabulate(axis, &|_| 1.0 / grid.spacing(axis)),
            })
        });
        let mut tables = |field: usize, axis: usize| FluxTables {
            steady_velocity: backgrounds.steady_velocity(field, axis).unwrap_or(zero),
            advected: backgrounds.advected(field, axis).unwrap_or([zero; 2]),
            conductance: tabulate(axis, &|k| {
                model.fields[field].diffusivity[axis]
                    / grid.distance_to_previous(Location::of(field), axis, k)
            }),
        };
        let flux_tables =
            (0..state.len()).map(|field| [X, Y, Z].map(|axis| tables(field, axis))).collect();
        let auxiliary = (0..model.routines.auxiliary_arrays)
            .map(|number| Array::new(layout.length, 3 * state.len() + number));
        let mut auxiliary: Vec<Array<T>> = auxiliary.collect::<Result<_>>()?;
        if grid.solid.is_some() {
            let (origin, [x, y, _]) =
                (layout.offset([0, 0, layout.slab.held().start]), layout.halos);
            let codes = model.tabulate_mask(layout.length, origin, layout.strides, [x, y]);
            auxiliary[MASK].iter_mut().zip(codes).for_each(|(to, code)| *to = T::of(code));
        }
        Ok(Self {
            auxiliary,
            lookup_table: model.routines.lookup_table.tabulate(grid),
            halo: Halo::new(grid, layout),
            model,
            ranks,
            threads,
            layout,
            state,
            integrals_over_slab: Vec::new(),
            time: f64::NAN,
            backgrounds,
            flux_tables,
            per_widths,
            zero,
            tabulated,
            first_tabulated: own.start,
        })
    }

    pub fn load_backgrounds(&mut self, tables: &[f64]) {
        self.tabulated.iter_mut().zip(tables).for_each(|(to, from)| *to = T::of(*from));
    }

    /// How many points of some `levels` make a task: at `most` so many, and fewer if threads need it.
    pub fn points_a_task(&self, levels: Range<usize>, most: usize) -> usize {
        most.min(self.threads.portion(self.layout.cells(levels).points()))
    }

    /// A field from the first point of `strip` on.
    #[inline(always)]
    pub fn field(&self, field: usize, strip: Strip) -> &[T] {
        self.shifted(field, strip, X, 0)
    }

    /// A field from the point that is so many `steps` along `axis` from the first of `strip`.
    #[inline(always)]
    pub fn shifted(&self, field: usize, strip: Strip, axis: usize, steps: isize) -> &[T] {
        let shift = steps * self.layout.strides[axis] as isize;
        &self.state[field][self.layout.offset(strip.first).wrapping_add_signed(shift)..]
    }

    /// 1/Δ along `axis`, for the control volumes of `location`.
    #[inline(always)]
    pub fn per_width(&self, location: Location, axis: usize) -> Table {
        self.per_widths[usize::from(location == Location::Face(W))][axis]
    }

    #[inline(always)]
    pub fn varies_along_rows(&self, table: Table) -> bool {
        table.strides[self.layout.axes[0]] != 0
    }

    /// A table from the first point of `strip` on.
    #[inline(always)]
    pub fn coefficient(
        &self,
        Table { offset, strides }: Table,
        strip: Strip,
    ) -> Coefficient<'_, T> {
        let ([i, j, k], [along, across, _]) = (strip.first, self.layout.axes);
        let height = k - self.first_tabulated;
        let values =
            &self.tabulated[offset + i * strides[X] + j * strides[Y] + height * strides[Z]..];
        Coefficient { values, strides: [strides[along], strides[across]] }
    }
}

/// A table's values on a strip.
#[derive(Clone, Copy)]
pub(super) struct Coefficient<'a, T> {
    values: &'a [T],
    /// Along a row, and from row to row.
    strides: [usize; 2],
}

impl<'a, T: Real> Coefficient<'a, T> {
    #[inline(always)]
    pub fn first(self) -> T {
        self.values[0]
    }

    #[inline(always)]
    pub fn first_on(self, line: Line) -> T {
        self.values[line.row * self.strides[1]]
    }

    /// The value at each point of `line`. Where `may_vary` is a constant false, a loop keeps the one
    /// value in a register. `scratch` takes a row that the table does not hold in one piece.
    #[inline(always)]
    pub fn on(self, line: Line, may_vary: bool, scratch: &'a mut [T]) -> impl Fn(usize) -> T {
        let (start, n) = (line.row * self.strides[1], line.length);
        let first = self.first_on(line);
        let row = match self.strides[0] {
            _ if !may_vary => self.values,
            1 => &self.values[start..][..n],
            0 => {
                scratch[..n].fill(first);
                &scratch[..n]
            }
            stride => {
                (0..n).for_each(|i| scratch[i] = self.values[start + i * stride]);
                &scratch[..n]
            }
        };
        move |i| if may_vary { row[i] } else { first }
    }
}
