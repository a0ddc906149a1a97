//! The validation suite: studies that run the cases in validation/ and check their known answers.
//!
//! Each tolerance stands beside its check, with the error of the method that it follows from.

mod agreement;
mod budgets;
mod conservation;
mod convection;
mod convergence;
mod eady;
mod ekman;
mod findings;
mod harness;
mod k_epsilon;
mod kelp;
mod kelvin_helmholtz;
mod measures;
mod mode;
mod oceananigans;
mod oceanbiome;
mod orders;
mod random_walk;
mod rayleigh_benard;
mod records;
mod taylor_green_2d;
mod taylor_green_3d;
mod topography;
mod wave_packet;
mod waves;

pub(crate) use findings::{Check, Findings};
pub(crate) use harness::{Harness, Need, Tier};

use crate::error::Result;

pub(crate) struct Study {
    pub name: &'static str,
    pub summary: &'static str,
    pub needs: Option<Need>,
    pub run: fn(&Harness) -> Result<Findings>,
}

macro_rules! studies {
    ($($name:literal, $run:path, $needs:expr, $summary:literal;)*) => {
        &[$(Study { name: $name, summary: $summary, needs: $needs, run: $run }),*]
    };
}

pub(crate) const STUDIES: &[Study] = studies! {
    "eady", eady::study, None,
        "Growth rates and frequencies of baroclinic and symmetric instability";
    "time_order", orders::in_time, Some(Need::F64),
        "The order of the time scheme";
    "pressure_order", orders::of_pressure, Some(Need::F64),
        "The order of the pressure solve, on a stretched grid and with walls";
    "advection_order", orders::of_advection, Some(Need::F64),
        "The order of each advection scheme";
    "conservation", conservation::of_tracers_and_momentum, None,
        "Tracers and momentum are conserved";
    "energy", conservation::of_energy, None,
        "The spatial terms conserve kinetic energy";
    "taylor_green_2d", taylor_green_2d::study, None,
        "An array of vortices drifts and decays";
    "waves", waves::study, None,
        "The dispersion of inertia-gravity waves";
    "wave_packet", wave_packet::study, None,
        "The frequency and the group velocity of internal waves, in a periodic z";
    "ekman", ekman::study, None,
        "The transport and the spiral under a wind";
    "kelvin_helmholtz", kelvin_helmholtz::study, None,
        "The growth rate of a stratified shear layer";
    "rayleigh_benard", rayleigh_benard::study, None,
        "The onset of convection, and the heat that its rolls carry";
    "convection", convection::study, Some(Need::FullTier),
        "The deepening of a cooled mixed layer, with each LES closure";
    "cooled_column", k_epsilon::cooled_column, None,
        "The deepening of a cooled mixed layer, with k-epsilon";
    "kato_phillips", k_epsilon::kato_phillips, None,
        "The deepening of a mixed layer under a wind, with k-epsilon";
    "law_of_the_wall", k_epsilon::law_of_the_wall, None,
        "The logarithmic layer over a rough floor, with k-epsilon";
    "taylor_green_3d", taylor_green_3d::study, Some(Need::FullTier),
        "The breakdown of a vortex at Re = 1600";
    "taylor_green_weno", budgets::taylor_green, Some(Need::FullTier),
        "The same vortex on a coarse grid, where WENO does part of the dissipation";
    "eady_budget", budgets::eady, None,
        "The energy budget of an Eady wave, against linear theory";
    "seamount_at_rest", topography::rest, None,
        "Stratified water stays still over topography";
    "tidal_conversion", topography::tidal_conversion, Some(Need::F64),
        "The energy that a tide loses to waves over a ridge";
    "cylinder", topography::cylinder, Some(Need::FullTier),
        "The frequency at which a cylinder sheds vortices";
    "oceananigans", oceananigans::study, None,
        "Fields after 1 and 10 steps, against Oceananigans.jl";
    "oceanbiome", oceanbiome::study, Some(Need::F64),
        "Rates, light, carbonate chemistry and two-day columns, against OceanBioME.jl";
    "kelp", kelp::study, Some(Need::F64),
        "Sugar kelp's rates and its growth over 150 days, and oxygen, against OceanBioME.jl";
    "well_mixed", random_walk::well_mixed, None,
        "A mixed cloud of particles stays mixed in a diffusivity that varies";
    "settling", random_walk::settling, None,
        "The profile of a cloud of particles that sinks and mixes";
    "gpu_against_cpu", agreement::of_backends, Some(Need::Gpu),
        "Every example on both backends";
    "f32_against_f64", agreement::of_precisions, None,
        "Every example in both precisions";
};
