use serde_json::json;

use crate::support::{Desk, assert_close, column, numbers};

const TEXTS: &str = "id,text,score\na,\"red tea,\nhot\",1\nb,green tea,2\nc,,3\nd,=rye bread,4\ne,green  tea,5\n";
const READING: &str = "t.csv --column text --id-field id";

fn desk() -> Desk {
    let desk = Desk::with_lines(300);
    desk.write("t.csv", TEXTS);
    desk.write("v.txt", "red 1 0\ngreen 1 1\nbread 0 1\n");
    desk
}

#[cfg(unix)]
#[test]
fn the_manual_s_commands_run() {
    let desk = desk();
    let rows: String = (0..).zip(desk.text("corpus.txt").lines()).map(|(id, line)| format!("t{id},{line}\n")).collect();
    desk.write("texts.csv", format!("id,text\n{rows}x,My card is late.\ny,my card is LATE\n"));
    desk.write("questions.txt", "tokyo\nwarsaw\n");
    desk.follow(include_str!("../../docs/search.md"));
    assert_eq!(desk.text("answers.csv").lines().count(), 21);
    assert!(desk.text("pairs.csv").contains(",My card is late.,my card is LATE\n"));
}

#[test]
fn every_query_is_answered_with_the_chosen_columns() {
    let desk = desk();
    let found = desk.json(&format!("search {READING} --query red --query zebra --query bread --top 1"));
    assert_eq!(column(&found, "query"), json!(["red", "bread"]));
    assert_eq!(column(&found, "text"), json!(["red tea, hot", "=rye bread"]));
    desk.write("q.txt", "\u{feff}red\r\n\r\nzebra\r\nbread\r\n");
    desk.write("q.csv", "n,text\n1,red\n2,zebra\n3,bread\n");
    for file in ["q.txt", "q.csv"] {
        assert_eq!(desk.json(&format!("search {READING} --queries {file} --top 1")), found);
    }
    let log =
        desk.run(&format!("search {READING} --queries q.txt --top 1 --model v.txt --show score,text -o out.csv")).1;
    assert!(log.contains("1 of the queries, such as \"zebra\""), "{log}");
    assert_eq!(
        desk.text("out.csv"),
        "query,rank,id,score,document_score,text\nred,1,a,1,1,\"red tea, hot\"\nbread,1,d,1,4,'=rye bread\n"
    );
    desk.fails(&format!("search {READING} --query red --show title"), 1, "title");
}

#[test]
fn an_index_is_reused_until_the_texts_the_model_or_a_setting_changes() {
    let desk = desk();
    let search =
        |flags: &str| desk.run(&format!("search {READING} --model v.txt --index i --query red --top 1 {flags}"));
    let first = search("").0;
    let (again, log) = search("");
    assert!(again == first && log.contains("using the documents' vectors"), "{log}");
    assert!(search("--lowercase").1.contains("made again"));
    desk.write("v.txt", "red 0 1\nhot 9 0\nbread 0 1\n");
    assert!(search("--lowercase").0.starts_with("d "));
    desk.write("t.csv", "id,text\nz,red\n");
    assert!(search("--lowercase").0.starts_with("z "));
    desk.fails(&format!("search {READING} --model v.txt --index corpus.txt --query red"), 1, "not a firth index");
}

#[test]
fn duplicates_are_exactly_the_pairs_that_a_search_scores_as_high() {
    let desk = desk();
    assert_eq!(
        desk.json(&format!("duplicates {READING} --threshold 1"))
            .as_array()
            .unwrap()
            .iter()
            .map(|pair| [&pair["first"], &pair["second"]])
            .collect::<Vec<_>>(),
        [["b", "e"]]
    );
    desk.write("twice.csv", format!("{TEXTS}a,more,6\n"));
    assert!(
        desk.run("duplicates twice.csv --column text --id-field id").1.contains("1 texts have the id of an earlier")
    );
    desk.train("corpus.txt");
    let likes: String = (1..=300).map(|id| format!(" --like {id}")).collect();
    for model in ["--weighting tfidf-sklearn", "--model model.firth"] {
        let all = desk.json(&format!("search corpus.txt {model} --top 300 {likes}"));
        let number = |id: &serde_json::Value| id.as_str().unwrap().parse::<u32>().unwrap();
        let later = all.as_array().unwrap().iter().filter(|hit| number(&hit["query"]) < number(&hit["id"]));
        let mut expected: Vec<f64> = later.map(|hit| hit["score"].as_f64().unwrap()).collect();
        expected.sort_by(|a, b| b.total_cmp(a));
        // In the middle of a wide gap, once the allowance for rounding is taken off.
        let gap_before = |at: usize| expected[at - 1] - expected[at];
        let count = (20..400).max_by(|&a, &b| gap_before(a).total_cmp(&gap_before(b))).unwrap();
        let threshold = expected[count] + gap_before(count) / 2.0 + 1e-5;
        expected.truncate(count);
        let pairs = desk.json(&format!("duplicates corpus.txt {model} --threshold {threshold} --top 300"));
        assert_close(&numbers(&column(&pairs, "score")), &expected, 1e-5);
    }
    assert!(desk.run("duplicates corpus.txt --threshold 0.01 --top 1").1.contains("raise top"));
    desk.fails("duplicates corpus.txt --threshold 90", 2, "at most 1");
}

#[test]
fn csv_for_a_database_keeps_each_id_exactly() {
    let desk = desk();
    desk.write("v.txt", "a\"b,c 1 -0.5\n=x 0 2\n");
    assert!(desk.run("export v.txt -o v.csv --format csv").1.contains("a spreadsheet would run"));
    assert_eq!(desk.text("v.csv"), "id,vector\n\"a\"\"b,c\",\"[1,-0.5]\"\n\"=x\",\"[0,2]\"\n");
    desk.write("v.txt", b"caf\xe9 1 2\n");
    desk.fails("export v.txt -o v.parquet --format parquet", 1, "not valid UTF-8");
}

#[test]
fn trec_s_files_are_documents_in_every_command_and_a_query_may_be_in_capitals() {
    let desk = desk();
    desk.write("news", "<DOC>\n<DOCNO>a1</DOCNO>\nred\nred\n</DOC>\n<DOC>\n<DOCNO>b2</DOCNO>\nbread\n</DOC>\n");
    for model in ["", "--model v.txt"] {
        let found = desk.run(&format!("search news --query BREAD --top 1 {model}")).0;
        assert!(found.starts_with("b2") && found.trim_end().ends_with("bread"), "{found}");
    }
    assert!(desk.run("infer v.txt news").0.contains("a1\t1 0"));
}
