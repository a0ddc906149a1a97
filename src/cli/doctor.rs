//! `halocline doctor`.

use clap::Args;
use serde_json::json;

use super::options::MachineOptions;
use super::report;
use crate::case::{Case, Plan};
use crate::error::{Error, Result};
use crate::gpu::{self, DeviceInfo, Gpu, Version};
use crate::human;
use crate::simulation::{Backend, Comparison, Hardware, MemoryNeeded, Settings};

#[derive(Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    machine: MachineOptions,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// What to compile for where there is no GPU, as on a login node.
const A100: Version = Version { major: 8, minor: 0 };

/// A uniform current, which rotation turns through one radian.
const INERTIAL_OSCILLATION: &str = "
    grid = { size = [8, 6, 4], x = [0, 1], y = [0, 1], z = [-1, 0] }
    physics.coriolis = 1
    fields.u.initial = 0.1
    time = { dt = 0.02, stop = 1 }
";

/// Fails if a self-test does, or if a GPU was asked for and there is none.
pub(super) fn doctor(arguments: &Arguments) -> Result<()> {
    let settings = arguments.machine.settings();
    let threads = settings.thread_pool()?;
    let mut findings: Vec<(String, Result<String>)> = vec![
        ("Halocline".into(), Ok(env!("CARGO_PKG_VERSION").into())),
        ("Driver".into(), gpu::driver_version().map(|version| format!("supports CUDA {version}"))),
        ("NVRTC".into(), gpu::nvrtc_version().map(|version| version.to_string())),
        ("cuFFT".into(), gpu::cufft_version().map(|version| version.to_string())),
    ];
    for (ordinal, device) in gpu::devices().unwrap_or_default().into_iter().enumerate() {
        let DeviceInfo { name, capability, memory, .. } = device;
        let description =
            format!("{name}, compute capability {capability}, {}", human::bytes(memory));
        findings.push((format!("GPU {ordinal}"), Ok(description)));
    }
    let cache = gpu::cache_folder().map(|folder| folder.display().to_string());
    findings.push(("Kernel cache".into(), Ok(cache.unwrap_or("none; set HALOCLINE_CACHE".into()))));

    let hardware = settings.hardware(&threads);
    let mut tests = vec![("CPU self-test".to_owned(), test_cpu(&settings))];
    let example = Case::example("eady")?.plan()?;
    let gpu = hardware.as_ref().ok().and_then(|hardware| match hardware {
        Hardware::Gpu { ordinal, info } => Some((*ordinal, info)),
        Hardware::Cpu { .. } => None,
    });
    if gpu::nvrtc_version().is_ok() {
        let capability = gpu.map_or(A100, |(_, info)| info.capability);
        let compiled = gpu::try_compiler(&example.model, capability);
        let outcome = compiled.map(|()| format!("compiled for compute capability {capability}"));
        tests.push(("A kernel".into(), outcome));
    }
    if let Some((ordinal, info)) = gpu {
        tests.push(("GPU memory".into(), test_memory(ordinal, info, &example, &settings)));
        if tests.iter().all(|(_, result)| result.is_ok()) {
            tests.push(("GPU self-test".into(), test_gpu(&settings)));
        }
    }
    tests.push(("Runs will use".into(), hardware.map(|hardware| hardware.describe())));
    let verdict = tests.iter().try_for_each(|(_, result)| result.clone().map(drop));
    findings.extend(tests);

    if arguments.json {
        let items = findings.iter().map(|(item, result)| match result {
            Ok(detail) => json!({ "item": item, "ok": true, "detail": detail }),
            Err(error) => json!({ "item": item, "ok": false, "detail": error.summary(), "help": error.advice() }),
        });
        report::json(&items.collect());
    } else {
        let rows = findings.into_iter().flat_map(|(item, result)| match result {
            Ok(detail) => vec![[item, detail]],
            Err(error) => {
                let advice = error.advice().map(|advice| [String::new(), format!("→ {advice}")]);
                [[item, error.summary().to_owned()]].into_iter().chain(advice).collect()
            }
        });
        report::table(&rows.collect::<Vec<_>>());
    }
    verdict
}

fn test_cpu(settings: &Settings) -> Result<String> {
    let settings = Settings { backend: Backend::Cpu, ..settings.clone() };
    let mut simulation = settings.build(Case::from_toml(INERTIAL_OSCILLATION)?.plan()?)?;
    simulation.run()?;
    let error = (simulation.field("v")?.values()[0] / -0.1 - 1.0_f64.sin()).abs();
    if error < 1e-5 {
        return Ok(format!("passed: an inertial oscillation is right to {error:.1e}"));
    }
    Err(Error::other(format!(
        "the CPU self-test failed: an inertial oscillation is off by {error:.1e}"
    )))
}

/// Describes the GPU's free memory, and fails if not even the `example` fits in it.
fn test_memory(
    ordinal: usize,
    info: &DeviceInfo,
    example: &Plan,
    settings: &Settings,
) -> Result<String> {
    let (free, precision) = (Gpu::open(ordinal, false)?.free_bytes()?, settings.precision);
    let needed = MemoryNeeded::new(example, precision).gpu_arrays;
    let millions = free as f64 / needed as f64 * example.model.grid.cells() as f64 / 1e6;
    let room = format!(
        "{} of {} is free: room for about {} million cells with one tracer in {precision}",
        human::bytes(free),
        human::bytes(info.memory),
        if millions < 10.0 { format!("{millions:.1}") } else { format!("{millions:.0}") },
    );
    if free >= needed {
        return Ok(room);
    }
    Err(Error::gpu(format!("too little for the Eady example, which needs {}; {room}", human::bytes(needed)))
        .help("see nvidia-smi for other processes; or use another --device, a smaller grid or --precision f32"))
}

fn test_gpu(settings: &Settings) -> Result<String> {
    let mut error: f64 = 0.0;
    // The first grid takes cuFFT, and the second the fused pressure solve.
    for size in ["[40, 24, 12]", "[40, 32, 12]"] {
        let case = Case::example("eady")?.set("grid.size", size)?;
        let comparison = Comparison::run(&case, settings, 5, || ())?;
        let own = comparison.worst();
        if own > comparison.default_tolerance() {
            return Err(Error::gpu(format!(
                "the GPU self-test failed: it differs from the CPU by {own:.1e}"
            )));
        }
        error = error.max(own);
    }
    Ok(format!("passed: the Eady case agrees with the CPU to {error:.1e}"))
}
