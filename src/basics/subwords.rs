//! Character n-grams and word n-grams, hashed exactly as fastText hashes them.

/// fastText's name for the end of a line, which has no n-grams.
pub const END_OF_LINE: &[u8] = b"</s>";
const FIRST_HASH: u32 = 2_166_136_261;
/// What the hash of a run of words is multiplied by, before the next word's is added.
const WORD_FACTOR: u64 = 116_049_371;
/// Words up to this length are marked without an allocation.
const SHORT_WORD: usize = 62;

/// A labelled text with more rows trains on an even sample of them, a new one in each epoch. The sample's mean is nearly
/// the text's, and one thread of a GPU has to add it up.
pub const MOST_ROWS: usize = 16_384;

/// What the mean of a text's rows is multiplied by, so that its vector is about as long as that of a text with the usual
/// number. A plain mean makes a classifier too sure of short texts, and too unsure of long ones.
#[inline(always)]
pub fn length_factor(rows: usize, usual_rows: Option<f32>) -> f32 {
    usual_rows.map_or(1.0, |usual| (rows.clamp(1, MOST_ROWS) as f32 / usual).sqrt())
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Hashing {
    pub min: u32,
    pub max: u32,
    pub buckets: u32,
}

/// FNV-1a, but on signed bytes.
#[inline(always)]
fn add_byte(hash: u32, byte: u8) -> u32 {
    (hash ^ byte as i8 as u32).wrapping_mul(16_777_619)
}

pub fn word_hash(word: &[u8]) -> u32 {
    word.iter().fold(FIRST_HASH, |hash, &byte| add_byte(hash, byte))
}

impl Hashing {
    pub const NONE: Self = Self { min: 0, max: 0, buckets: 0 };

    pub fn has_ngrams(self) -> bool {
        self.max >= self.min.max(1)
    }

    /// Whether both give every word the same rows. fastText may write 0 for a shortest length of 1.
    pub fn is_like(self, other: Self) -> bool {
        (self.min.max(1), self.max, self.buckets) == (other.min.max(1), other.max, other.buckets)
    }

    /// Appends the rows whose mean is a word's vector: its own if it has one, and its n-grams', which follow the words'.
    pub fn rows(self, word: &[u8], id: Option<usize>, words: usize, rows: &mut Vec<u32>) {
        rows.extend(id.map(|id| id as u32));
        if word == END_OF_LINE || !self.has_ngrams() {
            return;
        }
        if word.len() > SHORT_WORD {
            return self.rows_of_marked(&[b"<", word, b">"].concat(), words as u32, rows);
        }
        let mut marked = [b'>'; SHORT_WORD + 2];
        marked[0] = b'<';
        marked[1..=word.len()].copy_from_slice(word);
        self.rows_of_marked(&marked[..word.len() + 2], words as u32, rows);
    }

    fn rows_of_marked(self, marked: &[u8], words: u32, rows: &mut Vec<u32>) {
        let continues = |at: usize| marked.get(at).is_some_and(|byte| byte & 0xc0 == 0x80);
        for start in (0..marked.len()).filter(|&at| !continues(at)) {
            let mut hash = FIRST_HASH;
            let mut characters = 0;
            for (at, &byte) in marked.iter().enumerate().skip(start) {
                hash = add_byte(hash, byte);
                if continues(at + 1) {
                    continue;
                }
                characters += 1;
                let is_mark = characters == 1 && (start == 0 || at + 1 == marked.len());
                if characters >= self.min && !is_mark {
                    rows.push(words + hash % self.buckets);
                }
                if characters == self.max {
                    break;
                }
            }
        }
    }

    /// Appends the rows of each run of 2 to `longest` words, given each word's [`word_hash`].
    pub fn word_ngram_rows(self, hashes: &[u32], longest: usize, words: usize, rows: &mut Vec<u32>) {
        let widened = |hash: u32| hash as i32 as u64;
        for (at, &first) in hashes.iter().enumerate() {
            let mut hash = widened(first);
            for &next in hashes[at + 1..].iter().take(longest - 1) {
                hash = hash.wrapping_mul(WORD_FACTOR).wrapping_add(widened(next));
                rows.push(words as u32 + (hash % u64::from(self.buckets)) as u32);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(200))]
        #[test]
        fn any_bytes_give_the_hashes_of_their_runs_of_characters(
            word in proptest::collection::vec(prop_oneof![Just(b'a'), Just(0xd1), Just(0x8f), any::<u8>()], 0..80),
            min in 0..4u32,
            max in 0..6u32,
        ) {
            let marked = [b"<", &word[..], b">"].concat();
            let characters: Vec<&[u8]> = marked.chunk_by(|_, next| next & 0xc0 == 0x80).collect();
            let mut expected = Vec::new();
            for first in 0..characters.len() {
                let is_mark = |len: usize| len == 1 && (first == 0 || first + 1 == characters.len());
                let lens = (min.max(1) as usize..=max as usize).filter(|&len| !is_mark(len));
                let runs = lens.filter_map(|len| characters.get(first..first + len));
                expected.extend(runs.map(|run| 5 + word_hash(&run.concat()) % 1000));
            }
            let mut rows = Vec::new();
            Hashing { min, max, buckets: 1000 }.rows(&word, None, 5, &mut rows);
            prop_assert_eq!(rows, expected);
        }
    }

    #[test]
    fn n_grams_are_of_characters_and_hash_signed_bytes() {
        let rows = |word: &str, min, max| {
            let mut rows = Vec::new();
            Hashing { min, max, buckets: u32::MAX }.rows(word.as_bytes(), None, 0, &mut rows);
            rows
        };
        // FNV-1a's published value for "a". For "я", d1 8f, the bytes are ffffffd1 and ffffff8f.
        assert_eq!(rows("a", 1, 1), [0xe40c_292c]);
        let signed = ((0x811c_9dc5u32 ^ 0xffff_ffd1).wrapping_mul(0x0100_0193) ^ 0xffff_ff8f).wrapping_mul(0x0100_0193);
        assert_eq!(rows("я", 1, 1), [signed]);
        assert_eq!([rows("where", 3, 6).len(), rows("тайна", 3, 6).len(), rows("</s>", 3, 6).len()], [14, 14, 0]);
    }
}
