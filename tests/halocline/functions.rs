//! Definitions with arguments, and fragments under other names.

use halocline::{Backend, Case, Precision};

use crate::support::*;

fn defining(definitions: &str) -> Case {
    let rest = "time = { dt = 1, steps = 0 } \n parameters.a = 3 \n fields.c.initial = 'value'";
    case(&water_column(1, &format!("{rest} \n [define] \n {definitions}")))
}

#[test]
fn a_function_sees_its_own_arguments_and_not_its_caller_s() {
    let case = defining(
        "value = 'outer(10, z) + exp(1)'
        outer = { arguments = ['a', 'value'], formula = 'inner(a) + value' }
        inner = { arguments = ['z'], formula = 'a * z' }
        exp = { arguments = ['q'], formula = '100 * q' }",
    );
    assert_eq!(values(&mut build(&case, Backend::Cpu, Precision::F64), "c"), [129.5]);
}

#[test]
fn bad_functions_are_refused_quickly() {
    let chain = |length: usize, body: &str| {
        let link = |n: usize| {
            let body = body.replace('g', &format!("f{}", n + 1));
            format!("f{n} = {{ arguments = ['q'], formula = '{body}' }}\n")
        };
        let links: String = (0..length).map(link).collect();
        format!("value = 'f0(1)' \n {links} f{length} = {{ arguments = ['q'], formula = 'q' }}")
    };
    let with_f = |value: &str, table: &str| format!("value = '{value}' \n f = {{ {table} }}");
    for (definitions, expected) in [
        (with_f("f(1, 2)", "arguments = ['q'], formula = 'q'"), "takes 1 argument, not 2"),
        (with_f("f", "arguments = ['q'], formula = 'q'"), "`f` is a function"),
        (with_f("1", "arguments = ['q'], formula = 'f(q)'"), "cycle: f → f"),
        (with_f("1", "arguments = ['q'], formula = 'qq'"), "unknown name `qq`"),
        (with_f("1", "arguments = ['q', 'q'], formula = 'q'"), "a further argument"),
        (with_f("1", "arguments = ['q'], formula = 'q', units = 'm'"), "not both"),
        (chain(40, "g(q) + g(q + 1)"), "over 500,000 operations"),
        (chain(900, "g(q)"), "nest more than"),
    ] {
        let message = refusal(&defining(&definitions));
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_fragment_s_tracers_can_be_renamed() {
    let text = |rename: &str| {
        let include =
            format!("[{{ fragment = 'lobster', rename = {{ {rename} }} }}, 'lobster_oxygen']");
        water_column(1, &format!("include = {include} \n time = {{ dt = 100, steps = 2 }}"))
    };
    let [mut plain, mut renamed] =
        ["", "DOM = 'DON'"].map(|rename| run(&case(&text(rename)), Backend::Cpu, Precision::F64));
    assert_eq!(bits(&mut plain, &["DOM", "O2"]), bits(&mut renamed, &["DON", "O2"]));
    assert!(renamed.field("DOM").is_err());
    for (rename, expected) in [
        ("DOC = 'c'", "has no name `DOC`"),
        ("DOM = 'P'", "`P` twice"),
        ("DOM = 'a + b'", "cannot be a name"),
    ] {
        let message = Case::from_toml(&text(rename)).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}
