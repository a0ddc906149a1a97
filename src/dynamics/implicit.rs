//! The backward Euler step of the mixing along z, for every column and across the ranks.
//!
//! With τ = (γ + ζ) Δt, and the rates of `equations::Column` in the state at the stage's start:
//!
//! ```text
//! (1 + τ (below + above + damping)) qₖ − τ below qₖ₋₁ − τ above qₖ₊₁ = q*ₖ + τ source
//! ```
//!
//! This is the Thomas algorithm, in f64 always, and arranged so that no pivot is a difference. So it
//! conserves, and makes no new extremes, however strong the mixing is. `kernels/implicit.cu` is the
//! CUDA twin.

use super::kernels::Kernels;
use super::stage::Stage;
use crate::discretisation::DiscreteModel;
use crate::error::Result;

/// q = value + below x + above y, for some x below it and some y above. The weights add up to 1 − rest.
#[derive(Clone, Copy)]
pub(crate) struct Response {
    value: f64,
    rest: f64,
    below: f64,
    above: f64,
}

impl Response {
    pub fn at(self, x: f64, y: f64) -> f64 {
        self.value + self.below * x + self.above * y
    }
}

/// A run of levels, by how its lowest and its highest value respond to those just outside it.
#[derive(Clone, Copy)]
pub(crate) struct Segment {
    lowest: Response,
    pub highest: Response,
}

impl Segment {
    pub const EMPTY: Self = Self {
        lowest: Response { value: 0.0, rest: 0.0, below: 0.0, above: 1.0 },
        highest: Response { value: 0.0, rest: 0.0, below: 1.0, above: 0.0 },
    };

    /// Its numbers, in the order of `Segment` in kernels/implicit.cu.
    pub fn numbers(self) -> [[f64; 4]; 2] {
        [self.lowest, self.highest]
            .map(|Response { value, rest, below, above }| [value, rest, below, above])
    }

    fn from_numbers(numbers: &[[f64; 4]; 2]) -> Self {
        let [lowest, highest] =
            numbers.map(|[value, rest, below, above]| Response { value, rest, below, above });
        Self { lowest, highest }
    }

    /// Takes in the next level up, from its right-hand side and its rates times τ.
    #[inline(always)]
    pub fn extend(&mut self, side: f64, [below, above, damping]: [f64; 3]) {
        let Self { lowest, highest } = *self;
        let (kept, passed) = (1.0 + damping + below * highest.rest, below * highest.below);
        let inverse = 1.0 / (kept + passed + above);
        let [value, rest, below, above] =
            [side + below * highest.value, kept, passed, above].map(|part| part * inverse);
        self.highest = Response { value, rest, below, above };
        self.lowest = Response {
            value: lowest.value + lowest.above * value,
            rest: lowest.rest + lowest.above * rest,
            below: lowest.below + lowest.above * below,
            above: lowest.above * above,
        };
    }
}

/// The values just below and just above each of the `segments` of a column, from the bottom up.
fn join(segments: &[Segment]) -> Vec<[f64; 2]> {
    // The value below a segment, as a response to the lowest value of that segment.
    let mut inflow = Response { value: 0.0, rest: 1.0, below: 0.0, above: 0.0 };
    let mut under = Vec::with_capacity(segments.len());
    for Segment { lowest, highest } in segments {
        let inverse = 1.0 / (inflow.rest + inflow.above * (lowest.rest + lowest.above));
        let [value, rest, above] = [
            inflow.value + inflow.above * lowest.value,
            inflow.rest + inflow.above * lowest.rest,
            inflow.above * lowest.above,
        ]
        .map(|part| part * inverse);
        under.push([value, above]);
        inflow = Response {
            value: highest.value + highest.below * value,
            rest: highest.rest + highest.below * rest,
            below: 0.0,
            above: highest.above + highest.below * above,
        };
    }
    let mut y = 0.0;
    for (Segment { lowest, .. }, own) in segments.iter().zip(&mut under).rev() {
        *own = [own[0] + own[1] * y, y];
        y = lowest.at(own[0], y);
    }
    under
}

/// Replaces q* by q, in the next state.
pub(super) fn solve(k: &mut impl Kernels, model: &DiscreteModel, stage: Stage) -> Result<()> {
    for number in 0..model.routines.columns.len() {
        let beyond = if k.ranks().is_alone() { Vec::new() } else { beyond_slab(k, stage, number)? };
        k.mix_columns(stage, number, &beyond)?;
    }
    Ok(())
}

/// For each column, the values just below and just above the slab. Each rank joins a share of them.
fn beyond_slab(k: &mut impl Kernels, stage: Stage, number: usize) -> Result<Vec<[f64; 2]>> {
    let (mut own, ranks) = (k.reduce_columns(stage, number)?, k.ranks());
    let (columns, block) = (own.len(), own.len().div_ceil(ranks.count()));
    own.resize(block * ranks.count(), Segment::EMPTY.numbers());
    let (mut share, mut found) = (own.clone(), vec![[0.0; 2]; own.len()]);
    ranks.all_to_all(&own, &mut share)?;
    for column in 0..block {
        let segments: Vec<Segment> =
            share[column..].iter().step_by(block).map(Segment::from_numbers).collect();
        found[column..]
            .iter_mut()
            .step_by(block)
            .zip(join(&segments))
            .for_each(|(to, from)| *to = from);
    }
    let mut beyond = found.clone();
    ranks.all_to_all(&found, &mut beyond)?;
    beyond.truncate(columns);
    Ok(beyond)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        /// Each level has its right-hand side, and the logarithms of its three rates.
        #[test]
        fn segments_of_any_length_join_into_a_solution(
            levels in prop::collection::vec((-1.0..1.0_f64, prop::array::uniform3(-20.0..20.0_f64)), 1..24),
            length in 1..8_usize,
        ) {
            let rows: Vec<_> = levels.iter().map(|(side, rates)| (*side, rates.map(f64::exp))).collect();
            let reduce = |rows: &[(f64, [f64; 3])]| {
                let mut segment = Segment::EMPTY;
                rows.iter().for_each(|(side, rates)| segment.extend(*side, *rates));
                segment
            };
            let [single, longer] = [1, length].map(|length| join(&rows.chunks(length).map(reduce).collect::<Vec<_>>()));
            for (k, (side, [below, above, damping])) in rows.iter().enumerate().skip(1) {
                let (q, [x, y]) = (single[k - 1][1], single[k]);
                let diagonal = 1.0 + below + above + damping;
                prop_assert!((q - (side + below * x + above * y) / diagonal).abs() < 1e-13);
            }
            for (number, [x, _]) in longer.into_iter().enumerate() {
                prop_assert!((x - single[number * length][0]).abs() < 1e-13);
            }
        }
    }
}
