//! Character n-grams, hashed exactly as fastText hashes them.

/// fastText's name for the end of a line, which has no n-grams.
const END_OF_LINE: &[u8] = b"</s>";

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Hashing {
    pub min: u32,
    pub max: u32,
    pub buckets: u32,
}

impl Hashing {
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
        if word == END_OF_LINE {
            return;
        }
        let marked = [b"<", word, b">"].concat();
        let characters: Vec<&[u8]> = marked.chunk_by(|_, next| next & 0xc0 == 0x80).collect();
        for first in 0..characters.len() {
            // FNV-1a, but on signed bytes.
            let mut hash = 2_166_136_261u32;
            for (len, character) in (1..=self.max).zip(&characters[first..]) {
                hash = character.iter().fold(hash, |hash, &byte| (hash ^ byte as i8 as u32).wrapping_mul(16_777_619));
                let is_mark = len == 1 && (first == 0 || first == characters.len() - 1);
                if len >= self.min && !is_mark {
                    rows.push(words as u32 + hash % self.buckets);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
