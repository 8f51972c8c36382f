use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use crate::support::{Desk, QUICK};

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

type Compressor = fn(&[u8]) -> Vec<u8>;

fn compressors() -> [Compressor; 4] {
    fn all(mut reader: impl std::io::Read) -> Vec<u8> {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).unwrap();
        bytes
    }
    [
        |bytes| all(flate2::read::GzEncoder::new(bytes, Default::default())),
        |bytes| all(bzip2::read::BzEncoder::new(bytes, Default::default())),
        |bytes| all(liblzma::read::XzEncoder::new(bytes, 1)),
        |bytes| zstd::encode_all(bytes, 1).unwrap(),
    ]
}

#[test]
fn text_as_people_save_it_gives_the_clean_file_s_model() {
    let desk = Desk::with_lines(300);
    let text = desk.text("corpus.txt").replace("tokyo", "tökyö");
    desk.write("corpus.txt", &text);
    // A model says how its corpus was read, so only its tensors are compared.
    let tensors = |arguments: &str| {
        let bytes = desk.train(arguments);
        let file = safetensors::SafeTensors::deserialize(&bytes).unwrap();
        ["words", "counts", "target", "context"].map(|name| file.tensor(name).unwrap().data().to_vec())
    };
    let clean = tensors("corpus.txt");
    let marked = format!("\u{feff}{text}");
    let records = |record: fn(&str) -> serde_json::Value| {
        text.lines().map(|line| format!("{}\r\n\n", record(line))).collect::<String>().into_bytes()
    };
    let variants = [
        (marked.replace('\n', "\r\n").into_bytes(), ""),
        (text.replace('\n', "\r").into_bytes(), ""),
        (text.replace(' ', " \t").replace('\n', " \n\n").trim_end().into(), ""),
        (utf16(&marked, u16::to_le_bytes), ""),
        (utf16(&marked, u16::to_be_bytes), "--encoding latin1"),
        (utf16(&text, u16::to_le_bytes), "--encoding utf_16_le"),
        (text.chars().map(|c| c as u8).collect(), "--encoding windows-1252"),
        (compressors()[0](&utf16(&marked, u16::to_le_bytes)), ""),
        (records(|line| json!({ "id": 1, "text": line })), "--json-field text"),
        (records(|line| json!({ "a": { "b": line.split(' ').collect::<Vec<_>>() } })), "--json-field a.b"),
    ];
    for (at, (bytes, arguments)) in variants.into_iter().enumerate() {
        desk.write("variant", bytes);
        assert!(tensors(&format!("variant {arguments}")) == clean, "variant {at}");
    }
}

#[test]
fn compressed_files_are_read_through_all_members_and_refused_when_cut() {
    let desk = Desk::with_lines(300);
    let (clean, text) = (desk.train("corpus.txt"), desk.read("corpus.txt"));
    for compress in compressors() {
        let members = [compress(&text[..1001]), compress(&text[1001..])].concat();
        desk.write("packed", &members);
        assert!(desk.train("packed") == clean);
        desk.write("packed", &members[..members.len() - 30]);
        desk.fails("vocab packed", 1, "cannot read packed");
    }
}

#[test]
fn files_folders_and_standard_input_are_one_corpus_in_order() {
    let desk = Desk::with_lines(300);
    let (clean, text) = (desk.train("corpus.txt"), desk.text("corpus.txt"));
    let lines: Vec<&str> = text.lines().collect();
    for (name, part) in ["d/a/z", "d/b", "d/c"].into_iter().zip(lines.chunks(100)) {
        desk.write(name, part.join("\n"));
    }
    desk.write("d/.hidden", "noise noise\n".repeat(9));
    assert!(desk.train("d") == clean && desk.train("d/a d/b d/c") == clean);
    desk.fails("train d -o d/a/model", 2, "inside the corpus folder");

    let mut child = desk
        .command(&format!("train - -q -o piped --reproducible {QUICK}"))
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(&compressors()[3](text.as_bytes())).unwrap();
    assert!(child.wait().unwrap().success() && desk.read("piped") == clean);
}

#[test]
fn what_is_not_plain_text_is_reported() {
    let desk = Desk::with_lines(0);
    desk.write("latin", b"caf\xe9 au lait\n".repeat(7));
    desk.fails("vocab latin", 1, "--encoding windows-1252");
    let warning = desk.run("vocab latin --encoding utf-8 --top 1").1;
    assert!(warning.contains("7 byte sequences are not valid utf-8") && warning.contains("--encoding"), "{warning}");
    desk.write("long", format!("a {} b\n", "x".repeat(1025)).repeat(5));
    assert!(desk.run("vocab long").1.contains("skipped 5 tokens longer than 1024 bytes"));
    desk.write("binary", (0..4000).map(|at| (at * 7) as u8).collect::<Vec<_>>());
    desk.fails("vocab binary", 1, "binary data");
    desk.write("records", "{\"text\": \"a b\"}\n{\"body\": \"a b\"}\n");
    desk.fails("vocab records --json-field text", 1, "line 2: there is no field \"text\"");
    desk.fails("vocab records --min-count 1", 1, "--json-field");
}

#[test]
fn prose_is_split_into_words_and_queries_are_spelt_the_same_way() {
    let desk = Desk::with_lines(0);
    desk.write("prose", "“Café,” she said. Don't—CAFE\u{301}!\n".repeat(5));
    assert_eq!(desk.run("vocab prose --tokenizer words --lowercase").0, "café\t10\ndon't\t5\nsaid\t5\nshe\t5\n");
    desk.train("prose --tokenizer words --lowercase --sample 0");
    assert_eq!(desk.run("similar model.firth CAFE\u{301}?").0, desk.run("similar model.firth café").0);
}

#[test]
fn a_saved_vocabulary_is_reused_however_it_was_edited() {
    let desk = Desk::new();
    let fewer = desk.train("corpus.txt --max-vocab 50");
    let expected = desk.run("similar model.firth the").0;
    desk.run("vocab corpus.txt --max-vocab 50 -o words");
    let saved = desk.text("words");
    let bare: String = saved.lines().map(|line| format!("{}\n", line.split('\t').next().unwrap())).collect();
    for list in
        [saved.clone(), format!("\u{feff}word,count\r\n{}", saved.replace('\t', ",").replace('\n', "\r\n")), bare]
    {
        desk.write("words", list);
        assert!(desk.train("corpus.txt --vocab words") != fewer, "the settings differ");
        assert_eq!(desk.run("similar model.firth the").0, expected);
    }
}

#[test]
fn a_cache_is_reused_until_it_is_stale_or_damaged() {
    let desk = Desk::new();
    let clean = desk.train("corpus.txt --min-count 9");
    let log =
        |arguments: &str| desk.run(&format!("train corpus.txt -o m {QUICK} --reproducible --cache ids {arguments}")).1;
    assert!(!log("").contains("using the tokenised corpus"));
    assert!(log("--min-count 9").contains("using the tokenised corpus") && desk.read("m") == clean);
    assert!(log("--lowercase").contains("stale"));
    desk.write("corpus.txt", desk.text("corpus.txt") + "one more line\n");
    assert!(log("--lowercase").contains("stale"));
    let mut damaged = desk.read("ids");
    damaged[20_000] ^= 1;
    desk.write("ids", damaged);
    assert!(log("--lowercase").contains("checksum"));
    desk.fails("train corpus.txt -o m --cache model.firth", 1, "not a firth cache");
}

#[test]
fn phrases_are_a_command_and_a_setting() {
    let desk = Desk::new();
    desk.write("corpus.txt", desk.text("corpus.txt").replace("tokyo", "new york city"));
    assert_eq!(
        desk.json("phrases corpus.txt --phrase-score npmi --phrase-threshold 0.9 --passes 2 -o joined")
            .as_array()
            .unwrap()
            .len(),
        3
    );
    assert_eq!(desk.text("joined"), desk.text("corpus.txt").replace("new york city", "new_york_city"));
    desk.train("corpus.txt --phrases 2 --phrase-score npmi --phrase-threshold 0.9");
    let vectors = firth::Vectors::open(desk.path("model.firth")).unwrap();
    assert_eq!(vectors.vector("new york city").unwrap(), vectors.vector("new_york_city").unwrap());
}
