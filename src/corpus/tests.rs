use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::testing::with_threads;

fn lines_of(corpus: &Corpus) -> Vec<Vec<Vec<u8>>> {
    let word = |token: &u32| corpus.vocabulary.words.get((token & !LINE_START) as usize).to_vec();
    corpus.tokens().chunk_by(|_, next| *next < LINE_START).map(|line| line.iter().map(word).collect()).collect()
}

fn encode(blocks: &[&[u8]], settings: &Settings) -> Result<Corpus> {
    let mut encoder = Encoder::new(&std::env::temp_dir())?;
    encoder.add(blocks)?;
    encoder.finish(settings)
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
        let corpus = with_threads(threads, || encode(&blocks, &Settings { min_count: 1, ..Settings::default() })).unwrap();
        prop_assert_eq!(&lines_of(&corpus), &expected);

        let mut counts = BTreeMap::<&[u8], u64>::new();
        expected.iter().flatten().for_each(|word| *counts.entry(word).or_default() += 1);
        let mut counts: Vec<_> = counts.into_iter().collect();
        counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        prop_assert_eq!(corpus.vocabulary.words.iter().zip(corpus.vocabulary.counts).collect::<Vec<_>>(), counts);
    }
}

#[test]
fn min_count_and_max_vocab_leave_words_out_but_keep_their_line_starts() {
    let corpus = encode(&[b"c b a\nrare a b c a"], &Settings { min_count: 2, max_vocab: Some(2), ..Settings::default() }).unwrap();
    assert_eq!(corpus.tokens(), [LEFT_OUT | LINE_START, 1, 0, LEFT_OUT | LINE_START, 0, 1, LEFT_OUT, 0]);
}

#[test]
fn a_line_longer_than_many_blocks_stays_whole() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, (0..700_000).map(|at| format!("w{} ", at % 5000)).collect::<String>()).unwrap();
    let corpus = with_threads(2, || Corpus::read(&Config { corpus: vec![file.path().into()], ..Config::default() })).unwrap();
    assert_eq!(corpus.vocabulary.counts, [140; 5000]);
    assert!(lines_of(&corpus) == [(0..700_000).map(|at| format!("w{}", at % 5000).into_bytes()).collect::<Vec<_>>()]);
}
