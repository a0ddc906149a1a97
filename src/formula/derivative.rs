//! Exact derivatives of formulas.

use std::collections::HashMap;

use super::graph::{Graph, Id, Input, Node};
use super::operator::Operator::{self, *};

impl Graph {
    /// How fast `root` changes as all the inputs that are `moved` rise together.
    pub fn derivative(&mut self, root: Id, moved: impl Fn(Input) -> bool) -> Id {
        let mut rates: HashMap<Id, Id> = HashMap::new();
        for id in self.responding_parts(root) {
            let rate = match self.node(id) {
                Node::Input(input) if moved(input) => Self::ONE,
                Node::Apply(Held, _) => Self::ZERO,
                node if node.operands().iter().all(|id| rates[id] == Self::ZERO) => Self::ZERO,
                Node::Apply(operator, operands) => {
                    self.chain(id, operator, operands, operands.map(|id| rates[&id]))
                }
                Node::Lookup { table, slope: false, argument } => {
                    let slope = self.intern(Node::Lookup { table, slope: true, argument });
                    self.binary(Multiply, slope, rates[&argument])
                }
                Node::Gridded { table, part, arguments } => (0..3).fold(Self::ZERO, |sum, at| {
                    let Some(part) = part.slope_along(at) else { return sum };
                    let slope = self.intern(Node::Gridded { table, part, arguments });
                    let term = self.binary(Multiply, slope, rates[&arguments[at]]);
                    self.binary(Add, sum, term)
                }),
                Node::AtIndex { axis, index, then, otherwise } => {
                    self.at_index(axis, index as isize, rates[&then], rates[&otherwise])
                }
                // Only budgets hold the advection scheme, and nothing differentiates them.
                Node::Midpoint(..) => self.constant(f64::NAN),
                Node::Constant(_) | Node::Input(_) | Node::Lookup { .. } => Self::ZERO,
            };
            rates.insert(id, rate);
        }
        rates[&root]
    }

    /// The rate of `result`, from those of its operands.
    fn chain(&mut self, result: Id, operator: Operator, operands: [Id; 3], rates: [Id; 3]) -> Id {
        let ([a, b, c], [da, db, dc]) = (operands, rates);
        match operator {
            If => self.apply(If, [a, db, dc]),
            Min | Max => {
                let took_first = self.binary(Equal, result, a);
                self.apply(If, [took_first, da, db])
            }
            Clamp => {
                let [took_first, took_last] = [a, c].map(|bound| self.binary(Equal, result, bound));
                let at_bound = self.apply(If, [took_last, dc, db]);
                self.apply(If, [took_first, da, at_bound])
            }
            _ => {
                let [by_a, by_b] = self.partials(result, operator, a, b);
                let terms = [self.binary(Multiply, by_a, da), self.binary(Multiply, by_b, db)];
                self.binary(Add, terms[0], terms[1])
            }
        }
    }

    /// The derivatives of `result` by its operands `a` and `b`.
    fn partials(&mut self, result: Id, operator: Operator, a: Id, b: Id) -> [Id; 2] {
        macro_rules! formula {
            (($operator:ident $first:tt $($second:tt)?)) => {{
                let operands = [formula!($first), $(formula!($second),)? Self::ZERO, Self::ZERO];
                self.apply($operator, [operands[0], operands[1], Self::ZERO])
            }};
            ($id:ident) => { $id };
            ($number:expr) => { self.constant($number) };
        }
        let by_b = match operator {
            Add => Self::ONE,
            Subtract => formula!((Negate 1.0)),
            Multiply => a,
            Divide => formula!((Negate (Divide result b))),
            Power => formula!((Multiply result (Log a))),
            Mod => formula!((Negate (Floor (Divide a b)))),
            Atan2 => formula!((Divide (Negate a) (Add (Multiply a a) (Multiply b b)))),
            _ => Self::ZERO,
        };
        let by_a = match operator {
            Add | Subtract | Mod => Self::ONE,
            Negate => formula!((Negate 1.0)),
            Multiply => b,
            Divide => formula!((Divide 1.0 b)),
            Power => formula!((Multiply b (Power a (Subtract b 1.0)))),
            Sin => formula!((Cos a)),
            Cos => formula!((Negate (Sin a))),
            Tan => formula!((Add 1.0 (Multiply result result))),
            Tanh => formula!((Subtract 1.0 (Multiply result result))),
            Sinh => formula!((Cosh a)),
            Cosh => formula!((Sinh a)),
            Exp => result,
            Log => formula!((Divide 1.0 a)),
            Log10 => formula!((Divide { std::f64::consts::LOG10_E } a)),
            // Zero at zero, so that quadratic drag has a derivative in still water.
            Sqrt => {
                let rate = formula!((Divide 0.5 result));
                self.apply(If, [result, rate, Self::ZERO])
            }
            Abs => formula!((Sign a)),
            Erf | Erfc => {
                let bell = formula!((Exp (Negate (Multiply a a))));
                let sign = if operator == Erf { 1.0 } else { -1.0 };
                self.scaled(sign * std::f64::consts::FRAC_2_SQRT_PI, bell)
            }
            Expint => formula!((Negate (Divide (Exp (Negate a)) a))),
            Asin => formula!((Divide 1.0 (Cos result))),
            Acos => formula!((Negate (Divide 1.0 (Sin result)))),
            Atan => formula!((Divide 1.0 (Add 1.0 (Multiply a a)))),
            Atan2 => formula!((Divide b (Add (Multiply a a) (Multiply b b)))),
            Less | LessOrEqual | Greater | GreaterOrEqual | Equal | NotEqual | And | Or | Sign
            | Floor | If | Min | Max | Clamp | Held => Self::ZERO,
        };
        [by_a, by_b]
    }
}
