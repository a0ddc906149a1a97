//! A field on a grid, as cells of colour or as a line.

use plotters::prelude::*;

use super::axis::{Axis, Direction};
use super::colours::{ColourMap, LINE};
use super::figure::Figure;
use super::image::{Image, pixel, segment};
use crate::error::Result;

/// A line with no more points than this has each of them marked.
const MOST_MARKERS: usize = 64;
/// plotters does not smooth a thick line, so it is drawn this many times larger, and reduced.
const ZOOM: usize = 3;

/// The figure's frame, with `values` along one or two `axes`, of which the first varies fastest.
pub(super) fn draw(figure: &Figure, axes: &[&Axis], values: &[f64]) -> Result<Image> {
    if let [along] = axes {
        lines(
            figure,
            along,
            &[Line { values, colour: LINE, width: 7 }],
            values.len() <= MOST_MARKERS,
        )
    } else {
        Ok(cells(figure, figure.colours, axes, values))
    }
}

/// Each pixel takes the colour of the cell at its centre.
pub(super) fn cells(figure: &Figure, colours: ColourMap, axes: &[&Axis], values: &[f64]) -> Image {
    let [columns, rows] = [0, 1].map(|side| {
        let (scale, pixels) = (&figure.scales[side], figure.size[side]);
        let centre = |pixel| scale.value((f64::from(pixel) + 0.5) / f64::from(pixels));
        (0..pixels).map(|pixel| axes[side].cell_at(centre(pixel))).collect::<Vec<_>>()
    });
    let cells = rows.iter().rev().flat_map(|j| columns.iter().map(move |i| j * axes[0].len() + i));
    Image { size: figure.size, pixels: cells.map(|at| colours.rgb(values[at])).collect() }
}

pub(super) struct Line<'a> {
    pub values: &'a [f64],
    pub colour: RGBColor,
    /// In pixels of the larger picture.
    pub width: u32,
}

/// Later lines lie over earlier ones.
pub(super) fn lines(
    figure: &Figure,
    along: &Axis,
    lines: &[Line],
    has_markers: bool,
) -> Result<Image> {
    let is_upright = along.direction == Direction::Z;
    let point = |(&at, &value)| if is_upright { [value, at] } else { [at, value] };
    let size = figure.size.map(|pixels| pixels * ZOOM as u32);
    let mut large = Image::white(size);
    large.draw(|area| {
        for &Line { values, colour, width } in lines {
            let points: Vec<[f64; 2]> = along.points.iter().zip(values).map(point).collect();
            for piece in points.split(|point| !point.iter().all(|number| number.is_finite())) {
                let radius = if has_markers || piece.len() == 1 { 10 } else { width / 2 };
                let spots: Vec<_> = piece.iter().map(|point| figure.spot(*point)).collect();
                for (index, &spot) in spots.iter().enumerate() {
                    segment(
                        area,
                        spots[index.saturating_sub(1)],
                        spot,
                        colour.stroke_width(width),
                    )?;
                    if spot.iter().all(|fraction| (0.0..=1.0).contains(fraction)) {
                        area.draw(&Circle::new(pixel(size, spot), radius, colour.filled()))?;
                    }
                }
            }
        }
        Ok(())
    })?;
    let (mut frame, width) = (figure.grid()?, figure.size[0] as usize);
    for (at, rgb) in frame.pixels.iter_mut().enumerate() {
        let corner = (at / width * width * ZOOM + at % width) * ZOOM;
        let block = (0..ZOOM).flat_map(|row| &large.pixels[corner + row * width * ZOOM..][..ZOOM]);
        let sum = block.fold([0; 3], |sum, it| [0, 1, 2].map(|n| sum[n] + usize::from(it[n])));
        *rgb = [0, 1, 2].map(|n| rgb[n].min((sum[n] / (ZOOM * ZOOM)) as u8));
    }
    Ok(frame)
}
