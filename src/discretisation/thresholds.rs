//! How soon forcing takes the fields to a threshold of its own, as in `max(T − T0, 0)` or `if(N > 1, …)`.
//!
//! Until then its Jacobian shows nothing of what lies beyond, so steps must end there.

use super::stability::{finite_magnitude, is_load_of};
use crate::formula::Operator::*;
use crate::formula::{Array, Graph, Id, Input, Node, Uses};
use crate::model::Model;

/// A step may pass a threshold by this share of the values that are compared there.
const OVERSHOOT: f64 = 1e-3;

/// One over the time to the nearest threshold: of those that are away from zero, and of those that
/// are met where all the fields vanish. The latter have no size to take a share of.
pub(super) fn threshold_rates(model: &Model, graph: &mut Graph, sources: &[Id]) -> [Id; 2] {
    let parts = sources.iter().flat_map(|source| graph.responding_parts(*source));
    let compared = |id| match graph.node(id) {
        Node::Apply(
            Less | LessOrEqual | Greater | GreaterOrEqual | Min | Max | Sign,
            [a, b, _],
        ) => {
            vec![[a, b]]
        }
        Node::Apply(Clamp, [a, b, c]) => vec![[a, b], [a, c]],
        _ => Vec::new(),
    };
    let can_be_crossed = |[a, b]: &[Id; 2]| {
        let is_floor =
            |zero: Id, other| zero == Graph::ZERO && is_kept_positive(model, graph, other);
        graph.uses(*a).and(graph.uses(*b)).any_of(Uses::STATE)
            && !is_floor(*a, *b)
            && !is_floor(*b, *a)
    };
    let pairs: std::collections::BTreeSet<[Id; 2]> =
        parts.flat_map(compared).filter(can_be_crossed).collect();

    let mut rates = [Graph::ZERO; 2];
    for [a, b] in pairs {
        let gap = graph.binary(Subtract, a, b);
        let (mut change, mut sizes) =
            (graph.derivative(gap, |input| input == Input::Time), vec![a, b]);
        for input in graph.inputs(gap) {
            if let Input::Load { array: Array::State(_), .. } = input {
                let (slope, value) =
                    (graph.derivative(gap, |moved| moved == input), graph.input(input));
                sizes.push(graph.binary(Multiply, slope, value));
            }
        }
        for (field, source) in sources.iter().enumerate() {
            let slope = graph.derivative(gap, is_load_of(field));
            let part = graph.binary(Multiply, slope, *source);
            change = graph.binary(Add, change, part);
        }
        let distance = sizes.into_iter().fold(graph.unary(Abs, gap), |sum, size| {
            let size = graph.unary(Abs, size);
            let margin = graph.scaled(OVERSHOOT, size);
            graph.binary(Add, sum, margin)
        });
        let side = graph.unary(Sign, gap);
        let retreat = graph.binary(Multiply, change, side);
        let approach = graph.binary(Min, retreat, Graph::ZERO);
        let rate = graph.binary(Divide, approach, distance);
        let rate = if change == Graph::ZERO { change } else { finite_magnitude(graph, rate) };
        let kind = &mut rates[usize::from(graph.without_state(gap) == Graph::ZERO)];
        *kind = graph.binary(Max, *kind, rate);
    }
    rates
}

/// Whether `value` is a sum of tracers that clipping keeps from falling below zero.
fn is_kept_positive(model: &Model, graph: &Graph, value: Id) -> bool {
    graph.parts(value).into_iter().all(|part| match graph.node(part) {
        Node::Input(Input::Load { array: Array::State(field), .. }) => {
            model.is_kept_positive(field)
        }
        Node::Apply(Add | Multiply | Max, _) => true,
        _ => graph.value(part).is_some_and(|constant| constant >= 0.0),
    })
}
