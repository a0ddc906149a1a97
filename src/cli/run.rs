//! `halocline run`.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use clap::Args;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use super::options::{CaseOptions, MachineOptions};
use super::progress::Progress;
use super::report;
use crate::error::{Error, Result};
use crate::human;
use crate::simulation::Settings;

#[derive(Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    case: CaseOptions,

    /// The folder to write to [default: the case's name]
    #[arg(long, value_name = "DIR")]
    output: Option<PathBuf>,

    /// Replace output files that exist
    #[arg(long)]
    overwrite: bool,

    #[command(flatten)]
    machine: MachineOptions,

    /// Check bounds and wait after each launch, so that a GPU fault names its kernel
    #[arg(long)]
    debug_gpu: bool,

    /// Print only warnings and errors
    #[arg(long)]
    quiet: bool,
}

pub(super) fn run(arguments: &Arguments) -> Result<()> {
    let case = arguments.case.load()?;
    let folder = arguments.output.clone().unwrap_or_else(|| case.name().into());
    let settings = Settings {
        output: Some(folder.clone()),
        overwrite: arguments.overwrite,
        debug_gpu: arguments.debug_gpu,
        ..arguments.machine.settings()
    };
    let mut simulation = settings.build(case.plan()?)?;
    let plan = simulation.plan();
    let long_step = simulation.exceeded_limit().map(report::long_step_warning);
    plan.warnings.iter().chain(&long_step).for_each(report::warn);
    if !arguments.quiet {
        report::say(format_args!("{}: {}", plan.title, report::describe_grid(&plan.model)));
        let hardware = simulation.hardware().describe();
        report::say(format_args!("Running in {} on {hardware}", settings.precision));
    }

    let interrupted = catch_interruptions()?;
    let (mut progress, started) = ((!arguments.quiet).then(Progress::new), Instant::now());
    while !simulation.is_finished() {
        if interrupted.load(Ordering::Relaxed) {
            let (time, steps) = (human::duration(simulation.time()), simulation.steps());
            return Err(Error::other(format!("interrupted at t = {time} (step {steps})"))
                .help("the records written so far are whole"));
        }
        simulation.step()?;
        progress.iter_mut().for_each(|progress| progress.update(&simulation));
    }
    let seconds = started.elapsed().as_secs_f64();
    if progress.take().is_none() {
        return Ok(());
    }
    report::say(format_args!(
        "Reached t = {} in {} steps and {} s ({} ms a step)",
        human::duration(simulation.time()),
        simulation.steps(),
        human::number(seconds),
        human::number(1e3 * seconds / simulation.steps().max(1) as f64),
    ));
    for output in &simulation.plan().outputs {
        report::say(format_args!("Wrote {}", folder.join(output.file_name()).display()));
    }
    Ok(())
}

/// A signal only sets the flag, so that no record is cut in half.
fn catch_interruptions() -> Result<Arc<AtomicBool>> {
    let interrupted = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        flag::register(signal, interrupted.clone())
            .map_err(|error| Error::other(format!("cannot catch signals: {error}")))?;
    }
    Ok(interrupted)
}
