//! Finds the fragments that a case includes, and those that they include.

use std::path::{Path, PathBuf};

use super::document::{Node, Value};
use super::examples::{self, find_example};
use super::merge::merge;
use super::rename::Renaming;
use crate::error::Result;

const DEEPEST: usize = 16;
const MOST_FRAGMENTS: usize = 64;

#[derive(Clone, PartialEq)]
enum Fragment {
    BuiltIn(&'static str),
    File(PathBuf),
}

#[derive(Default)]
struct Includer {
    /// The fragments that are being read, outermost first, each with its name.
    chain: Vec<(Fragment, String)>,
    merged: Vec<(Fragment, Renaming)>,
    overridden: Vec<String>,
}

/// Merges a case's fragments in, and lists the keys that were overridden. `file` is the case's path.
pub(super) fn resolve(case: &Node, file: Option<&Path>) -> Result<(Node, Vec<String>)> {
    let mut includer = Includer::default();
    if let Some((path, Ok(real))) = file.map(|path| (path, path.canonicalize())) {
        includer.chain.push((Fragment::File(real), path.display().to_string()));
    }
    Ok((includer.resolve(case.clone())?, includer.overridden))
}

impl Includer {
    fn resolve(&mut self, mut document: Node) -> Result<Node> {
        let Some(include) = document.remove("include") else { return Ok(document) };
        let items = include.one_or_more()?;
        let mut whole = Node { value: Value::Table(Vec::new()), ..document.clone() };
        for item in items {
            if let Some(fragment) = self.read(item)? {
                merge(&mut whole, fragment, &mut self.overridden);
            }
        }
        merge(&mut whole, document, &mut self.overridden);
        Ok(whole)
    }

    /// Reads a fragment and those that it includes. Gives `None` if it has been merged already.
    fn read(&mut self, item: &Node) -> Result<Option<Node>> {
        let (item, renaming) = if item.is_table() {
            let section = item.section("an included fragment", &["fragment", "rename"])?;
            (section.require("fragment")?, Renaming::read(section.entries("rename")?)?)
        } else {
            (item, Renaming::default())
        };
        let (name, path) = (item.text()?, item.path()?);
        let built_in = find_example(name).ok();
        let fragment = match (built_in, path.canonicalize()) {
            (Some(example), _) => Fragment::BuiltIn(example.name),
            (None, Ok(real)) => Fragment::File(real),
            (None, Err(error)) => {
                let error = item.error(format!("cannot include {}: {error}", path.display()));
                let is_path = name.contains(['.', '/']);
                let names = examples::built_in().map(|example| example.name);
                return Err(if is_path { error } else { error.suggest(name, names) });
            }
        };
        if let Some(first) = self.chain.iter().position(|link| link.0 == fragment) {
            let cycle: Vec<&str> =
                self.chain[first..].iter().map(|link| &*link.1).chain([name]).collect();
            return Err(item.error(format!("includes form a cycle: {}", cycle.join(" → "))));
        }
        // What a built-in fragment includes, the case may have included under other names.
        let is_implied = matches!(self.chain.last(), Some((Fragment::BuiltIn(_), _)));
        if self.merged.iter().any(|it| it.0 == fragment && (is_implied || it.1 == renaming)) {
            return Ok(None);
        }
        if self.chain.len() > DEEPEST || self.merged.len() >= MOST_FRAGMENTS {
            return Err(item.error(format!(
                "a case can include at most {MOST_FRAGMENTS} fragments, nested {DEEPEST} deep"
            )));
        }
        let mut document = match built_in {
            Some(example) => Node::parse_text(name, example.text, Path::new("")),
            None => Node::read_file(&path).map_err(|error| error.at(&item.span)),
        }?;
        renaming.apply(&mut document, item)?;
        self.merged.push((fragment.clone(), renaming));
        self.chain.push((fragment, name.to_owned()));
        let resolved = self.resolve(document)?;
        self.chain.pop();
        Ok(Some(resolved))
    }
}
