//! Lays one document over another, key by key.

use super::document::{Entry, Node, Value};
use crate::formula::WALL_NAMES;

/// The name that a lone forcing takes when it joins named ones.
const UNNAMED_FORCING: &str = "forcing";

/// The keys that cannot stand beside `key` in the table at `path`.
pub(super) fn rivals<S: AsRef<str>>(path: &[S], key: &str) -> Vec<&'static str> {
    let path: Vec<&str> = path.iter().map(AsRef::as_ref).collect();
    let alternatives: &[&str] = match path[..] {
        ["grid"] => &["z", "z_faces"],
        ["time"] => &["dt", "cfl"],
        ["output" | "particles", _] => &["every", "every_steps"],
        ["fields", _, wall] if WALL_NAMES.as_flattened().contains(&wall) => {
            &["flux", "value", "gradient"]
        }
        _ => &[],
    };
    let is_rival = |other: &&str| *other != key && alternatives.contains(&key);
    alternatives.iter().copied().filter(is_rival).collect()
}

/// `top` wins. Each key that `base` loses to another value is described in `overridden`.
pub(super) fn merge(base: &mut Node, top: Node, overridden: &mut Vec<String>) {
    merge_at(base, top, &mut Vec::new(), overridden);
}

pub(super) fn merge_at(
    base: &mut Node,
    mut top: Node,
    path: &mut Vec<String>,
    overridden: &mut Vec<String>,
) {
    if matches!(&path[..], [fields, _, key] if fields == "fields" && key == "forcing")
        && base.is_table() != top.is_table()
    {
        name_forcing(if top.is_table() { &mut *base } else { &mut top });
    }
    let is_table_list = |items: &[Node]| items.first().is_some_and(Node::is_table);
    match (&mut base.value, &mut top.value) {
        (Value::Table(entries), Value::Table(newer)) => {
            // A document's own rivals are left for its reader to refuse.
            let rivals: Vec<&str> =
                newer.iter().flat_map(|entry| rivals(path, &entry.key)).collect();
            for lost in entries.extract_if(.., |entry| rivals.contains(&entry.key.as_str())) {
                overridden.push(describe(&[&path[..], &[lost.key]].concat(), &lost.node));
            }
            for entry in newer.drain(..) {
                let Some(older) = entries.iter_mut().find(|older| older.key == entry.key) else {
                    entries.push(entry);
                    continue;
                };
                path.push(entry.key);
                merge_at(&mut older.node, entry.node, path, overridden);
                path.pop();
            }
        }
        (Value::List(items), Value::List(more)) if is_table_list(items) && is_table_list(more) => {
            // A named group takes the place of the older one of that name.
            let name = |item: &Node| item.get("name").map(Node::to_toml);
            let mut older: Vec<_> = items.iter().map(name).collect();
            for item in more.drain(..) {
                let own = name(&item).filter(|_| path[..] == ["positive"]);
                let Some(at) = older.iter().position(|other| own.is_some() && *other == own) else {
                    items.push(item);
                    continue;
                };
                older[at] = None;
                let lost = std::mem::replace(&mut items[at], item);
                overridden.push(describe(&[&path[..], &[at.to_string()]].concat(), &lost));
            }
        }
        _ => {
            if base.to_toml() != top.to_toml() {
                overridden.push(describe(path, base));
            }
            *base = top;
        }
    }
}

fn name_forcing(node: &mut Node) {
    let entry =
        Entry { key: UNNAMED_FORCING.into(), key_span: node.span.clone(), node: node.clone() };
    node.value = Value::Table(vec![entry]);
}

fn describe(path: &[String], lost: &Node) -> String {
    format!("{} = {} in {}", path.join("."), lost.to_toml(), lost.span.origin())
}
