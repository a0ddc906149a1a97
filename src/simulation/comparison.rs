//! Runs a case on the GPU and on the CPU, and measures how far apart they end.

use super::{Backend, Devices, Settings, Simulation};
use crate::case::Case;
use crate::error::Result;
use crate::grid::W;
use crate::real::Precision;

/// A velocity component is measured against at least this share of the largest one, since one that
/// should be zero holds only round-off.
const LEAST_VELOCITY_SHARE: f64 = 1e-3;

pub(crate) struct Comparison {
    pub gpu_name: String,
    pub steps: u64,
    pub time: f64,
    pub fields: Vec<FieldError>,
    /// The coarsest precision in which the tested run computes.
    pub precision: Precision,
}

pub(crate) struct FieldError {
    pub name: String,
    /// The largest magnitude on the CPU.
    pub magnitude: f64,
    /// The largest difference between the backends.
    pub difference: f64,
    pub relative: f64,
}

fn largest(values: impl Iterator<Item = f64>) -> f64 {
    values.fold(0.0, |largest, value| largest.max(value.abs()))
}

impl Comparison {
    /// A tolerance of about ten thousand units of round-off, in either precision.
    pub fn default_tolerance(&self) -> f64 {
        match self.precision {
            Precision::F64 => 1e-11,
            Precision::F32 => 1e-3,
        }
    }

    /// Each backend chooses its own steps, so step control is compared too. The case's own
    /// end is set aside.
    pub fn run(
        case: &Case,
        settings: &Settings,
        steps: u64,
        mut on_step: impl FnMut(),
    ) -> Result<Self> {
        // Iterations that stop short of round-off may stop at different places.
        let case = case.clone().set("pressure.tolerance", 0)?;
        let start = |backend, devices| {
            Settings { backend, devices, ..settings.clone() }.build(case.plan()?.for_steps(steps))
        };
        let mut gpu = start(Backend::Gpu, settings.devices.clone())?;
        let mut cpu = start(Backend::Cpu, Devices::default())?;
        while !cpu.is_finished() {
            gpu.step()?;
            cpu.step()?;
            on_step();
        }
        Self::between(&mut gpu, &mut cpu)
    }

    /// Two simulations of one case, as they stand.
    pub fn between(tested: &mut Simulation, reference: &mut Simulation) -> Result<Self> {
        let mut fields = Vec::new();
        for field in &reference.plan.model.clone().fields {
            let (tested, reference) = (tested.field(&field.name)?, reference.field(&field.name)?);
            let differences = tested.values().iter().zip(reference.values()).map(|(a, b)| a - b);
            fields.push(FieldError {
                name: field.name.clone(),
                magnitude: largest(reference.values().iter().copied()),
                difference: largest(differences),
                relative: 0.0,
            });
        }
        let least_speed =
            LEAST_VELOCITY_SHARE * largest(fields[..=W].iter().map(|field| field.magnitude));
        for (index, field) in fields.iter_mut().enumerate().filter(|(_, it)| it.difference > 0.0) {
            let least = if index <= W { least_speed } else { 0.0 };
            field.relative = field.difference / field.magnitude.max(least);
        }
        let (steps, time) = (reference.steps(), reference.time());
        let precision = tested.plan.model.coarsest_precision(tested.precision);
        Ok(Self { gpu_name: tested.hardware.name(), steps, time, fields, precision })
    }

    pub fn worst(&self) -> f64 {
        largest(self.fields.iter().map(|field| field.relative))
    }
}
