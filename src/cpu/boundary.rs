//! The vectors of the iteration over topography. `kernels/boundary.cu` is the CUDA twin.

use super::CpuSlab;
use crate::dynamics::{Vector, VectorKernels};
use crate::error::Result;
use crate::grid::{BoundaryCell, X, Y, Z, stepped};
use crate::real::Real;

impl<T: Real> VectorKernels for CpuSlab<T> {
    fn gather_potential(&mut self, values: Vector, leak: Vector) -> Result<()> {
        let (model, [along, across]) = (&self.flow.model, self.flow.layout.horizontal);
        let (grid, projection) = (&model.grid, &self.projection);
        let potential = |cell: [isize; 3]| -> f64 {
            let [i, j, k] = [along, across, Z].map(|axis| grid.image(axis, cell[axis]));
            projection.potential(j, k)[i].into()
        };
        for (place, &BoundaryCell { point, is_closed, .. }) in
            model.boundary().cells.iter().enumerate()
        {
            let (cell, k) = (point.map(|index| index as isize), point[Z]);
            let (own, mut outflow) = (potential(cell), 0.0);
            for (axis, side) in [X, Y, Z].into_iter().flat_map(|axis| [(axis, 0), (axis, 1)]) {
                if is_closed[axis][side] {
                    let coupling = match axis {
                        Z => 1.0 / grid.face_thickness(k + side),
                        _ => grid.thickness(k) / grid.spacing(axis).powi(2),
                    };
                    outflow +=
                        coupling * (own - potential(stepped(cell, axis, 2 * side as isize - 1)));
                }
            }
            self.vectors[values.number()][place] = own;
            self.vectors[leak.number()][place] = outflow;
        }
        Ok(())
    }

    fn add_multiple(
        &mut self,
        target: Vector,
        keep: f64,
        source: Vector,
        factor: f64,
    ) -> Result<()> {
        if let Ok([target, source]) =
            self.vectors.get_disjoint_mut([target.number(), source.number()])
        {
            for (own, other) in target.iter_mut().zip(source) {
                *own = factor * *other + if keep == 0.0 { 0.0 } else { keep * *own };
            }
        }
        Ok(())
    }

    fn subtract_from_basins(&mut self, vector: Vector, amounts: &[f64]) -> Result<()> {
        let values = self.vectors[vector.number()].iter_mut();
        values
            .zip(&self.flow.model.boundary().cells)
            .for_each(|(value, cell)| *value -= amounts[cell.basin]);
        Ok(())
    }

    fn chunk_products(&mut self, vector: Vector, others: &[Vector]) -> Result<Vec<f64>> {
        let (model, mut results) = (&self.flow.model, Vec::new());
        for chunk in &model.boundary().chunks {
            let part = |vector: Vector| self.vectors[vector.number()][chunk.clone()].iter();
            let cells = part(vector).zip(&model.boundary().cells[chunk.clone()]);
            let per_thickness =
                cells.map(|(value, cell)| value.abs() / model.grid.thickness(cell.point[Z]));
            results.extend([part(vector).sum(), per_thickness.fold(0.0, f64::max)]);
            results.extend(
                others
                    .iter()
                    .map(|other| part(vector).zip(part(*other)).map(|(a, b)| a * b).sum::<f64>()),
            );
        }
        Ok(results)
    }

    fn read_vector(&mut self, vector: Vector) -> Result<Vec<f64>> {
        Ok(self.vectors[vector.number()].clone())
    }

    fn load_vector(&mut self, vector: Vector, values: &[f64]) -> Result<()> {
        self.vectors[vector.number()].copy_from_slice(values);
        Ok(())
    }
}
