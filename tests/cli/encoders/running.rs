use firth::{Encoder, EncoderOptions, Passage};
use serde_json::json;

use super::tiny::{self, ARCHITECTURES, Tensors, WIDTH};
use super::{cosine, desk_with, infer};
use crate::support::{Desk, assert_close, column, numbers};

/// It has enough pieces to reach the wider buckets of relative places.
const TEXT: &str = "The cat sleeps quietly, by the bank of a winding river.";

/// For each architecture, what transformers computes from the same folder for that text: the first three values of
/// the mean hidden state of the last layer, and then of layer 1. `benches/encoders.py states` prints them.
const EXPECTED: [[f64; 6]; 7] = [
    [-0.993813, -1.536210, -0.077708, 0.640740, -0.949683, -0.114314],
    [2.172818, -1.207677, 1.047047, 1.432274, -1.127442, 1.763095],
    [0.349203, 0.056150, 0.088785, 0.388010, -0.227946, 0.036000],
    [0.178102, -1.077746, -0.254239, 1.074479, 0.107020, 0.074409],
    [0.073801, -0.257907, -0.682512, 0.630713, -0.170328, -0.524230],
    [-0.430067, 0.038178, -0.128463, 0.152230, -0.948956, 0.493148],
    [-0.142392, 0.129948, -0.672706, -0.726704, 0.653425, -0.019931],
];

#[test]
fn every_architecture_gives_the_states_of_transformers_in_any_batch() {
    for (architecture, expected) in ARCHITECTURES.into_iter().zip(EXPECTED) {
        let desk = desk_with(architecture);
        let last = infer(&desk, architecture, TEXT).remove(0);
        let first = infer(&desk, &format!("{architecture} --layer 1"), TEXT).remove(0);
        assert_close(&[&last[..3], &first[..3]].concat(), &expected, 1e-4);
        let among_others =
            infer(&desk, architecture, &format!("a dog\n{TEXT}\n{}", "the money of a cat\n".repeat(200)));
        assert_close(&among_others[1], &last, 1e-5);
    }
}

fn set_modules(desk: &Desk, modules: &[(&str, &str)]) {
    let module =
        |(path, class): &(&str, &str)| json!({ "path": path, "type": format!("sentence_transformers.models.{class}") });
    desk.write("bert/modules.json", json!(modules.iter().map(module).collect::<Vec<_>>()).to_string());
}

#[test]
fn a_sentence_transformers_folder_sets_the_pooling_the_norm_and_the_length() {
    let desk = desk_with("bert");
    let pooled = |config: serde_json::Value| {
        desk.write("bert/pool/config.json", config.to_string());
        infer(&desk, "bert", "cat").remove(0)
    };
    let mean = infer(&desk, "bert", "cat").remove(0);
    let word = numbers(&desk.json("vector bert cat --in cat"));
    set_modules(&desk, &[("", "Transformer"), ("pool", "Pooling")]);
    let first = pooled(json!({ "pooling_mode_cls_token": true, "pooling_mode_mean_tokens": false }));
    let last = pooled(json!({ "pooling_mode": "lasttoken" }));
    let combined =
        |rule: &dyn Fn([f64; 3]) -> f64| (0..WIDTH).map(|at| rule([first[at], word[at], last[at]])).collect::<Vec<_>>();
    assert_close(&mean, &combined(&|[a, b, c]| (a + b + c) / 3.0), 1e-5);
    assert_close(&pooled(json!({ "pooling_mode": "max" })), &combined(&|[a, b, c]| a.max(b).max(c)), 1e-5);
    assert_close(
        &pooled(json!({ "pooling_mode": "weightedmean" })),
        &combined(&|[a, b, c]| (a + 2.0 * b + 3.0 * c) / 6.0),
        1e-5,
    );
    assert_close(&pooled(json!({ "pooling_mode": ["cls", "mean"] })), &[first, mean.clone()].concat(), 1e-5);

    set_modules(&desk, &[("", "Transformer"), ("pool", "Pooling"), ("dense", "Dense"), ("norm", "Normalize")]);
    let mut dense = Tensors::default();
    dense.linear("linear", 2, WIDTH);
    desk.write("bert/dense/model.safetensors", dense.bytes());
    desk.write("bert/dense/config.json", r#"{"activation_function": "torch.nn.modules.activation.Tanh"}"#);
    let (weights, biases) = (tiny::values("linear.weight", 2 * WIDTH), tiny::values("linear.bias", 2));
    let sum = |row: usize| mean.iter().zip(&weights[row * WIDTH..]).map(|(x, &w)| x * f64::from(w)).sum::<f64>();
    let [a, b] = [0, 1].map(|row| (sum(row) + f64::from(biases[row])).tanh());
    assert_close(&pooled(json!({ "pooling_mode": "mean" })), &[a / a.hypot(b), b / a.hypot(b)], 1e-5);

    desk.write("bert/sentence_bert_config.json", r#"{"max_seq_length": 4}"#);
    let rows = infer(&desk, "bert", "the cat\nthe cat of a dog\nthe dog");
    assert!(rows[0] == rows[1] && rows[0] != rows[2]);
    assert!(desk.run("infer bert texts.txt").1.contains("1 of 3 texts were cut to the encoder's 4 pieces"));
}

#[test]
fn a_prompt_goes_before_each_text_and_search_gives_queries_their_own() {
    let desk = desk_with("bert");
    let plain = infer(&desk, "bert", "cat\nriver,cat\nmoney,cat");
    assert_eq!(infer(&desk, "bert --prompt river,", "cat")[0], plain[1]);
    let in_context = desk.json("vector bert cat --in river,cat");
    assert_eq!(desk.json("vector bert cat --in cat --prompt river,"), in_context);
    let best =
        |flags: &str| desk.json(&format!("search texts.txt --model bert --query cat {flags}"))[0]["score"].clone();
    let across = cosine(&plain[1], &plain[2]);
    assert_close(&numbers(&json!([best("--prompt money, --query-prompt river,")])), &[across], 1e-5);

    set_modules(&desk, &[("", "Transformer")]);
    let config = json!({ "prompts": { "query": "river,", "passage": "money," }, "default_prompt_name": "passage" });
    desk.write("bert/config_sentence_transformers.json", config.to_string());
    assert_eq!(infer(&desk, "bert", "cat")[0], plain[2]);
    assert_eq!(infer(&desk, "bert --prompt-name query", "cat")[0], plain[1]);
    assert_eq!(infer(&desk, "bert --prompt=", "cat")[0], plain[0]);
    assert_close(&numbers(&json!([best("")])), &[across], 1e-5);
    desk.fails("vector bert cat --prompt-name title", 2, r#"it names ["passage", "query"]"#);
    desk.fails("search texts.txt --query cat --prompt a", 2, "--prompt is for an encoder");
}

#[test]
fn documents_keep_their_ids_and_are_searched_and_compared() {
    let desk = desk_with("bert");
    let rows = infer(&desk, "bert", "the cat\n\nriver, bank.\nmoney");
    assert_eq!(infer(&desk, "bert", "\u{feff}the  cat\r\n\r\nriver, bank.\r\nmoney\r\n"), rows);
    assert_eq!(infer(&desk, "bert --documents tagged", "x\tthe\ny\triver, bank.\nx\tcat\nz\tmoney"), rows);
    assert_eq!(infer(&desk, "bert --documents paragraph", "the\ncat\n\nriver,\nbank.\n\n\nmoney"), rows);

    let found = desk.json("search texts.txt --documents paragraph --model bert --query money");
    assert_eq!(found[0]["id"], "3");
    let mut expected = rows.iter().map(|row| cosine(row, &rows[2])).collect::<Vec<_>>();
    expected.sort_by(|a, b| b.total_cmp(a));
    assert_close(&numbers(&column(&found, "score")), &expected, 1e-5);

    let batch = desk.pipe("score bert --batch", "the cat\tmoney\n");
    assert_eq!(String::from_utf8_lossy(&batch.stdout), format!("the cat money\t{:.4}\n", cosine(&rows[0], &rows[2])));
}

#[test]
fn a_word_in_its_sentence_is_the_mean_of_its_own_pieces() {
    let desk = desk_with("gpt2");
    let encoder = Encoder::open(desk.path("gpt2"), &EncoderOptions::default()).unwrap();
    let vector = |word: &str, text: &str| -> Vec<f64> {
        encoder.in_context(&[Passage::marking(word, text).unwrap()]).unwrap()[0]
            .iter()
            .map(|&value| value.into())
            .collect()
    };
    // GPT-2 sees only what came before.
    assert_close(&vector("bank", "river BANK, money"), &vector("bank", "river bank"), 1e-5);
    assert!(cosine(&vector("bank", "money bank"), &vector("bank", "river bank")) < 0.999);
    let halves = vector("river", "é river bank").into_iter().zip(vector("bank", "é river bank"));
    assert_close(&vector("river bank", "é river bank"), &halves.map(|(a, b)| (a + b) / 2.0).collect::<Vec<_>>(), 1e-5);
    desk.fails("vector gpt2 bank --in riverbank", 1, "is not a word of");
}

#[test]
fn pieces_that_hold_the_space_before_them_cover_their_own_word() {
    let desk = desk_with("roberta");
    let tokenizer = json!({
        "pre_tokenizer": { "type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true },
        "post_processor": {
            "type": "RobertaProcessing", "cls": ["<s>", 2], "sep": ["</s>", 3],
            "trim_offsets": true, "add_prefix_space": false,
        },
        "model": { "type": "WordLevel", "unk_token": "<unk>", "vocab": { "<unk>": 0, "the": 7, "Ġa": 9, "Ġcat": 13 } },
    });
    let encoder = || Encoder::open(desk.path("roberta"), &EncoderOptions::default()).unwrap();
    let vectors = |encoder: Encoder| {
        let passages = ["the", "a", "cat"].map(|word| Passage::marking(word, "the a cat").unwrap());
        (encoder.in_context(&passages).unwrap(), encoder.words(&["cat"]).unwrap())
    };
    // The usual tiny tokenizer gives these words the same ids.
    let expected = vectors(encoder());
    desk.write("roberta/tokenizer.json", tokenizer.to_string());
    assert_eq!(vectors(encoder()), expected);
}

#[test]
fn senses_follow_the_company_that_a_word_keeps() {
    let desk = desk_with("bert");
    desk.write(
        "uses.txt",
        "River, the Bank.\nriver, a bank.\nriver, of bank.\nbank money money money money\nbanks\n".repeat(10),
    );
    let found = desk.json("senses bert bank uses.txt --senses 2 -o senses.svg");
    assert_eq!(found["occurrences"], 40);
    assert_eq!(found["senses"][0]["words"][0], "river");
    assert_eq!(found["senses"][1]["words"], json!(["money"]));
    assert_eq!(found["senses"][1]["uses"].as_array().unwrap().len(), 10);
    assert!(desk.text("senses.svg").contains("[bank] money money"));
    desk.fails("senses bert dog uses.txt", 1, "has 0 uses");
    desk.fails("senses bert bank uses.txt -o senses.jpg", 2, "must end in .svg or .png");
}

#[test]
fn an_encoder_is_scored_on_words_on_contexts_and_on_sentences() {
    let desk = desk_with("bert");
    let texts = ["the cat of a dog", "a river, a bank", "the money of the bank", "a dog of the river", "of the cat."];
    let rows = infer(&desk, "bert", &texts.join("\n"));
    let rated = |a: usize, b: usize| format!("{}\t{}\t{}\n", texts[a], texts[b], cosine(&rows[a], &rows[b]));
    desk.write("sts.tsv", [(0, 1), (0, 2), (1, 3), (2, 4), (3, 4)].map(|(a, b)| rated(a, b)).concat());
    let scored = desk.json("eval bert sts.tsv");
    assert_eq!((&scored[0]["kind"], &scored[0]["score"]), (&json!("sentences"), &json!(1.0)));

    // The pairs differ only in their contexts.
    let in_context = |before: &str| numbers(&desk.json(&format!("vector bert bank --in {before},bank")));
    let line = |before: &str| {
        let rating = cosine(&in_context("river"), &in_context(before));
        format!("1\tbank\tn\tbank\tn\tRiver , <b> bank </b>\t{before} , <b> Bank </b>\t{rating}\n")
    };
    desk.write("scws.txt", ["river", "money", "cat", "dogs"].map(line).concat());
    let scored = &desk.json("eval bert scws.txt")[0];
    assert_eq!((&scored["score"], &scored["alternatives"][0]["score"]), (&json!(1.0), &json!(null)));

    desk.write("analogies.txt", ": all\njapan tokyo poland warsaw\n");
    desk.fails("eval bert analogies.txt", 2, "an encoder has none");
    desk.train("corpus.txt --min-count 1");
    let scored = desk.json("eval bert analogies.txt --compare model.firth");
    assert_eq!((column(&scored, "used"), &scored[0]["cut_off"]), (json!([1, 1]), &scored[1]["cut_off"]));
}

#[test]
fn a_folder_that_cannot_be_run_says_what_to_do() {
    let desk = desk_with("bert");
    let with = |file: &str, bytes: &[u8], cause: &str| {
        let before = desk.read(file);
        desk.write(file, bytes);
        desk.fails("vector bert cat", 1, cause);
        desk.write(file, before);
    };
    let config = |old: &str, new: &str, cause: &str| {
        with("bert/config.json", desk.text("bert/config.json").replace(old, new).as_bytes(), cause);
    };
    config("\"bert\"", "\"xlnet\"", "any object with encode(texts)");
    config("\"num_hidden_layers\":2", "\"num_hidden_layers\":99999999999", "they lack encoder.layer.2");
    config("\"num_attention_heads\":3", "\"num_attention_heads\":5", "of 5 heads");
    config("\"num_attention_heads\":3", "\"num_attention_heads\":0", "0 heads");
    config("\"max_position_embeddings\":64", "\"max_position_embeddings\":99999999999", "do not fit its config");
    config("\"max_position_embeddings\":64", "\"max_position_embeddings\":2", "no room for text");
    config("\"pad_token_id\":1", "\"position_embedding_type\":\"relative_key\"", "position_embedding_type");
    with("bert/model.safetensors", &desk.read("bert/model.safetensors")[..9000], "download it again");
    with("bert/tokenizer.json", b"{", "tokenizer.json: it cannot be read");
    desk.fails("vector bert cat --layer 3", 2, "from 0 to this encoder's 2");
    desk.fails("similar bert cat", 2, "firth distil");
    desk.fails("infer bert corpus.txt --lowercase", 2, "--lowercase does not apply");

    desk.write("bert/modules.json", r#"[{"path": "", "type": "custom_st.Transformer"}]"#);
    desk.fails("vector bert cat", 1, "does not run its module custom_st.Transformer");
    set_modules(&desk, &[("", "Transformer"), ("norm", "Normalize"), ("pool", "Pooling")]);
    desk.fails("vector bert cat", 1, "Normalize in that place");
    set_modules(&desk, &[("", "Transformer")]);
    for (file, config, cause) in [
        ("sentence_bert_config.json", r#"{"transformer_task": "fill-mask"}"#, "has transformer_task"),
        ("sentence_bert_config.json", r#"{"tokenizer_args": {"do_lower_case": false}}"#, "has tokenizer_args"),
        ("config_sentence_transformers.json", r#"{"model_type": "CrossEncoder"}"#, "it is a CrossEncoder"),
        ("config_sentence_transformers.json", r#"{"truncate_dim": 0}"#, "cannot be read"),
        ("adapter_config.json", "{}", "the adapter"),
    ] {
        desk.write(&format!("bert/{file}"), config);
        desk.fails("vector bert cat", 1, cause);
        std::fs::remove_file(desk.path(&format!("bert/{file}"))).unwrap();
    }
    set_modules(&desk, &[("../bert", "Transformer")]);
    desk.fails("vector bert cat", 1, "it has no ../bert/config.json");
    set_modules(&desk, &[]);
    std::fs::rename(desk.path("bert/model.safetensors"), desk.path("bert/pytorch_model.bin")).unwrap();
    desk.fails("vector bert cat", 1, "only pickled");
}

#[test]
#[ignore = "downloads 90 MB"]
fn minilm_gives_the_vectors_of_other_programs() {
    let encoder = Encoder::open("hf:sentence-transformers/all-MiniLM-L6-v2", &EncoderOptions::default()).unwrap();
    let wide = |row: &Vec<f32>| row.iter().map(|&value| f64::from(value)).collect::<Vec<_>>();
    // From sentence-transformers.
    assert_close(&wide(&encoder.texts(&[TEXT]).unwrap()[0])[..3], &[0.150395, 0.025789, -0.015638], 1e-4);
    let uses =
        ["We fished from the bank of the river.", "The stream's muddy bank", "The bank raised its interest rate."];
    let rows = encoder.in_context(&uses.map(|text| Passage::marking("bank", text).unwrap())).unwrap();
    // From transformers.
    assert_close(&[1, 2].map(|other| cosine(&wide(&rows[0]), &wide(&rows[other]))), &[0.765520, 0.807310], 1e-4);
}
