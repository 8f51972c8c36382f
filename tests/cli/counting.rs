use crate::support::{Desk, assert_close, numbers};

/// The classroom counts of Jurafsky and Martin, Speech and Language Processing.
const COUNTS: &str = "counts,computer,data,result,pie,sugar\ncherry,2,8,9,442,25\nstrawberry,0,0,1,60,19\ndigital,1670,1683,85,5,4\ninformation,3325,3982,378,5,13\n";

#[test]
fn the_worked_example_s_ppmi_and_cosines() {
    let desk = Desk::with_lines(0);
    let semicolons = format!("\u{feff}My counts\r\n\r\n{}", COUNTS.replace(',', ";").replace('\n', "\r\n"));
    for table in [COUNTS.to_owned(), semicolons, COUNTS.replace("counts,", "").replace(',', " ")] {
        desk.write("counts", table);
        desk.run("train --count-matrix counts -o m --model ppmi --context-smoothing 1");
        for (word, expected) in [
            ("cherry", [0.0, 0.0, 0.0, 4.3793, 3.3045]),
            ("strawberry", [0.0, 0.0, 0.0, 4.1012, 5.5115]),
            ("digital", [0.1839, 0.0120, 0.0, 0.0, 0.0]),
            ("information", [0.0173, 0.0944, 0.2815, 0.0, 0.0]),
        ] {
            assert_close(&desk.vector("m", word), &expected, 6e-5);
        }
    }
    desk.run("train --count-matrix counts -o m --model ppmi --context-smoothing 1 --shift 16 --weighting pmi");
    assert_close(&desk.vector("m", "cherry")[3..], &[0.3793, -0.6955], 6e-5);
    // Smoothing takes the columns' sums, 4997, 5673, 473, 512 and 61, to the power 0.75.
    desk.run("train --count-matrix counts -o m --model ppmi");
    let smoothed =
        512f64.powf(0.75) / [4997.0, 5673.0, 473.0, 512.0, 61.0].map(|sum: f64| sum.powf(0.75)).iter().sum::<f64>();
    assert_close(&desk.vector("m", "cherry")[3..4], &[(442.0 / 486.0 / smoothed).log2()], 1e-5);

    desk.write("counts", "pie data computer\ncherry 442 8 2\ndigital 5 1683 1670\ninformation 5 3982 3325\n");
    desk.run("train --count-matrix counts -o m --model cooccurrence");
    assert_close(
        &numbers(&crate::support::column(&desk.json("similar m information"), "score")),
        &[0.99632, 0.01775],
        6e-6,
    );
}

#[test]
fn the_worked_example_s_tf_idf() {
    let desk = Desk::with_lines(0);
    let words = [
        ("battle", 21, [1, 0, 7, 13], [0.0740, 0.0, 0.2221, 0.2819], 0.2460),
        ("good", 37, [114, 80, 62, 89], [0.0; 4], 0.0),
        ("fool", 36, [36, 58, 1, 4], [0.0187, 0.0211, 0.0036, 0.0083], 0.0119),
        ("wit", 34, [20, 15, 2, 3], [0.0486, 0.0442, 0.0175, 0.0221], 0.0367),
    ];
    let mut plays = vec![String::new(); 37];
    for (word, holding, counts, ..) in words {
        // Nine in each further play that has the word make its tf 1, which shows the idf.
        let further = std::iter::repeat_n(9, holding - counts.iter().filter(|&&count| count > 0).count());
        plays
            .iter_mut()
            .zip(counts.into_iter().chain(further))
            .for_each(|(play, count)| *play += &format!("{word} ").repeat(count));
    }
    desk.write("plays", plays.join("\n"));
    desk.run("train plays -o m --model term-document");
    for (word, _, _, expected, idf) in words {
        assert_close(&desk.vector("m", word)[..5], &[&expected[..], &[idf]].concat(), 6e-5);
    }
    for (weighting, expected) in
        [("one-hot", [1.0, 0.0, 1.0]), ("count", [1.0, 0.0, 7.0]), ("tf", [2.0, 1.0, 8.0].map(f64::log10))]
    {
        desk.run(&format!("train plays -o m --model term-document --weighting {weighting}"));
        assert_close(&desk.vector("m", "battle")[..3], &expected, 1e-6);
    }
}

#[test]
fn windows_count_neighbours_within_lines() {
    let desk = Desk::with_lines(0);
    desk.write("corpus.txt", "lemon a tablespoon of apricot jam a pinch\napricot\n");
    // The columns are a, apricot, jam, lemon, of, pinch and tablespoon.
    for (weight, far) in [("flat", 1.0), ("harmonic", 0.5), ("linear", 0.5)] {
        desk.run(&format!(
            "train corpus.txt -o m --model cooccurrence --window 2 --min-count 1 --distance-weight {weight}"
        ));
        assert_eq!(desk.vector("m", "apricot"), [far, 0.0, 1.0, 0.0, 1.0, 0.0, far]);
    }
}

#[test]
fn counts_depend_on_neither_budget_nor_threads_and_survive_matrix_market() {
    let desk = Desk::with_lines(0);
    let mut text = Vec::new();
    firth::synthetic::zipf(&mut text, 3000, 500_000, 1).unwrap();
    desk.write("corpus.txt", text);
    let train = "train corpus.txt --model cooccurrence --distance-weight harmonic --sample 0.01 --window 2";
    desk.run(&format!("{train} -o a --threads 3"));
    desk.run(&format!("{train} -o b --memory 9MB"));
    assert!(desk.read("a") == desk.read("b"));
    desk.fails(&format!("{train} -o b --memory 1MB"), 2, "needs at least 8.5 MB");

    desk.run("export a -o a.mtx --format matrix-market");
    desk.run("train --count-matrix a.mtx -o c --model cooccurrence");
    desk.run("export c -o c.mtx --format matrix-market");
    assert!(
        ["", ".rows", ".columns"]
            .iter()
            .all(|end| desk.read(&format!("a.mtx{end}")) == desk.read(&format!("c.mtx{end}")))
    );
}

#[test]
fn the_svd_finds_known_singular_values_and_vectors() {
    // 300 blocks of 2 × 2 equal counts: block b has the one singular value 2(1000 − 3b). The last row is empty.
    let desk = Desk::with_lines(0);
    let cells: String =
        (0..1200).map(|at| format!("{} {} {}\n", at / 2 + 1, at / 4 * 2 + at % 2 + 1, 1000 - 3 * (at / 4))).collect();
    desk.write(
        "m.mtx",
        format!("%%MatrixMarket matrix coordinate integer general\n% a comment\n601 600 1200\n{cells}"),
    );
    let train = "train --count-matrix m.mtx --model svd --weighting count";
    desk.run(&format!("{train} -o m --dim 10 --drop-top 2 --singular-exponent 1"));
    let expected: Vec<f64> = (2..12).map(|block| 2.0 * f64::from(1000 - 3 * block)).collect();
    assert_close(&numbers(&desk.json("info m")["training"]["singular_values"]), &expected, 2.0);
    assert_close(&[desk.vector("m", "5")[0].abs()], &[1988.0 / 2f64.sqrt()], 20.0);
    assert_eq!(desk.vector("m", "601"), [0.0; 10]);
    desk.run(&format!("{train} -o again --dim 10 --drop-top 2 --singular-exponent 1 --threads 5"));
    assert!(desk.read("m") == desk.read("again"));

    assert!(desk.run(&format!("{train} -o m --dim 310")).1.contains("a rank of only 300"));
    desk.fails(&format!("{train} -o m --dim 601"), 2, "a rank of at most 600");
}

#[test]
fn broken_matrices_are_refused_with_the_cause() {
    let desk = Desk::with_lines(0);
    let market = |rest: &str| format!("%%MatrixMarket matrix coordinate real general\n{rest}");
    for (text, cause) in [
        (market("2 2 1\n3 1 5\n"), "line 3: \"3 1 5\" is not an entry of a 2 × 2 matrix"),
        (market("2 2 1\n1 1 -5\n"), "line 3: \"-5\" is not a count"),
        (market("2 2 900000000000\n1 1 5\n"), "promises 900000000000 entries"),
        (market("900000000000 2 1\n1 1 5\n"), "need their labels"),
        ("a,b\nx,1,2\ny,nan,2\n".into(), "line 3: \"nan\" is not a count"),
        ("a,b\nx,1,2\nx,1,2\n".into(), "named \"x\""),
        ("a,b\nx,0,0\n".into(), "all of its counts are zero"),
        (String::new(), "expected a Matrix Market file"),
    ] {
        desk.write("bad", text);
        desk.fails("train --count-matrix bad -o m --model ppmi", 1, cause);
    }
}

#[test]
#[cfg(unix)]
fn a_full_temporary_disk_is_named_and_leaves_nothing() {
    let desk = Desk::new();
    std::fs::create_dir(desk.path("temp")).unwrap();
    let line = "trap '' XFSZ; ulimit -f 140; exec \"$0\" train corpus.txt -o m --model ppmi --temp-dir temp";
    let output = std::process::Command::new("sh")
        .args(["-c", line, env!("CARGO_BIN_EXE_firth")])
        .current_dir(desk.path(""))
        .output();
    crate::support::assert_failure(&output.unwrap(), 1, "temp-dir or TMPDIR moves it");
    assert!(std::fs::read_dir(desk.path("temp")).unwrap().next().is_none() && !desk.path("m").exists());
}
