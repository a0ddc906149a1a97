//! The Eady front of eady.toml, as a program: `cargo run --release --example eady`.

use halocline::{Case, Simulation};

fn main() -> halocline::Result<()> {
    let mut case = Case::example("eady")?;
    // Without a GPU, pass a smaller grid, such as "[48, 48, 12]".
    if let Some(size) = std::env::args().nth(1) {
        case = case.set("grid.size", size)?;
    }
    let mut simulation = Simulation::builder(&case).output("eady").build()?;

    for day in 1..=10 {
        while simulation.time() < f64::from(day) * 86_400.0 {
            simulation.step()?;
        }
        let v = simulation.field("v")?;
        let fastest = v.values().iter().fold(0.0, |fastest, v| v.abs().max(fastest));
        println!("day {day:2}: the flow crosses the front at up to {:.2} cm/s", 100.0 * fastest);
    }
    Ok(())
}
