//! Pictures of output files, and charts of what other commands measure.
//!
//! A [`Request`] and a [`Field`] make a [`Selection`], which says what becomes of each axis. Its
//! values are drawn by a [`Figure`], once for each frame. [`particles`] draws trajectories.

mod axis;
mod canvas;
mod chart;
mod colours;
mod field;
mod figure;
mod labels;
mod particles;
mod picture_file;
mod reduction;
mod scale;
mod selection;
mod source;

use std::path::{Path, PathBuf};

pub(crate) use axis::Direction;
pub(crate) use chart::{Chart, Curve, Spacing, charts_as_svg};
use field::Field;
use figure::Figure;
use picture_file::PictureFile;
use scale::Extremes;
use selection::Selection;
use source::Source;

use crate::error::Result;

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
}

pub(crate) struct Drawn {
    pub path: PathBuf,
    /// What the picture shows, and the extremes of its values.
    pub summary: String,
}

/// Draws the picture that `halocline plot FILE` would, and gives its path.
pub(crate) fn draw_default(file: &Path) -> Result<PathBuf> {
    draw(file, &Request::default()).map(|drawn| drawn.path)
}

pub(crate) fn draw(file: &Path, request: &Request) -> Result<Drawn> {
    let source = Source::find(file)?;
    let field = Field::describe(&source, request.field.as_deref())?;
    if let Some(count) = field.particles {
        return particles::draw(&field, count, request);
    }
    let selection = Selection::new(&field, request)?;
    let picture = PictureFile::choose(&field, request)?;

    let frames = if request.animate { selection.at_each_record() } else { vec![selection] };
    // Only the first frame is kept. The rest are read twice, so that memory does not limit them.
    let first = reduction::read(&frames[0])?;
    let mut extremes = Extremes::default().with(&first);
    for frame in &frames[1..] {
        extremes = extremes.with(&reduction::read(frame)?);
    }
    let figure = Figure::new(&frames[0], extremes, request.range);
    let first = figure.draw(&first, &labels::place(&frames[0]));
    let rest = (frames[1..].iter())
        .map(|frame| Ok(figure.draw(&reduction::read(frame)?, &labels::place(frame))));
    picture.write_frames(first, rest)?;
    Ok(Drawn { path: picture.path, summary: labels::summary(&frames, extremes) })
}
