//! Reads an output's `budget`, and makes a variable of each term.

use super::document::Node;
use super::names::Names;
use crate::equations::{Budget, Budgeted, Equations};
use crate::error::Result;
use crate::formula::{Expression, Formula, Kind};
use crate::grid::{W, X, Y};
use crate::model::{Model, OutputVariable, Quantity, Role};

const MOST_BUDGETS: usize = 32;

/// Adds to an output's `variables`, which are like `pattern`. Gives those whose changes count in
/// its time means. The first of the `variables` has the number `first` among the model's.
pub(super) fn read(
    list: &Node,
    (names, model): (&Names, &Model),
    pattern: impl Fn(Quantity) -> OutputVariable,
    (first, variables): (usize, &mut Vec<OutputVariable>),
) -> Result<Vec<OutputVariable>> {
    let (items, equations, mut changes) = (list.one_or_more()?, Equations::new(model), Vec::new());
    if items.is_empty() || items.len() > MOST_BUDGETS {
        return Err(list.error(format!("`budget` lists from 1 to {MOST_BUDGETS} quantities")));
    }
    for item in items {
        let (name, of) = (item.text()?, budgeted(item, names, model)?);
        let variable = |ending: &str, expression: Expression, points, role| {
            let quantity = Quantity {
                name: format!("{name}_{ending}"),
                long_name: Some(format!("{} in the budget of {name}", ending.replace('_', " "))),
                units: units(of, model),
                points,
                formula: Formula { expression, span: item.span.clone() },
            };
            OutputVariable { role, ..pattern(quantity) }
        };
        let OutputVariable { selections, is_time_mean, .. } =
            variable("", 0.0.into(), [false; 3], Role::Plain);
        let is_over_levels =
            [X, Y].iter().all(|it| selections[*it].is_weighted() || model.grid.is_absent(*it));
        let Budget { points, value, tendency, terms } = equations.budget(of, is_over_levels);
        // Each variable has a rate, and in a time mean perhaps a quantity whose change adds to it.
        let mut all = vec![match is_time_mean {
            true => ("tendency".into(), 0.0.into(), Some(value.clone())),
            false => ("tendency".into(), tendency.clone(), None),
        }];
        all.extend(terms.into_iter().map(|(ending, term)| (ending, term, None)));
        if is_time_mean {
            let clipped = match of {
                Budgeted::Field(field) if model.is_kept_positive(field) => {
                    let coefficients =
                        (0..model.fields.len()).map(|other| f64::from(other == field));
                    Some(Expression::new(Kind::Clipped(coefficients.collect()), Vec::new()))
                }
                _ => None,
            };
            let stepped = clipped.iter().fold(value, |value, clipped| value - clipped);
            all.push(("time_stepping".into(), -tendency, Some(stepped)));
            all.extend(clipped.map(|clipped| ("clipping".into(), 0.0.into(), Some(clipped))));
        }
        for (number, (ending, rate, changing)) in all.into_iter().enumerate() {
            let role = if number == 0 { Role::Tendency } else { Role::Term(name.into()) };
            let (written, role) =
                (variable(&ending, rate, points, role), Role::Change(first + variables.len()));
            if variables.iter().any(|known| known.quantity.name == written.quantity.name) {
                return Err(item.error(format!(
                    "this writes `{}`, which the output has already",
                    written.quantity.name
                )));
            }
            let change = changing.map(|changing| variable(&ending, changing, points, role));
            changes.extend(change.map(|change| OutputVariable { is_time_mean: false, ..change }));
            variables.push(written);
        }
    }
    Ok(changes)
}

fn budgeted(item: &Node, names: &Names, model: &Model) -> Result<Budgeted> {
    let (text, field) = (item.text()?, |name| names.fields.iter().position(|field| field == name));
    let variance = text.strip_suffix("_variance").and_then(field);
    let energies = [
        ("kinetic_energy", Budgeted::KineticEnergy),
        ("tke", Budgeted::EddyKineticEnergy),
        ("eddy_kinetic_energy", Budgeted::EddyKineticEnergy),
    ];
    let energy = energies.iter().find(|known| known.0 == text).map(|known| known.1);
    let found = field(text).map(Budgeted::Field).or(variance.map(Budgeted::Variance)).or(energy);
    let epsilon = model.physics.k_epsilon().map(|closure| closure.epsilon);
    match found {
        Some(Budgeted::Field(index) | Budgeted::Variance(index)) if Some(index) == epsilon => {
            Err(item.error("the closure sets `epsilon` beside walls, so it has no budget"))
        }
        Some(found) => Ok(found),
        None => {
            let variances: Vec<String> =
                names.fields.iter().map(|it| format!("{it}_variance")).collect();
            let known = names.fields.iter().chain(&variances).map(String::as_str);
            let message = format!(
                "unknown field `{text}`; a budget is of a field, its variance, kinetic_energy or tke"
            );
            Err(item.error(message).suggest(text, known.chain(energies.map(|known| known.0))))
        }
    }
}

fn units(of: Budgeted, model: &Model) -> Option<String> {
    match of {
        Budgeted::Field(..=W) => Some("m s-2".into()),
        Budgeted::Field(tracer) => {
            model.fields[tracer].units.as_ref().map(|own| format!("{own} s-1"))
        }
        Budgeted::Variance(tracer) if tracer > W => {
            model.fields[tracer].units.as_ref().map(|own| format!("({own})2 s-1"))
        }
        _ => Some("m2 s-3".into()),
    }
}
