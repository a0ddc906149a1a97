//! `halocline compare`.

use clap::Args;
use serde_json::json;

use super::options::{CaseOptions, MachineOptions, SplitOptions};
use super::{progress, report};
use crate::error::{Error, Result};
use crate::human;
use crate::simulation::{Backend, Comparison, Settings};

#[derive(Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    case: CaseOptions,

    /// How many steps to take, whatever the case's own end
    #[arg(long, value_name = "N", default_value_t = 10)]
    steps: u64,

    /// The largest relative error that passes [default: 1e-11 in f64, 1e-3 in f32]
    #[arg(long, value_name = "ERROR")]
    tolerance: Option<f64>,

    #[command(flatten)]
    machine: MachineOptions,

    #[command(flatten)]
    split: SplitOptions,

    /// Check bounds and wait after each launch, so that a GPU fault names its kernel
    #[arg(long)]
    debug_gpu: bool,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn compare(arguments: &Arguments) -> Result<()> {
    let settings = Settings {
        debug_gpu: arguments.debug_gpu,
        ..arguments.split.applied_to(arguments.machine.settings())
    };
    if arguments.tolerance.is_some_and(|tolerance| tolerance.is_nan() || tolerance < 0.0) {
        return Err(Error::input("--tolerance must be 0 or more"));
    }
    if settings.backend == Backend::Cpu {
        return Err(Error::input("compare runs both backends, so it cannot take --backend cpu"));
    }
    let case = arguments.case.load()?;
    let bar = progress::bar(arguments.steps, "[{wide_bar}] step {pos} of {len}, {eta} left");
    let comparison = Comparison::run(&case, &settings, arguments.steps, || {
        bar.iter().for_each(|bar| bar.inc(1))
    })?;
    drop(bar);
    let tolerance = arguments.tolerance.unwrap_or(comparison.default_tolerance());
    let (worst, fields) = (comparison.worst(), comparison.fields.iter());
    if arguments.json {
        let fields = fields.map(|field| {
            json!({
                "name": field.name,
                "magnitude": field.magnitude,
                "difference": field.difference,
                "error": field.relative,
            })
        });
        report::json(&json!({
            "gpu": comparison.gpu_name,
            "precision": settings.precision.to_string(),
            "steps": comparison.steps,
            "time": comparison.time,
            "fields": fields.collect::<Vec<_>>(),
            "tolerance": tolerance,
            "passed": worst <= tolerance,
        }));
    } else {
        report::say(format_args!(
            "{} against the CPU in {}, after {} steps (t = {})",
            comparison.gpu_name,
            settings.precision,
            comparison.steps,
            human::duration(comparison.time),
        ));
        let heading =
            ["field", "largest value", "largest difference", "error", ""].map(String::from);
        let rows = fields.map(|field| {
            let [magnitude, difference, error] =
                [field.magnitude, field.difference, field.relative]
                    .map(|value| format!("{value:.2e}"));
            let verdict = if field.relative <= tolerance { "within" } else { "ABOVE" };
            [field.name.clone(), magnitude, difference, error, format!("{verdict} {tolerance:e}")]
        });
        report::table(&[heading].into_iter().chain(rows).collect::<Vec<_>>());
    }
    if worst <= tolerance {
        return Ok(());
    }
    Err(Error::other(format!("the backends differ by {worst:.2e}, which is above {tolerance:e}"))
        .help("an unstable or turbulent flow amplifies round-off; see whether fewer --steps agree"))
}
