//! Runs a model's formulas on the state. `kernels/passes.cu` is the CUDA twin.

use std::ops::Range;

use super::array::{Array, Scratch};
use super::flow::Flow;
use super::layout::{Layout, Line, Strip};
use super::reductions::largest;
use super::slices;
use crate::dynamics::Stage;
use crate::formula::{self, Evaluator, Input, Inputs, Routine, Row};
use crate::grid::{Location, X, Y, Z};
use crate::lowering::{Filling, MASK, Surroundings};
use crate::real::Real;

/// The most points that one task evaluates, which also bounds the rows of a single column.
const STRIP_POINTS: usize = 2048;

/// All that a routine reads.
pub(super) struct FlowInputs<'a, T> {
    pub layout: &'a Layout,
    state: &'a [Array<T>],
    /// The tracers' rounding errors, which are added to the state if they are given.
    pub rounding_errors: &'a [Array<T>],
    auxiliary: &'a [Array<T>],
    surroundings: Surroundings<'a>,
}

impl<T: Real> FlowInputs<'_, T> {
    fn array(&self, array: formula::Array) -> &[T] {
        match array {
            formula::Array::State(field) => &self.state[field],
            formula::Array::Auxiliary(number) => &self.auxiliary[number],
            formula::Array::Mask => &self.auxiliary[MASK],
        }
    }

    /// A level of an array, from `offset` past the first point of level `k`.
    pub fn level(&self, array: formula::Array, k: usize, offset: isize) -> &[T] {
        &self.array(array)[self.layout.offset([0, 0, k]).wrapping_add_signed(offset)..]
    }

    /// Hands `take` each of `values`, with the value of `array` that is `offset` from its cell.
    /// Past a lid, that is the nearest of the levels 0 to `last`.
    #[inline(always)]
    fn load(
        &self,
        array: &[T],
        (offset, last): ([i32; 3], usize),
        row: &Row,
        values: &mut [f64],
        take: impl Fn(&mut f64, f64),
    ) {
        let sideways = |axis: usize| {
            (row.index(axis) + offset[axis] as isize) * self.layout.strides[axis] as isize
        };
        let place =
            |k| self.layout.offset([0, 0, k]).wrapping_add_signed(sideways(X) + sideways(Y));
        let lowest = row.index(Z) + offset[Z] as isize;
        let has_lids = self.surroundings.grid.bounded[Z];
        if has_lids && row.axis == Z && (lowest < 0 || lowest as usize + row.length > last + 1) {
            for (value, k) in values.iter_mut().zip(lowest..) {
                take(value, array[place(k.clamp(0, last as isize) as usize)].into());
            }
        } else {
            let own = row.index(Z) as usize;
            let first = match has_lids {
                true => place(row.level(offset[Z], last)),
                false => place(own)
                    .wrapping_add_signed(offset[Z] as isize * self.layout.strides[Z] as isize),
            };
            let points = &array[first..];
            values.iter_mut().zip(points).for_each(|(value, point)| take(value, (*point).into()));
        }
    }
}

impl<T: Real> Inputs for FlowInputs<'_, T> {
    fn read(&self, input: Input, row: &Row, values: &mut [f64]) -> Option<f64> {
        match input {
            Input::Load { array, offset, last } => {
                self.load(self.array(array), (offset, last), row, values, |to, from| *to = from);
                if let formula::Array::State(field) = array
                    && let Some(errors) = self.rounding_errors.get(field)
                {
                    self.load(errors, (offset, last), row, values, |to, error| *to += error);
                }
                None
            }
            // In a single column, each cell is the first of its level.
            Input::LevelReference { array, up, last } if row.axis == Z => {
                self.read(Input::Load { array, offset: [0, 0, up], last }, row, values)
            }
            Input::LevelReference { array, up, last } => {
                let reference = self.surroundings.grid.level_reference(row.level(up, last));
                Some(self.array(array)[self.layout.offset(reference)].into())
            }
            _ => self.surroundings.read(input, row, values),
        }
    }
}

impl<T: Real> Flow<T> {
    pub fn inputs(&self) -> FlowInputs<'_, T> {
        let Self { layout, state, auxiliary, lookup_table, model, .. } = self;
        let surroundings =
            Surroundings { lookup_table, ..Surroundings::new(&model.grid, f64::NAN) };
        FlowInputs { layout, state, rounding_errors: &[], auxiliary, surroundings }
    }

    /// Fills an auxiliary array with each result of `routine`, from the `first` on.
    pub fn store(&mut self, routine: &Routine, filling: Filling, first: usize) {
        // A pass reads only the arrays before its own.
        let mut later = self.auxiliary.split_off(first);
        let arrays = &mut later[..routine.results.len()];
        self.fill(routine, arrays);
        if filling.is_integral() {
            let (own, level) = (self.layout.levels(self.layout.slab.own()), self.layout.strides[Z]);
            let sum = |(): &mut (), array: &mut Array<T>| {
                filling.integrate(&mut array[own.clone()], level)
            };
            let totals = self.threads.map(arrays, &mut (), sum).into_iter().flatten();
            self.integrals_over_slab = totals.map(Into::into).collect();
        }
        self.auxiliary.append(&mut later);
    }

    /// Adds a level of `values` to each of the slab's levels, for each of the auxiliary `arrays`.
    pub fn add_to_columns(&mut self, arrays: Range<usize>, values: &[f64]) {
        let levels = values.chunks(self.layout.strides[Z]);
        for (array, values) in self.auxiliary[arrays].iter_mut().zip(levels) {
            let own = &mut array[self.layout.levels(self.layout.slab.own())];
            self.threads.for_each(own.chunks_mut(values.len()), |level| {
                level.iter_mut().zip(values).for_each(|(sum, value)| *sum += T::of(*value));
            });
        }
    }

    /// Puts the mean over each of the slab's levels in the lookup table, or else the sum of those.
    pub fn average(&mut self, routine: &Routine, by_level: bool, start: usize) {
        let points = (self.layout.size[X] * self.layout.size[Y]) as f64;
        let levels = self.layout.slab.share(&routine.ranges[Z]);
        let mut sums = vec![0.0; levels.len()];
        // Each row has a sum for its level, or each point if the row is a column.
        let add_up = |parts: &mut Vec<(usize, f64)>, row: Line, evaluator: &Evaluator| {
            let on_levels =
                evaluator.result(routine, 0).chunks(self.layout.size[self.layout.horizontal[0]]);
            parts.extend((row.first[Z]..).zip(on_levels.map(|values| values.iter().sum())));
        };
        for (k, part) in self.fold_strips(routine, &Vec::new(), add_up).into_iter().flatten() {
            sums[k - levels.start] += part;
        }
        let means = sums.into_iter().map(|sum| sum / points);
        if by_level {
            let entries = self.lookup_table.iter_mut().skip(start + self.layout.slab.own().start);
            entries.zip(means).for_each(|(entry, mean)| *entry = mean);
        } else {
            self.lookup_table[start] = means.sum();
        }
    }

    /// Adds to the `w` of a trial step a force that is the same all over each level.
    pub fn add_uniform_force(&self, force: &Routine, w: &mut [T]) {
        let mut evaluator = Evaluator::default();
        for k in self.layout.slab.share(&force.ranges[Z]) {
            let force =
                evaluator.run(force, &Row::new(0..1, 0, k), &self.inputs()).result(force, 0);
            let change = T::of(Stage::TRIAL_SECONDS * force[0]);
            w[self.layout.levels(k..k + 1)].iter_mut().for_each(|w| *w += change);
        }
    }

    fn fill(&self, routine: &Routine, arrays: &mut [Array<T>]) {
        let (layout, inputs, own) = (&self.layout, self.inputs(), self.layout.slab.own());
        let (points, halo) =
            (self.points_a_task(own.clone(), STRIP_POINTS), layout.halos[layout.axes[0]]);
        let strips = slices::by_strip(layout, own.clone(), points, arrays.iter_mut());
        self.threads.map(strips, &mut Evaluator::default(), |evaluator, (strip, mut parts)| {
            for row in layout.rows(strip) {
                evaluator.run(routine, &layout.row(row), &inputs);
                for (result, part) in parts.iter_mut().enumerate() {
                    let (points, values) =
                        (row.of_mut(&mut part[halo..]), evaluator.result(routine, result));
                    points.iter_mut().zip(values).for_each(|(to, from)| *to = T::of(*from));
                }
            }
            parts.into_iter().for_each(|part| self.halo.fill_ends(Location::Center, part));
        });
        let arrays = arrays.iter_mut().map(|array| (Location::Center, array));
        self.halo.fill_rows(&self.threads, own, arrays);
    }

    /// Runs `routine` on each row of its levels in the slab. For each strip, `take` gathers what it
    /// finds in a copy of `start`.
    fn fold_strips<R: Clone + Send + Sync>(
        &self,
        routine: &Routine,
        start: &R,
        take: impl Fn(&mut R, Line, &Evaluator) + Sync,
    ) -> Vec<R> {
        let (layout, inputs) = (&self.layout, self.inputs());
        let levels = layout.slab.share(&routine.ranges[Z]);
        let strips =
            layout.strips(layout.cells(levels.clone()), self.points_a_task(levels, STRIP_POINTS));
        self.threads.map(strips, &mut Evaluator::default(), |evaluator, strip| {
            let mut found = start.clone();
            for row in layout.rows(strip) {
                take(&mut found, row, evaluator.run(routine, &layout.row(row), &inputs));
            }
            found
        })
    }

    /// Adds the fluxes through walls, for so many `seconds`.
    pub fn integrate_fluxes(&mut self, seconds: f64) {
        let (model, layout, mut evaluator) =
            (self.model.clone(), self.layout, Evaluator::default());
        for (integral, routine) in model.routines.flux_integrals.iter().filter(|_| seconds != 0.0) {
            let strips = layout.strips(model.slab.points(&routine.ranges).into(), STRIP_POINTS);
            for row in strips.into_iter().flat_map(|strip| layout.rows(strip)) {
                evaluator.run(routine, &layout.row(row), &self.inputs());
                let places = row.first.iter().zip(integral.strides).map(|(index, by)| index * by);
                let sums = &mut self.lookup_table[integral.start + places.sum::<usize>()..];
                let fluxes = evaluator.result(routine, 0);
                sums.iter_mut().zip(fluxes).for_each(|(sum, flux)| *sum += seconds * flux);
            }
        }
    }

    /// The largest value of each stability rate.
    pub fn max_rates(&self) -> Vec<f64> {
        let Some(routine) = &self.model.routines.max_rates else { return Vec::new() };
        let kinds = routine.results.len();
        let strips = self.fold_strips(routine, &vec![0.0; kinds], |rates, _, evaluator| {
            for (kind, rate) in rates.iter_mut().enumerate() {
                *rate = largest(evaluator.result(routine, kind)).max(*rate);
            }
        });
        (0..kinds).map(|kind| strips.iter().map(|rates| rates[kind]).fold(0.0, f64::max)).collect()
    }

    /// Adds each result of `routine` to its own `sums`, at those points of `strip` that the routine
    /// is for. The rows of the sums are as far apart as a field's.
    pub fn add_formula(
        &self,
        routine: &Routine,
        strip: Strip,
        evaluator: &mut Evaluator,
        sums: &mut [Scratch<T>],
    ) {
        let within = |part: Strip, axis: usize| {
            part.within(axis, *routine.ranges[axis].start()..routine.ranges[axis].end() + 1)
        };
        let Some(part) = [X, Y, Z].into_iter().try_fold(strip, within) else { return };
        let (inputs, skipped) = (self.inputs(), self.layout.distance(strip.first, part.first));
        for row in self.layout.rows(part) {
            evaluator.run(routine, &self.layout.row(row), &inputs);
            for (result, sums) in sums.iter_mut().enumerate().filter(|(n, _)| !routine.is_zero(*n))
            {
                let (sums, terms) =
                    (row.of_mut(&mut sums[skipped..]), evaluator.result(routine, result));
                sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += T::of(*term));
            }
        }
    }
}
