use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::support::Desk;

/// Eight groups of twelve nodes, with most edges within a group.
pub fn edges() -> String {
    let mut generator = Xoshiro256PlusPlus::seed_from_u64(1);
    let pairs = (0..96).flat_map(|a| (0..a).map(move |b| (a, b)));
    let edges = pairs.filter(|(a, b)| generator.random_bool(if a / 12 == b / 12 { 0.6 } else { 0.002 }));
    edges.map(|(a, b)| format!("{a} {b}\n")).collect()
}

fn desk() -> Desk {
    let desk = Desk::with_lines(0);
    desk.write("edges.txt", edges());
    desk.write("flights.csv", format!("origin,airport,seats\n{}", edges().replace(' ', ",").replace('\n', ",2\n")));
    desk
}

#[cfg(unix)]
#[test]
fn the_manual_s_commands_run() {
    desk().follow(include_str!("../../docs/graphs.md"));
}

#[test]
fn held_out_links_are_predicted_and_the_printed_config_repeats_the_run() {
    let desk = desk();
    let train = "train edges.txt -o m --graph --q 2 --hold-out 0.2 --dim 16 --device cpu --reproducible";
    let scored = &desk.json(train)["scores"][0];
    assert!(scored["score"].as_f64().unwrap() > 0.9 && scored["alternatives"][0]["score"].as_f64().unwrap() < 0.65);
    assert_eq!(desk.json("eval m edges.txt")[0]["score"], scored["score"]);
    desk.write("again.toml", desk.run("info m --print-config").0);
    desk.run("train edges.txt -o again --config again.toml --cache ids");
    assert_eq!(desk.read("again"), desk.read("m"));
    assert!(desk.run("train edges.txt -o again --config again.toml --cache ids --seed 2").1.contains("stale"));
}

#[test]
fn auc_has_its_known_value() {
    let desk = Desk::with_lines(0);
    // The only pair that is no edge has a cosine between those of the two edges.
    desk.write("v.txt", "a 1 0\nb 1 0.1\nc 0 -1\n");
    desk.write("test.txt", "a b\nb c\n");
    assert_eq!(desk.json("eval v.txt test.txt --graph")[0]["score"], 0.5);
    desk.write("v.txt", "a 1 0\nb 1 0.1\nc 0 1\n");
    assert_eq!(desk.json("eval v.txt test.txt --graph")[0]["score"], 1.0);
}

#[test]
fn the_defaults_give_way_to_flags_and_to_the_model() {
    let desk = desk();
    let config = desk.json("train edges.txt --window 3 --graph --objective hs --print-config");
    assert_eq!((&config["window"], &config["epochs"], config["word-vectors"].is_null()), (&3.into(), &1.into(), true));
    assert_eq!(desk.json("train edges.txt --graph --print-config")["word-vectors"], "sum");
}

#[test]
fn what_is_passed_over_is_said() {
    let desk = desk();
    assert!(desk.run("vocab edges.txt").1.contains("looks like an edge list"));
    desk.write("sizes.txt", format!("96 {}\n{}", edges().lines().count(), edges()));
    assert!(desk.run("vocab sizes.txt --graph").1.contains("line 1 is taken as an edge, but may be a heading"));
    desk.write("floats.txt", edges().replace('\n', ".0\n"));
    assert!(desk.run("vocab floats.txt --graph").1.contains("are taken as two different names"));
    desk.write("third.txt", edges().replace('\n', " 0.5\n") + "1 2 -1\n");
    assert!(desk.run("vocab third.txt --graph").1.contains("only the first 2 of 3 columns"));
    desk.fails("vocab third.txt --graph --weighted", 1, "the weight is \"-1\"");
    desk.fails("vocab edges.txt --graph --weighted", 1, "no third column");
}
