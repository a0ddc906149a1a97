//! The longest step that is both stable and accurate.
//!
//! The eigenvalues of advection, waves, diffusion and stiff forcing add. So each takes a share of
//! RK3's region of stability, and the shares may add up to 1. Each also has a limit of its own, for
//! accuracy.

mod look_ahead;
mod switches;
#[cfg(test)]
mod tests;
mod time_parts;
mod waves;

pub(super) use look_ahead::LookAhead;
use waves::{Gradient, Waves, cells_per_metre};

use super::clock::Clock;
use crate::advection::Scheme;
use crate::case::Stepping;
use crate::discretisation::{DiscreteModel, STABLE_DECAY, STABLE_PHASE, StabilityRate};
use crate::dynamics::Reductions;
use crate::grid::{W, X, Y, Z};
use crate::human;

/// The most that a resolved wave's phase may turn in a step. RK3 then takes 3% from each period.
const MAX_PHASE_PER_STEP: f64 = 0.5;
/// The most that an inertial oscillation may turn in a step. RK3 then takes 0.03% from each period,
/// which matters since they last for weeks.
const MAX_ROTATION_PER_STEP: f64 = 0.1;
/// The most that a step may be, times the rate at which diffusion damps the shortest wave. Up to
/// this, a Laplacian makes no new extremes.
const MAX_DIFFUSION_PER_STEP: f64 = 2.0;
/// The most that a step may be, times a rate of decay that can change within it. This leaves room
/// for twice the rate, which is how fast an eddy viscosity damps a change in the strain.
const MAX_DECAY_PER_STEP: f64 = 1.2;
/// The most that forcing may add to the CFL number within a step.
const MAX_CFL_GAIN: f64 = 0.6;

/// The first step is this share of its limit if diffusion or stiffness depends on the solution,
/// since the state at a step's start may not show what is to come.
const FIRST_SHARE: f64 = 1e-4;
/// While steps grow toward their limit, each is at most this many times the one before.
const FASTEST_GROWTH: f64 = 1.25;
/// Implicit mixing is stable in any step, but has no other measure of accuracy. Steps that grow this
/// slowly stay at a twentieth of the time for which it has acted.
const IMPLICIT_GROWTH: f64 = 1.05;
const SHARE_AFTER_JUMP: f64 = 0.02;
/// Implicit mixing has been switched on if its fastest rate grows by this factor in one step.
const SWITCHED_ON: f64 = 10.0;
/// The most cells that turbulence of the speed √k may cross in a step. A wind's mixed layer then
/// deepens within about 1% of its rate in far shorter steps.
const MAX_TURBULENCE_PER_STEP: f64 = 2.0;
/// A threshold cuts a step to no less than this share of the time so far, since some cell of many is
/// always about to cross. The second share is for a threshold at zero, which has no size of its own.
const LEAST_TO_THRESHOLD: [f64; 2] = [1e-6, 2e-3];
/// Nor does a threshold at zero cut a step to less than this share of its other limits.
const LEAST_TO_ZERO: f64 = 0.01;
/// A negative coefficient is an error if it could have made a wave grow by this share in the time so
/// far. Less than that comes from round-off in a formula that should be 0.
const HARMFUL_GROWTH: f64 = 0.01;

#[derive(Clone, Copy, Debug)]
pub(crate) struct StepLimit {
    /// The step, which is infinite when nothing limits it.
    pub dt: f64,
    pub cause: &'static str,
    pub culprit: Culprit,
}

/// What would shorten a step by growing.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Culprit {
    Velocity,
    Tracers,
    Field(usize),
    /// The viscosity or diffusivity of a field.
    Mixing(usize),
    /// A formula of time alone.
    Time,
}

/// The most that each rate may be, times the step, if it acts alone.
#[derive(Clone, Copy)]
struct Reach {
    advection: f64,
    diffusion: f64,
    stiffness: f64,
}

#[derive(Clone, Debug)]
pub(crate) struct StepControl {
    stepping: Stepping,
    scheme: Scheme,
    rotation: f64,
    /// Each field's fastest rate of decay, from its constant diffusivities.
    diffusion_rates: Vec<f64>,
    /// Whether each field takes part in waves, as a passive tracer does not.
    is_active: Vec<bool>,
    /// The most cells that any tracer sinks through in a second.
    sinking_rate: f64,
    stability_rates: Vec<StabilityRate>,
    /// Whether each set of particles deposits into the water.
    deposits: Vec<bool>,
    is_nonlinear: bool,
    is_unsteady: bool,
    is_implicit: bool,
    all_waves: Waves,
    resolved_waves: Waves,
    /// The most that a cell is thick for its width, up to 1.
    aspect_ratio: f64,
}

impl StepControl {
    pub fn new(model: &DiscreteModel, stepping: Stepping) -> Self {
        let grid = &model.grid;
        let [thinnest, thickest] = grid.thickness_range();
        let widths = [grid.spacing(X), grid.spacing(Y), thinnest];
        let rates = model.fields.iter().map(|field| {
            let axes = [X, Y, Z].into_iter().filter(|axis| !grid.is_flat(*axis));
            axes.fold(0.0, |sum, axis| sum + 4.0 * field.diffusivity[axis] / widths[axis].powi(2))
        });
        let is_active = model.fields.iter().enumerate().map(|(index, field)| {
            index <= W || field.buoyancy != 0.0 || model.physics.nonlinear_buoyancy.is_some()
        });
        let sinking = model.fields.iter().flat_map(|field| &field.sinking);
        let fastest_sinking = sinking.fold(0.0, |most, sinking| sinking.fastest.max(most));
        let [per_dx, per_dy] = cells_per_metre(model);
        Self {
            stepping,
            scheme: model.scheme,
            rotation: model.physics.fastest_rotation,
            diffusion_rates: rates.collect(),
            is_active: is_active.collect(),
            sinking_rate: (model.sinking_axes())
                .map(|axis| (fastest_sinking * model.physics.upward[axis]).abs() / widths[axis])
                .sum(),
            stability_rates: model.routines.stability_rates.clone(),
            deposits: model.particles.iter().map(|set| !set.deposits.is_empty()).collect(),
            is_nonlinear: model.routines.is_nonlinear,
            is_unsteady: model.routines.is_unsteady,
            is_implicit: model.has_implicit_mixing(),
            all_waves: Waves::on_grid(model),
            resolved_waves: Waves::resolved(model),
            aspect_ratio: (thickest * per_dx.max(per_dy)).min(1.0),
        }
    }

    pub fn is_adaptive(&self) -> bool {
        matches!(self.stepping, Stepping::Adaptive { .. })
    }

    /// The step that the case asks for, in the state that `reductions` describes.
    pub fn limit(&self, reductions: &Reductions) -> StepLimit {
        match self.stepping {
            Stepping::Fixed { dt } => StepLimit::NONE.at_most(dt, "time.dt", Culprit::Velocity),
            Stepping::Adaptive { max_dt, .. } => (self.limit_of_state(reductions))
                .at_most(MAX_ROTATION_PER_STEP / self.rotation, "rotation", Culprit::Velocity)
                .at_most(max_dt, "time.max_dt", Culprit::Velocity),
        }
    }

    /// The part of the limit that a step can turn out to have broken.
    pub fn limit_of_state(&self, reductions: &Reductions) -> StepLimit {
        match self.stepping {
            Stepping::Fixed { .. } => StepLimit::NONE,
            Stepping::Adaptive { cfl, .. } => self.safe(reductions, cfl),
        }
    }

    /// The step, of at most `longest`, in which forcing reaches a threshold of its own.
    pub(super) fn to_threshold(
        &self,
        reductions: &Reductions,
        clock: &Clock,
        longest: f64,
    ) -> StepLimit {
        [false, true].into_iter().fold(StepLimit::NONE, |limit, is_at_zero| {
            let rate = self.reading(reductions, StabilityRate::Threshold { is_at_zero });
            let least = LEAST_TO_THRESHOLD[usize::from(is_at_zero)] * (clock.time - clock.start);
            let least = if is_at_zero { least.max(LEAST_TO_ZERO * longest) } else { least };
            limit.at_most(least.max(1.0 / rate), "a threshold in a forcing", Culprit::Time)
        })
    }

    pub fn min_dt(&self) -> f64 {
        if let Stepping::Adaptive { min_dt, .. } = self.stepping { min_dt } else { 0.0 }
    }

    /// The number of a coefficient that is negative or NaN, and which of the two it is.
    pub(super) fn bad_coefficient(
        &self,
        reductions: &Reductions,
        clock: &Clock,
    ) -> Option<(usize, &'static str)> {
        let mut rates = self.stability_rates.iter().zip(&reductions.max_rates);
        rates.find_map(|(kind, rate)| match *kind {
            StabilityRate::Negative(number) if rate.is_infinite() => Some((number, "NaN")),
            StabilityRate::Negative(number)
                if rate * (clock.time - clock.start) > HARMFUL_GROWTH =>
            {
                Some((number, "negative"))
            }
            _ => None,
        })
    }

    /// Whether the step adapts to diffusion or stiffness that depends on the solution.
    pub fn is_nonlinear(&self) -> bool {
        self.is_nonlinear && self.is_adaptive()
    }

    /// Whether the first step is shorter than its limit, and later ones grow toward that.
    pub fn starts_short(&self, reductions: &Reductions) -> bool {
        self.always_eases() || self.longest_at_once(reductions) < self.limit(reductions).dt
    }

    fn always_eases(&self) -> bool {
        (self.is_nonlinear || self.is_implicit) && self.is_adaptive()
    }

    /// The limit from which steps grow after a jump in time, to which implicit mixing responds anew.
    pub(super) fn after_jump(&self, clock: &Clock, event: f64) -> f64 {
        let to_event = Some(event - clock.time).filter(|span| *span > 0.0).unwrap_or(f64::INFINITY);
        match self.is_implicit {
            true => SHARE_AFTER_JUMP * clock.allowed_dt.min(clock.longest_dt).min(to_event),
            false => clock.allowed_dt,
        }
    }

    /// The limit on a step from `clock` in which the fields switch implicit mixing on.
    pub(super) fn across_switch(&self, states: [&Reductions; 2], clock: &Clock) -> StepLimit {
        let [before, after] =
            states.map(|state| self.reading(state, StabilityRate::ImplicitMixing));
        let dt = (SHARE_AFTER_JUMP * clock.longest_dt).max(1.0 / after);
        let dt = if after > SWITCHED_ON * before { dt } else { f64::INFINITY };
        StepLimit::NONE.at_most(dt, "a jump in implicit mixing", Culprit::Time)
    }

    /// The `limit`, or less while the steps are still growing toward it.
    pub(super) fn eased(
        &self,
        limit: f64,
        reductions: &Reductions,
        clock: &Clock,
        event: f64,
    ) -> f64 {
        let grown =
            if self.is_implicit { IMPLICIT_GROWTH } else { FASTEST_GROWTH } * clock.allowed_dt;
        match clock.steps {
            _ if !self.always_eases() => limit.min(grown.max(self.longest_at_once(reductions))),
            0 => {
                let least = 1e-12 * clock.time.abs();
                (FIRST_SHARE * limit.min(event - clock.time)).max(least).min(limit)
            }
            _ => limit.min(grown),
        }
    }

    /// The longest step that need not be grown into. Within the longer ones that wide cells allow,
    /// buoyancy could take still water far past the limit of advection.
    fn longest_at_once(&self, reductions: &Reductions) -> f64 {
        match self.stepping {
            Stepping::Fixed { dt } => dt,
            Stepping::Adaptive { .. } => {
                (self.to_turn(Waves::STEEPEST, reductions))
                    .or(self.to_steepen(Waves::STEEPEST, reductions))
                    .dt
            }
        }
    }

    /// The step that would be safe, if a fixed step is so far above it that the run may blow up.
    pub fn exceeded_limit(&self, reductions: &Reductions) -> Option<StepLimit> {
        let Stepping::Fixed { dt } = self.stepping else { return None };
        let (advection, cfl) = (self.scheme.stable_cfl(), self.scheme.default_cfl());
        let edge = Reach { advection, diffusion: STABLE_DECAY, stiffness: STABLE_DECAY };
        let may_blow_up =
            dt > self.stable(reductions, edge).dt || dt > 2.0 * self.of_sources(reductions, cfl).dt;
        may_blow_up.then(|| self.safe(reductions, cfl))
    }

    /// The step that is stable and accurate at `cfl`.
    fn safe(&self, reductions: &Reductions, cfl: f64) -> StepLimit {
        // Within a CFL number of 1, upwind1 and diffusion together make no new extremes.
        let reach = if self.scheme == Scheme::Upwind1 { 1.0 } else { self.scheme.stable_cfl() };
        let reach = Reach {
            advection: reach.max(cfl),
            diffusion: MAX_DIFFUSION_PER_STEP,
            stiffness: STABLE_PHASE,
        };
        let can_change = self.is_nonlinear || self.is_unsteady;
        let of_formula = if can_change { MAX_DECAY_PER_STEP } else { MAX_DIFFUSION_PER_STEP };
        let to_decay = self.diffusion_rates.iter().enumerate().map(|(field, constant)| {
            let formula = self.reading(reductions, StabilityRate::Diffusion(field));
            StepLimit::shared([
                StepLimit::of_diffusion(
                    field,
                    constant / MAX_DIFFUSION_PER_STEP + formula / of_formula,
                ),
                self.of_stiffness(reductions, field, MAX_DECAY_PER_STEP),
            ])
        });
        (to_decay.fold(self.to_cross(reductions, cfl), StepLimit::or))
            .or(self.to_turn(self.resolved_waves, reductions))
            .or(self.of_sources(reductions, cfl))
            .or(self.stable(reductions, reach))
    }

    /// The step that keeps the sum of each field's eigenvalues within RK3's region.
    fn stable(&self, reductions: &Reductions, reach: Reach) -> StepLimit {
        let advection = self.to_cross(reductions, reach.advection);
        let waves = StepLimit::of_waves(STABLE_PHASE / self.frequency(self.all_waves, reductions));
        let fields = self.diffusion_rates.iter().enumerate().map(|(field, constant)| {
            let diffusion = constant + self.reading(reductions, StabilityRate::Diffusion(field));
            StepLimit::shared([
                advection,
                if self.is_active[field] { waves } else { StepLimit::NONE },
                StepLimit::of_diffusion(field, diffusion / reach.diffusion),
                self.of_stiffness(reductions, field, reach.stiffness),
            ])
        });
        fields.fold(StepLimit::NONE, StepLimit::or)
    }

    /// The step in which the flow and sinking cross `cells` cells.
    fn to_cross(&self, reductions: &Reductions, cells: f64) -> StepLimit {
        let flow = reductions.advection_rate;
        let cause = if self.sinking_rate > flow { "sinking" } else { "advection" };
        StepLimit::NONE.at_most(cells / (flow + self.sinking_rate), cause, Culprit::Velocity)
    }

    fn to_turn(&self, waves: Waves, reductions: &Reductions) -> StepLimit {
        StepLimit::of_waves(MAX_PHASE_PER_STEP / self.frequency(waves, reductions))
    }

    /// No inertia-gravity wave among `waves`, and no overturning, is faster than this.
    fn frequency(&self, waves: Waves, reductions: &Reductions) -> f64 {
        let nonlinear = |rate| self.reading(reductions, rate);
        let gradient = Gradient {
            whole: reductions.buoyancy_gradient + nonlinear(StabilityRate::BuoyancyGradient),
            horizontal: reductions.horizontal_gradient
                + nonlinear(StabilityRate::HorizontalGradient),
        };
        (self.rotation.powi(2) + waves.frequency_squared(gradient)).sqrt()
    }

    fn of_stiffness(&self, reductions: &Reductions, field: usize, reach: f64) -> StepLimit {
        let dt = reach / self.reading(reductions, StabilityRate::Stiffness(field));
        StepLimit::NONE.at_most(dt, "stiff forcing", Culprit::Field(field))
    }

    /// Still water has no other limit, and forcing must not carry it past those of advection and
    /// waves within a step. Particles have rates of their own.
    fn of_sources(&self, reductions: &Reductions, cfl: f64) -> StepLimit {
        let acceleration = self.reading(reductions, StabilityRate::Acceleration);
        let to_speed = (cfl.min(MAX_CFL_GAIN) / acceleration).sqrt();
        // Sets that deposit may all draw on one cell, so their rates add.
        let sets = || reductions.particles.iter().map(|set| set.stiffness).zip(&self.deposits);
        let together = sets().filter(|set| *set.1).fold(0.0, |sum, set| sum + set.0);
        let of_particles = sets().fold(together, |most, set| set.0.max(most));
        (self.to_steepen(self.resolved_waves, reductions))
            .at_most(to_speed, "the forcing of the velocity", Culprit::Velocity)
            .at_most(
                MAX_TURBULENCE_PER_STEP / self.reading(reductions, StabilityRate::Turbulence),
                "turbulence",
                Culprit::Velocity,
            )
            .at_most(MAX_DECAY_PER_STEP / of_particles, "the rates of particles", Culprit::Tracers)
            .at_most(
                MAX_DECAY_PER_STEP / self.reading(reductions, StabilityRate::RandomWalk),
                "the random walk of particles",
                Culprit::Tracers,
            )
    }

    /// The step in which forcing builds a buoyancy gradient that would limit that same step.
    fn to_steepen(&self, waves: Waves, reductions: &Reductions) -> StepLimit {
        let whole = self.reading(reductions, StabilityRate::Steepening);
        let gain =
            waves.frequency_squared(Gradient { whole, horizontal: self.aspect_ratio * whole });
        let dt = (MAX_PHASE_PER_STEP.powi(2) / gain).cbrt();
        StepLimit::NONE.at_most(dt, "the forcing of buoyancy", Culprit::Tracers)
    }

    fn reading(&self, reductions: &Reductions, wanted: StabilityRate) -> f64 {
        let mut max_rates = self.stability_rates.iter().zip(&reductions.max_rates);
        max_rates.find(|(kind, _)| **kind == wanted).map_or(0.0, |(_, value)| value.abs())
    }
}

impl StepLimit {
    pub const NONE: Self = Self { dt: f64::INFINITY, cause: "nothing", culprit: Culprit::Velocity };

    /// The warning for a fixed step that is far above this limit.
    pub fn warning(self) -> String {
        let dt = human::duration(self.dt);
        format!("time.dt may be unstable: {} allows a step of about {dt}", self.cause)
    }

    fn of_waves(dt: f64) -> Self {
        Self::NONE.at_most(dt, "rotation and stratification", Culprit::Tracers)
    }

    fn of_diffusion(field: usize, steps_per_second: f64) -> Self {
        Self::NONE.at_most(1.0 / steps_per_second, "diffusion", Culprit::Mixing(field))
    }

    /// The step whose shares of each of the `limits` add up to 1. The largest share is its cause.
    fn shared<const N: usize>(limits: [Self; N]) -> Self {
        let dt = 1.0 / limits.iter().map(|limit| 1.0 / limit.dt).sum::<f64>();
        Self { dt, ..limits.into_iter().fold(Self::NONE, Self::or) }
    }

    /// Whichever is shorter.
    pub fn or(self, other: Self) -> Self {
        if other.dt < self.dt { other } else { self }
    }

    fn at_most(self, dt: f64, cause: &'static str, culprit: Culprit) -> Self {
        self.or(Self { dt, cause, culprit })
    }
}
