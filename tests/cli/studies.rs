use rand::{RngExt, SeedableRng};
use serde_json::json;

use crate::support::{Desk, assert_close, column, numbers};

/// Unit vectors whose first dim runs from he to she.
const PEOPLE: &str = "she 1 0 0\nhe -1 0 0\nnurse 0.8 0.6 0\ndancer 0.6 0 0.8\nclerk 0 1 0\npilot -0.6 0.8 0\nqueen 0.8 0 0.6\nking -0.28 0 0.96\n";

#[test]
fn bias_measures_follow_their_definitions() {
    let desk = Desk::with_lines(0);
    desk.write("v", PEOPLE);
    // The associations are 1.6, 1.2, 0 and −1.2: one split in six does as well.
    let weat = &desk.json("bias weat v --targets nurse,dancer clerk,Pilot,judge --attributes she, he,")[0];
    assert_close(&numbers(&json!([weat["effect_size"], weat["p_value"]])), &[2.0 / 1.6f64.sqrt(), 1.0 / 6.0], 1e-6);
    assert_eq!((&weat["exact"], &weat["missing"]), (&json!(true), &json!(["judge"])));
    let uneven = desk.json("bias weat v --targets nurse,dancer,pilot clerk, --attributes she, he,");
    assert_eq!(uneven[0]["p_value"], 0.5);

    let distance = desk.json("bias distance v --words nurse,clerk --groups she, he,");
    assert_close(&[distance["score"].as_f64().unwrap()], &[(0.4f64.sqrt() - 3.6f64.sqrt()) / 2.0], 1e-6);
    let direct = desk.json("bias direct v --words pilot,nurse --pairs she:he");
    assert_close(&numbers(&json!([direct["score"], direct["words"][0]["score"]])), &[0.7, 0.8], 1e-6);

    desk.run("bias remove v --pairs she:he --keep dancer, --equalize queen:king -o fair");
    let side = (1.0 - 0.78f64.powi(2)).sqrt();
    for (word, expected) in [
        ("nurse", [0.0, 1.0, 0.0]),
        ("dancer", [0.6, 0.0, 0.8]),
        ("queen", [side, 0.0, 0.78]),
        ("king", [-side, 0.0, 0.78]),
    ] {
        assert_close(&desk.vector("fair", word), &expected, 1e-6);
    }
}

#[test]
fn word_lists_as_people_save_them() {
    let desk = Desk::with_lines(0);
    for text in [
        "\u{feff}nurse\r\n\r\nclerk \r\nnurse\r\n",
        "# jobs\nWord\nnurse\nclerk",
        "\"nurse\",\"clerk\",",
        "nurse clerk\n",
        "# a; b\nnurse,clerk\n",
        "nurse 12\nclerk 3\n",
        "Jobs of 1950\njob;share\nnurse;0,5\nclerk;2\n",
        "[[\"nurse\", 0.5], \"clerk\"]",
    ] {
        desk.write("list", text);
        assert_eq!(firth::read_words(desk.path("list")).unwrap(), ["nurse", "clerk"], "{text:?}");
    }
    for text in ["she he\nher his\n", "word1\tword2\r\nshe\the\r\nher\this\r\n", "[[\"she\",\"he\"],[\"her\",\"his\"]]"]
    {
        desk.write("list", text);
        assert_eq!(firth::read_pairs(desk.path("list")).unwrap(), [["she", "he"], ["her", "his"]], "{text:?}");
    }
    desk.write("list", "she,he\nher\n");
    assert!(firth::read_pairs(desk.path("list")).unwrap_err().to_string().contains("line 2: expected two words"));
}

#[test]
fn alignment_undoes_a_rotation_and_finds_the_word_that_moved() {
    let (desk, mut generator) = (Desk::with_lines(0), rand::rngs::Xoshiro256PlusPlus::seed_from_u64(1));
    let (mut then, mut now) = (String::new(), String::new());
    for id in 0..200 {
        let [x, y, z] = [(); 3].map(|()| generator.random_range(-1.0..1.0f64));
        let sign = if id == 7 { -1.0 } else { 1.0 };
        then += &format!("w{id} {x} {y} {z}\n");
        now += &format!("w{id} {} {} {}\n", sign * z, sign * (0.6 * x - 0.8 * y), sign * (0.8 * x + 0.6 * y));
    }
    desk.write("then", then);
    desk.write("now", now);
    desk.run("align then --onto now -o turned");
    assert_close(&desk.vector("turned", "w3"), &desk.vector("now", "w3"), 1e-5);
    let moved = desk.json("change then now --top 2");
    assert_eq!(moved[0]["word"], "w7");
    assert_close(&numbers(&column(&moved, "score")), &[2.0, 0.0], 1e-5);
    let history = desk.json("change then now --word w7");
    assert_close(&numbers(&column(&history, "cosine")), &[-1.0, 1.0], 1e-5);
    assert_eq!(column(&history[0]["neighbours"], "word"), column(&desk.json("similar then w7"), "word"));
}

#[test]
fn the_frequency_floor_keeps_rare_words_out_of_the_ranking() {
    let desk = Desk::new();
    desk.run("train corpus.txt -o a --model svd --dim 4 --sample 0");
    desk.run("train corpus.txt -o b --model svd --dim 4 --sample 0 --window 1");
    // Only the eight filler words are that common.
    assert_eq!(desk.json("change a b --min-count 500 --top 99").as_array().unwrap().len(), 8);
    desk.fails("change a b --min-count 5000", 1, "lower min-count");
}
