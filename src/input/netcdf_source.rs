//! A NetCDF variable as a field: what its dimensions are, and which way they run.

use std::ops::Range;

use netcdf::Variable;
use netcdf::types::{FloatType, NcVariableType};

use super::Encoding;
use super::arrangement::{Arrangement, Dimension, TIME, axis_name};
use super::netcdf_file::{self, text_attribute};
use crate::error::Result;
use crate::grid::{Grid, Location, X, Y, Z};
use crate::model::FileVariable;
use crate::units::{self, in_file, seconds_in};

/// How a dimension's name may start, and the axis that it then is. The first that fits counts.
const NAME_PREFIXES: [(&[&str], usize); 4] = [
    (&["time", "ocean_time", "year"], TIME),
    (&["x", "nx", "lon", "zonal"], X),
    (&["y", "ny", "lat", "meridional", "eta_"], Y),
    (&["z", "nz", "depth", "height", "lev"], Z),
];

const STANDARD_NAMES: [(&[&str], usize); 4] = [
    (&["time"], TIME),
    (&["longitude", "grid_longitude", "projection_x_coordinate"], X),
    (&["latitude", "grid_latitude", "projection_y_coordinate"], Y),
    (&["depth", "height", "altitude"], Z),
];

pub(super) struct NetCdfSource<'a> {
    origin: &'a FileVariable,
    file: netcdf::File,
}

fn axis_of_name(name: &str) -> Option<usize> {
    let name = name.to_lowercase();
    let fits = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    let found = NAME_PREFIXES.iter().find(|(prefixes, _)| fits(prefixes));
    found.map(|(_, axis)| *axis).or((name == "t").then_some(TIME))
}

/// The attributes of a coordinate that tell an axis, each with that axis.
fn axes_of_attributes(coordinate: &Variable) -> [(&'static str, Option<usize>); 3] {
    let text = |name| text_attribute(coordinate, name).unwrap_or_default().trim().to_lowercase();
    let standard =
        STANDARD_NAMES.iter().find(|(names, _)| names.contains(&text("standard_name").as_str()));
    [
        ("`axis`", ["x", "y", "z", "t"].iter().position(|letter| *letter == text("axis"))),
        ("`standard_name`", standard.map(|(_, axis)| *axis)),
        ("`positive`", ["up", "down"].contains(&text("positive").as_str()).then_some(Z)),
    ]
}

fn is_called_depth(name: &str) -> bool {
    name.to_lowercase().starts_with("depth")
}

fn is_positive_down(coordinate: &Variable, values: &[f64]) -> bool {
    if let Some(direction) = text_attribute(coordinate, "positive") {
        return direction.trim().eq_ignore_ascii_case("down");
    }
    let names = [Some(coordinate.name()), text_attribute(coordinate, "standard_name")];
    names.iter().flatten().any(|name| is_called_depth(name))
        && values.iter().all(|value| *value >= 0.0)
}

impl<'a> NetCdfSource<'a> {
    pub fn open(origin: &'a FileVariable) -> Result<Self> {
        let file = netcdf_file::open(&origin.path, |cause| origin.unreadable(cause))?;
        Ok(Self { origin, file })
    }

    fn variable(&self) -> Result<Variable<'_>> {
        self.file.variable(self.origin.variable.trim_start_matches('/')).ok_or_else(|| {
            let names = self.file.variables().map(|variable| variable.name());
            self.origin.error("does not exist").suggest(&self.origin.variable, names)
        })
    }

    /// The coordinate of a dimension, from the variable's own group or one around it.
    fn coordinate(&self, dimension: &netcdf::Dimension) -> Option<Variable<'_>> {
        let path = self.origin.variable.trim_start_matches('/');
        let mut groups = path.rmatch_indices('/').map(|(at, _)| &path[..=at]).chain([""]);
        groups
            .find_map(|group| self.file.variable(&format!("{group}{}", dimension.name())))
            .filter(|variable| variable.len() == dimension.len())
    }

    /// A coordinate with its values, unless none were written.
    fn positions(&self, dimension: &netcdf::Dimension) -> Option<(Variable<'_>, Vec<f64>)> {
        let variable = self.coordinate(dimension)?;
        let mut values: Vec<f64> = variable.get_values(..).ok()?;
        if let Ok(encoding) = netcdf_file::encoding(&variable, |text| self.origin.error(text)) {
            encoding.decode(&mut values);
        }
        values.iter().any(|value| !value.is_nan()).then_some((variable, values))
    }

    pub fn dimensions(&self) -> Result<Vec<Dimension>> {
        let identify = |dimension: &netcdf::Dimension| {
            let name = dimension.name();
            let attributes = self.coordinate(dimension).map(|it| axes_of_attributes(&it));
            let signs =
                [("name", axis_of_name(&name))].into_iter().chain(attributes.into_iter().flatten());
            let signs: Vec<_> = signs.filter_map(|(sign, axis)| Some((sign, axis?))).collect();
            if let Some([(one, first), (other, second)]) =
                signs.windows(2).find(|pair| pair[0].1 != pair[1].1)
            {
                let (first, second) = (axis_name(*first), axis_name(*second));
                let complaint = format!(
                    "has the dimension `{name}`, whose {one} says {first} and \
                     whose {other} says {second}"
                );
                let help = "rename the dimension, or correct the attribute";
                return Err(self.origin.error(complaint).help(help));
            }
            let axis = signs.first().map(|(_, axis)| *axis);
            Ok(Dimension { name: Some(name), length: dimension.len(), axis })
        };
        self.variable()?.dimensions().iter().map(identify).collect()
    }

    pub fn choose_record(&self, arrangement: &Arrangement) -> Result<usize> {
        let variable = self.variable()?;
        let Some(position) = arrangement.position(TIME) else {
            return self.origin.check_has_no_time().map(|()| 0);
        };
        let dimension = &variable.dimensions()[position];
        let last =
            dimension.len().checked_sub(1).ok_or_else(|| self.origin.error("has no records"))?;
        let Some(wanted) = self.origin.time else { return Ok(last) };
        let untimed = || self.origin.error("has no times for its records").help("leave `time` out");
        let (axis, times) = self.positions(dimension).ok_or_else(untimed)?;
        let units = text_attribute(&axis, "units").unwrap_or("s".into());
        let unit = (units.split_whitespace().next().and_then(seconds_in)).ok_or_else(|| {
            self.origin.error(format!("has times in `{units}`, which is not a known unit"))
        })?;
        let distance = |record: usize| (times[record] * unit - wanted).abs();
        let nearest = (0..=last).min_by(|a, b| distance(*a).total_cmp(&distance(*b)));
        let is_f32 = axis.vartype() == NcVariableType::Float(FloatType::F32);
        let tolerance = if is_f32 { 1e-7 } else { 1e-12 } * wanted.abs();
        nearest.filter(|record| distance(*record) <= tolerance).ok_or_else(|| {
            let (count, from, to) = (times.len(), times[0] * unit, times[last] * unit);
            let help = format!("its {count} records run from {from} to {to} s");
            self.origin.error(format!("has no record at {wanted} s")).help(help)
        })
    }

    /// Marks the axes that run backward, and gives a warning for one that lies elsewhere than the
    /// grid's.
    pub fn orient(
        &self,
        arrangement: &mut Arrangement,
        grid: &Grid,
        location: Location,
    ) -> Result<Option<String>> {
        let variable = self.variable()?;
        let mut warning = None;
        for axis in [Z, Y, X] {
            let Some(position) = arrangement.position(axis) else { continue };
            let dimension = &variable.dimensions()[position];
            let name = dimension.name();
            let Some((coordinate, mut values)) = self.positions(dimension) else {
                if is_called_depth(&name) && dimension.len() > 1 {
                    warning = Some(self.origin.describe(format!(
                        "has no coordinate for `{name}`; its first level is taken as the bottom"
                    )));
                }
                continue;
            };
            let is_depth = is_positive_down(&coordinate, &values);
            if is_depth {
                values.iter_mut().for_each(|value| *value = -*value);
            }
            if !values.is_sorted() {
                values.reverse();
                arrangement.is_reversed[axis] = true;
            }
            if !values.is_sorted() {
                let complaint = format!("has a `{name}` that neither ascends nor descends");
                return Err(self.origin.error(complaint).help("sort the file along it"));
            }
            let is_grid_below = |surface: f64| {
                let mut pairs = values.iter().zip(grid.coordinates(location, axis));
                pairs.all(|(a, b)| (surface + a - b).abs() <= 0.01 * grid.spacing(axis))
            };
            // Degrees and level numbers cannot be compared with the grid.
            let units = text_attribute(&coordinate, "units").unwrap_or_default().to_lowercase();
            let is_measured =
                axis == Z && ["m", "dbar", "decibar"].iter().any(|unit| units.starts_with(unit));
            let is_length =
                is_depth || is_measured || name.to_lowercase().starts_with(axis_name(axis));
            let is_the_grids = is_grid_below(0.0) || is_depth && is_grid_below(grid.bounds[Z][1]);
            if is_length && !is_the_grids {
                warning = Some(self.origin.describe(format!(
                    "has another `{name}` than the grid's {}; its values are not interpolated",
                    location.dimension(axis),
                )));
            }
        }
        Ok(warning)
    }

    /// The size in metres of a variable's unit of length. One without units is in metres.
    fn metres(&self, variable: &Variable) -> Result<f64> {
        let units = text_attribute(variable, "units").unwrap_or_default().trim().to_lowercase();
        match in_file(&units) {
            _ if units.is_empty() => Ok(1.0),
            Some((units::Dimension::Length, size)) => Ok(size),
            _ => Err(self
                .origin
                .error(format!("has `{}` in {units}, which is no length", variable.name()))
                .help("the grid is in metres")),
        }
    }

    /// The coordinate of the dimension at this `position`, in metres, if it has one.
    pub fn metres_along(&self, position: usize) -> Result<Option<Vec<f64>>> {
        let Some((coordinate, values)) = self.positions(&self.variable()?.dimensions()[position])
        else {
            return Ok(None);
        };
        let size = self.metres(&coordinate)?;
        Ok(Some(values.into_iter().map(|value| size * value).collect()))
    }

    /// What turns the variable into a height in metres.
    pub fn metres_upward(&self) -> Result<f64> {
        let variable = self.variable()?;
        let says = |attribute, text| {
            text_attribute(&variable, attribute)
                .is_some_and(|own| own.trim().to_lowercase().starts_with(text))
        };
        let is_depth = says("positive", "down")
            || says("standard_name", "sea_floor_depth") && !says("positive", "up");
        Ok(self.metres(&variable)? * if is_depth { -1.0 } else { 1.0 })
    }

    pub fn encoding(&self) -> Result<Encoding> {
        netcdf_file::encoding(&self.variable()?, |complaint| self.origin.error(complaint))
    }

    pub fn read(&self, extents: Vec<Range<usize>>) -> Result<Vec<f64>> {
        self.variable()?.get_values(extents).map_err(|error| self.origin.unreadable(error))
    }
}
