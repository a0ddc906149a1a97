//! Reads `[fields]`.

use super::document::{Entry, Node};
use super::names::Names;
use crate::error::Result;
use crate::formula::RandomKey;
use crate::model::{Field, FileVariable, Formula, Grid, Initial, Location, W, X, Y, Z};

const VELOCITY_LONG_NAMES: [&str; 3] = ["x velocity", "y velocity", "upward velocity"];

/// Every field, as yet without diffusion or buoyancy.
pub(super) fn read(
    entries: &[Entry],
    names: &Names,
    grid: &Grid,
    start: f64,
) -> Result<Vec<Field>> {
    let mut fields = Vec::new();
    for (index, name) in names.fields.iter().enumerate() {
        let mut field = Field {
            name: name.clone(),
            long_name: VELOCITY_LONG_NAMES.get(index).map(|name| (*name).to_owned()),
            units: (index <= W).then(|| "m s-1".to_owned()),
            initial: Initial::Zero,
            background: None,
            diffusivity: [0.0; 3],
            buoyancy: 0.0,
        };
        if let Some(entry) = entries.iter().find(|entry| entry.key == *name) {
            let title = format!("[fields.{name}]");
            let keys = ["initial", "background", "units", "long_name"];
            let section = entry.node.section(&title, &keys)?;
            let text = |node: &Node| node.text().map(String::from);
            field.long_name = section.optional("long_name", text)?.or(field.long_name);
            // The unit of a pure number is 1, which --set reads as a number.
            let units =
                |node: &Node| if node.span.text() == "1" { Ok("1".into()) } else { text(node) };
            field.units = section.optional("units", units)?.or(field.units);
            if let Some(node) = section.get("initial") {
                field.initial = initial(node, names, start)?;
            }
            if let Some(node) = section.get("background") {
                let background = node.formula(&names.for_background())?;
                if index == W && crosses_a_lid(&background, grid) {
                    return Err(
                        node.error("the background of `w` must vanish at the top and bottom")
                    );
                }
                field.background = Some(background);
            }
        }
        fields.push(field);
    }
    Ok(fields)
}

fn initial(node: &Node, names: &Names, start: f64) -> Result<Initial> {
    if !node.is_table() {
        return node.formula(&names.for_initial(start)).map(Initial::Formula);
    }
    let source = node.section("an initial file", &["file", "variable", "time"])?;
    let file = source.require("file")?;
    Ok(Initial::File(FileVariable {
        path: file.folder.join(file.text()?),
        variable: source.require("variable")?.text()?.to_owned(),
        time: source.optional("time", |time| time.number(&names.numbers))?,
        span: node.span.clone(),
    }))
}

/// Whether a vertical velocity is more than round-off on a lid, beside its value at some level.
fn crosses_a_lid(w: &Formula, grid: &Grid) -> bool {
    let extent = |axis| if w.expression.varies_along(axis) { grid.size[axis] as isize } else { 1 };
    let largest = |location, k: usize| {
        let row = |j| (0..extent(X), j, k);
        (0..extent(Y))
            .flat_map(|j| grid.sample(&w.expression, location, row(j), RandomKey::default()))
            .fold(0.0, |largest: f64, value| largest.max(value.abs()))
    };
    let nz = grid.size[Z];
    let on_lids = largest(Location::of(W), 0).max(largest(Location::of(W), nz));
    on_lids > 0.0 && (0..nz).all(|k| on_lids > 1e-9 * largest(Location::Center, k))
}
