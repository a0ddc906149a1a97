//! A field on a grid, under the tracks of particles.

use std::path::Path;

use super::axis::Direction;
use super::colours::ColourMap;
use super::extremes::Extremes;
use super::field::Field;
use super::figure::Figure;
use super::image::Image;
use super::marks;
use super::selection::{Request, Selection};
use super::trajectories::Trajectories;
use crate::error::{Error, Result};

pub(super) fn describe(path: &Path, name: Option<&str>) -> Result<Field> {
    let field = Field::describe(path, name)?;
    match field.particles {
        Some(_) => Err(Error::input(format!(
            "--over needs a field on a grid, but {} holds particles",
            path.display()
        ))),
        None => Ok(field),
    }
}

/// The field's record that is nearest to `time`, with the request's slices and means.
fn select<'a>(field: &'a Field, request: &Request, time: f64) -> Result<Selection<'a>> {
    let request = Request {
        slices: request.slices.clone(),
        means: request.means.clone(),
        time: field.position(Direction::Time).map(|_| time),
        ..Request::default()
    };
    Ok(Selection::frames(field, &request)?.remove(0))
}

/// The two directions in space along which the field is drawn.
pub(super) fn plane(field: &Field, request: &Request, time: f64) -> Result<[Direction; 2]> {
    match select(field, request, time)?.drawn()[..] {
        [across, up] => Ok([across.direction, up.direction]),
        _ => Err(Error::input(format!(
            "`{}` is no map or section, so it cannot lie under tracks",
            field.name
        ))
        .help("--slice and --mean apply to the field that is under them")),
    }
}

pub(super) struct Backdrop<'a> {
    /// The nearest record to each of the frames, which begin with the particles' record `first`.
    frames: Vec<Selection<'a>>,
    first: usize,
    colours: ColourMap,
}

impl<'a> Backdrop<'a> {
    /// Adds its colour bar to the `figure`. The request's slices and means apply to it.
    pub fn new(
        field: &'a Field,
        request: &Request,
        particles: &Trajectories,
        of_particles: &[Selection],
        figure: &mut Figure,
    ) -> Result<Self> {
        let (mut frames, mut extremes) = (Vec::new(), Extremes::default());
        for frame in of_particles {
            let time = particles.field.axes[0].points[frame.record()];
            let selection = select(field, request, time)?;
            check_axes(&selection, particles)?;
            extremes.add(&selection.read()?);
            frames.push(selection);
        }
        let colours = figure.underlay(field, extremes);
        Ok(Self { frames, first: of_particles[0].record(), colours })
    }

    /// The figure's frame, at one of the particles' records.
    pub fn draw(&self, figure: &Figure, record: usize) -> Result<Image> {
        let frame = &self.frames[record - self.first];
        Ok(marks::cells(figure, self.colours, &frame.drawn(), &frame.read()?))
    }
}

/// The field must lie in the same box as the tracks.
fn check_axes(selection: &Selection, particles: &Trajectories) -> Result<()> {
    let (drawn, name) = (selection.drawn(), &selection.field.name);
    for (own, of_box) in drawn.iter().zip(&particles.axes) {
        let ([low, high], [least, most]) = (of_box.span(), own.span());
        let slack = (most - least) / own.len() as f64;
        if (least - low).abs().max((most - high).abs()) > slack {
            let axis = own.direction.name();
            return Err(Error::input(format!("`{name}` and the particles span different {axis}")));
        }
    }
    Ok(())
}
