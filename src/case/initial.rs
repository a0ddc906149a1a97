//! Reads a field's `initial`.

use super::document::Node;
use super::files;
use super::names::Names;
use super::saved_background::Comparison;
use super::terms::GridAtStart;
use crate::error::Result;
use crate::formula::{Formula, Stagger, Uses, Variable};
use crate::lowering::Sampled;
use crate::model::{Initial, InitialFile};

/// The initial value of a field that lies at `points`, and has this `background`.
pub(super) fn read(
    node: &Node,
    names: &Names,
    setting: GridAtStart,
    points: Stagger,
    background: Option<&Sampled>,
) -> Result<Initial> {
    if node.is_table() {
        let keys = ["file", "variable", "time", "select", "interpolate"];
        let section = node.section("an initial file", &keys)?;
        let source = files::variable(&section, names)?;
        let interpolates = section.optional("interpolate", Node::flag)?.unwrap_or(false);
        let comparison =
            Comparison { source: &source, interpolates, own: background, points, setting };
        let background_change = comparison.change(names)?;
        return Ok(Initial::File(Box::new(InitialFile {
            source,
            interpolates,
            background_change,
        })));
    }
    let Formula { expression, span } = node.formula(&names.for_initial())?;
    let start = |variable| (variable == Variable::Time).then(|| setting.start.into());
    let formula = Formula { expression: expression.substitute(start), span };
    if formula.expression.uses().any_of(Uses::STATE) {
        return Ok(Initial::Derived(formula));
    }
    Sampled::new(formula, setting.grid, points).map(Initial::Formula)
}
