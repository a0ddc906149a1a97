//! The list of all that a step changes, and so of all that a checkpoint must hold.

use serde::{Deserialize, Serialize};

use crate::discretisation::DiscreteModel;
use crate::grid::Partition;
use crate::model::is_compensated;
use crate::real::Precision;

/// What is carried from step to step. Sums start at zero.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum StateArray {
    /// Loading a field also sets its rounding error.
    Field(usize),
    /// What a compensated field lacks of its true value, which its next update will add.
    RoundingError(usize),
    /// The sums of the output variable with this number.
    TimeMean(usize),
    FluxIntegral(usize),
    /// The auxiliary array with this number, such as an auxiliary field or a total of clipping.
    Auxiliary(usize),
    /// An adjustable parameter. Every rank has its value.
    Parameter(usize),
    /// One value for this positive group: Σ weight × |negative value| × Δz, over all that was
    /// clipped.
    ClippedAmount(usize),
    /// Among several ranks, a backend's array has a value for each of its slots.
    Particles {
        set: usize,
        variable: usize,
    },
    /// One of the vectors from which the next solve over topography starts. Every rank has a place
    /// for every boundary cell.
    Guess(usize),
}

impl StateArray {
    /// The arrays that a step changes, but for the guesses, which no result needs, and for particles
    /// among several ranks, which `Slots` keeps.
    pub fn all_stepped(model: &DiscreteModel, precision: Precision) -> Vec<Self> {
        let (fields, routines) = (0..model.fields.len(), &model.routines);
        let compensated = fields.clone().filter(|field| is_compensated(*field, precision));
        let particles =
            model.particles.iter().enumerate().filter(|_| model.slab.is_whole()).flat_map(
                |(set, own)| {
                    (0..own.variables.len()).map(move |variable| Self::Particles { set, variable })
                },
            );
        (fields.map(Self::Field).chain(compensated.map(Self::RoundingError)))
            .chain((0..routines.flux_integrals.len()).map(Self::FluxIntegral))
            .chain(routines.clip_totals.iter().map(|total| Self::Auxiliary(total.array)))
            .chain((0..model.positive.len()).map(Self::ClippedAmount))
            .chain(particles)
            .collect()
    }

    /// Whether it has a value at every point, in the precision of the run.
    pub fn is_like_a_field(self) -> bool {
        matches!(self, Self::Field(_) | Self::RoundingError(_) | Self::Auxiliary(_))
    }

    pub fn partition(self, model: &DiscreteModel) -> Partition {
        match self {
            Self::Field(field) | Self::RoundingError(field) => {
                Partition::of_shape(model.shape(field))
            }
            Self::TimeMean(variable) => model.output_variables[variable].partition(&model.grid),
            Self::FluxIntegral(integral) => {
                model.routines.flux_integrals[integral].0.partition(&model.grid)
            }
            Self::Auxiliary(_) => Partition::of_shape(model.grid.size),
            Self::Guess(_) => {
                Partition::Summed(model.grid.solid.as_ref().map_or(0, |solid| solid.boundary.len()))
            }
            Self::ClippedAmount(_) | Self::Parameter(_) => Partition::Summed(1),
            Self::Particles { set, .. } => Partition::Summed(model.particles[set].count),
        }
    }

    pub fn length(self, model: &DiscreteModel) -> usize {
        self.partition(model).length()
    }
}
