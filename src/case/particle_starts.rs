//! Reads how a set of particles starts: from lists, formulas or a file.

use std::path::PathBuf;

use super::document::Node;
use super::names::Names;
use super::values::Section;
use crate::error::Result;
use crate::formula::{Formula, is_name};
use crate::grid::AXIS_NAMES;
use crate::human;
use crate::input::read_columns;
use crate::model::Start;
use crate::units::seconds_in;

const MOST_PARTICLES: u64 = 1 << 24;
/// The key, the column and the variable that hold each particle's time of release.
pub(super) const RELEASE: &str = "release";

pub(super) struct Starts {
    pub count: usize,
    /// How each of the set's variables starts.
    pub starts: Vec<Start>,
    pub release: Option<Start>,
    pub file: Option<PathBuf>,
}

impl Starts {
    /// `given` has each variable's name, and its start if the case gives one. The file has the rest.
    pub fn read(
        section: &Section,
        given: &[(&str, Option<&Node>)],
        names: &Names,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        let (variables, mut given) = (given.len(), given.to_vec());
        let release = release_source(section, &given, names)?;
        given.extend(release);
        let mut starts = from_file(section, &given, variables, warnings)?;
        if let (Some((column, None)), Some(None)) = (release, starts.last()) {
            if let Some(node) = section.get(RELEASE) {
                return Err(
                    node.error(format!("`{column}` is neither a parameter nor in the file"))
                );
            }
            given.pop();
        }
        for (start, list) in starts.iter_mut().zip(given.iter().map(|given| given.1)) {
            if let Some(node) = list.filter(|node| node.is_list()) {
                let values = node.list()?.iter().map(|item| item.number(&names.numbers));
                *start = Some(Start::Values(values.collect::<Result<_>>()?, node.span.clone()));
            }
        }
        let stated =
            section.optional("count", |node| node.whole(&names.numbers, 1, MOST_PARTICLES))?;
        let count = agreed_count(stated, &starts)?;
        let mut all = Vec::new();
        for (variable, (start, (name, node))) in starts.into_iter().zip(&given).enumerate() {
            let is_position = variable < AXIS_NAMES.len();
            let scope = names.for_particle_start(count.unwrap_or(1), is_position);
            all.push(match (start, node) {
                (Some(start), _) => start,
                (None, Some(node)) => {
                    let formula = node.formula(&scope)?;
                    if is_position && count.is_none() && formula.expression.constant().is_none() {
                        return Err(section.lacks("`count`"));
                    }
                    Start::Formula(formula)
                }
                (None, None) if is_position => {
                    return Err(section.lacks(&format!("`{name}`, or a `file`")));
                }
                (None, None) => {
                    Start::Formula(Formula { expression: 0.0.into(), span: section.span().clone() })
                }
            });
        }
        let file = section.optional("file", Node::path)?;
        let release = (all.len() > variables).then(|| all.remove(variables));
        Ok(Self { count: count.unwrap_or(1), starts: all, release, file })
    }
}

/// The times of release as the case gives them, or else the column of its file to look for.
fn release_source<'a>(
    section: &Section<'a>,
    given: &[(&str, Option<&Node>)],
    names: &Names,
) -> Result<Option<(&'a str, Option<&'a Node>)>> {
    let (is_state, has_file) =
        (given.iter().any(|given| given.0 == RELEASE), section.get("file").is_some());
    let Some(node) = section.get(RELEASE) else {
        return Ok((has_file && !is_state).then_some((RELEASE, None)));
    };
    if is_state || section.get("define").is_some_and(|own| own.get(RELEASE).is_some()) {
        return Err(node.error("these times are written as `release`, but the set has that name"));
    }
    let scope = names.for_particle_start(1, false);
    let column = node.text().ok().filter(|text| is_name(text) && scope.name(text).is_err());
    Ok(Some(column.filter(|_| has_file).map_or((RELEASE, Some(node)), |column| (column, None))))
}

/// The first `variables` are those of the position and the state.
fn from_file(
    section: &Section,
    given: &[(&str, Option<&Node>)],
    variables: usize,
    warnings: &mut Vec<String>,
) -> Result<Vec<Option<Start>>> {
    let Some(file) = section.get("file") else { return Ok(given.iter().map(|_| None).collect()) };
    let (position, state) = given.split_at(AXIS_NAMES.len());
    let [required, optional] = [position, state].map(|variables| {
        variables.iter().filter(|given| given.1.is_none()).map(|given| given.0).collect::<Vec<_>>()
    });
    if required.is_empty() {
        return Err(
            file.error("the case gives x, y and z itself, so no position is read from this file")
        );
    }
    let path = file.path()?;
    let mut read =
        read_columns(&path, &required, &optional).map_err(|error| error.at(&file.span))?;
    warnings.append(&mut read.warnings);
    let absent = optional.iter().zip(&read.values[required.len()..]).filter(|it| it.1.is_none());
    let absent = absent.filter(|it| given[..variables].iter().any(|given| given.0 == *it.0));
    let path = path.display();
    warnings.extend(absent.map(|(name, _)| {
        format!("{path} has no `{name}`, which therefore starts at 0; give it an `initial`")
    }));
    if let ([(name, None)], Some(Some(times)), Some(unit)) =
        (&given[variables..], read.values.last_mut(), read.units.last())
    {
        let seconds = if unit.is_empty() { Some(1.0) } else { seconds_in(unit) };
        let seconds = seconds.ok_or_else(|| {
            file.error(format!("{path} has `{name}` in `{unit}`"))
                .help("give times of release in s, min, hours or days, on the run's clock")
        })?;
        times.iter_mut().for_each(|time| *time *= seconds);
    }
    let mut columns = read.values.into_iter();
    let start = |(_, node): &(_, Option<&Node>)| match node {
        Some(_) => None,
        None => Some(Start::Values(columns.next()??, file.span.clone())),
    };
    Ok(given.iter().map(start).collect())
}

fn agreed_count(stated: Option<u64>, starts: &[Option<Start>]) -> Result<Option<usize>> {
    let mut count = stated.map(|count| count as usize);
    for start in starts {
        let Some(Start::Values(values, span)) = start else { continue };
        let (found, expected) = (values.len(), *count.get_or_insert(values.len()));
        if found != expected {
            return Err(span.error(format!("expected {expected} particles, but this has {found}")));
        }
        if !(1..=MOST_PARTICLES).contains(&(found as u64)) {
            let most = human::count(MOST_PARTICLES);
            return Err(span.error(format!("a set has 1 to {most} particles, not {found}")));
        }
    }
    Ok(count)
}
