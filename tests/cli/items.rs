use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use crate::support::{Desk, assert_close, column, numbers};

const READING: &str = "--column item --group-by user --order-by time";

/// Each of 120 users takes six of the ten items of one of 12 shelves, a day apart. The rows are shuffled.
pub fn events() -> String {
    let mut generator = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut rows = Vec::new();
    for user in 0..120 {
        let mut items: Vec<u32> = (0..10).collect();
        items.shuffle(&mut generator);
        for (day, item) in (7..13).zip(items) {
            let hour = generator.random_range(10..20);
            rows.push(format!("u{user},Shelf {} - {item},2024-01-{day} {hour}:00,fine words\n", user % 12));
        }
    }
    rows.shuffle(&mut generator);
    "user,item,time,review\n".to_owned() + &rows.concat()
}

fn desk() -> Desk {
    let desk = Desk::with_lines(0);
    desk.write("events.csv", events());
    desk
}

#[cfg(unix)]
#[test]
fn the_manual_s_commands_run() {
    let desk = desk();
    desk.write("later.csv", "user,item,time\nu1,Shelf 1 - 0,2030-01-01\n");
    desk.follow(include_str!("../../docs/items.md"));
    assert!(desk.read("next.parquet").starts_with(b"PAR1"));
}

#[test]
fn held_out_items_are_scored_alike_in_training_metrics_eval_and_sweeps() {
    let desk = desk();
    let train = format!(
        "train events.csv -o m {READING} --hold-out 1 --hold-out-by last-item --dim 16 --epochs 30 --device cpu --reproducible"
    );
    let report = desk.json(&format!("{train} --metrics log"));
    let scored = &report["scores"][0];
    assert_eq!(
        (&report["corpus_words"], &scored["measure"], &scored["total"]),
        (&600.into(), &"recall@20".into(), &120.into())
    );
    let popularity = scored["alternatives"][1]["score"].as_f64().unwrap();
    assert!(scored["score"].as_f64().unwrap() > popularity + 0.3, "{scored}");
    assert!(desk.text("log").lines().last().unwrap().contains(&format!("\"score\":{}", scored["score"])));
    assert_eq!(desk.json("eval m events.csv")[0]["alternatives"], scored["alternatives"]);
    assert_eq!(desk.json("info m")["settings"]["window"], 5);

    let reading = "column = 'item'\ngroup-by = 'user'\norder-by = 'time'\nhold-out = 1\nepochs = 30\ndim = 16";
    desk.write("s.toml", format!("corpus = 'events.csv'\n{reading}\n[sweep]\ndim = [2, 16]"));
    let ranking = desk.json("sweep s.toml --device cpu");
    assert_eq!(ranking["measures"][1], "held out recall@20");
    assert!(ranking["groups"][0]["results"][1]["mean"].as_f64().unwrap() > 0.9);
}

/// From a, the order is b, c, d. By popularity it is d, c, b, a.
const KNOWN_VECTORS: &str = "d -1 0\nc 0 1\nb 1 1\na 1 0\n";

#[test]
fn recall_mrr_and_ndcg_have_their_known_values() {
    let desk = Desk::with_lines(0);
    desk.write("v.txt", KNOWN_VECTORS);
    desk.write("test.csv", "user,item\n1,a\n1,b\n2,a\n2,c\n3,a\n3,d\n4,b\n4,a\n4,c\n5,a\n5,unknown\n");
    let scored = &desk.json("eval v.txt test.csv --column item --group-by user --top 2")[0];
    let second = 1.0 / 3f64.log2();
    assert_eq!(scored["score"], 0.6);
    let expected = [0.5, 0.6, 0.4, (2.0 + second) / 5.0, (1.0 + 2.0 * second) / 5.0];
    assert_close(&numbers(&column(&scored["alternatives"], "score"))[..5], &expected, 1e-9);

    // Only co-occurrence knows that d goes with a. User 1 is offered b and c, and takes c, d and an unknown item.
    desk.write("past.csv", "user,item\n1,a\n2,a\n2,d\n3,b\n4,b\n");
    desk.write("later.csv", "item,user\nc,1\nd,1\nc,1\nnew,1\na,9\n");
    let eval = "eval v.txt past.csv --future later.csv --column item --group-by user --top 2";
    let scored = &desk.json(eval)[0];
    let others = numbers(&column(&scored["alternatives"], "score"));
    assert_close(
        &[scored["score"].as_f64().unwrap(), others[0], others[3]],
        &[1.0 / 3.0, 0.5, second / (1.0 + second)],
        1e-9,
    );
    assert_eq!((&scored["alternatives"][6]["name"], others[6]), (&"co-occurrence, MRR@2".into(), 1.0));
    // User 9 is new, and is offered d and c.
    assert_eq!((&scored["used"], &scored["total"]), (&1.into(), &2.into()));
    assert_eq!((&scored["alternatives"][8]["name"], others[8]), (&"recall@2 with new users".into(), 1.0 / 6.0));
    desk.write("one.csv", "user,item\n1,b\n2,c\n");
    desk.fails("eval v.txt one.csv --column item --group-by user", 1, "--future");
}

#[test]
fn a_recommendation_s_score_is_the_weighted_sum_of_its_signals() {
    let desk = Desk::with_lines(0);
    let rows = "u,a,1\nu,b,2\nv,b,3\nv,c,4\nv,d,5\nw,d,6\nw,a,7\nx,c,8\nx,b,9\nx,c,10\n";
    desk.write("e.csv", format!("user,item,time\n{rows}"));
    desk.run(&format!("train e.csv -o m {READING} --dim 8 --hold-out 0 --device cpu"));
    let vectors = firth::Vectors::open(desk.path("m")).unwrap();
    let cosine = |a: &str, b: &str| {
        f64::from(firth::Metric::Cosine.between(&vectors.vector(a).unwrap(), &vectors.vector(b).unwrap()))
    };
    let all = desk.json("recommend m e.csv --decay 0.5 --popularity 0.1 --repeats");
    let rule = &desk.json("info m")["training"]["recommending"];
    let [of_all, follows, recent, own] = ["all", "follows", "recent", "own"].map(|key| rule[key].as_f64().unwrap());
    // For u: each item's count, its recent count, how much it follows b and a, and u's own count.
    for (item, count, recent_count, after_b, after_a, own_count) in [
        ("a", 2.0, 0.0, 0.5, 0.0, 1.0),
        ("b", 3.0, 0.0, 0.0, 1.0, 1.0),
        ("c", 3.0, 1.0, 2.5, 0.0, 0.0),
        ("d", 2.0, 0.0, 0.5f64.sqrt(), 0.5, 0.0),
    ] {
        let likeness = |decay: f64| (cosine("b", item) + decay * cosine("a", item)) / (1.0 + decay);
        let expected = (1.0 - of_all) * likeness(0.5)
            + of_all * likeness(0.99)
            + follows * (after_b / 13.0 + 0.7 * after_a / 12.0f64).sqrt()
            + 0.1 * f64::ln(count)
            + recent * f64::ln_1p(recent_count)
            + own * f64::ln_1p(own_count);
        let row = all.as_array().unwrap().iter().find(|row| row["user"] == "u" && row["item"] == item).unwrap();
        assert_close(&[row["score"].as_f64().unwrap()], &[expected], 1e-5);
    }
}

#[test]
fn a_short_list_is_the_start_of_the_whole_ranking() {
    let desk = desk();
    desk.run(&format!("train events.csv -o m {READING} --dim 4 --epochs 1 --device cpu"));
    for flags in ["", "--repeats"] {
        let mut whole = desk.json(&format!("recommend m events.csv --top 999 {flags}"));
        whole.as_array_mut().unwrap().retain(|row| row["rank"].as_u64().unwrap() <= 3);
        assert_eq!(desk.json(&format!("recommend m events.csv --top 3 {flags}")), whole);
    }
}

#[test]
fn the_latest_period_is_held_out_in_whole_baskets_and_its_new_items_get_vectors() {
    let desk = Desk::with_lines(0);
    // Each of 60 users has a basket of three at ten times. The last baskets of the even users have a new item.
    let basket = |number: usize| {
        let (user, turn) = (number % 60, number / 60);
        let item = |at: usize| match (turn, at, user % 2) {
            (9, 0, 0) => "new".to_owned(),
            (_, _, half) => format!("half{half}-{}", (user / 2 + turn * 3 + at) % 20),
        };
        (0..3).map(|at| format!("u{user},{},{number}\n", item(at))).collect::<String>()
    };
    desk.write("e.csv", "user,item,time\n".to_owned() + &(0..600).map(basket).collect::<String>());
    let (printed, log) = desk.run(&format!("train e.csv -o m {READING} --dim 8 --device cpu --json"));
    assert!(log.contains("the latest 180 of 1800 events") && !log.contains("warning"), "{log}");
    let scored = &serde_json::from_str::<serde_json::Value>(&printed).unwrap()["scores"][0];
    // The other half of the users fitted the weights.
    assert_eq!(
        (&scored["total"], &scored["alternatives"][8]["name"]),
        (&30.into(), &"recent popularity, recall@20".into())
    );
    assert_eq!(desk.json("eval m e.csv")[0]["alternatives"], scored["alternatives"]);
    assert!(desk.json("similar m new")[0]["word"].as_str().unwrap().starts_with("half0"));
    // Without a period, a sequence gives up its last basket whole.
    assert_eq!(desk.json(&format!("train e.csv -o m {READING} --dim 2 --hold-out 1"))["corpus_words"], 1620 + 1);
}

#[test]
fn an_export_recommends_as_its_model_does_and_a_table_s_new_items_count_at_once() {
    let desk = desk();
    desk.run(&format!("train events.csv -o m {READING} --dim 16 --device cpu"));
    desk.run("export m -o copy.firth");
    desk.write("one.csv", "user,item,time\nv,Shelf 3 - 1,2024-01-08\n");
    for asked in ["events.csv", "one.csv"] {
        let items = |model: &str| column(&desk.json(&format!("recommend {model} {asked} --top 3")), "item");
        assert!(items("m") == items("copy.firth") && items("m")[0].as_str().unwrap().starts_with("Shelf"));
    }
    let pair = |user: usize| format!("n{user},Shelf 3 - 1,2024-02-01,\nn{user},fresh,2024-02-02,Fresh title\n");
    let new: String = (0..30).map(pair).collect::<String>() + "v,Shelf 3 - 1,2024-02-03,\n";
    desk.write("new.csv", format!("user,item,time,review\n{new}"));
    for tables in ["new.csv", "events.csv new.csv"] {
        let all = desk.json(&format!("recommend m {tables} --top 1 --show review"));
        let last = all.as_array().unwrap().last().unwrap();
        assert_eq!([&last["user"], &last["item"], &last["review"]], ["v", "fresh", "Fresh title"], "{tables}");
    }
    desk.fails("train new.csv -o next --start-from m", 1, "--forget");
    desk.run("train events.csv new.csv -o next --start-from m --epochs 1");
    desk.fails("recommend m --history fresh --show review", 2, "--titles");
    assert_eq!(desk.json("similar next fresh --show review --titles events.csv")[0]["review"], "fine words");
}

#[test]
fn every_user_gets_the_same_items_on_any_device_as_after_their_history_alone() {
    let desk = Desk::with_lines(0);
    // More users than one batch holds, and one with a history too long for a GPU.
    let row = |user: usize, at: usize| format!("u{user},i{}\n", (user * 7 + at * at) % 97);
    let rows: String =
        (0..1500).flat_map(|user| (0..if user == 3 { 200 } else { 4 }).map(move |at| row(user, at))).collect();
    desk.write("e.csv", format!("user,item\n{rows}"));
    desk.run("train e.csv -o m --column item --group-by user --dim 8 --epochs 2 --device cpu");
    let all = desk.json("recommend m e.csv --top 2 --device cpu --threads 1 --pairing cross");
    assert_eq!(column(&all, "user"), (0..3000).map(|row| format!("u{}", row / 2)).collect::<serde_json::Value>());
    let history: Vec<String> = (0..4).map(|at| row(1499, at)[6..].trim().to_owned()).collect();
    let alone = desk.json(&format!("recommend m --top 2 --pairing cross --history {}", history.join(" ")));
    assert_eq!([&alone[0]["item"], &alone[1]["item"]], [&all[2998]["item"], &all[2999]["item"]]);
    if desk.has_gpu() {
        assert_eq!(desk.json("recommend m e.csv --top 2 --device gpu --pairing cross"), all);
    }
    assert!(desk.run("recommend m --history i1x").1.contains("so these are the most popular"));
    desk.fails("recommend m e.csv --decay 2", 2, "from 0 to 1");
}

#[test]
fn held_out_items_choose_the_rule_that_the_model_then_recommends_by() {
    let desk = Desk::with_lines(0);
    // Each user comes back to their last item.
    let of_user = |user: usize| [0, 1, 2, 2].map(|at| format!("{user},i{}\n", (user * 13 + at * (1 + user % 5)) % 200));
    desk.write("e.csv", "user,item\n".to_owned() + &(0..600).flat_map(of_user).collect::<String>());
    let report =
        desk.json("train e.csv -o m --column item --group-by user --hold-out 0.5 --min-count 1 --dim 16 --device cpu");
    assert_eq!(desk.json("info m")["training"]["recommending"]["repeats"], true);
    assert!(report["scores"][0]["score"].as_f64().unwrap() > 0.5);
    assert_eq!(desk.json("eval m e.csv")[0]["score"], report["scores"][0]["score"]);
    assert!(desk.run("recommend m --history i7 --top 50").0.contains("i7 "));
    desk.fails("eval m e.csv --repeats=false", 1, "can answer none");

    // A pipe is read for the held-out events and again for training.
    let flags = "--column item --group-by user --min-count 1 --dim 16 --reproducible";
    desk.run(&format!("train e.csv -o file {flags}"));
    assert!(desk.pipe(&format!("train - -o piped {flags}"), &desk.text("e.csv")).status.success());
    assert_eq!(desk.json("recommend piped e.csv"), desk.json("recommend file e.csv"));
}

#[test]
fn training_holds_out_what_the_corpus_can_spare_and_never_chooses_by_a_test_set() {
    let desk = desk();
    let has_chosen = |desk: &Desk| desk.json("info m")["training"]["recommending_otherwise"].is_object();
    let train = format!("train -o m {READING} --dim 8 --epochs 2 --device cpu");
    desk.run(&format!("{train} events.csv"));
    assert!(has_chosen(&desk) && !desk.run("recommend m events.csv").1.contains("warning"));
    assert!(desk.pipe(&format!("{train} -"), &events()).status.success() && has_chosen(&desk));
    desk.write("one.csv", "user,item,time\nu1,Shelf 1 - 1,1\nu1,Shelf 1 - 2,2\n");
    let report = desk.json(&format!("{train} one.csv --eval events.csv"));
    assert!(report["scores"].as_array().unwrap().len() == 1 && !has_chosen(&desk));
    desk.run(&format!("vocab events.csv {READING} -o counts.tsv"));
    let counts = desk.text("counts.tsv");
    assert_eq!(counts.lines().filter_map(|line| line.rsplit('\t').next()?.parse::<u64>().ok()).sum::<u64>(), 720);
}

#[test]
fn later_events_that_were_trained_on_get_a_warning() {
    let desk = desk();
    let all = events();
    let with_head = |is_later: bool| {
        let rows = all.lines().skip(1).filter(|row| row.contains("2024-01-12") == is_later);
        rows.fold("user,item,time,review\n".to_owned(), |text, row| text + row + "\n")
    };
    desk.write("past.csv", with_head(false));
    desk.write("later.csv", with_head(true));
    for (trained, is_too_high) in [("past.csv", false), ("events.csv", true)] {
        desk.train(&format!("{trained} {READING}"));
        assert_eq!(desk.json("eval model.firth past.csv --future later.csv")[0]["warning"].is_string(), is_too_high);
    }
}

#[test]
fn a_column_of_text_trains_as_its_lines_would() {
    let desk = Desk::with_lines(600);
    let rows: String =
        (1..).zip(desk.text("corpus.txt").lines()).map(|(id, line)| format!("x;\"{line}\";d{id}\r\n")).collect();
    desk.write("t.csv", format!("Reviews\r\nstars;Text;id\r\n{rows}"));
    desk.train("corpus.txt --model pv-dm");
    let expected = desk.vector("model.firth --matrix documents", "7");
    desk.train("t.csv --model pv-dm --column text --id-field id");
    assert_eq!(desk.vector("model.firth --matrix documents", "d7"), expected);
    desk.fails("vocab t.csv", 1, r#"looks like a table that starts "stars", "Text", "id""#);
}

#[test]
fn doubtful_tables_and_settings_are_refused_or_reported() {
    let desk = desk();
    desk.write(
        "dates.csv",
        events().replace("2024-01-", "01/").replace(" 1", "/2024 1").replace("Shelf/2024", "Shelf"),
    );
    desk.fails(&format!("train dates.csv -o m {READING}"), 1, "is an ambiguous date");
    desk.fails("train events.csv -o m --column film", 1, r#"the columns are "user", "item", "time", "review""#);
    desk.fails("train events.csv -o m --group-by user", 2, "name theirs with column");
    desk.fails("train events.csv -o m --column item --hold-out 0.1", 2, "give group-by or graph");
    desk.fails(&format!("train events.csv -o m {READING} --session-gap 1h"), 1, "no pairs to train");
    desk.write("gaps.csv", events() + ",a,2024-01-01,\nu1,a,NA,\n");
    assert!(desk.run(&format!("vocab gaps.csv {READING}")).1.contains("2 rows are left out"));
}

#[test]
fn a_score_on_events_that_were_trained_on_says_so() {
    let desk = desk();
    desk.write("test.csv", events().replace("2024-01-1", "2023-01-1"));
    for (share, asked, cause) in [
        ("0", "events.csv --hold-out 0.5", Some("with hold-out 0, not 0.5")),
        ("0", "events.csv", Some("model.firth was trained on")),
        ("0", "test.csv", None),
        ("0.5", "events.csv", None),
        ("0.5", "events.csv --hold-out 0.2", None),
        ("0.5", "events.csv --hold-out 1", Some("with hold-out 0.5, not 1")),
    ] {
        desk.train(&format!("events.csv {READING} --hold-out {share} --hold-out-by last-item"));
        let log = desk.run(&format!("eval model.firth {asked}")).1;
        assert!(
            log.contains("too high") == cause.is_some() && log.contains(cause.unwrap_or_default()),
            "{asked}: {log}"
        );
    }
}

#[test]
fn a_user_whose_id_is_saved_as_a_float_is_the_same_user_in_training() {
    let desk = Desk::with_lines(0);
    let table = |ending: &str| -> String {
        let row = |at: usize| format!("{}{},i{},{at}\n", at % 40 + 1, if at < 400 { "" } else { ending }, at * at % 31);
        ["user,item,time\n".into()].into_iter().chain((0..600).map(row)).collect()
    };
    let [plain, mixed] = ["", ".0"].map(|ending| {
        desk.write("e.csv", table(ending));
        desk.train(&format!("e.csv {READING} --sample 0"))
    });
    assert!(plain == mixed);
}

#[test]
fn later_events_that_the_histories_have_already_are_refused() {
    let desk = Desk::with_lines(0);
    let rows = |range: std::ops::Range<usize>| -> String {
        let row = |at: usize| format!("u{},i{},{at}\n", at % 60, at * at % 97);
        ["user,item,time\n".into()].into_iter().chain(range.map(row)).collect()
    };
    for (name, range) in [("early.csv", 0..540), ("all.csv", 0..600), ("late.csv", 540..600)] {
        desk.write(name, rows(range));
    }
    desk.train(&format!("early.csv {READING} --sample 0"));
    desk.run("eval model.firth early.csv --future late.csv");
    desk.fails("eval model.firth all.csv --future late.csv", 1, "already end with the events of late.csv");
}
