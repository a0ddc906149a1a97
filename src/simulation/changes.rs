//! How the case of a resumed run differs from the case that the earlier run recorded.

use std::collections::{BTreeMap, BTreeSet};

use toml::{Table, Value};

use crate::case::Plan;
use crate::output::Finished;

const SOLVER: &str = "the solver";
const TABLES: &str = "the data in the tables";

pub(super) struct Change {
    /// For example, "time.stop changed from 10 to 20".
    pub text: String,
    /// Whether it leaves the problem as it was, as a later stop or other hardware does.
    pub is_routine: bool,
}

/// The changes in one sentence, if there are any.
pub(super) fn list<'a>(changes: impl IntoIterator<Item = &'a Change>) -> Option<String> {
    changes.into_iter().map(|change| change.text.clone()).reduce(|all, next| all + "; " + &next)
}

pub(super) struct RecordedCase {
    keys: Table,
    /// Each table's name and a hash of its data, with commas between the tables.
    tables: String,
}

impl RecordedCase {
    pub fn parse(text: &str, tables: String) -> Self {
        Self { keys: text.parse().unwrap_or_default(), tables }
    }

    fn of_plan(plan: &Plan) -> Self {
        Self::parse(&plan.text, plan.table_digests.join(", "))
    }

    /// If the run left no record of its tables, they are taken to be the plan's.
    pub fn of_finished(finished: &Finished, plan: &Plan) -> Self {
        let tables = finished.tables().map_or_else(|| plan.table_digests.join(", "), String::from);
        Self { keys: finished.case.clone(), tables }
    }

    /// How `plan` differs from this case. `solvers` names the earlier solver and the present one.
    pub fn changes(&self, plan: &Plan, solvers: Option<[String; 2]>) -> Vec<Change> {
        let mut cases = [self, &Self::of_plan(plan)].map(|case| {
            let mut keys = BTreeMap::from([(TABLES.into(), case.tables.clone())]);
            flatten("", &case.keys, &mut keys);
            keys
        });
        for (keys, solver) in cases.iter_mut().zip(solvers.into_iter().flatten()) {
            keys.insert(SOLVER.into(), solver);
        }
        let change = |key: &String| {
            let [was, is] =
                cases.each_ref().map(|keys| keys.get(key).map_or("unset", String::as_str));
            let is_routine = [SOLVER, "time.stop", "time.steps"].contains(&&**key)
                || key.starts_with("checkpoint.");
            Change { text: format!("{key} changed from {was} to {is}"), is_routine }
        };
        differing(&cases).map(change).collect()
    }

    /// For each of the plan's outputs, how one of its variables means something else than here.
    pub fn redefinitions(&self, plan: &Plan) -> Vec<Option<String>> {
        let now = Self::of_plan(plan);
        let outputs = plan.outputs.iter().map(|output| {
            let set = output.particles(&plan.model).map(|set| &*set.name);
            output.field_names(&plan.model).into_iter().find_map(|name| {
                let builtins = [self, &now].map(|case| case.meaning(name, &output.name, set));
                let key = differing(&builtins).next()?;
                Some(format!(
                    "`{name}` would hold two different quantities, since {key} has changed"
                ))
            })
        });
        outputs.collect()
    }

    fn get(&self, key: &str) -> Option<&Value> {
        let (first, rest) = key.split_once('.')?;
        rest.split('.').try_fold(self.keys.get(first)?, |value, part| value.get(part))
    }

    /// The keys that say what the variable `name` holds, with their values: its units, its formula
    /// or background, and all that those use. `set` names the particles that it is written for.
    fn meaning(&self, name: &str, output: &str, set: Option<&str>) -> BTreeMap<String, String> {
        let own = |section| set.map(|set| format!("particles.{set}.{section}"));
        let formulas: Vec<String> =
            ["parameters".into(), "define".into()].into_iter().chain(own("define")).collect();
        let keys_of = |name: &str| -> Vec<String> {
            formulas.iter().map(|section| format!("{section}.{name}")).collect()
        };
        let mut meaning = BTreeMap::new();
        for section in formulas.iter().cloned().chain(["fields".into()]).chain(own("state")) {
            let key = format!("{section}.{name}.units");
            meaning.extend(self.get(&key).map(|units| (key, units.to_string())));
        }
        let lists = [Some(format!("output.{output}.fields")), own("sample")];
        let written =
            lists.iter().flatten().find_map(|list| written_formula(self.get(list)?, name));
        let own_key = format!("the formula of `{name}`");
        meaning.extend(
            written
                .and_then(|it| it.get("units"))
                .map(|it| (format!("the unit of `{name}`"), it.to_string())),
        );
        let mut pending = if written.is_some() { vec![own_key.clone()] } else { keys_of(name) };
        pending.push(format!("fields.{name}.background"));
        while let Some(key) = pending.pop() {
            let value = if key == own_key { written } else { self.get(&key) };
            let Some(value) = value.filter(|_| !meaning.contains_key(&key)) else {
                continue;
            };
            let value = value.get("formula").unwrap_or(value);
            let text = value.as_str().map_or_else(|| value.to_string(), String::from);
            for word in text.split(|letter: char| !letter.is_alphanumeric() && letter != '_') {
                pending.extend(keys_of(word));
                let mut tables = self.tables.split(", ").filter_map(|table| table.split_once(' '));
                if let Some((_, hash)) = tables.find(|(table, _)| *table == word) {
                    meaning.insert(format!("the data in tables.{word}"), hash.into());
                }
            }
            // Neither spaces nor the spelling of a number change the meaning.
            let text: String = text.split_whitespace().collect();
            meaning.insert(key, text.parse::<f64>().map_or(text, |number| number.to_string()));
        }
        meaning
    }
}

/// The formula that a `list` of things to write gives for `name`, if any.
fn written_formula<'a>(list: &'a Value, name: &str) -> Option<&'a Value> {
    list.as_array().map_or(std::slice::from_ref(list), Vec::as_slice).iter().find_map(|item| {
        match item.get("formula") {
            Some(_) => {
                Some(item).filter(|item| item.get("name").and_then(Value::as_str) == Some(name))
            }
            None => item.get(name),
        }
    })
}

/// The keys whose values differ, or that only one has, in order.
fn differing([first, second]: &[BTreeMap<String, String>; 2]) -> impl Iterator<Item = &String> {
    let keys: BTreeSet<&String> = first.keys().chain(second.keys()).collect();
    keys.into_iter().filter(|key| first.get(*key) != second.get(*key))
}

fn flatten(prefix: &str, table: &Table, keys: &mut BTreeMap<String, String>) {
    for (key, value) in table {
        match value {
            Value::Table(inner) => flatten(&format!("{prefix}{key}."), inner, keys),
            _ => drop(keys.insert(format!("{prefix}{key}"), value.to_string().replace('\n', " "))),
        }
    }
}
