//! The Coriolis force and buoyancy. `kernels/forces.cuh` is the CUDA twin.

use multiversion::multiversion;

use super::flow::Flow;
use super::layout::Strip;
use crate::grid::{U, V, W, Z};
use crate::real::Real;

/// The force on `field`, if any. It is put in `scratch`, with rows as far apart as a field's.
#[multiversion(targets("x86_64+avx512f+fma", "x86_64+avx2+fma"))]
pub(super) fn compute<'a, T: Real>(
    flow: &Flow<T>,
    field: usize,
    strip: Strip,
    scratch: &'a mut [T],
) -> Option<&'a [T]> {
    match field {
        U | V if flow.model.coriolis != 0.0 => coriolis(flow, field, strip, scratch),
        W if flow.model.buoyant_fields().next().is_some() => buoyancy(flow, strip, scratch),
        _ => return None,
    }
    Some(scratch)
}

/// f⟨v⟩ for u, or −f⟨u⟩ for v.
#[inline(always)]
fn coriolis<T: Real>(flow: &Flow<T>, field: usize, strip: Strip, force: &mut [T]) {
    let f = flow.model.coriolis;
    let (other, factor) = if field == U { (V, T::of(0.25 * f)) } else { (U, T::of(-0.25 * f)) };
    let (here, behind) = (flow.field(other, strip), flow.shifted(other, strip, field, -1));
    let ahead = flow.layout.strides[other];
    for line in flow.layout.lines(strip, true) {
        let (a, b) = (line.of(here), line.of(behind));
        let (c, d) = (line.of(&here[ahead..]), line.of(&behind[ahead..]));
        let force = line.of_mut(force);
        for i in 0..line.length {
            force[i] = factor * ((a[i] + b[i]) + (c[i] + d[i]));
        }
    }
}

/// ⟨b⟩ for w.
///
/// Between lids, the projection cancels any force that is uniform across a level, but only to round-off. Taking
/// out each level's first value in the fluid beforehand leaves a stratified fluid exactly at rest.
#[inline(always)]
fn buoyancy<T: Real>(flow: &Flow<T>, strip: Strip, force: &mut [T]) {
    for (nth, (tracer, coefficient)) in flow.model.buoyant_fields().enumerate() {
        let (below, above) = (flow.shifted(tracer, strip, Z, -1), flow.field(tracer, strip));
        let reference =
            |k| flow.state[tracer][flow.layout.offset(flow.model.grid.level_reference(k))];
        let factor = T::of(0.5 * coefficient * flow.model.physics.upward[W]);
        for row in flow.layout.level_rows(strip) {
            let (reference_below, reference_above) = match flow.model.grid.bounded[Z] {
                true => (reference(row.first[Z] - 1), reference(row.first[Z])),
                false => (T::zero(), T::zero()),
            };
            let (force, below, above) = (row.of_mut(force), row.of(below), row.of(above));
            let part =
                |i: usize| factor * ((below[i] - reference_below) + (above[i] - reference_above));
            for i in 0..row.length {
                force[i] = if nth == 0 { part(i) } else { force[i] + part(i) };
            }
        }
    }
}
