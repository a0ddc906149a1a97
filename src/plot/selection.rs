//! Decides what becomes of each axis of a field, so that one or two are left to draw.

use std::path::PathBuf;

use super::axis::{Axis, Direction, ends};
use super::extremes::Extremes;
use super::field::Field;
use super::reduction::{self, Treatment};
use crate::error::{Error, Result};
use crate::human;

/// What to draw. Whatever is left out is chosen to suit the field.
#[derive(Default)]
pub(crate) struct Request {
    pub field: Option<String>,
    pub slices: Vec<(Direction, f64)>,
    pub means: Vec<Direction>,
    pub time: Option<f64>,
    pub animate: bool,
    pub range: Option<[f64; 2]>,
    pub output: Option<PathBuf>,
    /// A file, and maybe which of its fields, to draw under particles.
    pub over: Option<(PathBuf, Option<String>)>,
}

#[derive(Clone)]
pub(super) struct Selection<'a> {
    pub field: &'a Field,
    /// What becomes of each of the field's axes.
    pub treatments: Vec<Treatment>,
}

impl<'a> Selection<'a> {
    /// A selection for each frame of the picture.
    pub fn frames(field: &'a Field, request: &Request) -> Result<Vec<Self>> {
        let one = Self::new(field, request)?;
        Ok(match field.position(Direction::Time).filter(|_| request.animate) {
            Some(time) => (0..field.axes[time].len()).map(|at| one.with(time, at)).collect(),
            None => vec![one],
        })
    }

    fn new(field: &'a Field, request: &Request) -> Result<Self> {
        if field.particles.is_some() {
            return Self::of_particles(field, request);
        }
        if request.over.is_some() {
            let path = field.dataset.path.display();
            return Err(Error::input(format!("--over is for particles, and {path} holds none")));
        }
        let mut selection = Self { field, treatments: vec![Treatment::Drawn; field.axes.len()] };
        for &(direction, position) in &request.slices {
            let index = selection.untreated(direction)?;
            selection.treatments[index] = Treatment::At(slice(&field.axes[index], position)?);
        }
        for &direction in &request.means {
            let index = selection.untreated(direction)?;
            selection.treatments[index] = Treatment::Mean;
        }
        for (axis, treatment) in field.axes.iter().zip(&mut selection.treatments) {
            if axis.len() == 1 && axis.direction != Direction::Time {
                *treatment = Treatment::At(0);
            }
        }
        selection.choose_record(request)?;
        match selection.drawn().len() {
            0 => Err(Error::input(format!("this leaves only one value of `{}`", field.name)).help(
                "a picture needs an axis: use fewer of --time, --animate, --slice and --mean",
            )),
            1 | 2 => Ok(selection),
            _ => selection.at_the_top(),
        }
    }

    /// Particles have time as their only axis.
    fn of_particles(field: &'a Field, request: &Request) -> Result<Self> {
        if request.over.is_none() && !(request.slices.is_empty() && request.means.is_empty()) {
            let flag = if request.slices.is_empty() { "--mean" } else { "--slice" };
            let path = field.dataset.path.display();
            return Err(Error::input(format!("{path} holds particles, and {flag} needs a grid"))
                .help("all the particles are drawn; choose with FIELD, --time and --range"));
        }
        let records = &field.axes[0];
        let at = request.time.map_or(Ok(records.len() - 1), |time| record(records, time))?;
        Ok(Self { field, treatments: vec![Treatment::At(at)] })
    }

    /// The record that a selection of particles shows.
    pub fn record(&self) -> usize {
        if let Treatment::At(record) = self.treatments[0] { record } else { 0 }
    }

    pub fn read(&self) -> Result<Vec<f64>> {
        reduction::read(self.field, &self.treatments)
    }

    /// The axes that are left, with the horizontal one first.
    pub fn drawn(&self) -> Vec<&'a Axis> {
        let is_drawn = |(axis, treatment)| (treatment == Treatment::Drawn).then_some(axis);
        let mut axes: Vec<&Axis> = self.axes().filter_map(is_drawn).collect();
        axes.sort_by_key(|axis| axis.direction);
        axes
    }

    pub fn axes(&self) -> impl Iterator<Item = (&'a Axis, Treatment)> {
        self.field.axes.iter().zip(self.treatments.iter().copied())
    }

    pub fn with(&self, index: usize, point: usize) -> Self {
        let mut selection = self.clone();
        selection.treatments[index] = Treatment::At(point);
        selection
    }

    fn untreated(&self, direction: Direction) -> Result<usize> {
        let index = self.axis(direction)?;
        if self.treatments[index] != Treatment::Drawn {
            return Err(Error::input(format!("{} is given twice", direction.name()))
                .help("an axis takes one --slice, or --mean"));
        }
        Ok(index)
    }

    fn axis(&self, direction: Direction) -> Result<usize> {
        let Field { name, axes, slices, means, .. } = self.field;
        self.field.position(direction).ok_or_else(|| {
            let reason = match slices.iter().find(|slice| slice.0 == direction) {
                Some(&(_, at)) => format!(": it is a slice at {}", human::length(at)),
                None if means.contains(&direction) => ": it is a mean over it".to_owned(),
                None => String::new(),
            };
            let names: Vec<&str> = axes.iter().map(|axis| axis.direction.name()).collect();
            Error::input(format!("`{name}` has no {} axis{reason}", direction.name()))
                .help(format!("its axes are: {}", names.join(", ")))
        })
    }

    fn choose_record(&mut self, request: &Request) -> Result<()> {
        let is_asked = request.time.is_some() || request.animate;
        if !is_asked && self.field.position(Direction::Time).is_none() {
            return Ok(());
        }
        let index = self.axis(Direction::Time)?;
        let records = &self.field.axes[index];
        let in_space = self.drawn().len() - 1;
        self.treatments[index] = match request.time {
            Some(time) => Treatment::At(record(records, time)?),
            None if request.animate || in_space > 1 => Treatment::At(records.len() - 1),
            None if in_space == 1 && records.len() == 1 => Treatment::At(0),
            None => Treatment::Drawn,
        };
        Ok(())
    }

    /// The top level, or the next if the lid holds only a boundary condition, as it does for w.
    fn at_the_top(self) -> Result<Self> {
        let z = self.axis(Direction::Z)?;
        let levels = &self.field.axes[z];
        let top = self.with(z, levels.len() - 1);
        if !levels.is_on_faces {
            return Ok(top);
        }
        let mut extremes = Extremes::default();
        extremes.add(&top.read()?);
        Ok(if extremes.differ() { top } else { self.with(z, levels.len() - 2) })
    }
}

fn slice(axis: &Axis, position: f64) -> Result<usize> {
    let [low, high] = axis.domain;
    let rounding = 1e-6 * (high - low);
    let holds = |position: f64| (low - rounding..=high + rounding).contains(&position);
    // A lone point without faces does not say how wide the domain is.
    if holds(position) || low == high {
        return Ok(axis.nearest(position));
    }
    let name = axis.direction.name();
    let [at, low, high] = [position, low, high].map(human::length);
    let mut help = format!("{name} runs from {low} to {high}");
    if axis.direction == Direction::Z && holds(-position) {
        help += &format!("; did you mean `z={}`?", -position);
    }
    Err(Error::input(format!("{name} = {at} is outside the domain")).help(help))
}

/// A time that is further from the records than they are from each other is taken for a mistake.
fn record(records: &Axis, time: f64) -> Result<usize> {
    let nearest = records.nearest(time);
    let interval = records.points.windows(2).map(|pair| pair[1] - pair[0]).reduce(f64::max);
    if interval.is_none_or(|interval| (time - records.points[nearest]).abs() <= 1.001 * interval) {
        return Ok(nearest);
    }
    let [first, last] = ends(&records.points).map(human::duration);
    Err(Error::input(format!("there is no record near {}", human::duration(time)))
        .help(format!("the records run from {first} to {last}")))
}
