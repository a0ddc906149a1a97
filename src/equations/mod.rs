//! The tendency G of each field, as a sum of named terms. docs/numerics.md states the same equations.
//!
//! A new term is a line in [`Equations::tendency`], and a formula in a file of its own here. Both
//! backends, all ranks and the budgets then have it. As a `Term::Forcing`, it limits the step too. Its keys are
//! read in `src/case/`, into `Physics` or `Field` in `src/model/`.

mod advection;
mod boundary_conditions;
mod budget;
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
mod rates;
mod sinking;
mod stability_functions;
mod topography;

use advection::{Advection, Carrier};
pub(crate) use budget::{Budget, Budgeted};
pub(crate) use diffusion::Part;
use fields::AXES;
pub(crate) use fields::Equations;
pub(crate) use implicit::Column;

use crate::formula::{Expression, Moment, WALL_NAMES};
use crate::grid::W;

/// How a term enters G. It does so only where all the cells around its point are fluid.
pub(crate) enum Term {
    /// G gains −∇·F, for this flux F along each axis. It passes through no wall, and limits no step.
    Flux([Expression; 3]),
    /// G gains this, and the step is limited by how fast it responds to the fields.
    Forcing(Expression),
    /// G gains this, and it limits no step: the limits for rotation and stratification cover it.
    Force(Expression),
    /// It is no part of G. Each stage solves for it instead, so that it limits no step.
    Implicit(Column),
    /// The step has it by other means, such as code that is written by hand for speed in both
    /// `src/cpu/` and `kernels/`. Only budgets evaluate the formula.
    BuiltIn(BuiltIn),
}

pub(crate) enum BuiltIn {
    Advection(Advection),
    Flux([Expression; 3]),
    Source(Expression),
}

impl Equations<'_> {
    /// The terms of a field's equation, with a `part` of the mixing: the explicit one for the step,
    /// and the whole for a budget, which adds up the terms of one name.
    pub fn tendency(&self, field: usize, part: Part) -> Vec<(String, Term)> {
        use Term::{Flux, Force, Forcing, Implicit};
        let advection = |fluxes| Term::BuiltIn(BuiltIn::Advection(fluxes));
        let built_in = |source| Term::BuiltIn(BuiltIn::Source(source));
        let mut terms = Vec::new();
        let mut add = |name: &str, term| terms.push((name.to_owned(), term));

        // In flux.rs and flux.cuh.
        add("advection", advection(self.advection(field, Carrier::Flow)));
        add("background_advection", advection(self.advection(field, Carrier::Background)));
        add("advection_of_background", advection(self.advection_of_background(field)));
        if field <= W {
            // The built-in forces are in forces.rs and forces.cuh.
            add("pressure", built_in(self.pressure_force(field)));
            add("coriolis", built_in(self.f_plane_force(field)));
            add("coriolis", Force(self.coriolis_force(field)));
            add("buoyancy", built_in(self.built_in_buoyancy_force(field)));
            add("buoyancy", Force(self.buoyancy_force(field)));
        }
        for (number, name) in self.model.physics.closure_names().iter().enumerate() {
            let own = Self { closures: number..number + 1, ..self.clone() };
            let constant = AXES.map(|axis| own.constant_flux(field, axis));
            add(name, Term::BuiltIn(BuiltIn::Flux(constant)));
            add(name, Flux(AXES.map(|axis| own.extra_flux(field, axis, part))));
            add(name, Flux(AXES.map(|axis| own.background_flux(field, axis, part))));
        }
        add("sinking", advection(self.advection(field, Carrier::Sinking)));
        add("sinking", Flux(AXES.map(|axis| self.piling_correction(field, axis))));
        add("sinking", Flux(AXES.map(|axis| self.piling_on_solid(field, axis))));
        for (name, forcing) in &self.model.fields[field].forcing {
            add(name, Forcing(forcing.expression.clone()));
        }
        add("stokes", Forcing(self.stokes_force(field)));
        for (axis, high) in AXES.into_iter().flat_map(|axis| [(axis, false), (axis, true)]) {
            let name = format!("{}_flux", WALL_NAMES[axis][usize::from(high)]);
            add(&name, Forcing(self.wall_source(field, axis, high, part)));
        }
        add("topography_flux", Forcing(self.topography_source(field, part)));
        // In hook.rs and hook.cuh, and in particles.rs and deposit.cuh.
        if self.model.has_hook(field) {
            add("hooks", built_in(rates::gain(field, [Moment::BeforeHooks, Moment::AfterHooks])));
        }
        if self.model.has_deposits(field) {
            add(
                "deposits",
                built_in(rates::gain(field, [Moment::AfterHooks, Moment::AfterDeposits])),
            );
        }
        if self.model.is_implicit(field) && part == Part::Explicit {
            add("implicit mixing", Implicit(self.implicit_mixing(field)));
        }
        // The implicit solve applies these.
        if let Some(closure) = self.model.physics.k_epsilon().filter(|own| own.tke == field) {
            for (name, source) in self.sources_of_turbulence(closure) {
                add(name, built_in(source));
            }
        }
        terms
    }
}
