//! Writes each output when it falls due.

use super::clock::Clock;
use crate::error::Result;
use crate::model::{Interval, Model, Plan};
use crate::output::SnapshotFile;
use crate::solver::Solver;

struct Series {
    file: SnapshotFile,
    fields: Vec<usize>,
    interval: Interval,
    /// How many records have been started.
    count: u64,
    in_progress: bool,
}

pub(super) struct Recorder {
    start: f64,
    series: Vec<Series>,
}

impl Series {
    fn next_time(&self, start: f64) -> Option<f64> {
        match self.interval {
            Interval::Time(every) => Some(start + self.count as f64 * every),
            Interval::Steps(_) => None,
        }
    }

    fn wants(&self, field: usize) -> bool {
        self.in_progress && self.fields.contains(&field)
    }
}

impl Recorder {
    /// `files` is empty, or holds one for each of the plan's outputs.
    pub fn new(plan: &Plan, files: Vec<SnapshotFile>) -> Self {
        let series = plan.outputs.iter().zip(files).map(|(output, file)| Series {
            file,
            fields: output.fields.clone(),
            interval: output.interval,
            count: 0,
            in_progress: false,
        });
        Self { start: plan.timing.start, series: series.collect() }
    }

    /// When the next record that goes by time is due, or infinity.
    pub fn next_time(&self) -> f64 {
        self.series
            .iter()
            .filter_map(|series| series.next_time(self.start))
            .fold(f64::INFINITY, f64::min)
    }

    /// Starts to copy the fields of the records that are due, and says whether there are any.
    pub fn start_records(
        &mut self,
        clock: &Clock,
        model: &Model,
        solver: &mut dyn Solver,
    ) -> Result<bool> {
        for series in &mut self.series {
            series.in_progress = match series.interval {
                Interval::Steps(every) => clock.steps.is_multiple_of(every),
                Interval::Time(_) => {
                    series.next_time(self.start).is_some_and(|due| clock.has_reached(due))
                }
            };
            series.count += u64::from(series.in_progress);
        }
        for field in model.quantities() {
            if self.series.iter().any(|series| series.wants(field)) {
                solver.start_copy(field)?;
            }
        }
        Ok(self.series.iter().any(|series| series.in_progress))
    }

    /// Writes the records that were started at `time`.
    pub fn finish_records(
        &mut self,
        time: f64,
        model: &Model,
        solver: &mut dyn Solver,
    ) -> Result<()> {
        for index in model.quantities() {
            if self.series.iter().any(|series| series.wants(index)) {
                let values = solver.finish_copy(index)?;
                let mut wanting = self.series.iter_mut().filter(|series| series.wants(index));
                wanting
                    .try_for_each(|series| series.file.write_field(model.name(index), &values))?;
            }
        }
        let mut started = self.series.iter_mut().filter(|series| series.in_progress);
        started.try_for_each(|series| series.file.finish_record(time))
    }

    pub fn close(&mut self) -> Result<()> {
        self.series.drain(..).try_for_each(|series| series.file.close())
    }
}
