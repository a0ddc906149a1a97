//! The weights and times of the Runge-Kutta stages.

use serde::{Deserialize, Serialize};

use crate::formula::Moment;

/// A step. `end` is the clock's own time, which may differ from `start + dt` by round-off.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Step {
    pub start: f64,
    pub dt: f64,
    pub end: f64,
}

/// The stages of a step, numbered as in `kernels/types.cuh`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    First,
    Second,
    Third,
    /// A forward Euler step that is thrown away, from which the pressure and tendencies are diagnosed.
    Trial,
}

impl Stage {
    pub const OF_A_STEP: [Self; 3] = [Self::First, Self::Second, Self::Third];

    pub const TRIAL_SECONDS: f64 = Moment::TRIAL_SECONDS;

    /// γ, the weight of this stage's tendency in its own update.
    pub fn gamma(self) -> f64 {
        [8.0 / 15.0, 5.0 / 12.0, 3.0 / 4.0, 1.0][self as usize]
    }

    /// ζ, the weight of the tendency of the stage before.
    pub fn zeta(self) -> f64 {
        [0.0, -17.0 / 60.0, -5.0 / 12.0, 0.0][self as usize]
    }

    /// The weight of this stage's tendency in the update of the next stage.
    pub fn next_zeta(self) -> f64 {
        Self::OF_A_STEP.get(self as usize + 1).map_or(0.0, |next| next.zeta())
    }

    /// The weight of this stage's tendency in the whole step: 1/4, 0 and 3/4.
    pub fn weight(self) -> f64 {
        self.gamma() + self.next_zeta()
    }

    /// τ/Δt, the share of the step that this stage advances by.
    pub fn length(self) -> f64 {
        self.gamma() + self.zeta()
    }

    /// The time of the state that this stage leaves: t + 8Δt/15, t + 2Δt/3 and t + Δt.
    pub fn end(self, step: Step) -> f64 {
        let [first, second, _] = Self::OF_A_STEP.map(Self::length);
        match self {
            Self::First => step.start + first * step.dt,
            Self::Second => step.start + (first + second) * step.dt,
            Self::Third | Self::Trial => step.end,
        }
    }
}
