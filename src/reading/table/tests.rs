use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::testing::seeded;

const NAMED: Wanted = Wanted { names: &["item", "user"], rows: Rows::Records };
const NUMBERED: Wanted = Wanted { names: &["2", "1"], rows: Rows::Records };
const TEXT: Wanted = Wanted { names: &["text"], rows: Rows::Numbered };
const SECOND: Wanted = Wanted { names: &["2"], rows: Rows::Numbered };
const EDGES: Wanted = Wanted { names: &[], rows: Rows::Edges { weighted: false } };
const LISTS: Wanted = Wanted { names: &[], rows: Rows::Lists };

/// The rows, and the warnings of skipped lines. `given` has config keys.
fn read(content: impl AsRef<[u8]>, wanted: Wanted, given: Value) -> Result<(Vec<Vec<String>>, String)> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, content).unwrap();
    let config = Config { input: serde_json::from_value(given).unwrap(), ..Config::default() };
    let (mut reader, mut rows) = (Reader::new(&config, wanted), Vec::new());
    reader.read(&Source::list(&[file.path().into()])?[0], |row| {
        rows.push(row.cells.iter().map(|cell| String::from_utf8_lossy(cell).into_owned()).collect());
        Ok(())
    })?;
    let warnings = reader.skipped.warnings().collect();
    reader.finish().map(|()| (rows, warnings))
}

/// Cells between bars, and rows between slashes.
#[track_caller]
fn shown(text: &str, wanted: Wanted, given: Value) -> String {
    let rows = read(text, wanted, given).unwrap_or_else(|error| panic!("{text:?}: {error}")).0;
    rows.iter().map(|row| row.join("|")).collect::<Vec<_>>().join(" / ")
}

#[test]
fn a_table_is_the_same_however_it_was_saved() {
    for text in [
        "user,item\n1,a b\n2,c",
        "\u{feff}User;ITEM\r\n1;a b\r\n\r\n2;c\r\n;\r\n",
        "sep=|\nItem, by user\n# exported\n\nx|user|item\n0|1|a b\n# a note\n0|2|\"c\"\n",
        "user\titem\tnote\n1\ta b\t\"said\n2\tc\t\n",
        "user\titem\tnote\n1\ta b\t\"two\nlines\"\n2\tc\t\n",
        "# user item\n1   \"a b\"\n 2 c\n",
        ",user,item,,\r0,1, a b ,,\r1,2,c,,\r",
        "user,item\n1,a b\n\u{feff}user,item\n2,c\n",
        "Films,\nuser,item\n1,a b\n# seen, or not\n2,c\n",
        "user::item\n1::a b\n2::c\n",
        "user, item\n1, \"a b\"\n2, c\n",
        "| user | item |\n|---|---|\n| 1 | a b |\n| 2 | c |\n",
        "\"user\" \"item\"\n\"4\" 1 \"a b\"\n\"7\" 2 \"c\"\n",
        "user\titem\n1\t1\ta b\n2\t2\tc\n",
    ] {
        assert_eq!(shown(text, NAMED, json!({})), "a b|1 / c|2", "{text:?}");
    }
}

#[test]
fn an_edge_list_is_the_same_however_it_was_saved() {
    for text in [
        "1 2\n2 3\n3 1",
        "# Nodes: 3\n# FromNodeId\tToNodeId\n1\t2\n2\t3\n% more\n#4\t5\n3\t1\n",
        "# FromNodeId\tToNodeId\n1 2\n2 3\n3 1\n",
        "\u{feff}My graph\r\nfan;idol\r\n1;2\r\n2;3\r\n3;1\r\n",
        ",Target,Source,Type\n0,2,1,x\n1,3,2,x\n2,1,3,x\n",
        ",0,1\n0,1,2\n1,2,3\n2,3,1\n",
        "%%MatrixMarket matrix coordinate real\n3 3 3\n1 2 0,5\n2  3 1,5\n3 1 2,5\n",
        "1 2 {}\n2 3 {}\n3 1 {}\n",
        "% sym\n1 2\t7 1000\n2 3\t7 1001\n3 1\t7 1002\n",
        "1\t2\n2 3\n3\t1\n",
        "1, 2, 2024-01-01 10:00\n2, 3, 2024-01-01 11:00\n3, 1, 2024-01-01 12:00\n",
    ] {
        assert_eq!(shown(text, EDGES, json!({})), "1|2 / 2|3 / 3|1", "{text:?}");
    }
    let weighted = Wanted { rows: Rows::Edges { weighted: true }, ..EDGES };
    assert_eq!(shown("a,b,strength\nx,y,2\ny,z,3\n", weighted, json!({})), "x|y|2 / y|z|3");
    assert_eq!(shown("x y 0,5\ny z 1,5\n", weighted, json!({})), "x|y|0,5 / y|z|1,5");
}

#[test]
fn data_is_never_taken_for_a_header_a_comment_or_nothing() {
    for (text, wanted, expected) in [
        ("7,10\n7,11\n2,1\n3,12\n3,13\n", NUMBERED, "10|7 / 11|7 / 1|2 / 12|3 / 13|3"),
        ("2,1\n7,10\n", NUMBERED, "1|2 / 10|7"),
        ("a\tfirst text\nb\tthe pad 2 is out\n", SECOND, "first text / the pad 2 is out"),
        ("a\thello, you\nb\tbye, now\n", SECOND, "hello, you / bye, now"),
        ("7::50::5::100\n", NUMBERED, "50|7"),
        ("1;2,5\n2;3,5\n", NUMBERED, "2,5|1 / 3,5|2"),
        ("1,\"a\tb\"\n2,\"c\td\"\n", SECOND, "a\tb / c\td"),
        ("text,label\n\"# beta two\",y\n# gamma,z\n,\n#tea,x\n,\n", TEXT, "# beta two / # gamma /  / #tea"),
        ("text\none\n\"\"\nthree\n\"\"\n", TEXT, "one /  / three / "),
        ("id\ttext\n1\ta,text,b\n2\tc\n", TEXT, "a,text,b / c"),
        ("#a\tone\nb\ttwo\n", SECOND, "one / two"),
        ("ann bob\n#tea ann\n# a\n", EDGES, "ann|bob / #tea|ann"),
        ("#tea ann\nbob #tea\n", EDGES, "#tea|ann / bob|#tea"),
        ("#karate club\nann bob\n", EDGES, "ann|bob"),
        ("Ann Lee,E1\nBob Ray,E2\n", EDGES, "Ann Lee|E1 / Bob Ray|E2"),
        ("source,target\n#tea,ann\n", EDGES, "#tea|ann"),
        ("(0, 0)\t(0, 1)\t{}\n", EDGES, "(0, 0)|(0, 1)"),
        ("New York,Los Angeles\nSan Jose,New York\n", EDGES, "New York|Los Angeles / San Jose|New York"),
        ("#script.py\n1 2 3 4 5\n2 1 3\n6\n", LISTS, "1|2|3|4|5 / 2|1|3 / 6"),
        ("a, b, c\nb, c\n", LISTS, "a|b|c / b|c"),
        ("0,1\n5,a\n", Wanted { names: &["1", "0"], ..NAMED }, "a|5"),
    ] {
        assert_eq!(shown(text, wanted, json!({})), expected, "{text:?}");
    }
}

#[test]
fn each_flag_overrules_what_would_be_proposed() {
    for (text, wanted, given, expected) in [
        ("a;b,c\nd;e,f\n", SECOND, json!({ "separator": "," }), "c / f"),
        ("a<>b\n", SECOND, json!({ "separator": "<>" }), "b"),
        ("a  b\n", Wanted { names: &["3"], ..SECOND }, json!({ "separator": "space" }), "b"),
        ("user,item\n1,2\n", NUMBERED, json!({ "header": "yes" }), "2|1"),
        ("#user,item\n1,2\n", NUMBERED, json!({ "header": true }), "2|1"),
        ("#user,item\nann,a\n", NUMBERED, json!({ "header": "yes" }), "a|ann"),
        ("user,item,note\n1,a,x\n2,b\n3,c,y,z\n", NAMED, json!({ "ragged": true }), "a|1 / b|2 / c|3"),
        ("name,2020\nann,5\n", Wanted { names: &["2020"], ..NAMED }, json!({ "header": "yes" }), "5"),
        ("u v\n1 2\n", EDGES, json!({ "header": "no" }), "u|v / 1|2"),
        ("text,n\n#a,1\nb,2\n", TEXT, json!({ "comment": "#" }), "b"),
        ("// a, b\ntext,n\nb,2\n//c,3\n", TEXT, json!({ "comment": "//" }), "b"),
        ("# a\n% b\n", EDGES, json!({ "comment": "none" }), "#|a / %|b"),
        ("text,n\n\"a\" b,1\n", TEXT, json!({ "quoting": "none" }), "\"a\" b"),
        ("text,n\n\"a\" b,1\n", TEXT, json!({ "quoting": "loose" }), "a b"),
        ("text,n\n\"a, \\\"b\\\"\",1\n", TEXT, json!({ "quoting": "backslash" }), "a, \"b\""),
        ("x\t\"one\ntwo\tthree\"\n", SECOND, json!({ "quoting": "double" }), "one\ntwo\tthree"),
        ("a,b\nc,d\ne,f\ntext,n\ng,1\n", TEXT, json!({ "skip-lines": 3 }), "g"),
    ] {
        assert_eq!(shown(text, wanted, given), expected, "{text:?}");
    }
}

#[test]
fn what_could_be_misread_is_refused_with_its_line_and_a_flag() {
    for (text, wanted, cause, flag) in [
        (
            "Title\nuser,film\n1,a\n2,b\n",
            NAMED,
            r#"no column "item"; the columns are "user", "film""#,
            "its name or its number",
        ),
        ("a,b\n1,x\n2,y\n3,z\nuser,item\n4,w\n", NAMED, r#"the columns are "a", "b""#, "its name or its number"),
        ("a,5\nb,6\n", Wanted { names: &["5"], ..NAMED }, "numbered from 1 to 2", "--header yes"),
        ("user,item\n1,a\n\n2,b,c\n", NAMED, "line 4: the row has 3 cells, but the table has 2", "--separator"),
        ("user,item\r\n1,\"a\r\nb\"\r\nTotal\r\n", NAMED, "line 4: the row has 1 cell,", "--comment"),
        ("user,item\n1,a\n2,\"b\n3,c\n", NAMED, "line 3: a quote opens", "--quoting none"),
        ("user,item\n1,\"a \\\"b\\\"\"\n", NAMED, "line 2: text follows", "--quoting backslash"),
        ("user,item,item\n1,a,b\n", NAMED, "2 columns are named", "--column"),
        ("user,item\n1,2\n3,4\n", NUMBERED, r#"line 1: two readings fit"#, "--header yes"),
        ("0,1,2\n5,6,7\n", NUMBERED, "two readings fit", "--header no"),
        ("a;b,c\nd;e,f\n", SECOND, r#"cells "a", "b,c"; with"#, "--separator ','"),
        ("7 10 4,5\n7 11 3,5\n", NUMBERED, "two readings fit", "--separator whitespace"),
        ("good day\nbad night\n", Wanted { names: &["1"], ..TEXT }, "two readings fit", "--separator"),
        ("id,a,b,kind\n1,2,3,4\n5,6,7,8\n", EDGES, "choose among them", "--column"),
        ("u v\nv w\n", EDGES, "two readings fit", "--header"),
        ("a 1\n2 3\n4 5\n", EDGES, "two readings fit", "--header"),
        ("1 2 {'weight': 3}\n", EDGES, "networkx", "data=False"),
        ("(0, 0) (0, 1) {}\n", EDGES, "are tuples", "--separator"),
        ("('a', 1) ('b', 2)\n", EDGES, "are tuples", "--separator"),
        ("(0,0) (0,1)\n", EDGES, "two readings fit", "--separator whitespace"),
        ("Ann Lee E1\nBob Ray E2\n", EDGES, "spaces in their names", "--column 1,2"),
        ("1 2 3 4 5\n2 1 3\n", EDGES, "line 2: the row has 3 cells", "--adjacency"),
        ("1 2 3 4 5\n2 1 3\n3 1 2\n4 1 2\n", EDGES, "line 2", "--adjacency"),
        ("1\t2,3\n2\t3,4\n", LISTS, "two readings fit", "--separator"),
        ("1: 2 3\n2: 1\n", LISTS, "a colon", ""),
        ("user,item\n1,a\nitem,user\nb,2\n", NAMED, "line 3: \"item,user\" has the header's names", ""),
        ("review\nnice, cheap\nbad, slow\n", Wanted { names: &["1"], ..TEXT }, "two readings fit", "--separator tab"),
        ("", EDGES, "empty", ""),
    ] {
        let error = read(text, wanted, json!({})).expect_err(text).to_string();
        assert!(error.contains(cause) && error.contains(flag), "{text:?}: {error}");
    }
}

#[test]
fn quotes_mean_the_same_wherever_they_stand() {
    // The last is past the first sample.
    for before in [0, 3, 200_000] {
        let last = |rows: &str| {
            let text = format!("id\ttext\n{}{rows}", "1\tplain words\n".repeat(before));
            read(text, TEXT, json!({})).map(|(rows, _)| rows[before..].concat())
        };
        assert_eq!(last("x\t\"one\ntwo\"\ny\tz\n").unwrap(), ["one\ntwo", "z"]);
        assert_eq!(last("x\t\"one\"\ny\t\"Al\" Bo\n").unwrap(), ["\"one\"", "\"Al\" Bo"]);
        assert_eq!(last("x\t\"one\ntwo\tthree\"\ny\t\"a\tb\"\n").unwrap(), ["one\ntwo\tthree", "a\tb"]);
        let error = last("x\t\"one\ntwo\tthree\"\n").unwrap_err().to_string();
        assert!(error.contains(&format!("line {}: two readings fit", before + 2)), "{error}");
    }
}

#[test]
fn every_skipped_line_is_counted_by_its_reason() {
    let text = "Films\n# by us\nuser,item\n1,a\n\n# note\nuser,item\n,\n#2,b\n3,c\n\n";
    let (rows, warnings) = read(text, NAMED, json!({})).unwrap();
    assert_eq!(rows.len(), 3);
    for part in [
        "1 line is skipped above the table",
        "line 1: \"Films\"",
        "2 lines are each skipped as a comment",
        "line 2: \"# by us\"",
        "1 line is skipped as blank",
        "1 line is skipped for repeating the header",
        "1 line is skipped for having only empty cells",
    ] {
        assert!(warnings.contains(part), "no {part:?} in {warnings}");
    }
    assert_eq!(read("user,item\n1,a\n\n", NAMED, json!({})).unwrap().1, "");
}

#[cfg(feature = "parquet")]
fn parquet_of_every_type() -> Vec<u8> {
    use std::sync::Arc;

    use ::parquet::column::writer::ColumnWriter;
    use ::parquet::data_type::{ByteArray, FixedLenByteArray, Int96};
    use ::parquet::file::writer::SerializedFileWriter;
    use ::parquet::schema::parser::parse_message_type;

    let schema = "message m {
        required int64 at (TIMESTAMP(NANOS, true)); required int64 local (TIMESTAMP(MICROS, false));
        required int64 price (DECIMAL(12, 0)); required int64 clock (TIME(NANOS, false)); required int96 spark;
        optional double user; required binary item (STRING); required fixed_len_byte_array(16) id (UUID);
        repeated int32 days (DATE);
    }";
    let schema = Arc::new(parse_message_type(schema).unwrap());
    let mut writer = SerializedFileWriter::new(Vec::new(), schema, Arc::default()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    let mut spark = Int96::new();
    spark.set_data(1001, 0, 2_440_589);
    let id = FixedLenByteArray::from(ByteArray::from((0..16).collect::<Vec<u8>>()));
    while let Some(mut column) = group.next_column().unwrap() {
        match column.untyped() {
            ColumnWriter::Int64ColumnWriter(own) => own.write_batch(&[100, 0], None, None),
            ColumnWriter::Int96ColumnWriter(own) => own.write_batch(&[spark; 2], None, None),
            ColumnWriter::DoubleColumnWriter(own) => own.write_batch(&[31.0], Some(&[1, 0]), None),
            ColumnWriter::ByteArrayColumnWriter(own) => own.write_batch(&["a".into(), "b".into()], None, None),
            ColumnWriter::FixedLenByteArrayColumnWriter(own) => own.write_batch(&[id.clone(), id.clone()], None, None),
            ColumnWriter::Int32ColumnWriter(own) => own.write_batch(&[0, 31], Some(&[1, 1, 0]), Some(&[0, 1, 0])),
            _ => unreachable!(),
        }
        .unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    writer.into_inner().unwrap()
}

#[test]
#[cfg(feature = "parquet")]
fn parquet_gives_the_text_that_csv_would() {
    let bytes = parquet_of_every_type();
    for (name, expected) in [
        ("at", ["1970-01-01T00:00:00.000000100Z", "1970-01-01T00:00:00Z"]),
        ("local", ["1970-01-01T00:00:00.000100", "1970-01-01T00:00:00"]),
        ("price", ["100", "0"]),
        ("clock", ["00:00:00.000000100", "00:00:00"]),
        ("spark", ["1970-01-02T00:00:00.000001001Z"; 2]),
        ("USER", ["31", ""]),
        ("7", ["a", "b"]),
        ("id", ["00010203-0405-0607-0809-0a0b0c0d0e0f"; 2]),
        ("days", ["1970-01-01\x1f1970-02-01", ""]),
    ] {
        assert_eq!(read(&bytes, Wanted { names: &[name], ..TEXT }, json!({})).unwrap().0.concat(), expected);
    }
    let error = read(&bytes[..bytes.len() - 9], NAMED, json!({})).unwrap_err();
    assert!(error.to_string().contains("Parquet file cannot be read"));
}

/// A random table, and how it is written.
#[derive(Clone, Debug)]
struct Written {
    rows: Vec<Vec<String>>,
    separator: &'static str,
    /// `all` and `needed` are both double.
    quoting: &'static str,
    has_header: bool,
    line_end: &'static str,
}

fn written() -> impl Strategy<Value = Written> {
    let text = "[a-c#%\"][a-c1,;|:\"# \t\n]{0,5}[a-c\"]";
    let column = prop::sample::select(vec!["[0-9]{1,2}", "[0-9]\\.[0-9]", "[a-c]{1,3}", text, text]);
    let rows = prop::collection::vec(column, 2..5).prop_flat_map(|columns| prop::collection::vec(columns, 3..12));
    let separator = prop::sample::select(vec![",", ";", "|", "\t", "::", " "]);
    let quoting = prop::sample::select(vec!["needed", "needed", "all", "backslash", "none"]);
    let line_end = prop::sample::select(vec!["\n", "\r\n", "\r"]);
    (rows, separator, quoting, any::<bool>(), line_end).prop_map(
        |(mut rows, separator, quoting, has_header, line_end)| {
            // Without quoting, no cell can hold these, and one that is all in quotes cannot be told from a quoted one.
            for cell in rows.iter_mut().flatten().filter(|_| quoting == "none") {
                *cell = cell.replace(|own| separator.contains(own) || "\n\t".contains(own), "x") + "x";
            }
            Written { rows, separator, quoting, has_header, line_end }
        },
    )
}

impl Written {
    fn names(&self) -> Vec<String> {
        let prefix = if self.has_header { "name" } else { "" };
        (1..=self.rows[0].len()).map(|number| format!("{prefix}{number}")).collect()
    }

    fn text(&self) -> String {
        let is_special =
            |own: char| self.separator.contains(own) || "\"\n".contains(own) || (self.separator, own) == (" ", '\t');
        let cell = |cell: &String| match self.quoting {
            "needed" | "backslash" if !cell.contains(is_special) => cell.clone(),
            "none" => cell.clone(),
            "backslash" => format!("\"{}\"", cell.replace('"', "\\\"")),
            _ => format!("\"{}\"", cell.replace('"', "\"\"")),
        };
        let header = self.has_header.then(|| self.names());
        let line = |row: &Vec<String>| row.iter().map(cell).collect::<Vec<_>>().join(self.separator) + self.line_end;
        header.iter().chain(&self.rows).map(line).collect()
    }

    fn read(&self, given: Value) -> Result<(Vec<Vec<String>>, String)> {
        let names = self.names();
        read(self.text(), Wanted { names: &names.iter().map(String::as_str).collect::<Vec<_>>(), ..NAMED }, given)
    }
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn a_random_table_gives_its_cells_or_a_refusal_and_with_flags_its_cells(table in written()) {
        match table.read(json!({})) {
            Ok((rows, _)) => prop_assert_eq!(&rows, &table.rows, "{:?}", table.text()),
            Err(error) => prop_assert!(error.to_string().contains("--"), "{error}"),
        }
        let quoting = if ["needed", "all"].contains(&table.quoting) { "double" } else { table.quoting };
        let given = json!({ "separator": table.separator, "header": table.has_header, "comment": "none", "quoting": quoting });
        prop_assert_eq!(table.read(given).unwrap(), (table.rows.clone(), String::new()));
    }

    #[test]
    fn any_text_gives_an_error_or_cells_of_its_own_whatever_mark_leads_it(text in "(user|item|sep=|%%MatrixMarket|[ab012,;:#%(\t \"\r\n]){0,40}") {
        for wanted in [NAMED, EDGES, NUMBERED, LISTS] {
            for given in [json!({}), json!({ "header": "yes", "comment": "#" })] {
                let rows = read(&text, wanted, given.clone()).ok().map(|(rows, _)| rows);
                let marked = read(format!("\u{feff}{text}"), wanted, given).ok().map(|(rows, _)| rows);
                prop_assert_eq!(&marked, &rows);
                let rows = rows.unwrap_or_default();
                prop_assert!(rows.len() <= text.split(['\r', '\n']).count());
                prop_assert!(rows.iter().all(|row| !row.is_empty()));
                for cell in rows.iter().flatten() {
                    let mut source = text.chars();
                    prop_assert!(cell.chars().all(|wanted| source.any(|found| found == wanted)), "{:?}", cell);
                }
            }
        }
    }
}
