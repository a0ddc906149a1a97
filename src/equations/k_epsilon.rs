//! The k-ε closure, as Umlauf and Burchard (2003, 2005) state it. docs/numerics.md has the equations.
//!
//! k and ε lie at cell centres. A cell that has a lid or the solid above or below it is a wall cell,
//! and lies in a logarithmic layer.

use super::fields::{Equations, flux_points, mirrored, outward, spacing};
use super::implicit::{Column, between_lids};
use super::les::auxiliary;
use super::stability_functions::{self, C0};
use crate::formula::Operator::{Greater, Log, Max, Min, Sqrt};
use crate::formula::{Expression, Variable};
use crate::grid::{Location, U, V, W, Z};
use crate::model::{ClosureKind, KEpsilon};

const C1: f64 = 1.44;
const C2: f64 = 1.92;
/// The weight of a stable buoyancy flux in ε's equation. It gives a steady Richardson number of 0.25.
const C3_STABLE: f64 = -0.621;
const C3_UNSTABLE: f64 = 1.0;
/// The Schmidt number of ε. That of k is 1.
const SIGMA_EPSILON: f64 = 1.2;
/// Von Kármán's constant, which the others imply as C0 √(σ (C2 − C1)).
const KARMAN: f64 = 0.4;
/// In stable water the length of the eddies is at most this times √(2k)/N (Galperin et al. 1988).
const GALPERIN: f64 = 0.27;
/// Calm water has these, and so a viscosity of about 1e-7 m²/s.
const LEAST_TKE: f64 = 1e-10;
const LEAST_EPSILON: f64 = 1e-14;
/// The rate, in 1/s, at which a wall cell's ε is drawn to that of the logarithmic layer.
const AT_ONCE: f64 = 1e6;

/// The mean over a cell's two faces along z.
fn over_faces(value: Expression) -> Expression {
    value.at(Location::Face(Z).stagger())
}

/// 1 on a face along z that has fluid on both sides, and otherwise 0.
fn is_open() -> Expression {
    between_lids(Variable::Fluid.into())
}

/// `value` in a cell that has a wall on its `high` or its low side, and `otherwise` in the others.
fn beside_wall(high: bool, value: Expression, otherwise: impl Into<Expression>) -> Expression {
    otherwise.into().only_if(is_open().shifted(Z, outward(high)), value)
}

fn in_wall_cells(value: &Expression, otherwise: impl Into<Expression>) -> Expression {
    beside_wall(false, value.clone(), beside_wall(true, value.clone(), otherwise))
}

impl KEpsilon {
    fn energy(self) -> Expression {
        mirrored(self.tke).binary(Max, LEAST_TKE)
    }

    /// The larger of u³/(κ (z + z₀)) for the walls of a cell, or 0 if it has none.
    fn of_log_layer(self, speed_squared: impl Fn(bool) -> Expression) -> Expression {
        let [low, high] = [false, true].map(|high| {
            let (squared, height) =
                (speed_squared(high), spacing(Z) / 2.0 + self.roughness[usize::from(high)]);
            beside_wall(high, &squared * squared.unary(Sqrt) / (height * KARMAN), 0.0)
        });
        low.binary(Max, high)
    }
}

impl Equations<'_> {
    /// The squared shear of the total flow, on the faces along z.
    fn shear_squared(&self) -> Expression {
        let of = |velocity| self.total_gradient(velocity, Z).squared().at(flux_points(velocity, Z));
        (of(U) + of(V)).only_if(is_open(), 0.0)
    }

    /// The part of N² that mixing along z works against, on the faces along z.
    fn vertical_stratification(&self) -> Expression {
        let gradient = self.buoyancy_change(|tracer| self.total_gradient(tracer, Z));
        (gradient * self.model.physics.upward[Z]).only_if(is_open(), 0.0)
    }

    /// The ε at which eddies are as long as the stratification, or the depth, allows.
    fn least_dissipation(&self, closure: KEpsilon) -> Expression {
        let (k, frequency) = (
            closure.energy(),
            over_faces(self.vertical_stratification()).binary(Max, 0.0).unary(Sqrt),
        );
        let per_length = (frequency / (GALPERIN * 2.0_f64.sqrt()))
            .binary(Max, k.unary(Sqrt) / self.model.grid.length(Z));
        (k * per_length * C0.powi(3)).binary(Max, LEAST_EPSILON)
    }

    fn turbulent_dissipation(&self, closure: KEpsilon) -> Expression {
        let of_wall = closure.of_log_layer(|_| closure.energy() * C0.powi(2));
        in_wall_cells(&of_wall, mirrored(closure.epsilon))
            .binary(Max, self.least_dissipation(closure))
    }

    /// c k²/ε for each field, where c is its stability function.
    pub(super) fn k_epsilon_coefficients(&self, closure: KEpsilon) -> Vec<Expression> {
        let time = closure.energy() / self.turbulent_dissipation(closure);
        // A logarithmic layer is neutral, and its production equals its dissipation.
        let number = |squared, of_wall: f64| {
            in_wall_cells(&of_wall.into(), over_faces(squared) * time.squared())
        };
        let functions = stability_functions::canuto_a(
            number(self.shear_squared(), C0.powi(-4)),
            number(self.vertical_stratification(), 0.0),
        );
        let [viscosity, diffusivity] =
            functions.map(|function| auxiliary(function * closure.energy() * &time));
        let of = |index| match index {
            _ if index <= W || index == closure.tke => viscosity.clone(),
            _ if index == closure.epsilon => &viscosity / SIGMA_EPSILON,
            _ => diffusivity.clone(),
        };
        self.fields().map(of).collect()
    }

    /// The closure's own coefficient for a field.
    fn turbulent_coefficient(&self, index: usize) -> Expression {
        let own = self.closures(index).filter(|it| matches!(it.0.kind, ClosureKind::KEpsilon(_)));
        own.map(|(_, coefficient)| coefficient.clone()).sum()
    }

    /// What a coefficient gains on a wall that has a value, so that the flux is that of a logarithmic
    /// profile over the half cell: K becomes K z / ((z + z₀) ln(1 + z/z₀)).
    pub(super) fn log_layer_correction(&self, index: usize, high: bool) -> Expression {
        self.model.physics.k_epsilon().map_or(0.0.into(), |closure| {
            let ratio = spacing(Z) / (2.0 * closure.roughness[usize::from(high)]) + 1.0;
            self.turbulent_coefficient(index) * ((&ratio - 1.0) / (&ratio * ratio.unary(Log)) - 1.0)
        })
    }

    /// P and B, the production of k by shear and by buoyancy. On a wall they rest on the case's fluxes.
    fn production(&self, closure: KEpsilon) -> [Expression; 2] {
        let flux = |field| Expression::from(Variable::DiffusiveFlux { field, axis: Z });
        let stress = (flux(U).squared() + flux(V).squared()).unary(Sqrt);
        let of_wall = closure.of_log_layer(|high| stress.shifted(Z, outward(high)));
        let of_shear = over_faces(self.turbulent_coefficient(U) * self.shear_squared());
        let upward = self.buoyancy_change(|tracer| {
            (-(self.turbulent_coefficient(tracer) * self.total_gradient(tracer, Z)))
                .only_if(is_open(), flux(tracer))
        });
        [of_shear.binary(Max, of_wall), over_faces(upward) * self.model.physics.upward[Z]]
    }

    /// The sources of k that `with_turbulence` applies, each with its name.
    pub(super) fn sources_of_turbulence(
        &self,
        closure: KEpsilon,
    ) -> [(&'static str, Expression); 3] {
        let ([shear, buoyancy], share) =
            (self.production(closure), mirrored(closure.tke) / closure.energy());
        let is_source = (&shear + &buoyancy).binary(Greater, 0.0);
        [
            ("shear_production", shear),
            ("buoyancy_flux", buoyancy.only_if(is_source, &buoyancy * &share)),
            ("dissipation", -(self.turbulent_dissipation(closure) * share)),
        ]
    }

    /// The `mixing` of a field, with its sources if it is k or ε. Each sink is implicit, so that both
    /// stay positive (Patankar 1980).
    pub(super) fn with_turbulence(&self, index: usize, mixing: Column) -> Column {
        let closure = self.model.physics.k_epsilon();
        let Some(closure) = closure.filter(|own| [own.tke, own.epsilon].contains(&index)) else {
            return mixing;
        };
        let (k, epsilon) = (closure.energy(), self.turbulent_dissipation(closure));
        let [shear, buoyancy] = self.production(closure);
        // Buoyancy is a sink of its own only where it outweighs the shear.
        let split = |shear: Expression, buoyancy: Expression| {
            let net = &shear + &buoyancy;
            let is_source = net.binary(Greater, 0.0);
            [net.only_if(&is_source, shear), Expression::from(0.0).only_if(is_source, -buoyancy)]
        };
        if index == closure.tke {
            let [gain, loss] = split(shear, buoyancy);
            let (damping, source) = (mixing.damping + (epsilon + loss) / k, mixing.source + gain);
            return Column { damping, source, floor: Some(LEAST_TKE.into()), ..mixing };
        }
        let weighted =
            buoyancy.binary(Max, 0.0) * C3_UNSTABLE + buoyancy.binary(Min, 0.0) * C3_STABLE;
        let [gain, loss] = split(shear * C1, weighted);
        // From a wall cell comes the flux of a logarithmic layer, in place of a difference.
        let [(below, from_below), (above, from_above)] =
            [(false, mixing.below), (true, mixing.above)].map(|(high, rate)| {
                let height = spacing(Z) + closure.roughness[usize::from(high)];
                let flux = k.squared() * (C0.powi(4) / SIGMA_EPSILON) / height;
                let of_next = |value: Expression| value.shifted(Z, 2 * outward(high));
                let is_next_inside = of_next(in_wall_cells(&0.0.into(), 1.0));
                (
                    in_wall_cells(&0.0.into(), rate * is_next_inside),
                    of_next(beside_wall(high, flux, 0.0)) / spacing(Z),
                )
            });
        let damping = mixing.damping + (&epsilon * C2 + loss) / &k;
        let source = mixing.source + &epsilon / &k * gain + from_below + from_above;
        Column {
            below,
            above,
            damping: in_wall_cells(&AT_ONCE.into(), damping),
            source: in_wall_cells(&(epsilon * AT_ONCE), source),
            floor: Some(self.least_dissipation(closure)),
        }
    }

    /// How many cells the turbulence can spread through in a second.
    pub fn turbulence_rate(&self) -> Expression {
        let closure = self.model.physics.k_epsilon();
        closure.map_or(0.0.into(), |closure| closure.energy().unary(Sqrt) / spacing(Z))
    }
}
