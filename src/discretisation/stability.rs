//! The rates that limit an adaptive step, besides the CFL rate and the linear buoyancy gradient,
//! which the backends find by themselves.

use std::collections::{BTreeMap, BTreeSet};

use super::thresholds::threshold_rates;
use crate::equations::Equations;
use crate::error::Result;
use crate::formula::Operator::{Abs, Add, Divide, If, Less, Max, Multiply, Sqrt};
use crate::formula::{Array, Expression, Graph, Id, Input, Variable};
use crate::grid::{W, X, Y, Z};
use crate::lowering::{Lowering, Need};
use crate::model::Model;

/// A growing mode limits the step three times as strictly as a decaying one of the same rate, since
/// growth must be followed closely, where decay need only be stable.
const EXTRA_WEIGHT_OF_GROWTH: f64 = 2.0;
/// With this weight, a denominator loses at most 0.4 of itself in a step.
const WEIGHT_OF_APPROACH: f64 = 3.0;
/// A derivative above this is taken for infinite, as that of a root at zero is, and left out.
const STEEPEST: f64 = 1e30;

const CENTERS: [bool; 3] = [false; 3];

/// A rate whose largest value in any cell limits the step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StabilityRate {
    /// The decay rate of a field's shortest wave.
    Diffusion(usize),
    /// How fast a field's forcing responds to the fields.
    Stiffness(usize),
    /// The forcing of the velocity, in cells a second squared.
    Acceleration,
    /// The gradient of a nonlinear buoyancy, summed over all axes.
    BuoyancyGradient,
    /// The gradient of a nonlinear buoyancy, summed over x and y.
    HorizontalGradient,
    /// How fast forcing can steepen the buoyancy gradient.
    Steepening,
    /// How fast one of the model's coefficients makes waves grow, if it is negative.
    Negative(usize),
    /// One over the time in which forcing reaches a threshold of its own.
    Threshold { is_at_zero: bool },
    /// √k/Δz, for the k-ε closure.
    Turbulence,
    /// The decay rate of the shortest wave under implicit formulas that depend on the fields.
    ImplicitMixing,
    /// The curvature of the diffusivities in which particles walk.
    RandomWalk,
}

impl StabilityRate {
    /// Whether it can leap within a step, if it depends on the solution.
    pub(super) fn can_leap(self) -> bool {
        matches!(
            self,
            Self::Diffusion(_)
                | Self::Stiffness(_)
                | Self::Threshold { .. }
                | Self::Turbulence
                | Self::ImplicitMixing
        )
    }
}

/// `forcing` has the node of each field's terms of the kind `Term::Forcing`.
pub(super) fn stability_rates(
    model: &Model,
    equations: &Equations,
    lowering: &mut Lowering,
    forcing: &[Id],
) -> Result<Vec<(StabilityRate, Id)>> {
    let mut rates = Vec::new();
    for field in 0..forcing.len() {
        let decay = lowering.at(&equations.diffusion_rate(field), CENTERS)?;
        rates.push((StabilityRate::Diffusion(field), decay));
    }
    for (number, coefficient) in model.physics.coefficients.iter().enumerate() {
        rates.push((
            StabilityRate::Negative(number),
            lowering.at(&equations.growth_rate(coefficient), CENTERS)?,
        ));
    }
    rates.extend((0..).map(StabilityRate::Stiffness).zip(by_level(lowering, forcing, stiffness)?));
    let thresholds = by_level(lowering, forcing, |lowering, sources| {
        Ok(threshold_rates(model, &mut lowering.graph, sources).into())
    })?;
    rates.extend(
        [false, true]
            .map(|is_at_zero| StabilityRate::Threshold { is_at_zero })
            .into_iter()
            .zip(thresholds),
    );
    rates.push((StabilityRate::Turbulence, lowering.at(&equations.turbulence_rate(), CENTERS)?));
    rates.push((
        StabilityRate::ImplicitMixing,
        lowering.at(&equations.implicit_mixing_rate(), CENTERS)?,
    ));
    rates.push((StabilityRate::RandomWalk, lowering.curvature_of_walks(model)?));
    let mut gradient = |axes| lowering.at(&equations.nonlinear_buoyancy_gradient(axes), CENTERS);
    rates.push((StabilityRate::BuoyancyGradient, gradient(&[X, Y, Z])?));
    rates.push((StabilityRate::HorizontalGradient, gradient(&[X, Y])?));

    let (mut acceleration, mut change, mut per_width) = (Graph::ZERO, Graph::ZERO, Graph::ZERO);
    for axis in [X, Y, Z].into_iter().filter(|axis| !model.grid.is_flat(*axis)) {
        let width = lowering.at(&Variable::Spacing(axis).into(), CENTERS)?;
        let graph = &mut lowering.graph;
        let rate = graph.binary(Divide, forcing[axis], width);
        add_magnitude(graph, &mut acceleration, rate);
        let reciprocal = graph.binary(Divide, Graph::ONE, width);
        per_width = graph.binary(Max, per_width, reciprocal);
    }
    for (tracer, source) in forcing.iter().enumerate().skip(W + 1) {
        let alone = equations.buoyancy_change(|other| Expression::from(f64::from(other == tracer)));
        let per_unit = lowering.at(&alone, CENTERS)?;
        let part = lowering.graph.binary(Multiply, per_unit, *source);
        add_magnitude(&mut lowering.graph, &mut change, part);
    }
    rates.push((StabilityRate::Acceleration, acceleration));
    rates.push((StabilityRate::Steepening, lowering.graph.binary(Multiply, change, per_width)));
    Ok(rates)
}

fn add_magnitude(graph: &mut Graph, sum: &mut Id, term: Id) {
    let magnitude = graph.unary(Abs, term);
    *sum = graph.binary(Add, *sum, magnitude);
}

/// The rates that `rates_of` finds from the `sources`. The levels at the lids are treated apart, so
/// that the others pay nothing for their conditions.
fn by_level(
    lowering: &mut Lowering,
    sources: &[Id],
    rates_of: impl Fn(&mut Lowering, &[Id]) -> Result<Vec<Id>>,
) -> Result<Vec<Id>> {
    let special: BTreeSet<usize> =
        sources.iter().flat_map(|source| lowering.graph.special_levels(*source)).collect();
    let on_level = |lowering: &mut Lowering, level| {
        let sources = sources.iter().map(|source| lowering.graph.on_level(*source, level));
        let sources: Vec<Id> = sources.collect();
        rates_of(lowering, &sources)
    };
    let inside = on_level(lowering, None)?;
    let mut rates = inside.clone();
    for level in special {
        let on_special = on_level(lowering, Some(level))?;
        for ((rate, inside), own) in rates.iter_mut().zip(&inside).zip(on_special) {
            if own != *inside {
                *rate = lowering.graph.at_index(Z, level as isize, own, *rate);
            }
        }
    }
    Ok(rates)
}

fn stiffness(lowering: &mut Lowering, sources: &[Id]) -> Result<Vec<Id>> {
    let mut gathered = Gathered::default();
    for (need, root) in lowering.needs.clone() {
        match need {
            Need::Mean { start, .. } => {
                gathered.means.insert(start, responses(lowering, root, &gathered)?);
            }
            Need::Store { array, filling } if filling.is_integral() => {
                let cells = lowering.grid.length(Z) / &Expression::from(Variable::Spacing(Z));
                let cells = lowering.at(&cells, CENTERS)?;
                let column = lowering.graph.binary(Multiply, root, cells);
                gathered.integrals.insert(array, responses(lowering, column, &gathered)?);
            }
            _ => {}
        }
    }
    let rows = sources.iter().map(|source| responses(lowering, *source, &gathered));
    let jacobian: Vec<Responses> = rows.collect::<Result<_>>()?;
    let graph = &mut lowering.graph;
    let mut rates = Vec::new();
    for own in 0..sources.len() {
        let growth = graph.derivative(sources[own], is_load_of(own));
        let growth = graph.binary(Max, growth, Graph::ZERO);
        let growth = finite_magnitude(graph, growth);
        let growth = graph.scaled(EXTRA_WEIGHT_OF_GROWTH, growth);
        let approach = approach_to_poles(graph, sources, own);
        let extra = graph.binary(Add, growth, approach);
        let coupled = coupled_rate(graph, &jacobian, own);
        rates.push(graph.binary(Add, extra, coupled));
    }
    Ok(rates)
}

/// One row's bound on the eigenvalues of the Jacobian J. Variable j adds √(Jᵢⱼ Jⱼᵢ) to row i, which
/// does not depend on the units of either, and is 0 unless they act on each other.
pub(super) fn coupled_rate(graph: &mut Graph, jacobian: &[Responses], own: usize) -> Id {
    jacobian[own].iter().fold(Graph::ZERO, |rate, (other, response)| {
        let back = jacobian[*other].get(&own).copied().unwrap_or(Graph::ZERO);
        let product = graph.binary(Multiply, *response, back);
        let share = if *other == own { *response } else { graph.unary(Sqrt, product) };
        graph.binary(Add, rate, share)
    })
}

/// How fast the forcing of the tracers drives any denominator in a source toward zero. An uptake such
/// as N/(N + k) is not stiff until N is nearly gone, and a long step would leap past that.
fn approach_to_poles(graph: &mut Graph, sources: &[Id], own: usize) -> Id {
    let mut fastest = Graph::ZERO;
    for denominator in graph.denominators(sources[own]) {
        let mut change = Graph::ZERO;
        for (tracer, source) in sources.iter().enumerate().skip(W + 1) {
            let derivative = graph.derivative(denominator, is_load_of(tracer));
            let part = graph.binary(Multiply, derivative, *source);
            change = graph.binary(Add, change, part);
        }
        let rate = graph.binary(Divide, change, denominator);
        let rate = graph.scaled(-WEIGHT_OF_APPROACH, rate);
        fastest = graph.binary(Max, fastest, rate);
    }
    finite_magnitude(graph, fastest)
}

pub(super) fn is_load_of(field: usize) -> impl Fn(Input) -> bool {
    move |input| matches!(input, Input::Load { array, .. } if array == Array::State(field))
}

/// For each field, the sum of the magnitudes of something's derivatives by that field's values.
pub(super) type Responses = BTreeMap<usize, Id>;

/// A level or a column is taken to respond throughout as its formula does in this cell.
#[derive(Default)]
struct Gathered {
    /// The responses of each mean, by its start in the lookup table.
    means: BTreeMap<usize, Responses>,
    /// The responses of each integral, by its auxiliary array.
    integrals: BTreeMap<usize, Responses>,
}

fn responses(lowering: &mut Lowering, root: Id, gathered: &Gathered) -> Result<Responses> {
    let mut sums = Responses::new();
    for input in lowering.graph.inputs(root) {
        lowering.check_size()?;
        let through = match input {
            Input::Load { array: Array::State(field), .. } => [(field, Graph::ONE)].into(),
            Input::Mean { start, .. } => gathered.means[&start].clone(),
            Input::Load { array: Array::Auxiliary(array), .. }
                if gathered.integrals.contains_key(&array) =>
            {
                gathered.integrals[&array].clone()
            }
            _ => continue,
        };
        let graph = &mut lowering.graph;
        let derivative = graph.derivative(root, |moved| moved == input);
        let magnitude = finite_magnitude(graph, derivative);
        for (field, response) in through {
            let term = graph.binary(Multiply, magnitude, response);
            let sum = sums.entry(field).or_insert(Graph::ZERO);
            *sum = graph.binary(Add, *sum, term);
        }
    }
    Ok(sums)
}

pub(super) fn finite_magnitude(graph: &mut Graph, value: Id) -> Id {
    let (magnitude, steepest) = (graph.unary(Abs, value), graph.constant(STEEPEST));
    let is_finite = graph.binary(Less, magnitude, steepest);
    graph.apply(If, [is_finite, magnitude, Graph::ZERO])
}
