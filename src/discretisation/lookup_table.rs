//! The parts of formulas that hold no field and vary along one axis at most.
//!
//! They are computed in f64 beforehand, once or once a stage, into one array that also has the
//! level means and the tables' data. The formulas for each cell then only look them up.

use std::collections::HashMap;
use std::sync::Arc;

use super::passes::Roots;
use super::regridded::Regridded;
use crate::formula::{DataTable, Evaluator, Graph, Id, Input, Node, Routine, Row, Uses};
use crate::grid::{Grid, X, Y, Z};
use crate::lowering::{FARTHEST_IN_BUDGETS, Surroundings};

#[derive(Debug)]
pub(crate) struct Profile {
    pub start: usize,
    pub axis: Option<usize>,
    /// One value more than there are cells along its axis, if it has one.
    pub length: usize,
    pub routine: Routine,
}

#[derive(Debug, Default)]
pub(crate) struct LookupTable {
    pub length: usize,
    /// Parts that change with time. They read only the time, and steady parts along their own axis.
    pub unsteady: Vec<Profile>,
    steady: Vec<Profile>,
    /// The parts of tables of several coordinates. The host replaces those that change with time.
    pub regridded: Vec<Regridded>,
    /// Where each table's points start. Its values follow them.
    tables: Vec<(Arc<DataTable>, usize)>,
    /// Where the i and j of each level's reference cell start, if there is topography.
    pub references: usize,
    /// Where the heights of the floor start, if a formula reads them.
    floor: Option<usize>,
    /// The first values, which are those of the adjustable parameters at the start.
    pub adjustable: Vec<f64>,
    hoisted: HashMap<Id, Input>,
}

/// How many columns past each side the heights of the floor reach.
const FLOOR_HALO: usize = FARTHEST_IN_BUDGETS as usize + 2;

fn floor_size(grid: &Grid) -> [usize; 2] {
    [X, Y].map(|axis| grid.size[axis] + 2 * FLOOR_HALO)
}

impl LookupTable {
    /// The first `reserved` values are left for the means.
    pub(super) fn new(reserved: usize, grid: &Grid, graph: &Graph) -> Self {
        let length = reserved + if grid.solid.is_some() { 2 * grid.size[Z] } else { 0 };
        let mut lookup_table = Self { length, references: reserved, ..Self::default() };
        for table in &graph.tables {
            lookup_table.tables.push((table.clone(), lookup_table.length));
            lookup_table.length += 2 * table.points.len();
        }
        lookup_table
    }

    /// A routine for `roots` that looks up all that it can.
    pub(super) fn routine(&mut self, grid: &Grid, graph: &Graph, roots: Roots) -> Routine {
        Routine::new(graph, &roots.0, roots.1, |id| self.hoist(grid, graph, id))
    }

    fn hoist(&mut self, grid: &Grid, graph: &Graph, id: Id) -> Option<Input> {
        if let Node::Input(Input::BottomHeight { offset }) = graph.node(id) {
            let [columns, rows] = floor_size(grid);
            let end = self.length + if self.floor.is_none() { columns * rows } else { 0 };
            let start = *self.floor.get_or_insert(std::mem::replace(&mut self.length, end));
            let [i, j] = offset.map(|cells| FLOOR_HALO.wrapping_add_signed(cells as isize));
            return Some(Input::Plane { start: start + i + j * columns, strides: [1, columns, 0] });
        }
        if let Some(input) = self.hoisted.get(&id) {
            return Some(*input);
        }
        if let Some(part) = Regridded::new(grid, graph, id, self.length) {
            self.length += part.length();
            self.hoisted.insert(id, part.input());
            return Some(self.regridded.push_mut(part).input());
        }
        let uses = graph.uses(id);
        if uses.any_of(Uses::STATE) || uses.axes().count() > 1 || graph.value(id).is_some() {
            return None;
        }
        let (axis, is_unsteady) = (uses.axes().next(), uses.any_of(Uses::TIME));
        let length = axis.map_or(1, |axis| grid.size[axis] + 1);
        let ranges = [X, Y, Z].map(|along| 0..=if axis == Some(along) { length - 1 } else { 0 });
        let routine = Routine::new(graph, &[id], ranges, |part| {
            let is_from_host = !graph.uses(part).any_of(Uses::TIME)
                || matches!(graph.node(part), Node::Gridded { .. });
            if is_unsteady && is_from_host { self.hoist(grid, graph, part) } else { None }
        });
        let (start, list) =
            (self.length, if is_unsteady { &mut self.unsteady } else { &mut self.steady });
        list.push(Profile { start, axis, length, routine });
        self.length += length;
        self.hoisted.insert(id, Input::Profile { start, axis });
        Some(Input::Profile { start, axis })
    }

    pub fn table_start(&self, table: &Arc<DataTable>) -> usize {
        self.tables.iter().find(|known| Arc::ptr_eq(&known.0, table)).map_or(0, |known| known.1)
    }

    /// The whole array, with what is steady filled in.
    pub fn tabulate(&self, grid: &Grid) -> Vec<f64> {
        let mut values = self.adjustable.clone();
        values.resize(self.length, 0.0);
        for (table, start) in &self.tables {
            let data = table.points.iter().chain(&table.values);
            values[*start..].iter_mut().zip(data).for_each(|(to, from)| *to = *from);
        }
        for k in (0..grid.size[Z]).filter(|_| grid.solid.is_some()) {
            let [i, j, _] = grid.level_reference(k);
            values[self.references + 2 * k..][..2].copy_from_slice(&[i as f64, j as f64]);
        }
        if let Some(start) = self.floor {
            let [columns, rows] = floor_size(grid);
            for (n, height) in values[start..][..columns * rows].iter_mut().enumerate() {
                let [i, j] =
                    [n % columns, n / columns].map(|index| index as isize - FLOOR_HALO as isize);
                *height = grid.bottom_height(i, j);
            }
        }
        let steady = self.regridded.iter().filter(|part| part.is_steady());
        steady.for_each(|part| part.fill(grid, 0.0, &mut values));
        self.steady.iter().for_each(|profile| profile.fill(grid, 0.0, &mut values));
        values
    }

    /// Brings what is unsteady to `time`. `kernels/passes.cu` has the CUDA twin.
    pub fn update(&self, grid: &Grid, time: f64, values: &mut [f64]) {
        self.unsteady.iter().for_each(|profile| profile.fill(grid, time, values));
    }
}

impl Profile {
    fn fill(&self, grid: &Grid, time: f64, values: &mut [f64]) {
        // The far face of a periodic axis is its first one, so what leaves there comes back.
        let is_periodic = self.axis.is_some_and(|axis| !grid.bounded[axis]);
        let row =
            Row::along(self.axis.unwrap_or(X), [0; 3], self.length - usize::from(is_periodic));
        let inputs = Surroundings { lookup_table: values, ..Surroundings::new(grid, time) };
        let mut evaluator = Evaluator::default();
        let found = evaluator.run(&self.routine, &row, &inputs).result(&self.routine, 0);
        let own = &mut values[self.start..][..self.length];
        own.iter_mut().zip(found.iter().cycle()).for_each(|(to, from)| *to = *from);
    }
}
