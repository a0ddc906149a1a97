//! How formulas refer to the points and the walls of a grid.

use std::ops::RangeInclusive;

/// The low and the high wall of each axis.
pub(crate) const WALL_NAMES: [[&str; 2]; 3] =
    [["west", "east"], ["south", "north"], ["bottom", "top"]];

/// One field, at the low or the high wall of an axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Boundary {
    pub field: usize,
    pub axis: usize,
    pub high: bool,
    /// Whether it is the topography instead, whose totals are kept by column like the bottom's.
    pub is_topography: bool,
}

pub(crate) const TOPOGRAPHY: &str = "topography";

impl Boundary {
    pub fn wall(field: usize, axis: usize, high: bool) -> Self {
        Self { field, axis, high, is_topography: false }
    }

    pub fn topography(field: usize) -> Self {
        Self { field, axis: 2, high: false, is_topography: true }
    }

    pub fn name(self) -> &'static str {
        if self.is_topography { TOPOGRAPHY } else { WALL_NAMES[self.axis][usize::from(self.high)] }
    }

    /// Each wall, and then the topography.
    pub fn all(field: usize) -> impl Iterator<Item = Self> {
        let walls =
            (0..3).flat_map(move |axis| [false, true].map(|high| Self::wall(field, axis, high)));
        walls.chain([Self::topography(field)])
    }
}

/// Whether points lie on the faces between cells, along each axis. Axes count from 0 for x.
pub(crate) type Stagger = [bool; 3];

/// The indices of the cells at which something is evaluated, along each axis.
pub(crate) type Ranges = [RangeInclusive<usize>; 3];

/// The points that a name such as `ccf` stands for: centres or faces along x, y and z.
pub(crate) fn stagger_named(name: &str) -> Option<Stagger> {
    let letters: [u8; 3] = name.as_bytes().try_into().ok()?;
    letters
        .iter()
        .all(|letter| b"cf".contains(letter))
        .then(|| letters.map(|letter| letter == b'f'))
}
