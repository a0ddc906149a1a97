//! The order of things within one step.

use std::path::PathBuf;

use super::clock::Clock;
use super::{STEPS_BETWEEN_CHECKS, Simulation};
use crate::dynamics::Step;
use crate::error::Result;

impl Simulation {
    /// Records and reductions of the current state are started before the step and collected after
    /// it is launched, so that a GPU works on all three at once.
    pub(super) fn advance(&mut self) -> Result<()> {
        if self.archive.as_ref().is_some_and(|it| it.is_checkpoint_due(&self.plan, &self.clock)) {
            self.write_checkpoint()?;
        }
        let recording = self.archive.as_ref().is_some_and(|it| it.recorder.is_due(&self.clock));
        let adaptive = self.control.is_adaptive();
        let checking =
            !adaptive && (recording || self.clock.steps.is_multiple_of(STEPS_BETWEEN_CHECKS));
        if adaptive || checking {
            self.solver.start_reductions()?;
        }
        self.start_records()?;
        if adaptive {
            self.check_health()?;
        }
        // The state is still worth its records if no step can follow it.
        let next = self.next_clock().or_else(|error| self.flush_records().and(Err(error)))?;
        if let Some(archive) = &mut self.archive {
            archive.recorder.accumulate(&self.plan, &self.clock, next.dt, &mut *self.solver)?;
        }
        self.solver.advance(Step { start: self.clock.time, dt: next.dt, end: next.time })?;
        if checking {
            self.check_health()?;
        }
        self.clock = next;
        self.finish_records()
    }

    /// Checks the present state, and takes the records that are due.
    pub(super) fn flush_records(&mut self) -> Result<()> {
        self.solver.start_reductions()?;
        self.start_records()?;
        self.check_health()?;
        self.finish_records()
    }

    fn start_records(&mut self) -> Result<()> {
        let Some(archive) = &mut self.archive else { return Ok(()) };
        archive.recorder.start_records(&self.plan, &self.clock, &mut *self.solver)
    }

    fn finish_records(&mut self) -> Result<()> {
        let Some(archive) = &mut self.archive else { return Ok(()) };
        archive.recorder.finish_records(&self.plan, &mut *self.solver)
    }

    /// Takes the records that are due, and then writes a checkpoint if the run has a folder.
    pub(super) fn write_checkpoint(&mut self) -> Result<Option<PathBuf>> {
        self.flush_records()?;
        let Some(archive) = &mut self.archive else { return Ok(None) };
        archive.write_checkpoint(&self.plan, &self.clock, &mut *self.solver).map(Some)
    }

    fn next_clock(&mut self) -> Result<Clock> {
        let limit = self.control.limit(&self.reductions);
        self.plan.check_step_is_bounded(limit.dt)?;
        self.check_last_step(limit);
        let record = self.archive.as_ref().map(|it| it.recorder.next_time(&self.plan, &self.clock));
        let calls = self.callbacks.iter().filter_map(|callback| callback.schedule.next_time());
        let event = calls.chain(record).chain(self.plan.timing.stop).fold(f64::INFINITY, f64::min);
        let longest = self.control.eased(limit.dt, &self.reductions, &self.clock, event);
        let next = self.clock.after_step(longest, event);
        self.check_progress(limit, &next)?;
        self.plan.model.routines.check_time(&self.plan.model.grid, next.time).map(|()| next)
    }
}
