//! Takes a step again, shorter, if the state that it leaves shows that it was too long.

use super::Simulation;
use super::clock::Clock;
use super::step_limit::StepLimit;
use crate::case::{Plan, Stepping};
use crate::dynamics::Reductions;
use crate::error::Result;
use crate::human;

/// A step was too long if the state that it left allows less than this share of it. Diffusion or
/// stiffness that was at its limit has then reached the edge of RK3's region of stability.
const OVERSTEPPED_SHARE: f64 = 0.5;
/// A step that went wrong says little of the right length, so the next try is at least this share.
pub(super) const LEAST_SHARE: f64 = 0.1;
pub(super) const MOST_TRIES: usize = 12;
/// On a larger grid, a copy of the state would take memory that the run may need.
const MOST_KEPT_CELLS: usize = 1 << 22;

/// Whether the state is kept through each step. Limits that do not depend on it hold without that.
pub(super) fn can_retake(Plan { model, timing, .. }: &Plan) -> bool {
    matches!(timing.stepping, Stepping::Adaptive { .. })
        && model.routines.is_nonlinear
        && model.grid.cells() <= MOST_KEPT_CELLS
}

impl Simulation {
    /// Takes the step to `next`, or else a shorter one that stands, and gives the clock after it.
    pub(super) fn step_until_it_stands(&mut self, mut next: Clock) -> Result<Clock> {
        self.solver.keep_state()?;
        for _ in 0..MOST_TRIES {
            self.solver.advance(self.clock.step_to(&next))?;
            self.solver.start_reductions()?;
            let reductions = self.solver.finish_reductions()?;
            let limit = self.limit_after(&reductions, &next);
            if limit.dt >= OVERSTEPPED_SHARE * next.dt {
                (self.reductions, self.is_surveyed) = (reductions, true);
                return Ok(next);
            }
            let shorter = self.clock.after_step(limit.dt.max(LEAST_SHARE * next.dt), f64::INFINITY);
            // No shorter step helps at a singularity. The next health check says what it is.
            if self.has_collapsed(shorter.dt)
                || shorter.dt < self.control.min_dt()
                || shorter.time <= self.clock.time
            {
                return Ok(next);
            }
            self.solver.restore_state(self.clock.time)?;
            if let Some(archive) = &mut self.archive {
                archive.recorder.shorten(
                    &self.plan,
                    &self.clock,
                    next.dt - shorter.dt,
                    &mut *self.solver,
                )?;
            }
            (next, self.limited_by) = (shorter, limit.cause);
        }
        self.solver.advance(self.clock.step_to(&next)).map(|()| next)
    }

    /// The step that the state at `clock` allows, which is 0 if that is not sound.
    fn limit_after(&self, reductions: &Reductions, clock: &Clock) -> StepLimit {
        let switch = self.control.across_switch([&self.reductions, reductions], &self.clock);
        let limit = self.control.limit_of_state(reductions).or(switch);
        let is_sound =
            reductions.is_finite() && self.control.bad_coefficient(reductions, clock).is_none();
        StepLimit { dt: if is_sound { limit.dt } else { 0.0 }, ..limit }
    }

    /// Warns, once, if the last step was too long and still stands.
    pub(super) fn check_last_step(&mut self) {
        self.warn_if_overstepped(self.control.limit_of_state(&self.reductions));
    }

    /// The same, if it has switched implicit mixing on. The `latest` reductions follow those held.
    pub(super) fn check_switch(&mut self, latest: &Reductions) {
        if self.control.is_adaptive() && !self.reductions.max_rates.is_empty() {
            self.warn_if_overstepped(
                self.control.across_switch([&self.reductions, latest], &self.clock),
            );
        }
    }

    fn warn_if_overstepped(&mut self, limit: StepLimit) {
        if self.has_overstepped
            || self.is_edited_since_step
            || limit.dt >= OVERSTEPPED_SHARE * self.clock.dt
        {
            return;
        }
        self.has_overstepped = true;
        let [time, taken, allowed] =
            [self.clock.time, self.clock.dt, limit.dt].map(human::duration);
        self.plan.warnings.push(format!(
            "at t = {time}, {} allows a step of {allowed}, but the last was {taken}, and its result may be wrong; set time.max_dt",
            limit.cause,
        ));
    }
}
