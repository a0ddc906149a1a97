//! `halocline bench`.

use std::path::PathBuf;

use clap::Args;

use super::bench_report::Machine;
use super::options::{self, HardwareOptions, SplitOptions, named};
use super::report;
use crate::advection::Scheme;
use crate::bench::{Configuration, Measurement, Sweep, measure, scaling_figure};
use crate::error::Result;
use crate::output::Destination;
use crate::ranks::Ranks;
use crate::real::Precision;
use crate::simulation::{Devices, Hardware, Settings};

/// Unless a size was asked for, one whose step would take longer than this is left out.
const SLOWEST_STEP: f64 = 1.0;
const RESULTS: &str = "bench.json";
const FIGURE: &str = "scaling.svg";

#[derive(Args)]
pub(super) struct Arguments {
    /// The case to time: a file, or a built-in example
    #[arg(value_name = "CASE", default_value = "benchmark")]
    path: PathBuf,

    /// Replace or create a key of the case
    #[arg(long = "set", value_name = "KEY=VALUE")]
    overrides: Vec<String>,

    /// Grids, as in 256x256x64,512 [default: 32³ up to the largest that fits]
    #[arg(long = "size", value_name = "SIZES", value_delimiter = ',', value_parser = parse_size)]
    sizes: Vec<[usize; 3]>,

    /// Advection schemes [default: centered2,weno5, and all at one size]
    #[arg(long = "scheme", value_name = "SCHEMES", value_delimiter = ',', value_parser = named(&Scheme::NAMES))]
    schemes: Vec<Scheme>,

    /// Precisions [default: f64,f32]
    #[arg(long = "precision", value_name = "PRECISIONS", value_delimiter = ',', value_parser = named(&Precision::NAMES))]
    precisions: Vec<Precision>,

    /// Numbers of tracers [default: 1, and 5 and 10 at one size]
    #[arg(long, value_name = "COUNTS", value_delimiter = ',', value_parser = clap::value_parser!(u8).range(1..=100))]
    tracers: Vec<u8>,

    /// The folder for bench.json and scaling.svg
    #[arg(long, value_name = "DIR", default_value = "bench")]
    output: PathBuf,

    /// Replace those files if they exist
    #[arg(long)]
    overwrite: bool,

    #[command(flatten)]
    hardware: HardwareOptions,

    #[command(flatten)]
    split: SplitOptions,

    /// Print JSON instead of the table
    #[arg(long)]
    json: bool,
}

fn parse_size(text: &str) -> Result<[usize; 3], &'static str> {
    let counts: Option<Vec<usize>> =
        text.split(['x', '×']).map(|count| count.trim().parse().ok()).collect();
    match counts.as_deref() {
        Some(&[side]) => Ok([side; 3]),
        Some(&[nx, ny, nz]) => Ok([nx, ny, nz]),
        _ => Err("a size is NXxNYxNZ, or one number for a cube"),
    }
}

pub(super) fn bench(arguments: &Arguments, ranks: &Ranks) -> Result<()> {
    let case = options::load_case(&arguments.path, &arguments.overrides)?;
    let settings = Settings {
        ranks: ranks.clone(),
        ..arguments.split.applied_to(arguments.hardware.settings())
    };
    let (gpus, place) = (settings.gpus_on_node()?, settings.place()?);
    let hardware = settings.hardware(&*settings.thread_pool()?)?;
    let sweep = Sweep {
        sizes: arguments.sizes.clone(),
        precisions: arguments.precisions.clone(),
        schemes: arguments.schemes.clone(),
        tracers: arguments.tracers.iter().map(|count| usize::from(*count)).collect(),
        devices: if place.shares_process { place.count } else { 1 },
    };
    let settings_of = |Configuration { precision, devices, .. }| Settings {
        precision,
        devices: Devices::Listed(gpus[..devices].to_vec()),
        ..settings.clone()
    };
    let (mut runs, mut left_out) = (Vec::new(), Vec::new());
    for configuration in sweep.configurations(hardware.is_gpu()) {
        let (configuration, mut plan) = configuration.plan(&case)?;
        let settings = settings_of(configuration);
        let fits = plan.split(0, settings.place()?.count).and_then(|()| {
            settings.memory_needed(&plan)?.check(
                &plan,
                configuration.precision,
                hardware.room_on_gpu(),
            )
        });
        match fits {
            Ok(()) => runs.push((configuration, plan)),
            Err(error) if sweep.devices > 1 => left_out.push(error),
            Err(error) if !sweep.sizes.is_empty() => return Err(error),
            Err(_) => {}
        }
    }
    for error in left_out {
        if runs.is_empty() {
            return Err(error);
        }
        report::warn(format_args!("one run is left out: {}", error.summary()));
    }
    let destination =
        Destination { folder: arguments.output.clone(), overwrite: arguments.overwrite };
    destination.check_free([RESULTS, FIGURE].map(String::from))?;

    if let Hardware::Cpu { instead_of_gpu: Some(reason), .. } = &hardware {
        report::warn(format_args!("timing the CPU, because {}", reason.summary()));
    }
    let machine = Machine::measure(hardware, place)?;
    if !arguments.json {
        machine.print_heading();
    }
    let mut measurements: Vec<Measurement> = Vec::new();
    for (configuration, plan) in runs {
        if sweep.sizes.is_empty() && sweep.devices == 1 && is_too_slow(configuration, &measurements)
        {
            continue;
        }
        let measurement = measure(configuration, plan, &settings_of(configuration))?;
        if !arguments.json {
            report::say(machine.row(&measurement));
        }
        measurements.push(measurement);
        // A sweep that is cut short keeps what it has measured.
        destination.write(RESULTS, &format!("{:#}\n", machine.json(case.name(), &measurements)))?;
        destination.write(FIGURE, &scaling_figure(&measurements, &machine.name)?)?;
    }
    if arguments.json {
        report::json(&machine.json(case.name(), &measurements));
    } else {
        report::say(format_args!("Wrote {RESULTS} and {FIGURE} in {}", arguments.output.display()));
    }
    Ok(())
}

/// Whether a step would take too long, going by the latest run that differs only in size.
fn is_too_slow(wanted: Configuration, done: &[Measurement]) -> bool {
    let is_alike = |done: Configuration| Configuration { size: wanted.size, ..done } == wanted;
    let alike = done.iter().rfind(|done| is_alike(done.configuration));
    alike.is_some_and(|alike| wanted.cells() as f64 / alike.cells_a_second() > SLOWEST_STEP)
}
