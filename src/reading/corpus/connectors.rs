//! Where a phrase may start and end: connectors, which it may span, and punctuation, at which it may have to stop.

use std::path::Path;
use std::sync::LazyLock;

use foldhash::HashSet;
use regex::bytes::Regex;

use super::{Draft, LINE_START, Vocabulary};
use crate::basics::error::Result;
use crate::basics::files::Spill;
use crate::config::Settings;
use crate::reading::text::BREAK;

/// Between two words of a phrase.
pub const MOST_CONNECTORS: usize = 3;
const ENGLISH: &str = "a an the of and or for in on at to by with from without upon";
/// English words that join the parts of a clause, and belong in no name or term.
const ENGLISH_OUTSIDERS: &str = "am is are was were be been being has have had do does did can could shall should would \
    must might not no but if as than that which who whom whose this these those it its he she they we you his her their \
    our your him them there such so also";

/// The words that `connectors` names, in any letter case.
pub struct Connectors {
    inside: HashSet<String>,
    outside: HashSet<String>,
}

impl Connectors {
    pub fn of(settings: &Settings) -> Self {
        let listed = settings.connectors.as_deref().unwrap_or_default().to_lowercase();
        let mut inside: HashSet<String> =
            listed.split([',', ' ']).filter(|word| !word.is_empty()).map(String::from).collect();
        let mut outside = HashSet::default();
        if inside.remove("english") {
            inside.extend(ENGLISH.split(' ').map(String::from));
            outside.extend(ENGLISH_OUTSIDERS.split(' ').map(String::from));
        }
        Self { inside, outside }
    }

    pub fn has(&self, word: &[u8]) -> bool {
        holds(&self.inside, word)
    }

    pub(super) fn role(&self, word: &[u8], heeds_punctuation: bool) -> Role {
        static MARKS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
            [r"^[\p{P}--[#@_]]", r"[\p{P}--[#%_]]$"].map(|pattern| Regex::new(pattern).expect("the pattern is fixed"))
        });
        let is_connector = self.has(word);
        let is_word = !is_connector && word != BREAK.as_bytes() && !holds(&self.outside, word);
        let [marked_before, marked_after] = [0, 1].map(|end| heeds_punctuation && MARKS[end].is_match(word));
        Role { is_connector, may_start: is_word && !marked_after, may_end: is_word && !marked_before }
    }
}

fn holds(words: &HashSet<String>, word: &[u8]) -> bool {
    !words.is_empty() && words.contains(&String::from_utf8_lossy(word).to_lowercase())
}

#[derive(Clone, Copy)]
pub(super) struct Role {
    pub is_connector: bool,
    pub may_start: bool,
    pub may_end: bool,
}

/// The corpus as if punctuation had left no token.
pub fn without_breaks(mut draft: Draft, folder: &Path) -> Result<Draft> {
    let Some(id) = draft.vocabulary.words.find(BREAK.as_bytes()) else { return Ok(draft) };
    let mut ids = Spill::new(folder)?;
    let mut starts = draft.documents.starts.iter_mut().peekable();
    let (mut len, mut line_start) = (0, 0);
    for (at, &token) in (0..).zip(bytemuck::cast_slice::<_, u32>(&draft.ids)) {
        while let Some(start) = starts.next_if(|start| **start == at) {
            *start = len;
        }
        line_start |= token & LINE_START;
        if token & !LINE_START != id as u32 {
            ids.write(&[token | std::mem::take(&mut line_start)])?;
            len += 1;
        }
    }
    starts.for_each(|start| *start = len);
    let vocabulary = Vocabulary::listed(
        &draft.vocabulary.entries().filter(|&(word, _)| word != BREAK.as_bytes()).collect::<Vec<_>>(),
    );
    draft.ids = ids.finish_mut()?;
    if len > 0 {
        draft.renumber(vocabulary);
    } else {
        draft.vocabulary = vocabulary;
    }
    Ok(draft)
}
