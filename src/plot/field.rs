//! What a file says about one of its fields, apart from its values.

use std::path::Path;

use netcdf::types::NcVariableType;
use netcdf::{Attribute, Extents, File, Variable};

use super::axis::{Axis, Direction};
use super::dataset::Dataset;
use crate::error::{Error, Result};
use crate::model::Wavenumbers;
use crate::units::seconds_in;

const TRAJECTORY: &str = "trajectory";

pub(super) struct Field {
    pub dataset: Dataset,
    pub name: String,
    pub long_name: String,
    pub units: Option<String>,
    pub case_title: Option<String>,
    pub has_background: bool,
    /// Its axes, in the order of the file's dimensions.
    pub axes: Vec<Axis>,
    /// Where the run sliced the field.
    pub slices: Vec<(Direction, f64)>,
    /// The axes that the run averaged the field over.
    pub means: Vec<Direction>,
    /// Each other way to reduce a field, with the axes that the run has done so over.
    pub reductions: [(&'static str, Vec<Direction>); 3],
    /// The span of each record, if it is a mean over time.
    pub windows: Vec<[f64; 2]>,
    /// The date at which time is zero.
    pub epoch: Option<String>,
    /// How many particles it has values for, if it is not on a grid. Its only axis is then time.
    pub particles: Option<usize>,
}

impl Field {
    /// `path` is a file, or a folder that holds only one.
    pub fn describe(path: &Path, name: Option<&str>) -> Result<Self> {
        let dataset = Dataset::find(path)?;
        dataset.read(|file| Self::in_file(&dataset, file, name))
    }

    fn in_file(dataset: &Dataset, file: &File, name: Option<&str>) -> Result<Self> {
        let variable = choose(dataset, file, name)?;
        let attribute = |name| text(variable.attribute(name));
        let methods = attribute("cell_methods").unwrap_or_default();
        let mut field = Self {
            dataset: dataset.clone(),
            name: variable.name(),
            long_name: attribute("long_name").unwrap_or_else(|| variable.name()),
            units: attribute("units").filter(|units| units != "1"),
            case_title: text(file.attribute("title")),
            has_background: attribute("background").is_some(),
            axes: Vec::new(),
            slices: scalar_coordinates(file, &attribute("coordinates").unwrap_or_default()),
            means: reduced(&methods, "mean"),
            reductions: ["sum", "maximum", "minimum"]
                .map(|method| (method, reduced(&methods, method))),
            windows: Vec::new(),
            epoch: None,
            particles: None,
        };
        for dimension in variable.dimensions() {
            let axis = match Direction::of_dimension(&dimension.name()) {
                Some(Direction::Time) => field.read_records(file)?,
                Some(in_space) => field.read_axis(file, in_space, &dimension.name())?,
                None if dimension.len() == 0 => {
                    return Err(dataset.unreadable("it has no particles"));
                }
                None => {
                    field.particles = Some(dimension.len());
                    continue;
                }
            };
            field.axes.push(axis);
        }
        Ok(field)
    }

    /// The place among the field's axes of the one along `direction`.
    pub fn position(&self, direction: Direction) -> Option<usize> {
        self.axes.iter().position(|axis| axis.direction == direction)
    }

    fn read_axis(&self, file: &File, direction: Direction, dimension: &str) -> Result<Axis> {
        let points = self.coordinate(file, dimension)?;
        self.check_ascending(dimension, &points)?;
        let partner = |name: &str| self.coordinate(file, name).unwrap_or_default();
        Ok(match dimension.strip_suffix("_face") {
            Some(centres) => Axis::on_faces(direction, points, &partner(centres)),
            None => Axis::on_centres(direction, points, &partner(&format!("{dimension}_face"))),
        })
    }

    fn read_records(&mut self, file: &File) -> Result<Axis> {
        let mut times = self.coordinate(file, "time")?;
        // A run stamps a record last, so one without a time is still being written.
        times.truncate(times.iter().rposition(|time| !time.is_nan()).map_or(0, |last| last + 1));
        if times.is_empty() {
            return Err(Error::input(format!("{} has no records", self.dataset.path.display()))
                .help("if the run is going, wait for it to write one"));
        }
        let units = file.variable("time").and_then(|time| text(time.attribute("units")));
        let units = units.as_deref().unwrap_or("s");
        let (unit, epoch) = units.split_once(" since ").unzip();
        let unknown = || self.dataset.unreadable(format!("its time is in `{units}`, not seconds"));
        let seconds = seconds_in(unit.unwrap_or(units)).ok_or_else(unknown)?;
        times.iter_mut().for_each(|time| *time *= seconds);
        self.check_ascending("time", &times)?;
        self.epoch = epoch.map(|epoch| epoch.trim_end_matches(" 00:00:00").to_owned());

        if let Some(bounds) = file.variable("time_bounds")
            && self.means.contains(&Direction::Time)
        {
            let bounds = self.dataset.values(&bounds, Extents::All)?;
            let windows = bounds.as_chunks::<2>().0.get(..times.len()).unwrap_or_default();
            if windows.as_flattened().iter().all(|bound| bound.is_finite()) {
                self.windows = windows.iter().map(|ends| ends.map(|end| end * seconds)).collect();
            }
        }
        Ok(Axis::of_records(times, &self.windows))
    }

    fn coordinate(&self, file: &File, name: &str) -> Result<Vec<f64>> {
        let is_along_itself =
            |variable: &Variable| matches!(variable.dimensions(), [only] if only.name() == name);
        match file.variable(name).filter(is_along_itself) {
            Some(variable) if variable.len() == 0 => Ok(Vec::new()),
            Some(variable) => self.dataset.values(&variable, Extents::All),
            None => Err(self.dataset.unreadable(format!("it has no coordinate `{name}`"))),
        }
    }

    fn check_ascending(&self, name: &str, points: &[f64]) -> Result<()> {
        let are_finite = !points.is_empty() && points.iter().all(|point| point.is_finite());
        if are_finite && points.is_sorted_by(|a, b| a < b) {
            return Ok(());
        }
        Err((self.dataset.unreadable(format!("its coordinate `{name}` does not ascend")))
            .help(format!("in xarray, `sortby(\"{name}\")` puts it in order")))
    }
}

/// The field called `name`, or else the one that most likely shows what the run is about.
fn choose<'f>(dataset: &Dataset, file: &'f File, name: Option<&str>) -> Result<Variable<'f>> {
    let has_particles = text(file.attribute("featureType"))
        .is_some_and(|kind| kind.eq_ignore_ascii_case(TRAJECTORY));
    let is_field = if has_particles { is_of_particles } else { is_on_grid };
    let mut fields: Vec<Variable> = file.variables().filter(is_field).collect();
    let names: Vec<String> = fields.iter().map(Variable::name).collect();
    let path = dataset.path.display();
    if file.dimension(Wavenumbers::NAME).is_some() {
        return Err(Error::input(format!("{path} holds spectra, which `plot` does not draw"))
            .help("in xarray, .isel(time=-1).plot(xscale=\"log\", yscale=\"log\") draws one"));
    }
    if names.is_empty() {
        return Err(Error::input(format!("{path} holds no fields")).help(match has_particles {
            true => "a field of particles is a variable along time and trajectory, in that order",
            false => "a field is a variable of floats along time, z, y or x",
        }));
    }
    let index = match name {
        Some(name) => names.iter().position(|known| known == name).ok_or_else(|| {
            Error::input(format!("{path} has no field `{name}`")).suggest(name, &names)
        })?,
        None => {
            let rank = |index: &usize| match names[*index].as_str() {
                "z" if has_particles => 1,
                "x" | "y" if has_particles => 2,
                _ if has_particles => 0,
                "w" => 1,
                "u" | "v" | "eddy_viscosity" => 2,
                name if name.starts_with("eddy_diffusivity_") => 2,
                _ => 0,
            };
            (0..names.len()).min_by_key(rank).unwrap_or(0)
        }
    };
    Ok(fields.swap_remove(index))
}

pub(super) fn is_of_particles(variable: &Variable) -> bool {
    matches!(variable.vartype(), NcVariableType::Float(_) | NcVariableType::Int(_))
        && variable.dimensions().iter().map(|along| along.name()).eq(["time", TRAJECTORY])
}

fn is_on_grid(variable: &Variable) -> bool {
    let dimensions = variable.dimensions();
    let mut directions: Vec<Direction> =
        dimensions.iter().filter_map(|along| Direction::of_dimension(&along.name())).collect();
    directions.sort();
    directions.dedup();
    matches!(variable.vartype(), NcVariableType::Float(_))
        && Direction::of_dimension(&variable.name()).is_none()
        && !dimensions.is_empty()
        && directions.len() == dimensions.len()
}

pub(super) fn text(attribute: Option<Attribute>) -> Option<String> {
    String::try_from(attribute?.value().ok()?).ok().filter(|text| !text.is_empty())
}

fn scalar_coordinates(file: &File, names: &str) -> Vec<(Direction, f64)> {
    let read = |name| {
        let direction = Direction::of_dimension(name).filter(|found| *found != Direction::Time)?;
        let variable = file.variable(name).filter(|variable| variable.dimensions().is_empty())?;
        Some((direction, variable.get_value(..).ok()?))
    };
    names.split_whitespace().filter_map(read).collect()
}

/// The axes that have this `method`, in a text such as `x: y: mean time: point`.
fn reduced(cell_methods: &str, method: &str) -> Vec<Direction> {
    let (mut means, mut pending) = (Vec::new(), Vec::new());
    for word in cell_methods.split_whitespace() {
        match word.strip_suffix(':') {
            Some(dimension) => pending.extend(Direction::of_dimension(dimension)),
            None if word == method => means.append(&mut pending),
            None => pending.clear(),
        }
    }
    means
}
