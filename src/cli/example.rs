//! `halocline example`.

use clap::Args;
use serde_json::json;

use super::report;
use crate::case::{EXAMPLES, find_example};
use crate::error::Result;

#[derive(Args)]
pub(super) struct Arguments {
    /// The case to print
    name: Option<String>,

    /// Print the list as JSON
    #[arg(long, conflicts_with = "name")]
    json: bool,
}

pub(super) fn example(arguments: &Arguments) -> Result<()> {
    match &arguments.name {
        Some(name) => report::say(find_example(name)?.text.trim_end()),
        None if arguments.json => report::json(&json!(
            EXAMPLES.map(|example| json!({ "name": example.name, "summary": example.summary }))
        )),
        None => report::table(
            &EXAMPLES.map(|example| [example.name, example.summary].map(String::from)),
        ),
    }
    Ok(())
}
