//! Numbering names as they are met.

use std::borrow::Cow;
use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::basics::error::{Error, Result, quote};
use crate::basics::words::{MOST_WORDS, Words, without_zero_decimals};
use crate::config::{Input, TwinLabels};

#[derive(Default)]
pub struct Names {
    pub words: Words,
    hasher: RandomState,
    /// By their [`key`].
    table: HashTable<u32>,
    keeps_twins: bool,
    /// The first name that was taken as another.
    twin: Option<(Vec<u8>, u32)>,
}

impl Names {
    pub fn new(input: &Input) -> Self {
        Self { keeps_twins: input.twin_labels == Some(TwinLabels::Keep), ..Self::default() }
    }

    /// A program that saved one column as floats has given one thing two names. The first spelling stands for both.
    pub fn number(&mut self, name: &[u8]) -> Result<u32> {
        let Self { words, hasher, table, keeps_twins, twin } = self;
        let own = key(name, *keeps_twins);
        let hash = hasher.hash_one(&*own);
        let key_of = |id: u32| key(words.get(id as usize), *keeps_twins);
        if let Some(&id) = table.find(hash, |&id| words.get(id as usize) == name || key_of(id) == own) {
            if twin.is_none() && words.get(id as usize) != name {
                *twin = Some((name.to_vec(), id));
            }
            return Ok(id);
        }
        if words.len() >= MOST_WORDS {
            return Err(Error::Data("there are more than two billion items or nodes".into()));
        }
        let id = words.len() as u32;
        table.insert_unique(hash, id, |&id| hasher.hash_one(&*key_of(id)));
        words.push(name);
        Ok(id)
    }

    pub fn finish(self) -> Words {
        if let Some((twin, id)) = &self.twin {
            let [twin, kept] = [twin, self.words.get(*id as usize)].map(quote);
            tracing::info!("ids such as {twin} are taken as {kept}; --twin-labels keep has both");
        }
        self.words
    }
}

/// A name, with `7.0` and R's `1e+05` as integers.
pub fn key(name: &[u8], keeps_twins: bool) -> Cow<'_, [u8]> {
    match name {
        _ if keeps_twins => name.into(),
        [digit @ b'1'..=b'9', b'e', b'+', tens @ b'0'..=b'1', ones @ b'0'..=b'9'] => {
            let zeros = usize::from(10 * (tens - b'0') + ones - b'0');
            [vec![*digit], vec![b'0'; zeros]].concat().into()
        }
        [.., b'0'] => without_zero_decimals(name).into(),
        _ => name.into(),
    }
}
