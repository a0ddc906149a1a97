//! Draws throughput against the size of the grid.

use super::Measurement;
use crate::error::Result;
use crate::plot::{Chart, Curve, Spacing, charts_as_svg};

/// An SVG with a curve for each precision, scheme and number of tracers.
pub(crate) fn scaling_figure(measurements: &[Measurement], hardware: &str) -> Result<String> {
    let mut series: Vec<(String, Vec<(f64, f64)>)> = Vec::new();
    for measurement in measurements {
        let configuration = measurement.configuration;
        let mut label = format!("{} {}", configuration.precision, configuration.scheme.name());
        if configuration.tracers != 1 {
            label += &format!(", {} tracers", configuration.tracers);
        }
        let point = (configuration.cells() as f64, 1e-6 * measurement.cells_a_second());
        match series.iter_mut().find(|series| series.0 == label) {
            Some(series) => series.1.push(point),
            None => series.push((label, vec![point])),
        }
    }
    // Lone points would crowd out the curves.
    if series.iter().any(|series| series.1.len() > 1) {
        series.retain(|series| series.1.len() > 1);
    }
    series.iter_mut().for_each(|series| series.1.sort_by(|a, b| a.0.total_cmp(&b.0)));
    charts_as_svg(&[Chart {
        title: format!("Halocline on {hardware}"),
        x: ("cells", Spacing::Logarithmic),
        y: ("million cells stepped a second", Spacing::FromZero),
        curves: series.into_iter().map(|(label, points)| Curve::joined(label, points)).collect(),
    }])
}
