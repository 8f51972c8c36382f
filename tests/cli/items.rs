use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use crate::support::{Desk, column};

const READING: &str = "--column item --group-by user --order-by time";

/// Each of 120 users takes six of the ten items of one of 12 shelves, a day apart. The rows are shuffled.
pub fn events() -> String {
    let mut generator = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut rows = Vec::new();
    for user in 0..120 {
        let mut items: Vec<u32> = (0..10).collect();
        items.shuffle(&mut generator);
        for (day, item) in (7..13).zip(items) {
            let hour = generator.random_range(10..20);
            rows.push(format!("u{user},Shelf {} - {item},2024-01-{day} {hour}:00,fine words\n", user % 12));
        }
    }
    rows.shuffle(&mut generator);
    "user,item,time,review\n".to_owned() + &rows.concat()
}

fn desk() -> Desk {
    let desk = Desk::with_lines(0);
    desk.write("events.csv", events());
    desk
}

#[cfg(unix)]
#[test]
fn the_manual_s_commands_run() {
    desk().follow(include_str!("../../docs/items.md"));
}

#[test]
fn held_out_items_are_scored_alike_in_training_metrics_eval_and_sweeps() {
    let desk = desk();
    let train =
        format!("train events.csv -o m {READING} --hold-out 1 --dim 16 --epochs 30 --device cpu --reproducible");
    let report = desk.json(&format!("{train} --metrics log"));
    let scored = &report["scores"][0];
    assert_eq!(
        (&report["corpus_words"], &scored["measure"], &scored["total"]),
        (&600.into(), &"recall@20".into(), &120.into())
    );
    let popularity = scored["alternatives"][1]["score"].as_f64().unwrap();
    assert!(scored["score"].as_f64().unwrap() > popularity + 0.3, "{scored}");
    assert!(desk.text("log").lines().last().unwrap().contains(&format!("\"score\":{}", scored["score"])));
    assert_eq!(desk.json("eval m events.csv")[0]["alternatives"], scored["alternatives"]);
    assert_eq!(desk.json("info m")["settings"]["window"], 20);

    let reading = "column = 'item'\ngroup-by = 'user'\norder-by = 'time'\nhold-out = 1\nepochs = 30\ndim = 16";
    desk.write("s.toml", format!("corpus = 'events.csv'\n{reading}\n[sweep]\nlearning-rate = [1e-6, 0.05]"));
    let ranking = desk.json("sweep s.toml --device cpu");
    assert_eq!((&ranking["measures"][1], &ranking["groups"][0]["values"][0]), (&"held out".into(), &"0.05".into()));
}

#[test]
fn recall_and_mrr_have_their_known_values() {
    let desk = Desk::with_lines(0);
    // From a, the order is b, c, d. By popularity it is d, c, b, a.
    desk.write("v.txt", "d -1 0\nc 0 1\nb 1 1\na 1 0\n");
    desk.write("test.csv", "user,item\n1,a\n1,b\n2,a\n2,c\n3,a\n3,d\n4,b\n4,a\n4,c\n5,a\n5,unknown\n");
    let scored = &desk.json("eval v.txt test.csv --column item --group-by user --top 2")[0];
    assert_eq!((&scored["score"], column(&scored["alternatives"], "score")), (&0.6.into(), vec![0.5, 0.6, 0.4].into()));
}

#[test]
fn a_column_of_text_trains_as_its_lines_would() {
    let desk = Desk::with_lines(600);
    let rows: String =
        (1..).zip(desk.text("corpus.txt").lines()).map(|(id, line)| format!("x;\"{line}\";d{id}\r\n")).collect();
    desk.write("t.csv", format!("Reviews\r\nstars;Text;id\r\n{rows}"));
    desk.train("corpus.txt --model pv-dm");
    let expected = desk.vector("model.firth --matrix documents", "7");
    desk.train("t.csv --model pv-dm --column text --id-field id");
    assert_eq!(desk.vector("model.firth --matrix documents", "d7"), expected);
    assert!(desk.run("vocab t.csv").1.contains(r#"looks like a table with the columns "stars", "Text", "id""#));
}

#[test]
fn doubtful_tables_and_settings_are_refused_or_reported() {
    let desk = desk();
    desk.write(
        "dates.csv",
        events().replace("2024-01-", "01/").replace(" 1", "/2024 1").replace("Shelf/2024", "Shelf"),
    );
    desk.fails(&format!("train dates.csv -o m {READING}"), 1, "is an ambiguous date");
    desk.fails("train events.csv -o m --column film", 1, r#"the columns are "user", "item", "time", "review""#);
    desk.fails("train events.csv -o m --group-by user", 2, "name theirs with column");
    desk.fails("train events.csv -o m --column item --hold-out 0.1", 2, "give group-by or graph");
    desk.fails(&format!("train events.csv -o m {READING} --session-gap 1h"), 1, "no pairs to train");
    desk.write("gaps.csv", events() + ",a,2024-01-01,\nu1,a,NA,\n");
    assert!(desk.run(&format!("vocab gaps.csv {READING}")).1.contains("2 rows are left out"));
}

#[test]
fn a_score_on_events_that_were_trained_on_says_so() {
    let desk = desk();
    desk.write("test.csv", events().replace("2024-01-1", "2023-01-1"));
    for (share, asked, cause) in [
        ("0", "events.csv --hold-out 0.5", Some("with hold-out 0, not 0.5")),
        ("0", "events.csv", Some("model.firth was trained on")),
        ("0", "test.csv", None),
        ("0.5", "events.csv", None),
        ("0.5", "events.csv --hold-out 0.2", None),
        ("0.5", "events.csv --hold-out 1", Some("with hold-out 0.5, not 1")),
    ] {
        desk.train(&format!("events.csv {READING} --hold-out {share}"));
        let log = desk.run(&format!("eval model.firth {asked}")).1;
        assert!(
            log.contains("too high") == cause.is_some() && log.contains(cause.unwrap_or_default()),
            "{asked}: {log}"
        );
    }
}
