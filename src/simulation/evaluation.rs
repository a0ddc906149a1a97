//! Evaluates any formula on the present state. The host does so, on a copy of that state.

use std::sync::Arc;

use super::checkpoint::totals;
use super::{FieldArray, Simulation};
use crate::cpu::CpuSolver;
use crate::dynamics::{Sampling, Solver, StateArray};
use crate::error::{Error, Result, Span};
use crate::formula::{Expression, Formula, Kind, Stagger, Syntax, Variable};
use crate::grid::Location;
use crate::model::{OutputVariable, Quantity};
use crate::ranks::Ranks;
use crate::real::{Precision, ValuesMut};

impl Simulation {
    /// The value of a formula or a diagnostic, such as `"w * b"` or `"vorticity_z"`, at the cell centres.
    /// A field or a diagnostic alone lies at its own points, and `at(…, 'ccf')` at those that it names.
    ///
    /// The formula can use all that one in an output can. It is computed on the host, from a copy of
    /// the state, so an output is the faster way to take it often.
    pub fn evaluate(&mut self, formula: &str) -> Result<FieldArray> {
        let span = Span::whole("the formula", formula);
        let expression = self.plan.scope.resolve(&Syntax::parse(formula, &span)?)?;
        let points = own_points(&expression);
        let formula = Formula { expression, span };
        let quantity =
            Quantity { name: String::new(), long_name: None, units: None, points, formula };
        let model = Arc::new(self.plan.model.for_variable(OutputVariable::whole(quantity))?);
        model.routines.check_time(&model.grid, self.clock.time)?;
        self.absorb_edits()?;
        let threads = rayon::ThreadPoolBuilder::new()
            .build()
            .map_err(|error| Error::other(error.to_string()))?;
        let mut copy = CpuSolver::<f64>::new(model.clone(), Ranks::default(), Arc::new(threads))?;
        for field in (0..model.fields.len()).map(StateArray::Field) {
            copy.load(field, &self.solver.read(field)?)?;
        }
        let kept = totals(&self.plan.model, Precision::F64);
        for (name, array) in totals(&model, Precision::F64) {
            let own = kept.get(&name).ok_or_else(|| {
                Error::input("the run keeps only those totals of walls and of clipping that an output writes")
            })?;
            copy.load(array, &self.solver.read(*own)?)?;
        }
        copy.prepare(self.clock.time)?;
        let mut values = vec![0.0; model.grid.extent(points).iter().product()];
        copy.start_sample(0, Sampling::Snapshot)?;
        copy.finish_sample(0, ValuesMut::F64(&mut values))?;
        Ok(FieldArray::new(values, &model.grid, points, [&None, &None]))
    }
}

fn own_points(expression: &Expression) -> Stagger {
    match *expression.kind() {
        Kind::At(points) => points,
        Kind::Variable(Variable::Field(field) | Variable::Total(field)) => {
            Location::of(field).stagger()
        }
        Kind::Variable(Variable::Diagnostic(diagnostic)) => diagnostic.points(),
        _ => [false; 3],
    }
}
