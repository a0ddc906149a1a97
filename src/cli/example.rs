//! `halocline example`.

use clap::Args;
use serde_json::json;

use super::report;
use crate::case::{EXAMPLES, FRAGMENTS, find_example};
use crate::error::Result;

#[derive(Args)]
pub(super) struct Arguments {
    /// The case or the fragment to print
    name: Option<String>,

    /// Print the list as JSON
    #[arg(long, conflicts_with = "name")]
    json: bool,
}

pub(super) fn example(arguments: &Arguments) -> Result<()> {
    let cases = EXAMPLES.iter().map(|example| (example, "case"));
    let all = cases.chain(FRAGMENTS.iter().map(|example| (example, "fragment")));
    match &arguments.name {
        Some(name) => report::say(find_example(name)?.text.trim_end()),
        None if arguments.json => {
            let entries = all.map(|(example, kind)| json!({ "name": example.name, "kind": kind, "summary": example.summary }));
            report::json(&entries.collect());
        }
        None => {
            let rows =
                all.map(|(example, kind)| [example.name, kind, example.summary].map(String::from));
            report::table(&rows.collect::<Vec<_>>());
        }
    }
    Ok(())
}
