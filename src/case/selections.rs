//! Reads what an output keeps of each axis.

use super::document::Node;
use super::names::Names;
use super::values::Section;
use crate::error::Result;
use crate::grid::{AXIS_NAMES, Grid, X, Y, Z};
use crate::model::Selection;

/// The keys that list axes.
const LISTS: [(&str, Selection); 5] = [
    ("mean", Selection::Mean),
    ("sum", Selection::Sum),
    ("max", Selection::Max),
    ("min", Selection::Min),
    ("spectrum", Selection::Spectrum),
];

pub(super) fn read(output: &Section, names: &Names, grid: &Grid) -> Result<[Selection; 3]> {
    let mut selections = slices(output, names, grid)?;
    for (first, others) in [
        ("max", "min mean sum spectrum budget"),
        ("min", "mean sum spectrum budget"),
        ("spectrum", "sum stride budget"),
    ] {
        others.split(' ').try_for_each(|other| output.at_most_one_of(first, other))?;
    }
    if let (Some(sum), Some(_), Some(_)) = (output.get("sum"), output.get("mean"), &grid.solid) {
        return Err(sum
            .error("over topography, the order of `sum` and `mean` would matter")
            .help("take one of them in a formula, with column_integral or horizontal_mean"));
    }
    let mut select = |item: &Node, axis: usize, selection| match std::mem::replace(
        &mut selections[axis],
        selection,
    ) {
        Selection::Whole => Ok(()),
        _ => Err(item.error(format!(
            "{} is already sliced or averaged, or reduced in another way",
            AXIS_NAMES[axis]
        ))),
    };
    for (key, selection) in LISTS {
        for item in output.optional(key, Node::one_or_more)?.unwrap_or_default() {
            let axis = item.choice("axis", &[X, Y, Z].map(|axis| (AXIS_NAMES[axis], axis)))?;
            if selection == Selection::Spectrum && (grid.bounded[axis] || grid.is_flat(axis)) {
                return Err(item.error("a spectrum needs a periodic axis of more than one cell"));
            }
            select(item, axis, selection)?;
        }
    }
    if let Some(strides) = output.get("stride") {
        for (axis, item) in strides.array::<3>("a stride along x, y and z")?.iter().enumerate() {
            match item.whole(&names.numbers, 1, u32::MAX.into())? {
                1 => {}
                stride => select(item, axis, Selection::Stride(stride as usize))?,
            }
        }
    }
    let is_merged = |axis: usize| {
        grid.is_flat(axis) || matches!(selections[axis], Selection::Mean | Selection::Spectrum)
    };
    if let Some(spectrum) = output
        .get("spectrum")
        .filter(|_| grid.solid.is_some() && [X, Y, Z].into_iter().all(is_merged))
    {
        return Err(spectrum
            .error("this spectrum is over the whole box, and the solid has none")
            .help("keep the levels, or take a slice through the fluid"));
    }
    Ok(selections)
}

fn slices(output: &Section, names: &Names, grid: &Grid) -> Result<[Selection; 3]> {
    let mut selections = [Selection::Whole; 3];
    let Some(slice) = output.get("slice") else { return Ok(selections) };
    let slice = slice.section("a slice", &AXIS_NAMES)?;
    for (axis, name) in AXIS_NAMES.into_iter().enumerate() {
        let Some(node) = slice.get(name) else { continue };
        let (coordinate, [low, high]) =
            (node.number(&names.numbers)?, grid.bounds[axis].map(|edge| edge + 0.0));
        let slack = 1e-9 * grid.length(axis);
        if !(low - slack..=high + slack).contains(&coordinate) {
            let message =
                format!("{name} runs from {low} to {high}, so it has no slice at {coordinate}");
            return Err(node.error(message));
        }
        selections[axis] = Selection::Slice(coordinate);
    }
    Ok(selections)
}
