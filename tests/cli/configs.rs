use firth::Config;

use crate::support::Desk;

#[test]
fn flags_win_over_the_file_even_at_their_default_and_paths_follow_the_file() {
    let desk = Desk::new();
    desk.write("runs/a.toml", "\u{feff}corpus = '../corpus.txt'\r\noutput = 'a.firth'\r\ndim = 7\r\nwindow = 2\r\nsample = 0\r\ndevice = 'CPU'\r\nreproducible = true\r\n");
    desk.run("train --config runs/a.toml --window 5");
    let info = desk.json("info runs/a.firth");
    assert_eq!((&info["dim"], &info["settings"]["window"], &info["training"]["synchronous"]), (&7.into(), &5.into(), &true.into()));
}

#[test]
fn a_wrong_line_is_named_with_what_would_be_accepted() {
    let desk = Desk::with_lines(0);
    for (line, cause) in [
        ("learning_rate = 0.1", "unknown key \"learning_rate\"; the nearest known key is \"learning-rate\""),
        ("negativs = 3", "unknown key \"negativs\"; the nearest known key is \"negatives\""),
        ("dim = -3", "dim is -3, but must be a whole number"),
        ("dim = 5000", "dim is 5000, but must be from 1 to 2048"),
        ("precision = 'f8'", "precision is \"f8\", but must be one of f32, f16"),
        ("epochs = 2", "duplicate key"),
        ("dim 3", ""),
    ] {
        desk.write("c.toml", format!("epochs = 1\n\n{line}\n"));
        desk.fails("train --config c.toml", 2, &format!("c.toml, line 3: {cause}"));
    }
}

#[test]
fn every_example_loads() {
    let examples: Vec<_> = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/configs")).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(examples.len() >= 3);
    for path in examples {
        assert!(!Config::load(&path).unwrap().corpus.is_empty(), "{path:?}");
    }
}

#[test]
fn every_key_is_a_flag_and_is_in_the_manual() {
    let help = Desk::with_lines(0).run("train --help").0;
    let manual = include_str!("../../docs/settings.md");
    for key in serde_json::to_value(Config::default()).unwrap().as_object().unwrap().keys() {
        assert!(key == "corpus" || help.contains(&format!("--{key}")), "{key} is no flag");
        assert!(manual.contains(&format!("`{key}`")), "{key} is not in docs/settings.md");
    }
}
