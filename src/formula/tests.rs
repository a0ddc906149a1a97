use approx::assert_relative_eq;

use super::expression::Formula;
use super::*;
use crate::error::{Result, Span};
use crate::grid::{Grid, Vertical};
use crate::lowering::Sampled;

fn resolve(text: &str) -> Result<Expression> {
    let allowed = Uses::POSITION.and(Uses::RANDOM).and(Uses::STATE);
    let mut scope = Scope::new(Vec::new(), false).allowing(allowed, "");
    scope.define("H", 100.0);
    scope.define("T", Variable::Field(0));
    scope.define("S", Variable::Field(1));
    scope.resolve(&Syntax::parse(text, &Span::whole("test", text))?)
}

/// Evaluates a formula on `count` cells that are 0.5 by 0.25 by 4, from (1, 2, -3) on.
fn sample(expression: Expression, count: usize, random: RandomKey) -> Vec<f64> {
    let (x, z) = ([0.75, 0.75 + 0.5 * count as f64], Vertical::Uniform([-5.0, -1.0]));
    let grid = Grid::new([count, 1, 1], [false, false, true], x, [1.875, 2.125], z);
    let formula = Formula { expression, span: Span::whole("test", "") };
    Sampled::new(formula, &grid, [false; 3]).unwrap().row(&grid, &Row::new(0..count, 0, 0), random)
}

fn along(text: &str, count: usize, random: RandomKey) -> Vec<f64> {
    sample(resolve(text).unwrap(), count, random)
}

#[test]
fn exact_derivatives_match_differences() {
    for text in [
        "sin(x) * cos(2*x) - tan(x/3) / tanh(x) + -sinh(x) * cosh(x)",
        "exp(-x^2) + log(x) * log10(3*x) + sqrt(x) + abs(1.2 - x) * sign(x) + floor(x + 0.2) * x",
        "x^x + 2^x + x^-2 + x^1.5 + erf(x) + atan2(x, 3 - x^2) + mod(7 * x, 2.1 + x)",
        "min(x, 1.7) + max(x^2, 3) + clamp(2*x, 1.2 + x, 2.2*x - 0.35) + if(x < 1.7, 3*x, sqrt(x - 1.7))",
        "asin(x / 3) + 2 * acos(x / 4) + 3 * atan(x)",
        "teos10_density(5 * x, 30 + x, -100 * x)",
    ] {
        let formula = resolve(text).unwrap();
        let moved = |by: f64| {
            let x = Variable::Coordinate(0);
            formula.substitute(|variable| (variable == x).then(|| Expression::from(x) + by))
        };
        let [exact, difference] =
            [formula.partial(Variable::Coordinate(0)), (moved(1e-5) - moved(-1e-5)) / 2e-5]
                .map(|expression| sample(expression, 4, RandomKey::default()));
        assert_relative_eq!(exact[..], difference[..], epsilon = 1e-7);
    }
}

#[test]
fn values() {
    for (text, expected) in [
        ("1/2", 0.5),
        ("-2^2", -4.0),
        ("2^-1", 0.5),
        ("2^-1*4", 2.0),
        ("2**3**2", 512.0),
        ("7 - 2 - 1", 4.0),
        ("8 / 2 / 2", 2.0),
        ("2 * -3 + +1", -5.0),
        ("1_000 + .5 + 1e-1 + 2E+1", 1020.6),
        ("10 days", 864_000.0),
        ("11h", 39_600.0),
        ("200 m / day", 200.0 / 86_400.0),
        ("1 km^2", 1e6),
        ("1 / 30 min", 1.0 / 1800.0),
        ("1 < 2 and 3 <= 2 or 1 != 0", 1.0),
        ("(x >= 1) + (y > 2) + (z == -3)", 2.0),
        ("if(z < 0, H, sqrt(z))", 100.0),
        ("dx + dy * dz", 1.5),
        ("mod(-1, 3) + sign(-4) + sign(0) + floor(-0.5)", 0.0),
        ("min(3, 1, 2) + max(x, y) + clamp(9, 0, 4) + abs(z)", 10.0),
        ("sin(pi/6) + cos(0) + tan(pi/4)", 2.5),
        ("cosh(x) - sinh(x) - exp(-x) + tanh(log(2))", 0.6),
        ("log10(1000) * atan2(1, 0)", 1.5 * std::f64::consts::PI),
        ("erf(1)", 0.842_700_792_949_714_9),
    ] {
        assert_relative_eq!(along(text, 1, RandomKey::default())[0], expected, epsilon = 1e-13);
    }
}

#[test]
fn mistakes_are_named() {
    for (text, expected) in [
        ("", "the formula ends"),
        ("1 +", "the formula ends"),
        ("(1", "expected `)`"),
        ("1 2", "expected an operator"),
        ("2 x", "a product needs `*`"),
        ("H(2)", "a product needs `*`"),
        ("1.2.3", "not a finite number"),
        ("1e999", "not a finite number"),
        ("2 × 3", "cannot contain `×`"),
        ("0 < x < 1", "do not chain"),
        ("h", "did you mean `H`"),
        ("sqr(2)", "did you mean `sqrt`"),
        ("sin", "is a function"),
        ("sin(1, 2)", "takes 1 argument, not 2"),
        ("rand(1)", "takes 0 arguments"),
        ("t", "cannot be used here"),
        ("'x", "never closed"),
        ("1 + 'x'", "expected a number"),
        ("at(T, 'cf')", "c or f for each"),
        ("diffusive_flux(T, z)", "in quotes"),
        ("total(2 * T)", "the name of a field"),
        ("ddx(rand())", "cannot take a random number"),
        ("eddy_viscosity", "needs a smagorinsky, amd or k_epsilon closure"),
    ] {
        let message = resolve(text).unwrap_err().to_string();
        assert!(message.contains(expected), "{text}: {message}");
    }
}

#[test]
fn deep_formulas_are_refused_without_overflowing_the_stack() {
    for text in ["(".repeat(100_000), "-".repeat(100_000), "x^".repeat(100_000) + "x"] {
        assert!(resolve(&text).unwrap_err().to_string().contains("nests more than"));
    }
}

#[test]
fn long_sums_and_products_have_their_values() {
    for count in [64, 65, 300, 4_001] {
        let is_inverse = |n: i32| n % 3 == 1 || n % 7 == 0;
        let terms =
            (1..count).map(|n| format!("{} {n} * x", if is_inverse(n) { '-' } else { '+' }));
        let sum: i32 = (1..count).map(|n| if is_inverse(n) { -n } else { n }).sum();
        let value = |text: String| along(&text, 1, RandomKey::default())[0];
        assert_eq!(value(format!("2 * (y {})", terms.collect::<String>())), f64::from(4 + 2 * sum));
        let factors = (1..count).map(|n| if is_inverse(n) { " / y" } else { " * y" });
        let power = (1..count).map(|n| if is_inverse(n) { -1 } else { 1 }).sum();
        assert_eq!(value(format!("x {}", factors.collect::<String>())), 2_f64.powi(power));
    }
}

#[test]
fn a_lone_time_is_not_taken_from_a_length() {
    assert_eq!(constant("every", "30 min").unwrap(), 1800.0);
    assert!(constant("every", "30m").unwrap_err().to_string().contains("`min` is minutes"));
}

#[test]
fn linear_formulas_give_their_coefficients() {
    let coefficients = |text| resolve(text).unwrap().linear_coefficients(2);
    assert_eq!(coefficients("10 * (0.5*(T - 4) - S/4) - -T"), Some(vec![6.0, -2.5]));
    for nonlinear in ["T * S", "T^2", "1 / T", "T * z", "sign(T)"] {
        assert_eq!(coefficients(nonlinear), None, "{nonlinear}");
    }
}

#[test]
fn random_numbers_have_the_right_moments_and_are_independent() {
    let count = 100_000;
    let key = RandomKey::new(3, "u");
    let mean = |text| along(text, count, key).iter().sum::<f64>() / count as f64;
    // Each bound is at least four standard errors.
    assert_relative_eq!(mean("rand()"), 0.5, epsilon = 0.004);
    assert_relative_eq!(mean("randn()"), 0.0, epsilon = 0.013);
    assert_relative_eq!(mean("randn()^2"), 1.0, epsilon = 0.02);
    assert_relative_eq!(mean("randn() * randn()"), 0.0, epsilon = 0.013);
    let first = |key| along("rand()", 1, key)[0];
    assert_eq!(first(key), first(RandomKey::new(3, "u")));
    assert_ne!(first(key), first(RandomKey::new(4, "u")));
    assert_ne!(first(key), first(RandomKey::new(3, "v")));
}

/// A seed must give the same run in every version, whatever becomes of the generator's crate.
#[test]
fn the_noise_of_a_seed_never_changes() {
    assert_eq!(
        along("rand()", 2, RandomKey::new(3, "c")),
        [0.7515042335307548, 0.12167233527812649]
    );
}
