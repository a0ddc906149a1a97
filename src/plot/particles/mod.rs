//! Pictures of trajectory files: a dot for each particle, over its track.

mod dots;
mod tracks;
mod view;

use std::ops::Range;

use dots::Dots;
use tracks::Tracks;
use view::View;

use super::field::Field;
use super::figure::Figure;
use super::picture_file::PictureFile;
use super::reduction::BLOCK_VALUES;
use super::scale::Extremes;
use super::selection::{self, Selection};
use super::{Drawn, Request, labels};
use crate::error::{Error, Result};

/// More tracks than this would hide each other.
const MOST_TRACKS: usize = 500;

/// A field that has `count` values, one for each particle, in each of its records.
#[derive(Clone, Copy)]
struct Particles<'a> {
    field: &'a Field<'a>,
    count: usize,
}

pub(super) fn draw(field: &Field, count: usize, request: &Request) -> Result<Drawn> {
    if !request.slices.is_empty() || !request.means.is_empty() {
        let flag = if request.slices.is_empty() { "--mean" } else { "--slice" };
        let path = field.source.path.display();
        return Err(Error::input(format!("{path} holds particles, and {flag} needs a grid"))
            .help("all the particles are drawn; choose with FIELD, --time and --range"));
    }
    let particles = Particles { field, count };
    let last = field.axes[0].len() - 1;
    let chosen = request.time.map_or(Ok(last), |time| selection::record(&field.axes[0], time))?;
    let records = if request.animate { 0..last + 1 } else { chosen..chosen + 1 };
    let picture = PictureFile::choose(field, request)?;
    let view = View::choose(particles)?;

    let mut extremes = Extremes::default();
    for (records, members) in particles.blocks(records.clone()) {
        let [values] = particles.read([&field.name], records, members)?;
        extremes = extremes.with(&values);
    }
    let mut figure = Figure::coloured(field, view.axes.each_ref(), extremes, request.range);
    let dots = Dots::new(particles, &view, &mut figure);
    let mut tracks = (count <= MOST_TRACKS).then(|| Tracks::new(particles, &view));
    let frames: Vec<Selection> =
        records.clone().map(|at| Selection::of_record(field, at)).collect();
    let mut draw_frame = |index: usize| {
        let record = records.start + index;
        if let Some(tracks) = &mut tracks {
            tracks.extend(&mut figure, record)?;
        }
        dots.draw(&figure, record, &labels::place(&frames[index]))
    };
    picture.write_frames(draw_frame(0)?, (1..frames.len()).map(draw_frame))?;
    Ok(Drawn { path: picture.path, summary: labels::summary(&frames, extremes) })
}

impl Particles<'_> {
    /// Ranges of records and of particles that are small enough to hold, in the file's order.
    fn blocks(self, records: Range<usize>) -> impl Iterator<Item = (Range<usize>, Range<usize>)> {
        let pieces = |whole: Range<usize>, length: usize| {
            whole.clone().step_by(length).map(move |start| start..whole.end.min(start + length))
        };
        pieces(records, (BLOCK_VALUES / self.count).max(1)).flat_map(move |records| {
            pieces(0..self.count, BLOCK_VALUES).map(move |members| (records.clone(), members))
        })
    }

    fn read<const N: usize>(
        self,
        names: [&str; N],
        records: Range<usize>,
        members: Range<usize>,
    ) -> Result<[Vec<f64>; N]> {
        let source = self.field.source;
        source.read(|file| {
            let mut all = [const { Vec::new() }; N];
            for (name, values) in names.into_iter().zip(&mut all) {
                let extents = [records.clone(), members.clone()];
                *values = source.values(&source.variable(file, name)?, extents.into())?;
            }
            Ok(all)
        })
    }
}
