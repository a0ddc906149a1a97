//! The built-in cases.

use crate::error::{Error, Result};

pub(crate) struct Example {
    pub name: &'static str,
    pub summary: &'static str,
    pub text: &'static str,
}

pub(crate) const EXAMPLES: [Example; 2] = [
    Example {
        name: "eady",
        summary: "A front breaks into eddies over ten days",
        text: include_str!("../../examples/eady.toml"),
    },
    Example {
        name: "benchmark",
        summary: "A rotating, stratified box of noise, for timing a step",
        text: include_str!("../../examples/benchmark.toml"),
    },
];

pub(crate) fn find_example(name: &str) -> Result<&'static Example> {
    EXAMPLES.iter().find(|example| example.name == name).ok_or_else(|| {
        Error::input(format!("there is no example called `{name}`"))
            .suggest(name, EXAMPLES.iter().map(|example| example.name))
    })
}
