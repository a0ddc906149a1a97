//! Functions of whole columns and of the whole volume, and the diagnostics of stratification.

use halocline::{Backend, Precision};

use crate::support::*;

on_both_backends!(each_has_its_known_value, light_can_be_mixed_over_the_mixed_layer);

/// Two columns of five cells, 2 m thick.
const COLUMNS: &str = "grid = { size = [2, 1, 5], x = [0, 2], y = [0, 1], z = [-10, 0] }
    physics = { buoyancy = 'b', advection = 'none' }
    closure = [{ kind = 'laplacian', diffusivity = 0.5 }]
    fields.b = { initial = 'min(z + 3, 0)', background = 'z' }
    time = { dt = 1, steps = 0 }";

fn each_has_its_known_value(backend: Backend) {
    let floor = [("topography.bottom", "if(x < 1, -10, -4)")];
    let ice = [("topography.solid", "z + 2")];
    let overturned = [("fields.b", "{ initial = 'if(x < 1, -z, 20)' }")];
    // The levels of the western column from the bottom up, or else of the eastern if it has fewer.
    for (formula, changes, expected) in [
        ("column_integral(z)", &[][..], &[-50.0; 5][..]),
        ("column_integral(z)", &floor, &[-8.0; 2]),
        ("integral_from_bottom(1)", &[], &[1.0, 3.0, 5.0, 7.0, 9.0]),
        ("integral_from_bottom(1)", &floor, &[1.0, 3.0]),
        ("volume_mean(z)", &floor, &[-29.0 / 7.0; 2]),
        ("mixed_layer_depth(b, 1)", &[], &[2.0; 5]),
        ("mixed_layer_depth(b, 5)", &[], &[4.5; 5]),
        ("mixed_layer_depth(-b, 5)", &[], &[8.0; 5]),
        ("mixed_layer_depth(b, 99)", &[], &[10.0; 5]),
        ("mixed_layer_depth(b, 5)", &floor, &[4.0; 2]),
        ("mixed_layer_depth(b, 1)", &ice, &[1.5; 4]),
        ("buoyancy", &[], &[-15.0, -11.0, -7.0, -3.0, -1.0]),
        ("N2", &[], &[2.0, 2.0, 2.0, 1.5, 1.0]),
        ("variance_dissipation(b)", &[], &[0.5, 1.0, 1.0, 0.5, 0.0]),
        ("sorted_height", &[], &[-9.0, -7.0, -5.0, -3.0, -1.0]),
        ("sorted_height", &overturned, &[-5.5, -6.5, -7.5, -8.5, -9.5]),
        ("sorted_height", &[floor[0], overturned[0]], &[-1.0; 2]),
        ("erfc(2) + 0 * b", &[], &[0.004677734981047266; 5]),
        ("expint(-buoyancy / 2)", &floor, &[0.10001958240663265, 0.5597735947761608]),
    ] {
        let output = format!("{{ fields.tested = '{formula}', every = 1 }}");
        let case = with(with(case(COLUMNS), changes), &[("output.out", &output)]);
        let all = values(&mut build(&case, backend, Precision::F64), "tested");
        let column = all.into_iter().skip(usize::from(expected.len() == 2)).step_by(2);
        let found: Vec<f64> = column.filter(|value| !value.is_nan()).collect();
        assert!(relative_error(&found, expected) < 1e-14, "{formula}: {found:?}");
    }
}

fn light_can_be_mixed_over_the_mixed_layer(backend: Backend) {
    let changes = [
        ("define.mixed", "-z < mixed_layer_depth(total(b), 4)"),
        ("fields.c.forcing", "if(mixed, column_integral(mixed * z) / column_integral(mixed), z)"),
        ("closure", "[]"),
        ("time.steps", "1"),
    ];
    let c = values(&mut run(&with(case(COLUMNS), &changes), backend, Precision::F64), "c");
    assert!(relative_error(&c[4..], &[-5.0, -5.0, -2.0, -2.0, -2.0, -2.0]) < 1e-14, "{c:?}");
}
