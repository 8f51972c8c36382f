//! What lies between a file and a result: how records are read, and how tables are written.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::json;

use crate::support::{Desk, assert_failure, column};

const CLASSIFIER: &str = "--model classifier --dim 8 --epochs 20 --buckets 999 --device cpu --reproducible";

/// A text and its label, in turn.
fn labelled(line: impl Fn(usize, &str, &str) -> String) -> String {
    let both = [("green tea, hot", "drink"), ("rye bread", "food")];
    (0..40).map(|at| line(at, both[at % 2].0, both[at % 2].1) + "\n").collect()
}

fn csv() -> String {
    "id,text,topic\n".to_owned() + &labelled(|at, text, label| format!("{at},\"{text}\",{label}"))
}

fn json_lines() -> String {
    labelled(|at, text, label| json!({ "id": at, "text": text, "topic": label }).to_string())
}

/// With the classifier `m`, trained on a CSV file.
fn trained() -> Desk {
    let desk = Desk::with_lines(0);
    desk.write("t.csv", csv());
    desk.run(&format!("train t.csv -o m --column text --label topic {CLASSIFIER}"));
    desk
}

/// The labels that a classifier learns from two texts with these cells.
fn labels_of(cells: [&str; 2], flags: &str) -> Result<Vec<String>, String> {
    let desk = Desk::with_lines(0);
    desk.write("t", format!("text\ttags\ntea\t{}\nrye\t{}\nmilk\tother\n", cells[0], cells[1]));
    let done = desk.command(&format!("train t -o m --column text --label tags {CLASSIFIER} {flags}")).output().unwrap();
    if !done.status.success() {
        return Err(String::from_utf8(done.stderr).unwrap());
    }
    let classifier = firth::Classifier::open(desk.path("m")).unwrap();
    let mut labels: Vec<String> = classifier.labels().map(|label| String::from_utf8_lossy(label).into()).collect();
    labels.retain(|label| label != "other");
    labels.sort();
    Ok(labels)
}

#[test]
fn a_model_reads_new_data_as_it_read_its_corpus_whatever_it_is_called() {
    let desk = trained();
    let expected = desk.run("classify m t.csv").0;
    assert!(expected.lines().count() == 40 && expected.starts_with("1\tdrink"));
    for content in [csv(), json_lines()] {
        desk.write("new.txt", &content);
        assert_eq!(desk.run("classify m new.txt").0, expected);
        assert_eq!(desk.pipe("classify m -", &content).stdout, expected.as_bytes());
        assert_eq!(desk.json("eval m new.txt")[0]["score"], 1.0);
        assert_eq!(desk.json("train new.txt -o next --start-from m --device cpu")["labels"], 2);
    }
    desk.write("plain.csv", labelled(|_, text, _| text.into()));
    desk.fails("classify m plain.csv", 1, "--lines");
    assert_eq!(desk.run("classify m plain.csv --lines").0, expected);
    desk.write("other", csv().replacen("text", "body", 1));
    assert_eq!(desk.run("classify m other --column body").0, expected);
}

#[test]
fn the_parts_of_a_folder_are_read_in_the_dialect_of_the_training() {
    let desk = Desk::with_lines(0);
    let table = "said;topic\n".to_owned() + &labelled(|_, text, label| format!("{text};{label}"));
    ["parts/a.csv", "parts/b.csv"].iter().for_each(|name| desk.write(name, &table));
    desk.run(&format!("train parts -o m --column 1 --label 2 --header yes --separator ; {CLASSIFIER}"));
    let found = desk.json("classify m parts");
    assert_eq!(found.as_array().unwrap().len(), 80);
    assert_eq!((&found[40]["id"], &found[40]["labels"][0]["label"]), (&json!("b.csv:1"), &json!("drink")));
}

#[test]
fn a_continued_model_of_items_or_nodes_reads_events_or_edges() {
    let desk = Desk::with_lines(0);
    desk.write("events", crate::items::events());
    desk.write("edges", crate::graphs::edges());
    for (file, flags) in [("events", "--column item --group-by user"), ("edges", "--graph")] {
        let first = desk.json(&format!("train {file} -o m {flags} --dim 8 --device cpu"));
        let next = desk.json(&format!("train {file} -o next --start-from m --device cpu"));
        assert_eq!([&next["vocabulary"], &next["corpus_words"]], [&first["vocabulary"], &first["corpus_words"]]);
    }
}

#[test]
fn what_is_no_plain_text_is_refused_with_its_flag_but_not_by_the_drop_in_commands() {
    let desk = Desk::with_lines(0);
    for (content, flag) in [
        (json_lines(), "--json-field"),
        (format!("[{}]", json_lines().trim().replace('\n', ",")), "--json-field"),
        (csv(), "--column"),
        (csv().replace("id,text,topic\n", ""), "--column"),
        (labelled(|at, text, _| format!("{at}\t{text} and some more of it")), "--column"),
        (format!("sep=,\n{}", csv()), "--column"),
        (labelled(|at, _, _| format!("{at},A title,{}and its text", if at % 9 == 0 { " " } else { "" })), "--column"),
        (labelled(|_, _, label| format!("[\"{label}\", \"my\"]")), "--json-field"),
        (labelled(|at, _, _| format!("{at} {}", at + 1)), "--graph"),
        (labelled(|at, _, _| format!("{at} {} {{'weight': 3}}", at + 1)), "--graph"),
        (labelled(|at, _, _| format!("u{at} u{} 0.5", at + 1)), "--graph"),
        (labelled(|_, text, label| format!("__label__{label} {text}")), "--model classifier"),
        (labelled(|_, text, label| format!("{text}\t__label__{label}")), "--model classifier"),
    ] {
        desk.write("t", &content);
        desk.fails("train t -o m", 1, flag);
        assert_failure(&desk.pipe("train - -o m --model pv-dm", &content), 1, "--lines");
        desk.run("train t -o m --lines --min-count 1 --sample 0 --device cpu");
        desk.run("word2vec -train t -output v -min-count 1 -sample 0 -device cpu");
    }
    for prose in [
        "Well, well, said she.",
        "\tAn indented line; it goes on",
        "[1] A note on {\"this\"}",
        "1,000 or more, he said",
    ] {
        desk.write("t", labelled(|at, _, _| format!("{prose}{}", ", and on".repeat(at % 3))));
        desk.run("vocab t");
    }
    for line in [
        "12:00:00,123 INFO worker started",
        "床前明月光,疑是地上霜。",
        "ALICE:\tHow are you?",
        "Smith, Ann",
        "std::cout << x;",
    ] {
        desk.write("t", labelled(|_, _, _| line.into()));
        desk.run("vocab t");
    }
    desk.write("t", "{\"a\": 1}\n".to_owned() + &labelled(|_, _, _| "and then some prose".into()));
    desk.run("vocab t");
}

#[test]
fn another_encoding_is_refused_and_a_few_stray_bytes_are_counted() {
    let desk = trained();
    let latin = b"un caf\xe9 cr\xe8me bien chaud\n".repeat(30);
    desk.write("latin", &latin);
    desk.write("table", [b"text\n", &latin[..]].concat());
    desk.write(
        "quotes",
        [&b"so he said that it was all a long time ago\n".repeat(20)[..], b"it\x92s\n"].concat().repeat(50),
    );
    for line in
        ["vocab latin", "vocab quotes", "search latin --query un", "vocab table --column text", "classify m table"]
    {
        desk.fails(line, 1, "--encoding windows-1252");
    }
    assert!(desk.run("vocab latin --encoding windows-1252").0.contains("café"));
    assert!(desk.run("vocab latin --encoding utf-8 -o v.txt").1.contains("60 byte sequences"));
    desk.run("word2vec -train latin -output v -sample 0 -device cpu");
    desk.write("stray", ["un café crème\n".repeat(30).as_bytes(), b"\xff\xfe \xe9 \xe9 \xe9\n"].concat());
    assert!(desk.run("vocab stray").1.contains("5 byte sequences"));
    desk.write("unused", [&b"text,note\n"[..], &b"tea,caf\xe9\n".repeat(30)].concat());
    assert!(!desk.run("vocab unused --column text").1.contains("warning"));

    desk.run(&format!("train t.csv -o latin.firth --column text --label topic --encoding cp1252 {CLASSIFIER}"));
    desk.run("classify latin.firth table");
    desk.write("table", "text\nun café\n");
    desk.fails("classify latin.firth table", 1, "valid UTF-8");
    desk.run("classify latin.firth table --encoding utf-8");
}

#[test]
fn labels_that_are_surely_one_become_one_and_others_are_shown() {
    for (cells, flags, expected) in [
        (["0", "0.0"], "", &["0"][..]),
        (["1.0", "1.5"], "", &["1.0", "1.5"]),
        (["a,", "a"], "", &["a"]),
        (["a,", "a"], "--twin-labels keep", &["a", "a,"]),
        (["['a', 'b']", "[\"b\", \"it's\"]"], "", &["a", "b", "it's"]),
        (["['a' 'b']", "[]"], "--label-separator ,", &["a", "b"]),
        (["[1, 2]", "(1)"], "", &["(1)", "1", "2"]),
        (["BILLING", "billing"], "--twin-labels merge", &["BILLING"]),
        (["BILLING", "billing"], "--twin-labels keep", &["BILLING", "billing"]),
        (["NA", "EU"], "--missing none", &["EU", "NA"]),
        (["NA", "EU"], "--missing NA", &["EU"]),
    ] {
        assert_eq!(labels_of(cells, flags).unwrap(), expected, "{cells:?}");
    }
    for (cells, parts) in [
        (["BILLING", "billing"], ["\"BILLING\" and \"billing\"", "--twin-labels merge"]),
        (["NA", "EU"], ["--missing none", "--missing 'NA'"]),
        (["a|other", "a"], ["\"a|other\"", "--label-separator '|'"]),
    ] {
        let error = labels_of(cells, "").unwrap_err();
        assert!(parts.iter().all(|part| error.contains(part)), "{error}");
    }
    let desk = trained();
    desk.write("test", csv().replace("drink", "Drink").replace("food", "\"food,\""));
    assert_eq!(desk.json("eval m test")[0]["used"], 40);
}

#[test]
fn an_id_that_was_saved_as_a_float_is_the_same_id() {
    let desk = Desk::with_lines(0);
    let table = |steps: std::ops::Range<usize>, end: &str| {
        let rows = (0..60)
            .flat_map(|user| steps.clone().map(move |at| format!("{user}{end},{}{end}\n", 100 + (user + at) % 12)));
        "user,item\n".to_owned() + &rows.collect::<String>()
    };
    for (name, steps) in [("past", 0..4), ("later", 4..5)] {
        desk.write(name, table(steps.clone(), ""));
        desk.write(&format!("{name}.floats"), table(steps, ".0"));
    }
    desk.run("train past -o m --column item --group-by user --dim 8 --device cpu");
    let score =
        |past: &str, later: &str| desk.json(&format!("eval m {past} --future {later} --top 4"))[0]["score"].clone();
    assert!(score("past", "later").as_f64().unwrap() > 0.3);
    assert_eq!(
        [score("past", "later.floats"), score("past.floats", "later")],
        [score("past", "later"), score("past", "later")]
    );
    assert_eq!(column(&desk.json("recommend m past.floats"), "item"), column(&desk.json("recommend m past"), "item"));
    desk.write("other", "user,item\n1,sku109\n");
    desk.fails("eval m past --future other", 1, "no item of other");
}

#[test]
fn json_is_read_as_python_writes_it() {
    let desk = trained();
    let lines = r#"{"score": NaN, "text": "rye bread NaN", "id": 123456789012345678901234, "far": [-Infinity, 1e999]}
        {"text": "green tea \ud83d", "id": 7.0}
        {"text": NaN, "id": -3}"#;
    desk.write("t", lines);
    desk.run("classify m t --id-field id -o r.jsonl");
    let written = desk.text("r.jsonl");
    assert!(written.starts_with(r#"{"id":123456789012345678901234,"rank":1,"label":"food""#), "{written}");
    assert!(written.contains(r#"{"id":7,"rank":1,"label":"drink""#) && written.lines().count() == 2);
    assert!(desk.run("vocab t --json-field text --min-count 1").0.contains("NaN\t1"));
}

#[test]
fn an_id_is_written_exactly_unless_a_spreadsheet_could_run_it() {
    let desk = trained();
    let ids = ["@bob", "-v111", "+é_1.5", "-7", "=A1", "@SUM(1)", "-1+1"];
    desk.write("t", "id,text\n".to_owned() + &ids.map(|id| format!("{id},tea\n")).concat());
    assert!(desk.run("classify m t --id-field id -o r.csv").1.contains("3 cells of r.csv, such as \"=A1\""));
    let written: Vec<String> =
        desk.text("r.csv").lines().skip(1).map(|line| line.split(',').next().unwrap().into()).collect();
    assert_eq!(written, ["@bob", "-v111", "+é_1.5", "-7", "'=A1", "'@SUM(1)", "'-1+1"]);
}

#[test]
fn a_file_is_what_its_name_says_and_is_read_back() {
    let desk = Desk::with_lines(0);
    desk.write("v.vec", "#a 1 -2.5\n=b,\"c 0.1 3e-8\n@d 0 7\n7 4 4\n");
    let original = firth::Vectors::open(desk.path("v.vec")).unwrap();
    for ending in ["csv", "tsv", "json", "jsonl", "jsonl.gz", "CSV.zst", "parquet", "npy", "bin", "txt", "firth"] {
        desk.run(&format!("export v.vec -o x.{ending}"));
        let again = firth::Vectors::open(desk.path(&format!("x.{ending}"))).unwrap();
        assert!(
            again.words().eq(original.words()) && again.to_vec().unwrap() == original.to_vec().unwrap(),
            "{ending}"
        );
    }
    assert!(desk.read("x.npy").starts_with(b"\x93NUMPY") && desk.read("x.parquet").starts_with(b"PAR1"));
    assert!(desk.text("x.csv").contains("\"'=b,"));
    desk.run("export v.vec -o exact.csv --format csv");
    assert!(desk.text("exact.csv").contains("\"=b,"));
    desk.write("titled", format!("Vectors\n{}", desk.text("x.csv").replacen("id,vector", "ID, Vector", 1)));
    for name in ["exact.csv", "titled"] {
        assert!(firth::Vectors::open(desk.path(name)).unwrap().words().eq(original.words()), "{name}");
    }

    desk.write("t", "=a b,\"c @d '@e b,\"c\n".repeat(9));
    let words = desk.run("vocab t --lines").0;
    for ending in ["csv", "tsv", "json", "jsonl", "parquet", "txt"] {
        desk.run(&format!("vocab t --lines -o v.{ending}"));
        assert_eq!(desk.run(&format!("vocab t --lines --vocab v.{ending}")).0, words, "{ending}");
    }
    desk.write("edited.csv", "Words\nCount;Note;Word\n18.0;x;\"b,\"\"c\"\n9;;''@e\n9;;'=a\n9;; @d\n");
    assert_eq!(desk.run("vocab t --lines --vocab edited.csv").0, words);
    desk.run("neighbours v.vec -o n.json --top 1");
    let neighbours: serde_json::Value = serde_json::from_slice(&desk.read("n.json")).unwrap();
    assert_eq!(column(&neighbours, "word"), json!(["#a", "=b,\"c", "@d", "7"]));

    let before = desk.contents();
    for line in ["neighbours v.vec", "export v.vec", "vocab t --lines", "infer v.vec t --lines", "search t --query a"] {
        for (name, cause) in [("y.parquet.gz", "compressed"), ("y.xlsx", ".parquet")] {
            desk.fails(&format!("{line} -o {name}"), 2, cause);
        }
    }
    desk.fails("train t -o y.firth.gz", 2, "compressed");
    for line in ["train t -o y.txt", "train t -o y.BIN", "phrases t -o y.npy", "report v.vec -o y.csv"] {
        desk.fails(line, 2, "is no name for");
    }
    assert!(desk.contents() == before);
}

#[test]
fn sets_and_lists_may_be_json_lines() {
    let desk = Desk::new();
    desk.train("corpus.txt");
    let pairs = [("tokyo", "warsaw", 9), ("tokyo", "yen", 5), ("japan", "poland", 8), ("yen", "seoul", 2)];
    desk.write("pairs", pairs.map(|(a, b, score)| format!("{a} {b} {score}\n")).concat());
    desk.write(
        "json",
        pairs.map(|(a, b, score)| format!("{}\n", json!({ "word1": a, "word2": b, "score": score }))).concat(),
    );
    assert_eq!(desk.json("eval model.firth json")[0]["score"], desk.json("eval model.firth pairs")[0]["score"]);
    assert_eq!(firth::read_pairs(desk.path("json")).unwrap()[1], ["tokyo", "yen"]);
}

#[test]
fn each_line_of_a_pipe_is_answered_before_the_next_comes() {
    let desk = trained();
    for (flags, header, line) in
        [("--lines", "", "rye bread\n"), ("", "text,n\n", "rye bread,1\n"), ("", "", "{\"text\": \"rye\"}\n")]
    {
        let mut command = desk.command(&format!("classify m - -q {flags}"));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut input, output) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()));
        let (tell, told) = std::sync::mpsc::channel();
        std::thread::spawn(move || output.lines().try_for_each(|line| tell.send(line.unwrap())));
        input.write_all(header.as_bytes()).unwrap();
        for number in 1..4 {
            input.write_all(line.as_bytes()).unwrap();
            let answer = told.recv_timeout(std::time::Duration::from_secs(60)).unwrap();
            assert!(answer.starts_with(&format!("{number}\tfood")), "{answer}");
        }
        drop(input);
        assert!(child.wait().unwrap().success());
    }
}

#[cfg(unix)]
#[test]
fn a_command_ends_once_its_answers_are_not_wanted() {
    let desk = trained();
    for command in
        ["similar m --batch", "similar m --batch --json", "vector m --batch", "prompt m", "classify m - --lines"]
    {
        let done = desk.shell(&format!("yes rye | (timeout 60 firth {command}; echo $? > status) | head -n 1"));
        assert!(!done.stdout.is_empty() && desk.text("status") == "0\n", "{command}");
    }
}

#[test]
fn blank_and_short_lines_are_classified_in_bounded_parts() {
    let desk = trained();
    desk.write("t", "\n".repeat(3 << 20) + "rye\n");
    let classifier = firth::Classifier::open(desk.path("m")).unwrap();
    let mut input = firth::Input::default();
    input.lines = Some(true);
    let (config, mut lens) = (classifier.config_for(&input).with_corpus(desk.path("t")), Vec::new());
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    let count = |texts: &[firth::Classified]| {
        lens.push(texts.len());
        Ok(())
    };
    pool.install(|| classifier.classify(&config, &Default::default(), false, count)).unwrap();
    assert!(lens.iter().sum::<usize>() == (3 << 20) + 1 && lens.iter().all(|&len| len <= 1 << 15));
}

#[test]
fn a_table_with_a_log_and_a_matrix_that_is_cut_short_are_refused() {
    let desk = Desk::with_lines(0);
    for (folder, log, kind) in [("d", "_delta_log/0.json", "Delta"), ("i", "metadata/v1.metadata.json", "Iceberg")] {
        desk.write(&format!("{folder}/t/{log}"), "{}");
        desk.write(&format!("{folder}/t/data/part-0.csv"), csv());
        for inner in ["", "/t", "/t/data"] {
            desk.fails(&format!("vocab {folder}{inner} --column text"), 1, kind);
        }
    }
    desk.write("cut", "%%MatrixMarket matrix coordinate pattern general\n3 3 3\n2 1\n3 1\n");
    desk.fails("vocab cut --graph", 1, "cut short");
}

#[test]
fn a_printed_table_goes_by_the_width_on_the_screen() {
    let desk = Desk::with_lines(0);
    desk.write("v", "x 1 0\n東京 1 1\ne\u{301} 1 2\n");
    assert_eq!(desk.run("similar v x").0, "東京  0.7071\ne\u{301}     0.4472\n");
}

#[test]
fn a_column_that_was_given_by_number_is_found_again_or_missed() {
    let desk = trained();
    desk.run(&format!("train t.csv -o named --column 2 --label 3 --header yes {CLASSIFIER}"));
    desk.write("swapped", "text,id\nrye bread,1\n");
    assert!(desk.run("classify named swapped").0.starts_with("1\tfood"));
    desk.write("bare", "2,rye bread\n1,green tea\n");
    desk.fails("classify named bare", 1, "no column \"text\"");

    desk.write("tabs", labelled(|_, text, label| format!("{label}\t{text}")));
    desk.run(&format!("train tabs -o numbered --column 2 --label 1 {CLASSIFIER}"));
    assert_failure(&desk.pipe("classify numbered -", "some tea, with rye bread\n"), 1, "--lines");
}

#[test]
fn a_continued_model_keeps_its_spelling_of_whole_numbers() {
    let desk = Desk::with_lines(0);
    for (name, decimals) in [("whole", ""), ("floats", ".0")] {
        desk.write(name, "user,item\n".to_owned() + &labelled(|at, _, _| format!("{},{}{decimals}", at / 4, at % 3)));
    }
    desk.run("train whole -o m --column item --group-by user --dim 4 --device cpu");
    desk.run("train floats -o next --start-from m --device cpu");
    assert!(firth::Vectors::open(desk.path("next")).unwrap().words().eq([b"0", b"1", b"2"]));
}

#[test]
fn items_keep_their_type_and_their_spaces_through_a_model() {
    let desk = Desk::with_lines(0);
    for items in [json!([7, 8]), json!(["7", "7 "])] {
        desk.write("t", labelled(|at, _, _| json!({ "user": at / 4, "item": items[at % 2] }).to_string()));
        for cache in ["", "--cache ids", "--cache ids"] {
            desk.run(&format!("train t -o m --column item --group-by user --dim 4 --device cpu {cache}"));
            for (command, name) in [("export m", "id"), ("neighbours m", "word")] {
                desk.run(&format!("{command} -o x.json"));
                assert_eq!(column(&serde_json::from_slice(&desk.read("x.json")).unwrap(), name), items, "{command}");
            }
        }
    }
}

#[test]
fn a_search_reads_a_pipe_as_a_file_and_takes_no_table_for_plain_queries() {
    let desk = trained();
    let flags = "--column text --show topic --query rye --top 1";
    let piped = desk.pipe(&format!("search - {flags}"), &csv());
    assert_eq!(String::from_utf8(piped.stdout).unwrap(), desk.run(&format!("search t.csv {flags}")).0);
    desk.write("q.dat", csv());
    desk.fails("search t.csv --column text --queries q.dat", 1, "--query-column");
}

#[test]
fn labels_may_be_left_out_of_json_and_listed_as_databases_list_them() {
    let desk = Desk::with_lines(0);
    desk.write("t", "{\"text\": \"hello\"}\n".to_owned() + &json_lines());
    assert!(desk.run(&format!("train t -o m --column text --label topic {CLASSIFIER}")).1.contains("skipped 1 of"));
    assert_eq!(labels_of(["True", "true"], "").unwrap().len(), 1);
    assert!(labels_of(["{a}", "{a,other}"], "").unwrap_err().contains("--label-separator ','"));
    assert_eq!(labels_of(["[a]", "[a, b]"], "--label-separator ,").unwrap(), ["a", "b"]);
}

#[test]
fn an_encoding_is_for_text_alone_and_a_backslash_escapes_any_quote() {
    let desk = Desk::with_lines(0);
    desk.write("t", b"word,n\nsay \\\"caf\xe9\\\",1\n");
    let flags = "--column word --min-count 1 --encoding windows-1252";
    desk.run(&format!("vocab t {flags} --quoting backslash -o v.parquet"));
    assert_eq!(desk.run(&format!("vocab v.parquet {flags}")).0, "\"café\"\t1\nsay\t1\n");
}
