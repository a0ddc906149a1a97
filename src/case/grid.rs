//! Reads `[grid]`.

use super::document::Node;
use super::names::Names;
use crate::error::Result;
use crate::formula::{RandomKey, Row};
use crate::grid::{Grid, Vertical, X, Y, Z};
use crate::lowering::Sampled;

const MOST_ALONG_AN_AXIS: u64 = 1 << 24;
/// Far past any memory, and small enough that no count of bytes overflows.
const MOST_CELLS: u128 = 1 << 46;

pub(super) fn read(node: &Node, names: &Names) -> Result<Grid> {
    let grid = node.section("[grid]", &["size", "x", "y", "z", "z_faces", "topology", "origin"])?;
    let size = size(grid.require("size")?, names)?;
    let bounded = grid.optional("topology", bounded)?.unwrap_or([false, false, true]);
    grid.at_most_one_of("z", "z_faces")?;
    let x = interval(grid.require("x")?, names, size[X])?;
    let y = interval(grid.require("y")?, names, size[Y])?;
    let vertical = match (grid.get("z"), grid.get("z_faces")) {
        (Some(z), _) => Vertical::Uniform(interval(z, names, size[Z])?),
        (_, Some(faces)) if !bounded[Z] => {
            return Err(faces
                .error("a periodic z cannot be stretched")
                .help("give its two ends as grid.z"));
        }
        (_, Some(faces)) => Vertical::Faces(z_faces(faces, names, size[Z])?),
        _ => return Err(grid.lacks("`z` or `z_faces`")),
    };
    Ok(Grid::new(size, bounded, x, y, vertical))
}

fn size(node: &Node, names: &Names) -> Result<[usize; 3]> {
    let mut size = [0; 3];
    for (count, item) in size.iter_mut().zip(node.array::<3>("[nx, ny, nz]")?) {
        *count = item.whole(&names.numbers, 1, MOST_ALONG_AN_AXIS)? as usize;
    }
    let cells: u128 = size.iter().map(|count| *count as u128).product();
    if cells > MOST_CELLS {
        return Err(node.error(format!("a grid of {cells} cells does not fit in any memory")));
    }
    Ok(size)
}

fn bounded(node: &Node) -> Result<[bool; 3]> {
    let mut bounded = [false; 3];
    for (axis, item) in node.array::<3>("a topology for each of x, y and z")?.iter().enumerate() {
        bounded[axis] = item.choice("topology", &[("periodic", false), ("bounded", true)])?;
    }
    Ok(bounded)
}

/// Narrower or wider cells would overflow the squares of their widths in f32.
fn is_usable_width(width: f64) -> bool {
    (1e-15..=1e15).contains(&width)
}

fn interval(node: &Node, names: &Names, cells: usize) -> Result<[f64; 2]> {
    let [low, high] = node.array("[low, high]")?;
    let (low, high) = (low.number(&names.numbers)?, high.number(&names.numbers)?);
    if low >= high {
        return Err(node.error(format!("expected [low, high], but {low} is not below {high}")));
    }
    let width = (high - low) / cells as f64;
    if !is_usable_width(width) {
        return Err(node.error(format!("cells must be 1e-15 to 1e15 wide, not {width:e}")));
    }
    Ok([low, high])
}

fn z_faces(node: &Node, names: &Names, nz: usize) -> Result<Vec<f64>> {
    let faces: Vec<f64> = if node.is_list() {
        node.list()?.iter().map(|face| face.number(&names.numbers)).collect::<Result<_>>()?
    } else {
        let syntax = node.syntax()?;
        let scope = names.for_z_faces(&syntax).map_err(|error| error.at(&node.span))?;
        // s is the x of the faces of a unit row.
        let (unit, points) = ([0.0, 1.0], [true, false, false]);
        let row = Grid::new([nz, 1, 1], [true; 3], unit, unit, Vertical::Uniform(unit));
        let formula = Sampled::new(node.formula(&scope)?, &row, points)?;
        formula.row(&row, &Row::new(0..nz + 1, 0, 0), RandomKey::default())
    };
    if faces.len() != nz + 1 {
        let (expected, found) = (nz + 1, faces.len());
        return Err(node.error(format!("{nz} levels need {expected} z_faces, but found {found}")));
    }
    match faces.windows(2).position(|pair| !is_usable_width(pair[1] - pair[0])) {
        Some(k) => Err(node.error(format!(
            "z_faces must rise from the bottom to the top, but face {k} is {} and the next is {}",
            faces[k],
            faces[k + 1]
        ))),
        None => Ok(faces),
    }
}
