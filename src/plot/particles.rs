//! Particles as coloured dots, over their tracks.

use plotters::prelude::*;
use rand_philox::philox4x32_10;

use super::backdrop::Backdrop;
use super::figure::Figure;
use super::image::{Image, Spot, pixel, segment};
use super::trajectories::Trajectories;
use crate::error::Result;

/// More tracks than this would hide each other.
const MOST_TRACKS: usize = 500;
const TRACK: RGBColor = RGBColor(150, 150, 150);
const LARGEST_RADIUS: f64 = 6.0;
/// A dot's radius, as a share of the distance between particles that are spread evenly.
const RADIUS_SHARE: f64 = 0.25;
/// A smaller dot would be mostly rim.
const LEAST_RIMMED_RADIUS: u32 = 4;

pub(super) struct Particles<'a> {
    file: &'a Trajectories<'a>,
    figure: &'a Figure,
    radius: u32,
    /// The frame with the tracks so far, which each record only adds to.
    ground: Image,
    /// What shows wherever the ground is white.
    backdrop: Option<Backdrop<'a>>,
    next_record: usize,
    /// Where each track ends so far, unless it is broken there.
    ends: Vec<Option<Spot>>,
}

impl<'a> Particles<'a> {
    pub fn new(
        file: &'a Trajectories,
        figure: &'a Figure,
        backdrop: Option<Backdrop<'a>>,
    ) -> Result<Self> {
        let mut ground =
            if backdrop.is_some() { Image::white(figure.size) } else { figure.grid()? };
        let spacing = (ground.pixels.len() as f64 / file.count as f64).sqrt();
        let radius = (RADIUS_SHARE * spacing).min(LARGEST_RADIUS).round() as u32;
        // Zero is nearly white, and without a rim it would not show.
        if figure.colours.is_diverging && radius < LEAST_RIMMED_RADIUS && backdrop.is_none() {
            ground.pixels.fill([204; 3]);
        }
        let ends = vec![None; if file.count <= MOST_TRACKS { file.count } else { 0 }];
        Ok(Self { file, figure, radius, ground, backdrop, next_record: 0, ends })
    }

    /// The figure's frame at a record, which must be later than the last that was drawn.
    pub fn draw(&mut self, record: usize) -> Result<Image> {
        if !self.ends.is_empty() {
            self.extend_tracks(record)?;
        }
        // Dots lie in a fixed, shuffled order. In the file's order, the last level to be seeded
        // would hide all the others. Only the top dot at each pixel is kept.
        let mut dots = vec![None; self.ground.pixels.len()];
        let ([across, up], name) = (self.file.names(), &self.file.field.name);
        self.file.read([across, up, name], record..record + 1, |members, block| {
            for (at, member) in members.enumerate() {
                if let Some(spot) = spot_in_frame(self.figure, [block[0][at], block[1][at]]) {
                    let (x, y) = pixel(self.figure.size, spot);
                    let height = philox4x32_10([member as u32, 0, 0, 0], [0, 0])[0];
                    let top = &mut dots[(y * self.figure.size[0] as i32 + x) as usize];
                    if top.is_none_or(|(below, _, _)| below < height) {
                        *top = Some((height, (x, y), block[2][at]));
                    }
                }
            }
            Ok(())
        })?;
        let mut dots: Vec<_> = dots.into_iter().flatten().collect();
        dots.sort_by_key(|dot| dot.0);
        let mut frame = self.ground.clone();
        if let Some(backdrop) = &self.backdrop {
            let pixels = frame.pixels.iter_mut().zip(backdrop.draw(self.figure, record)?.pixels);
            pixels.filter(|(own, _)| **own == [255; 3]).for_each(|(own, under)| *own = under);
        }
        frame.draw(|area| {
            for (_, pixel, value) in dots {
                let colour = self.figure.colours.colour(value);
                if self.radius >= LEAST_RIMMED_RADIUS {
                    area.draw(&Circle::new(pixel, self.radius + 1, RGBColor(64, 64, 64).filled()))?;
                }
                match self.radius {
                    0 => area.draw_pixel(pixel, &colour)?,
                    radius => area.draw(&Circle::new(pixel, radius, colour.filled()))?,
                }
            }
            Ok(())
        })?;
        Ok(frame)
    }

    /// A particle is taken to have gone the shorter way, which may be out of one periodic edge and
    /// in at the other.
    fn extend_tracks(&mut self, last: usize) -> Result<()> {
        let Self { file, figure, ground, backdrop, ends, next_record, .. } = self;
        let records = std::mem::replace(next_record, last + 1)..last + 1;
        let ([across, up], name) = (file.names(), &file.field.name);
        file.read([across, up, name], records, |members, [across, up, values]| {
            ground.draw(|area| {
                let positions = across.into_iter().zip(up);
                for ((member, position), value) in members.cycle().zip(positions).zip(values) {
                    let colour =
                        if backdrop.is_some() { figure.colours.colour(value) } else { TRACK };
                    let end = spot_in_frame(figure, position.into());
                    let start = std::mem::replace(&mut ends[member], end);
                    let Some((from, to)) = start.zip(end) else { continue };
                    let laps =
                        [0, 1].map(|n| (to[n] - from[n]).round() * f64::from(file.is_periodic[n]));
                    segment(area, from, [to[0] - laps[0], to[1] - laps[1]], colour.into())?;
                    if laps != [0.0; 2] {
                        segment(area, [from[0] + laps[0], from[1] + laps[1]], to, colour.into())?;
                    }
                }
                Ok(())
            })
        })
    }
}

/// Where a position is drawn, unless it is NaN, or outside the frame by more than rounding.
fn spot_in_frame(figure: &Figure, position: [f64; 2]) -> Option<Spot> {
    Some(figure.spot(position)).filter(|spot| spot.iter().all(|it| (-1e-3..=1.001).contains(it)))
}
