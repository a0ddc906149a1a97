//! What sinking needs at the lids. Elsewhere the backends add its speed to the flow.

use super::{Equations, mirrored};
use crate::formula::{Expression, Kind, Operator};
use crate::model::{Location, Stencil, Z};

impl Equations<'_> {
    /// The flux through an open bottom, which lets the lowest cell's own value out.
    pub(super) fn export(&self, index: usize) -> Expression {
        let open = self.model.fields[index].sinking.iter().filter(|sinking| sinking.open_bottom);
        let flux =
            |speed: &Expression| -speed.binary(Operator::Max, 0.0) * mirrored(index).shifted(Z, 1);
        open.map(|sinking| on_face(flux(&sinking.speed.expression), false, 0)).sum()
    }

    /// Keeps the cell in which a tracer piles up out of the stencils of its sinking. A centred one
    /// would go on draining the next cell once that is empty.
    pub fn piling_correction(&self, index: usize) -> Expression {
        let Some(sinking) = &self.model.fields[index].sinking else { return 0.0.into() };
        let (grid, scheme) = (&self.model.grid, self.model.scheme);
        let value = |halves| mirrored(index).shifted(Z, halves);
        let correction = |(high, away): (bool, usize)| {
            let upward = if high { 1.0 } else { -1.0 };
            let speed = (&sinking.speed.expression * -upward).binary(Operator::Max, 0.0) * upward;
            let (inner, outer) = (value(-1) + value(1), value(-3) + value(3));
            let change = match scheme.value_stencil(grid.wall_distance(Location::Center, Z, away)) {
                Stencil::Centered2 if away == 1 => (value(-1) - value(1)) * (upward / 2.0),
                Stencil::Centered4 => (outer - inner) / 12.0,
                _ => return 0.0.into(),
            };
            on_face(speed * change, high, away as i32)
        };
        let closed = [true].into_iter().chain((!sinking.open_bottom).then_some(false));
        let faces = closed.flat_map(|high| [(high, 1), (high, 2)]);
        faces.filter(|(_, away)| *away < grid.size[Z]).map(correction).sum()
    }
}

/// `flux` on the face that is so many cells `away` from a lid, and 0 on the others.
fn on_face(flux: Expression, high: bool, away: i32) -> Expression {
    let inward = if high { -2 * away } else { 2 * away };
    flux.shifted(Z, inward).within(Kind::OnWall { axis: Z, high }).shifted(Z, -inward)
}
