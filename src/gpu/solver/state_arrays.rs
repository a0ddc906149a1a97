//! Where each array of the state lies on the device.

use super::GpuSlab;
use crate::dynamics::StateArray;
use crate::error::{Error, Result};
use crate::gpu::launch::{Buffer, Queue, Region};
use crate::gpu::transfers::Staging;
use crate::real::Real;

impl<T: Real> GpuSlab<T> {
    /// Where an array lies, with the queue and the pinned memory by which it is reached.
    pub(super) fn locate(
        &mut self,
        state_array: StateArray,
    ) -> Result<(&mut Queue, &mut Staging, &mut Buffer, Region)> {
        let Self { model, storage, formulas, .. } = self;
        let (first, flat) = (
            model.slab.own().start,
            Region::flat(state_array.partition(model).part(model.slab).len()),
        );
        let (buffer, region) = match state_array {
            StateArray::Field(field) => {
                (&mut self.state, storage.region(field, first, model.own_shape(model.shape(field))))
            }
            StateArray::RoundingError(field) => {
                let array = storage.stages.increments_of(field);
                (&mut self.increments, storage.region(array, first, model.own_size()))
            }
            StateArray::TimeMean(number) => (&mut self.output_variables.sums[number], flat),
            StateArray::FluxIntegral(integral) => (
                &mut formulas.lookup_table,
                Region::of(
                    model.routines.flux_integrals[integral].0.own_values(&model.grid, model.slab),
                ),
            ),
            StateArray::Auxiliary(array) => {
                (&mut formulas.auxiliary, storage.region(array, first, model.own_size()))
            }
            StateArray::Parameter(number) => {
                (&mut formulas.lookup_table, Region::of(number..number + 1))
            }
            StateArray::ClippedAmount(group) => {
                let clipper =
                    self.clipper.as_mut().ok_or_else(|| Error::other("nothing is clipped"))?;
                let region = clipper.region(group);
                (&mut clipper.clipped_amounts, region)
            }
            StateArray::Guess(_) => {
                return Err(Error::other("`Stepper` reads and loads guesses itself"));
            }
            StateArray::Particles { set, variable } => {
                let set = &mut self.particles.sets[set];
                let region = Region::of(variable * set.slots..(variable + 1) * set.slots);
                (set.in_own_order(&mut self.queue)?, region)
            }
        };
        let staging = if state_array.is_like_a_field() {
            &mut self.field_staging
        } else {
            &mut self.f64_staging
        };
        Ok((&mut self.queue, staging, buffer, region))
    }
}
