//! Writes case.cuh: everything about a case that the kernels take as a compile-time constant.
//!
//! Only numbers reach the CUDA source, never a user's text.

use super::storage::{SECTOR_BYTES, Storage};
use super::tiling::{Batch, COSINE_LEVELS, Tiling};
use crate::advection::{Stencil, WenoEpsilon};
use crate::discretisation::{DiscreteModel, Table};
use crate::dynamics::Stage;
use crate::grid::{Location, X, Y, Z};
use crate::model::is_compensated;
use crate::real::{Precision, Real};

#[derive(Default)]
pub(super) struct Header(pub String);

impl Header {
    pub fn constant(&mut self, declaration: &str, value: impl std::fmt::Display) {
        self.0 += &format!("constexpr {declaration} = {value};\n");
    }

    /// An array of any length, since C++ has no empty one. Its name ends the `declaration`.
    pub fn list(&mut self, declaration: &str, items: impl IntoIterator<Item = impl ToString>) {
        let items = items.into_iter().map(|item| item.to_string()).chain(["{}".into()]);
        self.constant(&format!("{declaration}[]"), braces(items));
    }

    /// An array of rows, each with a value for every field.
    pub fn table<'a>(&mut self, name: &str, rows: impl Iterator<Item = &'a Vec<f64>>) {
        let rows = rows.map(|row| braces(row.iter().map(|value| format!("{value:e}"))));
        self.constant(&format!("double {name}[][FIELDS]"), braces(rows.chain(["{}".into()])));
    }

    fn line(&mut self, line: &str) {
        self.0 += line;
        self.0.push('\n');
    }
}

/// Rust prints the shortest digits that read back exactly.
fn real(value: f64) -> String {
    format!("real({value:e})")
}

fn braces(items: impl IntoIterator<Item = String>) -> String {
    format!("{{{}}}", items.into_iter().collect::<Vec<_>>().join(", "))
}

fn table(table: Option<Table>) -> String {
    match table {
        Some(Table { offset, strides: [x, y, z] }) => format!("{{{offset}, {x}, {y}, {z}}}"),
        None => "{-1, 0, 0, 0}".into(),
    }
}

fn stencil(stencil: Stencil) -> String {
    format!("Stencil::{stencil:?}")
}

pub(super) fn header<T: Real>(
    model: &DiscreteModel,
    storage: &Storage,
    tiling: &Tiling,
    check_bounds: bool,
) -> String {
    let mut header = Header::default();
    let c_type = T::PRECISION.c_type();
    header.line(&format!("using real = {c_type};\nusing complex = {c_type}2;"));
    header.constant("bool CHECK_BOUNDS", check_bounds);
    write_grid(&mut header, model, storage);
    write_physics::<T>(&mut header, model);
    write_backgrounds(&mut header, model, storage);
    write_stages(&mut header, storage);
    write_tiling(&mut header, model, storage, tiling);
    header.0
}

fn write_grid(header: &mut Header, model: &DiscreteModel, storage: &Storage) {
    let (grid, layout) = (&model.grid, &storage.layout);
    for (axis, name) in [(X, "X"), (Y, "Y"), (Z, "Z")] {
        header.constant(&format!("int N{name}"), grid.size[axis]);
        header.constant(&format!("real PER_D{name}"), real(1.0 / grid.spacing(axis)));
    }
    for (side, name) in ["LOW", "HIGH"].into_iter().enumerate() {
        let edges = grid.bounds.map(|edges| format!("{:e}", edges[side]));
        header.constant(&format!("double {name}_EDGES[3]"), braces(edges));
    }
    header.constant("real DZ", real(grid.spacing(Z)));
    header.constant("bool STRETCHED", grid.is_stretched());
    header.constant("bool WALLS_IN_X", grid.bounded[X]);
    header.constant("bool WALLS_IN_Y", grid.bounded[Y]);
    header.constant("bool WALLS_IN_Z", grid.bounded[Z]);
    header.constant("bool ROWS_RUN_ALONG_Y", storage.rows_run_along_y);
    header.constant("bool HAS_SOLID", grid.solid.is_some());
    header.constant(
        "long long REFERENCES",
        grid.solid.as_ref().map_or(0, |_| model.routines.lookup_table.references),
    );
    header.constant("int NEAR_SOLID_START", 3 * (grid.size[Z] + 1));
    let slab = model.slab;
    header.constant("int RANK", slab.rank);
    header.constant("int RANKS", slab.ranks);
    header.constant("int HALO_LEVELS", slab.halo);
    header.constant("int EDGE_LEVELS", slab.edge());
    for (name, levels) in [("OWN", slab.own()), ("HELD", slab.held())] {
        header.constant(&format!("Extent {name}"), format!("{{{}, {}}}", levels.start, levels.end));
    }
    header.constant("int FIELDS", model.fields.len());
    header.constant("int HALO", layout.halo);
    header.constant("int SECTOR_BYTES", SECTOR_BYTES);
    header.constant("long long ROW_STRIDE", layout.strides[Y]);
    header.constant("long long LEVEL_STRIDE", layout.strides[Z]);
    // Where level 0 would be.
    let (origin, plane) = (layout.origin as i64, grid.size[X] * grid.size[Y]);
    header.constant(
        "long long FIELD_ORIGIN",
        origin - (layout.first_level * layout.strides[Z]) as i64,
    );
    header.constant(
        "long long SCRATCH_ORIGIN",
        storage.transform.real_start() as i64 - (slab.own().start * plane) as i64,
    );
    header.constant("long long FIELD_LENGTH", layout.length);
    header.constant("int FAST_POINTS", storage.transform.fast);
    header.constant("int SLOW_POINTS", storage.transform.slow);
    header.constant("bool IS_PACKED", storage.transform.is_packed);
    header.constant("bool FAST_WALLS", storage.walls[0]);
    header.constant("bool SLOW_WALLS", storage.walls[1]);
    header.constant("long long SPECTRUM_START", storage.transform.spectrum_start());
}

fn write_physics<T: Real>(header: &mut Header, model: &DiscreteModel) {
    for (number, stage) in Stage::OF_A_STEP.into_iter().enumerate() {
        header.constant(&format!("double GAMMA_{number}"), format!("{:e}", stage.gamma()));
        header.constant(&format!("double ZETA_{number}"), format!("{:e}", stage.zeta()));
    }
    header.constant("double TRIAL_SECONDS", format!("{:e}", Stage::TRIAL_SECONDS));
    let compensated = (0..model.fields.len()).map(|field| is_compensated(field, T::PRECISION));
    header.list("bool COMPENSATED", compensated);
    header.list(
        "bool IS_KEPT_POSITIVE",
        (0..model.fields.len()).map(|field| model.is_kept_positive(field)),
    );
    let scheme = model.scheme;
    let (reach, advecting_velocity) = (scheme.reach(), scheme.velocity_stencil(usize::MAX));
    let values = (1..=reach).map(|distance| stencil(scheme.value_stencil(distance)));
    let wide = (1..reach).find(|distance| scheme.velocity_stencil(*distance) == advecting_velocity);
    header.constant("bool HAS_ADVECTION", model.has_advection);
    header.constant("real ISOTROPIC_VISCOSITY", real(model.isotropic_diffusivity(X)));
    header.constant("int REACH", reach);
    header.constant("Stencil VALUE_STENCILS[REACH]", braces(values));
    header.constant("bool CENTERED", scheme.value_stencil(reach).is_centered());
    header.constant("Stencil VELOCITY_STENCIL", stencil(advecting_velocity));
    header.constant("int WIDE_VELOCITY_DISTANCE", wide.unwrap_or(reach));
    match model.weno_precision(T::PRECISION) {
        Precision::F64 => write_weno::<f64>(header, model),
        Precision::F32 => write_weno::<f32>(header, model),
    }
    header.constant("real CORIOLIS", real(model.coriolis));
    header.constant("real UPWARD", real(model.physics.upward[Z]));
    let fields = || model.fields.iter();
    header.constant("real BUOYANCY[FIELDS]", braces(fields().map(|field| real(field.buoyancy))));
    let diffusivities = fields().map(|field| braces(field.diffusivity.map(real)));
    header.constant("real DIFFUSIVITIES[FIELDS][3]", braces(diffusivities));
}

fn write_weno<S: Real>(header: &mut Header, model: &DiscreteModel) {
    header.line(&format!("using weno_real = {};", S::PRECISION.c_type()));
    let WenoEpsilon::<S> { absolute, relative } = WenoEpsilon::new(model.weno_epsilon);
    for (name, value) in [("ABSOLUTE", absolute), ("RELATIVE", relative)] {
        let value: f64 = value.into();
        header.constant(&format!("weno_real WENO_{name}_EPSILON"), format!("{value:e}"));
    }
}

fn write_backgrounds(header: &mut Header, model: &DiscreteModel, storage: &Storage) {
    let (backgrounds, fields) = (&storage.backgrounds, || 0..model.fields.len());
    let values = fields().map(|field| table(backgrounds.value(field)));
    header.constant("Table BACKGROUNDS[FIELDS]", braces(values));
    let flow = [X, Y, Z].map(|axis| table(backgrounds.advecting_velocity(Location::Center, axis)));
    header.constant("Table BACKGROUND_FLOW[3]", braces(flow));
    let steady_velocities = fields()
        .map(|field| braces([X, Y, Z].map(|axis| table(backgrounds.steady_velocity(field, axis)))));
    header.constant("Table BACKGROUND_VELOCITY[FIELDS][3]", braces(steady_velocities));
    let sides = |field, axis| {
        braces([0, 1].map(|side| table(backgrounds.advected(field, axis).map(|sides| sides[side]))))
    };
    let advected = fields().map(|field| braces([X, Y, Z].map(|axis| sides(field, axis))));
    header.constant("Table ADVECTED[FIELDS][3][2]", braces(advected));
    let spacing = |field, axis| {
        let [first, second] =
            [1, 2].map(|distance| backgrounds.advected_near(field, axis, distance));
        let spacing = first
            .zip(second)
            .map(|(first, second)| second[0].offset.saturating_sub(first[0].offset));
        spacing.filter(|_| model.grid.solid.is_some()).unwrap_or(0).to_string()
    };
    let spacings = fields().map(|field| braces([X, Y, Z].map(|axis| spacing(field, axis))));
    header.constant("long long ADVECTED_SPACINGS[FIELDS][3]", braces(spacings));
}

fn write_stages(header: &mut Header, Storage { stages, layout, .. }: &Storage) {
    header.list("bool GATHERED", &stages.gathered);
    header.list("bool KEEPS_OLD_VALUE", &stages.keeps_old_value);
    header.constant("bool DEFERS_GRADIENT", stages.defers_gradient);
    header.constant("int FIELDS_IN_STRIPS", stages.fields_in_strips);
    header.constant("int NORTHERN_STRIP", stages.northern_strip().start);
    header.constant("int STRIP_SHIFT", stages.northern_strip().len() + layout.halo);
}

fn write_tiling(header: &mut Header, model: &DiscreteModel, storage: &Storage, tiling: &Tiling) {
    for (name, tile) in
        [("PROJECTION", tiling.projection), ("SOLVE", tiling.solve), ("SWEEP", tiling.sweep)]
    {
        header.constant(&format!("Tile {name}_TILE"), braces(tile.map(|cells| cells.to_string())));
    }
    header.constant("int TENDENCY_ROWS", tiling.tendencies[0].rows);
    if let Some(fused) = storage.fused {
        let batches = [
            ("DIVERGENCE", fused.divergence),
            ("YZ", fused.yz),
            ("POTENTIAL", fused.potential),
            ("GRADIENT", fused.gradient),
        ];
        for (name, Batch { threads, lines, shared_bytes, blocks }) in batches {
            let batch = format!("{{{threads}, {lines}, {shared_bytes}, {blocks}}}");
            header.constant(&format!("Batch {name}_BATCH"), batch);
        }
        // The levels that hold a cell beside the solid or a neighbour of one, in whole batches.
        let highest = model.grid.solid.as_ref().and_then(|solid| solid.boundary.last());
        let highest = highest.filter(|_| model.slab.is_whole());
        let levels = highest.map_or(model.grid.size[Z], |cell| cell.point[Z] + 2);
        header.constant("int SOURCE_LEVELS", levels.next_multiple_of(fused.yz.lines));
        header.constant("int GRADIENT_LEVELS", fused.gradient_levels);
        header.constant("long long RESTARTS_START", storage.restarts().start);
    }
    header.constant("int MEAN_ROWS", tiling.mean_rows);
    header.constant("int COSINE_LEVELS", COSINE_LEVELS);
}
