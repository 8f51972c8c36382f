//! Which script a character is of.

/// Of the scripts that put no spaces between words: Thai and Lao, Burmese, Khmer, kana and Han.
pub fn is_unspaced(character: char) -> bool {
    matches!(u32::from(character), 0xe00..0xf00 | 0x1000..0x10a0 | 0x1780..0x1800 | 0x3040..0x3100 | 0xff66..0xffa0)
        || is_han(character)
}

pub fn is_han(character: char) -> bool {
    matches!(u32::from(character), 0x3400..0xa000 | 0xf900..0xfb00 | 0x20000..0x32400)
}
