//! The tendency G of each field, as a sum of named terms. docs/numerics.md states the same equations.
//!
//! A new term is a line in [`Equations::tendency`], and a formula in a file of its own here. Both
//! backends and all ranks then have it. As a `Term::Forcing`, it limits the step too. Its keys are
//! read in `src/case/`, into `Physics` or `Field` in `src/model/`.

mod boundary_conditions;
mod builtins;
mod buoyancy;
mod diagnostics;
mod diffusion;
mod diffusion_rates;
mod fields;
mod forces;
mod implicit;
mod k_epsilon;
mod les;
mod sinking;
mod stability_functions;
mod topography;

use diffusion::Part;
pub(crate) use fields::Equations;
pub(crate) use implicit::Column;

use crate::formula::Expression;
use crate::grid::{W, X, Y, Z};

/// How a term enters G. It does so only where all the cells around its point are fluid.
pub(crate) enum Term {
    /// It is written by hand for speed, in both `src/cpu/` and `kernels/`.
    BuiltIn,
    /// G gains −∇·F, for this flux F along each axis. It passes through no wall, and limits no step.
    Flux([Expression; 3]),
    /// G gains this, and the step is limited by how fast it responds to the fields.
    Forcing(Expression),
    /// G gains this, and it limits no step: the limits for rotation and stratification cover it.
    Force(Expression),
    /// It is no part of G. Each stage solves for it instead, so that it limits no step.
    Implicit(Column),
}

impl Equations<'_> {
    pub fn tendency(&self, field: usize) -> Vec<(&'static str, Term)> {
        use Term::{BuiltIn, Flux, Force, Forcing, Implicit};
        let flux = |along: fn(&Self, usize, usize) -> Expression| {
            Flux([X, Y, Z].map(|axis| along(self, field, axis)))
        };
        let explicit = |along: fn(&Self, usize, usize, Part) -> Expression| {
            Flux([X, Y, Z].map(|axis| along(self, field, axis, Part::Explicit)))
        };
        let own = self.model.fields[field].forcing.iter();
        let mut terms: Vec<_> =
            own.map(|term| ("forcing", Forcing(term.expression.clone()))).collect();
        terms.extend([
            // −∇·[(u + U + wₛ ĝ) q + u Q], in flux.rs and flux.cuh.
            ("advection, with the backgrounds and sinking", BuiltIn),
            // ∇·(κ ∇q), in flux.rs and flux.cuh.
            ("constant diffusion", BuiltIn),
            ("varying, eddy and biharmonic diffusion", explicit(Self::extra_flux)),
            ("the mixing of the background", explicit(Self::background_flux)),
            ("sinking beside a closed wall", flux(Self::piling_correction)),
            ("sinking onto the solid", flux(Self::piling_on_solid)),
            ("the Stokes drift", Forcing(self.stokes_force(field))),
            ("the fluxes through walls", Forcing(self.wall_source(field))),
            ("the fluxes from the solid", Forcing(self.topography_source(field))),
            // In hook.rs and hook.cuh, and in particles.rs and deposit.cuh.
            ("hooks, and deposits from particles", BuiltIn),
        ]);
        if self.model.is_implicit(field) {
            terms.push((
                "implicit mixing, and the sources of k and ε",
                Implicit(self.implicit_mixing(field)),
            ));
        }
        if field <= W {
            terms.extend([
                // −f ẑ × u and b ẑ, in forces.rs and forces.cuh.
                ("the f-plane, and linear buoyancy along z", BuiltIn),
                ("other rotation", Force(self.coriolis_force(field))),
                ("other buoyancy", Force(self.buoyancy_force(field))),
            ]);
        }
        terms
    }
}
