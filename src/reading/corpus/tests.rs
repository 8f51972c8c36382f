use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::config::{PhraseScore, Settings};
use crate::reading::text::split;
use crate::testing::{assert_near, with_threads};

fn lines_of(corpus: &Corpus) -> Vec<Vec<Vec<u8>>> {
    let word = |token: &u32| corpus.words.get((token & !LINE_START) as usize).to_vec();
    corpus
        .tokens()
        .chunk_by(|_, next| *next < LINE_START)
        .map(|line| line.iter().filter(|&&token| token != ABSORBED).map(word).collect())
        .collect()
}

fn encode(blocks: &[&[u8]]) -> Result<Corpus> {
    let mut encoder = Encoder::new(&std::env::temp_dir(), Spelling::default())?;
    encoder.add(
        &blocks.iter().map(|&text| text::Piece { text: text.into(), ..text::Piece::default() }).collect::<Vec<_>>(),
    )?;
    let Draft { vocabulary, ids, documents } = encoder.finish(1)?;
    Ok(Corpus {
        words: vocabulary.words.into(),
        counts: vocabulary.counts,
        documents,
        phrases: Vec::new(),
        ids: Ids::Temporary(ids.make_read_only().unwrap()),
    })
}

fn read(text: &str, settings: Settings, threads: usize) -> Corpus {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    with_threads(threads, || {
        Corpus::read_after(
            &Config { corpus: vec![file.path().into()], settings, ..Config::default() },
            None,
            Ranks::ALONE,
        )
    })
    .unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_text_in_any_blocks_gives_its_plain_lines_and_counts(
        text in prop::string::bytes_regex(r"(?-u)(([ab\xff\x00]{1,3}|x{13,17}[yz]|x{60,70}|x{300}[yz])[ \t\x0b\x0c\r\n]{0,3}){0,150} end").unwrap(),
        pieces in 1usize..40,
        threads in 1usize..4,
    ) {
        let words = |line: &[u8]| line.split(|&byte| split::is_space(byte)).filter(|word| (1..=1024).contains(&word.len())).map(<[u8]>::to_vec).collect::<Vec<_>>();
        let expected: Vec<_> = text.split(|byte| b"\r\n".contains(byte)).map(words).filter(|line| !line.is_empty()).collect();
        let parts: Vec<&[u8]> = text.split_inclusive(|&byte| split::is_space(byte)).collect();
        let blocks: Vec<Vec<u8>> = parts.chunks(pieces).map(<[_]>::concat).collect();
        let blocks: Vec<&[u8]> = blocks.iter().map(Vec::as_slice).collect();
        let corpus = with_threads(threads, || encode(&blocks)).unwrap();
        prop_assert_eq!(&lines_of(&corpus), &expected);

        let mut counts = BTreeMap::<&[u8], u64>::new();
        expected.iter().flatten().for_each(|word| *counts.entry(word).or_default() += 1);
        let mut counts: Vec<_> = counts.into_iter().collect();
        counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        prop_assert_eq!(corpus.counts().collect::<Vec<_>>(), counts);
    }
}

#[test]
fn min_count_and_max_vocab_leave_words_out_but_keep_their_line_starts() {
    let corpus = read("c b a\nrare a b c a", Settings { min_count: 2, max_vocab: Some(2), ..Settings::default() }, 1);
    assert_eq!(corpus.counts, [3, 2]);
    assert_eq!(corpus.tokens(), [2 | LINE_START, 1, 0, LEFT_OUT | LINE_START, 0, 1, 2, 0]);
}

#[test]
fn a_line_longer_than_many_blocks_stays_whole() {
    let corpus = read(&(0..700_000).map(|at| format!("w{} ", at % 5000)).collect::<String>(), Settings::default(), 2);
    assert_eq!(corpus.counts, [140; 5000]);
    assert!(lines_of(&corpus) == [(0..700_000).map(|at| format!("w{}", at % 5000).into_bytes()).collect::<Vec<_>>()]);
}

#[test]
fn phrase_scores_follow_their_formulas() {
    // 12 tokens: new 4 times, york 3 times, and together 3 times. The pair across a line end is not one.
    let text = "new york a b\nnew york c new\nd e new york\n";
    for (phrase_score, expected) in
        [(PhraseScore::Word2phrase, (3.0 - 2.0) * 12.0 / (4.0 * 3.0)), (PhraseScore::Npmi, 3f64.ln() / 4f64.ln())]
    {
        let corpus = read(
            text,
            Settings { phrases: 1, phrase_score, phrase_threshold: Some(0.1), min_count: 2, ..Settings::default() },
            2,
        );
        assert_eq!(corpus.counts().collect::<Vec<_>>(), [(&b"new_york"[..], 3)]);
        assert_near(corpus.phrases()[0].score, expected, 1e-12);
    }
}

#[test]
fn phrases_are_joined_from_the_left_in_each_pass_at_any_thread_count() {
    // Long runs of overlapping pairs, in lines that cross the pieces that threads take.
    let (tokens, _) = crate::testing::tokens(6, 600_000, 50_000, 1);
    let text: String = tokens
        .iter()
        .map(|token| format!("{}{}", if *token >= LINE_START { '\n' } else { ' ' }, token & !LINE_START))
        .collect();
    let corpus =
        read(&text, Settings { phrases: 2, phrase_threshold: Some(1.0), min_count: 1, ..Settings::default() }, 3);
    let mut lines: Vec<Vec<String>> =
        text.trim().lines().map(|line| line.split(' ').map(String::from).collect()).collect();
    for pass in 1..=2 {
        let mut pairs = BTreeMap::<[&String; 2], f64>::new();
        let mut counts = BTreeMap::<&String, f64>::new();
        lines.iter().flatten().for_each(|word| *counts.entry(word).or_default() += 1.0);
        lines
            .iter()
            .flat_map(|line| line.windows(2))
            .for_each(|two| *pairs.entry([&two[0], &two[1]]).or_default() += 1.0);
        let total: f64 = counts.values().sum();
        pairs.retain(|[a, b], count| (*count - 1.0) * total / (counts[a] * counts[b]) > 1.0);
        assert_eq!(corpus.phrases().iter().filter(|phrase| phrase.pass == pass).count(), pairs.len());
        let join = |line: &Vec<String>| {
            let (mut words, mut joined) = (line.iter().peekable(), Vec::new());
            while let Some(word) = words.next() {
                joined.push(
                    words
                        .next_if(|next| pairs.contains_key(&[word, next]))
                        .map_or_else(|| word.clone(), |next| format!("{word}_{next}")),
                );
            }
            joined
        };
        lines = lines.iter().map(join).collect();
    }
    assert!(
        lines_of(&corpus).iter().map(|line| line.join(&b' ')).eq(lines.iter().map(|line| line.join(" ").into_bytes()))
    );
    assert_eq!(corpus.counts.iter().sum::<u64>(), lines.iter().flatten().count() as u64);
}
