//! Computes the variables of outputs. `kernels/output.cu` is the CUDA twin.

use super::array::Array;
use super::flow::Flow;
use super::layout::Strip;
use crate::formula::Evaluator;
use crate::model::Selection;
use crate::real::Real;

impl<T: Real> Flow<T> {
    /// The slab's part of a variable, in [z][y][x] order. One thread sums each value, in a fixed
    /// order.
    pub fn variable(&self, number: usize, increments: &[Array<T>]) -> Vec<f64> {
        let (variable, routine) =
            (&self.model.samples[number], &self.model.routines.output_variables[number]);
        let (shape, mut inputs) = (variable.shape(&self.model.grid), self.inputs());
        if variable.counts_rounding_errors(self.model.fields.len(), T::PRECISION) {
            inputs.rounding_errors = increments;
        }
        let ranges = self.layout.slab.points(&routine.ranges);
        // The indices that go into the `nth` value along an axis.
        let sources = |axis: usize, nth: usize| match &ranges[axis] {
            all if variable.is_reduced_along(axis) => all.clone(),
            kept => kept.start + nth..kept.start + nth + 1,
        };
        // A maximum passes over NaN, which stands for the solid and for no value yet.
        let is_max = variable.selections.contains(&Selection::Max);
        let combine = |a: f64, b: &f64| if is_max { a.max(*b) } else { a + b };
        let nothing = if is_max { f64::NAN } else { 0.0 };
        let mut values = vec![nothing; variable.own_length(&self.model)];
        let [along, across, upward] = self.layout.axes;
        // Along z, the slab may have only some of the variable's values, or none.
        let count = |axis: usize| ranges[axis].len().min(shape[axis]).max(1);
        let (length, rows) = (count(along), count(across));
        let rows_a_task = self.threads.portion(values.len() / length);
        let tasks = (0..).step_by(rows_a_task).zip(values.chunks_mut(rows_a_task * length));
        self.threads.map(tasks, &mut Evaluator::default(), |evaluator, (first, values)| {
            for (row, sums) in (first..).zip(values.chunks_mut(length)) {
                let summed = Strip::from(ranges.clone())
                    .with(across, sources(across, row % rows))
                    .with(upward, sources(upward, row / rows));
                let strips = self.layout.strips(summed, summed.points());
                for row in strips.into_iter().flat_map(|strip| self.layout.rows(strip)) {
                    let terms =
                        evaluator.run(routine, &self.layout.row(row), &inputs).result(routine, 0);
                    if variable.is_reduced_along(along) {
                        sums[0] = combine(sums[0], &terms.iter().fold(nothing, combine));
                    } else {
                        sums.iter_mut()
                            .zip(terms)
                            .for_each(|(sum, term)| *sum = combine(*sum, term));
                    }
                }
            }
        });
        values
    }
}
