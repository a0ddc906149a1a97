//! A TOML document that remembers where each key and value was written.

use std::path::Path;
use std::sync::Arc;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::error::{Error, Result, Span};

#[derive(Clone, Debug)]
pub(super) struct Node {
    pub value: Value,
    pub span: Span,
    /// The folder that a path in this value is relative to.
    pub folder: Arc<Path>,
}

#[derive(Clone, Debug)]
pub(super) enum Value {
    Text(String),
    Integer(i64),
    Float(f64),
    Boolean(bool),
    Date(toml::value::Datetime),
    List(Vec<Node>),
    Table(Vec<Entry>),
}

#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub key: String,
    pub key_span: Span,
    pub node: Node,
}

impl Node {
    /// Parses the whole document at `source`.
    pub fn parse_document(source: &Span, folder: &Path) -> Result<Self> {
        let table = DeTable::parse(source.text()).map_err(|error| {
            let span = error.span().map_or(source.clone(), |range| source.part(range));
            Error::input(format!("this is not valid TOML: {}", error.message())).at(&span)
        })?;
        let root = Spanned::new(0..0, DeValue::Table(table.into_inner()));
        Self::convert(&root, source, &folder.into())
    }

    /// The value at `source` if it is TOML, and otherwise its text as a string.
    pub fn parse_value(source: &Span) -> Result<Self> {
        let folder = Path::new("").into();
        match DeValue::parse(source.text()) {
            Ok(value) => Self::convert(&value, source, &folder),
            Err(error) if source.text().starts_with(['[', '{']) => {
                Err(Error::input(format!("this is not valid TOML: {}", error.message()))
                    .at(source)
                    .help("inside a list or a table, a formula needs quotes, as in [0, '2 km']"))
            }
            Err(_) => {
                Ok(Self { value: Value::Text(source.text().into()), span: source.clone(), folder })
            }
        }
    }

    fn convert(parsed: &Spanned<DeValue>, source: &Span, folder: &Arc<Path>) -> Result<Self> {
        let span = source.part(parsed.span());
        let out_of_range = || Error::input("this number is out of range").at(&span);
        let value = match parsed.get_ref() {
            DeValue::String(text) => Value::Text(text.to_string()),
            DeValue::Datetime(date) => Value::Date(*date),
            DeValue::Boolean(flag) => Value::Boolean(*flag),
            DeValue::Integer(digits) => Value::Integer(
                i64::from_str_radix(digits.as_str(), digits.radix()).map_err(|_| out_of_range())?,
            ),
            DeValue::Float(digits) => {
                Value::Float(digits.as_str().parse().map_err(|_| out_of_range())?)
            }
            DeValue::Array(items) => Value::List(
                items
                    .iter()
                    .map(|item| Self::convert(item, source, folder))
                    .collect::<Result<_>>()?,
            ),
            DeValue::Table(table) => {
                let mut entries = Vec::new();
                for (key, item) in table {
                    entries.push(Entry {
                        key: key.get_ref().to_string(),
                        key_span: source.part(key.span()),
                        node: Self::convert(item, source, folder)?,
                    });
                }
                Value::Table(entries)
            }
        };
        Ok(Self { value, span, folder: folder.clone() })
    }

    pub fn to_toml(&self) -> toml::Value {
        match &self.value {
            Value::Text(text) => text.clone().into(),
            Value::Integer(number) => (*number).into(),
            Value::Float(number) => (*number).into(),
            Value::Boolean(flag) => (*flag).into(),
            Value::Date(date) => (*date).into(),
            Value::List(items) => toml::Value::Array(items.iter().map(Self::to_toml).collect()),
            Value::Table(entries) => toml::Value::Table(
                entries.iter().map(|entry| (entry.key.clone(), entry.node.to_toml())).collect(),
            ),
        }
    }
}
