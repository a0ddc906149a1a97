//! Draws throughput against the size of the grid.

use plotters::prelude::*;

use super::Measurement;
use crate::error::{Error, Result};

/// Okabe and Ito's palette, which colour-blind readers can tell apart.
const COLOURS: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(86, 180, 233),
    RGBColor(230, 159, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(0, 0, 0),
];

type Series = (String, Vec<(f64, f64)>);

/// An SVG with a curve for each precision, scheme and number of tracers.
pub(crate) fn scaling_figure(measurements: &[Measurement], hardware: &str) -> Result<String> {
    let mut series: Vec<Series> = Vec::new();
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
    let mut svg = String::new();
    draw(&mut svg, &series, hardware)
        .map_err(|error| Error::other(format!("cannot draw: {error}")))?;
    Ok(svg)
}

fn draw(
    svg: &mut String,
    series: &[Series],
    hardware: &str,
) -> Result<(), Box<dyn std::error::Error>> {
    let points = || series.iter().flat_map(|series| &series.1);
    let fewest = points().map(|point| point.0).fold(1e15, f64::min);
    let most = points().map(|point| point.0).fold(1.0, f64::max);
    let fastest = points().map(|point| point.1).fold(1e-3, f64::max);
    let area = SVGBackend::with_string(svg, (860, 520)).into_drawing_area();
    area.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&area)
        .caption(format!("Halocline on {hardware}"), ("sans-serif", 22))
        .margin(16)
        .x_label_area_size(48)
        .y_label_area_size(72)
        .build_cartesian_2d((fewest / 4.0..most * 4.0).log_scale(), 0.0..1.15 * fastest)?;
    chart
        .configure_mesh()
        .light_line_style(TRANSPARENT)
        .label_style(("sans-serif", 16))
        .x_desc("cells")
        .y_desc("million cells stepped a second")
        .x_label_formatter(&|cells| format!("{cells:.0e}"))
        .y_label_formatter(&|rate| crate::human::number(*rate))
        .draw()?;
    for ((label, points), colour) in series.iter().zip(COLOURS.into_iter().cycle()) {
        let stroke = colour.stroke_width(2);
        chart
            .draw_series(LineSeries::new(points.iter().copied(), stroke))?
            .label(label)
            .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], stroke));
        chart.draw_series(points.iter().map(|point| Circle::new(*point, 4, colour.filled())))?;
    }
    chart
        .configure_series_labels()
        .position(SeriesLabelPosition::UpperLeft)
        .label_font(("sans-serif", 16))
        .background_style(WHITE.mix(0.8))
        .draw()?;
    Ok(area.present()?)
}
