//! Reads `adjustable` and `[auxiliary]`, which a program can set during the run.

use super::document::{Entry, Node};
use super::names::Names;
use super::terms::GridAtStart;
use crate::error::Result;
use crate::lowering::Sampled;
use crate::model::AuxiliaryField;

/// The `parameters` that are listed.
pub(super) fn adjustable(list: &Node, parameters: &[(String, f64)]) -> Result<Vec<(String, f64)>> {
    let mut listed: Vec<(String, f64)> = Vec::new();
    for item in list.one_or_more()? {
        let (name, known) = (item.text()?, parameters.iter().map(|parameter| &parameter.0));
        let unknown = || {
            item.error(format!("unknown name `{name}`; this lists parameters")).suggest(name, known)
        };
        let parameter =
            parameters.iter().find(|parameter| parameter.0 == name).ok_or_else(unknown)?;
        listed.extend((!listed.contains(parameter)).then(|| parameter.clone()));
    }
    Ok(listed)
}

pub(super) fn auxiliary_fields(
    entries: &[Entry],
    names: &Names,
    setting: GridAtStart,
) -> Result<Vec<AuxiliaryField>> {
    let read = |Entry { key, node, .. }: &Entry| {
        let formula =
            setting.finite(node, &names.for_auxiliary_field(), [false; 3], &format!("`{key}`"))?;
        Ok(AuxiliaryField {
            name: key.clone(),
            initial: Sampled::new(formula, setting.grid, [false; 3])?,
        })
    };
    entries.iter().map(read).collect()
}
