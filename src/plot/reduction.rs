//! Reads the part of a field that is selected, a block at a time, and takes its means.

use std::ops::Range;

use netcdf::Extent;

use super::selection::{Selection, Treatment};
use crate::error::Result;

pub(super) const BLOCK_VALUES: usize = 1 << 21;

/// How the points along one axis go into the picture's values.
struct Share {
    points: Range<usize>,
    /// How far apart neighbours land, which is zero unless the axis is drawn.
    stride: usize,
    /// Empty unless a mean is taken.
    weights: Vec<f64>,
}

/// The values to draw, with the horizontal axis varying fastest.
pub(super) fn read(selection: &Selection) -> Result<Vec<f64>> {
    let (field, drawn) = (selection.field, selection.drawn());
    let shares: Vec<Share> = (selection.axes())
        .map(|(axis, treatment)| {
            let whole = Share { points: 0..axis.len(), stride: 0, weights: Vec::new() };
            match treatment {
                Treatment::At(point) => Share { points: point..point + 1, ..whole },
                Treatment::Drawn if axis.direction == drawn[0].direction => {
                    Share { stride: 1, ..whole }
                }
                Treatment::Drawn => Share { stride: drawn[0].len(), ..whole },
                Treatment::Mean => {
                    let [low, high] = axis.span();
                    let weights = (0..axis.len()).map(|cell| axis.width(cell) / (high - low));
                    Share { weights: weights.collect(), ..whole }
                }
            }
        })
        .collect();

    field.source.read(|file| {
        let mut sums = vec![0.0; drawn.iter().map(|axis| axis.len()).product()];
        let variable = field.source.variable(file, &field.name)?;
        for block in blocks(shares.iter().map(|share| share.points.clone()).collect()) {
            let extents: Vec<Extent> = block.iter().cloned().map(Extent::from).collect();
            let values = field.source.values(&variable, extents.into())?;
            accumulate(&values, &block, &shares, 1.0, &mut sums);
        }
        Ok(sums)
    })
}

/// Halves a block along its outermost axes, until each part is small enough to hold.
fn blocks(whole: Vec<Range<usize>>) -> Vec<Vec<Range<usize>>> {
    let size = whole.iter().map(Range::len).fold(1, usize::saturating_mul);
    match whole.iter().position(|range| range.len() > 1) {
        Some(axis) if size > BLOCK_VALUES => {
            let middle = whole[axis].start.midpoint(whole[axis].end);
            let mut halves = [whole.clone(), whole];
            (halves[0][axis].end, halves[1][axis].start) = (middle, middle);
            halves.into_iter().flat_map(blocks).collect()
        }
        _ => vec![whole],
    }
}

fn accumulate(
    values: &[f64],
    block: &[Range<usize>],
    shares: &[Share],
    weight: f64,
    sums: &mut [f64],
) {
    let (points, share) = (block[0].clone(), &shares[0]);
    for (inner, point) in values.chunks(values.len() / points.len()).zip(points) {
        let weight = weight * share.weights.get(point).unwrap_or(&1.0);
        let sums = &mut sums[point * share.stride..];
        match block.len() {
            1 => sums[0] += weight * inner[0],
            _ => accumulate(inner, &block[1..], &shares[1..], weight, sums),
        }
    }
}
