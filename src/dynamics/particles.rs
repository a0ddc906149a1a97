//! Hands particles from rank to rank.

use super::kernels::Kernels;
use crate::discretisation::DiscreteModel;
use crate::error::Result;
use crate::grid::Z;

/// Sends each particle that has left the slab to the rank whose slab it is now in.
pub(super) fn migrate(k: &mut impl Kernels, model: &DiscreteModel) -> Result<()> {
    for (number, set) in model.particles.iter().enumerate().filter(|_| !model.slab.is_whole()) {
        let z_faces = model.grid.z_faces();
        let owner = |record: &[f64]| model.slab.owner_of_height(&z_faces, record[1 + Z]);
        let leaving = k.leaving_particles(number)?;
        let arriving = k.ranks().route(&leaving, set.record_length(), owner)?;
        if !(leaving.is_empty() && arriving.is_empty()) {
            k.admit_particles(number, &arriving)?;
        }
    }
    Ok(())
}
