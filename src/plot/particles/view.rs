//! The side of the box on which particles are seen.

use netcdf::{AttributeValue, File};

use super::Particles;
use crate::error::Result;
use crate::plot::axis::{Axis, Direction};
use crate::plot::field::is_of_particles;
use crate::plot::reduction::BLOCK_VALUES;
use crate::plot::scale::Extremes;
use crate::plot::source::Source;

pub(super) struct View {
    /// Across and up, each as one cell that spans the box.
    pub axes: [Axis; 2],
    pub is_periodic: [bool; 2],
}

impl View {
    pub fn choose(particles: Particles) -> Result<Self> {
        use Direction::{X, Y, Z};
        let source = particles.field.source;
        source.read(|file| {
            let is_there = |name| file.variable(name).is_some_and(|it| is_of_particles(&it));
            match Direction::SPACE.map(Direction::name).into_iter().find(|name| !is_there(name)) {
                Some(name) => {
                    Err(source.unreadable(format!("it has no `{name}(time, trajectory)`")))
                }
                None => Ok(()),
            }
        })?;
        let directions = match [varies(particles, X)?, varies(particles, Y)?] {
            [true, true] => [X, Y],
            [false, true] => [Y, Z],
            [_, false] => [X, Z],
        };
        source.read(|file| {
            let [across, up] = directions.map(|direction| read_side(source, file, direction));
            let (across, up) = (across?, up?);
            Ok(Self { axes: [across.0, up.0], is_periodic: [across.1, up.1] })
        })
    }

    pub fn names(&self) -> [&'static str; 2] {
        self.axes.each_ref().map(|axis| axis.direction.name())
    }
}

/// A large file is judged by its first and last records, which saves reading all of it.
fn varies(particles: Particles, direction: Direction) -> Result<bool> {
    let records = particles.field.axes[0].len();
    let is_small = records.saturating_mul(particles.count) <= BLOCK_VALUES;
    let samples = [0..if is_small { records } else { 1 }, records - 1..records];
    let mut extremes = Extremes::default();
    for (records, members) in samples.into_iter().flat_map(|sample| particles.blocks(sample)) {
        let [positions] = particles.read([direction.name()], records, members)?;
        extremes = extremes.with(&positions);
        if extremes.differ() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The box along one direction, and whether it is periodic.
fn read_side(source: &Source, file: &File, direction: Direction) -> Result<(Axis, bool)> {
    let name = direction.name();
    let variable = source.variable(file, name)?;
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
        _ => Err((source.unreadable(format!("its `{name}` has no valid `box`")))
            .help("that attribute holds the low and the high edge of the domain, as floats")),
    }
}
