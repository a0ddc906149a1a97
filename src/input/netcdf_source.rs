//! One record of a NetCDF variable, with the checks that its dimensions allow.

use netcdf::types::{FloatType, IntType, NcVariableType};
use netcdf::{AttributeValue, Dimension, Variable};

use super::{Encoding, Extents};
use crate::error::Result;
use crate::formula::seconds_in;
use crate::model::{AXIS_NAMES, FileVariable, Grid, Location, X, Y, Z};

/// How a dimension's name may start, and the axis that it then is.
const AXIS_PREFIXES: [(&str, Option<usize>); 7] = [
    ("x", Some(X)),
    ("lon", Some(X)),
    ("y", Some(Y)),
    ("lat", Some(Y)),
    ("z", Some(Z)),
    ("depth", Some(Z)),
    ("time", None),
];

pub(super) struct NetCdfSource {
    file: netcdf::File,
    record: Option<usize>,
}

fn text_attribute(variable: &Variable, name: &str) -> Option<String> {
    String::try_from(variable.attribute_value(name)?.ok()?).ok()
}

fn numbers(value: AttributeValue) -> Vec<f64> {
    fn widened<T: Into<f64>>(values: Vec<T>) -> Vec<f64> {
        values.into_iter().map(Into::into).collect()
    }
    match value {
        AttributeValue::Doubles(values) => values,
        AttributeValue::Floats(values) => widened(values),
        AttributeValue::Ints(values) => widened(values),
        AttributeValue::Shorts(values) => widened(values),
        AttributeValue::Longlongs(values) => values.into_iter().map(|value| value as f64).collect(),
        single => f64::try_from(single).into_iter().collect(),
    }
}

impl NetCdfSource {
    pub fn open(origin: &FileVariable) -> Result<Self> {
        let path = std::path::absolute(&origin.path).map_err(|error| origin.unreadable(error))?;
        let file = netcdf::open(path).map_err(|error| {
            origin
                .unreadable(error)
                .help("the file must be HDF5 or NetCDF, and not open for writing")
        })?;
        let mut source = Self { file, record: None };
        source.check_is_whole(origin)?;
        source.record = source.choose_record(origin)?;
        Ok(source)
    }

    fn variable(&self, origin: &FileVariable) -> Result<Variable<'_>> {
        self.file.variable(origin.variable.trim_start_matches('/')).ok_or_else(|| {
            let names = self.file.variables().map(|variable| variable.name());
            origin.error("does not exist").suggest(&origin.variable, names)
        })
    }

    /// The coordinate of a dimension, from the variable's own group or one around it.
    fn coordinate(
        &self,
        origin: &FileVariable,
        dimension: &Dimension,
    ) -> Option<(Variable<'_>, Vec<f64>)> {
        let path = origin.variable.trim_start_matches('/');
        let mut groups = path.rmatch_indices('/').map(|(at, _)| &path[..=at]).chain([""]);
        let variable =
            groups.find_map(|group| self.file.variable(&format!("{group}{}", dimension.name())))?;
        let values =
            variable.get_values(..).ok().filter(|values| values.len() == dimension.len())?;
        Some((variable, values))
    }

    /// The classic formats read zeros past the end of a file that was cut short.
    fn check_is_whole(&self, origin: &FileVariable) -> Result<()> {
        let needed: usize =
            self.file.variables().map(|variable| variable.len() * variable.vartype().size()).sum();
        let is_classic = self.file.root().is_none();
        if is_classic && origin.path.metadata().is_ok_and(|file| file.len() < needed as u64) {
            return Err(origin.unreadable("the file has been cut short"));
        }
        Ok(())
    }

    fn choose_record(&self, origin: &FileVariable) -> Result<Option<usize>> {
        let variable = self.variable(origin)?;
        let [dimension, _, _, _] = variable.dimensions() else {
            return origin.check_has_no_time().map(|()| None);
        };
        let last = dimension.len().checked_sub(1).ok_or_else(|| origin.error("has no records"))?;
        let Some(wanted) = origin.time else { return Ok(Some(last)) };
        let (axis, times) = self
            .coordinate(origin, dimension)
            .ok_or_else(|| origin.error("has no times for its records").help("leave `time` out"))?;
        let units = text_attribute(&axis, "units").unwrap_or("s".into());
        let unit = (units.split_whitespace().next().and_then(seconds_in)).ok_or_else(|| {
            origin.error(format!("has times in `{units}`, which is not a known unit"))
        })?;
        let distance = |record: usize| (times[record] * unit - wanted).abs();
        let nearest = (0..=last).min_by(|a, b| distance(*a).total_cmp(&distance(*b)));
        let is_f32 = axis.vartype() == NcVariableType::Float(FloatType::F32);
        match nearest
            .filter(|record| distance(*record) <= if is_f32 { 1e-7 } else { 1e-12 } * wanted.abs())
        {
            None => Err(origin.error(format!("has no record at {wanted} s")).help(format!(
                "its {} records run from {} to {} s",
                times.len(),
                times[0] * unit,
                times[last] * unit,
            ))),
            found => Ok(found),
        }
    }

    fn space<'v>(&self, variable: &'v Variable) -> &'v [Dimension<'v>] {
        &variable.dimensions()[usize::from(self.record.is_some())..]
    }

    pub fn shape(&self, origin: &FileVariable) -> Result<Vec<usize>> {
        Ok(self.space(&self.variable(origin)?).iter().map(Dimension::len).collect())
    }

    /// Refuses a dimension that is plainly another axis or runs backward, and gives a warning for
    /// one that lies elsewhere than the grid.
    pub fn check_axes(
        &self,
        origin: &FileVariable,
        grid: &Grid,
        location: Location,
    ) -> Result<Option<String>> {
        let mut warning = None;
        for (dimension, axis) in self.space(&self.variable(origin)?).iter().zip([Z, Y, X]) {
            let (name, expected) = (dimension.name(), AXIS_NAMES[axis]);
            let starts_with = |prefix: &str| name.to_lowercase().starts_with(prefix);
            if AXIS_PREFIXES
                .iter()
                .any(|(prefix, named)| starts_with(prefix) && *named != Some(axis))
            {
                return Err(origin
                    .error(format!("has the dimension `{name}` where {expected} belongs"))
                    .help("the order is z, y, x, after time if there is one"));
            }
            let Some((coordinate, values)) = self.coordinate(origin, dimension) else { continue };
            let is_depth = match text_attribute(&coordinate, "positive") {
                Some(direction) => direction.eq_ignore_ascii_case("down"),
                None => starts_with("depth") && values.iter().all(|value| *value >= 0.0),
            };
            if matches!(values[..], [first, .., last] if (first < last) == is_depth) {
                return Err(origin.error(format!("runs backward along `{name}`")).help(
                    "reverse it: x and y must ascend, and the bottom level must come first",
                ));
            }
            let mut offsets =
                values.iter().zip(grid.coordinates(location, axis)).map(|(a, b)| a - b);
            if starts_with(expected)
                && !is_depth
                && offsets.any(|offset| offset.abs() > 0.01 * grid.spacing(axis))
            {
                warning = Some(origin.describe(format!(
                    "has another `{name}` than the grid's {}; its values are taken as they are",
                    location.dimension(axis),
                )));
            }
        }
        Ok(warning)
    }

    pub fn encoding(&self, origin: &FileVariable) -> Result<Encoding> {
        let variable = self.variable(origin)?;
        let default_fill = match variable.vartype() {
            NcVariableType::Float(_) => Some(9.969_209_968_386_869e36),
            NcVariableType::Int(IntType::I16) => Some(-32_767.0),
            NcVariableType::Int(IntType::U16) => Some(u16::MAX.into()),
            NcVariableType::Int(IntType::I32) => Some(-2_147_483_647.0),
            NcVariableType::Int(IntType::U32) => Some(u32::MAX.into()),
            NcVariableType::Int(IntType::I64) => Some(i64::MIN as f64),
            NcVariableType::Int(IntType::U64) => Some(u64::MAX as f64),
            _ => None,
        };
        Encoding::new(
            origin,
            |name| variable.attribute_value(name)?.ok().map(numbers),
            default_fill,
        )
    }

    pub fn read(&self, origin: &FileVariable, extents: Extents) -> Result<Vec<f64>> {
        let record = self.record.map(|record| record..record + 1);
        let extents: Vec<_> = record.into_iter().chain(extents).collect();
        self.variable(origin)?.get_values(extents).map_err(|error| origin.unreadable(error))
    }
}
