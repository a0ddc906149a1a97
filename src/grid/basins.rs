//! Numbers the bodies of fluid that do not connect, by a union-find over the runs of fluid in each row.

use std::ops::Range;

use super::{Grid, X, Y};

pub(super) struct Basins {
    pub count: usize,
    rows_a_level: usize,
    /// Where the runs of each row start in the two lists below, and then their end.
    row_starts: Vec<usize>,
    runs: Vec<Range<usize>>,
    basins: Vec<usize>,
}

fn root(parents: &mut [usize], mut run: usize) -> usize {
    while parents[run] != run {
        parents[run] = parents[parents[run]];
        run = parents[run];
    }
    run
}

/// The earlier root becomes the root of both.
fn join(parents: &mut [usize], runs: [usize; 2]) {
    let [a, b] = runs.map(|run| root(parents, run));
    parents[a.max(b)] = a.min(b);
}

impl Basins {
    pub fn find(grid: &Grid, is_fluid: &[bool]) -> Self {
        let [nx, ny, nz] = grid.size;
        let (mut row_starts, mut runs) = (vec![0], Vec::new());
        for row in is_fluid.chunks(nx) {
            let mut start = 0;
            for run in row.chunk_by(PartialEq::eq) {
                runs.extend(run[0].then_some(start..start + run.len()));
                start += run.len();
            }
            row_starts.push(runs.len());
        }
        let mut parents: Vec<usize> = (0..runs.len()).collect();
        let of_row = |row: usize| row_starts[row]..row_starts[row + 1];
        for (j, k) in (0..nz).flat_map(|k| (0..ny).map(move |j| (j, k))) {
            let (row, own) = (k * ny + j, of_row(k * ny + j));
            if !grid.bounded[X] && is_fluid[row * nx] && is_fluid[row * nx + nx - 1] {
                join(&mut parents, [own.start, own.end - 1]);
            }
            for other in
                [k * ny + grid.image(Y, j as isize - 1), k.saturating_sub(1) * ny + j].map(of_row)
            {
                let (mut a, mut b) = (own.start, other.start);
                while a < own.end && b < other.end {
                    if runs[a].start < runs[b].end && runs[b].start < runs[a].end {
                        join(&mut parents, [a, b]);
                    }
                    if runs[a].end < runs[b].end { a += 1 } else { b += 1 }
                }
            }
        }
        let (mut basins, mut count) = (Vec::new(), 0);
        for run in 0..runs.len() {
            let first = root(&mut parents, run);
            basins.push(if first == run { count } else { basins[first] });
            count += usize::from(first == run);
        }
        Self { count, rows_a_level: ny, row_starts, runs, basins }
    }

    /// The basin of a fluid cell.
    pub fn of(&self, [i, j, k]: [usize; 3]) -> usize {
        let row = k * self.rows_a_level + j;
        let own = self.row_starts[row]..self.row_starts[row + 1];
        self.basins[own.start + self.runs[own].partition_point(|run| run.end <= i)]
    }
}
