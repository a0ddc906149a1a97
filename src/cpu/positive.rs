//! Clips negative values, and keeps each group's sum. `kernels/positive.cu` is the CUDA twin.

use super::flow::Flow;
use super::layout::{Layout, Strip};
use super::slices::by_strip;
use crate::discretisation::DiscreteModel;
use crate::grid::{Location, Z};
use crate::real::Real;

/// About how many points one task clips.
const STRIP_POINTS: usize = 2048;

/// Clips each group, and adds to its clipped amount. The neighbours' levels are clipped too.
pub(super) fn clip<T: Real>(flow: &mut Flow<T>, clipped_amounts: &mut [f64]) {
    let Flow { model, layout, threads, halo, state, auxiliary, .. } = flow;
    if model.positive.is_empty() {
        return;
    }
    let (held, fields) = (layout.slab.held(), state.len());
    let members: Vec<usize> = (0..fields).filter(|field| model.is_kept_positive(*field)).collect();
    let strips = by_strip(layout, held.clone(), STRIP_POINTS, state.iter_mut().chain(auxiliary));
    let amounts = threads.map(strips, &mut (), |(), (strip, mut parts)| {
        let (state, auxiliary) = parts.split_at_mut(fields);
        // Without an early exit, this vectorises.
        let is_negative = |any, value: &T| any | (*value < T::zero());
        members.iter().find(|field| state[**field].iter().fold(false, is_negative))?;
        let amounts = clip_strip(model, layout, strip, &members, state, auxiliary);
        members.iter().for_each(|field| halo.fill_ends(Location::Center, state[*field]));
        Some(amounts)
    });
    if amounts.iter().any(Option::is_some) {
        let clipped = state.iter_mut().enumerate().filter(|(field, _)| members.contains(field));
        halo.fill_rows(threads, held, clipped.map(|(_, array)| (Location::Center, array)));
    }
    for amounts in amounts.into_iter().flatten() {
        clipped_amounts.iter_mut().zip(amounts).for_each(|(sum, amount)| *sum += amount);
    }
}

/// Gives each group's clipped amount on the slab's own levels.
fn clip_strip<T: Real>(
    model: &DiscreteModel,
    layout: &Layout,
    strip: Strip,
    members: &[usize],
    state: &mut [&mut [T]],
    auxiliary: &mut [&mut [T]],
) -> Vec<f64> {
    let (mut values, mut amounts) = (vec![0.0; state.len()], vec![0.0; model.positive.len()]);
    let (own, halo) = (layout.slab.own(), layout.halos[layout.axes[0]]);
    let cells = layout.level_rows(strip).flat_map(|row| {
        (halo + row.start..halo + row.start + row.length).map(move |cell| (cell, row.first[Z]))
    });
    for (cell, k) in cells {
        if !members.iter().any(|field| state[*field][cell] < T::zero()) {
            continue;
        }
        members.iter().for_each(|field| values[*field] = state[*field][cell].into());
        for (group, amount) in model.positive.iter().zip(&mut amounts) {
            let deficit = rescale(&group.weights, &mut values);
            if own.contains(&k) {
                *amount += deficit * model.grid.thickness(k);
            }
        }
        let change = |field: usize| T::of(values[field]).into() - state[field][cell].into();
        for total in &model.routines.clip_totals {
            let changes = members.iter().map(|field| total.coefficients[*field] * change(*field));
            auxiliary[total.array][cell] += T::of(changes.sum());
        }
        members.iter().for_each(|field| state[*field][cell] = T::of(values[*field]));
    }
    amounts
}

/// q ← q⁺ (Σ w q)⁺ / Σ w q⁺, where q⁺ = max(q, 0). Gives Σ w (−q)⁺, the amount that was clipped.
fn rescale(weights: &[f64], values: &mut [f64]) -> f64 {
    let sum_of = |part: fn(f64) -> f64| -> f64 {
        let terms = weights.iter().zip(&*values).filter(|term| *term.0 > 0.0);
        terms.map(|(weight, value)| weight * part(*value)).sum()
    };
    let (surplus, deficit) = (sum_of(|value| value.max(0.0)), sum_of(|value| (-value).max(0.0)));
    if deficit > 0.0 {
        let factor = if surplus > deficit { (surplus - deficit) / surplus } else { 0.0 };
        for (_, value) in weights.iter().zip(values).filter(|term| *term.0 > 0.0) {
            // A product leaves a NaN or an infinity for the health check to find.
            *value = value.abs() * if *value < 0.0 { 0.0 } else { factor };
        }
    }
    deficit
}
