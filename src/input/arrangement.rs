//! How the dimensions of a stored field map to the grid's axes.

use std::ops::Range;

use super::coordinate::Coordinate;
use crate::error::{Error, Result};
use crate::grid::{AXIS_NAMES, X, Y, Z};
use crate::human;
use crate::model::FileVariable;

/// The axis after x, y and z.
pub(super) const TIME: usize = 3;
/// Stands for a dimension of length 1 that is no axis.
const SINGLE: usize = 4;

pub(super) fn axis_name(axis: usize) -> &'static str {
    AXIS_NAMES.get(axis).unwrap_or(&"time")
}

pub(super) struct Dimension {
    /// Plain HDF5 has no names, and no records either.
    pub name: Option<String>,
    pub length: usize,
    /// The axis that the file says it is.
    pub axis: Option<usize>,
    pub coordinate: Option<Coordinate>,
    /// Whether the coordinate grows downward, if the file says.
    pub is_downward: Option<bool>,
}

impl Dimension {
    pub fn unnamed(length: usize) -> Self {
        Self { name: None, length, axis: None, coordinate: None, is_downward: None }
    }

    pub fn unplaced(&self, origin: &FileVariable) -> Error {
        let name = self.name.as_ref().map_or("its dimensions".into(), |name| format!("`{name}`"));
        origin.error(format!("has no coordinate along x, y or z for {name}")).help(
            "interpolation needs a coordinate along each axis; pick along any other dimension \
             with `select`, and put a curvilinear or terrain-following grid on a regular one first",
        )
    }
}

pub(super) struct Arrangement {
    /// The axis of each dimension, slowest first.
    axes: Vec<usize>,
    pub shape: [usize; 3],
    pub is_reversed: [bool; 3],
    pub record: usize,
}

impl Arrangement {
    /// Dimensions that do not say what they are take the axes left, in the order time, z, y, x.
    pub fn new(origin: &FileVariable, dimensions: &[Dimension], shape: [usize; 3]) -> Result<Self> {
        let names = |axis: Option<usize>| -> Vec<&str> {
            let chosen = dimensions.iter().filter(|dimension| dimension.axis == axis);
            chosen.map(|dimension| dimension.name.as_deref().unwrap_or_default()).collect()
        };
        let mut free = Vec::new();
        for axis in [TIME, Z, Y, X] {
            match names(Some(axis))[..] {
                [] => free.push(axis),
                [_] => {}
                [first, second, ..] => {
                    let axis = axis_name(axis);
                    let complaint =
                        format!("has two dimensions for {axis}, `{first}` and `{second}`");
                    return Err(origin.error(complaint));
                }
            }
        }
        let unknown = names(None);
        let is_netcdf = dimensions.iter().any(|dimension| dimension.name.is_some());
        if free.len() > unknown.len() || !is_netcdf {
            free.retain(|axis| *axis != TIME);
        }
        for flat in [Z, Y, X].into_iter().filter(|axis| shape[*axis] == 1) {
            if free.len() > unknown.len() {
                free.retain(|axis| *axis != flat);
            }
        }

        let wrong_shape = |order: &[usize]| {
            let found: Vec<_> = dimensions.iter().map(|dimension| dimension.length).collect();
            let length =
                |(at, axis): (usize, &usize)| *shape.get(*axis).unwrap_or_else(|| &found[at]);
            let needed = order.iter().enumerate().map(length);
            let (needed, found) = (human::shape(&needed.collect::<Vec<_>>()), human::shape(&found));
            let order: Vec<_> = order.iter().map(|axis| axis_name(*axis)).collect();
            let complaint = format!("has the shape [{found}], but the grid needs [{needed}]");
            origin.error(complaint).help(format!(
                "the order is {}, with no halos; a velocity normal to walls or lids has \
                 one more point along that axis; for another grid, set interpolate = true",
                order.join(", "),
            ))
        };
        if let ([], [axis, ..]) = (&unknown[..], &free[..]) {
            let (name, points) = (axis_name(*axis), shape[*axis]);
            let complaint =
                format!("has no dimension for {name}, along which the grid has {points} points");
            return Err(origin
                .error(complaint)
                .help("interpolate = true spreads it along that axis"));
        }
        if free.len() != unknown.len() {
            return Err(wrong_shape(&[Z, Y, X]));
        }
        let mut free = free.into_iter();
        let axis_of = |dimension: &Dimension| dimension.axis.or_else(|| free.next());
        let axes: Vec<usize> = dimensions.iter().filter_map(axis_of).collect();
        if unknown.len() > 1 && !axes.iter().rev().is_sorted() {
            let names = unknown.join("`, `");
            let complaint = format!(
                "is not in the order time, z, y, x, and the names `{names}` do not tell \
                 which axis is which"
            );
            let help = "name the dimensions x, y, z and time, or give their coordinates an `axis`";
            return Err(origin.error(complaint).help(help));
        }
        let mut placed = dimensions.iter().zip(&axes);
        if placed.any(|(found, axis)| *axis != TIME && found.length != shape[*axis]) {
            return Err(wrong_shape(&axes));
        }
        Ok(Self { axes, shape, is_reversed: [false; 3], record: 0 })
    }

    /// Each dimension that is longer than 1 must say what it is.
    pub fn of_another_grid(origin: &FileVariable, dimensions: &[Dimension]) -> Result<Self> {
        let (mut axes, mut shape) = (Vec::new(), [1; 3]);
        for dimension in dimensions {
            let axis = dimension.axis.filter(|axis| !axes.contains(axis));
            match axis {
                None if dimension.length != 1 => return Err(dimension.unplaced(origin)),
                Some(_) if dimension.length == 0 => return Err(origin.error("has no values")),
                Some(axis @ X..=Z) => shape[axis] = dimension.length,
                _ => {}
            }
            axes.push(axis.unwrap_or(SINGLE));
        }
        Ok(Self { axes, shape, is_reversed: [false; 3], record: 0 })
    }

    /// Which of the dimensions is `axis`.
    pub fn position(&self, axis: usize) -> Option<usize> {
        self.axes.iter().position(|found| *found == axis)
    }

    /// A block in [z][y][x] order, whose extents are along x, y and z.
    pub fn read(
        &self,
        [columns, rows, levels]: [Range<usize>; 3],
        read_block: impl FnOnce(Vec<Range<usize>>) -> Result<Vec<f64>>,
    ) -> Result<Vec<f64>> {
        let wanted = [columns, rows, levels, self.record..self.record + 1, 0..1];
        let extent = |&axis: &usize| match wanted[axis].clone() {
            Range { start, end } if axis < TIME && self.is_reversed[axis] => {
                self.shape[axis] - end..self.shape[axis] - start
            }
            forward => forward,
        };
        let block = read_block(self.axes.iter().map(extent).collect())?;
        if self.axes.iter().rev().is_sorted() && self.is_reversed == [false; 3] {
            return Ok(block);
        }
        let offsets = [X, Y, Z].map(|axis| {
            let faster = self.axes.iter().rev().take_while(|other| **other != axis);
            let stride: usize = faster.map(|other| wanted[*other].len()).product();
            let mut offsets: Vec<usize> = (0..wanted[axis].len()).map(|at| at * stride).collect();
            if self.is_reversed[axis] {
                offsets.reverse();
            }
            offsets
        });
        Ok(gather(&block, &offsets))
    }
}

/// The values at each sum of three `offsets`, of which the first changes fastest.
pub(super) fn gather(block: &[f64], [inner, middle, outer]: &[Vec<usize>; 3]) -> Vec<f64> {
    let mut values = Vec::with_capacity(inner.len() * middle.len() * outer.len());
    for row in outer.iter().flat_map(|level| middle.iter().map(move |row| level + row)) {
        values.extend(inner.iter().map(|column| block[row + column]));
    }
    values
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_part_asked_for_is_read() {
        let (axes, is_reversed) = (vec![X, TIME, Z, Y], [false, true, true]);
        let arrangement = Arrangement { axes, shape: [2, 5, 7], is_reversed, record: 3 };
        let values = arrangement.read([0..2, 0..2, 1..3], |extents| {
            assert_eq!(extents, [0..2, 3..4, 4..6, 3..5]);
            Ok((0..8).map(f64::from).collect())
        });
        assert_eq!(values.unwrap(), [3.0, 7.0, 2.0, 6.0, 1.0, 5.0, 0.0, 4.0]);
    }
}
