//! Clouds of particles that mix and sink, against the profiles that they should have.

use super::harness::{Change, key, parameters};
use super::measures::largest;
use super::{Check, Findings, Harness};
use crate::error::Result;

const CASE: &str = "random_walk.toml";

/// In one run of a thousand, chance alone takes the distance above this over √N (Kolmogorov).
const BY_CHANCE: f64 = 1.95;

/// The largest error in the share of the cloud that lies below any height. `exact` gives that share
/// from the height above the floor, and the depth of the column.
fn distance(
    harness: &Harness,
    name: &str,
    changes: &[Change],
    exact: impl Fn(f64, f64) -> f64,
) -> Result<Check> {
    let case = harness.case(CASE, changes)?;
    let [depth] = parameters(&case, ["H"])?;
    let mut heights = harness.run(&case)?.particles("cloud", "z")?;
    heights.sort_by(f64::total_cmp);
    let count = heights.len() as f64;
    let error = |(rank, z): (usize, &f64)| (rank as f64 + 0.5) / count - exact(z + depth, depth);
    let worst = largest(heights.iter().enumerate().map(error));
    Ok(Check::vanishing(name, worst, BY_CHANCE / count.sqrt()))
}

/// Visser's (1997) test. Without its drift, a walk gathers particles where K is small.
pub(super) fn well_mixed(harness: &Harness) -> Result<Findings> {
    let profiles = [
        ("smooth", "1e-3 + 0.02 * sin(pi * z / H)^2"),
        ("zero at the walls", "0.004 * -z * (1 + z / H)"),
        ("on the grid", "K"),
        ("with a jump", "if(z > -H / 2, 5e-3, 1e-4)"),
    ];
    let checks = harness.each(&profiles, |(name, diffusivity)| {
        let changes = [key("particles.cloud.diffusivity.vertical", diffusivity)];
        distance(harness, name, &changes, |height, depth| height / depth)
    });
    checks.map(Findings::from)
}

/// A cloud that sinks at w through a constant K is a Gaussian while it falls, and ends as
/// exp(−w h/K) at a height h above a floor that reflects it.
pub(super) fn settling(harness: &Harness) -> Result<Findings> {
    const SPEED: f64 = 0.01;
    let cloud = |diffusivity: f64, start: f64, seconds: f64| {
        [
            key("particles.cloud.sinking", SPEED),
            key("particles.cloud.diffusivity.vertical", diffusivity),
            key("particles.cloud.z", format!("{start} - H")),
            key("time.stop", seconds),
            key("time.max_dt", 10),
        ]
    };
    let (weak, strong, start, seconds) = (5e-4, 0.02, 15.0, 600.0);
    let falling = distance(harness, "falling", &cloud(weak, start, seconds), |height, _| {
        let from_centre = height - (start - SPEED * seconds);
        0.5 + 0.5 * libm::erf(from_centre / (4.0 * weak * seconds).sqrt())
    })?;
    let steady = distance(harness, "steady", &cloud(strong, 2.0, 2400.0), |height, depth| {
        (-SPEED * height / strong).exp_m1() / (-SPEED * depth / strong).exp_m1()
    })?;
    Ok(vec![falling, steady].into())
}
