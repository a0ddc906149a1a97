//! The copy of the state from which a step can be taken again. It never leaves the device.

use std::ops::Range;

use super::GpuSlab;
use crate::dynamics::StateArray;
use crate::error::Result;
use crate::gpu::launch::Stream::Compute;
use crate::gpu::launch::{Buffer, Element, Queue};
use crate::gpu::particles::values_length;
use crate::real::Real;

impl<T: Real> GpuSlab<T> {
    /// Copies the `arrays` aside, or else back if it `restores` them.
    pub(super) fn copy_kept(&mut self, arrays: &[StateArray], restores: bool) -> Result<()> {
        let mut kept = std::mem::take(&mut self.kept);
        for (number, array) in arrays.iter().enumerate() {
            let (queue, buffer, span) = self.span(*array)?;
            if number == kept.len() {
                let element = if array.is_like_a_field() { T::PRECISION } else { Element::F64 };
                kept.push(queue.allocate("kept state", element, span.len())?);
            }
            let copy = &mut kept[number];
            match restores {
                _ if span.is_empty() => Ok(()),
                true => queue.duplicate(Compute, (copy, 0), (buffer, span.start), span.len()),
                false => queue.duplicate(Compute, (buffer, span.start), (copy, 0), span.len()),
            }?;
        }
        self.kept = kept;
        Ok(())
    }

    /// The run of elements that holds an array.
    fn span(&mut self, array: StateArray) -> Result<(&mut Queue, &mut Buffer, Range<usize>)> {
        // Particles stay sorted, so all of a set's variables and numbers go with the first.
        if let StateArray::Particles { set, variable } = array {
            let own = &self.model.particles[set];
            let length = if variable == 0 { values_length(own, own.count) } else { 0 };
            return Ok((&mut self.queue, &mut self.particles.sets[set].values, 0..length));
        }
        let (queue, _, buffer, region) = self.locate(array)?;
        Ok((queue, buffer, if region.length() == 0 { 0..0 } else { region.start..region.end() }))
    }
}
