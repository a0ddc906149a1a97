//! The operations on the vectors of the iteration over topography, which only a grid with a solid has.

use super::GpuSlab;
use super::operations::scratch;
use crate::dynamics::{Vector, VectorKernels, Velocity};
use crate::error::{Error, Result};
use crate::gpu::boundary::Boundary;
use crate::gpu::transfers::read_in_pieces;
use crate::real::Real;

fn present(boundary: &mut Option<Boundary>) -> Result<&mut Boundary> {
    boundary.as_mut().ok_or_else(|| Error::other("there is no topography"))
}

impl<T: Real> VectorKernels for GpuSlab<T> {
    fn gather_potential(&mut self, values: Vector, leak: Vector) -> Result<()> {
        let (scratch, roots) = (scratch!(self), self.poisson.pending_roots());
        present(&mut self.boundary)?.gather_potential(
            &mut self.queue,
            [values, leak],
            &self.levels,
            roots,
            scratch,
        )
    }

    fn add_multiple(
        &mut self,
        target: Vector,
        keep: f64,
        source: Vector,
        factor: f64,
    ) -> Result<()> {
        present(&mut self.boundary)?.add_multiple(&mut self.queue, target, keep, source, factor)
    }

    fn subtract_from_basins(&mut self, vector: Vector, amounts: &[f64]) -> Result<()> {
        present(&mut self.boundary)?.subtract_from_basins(&mut self.queue, vector, amounts)
    }

    fn chunk_products(&mut self, vector: Vector, others: &[Vector]) -> Result<Vec<f64>> {
        present(&mut self.boundary)?.chunk_products(&mut self.queue, vector, others, &self.levels)
    }

    fn read_vector(&mut self, vector: Vector) -> Result<Vec<f64>> {
        let boundary = present(&mut self.boundary)?;
        let region = boundary.region(vector);
        read_in_pieces(
            &mut self.queue,
            &mut self.message_staging,
            &boundary.vectors,
            region.start..region.start + region.length(),
        )
    }

    fn load_vector(&mut self, vector: Vector, values: &[f64]) -> Result<()> {
        let boundary = present(&mut self.boundary)?;
        let region = boundary.region(vector);
        if values.is_empty() {
            Ok(())
        } else {
            self.queue.upload(values, &mut boundary.vectors, region)
        }
    }
}
