//! `halocline run`.

use std::path::PathBuf;
use std::time::Instant;

use clap::Args;

use super::interruption::{Interruption, parse_wall_time};
use super::options::{CaseOptions, MachineOptions, SplitOptions};
use super::progress::Progress;
use super::report;
use crate::error::Result;
use crate::output::Existing;
use crate::ranks::Ranks;
use crate::simulation::Settings;
use crate::{human, plot};

/// EX_TEMPFAIL, by which batch scripts know to submit a job again.
const STOPPED_WITH_CHECKPOINT: u8 = 75;

#[derive(Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    case: CaseOptions,

    /// The folder to write to [default: the case's name]
    #[arg(long, value_name = "DIR")]
    output: Option<PathBuf>,

    /// Replace the output and checkpoints of an earlier run
    #[arg(long)]
    overwrite: bool,

    /// Go on from the newest checkpoint, or start afresh if there is none
    #[arg(long, conflicts_with = "overwrite")]
    resume: bool,

    /// Write a checkpoint and stop after this long, as in 11h, 59:30 or 1-12:00
    #[arg(long, value_name = "TIME", value_parser = parse_wall_time)]
    wall_time: Option<f64>,

    /// Draw a picture of each output when the run ends
    #[arg(long)]
    plot: bool,

    #[command(flatten)]
    machine: MachineOptions,

    #[command(flatten)]
    split: SplitOptions,

    /// Check bounds and wait after each launch, so that a GPU fault names its kernel
    #[arg(long)]
    debug_gpu: bool,

    /// Print only warnings and errors
    #[arg(long)]
    quiet: bool,
}

impl Arguments {
    fn say(&self, text: impl std::fmt::Display) {
        if !self.quiet {
            report::say(text);
        }
    }

    fn existing(&self) -> Existing {
        match (self.resume, self.overwrite) {
            (true, _) => Existing::Resume,
            (_, true) => Existing::Overwrite,
            _ => Existing::Refuse,
        }
    }
}

/// Runs a case, and gives the exit status.
pub(super) fn run(arguments: &Arguments, ranks: &Ranks) -> Result<u8> {
    let interruption = Interruption::watch(arguments.wall_time)?;
    let case = arguments.case.load()?;
    let (plan, folder) =
        (case.plan()?, arguments.output.clone().unwrap_or_else(|| case.name().into()));
    let nothing_to_do = format!("The run in {} has already ended", folder.display());
    let settings = Settings {
        output: Some(folder.clone()),
        existing: arguments.existing(),
        debug_gpu: arguments.debug_gpu,
        ranks: ranks.clone(),
        ..arguments.split.applied_to(arguments.machine.settings())
    };
    if let Some(warnings) = settings.find_finished(&plan)? {
        warnings.iter().for_each(report::warn);
        arguments.say(nothing_to_do);
        return Ok(0);
    }
    let mut simulation = settings.build(plan)?;
    simulation.take_warnings().iter().for_each(report::warn);
    if let Some(changes) = simulation.routine_changes() {
        arguments.say(format_args!("Since the checkpoint, {changes}"));
    }
    if simulation.is_finished() {
        arguments.say(nothing_to_do);
        return Ok(0);
    }
    let plan = simulation.plan();
    arguments.say(format_args!("{}: {}", plan.title, report::describe_grid(&plan.model)));
    arguments.say(format_args!("Running in {} on {}", settings.precision, simulation.hardware()));
    if let Some(checkpoint) = simulation.resumed_from() {
        let time = human::duration(simulation.time());
        arguments.say(format_args!("Resuming at t = {time} from {}", checkpoint.display()));
    }

    let (mut progress, started) =
        ((!arguments.quiet).then(|| Progress::new(&simulation)), Instant::now());
    let first_step = simulation.steps();
    // At least one step is taken, so that even too short a wall time makes progress.
    let interrupted = loop {
        let stepped = simulation.step();
        simulation.take_warnings().iter().for_each(report::warn);
        stepped?;
        progress.iter_mut().for_each(|progress| progress.update(&simulation));
        if simulation.is_finished() || interruption.reason(ranks).is_some() {
            break interruption.reason(ranks).filter(|_| !simulation.is_finished());
        }
    };
    let (seconds, steps) = (started.elapsed().as_secs_f64(), simulation.steps() - first_step);
    drop(progress);
    let time = human::duration(simulation.time());
    if let Some(reason) = interrupted {
        let checkpoint = simulation.checkpoint()?;
        simulation.take_warnings().iter().for_each(report::warn);
        let path = checkpoint.display();
        arguments.say(format!("Stopped by {reason} at t = {time}; --resume goes on from {path}"));
        return Ok(STOPPED_WITH_CHECKPOINT);
    }
    let [seconds, pace] = [seconds, 1e3 * seconds / steps.max(1) as f64].map(human::number);
    let cost = format!("{steps} steps and {seconds} s ({pace} ms a step)");
    arguments.say(format_args!("Reached t = {time} in {cost}"));
    let moved = simulation.clipped_amounts()?;
    let model = &simulation.plan().model;
    for (group, moved) in model.positive.iter().zip(moved).filter(|(_, moved)| *moved > 0.0) {
        let (sum, moved) = (model.describe_sum(&group.weights), human::number(moved));
        arguments.say(format_args!("Clipping moved a volume mean of {moved} within {sum}"));
    }
    for output in &simulation.plan().outputs {
        let file = folder.join(output.file_name());
        arguments.say(format_args!("Wrote {}", file.display()));
        // The run has succeeded, whatever becomes of its picture.
        match arguments.plot.then(|| plot::draw(&file, &plot::Request::default())) {
            Some(Ok(picture)) => arguments.say(format_args!("Wrote {}", picture.path.display())),
            Some(Err(error)) => report::warn(error.summary()),
            None => {}
        }
    }
    Ok(0)
}
