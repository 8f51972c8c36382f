use rand::RngExt;

use super::*;
use crate::basics::random::Purpose;
use crate::config::{Method, Objective, Settings, WindowKind};
use crate::reading::corpus::{LEFT_OUT, LINE_START};
use crate::reading::sampling::{NegativeSampler, tree};
use crate::testing::{self, assert_near};

fn settings(window: usize, sample: f64, batch_size: usize) -> Settings {
    Settings { window, sample: Some(sample), batch_size: Some(batch_size), epochs: 2, ..Settings::default() }
}

/// Each input of an epoch that has contexts, with those before it and after it.
fn contexts(plan: &Plan, epoch: u64) -> Vec<(u32, Vec<u32>, Vec<u32>)> {
    let (mut batch, mut found, mut words) = (Batch::default(), Vec::new(), 0);
    for step in epoch * plan.steps_per_epoch..(epoch + 1) * plan.steps_per_epoch {
        Filler::default().step(plan, step, &mut batch).unwrap();
        let ids = |places: Range<u32>| places.map(|at| batch.outputs[at as usize]).collect();
        let used = batch.inputs.iter().zip(&batch.windows).filter(|(_, window)| window.len() > 0);
        found.extend(used.map(|(&input, window)| (input, ids(window.before()), ids(window.after()))));
        assert_eq!(batch.pairs, batch.windows.iter().map(|window| u64::from(window.len())).sum::<u64>());
        words += batch.words;
    }
    assert_eq!(words, plan.tokens.len() as u64);
    found
}

#[track_caller]
fn assert_frequency(seen: usize, draws: usize, probability: f64) {
    let expected = draws as f64 * probability;
    assert_near(seen as f64, expected, 5.0 * (expected * (1.0 - probability)).sqrt() + 1e-6);
}

#[test]
fn windows_are_the_kept_neighbours_in_the_line_whatever_the_chunks() {
    for seed in 0..24 {
        // Each token is its own word, so an id is a position.
        let mut generator = testing::generator(seed);
        let line = [2, 9, 100_000][seed as usize % 3];
        let mut token = |id| {
            (if generator.random_ratio(1, 9) { LEFT_OUT } else { id })
                | if id == 0 || generator.random_ratio(1, line) { LINE_START } else { 0 }
        };
        let tokens: Vec<u32> = (0..2000).map(&mut token).collect();
        let (window, sample) = (1 + seed as usize % 7, [0.0, 5e-5][seed as usize % 2]);
        let settings = settings(window, sample, 16 + 40 * seed as usize);
        let mut found = contexts(&Plan::new(&settings.resolve(), &tokens, &[1; 2000]), 0);
        found.sort();

        let line_of = |id: u32| tokens[..=id as usize].iter().filter(|&&token| token >= LINE_START).count();
        let kept: Vec<u32> = found.iter().map(|&(id, ..)| id).collect();
        assert!(kept.windows(2).all(|pair| pair[0] < pair[1]), "a token was trained twice");
        for (at, (id, before, after)) in found.iter().enumerate() {
            let radius = before.len().max(after.len());
            let near =
                |ids: &[u32]| ids.iter().copied().filter(|&other| line_of(other) == line_of(*id)).collect::<Vec<_>>();
            assert!(radius <= window);
            assert_eq!(*before, near(&kept[at.saturating_sub(radius)..at]));
            assert_eq!(*after, near(&kept[at + 1..kept.len().min(at + 1 + radius)]));
        }
        if sample == 0.0 {
            let lines = tokens
                .chunk_by(|_, next| *next < LINE_START)
                .map(|line| line.iter().filter(|&&token| token & LEFT_OUT != LEFT_OUT).count());
            assert_eq!(kept.len(), lines.filter(|&len| len > 1).sum::<usize>(), "a token was not trained");
        }
    }
}

#[test]
fn radii_are_uniform_and_epochs_are_shuffled_differently() {
    let tokens: Vec<u32> = (0..50_000).collect();
    let settings = settings(5, 0.0, 700);
    let settings = settings.resolve();
    let counts = vec![1; 50_000];
    let plan = Plan::new(&settings, &tokens, &counts);
    let (first, second) = (contexts(&plan, 0), contexts(&plan, 1));
    for radius in 1..=5 {
        assert_frequency(
            first.iter().filter(|(_, before, after)| before.len().max(after.len()) == radius).count(),
            50_000,
            0.2,
        );
    }
    assert!(!first.is_sorted() && !first.iter().map(|found| found.0).eq(second.iter().map(|found| found.0)));
    assert_near(plan.rate(plan.steps() / 2).into(), settings.rate / 2.0, 1e-7);
}

#[test]
fn fixed_windows_and_whole_lines_reach_as_far_as_they_say() {
    let tokens: Vec<u32> = (0..900).map(|id| id | if id % 300 == 0 { LINE_START } else { 0 }).collect();
    for (window_kind, reach) in [(WindowKind::Fixed, 3), (WindowKind::Line, 300)] {
        let settings = Settings { window_kind, ..settings(3, 0.0, 70) };
        let found = contexts(&Plan::new(&settings.resolve(), &tokens, &[1; 900]), 0);
        assert_eq!(found.len(), 900);
        for (id, before, after) in found {
            assert_eq!([before.len(), after.len()], [id % 300, 299 - id % 300].map(|room| room.min(reach) as usize));
        }
    }
}

#[test]
fn subsampling_keeps_each_word_with_word2vec_s_probability() {
    let (tokens, counts) = testing::tokens(40, 200_000, u32::MAX, 3);
    let settings = settings(2, 0.005, 5000);
    let found = contexts(&Plan::new(&settings.resolve(), &tokens, &counts), 1);
    for (id, &count) in counts.iter().enumerate() {
        let ratio = 0.005 / (count as f64 / 200_000.0);
        assert_frequency(
            found.iter().filter(|found| found.0 == id as u32).count(),
            count as usize,
            (ratio.sqrt() + ratio).min(1.0),
        );
    }
}

#[test]
fn negatives_follow_a_power_of_the_counts() {
    let counts = [5_000_000_000, 900_000_000, 900_000_000, 70_000_000, 0, 3_000_000, 3_000_000, 3_000_000, 800_000_000];
    for exponent in [0.75, 0.0, -0.5] {
        let mut words = vec![0; 400_000];
        NegativeSampler::new(&counts, exponent).draw(Key::new(1, Purpose::Chunk), &mut words);
        let masses = counts.map(|count| if count == 0 { 0.0 } else { (count as f64).powf(exponent) });
        for (id, mass) in masses.iter().enumerate() {
            assert_frequency(
                words.iter().filter(|&&word| word == id as u32).count(),
                words.len(),
                mass / masses.iter().sum::<f64>(),
            );
        }
    }
}

#[test]
fn slots_name_each_touched_row_once_in_order() {
    let (tokens, counts) = testing::tokens(5000, 9000, 3, 4);
    let settings = settings(4, 0.0, 3000);
    let mut builder = Builder::default();
    for step in 0..3 {
        builder.build(&Plan::new(&settings.resolve(), &tokens, &counts), step).unwrap();
        let Builder { batch, slots, .. } = &builder;
        for (side, uses) in [(Side::Input, &batch.inputs), (Side::Output, &batch.outputs)] {
            let touched = &slots[side];
            assert!(touched.rows.iter().eq(uses.iter().collect::<std::collections::BTreeSet<_>>()));
            assert!(touched.uses.iter().map(|&slot| &touched.rows[slot as usize]).eq(uses));
            assert_near(touched.weights.iter().map(|&weight| f64::from(weight)).sum(), 6.0 * batch.pairs as f64, 0.1);
        }
    }
}

#[test]
fn huffman_paths_are_shortest_and_tell_all_words_apart() {
    let paths = tree::paths(&[45, 16, 13, 12, 9, 5]);
    assert_eq!((0..6).map(|word| paths.get(word).len()).collect::<Vec<_>>(), [1, 3, 3, 3, 4, 4]);
    // With any slope at each node, the words' probabilities add up to 1.
    let turn = |step: &u32| {
        [0.1, 0.3, 0.6, 0.8, 0.45].map(|p| if *step < NEGATIVE { p } else { 1.0 - p })[(step & !NEGATIVE) as usize]
    };
    assert_near((0..6).map(|word| paths.get(word).iter().map(turn).product::<f64>()).sum(), 1.0, 1e-12);
}

#[test]
fn each_model_predicts_each_word_once_from_what_it_should() {
    let tokens: Vec<u32> = (0..600).map(|id| id | if id % 6 == 0 { LINE_START } else { 0 }).collect();
    let documents = testing::documents(&tokens);
    for model in [Method::Cbow, Method::PvDbow, Method::PvDm, Method::Sent2vec] {
        let settings = Settings { model, window_kind: WindowKind::Fixed, ..settings(2, 0.0, 70) };
        let settings = settings.resolve();
        let plan = Plan::new(&settings, &tokens, &[1; 600])
            .with_rows(&Default::default(), model.has_documents().then_some(&documents));
        let (mut batch, mut predicted) = (Batch::default(), Vec::new());
        for step in 0..plan.steps_per_epoch {
            Filler::default().step(&plan, step, &mut batch).unwrap();
            for (place, window) in batch.windows.iter().enumerate().filter(|(_, window)| window.len() > 0) {
                let word = batch.outputs[window.centre() as usize];
                let places: Vec<usize> = batch.bags.get(place).map_or(vec![place], |bag| bag.places().collect());
                let reach = match model {
                    Method::PvDbow => 0,
                    Method::Sent2vec => 6,
                    _ => 2,
                };
                let near =
                    (0..600).filter(|&other| other != word && other / 6 == word / 6 && other.abs_diff(word) <= reach);
                let expected = near.chain(model.has_documents().then_some(600 + word / 6));
                assert!(places.iter().map(|&at| batch.inputs[at]).eq(expected), "{model} at {word}");
                predicted.push(word);
            }
        }
        predicted.sort_unstable();
        assert!(predicted.into_iter().eq(0..600));
    }
}

#[test]
fn the_textbook_objective_gives_each_pair_its_own_negatives() {
    let tokens: Vec<u32> = (0..8).collect();
    let settings = Settings { objective: Objective::Textbook, window_kind: WindowKind::Fixed, ..settings(2, 0.0, 16) };
    let mut batch = Batch::default();
    Filler::default().step(&Plan::new(&settings.resolve(), &tokens, &[1; 8]), 0, &mut batch).unwrap();
    assert_eq!((batch.tiles.len(), batch.pairs, batch.negative_count, batch.negative_weight), (26, 26, 5, 1.0));
    // In "lemon a tablespoon of apricot jam a pinch", apricot has the contexts tablespoon, of, jam and a.
    let of_apricot = (0..26)
        .filter(|tile| batch.inputs[tile * TILE] == 4)
        .map(|tile| batch.outputs[batch.tiles[tile].band as usize]);
    assert!(of_apricot.eq([2, 3, 5, 6]));
}

#[test]
fn a_step_that_outgrows_its_fields_is_an_error_whatever_the_average_step() {
    // The counts promise one batch of tokens, but there are four, and each has a path of 19 nodes.
    let tokens = vec![0; 1 << 22];
    let settings =
        Settings { model: Method::Cbow, objective: Objective::HierarchicalSoftmax, ..settings(1, 0.0, 1 << 20) };
    let counts: Vec<u64> = (0..20).map(|word| 1 << word).collect();
    let failure = Filler::default().step(&Plan::new(&settings.resolve(), &tokens, &counts), 0, &mut Batch::default());
    assert!(failure.unwrap_err().to_string().contains("must stay below 2147483648 and 67108864"));
    assert!(fill::check_places(1 << 31, 0).is_err() && fill::check_places((1 << 31) - 1, (1 << 26) - 1).is_ok());
}

#[test]
fn subword_bags_and_tree_paths_are_those_of_the_words() {
    let (tokens, counts) = testing::tokens(30, 400, 9, 5);
    let words: crate::basics::words::Words = (0..30).map(|id| "wörd".repeat(1 + id % 3) + &id.to_string()).collect();
    let paths = tree::paths(&counts);
    for model in [Method::Skipgram, Method::Cbow] {
        let settings = Settings {
            model,
            objective: Objective::HierarchicalSoftmax,
            subwords: "2-4".parse().unwrap(),
            buckets: 50,
            window_kind: WindowKind::Fixed,
            ..settings(2, 0.0, 60)
        };
        let settings = settings.resolve();
        let input_rows = |ids: &[u32]| {
            let mut rows = Vec::new();
            ids.iter().for_each(|&id| {
                settings.hashing.unwrap().rows(words.get(id as usize), Some(id as usize), 30, &mut rows)
            });
            rows
        };
        let output_rows = |ids: &[u32]| ids.iter().flat_map(|&id| paths.get(id)).copied().collect::<Vec<u32>>();
        let mut expected = Vec::new();
        for line in tokens.chunk_by(|_, &next| next < LINE_START).filter(|line| line.len() > 1) {
            let line: Vec<u32> = line.iter().map(|token| token & !LINE_START).collect();
            for at in 0..line.len() {
                let contexts = [&line[at.saturating_sub(2)..at], &line[at + 1..line.len().min(at + 3)]].concat();
                let word = &line[at..=at];
                expected.push(match model {
                    Method::Skipgram => (input_rows(word), output_rows(&contexts)),
                    _ => (input_rows(&contexts), output_rows(word)),
                });
            }
        }

        let plan = Plan::new(&settings, &tokens, &counts).with_rows(&words, None);
        let (mut batch, mut found) = (Batch::default(), Vec::new());
        for step in 0..plan.steps_per_epoch {
            Filler::default().step(&plan, step, &mut batch).unwrap();
            for (bag, window) in batch.bags.iter().zip(&batch.windows).filter(|(_, window)| window.len() > 0) {
                let outputs = window.before().chain(window.after()).map(|place| batch.outputs[place as usize]);
                found.push((
                    bag.places().map(|place| batch.inputs[place]).collect::<Vec<_>>(),
                    outputs.collect::<Vec<_>>(),
                ));
            }
        }
        expected.sort();
        found.sort();
        assert!(expected.len() > 300 && found == expected, "{model}");
    }
}

#[test]
#[cfg(all(unix, target_pointer_width = "64"))]
fn tokens_past_2_to_the_32_are_kept_by_their_own_positions() {
    // A file of 17 GB that is one hole: zeros, which are word 0 within one line, and take no room.
    let edge = 1usize << 32;
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(4 * (edge as u64 + 1000)).unwrap();
    let map = crate::basics::files::map(file.path()).unwrap();
    let tokens: &[u32] = bytemuck::cast_slice(&map);
    let subsampler = crate::reading::sampling::Subsampler::new(&[1], 0.1);
    let key = Key::new(1, Purpose::Subsample);
    let one_by_one = |range: Range<usize>| range.map(|at| subsampler.keeps(tokens, key, at)).collect::<Vec<bool>>();

    assert_ne!(one_by_one(edge..edge + 500), one_by_one(0..500), "the draws repeat");
    for end in (edge - 70..edge + 200).step_by(7) {
        let range = edge - 101..end;
        let mut kept = Vec::new();
        let centres = crate::basics::simd::dispatch!(fearless_simd::Level::new(), simd => {
            subsampler.keep(simd, tokens, key, range.clone(), 3, &mut kept)
        });
        assert_eq!(centres.len(), one_by_one(range).iter().filter(|&&kept| kept).count());
    }

    let settings = settings(2, 0.0, 256).resolve();
    let counts = [tokens.len() as u64];
    let plan = Plan::new(&settings, tokens, &counts);
    let last = (0..plan.steps_per_epoch).map(|visit| plan.chunk(visit).places).find(|tokens| tokens.start > edge);
    assert!(last.is_some_and(|chunk| chunk.end <= tokens.len() && chunk.start % 256 == 0));
}
