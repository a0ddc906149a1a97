//! Gives the names in a fragment other names, so that a case can include it twice.

use std::collections::BTreeSet;

use super::document::{Entry, Node, Value};
use crate::error::{Result, Span};
use crate::formula::is_name;

/// These keys name things outside the case.
const OF_FILES: [&str; 6] = ["include", "file", "variable", "column", "by", "select"];
const MOST_NAMES: usize = 100;

/// Old names, each with its new one.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Renaming(Vec<(String, String)>);

impl Renaming {
    pub fn read(entries: &[Entry]) -> Result<Self> {
        if let Some(excess) = entries.get(MOST_NAMES) {
            return Err(excess
                .key_span
                .error(format!("at most {MOST_NAMES} names can be changed")));
        }
        let pair = |Entry { key, node, .. }: &Entry| match node.text()? {
            name if is_name(name) => Ok((key.clone(), name.to_owned())),
            other => Err(node.error(format!("`{other}` cannot be a name"))),
        };
        entries.iter().map(pair).collect::<Result<_>>().map(Self)
    }

    /// Renames within the keys and the formulas of a `fragment`. Errors point at its `item`.
    pub fn apply(&self, fragment: &mut Node, item: &Node) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        let mut used = BTreeSet::new();
        self.within(fragment, &mut used, item)?;
        match (0..self.0.len()).find(|number| !used.contains(number)) {
            Some(unused) => Err(item.error(format!("this has no name `{}`", self.0[unused].0))),
            None => Ok(()),
        }
    }

    fn within(&self, node: &mut Node, used: &mut BTreeSet<usize>, item: &Node) -> Result<()> {
        match &mut node.value {
            Value::Text(text) => {
                let renamed = self.text(text, used);
                if renamed != *text {
                    node.span = Span::whole(node.span.origin(), &renamed);
                    *text = renamed;
                }
            }
            Value::List(nodes) => {
                nodes.iter_mut().try_for_each(|node| self.within(node, used, item))?;
            }
            Value::Table(entries) => {
                let mut keys = BTreeSet::new();
                for entry in entries.iter_mut().filter(|entry| !OF_FILES.contains(&&*entry.key)) {
                    entry.key = self.text(&entry.key, used);
                    if !keys.insert(entry.key.clone()) {
                        return Err(item.error(format!("this would have `{}` twice", entry.key)));
                    }
                    self.within(&mut entry.node, used, item)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Replaces each word that is an old name, or that starts with one and `_`. The longest wins.
    fn text(&self, text: &str, used: &mut BTreeSet<usize>) -> String {
        let ends_word = |letter: char| !letter.is_alphanumeric() && letter != '_';
        let rename = |piece: &str| {
            let word = piece.trim_end_matches(ends_word);
            let fits = |old: &str| {
                word.strip_prefix(old).is_some_and(|rest| rest.is_empty() || rest.starts_with('_'))
            };
            let fitting = self.0.iter().enumerate().filter(|(_, (old, _))| fits(old));
            let Some((number, (old, new))) = fitting.max_by_key(|(_, (old, _))| old.len()) else {
                return piece.to_owned();
            };
            used.insert(number);
            format!("{new}{}", &piece[old.len()..])
        };
        text.split_inclusive(ends_word).map(rename).collect()
    }
}
