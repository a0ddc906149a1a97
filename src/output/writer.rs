//! A thread that writes records and checkpoints, so that the solver need not wait for the disk.

use std::collections::BTreeSet;
use std::sync::mpsc::{Receiver, Sender, channel, sync_channel};
use std::thread::JoinHandle;

use super::mark::FileMark;
use super::records::{Record, RecordFile, Variables};
use super::variables::chunk_layer;
use crate::case::{Output, Plan};
use crate::dynamics::{Readable, Solver};
use crate::error::{Error, Result};
use crate::human;
use crate::model::Model;
use crate::real::Values;

const BUFFERED_BYTES: usize = 8 << 20;

/// How many of an output's records may wait to be written. When they do, the solver waits too.
pub(crate) fn buffered_records(output: &Output, model: &Model) -> usize {
    (BUFFERED_BYTES / (output.length(model) * output.precision.bytes())).clamp(1, 64)
}

type AfterSync = Box<dyn FnOnce(Vec<FileMark>) -> Result<()> + Send>;

enum Job {
    Append(usize, Record),
    Sync(AfterSync),
    /// Ends the work, as a failure does.
    Fail(Error),
}

/// The room for one output's records that is not in use.
struct Pool {
    returned: Receiver<Vec<Values>>,
    /// How many more records' room may be allocated.
    allowance: usize,
}

/// The first record in which a variable was written to an f32 file as infinite.
struct Overflow {
    output: usize,
    variable: usize,
    time: f64,
}

pub(crate) struct Writer {
    pools: Vec<Pool>,
    overflows: Receiver<Overflow>,
    /// The thread and its queue, until it has been waited for.
    running: Option<(Sender<Job>, JoinHandle<Result<()>>)>,
}

fn work(
    files: Vec<RecordFile>,
    jobs: Receiver<Job>,
    returns: &[Sender<Vec<Values>>],
    overflows: &Sender<Overflow>,
) -> Result<()> {
    hdf5::silence_errors(true);
    let mut files: Vec<_> = files.into_iter().map(Some).collect();
    let mut reported = BTreeSet::new();
    let worked = jobs.iter().try_for_each(|job| {
        match job {
            Job::Append(output, record) => {
                let mut report = |variable| {
                    if reported.insert((output, variable)) {
                        overflows.send(Overflow { output, variable, time: record.time }).ok();
                    }
                };
                let appended = files[output].take().map(|file| file.append(&record, &mut report));
                files[output] = appended.transpose()?;
                let room =
                    if let Variables::Whole(room) = record.variables { room } else { Vec::new() };
                returns[output].send(room).ok();
            }
            Job::Fail(error) => return Err(error),
            Job::Sync(then) => {
                let marks = files.iter_mut().flatten().map(RecordFile::sync);
                then(marks.collect::<Result<_>>()?)?;
            }
        }
        Ok(())
    });
    // After a failure, the journals stay, and with them the records since the last checkpoint.
    worked.and_then(|()| files.into_iter().flatten().try_for_each(RecordFile::close))
}

impl Writer {
    pub(super) fn start(files: Vec<RecordFile>, plan: &Plan) -> Result<Self> {
        let pool = |output| {
            let (back, returned) = channel();
            (back, Pool { returned, allowance: buffered_records(output, &plan.model) })
        };
        let (returns, pools): (Vec<_>, _) = plan.outputs.iter().map(pool).unzip();
        let ((sender, jobs), (report, overflows)) = (channel(), channel());
        let thread = std::thread::Builder::new()
            .name("writer".into())
            .spawn(move || work(files, jobs, &returns, &report));
        let thread =
            thread.map_err(|error| Error::other(format!("cannot start a thread: {error}")))?;
        Ok(Self { pools, overflows, running: Some((sender, thread)) })
    }

    /// Queues the next record of the plan's output with this `number`, whose samples were started.
    pub fn write(
        &mut self,
        plan: &Plan,
        number: usize,
        [since, time]: [f64; 2],
        solver: &mut dyn Solver,
    ) -> Result<()> {
        let (output, model, pool) = (&plan.outputs[number], &*plan.model, &mut self.pools[number]);
        let mut room = match pool.returned.try_recv() {
            Ok(room) => room,
            Err(_) if pool.allowance > 0 => {
                pool.allowance -= 1;
                Vec::new()
            }
            Err(_) => pool.returned.recv().map_err(|_| self.failure())?,
        };
        let (variables, numbers) =
            (output.output_variables(model), output.output_variables.clone());
        let append = |variables| Job::Append(number, Record { time, since, variables });
        if model.slab.is_whole() {
            for variable in &variables[room.len()..] {
                room.push(Values::zeros(output.precision, variable.length(&model.grid)));
            }
            for (number, values) in numbers.zip(&mut room) {
                solver.finish_sample(number, values.as_mut())?;
            }
            return self.send(append(Variables::Whole(room)));
        }

        // A record from many ranks may not fit this one, so it passes through in pieces.
        let lengths = variables.iter().map(|variable| chunk_layer(variable, &model.grid));
        let largest = lengths.clone().fold(1, usize::max) * output.precision.bytes();
        let (pieces, coming) = sync_channel((BUFFERED_BYTES / largest).clamp(1, variables.len()));
        self.send(append(Variables::Coming(coming)))?;
        numbers.zip(lengths).try_for_each(|(number, length)| {
            solver.read_in_pieces(Readable::OutputVariable(number), length, &mut |values| {
                let mut piece = Values::zeros(output.precision, values.len());
                piece.as_mut().copy_from(values);
                // The file may have this record already, and a failure is found by `check`.
                pieces.send(piece).ok();
                Ok(())
            })
        })
    }

    /// A warning for each variable that has overflowed f32 for the first time.
    pub fn take_warnings(&self, plan: &Plan) -> Vec<String> {
        let mut warnings = Vec::new();
        for Overflow { output, variable, time } in self.overflows.try_iter() {
            let (output, time) = (&plan.outputs[output], human::duration(time));
            let (name, file) = (output.field_names(&plan.model)[variable], output.file_name());
            // The Richardson number is rightly infinite where there is no shear.
            if name != "richardson" {
                warnings.push(format!(
                    "`{name}` is written to {file} as inf at t = {time}: it is infinite, or past \
                     3.4e38, the most that f32 holds; `precision = \"f64\"` in that output holds more"
                ));
            }
        }
        warnings
    }

    /// Waits until every record is on the disk.
    pub fn sync(&mut self) -> Result<Vec<FileMark>> {
        let (reply, marks) = channel();
        self.after_sync(move |found| {
            reply.send(found).ok();
            Ok(())
        })?;
        marks.recv().map_err(|_| self.failure())
    }

    /// Queues `work`, for when every record so far is on the disk and before any later one is begun.
    pub fn after_sync(
        &mut self,
        work: impl FnOnce(Vec<FileMark>) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        self.send(Job::Sync(Box::new(work)))
    }

    /// Fails if a record could not be written, without waiting.
    pub fn check(&mut self) -> Result<()> {
        let has_ended = self.running.as_ref().is_some_and(|(_, thread)| thread.is_finished());
        if has_ended { Err(self.failure()) } else { Ok(()) }
    }

    /// Writes what is queued, and closes the files.
    pub fn close(&mut self) -> Result<()> {
        let Some((sender, thread)) = self.running.take() else { return Ok(()) };
        drop(sender);
        thread.join().unwrap_or_else(|_| Err(Error::other("the writer of the output has stopped")))
    }

    /// Closes the files of a run that may be tried again as it is, and keeps their journals.
    pub fn abandon(&mut self, cause: Error) {
        self.send(Job::Fail(cause)).and_then(|()| self.close()).ok();
    }

    fn send(&mut self, job: Job) -> Result<()> {
        let is_sent = self.running.as_ref().is_some_and(|(sender, _)| sender.send(job).is_ok());
        if is_sent { Ok(()) } else { Err(self.failure()) }
    }

    /// Why the thread has ended.
    fn failure(&mut self) -> Error {
        self.close().err().unwrap_or_else(|| Error::other("the output files are closed"))
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.close().ok();
    }
}
