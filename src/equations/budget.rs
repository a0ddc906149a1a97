//! The budgets of fields and of their squares, from the named terms of the equations.
//!
//! A quadratic X is c Σ φ², averaged to the cell centres, where each φ is a field or its departure from
//! its horizontal mean. A term S of that field's equation then adds 2c φ (S − S̄). A flux F gives the
//! dissipation 2c F·∇φ, and the rest of what it adds is transport. docs/budgets.md lists the terms.

use super::advection::Carrier;
use super::fields::{AXES, Equations, field, flux_points, mirrored};
use super::rates::Rate;
use crate::formula::{Expression, Graph, Kind, Stagger, Variable};
use crate::grid::{Location, X, Y, Z};
use crate::lowering::Lowering;

/// What a budget can be of.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Budgeted {
    Field(usize),
    Variance(usize),
    KineticEnergy,
    EddyKineticEnergy,
}

pub(crate) struct Budget {
    pub points: Stagger,
    pub value: Expression,
    pub tendency: Expression,
    /// They add up to the tendency. Those that the case does not have are left out.
    pub terms: Vec<(String, Expression)>,
}

const NUMERICAL_DISSIPATION: &str = "numerical_dissipation";

/// One field's part in a quadratic budget.
struct Square<'a> {
    equations: &'a Equations<'a>,
    index: usize,
    points: Stagger,
    /// 2c
    weight: f64,
    /// The field's horizontal mean, if φ is the departure from it.
    mean: Option<Expression>,
    /// Whether S̄ counts. It adds nothing to a mean over whole levels.
    needs_means: bool,
    /// Whether only sums over whole levels count, in which all that moves sideways cancels.
    is_one_dimensional: bool,
    phi: Expression,
}

impl Equations<'_> {
    /// `is_over_levels` says that only sums over whole levels will be taken.
    pub fn budget(&self, of: Budgeted, is_over_levels: bool) -> Budget {
        let builtins = self.builtins();
        let mut lowering = Lowering::new(&self.model.grid, &builtins);
        lowering.is_for_budget = true;
        let mut is_zero =
            |term: &Expression, points| matches!(lowering.at(term, points), Ok(Graph::ZERO));
        let (fields, weight) = match of {
            Budgeted::Field(index) => return self.budget_of_field(index, &mut is_zero),
            Budgeted::Variance(index) => (vec![index], 2.0),
            Budgeted::KineticEnergy | Budgeted::EddyKineticEnergy => (AXES.to_vec(), 1.0),
        };
        let square = |index| {
            let mean = (of != Budgeted::KineticEnergy)
                .then(|| mirrored(index).within(Kind::HorizontalMean));
            Square {
                equations: self,
                index,
                points: Location::of(index).stagger(),
                weight,
                is_one_dimensional: is_over_levels && self.has_periodic_levels(),
                needs_means: mean.is_some() && !(is_over_levels && self.model.grid.solid.is_none()),
                phi: mirrored(index) - mean.clone().unwrap_or(0.0.into()),
                mean,
            }
        };
        let squares: Vec<Square> = fields.into_iter().map(square).collect();
        let mut terms: Vec<(String, Expression)> = Vec::new();
        for (name, term) in squares.iter().flat_map(|square| square.terms(&mut is_zero)) {
            match terms.iter_mut().find(|known| known.0 == name) {
                Some(known) => known.1 = &known.1 + term,
                None => terms.push((name, term)),
            }
        }
        let of_each = |part: &dyn Fn(&Square) -> Expression| squares.iter().map(part).sum();
        Budget {
            points: [false; 3],
            value: of_each(&|it| (it.phi.squared() * (weight / 2.0)).at(it.points)),
            tendency: of_each(&|it| it.gain_from(&self.rate_of_change(it.index))),
            terms,
        }
    }

    /// Whether every flux that leaves a level at one side comes back at the other.
    fn has_periodic_levels(&self) -> bool {
        let grid = &self.model.grid;
        let is_periodic =
            |axis: usize| !grid.bounded[axis] && !self.background(axis).varies_along(axis);
        grid.solid.is_none() && is_periodic(X) && is_periodic(Y)
    }

    fn budget_of_field(&self, index: usize, is_zero: &mut IsZero) -> Budget {
        let points = Location::of(index).stagger();
        let term = |Rate { name, source, flux, excess }| {
            (
                name,
                source
                    + self.convergence(index, &flux)
                    + self.convergence_of_excess(index, &excess),
            )
        };
        let terms = self.rates(index).into_iter().map(term).filter(|it| !is_zero(&it.1, points));
        Budget {
            points,
            value: field(index),
            tendency: self.rate_of_change(index),
            terms: terms.collect(),
        }
    }
}

/// Whether a formula comes to nothing at some points, whatever the state.
type IsZero<'a> = dyn FnMut(&Expression, Stagger) -> bool + 'a;

impl Square<'_> {
    fn terms(&self, is_zero: &mut IsZero) -> Vec<(String, Expression)> {
        let (equations, index, mut terms) = (self.equations, self.index, Vec::new());
        let mut all_excess = [0.0; 3].map(Expression::from);
        let has_any = |is_zero: &mut IsZero, flux: &[Expression; 3]| {
            AXES.into_iter().any(|axis| !is_zero(&flux[axis], flux_points(index, axis)))
        };
        for Rate { name, source, flux, excess } in equations.rates(index) {
            all_excess = AXES.map(|axis| &all_excess[axis] + &excess[axis]);
            let has_flux = has_any(is_zero, &flux);
            if has_flux && !is_zero(&source, self.points) {
                // The flux only corrects the source, as it does where sinking ends on a floor.
                terms.push((name, self.gain_from(&(source + equations.convergence(index, &flux)))));
            } else if has_flux {
                let moving = self.moving(&flux);
                let whole = self.gain_from(&equations.convergence(index, &moving));
                terms.push((format!("{name}_transport"), whole - self.dissipation(&moving)));
                terms.push((format!("{name}_dissipation"), self.dissipation(&flux)));
            } else if !is_zero(&source, self.points) {
                terms.extend(self.terms_of_source(name, &source));
            }
        }
        if !has_any(is_zero, &all_excess) {
            terms.push((NUMERICAL_DISSIPATION.into(), 0.0.into()));
            return terms;
        }
        let moving = self.moving(&all_excess);
        let whole = self.gain_from(&equations.convergence_of_excess(index, &moving));
        terms.push(("numerical_transport".into(), whole - self.dissipation(&moving)));
        terms.push((NUMERICAL_DISSIPATION.into(), self.dissipation(&all_excess)));
        terms
    }

    /// What a source adds, under the names that the literature has for it.
    fn terms_of_source(&self, name: String, source: &Expression) -> Vec<(String, Expression)> {
        let (whole, is_velocity) = (self.gain_from(source), self.index <= Z);
        let name = match (&*name, &self.mean) {
            ("advection", Some(mean)) => {
                let [speed, _] = self.equations.speeds(self.index, Z, Carrier::Flow);
                let flux = (&speed - speed.within(Kind::HorizontalMean)) * self.phi.at(self.points);
                let production = self.at_centers(Z, flux * mean.difference(Z)) * -self.weight;
                let name = if is_velocity { "shear_production" } else { "gradient_production" };
                return vec![
                    (name.into(), production.clone()),
                    ("advective_transport".into(), whole - production),
                ];
            }
            ("advection", None) => "advective_transport",
            ("advection_of_background", _) => "background_production",
            ("buoyancy", _) => "buoyancy_flux",
            ("pressure", _) if self.weight == 1.0 => "pressure_transport",
            _ => &name,
        };
        vec![(name.into(), whole)]
    }

    /// The parts of a flux whose transport counts.
    fn moving(&self, flux: &[Expression; 3]) -> [Expression; 3] {
        AXES.map(
            |axis| {
                if self.is_one_dimensional && axis != Z { 0.0.into() } else { flux[axis].clone() }
            },
        )
    }

    /// The mean of a `value` over the `points` around a cell. In a sum over a periodic level, each point
    /// may as well count wholly for one cell.
    fn averaged(&self, value: Expression, mut points: Stagger) -> Expression {
        let sideways = [X, Y].into_iter().filter(|_| self.is_one_dimensional);
        let moved = sideways.fold(value, |value, axis| {
            value.shifted(axis, -i32::from(std::mem::take(&mut points[axis])))
        });
        moved.at(points)
    }

    /// 2c φ (S − S̄)
    fn gain_from(&self, source: &Expression) -> Expression {
        let mean = source.within(Kind::HorizontalMean);
        let departure = if self.needs_means { source - mean } else { source.clone() };
        self.averaged(&self.phi * departure * self.weight, self.points)
    }

    /// 2c F·∇φ. Where levels are whole and periodic, F is taken without its mean, which only moves X.
    fn dissipation(&self, flux: &[Expression; 3]) -> Expression {
        let is_uniform = self.equations.has_periodic_levels();
        let along = |axis: usize| {
            let mean = flux[axis].within(Kind::HorizontalMean);
            let flux = if self.needs_means && is_uniform {
                &flux[axis] - mean
            } else {
                flux[axis].clone()
            };
            self.at_centers(axis, flux * self.phi.difference(axis))
        };
        AXES.into_iter().map(along).sum::<Expression>() * self.weight
    }

    /// A product on the sides across `axis`. The fluid cells around each side share all of it.
    fn at_centers(&self, axis: usize, product: Expression) -> Expression {
        let shared = (product / Variable::FluidShare).only_if(Variable::FluidShare, 0.0);
        let (index, points) = (self.index, flux_points(self.index, axis));
        // A velocity's last face is its first, though a background may differ between them.
        let has_seam = index <= Z && index != axis && !self.equations.model.grid.bounded[index];
        if has_seam && AXES.into_iter().any(|of| self.equations.background(of).varies_along(index))
        {
            return self.averaged(shared.at(points).within(Kind::Wrapped), self.points);
        }
        self.averaged(shared, points)
    }
}
