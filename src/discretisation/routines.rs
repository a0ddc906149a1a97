//! A model's formulas as routines, which both backends run. A case without any pays for none.

use std::ops::Range;

use super::lookup_table::LookupTable;
use super::particles::ParticleRoutines;
use super::passes::{AuxiliaryPass, Roots, group};
use super::stability::{StabilityRate, stability_rates};
use crate::equations::{Column, Equations, Part, Term};
use crate::error::{Error, Result};
use crate::formula::{
    Boundary, Diagnostic, Expression, Graph, Id, Input, Operator, Ranges, Routine, Uses, Variable,
};
use crate::grid::{Grid, Location, X, Y, Z};
use crate::lowering::{
    ClipTotal, FluxIntegral, Lowering, TimedLookup, check_tables, moved, point_of,
};
use crate::model::{Model, OutputVariable, Quantity, Role};

#[derive(Debug, Default)]
pub(crate) struct Routines {
    pub lookup_table: LookupTable,
    pub auxiliary_arrays: usize,
    /// The first `stage_passes` of these follow each projection, in order. The rest serve output.
    pub passes: Vec<AuxiliaryPass>,
    pub stage_passes: usize,
    /// A result for each field, which adds to its tendency.
    pub sources: Option<Routine>,
    /// For each field and axis, what adds to the flux through any low side that is no wall.
    pub fluxes: Vec<[Option<Routine>; 3]>,
    /// Each field that is solved for along z, with a result for each member of its `Column`.
    pub columns: Vec<(usize, Routine)>,
    /// Each running total of a flux through a wall, with the routine for that flux.
    pub flux_integrals: Vec<(FluxIntegral, Routine)>,
    pub clip_totals: Vec<ClipTotal>,
    /// An entry for each set of particles.
    pub particles: Vec<ParticleRoutines>,
    pub stability_rates: Vec<StabilityRate>,
    /// A result for each stability rate.
    pub max_rates: Option<Routine>,
    /// What is summed for each of the model's output variables.
    pub output_variables: Vec<Routine>,
    /// The output variables of each budget that is reduced along x, with a result for each.
    pub budgets: Vec<(Range<usize>, Routine)>,
    /// For each output variable, the passes that serve output and that it rests on.
    pub passes_for: Vec<Vec<usize>>,
    /// Whether some diffusion, stiffness or threshold depends on the solution.
    pub is_nonlinear: bool,
    /// Whether a term that is stepped depends on time.
    pub is_unsteady: bool,
    /// How far past the sides the routines read.
    pub halo: usize,
    /// How far below and above their levels the routines read.
    pub vertical_reach: usize,
    timed_lookups: Vec<TimedLookup>,
    /// The time at which the run starts.
    start: f64,
}

/// Takes the formula out of one kind of term.
type Pick<'a> = dyn Fn(&Term) -> Option<&Expression> + 'a;

fn restricted(graph: &mut Graph, roots: &[Id], ranges: Ranges) -> Roots {
    (roots.iter().map(|root| graph.restrict(*root, &ranges)).collect(), ranges)
}

fn in_formulas_of(name: &str) -> impl Fn(Error) -> Error {
    move |error| error.help(format!("simplify the formulas that act on `{name}`"))
}

impl Lowering<'_> {
    fn column(&mut self, column: &Column, field: usize) -> Result<Vec<Id>> {
        let Column { below, above, damping, source, floor } = column;
        let (point, mut roots) = (point_of(Location::of(field).stagger()), Vec::new());
        for member in [below, above, damping, source].into_iter().chain(floor) {
            let root = self.lower(member, point)?;
            roots.push(self.within_fluid(root, point));
        }
        roots.extend(floor.is_none().then(|| self.graph.constant(f64::NEG_INFINITY)));
        Ok(roots)
    }
}

impl Routines {
    /// `samples` are the variables that a backend computes for output.
    pub fn compile(model: &Model, samples: &[OutputVariable]) -> Result<Self> {
        let (grid, equations) = (&model.grid, Equations::new(model));
        let (builtins, cells) = (equations.builtins(), grid.ranges([false; 3]));
        let lowering = &mut Lowering::new(grid, &builtins);
        lowering.reserve(model.adjustable.len(), model.auxiliary_fields.len());

        let tendencies: Vec<_> = (0..model.fields.len())
            .map(|field| equations.tendency(field, Part::Explicit))
            .collect();
        // Places the sum of the terms that `pick` takes from a field's tendency.
        let sum = |lowering: &mut Lowering, field: usize, point, pick: &Pick| {
            let (mut parts, owner) = (Vec::new(), &model.fields[field].name);
            for (name, term) in &tendencies[field] {
                let Some(part) = pick(term) else { continue };
                let help =
                    || format!("simplify the formulas that act on `{owner}` through `{name}`");
                lowering.lower(part, point).map_err(|error| error.help(help()))?;
                parts.push(part.clone());
            }
            let sum =
                lowering.lower(&parts.into_iter().sum(), point).map_err(in_formulas_of(owner))?;
            Ok::<_, Error>(lowering.within_fluid(sum, point))
        };

        // Fluxes come first, so that the eddy coefficients are next to each other and share a pass.
        let (mut fluxes, mut forcing, mut sources) = (Vec::new(), Vec::new(), Vec::new());
        for field in 0..model.fields.len() {
            let [x, y, z] = [X, Y, Z].map(|axis| -> Result<Roots> {
                let ranges = flux_ranges(grid, field, axis);
                if grid.is_absent(axis) || ranges.iter().any(|range| range.is_empty()) {
                    return Ok((Vec::new(), ranges));
                }
                let point = moved(point_of(Location::of(field).stagger()), axis, -1);
                let root = sum(lowering, field, point, &|term| {
                    if let Term::Flux(flux) = term { Some(&flux[axis]) } else { None }
                })?;
                Ok(restricted(&mut lowering.graph, &[root], ranges))
            });
            fluxes.push([x?, y?, z?]);
        }
        for field in 0..model.fields.len() {
            let point = point_of(Location::of(field).stagger());
            let driven = sum(lowering, field, point, &|term| {
                if let Term::Forcing(rate) = term { Some(rate) } else { None }
            })?;
            forcing.push(lowering.graph.restrict(driven, &cells));
            let force = sum(lowering, field, point, &|term| {
                if let Term::Force(rate) = term { Some(rate) } else { None }
            })?;
            let force = lowering.graph.restrict(force, &cells);
            sources.push(lowering.graph.binary(Operator::Add, forcing[field], force));
        }
        let mut columns = Vec::new();
        for (field, terms) in tendencies.iter().enumerate() {
            for (_, term) in terms {
                let Term::Implicit(column) = term else { continue };
                let roots = lowering
                    .column(column, field)
                    .map_err(in_formulas_of(&model.fields[field].name))?;
                columns.push((field, restricted(&mut lowering.graph, &roots, cells.clone())));
            }
        }
        let stability_rates = stability_rates(model, &equations, lowering, &forcing)?;
        let particles = (model.particles.iter())
            .map(|set| lowering.particles(set).map_err(in_formulas_of(&set.name)))
            .collect::<Result<Vec<_>>>()?;
        let responses = stability_rates.iter().filter(|it| it.0.can_leap());
        let is_nonlinear = (responses.map(|it| it.1).chain(particles.iter().map(|roots| roots.1)))
            .any(|root| lowering.graph.uses(root).any_of(Uses::STATE));
        let (stability_rates, max_rates): (Vec<StabilityRate>, Vec<Id>) =
            stability_rates.into_iter().filter(|kind| kind.1 != Graph::ZERO).unzip();
        let max_rates: Vec<Id> = max_rates
            .into_iter()
            .map(|rate| lowering.within_fluid(rate, point_of([false; 3])))
            .collect();
        let max_rates = restricted(&mut lowering.graph, &max_rates, cells.clone());
        for field in 0..model.fields.len() {
            // The tables that a background reads must reach as far as the run.
            lowering.at(&equations.background(field), Location::of(field).stagger())?;
            // What enters from the solid is summed over each column in every stage.
            let total = Variable::BoundaryTotal(Boundary::topography(field));
            if samples.iter().any(|variable| variable.quantity.formula.expression.holds(total)) {
                lowering.at(&total.into(), [false; 3])?;
            }
        }
        let stage_needs = lowering.needs.len();
        let mut output_variables = Vec::new();
        for variable in samples {
            lowering.is_for_budget = variable.role != Role::Plain;
            let Quantity { points, formula, .. } = &variable.quantity;
            if equations.holds_implicit_total(&formula.expression) {
                return Err(formula
                    .span
                    .error(
                        "`boundary_total` cannot count what implicit mixing takes from a `value`",
                    )
                    .help("write the condition as a flux, or make the closure explicit"));
            }
            if model.physics.upward[Z] != 1.0
                && formula.expression.holds(Variable::Diagnostic(Diagnostic::SortedHeight))
            {
                return Err(formula
                    .span
                    .error("`sorted_height` needs gravity to point down the grid's z"));
            }
            let root = match variable.particles {
                Some(_) => lowering.at_particle(&formula.expression),
                None => lowering.at(&variable.summand(grid), *points),
            }
            .map_err(|error| error.at(&formula.span))?;
            output_variables.push(restricted(&mut lowering.graph, &[root], variable.ranges(grid)));
        }
        lowering.check_size()?;
        let (for_stages, for_output) = lowering.needs.split_at(stage_needs);
        let [for_stages, for_output] =
            [for_stages, for_output].map(|needs| group(grid, &mut lowering.graph, needs));

        let graph = &lowering.graph;
        let mut lookup_table = LookupTable::new(lowering.mean_values, grid, graph);
        lookup_table.adjustable = model.adjustable.iter().map(|parameter| parameter.1).collect();
        let mut routine = |roots| lookup_table.routine(grid, graph, roots);
        let mut unless_zero =
            |roots: Roots| roots.0.iter().any(|root| *root != Graph::ZERO).then(|| routine(roots));
        let mut routines = Self {
            sources: unless_zero((sources, cells.clone())),
            fluxes: fluxes.into_iter().map(|axes| axes.map(&mut unless_zero)).collect(),
            max_rates: unless_zero(max_rates),
            flux_integrals: (lowering.flux_integrals.iter())
                .map(|(integral, root)| (*integral, routine((vec![*root], integral.cells(grid)))))
                .collect(),
            columns: columns.into_iter().map(|(field, roots)| (field, routine(roots))).collect(),
            clip_totals: lowering.clip_totals.clone(),
            particles: (particles.into_iter())
                .map(|(motion, stiffness)| ParticleRoutines {
                    motion: routine((motion, cells.clone())),
                    stiffness: routine((vec![stiffness], cells.clone())),
                })
                .collect(),
            stability_rates,
            is_nonlinear,
            auxiliary_arrays: lowering.auxiliary_arrays,
            stage_passes: for_stages.len(),
            timed_lookups: check_tables(&lowering.lookups, grid)?,
            start: model.start,
            ..Self::default()
        };
        for (need, roots) in for_stages {
            let routine = lookup_table.routine(grid, graph, roots);
            routines.passes.extend(AuxiliaryPass::new(need, routine));
        }
        routines.is_unsteady = !lookup_table.unsteady.is_empty() || model.has_unsteady_background();
        for (need, roots) in for_output {
            let routine = lookup_table.routine(grid, graph, roots);
            routines.passes.extend(AuxiliaryPass::new(need, routine));
        }
        for terms in budgets_along_x(samples) {
            let own = &output_variables[terms.clone()];
            let roots = (own.iter().map(|roots| roots.0[0]).collect(), own[0].1.clone());
            routines.budgets.push((terms, lookup_table.routine(grid, graph, roots)));
        }
        for (number, roots) in output_variables.into_iter().enumerate() {
            routines.output_variables.push(lookup_table.routine(grid, graph, roots));
            routines.passes_for.push(routines.passes_behind(routines.routine_of(number)));
        }
        let (halo, vertical_reach) = (routines.reach(grid), routines.reach_in_z(grid));
        Ok(Self { halo, vertical_reach, lookup_table, ..routines })
    }

    /// Which of the `budgets` has this output variable.
    pub fn budget_of(&self, variable: usize) -> Option<usize> {
        self.budgets.iter().position(|(terms, _)| terms.contains(&variable))
    }

    /// A term of a budget may be computed with the others, and so needs all that they read.
    fn routine_of(&self, variable: usize) -> &Routine {
        let of_budget = self.budget_of(variable).map(|budget| &self.budgets[budget].1);
        of_budget.unwrap_or(&self.output_variables[variable])
    }

    /// The passes that serve output and that `routine` rests on, in order.
    fn passes_behind(&self, routine: &Routine) -> Vec<usize> {
        let (mut inputs, mut needed): (Vec<Input>, _) = (routine.inputs().collect(), Vec::new());
        for (number, pass) in self.passes.iter().enumerate().skip(self.stage_passes).rev() {
            if inputs.iter().any(|input| pass.provides(*input)) {
                inputs.extend(pass.routine().inputs());
                needed.insert(0, number);
            }
        }
        needed
    }

    /// The routines that are evaluated at points of the grid, but for the fluxes.
    fn sweeps(&self) -> impl Iterator<Item = &Routine> {
        (self.passes.iter().map(AuxiliaryPass::routine))
            .chain([&self.sources, &self.max_rates].into_iter().flatten())
            .chain(&self.output_variables)
            .chain(self.columns.iter().map(|column| &column.1))
            .chain(self.flux_integrals.iter().map(|integral| &integral.1))
    }

    fn reach_in_z(&self, grid: &Grid) -> usize {
        // A slab computes the flux through its ceiling too.
        let fluxes = self.fluxes.iter().flat_map(|axes| {
            axes.iter().zip([0, 0, 1]).filter_map(|(routine, past)| Some((routine.as_ref()?, past)))
        });
        let reaches =
            fluxes.chain(self.sweeps().map(|routine| (routine, 0))).flat_map(|(routine, past)| {
                routine.inputs().map(move |input| match input {
                    Input::Load { offset: [_, _, up], .. } | Input::LevelReference { up, .. } => {
                        (-up).max(up + past)
                    }
                    _ => 0,
                })
            });
        // A particle reads the levels next to its own, and looks for the solid one further.
        let of_particles =
            i32::from(!self.particles.is_empty()) * (1 + i32::from(grid.solid.is_some()));
        reaches.fold(of_particles, i32::max) as usize
    }

    /// The flux integrals on a lid that an output variable reads.
    pub fn lid_flux_integrals(&self, variable: usize) -> impl Iterator<Item = FluxIntegral> {
        let passes = self.passes_for[variable].iter().map(|pass| self.passes[*pass].routine());
        let inputs: Vec<Input> =
            passes.chain([self.routine_of(variable)]).flat_map(Routine::inputs).collect();
        let is_read = move |&FluxIntegral { boundary, start, strides, .. }: &_| {
            boundary.axis == Z && inputs.contains(&Input::Plane { start, strides })
        };
        self.flux_integrals.iter().map(|integral| integral.0).filter(is_read)
    }

    fn reach(&self, grid: &Grid) -> usize {
        // A kernel computes fluxes one cell past both edges, whichever their axis.
        let fluxes = self.fluxes.iter().flatten().flatten().map(|routine| (routine, [1, 1]));
        let past = |routine: &Routine| {
            [X, Y].map(|axis| (routine.ranges[axis].end() + 1).saturating_sub(grid.size[axis]))
        };
        let others = self.sweeps().map(|routine| (routine, past(routine)));
        let reaches = fluxes.chain(others).flat_map(|(routine, past)| {
            routine.inputs().flat_map(move |input| match input {
                Input::Load { offset, .. } => {
                    [X, Y].map(|axis| (-offset[axis]).max(offset[axis] + past[axis] as i32))
                }
                _ => [0; 2],
            })
        });
        reaches.fold(0, i32::max) as usize
    }

    /// Whether a trial step must find the tendencies of the tracers too, and not only the pressure.
    pub fn diagnoses_tendencies(&self) -> bool {
        self.passes.iter().any(|pass| pass.moment().is_some())
    }

    pub fn has_source(&self, field: usize) -> bool {
        self.sources.as_ref().is_some_and(|sources| !sources.is_zero(field))
    }

    /// Fails if a table does not reach to `time`, or has a gap on the way.
    pub fn check_time(&self, grid: &Grid, time: f64) -> Result<()> {
        self.timed_lookups.iter().try_for_each(|lookup| lookup.check(grid, self.start, time))
    }
}

/// A budget's terms follow its tendency.
fn budgets_along_x(samples: &[OutputVariable]) -> impl Iterator<Item = Range<usize>> {
    let is_first =
        |it: &usize| samples[*it].role == Role::Tendency && samples[*it].is_reduced_along(X);
    (0..samples.len()).filter(is_first).map(|first| {
        let terms = samples[first + 1..].iter().take_while(|it| matches!(it.role, Role::Term(_)));
        first..first + 1 + terms.count()
    })
}

/// The points whose low side along `axis` has a flux of `field` that is no wall's.
fn flux_ranges(grid: &Grid, field: usize, axis: usize) -> Ranges {
    let points = Location::of(field).stagger();
    [X, Y, Z].map(|along| match grid.size[along] {
        cells if along == axis && grid.bounded[along] => 1..=cells - usize::from(!points[along]),
        cells if along == axis => 0..=cells,
        // A velocity on its wall is never stepped.
        cells => usize::from(points[along] && grid.bounded[along])..=cells - 1,
    })
}
