//! Reads the formulas that are evaluated as the run steps, and catches what is plainly wrong.

use super::document::Node;
use crate::error::Result;
use crate::formula::{Formula, Scope, Stagger, Uses};
use crate::grid::Grid;
use crate::human;
use crate::lowering::Sampled;

/// Where and when formulas are first evaluated.
#[derive(Clone, Copy)]
pub(super) struct GridAtStart<'a> {
    pub grid: &'a Grid,
    pub start: f64,
}

impl GridAtStart<'_> {
    /// The least and the greatest value of a formula at `points`, if it holds no field.
    pub fn range(self, formula: &Formula, points: Stagger, what: &str) -> Result<Option<[f64; 2]>> {
        let not_finite =
            |value: f64, place: &str| formula.span.error(format!("{what} is {value}{place}"));
        if formula.expression.uses().any_of(Uses::STATE) {
            let part = formula.expression.non_finite_part();
            return part.map_or(Ok(None), |value| Err(not_finite(value, " in part")));
        }
        let extremes = Sampled::starting_at(self.start, formula.clone(), self.grid, points)?
            .extremes(self.grid, self.start);
        match extremes.iter().find(|extreme| !extreme.value.is_finite()) {
            Some(bad) if formula.expression.constant().is_some() => Err(not_finite(bad.value, "")),
            Some(bad) => {
                let time = human::duration(self.start);
                Err(not_finite(bad.value, &format!(" at {}, t = {time}", bad.position)))
            }
            None => Ok(Some(extremes.map(|extreme| extreme.value))),
        }
    }

    /// The largest magnitude of a formula that holds no field.
    pub fn largest(self, formula: &Formula, points: Stagger, what: &str) -> Result<f64> {
        let range = self.range(formula, points, what)?;
        Ok(range.into_iter().flatten().fold(0.0, |most, value| value.abs().max(most)))
    }

    pub fn finite(
        self,
        node: &Node,
        scope: &Scope,
        points: Stagger,
        what: &str,
    ) -> Result<Formula> {
        let formula = node.formula(scope)?;
        self.range(&formula, points, what).map(|_| formula)
    }
}
