//! The levels that one rank steps, when a run is split along z. Rank 0 is at the bottom.

use std::ops::{Range, RangeInclusive};

use super::{Grid, Z};
use crate::error::{Error, Result};
use crate::formula::Ranges;

/// One rank's levels, which keep their numbers in the whole grid.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Slab {
    pub rank: usize,
    pub ranks: usize,
    /// How many levels of each neighbour it keeps a copy of.
    pub halo: usize,
    grid_levels: usize,
    /// Whether z is periodic. The top and the bottom slab are then neighbours, across the seam.
    is_periodic: bool,
}

/// The levels that go to one neighbour, and those that come from it. They count from the slab's first.
pub(crate) struct Neighbour {
    pub peer: usize,
    pub sent: Range<isize>,
    pub received: Range<isize>,
}

impl Slab {
    /// The gradient of the pressure in a neighbour's halo needs one more level than that halo.
    pub fn most_ranks(grid_levels: usize, halo: usize) -> usize {
        (grid_levels / (halo + 1)).max(1)
    }

    pub fn new(grid: &Grid, halo: usize, rank: usize, ranks: usize) -> Result<Self> {
        let (grid_levels, is_periodic) = (grid.size[Z], !grid.bounded[Z]);
        let (most, least) = (Self::most_ranks(grid_levels, halo), halo + 1);
        if is_periodic && grid_levels < least {
            return Err(Error::input(format!("a periodic z needs {least} levels for this case's stencils, and the grid has {grid_levels}"))
                .help("use more levels, or make z \"bounded\" in grid.topology"));
        }
        if ranks > most {
            return Err(Error::input(format!(
                "{ranks} ranks are too many: each needs {least} levels, and the grid has {grid_levels}"
            ))
            .help(format!("use at most {most}, or more levels in z")));
        }
        Ok(Self {
            rank,
            ranks,
            halo: if ranks > 1 || is_periodic { halo } else { 0 },
            grid_levels,
            is_periodic,
        })
    }

    pub fn is_whole(self) -> bool {
        self.ranks == 1
    }

    pub fn of_rank(self, rank: usize) -> Self {
        Self { rank, ..self }
    }

    pub fn all(self) -> impl Iterator<Item = Self> {
        (0..self.ranks).map(move |rank| self.of_rank(rank))
    }

    /// The levels that it steps. `kernels/partitioned_tridiagonal.cu` splits them in the same way.
    pub fn own(self) -> Range<usize> {
        self.rank * self.grid_levels / self.ranks..(self.rank + 1) * self.grid_levels / self.ranks
    }

    /// How many levels at each end other ranks wait for.
    pub fn edge(self) -> usize {
        if self.is_whole() { 0 } else { self.halo }
    }

    /// How many levels it keeps below and above its own, of these `depths`. It has none past a lid.
    pub fn margins(self, [below, above]: [usize; 2]) -> [usize; 2] {
        let kept =
            |depth, has_neighbour: bool| if has_neighbour || self.is_periodic { depth } else { 0 };
        [kept(below, self.rank > 0), kept(above, self.rank + 1 < self.ranks)]
    }

    /// Across the seam of a periodic z, a slab that is alone is its own neighbour.
    pub fn has_neighbours(self) -> bool {
        !self.is_whole() || self.is_periodic
    }

    /// Its own levels, with the halos that lie within the grid.
    pub fn held(self) -> Range<usize> {
        self.own().start.saturating_sub(self.halo)
            ..(self.own().end + self.halo).min(self.grid_levels)
    }

    /// How many levels it keeps below the grid's first, and how many it keeps in all.
    pub fn stored(self) -> (usize, usize) {
        let [below, above] = self.margins([self.halo; 2]);
        (if self.rank == 0 { below } else { 0 }, below + self.own().len() + above)
    }

    /// How far below and above its own levels it needs the pressure.
    pub fn potential_depths(self) -> [usize; 2] {
        [self.halo + 1, self.halo]
    }

    /// The one across the seam comes last, so that two ranks list their two joins in the same order.
    pub fn neighbours(self, depths: [usize; 2]) -> impl Iterator<Item = Neighbour> {
        let ([below, above], levels) =
            (depths.map(|depth| depth as isize), self.own().len() as isize);
        let lower = (self.rank > 0 || self.is_periodic).then(|| Neighbour {
            peer: (self.rank + self.ranks - 1) % self.ranks,
            sent: 0..above,
            received: -below..0,
        });
        let upper = (self.rank + 1 < self.ranks || self.is_periodic).then(|| Neighbour {
            peer: (self.rank + 1) % self.ranks,
            sent: levels - below..levels,
            received: levels..levels + above,
        });
        if self.rank == 0 { [upper, lower] } else { [lower, upper] }.into_iter().flatten()
    }

    /// The rank that steps a level. The top lid goes with the top level.
    pub fn owner(self, level: usize) -> usize {
        (((level + 1) * self.ranks - 1) / self.grid_levels).min(self.ranks - 1)
    }

    /// The part of `levels` that it steps.
    pub fn share(self, levels: &RangeInclusive<usize>) -> Range<usize> {
        let (Range { start, end }, past) = (self.own(), levels.end() + 1);
        let end = if end == self.grid_levels { past } else { end };
        let within = |level: usize| level.min(past).max(*levels.start());
        within(start)..within(end)
    }

    /// The part of a range of points that it steps.
    pub fn points(self, [along_x, rows, levels]: &Ranges) -> [Range<usize>; 3] {
        let [along_x, rows] = [along_x, rows].map(|all| *all.start()..all.end() + 1);
        [along_x, rows, self.share(levels)]
    }

    /// The rank that steps a particle at height `z`. One that has lost its height stays where it is.
    pub fn owner_of_height(self, z_faces: &[f64], z: f64) -> usize {
        if self.is_whole() || z.is_nan() {
            return self.rank;
        }
        self.owner(z_faces[1..].partition_point(|face| *face <= z))
    }
}

/// How an array in [z][y][x] order is divided among the ranks.
#[derive(Clone, Debug)]
pub(crate) enum Partition {
    /// Each rank has its own part of every `stride`th of these levels, of `plane` values each.
    Stacked { levels: RangeInclusive<usize>, stride: usize, plane: usize },
    /// Each rank has this many values, and the array is their sum.
    Summed(usize),
}

impl Partition {
    pub fn of_shape([nx, ny, nz]: [usize; 3]) -> Self {
        Self::Stacked { levels: 0..=nz - 1, stride: 1, plane: nx * ny }
    }

    pub fn length(&self) -> usize {
        match self {
            Self::Stacked { levels, stride, plane } => {
                levels.clone().step_by(*stride).count() * plane
            }
            Self::Summed(length) => *length,
        }
    }

    /// The values that one rank has.
    pub fn part(&self, slab: Slab) -> Range<usize> {
        match self {
            Self::Stacked { levels, stride, plane } => {
                let Range { start, end } = slab.share(levels);
                let before = |level: usize| (level - levels.start()).div_ceil(*stride) * plane;
                before(start)..before(end)
            }
            Self::Summed(length) => 0..*length,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_level_and_the_lid_have_one_owner_and_neighbours_agree_on_their_edges() {
        for (grid_levels, ranks) in
            (8..30).flat_map(|levels| (1..=levels / 3).map(move |ranks| (levels, ranks)))
        {
            let first =
                Slab { rank: 0, ranks, halo: 2, grid_levels, is_periodic: grid_levels % 2 == 0 };
            let faces = 0..=grid_levels;
            let owners =
                first.all().flat_map(|slab| slab.share(&faces).map(move |k| (k, slab.rank)));
            assert!(owners.eq(faces.clone().map(|k| (k, first.owner(k)))));
            let messages = |slab: Slab, peer, pick: fn(Neighbour) -> Range<isize>| {
                let with_peer =
                    slab.neighbours(slab.potential_depths()).filter(|it| it.peer == peer);
                let level =
                    |k: isize| (k + slab.own().start as isize).rem_euclid(grid_levels as isize);
                with_peer.map(|it| pick(it).map(level).collect()).collect::<Vec<Vec<isize>>>()
            };
            for (own, other) in
                first.all().flat_map(|own| first.all().map(move |other| (own, other)))
            {
                let mut sent = messages(own, other.rank, |it| it.sent);
                if own == other {
                    sent.reverse();
                }
                assert_eq!(sent, messages(other, own.rank, |it| it.received));
                assert!(sent.concat().into_iter().all(|k| own.owner(k as usize) == own.rank));
            }
        }
    }
}
