//! Eady growth against Richardson number: `cargo run --release --example eady_sweep` draws
//! eady_sweep.svg.
//!
//! Each run holds one wavelength of the fastest mode, by Stone's (1970) estimate, at a tiny amplitude.

use std::error::Error;
use std::sync::mpsc::channel;

use halocline::{Case, Every, Simulation};
use plotters::prelude::*;

const F: f64 = 1e-4;
const CASE: &str = r#"
physics = { coriolis = "f", buoyancy = "b" }
grid = { size = [32, 1, 16], x = [0, "L"], y = [0, "L"], z = ["-H", 0] }

[parameters]
N = 3e-3
H = 100
shear = "N / sqrt(Ri)"
L = "2 * pi * shear * H / f * sqrt((1 + Ri) / 2.5)"

[fields]
u.background = "shear * (z + H)"
v.initial = "1e-9 * cos(2 * pi * x / L) * z / H"
b.background = "-f * shear * y + N^2 * z"
"#;

fn stone_growth(richardson: f64) -> f64 {
    F * (5.0 / 54.0 / (1.0 + richardson)).sqrt()
}

fn measured_growth(richardson: f64) -> halocline::Result<f64> {
    let e_fold = 1.0 / stone_growth(richardson);
    let case = Case::from_toml(CASE)?
        .set("parameters.f", F)?
        .set("parameters.Ri", richardson)?
        .set("time.stop", 10.0 * e_fold)?;
    let (mut simulation, (sender, amplitudes)) = (Simulation::builder(&case).build()?, channel());
    simulation.add_callback(Every::Seconds(e_fold), move |simulation| {
        let squares: f64 = simulation.field("v")?.values().iter().map(|v| v * v).sum();
        Ok(sender.send(squares.sqrt())?)
    })?;
    simulation.run()?;
    // By then the other modes are left behind.
    let amplitudes: Vec<f64> = amplitudes.try_iter().collect();
    Ok((amplitudes[10] / amplitudes[7]).ln() / (3.0 * e_fold))
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut rates = Vec::new();
    for richardson in [1.0, 2.0, 5.0, 10.0, 20.0, 50.0, 100.0] {
        let (rate, stone) = (measured_growth(richardson)? / F, stone_growth(richardson) / F);
        println!("Ri = {richardson:3}: {rate:.4} f, and by Stone {stone:.4} f");
        rates.push((richardson, rate));
    }

    let picture = SVGBackend::new("eady_sweep.svg", (640, 440)).into_drawing_area();
    picture.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&picture)
        .margin(20)
        .x_label_area_size(45)
        .y_label_area_size(60)
        .build_cartesian_2d((0.8..125.0).log_scale(), 0.0..0.25)?;
    let mut mesh = chart.configure_mesh();
    mesh.x_desc("Richardson number")
        .y_desc("growth rate / f")
        .max_light_lines(0)
        .label_style(("sans-serif", 16))
        .draw()?;
    let smooth = (0..=50).map(|n| 100_f64.powf(f64::from(n) / 50.0));
    chart
        .draw_series(LineSeries::new(
            smooth.map(|number| (number, stone_growth(number) / F)),
            BLUE,
        ))?
        .label("Stone (1970)")
        .legend(|(x, y)| PathElement::new([(x, y), (x + 20, y)], BLUE));
    chart
        .draw_series(rates.into_iter().map(|point| Circle::new(point, 4, RED.filled())))?
        .label("Halocline")
        .legend(|(x, y)| Circle::new((x + 10, y), 4, RED.filled()));
    let mut legend = chart.configure_series_labels();
    legend.position(SeriesLabelPosition::UpperRight).label_font(("sans-serif", 16)).draw()?;
    Ok(picture.present()?)
}
