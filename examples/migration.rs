//! Zooplankton that migrate to their food, as a hook: `cargo run --release --example migration`.
//!
//! In each column they leave every level for the one that has the most phytoplankton. No formula
//! can search a column like that. A callback reports on them, and adds nutrient once a day.

use halocline::{Case, Column, Every, Hook, Simulation};

/// The share that sets off in a second.
const RATE: f64 = 1e-5;

const CUDA: &str = r#"
void tendency(Column column) {
  int richest = 0;
  for (int k = 1; k < column.levels(); ++k) {
    if (column.get("P", k) > column.get("P", richest)) richest = k;
  }
  for (int k = 0; k < column.levels(); ++k) {
    const double leaving = RATE * column.get("Z", k);
    column.add("Z", k, -leaving);
    column.add("Z", richest, leaving * column.dz(k) / column.dz(richest));
  }
}"#;

fn migrate(column: &mut Column) {
    let mut richest = 0;
    for k in 1..column.levels() {
        if column.get("P", k) > column.get("P", richest) {
            richest = k;
        }
    }
    for k in 0..column.levels() {
        let leaving = RATE * column.get("Z", k);
        column.add("Z", k, -leaving);
        column.add("Z", richest, leaving * column.dz(k) / column.dz(richest));
    }
}

fn main() -> halocline::Result<()> {
    let case = Case::example("eady")?
        .set("include", "npzd")?
        .set("grid.size", "[32, 32, 16]")?
        .set("time.stop", "4 days")?;
    let cuda = format!("constexpr double RATE = {RATE:e};{CUDA}");
    let mut simulation = Simulation::builder(&case)
        .hook(Hook::new("migration", &cuda, migrate).reads(["P", "Z"]).writes(["Z"]))
        .debug_gpu(std::env::args().any(|argument| argument == "--debug-gpu"))
        .build()?;

    simulation.add_callback(Every::Seconds(86_400.0), |simulation| {
        let most = simulation.field("Z")?.values().iter().copied().fold(0.0, f64::max);
        println!(
            "day {}: the densest zooplankton hold {most:.4} mmol/m³",
            simulation.time() / 86_400.0
        );
        let mut nutrient = simulation.field("N")?;
        nutrient.values_mut().iter_mut().for_each(|value| *value += 0.1);
        Ok(simulation.set_field("N", nutrient.values())?)
    })?;
    simulation.run()
}
