//! Sentence pairs, for static vectors.

use firth::{Benchmark, Protocol, Vectors};
use serde_json::json;

use crate::support::{Desk, assert_close, numbers};

const VECTORS: &str = "4 2\nthe 0 9\na 0 -1\ncat 1 0\ndog -1 0\n";
const PAIRS: [(&str, &str, &str); 4] = [
    ("The cat, the cat.", "A cat is here; yes", "4.5"),
    ("\"Cat\" is the word", "The dog, the dog!", "1"),
    ("A dog is here", "A dog is there", "5"),
    ("Nothing known here", "#1 is a cat", "2"),
];

/// A line from its number, two sentences and their rating.
type Layout<'a> = &'a dyn Fn(usize, &str, &str, &str) -> String;

#[test]
fn every_layout_of_sentence_pairs_reads_alike() {
    let desk = Desk::with_lines(0);
    let quoted = |text: &str| format!("\"{}\"", text.replace('"', "\"\""));
    let layouts: [(&str, Layout); 6] = [
        ("", &|_, a, b, rating| format!("{},{},{rating}\n", quoted(a), quoted(b))),
        ("\u{feff}STS\r\n\r\nSentence 1;Sentence 2;Score\r\n", &|_, a, b, rating| {
            format!("{};{};{}\r\n", quoted(a), quoted(b), rating.replace('.', ","))
        }),
        ("", &|at, a, b, rating| format!("main-captions\tMSRvid\t2012\t000{at}\t{rating}\t{a}\t{b}\n")),
        ("", &|_, a, b, rating| format!("{rating}\t{}\t{}\n", quoted(a), quoted(b))),
        ("pair_ID\tA\tB\tlength\trelatedness_score\tlabel\n", &|at, a, b, rating| {
            format!("{at}\t{a}\t{b}\t7\t{rating}\tNEUTRAL\n")
        }),
        ("# a comment\n", &|_, a, b, rating| format!("{a}\t{b}\t{rating}\n\n")),
    ];
    let read = || format!("{:?}", Benchmark::open(desk.path("set")).unwrap());
    for (header, line) in layouts {
        let lines = PAIRS.iter().enumerate().map(|(at, (a, b, rating))| line(at, a, b, rating));
        desk.write("set", header.to_owned() + &lines.collect::<String>());
        let expected = format!("{:?}", PAIRS.map(|(a, b, rating)| ([a, b], rating.parse::<f64>().unwrap())));
        assert!(read().contains(&expected), "{}", desk.text("set"));
    }
    desk.write("set", "\"a line\nbreak, here\",d e f,1\na b c,d e f,2\n");
    assert!(read().contains(r#"["a line\nbreak, here", "d e f"]"#));
}

#[test]
fn sentences_are_scored_by_plain_and_by_weighted_means() {
    let desk = Desk::with_lines(0);
    desk.write("v.vec", VECTORS);
    desk.write("set", PAIRS.map(|(a, b, rating)| format!("{a}\t{b}\t{rating}\n")).concat());
    let set = Benchmark::open(desk.path("set")).unwrap();
    let scored = set.evaluate(&Vectors::open(desk.path("v.vec")).unwrap(), &Protocol::default());
    assert_eq!((scored.used, scored.total, &scored.alternatives[0].name[..]), (3, 4, "weighted mean"));
    assert_close(&[scored.score.unwrap()], &[0.5], 1e-9);

    // Without counts, Zipf's law gives the first and third of four words 12/25 and 4/25 of a corpus.
    desk.write("text", "the cat");
    let weighted = numbers(&desk.json("infer v.vec text --mean weighted")[0]["vector"]);
    assert_close(&weighted, &[0.001 / 0.161 / 2.0, 9.0 * 0.001 / 0.481 / 2.0], 1e-7);
    assert_eq!(desk.json("eval v.vec set")[0]["kind"], json!("sentences"));
}

#[test]
fn a_set_without_ratings_or_with_a_broken_line_is_refused() {
    let desk = Desk::with_lines(0);
    desk.write("v.vec", VECTORS);
    desk.write("set", (1..9).map(|at| format!("{at}\tthe first one\tthe second one\n")).collect::<String>());
    desk.fails("eval v.vec set", 1, "there is no rating");
    desk.write("set", "a b c\td e f\t1\na b c\td e f\t3\na b c\td e f\tnone\n");
    desk.fails("eval v.vec set", 1, "line 3: expected two sentences side by side, and a rating");
}
