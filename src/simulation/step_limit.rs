//! The longest stable step.
//!
//! RK3 is stable to √3 along the imaginary axis and to 2.51 along the real one. Advection at the
//! default CFL number takes up to 1.0 of the first and, when upwinded, 1.2 of the second. The
//! limits for waves and diffusion share out the rest.

use crate::model::{DEFAULT_CFL, Model, Stepping, X, Y, Z};
use crate::solver::Survey;

/// The most that a wave's phase may turn in a step.
const WAVE_NUMBER: f64 = 0.5;
/// The same for inertial oscillations, which last for weeks. RK3 then takes 0.03% from each period.
const ROTATION_NUMBER: f64 = 0.1;
/// The most that a step may be, times the fastest rate of diffusive decay.
const DIFFUSION_NUMBER: f64 = 1.2;

#[derive(Clone, Copy, Debug)]
pub(crate) struct StepLimit {
    /// Infinite when nothing limits the step.
    pub dt: f64,
    pub cause: &'static str,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct StepControl {
    stepping: Stepping,
    coriolis: f64,
    diffusion_rate: f64,
}

impl StepControl {
    pub fn new(model: &Model, stepping: Stepping) -> Self {
        let grid = &model.grid;
        let widths = [grid.spacing(X), grid.spacing(Y), grid.thickness_range()[0]];
        let rates = model.fields.iter().map(|field| {
            let axes = [X, Y, Z].into_iter().filter(|axis| !grid.is_flat(*axis));
            axes.fold(0.0, |sum, axis| sum + 4.0 * field.diffusivity[axis] / widths[axis].powi(2))
        });
        Self { stepping, coriolis: model.coriolis, diffusion_rate: rates.fold(0.0, f64::max) }
    }

    pub fn is_adaptive(&self) -> bool {
        matches!(self.stepping, Stepping::Adaptive { .. })
    }

    /// The step that the case asks for, in the state that `survey` describes.
    pub fn limit(&self, survey: &Survey) -> StepLimit {
        match self.stepping {
            Stepping::Fixed { dt } => StepLimit { dt, cause: "time.dt" },
            Stepping::Adaptive { cfl, max_dt } => (self.stable(survey, cfl))
                .at_most(ROTATION_NUMBER / self.coriolis.abs(), "rotation")
                .at_most(max_dt, "time.max_dt"),
        }
    }

    /// The step that would be safe, if a fixed step is so far above it that the run may blow up.
    pub fn exceeded_limit(&self, survey: &Survey) -> Option<StepLimit> {
        let Stepping::Fixed { dt } = self.stepping else { return None };
        Some(self.stable(survey, DEFAULT_CFL)).filter(|stable| dt > 2.0 * stable.dt)
    }

    /// The step that is stable at `cfl`.
    fn stable(&self, survey: &Survey, cfl: f64) -> StepLimit {
        // No inertia-gravity wave, and no overturning, is faster than this.
        let frequency = (self.coriolis.powi(2) + survey.buoyancy_gradient).sqrt();
        StepLimit { dt: f64::INFINITY, cause: "nothing" }
            .at_most(cfl / survey.advection_rate, "advection")
            .at_most(WAVE_NUMBER / frequency, "rotation and stratification")
            .at_most(DIFFUSION_NUMBER / self.diffusion_rate, "diffusion")
    }
}

impl StepLimit {
    fn at_most(self, dt: f64, cause: &'static str) -> Self {
        if dt < self.dt { Self { dt, cause } } else { self }
    }
}
