//! What sinking needs at the walls and the solid. Elsewhere the backends add its velocity to the flow.

use super::fields::{Equations, mirrored, outward};
use crate::advection::Stencil;
use crate::formula::{Expression, Operator, Variable};
use crate::grid::Location;
use crate::model::Sinking;

impl Equations<'_> {
    /// The walls of `axis` that a tracer's sinking can reach, each with whether it is the high one.
    /// With an open bottom, the wall that gravity points into is open.
    fn walls_reached(&self, index: usize, axis: usize, open: bool) -> Vec<(&Sinking, bool)> {
        let upward = self.model.physics.upward[axis];
        let sinking = self.model.fields[index].sinking.iter();
        (sinking.filter(|_| self.model.grid.bounded[axis] && upward != 0.0))
            .flat_map(|sinking| [(sinking, true), (sinking, false)])
            .filter(|(sinking, high)| open == (sinking.open_bottom && *high == (upward < 0.0)))
            .collect()
    }

    /// The sinking velocity along `axis` where it points at the wall, and 0 elsewhere.
    fn toward_wall(&self, sinking: &Sinking, axis: usize, high: bool) -> Expression {
        let outward = f64::from(outward(high));
        let speed = &sinking.speed.expression * (-outward * self.model.physics.upward[axis]);
        speed.binary(Operator::Max, 0.0) * outward
    }

    /// The flux through an open wall, which lets the adjacent cell's own value out.
    pub(super) fn export(&self, index: usize, axis: usize, high: bool) -> Expression {
        let flux = |(sinking, _)| {
            let adjacent = mirrored(index).shifted(axis, -outward(high));
            on_face(self.toward_wall(sinking, axis, high) * adjacent, axis, high, 0)
        };
        self.walls_reached(index, axis, true).into_iter().filter(|it| it.1 == high).map(flux).sum()
    }

    /// Keeps the cell in which a tracer piles up out of the stencils of its sinking. A centred one
    /// would go on draining the next cell once that is empty.
    pub(super) fn piling_correction(&self, index: usize, axis: usize) -> Expression {
        let grid = &self.model.grid;
        let correction = |((sinking, high), away): ((&Sinking, bool), usize)| {
            let stencil =
                self.model.scheme.value_stencil(grid.wall_distance(Location::Center, axis, away));
            let Some(change) = piling_change(index, axis, high, away, stencil) else {
                return 0.0.into();
            };
            // The solid narrows the stencil too.
            let change =
                if away == 2 { change.only_if(self.is_fluid_around(axis), 0.0) } else { change };
            on_face(self.toward_wall(sinking, axis, high) * change, axis, high, away as i32)
        };
        let closed = self.walls_reached(index, axis, false);
        let faces = closed.into_iter().flat_map(|wall| [(wall, 1), (wall, 2)]);
        faces.filter(|(_, away)| *away < grid.size[axis]).map(correction).sum()
    }

    /// For a face, whether both cells beyond its own two are fluid.
    fn is_fluid_around(&self, axis: usize) -> Expression {
        let fluid = |halves| Expression::from(Variable::Fluid).shifted(axis, halves);
        if self.model.grid.solid.is_some() { fluid(-3) * fluid(3) } else { 1.0.into() }
    }

    /// The tracer's sinking, if it leaves through a side of the solid, or else if it piles up there.
    fn sinking_at_solid(
        &self,
        index: usize,
        axis: usize,
        high: bool,
        open: bool,
    ) -> Option<&Sinking> {
        let upward = self.model.physics.upward[axis];
        let sinking = self.model.fields[index]
            .sinking
            .as_ref()
            .filter(|_| self.model.grid.solid.is_some() && upward != 0.0)?;
        (open == (sinking.open_bottom && high == (upward < 0.0))).then_some(sinking)
    }

    /// The flux out of a cell that has the solid behind its `high` or its low side.
    pub(super) fn sinking_into_solid(&self, index: usize, axis: usize, high: bool) -> Expression {
        let Some(sinking) = self.sinking_at_solid(index, axis, high, true) else {
            return 0.0.into();
        };
        self.toward_wall(sinking, axis, high).shifted(axis, outward(high))
            * f64::from(outward(high))
            * mirrored(index)
    }

    /// Does for the solid what `piling_correction` does for a closed wall.
    pub(super) fn piling_on_solid(&self, index: usize, axis: usize) -> Expression {
        let correction = |(high, away): (bool, usize)| {
            let sinking = self.sinking_at_solid(index, axis, high, false)?;
            let change =
                piling_change(index, axis, high, away, self.model.scheme.value_stencil(away))?;
            let beyond = Expression::from(Variable::Fluid)
                .shifted(axis, outward(high) * (2 * away as i32 + 1));
            let mut flux = self.toward_wall(sinking, axis, high) * change * (1.0 - &beyond);
            if away == 2 {
                flux = flux.only_if(self.is_fluid_around(axis), 0.0);
                // On the face next to a wall, the stencil is narrower.
                for wall in [false, true].into_iter().filter(|_| self.model.grid.bounded[axis]) {
                    flux = &flux - on_face(flux.clone(), axis, wall, 1);
                }
            }
            Some(flux)
        };
        [(false, 1), (false, 2), (true, 1), (true, 2)].into_iter().filter_map(correction).sum()
    }
}

/// What takes the cell in which a tracer piles up out of the `stencil` on the face that is so many
/// cells `away` from the obstacle, if that stencil is centred.
fn piling_change(
    index: usize,
    axis: usize,
    high: bool,
    away: usize,
    stencil: Stencil,
) -> Option<Expression> {
    let value = |halves| mirrored(index).shifted(axis, halves);
    match stencil {
        Stencil::Centered2 if away == 1 => {
            Some((value(-1) - value(1)) * (f64::from(outward(high)) / 2.0))
        }
        Stencil::Centered4 => Some(((value(-3) + value(3)) - (value(-1) + value(1))) / 12.0),
        _ => None,
    }
}

/// `flux` on the face that is so many cells `away` from a wall, and 0 on the others.
fn on_face(flux: Expression, axis: usize, high: bool, away: i32) -> Expression {
    let inward = -2 * away * outward(high);
    flux.shifted(axis, inward).on_wall(axis, high, 0.0).shifted(axis, -inward)
}
