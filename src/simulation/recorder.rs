//! Takes each output's records as they fall due, and keeps its time means running.

use super::clock::Clock;
use super::schedule::Schedule;
use crate::case::{Output, Plan};
use crate::dynamics::{Sampling, Solver};
use crate::error::Result;
use crate::output::Writer;

struct Series {
    schedule: Schedule,
    /// For a time mean, how much of its window has been summed.
    duration: f64,
    /// The start and the end of the record that the solver is computing.
    in_progress: Option<[f64; 2]>,
}

pub(super) struct Recorder {
    pub writer: Writer,
    /// The progress of each of the plan's outputs.
    series: Vec<Series>,
}

impl Series {
    /// The trapezoidal rule weights a state by half of the step before it, if that is in the window.
    fn weight_from_last_step(&self, clock: &Clock) -> f64 {
        if self.duration > 0.0 { clock.dt / 2.0 } else { 0.0 }
    }
}

fn sample(output: &Output, sampling: Sampling, solver: &mut dyn Solver) -> Result<()> {
    output.output_variables.clone().try_for_each(|variable| solver.start_sample(variable, sampling))
}

/// Adds to the time means of an output's budgets what changes in them, at the start or the end of a window.
fn add_changing(output: &Output, sign: f64, solver: &mut dyn Solver) -> Result<()> {
    output
        .changes
        .clone()
        .try_for_each(|it| solver.start_sample(it, Sampling::Accumulate { weight: sign }))
}

impl Recorder {
    /// A resumed run has the `durations` of its time means, and has taken the records that are due.
    pub fn new(plan: &Plan, writer: Writer, clock: &Clock, durations: Option<&[f64]>) -> Self {
        let series = plan.outputs.iter().enumerate().map(|(number, output)| {
            let mut schedule = Schedule::new(output.interval, plan.timing.start);
            if durations.is_some() || output.is_time_mean {
                schedule = schedule.after(clock);
            }
            let duration = durations.map_or(0.0, |durations| durations[number]);
            // A time mean that is new to the run waits for a whole window.
            if output.is_time_mean && duration == 0.0 && schedule.in_window(clock, output.window)[1]
            {
                schedule.skip_one();
            }
            Series { schedule, duration, in_progress: None }
        });
        Self { writer, series: series.collect() }
    }

    pub fn durations(&self) -> Vec<f64> {
        self.series.iter().map(|series| series.duration).collect()
    }

    /// The next time on which a step must land: a record's, or the start of a window.
    pub fn next_time(&self, plan: &Plan, clock: &Clock) -> f64 {
        let times = self.series.iter().zip(&plan.outputs).filter_map(|(series, output)| {
            let is_waiting =
                output.is_time_mean && !series.schedule.in_window(clock, output.window)[0];
            let lead = if is_waiting { output.window_length() } else { 0.0 };
            Some(series.schedule.next_time()? - lead)
        });
        times.fold(f64::INFINITY, f64::min)
    }

    pub fn is_due(&self, clock: &Clock) -> bool {
        self.series.iter().any(|series| series.schedule.is_due(clock))
    }

    pub fn start_records(
        &mut self,
        plan: &Plan,
        clock: &Clock,
        solver: &mut dyn Solver,
    ) -> Result<()> {
        for (series, output) in self.series.iter_mut().zip(&plan.outputs) {
            if !series.schedule.is_due(clock) {
                continue;
            }
            let weight = series.weight_from_last_step(clock);
            let duration = std::mem::take(&mut series.duration);
            let sampling = if duration > 0.0 {
                add_changing(output, 1.0, solver)?;
                Sampling::Close { weight, duration }
            } else {
                Sampling::Snapshot
            };
            sample(output, sampling, solver)?;
            let whole = series.schedule.next_time().map(|_| output.window_length());
            series.in_progress = Some([clock.time - whole.unwrap_or(duration), clock.time]);
            series.schedule = series.schedule.after(clock);
        }
        Ok(())
    }

    /// Adds the state to each time mean whose window holds the step of `dt` that will follow.
    pub fn accumulate(
        &mut self,
        plan: &Plan,
        clock: &Clock,
        dt: f64,
        solver: &mut dyn Solver,
    ) -> Result<()> {
        self.add_state(plan, clock, dt, |series| series.weight_from_last_step(clock), solver)
    }

    /// Takes back what `accumulate` has added for the part of a step that is `cut` off.
    pub fn shorten(
        &mut self,
        plan: &Plan,
        clock: &Clock,
        cut: f64,
        solver: &mut dyn Solver,
    ) -> Result<()> {
        self.add_state(plan, clock, -cut, |_| 0.0, solver)
    }

    /// Adds the state for half of `dt`, and for the weight that it has from `before`.
    fn add_state(
        &mut self,
        plan: &Plan,
        clock: &Clock,
        dt: f64,
        before: impl Fn(&Series) -> f64,
        solver: &mut dyn Solver,
    ) -> Result<()> {
        for (series, output) in self.series.iter_mut().zip(&plan.outputs) {
            if output.is_time_mean && series.schedule.in_window(clock, output.window)[0] {
                if series.duration == 0.0 {
                    add_changing(output, -1.0, solver)?;
                }
                sample(output, Sampling::Accumulate { weight: before(series) + dt / 2.0 }, solver)?;
                series.duration += dt;
            }
        }
        Ok(())
    }

    /// Hands the records that were started to the writer.
    pub fn finish_records(&mut self, plan: &Plan, solver: &mut dyn Solver) -> Result<()> {
        for (number, series) in self.series.iter_mut().enumerate() {
            let Some(times) = series.in_progress.take() else { continue };
            self.writer.write(plan, number, times, solver)?;
        }
        self.writer.check()
    }
}
