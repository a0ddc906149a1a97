//! The terms of a budget as lines, with their sum and the tendency that they should add up to.

use plotters::prelude::*;

use super::axis::Direction;
use super::dataset::Dataset;
use super::extremes::Extremes;
use super::field::{Field, text};
use super::figure::Figure;
use super::marks::{self, Line};
use super::picture_file::PictureFile;
use super::selection::{Request, Selection};
use super::{Drawn, labels};
use crate::error::{Error, Result};

const TENDENCY: RGBColor = RGBColor(200, 200, 200);

pub(super) struct Budget {
    name: String,
    /// It stands for the whole budget in the picture's labels.
    tendency: Field,
    terms: Vec<Field>,
}

impl Budget {
    /// The budget that is `wanted`, as `X_budget`, or as `X` if no variable has that name. If nothing is
    /// named, a file that starts with a budget gives that.
    pub fn find(dataset: &Dataset, wanted: Option<&str>) -> Result<Option<Self>> {
        let variables: Vec<(String, Option<String>)> = dataset.read(|file| {
            let fields = file.variables().filter(|it| it.attribute("cell_methods").is_some());
            Ok(fields.map(|it| (it.name(), text(it.attribute("budget")))).collect())
        })?;
        let name = match wanted {
            Some(wanted) if variables.iter().any(|it| it.0 == wanted) => None,
            Some(wanted) => Some(wanted.strip_suffix("_budget").unwrap_or(wanted)),
            None => variables.first().and_then(|first| first.0.strip_suffix("_tendency")),
        };
        let Some(name) =
            name.filter(|name| variables.iter().any(|it| it.1.as_deref() == Some(name)))
        else {
            return Ok(None);
        };
        let describe = |name: &str| Field::describe(&dataset.path, Some(name));
        let terms = variables.iter().filter(|it| it.1.as_deref() == Some(name));
        let terms = terms.map(|term| describe(&term.0)).collect::<Result<_>>()?;
        Ok(Some(Self {
            name: name.into(),
            tendency: describe(&format!("{name}_tendency"))?,
            terms,
        }))
    }

    pub fn draw(&self, request: &Request) -> Result<Drawn> {
        let frames = self.frames(request)?;
        let whole = Field {
            name: format!("{}_budget", self.name),
            long_name: format!("the budget of {}", self.name),
            ..Field::describe(&self.tendency.dataset.path, Some(&self.tendency.name))?
        };
        let (picture, mut extremes) = (PictureFile::choose(&whole, request)?, Extremes::default());
        for frame in &frames {
            self.read(frame)?.iter().for_each(|line| extremes.add(line));
        }
        let axes = frames[0].drawn();
        let mut figure = Figure::new(&whole, &axes, extremes, request.range);
        let palette = colorous::CATEGORY10.into_iter().chain(colorous::SET2).cycle();
        let colours = [TENDENCY].into_iter().chain(palette.map(|it| RGBColor(it.r, it.g, it.b)));
        let names = [&self.tendency].into_iter().chain(&self.terms);
        let names =
            names.map(|it| it.name.trim_start_matches(&self.name).replace('_', " ").trim().into());
        figure.legend = names.zip(colours).chain([("sum of the terms".into(), BLACK)]).collect();
        picture.write(&figure, &frames, |frame| {
            let all = self.read(frame)?;
            let lines = all.iter().zip(&figure.legend).map(|(values, &(_, colour))| {
                let width = match colour {
                    TENDENCY => 24,
                    BLACK => 4,
                    _ => 7,
                };
                Line { values, colour, width }
            });
            marks::lines(&figure, axes[0], &lines.collect::<Vec<_>>(), false)
        })?;
        let frames: Vec<_> =
            frames.into_iter().map(|it| Selection { field: &whole, ..it }).collect();
        Ok(Drawn { path: picture.path, summary: labels::summary(&frames, extremes) })
    }

    /// Each frame has one axis. Of profiles in time, the last is drawn unless the request says otherwise.
    fn frames(&self, request: &Request) -> Result<Vec<Selection<'_>>> {
        let mut frames = Selection::frames(&self.tendency, request)?;
        let records = frames[0].drawn().into_iter().find(|axis| axis.direction == Direction::Time);
        if let (Some(records), Some(time), 2) =
            (records, self.tendency.position(Direction::Time), frames[0].drawn().len())
        {
            frames = vec![frames[0].with(time, records.len() - 1)];
        }
        match frames[0].drawn().len() {
            1 => Ok(frames),
            _ => {
                Err(Error::input(format!("the budget of `{}` is drawn along one axis", self.name))
                    .help("leave one, as with --mean x,y; or name one term to see it as a map"))
            }
        }
    }

    /// The tendency, each term, and their sum.
    fn read(&self, frame: &Selection) -> Result<Vec<Vec<f64>>> {
        let read = |field| Selection { field, treatments: frame.treatments.clone() }.read();
        let mut lines = [&self.tendency]
            .into_iter()
            .chain(&self.terms)
            .map(read)
            .collect::<Result<Vec<_>>>()?;
        let sum =
            (0..lines[0].len()).map(|at| lines[1..].iter().map(|term| term[at]).sum()).collect();
        lines.push(sum);
        Ok(lines)
    }
}
