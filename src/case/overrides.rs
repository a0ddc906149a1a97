//! Replaces or creates one key of a case, as `--set` does.

use super::document::{Entry, Node, Value};
use crate::error::{Error, Result, Span};

const ORIGIN: &str = "--set";
const LONGEST_PATH: usize = 16;

/// Keys of one section that exclude each other. Setting one removes the other.
const ALTERNATIVES: [(&str, [&str; 2]); 3] =
    [("grid", ["z", "z_faces"]), ("time", ["dt", "cfl"]), ("output", ["every", "every_steps"])];

pub(super) fn was_set(node: &Node) -> bool {
    node.span.origin() == ORIGIN
}

pub(super) fn set(root: &mut Node, key: &str, value: &str) -> Result<()> {
    let (key, value) = (key.trim(), value.trim());
    let source = Span::whole(ORIGIN, &format!("{key}={value}"));
    let key_span = source.part(0..key.len());
    let replacement = Node::parse_value(&source.part(key.len() + 1..source.text().len()))?;
    let dotted = key.replace('[', ".").replace(']', "");
    let path: Vec<&str> = dotted.split('.').collect();
    if path.iter().any(|part| part.is_empty()) || path.len() > LONGEST_PATH {
        return Err(Error::input(format!("`{key}` is not a key"))
            .at(&key_span)
            .help("keys are written like grid.size or closure.0.viscosity"));
    }
    let mut node = root;
    for (depth, part) in path.iter().enumerate() {
        if let Value::Table(entries) = &mut node.value {
            let excluded = ALTERNATIVES
                .iter()
                .filter(|(section, pair)| *section == path[0] && pair.contains(part))
                .flat_map(|(_, pair)| pair)
                .find(|other| *other != part);
            entries.retain(|entry| excluded.is_none_or(|other| entry.key != *other));
        }
        node = child(node, part, &path[..depth].join("."), &key_span)?;
    }
    *node = replacement;
    Ok(())
}

/// The entry or item `part` of the node at `parent`. A missing entry is created as an empty table.
fn child<'a>(node: &'a mut Node, part: &str, parent: &str, span: &Span) -> Result<&'a mut Node> {
    match &mut node.value {
        Value::Table(entries) if entries.is_empty() && part.parse::<usize>().is_ok() => {
            Err(Error::input(format!("the case has no `{parent}`, and so no item `{part}`"))
                .at(span))
        }
        Value::Table(entries) => {
            let position =
                entries.iter().position(|entry| entry.key == part).unwrap_or_else(|| {
                    let value = Value::Table(Vec::new());
                    let node = Node { value, span: span.clone(), folder: node.folder.clone() };
                    entries.push(Entry { key: part.to_owned(), key_span: span.clone(), node });
                    entries.len() - 1
                });
            Ok(&mut entries[position].node)
        }
        Value::List(items) => {
            let count = items.len();
            part.parse().ok().and_then(|index: usize| items.get_mut(index)).ok_or_else(|| {
                Error::input(format!("`{parent}` is a list of {count}, with no item `{part}`"))
                    .at(span)
                    .help(format!("items count from 0, as in {parent}.0"))
            })
        }
        _ => {
            Err(Error::input(format!("`{parent}` is a single value, with no key `{part}`"))
                .at(span))
        }
    }
}
