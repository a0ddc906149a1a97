//! Solids within the box.

mod flow;
mod input;
mod pressure;

use halocline::Case;

use crate::support::{case, with};

/// Noise around a steep hill, on stretched levels. Cells are 1 m wide.
const HILL: &str = r#"
    grid = { size = [16, 8, 10], x = [0, 16], y = [0, 8], z_faces = "-10 * (1 - s) * (1 - 0.3 * s)" }
    topography.bottom = "7 * exp(-((x - 7) / 3)^2 - ((y - 3) / 4)^2) - 10"
    physics = { coriolis = 0.3, buoyancy = "b" }
    time.steps = 5
    [fields]
    u.initial = "0.5 + 0.3 * randn()"
    v.initial = "0.3 * randn()"
    b.initial = "0.1 * z + 0.05 * randn()"
    c.initial = "rand()"
"#;

fn hill(overrides: &[(&str, &str)]) -> Case {
    with(case(HILL), overrides)
}

/// An output, through which `field` gives these names.
fn listing(names: &[&str]) -> String {
    format!("{{ every_steps = 1000, fields = {names:?} }}")
}
