use crate::support::{Desk, QUICK, assert_close, numbers};

/// The tokens of a text, with any phrases joined, and the warnings.
fn tokens(text: &str, flags: &str) -> (String, String) {
    let desk = Desk::with_lines(0);
    desk.write("text", text);
    let warnings = desk.run(&format!("phrases text -o out --min-count 1 --quiet {flags}")).1;
    (desk.text("out").lines().next().unwrap().to_owned(), warnings)
}

#[test]
fn phrases_stop_at_punctuation_and_span_connectors() {
    let text = "Paris. However, it can be the Bank of the West (New York).\n".repeat(3);
    let all = "--phrase-threshold 0 --tokenizer words";
    assert!(tokens(&text, all).0.starts_with("Paris_However it_can"));
    assert!(tokens(&text, &format!("{all} --phrase-breaks")).0.starts_with("Paris However it_can"));
    let careful = "--phrase-threshold 0 --phrase-breaks --connectors english";
    assert_eq!(
        tokens(&text, &format!("{careful} --tokenizer words")).0,
        "Paris However it can be the Bank_of_the_West New_York"
    );
    assert_eq!(
        tokens(&text, &format!("{careful} --tokenizer whitespace")).0,
        "Paris. However, it can be the Bank_of_the_West (New_York)."
    );
    assert_eq!(
        tokens(&"de Rio de Janeiro de\n".repeat(3), "--phrase-threshold 0 --connectors de,la").0,
        "de Rio_de_Janeiro de"
    );
}

#[test]
fn breaks_leave_no_trace_and_new_text_gets_the_same_phrases() {
    let desk = Desk::with_lines(0);
    desk.write("text", "\"Bank of England, gold!\n...\n(silver) coins\n".repeat(40));
    let flags =
        "--tokenizer words --phrases 1 --phrase-threshold 0 --phrase-breaks --connectors of --sample 0 --device cpu";
    let report = desk.json(&format!("train text -o m {flags} --model pv-dm"));
    assert_eq!((&report["vocabulary"], &report["corpus_words"]), (&4.into(), &240.into()));
    desk.run(&format!("train text -o m {flags}"));
    assert_eq!(desk.vector("m", "Bank of England nowhere"), desk.vector("m", "Bank_of_England"));
}

#[test]
fn unspaced_scripts_are_segmented_and_the_old_tokenizer_warns() {
    let text = "我们喜欢北京。日本語の勉強、ภาษาไทยง่าย can't";
    let (cut_up, warnings) = tokens(text, "--passes 0 --tokenizer words");
    assert!(cut_up.starts_with("我 们 喜") && warnings.contains("--tokenizer segmented"));
    assert_eq!(
        tokens(text, "--passes 0 --tokenizer segmented"),
        ("我们 喜欢 北京 日本語 の 勉強 ภาษา ไทย ง่าย can't".into(), String::new())
    );
}

#[test]
fn text_is_composed_before_it_is_cut_and_chinese_has_a_tokenizer_of_its_own() {
    let decomposed = "こ\u{3099}はんを食へ\u{3099}る";
    assert_eq!(tokens(decomposed, "--passes 0 --tokenizer segmented").0, "ごはん を 食べる");
    assert_eq!(tokens("cafe\u{301}+", "--passes 0 --tokenizer words --token-pattern café[+]").0, "café+");

    let review = "服务员很热情，性价比高，naïve can't";
    let (words, warnings) = tokens(review, "--passes 0 --tokenizer chinese");
    assert_eq!((&*words, &*warnings), ("服务员 很 热情 性价比 高 naïve can't", ""));
    assert_eq!(tokens(review, "--passes 0").0, words);
    assert!(tokens(review, "--passes 0 --tokenizer words").1.contains("--tokenizer chinese"));
    assert!(tokens("ภาษาไทยง่ายมากสำหรับทุกคน", "--passes 0").0.starts_with("ภาษา "));
    for already_cut in [&*words, "ภาษา ไทย ง่าย มาก สำหรับ ทุกคน", "日本語 の 勉強 を しています"]
    {
        assert_eq!(tokens(already_cut, "--passes 0"), (already_cut.into(), String::new()));
    }
}

#[test]
fn a_model_s_tokenizer_serves_every_command_that_takes_text() {
    let desk = Desk::with_lines(0);
    let texts = ["中国经济发展", "世界经济问题", "中国社会问题", "世界社会发展"];
    desk.write("text", (texts.join("\n") + "\n").repeat(20));
    for tokenizer in ["segmented", "chinese"] {
        desk.train(&format!("text --tokenizer {tokenizer} --sample 0"));
        let inferred = numbers(&desk.json("infer model.firth text")[0]["vector"]);
        assert_close(&desk.vector("model.firth", texts[0]), &inferred, 1e-6);
        let rated = |(a, b): (usize, usize)| {
            let score = &desk.json(&format!("score model.firth {} {}", texts[a], texts[b]))["score"];
            format!("{}\t{}\t{score}\n", texts[a], texts[b])
        };
        desk.write("set.tsv", [(0, 1), (0, 2), (1, 2), (0, 3)].map(rated).concat());
        let report = desk
            .json(&format!("train text -o m {QUICK} --reproducible --tokenizer {tokenizer} --sample 0 --eval set.tsv"));
        assert_eq!(report["scores"][0]["score"], 1.0);
        desk.run("export model.firth -o vectors.txt --format word2vec-text");
        for model in ["model.firth", "vectors.txt"] {
            let scored = &desk.json(&format!("eval {model} set.tsv"))[0];
            assert_eq!((&scored["score"], &scored["used"]), (&1.0.into(), &4.into()), "{model}");
        }
    }
    let by_letter = format!("train text -o m {QUICK} --sample 0 --token-pattern . --eval set.tsv");
    assert_eq!(desk.json(&by_letter)["scores"][0]["used"], 4);
    desk.fails("vector model.firth น้ำ", 1, "is in the vocabulary: \"น้ำ\"");
}

#[test]
fn markup_is_left_out_of_raw_text() {
    let text =
        "<doc id=\"1\" title=\"A b\">\nR&amp;D<br/>is {{cite|x}}[[Fun|fun]] &lt;ref&gt;if 1 < 2<!-- no -->\n</doc>\n";
    assert_eq!(tokens(text, "--passes 0 --tokenizer words").0, "R D is fun if 1 2");
    assert!(tokens(text, "--passes 0 --tokenizer words --strip-markup=false").0.starts_with("doc id"));
    assert_eq!(tokens(text, "--passes 0 --strip-markup"), ("R&D is fun if 1 < 2".into(), String::new()));
}

#[test]
fn a_pattern_keeps_its_matches_and_spells_queries() {
    let text = "Use C++, C# or Go.\n";
    assert_eq!(tokens(text, r"--passes 0 --token-pattern \w\w+|C[+#]+").0, "Use C++ C# or Go");
    assert_eq!(tokens(text, "--passes 0 --token-pattern C[+#]+ --tokenizer words --lowercase").0, "use c++ c# or go");
    let desk = Desk::with_lines(0);
    desk.write("text", text.repeat(9));
    desk.train(r"text --token-pattern \w+[+#]* --lowercase --sample 0");
    desk.run("export model.firth -o small --format firth");
    assert_eq!(desk.vector("small", "(C++)"), desk.vector("model.firth", "c++"));
    desk.fails("vocab text --token-pattern (a", 2, "not a regular expression: unclosed group");
}
