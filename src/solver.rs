//! What a simulation asks of a backend.

use crate::error::Result;

/// Work may run asynchronously. A survey or a copy sees the state as it was when it was started,
/// whatever is asked for before it is finished.
pub(crate) trait Solver: Send {
    /// Replaces a field with values in [z][y][x] order. Follow the last with [`Self::project`].
    fn load(&mut self, field: usize, values: &[f64]) -> Result<()>;

    /// Removes the divergent part of the velocity.
    fn project(&mut self) -> Result<()>;

    /// One RK3 step.
    fn advance(&mut self, dt: f64) -> Result<()>;

    /// The same step, with the name and the seconds of each launch, if the backend has launches.
    fn advance_timed(&mut self, dt: f64) -> Result<Vec<(String, f64)>> {
        self.advance(dt).map(|()| Vec::new())
    }

    /// All the memory in use on the GPU, if there is one.
    fn device_bytes_in_use(&mut self) -> Result<Option<u64>> {
        Ok(None)
    }

    fn start_survey(&mut self) -> Result<()>;

    fn finish_survey(&mut self) -> Result<Survey>;

    fn start_copy(&mut self, field: usize) -> Result<()>;

    /// The field's values in [z][y][x] order.
    fn finish_copy(&mut self, field: usize) -> Result<Vec<f64>>;
}

/// The reductions over the whole state that step control and the health check need.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Survey {
    /// The largest |u|/Δx + |v|/Δy + |w|/Δz of the total flow in any cell.
    pub advection_rate: f64,
    /// The largest |∂b/∂x| + |∂b/∂y| + |∂b/∂z| of the total buoyancy.
    pub buoyancy_gradient: f64,
    /// The volume mean of (u² + v² + w²)/2, without the background.
    pub kinetic_energy: f64,
    /// The first field that holds a NaN or an infinity, and the index of the first such value.
    pub non_finite: Option<(usize, usize)>,
}

impl Survey {
    /// The survey of two parts of the grid together.
    pub fn merge(self, other: Self) -> Self {
        Self {
            advection_rate: self.advection_rate.max(other.advection_rate),
            buoyancy_gradient: self.buoyancy_gradient.max(other.buoyancy_gradient),
            kinetic_energy: self.kinetic_energy + other.kinetic_energy,
            non_finite: self.non_finite.into_iter().chain(other.non_finite).min(),
        }
    }
}
