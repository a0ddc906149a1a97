//! Reads `[fields]`.

use super::document::{Entry, Node};
use super::initial;
use super::names::Names;
use super::terms::GridAtStart;
use super::values::Section;
use crate::error::Result;
use crate::formula::{
    Expression, Formula, Operator, Scope, TOPOGRAPHY, Uses, Variable, WALL_NAMES,
};
use crate::grid::{AXIS_NAMES, Location, W, X, Y, Z};
use crate::lowering::Sampled;
use crate::model::{ConditionKind, Field, Initial, Sinking, WallCondition};

const VELOCITY_LONG_NAMES: [&str; 3] = ["x velocity", "y velocity", "upward velocity"];
const KEYS: [&str; 8] = [
    "initial",
    "background",
    "forcing",
    TOPOGRAPHY,
    "sinking",
    "open_bottom",
    "units",
    "long_name",
];

/// Every field, as yet without diffusion or buoyancy.
pub(super) fn read(entries: &[Entry], names: &Names, setting: GridAtStart) -> Result<Vec<Field>> {
    let mut fields = Vec::new();
    for (index, name) in names.fields.iter().enumerate() {
        let mut field = Field {
            name: name.clone(),
            long_name: VELOCITY_LONG_NAMES.get(index).map(|name| (*name).to_owned()),
            units: (index <= W).then(|| "m s-1".to_owned()),
            initial: Initial::Zero,
            background: None,
            forcing: Vec::new(),
            walls: Default::default(),
            topography: None,
            sinking: None,
            diffusivity: [0.0; 3],
            buoyancy: 0.0,
        };
        if let Some(entry) = entries.iter().find(|entry| entry.key == *name) {
            Reader { names, setting, index }.read(&entry.node, &mut field)?;
        }
        fields.push(field);
    }
    Ok(fields)
}

/// Reads the table of the field `index`.
struct Reader<'a> {
    names: &'a Names,
    setting: GridAtStart<'a>,
    index: usize,
}

impl Reader<'_> {
    fn name(&self) -> &str {
        &self.names.fields[self.index]
    }

    fn read(&self, node: &Node, field: &mut Field) -> Result<()> {
        let title = format!("[fields.{}]", self.name());
        let section = node.section(&title, &[&KEYS, WALL_NAMES.as_flattened()].concat())?;
        field.long_name = section.optional("long_name", Node::label)?.or(field.long_name.take());
        field.units = section.optional("units", Node::label)?.or(field.units.take());
        field.background = section.optional("background", |node| self.background(node))?;
        if let Some(node) = section.get("initial") {
            let (points, background) =
                (Location::of(self.index).stagger(), field.background.as_ref());
            field.initial = initial::read(node, self.names, self.setting, points, background)?;
        }
        field.forcing = section.optional("forcing", |node| self.forcing(node))?.unwrap_or_default();
        field.sinking = self.sinking(&section)?;
        field.topography = section.optional(TOPOGRAPHY, |node| self.topography(node))?;
        for axis in [X, Y, Z] {
            for (side, key) in WALL_NAMES[axis].into_iter().enumerate() {
                field.walls[axis][side] =
                    section.optional(key, |node| self.wall(node, axis, side))?;
            }
        }
        Ok(())
    }

    fn sampled(&self, formula: Formula) -> Result<Sampled> {
        Sampled::new(formula, self.setting.grid, Location::of(self.index).stagger())
    }

    fn background(&self, node: &Node) -> Result<Sampled> {
        let (background, axis) = (node.formula(&self.names.for_background())?, self.index);
        let (name, one) = (self.name(), Expression::from(1.0));
        if axis <= Z && self.setting.grid.bounded[axis] {
            let on_walls = [false, true].map(|high| one.on_wall(axis, high, 0.0));
            if crosses(&background, on_walls.into_iter().sum(), axis, self.setting)? {
                let [low, high] = WALL_NAMES[axis];
                return Err(node.error(format!(
                    "the background of `{name}` must vanish at the {high} and {low}"
                )));
            }
        }
        if axis <= Z
            && self.setting.grid.solid.is_some()
            && enters_solid(&background, axis, self.setting)?
        {
            return Err(node.error(format!("the background of `{name}` flows into the solid")).help(
                "a background must run along the topography; drive a flow over it with a forcing, such as U * omega * cos(omega * t) for a tide",
            ));
        }
        self.sampled(background)
    }

    fn forcing(&self, node: &Node) -> Result<Vec<(String, Formula)>> {
        let (scope, what) = (self.names.for_forcing(), format!("the forcing of `{}`", self.name()));
        let mut points = Location::of(self.index).stagger();
        // A velocity is not forced on its own walls.
        (0..3).for_each(|axis| points[axis] &= !self.setting.grid.bounded[axis]);
        let term = |node| self.setting.finite(node, &scope, points, &what);
        if node.is_table() {
            let name = |key: &str| {
                format!("forcing_{}", key.replace(|it: char| !it.is_alphanumeric(), "_"))
            };
            node.entries()?.iter().map(|entry| Ok((name(&entry.key), term(&entry.node)?))).collect()
        } else {
            Ok(vec![("forcing".into(), term(node)?)])
        }
    }

    fn sinking(&self, section: &Section) -> Result<Option<Sinking>> {
        let Some(node) = section.get("sinking") else {
            let alone = section.get("open_bottom");
            return alone.map_or(Ok(None), |node| Err(node.error("`open_bottom` needs `sinking`")));
        };
        if self.index <= W {
            return Err(node.error("only a tracer can sink"));
        }
        if section.get("background").is_some() {
            return Err(
                node.error("a tracer with a background cannot sink, since that would stay put")
            );
        }
        let speed = node.formula(&self.names.for_sinking())?;
        let faces = Location::Face(Z).stagger();
        let fastest = self.setting.largest(&speed, faces, "the sinking speed")?;
        let open_bottom = section.optional("open_bottom", Node::flag)?.unwrap_or(true);
        Ok(Some(Sinking { speed, fastest, open_bottom }))
    }

    fn wall(&self, node: &Node, axis: usize, side: usize) -> Result<WallCondition> {
        let (name, wall, grid) = (self.name(), WALL_NAMES[axis][side], self.setting.grid);
        if !grid.bounded[axis] {
            return Err(node
                .error(format!("there is no {wall} wall, since {} is periodic", AXIS_NAMES[axis]))
                .help("make that axis \"bounded\" in grid.topology"));
        }
        if self.index == axis {
            return Err(
                node.error(format!("`{name}` is 0 at the {wall}, and takes no condition there"))
            );
        }
        let (kind, text, scope) = self.condition(node)?;
        let Formula { expression, span } = text.formula(&scope)?;
        let on_wall = |variable| {
            (variable == Variable::Coordinate(axis)).then(|| grid.bounds[axis][side].into())
        };
        let formula = Formula { expression: expression.substitute(on_wall), span };
        let what = format!("the {wall} {} of `{name}`", kind.name());
        self.setting.range(&formula, [false; 3], &what)?;
        Ok(WallCondition { kind, formula })
    }

    fn topography(&self, node: &Node) -> Result<WallCondition> {
        let (kind, text, scope) = self.condition(node)?;
        let formula = text.formula(&scope.with_normals())?;
        let what = format!("the {} of `{}` on the topography", kind.name(), self.name());
        if let Some(value) = formula.expression.non_finite_part() {
            return Err(text.error(format!("{what} is {value}, at least in part")));
        }
        Ok(WallCondition { kind, formula })
    }

    /// The kind of a condition, its formula, and what that may use.
    fn condition<'n>(&self, node: &'n Node) -> Result<(ConditionKind, &'n Node, Scope)> {
        let forms = "write { flux = ... }, { value = ... } or { gradient = ... }";
        let entries = node.entries().map_err(|error| error.help(forms))?;
        node.section("a boundary condition", &ConditionKind::NAMES.map(|kind| kind.0))?;
        let given =
            ConditionKind::NAMES.iter().find_map(|(key, kind)| Some((*kind, node.get(key)?)));
        let (kind, text) = given
            .filter(|_| entries.len() == 1)
            .ok_or_else(|| node.error("a wall takes exactly one condition").help(forms))?;
        let scope = match kind {
            ConditionKind::Flux => self.names.for_flux(),
            ConditionKind::Value | ConditionKind::Gradient => self.names.for_ghost(),
        };
        Ok((kind, text, scope))
    }
}

/// Whether the velocity along `axis` flows into the solid. `fluid` only cuts such a flow off.
fn enters_solid(velocity: &Formula, axis: usize, setting: GridAtStart) -> Result<bool> {
    let is_closed = Expression::from(1.0) - Variable::Fluid;
    Ok(velocity.expression.holds(Variable::Fluid) || crosses(velocity, is_closed, axis, setting)?)
}

/// Whether the velocity along `axis` ever passes a face that `is_closed`.
fn crosses(
    velocity: &Formula,
    is_closed: Expression,
    axis: usize,
    setting: GridAtStart,
) -> Result<bool> {
    let is_seen = |velocity| is_seen_to_cross(velocity, is_closed.clone(), axis, setting);
    // A pulse could fall between the times that are tried.
    let shape =
        Formula { expression: velocity.expression.with_time_parts(0.7), ..velocity.clone() };
    Ok(is_seen(velocity)? || velocity.expression.uses().any_of(Uses::TIME) && is_seen(&shape)?)
}

/// Whether the velocity along `axis` is more than round-off on a fluid cell's face that `is_closed`,
/// beside its value inside. One that depends on time is tried from a second to years after the start.
fn is_seen_to_cross(
    velocity: &Formula,
    is_closed: Expression,
    axis: usize,
    setting: GridAtStart,
) -> Result<bool> {
    let (grid, speed) = (setting.grid, velocity.expression.unary(Operator::Abs));
    let through = speed
        .only_if(is_closed, 0.0)
        .at(Location::Face(axis).stagger())
        .only_if(Variable::Fluid, 0.0);
    let sampled = |expression| {
        Sampled::new(Formula { expression, span: velocity.span.clone() }, grid, [false; 3])
    };
    let (through, inside) = (sampled(through)?, sampled(speed)?);
    let times = (0..if velocity.expression.uses().any_of(Uses::TIME) { 16 } else { 1 })
        .map(|n| setting.start + 3.7_f64.powi(n) - 1.0);
    let largest = |formula: &Sampled| {
        times.clone().map(|time| formula.extremes(grid, time)[1].value).fold(0.0, f64::max)
    };
    Ok(largest(&through) > 1e-9 * largest(&inside))
}
