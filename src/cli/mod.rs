//! The `halocline` command.

mod bench;
mod bench_report;
mod check;
mod compare;
mod describe;
mod doctor;
mod example;
mod interruption;
mod options;
mod plot;
mod progress;
mod report;
mod run;
mod validate;
mod validate_report;

use std::ffi::OsString;
use std::io::Write;

use clap::{CommandFactory, Parser, Subcommand};

use crate::error::{Error, ErrorKind};

/// Solves rotating, stratified, non-hydrostatic flow, on a GPU or on CPUs.
#[derive(Parser)]
#[command(name = "halocline", version, after_help = AFTER_HELP)]
struct CommandLine {
    #[command(subcommand)]
    command: Command,
}

const AFTER_HELP: &str = "To start:
  halocline example eady > eady.toml
  halocline run eady.toml

Exit status: 0 done, 2 bad input, 3 the solution blew up, 4 a GPU fault or no GPU,
75 stopped with a checkpoint, 1 anything else.";

#[derive(Subcommand)]
enum Command {
    /// Run a case
    Run(run::Arguments),
    /// Draw a field of an output file, or animate it
    Plot(plot::Arguments),
    /// Check a case, and print its set-up, first step, memory and disk
    Check(check::Arguments),
    /// Run a case on the GPU and on the CPU, and print each field's error
    Compare(compare::Arguments),
    /// Run cases with known answers, and fail if one is missed
    Validate(validate::Arguments),
    /// Time a step over grid sizes, schemes, precisions and tracers
    Bench(bench::Arguments),
    /// List the built-in cases and fragments, or print one
    Example(example::Arguments),
    /// Show the driver, libraries and GPUs found, and test them
    Doctor(doctor::Arguments),
    /// Print the JSON Schema of case files, for an editor
    Schema,
    /// Print the completions for a shell
    Completions { shell: clap_complete::Shell },
}

/// Runs the command on a process's arguments, and gives its exit status. Not part of the API.
pub fn command_line(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let command = CommandLine::parse_from(arguments).command;
    std::panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(ToString::to_string).unwrap_or_default();
        let cause = panic.payload_as_str().unwrap_or_default();
        let error = Error::other(format!("a bug in Halocline stopped the run: {cause} ({place})"));
        std::process::exit(report_failure(&error.help("please report it, with the case")).into());
    }));
    let result = match command {
        // The result of a run is its files, whatever became of its log.
        Command::Run(arguments) => {
            return run::run(&arguments).unwrap_or_else(|error| report_failure(&error));
        }
        Command::Bench(arguments) => bench::bench(&arguments),
        Command::Check(arguments) => check::check(&arguments),
        Command::Compare(arguments) => compare::compare(&arguments),
        Command::Validate(arguments) => validate::validate(&arguments),
        Command::Example(arguments) => example::example(&arguments),
        Command::Doctor(arguments) => doctor::doctor(&arguments),
        Command::Plot(arguments) => plot::plot(&arguments),
        Command::Schema => {
            report::say(include_str!("../../schema/case.schema.json").trim_end());
            Ok(())
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut CommandLine::command(), "halocline", &mut script);
            report::say(String::from_utf8_lossy(&script).trim_end());
            Ok(())
        }
    };
    result.and(report::check_printed()).map_or_else(|error| report_failure(&error), |()| 0)
}

/// Prints an error, and gives the exit status for it.
pub(crate) fn report_failure(error: &Error) -> u8 {
    writeln!(std::io::stderr(), "error: {error}").ok();
    match error.kind() {
        ErrorKind::Input => 2,
        ErrorKind::BlowUp => 3,
        ErrorKind::Gpu => 4,
        ErrorKind::Other => 1,
    }
}
