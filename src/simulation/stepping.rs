//! The order of things within one step.

use std::path::PathBuf;

use super::retaking::can_retake;
use super::{STEPS_BETWEEN_CHECKS, Simulation};
use crate::error::Result;

impl Simulation {
    /// Records and reductions of the current state are started before the step and collected after
    /// it is launched, so that a GPU works on all three at once.
    pub(super) fn advance(&mut self) -> Result<()> {
        if self.archive.as_ref().is_some_and(|it| it.is_checkpoint_due(&self.plan, &self.clock)) {
            self.flush_records()?;
            let Self { archive, plan, clock, solver, .. } = self;
            archive
                .iter_mut()
                .try_for_each(|it| it.start_checkpoint(plan, clock, &mut **solver))?;
        }
        let recording = self.archive.as_ref().is_some_and(|it| it.recorder.is_due(&self.clock));
        let adaptive = self.control.is_adaptive();
        let checking = !adaptive
            && (recording
                || self.clock.steps.is_multiple_of(STEPS_BETWEEN_CHECKS)
                || !self.plan.model.physics.coefficients.is_empty());
        let surveying = adaptive && !std::mem::take(&mut self.is_surveyed);
        if surveying || checking {
            self.solver.start_reductions()?;
        }
        self.start_records()?;
        if surveying {
            self.check_health()?;
            self.check_last_step();
        }
        // The state is still worth its records if no step can follow it.
        let mut next = self.next_clock().or_else(|error| self.flush_records().and(Err(error)))?;
        if let Some(archive) = &mut self.archive {
            archive.recorder.accumulate(&self.plan, &self.clock, next.dt, &mut *self.solver)?;
        }
        if can_retake(&self.plan) {
            next = self.step_until_it_stands(next)?;
        } else {
            self.solver.advance(self.clock.step_to(&next))?;
        }
        if checking {
            self.check_health()?;
        }
        let step = self.clock.step_to(&next);
        (self.clock, self.is_edited_since_step) = (next, false);
        self.finish_records()?;
        self.follow_stokes_drift(step)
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
}
