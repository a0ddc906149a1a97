//! The flags that commands share.

use std::path::{Path, PathBuf};

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::case::{Case, EXAMPLES};
use crate::error::{Error, Result};
use crate::real::Precision;
use crate::simulation::{Backend, Devices, Settings};

const BACKENDS: [(&str, Backend); 3] =
    [("auto", Backend::Auto), ("gpu", Backend::Gpu), ("cpu", Backend::Cpu)];

/// Parses a flag whose values have names, without making clap part of those types' interface.
pub(super) fn named<T>(choices: &'static [(&'static str, T)]) -> impl TypedValueParser<Value = T>
where
    T: Copy + Send + Sync + 'static,
{
    PossibleValuesParser::new(choices.iter().map(|choice| choice.0)).try_map(|name| {
        choices.iter().find(|choice| choice.0 == name).map(|choice| choice.1).ok_or("unknown value")
    })
}

#[derive(Args)]
pub(super) struct CaseOptions {
    /// A case file, or the name of a built-in example
    #[arg(value_name = "CASE")]
    path: PathBuf,

    /// Replace or create a key, as in --set grid.size=[64,64,16] or --set time.stop="2 days"
    #[arg(long = "set", value_name = "KEY=VALUE")]
    overrides: Vec<String>,
}

impl CaseOptions {
    pub fn load(&self) -> Result<Case> {
        load_case(&self.path, &self.overrides)
    }
}

pub(super) fn load_case(path: &Path, overrides: &[String]) -> Result<Case> {
    let is_a_file = path.exists() && !path.is_dir();
    let case = match EXAMPLES.iter().find(|example| path.as_os_str() == example.name) {
        Some(example) if !is_a_file => Case::example(example.name),
        _ => Case::from_file(path),
    }?;
    overrides.iter().try_fold(case, |case, setting| {
        let (key, value) = key_and_value(setting)?;
        case.set(key, value)
    })
}

pub(super) fn key_and_value(setting: &str) -> Result<(&str, &str)> {
    (setting.split_once('='))
        .ok_or_else(|| Error::input(format!("--set takes KEY=VALUE, not `{setting}`")))
}

#[derive(Args)]
pub(super) struct HardwareOptions {
    /// Where to run; auto takes a GPU if there is one
    #[arg(long, default_value = "auto", value_parser = named(&BACKENDS))]
    backend: Backend,

    /// CPU threads [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,

    /// Which GPU to use
    #[arg(long, value_name = "N", default_value_t = 0)]
    device: usize,
}

impl HardwareOptions {
    pub fn settings(&self) -> Settings {
        let Self { backend, threads, device } = *self;
        Settings { backend, threads, devices: Devices::Listed(vec![device]), ..Settings::default() }
    }
}

#[derive(Args)]
pub(super) struct MachineOptions {
    /// The precision of the fields
    #[arg(long, default_value = "f64", value_parser = named(&Precision::NAMES))]
    precision: Precision,

    #[command(flatten)]
    hardware: HardwareOptions,
}

impl MachineOptions {
    pub fn settings(&self) -> Settings {
        Settings { precision: self.precision, ..self.hardware.settings() }
    }
}

#[derive(Args)]
pub(super) struct SplitOptions {
    /// Split the grid among these GPUs, as in 0,1,2,3, or `all`
    #[arg(long, value_name = "LIST", conflicts_with = "device")]
    pub devices: Option<Devices>,
}

impl SplitOptions {
    pub fn applied_to(&self, settings: Settings) -> Settings {
        Settings { devices: self.devices.clone().unwrap_or(settings.devices), ..settings }
    }
}
