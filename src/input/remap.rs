//! Brings values from one set of points to another along one axis.
//!
//! If both are the centres of cells that fill the box, each new cell takes the mean of a
//! piecewise-linear reconstruction, whose slopes have the monotonized-central limiter of van Leer
//! (1977). That keeps the integral and is exact for a straight line. Other points are
//! interpolated linearly.

use crate::grid::{Grid, Location};

/// A share of one source value, and of its slope times `offset`.
struct Term {
    source: usize,
    weight: f64,
    offset: f64,
}

pub(super) struct Remap {
    /// The terms of each new point.
    terms: Vec<Vec<Term>>,
    points: Vec<f64>,
    /// The faces between the points, if those are the centres of cells that fill the box.
    edges: Vec<f64>,
    /// The length of the axis, if it is periodic.
    period: Option<f64>,
    /// Whether a cell beside a wall has a slope, which may lead beyond the range of the values.
    pub has_wall_slopes: bool,
}

impl Remap {
    /// `points` ascend. The new points are those of `location` along `axis`.
    pub fn new(points: Vec<f64>, grid: &Grid, location: Location, axis: usize) -> Self {
        let period = (!grid.bounded[axis]).then(|| grid.length(axis));
        let edges = edges_within(&points, grid.bounds[axis]).unwrap_or_default();
        let terms = if edges.len() > 2 && !location.is_face(axis) {
            let face = |n: usize| grid.coordinate(Location::Face(axis), axis, n as isize);
            (0..grid.size[axis]).map(|n| overlaps(&edges, [face(n), face(n + 1)])).collect()
        } else {
            let new_points = grid.coordinates(location, axis).into_iter();
            new_points.map(|point| neighbours(&points, period, point)).collect()
        };
        Self { terms, points, edges, period, has_wall_slopes: true }
    }

    pub fn len(&self) -> usize {
        self.terms.len()
    }

    /// The value at a new point. Summing differences keeps a constant to the last bit.
    pub fn value(&self, at: usize, source: impl Fn(usize) -> f64) -> f64 {
        let part = |term: &Term| match term.offset {
            0.0 => source(term.source),
            offset => source(term.source) + offset * self.slope(term.source, &source),
        };
        let (first, others) = (part(&self.terms[at][0]), &self.terms[at][1..]);
        first + others.iter().map(|term| term.weight * (part(term) - first)).sum::<f64>()
    }

    fn slope(&self, cell: usize, source: &impl Fn(usize) -> f64) -> f64 {
        let (points, last) = (&self.points, self.points.len() - 1);
        // The rise from a cell to the next, and the distance between them.
        let step = |from: usize| match self.period {
            Some(period) if from == last => {
                (source(0) - source(last), points[0] + period - points[last])
            }
            _ => (source(from + 1) - source(from), points[from + 1] - points[from]),
        };
        let gradient = |from: usize| step(from).0 / step(from).1;
        match self.period {
            None if (cell == 0 || cell == last) && !self.has_wall_slopes => 0.0,
            None if cell == 0 => minmod(gradient(0), gradient(1.min(last - 1))),
            None if cell == last => minmod(gradient(last - 1), gradient(last.saturating_sub(2))),
            _ => {
                let (low, high) = (step(cell.checked_sub(1).unwrap_or(last)), step(cell));
                let half_width = points[cell] - self.edges[cell];
                minmod((low.0 + high.0) / (low.1 + high.1), minmod(low.0, high.0) / half_width)
            }
        }
    }
}

fn minmod(a: f64, b: f64) -> f64 {
    if a.signum() == b.signum() { a.signum() * a.abs().min(b.abs()) } else { 0.0 }
}

/// The faces of the cells that have these `centres`, if such cells fill the box exactly.
fn edges_within(centres: &[f64], [low, high]: [f64; 2]) -> Option<Vec<f64>> {
    let mut edges = vec![low];
    centres.iter().for_each(|centre| edges.push(2.0 * centre - edges[edges.len() - 1]));
    let top = std::mem::replace(edges.last_mut()?, high);
    let slack = 1e-6 * (high - low);
    ((top - high).abs() <= slack && edges.is_sorted_by(|a, b| a + slack < *b)).then_some(edges)
}

/// The parts of the cells between `edges` that make up the new cell from `low` to `high`.
fn overlaps(edges: &[f64], [low, high]: [f64; 2]) -> Vec<Term> {
    let (first, round_off) =
        (edges[1..].partition_point(|edge| *edge <= low), 1e-12 * (high - low));
    let cells = (first..edges.len() - 1).take_while(|cell| edges[*cell] < high);
    let term = |source: usize| {
        let (from, to) = (edges[source].max(low), edges[source + 1].min(high));
        let offset = 0.5 * ((from - edges[source]) + (to - edges[source + 1]));
        let offset = if offset.abs() > round_off { offset } else { 0.0 };
        (to - from > round_off).then_some(Term {
            source,
            weight: (to - from) / (high - low),
            offset,
        })
    };
    cells.filter_map(term).collect()
}

/// The two `points` around `point`. Past the ends it is the nearest, unless the points go evenly
/// round a periodic axis.
fn neighbours(points: &[f64], period: Option<f64>, point: f64) -> Vec<Term> {
    let (last, above) = (points.len() - 1, points.partition_point(|next| *next <= point));
    let term = |source, weight| Term { source, weight, offset: 0.0 };
    let closes = |period: &f64| {
        last > 0
            && ((points[0] + period - points[last]) / (points[1] - points[0]) - 1.0).abs() < 0.01
    };
    let (low, high, from, to) = match period.filter(closes) {
        _ if (1..=last).contains(&above) => (above - 1, above, points[above - 1], points[above]),
        Some(period) if above == 0 => (last, 0, points[last] - period, points[0]),
        Some(period) => (last, 0, points[last], points[0] + period),
        None => return vec![term(above.min(last), 1.0)],
    };
    let weight = ((point - from) / (to - from)).clamp(0.0, 1.0);
    vec![term(low, 1.0 - weight), term(high, weight)]
}
