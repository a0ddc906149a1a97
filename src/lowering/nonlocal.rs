//! Places the parts of formulas that rest on more than a cell's neighbours.

use super::needs::{ClipTotal, Filling, FluxIntegral, Need};
use super::{Lowering, Point, moved, point_of, stagger_of};
use crate::error::{Error, Result};
use crate::formula::{Array, Boundary, Expression, Graph, Id, Input, Kind, Operator, Variable};
use crate::grid::{Grid, Location, X, Y, Z};

/// The auxiliary fields follow the mask.
pub(crate) fn array_of_auxiliary_field(grid: &Grid, number: usize) -> usize {
    usize::from(grid.solid.is_some()) + number
}

impl Lowering<'_> {
    /// The array that holds a tracer, or something that a pass computes.
    pub(super) fn array(&mut self, held: &Expression) -> Result<Array> {
        let operand = || &held.operands()[0];
        let (filling, root) = match *held.kind() {
            Kind::Variable(Variable::Mirrored(field)) => return Ok(Array::State(field)),
            Kind::Auxiliary { precise } => {
                let filling = if precise { Filling::Precise } else { Filling::Plain };
                (Some(filling), self.at(&operand().only_if(Variable::Fluid, 0.0), [false; 3])?)
            }
            Kind::IntegralFromTop if !self.grid.bounded[Z] => {
                return Err(Error::input(
                    "an integral from the top or the bottom needs lids, but z is periodic",
                ));
            }
            Kind::IntegralFromTop => {
                (Some(Filling::Integral), self.at(&layer(operand()), [false; 3])?)
            }
            Kind::ColumnIntegral => {
                (Some(Filling::ColumnTotal), self.at(&layer(operand()), [false; 3])?)
            }
            Kind::SortedHeight => (Some(Filling::Sorted), self.at(operand(), [false; 3])?),
            Kind::Trial(moment, field) => {
                let own = self.load(Array::State(field), point_of(Location::of(field).stagger()));
                (Some(Filling::Trial(moment)), own)
            }
            Kind::Variable(Variable::AuxiliaryField(number)) => {
                return Ok(Array::Auxiliary(array_of_auxiliary_field(self.grid, number)));
            }
            _ => (
                None,
                self.at(&operand().only_if(Variable::Fluid, 0.0), Location::Face(Z).stagger())?,
            ),
        };
        let need = |array| {
            filling.map_or(Need::Pressure { array }, |filling| Need::Store { array, filling })
        };
        let known =
            (0..self.auxiliary_arrays).find(|array| self.needs.contains(&(need(*array), root)));
        let array = known.unwrap_or_else(|| self.new_array(need(self.auxiliary_arrays), root));
        Ok(Array::Auxiliary(array))
    }

    /// Sets aside the first values of the lookup table, and the first arrays, for what a program sets.
    pub fn reserve(&mut self, parameters: usize, auxiliary_fields: usize) {
        self.mean_values += parameters;
        for _ in 0..auxiliary_fields {
            let need = Need::Store { array: self.auxiliary_arrays, filling: Filling::Given };
            self.new_array(need, Graph::ZERO);
        }
    }

    fn new_array(&mut self, need: Need, root: Id) -> usize {
        self.needs.push((need, root));
        self.auxiliary_arrays += 1;
        self.auxiliary_arrays - 1
    }

    /// A vertical integral is kept for the centres. A face adds the lower half of the cell above
    /// it.
    pub(super) fn integral(&mut self, integral: &Expression, point: Point) -> Result<Id> {
        let (array, on_face) = (self.array(integral)?, stagger_of(point)[Z]);
        let center = moved(point, Z, on_face.into());
        let half = (layer(&integral.operands()[0]) / 2.0).at([false; 3]);
        let auxiliary = self.mean([false; 3], center, |this, point| Ok(this.load(array, point)))?;
        let (own, up) = (self.lower(&half, center)?, center[Z].div_euclid(2) as isize);
        let top = self.grid.size[Z] as isize - up;
        let whole = self.graph.binary(Operator::Add, auxiliary, own);
        if on_face {
            return Ok(self.graph.at_index(Z, top, Graph::ZERO, whole));
        }
        // It goes on through the cell past each lid, so that its difference there is the integrand.
        let above = self.graph.unary(Operator::Negate, own);
        let value = self.graph.at_index(Z, top, above, auxiliary);
        if up >= 0 {
            return Ok(value);
        }
        let lowest = self.lower(&half, moved(center, Z, 2))?;
        let below = self.graph.binary(Operator::Add, whole, lowest);
        Ok(self.graph.at_index(Z, -1 - up, below, value))
    }

    pub(super) fn clipped(&mut self, coefficients: &[f64], point: Point) -> Result<Id> {
        if [X, Y].into_iter().any(|axis| point[axis] != 1) {
            let message = "`clipped` lies at cell centres, and cannot be moved sideways";
            return Err(Error::input(message));
        }
        let clipped = coefficients.iter().zip(&self.builtins.is_clipped);
        let coefficients: Vec<f64> =
            clipped.map(|(own, is)| if *is { *own } else { 0.0 }).collect();
        if coefficients.iter().all(|coefficient| *coefficient == 0.0) {
            return Ok(Graph::ZERO);
        }
        let known = self.clip_totals.iter().find(|known| known.coefficients == coefficients);
        let array = known.map(|known| known.array).unwrap_or_else(|| {
            let array = self.new_array(Need::Clipped, Graph::ZERO);
            self.clip_totals.push(ClipTotal { array, coefficients });
            array
        });
        self.mean([false; 3], point, |this, point| Ok(this.load(Array::Auxiliary(array), point)))
    }

    /// A level's mean over the fluid. Past a lid, it is the mean of what the operand is there.
    pub(super) fn horizontal_mean(&mut self, operand: &Expression, point: Point) -> Result<Id> {
        let (points, up) = (stagger_of(point), point[Z].div_euclid(2));
        // Averaging faces to centres first gives those on a wall half a cell.
        let summed = [X, Y, Z].map(|axis| points[axis] && (axis == Z || !self.grid.bounded[axis]));
        let (top, has_lids) = (self.grid.size[Z], self.grid.bounded[Z]);
        let mut mean_from = |below: i32, last: usize| -> Result<Id> {
            let first = moved(point_of(summed), Z, -2 * below);
            let root = self.mean(points, first, |this, point| this.lower(operand, point))?;
            let (root, share) = (self.beside_fluid(root, first), self.fluid_share(first));
            let weighted = self.graph.binary(Operator::Multiply, root, share);
            let mut mean_of = |root| {
                let start = self.mean_of(root, Some(last));
                self.graph.input(Input::Mean { start, up, last })
            };
            let mean = mean_of(weighted);
            let share = if share == Graph::ONE { share } else { mean_of(share) };
            // The share does not respond to the state.
            let share = self.graph.unary(Operator::Held, share);
            Ok(self.over_fluid(mean, share))
        };
        let inside = mean_from(0, top - usize::from(!has_lids))?;
        if points[Z] || up >= 0 || !has_lids {
            return Ok(inside);
        }
        let below = mean_from(1, 0)?;
        Ok(self.graph.at_index(Z, -1 - up as isize, below, inside))
    }

    pub(super) fn boundary_total(
        &mut self,
        boundary: Boundary,
        flux: &Expression,
        point: Point,
    ) -> Result<Id> {
        if !self.grid.bounded[boundary.axis] {
            return Err(Error::input("`boundary_total` needs a wall, but that axis is periodic"));
        }
        if [X, Y, Z].into_iter().any(|axis| axis != boundary.axis && point[axis] != 1) {
            return Err(Error::input(
                "`boundary_total` lies at cell centres, and cannot be moved along its wall",
            ));
        }
        let known = self.flux_integrals.iter().map(|it| it.0).find(|it| it.boundary == boundary);
        let mut integral =
            known.unwrap_or(FluxIntegral::new(self.grid, boundary, self.mean_values));
        if known.is_none() {
            let root = self.at(flux, [false; 3])?;
            let root = self.graph.restrict(root, &integral.cells(self.grid));
            if root == Graph::ZERO {
                return Ok(root);
            }
            // The flux may have taken room for means of its own.
            integral.start = self.mean_values;
            self.mean_values += integral.length;
            self.flux_integrals.push((integral, root));
        }
        Ok(self.graph.input(Input::Plane { start: integral.start, strides: integral.strides }))
    }

    /// Where the means of `root` start in the lookup table.
    pub(super) fn mean_of(&mut self, root: Id, last: Option<usize>) -> usize {
        let known = self.needs.iter().find_map(|need| match *need {
            (Need::Mean { start, last: its }, of) if (of, its) == (root, last) => Some(start),
            _ => None,
        });
        known.unwrap_or_else(|| {
            let start = self.mean_values;
            self.needs.push((Need::Mean { start, last }, root));
            self.mean_values += last.unwrap_or(0) + 1;
            start
        })
    }
}

/// A cell's part of a vertical integral over the fluid.
fn layer(integrand: &Expression) -> Expression {
    (integrand * Variable::Spacing(Z)).only_if(Variable::Fluid, 0.0)
}
