use firth::Config;

use crate::support::Desk;

#[test]
fn flags_win_over_the_file_even_at_their_default_and_paths_follow_the_file() {
    let desk = Desk::new();
    desk.write("runs/a.toml", "\u{feff}corpus = '../corpus.txt'\r\noutput = 'a.firth'\r\ndim = 7\r\nwindow = 2\r\nsample = 0\r\ndevice = 'CPU'\r\nreproducible = true\r\n");
    desk.run("train --config runs/a.toml --window 5");
    let info = desk.json("info runs/a.firth");
    assert_eq!(
        (&info["dim"], &info["settings"]["window"], &info["training"]["synchronous"]),
        (&7.into(), &5.into(), &true.into())
    );
}

#[test]
fn a_wrong_line_is_named_with_what_would_be_accepted() {
    let desk = Desk::with_lines(0);
    for (line, cause) in [
        ("learning_rate = 0.1", "unknown key \"learning_rate\"; the nearest known key is \"learning-rate\""),
        ("negativs = 3", "unknown key \"negativs\"; the nearest known key is \"negatives\""),
        ("dim = -3", "dim is -3, but must be a whole number"),
        ("dim = 5000", "dim is 5000, but must be from 1 to 2048"),
        ("precision = 'f8'", "precision is \"f8\", but must be one of f32, f16, i16, auto"),
        ("epochs = 2", "duplicate key"),
        ("dim 3", ""),
    ] {
        desk.write("c.toml", format!("epochs = 1\n\n{line}\n"));
        desk.fails("train --config c.toml", 2, &format!("c.toml, line 3: {cause}"));
    }
}

#[test]
fn every_example_runs() {
    let desk = Desk::with_lines(0);
    let examples: Vec<_> = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/configs"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    assert!(examples.len() >= 5);
    for path in &examples {
        desk.write(&format!("configs/{}", path.file_name().unwrap().display()), std::fs::read(path).unwrap());
    }
    for name in ["text8", "corpus.txt", "dump/a"] {
        desk.write(&format!("data/{name}"), "a b c d e f\n".repeat(60));
    }
    desk.write("data/events.csv", crate::items::events());
    desk.write("data/edges.txt", crate::graphs::edges());
    desk.write("data/topics.txt", "__label__x a b\n__label__y c d\n".repeat(5));
    desk.write("data/lastfm/edges.csv", "node_1,node_2\n0,1\n1,2\n");
    let nodes: String = (0..20).map(|node| format!("{node},{}\n", node % 2)).collect();
    desk.write("data/lastfm/target.csv", format!("id,target\n{nodes}"));
    desk.write("data/cranfield/cran.all.1400.xml", "<doc><docno>1</docno><text>a b</text></doc>\n");
    desk.write("data/cranfield/cran.qry.xml", "<top><num>1</num><title>a</title></top>\n");
    desk.write("data/cranfield/cranqrel.trec.txt", "1 0 1 1\n");
    desk.write("data/wordsim353.csv", "a,b,1\nb,c,2\n");
    desk.write("data/questions-words.txt", ": s\na b c d\n");
    for name in examples.iter().map(|path| format!("configs/{}", path.file_name().unwrap().display())) {
        if desk.text(&name).contains("[sweep]") {
            assert!(firth::Sweep::open(desk.path(&name), |_| Ok(())).unwrap().runs().len() > 1);
        } else {
            desk.run(&format!("train --config {name} --device cpu --sample 0 --epochs 1"));
        }
    }
}

#[test]
fn printed_configs_repeat_the_run_from_anywhere() {
    let desk = Desk::new();
    let model = desk.train("corpus.txt --window 3 --window-kind fixed --noise-exponent -0.5 --seed 9");
    desk.write("a/base.toml", desk.run("info model.firth --print-config").0);
    desk.write("b/run.toml", "extends = '../a/base.toml'\ncorpus = '../corpus.txt'\noutput = 'again'\n");
    desk.write("c/printed.toml", desk.run("train --config b/run.toml --print-config").0);
    desk.run("train --config c/printed.toml");
    assert!(desk.read("b/again") == model);
    desk.write("a/base.toml", "extends = '../b/run.toml'");
    desk.fails("train --config b/run.toml", 2, "extends itself");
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
