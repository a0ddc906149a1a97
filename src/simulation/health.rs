//! Notices a blow-up, and says where it is.

use super::Simulation;
use super::clock::Clock;
use super::step_limit::{Culprit, StepLimit};
use crate::case::Stepping;
use crate::dynamics::{Readable, StateArray};
use crate::error::{Error, Result};
use crate::grid::{Location, W};
use crate::human;

/// An adaptive step has collapsed if it is below this share of the longest so far, and hopeless.
const COLLAPSED_SHARE: f64 = 1e-5;
/// A step is hopeless if the rest of the run would take more steps than this.
const HOPELESS_STEPS: f64 = 1e7;

impl Simulation {
    /// Collects the reductions that were started on the state at the clock's time.
    pub(super) fn check_health(&mut self) -> Result<()> {
        let reductions = self.solver.finish_reductions()?;
        let mut symptoms = Vec::new();
        if let Some((field, index)) = reductions.non_finite {
            let [nx, ny, _] = self.plan.model.grid.size;
            let (name, place) =
                (&self.plan.model.fields[field].name, self.place(field, index, [nx, ny]));
            symptoms.push(format!("`{name}` is not finite {place}"));
        }
        let mut sets = reductions.particles.iter().enumerate();
        if let Some((set, index)) = sets.find_map(|(set, own)| Some((set, own.non_finite?))) {
            symptoms.push(self.lost_particle(set, index)?);
        }
        let bad = self.control.bad_coefficient(&reductions, &self.clock);
        let bad = bad.map(|(number, fault)| {
            (&self.plan.model.physics.coefficients[number].formula.span, fault)
        });
        match (bad, symptoms.join("; ")) {
            (None, _) if symptoms.is_empty() => {}
            (None, symptoms) => return Err(self.blow_up(&symptoms)),
            (Some((span, fault)), _) if symptoms.is_empty() => {
                let time = human::duration(self.clock.time);
                return Err(Error::blow_up(format!(
                    "at t = {time}, this viscosity or diffusivity is {fault}"
                ))
                .at(span)
                .help("keep it at 0 or above, as max(…, 0) does"));
            }
            (Some((span, fault)), symptoms) => {
                return Err(self
                    .blow_up(&format!("{symptoms}, and this viscosity or diffusivity is {fault}"))
                    .at(span));
            }
        }
        self.check_switch(&reductions);
        self.reductions = reductions;
        Ok(())
    }

    fn lost_particle(&mut self, set: usize, index: usize) -> Result<String> {
        let particles = &self.plan.model.particles[set];
        let mut values = Vec::new();
        for (variable, own) in particles.variables.iter().enumerate() {
            let value = self.solver.read(StateArray::Particles { set, variable })?[index];
            values.push(format!("{} = {}", own.name, human::number(value)));
        }
        let (name, values) = (&particles.name, values.join(", "));
        let hint =
            particles.motion.walk.as_ref().map_or("", |_| ". A negative diffusivity would do that");
        Ok(format!("particle {index} of `{name}` is not finite: it has {values}{hint}"))
    }

    /// Whether a step of `dt` is too short for the run ever to end.
    pub(super) fn has_collapsed(&self, dt: f64) -> bool {
        let remaining = self.plan.timing.stop.unwrap_or(f64::INFINITY) - self.clock.time;
        dt < COLLAPSED_SHARE * self.clock.longest_dt && remaining > HOPELESS_STEPS * dt
    }

    /// Fails rather than crawl on toward a singularity, if `limit` leads only to `next`.
    pub(super) fn check_progress(&mut self, limit: StepLimit, next: &Clock) -> Result<()> {
        // The steps through a brief pulse are short too, but they grow again.
        let has_collapsed = self.has_collapsed(limit.dt) && !matches!(limit.culprit, Culprit::Time);
        let is_too_short = limit.dt < self.control.min_dt();
        if next.time > self.clock.time && !has_collapsed && !is_too_short {
            return Ok(());
        }
        let below = if is_too_short { ", which is below time.min_dt" } else { "" };
        let cut = format!("has cut the step to {} s{below}", human::number(limit.dt));
        let fields = &self.plan.model.fields;
        let suspects = match limit.culprit {
            Culprit::Time => {
                return Err(self
                    .blow_up(&format!("{} {cut}", limit.cause))
                    .help("look for a formula that changes too fast in t"));
            }
            Culprit::Mixing(field) => {
                let coefficient = if field <= W {
                    "the viscosity".into()
                } else {
                    format!("the diffusivity of `{}`", fields[field].name)
                };
                return Err(self
                    .blow_up(&format!("{coefficient} {cut}"))
                    .help("bound it with min(…), or give its closure `implicit = true`"));
            }
            Culprit::Field(field) => field..field + 1,
            Culprit::Tracers if fields.len() > W + 1 => W + 1..fields.len(),
            Culprit::Tracers | Culprit::Velocity => 0..W + 1,
        };
        let mut worst = (0.0, suspects.start, 0);
        for field in suspects {
            let ([nx, ny, _], mut indices) = (self.plan.model.shape(field), 0..);
            let source = Readable::StateArray(StateArray::Field(field));
            self.solver.read_in_pieces(source, nx * ny, &mut |level| {
                for (value, index) in level.iter().zip(&mut indices) {
                    if value.abs() > f64::abs(worst.0) {
                        worst = (*value, field, index);
                    }
                }
                Ok(())
            })?;
        }
        let (model, (value, field, index)) = (&self.plan.model, worst);
        let [columns, rows, _] = model.shape(field);
        Err(self.blow_up(&format!(
            "`{}` has reached {} {}, and {} {cut}",
            model.fields[field].name,
            human::number(value),
            self.place(field, index, [columns, rows]),
            limit.cause,
        )))
    }

    /// The point at `index` of an array in [z][y][x] order.
    fn place(&self, field: usize, index: usize, [columns, rows]: [usize; 2]) -> String {
        let point @ [i, j, k] =
            [index % columns, index / columns % rows, index / (columns * rows)].map(|n| n as isize);
        let position = self.plan.model.grid.describe(Location::of(field), point);
        format!("in cell ({i}, {j}, {k}), at {position}")
    }

    fn blow_up(&self, symptom: &str) -> Error {
        let (time, steps) = (human::duration(self.clock.time), self.clock.steps);
        let mut advice = match (self.plan.timing.stepping, self.exceeded_limit()) {
            (_, Some(StepLimit { dt, cause, .. })) => {
                let dt = human::duration(dt);
                format!("{cause} allowed a step of about {dt}; lower time.dt, or use time.cfl")
            }
            (Stepping::Fixed { .. }, _) => {
                "lower time.dt, or use time.cfl to let the step adapt".into()
            }
            (Stepping::Adaptive { .. }, _) => {
                "lower time.cfl or time.max_dt, or add viscosity".into()
            }
        };
        let routines = &self.plan.model.routines;
        if routines.sources.is_some()
            || !routines.particles.is_empty()
            || routines.fluxes.iter().flatten().any(Option::is_some)
        {
            advice += "; or look for a formula that grows without bound, or has no value there";
        }
        Error::blow_up(format!("the solution blew up by t = {time} (step {steps}): {symptom}"))
            .help(advice)
    }
}
