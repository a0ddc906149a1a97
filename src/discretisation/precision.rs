//! Whether f32 has the digits for a model.

use super::{AuxiliaryPass, DiscreteModel};
use crate::error::{Error, Result};
use crate::grid::{X, Y, Z};
use crate::real::Precision;

impl DiscreteModel {
    /// Refuses f32 over topography where the rounding of φ would hide the flow through the solid.
    /// A current U over a length L has φ ~ U L, and its rounding drives ε U L/Δz through a cell's floor,
    /// beside the U Δz/Δx through its side.
    pub fn check_precision(&self, precision: Precision) -> Result<()> {
        let (grid, Some(solid), Precision::F32) = (&self.grid, &self.grid.solid, precision) else {
            return Ok(());
        };
        let thinnest = solid
            .boundary
            .iter()
            .map(|cell| grid.thickness(cell.point[Z]))
            .fold(f64::INFINITY, f64::min);
        let axes = [X, Y].into_iter().filter(|axis| !grid.is_flat(*axis) && !grid.is_flat(Z));
        let area = axes.map(|axis| grid.length(axis) * grid.spacing(axis)).fold(0.0, f64::max);
        let noise = f64::from(f32::EPSILON) * area / (thinnest * thinnest);
        // At these limits the errors are about 3e-4. The pressure has no second solve to mend it.
        let has_pressure =
            self.routines.passes.iter().any(|pass| matches!(pass, AuxiliaryPass::Pressure { .. }));
        let (limit, what) =
            if has_pressure && noise <= 1.0 { (0.05, "`pressure`") } else { (1.0, "the flow") };
        if noise <= limit {
            return Ok(());
        }
        let message = format!(
            "f32 has too few digits for {what} over topography, on cells so thin in a box so wide"
        );
        Err(Error::input(message).help("run it in f64"))
    }
}
