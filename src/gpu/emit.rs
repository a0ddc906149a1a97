//! Writes routines as CUDA, in the form that `kernels/formula.cuh` describes.
//!
//! A routine holds only numbers and operators, so no text of a user's can reach the source.

use crate::discretisation::LookupTable;
use crate::formula::{Array, Input, Operator, Routine, Step};
use crate::grid::{X, Y, Z};

const INDICES: [&str; 3] = ["cell.i", "cell.j", "cell.k"];

pub(super) struct Formula<'a> {
    /// The head of the type, such as `struct Sources`.
    pub declaration: String,
    /// Further members.
    pub constants: String,
    pub routine: &'a Routine,
    /// Whether to compute in f64, whatever the precision of the fields.
    pub precise: bool,
}

impl<'a> Formula<'a> {
    pub fn new(declaration: impl Into<String>, routine: &'a Routine, precise: bool) -> Self {
        Self { declaration: declaration.into(), constants: String::new(), routine, precise }
    }

    pub fn source(&self, lookup_table: &LookupTable) -> String {
        let Self { declaration, constants, routine, precise } = self;
        let steps = routine.steps.iter().enumerate();
        let steps: String =
            steps.map(|(n, step)| self.statement(n, step, lookup_table) + "\n").collect();
        let results = routine.results.iter().enumerate();
        let results: String =
            results.map(|(n, value)| format!("results[{n}] = v{value};\n")).collect();
        let (number, count) = (if *precise { "double" } else { "real" }, routine.results.len());
        format!(
            "{declaration} {{\nusing Number = {number};\nstatic constexpr int RESULTS = {count};\n{constants}\
             template <typename Inputs>\n\
             static __forceinline__ void evaluate(Inputs in, Cell cell, Number (&results)[RESULTS]) {{\n\
             {steps}{results}}}\n}};\n"
        )
    }

    fn statement(&self, position: usize, step: &Step, lookup_table: &LookupTable) -> String {
        let value = match step {
            Step::Constant(value) => literal(*value),
            Step::Input(input) => self.input(*input),
            Step::Apply(Operator::Power, [base, exponent, _]) if self.is_fraction(*exponent) => {
                format!("fractional_power(v{base}, v{exponent})")
            }
            Step::Apply(operator, operands) => apply(*operator, operands.map(|n| format!("v{n}"))),
            Step::Lookup { table, slope, argument } => {
                let (start, count) = (lookup_table.table_start(table), table.points.len());
                format!("interpolate(in.lookup_table, {start}, {count}, v{argument}, {slope})")
            }
            // The lookup table holds what the host has interpolated.
            Step::Gridded { .. } => literal(f64::NAN),
            Step::Midpoint(_, operands) => {
                let [taps @ .., speed, distance] = operands.map(|n| format!("v{n}"));
                format!("scheme_midpoint<Number>({{{}}}, {speed}, {distance})", taps.join(", "))
            }
            Step::Enter { axis, index, otherwise, .. } => {
                let own = INDICES[*axis];
                return format!("Number v{position} = v{otherwise};\nif ({own} == {index}) {{");
            }
            Step::Leave { enter, then } => return format!("v{enter} = v{then};\n}}"),
        };
        format!("const Number v{position} = {value};")
    }

    /// Whether a step is a constant that is no whole number, even in f32.
    fn is_fraction(&self, step: usize) -> bool {
        matches!(self.routine.steps[step], Step::Constant(value) if (value as f32).fract().abs() > 0.0)
    }

    /// A level, which is clamped at a lid only if the routine's own levels can take it outside.
    fn level(&self, up: i32, last: usize) -> String {
        let levels = &self.routine.ranges[Z];
        let fits = |k: &usize| k.checked_add_signed(up as isize).is_some_and(|k| k <= last);
        if fits(levels.start()) && fits(levels.end()) {
            format!("(cell.k + {up})")
        } else {
            format!("level_near(cell.k, {up}, {last})")
        }
    }

    fn input(&self, input: Input) -> String {
        let array = |array| match array {
            Array::State(field) => format!("in.state, {field}"),
            Array::Auxiliary(number) => format!("in.auxiliary, {number}"),
            Array::Mask => "in.auxiliary, MASK".into(),
        };
        match input {
            Input::Time => "in.time".into(),
            Input::Load { array: Array::State(field), offset: [east, north, up], last } => {
                format!(
                    "in.template field_at<{field}, {east}, {north}, {up}>(cell, {})",
                    self.level(up, last)
                )
            }
            Input::Load { array: Array::Mask, offset: [east, north, up], last } => {
                format!(
                    "in.mask_at({{cell.i + {east}, cell.j + {north}, {}}})",
                    self.level(up, last)
                )
            }
            Input::Load { array: which, offset, last } => format!(
                "around(cell, {})[Cell{{{}, {}, {} - cell.k}}.offset()]",
                array(which),
                offset[X],
                offset[Y],
                self.level(offset[Z], last),
            ),
            Input::LevelReference { array: which, up, last } => {
                format!("around(in.level_reference({}), {})[0]", self.level(up, last), array(which))
            }
            Input::Mean { start, up, last } => {
                format!("in.lookup_table[{start}LL + level_within(cell.k + {up}, {last})]")
            }
            Input::Plane { start, strides: [x, y, z] } => {
                let k = "min(cell.k, NZ - 1)";
                format!(
                    "in.lookup_table[{start}LL + cell.i * {x}LL + cell.j * {y}LL + {k} * {z}LL]"
                )
            }
            Input::Regridded { start, strides } => {
                let along = |axis: usize| {
                    let (index, cells) = (INDICES[axis], ["NX", "NY", "NZ"][axis]);
                    format!(" + min(max({index}, 0), {cells}) * {}LL", strides[axis])
                };
                format!("in.lookup_table[{start}LL{}]", [X, Y, Z].map(along).concat())
            }
            Input::Profile { start, axis } => {
                format!("in.lookup_table[{start}LL + {}]", axis.map_or("0", |axis| INDICES[axis]))
            }
            Input::Particle(variable) => format!("in.values[{variable}]"),
            Input::Crowd => "in.crowd".into(),
            Input::Probe { array: Array::Mask, points: [x, y, z] } => {
                format!("in.template fluid_weight<{x}, {y}, {z}>()")
            }
            Input::Probe { array: which, points: [x, y, z] } => {
                format!("in.template probe<{x}, {y}, {z}>({})", array(which))
            }
            Input::Slope { array: Array::Mask, points: [x, y, z], axis } => {
                format!("in.template fluid_weight<{x}, {y}, {z}, {axis}>()")
            }
            Input::Slope { array: which, points: [x, y, z], axis } => {
                format!("in.template probe<{x}, {y}, {z}, {axis}>({})", array(which))
            }
            Input::InCell(which) => format!("in.in_cell({})", array(which)),
            // These end up in the steady part of the lookup table or in initial values, on the
            // host.
            Input::Coordinate { .. }
            | Input::Thickness { .. }
            | Input::BottomHeight { .. }
            | Input::Random { .. } => literal(f64::NAN),
        }
    }
}

/// A number that f32 cannot hold goes by its bits, since as a literal it would not compile.
fn literal(value: f64) -> String {
    if value == 0.0 || (value as f32).is_normal() {
        format!("{value:e}")
    } else {
        format!("__longlong_as_double({:#x}ULL)", value.to_bits())
    }
}

/// `Operator::apply` is the Rust twin.
fn apply(operator: Operator, [a, b, c]: [String; 3]) -> String {
    let infix = |symbol: &str| format!("{a} {symbol} {b}");
    let unary = |name: &str| format!("{name}({a})");
    let binary = |name: &str| format!("{name}({a}, {b})");
    match operator {
        Operator::Add => infix("+"),
        Operator::Subtract => infix("-"),
        Operator::Multiply => infix("*"),
        Operator::Divide => binary("in.divide"),
        Operator::Power => binary("pow"),
        Operator::Negate => unary("-"),
        Operator::Less => infix("<"),
        Operator::LessOrEqual => infix("<="),
        Operator::Greater => infix(">"),
        Operator::GreaterOrEqual => infix(">="),
        Operator::Equal => infix("=="),
        Operator::NotEqual => infix("!="),
        Operator::And => format!("{a} != 0 && {b} != 0"),
        Operator::Or => format!("{a} != 0 || {b} != 0"),
        Operator::If => format!("{a} != 0 ? {b} : {c}"),
        Operator::Sin => unary("sin"),
        Operator::Cos => unary("cos"),
        Operator::Tan => unary("tan"),
        Operator::Tanh => unary("tanh"),
        Operator::Sinh => unary("sinh"),
        Operator::Cosh => unary("cosh"),
        Operator::Exp => unary("exp"),
        Operator::Log => unary("log"),
        Operator::Log10 => unary("log10"),
        Operator::Sqrt => unary("in.root"),
        Operator::Abs => unary("fabs"),
        Operator::Sign => unary("sign"),
        Operator::Min => binary("fmin"),
        Operator::Max => binary("fmax"),
        Operator::Clamp => format!("fmin(fmax({a}, {b}), {c})"),
        Operator::Floor => unary("floor"),
        Operator::Mod => format!("{a} - {b} * floor({a} / {b})"),
        Operator::Erf => unary("erf"),
        Operator::Erfc => unary("erfc"),
        Operator::Expint => unary("exponential_integral"),
        Operator::Asin => unary("asin"),
        Operator::Acos => unary("acos"),
        Operator::Atan => unary("atan"),
        Operator::Atan2 => binary("atan2"),
        Operator::Held => unary(""),
    }
}
