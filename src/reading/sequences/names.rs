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
        let is_twin = |name: &&[u8]| name.strip_suffix(b".0").is_some_and(|whole| self.words.find(whole).is_some());
        if let Some(twin) = self.words.iter().find(is_twin) {
            let [whole, twin] = [&twin[..twin.len() - 2], twin].map(quote);
            tracing::warn!("{whole} and {twin} are taken as two different names; if they are one, save them alike");
        }
        self.words
    }
}
