//! Which axis a dimension of a NetCDF variable is, and which variable holds its positions.

use netcdf::Variable;

use super::arrangement::{Dimension, TIME, axis_name};
use super::netcdf_attributes::{keyword, text_attribute};
use super::netcdf_file::NetCdfFile;
use super::unit::Unit;
use crate::error::Result;
use crate::grid::{X, Y, Z};

/// How a dimension's name may start, and the axis that it then is. The first that fits counts.
const NAME_PREFIXES: [(&[&str], usize); 4] = [
    (&["time", "ocean_time", "valid_time", "year"], TIME),
    (&["x", "nx", "lon", "zonal"], X),
    (&["y", "ny", "lat", "meridional", "eta_"], Y),
    (&["z", "nz", "depth", "height", "lev", "nav_lev"], Z),
];

const STANDARD_NAMES: [(&[&str], usize); 4] = [
    (&["time"], TIME),
    (&["longitude", "grid_longitude", "projection_x_coordinate"], X),
    (&["latitude", "grid_latitude", "projection_y_coordinate"], Y),
    (&["depth", "height", "altitude", "sea_water_pressure"], Z),
];

fn axis_of_name(name: &str) -> Option<usize> {
    let name = name.to_lowercase();
    let fits = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    let found = NAME_PREFIXES.iter().find(|(prefixes, _)| fits(prefixes));
    found.map(|(_, axis)| *axis).or((name == "t").then_some(TIME))
}

/// The attributes of a coordinate that tell an axis, each with that axis.
fn signs_in_attributes(coordinate: &Variable) -> Vec<(&'static str, usize)> {
    let text = |name| keyword(coordinate, name);
    let standard =
        STANDARD_NAMES.iter().find(|(names, _)| names.contains(&text("standard_name").as_str()));
    let by_unit = match Unit::parse(&text("units")) {
        Unit::DegreesEast => Some(X),
        Unit::DegreesNorth => Some(Y),
        Unit::Decibars => Some(Z),
        _ => None,
    };
    let signs = [
        ("`axis`", ["x", "y", "z", "t"].iter().position(|letter| *letter == text("axis"))),
        ("`standard_name`", standard.map(|(_, axis)| *axis)),
        ("`units`", by_unit),
        ("`positive`", ["up", "down"].contains(&text("positive").as_str()).then_some(Z)),
    ];
    signs.into_iter().filter_map(|(sign, axis)| Some((sign, axis?))).collect()
}

/// Whether a vertical coordinate grows downward, if its attributes or its name say.
fn is_downward(coordinate: &Variable, values: &[f64]) -> Option<bool> {
    let names = [coordinate.name().to_lowercase(), keyword(coordinate, "standard_name")];
    let is_called = |starts: &[&str]| {
        names.iter().any(|name| starts.iter().any(|start| name.starts_with(start)))
    };
    match keyword(coordinate, "positive").as_str() {
        "down" => Some(true),
        "up" => Some(false),
        _ if Unit::parse(&keyword(coordinate, "units")) == Unit::Decibars => Some(true),
        _ if is_called(&["depth", "sea_water_pressure"]) => {
            Some(values.iter().filter(|value| !value.is_nan()).sum::<f64>() >= 0.0)
        }
        _ => is_called(&["z", "height", "altitude"]).then_some(false),
    }
}

impl NetCdfFile {
    pub fn identify(
        &self,
        variable: &Variable,
        dimension: &netcdf::Dimension,
    ) -> Result<Dimension> {
        let (name, own) = (dimension.name(), self.coordinate_variable(dimension));
        let stated = own.as_ref().map(signs_in_attributes).unwrap_or_default();
        let by_name = axis_of_name(&name).map(|axis| ("name", axis));
        let signs: Vec<_> = by_name.iter().chain(&stated).collect();
        if let Some([(one, first), (other, second)]) =
            signs.windows(2).find(|pair| pair[0].1 != pair[1].1)
        {
            let (first, second) = (axis_name(*first), axis_name(*second));
            let complaint = format!(
                "has the dimension `{name}`, whose {one} says {first} and whose {other} says {second}"
            );
            let help = "rename the dimension, or correct the attribute";
            return Err(self.error(variable, complaint).help(help));
        }
        let mut axis = signs.first().map(|(_, axis)| *axis);
        // Levels are often just numbered, with their depths in another variable.
        let is_numbered = |own: &Variable| {
            let values = self.coordinate(own).map(|it| it.values).unwrap_or_default();
            stated.is_empty() && values.iter().all(|value| *value >= 0.0 && value.fract() == 0.0)
        };
        let holder = match (own, self.auxiliary(variable, &name, axis)) {
            (Some(own), Some((other, Z))) if is_numbered(&own) => {
                axis = Some(Z);
                Some(other)
            }
            (None, Some((other, its_axis))) => {
                axis = Some(its_axis);
                Some(other)
            }
            (own, _) => own,
        };
        let mut found = Dimension { name: Some(name), axis, ..Dimension::unnamed(dimension.len()) };
        if let Some(holder) = holder {
            let coordinate = self.coordinate(&holder)?;
            found.is_downward = is_downward(&holder, &coordinate.values);
            found.coordinate = Some(coordinate).filter(|it| it.values.iter().any(|v| !v.is_nan()));
        }
        Ok(found)
    }

    /// Another variable that gives the positions along a dimension of `variable`, with its axis. It is
    /// listed in `coordinates`, or else says that it is a position.
    fn auxiliary(
        &self,
        variable: &Variable,
        dimension: &str,
        axis: Option<usize>,
    ) -> Option<(Variable<'_>, usize)> {
        let listed = text_attribute(variable, "coordinates").unwrap_or_default();
        // Argo's calibrated values lie at its calibrated pressures.
        let adjusted = variable.name().ends_with("_ADJUSTED").then_some("PRES_ADJUSTED");
        let names = listed.split_whitespace().chain(adjusted);
        let listed = names.filter_map(|name| self.nearby(name)).map(|other| {
            let stated = signs_in_attributes(&other).first().map(|sign| sign.1);
            (stated.or(axis_of_name(&other.name())), other)
        });
        // A velocity or a flux may have a `positive` too.
        let others = self.file.variables().map(|other| {
            let stated =
                signs_in_attributes(&other).into_iter().find(|sign| sign.0 != "`positive`");
            let is_depth = other.name().eq_ignore_ascii_case("depth");
            (stated.map(|sign| sign.1).or(is_depth.then_some(Z)), other)
        });
        let mut found = listed.chain(others).filter_map(|(its_axis, other)| {
            let is_along = matches!(&self.long(&other)[..], [(only, _)] if only == dimension);
            let is_another = ![dimension, &variable.name()].contains(&other.name().as_str());
            let fits = |its_axis: &usize| axis.is_none_or(|axis| axis == *its_axis);
            Some((other, its_axis.filter(|it| is_along && is_another && fits(it))?))
        });
        // Stations have a time, a longitude and a latitude along one dimension, which is no axis.
        let first = found.next()?;
        (first.1 != TIME && found.all(|other| other.1 == first.1)).then_some(first)
    }
}
