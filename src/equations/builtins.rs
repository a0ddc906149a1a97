//! What the built-in names of formulas stand for.

use std::collections::HashMap;

use super::Equations;
use crate::formula::{Boundary, Diagnostic, Variable};
use crate::grid::{X, Y, Z};
use crate::lowering::Builtins;

impl Equations<'_> {
    pub fn builtins(&self) -> Builtins {
        let is_clipped = self.fields().map(|field| self.model.is_kept_positive(field)).collect();
        let (mut variables, mut ghosts) = (HashMap::new(), HashMap::new());
        variables.insert(Variable::EddyViscosity, self.eddies[X].clone());
        for (diagnostic, ..) in Diagnostic::ALL {
            variables.insert(Variable::Diagnostic(diagnostic), self.diagnostic(diagnostic));
        }
        for field in self.fields() {
            variables.insert(Variable::Total(field), self.total(field));
            variables.insert(Variable::EddyDiffusivity(field), self.eddies[field].clone());
            variables
                .insert(Variable::VarianceDissipation(field), self.variance_dissipation(field));
            for boundary in Boundary::all(field) {
                variables.insert(Variable::BoundaryTotal(boundary), self.boundary_total(boundary));
            }
            for axis in [X, Y, Z] {
                let flux = self.flux_with_conditions(field, axis);
                variables.insert(Variable::DiffusiveFlux { field, axis }, flux);
                for high in [false, true] {
                    let ghost = self.ghost(field, axis, high);
                    ghosts.extend(ghost.map(|ghost| ((field, axis, high), ghost)));
                }
            }
        }
        Builtins { variables, ghosts, is_clipped }
    }
}
