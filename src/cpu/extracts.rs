//! Computes the variables of outputs. `kernels/extract.cu` is the CUDA twin.

use rayon::prelude::*;

use super::flow::Flow;
use crate::formula::{Evaluator, Row};
use crate::model::{X, Y, Z};
use crate::real::Real;
use crate::solver::Sampling;

impl<T: Real> Flow<T> {
    /// The slab's part of an extract, in [z][y][x] order. Each is summed by one thread, in a fixed order.
    pub fn extract(&self, number: usize) -> Vec<f64> {
        let (extract, routine) = (&self.model.extracts[number], &self.model.terms.extracts[number]);
        let ([columns, rows, _], inputs) = (extract.shape(&self.model.grid), self.inputs());
        let ranges = self.layout.slab.points(&routine.ranges);
        // The indices that go into the `nth` value along an axis.
        let sources = |axis: usize, nth: usize| match &ranges[axis] {
            all if extract.is_summed_along(axis) => all.clone(),
            kept => kept.start + nth..kept.start + nth + 1,
        };
        let mut values = vec![0.0; extract.own_length(&self.model)];
        values.par_chunks_mut(columns).enumerate().for_each_init(
            Evaluator::default,
            |evaluator, (row, sums)| {
                for k in sources(Z, row / rows) {
                    for j in sources(Y, row % rows) {
                        let terms = evaluator
                            .run(routine, &Row::new(ranges[X].clone(), j, k), &inputs)
                            .result(routine, 0);
                        if extract.is_summed_along(X) {
                            sums[0] += terms.iter().sum::<f64>();
                        } else {
                            sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
                        }
                    }
                }
            },
        );
        values
    }
}

/// The result of `sampling` these `values`, rounded as a field would be, if it has one.
pub(super) fn sample<T: Real>(
    values: Vec<f64>,
    sampling: Sampling,
    sums: &mut [f64],
) -> Option<Vec<T>> {
    match sampling {
        Sampling::Snapshot => Some(values.into_iter().map(T::of).collect()),
        Sampling::Accumulate { weight } => {
            sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += weight * value);
            None
        }
        Sampling::Close { weight, duration } => {
            let mean = |(sum, value): (&mut f64, f64)| {
                T::of((std::mem::take(sum) + weight * value) / duration)
            };
            Some(sums.iter_mut().zip(values).map(mean).collect())
        }
    }
}
