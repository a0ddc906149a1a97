//! Keeps what lies in the solid out of formulas. Without topography, none of this adds an operation.

use super::{Lowering, Point, nearest};
use crate::formula::Operator::{Divide, Greater, If, Max, Min};
use crate::formula::{Array, Graph, Id, Input, Uses};
use crate::grid::{X, Y, Z};

const CENTERS: [bool; 3] = [false; 3];

impl Lowering<'_> {
    /// For each cell around a point, 1 if it is fluid and 0 if not.
    fn cells_around(&mut self, point: Point) -> Vec<Id> {
        if self.grid.solid.is_none() {
            return vec![Graph::ONE];
        }
        let is_fluid = |cell| {
            let mask = self.load(Array::Mask, cell);
            self.graph.binary(Greater, mask, Graph::ZERO)
        };
        nearest(CENTERS, point).into_iter().map(is_fluid).collect()
    }

    /// 1 if all the cells around a point are fluid, and otherwise 0.
    pub(super) fn fluid(&mut self, point: Point) -> Id {
        let cells = self.cells_around(point).into_iter();
        cells.reduce(|all, one| self.graph.binary(Min, all, one)).unwrap_or(Graph::ONE)
    }

    pub(super) fn fluid_share(&mut self, point: Point) -> Id {
        let cells = self.cells_around(point);
        self.average(cells)
    }

    /// `value` if all the cells around `point` are fluid, and otherwise 0, even if it is a NaN.
    pub fn within_fluid(&mut self, value: Id, point: Point) -> Id {
        let fluid = self.fluid(point);
        self.graph.apply(If, [fluid, value, Graph::ZERO])
    }

    /// `value` if any cell around `point` is fluid, and otherwise 0.
    pub(super) fn beside_fluid(&mut self, value: Id, point: Point) -> Id {
        let share = self.fluid_share(point);
        self.graph.apply(If, [share, value, Graph::ZERO])
    }

    pub(super) fn is_state(&self, value: Id) -> bool {
        self.graph.uses(value).any_of(Uses::STATE)
    }

    /// A mean in which the solid counted as 0, as a mean over the fluid, which has this `share` in it.
    pub(super) fn over_fluid(&mut self, mean: Id, share: Id) -> Id {
        let least = self.graph.constant(1e-30);
        let share = self.graph.binary(Max, share, least);
        self.graph.binary(Divide, mean, share)
    }

    pub(super) fn bottom_height(&mut self, point: Point) -> Id {
        if self.grid.solid.is_none() {
            return self.graph.constant(self.grid.bounds[Z][0]);
        }
        let columns = nearest(CENTERS, [point[X], point[Y], 1]).into_iter();
        let offsets = columns.map(|column| [X, Y].map(|axis| column[axis].div_euclid(2)));
        let heights =
            offsets.map(|offset| self.graph.input(Input::BottomHeight { offset })).collect();
        self.average(heights)
    }
}
