//! The state and the backgrounds, read a row at a time.

use std::sync::Arc;

use crate::error::Result;
use crate::model::{Backgrounds, Layout, Model, Table, WenoEpsilon, X, Y, Z};
use crate::real::Real;

pub(super) struct Flow<T> {
    pub model: Arc<Model>,
    pub layout: Layout,
    pub state: Vec<Vec<T>>,
    pub backgrounds: Backgrounds,
    pub epsilon: WenoEpsilon<T>,
    tabulated: Vec<T>,
}

/// One point along `axis`, `times` times over.
pub(super) fn along(axis: usize, times: isize) -> [isize; 3] {
    let mut shift = [0; 3];
    shift[axis] = times;
    shift
}

impl<T: Real> Flow<T> {
    pub fn new(model: Arc<Model>, layout: Layout, state: Vec<Vec<T>>) -> Result<Self> {
        let backgrounds = Backgrounds::plan(&model);
        let tabulated = backgrounds.tabulate(&model)?.into_iter().map(T::of).collect();
        let epsilon = WenoEpsilon::new(model.weno_epsilon);
        Ok(Self { model, layout, state, backgrounds, epsilon, tabulated })
    }

    /// The first `length` points of row (`j`, `k`) of a field, each moved by `shift`.
    #[inline(always)]
    pub fn row(&self, field: usize, j: usize, k: usize, shift: [isize; 3], length: usize) -> &[T] {
        let [_, row, level] = self.layout.strides;
        let offset = shift[X] + shift[Y] * row as isize + shift[Z] * level as isize;
        &self.state[field][self.layout.row(j, k).wrapping_add_signed(offset)..][..length]
    }

    /// Row (`j`, `k`) of a background table, as long as `spare`, which holds it if it is uniform.
    #[inline(always)]
    pub fn table_row<'a>(
        &'a self,
        table: Table,
        j: usize,
        k: usize,
        spare: &'a mut [T],
    ) -> &'a [T] {
        let row = &self.tabulated[table.offset + j * table.strides[Y] + k * table.strides[Z]..];
        if table.strides[X] == 0 {
            spare.fill(row[0]);
            return spare;
        }
        &row[..spare.len()]
    }
}
