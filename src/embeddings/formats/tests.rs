use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::basics::words::Words;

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

            // A cut file is refused, unless it is a whole file by its own lights. Only its last row can then be short.
            let header_len = if format == Format::Glove { 0 } else { 4 };
            if let Ok(rows) = read_bytes(&bytes[..(header_len + cut).min(bytes.len())]) {
                let last = rows.len() - 1;
                prop_assert_eq!(&rows[..last], &expected[..last]);
                prop_assert_eq!(&rows[last].0, &expected[last].0);
                prop_assert!(format == Format::Glove || rows.len() == expected.len());
                prop_assert!(format != Format::Word2vecBinary || rows == expected);
            }
        }
    }
}

#[test]
fn text_as_other_tools_save_it() {
    let expected = vec![(b"a".to_vec(), vec![1.0, 2.0]), (b"7".to_vec(), vec![3.0, 0.4])];
    for text in [
        "2 2\ra 1 2\r7 3 0.4\r",
        "\u{feff}2 2\r\na 1 2 \r\n\r\n7 3 4e-1 \r\n",
        "a 1,0 2,0\n7 3,0 0,4\n",
        "2 2\na\t1\t2,0\n7\t3\t4,0e-1\n",
        " a 1 2\n 7 3 0.4\n",
        "a\t1\t2\n7\t3\t.4",
        "3 2\na 1 2\na 9 9\n7 3 0.4\n",
    ] {
        assert_eq!(read_bytes(text.as_bytes()).unwrap(), expected, "{text:?}");
    }
}

#[test]
fn broken_files_are_refused_with_the_cause() {
    let cases: [(&[u8], &str); 12] = [
        (b"\x80\x04\x95\x10\x00", "Python pickle, such as a gensim .model"),
        (b"PAR1\x15\x04\x15", "Parquet file"),
        (b"word 9:0.022 17:0.5\n", "rows are sparse"),
        (b"2 300\nword 9:0.022\n", "line 2: its rows are sparse"),
        (b"cat 1,0\ndog 0,1\n", "may be two values, or one with a decimal comma"),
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

#[test]
fn a_key_may_be_empty_or_a_space() {
    let row = |key: &str, values: [f32; 2]| (key.as_bytes().to_vec(), values.to_vec());
    let expected = vec![row(" ", [0.0, 1.0]), row("a", [1.0, 2.0]), row("", [3.0, 4.0])];
    for header in ["", "3 2\n"] {
        assert_eq!(read_bytes(format!("{header}  0 1\na 1 2\n 3 4\n").as_bytes()).unwrap(), expected);
    }
}

#[test]
fn rows_and_line_numbers_carry_across_blocks() {
    let mut text: String = (0..700_000).map(|row| format!("word{row} {row} 1.5\r\n")).collect();
    let rows = read_bytes(text.as_bytes()).unwrap();
    assert!(rows.len() == 700_000 && rows.iter().enumerate().all(|(row, (_, values))| values == &[row as f32, 1.5]));
    text += "last 1\n";
    assert!(read_bytes(text.as_bytes()).unwrap_err().to_string().contains("line 700001"));
}

#[test]
fn a_fasttext_model_from_before_the_magic_number() {
    // Dim 2, with the word "a" and one bucket for n-grams of length 3, which "a" has one of.
    let settings: [u32; 12] = [2, 5, 5, 1, 5, 1, 2, 2, 1, 3, 3, 100];
    let bytes = [
        bytemuck::bytes_of(&settings),
        &1e-4f64.to_le_bytes(),
        bytemuck::bytes_of(&[1u32, 1, 0]),
        &9u64.to_le_bytes(),
        b"a\0",
        &9u64.to_le_bytes(),
        &[0],
        bytemuck::bytes_of(&[2u64, 2]),
        bytemuck::bytes_of(&[1.0f32, 2.0, 3.0, 6.0]),
    ]
    .concat();
    for bytes in [zstd::encode_all(&bytes[..], 1).unwrap(), bytes.clone()] {
        assert_eq!(read_bytes(&bytes).unwrap(), [(b"a".to_vec(), vec![2.0, 4.0])]);
    }
    assert!(read_bytes(&bytes[..bytes.len() - 1]).unwrap_err().to_string().contains("truncated"));
}
