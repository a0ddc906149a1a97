//! The reductions over the whole state that step control and the health check need.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Reductions {
    /// The largest |u|/Δx + |v|/Δy + |w|/Δz of the total flow in any cell.
    pub advection_rate: f64,
    /// The largest |∂b/∂x| + |∂b/∂y| + |∂b/∂z| of the total buoyancy, if that is linear.
    pub buoyancy_gradient: f64,
    /// The largest |∂b/∂x| + |∂b/∂y| of the total buoyancy, if that is linear.
    pub horizontal_gradient: f64,
    /// The mean over the fluid of (u² + v² + w²)/2, without the background.
    pub kinetic_energy: f64,
    /// The largest |u|, |v| and |w|, without the background.
    pub fastest: [f64; 3],
    /// The first field that holds a NaN or an infinity, and the index of the first such value.
    pub non_finite: Option<(usize, usize)>,
    /// The largest value of each of the model's stability rates.
    pub max_rates: Vec<f64>,
    /// An entry for each set of particles.
    pub particles: Vec<ParticleReductions>,
    pub convergence: Convergence,
}

/// How the pressure over topography has converged, in the steps that this process has taken.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Convergence {
    pub steps: u64,
    pub iterations: u64,
    /// The largest Δt |∇·u| that a solve of the last step has left.
    pub divergence: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct ParticleReductions {
    /// The largest stiffness of any particle.
    pub stiffness: f64,
    /// The first particle that has a NaN or an infinity.
    pub non_finite: Option<usize>,
}

impl Reductions {
    pub fn is_finite(&self) -> bool {
        self.non_finite.is_none() && self.particles.iter().all(|set| set.non_finite.is_none())
    }

    /// Combines the reductions over two parts of the grid.
    pub fn merge(self, other: Self) -> Self {
        let particles =
            self.particles.iter().zip(other.particles).map(|(own, other)| ParticleReductions {
                stiffness: own.stiffness.max(other.stiffness),
                non_finite: own.non_finite.into_iter().chain(other.non_finite).min(),
            });
        let max_rates = self.max_rates.iter().zip(other.max_rates);
        Self {
            advection_rate: self.advection_rate.max(other.advection_rate),
            buoyancy_gradient: self.buoyancy_gradient.max(other.buoyancy_gradient),
            horizontal_gradient: self.horizontal_gradient.max(other.horizontal_gradient),
            kinetic_energy: self.kinetic_energy + other.kinetic_energy,
            fastest: std::array::from_fn(|axis| self.fastest[axis].max(other.fastest[axis])),
            non_finite: self.non_finite.into_iter().chain(other.non_finite).min(),
            max_rates: max_rates.map(|(own, other)| own.max(other)).collect(),
            particles: particles.collect(),
            // Every rank has the same.
            convergence: other.convergence,
        }
    }
}
