//! The stability functions of Canuto et al. (2001), version A, in the form and with the limits of
//! Umlauf and Burchard (2005).

use crate::formula::Expression;
use crate::formula::Operator::{Max, Min};

/// The fourth root of the function for momentum, in a logarithmic layer.
pub(super) const C0: f64 = 0.5265;

/// The coefficients of 1, α_N and α_M in the numerators for momentum and for tracers.
const MOMENTUM: [f64; 3] = [0.1067, 0.01734, -0.0001205];
const TRACERS: [f64; 3] = [0.1120, 0.004519, 0.0008871];
/// The coefficients of 1, α_N, α_M, α_N α_M, α_N² and α_M² in the denominator.
const D: [f64; 6] = [1.0, 0.2398, 0.02872, 0.005154, 0.006930, -0.00003372];

/// The functions for momentum and for tracers, of α_M = (S k/ε)² and α_N = (N k/ε)².
pub(super) fn canuto_a(shear: Expression, stratification: Expression) -> [Expression; 2] {
    // α_N stays above half of its value in steady convection, away from the denominator's zero.
    let (b, a) = (D[1] + TRACERS[0], D[4] + TRACERS[1]);
    let of_convection = ((b * b - 4.0 * a * D[0]).sqrt() - b) / (2.0 * a);
    let n = stratification.binary(Max, 0.5 * of_convection);
    // Beyond this α_M, the stress would fall as the shear rises.
    let unsheared = (&n * D[4] + D[1]) * &n + D[0];
    let per_shear = &n * D[3] + D[2];
    let m = shear.binary(Min, &unsheared / &per_shear);
    let denominator = unsheared + (per_shear + &m * D[5]) * &m;
    [MOMENTUM, TRACERS].map(|[c, of_n, of_m]| (&n * of_n + &m * of_m + c) / &denominator)
}
