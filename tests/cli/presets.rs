use firth::Config;
use serde_json::json;

use crate::support::{Desk, assert_close};

fn printed(desk: &Desk, arguments: &str) -> toml::Table {
    desk.run(&format!("train corpus.txt {arguments} --print-config")).0.parse().unwrap()
}

#[test]
fn flags_and_keys_win_over_a_preset_wherever_it_is_named() {
    let desk = Desk::with_lines(0);
    let fast = printed(&desk, "--preset fast");
    assert_eq!((fast["window"].as_integer(), fast["word-vectors"].as_str()), (Some(6), Some("blend")));
    assert!(desk.run("train corpus.txt --preset fast --print-config").0.contains("\n# epochs = 2 "));
    assert_eq!(printed(&desk, "")["row-rates"].as_float(), Some(0.0));

    desk.write("before.toml", "epochs = 7\npreset = 'FAST'\n");
    desk.write("after.toml", "preset = 'fast'\nepochs = 7\n");
    desk.write("keys.toml", "epochs = 7\n");
    desk.write("best.toml", "preset = 'best'\nepochs = 7\n");
    let mut expected = fast.clone();
    expected.insert("epochs".into(), 7.into());
    for arguments in [
        "--config before.toml",
        "--config after.toml",
        "--config keys.toml --preset fast",
        "--config best.toml --preset fast",
        "--epochs 7 --preset fast",
    ] {
        assert_eq!(printed(&desk, arguments), expected, "{arguments}");
    }
    // A flag wins even at its default.
    assert_eq!(printed(&desk, "--preset fast --epochs 5")["epochs"].as_integer(), Some(5));

    for (arguments, expected) in [
        ("--preset fast", ("cbow", "positional", 6)),
        ("--preset fast --model cbow", ("cbow", "positional", 6)),
        ("--preset fast --model skipgram", ("skipgram", "weighted", 3)),
        ("--model pv-dm --preset fast", ("pv-dm", "weighted", 3)),
        ("--preset best", ("cbow", "positional", 8)),
        ("--model skipgram --preset best", ("skipgram", "weighted", 5)),
        ("--preset fast --window 40", ("skipgram", "weighted", 40)),
        ("--preset best --objective hs", ("skipgram", "weighted", 5)),
    ] {
        let config = printed(&desk, arguments);
        let text = |key: &str| config[key].as_str().unwrap();
        let found = (text("model"), text("window-kind"), config["window"].as_integer().unwrap());
        assert_eq!(found, expected, "{arguments}");
    }
    assert_eq!(printed(&desk, "--model pv-dm --preset fast")["learning-rate"].as_float(), Some(0.1));
    let start_width = |arguments| printed(&desk, arguments)["start-width"].as_float().unwrap();
    let kinds = [
        "--model cbow",
        "--subwords 3-6",
        "--model cbow --subwords 3-6",
        "--model cbow --subwords 3-6 --start-width 1",
    ];
    assert_eq!(kinds.map(start_width), [1.0, 1.0, 10.0, 1.0]);
    let by_dim = [
        "--column item --group-by user",
        "--column item --group-by user --dim 4",
        "--column item --group-by user --dim 4 --start-width 30",
        "--column item --group-by user --dim 16 --preset fast",
        "--preset best --dim 16",
    ];
    assert_eq!(by_dim.map(start_width), [30.0, 2.0, 30.0, 8.0, 30.0]);

    let mut config = Config::default();
    config.set("preset", "best").unwrap();
    assert_eq!(config.settings.subwords.to_string(), "3-6");
    assert!(config.set("preset", "quick").unwrap_err().to_string().contains("one of fast, best"));
}

#[test]
fn items_and_graphs_have_presets_of_their_own() {
    let desk = Desk::with_lines(0);
    for (data, window) in [("--graph", 10), ("--column item --group-by user", 20)] {
        let config = printed(&desk, &format!("--preset fast {data}"));
        assert_eq!((config["window"].as_integer(), config["sample"].as_float()), (Some(window), Some(0.0)));
        assert_eq!(printed(&desk, &format!("--preset fast {data}"))["word-vectors"].as_str(), Some("sum"));
    }
    let best = printed(&desk, "--column item --group-by user --preset best");
    assert_eq!(["window", "min-count", "dim"].map(|key| best[key].as_integer().unwrap()), [5, 1, 128]);
    assert_eq!((best["sample"].as_float(), best["subwords"].as_str()), (Some(0.0), Some("none")));
}

/// A released version wrote this checkpoint, when `fast` stood for other settings. It is never regenerated.
#[test]
fn a_checkpoint_resumes_with_the_preset_that_it_began_with() {
    let desk = Desk::with_lines(0);
    desk.write("corpus.txt", "the cat the café\n".repeat(20));
    desk.write("m.checkpoint", include_bytes!("../data/v1-fast.checkpoint"));
    let run =
        "train corpus.txt -o m --preset fast --dim 4 --sample 0 --epochs 5000 --batch-size 80 --device cpu --resume";
    desk.fails(&format!("{run} --negatives 7"), 1, "negatives was 6 and is now 7");
    let (_, log) = desk.run(run);
    assert!(log.contains("resuming at step") && !log.contains("fixed point"), "{log}");
    let settings = &desk.json("info m")["settings"];
    assert_eq!((&settings["window"], &settings["word-vectors"]), (&json!(5), &json!("sum")));
}

#[test]
fn a_preset_learns_and_its_model_repeats_from_the_settings_that_it_stores() {
    let desk = Desk::new();
    for preset in ["fast --epochs 6", "best --buckets 5000", "fast --epochs 6 --model skipgram"] {
        let run = format!("--dim 24 --sample 1e-3 --device cpu --reproducible --preset {preset}");
        desk.run(&format!("train corpus.txt -o m {run}"));
        let nearest = desk.json("analogy m japan tokyo poland");
        assert_eq!(nearest[0]["word"], "warsaw", "{preset}");
        desk.write("stored.toml", desk.run("info m --print-config").0);
        desk.run("train corpus.txt -o again --config stored.toml");
        assert!(desk.read("m") == desk.read("again"), "{preset}");
    }
}

#[test]
fn a_model_records_which_matrix_is_its_default() {
    let desk = Desk::new();
    desk.train("corpus.txt --word-vectors sum");
    assert_eq!(desk.json("info model.firth")["settings"]["word-vectors"], json!("sum"));
    for matrix in ["target", "context"] {
        desk.run(&format!("export model.firth -o {matrix} --format word2vec-binary --matrix {matrix}"));
    }
    let sum: Vec<f64> =
        desk.vector("target", "yen").iter().zip(desk.vector("context", "yen")).map(|(w, c)| w + c).collect();
    assert_close(&desk.vector("model.firth", "yen"), &sum, 1e-5);
}

#[test]
fn what_a_model_cannot_honour_is_refused_with_the_preset_named() {
    let desk = Desk::with_lines(50);
    for (arguments, cause) in [
        ("--preset fast --model glove", "model glove cannot use a preset"),
        ("--preset fast --model sent2vec", "preset fast does not suit model sent2vec on text"),
        ("--preset fast --model pv-dbow", "preset fast does not suit model pv-dbow on text"),
        ("--preset fast --objective hs", "does not suit objective hierarchical-softmax on text"),
        ("--preset best --model pv-dm", "preset best does not suit model pv-dm on text"),
        ("--model cbow --window-kind positional --window 31", "with position weights, window is 31"),
        ("--window-kind positional", "model skipgram cannot use window-kind positional"),
        ("--preset best --graph", "preset best does not suit model skipgram on a graph"),
        ("--preset fast --graph --model cbow", "model cbow on a graph"),
        ("--preset best --column a --group-by b --model pv-dm", "model pv-dm on items"),
        (
            "--preset best --word-vectors sum",
            "set word-vectors to target or blend (--print-config shows what preset best sets)",
        ),
        ("--word-vectors context --objective hs", "trains no context vectors"),
        ("--word-vectors target --model pv-dbow", "set word-vectors to context"),
        ("--word-vectors sum --model lsa", "cannot use word-vectors"),
        ("--row-rates 2", "row-rates is 2, but must be from 0 to 1"),
    ] {
        desk.fails(&format!("train corpus.txt -o m {arguments}"), 2, cause);
    }
}
