//! The words on a picture.

use super::axis::Direction;
use super::extremes::Extremes;
use super::field::Field;
use super::reduction::Treatment;
use super::selection::Selection;
use crate::human;

pub(super) fn title(field: &Field, extremes: Extremes) -> String {
    let case = field.case_title.as_ref().map(|title| format!("{title}: ")).unwrap_or_default();
    let departure = if field.has_background { ", less its background" } else { "" };
    let remark = match extremes.whole {
        None => " (no finite values)".to_owned(),
        Some([least, most]) if least == most => format!(" (uniform, at {})", human::number(least)),
        Some(_) => String::new(),
    };
    format!("{case}{}{departure}{remark}", field.long_name)
}

/// Where and when the values lie. The time is last, so that an animation's text holds still.
pub(super) fn place(selection: &Selection) -> String {
    let parts: Vec<String> = in_space(selection).into_iter().chain(in_time(selection)).collect();
    parts.join(", ").replace(" -", " −")
}

/// A line for the terminal: what was drawn, where and when, and the extremes of its values.
pub(super) fn summary(frames: &[Selection], extremes: Extremes) -> String {
    let field = frames[0].field;
    let mut parts = [vec![field.name.clone()], in_space(&frames[0])].concat();
    parts.extend(match frames {
        [only] => in_time(only),
        _ => Some(format!("{} frames", frames.len())),
    });
    let units = field.units.as_ref().map(|units| format!(" {units}")).unwrap_or_default();
    let values = match extremes.whole.map(|extremes| extremes.map(human::number)) {
        Some([least, most]) => format!("from {least} to {most}{units}"),
        None => "no finite values".to_owned(),
    };
    format!("{}: {values}", parts.join(", "))
}

fn in_space(selection: &Selection) -> Vec<String> {
    let (mut slices, mut means) = (selection.field.slices.clone(), selection.field.means.clone());
    for (axis, treatment) in selection.axes() {
        match treatment {
            Treatment::At(point) if axis.len() > 1 => {
                slices.push((axis.direction, axis.points[point]))
            }
            Treatment::Mean => means.push(axis.direction),
            _ => {}
        }
    }
    let reductions = [&[("mean", means)], &selection.field.reductions[..]].concat();
    // A reduced axis has a scalar coordinate too.
    slices.retain(|slice| !reductions.iter().any(|it| it.1.contains(&slice.0)));
    let slice = |direction: Direction| {
        let (_, position) = slices.iter().find(|slice| slice.0 == direction)?;
        Some(format!("{} = {}", direction.name(), human::length(*position)))
    };
    let mut parts: Vec<String> = Direction::SPACE.into_iter().filter_map(slice).collect();
    parts.extend(selection.field.particles.map(|count| match count {
        1 => "1 particle".to_owned(),
        _ => format!("{} particles", human::count(count as u64)),
    }));
    for (method, axes) in reductions {
        let axes = Direction::SPACE.into_iter().filter(|direction| axes.contains(direction));
        match axes.map(Direction::name).collect::<Vec<_>>().as_slice() {
            [] => {}
            [only] => parts.push(format!("{method} over {only}")),
            [others @ .., last] => {
                parts.push(format!("{method} over {} and {last}", others.join(", ")))
            }
        }
    }
    parts
}

fn in_time(selection: &Selection) -> Option<String> {
    let field = selection.field;
    let (records, treatment) =
        selection.axes().find(|(axis, _)| axis.direction == Direction::Time)?;
    let Treatment::At(record) = treatment else {
        return field.means.contains(&Direction::Time).then(|| "time-averaged".to_owned());
    };
    let when = match field.windows.get(record).filter(|[start, end]| start < end) {
        Some(window) => format!("averaged from {}", window.map(human::duration).join(" to ")),
        None => format!("t = {}", human::duration(records.points[record])),
    };
    Some(when + &field.epoch.as_ref().map(|epoch| format!(" since {epoch}")).unwrap_or_default())
}
