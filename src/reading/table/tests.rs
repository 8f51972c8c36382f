use std::sync::Arc;

use ::parquet::data_type::{ByteArrayType, DoubleType, Int64Type};
use ::parquet::file::writer::SerializedFileWriter;
use ::parquet::schema::parser::parse_message_type;
use proptest::prelude::*;

use super::*;
use crate::testing::seeded;

fn rows(content: impl AsRef<[u8]>, wanted: Wanted) -> Result<Vec<Vec<String>>> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, content).unwrap();
    let mut rows = Vec::new();
    read(file.path(), &RunOptions::default(), wanted, |row| {
        rows.push(row.cells.iter().map(|cell| String::from_utf8_lossy(cell).into_owned()).collect());
        Ok(())
    })?;
    Ok(rows)
}

const NAMED: Wanted = Wanted::Named(&["item", "user"]);
const EDGES: Wanted = Wanted::Edges { weighted: false };

#[test]
fn a_table_is_the_same_however_it_was_saved() {
    for text in [
        "user,item\n1,a b\n2,c",
        "\u{feff}User;ITEM\r\n1;a b\r\n\r\n2;c\r\n;\r\n",
        "Item, by user\n# exported\nsep=|\n\nx|user|item\n0|1|a b\n# a note\n0|2|\"c\"\n",
        "user\titem\tnote\n1\ta b\t\"said\n2\t\"c\"\t\n",
        "user\titem\tnote\n1\ta b\t\"two\nlines\"\n2\tc\t\n",
        "# user item\n1   \"a b\"\n 2 c\n",
        ",user,item,,\r0,1, a b ,,\r1,2,c,,\r",
        "user,item\n1,a b\n\u{feff}user,item\n2,c\n",
    ] {
        assert_eq!(rows(text, NAMED).unwrap(), [["a b", "1"], ["c", "2"]], "{text:?}");
    }
    assert_eq!(rows("1\ta\n2\tb\n", Wanted::Named(&["2", "1"])).unwrap(), [["a", "1"], ["b", "2"]]);
}

#[test]
fn an_edge_list_is_the_same_however_it_was_saved() {
    for text in [
        "1 2\n2 3\n3 1",
        "# Nodes: 3\n# FromNodeId\tToNodeId\n1\t2\n2\t3\n% more\n3\t1\n",
        "\u{feff}My graph\r\nfan;idol\r\n1;2\r\n2;3\r\n3;1\r\n",
        ",Target,Source,Type\n0,2,1,x\n1,3,2,x\n2,1,3,x\n",
        "%%MatrixMarket matrix coordinate real\n3 3 3\n1 2 0,5\n2  3 1,5\n3 1 2,5\n",
        "1 2 {}\n2 3 {}\n3 1 {}\n",
    ] {
        assert_eq!(rows(text, EDGES).unwrap(), [["1", "2"], ["2", "3"], ["3", "1"]], "{text:?}");
    }
    let weighted = rows("a,b,strength\nx,y,2\ny,z,3\n", Wanted::Edges { weighted: true });
    assert_eq!(weighted.unwrap(), [["x", "y", "2"], ["y", "z", "3"]]);
}

#[test]
fn what_could_be_misread_is_refused_with_its_line() {
    for (text, wanted, cause) in [
        ("Title\nuser,film\n1,a\n2,b\n", NAMED, r#"no column "item"; the columns are "user", "film""#),
        ("user,item\n1,a\n\n2,b,c\n", NAMED, "line 4: the row has 3 cells, but the table has 2"),
        ("user,item\r\n1,a\r\nTotal\r\n", NAMED, "line 3: the row has 1 cells"),
        ("user,item\n1,a\n2,\"b\n3,c\n", NAMED, "line 3: a quote opens"),
        ("user,item,item\n1,a,b\n", NAMED, "2 columns are named"),
        ("id,a,b,kind\n1,2,3,4\n5,6,7,8\n", EDGES, "choose among them with --column"),
        ("1 2 {'weight': 3}\n", EDGES, "networkx"),
        ("", EDGES, "empty"),
    ] {
        let error = rows(text, wanted).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn parquet_gives_the_text_that_csv_would() {
    let schema = "message m { required int64 at (TIMESTAMP(NANOS, false)); optional double user; required binary item (STRING); }";
    let mut writer =
        SerializedFileWriter::new(Vec::new(), Arc::new(parse_message_type(schema).unwrap()), Arc::default()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    while let Some(mut column) = group.next_column().unwrap() {
        use ::parquet::column::writer::ColumnWriter::{DoubleColumnWriter, Int64ColumnWriter};
        match column.untyped() {
            Int64ColumnWriter(_) => column.typed::<Int64Type>().write_batch(&[0, 1_500_000_000], None, None),
            DoubleColumnWriter(_) => column.typed::<DoubleType>().write_batch(&[31.0], Some(&[1, 0]), None),
            _ => column.typed::<ByteArrayType>().write_batch(&["a".into(), "b".into()], None, None),
        }
        .unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    let bytes = writer.into_inner().unwrap();
    let expected = [["a", "31", "1970-01-01T00:00:00Z"], ["b", "", "1970-01-01T00:00:01.500Z"]];
    assert_eq!(rows(&bytes, Wanted::Named(&["item", "USER", "at"])).unwrap(), expected);
    assert!(rows(&bytes[..bytes.len() - 9], NAMED).unwrap_err().to_string().contains("Parquet file cannot be read"));
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn cells_come_back_as_they_were_written(
        cells in prop::collection::vec(["[a-z][a-z,;|\" \n]{0,6}[a-z\"]", "[0-9]{1,3}"], 1..9),
        separator in prop::sample::select(b",;|\t".to_vec()),
    ) {
        let mut writer = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
        writer.write_record(["item", "user"]).unwrap();
        cells.iter().for_each(|row| writer.write_record(row).unwrap());
        prop_assert_eq!(rows(writer.into_inner().unwrap(), NAMED).unwrap(), cells);
    }

    #[test]
    fn any_text_gives_whole_rows_or_an_error(text in "(user|item|[ab12,;#%\t \"\r\n]){0,40}") {
        for wanted in [NAMED, EDGES, Wanted::Named(&["1", "2"])] {
            prop_assert!(rows(&text, wanted).unwrap_or_default().iter().all(|row| row.len() == 2));
        }
    }
}
