//! Draws throughput against the size of the grid, or against the number of devices.

use super::{Configuration, Measurement};
use crate::error::Result;
use crate::plot::{Chart, Curve, Spacing, charts_as_svg};

type Series = Vec<(String, Vec<(f64, f64)>)>;

/// An SVG with a curve for each precision, scheme and number of tracers.
pub(crate) fn scaling_figure(measurements: &[Measurement], hardware: &str) -> Result<String> {
    let is_split = measurements.iter().any(|it| it.configuration.devices > 1);
    let kind_of = |it: &Measurement| Configuration { size: [0; 3], ..it.configuration.unscaled() };
    let are_alike = measurements.windows(2).all(|pair| kind_of(&pair[0]) == kind_of(&pair[1]));
    let (mut series, mut title) = (Series::new(), format!("Halocline on {hardware}"));
    for measurement in measurements {
        let (configuration, speed) =
            (measurement.configuration, 1e-6 * measurement.cells_a_second());
        let Configuration { size: [nx, ny, nz], precision, scheme, tracers, .. } =
            configuration.unscaled();
        let mut label = format!("{precision} {}", scheme.name());
        if tracers != 1 {
            label += &format!(", {tracers} tracers");
        }
        if !is_split {
            add(&mut series, label, (configuration.cells() as f64, speed));
            continue;
        }
        if are_alike {
            title = format!("{} on {hardware}", std::mem::take(&mut label));
        }
        // The run on one device starts both curves.
        for (is_weak, kind) in [(false, "strong"), (true, "weak")] {
            if is_weak == configuration.is_weak || configuration.devices == 1 {
                let label = format!("{kind}, {nx}x{ny}x{nz} {label}");
                add(&mut series, label, (configuration.devices as f64, speed));
            }
        }
    }
    // Lone points would crowd out the curves.
    if series.iter().any(|series| series.1.len() > 1) {
        series.retain(|series| series.1.len() > 1);
    }
    series.iter_mut().for_each(|series| series.1.sort_by(|a, b| a.0.total_cmp(&b.0)));
    let ideal = series.first().filter(|_| is_split).map(|(_, points)| {
        let (devices, speed) = points[0];
        Curve::line(
            "in proportion",
            points.iter().map(|point| (point.0, point.0 * speed / devices)),
        )
    });
    charts_as_svg(&[Chart {
        title,
        x: if is_split { ("devices", Spacing::FromZero) } else { ("cells", Spacing::Logarithmic) },
        y: ("million cells stepped a second", Spacing::FromZero),
        curves: series
            .into_iter()
            .map(|(label, points)| Curve::joined(label, points))
            .chain(ideal)
            .collect(),
    }])
}

fn add(series: &mut Series, label: String, point: (f64, f64)) {
    match series.iter_mut().find(|series| series.0 == label) {
        Some(series) => series.1.push(point),
        None => series.push((label, vec![point])),
    }
}
