//! Input that would be endless work is refused at once.

use std::io::Write;
use std::process::{Output, Stdio};

use crate::queries::COMPASS;
use crate::support::{Desk, assert_failure, with_header_changed};

/// Feeds a command `start`, and then `filler` again and again. Fails if it takes more than `mebibytes`.
#[track_caller]
fn feed(desk: &Desk, line: &str, start: &[u8], filler: &[u8], mebibytes: usize) -> Output {
    let piped = Stdio::piped;
    let mut command = desk.command(line);
    let mut child =
        command.env("RAYON_NUM_THREADS", "2").stdin(piped()).stdout(piped()).stderr(piped()).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    let mebibyte = filler.repeat((1 << 20) / filler.len());
    let was_refused = input.write_all(start).is_err() || (0..mebibytes).any(|_| input.write_all(&mebibyte).is_err());
    drop(input);
    let output = child.wait_with_output().unwrap();
    assert!(was_refused, "{line} took all of {filler:?}");
    output
}

/// A command, its input's start, what follows for ever, the MiB that may be read, and the error.
type Endless<'a> = (&'a str, &'a [u8], &'a [u8], usize, &'a str);

#[test]
fn endless_input_is_judged_by_its_start_or_by_a_stated_limit() {
    let desk = Desk::with_lines(0);
    desk.write("v", COMPASS);
    let matrix = "train --count-matrix - -o m --model svd";
    let banner = b"%%MatrixMarket matrix coordinate real general\n2 2 3\n";
    let cases: [Endless; 14] = [
        ("info -", b"", b"\0", 1, "binary data"),
        ("info -", b"", b"plain prose\n", 8, "not a firth model"),
        ("info -", b"", b"\n", 8, "blank lines"),
        ("info -", b"", b"x", 80, "longer than 64 MiB"),
        ("info -", b"", b"a 1 2\n", 40, "most rows repeat a key"),
        ("info -", b"2 2\n", b"a 1 2\n", 8, "promises 2 vectors, but there are more"),
        ("info -", b"2 2\na \x01\0\0\0\0\0\0\0", b"\0", 4, "key 2 is longer"),
        ("eval v -", b"", b"\0", 1, "binary data"),
        ("eval v -", b"", b"a b 1\n", 70, "larger than an evaluation set may be"),
        (matrix, b"", b"\0", 1, "binary data"),
        (matrix, b"", b"plain prose\n", 8, "is not a count"),
        (matrix, banner, b"1 1 1\n", 12, "promises 3 entries, but there are more"),
        (matrix, banner, b"% a comment\n", 12, "megabytes of comments"),
        ("similar v --batch", b"", b"x", 3, "longer than a query may be"),
    ];
    for (line, start, filler, mebibytes, cause) in cases {
        assert_failure(&feed(&desk, line, start, filler, mebibytes), 1, cause);
    }
}

#[test]
fn a_limit_ends_the_unpacking() {
    let desk = Desk::with_lines(0);
    desk.write("v", COMPASS);
    desk.run("export v -o v.bin --format word2vec-binary");
    let binary = [b"999999999", &desk.read("v.bin")[1..]].concat();
    for start in [COMPASS.as_bytes(), &binary] {
        let packed = |bytes: &[u8]| zstd::encode_all(bytes, 1).unwrap();
        let output = feed(&desk, "vector - north --limit 2", &packed(start), &packed(b"more 1 2\n"), 20);
        assert_eq!(output.stdout, b"0 3\n");
    }
}

#[test]
fn lists_of_extends_cannot_multiply_without_end() {
    let desk = Desk::with_lines(0);
    desk.write("0.toml", "dim = 7\n");
    for level in 1..=40 {
        desk.write(&format!("{level}.toml"), format!("extends = ['{0}.toml', '{0}.toml']\n", level - 1));
    }
    assert_eq!(desk.json("train --config 3.toml --print-config")["dim"], 7);
    desk.fails("train --config 40.toml --print-config", 2, "one config too many");
}

#[test]
fn stored_settings_must_be_within_their_ranges() {
    let desk = Desk::with_lines(100);
    let changes = [(r#"buckets\":100000000"#, r#"buckets\":1"#), (r#"phrases\":0"#, r#"phrases\":999999999"#)];
    desk.write("bad", with_header_changed(desk.train("corpus.txt --buckets 100000000"), &changes));
    desk.fails("vector bad the of", 1, "phrases is 999999999, but must be from 0 to 4");
}

#[test]
fn an_empty_collection_has_no_document_to_be_like() {
    let empty = || firth::Vectors::new([""; 0], 2, Vec::new()).unwrap();
    let collection = firth::Collection::by_vectors(firth::Embedder::centroids(empty()), empty());
    let failure = collection.find(&[firth::Query::Like(b"1")], 3, &firth::Device::Cpu).unwrap_err();
    assert!(failure.to_string().contains("there are none"));
}
