//! The built-in cases and fragments.

use crate::error::{Error, Result};

pub(crate) struct Example {
    pub name: &'static str,
    pub summary: &'static str,
    pub text: &'static str,
}

macro_rules! examples {
    ($folder:literal; $($name:literal: $summary:literal,)*) => {
        [$(Example {
            name: $name,
            summary: $summary,
            text: include_str!(concat!("../../", $folder, "/", $name, ".toml")),
        }),*]
    };
}

pub(crate) const EXAMPLES: [Example; 14] = examples! {
    "examples";
    "eady": "A front breaks into eddies over ten days",
    "eady_lobster": "The same front with plankton, carbon and drifting particles",
    "eady_kelp": "The same front with plankton, carbon and growing sugar kelp",
    "kelp_farm": "Moored sugar kelp grows over a season, in a column",
    "wind_convection": "Wind and cooling deepen a mixed layer, with LES and TEOS-10",
    "langmuir": "Surface waves turn a wind-driven layer into windrows",
    "symmetric_instability": "A front overturns in slanted cells",
    "baroclinic_adjustment": "A front in a channel slumps into mesoscale eddies",
    "kelvin_helmholtz": "A stratified shear layer rolls up into billows",
    "tilted_boundary_layer": "A current along a slope overturns its bottom layer",
    "internal_tide": "A tide over a ridge sends out beams of internal waves",
    "headland_wake": "A coastal current sheds eddies behind a headland",
    "wave_packet": "A packet of internal waves crosses a box that is periodic in z",
    "benchmark": "A rotating, stratified box of noise, for timing a step",
};

/// Parts of a case, for `include`.
pub(crate) const FRAGMENTS: [Example; 5] = examples! {
    "examples/fragments";
    "npzd": "Nutrient, phytoplankton, zooplankton and detritus",
    "lobster": "Seven pools of nitrogen, with carbon, alkalinity and air-sea CO2 exchange",
    "lobster_oxygen": "Oxygen for lobster, with its air-sea exchange",
    "lobster_variable_redfield": "Carbon pools for lobster's detritus, whose C:N may then vary",
    "sugar_kelp": "Fronds of sugar kelp that grow on lobster's nutrients",
};

pub(super) fn built_in() -> impl Iterator<Item = &'static Example> {
    EXAMPLES.iter().chain(&FRAGMENTS)
}

pub(crate) fn find_example(name: &str) -> Result<&'static Example> {
    built_in().find(|example| example.name == name).ok_or_else(|| {
        Error::input(format!("there is no example called `{name}`"))
            .suggest(name, built_in().map(|example| example.name))
    })
}
