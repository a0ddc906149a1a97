//! The built-in diagnostics. `src/equations/diagnostics.rs` says what each one is.

use super::points::Stagger;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Diagnostic {
    Pressure,
    Vorticity(usize),
    Divergence,
    KineticEnergy,
    Dissipation,
    BuoyancyFlux,
    Richardson,
    PotentialVorticity,
    Buoyancy,
    Stratification,
    SortedHeight,
}

impl Diagnostic {
    /// Each diagnostic with its name, its long name and its units.
    pub const ALL: [(Self, &str, &str, &str); 13] = [
        (Self::Pressure, "pressure", "kinematic pressure", "m2 s-2"),
        (Self::Vorticity(0), "vorticity_x", "x vorticity", "s-1"),
        (Self::Vorticity(1), "vorticity_y", "y vorticity", "s-1"),
        (Self::Vorticity(2), "vorticity_z", "vertical vorticity", "s-1"),
        (Self::Divergence, "divergence", "divergence of the velocity", "s-1"),
        (Self::KineticEnergy, "kinetic_energy", "kinetic energy", "m2 s-2"),
        (Self::Dissipation, "dissipation", "dissipation of kinetic energy", "m2 s-3"),
        (Self::BuoyancyFlux, "buoyancy_flux", "upward buoyancy flux", "m2 s-3"),
        (Self::Richardson, "richardson", "gradient Richardson number", "1"),
        (Self::PotentialVorticity, "potential_vorticity", "Ertel potential vorticity", "s-3"),
        (Self::Buoyancy, "buoyancy", "total buoyancy", "m s-2"),
        (Self::Stratification, "N2", "squared buoyancy frequency", "s-2"),
        (Self::SortedHeight, "sorted_height", "height in the stably sorted state", "m"),
    ];

    /// Where it is computed, and written.
    pub fn points(self) -> Stagger {
        match self {
            Self::Vorticity(along) => [0, 1, 2].map(|axis| axis != along),
            Self::Richardson | Self::Stratification => [false, false, true],
            _ => [false; 3],
        }
    }
}
