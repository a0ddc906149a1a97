//! The table and the JSON of `halocline bench`.

use serde_json::json;

use super::report;
use crate::bench::{Communication, Configuration, Measurement};
use crate::error::Result;
use crate::gpu::{self, Gpu};
use crate::human;
use crate::ranks::Place;
use crate::simulation::Hardware;

/// The table's heading for the kernels whose names start with these prefixes.
const KERNEL_COLUMNS: [(&str, &[&str]); 6] = [
    ("tendency", &["tendency"]),
    ("diverg.", &["divergence"]),
    ("cuFFT", &["cufft"]),
    ("tridiag.", &["solve_columns", "seam_flux", "add_seam_flux"]),
    ("gradient", &["subtract_gradient", "potential"]),
    ("halos", &["fill_halos"]),
];

pub(super) struct Machine {
    pub name: String,
    hardware: Hardware,
    /// The bandwidth of a copy on the GPU, in bytes a second.
    copy_bandwidth: Option<f64>,
    place: Place,
}

impl Machine {
    pub fn measure(hardware: Hardware, place: Place) -> Result<Self> {
        let (name, copy_bandwidth) = match hardware {
            Hardware::Gpu { ordinal, .. } => {
                (hardware.name(), Some(Gpu::open(ordinal, false)?.copy_bandwidth()?))
            }
            Hardware::Cpu { .. } => {
                (format!("{}, {}", processor_name().unwrap_or("CPU".into()), hardware.name()), None)
            }
        };
        Ok(Self { name: human::on_ranks(place.count, &name), hardware, copy_bandwidth, place })
    }

    /// The step's traffic as a share of the copy bandwidth, as if each rank had a GPU to itself.
    fn share_of_copy(&self, measurement: &Measurement) -> Option<f64> {
        self.copy_bandwidth.map(|most| measurement.traffic() / (most * measurement.ranks as f64))
    }

    pub fn print_heading(&self) {
        let mut heading = format!(
            "{:16}{:5}{:10}{:>7}{:>11}{:>10}{:>8}",
            "grid", "", "scheme", "tracers", "ms a step", "Mcells/s", "B/cell"
        );
        if self.place.count > 1 {
            heading += &format!(
                "{:>7}{:>10}{:>10}{:>7}{:>12}",
                "ranks", "messages", "MB sent", "syncs", "ms waiting"
            );
        }
        match self.copy_bandwidth {
            Some(bandwidth) => {
                let (name, rate) = (&self.name, human::number(1e-9 * bandwidth));
                report::say(format!(
                    "{name}, which copies {rate} GB/s. Kernel times are ms a step."
                ));
                heading += "  of copy";
                KERNEL_COLUMNS.iter().for_each(|(title, _)| heading += &format!("{title:>10}"));
                heading += &format!("{:>10}", "other");
            }
            None => report::say(&self.name),
        }
        report::say(heading);
    }

    pub fn row(&self, measurement: &Measurement) -> String {
        let Configuration { size: [nx, ny, nz], precision, scheme, tracers, .. } =
            measurement.configuration;
        let mut row = format!(
            "{:16}{:5}{:10}{tracers:7}{:11.3}{:10.1} {:7.1}",
            format!("{nx}x{ny}x{nz}"),
            precision.to_string(),
            scheme.name(),
            1e3 * measurement.seconds_a_step,
            1e-6 * measurement.cells_a_second(),
            measurement.bytes_a_cell(),
        );
        if self.place.count > 1 {
            let Communication { messages, bytes, synchronisations, seconds } =
                measurement.communication.unwrap_or_default();
            let (ranks, megabytes, waiting) = (measurement.ranks, 1e-6 * bytes, 1e3 * seconds);
            row += &format!(
                "{ranks:7}{messages:10.1}{megabytes:10.2}{synchronisations:7.1}{waiting:12.3}"
            );
        }
        if let Some(share) = self.share_of_copy(measurement) {
            row += &format!("{:8.0}%", 100.0 * share);
            // The last column has the cosine transforms and the passes of formulas.
            let mut columns = [0.0; KERNEL_COLUMNS.len() + 1];
            for (name, seconds) in &measurement.kernels {
                let column = KERNEL_COLUMNS.iter().position(|(_, prefixes)| {
                    prefixes.iter().any(|prefix| name.starts_with(prefix))
                });
                columns[column.unwrap_or(KERNEL_COLUMNS.len())] += seconds;
            }
            columns.iter().for_each(|seconds| row += &format!("{:10.3}", 1e3 * seconds));
        }
        row
    }

    pub fn json(&self, case: &str, measurements: &[Measurement]) -> serde_json::Value {
        let runs = measurements.iter().map(|measurement| {
            let configuration = measurement.configuration;
            let kernels = measurement.kernels.iter().map(|(name, seconds)| (name.clone(), json!(1e3 * seconds)));
            json!({
                "size": configuration.size,
                "precision": configuration.precision.to_string(),
                "advection": configuration.scheme.name(),
                "tracers": configuration.tracers,
                "ms_per_step": 1e3 * measurement.seconds_a_step,
                "cells_per_second": measurement.cells_a_second(),
                "bytes_per_cell": measurement.bytes_a_cell(),
                "bytes": measurement.bytes,
                "predicted_bytes": measurement.predicted_bytes,
                "share_of_copy_bandwidth": self.share_of_copy(measurement),
                "ranks": measurement.ranks,
                "scaling": self.place.shares_process.then_some(if configuration.is_weak { "weak" } else { "strong" }),
                "messages_per_step": measurement.communication.map(|it| it.messages),
                "bytes_sent_per_step": measurement.communication.map(|it| it.bytes),
                "synchronisations_per_step": measurement.communication.map(|it| it.synchronisations),
                "communication_ms_per_step": measurement.communication.map(|it| 1e3 * it.seconds),
                "kernel_ms_per_step": kernels.collect::<serde_json::Map<_, _>>(),
            })
        });
        json!({
            "version": env!("CARGO_PKG_VERSION"),
            "case": case,
            "backend": self.hardware.backend_name(),
            "hardware": self.name,
            "ranks": self.place.count,
            "mpi_takes_device_pointers": self.place.takes_device_pointers && !self.place.shares_process,
            "nvrtc": self.copy_bandwidth.and(gpu::nvrtc_version().ok()).map(|version| version.to_string()),
            "copy_bytes_per_second": self.copy_bandwidth,
            "runs": runs.collect::<Vec<_>>(),
        })
    }
}

fn processor_name() -> Option<String> {
    let mut system = sysinfo::System::new().ok()?;
    system.refresh_cpu_list(sysinfo::CpuRefreshKind::nothing());
    system.cpus().first().map(|cpu| cpu.brand().trim().to_owned())
}
