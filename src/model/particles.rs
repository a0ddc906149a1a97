//! Sets of particles, and where they start.

use std::path::PathBuf;

use rayon::prelude::*;

use crate::error::{Error, Result, Span};
use crate::formula::{Evaluator, Expression, Formula, Input, Inputs, RandomKey, Routine, Row};
use crate::grid::{AXIS_NAMES, Grid, Z};
use crate::human;
use crate::lowering::{Builtins, Lowering, Surroundings, check_tables};

/// In the formula of a start, this variable is the particle's number.
pub(crate) const INDEX: usize = Z + 1;
/// The dimension along which the particles lie.
pub(crate) const TRAJECTORY: &str = "trajectory";
/// How far outside the box a start may lie, as a share of its length. Files round their numbers.
const SLACK: f64 = 1e-6;
const PARTICLES_AT_ONCE: usize = 1024;

#[derive(Debug)]
pub(crate) struct ParticleSet {
    pub name: String,
    pub count: usize,
    /// x, y and z, then the state, and then the time of release and the count of random steps, if
    /// the set has those.
    pub variables: Vec<ParticleVariable>,
    pub motion: Motion,
    /// Tracers, each with the amount that a particle adds to it in a second.
    pub deposits: Vec<(usize, Expression)>,
    /// Where some of the starts were read.
    pub file: Option<PathBuf>,
}

/// How particles move. The rates of x, y and z already hold the flow and their own velocity.
#[derive(Debug)]
pub(crate) struct Motion {
    pub is_advected: bool,
    /// Their velocity through the water.
    pub velocity: [Expression; 3],
    pub walk: Option<RandomWalk>,
    /// The variable that holds the time of each particle's release.
    pub release: Option<usize>,
    /// Whether a particle that touches the floor stays there.
    pub settles: bool,
}

#[derive(Debug)]
pub(crate) struct RandomWalk {
    /// Along each axis. It is continuous in space.
    pub diffusivity: [Expression; 3],
    pub random: RandomKey,
    /// The variable that counts a particle's steps, and so selects its next random numbers.
    pub counter: usize,
}

impl Motion {
    /// The axes along which particles have a velocity of their own. A wall stops that motion, where
    /// a mirror would throw a sinking particle back up.
    pub fn stops(&self) -> [bool; 3] {
        self.velocity.each_ref().map(|velocity| velocity.constant() != Some(0.0))
    }
}

#[derive(Debug)]
pub(crate) struct ParticleVariable {
    pub name: String,
    pub start: Start,
    pub rate: Expression,
}

#[derive(Debug)]
pub(crate) enum Start {
    Values(Vec<f64>, Span),
    Formula(Formula),
}

fn first_in_solid(grid: &Grid, positions: [&Vec<f64>; 3]) -> Option<usize> {
    grid.solid.as_ref()?;
    let z_faces = grid.z_faces();
    let cell =
        |particle: usize| grid.cell_holding(&z_faces, positions.map(|along| along[particle]));
    (0..positions[Z].len())
        .into_par_iter()
        .position_first(|particle| !grid.is_open([false; 3], cell(particle)))
}

impl ParticleSet {
    /// The variables that are written, which leave out the count of random steps.
    pub fn written(&self) -> &[ParticleVariable] {
        &self.variables[..self.variables.len() - usize::from(self.motion.walk.is_some())]
    }

    /// The starts are held beside two arrays that they are worked out in.
    pub fn bytes_of_starts(&self) -> usize {
        self.count * (self.variables.len() + 2) * size_of::<f64>()
    }

    /// Every variable's values at the start.
    pub fn starts(&self, grid: &Grid, seed: u64) -> Result<Vec<Vec<f64>>> {
        let mut starts: Vec<Vec<f64>> = Vec::new();
        for (number, ParticleVariable { name, start, .. }) in self.variables.iter().enumerate() {
            let (mut values, span) = match start {
                Start::Values(values, span) => (values.clone(), span),
                Start::Formula(formula) => {
                    let random = RandomKey::new(seed, &format!("{}.{name}", self.name));
                    (self.evaluate(formula, grid, random, &starts)?, &formula.span)
                }
            };
            let refuse = |index: usize, value: f64| {
                let (set, value) = (&self.name, human::number(value));
                Error::input(format!("particle {index} of `{set}` starts at {name} = {value}"))
                    .at(span)
            };
            if let Some(bad) = values.iter().position(|value| !value.is_finite()) {
                return Err(refuse(bad, values[bad]));
            }
            if let Some(&[low, high]) = grid.bounds.get(number) {
                let inside = low - SLACK * (high - low)..=high + SLACK * (high - low);
                if let Some(bad) = values.iter().position(|value| !inside.contains(value)) {
                    let ([low, high], axis) = ([low, high].map(human::number), AXIS_NAMES[number]);
                    let help =
                        format!("that is outside the box, where {axis} is from {low} to {high}");
                    return Err(refuse(bad, values[bad]).help(help));
                }
                values.iter_mut().for_each(|value| *value = value.clamp(low, high));
            }
            starts.push(values);
            if let [x, y, z] = &starts[..]
                && let Some(bad) = first_in_solid(grid, [x, y, z])
            {
                let [x, y, z] = [x, y, z].map(|values| human::number(values[bad]));
                let message = format!(
                    "particle {bad} of `{}` starts in the solid, at x = {x}, y = {y}, z = {z}",
                    self.name
                );
                return Err(Error::input(message)
                    .at(span)
                    .help("the topography is of whole cells, which may reach past its formula"));
            }
        }
        Ok(starts)
    }

    fn evaluate(
        &self,
        formula: &Formula,
        grid: &Grid,
        random: RandomKey,
        positions: &[Vec<f64>],
    ) -> Result<Vec<f64>> {
        let builtins = Builtins::default();
        let mut lowering = Lowering::new(grid, &builtins);
        lowering.is_for_host = true;
        let root = lowering.at_particle(&formula.expression)?;
        check_tables(&lowering.lookups, grid)?;
        let routine = Routine::new(&lowering.graph, &[root], grid.ranges([false; 3]), |_| None);
        let surroundings = Surroundings { random, ..Surroundings::new(grid, 0.0) };
        let (inputs, mut values) = (Starting { positions, surroundings }, vec![0.0; self.count]);
        values.par_chunks_mut(PARTICLES_AT_ONCE).enumerate().for_each_init(
            Evaluator::default,
            |evaluator, (piece, values)| {
                let first = piece * PARTICLES_AT_ONCE;
                let row = Row::new(first..first + values.len(), 0, 0);
                values.copy_from_slice(evaluator.run(&routine, &row, &inputs).result(&routine, 0));
            },
        );
        Ok(values)
    }
}

/// The inputs of the formula for a start. The particles lie along its row.
struct Starting<'a> {
    positions: &'a [Vec<f64>],
    surroundings: Surroundings<'a>,
}

impl Inputs for Starting<'_> {
    fn read(&self, input: Input, row: &Row, values: &mut [f64]) -> Option<f64> {
        let Input::Particle(variable) = input else {
            return self.surroundings.read(input, row, values);
        };
        for (value, index) in values.iter_mut().zip(row.indices()) {
            *value = match variable {
                INDEX => index as f64,
                axis => self.positions[axis][index as usize],
            };
        }
        None
    }
}
