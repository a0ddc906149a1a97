//! The attributes of a NetCDF variable, whatever type they are stored in.

use netcdf::types::{IntType, NcVariableType};
use netcdf::{AttributeValue, Variable};

use super::encoding::{Attribute, Encoding, Storage};
use crate::error::{Error, Result};

/// A text attribute, of characters or of the type string.
pub(super) fn text_attribute(variable: &Variable, name: &str) -> Option<String> {
    text_of(variable.attribute_value(name)?.ok()?)
}

/// A text attribute in lower case. An absent one is empty.
pub(super) fn keyword(variable: &Variable, name: &str) -> String {
    text_attribute(variable, name).unwrap_or_default().to_lowercase()
}

pub(super) fn text_of(value: AttributeValue) -> Option<String> {
    if let Attribute::Text(text) = plain(value) { Some(text.trim().into()) } else { None }
}

fn plain(value: AttributeValue) -> Attribute {
    fn integers<T: Into<i128>>(values: Vec<T>) -> Attribute {
        Attribute::Integers(values.into_iter().map(|value| value.into() as f64).collect())
    }
    match value {
        AttributeValue::Str(text) => Attribute::Text(text),
        AttributeValue::Strs(texts) => Attribute::Text(texts.join(" ")),
        AttributeValue::Double(value) => Attribute::Floats(vec![value]),
        AttributeValue::Doubles(values) => Attribute::Floats(values),
        AttributeValue::Float(value) => Attribute::Floats(vec![value.into()]),
        AttributeValue::Floats(values) => {
            Attribute::Floats(values.into_iter().map(Into::into).collect())
        }
        AttributeValue::Schars(values) => integers(values),
        AttributeValue::Uchars(values) => integers(values),
        AttributeValue::Shorts(values) => integers(values),
        AttributeValue::Ushorts(values) => integers(values),
        AttributeValue::Ints(values) => integers(values),
        AttributeValue::Uints(values) => integers(values),
        AttributeValue::Longlongs(values) => integers(values),
        AttributeValue::Ulonglongs(values) => integers(values),
        single => Attribute::Integers(f64::try_from(single).into_iter().collect()),
    }
}

pub(super) fn encoding(variable: &Variable, complain: impl Fn(&str) -> Error) -> Result<Encoding> {
    let kind = variable.vartype();
    let default_fill = match kind {
        NcVariableType::Float(_) => Some(9.969_209_968_386_869e36),
        NcVariableType::Int(IntType::I16) => Some(-32_767.0),
        NcVariableType::Int(IntType::U16) => Some(u16::MAX.into()),
        NcVariableType::Int(IntType::I32) => Some(-2_147_483_647.0),
        NcVariableType::Int(IntType::U32) => Some(u32::MAX.into()),
        NcVariableType::Int(IntType::I64) => Some(i64::MIN as f64),
        NcVariableType::Int(IntType::U64) => Some(u64::MAX as f64),
        _ => None,
    };
    let bits = matches!(kind, NcVariableType::Int(_)).then(|| 8 * kind.size() as i32);
    let attribute = |name: &str| variable.attribute_value(name)?.ok().map(plain);
    Encoding::new(complain, attribute, Storage { bits, default_fill })
}
