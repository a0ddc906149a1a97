//! Reads a file of trajectories, as seen on one side of the box.

use std::ops::Range;

use netcdf::{AttributeValue, File};

use super::axis::{Axis, Direction};
use super::dataset::{BLOCK_VALUES, Dataset, blocks};
use super::extremes::Extremes;
use super::field::{Field, is_of_particles};
use crate::error::Result;

/// A field that has `count` values, one for each particle, in each of its records.
pub(super) struct Trajectories<'a> {
    pub field: &'a Field,
    pub count: usize,
    /// The horizontal axis and the vertical one, each as one cell that spans the box.
    pub axes: Vec<Axis>,
    pub is_periodic: Vec<bool>,
}

impl<'a> Trajectories<'a> {
    /// They are seen in the `plane` of a field under them, or else in one in which they move.
    pub fn new(field: &'a Field, count: usize, plane: Option<[Direction; 2]>) -> Result<Self> {
        use Direction::{X, Y, Z};
        let dataset = &field.dataset;
        for name in Direction::SPACE.map(Direction::name) {
            dataset.read(|file| match file.variable(name).filter(is_of_particles) {
                Some(_) => Ok(()),
                None => Err(dataset.unreadable(format!("it has no `{name}(time, trajectory)`"))),
            })?;
        }
        let mut this = Self { field, count, axes: Vec::new(), is_periodic: Vec::new() };
        let directions = match (plane, [this.varies(X)?, this.varies(Y)?]) {
            (Some(plane), _) => plane,
            (_, [true, true]) => [X, Y],
            (_, [false, true]) => [Y, Z],
            (_, [_, false]) => [X, Z],
        };
        (this.axes, this.is_periodic) =
            dataset.read(|file| directions.iter().map(|it| side(dataset, file, *it)).collect())?;
        Ok(this)
    }

    pub fn names(&self) -> [&'static str; 2] {
        [0, 1].map(|axis| self.axes[axis].direction.name())
    }

    /// Gives `visit` each block of some variables in the file's order, with the particles in it.
    pub fn read<const N: usize>(
        &self,
        names: [&str; N],
        records: Range<usize>,
        mut visit: impl FnMut(Range<usize>, [Vec<f64>; N]) -> Result<()>,
    ) -> Result<()> {
        let dataset = &self.field.dataset;
        for block in blocks(vec![records, 0..self.count]) {
            let values = dataset.read(|file| {
                let mut all = [const { Vec::new() }; N];
                for (name, values) in names.into_iter().zip(&mut all) {
                    *values = dataset.values(&dataset.variable(file, name)?, block[..].into())?;
                }
                Ok(all)
            })?;
            visit(block[1].clone(), values)?;
        }
        Ok(())
    }

    /// Adds the values of a variable in some records to `extremes`, a record at a time.
    pub fn scan(&self, name: &str, records: Range<usize>, extremes: &mut Extremes) -> Result<()> {
        self.read([name], records, |members, [values]| {
            values.chunks(members.len()).for_each(|record| extremes.add(record));
            Ok(())
        })
    }

    /// A large file is judged by its first and last records, which saves reading all of it.
    fn varies(&self, direction: Direction) -> Result<bool> {
        let (records, mut extremes) = (self.field.axes[0].len(), Extremes::default());
        let is_small = records.saturating_mul(self.count) <= BLOCK_VALUES;
        for sample in [0..if is_small { records } else { 1 }, records - 1..records] {
            self.scan(direction.name(), sample, &mut extremes)?;
        }
        Ok(extremes.differ())
    }
}

/// The box along one direction, and whether it is periodic.
fn side(dataset: &Dataset, file: &File, direction: Direction) -> Result<(Axis, bool)> {
    let name = direction.name();
    let variable = dataset.variable(file, name)?;
    let attribute = |name| variable.attribute_value(name)?.ok();
    let edges = match attribute("box") {
        Some(AttributeValue::Doubles(edges)) => edges,
        Some(AttributeValue::Floats(edges)) => edges.into_iter().map(f64::from).collect(),
        _ => Vec::new(),
    };
    match edges[..] {
        [low, high] if low < high && (high - low).is_finite() => {
            let flag = attribute("periodic").and_then(|flag| f64::try_from(flag).ok());
            Ok((Axis::of_box(direction, [low, high]), flag == Some(1.0)))
        }
        _ => Err((dataset.unreadable(format!("its `{name}` has no valid `box`")))
            .help("that attribute holds the low and the high edge of the domain, as floats")),
    }
}
