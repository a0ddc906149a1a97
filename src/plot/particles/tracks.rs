//! The paths of particles. They go on the backdrop, so that each frame only adds to the last.

use super::{Particles, View};
use crate::error::Result;
use crate::plot::colours::BLACK;
use crate::plot::figure::Figure;

const RADIUS: f64 = 0.15;
/// In pixels. A stroke costs the area of its bounding box, so a long one is drawn in pieces.
const LONGEST_STROKE: f64 = 12.0;

pub(super) struct Tracks<'a> {
    particles: Particles<'a>,
    view: &'a View,
    next_record: usize,
    /// The pixel at which each track ends so far, unless it is broken there.
    ends: Vec<Option<[f64; 2]>>,
}

impl<'a> Tracks<'a> {
    pub fn new(particles: Particles<'a>, view: &'a View) -> Self {
        Self { particles, view, next_record: 0, ends: vec![None; particles.count] }
    }

    pub fn extend(&mut self, figure: &mut Figure, last_record: usize) -> Result<()> {
        for (records, members) in self.particles.blocks(self.next_record..last_record + 1) {
            let [across, up] = self.particles.read(self.view.names(), records, members.clone())?;
            for (member, position) in members.cycle().zip(across.into_iter().zip(up)) {
                let end = figure.pixel_in_frame(position.into());
                if let (Some(from), Some(to)) = (self.ends[member], end) {
                    self.join(figure, from, to);
                }
                self.ends[member] = end;
            }
        }
        self.next_record = last_record + 1;
        Ok(())
    }

    /// A particle is taken to have gone the shorter way, which may be out of one periodic edge and
    /// in at the other.
    fn join(&self, figure: &mut Figure, from: [f64; 2], to: [f64; 2]) {
        let periods = [figure.frame.width(), figure.frame.height()].map(f64::from);
        let step = [0, 1].map(|axis| match to[axis] - from[axis] {
            step if self.view.is_periodic[axis] && step.abs() > 0.5 * periods[axis] => {
                step - periods[axis].copysign(step)
            }
            step => step,
        });
        line(figure, from, step);
        if (0..2).any(|axis| step[axis] != to[axis] - from[axis]) {
            line(figure, to, step.map(|length| -length));
        }
    }
}

fn line(figure: &mut Figure, from: [f64; 2], step: [f64; 2]) {
    let pieces = (step[0].hypot(step[1]) / LONGEST_STROKE).ceil();
    let point = |piece| [0, 1].map(|axis| from[axis] + step[axis] * f64::from(piece) / pieces);
    for piece in 0..pieces as u32 {
        figure.backdrop.stroke([point(piece), point(piece + 1)], RADIUS, BLACK, &figure.frame);
    }
}
