use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn read_bytes(bytes: &[u8]) -> Result<Vec<(Vec<u8>, Vec<f32>)>> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let vectors = Vectors::open(file.path())?;
    Ok(vectors.words().enumerate().map(|(id, word)| (word.to_vec(), vectors.row(id))).collect())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_format_reads_back_exactly_and_survives_any_cut(
        words in prop::collection::btree_set(prop::string::bytes_regex(r"(?-u)[a-c0-9\x80\xa0\xc2]{1,5}").unwrap(), 1..6),
        dim in 1usize..6,
        values in prop::collection::vec(prop::num::f32::NORMAL | prop::num::f32::ZERO, 25),
        cut in 0usize..200,
    ) {
        let values = &values[..words.len() * dim];
        let vectors = Vectors::from_values(words.iter().collect::<Words>(), dim, values.to_vec());
        let expected: Vec<_> = words.into_iter().zip(values.chunks(dim).map(<[f32]>::to_vec)).collect();
        let folder = tempfile::tempdir().unwrap();
        for format in [Format::Word2vecText, Format::Word2vecBinary, Format::Glove] {
            vectors.export(folder.path().join("v"), format).unwrap();
            let bytes = std::fs::read(folder.path().join("v")).unwrap();
            prop_assert_eq!(&read_bytes(&bytes).unwrap(), &expected);
            prop_assert!(read_bytes(&bytes[..cut.min(bytes.len())]).map_or(true, |rows| rows.len() <= expected.len()));
        }
    }
}

#[test]
fn text_as_other_tools_save_it() {
    let expected = vec![(b"a".to_vec(), vec![1.0, 2.0]), (b"7".to_vec(), vec![3.0, 0.4])];
    for text in [
        "2 2\ra 1 2\r7 3 0.4\r",
        "\u{feff}2 2\r\na 1 2 \r\n\r\n7 3 4e-1 \r\n",
        "a\t1\t2\n7\t3\t.4",
        "3 2\na 1 2\na 9 9\n7 3 0.4\n",
    ] {
        assert_eq!(read_bytes(text.as_bytes()).unwrap(), expected, "{text:?}");
    }
}

#[test]
fn broken_files_are_refused_with_the_cause() {
    let cases: [(&[u8], &str); 7] = [
        (b"", "no vectors"),
        (b"just some prose\n", "not a firth model"),
        (b"a 1 2\nb 1\n", "line 2: \"b\" has 1 values"),
        (b"a 1 2\nb 1 2 3\n", "line 2: \"b\" has 3 values"),
        (b"a 1 nan\n", "must be finite"),
        (b"900000000000 2\na 1 2\n", "promises 900000000000 vectors, but there are 1"),
        (b"900000000000 99999999999\na \x01\x02\x03", "truncated"),
    ];
    for (bytes, cause) in cases {
        let message = read_bytes(bytes).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}
