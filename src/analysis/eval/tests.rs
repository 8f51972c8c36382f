use rand::RngExt;

use super::*;
use crate::testing::{self, assert_near};

fn parse(text: &str) -> Result<Items> {
    parse::parse(Path::new("set"), text)
}

#[test]
fn spearman_gives_ties_their_mean_rank() {
    // Ranks 1, 2.5, 2.5, 4 against 1, 3, 2, 4.
    assert_near(
        statistics::spearman("", [&[1.0, 5.0, 5.0, 9.0], &[0.1, 0.3, 0.2, 0.9]], 4).score.unwrap(),
        4.5 / (4.5f64 * 5.0).sqrt(),
        1e-12,
    );
}

#[test]
fn pairs_in_every_layout() {
    let pair = |a: &str, b: &str, rating| ([a.to_owned(), b.to_owned()], rating);
    let expected =
        Items::Pairs(vec![pair("old", "new", 1.5), pair("cat", "1984", 7.0), pair("up", "down", 2.0)], Vec::new());
    for text in [
        "word 1,word 2,human (mean),1,2\nold,new,1.5,1,2\ncat,1984,7,7,7\nup,down,2,1,3\n",
        "old new 1.5\ncat  1984 7\n\nup down 2",
        "# a note\r\nword 1,word 2,human (mean)\r\nold, new, 1.5\r\n\"cat\",\"1984\",\"7\"\r\n,,\r\nup,down,2,\r\n",
        "ratings of 2024\n\na;b;score\nold;new;1,5\ncat;1984;7\nup;down;2\n",
        "word1\tword2\tpos\tsimlex999\tconc\nold\tnew\ta\t1.5\t9\ncat\t1984\tn\t7\t9\nup\tdown\ta\t2\t9\n",
        "old-j new-j 1.5\ncat-n 1984-n 7\nup-v down-v 2\n",
        "id,a,b,rating\n1,old,new,1.5\n2,cat,1984,7\n3,up,down,2\n",
    ] {
        assert_eq!(parse(text).unwrap(), expected, "{text:?}");
    }
}

#[test]
fn broken_sets_are_refused_with_their_line() {
    for (text, cause) in [
        ("", "not an evaluation set"),
        ("a b 1\nc d high\ne f 2\n", "line 2: the rating \"high\""),
        ("a b 1\nc d nan\ne f 2\n", "line 2: the rating \"nan\""),
        (": s\na b c d\na b c\ne f g h\n", "line 3: an analogy has four words"),
    ] {
        let message = parse(text).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn analogy_accuracy_equals_asking_each_question() {
    let mut generator = testing::generator(1);
    let values = (0..300 * 5).map(|_| generator.random_range(-1.0..1.0)).collect();
    let vectors =
        Vectors::from_values((0..300).map(|id| format!("W{id}")).collect::<crate::basics::words::Words>(), 5, values);
    let mut text = String::from(": section\nw1 w2 w3 unknown\n");
    for question in 0..200 {
        let [a, b, c] = [(); 3].map(|()| format!("W{}", generator.random_range(0..300)));
        // One in four is given the runner-up as its answer.
        let answer = &vectors.analogy(&a, &b, &c, 2).unwrap()[usize::from(question % 4 == 0)].word;
        text += &format!("{a} {b} {c} {answer}\n").to_lowercase();
    }
    let set = Benchmark { path: "set".into(), items: parse(&text).unwrap() };
    let scored = set.evaluate(&vectors, &Protocol::default());
    assert_eq!((scored.kind, scored.score, scored.used, scored.total), (Kind::Analogy, Some(0.75), 200, 201));
    assert_eq!(set.evaluate(&vectors, &Protocol { cut_off: 0, ..Protocol::default() }).score, None);
}

#[test]
fn bootstrap_intervals_match_the_normal_approximation() {
    let right: Vec<bool> = (0..2500).map(|at| at % 5 == 0).collect();
    let [low, high] = statistics::accuracy("", &right, 2500).interval.unwrap();
    assert_near(low, 0.2 - 1.96 * 0.008, 0.002);
    assert_near(high, 0.2 + 1.96 * 0.008, 0.002);
    // Unrelated ranks have a standard error of 1/√n.
    let mut generator = testing::generator(2);
    let [a, b] = [(); 2].map(|()| (0..400).map(|_| generator.random()).collect::<Vec<f64>>());
    let [low, high] = statistics::spearman("", [&a, &b], 400).interval.unwrap();
    assert_near(high - low, 2.0 * 1.96 / 20.0, 0.025);
}

#[test]
fn multiplying_and_the_baselines_equal_asking_each_question() {
    let mut generator = testing::generator(3);
    let vectors = Vectors::new(
        (0..200).map(|id| format!("w{id}")),
        4,
        (0..800).map(|_| generator.random_range(-1.0..1.0)).collect(),
    )
    .unwrap();
    for rule in 0..4 {
        let mut text = String::new();
        for at in 0..60 {
            let [a, b, c] = [0, 1, 2].map(|word| format!("w{}", 3 * at + word));
            let mut search = crate::embeddings::vectors::Search::top(4);
            (search.multiply, search.allow_given) = (rule == 0, rule == 3);
            let (plus, minus) = match rule {
                1 => (vec![&c], vec![]),
                2 => (vec![&b, &c], vec![]),
                _ => (vec![&b, &c], vec![&a]),
            };
            let found = vectors.search(&plus, &minus, &search).unwrap();
            let answer = found.iter().find(|near| rule == 3 || ![&a, &b].contains(&&near.word)).unwrap();
            text += &format!("{a} {b} {c} {}\n", answer.word);
        }
        let set = Benchmark { path: "set".into(), items: parse(&text).unwrap() };
        let scored = set.evaluate(&vectors, &Protocol { multiply: true, baselines: true, ..Protocol::default() });
        let scores: Vec<_> =
            [scored.score].into_iter().chain(scored.alternatives.iter().map(|part| part.score)).collect();
        assert_eq!(
            scores.iter().map(|&score| score == Some(1.0)).collect::<Vec<_>>(),
            [0, 1, 2, 3].map(|own| own == rule)
        );
    }
}
