//! Checking that all ranks were given the same job.

use std::collections::BTreeMap;

use super::Ranks;
use crate::basics::error::{Error, Result};

/// What all ranks must share, each by the name that a message gives it.
pub type Facts = BTreeMap<String, String>;

impl Ranks {
    /// Fails on every rank if the facts of any differ from the first rank's.
    pub(crate) fn agree(self, facts: &Facts) -> Result<()> {
        let first = self.broadcast(0, || serde_json::json!(facts).to_string().into_bytes());
        // Facts that cannot be read all differ.
        let first: Facts = serde_json::from_slice(&first).unwrap_or_default();
        let differences = self.gather_text(&difference(&first, facts, self.own).unwrap_or_default());
        match differences.iter().find(|difference| !difference.is_empty()) {
            Some(difference) => {
                Err(Error::Data(format!("{difference}; give every rank the same firth, settings and files")))
            }
            None => Ok(()),
        }
    }
}

fn difference(first: &Facts, own: &Facts, rank: usize) -> Option<String> {
    let name = first.keys().chain(own.keys()).find(|&name| first.get(name) != own.get(name))?;
    let [on_first, here] = [first, own].map(|facts| facts.get(name).map_or("missing", String::as_str));
    Some(format!("{name} is {on_first} on rank 0, but {here} on rank {rank}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fact_that_differs_or_that_either_rank_lacks_is_named() {
        let facts = |pairs: &[(&str, &str)]| pairs.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        let first = facts(&[("version", "0.1.0")]);
        let against = |pairs| difference(&first, &facts(pairs), 3);
        assert_eq!(against(&[("version", "0.1.0")]), None);
        assert_eq!(against(&[("version", "0.2.0")]).unwrap(), "version is 0.1.0 on rank 0, but 0.2.0 on rank 3");
        assert_eq!(against(&[]).unwrap(), "version is 0.1.0 on rank 0, but missing on rank 3");
        assert_eq!(against(&[("version", "0.1.0"), ("x", "1")]).unwrap(), "x is missing on rank 0, but 1 on rank 3");
    }
}
