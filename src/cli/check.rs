//! `halocline check`.

use clap::Args;
use serde_json::json;

use super::options::{CaseOptions, MachineOptions, SplitOptions};
use super::{describe, report};
use crate::case::{Plan, Stepping};
use crate::error::Result;
use crate::grid::{X, Y, Z};
use crate::human;
use crate::real::Precision;
use crate::simulation::{Hardware, MemoryNeeded, Preview};

#[derive(Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    case: CaseOptions,

    #[command(flatten)]
    machine: MachineOptions,

    #[command(flatten)]
    split: SplitOptions,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

struct Findings {
    plan: Plan,
    precision: Precision,
    preview: Preview,
    hardware: Hardware,
    memory: MemoryNeeded,
    fits: bool,
    warnings: Vec<String>,
}

/// A grid that is too large here is only a warning, since a case is often checked on a login node.
pub(super) fn check(arguments: &Arguments) -> Result<()> {
    let (mut plan, settings) =
        (arguments.case.load()?.plan()?, arguments.split.applied_to(arguments.machine.settings()));
    let (precision, threads) = (settings.precision, settings.thread_pool()?);
    let preview = threads.install(|| Preview::new(&plan, precision))?;
    let hardware = settings.hardware(&threads)?;
    plan.split(0, settings.place()?.count)?;
    let memory = settings.memory_needed(&plan)?;
    let shortage = memory.check(&plan, precision, hardware.room_on_gpu()).err();
    let warnings = (plan.warnings.iter().chain(&preview.warnings).cloned())
        .chain(preview.stable_step.map(|stable| stable.warning()))
        .chain(shortage.iter().map(|error| format!("it does not fit here: {}", error.summary())))
        .collect();
    let findings =
        Findings { plan, precision, preview, hardware, memory, fits: shortage.is_none(), warnings };
    if arguments.json {
        report::json(&findings.json());
    } else {
        report::table(&findings.rows());
        findings.warnings.iter().for_each(report::warn);
    }
    Ok(())
}

impl Findings {
    fn json(&self) -> serde_json::Value {
        let (plan, model) = (&self.plan, &self.plan.model);
        let outputs = plan.outputs.iter().zip(&self.preview.records);
        json!({
            "title": plan.title,
            "size": model.grid.size,
            "cells": model.grid.cells(),
            "fields": model.fields.iter().map(|field| &field.name).collect::<Vec<_>>(),
            "advection": model.scheme.name(),
            "backend": self.hardware.backend_name(),
            "precision": self.precision.to_string(),
            "first_dt": self.preview.first_step.dt,
            "first_dt_limited_by": self.preview.first_step.cause,
            "gpu_memory_bytes": self.memory.gpu_total(),
            "cpu_memory_bytes": self.memory.cpu_total(),
            "fits": self.fits,
            "ranks": model.slab.ranks,
            "most_ranks": model.most_ranks(),
            "disk_bytes": self.preview.disk_bytes,
            "outputs": outputs
                .map(|(output, records)| json!({ "file": output.file_name(), "records": records }))
                .collect::<Vec<_>>(),
            "overridden": plan.overridden,
            "warnings": self.warnings,
        })
    }

    fn rows(&self) -> Vec<[String; 2]> {
        let (plan, model, preview) = (&self.plan, &self.plan.model, &self.preview);
        let extent = [(X, "x"), (Y, "y"), (Z, "z")].map(|(axis, name)| {
            let [low, high] = model.grid.bounds[axis].map(human::number);
            let walls = match (axis, model.grid.bounded[axis]) {
                (X | Y, true) => " between walls",
                (Z, false) => " and periodic",
                _ => "",
            };
            format!("{name} from {low} to {high} m{walls}")
        });
        let mut rows = Vec::new();
        let mut row = |label: &str, text: String| rows.push([label.to_owned(), text]);
        row("Case", plan.title.clone());
        row("Grid", report::describe_grid(model));
        row("Box", extent.join(", "));
        describe::topography(model).into_iter().for_each(|text| row("Topography", text));
        row("Physics", describe::physics(model));
        for table in &plan.tables {
            row(&format!("Table {}", table.name()), describe::table(table));
        }
        for (index, field) in model.fields.iter().enumerate() {
            row(&format!("Field {}", field.name), describe::field(model, index));
        }
        for group in &model.positive {
            row("Positive", format!("keeps {}", model.describe_sum(&group.weights)));
        }
        for set in &model.particles {
            row(&format!("Particles {}", set.name), describe::particles(model, set));
        }
        for key in &plan.overridden {
            row("Overridden", key.clone());
        }
        row("Time", describe::timing(plan));
        let (dt, cause) = (preview.first_step.dt, preview.first_step.cause);
        let step = human::duration(dt);
        let first_step = match plan.timing.stepping {
            Stepping::Fixed { .. } => step,
            _ if dt.is_infinite() => "to the first record or the end: nothing limits it".into(),
            _ if preview.starts_short => {
                format!("growing to about {step}, limited by {cause}")
            }
            _ => format!("about {step}, limited by {cause}"),
        };
        row("First step", first_step);
        for (output, records) in plan.outputs.iter().zip(&preview.records) {
            row("Output", format!("{}; {records} records", describe::output(model, output)));
        }
        if let Some(checkpoints) = plan.checkpoints {
            row("Checkpoints", describe::checkpoints(checkpoints));
        }
        row("Disk", human::bytes(preview.disk_bytes));
        let [gpu, cpu] = [self.memory.gpu_total(), self.memory.cpu_total()].map(human::bytes);
        let which = if model.slab.is_whole() { "a" } else { "the first" };
        row("Memory", format!("{gpu} on {which} GPU, or {cpu} on the CPU, in {}", self.precision));
        row("Ranks", format!("at most {}", model.most_ranks()));
        row("Backend", human::on_ranks(model.slab.ranks, &self.hardware.describe()));
        rows
    }
}
