//! The advective flux of a departure, from a stencil's value. `src/advection/` has the stencils.

use multiversion::multiversion;
use multiversion::target::target_cfg_f;

use super::array::Scratch;
use super::flow::Flow;
use super::flux::Flux;
use crate::advection::{
    Stencil, TAPS, WENO5_PARTS, Weno5Candidates, WenoEpsilon, along_flow, converted, each_tap,
    from_upstream,
};
use crate::real::{Fma, Precision, Real};

/// Passes take a line in pieces no longer than this, so that what they hand on stays in the cache.
const PIECE_LENGTH: usize = 192;

/// What the passes of fifth-order WENO hand on, in either precision: its parts, and their correction.
pub(super) struct Workspace(Scratch<f64>);

impl Workspace {
    pub fn new() -> Self {
        Self(Scratch::new((WENO5_PARTS + 1) * PIECE_LENGTH))
    }
}

/// Adds `speeds` times the value of the `stencil` to `fluxes`.
pub(super) fn add_advection<T: Real>(
    flow: &Flow<T>,
    flux: &Flux,
    stencil: Stencil,
    speeds: &[T],
    fluxes: &mut [T],
    workspace: &mut Workspace,
) {
    let is_single = flow.model.weno_precision(T::PRECISION) == Precision::F32;
    // With the stencil a constant, each one gets a vectorised loop of its own.
    macro_rules! loops {
        ($($linear:ident),*; $($weno:ident),*) => {
            match stencil {
                $(Stencil::$linear => add::<T, T, { Stencil::$linear as usize }>,)*
                $(Stencil::$weno if is_single => add::<T, f32, { Stencil::$weno as usize }>,
                Stencil::$weno => add::<T, f64, { Stencil::$weno as usize }>,)*
            }
        };
    }
    let add = loops!(Centered2, Centered4, Upwind1, Upwind3, Upwind5; Weno3, Weno5, Weno7, Weno9);
    add(flow, flux, speeds, fluxes, &mut workspace.0);
}

/// The fields are in the precision `T`, and WENO's weights in `S`.
#[multiversion(targets("x86_64+avx512f+fma", "x86_64+avx2+fma"))]
fn add<T: Real, S: Real, const STENCIL: usize>(
    flow: &Flow<T>,
    flux: &Flux,
    speeds: &[T],
    fluxes: &mut [T],
    workspace: &mut [f64],
) {
    let (Flux { field, axis, strip }, stencil) = (*flux, const { Stencil::ALL[STENCIL] });
    let (epsilon, fma) = (WenoEpsilon::<S>::new(flow.model.weno_epsilon), target_fma!());
    let (lowest, stride) = (stencil.offset(0), flow.layout.strides[axis]);
    let values = flow.shifted(field, strip, axis, lowest);
    let taps: [&[T]; TAPS] = each_tap(
        #[inline(always)]
        |tap| &values[(stencil.offset(tap) - lowest) as usize * stride..],
    );
    for line in flow.layout.lines(strip, true) {
        let (speeds, fluxes) = (line.of(speeds), line.of_mut(fluxes));
        let taps = piece_of(&taps, line.start, line.length);
        if stencil == Stencil::Weno5 && !target_cfg_f!(target_feature = "avx512f") {
            add_weno5_in_passes(&taps, speeds, fluxes, workspace, epsilon, fma);
            continue;
        }
        for i in 0..line.length {
            let value = stencil.apply(at(&taps, i), speeds[i] > T::zero(), epsilon, fma);
            fluxes[i] = fma.of(speeds[i], value, fluxes[i]);
        }
    }
}

/// In one loop, each point's chain of operations would be too long for a processor without AVX-512
/// to overlap with the next. The bits are the same.
#[inline(always)]
fn add_weno5_in_passes<T: Real, S: Real>(
    taps: &[&[T]; TAPS],
    speeds: &[T],
    fluxes: &mut [T],
    workspace: &mut [f64],
    epsilon: WenoEpsilon<S>,
    fma: Fma,
) {
    let (rows, _) = bytemuck::cast_slice_mut::<f64, S>(workspace).as_chunks_mut::<PIECE_LENGTH>();
    let [parts @ .., corrections] = &mut rows[..=WENO5_PARTS] else { return };
    for start in (0..fluxes.len()).step_by(PIECE_LENGTH) {
        let n = PIECE_LENGTH.min(fluxes.len() - start);
        let (speeds, fluxes) = (&speeds[start..][..n], &mut fluxes[start..][..n]);
        let taps = piece_of(taps, start, n);
        for i in 0..n {
            let differences = converted(along_flow(at(&taps, i), speeds[i] > T::zero()));
            let Weno5Candidates(own) = Weno5Candidates::new(differences, fma);
            for part in 0..WENO5_PARTS {
                parts[part][i] = own[part];
            }
        }
        for i in 0..n {
            corrections[i] = candidates(parts, i).correction(epsilon, fma);
        }
        for i in 0..n {
            let rise = T::of(candidates(parts, i).rise(corrections[i]).into());
            let value = from_upstream(at(&taps, i), speeds[i] > T::zero(), rise);
            fluxes[i] = fma.of(speeds[i], value, fluxes[i]);
        }
    }
}

#[inline(always)]
fn piece_of<'a, T>(taps: &[&'a [T]; TAPS], start: usize, length: usize) -> [&'a [T]; TAPS] {
    each_tap(
        #[inline(always)]
        |tap| &taps[tap][start..][..length],
    )
}

#[inline(always)]
fn at<T: Copy>(taps: &[&[T]; TAPS], i: usize) -> [T; TAPS] {
    each_tap(
        #[inline(always)]
        |tap| taps[tap][i],
    )
}

#[inline(always)]
fn candidates<S: Real>(parts: &[[S; PIECE_LENGTH]], i: usize) -> Weno5Candidates<S> {
    let mut own = [S::zero(); WENO5_PARTS];
    for part in 0..WENO5_PARTS {
        own[part] = parts[part][i];
    }
    Weno5Candidates(own)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passes_match_one_loop<T: Real, S: Real>(fma: Fma) {
        let n = 2 * PIECE_LENGTH + 13;
        let rough = |rate: f64| -> Vec<T> {
            (0..n + TAPS).map(|i| T::of((rate * (i * i) as f64).sin())).collect()
        };
        let (values, speeds, before) = (rough(0.7), rough(1.3), rough(2.9));
        let (taps, epsilon) = (each_tap(|tap| &values[tap..]), WenoEpsilon::<S>::new(None));
        let mut fluxes = before[..n].to_vec();
        add_weno5_in_passes(&taps, &speeds, &mut fluxes, &mut Workspace::new().0, epsilon, fma);
        for i in 0..n {
            let value = Stencil::Weno5.apply(at(&taps, i), speeds[i] > T::zero(), epsilon, fma);
            assert_eq!(fluxes[i], fma.of(speeds[i], value, before[i]), "at {i}");
        }
    }

    /// A processor runs only one of the two in a step.
    #[test]
    fn weno5_in_passes_gives_the_values_of_one_loop() {
        for fma in [Fma(false), Fma(true)] {
            passes_match_one_loop::<f64, f64>(fma);
            passes_match_one_loop::<f64, f32>(fma);
            passes_match_one_loop::<f32, f32>(fma);
        }
    }
}
