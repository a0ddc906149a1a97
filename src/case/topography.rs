//! Reads `[topography]` and `[pressure]`.

use rayon::prelude::*;

use super::document::Node;
use super::files;
use super::names::Names;
use crate::error::Result;
use crate::formula::{RandomKey, Row, Scope, Variable};
use crate::grid::{Grid, Location, X, Z};
use crate::human;
use crate::input::read_floor;
use crate::lowering::Sampled;
use crate::model::PressureSolve;

/// Every process marks every cell, with a byte.
const MOST_CELLS: usize = 1 << 33;

/// Gives the grid with its solid cells marked.
pub(super) fn read(
    node: &Node,
    names: &Names,
    grid: Grid,
    warnings: &mut Vec<String>,
) -> Result<Grid> {
    let section = node.section("[topography]", &["bottom", "solid"])?;
    if !grid.bounded[Z] {
        return Err(node.error("topography needs a top and a bottom, but z is periodic"));
    }
    let (mut is_fluid, cells) = (Vec::new(), grid.cells());
    if cells > MOST_CELLS || is_fluid.try_reserve_exact(cells).is_err() {
        let [cells, most] = [cells, MOST_CELLS].map(|count| human::count(count as u64));
        let help = format!("topography takes a byte a cell on the host, for up to {most} cells");
        return Err(node
            .error(format!("there is no room for the topography of {cells} cells"))
            .help(help));
    }
    is_fluid.resize(cells, true);
    let (bottom, solid) = (section.get("bottom"), section.get("solid"));
    if bottom.is_none() && solid.is_none() {
        return Err(section.lacks("`bottom` or `solid`"));
    }
    if let Some(node) = bottom {
        mark_floor(node, &floor(node, names, &grid)?, &grid, &mut is_fluid)?;
    }
    if let Some(node) = solid {
        mark_solid(node, names, &grid, &mut is_fluid)?;
    }
    let grid = grid.with_fluid(is_fluid);
    if grid.solid.is_none() {
        warnings.push("the topography covers the centre of no cell, so the box is flat".into());
    }
    Ok(grid)
}

fn sampled(node: &Node, scope: &Scope, grid: &Grid) -> Result<Sampled> {
    let formula = node.formula(scope)?;
    if [Variable::Fluid, Variable::BottomHeight].iter().any(|own| formula.expression.holds(*own)) {
        return Err(node.error(
            "the topography cannot depend on `fluid` or `bottom_height`, which follow from it",
        ));
    }
    Sampled::new(formula, grid, [false; 3])
}

/// The height of the floor at the centre of each column.
fn floor(node: &Node, names: &Names, grid: &Grid) -> Result<Vec<f64>> {
    if node.is_table() {
        let source = node.section("a file of topography", &["file", "variable", "select"])?;
        return read_floor(&files::variable(&source, names)?, grid);
    }
    let ([nx, ny, _], formula) = (grid.size, sampled(node, &names.for_floor(), grid)?);
    let row = |j| formula.row(grid, &Row::new(0..nx, j, 0), RandomKey::default());
    Ok((0..ny).into_par_iter().flat_map_iter(row).collect())
}

/// A cell is solid if its centre is not above the floor.
fn mark_floor(node: &Node, floor: &[f64], grid: &Grid, is_fluid: &mut [bool]) -> Result<()> {
    if let Some(bad) = floor.iter().position(|height| !height.is_finite()) {
        let [x, y] = [(0, bad % grid.size[X]), (1, bad / grid.size[X])].map(|(axis, index)| {
            human::number(grid.coordinate(Location::Center, axis, index as isize))
        });
        let value = if node.is_table() { "missing".into() } else { floor[bad].to_string() };
        return Err(node.error(format!("the floor is {value} at x = {x}, y = {y}")));
    }
    let levels = is_fluid.par_chunks_mut(floor.len()).zip(grid.coordinates(Location::Center, Z));
    levels.for_each(|(level, z)| {
        level.iter_mut().zip(floor).for_each(|(is_fluid, floor)| *is_fluid = z > *floor)
    });
    if is_fluid.contains(&true) {
        return Ok(());
    }
    let lowest = floor.iter().copied().fold(f64::INFINITY, f64::min);
    let [low, top] = [lowest, grid.bounds[Z][1]].map(human::number);
    let help = if lowest >= 0.0 && grid.bounds[Z][0] < 0.0 {
        "`bottom` is a height, and these look like depths: negate them, or give the file's variable positive = \"down\""
    } else {
        "`bottom` is the z of the floor"
    };
    let message = format!(
        "the floor leaves no fluid: it is nowhere below z = {low}, and the top of the box is at {top}"
    );
    Err(node.error(message).help(help))
}

/// A cell is solid if the formula is positive at its centre.
fn mark_solid(node: &Node, names: &Names, grid: &Grid, is_fluid: &mut [bool]) -> Result<()> {
    let ([nx, ny, _], formula) = (grid.size, sampled(node, &names.for_solid(), grid)?);
    let mark = |(row, is_fluid): (usize, &mut [bool])| {
        let values = formula.row(grid, &Row::new(0..nx, row % ny, row / ny), RandomKey::default());
        let bad =
            is_fluid.iter().zip(&values).position(|(is_fluid, value)| *is_fluid && value.is_nan());
        is_fluid.iter_mut().zip(values).for_each(|(is_fluid, value)| *is_fluid &= value <= 0.0);
        bad.map(|i| [i, row % ny, row / ny].map(|index| index as isize))
    };
    if let Some(bad) = is_fluid.par_chunks_mut(nx).enumerate().find_map_first(mark) {
        return Err(
            node.error(format!("`solid` is NaN at {}", grid.describe(Location::Center, bad)))
        );
    }
    if !is_fluid.contains(&true) {
        return Err(node
            .error("the solid leaves no fluid")
            .help("a cell is solid where this formula is positive"));
    }
    Ok(())
}

pub(super) fn pressure(node: &Node, names: &Names) -> Result<PressureSolve> {
    let (section, usual) =
        (node.section("[pressure]", &["tolerance", "max_iterations"])?, PressureSolve::default());
    let tolerance = section.optional("tolerance", |node| match node.number(&names.numbers)? {
        tolerance if (0.0..=1e-2).contains(&tolerance) => Ok(tolerance),
        _ => Err(node
            .error("the tolerance must be from 0 to 0.01")
            .help("it is the share of its volume that a cell may gain or lose in a step")),
    })?;
    let most =
        section.optional("max_iterations", |node| node.whole(&names.numbers, 1, 1_000_000))?;
    Ok(PressureSolve {
        tolerance: tolerance.unwrap_or(usual.tolerance),
        max_iterations: most.unwrap_or(usual.max_iterations),
    })
}
