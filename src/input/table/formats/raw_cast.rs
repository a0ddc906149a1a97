//! A cast that has not been averaged into bins. It holds the soak, the ship's heave, the way up, and
//! often spikes in the pressure.

use super::listing::Listing;

/// A scan is compared with the median of so many around it.
const WINDOW: usize = 9;
/// A spike lies further from that median than so many decibars, plus so many usual steps.
const LEAST_SPIKE: f64 = 10.0;
const STEPS_IN_A_SPIKE: f64 = 20.0;

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut known: Vec<f64> = values.filter(|value| !value.is_nan()).collect();
    known.sort_by(f64::total_cmp);
    known.get(known.len() / 2).copied().unwrap_or(f64::NAN)
}

fn are_spikes(depths: &[f64]) -> Vec<bool> {
    let step = median(depths.windows(2).map(|pair| (pair[1] - pair[0]).abs()));
    let is_spike = |(row, depth): (usize, &f64)| {
        let first = row.saturating_sub(WINDOW / 2).min(depths.len().saturating_sub(WINDOW));
        let usual = median(depths[first..].iter().copied().take(WINDOW));
        (depth - usual).abs() > LEAST_SPIKE + STEPS_IN_A_SPIKE * step
    };
    depths.iter().enumerate().map(is_spike).collect()
}

/// Whether each scan is the last to pass its depth, on a `way` that leads up from the deepest.
fn single_pass(depths: &[f64], way: impl Iterator<Item = usize>) -> (Vec<bool>, f64) {
    let (mut is_kept, mut shallowest) = (vec![false; depths.len()], f64::INFINITY);
    for row in way {
        is_kept[row] = depths[row] < shallowest;
        shallowest = shallowest.min(depths[row]);
    }
    (is_kept, shallowest)
}

/// Keeps one pass through each depth on the way down, or on the way up if that is twice as long.
pub(super) fn keep_one_pass(listing: &mut Listing) {
    let depths = listing.raw.numbers(0);
    let known = || depths.iter().filter(|depth| !depth.is_nan());
    if known().is_sorted_by(|a, b| a < b) || known().is_sorted_by(|a, b| a > b) {
        return;
    }
    let spikes = are_spikes(depths);
    let sound = |(depth, is_spike): (&f64, &bool)| if *is_spike { f64::NAN } else { *depth };
    let depths: Vec<f64> = depths.iter().zip(&spikes).map(sound).collect();
    let greatest = depths.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let deepest = depths.iter().position(|depth| *depth == greatest).unwrap_or(0);
    let (down, start) = single_pass(&depths, (0..=deepest).rev());
    let (up, end) = single_pass(&depths, deepest..depths.len());
    let (is_kept, way) =
        if greatest - end > 2.0 * (greatest - start) { (up, "upcast") } else { (down, "downcast") };
    listing.raw.keep_rows(&is_kept);
    let (kept, all) = (listing.raw.len(), is_kept.len());
    listing.warn(&format!(
        "goes up as well as down; the {kept} of its {all} scans that make the {way} are used"
    ));
    if let count @ 1.. = spikes.iter().filter(|is_spike| **is_spike).count() {
        listing
            .warn(&format!("has a spike in its depth in {count} of its scans, which are dropped"));
    }
}
