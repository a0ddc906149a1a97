//! `halocline plot`.

use std::path::PathBuf;

use clap::Args;

use super::report;
use crate::error::{Error, Result, Span};
use crate::formula::{Scope, Syntax};
use crate::plot::{Direction, Request, draw};
use crate::units::seconds_in;

#[derive(Args)]
pub(super) struct Arguments {
    /// An output file, or a run's folder if it holds only one
    file: PathBuf,

    /// What to draw: a variable, or a budget as in tke_budget [default: the first tracer or definition, or else w; for particles, their first
    /// variable, or else z]
    field: Option<String>,

    /// Take the point nearest to a position, as in z=-10 or x="1 km" [default: the top level]
    #[arg(long = "slice", value_name = "AXIS=POSITION")]
    slices: Vec<String>,

    /// Average over axes, as in x,y
    #[arg(long = "mean", value_name = "AXES", value_delimiter = ',')]
    means: Vec<String>,

    /// Take the record nearest to a time, as in "5 days" [default: the last, or all for a section]
    #[arg(long, allow_hyphen_values = true, conflicts_with = "animate")]
    time: Option<String>,

    /// Write a GIF with a frame for each record
    #[arg(long)]
    animate: bool,

    /// The values at the ends of the colour bar, or of a line's axis
    #[arg(long, value_name = "LOW,HIGH", allow_hyphen_values = true)]
    range: Option<String>,

    /// Draw the tracks of particles in colour, over a field of another output
    #[arg(long, num_args = 1..=2, value_names = ["FILE", "FIELD"], action = clap::ArgAction::Set)]
    over: Vec<String>,

    /// The picture to write, or a folder for it [default: beside FILE, as in snapshots_b.png]
    #[arg(long, value_name = "PATH")]
    output: Option<PathBuf>,
}

pub(super) fn plot(arguments: &Arguments) -> Result<()> {
    let request = Request {
        field: arguments.field.clone(),
        slices: arguments.slices.iter().map(|text| slice(text)).collect::<Result<_>>()?,
        means: arguments.means.iter().map(|name| direction(name)).collect::<Result<_>>()?,
        time: arguments.time.as_deref().map(time).transpose()?,
        animate: arguments.animate,
        range: arguments.range.as_deref().map(range).transpose()?,
        output: arguments.output.clone(),
        over: arguments.over.first().map(|file| (file.into(), arguments.over.get(1).cloned())),
    };
    let drawn = draw(&arguments.file, &request)?;
    report::say(drawn.summary);
    report::say(format_args!("Wrote {}", drawn.path.display()));
    Ok(())
}

fn direction(name: &str) -> Result<Direction> {
    let name = name.trim();
    Direction::SPACE.into_iter().find(|direction| direction.name() == name).ok_or_else(|| {
        let time = if ["t", "time"].contains(&name) { "; --time chooses a record" } else { "" };
        Error::input(format!("`{name}` is not an axis in space"))
            .help(format!("expected x, y or z{time}"))
    })
}

fn slice(text: &str) -> Result<(Direction, f64)> {
    let (axis, position) = text.split_once('=').ok_or_else(|| {
        Error::input(format!("--slice takes AXIS=POSITION, not `{text}`"))
            .help("as in --slice z=-10")
    })?;
    let is_a_length = |unit: &str| seconds_in(unit).is_none();
    Ok((direction(axis)?, number("--slice", position, is_a_length, "z=-10 or x=\"1 km\"")?))
}

fn time(text: &str) -> Result<f64> {
    number("--time", text, |unit| seconds_in(unit).is_some(), "\"5 days\"")
}

fn range(text: &str) -> Result<[f64; 2]> {
    const EXAMPLE: &str = "-1e-3,1e-3";
    let malformed = || {
        Error::input(format!("--range takes LOW,HIGH with LOW below HIGH, not `{text}`"))
            .help(format!("as in --range {EXAMPLE}"))
    };
    let (low, high) = text.split_once(',').ok_or_else(malformed)?;
    let end = |text| number("--range", text, |_| true, EXAMPLE);
    Some([end(low)?, end(high)?]).filter(|[low, high]| low < high).ok_or_else(malformed)
}

/// A constant formula, all of whose units must `suit` the flag.
fn number(flag: &str, text: &str, suit: impl Fn(&str) -> bool, example: &str) -> Result<f64> {
    let refuse = |reason: &str| {
        Error::input(format!("{flag} cannot take `{text}`: {reason}"))
            .help(format!("as in {flag} {example}"))
    };
    let syntax =
        Syntax::parse(text, &Span::whole(flag, text)).map_err(|error| refuse(error.summary()))?;
    if let Some((unit, _)) = syntax.units().into_iter().find(|(unit, _)| !suit(unit)) {
        return Err(refuse(&format!("`{unit}` is the wrong kind of unit")));
    }
    let value = Scope::new(Vec::new(), false).resolve(&syntax).ok();
    let value = value.and_then(|expression| expression.constant());
    value.filter(|value| value.is_finite()).ok_or_else(|| refuse("it is not a finite number"))
}
