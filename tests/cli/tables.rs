use serde_json::Value;

use crate::support::{Desk, column};

/// The sorted vocabulary of a file, and the log.
#[track_caller]
fn names(content: impl AsRef<[u8]>, flags: &str) -> (Vec<String>, String) {
    let desk = Desk::with_lines(0);
    desk.write("t", content);
    names_on(&desk, &format!("t {flags}"))
}

#[track_caller]
fn names_on(desk: &Desk, arguments: &str) -> (Vec<String>, String) {
    let (out, log) = desk.run(&format!("vocab --min-count 1 --json {arguments}"));
    let words = column(&serde_json::from_str::<Value>(&out).unwrap()["words"], "word");
    let mut words: Vec<String> = serde_json::from_value(words).unwrap();
    words.sort();
    (words, log)
}

#[cfg(unix)]
#[test]
fn the_manual_s_commands_run() {
    let desk = Desk::with_lines(0);
    desk.write("events.csv", crate::items::events());
    desk.follow(include_str!("../../docs/tables.md"));
}

#[test]
fn a_run_logs_the_dialect_the_columns_and_their_first_values_on_one_line() {
    let (items, log) = names("7,10\n7,11\n2,1\n3,12\n3,13\n", "--column 2 --group-by 1");
    assert_eq!(items, ["1", "10", "11", "12", "13"]);
    let parts =
        ["separator ','", "quoting double", "header no", r#"column 2 starts "10", "11", "1""#, r#"1 starts "7""#];
    assert!(log.lines().any(|line| parts.iter().all(|part| line.contains(part))) && !log.contains("warning"), "{log}");
}

#[test]
fn the_values_that_are_missing_can_be_named() {
    let items =
        |flags: &str| names("user,item\n1,NA\n1,?\n1,\n1,a\n", &format!("--column item --group-by user {flags}")).0;
    assert_eq!(
        [items(""), items("--missing ?,b"), items("--missing none")],
        [&["?", "a"][..], &["NA", "a"], &["?", "NA", "a"]]
    );
}

#[test]
fn a_model_keeps_the_flags_that_its_table_needed() {
    let desk = Desk::with_lines(0);
    desk.write("t", crate::items::events().replace(',', "<>"));
    let train = "train t -o m --device cpu --reproducible --cache ids";
    let report = desk.json(&format!("{train} --column 2 --group-by 1 --separator <> --header yes --hold-out 1"));
    assert_eq!(desk.json("eval m t")[0]["score"], report["scores"][0]["score"]);
    assert_eq!(desk.json("info m")["training"]["separator"], "<>");
    desk.write("again.toml", desk.run("info m --print-config").0);
    assert_eq!(desk.json(&format!("{train} --config again.toml"))["losses"], report["losses"]);
    assert!(desk.run(&format!("{train} --config again.toml")).1.contains("using the tokenised corpus"));
    assert!(desk.run(&format!("{train} --config again.toml --comment none")).1.contains("stale"));
    desk.fails("vocab t --separator <>", 2, "give column or graph");
    assert!(desk.run("search t --column item --separator <> --query 3").1.contains("separator '<>'"));
}

#[test]
fn a_continued_model_wins_over_the_defaults_of_its_data() {
    let desk = Desk::with_lines(0);
    desk.write("edges.txt", crate::graphs::edges());
    desk.run("train edges.txt -o m --graph --window 3 --dim 8 --device cpu");
    let window =
        |flags: &str| desk.json(&format!("train edges.txt --start-from m --print-config {flags}"))["window"].clone();
    assert_eq!([window("--graph"), window("--column 2 --group-by 1"), window("--graph --window 4")], [3, 3, 4]);
}

#[test]
fn a_graph_s_two_sides_and_adjacency_lists_are_read() {
    let sides = ["left:1", "left:2", "right:1", "right:3"];
    assert_eq!(names("% bip unweighted\n% 3 2 2\n1 1\n2 1\n2 3\n", "--graph").0, sides);
    assert_eq!(names("%%MatrixMarket matrix coordinate pattern general\n2 3 3\n1 1\n2 1\n2 3\n", "--graph").0, sides);
    assert_eq!(names("a,b\n1,1\n2,1\n2,3\n", "--graph --bipartite").0, sides);
    assert_eq!(names("% bip\n1 1\n2 1\n2 3\n", "--graph --bipartite=false").0, ["1", "2", "3"]);
    assert!(names("1 2 3 4 5\n2 1 3\n6\n", "--graph --adjacency").1.contains("6 nodes and 5 edges"));
    let log = names("%%MatrixMarket matrix coordinate pattern symmetric\n3 3 2\n2 1\n3 1\n", "--graph --directed").1;
    assert!(log.contains("3 nodes and 4 edges"), "{log}");
}

#[test]
fn what_a_graph_leaves_out_or_could_misread_is_said() {
    assert!(names("Source,Target,Rating\na,b,5\n", "--graph").1.contains(r#"not used: "Rating""#));
    assert!(names("1 2\n#3 1\n", "--graph").1.contains(r##"line 2: "#3 1""##));
    assert!(names("a;b;1,000\na;c;2,5\nb;c;0\n", "--graph --weighted").1.contains("1 of the edges have the weight 0"));
    let (nodes, log) = names("source,target\na,b\nb,NA\nc,\n1e+05,100000\n", "--graph --missing none");
    let parts = ["1 row is left out", r#""100000" are taken as "1e+05""#];
    assert!(nodes.len() == 4 && parts.iter().all(|part| log.contains(part)), "{log}");
    assert_eq!(names("source,target\na,b\nb,NA\n", "--graph --missing NA").0, ["a", "b"]);
    let desk = Desk::with_lines(0);
    desk.write("t", "source,target\na,b\nb,NA\n");
    desk.fails("vocab t --graph", 1, "--missing none");
    desk.write("t", "0 1\n1 {}\n1 0\n");
    desk.fails("vocab t --graph --adjacency", 1, "networkx's attributes");
    for (text, cause) in
        [("a,b,\"1,000\"\na,c,20\n", "may part thousands"), ("a;b;1.000\na;c;2,5\n", "a decimal comma")]
    {
        desk.write("t", text);
        desk.fails("vocab t --graph --weighted", 1, cause);
    }
}

#[test]
fn tables_have_the_encodings_and_the_warning_of_text() {
    for flags in ["--graph", "--column 2 --group-by 1", "--column 2"] {
        assert!(names(b"ann,caf\xe9\n", flags).1.contains("1 byte sequences are not valid UTF-8"), "{flags}");
    }
    for (encoding, bytes, expected) in [
        ("cp932", &b"\x93\xfa"[..], "日"),
        ("CP874", b"\xa1", "ก"),
        ("ms936", b"\xc8\xd5", "日"),
        ("windows-949", b"\xb0\xa1", "가"),
        ("cp950", b"\xa4\xe9", "日"),
        ("utf-8-sig", b"\xef\xbb\xbfa", "a"),
    ] {
        assert_eq!(names([bytes, b",x\n"].concat(), &format!("--column 1 --encoding {encoding}")).0, [expected]);
    }
}

#[test]
fn a_spark_folder_is_one_table_with_its_folders_as_columns() {
    let desk = Desk::with_lines(0);
    desk.write("out/user=ann%20lee/part-0.csv", "item\na\nb\n");
    desk.write("out/user=bob/part-0.csv", "item\nc\n");
    desk.write("out/user=bob/part-1.csv", "");
    desk.write("out/user=__HIVE_DEFAULT_PARTITION__/part-0.csv", "item\nd\n");
    desk.write("out/_SUCCESS", "");
    desk.write("out/_temporary/0/user=bob/part-0.csv", "item\nunfinished\n");
    let (items, log) = names_on(&desk, "out --column item --group-by user");
    assert_eq!(items, ["a", "b", "c"]);
    assert!(
        ["_temporary", "1 of the files are empty", "1 row is left out"].iter().all(|part| log.contains(part)),
        "{log}"
    );
    assert_eq!(names_on(&desk, "out --column user --group-by item").0, ["ann lee", "bob"]);
}

#[test]
fn written_tables_follow_their_names_keep_text_as_text_and_are_read_back() {
    let desk = Desk::with_lines(0);
    desk.write("t", "=1+1 =1+1 '=x \"q a,b -5\n");
    let expected = names_on(&desk, "t").0;
    for name in ["v.csv", "v.tsv", "v.parquet", "v.csv.gz", "v.txt"] {
        desk.run(&format!("vocab t --min-count 1 -o {name}"));
        let (words, log) = names_on(&desk, &format!("t --vocab {name}"));
        assert!(words == expected && !log.contains("warning"), "{name}: {words:?} {log}");
    }
    assert_eq!(desk.text("v.csv"), "word,count\n'=1+1,2\n\"\"\"q\",1\n''=x,1\n-5,1\n\"a,b\",1\n");
    assert!(desk.text("v.tsv").starts_with("'=1+1\t2\n") && desk.text("v.txt").starts_with("=1+1\t2\n"));
    desk.write("items", "user,item\n1,Area 51\n1,pear\n");
    desk.run("vocab items --column item --group-by user --min-count 1 -o items.txt");
    assert_eq!(names_on(&desk, "items --column item --group-by user --vocab items.txt").0, ["Area 51", "pear"]);
    // As earlier releases wrote it.
    desk.write("old.tsv", desk.read("v.txt"));
    assert_eq!(names_on(&desk, "t --vocab old.tsv").0, expected);

    desk.write("vectors.txt", "x,=3+3 1 0\n=b 1 0\n");
    desk.run("neighbours vectors.txt -o n.csv");
    assert_eq!(desk.text("n.csv"), "word,rank,neighbour,score\n\"x,=3+3\",1,'=b,1\n'=b,1,\"x,=3+3\",1\n");
}

#[test]
fn a_damaged_parquet_file_gives_an_error_and_no_panic() {
    let desk = Desk::with_lines(20);
    desk.run("vocab corpus.txt --min-count 1 --max-vocab 5 -o v.parquet");
    let whole = desk.read("v.parquet");
    let mut refused = 0;
    for at in (5..whole.len()).step_by(7) {
        let mut damaged = whole.clone();
        damaged[at] ^= 0x55;
        desk.write("d.parquet", damaged);
        let output = desk.command("vocab d.parquet --column word --group-by count --min-count 1").output().unwrap();
        let log = String::from_utf8_lossy(&output.stderr);
        assert!(matches!(output.status.code(), Some(0 | 1)) && !log.contains("panicked"), "byte {at}: {log}");
        refused += usize::from(!output.status.success());
    }
    assert!(refused > 10);
}
