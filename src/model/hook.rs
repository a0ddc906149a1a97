//! Tendencies that a program adds with code of its own.

use std::cell::Cell;
use std::fmt;
use std::sync::Arc;

use super::field::Field;
use crate::error::{Error, Result};
use crate::grid::{Grid, Location, X, Y, Z};
use crate::human;

type Twin = Arc<dyn Fn(&mut Column) + Send + Sync>;

/// A term of the tendencies that no formula can state, written once in CUDA C++ and once in Rust.
///
/// It is called for each [`Column`] of the grid, in each stage of a step. It never has to wait for
/// anything, and an access that it has not declared, or that lies outside the grid, ends the run
/// with an error. The adaptive step does not heed it.
///
/// ```
/// use halocline::{Case, Hook, Simulation};
///
/// let cuda = r#"
///     void tendency(Column column) {
///       for (int k = 0; k < column.levels(); ++k) column.add("b", k, -1e-5 * column.get("b", k));
///     }"#;
/// let hook = Hook::new("decay", cuda, |column| {
///     for k in 0..column.levels() {
///         column.add("b", k, -1e-5 * column.get("b", k));
///     }
/// });
/// let case = Case::example("eady")?.set("grid.size", "[16, 16, 8]")?.set("time.steps", 5)?;
/// Simulation::builder(&case).hook(hook.reads(["b"]).writes(["b"])).build()?.run()?;
/// # Ok::<(), halocline::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Hook {
    pub(crate) name: String,
    pub(crate) cuda: String,
    twin: Twin,
    reads: Vec<String>,
    writes: Vec<String>,
}

impl Hook {
    /// `cuda` defines `void tendency(Column column)` for the GPU, and `twin` does the same on the
    /// CPU. Messages call the hook by its `name`.
    pub fn new(name: &str, cuda: &str, twin: impl Fn(&mut Column) + Send + Sync + 'static) -> Self {
        let (reads, writes) = (Vec::new(), Vec::new());
        Self { name: name.into(), cuda: cuda.into(), twin: Arc::new(twin), reads, writes }
    }

    /// Declares fields whose values it gets.
    pub fn reads(mut self, fields: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.reads.extend(fields.into_iter().map(Into::into));
        self
    }

    /// Declares fields whose tendencies it adds to.
    pub fn writes(mut self, fields: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.writes.extend(fields.into_iter().map(Into::into));
        self
    }
}

impl fmt::Debug for Hook {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        (formatter.debug_struct("Hook"))
            .field("name", &self.name)
            .field("reads", &self.reads)
            .field("writes", &self.writes)
            .finish_non_exhaustive()
    }
}

/// A hook, with whether it declares each of a model's fields.
#[derive(Debug)]
pub(crate) struct BoundHook {
    pub hook: Hook,
    pub reads: Vec<bool>,
    pub writes: Vec<bool>,
}

pub(crate) fn bind_hooks(hooks: &[Hook], fields: &[Field]) -> Result<Vec<BoundHook>> {
    let names = || fields.iter().map(|field| &field.name);
    let bind = |(number, hook): (usize, &Hook)| {
        let refuse =
            |complaint: &str| Error::input(format!("the hook `{}` {complaint}", hook.name));
        if hooks[..number].iter().any(|earlier| earlier.name == hook.name) {
            return Err(refuse("has the name of another"));
        }
        if hook.writes.is_empty() {
            return Err(refuse("declares no field that it writes"));
        }
        let mut declared = hook.reads.iter().chain(&hook.writes);
        if let Some(unknown) = declared.find(|name| names().all(|known| known != *name)) {
            return Err(refuse(&format!("declares `{unknown}`, which is no field"))
                .suggest(unknown, names()));
        }
        let [reads, writes] = [&hook.reads, &hook.writes]
            .map(|list| names().map(|name| list.contains(name)).collect());
        Ok(BoundHook { hook: hook.clone(), reads, writes })
    };
    hooks.iter().enumerate().map(bind).collect()
}

/// An access that a hook was not allowed to make.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Refusal {
    pub is_write: bool,
    /// None if the model has no field of that name.
    pub field: Option<usize>,
    pub point: [isize; 3],
}

impl Refusal {
    pub fn error(self, bound: &BoundHook, grid: &Grid, fields: &[Field]) -> Error {
        let [i, j, k] = self.point;
        let (verb, method, declared) = if self.is_write {
            ("wrote to", "writes", &bound.writes)
        } else {
            ("read", "reads", &bound.reads)
        };
        let refused = |what: &str| {
            Error::input(format!("the hook `{}` was refused: it {verb} {what}", bound.hook.name))
        };
        let Some(field) = self.field else { return refused("a field that the case does not have") };
        let name = &fields[field].name;
        if !declared[field] {
            return refused(&format!("`{name}`, which it does not declare"))
                .help(format!("add .{method}([\"{name}\"]) to the hook"));
        }
        let shape = human::shape(&grid.shape(Location::of(field)));
        refused(&format!("`{name}` at ({i}, {j}, {k}), outside its {shape} points"))
    }
}

/// One column of cells, as a [`Hook`] sees it. The CUDA class has the same methods.
///
/// Levels count from 0 at the bottom. `u`, `v` and `w` lie on a cell's west, south and bottom
/// faces, so `w` has one level more.
// kernels/hook.cuh is the CUDA twin.
pub struct Column<'a> {
    grid: &'a Grid,
    fields: &'a [Field],
    bound: &'a BoundHook,
    index: [usize; 2],
    time: f64,
    values: &'a mut dyn ColumnValues,
    refusal: Cell<Option<Refusal>>,
}

/// What a backend gives to a column. Each access has been checked.
pub(crate) trait ColumnValues {
    fn get(&self, field: usize, point: [usize; 3]) -> f64;

    fn add(&mut self, field: usize, point: [usize; 3], rate: f64);
}

impl Column<'_> {
    /// Calls a hook on the column at `index`.
    pub(crate) fn visit(
        bound: &BoundHook,
        (grid, fields): (&Grid, &[Field]),
        index: [usize; 2],
        time: f64,
        values: &mut dyn ColumnValues,
    ) -> Result<()> {
        let mut column =
            Column { grid, fields, bound, index, time, values, refusal: Cell::new(None) };
        (bound.hook.twin)(&mut column);
        column.refusal.get().map_or(Ok(()), |refusal| Err(refusal.error(bound, grid, fields)))
    }

    /// How many cells it has.
    pub fn levels(&self) -> usize {
        self.grid.size[Z]
    }

    /// The time of the state that it sees, in seconds.
    pub fn time(&self) -> f64 {
        self.time
    }

    /// The x of its centre.
    pub fn x(&self) -> f64 {
        self.center(X, self.index[X])
    }

    /// The y of its centre.
    pub fn y(&self) -> f64 {
        self.center(Y, self.index[Y])
    }

    /// Whether level `k` is fluid, or the top level if there is none so high. In the solid every
    /// field is 0, and what is added there is dropped.
    pub fn is_fluid(&self, k: usize) -> bool {
        self.grid.is_open([false; 3], [self.index[X], self.index[Y], k.min(self.levels() - 1)])
    }

    /// The height of the centre of level `k`, or of the top level if there is none so high.
    pub fn z(&self, k: usize) -> f64 {
        self.center(Z, k.min(self.levels() - 1))
    }

    /// The thickness of level `k`, or of the top level if there is none so high.
    pub fn dz(&self, k: usize) -> f64 {
        self.grid.thickness(k)
    }

    /// A field at level `k`, without its background.
    pub fn get(&self, field: &str, k: usize) -> f64 {
        self.neighbour(field, 0, 0, k)
    }

    /// A field at level `k`, `east` and `north` columns away. A periodic axis wraps around.
    pub fn neighbour(&self, field: &str, east: isize, north: isize, k: usize) -> f64 {
        let allowed = self.check(field, [east, north], k, false);
        allowed.map_or(0.0, |(field, point)| self.values.get(field, point))
    }

    /// Adds to a field's rate of change at level `k`. A velocity stays 0 on its walls.
    pub fn add(&mut self, field: &str, k: usize, rate: f64) {
        if let Some((field, point)) = self.check(field, [0; 2], k, true) {
            self.values.add(field, point, rate);
        }
    }

    fn center(&self, axis: usize, index: usize) -> f64 {
        self.grid.coordinate(Location::Center, axis, index as isize)
    }

    fn check(
        &self,
        name: &str,
        shift: [isize; 2],
        k: usize,
        is_write: bool,
    ) -> Option<(usize, [usize; 3])> {
        let Self { grid, fields, bound, .. } = self;
        let [i, j] = [X, Y].map(|axis| {
            let index = shift[axis].saturating_add_unsigned(self.index[axis]);
            if grid.bounded[axis] { index } else { index.rem_euclid(grid.size[axis] as isize) }
        });
        let (point, field) =
            ([i, j, k as isize], fields.iter().position(|field| field.name == name));
        let is_allowed = |field: &usize| {
            let shape = grid.shape(Location::of(*field));
            (if is_write { &bound.writes } else { &bound.reads })[*field]
                && [X, Y, Z]
                    .into_iter()
                    .all(|axis| (0..shape[axis] as isize).contains(&point[axis]))
        };
        let allowed = field.filter(is_allowed);
        if allowed.is_none() && self.refusal.get().is_none() {
            self.refusal.set(Some(Refusal { is_write, field, point }));
        }
        Some((allowed?, point.map(|index| index as usize)))
    }
}

impl fmt::Debug for Column<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Column").field("index", &self.index).finish_non_exhaustive()
    }
}
