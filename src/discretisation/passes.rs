//! The sweeps over the grid that come before the formulas which read their results.

use std::ops::Range;

use crate::formula::{Array, Graph, Id, Input, Moment, Ranges, Routine};
use crate::grid::{Grid, Slab, Z};
use crate::lowering::{Filling, Need};

/// More would not fit one kernel's registers.
const MOST_STORED_TOGETHER: usize = 4;

/// The nodes of routines, and the cells that they are for.
pub(super) type Roots = (Vec<Id>, Ranges);

/// A sweep over the grid, whose results later routines read.
#[derive(Debug)]
pub(crate) enum AuxiliaryPass {
    /// Fills an auxiliary array for each result, from the `first` on, and their halos.
    Store { first: usize, filling: Filling, routine: Routine },
    /// Puts each level's mean in the lookup table from `start` on, or else the sum of those means.
    Mean { start: usize, by_level: bool, routine: Routine },
    /// Solves for the pressure, into an auxiliary array. The routine adds to the tendency of w.
    Pressure { array: usize, routine: Routine },
}

impl AuxiliaryPass {
    /// The pass that meets a need, if it takes one.
    pub(super) fn new(need: Need, routine: Routine) -> Option<Self> {
        Some(match need {
            Need::Store { array, filling } => Self::Store { first: array, filling, routine },
            Need::Mean { start, last } => Self::Mean { start, by_level: last.is_some(), routine },
            Need::Pressure { array } => Self::Pressure { array, routine },
            Need::Clipped => return None,
        })
    }

    pub fn routine(&self) -> &Routine {
        let (Self::Store { routine, .. }
        | Self::Mean { routine, .. }
        | Self::Pressure { routine, .. }) = self;
        routine
    }

    pub fn filling(&self) -> Option<Filling> {
        if let Self::Store { filling, .. } = self { Some(*filling) } else { None }
    }

    /// The moment of a trial step whose next state it keeps, if any.
    pub fn moment(&self) -> Option<Moment> {
        if let Filling::Trial(moment) = self.filling()? { Some(moment) } else { None }
    }

    /// The auxiliary arrays that it fills.
    pub fn arrays(&self) -> Range<usize> {
        match self {
            Self::Store { first, routine, .. } => *first..first + routine.results.len(),
            Self::Pressure { array, .. } => *array..array + 1,
            Self::Mean { .. } => 0..0,
        }
    }

    /// Where its means lie in the lookup table: all of them, and those that `slab` adds to.
    pub fn means(&self, slab: Slab) -> Option<[Range<usize>; 2]> {
        let Self::Mean { start, by_level, routine } = self else { return None };
        let levels = &routine.ranges[Z];
        let means =
            if *by_level { [0..levels.end() + 1, slab.share(levels)] } else { [0..1, 0..1] };
        Some(means.map(|means| start + means.start..start + means.end))
    }

    pub(super) fn provides(&self, input: Input) -> bool {
        match (self, input) {
            (Self::Mean { start, .. }, Input::Mean { start: read, .. }) => *start == read,
            (
                _,
                Input::Load { array: Array::Auxiliary(read), .. }
                | Input::LevelReference { array: Array::Auxiliary(read), .. }
                | Input::InCell(Array::Auxiliary(read))
                | Input::Slope { array: Array::Auxiliary(read), .. }
                | Input::Probe { array: Array::Auxiliary(read), .. },
            ) => self.arrays().contains(&read),
            _ => false,
        }
    }
}

/// Arrays that follow each other are stored in one pass, unless one of them reads another.
pub(super) fn group(grid: &Grid, graph: &mut Graph, needs: &[(Need, Id)]) -> Vec<(Need, Roots)> {
    let mut groups: Vec<(Need, Roots)> = Vec::new();
    for &(need, root) in needs {
        let mut ranges = grid.ranges([false; 3]);
        match need {
            Need::Mean { last: Some(last), .. } => ranges[Z] = 0..=last,
            Need::Pressure { .. } => ranges[Z] = 1..=grid.size[Z] - 1,
            _ => {}
        }
        let root = graph.restrict(root, &ranges);
        let reads_from = |first: usize| {
            graph.inputs(root).iter().any(|input| {
                matches!(input, Input::Load { array: Array::Auxiliary(read), .. } if *read >= first)
            })
        };
        match (groups.last_mut(), need) {
            (
                Some((Need::Store { array, filling }, (roots, _))),
                Need::Store { filling: also, .. },
            ) if *filling == also && roots.len() < MOST_STORED_TOGETHER && !reads_from(*array) => {
                roots.push(root);
            }
            _ => groups.push((need, (vec![root], ranges))),
        }
    }
    groups
}
