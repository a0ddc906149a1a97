//! Particles as coloured dots, which are the smaller the more there are.

use rand_philox::philox4x32_10;

use super::{Particles, View};
use crate::error::Result;
use crate::plot::canvas::{Area, Canvas};
use crate::plot::colours::{BLACK, Colour};
use crate::plot::figure::Figure;

const LARGEST_RADIUS: f64 = 6.0;
/// A dot's radius, as a share of the distance between particles that are spread evenly.
const RADIUS_SHARE: f64 = 0.25;
/// A smaller dot would be mostly rim.
const LEAST_RIMMED_RADIUS: f64 = 3.5;

pub(super) struct Dots<'a> {
    particles: Particles<'a>,
    view: &'a View,
    /// The pixels of a dot, as offsets from its middle one, and whether each is on its rim.
    shape: Vec<([i32; 2], bool)>,
}

impl<'a> Dots<'a> {
    pub fn new(particles: Particles<'a>, view: &'a View, figure: &mut Figure) -> Self {
        let Area { x, y } = figure.frame.clone();
        let spacing = ((x.len() * y.len()) as f64 / particles.count as f64).sqrt();
        let radius = (RADIUS_SHARE * spacing).min(LARGEST_RADIUS).round() + 0.4;
        let has_rim = radius >= LEAST_RIMMED_RADIUS;
        // Zero is nearly white, and without a rim it would not show.
        if figure.colours.is_diverging && !has_rim {
            figure.backdrop.fill(x, y, BLACK.shade(0.2));
        }
        let reach = -radius as i32..=radius as i32;
        let offsets = reach.clone().flat_map(|dy| reach.clone().map(move |dx| [dx, dy]));
        let shape = offsets.filter_map(|[dx, dy]| {
            let depth = radius - f64::from(dx).hypot(dy.into());
            (depth >= 0.0).then_some(([dx, dy], has_rim && depth < 1.0))
        });
        Self { particles, view, shape: shape.collect() }
    }

    pub fn draw(&self, figure: &Figure, record: usize, place: &str) -> Result<Canvas> {
        let mut pile = Pile::new(figure.headed(place), &figure.frame);
        let [across, up] = self.view.names();
        for (records, members) in self.particles.blocks(record..record + 1) {
            let names = [across, up, &self.particles.field.name];
            let [across, up, values] = self.particles.read(names, records, members.clone())?;
            for (index, member) in members.enumerate() {
                let Some(middle) = figure.pixel_in_frame([across[index], up[index]]) else {
                    continue;
                };
                let ([x, y], height) = (pile.nearest(middle), height(member));
                let colour = figure.colours.colour(values[index]);
                for &([dx, dy], is_rim) in &self.shape {
                    let colour = if is_rim { BLACK.shade(0.75) } else { colour };
                    pile.put([x + dx, y + dy], height, colour);
                }
            }
        }
        Ok(pile.canvas)
    }
}

/// Dots lie in a fixed, shuffled order. In the file's order, the last level to be seeded would hide
/// all the others.
fn height(member: usize) -> u32 {
    philox4x32_10([member as u32, 0, 0, 0], [0, 0])[0]
}

/// A canvas on which each pixel of the frame keeps the highest colour that is put there.
struct Pile<'a> {
    canvas: Canvas,
    frame: &'a Area,
    heights: Vec<u32>,
}

impl<'a> Pile<'a> {
    fn new(canvas: Canvas, frame: &'a Area) -> Self {
        Self { canvas, frame, heights: vec![0; frame.x.len() * frame.y.len()] }
    }

    fn nearest(&self, point: [f64; 2]) -> [i32; 2] {
        let sides = [&self.frame.x, &self.frame.y];
        [0, 1].map(|axis| (point[axis] as i32).clamp(sides[axis].start, sides[axis].end - 1))
    }

    fn put(&mut self, [x, y]: [i32; 2], height: u32, colour: Colour) {
        let frame = self.frame;
        if frame.x.contains(&x) && frame.y.contains(&y) {
            let at = ((y - frame.y.start) * frame.width() + x - frame.x.start) as usize;
            if height >= self.heights[at] {
                self.heights[at] = height;
                self.canvas.set(x, y, colour);
            }
        }
    }
}
