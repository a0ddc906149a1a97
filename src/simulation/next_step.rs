//! Chooses where the next step ends.

use super::Simulation;
use super::clock::Clock;
use super::retaking::{LEAST_SHARE, MOST_TRIES};
use super::step_limit::{Culprit, StepLimit};
use crate::error::Result;

impl Simulation {
    pub(super) fn next_clock(&mut self) -> Result<Clock> {
        let (event, now) = (self.next_event(), self.clock.time);
        let mut limit = self.control.limit(&self.reductions);
        self.plan.check_step_is_bounded(limit.dt)?;
        let eased = self.control.eased(limit.dt, &self.reductions, &self.clock, event);
        let mut next = self.clock.after_step(eased, event);
        if let Some(look_ahead) = &self.look_ahead {
            limit = limit.or(look_ahead.limit(now, eased.min(event - now)));
            let longest = eased.min(limit.dt);
            let landing = look_ahead.landing(&self.clock, longest, event);
            next = self.clock.after_step(longest, landing.time);
            if landing.crosses_jump && self.clock.steps > 0 {
                next.allowed_dt = self.control.after_jump(&next, event);
            }
            (next, limit) = self.within_limits_at_its_end(next, limit)?;
        }
        self.check_progress(limit, &next)?;
        self.limited_by =
            if eased < limit.dt { "slow growth from a short step" } else { limit.cause };
        if self.control.is_nonlinear() {
            let threshold =
                self.control.to_threshold(&self.reductions, &self.clock, limit.dt.min(event - now));
            if threshold.dt < next.dt {
                // Steps need not grow again after a threshold.
                next = next.cut_short(&self.clock, threshold.dt);
                self.limited_by = threshold.cause;
            }
        }
        self.plan.model.routines.check_time(&self.plan.model.grid, next.time).map(|()| next)
    }

    /// The next time at which a record, a callback or the end is due.
    fn next_event(&self) -> f64 {
        let record = self.archive.as_ref().map(|it| it.recorder.next_time(&self.plan, &self.clock));
        let calls = self.callbacks.iter().filter_map(|callback| callback.schedule.next_time());
        calls.chain(record).chain(self.plan.timing.stop).fold(f64::INFINITY, f64::min)
    }

    /// Shortens the step to `next` until it meets the limits that the present fields would have at its
    /// end, where a coefficient or a forcing may be far larger.
    fn within_limits_at_its_end(
        &mut self,
        mut next: Clock,
        mut limit: StepLimit,
    ) -> Result<(Clock, StepLimit)> {
        let now = self.clock.time;
        for _ in 0..MOST_TRIES {
            if !self.look_ahead.as_ref().is_some_and(|it| it.changes_notably([now, next.time])) {
                break;
            }
            self.solver.prepare(next.time)?;
            self.solver.start_reductions()?;
            let at_end = self.control.limit_of_state(&self.solver.finish_reductions()?);
            self.solver.prepare(now)?;
            if at_end.dt >= next.dt {
                break;
            }
            next = self.clock.after_step(at_end.dt.max(LEAST_SHARE * next.dt), f64::INFINITY);
            limit = StepLimit { dt: next.dt, culprit: Culprit::Time, ..at_end };
        }
        Ok((next, limit))
    }
}
