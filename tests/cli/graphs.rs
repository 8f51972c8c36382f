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
    desk.fails("vocab edges.txt", 1, "looks like an edge list");
    desk.write("sizes.txt", format!("96 {}\n{}", edges().lines().count(), edges()));
    assert!(desk.run("vocab sizes.txt --graph").1.contains("line 1 is taken as an edge, but may be a heading"));
    desk.write("floats.txt", edges().replace('\n', ".0\n"));
    let nodes = |line: &str| desk.run(line).0.lines().count();
    assert_eq!(nodes("vocab floats.txt --graph"), nodes("vocab edges.txt --graph"));
    assert!(nodes("vocab floats.txt --graph --twin-labels keep") > nodes("vocab edges.txt --graph"));
    desk.write("third.txt", edges().replace('\n', " 0.5\n") + "1 2 -1\n");
    assert!(desk.run("vocab third.txt --graph").1.contains("only the first 2 of 3 columns"));
    desk.fails("vocab third.txt --graph --weighted", 1, "the weight is \"-1\"");
    desk.fails("vocab edges.txt --graph --weighted", 1, "no third column");
}

#[test]
fn a_score_on_edges_that_were_trained_on_says_so() {
    let desk = desk();
    let part = |rest: usize| edges().lines().skip(rest).step_by(2).map(|line| format!("{line}\n")).collect::<String>();
    desk.write("even.txt", part(0));
    desk.write("odd.txt", part(1));
    desk.write("whole.firth", desk.train("edges.txt --graph --walks 1"));
    for (trained, asked, cause) in [
        ("edges.txt", "edges.txt --hold-out 0.1", Some("(with hold-out 0, not 0.1)")),
        ("edges.txt", "edges.txt", Some("model.firth was trained on")),
        ("edges.txt", "odd.txt", Some("test cases from odd.txt")),
        ("even.txt", "odd.txt", None),
        ("edges.txt --hold-out 0.2", "edges.txt", None),
        ("edges.txt --hold-out 0.2", "edges.txt --column 2,1", None),
        ("edges.txt --hold-out 0.2", "edges.txt --hold-out 0.4", Some("with hold-out 0.2, not 0.4")),
        ("edges.txt --hold-out 0.2", "edges.txt --hold-out 0", Some("was trained on")),
        ("edges.txt --hold-out 0.2 --start-from whole.firth", "edges.txt", Some("was trained on")),
    ] {
        desk.train(&format!("{trained} --graph --walks 1"));
        let (printed, log) = desk.run(&format!("eval model.firth {asked} --json"));
        let warns = (printed.contains("\"warning\""), log.contains("too high"));
        assert!(
            warns == (cause.is_some(), cause.is_some()) && log.contains(cause.unwrap_or_default()),
            "{asked}: {log}"
        );
    }
    for flags in ["--eval odd.txt", "--eval edges.txt --model glove"] {
        let log = desk.run(&format!("train edges.txt -o m --graph --walks 1 --device cpu {flags}")).1;
        assert!(log.contains("too high"), "{log}");
    }
    // GloVe stores no sample.
    for asked in ["", "--hold-out 0.1"] {
        assert!(desk.run(&format!("eval m edges.txt {asked}")).1.contains("too high"));
    }
}

/// Weighing all of the hub's edges at each step would take hours.
#[test]
fn an_extreme_bias_walks_a_large_star() {
    let desk = Desk::with_lines(0);
    desk.write("star.txt", (0..100_000).map(|leaf| format!("hub {leaf}\n")).collect::<String>());
    let counts = desk.run("vocab star.txt --graph --walks 1 --walk-length 20 --p 0.001 --q 1000").0;
    assert!(counts.starts_with("hub") && counts.lines().next().unwrap().ends_with("1000010"), "{}", &counts[..40]);
}

/// A released version wrote this checkpoint, which drew such walks in another way. It is never regenerated.
#[test]
fn a_checkpoint_of_other_walks_resumes() {
    let desk = Desk::with_lines(0);
    desk.write("ring.txt", "a b\nb a\nb c\nc b\nc d\nd c\nd b\nb d\nd e\ne d\ne f\nf g\ng e\ne c\n");
    desk.write("m.checkpoint", include_bytes!("../data/v1-walks.checkpoint"));
    let walks = "--graph --directed --hold-out 0.9 --p 0.05 --q 4 --walks 2 --walk-length 9";
    // Threads that race on seven rows for so many epochs can diverge.
    let run = "--dim 4 --epochs 3000 --device cpu --threads 1";
    let (_, log) = desk.run(&format!("train ring.txt -o m {walks} {run} --resume"));
    assert!(log.contains("resuming at step"), "{log}");
}
