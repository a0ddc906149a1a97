//! Pictures of output files, and charts of what other commands measure.
//!
//! A [`Request`] and a [`Field`] make a [`Selection`], which says what becomes of each axis. Its
//! values are drawn as [`marks`] or [`particles`] within a [`Figure`], once for each frame.

mod axis;
mod backdrop;
mod budget;
mod chart;
mod colours;
mod dataset;
mod extremes;
mod field;
mod figure;
mod image;
mod labels;
mod marks;
mod particles;
mod picture_file;
mod reduction;
mod scale;
mod selection;
mod trajectories;

use std::path::{Path, PathBuf};

pub(crate) use axis::Direction;
use backdrop::Backdrop;
use budget::Budget;
pub(crate) use chart::{Chart, Curve, Spacing, charts_as_svg};
use dataset::Dataset;
use extremes::Extremes;
use field::Field;
use figure::Figure;
use particles::Particles;
use picture_file::PictureFile;
pub(crate) use selection::Request;
use selection::Selection;
use trajectories::Trajectories;

use crate::error::Result;

pub(crate) struct Drawn {
    pub path: PathBuf,
    /// What the picture shows, and the extremes of its values.
    pub summary: String,
}

pub(crate) fn draw(file: &Path, request: &Request) -> Result<Drawn> {
    if let Some(budget) = Budget::find(&Dataset::find(file)?, request.field.as_deref())? {
        return budget.draw(request);
    }
    let field = Field::describe(file, request.field.as_deref())?;
    let frames = Selection::frames(&field, request)?;
    let picture = PictureFile::choose(&field, request)?;
    let mut extremes = Extremes::default();
    if let Some(count) = field.particles {
        let under =
            request.over.as_ref().map(|(path, name)| backdrop::describe(path, name.as_deref()));
        let under = under.transpose()?;
        let time = field.axes[0].points[frames[0].record()];
        let plane = under.as_ref().map(|under| backdrop::plane(under, request, time));
        let file = Trajectories::new(&field, count, plane.transpose()?)?;
        // Over a field the tracks are coloured too, from their start.
        let first = if under.is_some() { 0 } else { frames[0].record() };
        file.scan(&field.name, first..frames[0].record() + frames.len(), &mut extremes)?;
        let axes = [&file.axes[0], &file.axes[1]];
        let mut figure = Figure::new(&field, &axes, extremes, request.range);
        let backdrop =
            under.as_ref().map(|under| Backdrop::new(under, request, &file, &frames, &mut figure));
        let mut particles = Particles::new(&file, &figure, backdrop.transpose()?)?;
        picture.write(&figure, &frames, |frame| particles.draw(frame.record()))?;
    } else {
        // Only the first frame is kept. The rest are read twice, so that memory does not limit them.
        let mut kept = None;
        for frame in frames.iter().rev() {
            extremes.add(kept.insert(frame.read()?));
        }
        let axes = frames[0].drawn();
        let figure = Figure::new(&field, &axes, extremes, request.range);
        picture.write(&figure, &frames, |frame| {
            marks::draw(&figure, &axes, &kept.take().map_or_else(|| frame.read(), Ok)?)
        })?;
    }
    Ok(Drawn { path: picture.path, summary: labels::summary(&frames, extremes) })
}
