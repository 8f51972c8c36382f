//! Numbering names as they are met.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::basics::error::{Error, Result, quote};
use crate::basics::words::{MOST_WORDS, Words};

#[derive(Default)]
pub struct Names {
    pub words: Words,
    hasher: RandomState,
    table: HashTable<u32>,
}

impl Names {
    pub fn number(&mut self, name: &[u8]) -> Result<u32> {
        let Self { words, hasher, table } = self;
        let hash = hasher.hash_one(name);
        if let Some(&id) = table.find(hash, |&id| words.get(id as usize) == name) {
            return Ok(id);
        }
        if words.len() >= MOST_WORDS {
            return Err(Error::Data("there are more than two billion items or nodes".into()));
        }
        let id = words.len() as u32;
        words.push(name);
        table.insert_unique(hash, id, |&id| hasher.hash_one(words.get(id as usize)));
        Ok(id)
    }

    /// Names are text. But a program that saved one column as floats has given one thing two.
    pub fn finish(self) -> Words {
        let with_twin =
            |name| whole_number(name).filter(|whole| self.words.find(whole).is_some()).map(|whole| (whole, name));
        if let Some((whole, twin)) = self.words.iter().find_map(with_twin) {
            let [whole, twin] = [&whole[..], twin].map(quote);
            tracing::warn!("{whole} and {twin} are taken as two different names; if they are one, save them alike");
        }
        self.words
    }
}

/// What `7.0`, or R's `1e+05`, would be as an integer.
fn whole_number(name: &[u8]) -> Option<Vec<u8>> {
    if let Some(whole) = name.strip_suffix(b".0") {
        return Some(whole.into());
    }
    let text = std::str::from_utf8(name).ok().filter(|text| text.contains("e+"))?;
    Some(text.parse::<f64>().ok()?.to_string().into())
}
