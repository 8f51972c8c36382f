use serde_json::{Value, json};

use crate::queries::COMPASS;
use crate::support::{Desk, column};

fn compass() -> Desk {
    let desk = Desk::with_lines(0);
    desk.write("v", COMPASS);
    desk
}

fn summary(scored: &Value) -> Value {
    json!([scored["kind"], scored["score"], scored["used"], scored["total"]])
}

#[test]
fn pairs_and_analogies_report_kind_score_coverage_and_sections() {
    let desk = compass();
    desk.write("a", "North,NorthEast,9\neast,west,1\neast,north,10\neast,south,3\n");
    desk.write("b", "a b c d\n: right\neast northeast west northwest\n: wrong\neast northeast west north\n");
    let scored = desk.json("eval v a b --details");
    assert_eq!(
        [summary(&scored[0]), summary(&scored[1])],
        [json!(["similarity", 0.5, 3, 4]), json!(["analogy", 0.5, 2, 2])]
    );
    assert_eq!(
        (&scored[1]["file"], &scored[1]["cut_off"], &scored[1]["interval"]),
        (&json!("b"), &json!(6), &json!([0.0, 1.0]))
    );
    assert_eq!(column(&scored[1]["sections"], "score"), json!([1.0, 0.0]));
    assert_eq!(scored[1]["alternatives"].as_array().unwrap().len(), 3);

    desk.write("other", "north 1 0\nnortheast 1 1\neast 1 2\nwest 1 2.1\n");
    assert_eq!(column(&desk.json("eval v a --compare other"), "score"), json!([0.5, -1.0]));
    assert!(desk.run("eval v a --compare other").0.lines().nth(2).unwrap().starts_with("other  a"));
}

#[test]
fn toefl_msr_bats_and_scws_in_their_own_layouts() {
    let desk = compass();
    desk.write(
        "t.qst",
        "1.\tnorth\r\na.\twest\r\nb.\tnortheast\r\nc.\tsouth\r\nd.\teast\r\n\r\n2.\teast\r\na.\twest\r\nb.\tnorth\r\n",
    );
    desk.write("t.ans", "1\t(n,n,1)\t0\tb\r\n\r\n2\t(n,n,1)\t0\ta\r\n");
    desk.write("m.questions", "east northeast west\neast northeast south\n");
    desk.write("m.answers", "JJ_JJR northwest\nNN_NNS north\n");
    desk.write("joined", "east northeast west JJ_JJR northwest\neast northeast south NN_NNS north\n");
    desk.write("bats/1_turns/T01 [turn].txt", "east\tnortheast/up\nwest\tdown/northwest\nsouth\tnorth\n");
    let line = |id, a, b, around, rating| {
        format!("{id}\t{a}\tn\t{b}\tn\t\" the <b> {a} </b> .\t{around} <b> {b} </b> ,\t{rating}\t1\t2\n")
    };
    desk.write("scws", line(1, "east", "north", "east", 9) + &line(2, "east", "northeast", "west", 1));

    let scored = desk.json("eval v t.qst m.questions joined bats scws");
    let expected = json!([
        ["choice", 0.5, 2, 2],
        ["analogy", 1.0, 1, 2],
        ["analogy", 1.0, 1, 2],
        ["analogy", 1.0, 1, 6],
        ["similarity", -1.0, 2, 2]
    ]);
    assert_eq!(scored.as_array().unwrap().iter().map(summary).collect::<Value>(), expected);
    assert_eq!(column(&scored[1]["sections"], "name"), json!(["jj_jjr", "nn_nns"]));
    assert_eq!(scored[4]["alternatives"][0]["score"], 1.0);
    desk.write("t.ans", "1\t(n,n,1)\t0\tb\n");
    desk.fails("eval v t.qst", 1, "1 answers, but there are 2 questions");
}

#[test]
fn a_first_row_without_its_number_is_not_dropped_in_silence() {
    let desk = compass();
    desk.write("a", "word 1,word 2,mean\neast,west,n/a\neast,north,1\nwest,north,2\nwest,east,3\n");
    let warnings = desk.run("eval v a").1;
    assert!(warnings.contains("line 2: \"east west n/a\" has no rating") && !warnings.contains("line 1"), "{warnings}");
    desk.write("list", "east\tn/a\n\"west\",\"7\"\nnorth\t9\n");
    let (counts, warnings) = desk.run("vocab v --vocab list");
    assert!(counts == "west\t1\nnorth\t1\n" && warnings.contains("line 1"), "{counts}{warnings}");
}
