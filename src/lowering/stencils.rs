//! Places the advection scheme's stencils, which budgets need, as the backends have them.

use super::{Lowering, Point, moved, nearest, stagger_of};
use crate::advection::{Reconstruction, TAPS};
use crate::error::Result;
use crate::formula::Operator::{Add, Floor, Min, Mod};
use crate::formula::{Array, Expression, Graph, Id, Input, Node};
use crate::grid::{Location, X, Y, Z};

impl Lowering<'_> {
    /// The `operands` are the advected value, the speed and the distance.
    pub(super) fn midpoint(
        &mut self,
        rule: Reconstruction,
        axis: usize,
        operands: &[Expression],
        point: Point,
    ) -> Result<Id> {
        let (widest, mut ids) = (rule.scheme.value_stencil(usize::MAX), [Graph::ZERO; TAPS + 2]);
        for (tap, id) in ids[..TAPS].iter_mut().enumerate() {
            *id =
                self.lower(&operands[0], moved(point, axis, 2 * widest.offset(tap) as i32 + 1))?;
        }
        (ids[TAPS], ids[TAPS + 1]) =
            (self.lower(&operands[1], point)?, self.lower(&operands[2], point)?);
        Ok(self.graph.midpoint(rule, ids))
    }

    /// `Variable::Distance` says what this is.
    pub(super) fn distance(
        &mut self,
        axis: usize,
        most: usize,
        counts_solid: bool,
        point: Point,
    ) -> Id {
        let is_between_faces = !stagger_of(point)[axis];
        let location = if is_between_faces { Location::Face(axis) } else { Location::Center };
        let (ahead, mut distance) =
            ((point[axis] + 1).div_euclid(2), self.graph.constant(most as f64));
        for index in 0..=self.grid.size[axis] {
            let own = self.grid.wall_distance(location, axis, index);
            if own < most {
                let own = self.graph.constant(own as f64);
                distance =
                    self.graph.at_index(axis, index as isize - ahead as isize, own, distance);
            }
        }
        if !counts_solid || self.grid.solid.is_none() {
            return distance;
        }
        // The mask has the distance of each cell's low faces, as `MaskCode` describes.
        let [eight, own] =
            [8.0, f64::from(is_between_faces)].map(|value| self.graph.constant(value));
        for face in nearest(Location::Face(axis).stagger(), point) {
            let code = self.load(Array::Mask, face);
            let shifted = self.graph.scaled(0.5_f64.powi(1 + 3 * axis as i32), code);
            let shifted = self.graph.unary(Floor, shifted);
            let cells = self.graph.binary(Mod, shifted, eight);
            let points = self.graph.binary(Add, cells, own);
            distance = self.graph.binary(Min, distance, points);
        }
        distance
    }

    /// A backend evaluates a term at each point as from that point's own cell, which lies in the box.
    pub(super) fn wrapped(&mut self, operand: &Expression, point: Point) -> Result<Id> {
        let (root, grid) = (self.lower(operand, point)?, self.grid);
        let ahead =
            [X, Y, Z].map(|axis| point[axis].div_euclid(2) * i32::from(!grid.bounded[axis]));
        if ahead.iter().all(|cells| *cells <= 0) {
            return Ok(root);
        }
        Ok(self.graph.with_inputs(root, |graph, id| {
            let Node::Input(Input::Coordinate { axis, halves }) = graph.node(id) else { return id };
            let cells = grid.size[axis] as i32;
            let near = graph.input(Input::Coordinate { axis, halves: halves - 2 * cells });
            (1..=ahead[axis])
                .fold(id, |rest, last| graph.at_index(axis, (cells - last) as isize, near, rest))
        }))
    }
}
