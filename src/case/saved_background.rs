//! Compares a field's background with the one from which its initial file departs.

use std::path::Path;

use super::document::Node;
use super::names::{self, Names};
use super::terms::GridAtStart;
use crate::error::{Result, Span};
use crate::formula::{Expression, Formula, Scope, Stagger, Syntax, Table, Uses, Variable};
use crate::input::{SavedRun, saved_run};
use crate::lowering::Sampled;
use crate::model::{BackgroundChange, FileVariable};

pub(super) struct Comparison<'a> {
    pub source: &'a FileVariable,
    pub interpolates: bool,
    /// The background that the case gives the field.
    pub own: Option<&'a Sampled>,
    pub points: Stagger,
    pub setting: GridAtStart<'a>,
}

impl Comparison<'_> {
    /// With `interpolate`, the total of field and background is kept. Without it, the values are
    /// taken as they stand.
    pub fn change(&self, names: &Names) -> Result<BackgroundChange> {
        let (source, interpolates) = (self.source, self.interpolates);
        let Some(saved) = saved_run(source) else {
            let note =
                "is taken as the departure from the field's background, and not as the total";
            let is_doubtful = interpolates && self.own.is_some();
            return Ok(if is_doubtful {
                BackgroundChange::Warning(source.describe(note))
            } else {
                BackgroundChange::None
            });
        };
        let own = self.own.map_or(0.0.into(), |own| own.expression.clone());
        let earlier = earlier_background(&saved, names);
        let difference = earlier.as_ref().map(|earlier| earlier - &own);
        if difference.as_ref().is_some_and(|it| self.is_round_off(it, &own)) {
            return Ok(BackgroundChange::None);
        }
        let describe = |text: Option<&str>| {
            text.map_or("no background".into(), |text| format!("the background `{text}`"))
        };
        let (then, now) =
            (describe(saved.background.as_deref()), describe(self.own.map(|it| it.span.text())));
        let complaint = match then == now {
            true => format!("was saved with {then}, but with other parameters or tables"),
            false => format!("was saved with {then}, but the case has {now}"),
        };
        if !interpolates {
            let outcome = "its values are taken as they stand, so the total differs; interpolate = true keeps the total";
            return Ok(BackgroundChange::Warning(
                source.describe(format!("{complaint}: {outcome}")),
            ));
        }
        let is_steady = earlier.is_some_and(|earlier| !earlier.uses().any_of(Uses::TIME));
        match difference.filter(|it| is_steady && self.is_periodic(it)) {
            Some(difference) => self.sampled(&difference).map(Box::new).map(BackgroundChange::Added),
            None => Err(source.error(complaint).help(
                "the difference is added to the field only if it is known, steady and periodic where the grid is; give the case the same background",
            )),
        }
    }

    fn sampled(&self, expression: &Expression) -> Result<Sampled> {
        let start = |variable| (variable == Variable::Time).then(|| self.setting.start.into());
        let formula =
            Formula { expression: expression.substitute(start), span: self.source.span.clone() };
        Sampled::new(formula, self.setting.grid, self.points)
    }

    fn is_round_off(&self, small: &Expression, beside: &Expression) -> bool {
        let size = |expression| {
            let [least, most] = self.sampled(expression).ok()?.extremes(self.setting.grid, 0.0);
            Some(least.value.abs().max(most.value.abs()))
        };
        size(small).zip(size(beside)).is_some_and(|(small, large)| small <= 1e-12 * large)
    }

    fn is_periodic(&self, expression: &Expression) -> bool {
        let grid = self.setting.grid;
        (0..3).filter(|axis| !grid.bounded[*axis]).all(|axis| {
            let position = Variable::Coordinate(axis);
            let further = |variable| {
                (variable == position).then(|| Expression::from(position) + grid.length(axis))
            };
            self.is_round_off(&(expression.substitute(further) - expression), expression)
        })
    }
}

/// The saved background, with the parameters of its own case. Gives `None` if it cannot be rebuilt.
fn earlier_background(saved: &SavedRun, names: &Names) -> Option<Expression> {
    let Some(text) = &saved.background else { return Some(0.0.into()) };
    let scope = match &saved.case {
        Some(case) => {
            scope_of(&Node::parse_text("the saved case", case, Path::new("")).ok()?, names)
        }
        None => names.for_background(),
    };
    scope.resolve(&Syntax::parse(text, &Span::whole("the saved background", text)).ok()?).ok()
}

/// A table of the saved case is known only if the present case has the same one.
fn scope_of(case: &Node, names: &Names) -> Scope {
    let entries = |key| case.get(key).and_then(|node| node.entries().ok()).unwrap_or_default();
    let is_shared = |(table, keys): &(&Table, &toml::Value)| {
        entries("tables").iter().any(|it| it.key == table.name() && it.node.to_toml() == **keys)
    };
    let tables = names.data.tables.iter().zip(&names.data.keys).filter(is_shared);
    let tables = tables.map(|shared| shared.0.clone()).collect();
    let scope = Scope::new(tables, false).allowing(Uses::POSITION.and(Uses::TIME), "");
    names::with_those_that_resolve(scope, entries("parameters").iter().chain(entries("define")))
}
