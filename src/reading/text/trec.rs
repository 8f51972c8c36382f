//! The documents and the topics of TREC's collections.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::markup;

fn compiled(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is fixed")
}

pub fn has_documents(start: &[u8]) -> bool {
    static START: LazyLock<Regex> = LazyLock::new(|| compiled(r"(?i-u)\A\s*(?:<[^<>]*>\s*){0,3}<doc>\s*<docno>"));
    START.is_match(start)
}

/// Any id that a line of a collection has, and its text without tags.
pub fn parts_of(line: &[u8]) -> (&[u8], Vec<u8>) {
    static ID: LazyLock<Regex> = LazyLock::new(|| compiled(r"(?i-u)<docno>([^<]*)</docno>"));
    let id = ID.captures(line).and_then(|found| found.get(1)).map_or(&[][..], |id| id.as_bytes().trim_ascii());
    (id, markup::strip(&ID.replace(line, b" ")))
}

/// Each topic's number and title.
pub fn topics(text: &[u8]) -> Vec<(&[u8], &[u8])> {
    static TOPIC: LazyLock<Regex> =
        LazyLock::new(|| compiled(r"(?is-u)<num>\s*(?:Number:\s*)?([^\s<]+).*?<title>\s*(?:Topic:)?([^<]*)"));
    TOPIC.captures_iter(text).map(|found| found.extract().1).map(|[number, title]| (number, title)).collect()
}
