//! Writes an output file that has no records yet: NetCDF-4, by the CF conventions.

use std::path::Path;

use chrono::DateTime;
use netcdf::{FileMut, Options};
use sha2::{Digest, Sha256};

use super::failure::Outcome;
use super::space;
use super::trajectories::define_trajectories;
use super::variables::{LEAST_CHUNK_VALUES, add_variable, label_coordinate, put_all};
use crate::case::{Output, Plan};
use crate::formula::{Kind, Variable};
use crate::grid::{AXIS_NAMES, Location, X, Y, Z};
use crate::human;
use crate::model::{OutputVariable, Quantity, Role, Selection, Wavenumbers};
use crate::real::Precision;

/// Raised when a reader of the earlier layout would misread the new one.
const FORMAT_VERSION: i32 = 1;
/// What the name of a parameter's attribute starts with.
pub(super) const PARAMETER: &str = "parameter_";
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// How a file's numbers were computed.
#[derive(Clone, Debug)]
pub(crate) struct Provenance {
    pub backend: &'static str,
    /// The processor or GPU of rank 0.
    pub hardware: String,
    /// Another count of ranks gives other round-off, and so in time another flow.
    pub ranks: usize,
    pub precision: Precision,
}

/// The dimensions, variables and attributes of an output's file.
#[derive(Clone, Copy)]
pub(super) struct FileLayout<'a> {
    pub plan: &'a Plan,
    pub output: &'a Output,
    pub provenance: &'a Provenance,
    pub changes: &'a [String],
}

/// A hash that two outputs share only if the records of one can follow those of the other.
pub(crate) fn layout_id(plan: &Plan, output: &Output) -> i32 {
    let mut text =
        format!("{} {} {}", output.precision, output.compress, plan.epoch.as_deref().unwrap_or(""));
    if output.is_time_mean {
        text += &format!(" mean {} {}", output.interval.length(), output.window.unwrap_or(0.0));
    }
    for variable in output.output_variables(&plan.model) {
        text += &format!(" {}", variable.quantity.name);
        for (axis, range) in variable.ranges(&plan.model.grid).iter().enumerate() {
            let (on_face, is_mean) =
                (variable.quantity.points[axis], variable.is_reduced_along(axis));
            text += &format!(" {on_face} {is_mean} {} {}", range.start(), range.end());
            match variable.selections[axis] {
                Selection::Whole | Selection::Slice(_) | Selection::Mean => {}
                other => text += &format!(" {other:?}"),
            }
        }
    }
    short_hash(&text)
}

pub(super) fn short_hash(text: &str) -> i32 {
    let digest = Sha256::digest(text);
    i32::from_le_bytes(std::array::from_fn(|byte| digest[byte]))
}

impl FileLayout<'_> {
    /// Creates the file. A checkpoint will know it by its `id`.
    pub fn write(&self, path: &Path, id: i32) -> Outcome {
        hdf5::silence_errors(true);
        let (model, set) = (&self.plan.model, self.output.particles(&self.plan.model));
        let particles = set.map_or(0, |set| set.count);
        let coordinates = 16 * model.grid.size.iter().sum::<usize>() + 4 * particles;
        let bytes = coordinates
            + self.plan.text.len()
            + 4096 * self.variables().len()
            + 256 * self.plan.parameters.len();
        space::check_room(path, bytes as u64)?;
        // NetCDF rewrites some relative paths.
        let mut file = netcdf::create_with(std::path::absolute(path)?, Options::NETCDF4)?;
        for (name, value) in [("Conventions", "CF-1.8"), ("title", &self.plan.title)] {
            file.add_attribute(name, value)?;
        }
        for (name, value) in self.attributes_of_run() {
            file.add_attribute(name, value)?;
        }
        for (name, value) in self.parameters() {
            file.add_attribute(&name, value)?;
        }
        file.add_attribute("format_version", FORMAT_VERSION)?;
        file.add_attribute("file_id", id)?;
        self.define_time(&mut file)?;
        if let Some(set) = set {
            define_trajectories(&mut file, self.output, model, set)?;
        } else {
            [X, Y, Z].into_iter().try_for_each(|axis| self.define_axis(&mut file, axis))?;
            self.variables().iter().try_for_each(|it| self.define_variable(&mut file, it))?;
        }
        Ok(file.close()?)
    }

    /// The global attributes that a resumed run may change.
    pub fn attributes_of_run(&self) -> [(&'static str, String); 7] {
        [
            ("source", format!("Halocline {VERSION}")),
            ("halocline_version", VERSION.into()),
            ("history", [&["started by halocline".into()], self.changes].concat().join("\n")),
            ("backend", self.provenance.backend.into()),
            ("hardware", human::on_ranks(self.provenance.ranks, &self.provenance.hardware)),
            ("precision", self.provenance.precision.to_string()),
            ("case", self.plan.text.clone()),
        ]
    }

    /// The global attributes that hold the parameters' values.
    pub fn parameters(&self) -> Vec<(String, f64)> {
        self.plan
            .parameters
            .iter()
            .map(|(name, value)| (format!("{PARAMETER}{name}"), *value))
            .collect()
    }

    fn variables(&self) -> &[OutputVariable] {
        self.output.output_variables(&self.plan.model)
    }

    fn define_time(&self, file: &mut FileMut) -> netcdf::Result<()> {
        file.add_unlimited_dimension("time")?;
        let mut time = file.add_variable::<f64>("time", &["time"])?;
        time.set_chunking(&[LEAST_CHUNK_VALUES])?;
        put_all(&mut time, &[("long_name", "time"), ("axis", "T")])?;
        if let Some(epoch) = &self.plan.epoch {
            time.put_attribute("standard_name", "time")?;
            time.put_attribute("units", format!("seconds since {}", in_utc(epoch)))?;
            time.put_attribute("calendar", "proleptic_gregorian")?;
        } else {
            time.put_attribute("units", "s")?;
        }
        if self.output.is_time_mean {
            time.put_attribute("bounds", "time_bounds")?;
            file.add_dimension("time_ends", 2)?;
            file.add_variable::<f64>("time_bounds", &["time", "time_ends"])?
                .set_chunking(&[LEAST_CHUNK_VALUES / 2, 2])?;
        }
        Ok(())
    }

    fn define_wavenumbers(&self, file: &mut FileMut) -> netcdf::Result<()> {
        let bins = Wavenumbers::new(&self.plan.model.grid, self.variables()[0].selections);
        file.add_dimension(Wavenumbers::NAME, bins.count())?;
        let mut variable = file.add_variable::<f64>(Wavenumbers::NAME, &[Wavenumbers::NAME])?;
        put_all(&mut variable, &[("long_name", "angular wavenumber"), ("units", "rad m-1")])?;
        variable
            .put_values(&Vec::from_iter((0..bins.count()).map(|bin| bin as f64 * bins.width)), ..)
    }

    /// An axis that is sliced or reduced keeps a scalar coordinate.
    fn define_axis(&self, file: &mut FileMut, axis: usize) -> netcdf::Result<()> {
        let (grid, first) = (&self.plan.model.grid, &self.variables()[0]);
        let (selection, is_kept) = (first.selections[axis], first.keeps(axis));
        if selection == Selection::Spectrum {
            return if is_kept { self.define_wavenumbers(file) } else { Ok(()) };
        }
        for (location, points) in [(Location::Center, "centres"), (Location::Face(axis), "faces")] {
            let (name, all) = (location.dimension(axis), grid.coordinates(location, axis));
            let mut long_name = format!("{} of cell {points}", AXIS_NAMES[axis]);
            let is_used = self.variables().iter().any(|it| coordinate(it, axis) == name);
            let values = match selection {
                _ if is_kept => {
                    let kept: Vec<f64> = all.into_iter().step_by(first.stride(axis)).collect();
                    file.add_dimension(name, kept.len()).map(|_| kept)?
                }
                _ if !is_used => continue,
                Selection::Slice(place) => vec![all[grid.nearest(location.stagger(), axis, place)]],
                _ => {
                    long_name = format!("the middle of {}", AXIS_NAMES[axis]);
                    vec![grid.bounds[axis][0] + grid.length(axis) / 2.0]
                }
            };
            let dimensions = if is_kept { &[name][..] } else { &[] };
            let mut variable = file.add_variable::<f64>(name, dimensions)?;
            label_coordinate(&mut variable, axis, &long_name)?;
            // xgcm takes these for the axes of a staggered grid.
            if is_kept {
                variable.put_attribute("axis", AXIS_NAMES[axis].to_uppercase())?;
                if location != Location::Center && selection == Selection::Whole {
                    variable.put_attribute("c_grid_axis_shift", -0.5)?;
                }
            }
            variable.put_values(&values, ..)?;
        }
        Ok(())
    }

    fn define_variable(&self, file: &mut FileMut, variable: &OutputVariable) -> netcdf::Result<()> {
        let (model, quantity) = (&self.plan.model, &variable.quantity);
        let (kept, mut dropped): (Vec<usize>, Vec<usize>) =
            [Z, Y, X].into_iter().partition(|axis| variable.keeps(*axis));
        dropped.retain(|axis| variable.selections[*axis] != Selection::Spectrum);
        let names =
            |axes: &[usize]| Vec::from_iter(axes.iter().map(|axis| coordinate(variable, *axis)));
        let mut stored =
            add_variable(file, self.output, &model.grid, variable, &kept, &names(&kept))?;
        let (methods, (long_name, units)) = (cell_methods(variable), labels(variable));
        let (formula, background) = match quantity.formula.expression.kind() {
            _ if variable.role != Role::Plain => (None, None),
            Kind::Variable(Variable::Field(field))
                if model.fields[*field].name == quantity.name =>
            {
                (None, model.fields[*field].background.as_ref())
            }
            _ => (Some(quantity.formula.span.text()), None),
        };
        let coordinates = names(&dropped).join(" ");
        let attributes = [
            ("long_name", Some(&*long_name)),
            ("units", units.as_deref()),
            ("budget", if let Role::Term(of) = &variable.role { Some(of) } else { None }),
            ("cell_methods", Some(&methods)),
            ("coordinates", Some(&*coordinates).filter(|names| !names.is_empty())),
            ("formula", formula),
            ("background", background.map(|background| background.span.text())),
            ("comment", background.map(|_| "the departure from the background")),
        ];
        let mut given = attributes.into_iter().filter_map(|(name, value)| Some((name, value?)));
        given.try_for_each(|(name, value)| stored.put_attribute(name, value).map(drop))
    }
}

/// How a variable has been reduced, in the words of the CF conventions.
fn cell_methods(variable: &OutputVariable) -> String {
    let words = [
        (Selection::Mean, "mean"),
        (Selection::Sum, "sum"),
        (Selection::Max, "maximum"),
        (Selection::Min, "minimum"),
    ];
    let in_space = words.into_iter().filter(|it| variable.selections.contains(&it.0)).map(
        |(selection, word)| {
            let axes = [X, Y, Z].into_iter().filter(|axis| variable.selections[*axis] == selection);
            format!(
                "{}{word} ",
                axes.map(|axis| format!("{}: ", AXIS_NAMES[axis])).collect::<String>()
            )
        },
    );
    in_space.collect::<String>() + if variable.is_time_mean { "time: mean" } else { "time: point" }
}

/// The long name and the units, which an integral or a spectrum changes.
fn labels(variable: &OutputVariable) -> (String, Option<String>) {
    let Quantity { name, long_name, units, .. } = &variable.quantity;
    let (long_name, units) = (long_name.as_ref().unwrap_or(name), units.as_ref());
    if variable.is_spectrum() {
        return (
            format!("power spectral density of {long_name}"),
            units.map(|own| format!("({own})2 m rad-1")),
        );
    }
    let integrals = variable.selections.iter().filter(|it| **it == Selection::Sum).count();
    (long_name.clone(), units.map(|own| format!("{own}{}", ["", " m", " m2", " m3"][integrals])))
}

/// Readers of CF dates disagree about a time zone, and some ignore it, so none is written.
fn in_utc(epoch: &str) -> String {
    DateTime::parse_from_str(epoch, "%F %T%.f %:z")
        .map_or(epoch.into(), |zoned| zoned.naive_utc().to_string())
}

/// The name of a variable's coordinate along `axis`. Means over faces and over centres share one.
fn coordinate(variable: &OutputVariable, axis: usize) -> &'static str {
    if variable.selections[axis] == Selection::Spectrum {
        Wavenumbers::NAME
    } else if variable.is_reduced_along(axis) {
        AXIS_NAMES[axis]
    } else {
        Location::along(variable.quantity.points, axis).dimension(axis)
    }
}
