//! The built-in cases.

use crate::error::{Error, Result};

pub(crate) struct Example {
    pub name: &'static str,
    pub summary: &'static str,
    pub text: &'static str,
}

macro_rules! examples {
    ($($name:literal: $summary:literal,)*) => {
        [$(Example {
            name: $name,
            summary: $summary,
            text: include_str!(concat!("../../examples/", $name, ".toml")),
        }),*]
    };
}

pub(crate) const EXAMPLES: [Example; 8] = examples! {
    "eady": "A front breaks into eddies over ten days",
    "wind_convection": "Wind and cooling deepen a mixed layer, with LES and TEOS-10",
    "langmuir": "Surface waves turn a wind-driven layer into windrows",
    "symmetric_instability": "A front overturns in slanted cells",
    "baroclinic_adjustment": "A front in a channel slumps into mesoscale eddies",
    "kelvin_helmholtz": "A stratified shear layer rolls up into billows",
    "tilted_boundary_layer": "A current along a slope overturns its bottom layer",
    "benchmark": "A rotating, stratified box of noise, for timing a step",
};

pub(crate) fn find_example(name: &str) -> Result<&'static Example> {
    EXAMPLES.iter().find(|example| example.name == name).ok_or_else(|| {
        Error::input(format!("there is no example called `{name}`"))
            .suggest(name, EXAMPLES.iter().map(|example| example.name))
    })
}
