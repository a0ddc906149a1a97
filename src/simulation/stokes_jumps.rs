//! Carries the velocity across jumps and kinks of the Stokes drift.
//!
//! The velocity is the Lagrangian mean, so it must gain all that the drift gains. The tendency has
//! the drift's exact derivative ∂uˢ/∂t, which shows no jump. What a step has missed is added after it.

use super::Simulation;
use crate::dynamics::{Stage, Step};
use crate::error::Result;
use crate::formula::{Evaluator, Expression, Kind, Operator, Routine, Row, Uses, Variable};
use crate::grid::{Grid, VELOCITY_NAMES, X, Y, Z};
use crate::lowering::{Builtins, Lowering, Surroundings};
use crate::model::Model;

/// A step may miss this share of the drift. Adding it takes the velocity to the host and back.
const NEGLIGIBLE_SHARE: f64 = 1e-4;

/// A component of the drift that is not smooth in time.
pub(super) struct RoughDrift {
    axis: usize,
    /// The drift and its derivative in t.
    routine: Routine,
}

fn is_rough(part: &Expression) -> bool {
    use Operator::*;
    let switches = matches!(
        part.kind(),
        Kind::Lookup(_)
            | Kind::Apply(Less | LessOrEqual | Greater | GreaterOrEqual)
            | Kind::Apply(Sign | Floor | Mod | Min | Max | Clamp | Abs)
    );
    switches && part.uses().any_of(Uses::TIME)
}

impl RoughDrift {
    pub fn all(Model { grid, physics, .. }: &Model) -> Result<Vec<Self>> {
        let rough =
            [X, Y].into_iter().filter(|axis| physics.stokes_drift[*axis].any_part(is_rough));
        let compile = |axis: usize| {
            let (drift, builtins) = (&physics.stokes_drift[axis], Builtins::default());
            let mut lowering = Lowering::new(grid, &builtins);
            let roots = [
                lowering.at(drift, [false; 3])?,
                lowering.at(&drift.partial(Variable::Time), [false; 3])?,
            ];
            let routine = Routine::new(&lowering.graph, &roots, grid.ranges([false; 3]), |_| None);
            Ok(Self { axis, routine })
        };
        rough.map(compile).collect()
    }

    /// What `step` has missed on each level, unless that is negligible.
    fn missed(&self, grid: &Grid, step: Step) -> Option<Vec<f64>> {
        let profile = |result, time| {
            let (column, inputs) =
                (Row::along(Z, [0; 3], grid.size[Z]), Surroundings::new(grid, time));
            Evaluator::default()
                .run(&self.routine, &column, &inputs)
                .result(&self.routine, result)
                .to_vec()
        };
        let (before, after) = (profile(0, step.start), profile(0, step.end));
        let (first, third) = (profile(1, step.start), profile(1, Stage::Second.end(step)));
        let gained = |k: usize| Stage::First.weight() * first[k] + Stage::Third.weight() * third[k];
        let missed: Vec<f64> =
            (0..after.len()).map(|k| after[k] - before[k] - step.dt * gained(k)).collect();
        let largest = |values: &[f64]| values.iter().fold(0.0, |most, value| value.abs().max(most));
        (largest(&missed) > NEGLIGIBLE_SHARE * largest(&before).max(largest(&after)))
            .then_some(missed)
    }
}

impl Simulation {
    /// Adds to the velocity what the `step` that has just been taken missed of the drift.
    pub(super) fn follow_stokes_drift(&mut self, step: Step) -> Result<()> {
        let grid = &self.plan.model.grid;
        let missed =
            self.rough_drifts.iter().filter_map(|it| Some((it.axis, it.missed(grid, step)?)));
        for (axis, profile) in missed.collect::<Vec<_>>() {
            let mut values = self.field(VELOCITY_NAMES[axis])?.values().to_vec();
            // A state that is not finite is for the health check to report.
            if values.iter().chain(&profile).all(|value| value.is_finite()) {
                let level = values.len() / profile.len();
                values.iter_mut().enumerate().for_each(|(n, value)| *value += profile[n / level]);
                self.set_field(VELOCITY_NAMES[axis], &values)?;
            }
        }
        self.absorb_edits()
    }
}
