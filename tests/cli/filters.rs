//! `classify --keep` and `--score`.

use serde_json::{Value, json};

use crate::classifiers;
use crate::support::Desk;

fn desk() -> Desk {
    let desk = classifiers::desk();
    desk.run("train train.txt -o m --model classifier --dim 10 --buckets 3000 --device cpu");
    desk
}

#[test]
fn kept_records_are_written_as_they_were() {
    let desk = desk();
    let (tea, soup) = ("aet1 aet2", "puos1 puos2");
    // A header, a record to keep, and one to drop.
    for (ending, flags, header, kept, dropped) in [
        ("txt", "", "", format!("__label__old  {tea} \r\n"), format!("{soup}\n\n")),
        (
            "jsonl",
            "--column body.text",
            "",
            format!("{{\"n\": 1.50, \"body\": {{\"text\": \"{tea}\"}}, \"x\": NaN}}\n"),
            format!("{{\"body\": {{\"text\": \"{soup}\"}}}}\n"),
        ),
        ("csv", "--column text", "\"id\";text\r\n", format!("007;\"{tea}\n\"\"x\"\"\"\r\n"), format!("2;{soup}\r\n")),
    ] {
        let text = header.to_owned() + &[&dropped[..], &kept].concat().repeat(20_000);
        let expected = |copies: usize| header.to_owned() + &kept.repeat(20_000 * copies);
        desk.write(&format!("a.{ending}"), &text);
        desk.write(&format!("b.{ending}"), &text);
        let counts = desk.json(&format!("classify m a.{ending} b.{ending} {flags} --keep tea -o out.{ending}"));
        assert!(counts["kept"] == 40_000 && desk.text(&format!("out.{ending}")) == expected(2), "{ending}");
        desk.write(&format!("b.{ending}"), header);
        desk.run(&format!("classify m b.{ending} {flags} --keep tea -o out.{ending}"));
        assert_eq!(desk.text(&format!("out.{ending}")), header);
        let piped =
            desk.pipe(&format!("classify m - {flags} --keep __label__TEA"), &[header, &dropped, &kept].concat());
        assert_eq!(String::from_utf8(piped.stdout).unwrap(), [header, &kept].concat());
    }
}

#[test]
fn the_score_that_is_added_is_the_label_s_probability_and_decides_what_is_kept() {
    let desk = desk();
    desk.write("q.json", json!([{ "text": "aet1 puos1" }, { "text": "" }, { "text": "hsif1" }]).to_string());
    for objective in ["softmax", "hs", "ova"] {
        desk.run(&format!("train train.txt -o m --model classifier --dim 10 --buckets 3000 --objective {objective}"));
        desk.run("classify m q.json --column text --score tea -o scored.json");
        let scored: Value = serde_json::from_str(&desk.text("scored.json")).unwrap();
        let labels = desk.json("classify m q.json --column text --top 9")[0]["labels"].clone();
        let of_tea = labels.as_array().unwrap().iter().find(|own| own["label"] == "tea").unwrap();
        let score = scored[0]["tea_probability"].as_f64().unwrap();
        assert!((score - of_tea["probability"].as_f64().unwrap()).abs() < 1e-5, "{objective}");
        assert_eq!(scored[1], json!({ "text": "", "tea_probability": null }));
        for (threshold, kept) in [(score, 1), (score + 1e-4, 0)] {
            let counts = desk.json(&format!("classify m q.json --column text --keep tea --threshold {threshold} -o k"));
            assert_eq!(counts, json!({ "texts": 3, "kept": kept, "unknown": 1 }));
        }
    }
    desk.write("q.csv", "id,text\n1,aet1\n2,\n");
    let printed = desk.run("classify m q.csv --column text --score tea --score-name =a,b").0;
    assert!(printed.starts_with("id,text,\"'=a,b\"\n1,aet1,0.") && printed.ends_with("\n2,,\n"), "{printed}");
}

#[test]
fn what_would_spoil_the_records_is_refused() {
    let desk = desk();
    desk.write("a.csv", "id,text\n1,aet1\n");
    desk.write("b.csv", "text,id\naet1,1\n");
    desk.write("c.jsonl", "{\"text\":\"aet1\"}\n{\"text\":\"aet1\",\"p\":1}\n");
    for (line, status, cause) in [
        ("a.csv --keep coffee -o out.csv", 2, "no label \"coffee\""),
        ("a.csv --keep tea -o out.jsonl", 2, "give -o FILE.csv"),
        ("a.csv --keep tea -o a.csv", 2, "is also an input"),
        ("a.csv b.csv --keep tea -o out.csv", 1, "differ from the first file's"),
        ("a.csv --score tea --score-name id -o out.csv", 1, "--score-name"),
        ("c.jsonl --score tea --score-name p -o out.jsonl", 1, "--score-name"),
        ("a.csv --score tea --threshold 0.5 -o out.csv", 2, "give --keep too"),
    ] {
        desk.fails(&format!("classify m --column text {line}"), status, cause);
        assert!(!desk.path("out.csv").exists() && !desk.path("out.jsonl").exists());
    }
}
