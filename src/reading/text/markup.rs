//! Leaving out tags and wiki templates. Each must lie within one line.

use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};

fn compiled(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is fixed")
}

/// WikiExtractor's lines, or several closing tags. A lone `<unk>` or `</s>` is a token.
pub fn is_seen(start: &[u8]) -> bool {
    static CLOSING: LazyLock<Regex> = LazyLock::new(|| compiled(r"(?-u)</(?:[pabi]|[a-zA-Z]\w+)>"));
    static UNCLOSED: LazyLock<Regex> = LazyLock::new(|| compiled(r"(?i-u)<(?:br|p|hr|img|li)[ />]"));
    static ANY: LazyLock<Regex> = LazyLock::new(|| compiled(r"(?-u)</?[a-zA-Z]"));
    let [closing, unclosed, any] = [&CLOSING, &UNCLOSED, &ANY].map(|pattern| pattern.find_iter(start).count());
    // In code, much else stands between such brackets.
    let are_most_tags = 4 * (2 * closing + unclosed) > 3 * any;
    start.trim_ascii_start().starts_with(b"<doc ") || closing + unclosed >= 3 && are_most_tags
}

pub fn strip(text: &[u8]) -> Vec<u8> {
    static ENTITY: LazyLock<Regex> = LazyLock::new(|| compiled(r"(?-u)&(#?\w{1,8});"));
    static LINK: LazyLock<Regex> = LazyLock::new(|| compiled(r"(?-u)\[\[(?:[^\[\]\n]*\|)?([^\[\]|\n]*)\]\]"));
    static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
        let hidden = r"<!--.*?-->|(?i:<script\b.*?</script>|<style\b.*?</style>)";
        compiled(
            &[r"(?-u)", hidden, r"|</?[A-Za-z][\w:.-]*(?:[ \t][^<>\n]*)?/?>|<[?!][^<>\n]*>|\{\{[^{}\n]*\}\}"].concat(),
        )
    });
    // Entities come first, since dumps escape their own tags.
    let decoded = ENTITY.replace_all(text, |found: &Captures| match entity(&String::from_utf8_lossy(&found[1])) {
        Some(character) => character.to_string().into_bytes(),
        None => found[0].to_vec(),
    });
    MARKUP.replace_all(&LINK.replace_all(&decoded, b"$1"), b" ").into_owned()
}

/// Those of XML, numbered ones, and HTML's commonest punctuation.
fn entity(name: &str) -> Option<char> {
    let character = match name {
        "amp" => '&',
        "lt" => '<',
        "gt" => '>',
        "quot" | "ldquo" | "rdquo" => '"',
        "apos" | "lsquo" | "rsquo" => '\'',
        "ndash" | "mdash" => '–',
        "hellip" => '…',
        "nbsp" => ' ',
        _ => {
            let digits = name.strip_prefix('#')?;
            let hexadecimal = digits.strip_prefix(['x', 'X']).map(|digits| u32::from_str_radix(digits, 16));
            char::from_u32(hexadecimal.unwrap_or_else(|| digits.parse()).ok()?)?
        }
    };
    Some(if character.is_control() || character.is_whitespace() { ' ' } else { character })
}
