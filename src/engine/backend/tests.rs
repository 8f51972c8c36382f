//! The GPU, the CPU and the float64 reference take the same steps.

use fearless_simd::Level;
use rand::RngExt;

use super::cases::{Case, assert_same_change, classifiers, family, levels, load, tuned_family, unload};
use super::cpu::{Cpu, StepKind};
use super::gpu::{Gpu, Options};
use super::reference::{self, Matrices};
use super::*;
use crate::basics::error::Error;
use crate::basics::simd;
use crate::config::models::Gradient;
use crate::config::{Method, Objective, Precision, Settings, Shape, Size, Storage, WindowKind};
use crate::engine::batch::{TILE, TextRule, Tile, Window};
use crate::testing::{self, assert_near, with_threads};

#[test]
fn the_worked_example_step() {
    // One target, with one context and two negative samples.
    let mut windows = vec![Window::new(0, 0, 0, 0); TILE];
    windows[0] = Window::new(0, 0, 1, 1);
    let tiles = vec![Tile { negatives: 2, band: 0, band_len: 2 }];
    let batch = Batch {
        tiles,
        inputs: vec![0; TILE],
        windows,
        outputs: vec![0, 1, 2, 3],
        negative_count: 2,
        negative_weight: 1.0,
        rate: 0.1,
        damped: true,
        ..Batch::default()
    };
    let matrices = |w: [f64; 3], c: [[f64; 3]; 3]| {
        [vec![w.to_vec()], [[0.0; 3]].iter().chain(&c).map(|row| row.to_vec()).collect()]
    };
    let start = matrices([0.1, 0.2, 0.7], [[0.3, -0.2, 0.5], [-0.4, 0.1, 0.2], [0.6, 0.3, -0.1]]);
    let expected = matrices(
        [0.102923, 0.171009, 0.715316],
        [[0.304158, -0.191684, 0.529107], [-0.4053, 0.089401, 0.162903], [0.594875, 0.28975, -0.135875]],
    );

    let mut actual = start.clone();
    assert_near(reference::synchronous_step(&mut actual, &batch), 2.010934, 1e-6);
    assert_same_change("the reference", &start, &actual, &expected, 3e-5);
    let shape = Shape { rows: [1, 4], dim: 3, precision: Storage::F32 };
    for level in levels() {
        let mut cpu = Cpu::new(shape, level, StepKind::InPlace).unwrap();
        load(&mut cpu, &start);
        assert_near(cpu.tiles_in_place(&batch), 2.010934, 3e-5);
        assert_same_change(simd::name(level), &start, &unload(&mut cpu, &shape), &expected, 3e-5);
    }
}

#[test]
fn every_model_and_objective_agrees() {
    family(70, 150, 20).for_each(|case| case.check(1, 1e-4));
}

#[test]
fn row_rates_offsets_and_weighted_windows_agree() {
    for case in tuned_family(70, 150, 20) {
        let batch = case.batch(0);
        let has_negatives = matches!(case.settings.objective, Objective::NegativeSampling | Objective::Textbook);
        assert!(batch.row_rates.at(Side::Output, 0) < batch.row_rates.at(Side::Output, 5));
        assert_eq!(batch.offsets.is_some(), has_negatives);
        case.check(1, 1e-4);
    }
    assert!(tuned_family(70, 150, 20).any(|case| case.batch(0).taper == 0.2));
}

#[test]
fn bags_and_the_softmax_agree_across_small_pages_and_wide_tiles() {
    for case in family(1100, 330, 9).filter(|case| case.settings.objective == Objective::Softmax) {
        Case { binding: Some(100 * 64), ..case }.check(1, 1e-4);
    }
}

#[test]
fn classifiers_agree() {
    classifiers(5, 37, 20).for_each(|case| case.check(1, 1e-4));
    // Many labels that all score high are the most that one-vs-all can add to an input.
    for case in classifiers(300, 300, 9).filter(|case| case.settings.objective == Objective::OneVsAll) {
        Case { binding: Some(100 * 64), spread: 3.0, ..case }.check(1, 1e-4);
    }
}

#[test]
fn classifiers_in_place_agree_with_float64_whether_or_not_their_texts_are_damped() {
    for spread in [0.4, 6.0] {
        for case in classifiers(5, 15, 20).map(|case| Case { spread, ..case }) {
            let (start, mut expected, batch) = (case.start(), case.start(), case.batch(0));
            let loss = reference::in_place_step(&mut expected, &batch);
            let mut cpu = case.cpu(Level::new());
            load(&mut cpu, &start);
            assert_near(cpu.tiles_in_place(&batch), loss, 1e-4 * loss);
            let actual = unload(&mut cpu, &case.shape());
            assert_same_change(&format!("{spread}, {:?}", case.settings), &start, &actual, &expected, 1e-3);
        }
    }
}

#[test]
fn without_damping_the_step_is_the_plain_sum() {
    Case::new(20, 300, |settings| (settings.dim, settings.damping) = (8, false)).check(1, 1e-4);
}

#[test]
fn every_model_in_place_agrees_with_float64() {
    for case in family(9, 14, 20).chain(tuned_family(9, 14, 20)) {
        let (start, mut expected, batch) = (case.start(), case.start(), case.batch(0));
        let loss = reference::in_place_step(&mut expected, &batch);
        let mut cpu = case.cpu(Level::new());
        load(&mut cpu, &start);
        assert_near(cpu.tiles_in_place(&batch), loss, 1e-4 * loss);
        assert_same_change(&format!("{:?}", case.settings), &start, &unload(&mut cpu, &case.shape()), &expected, 1e-4);
    }
}

#[test]
fn words_that_tiles_share_take_their_whole_change_in_place() {
    // A shared word is composed a tile early and changed a tile late, which a low rate hides.
    let kinds = [(WindowKind::Dynamic, "2-3"), (WindowKind::Dynamic, "none"), (WindowKind::Positional, "none")];
    for (window, (kind, subwords)) in [1, 5, 8, 9, 30].into_iter().flat_map(|window| kinds.map(|kind| (window, kind))) {
        let case = Case::new(300, 1000, |settings| {
            (settings.model, settings.subwords, settings.buckets) = (Method::Cbow, subwords.parse().unwrap(), 500);
            (settings.dim, settings.window, settings.learning_rate) = (20, window, Some(1e-4));
            settings.window_kind = kind;
        });
        let (start, mut expected, batch) = (case.start(), case.start(), case.batch(0));
        assert_eq!(batch.tiles_share_tokens, window <= 8);
        reference::in_place_step(&mut expected, &batch);
        let mut cpu = case.cpu(Level::new());
        load(&mut cpu, &start);
        cpu.tiles_in_place(&batch);
        let actual = unload(&mut cpu, &case.shape());
        assert_same_change(&format!("{:?}", case.settings), &start, &actual, &expected, 5e-3);
    }
}

#[test]
fn windows_agree_at_any_dim_and_width_and_on_lines_of_any_length() {
    for (seed, (dim, window)) in
        [(1, 1), (4, 2), (5, 8), (33, 5), (100, 9), (130, 30), (300, 3)].into_iter().enumerate()
    {
        for kind in [WindowKind::Dynamic, WindowKind::Positional] {
            let mut case = Case::new(150, 700, |settings| {
                (settings.model, settings.window_kind) = (Method::Cbow, kind);
                (settings.dim, settings.window) = (dim, window);
            });
            (case.tokens, case.counts) = testing::tokens(150, 700, [2, 7, 200][seed % 3], seed as u64);
            assert_eq!(case.batch(0).positions.is_some(), kind == WindowKind::Positional);
            case.check(1, 1e-4);
        }
    }
}

#[test]
fn hot_rows_are_damped_in_place_as_in_float64() {
    // Rows 512 apart share a running total, and a rate just off the round ones keeps heats off the limit itself.
    for (words, rate) in [(3, 0.0503), (40, 0.503), (2100, 0.203)] {
        for mut case in family(words, 15, 20).chain(tuned_family(words, 15, 20)) {
            case.settings.rate = rate;
            let (start, mut expected, batch) = (case.start(), case.start(), case.batch(0));
            reference::in_place_step(&mut expected, &batch);
            let mut cpu = case.cpu(Level::new());
            load(&mut cpu, &start);
            cpu.tiles_in_place(&batch);
            let actual = unload(&mut cpu, &case.shape());
            assert_same_change(&format!("{:?}", case.settings), &start, &actual, &expected, 1e-3);
        }
    }
}

#[test]
fn gradients_match_finite_differences() {
    for case in family(12, 40, 3).chain(tuned_family(12, 40, 3)).chain(classifiers(4, 9, 3)) {
        // Giving each row of a bag the whole gradient is a convention, and no loss's gradient.
        let (start, batch) = (case.start(), Batch { gradient: Gradient::Shared, ..case.batch(0) });
        // The loss that is reported is not smoothed.
        let batch =
            Batch { text_rule: TextRule { usual_rows: batch.text_rule.usual_rows, ..TextRule::default() }, ..batch };
        let gradient = |matrices: &Matrices| reference::gradient(matrices, &batch, 0..batch.tiles.len());
        for (side, rows) in gradient(&start).sums.iter().enumerate() {
            for (at, sum) in rows.iter().flatten().enumerate() {
                let loss = |nudge: f64| {
                    let mut moved = start.clone();
                    moved[side][at / 3][at % 3] += nudge;
                    gradient(&moved).loss
                };
                assert_near(*sum, (loss(-1e-5) - loss(1e-5)) / 2e-5, 1e-6);
            }
        }
    }
}

#[test]
fn a_tile_in_place_agrees_with_float64_at_every_simd_level() {
    for (seed, dim) in (1..=50).chain([63, 100, 129, 300, 2048]).enumerate() {
        let case = Case::new(9, 5 + seed % 12, |settings| {
            (settings.dim, settings.seed, settings.window) = (dim, seed as u64, 1 + seed % 9);
            settings.shared_negatives = Some(1 + seed % 19);
        });
        let (start, mut expected, batch) = (case.start(), case.start(), case.batch(0));
        assert_eq!(batch.tiles.len(), 1);
        let loss = reference::in_place_step(&mut expected, &batch);
        for level in levels() {
            let mut cpu = case.cpu(level);
            load(&mut cpu, &start);
            assert_near(cpu.tiles_in_place(&batch), loss, 1e-4 * loss);
            assert_same_change(simd::name(level), &start, &unload(&mut cpu, &case.shape()), &expected, 1e-4);
        }
    }
}

#[test]
fn one_step_agrees_at_awkward_dims_with_repeated_rows_and_partial_tiles() {
    for dim in [1, 3, 33, 100, 300, 1031, 2048] {
        Case::new(150, 203, |settings| settings.dim = dim).check(1, 1e-4);
    }
}

#[test]
fn one_step_agrees_at_the_extremes_of_window_and_negatives() {
    for (window, negatives, shared) in [(1, 1, Some(1)), (50, 2, None), (3, 100, None), (50, 100, Some(511))] {
        Case::new(1500, 700, |settings| {
            (settings.dim, settings.window, settings.negatives, settings.shared_negatives) =
                (20, window, negatives, shared)
        })
        .check(1, 1e-4);
    }
}

#[test]
fn small_shards_and_pages_do_not_change_the_step() {
    // 400 rows in a binding: seven shards, the mean over three of them, and gradients in parts.
    Case { binding: Some(400 * 96), ..Case::new(2500, 1800, |settings| settings.dim = 21) }.check(1, 1e-4);
}

#[test]
fn many_steps_stay_close() {
    Case::new(300, 8000, |settings| (settings.dim, settings.batch_size, settings.sample) = (24, Some(100), Some(0.01)))
        .check(60, 1e-3);
}

#[test]
fn no_sum_overflows_with_200_items_and_no_subsampling() {
    // Long rows that point one way make every negative term add up in the same direction.
    for spread in [0.3, 40.0] {
        Case { spread, ..Case::new(200, 65_536, |settings| settings.dim = 8) }.check(1, 1e-4);
    }
}

#[test]
fn sixteen_bit_rows_keep_changes_far_below_their_resolution() {
    // Rounding to the nearest would leave almost every entry as it was, and the projection near 0.
    let case = Case::new(400, 4000, |settings| {
        (settings.dim, settings.precision, settings.learning_rate) = (130, Precision::F16, Some(4e-6))
    });
    let (start, mut expected) = (case.start(), case.start());
    reference::synchronous_step(&mut expected, &case.batch(0));
    let mut results = vec![case.run(&mut case.cpu(Level::new()), 1).0];
    results.extend(testing::adapter().map(|adapter| case.run(&mut case.gpu(&adapter), 1).0));
    let mut in_place = case.cpu(Level::new());
    load(&mut in_place, &start);
    in_place.tiles_in_place(&case.batch(0));
    results.push(unload(&mut in_place, &case.shape()));
    let change = |end: &Matrices| {
        end.iter()
            .flatten()
            .flatten()
            .zip(start.iter().flatten().flatten())
            .map(|(end, start)| end - start)
            .collect::<Vec<_>>()
    };
    for actual in results {
        // Signs, so that the many small changes count as much as the few large ones.
        let along = |end: &Matrices| {
            change(end).iter().zip(change(&expected)).map(|(actual, wanted)| actual * wanted.signum()).sum::<f64>()
        };
        assert_near(along(&actual) / along(&expected), 1.0, 0.04);
    }
    Case::new(400, 2000, |settings| (settings.dim, settings.precision) = (37, Precision::F16)).check(1, 1e-2);
}

#[test]
fn the_synchronous_step_gives_the_same_bytes_at_any_thread_count() {
    let adapter = testing::adapter();
    for precision in [Precision::F32, Precision::F16] {
        let case = Case::new(500, 12_000, |settings| {
            (settings.dim, settings.batch_size, settings.precision) = (20, Some(2000), precision)
        });
        let on_cpu = |threads| with_threads(threads, || case.run(&mut case.cpu(Level::new()), 6));
        assert!(on_cpu(1) == on_cpu(2) && on_cpu(1) == on_cpu(7));
        if let Some(adapter) = &adapter {
            let on_gpu = |threads| with_threads(threads, || case.run(&mut case.gpu(adapter), 6));
            assert!(on_gpu(1) == on_gpu(5));
        }
    }
}

#[test]
fn a_model_too_big_is_refused_with_settings_that_fit() {
    let huge = Shape { rows: [1_000_000_000; 2], dim: 2048, precision: Storage::F32 };
    assert!(
        matches!(Cpu::new(huge, Level::new(), StepKind::InPlace), Err(Error::TooBig(why)) if why.contains("16.4 TB") && why.contains("--max-vocab"))
    );

    let Some(adapter) = testing::adapter() else { return };
    let case = Case::new(20_000, 100, |settings| settings.dim = 128);
    let open = |shape| {
        Gpu::new(
            &adapter,
            shape,
            Work::Tiles(&case.plan()),
            Options { memory: Some(Size(15_000_000)), ..Options::default() },
        )
    };
    let Err(Error::TooBig(why)) = open(case.shape()) else { panic!("it fitted") };
    assert!(why.contains("--precision f16 or --dim 80 or --max-vocab"), "{why}");
    assert!(open(Shape { dim: 81, ..case.shape() }).is_err());
    assert!(
        open(Shape { dim: 80, ..case.shape() }).is_ok()
            && open(Shape { precision: Storage::F16, ..case.shape() }).is_ok()
    );
}

#[test]
fn glove_agrees_and_its_gradient_matches_finite_differences() {
    let mut text = Vec::new();
    crate::basics::synthetic::zipf(&mut text, 90, 3000, 1).unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    for (dim, shard_rows) in [(1, 90), (14, 90), (100, 90), (37, 25)] {
        let settings = Settings { model: Method::Glove, dim, min_count: 1, x_max: 5.0, ..Settings::default() };
        let config = crate::config::Config { corpus: vec![file.path().into()], settings, ..Default::default() };
        let counts = crate::reading::counts::Counts::of(&config).unwrap();
        let settings = config.settings.resolve();
        let cells = Cells::new(&settings, &counts.matrix, 3000, &std::env::temp_dir()).unwrap();
        let (work, mut generator) = (Work::Cells(&cells), testing::generator(1));
        let (shape, steps) = (work.shape(), work.steps_per_epoch());
        assert!(steps > 3);
        assert_eq!((0..steps).flat_map(|step| cells.step(step)).flatten().count(), counts.matrix.len());
        let mut value = |at| f64::from(if at <= dim { generator.random_range(-0.3..0.3f32) } else { 2.0 });
        let start: Matrices = [(); 2].map(|()| (0..90).map(|_| (0..shape.dim).map(&mut value).collect()).collect());

        let binding = Some(shard_rows * 4 * shape.dim.next_multiple_of(8));
        let mut backends: Vec<Box<dyn Backend>> =
            levels().map(|level| Box::new(Cpu::new(shape, level, StepKind::Synchronous).unwrap()) as _).collect();
        if let Some(adapter) = testing::adapter() {
            let open = |binding| Gpu::new(&adapter, shape, work, Options { binding, ..Options::default() }).unwrap();
            let run = |mut gpu: Gpu| {
                load(&mut gpu, &start);
                let losses: Vec<f64> =
                    rounds::run_all(&mut gpu, work, 0..steps).unwrap().iter().map(|step| step.loss).collect();
                (unload(&mut gpu, &shape), losses)
            };
            assert!(run(open(binding)) == run(open(None)), "shards change GloVe at dim {dim}");
            backends.push(Box::new(open(binding)));
        }
        for mut backend in backends {
            let (mut expected, mut loss) = (start.clone(), 0.0);
            for pairs in (0..steps).map(|step| cells.step(step).concat()) {
                loss += pairs.iter().map(|pair| reference::glove_step(&mut expected, pair, 0.05, 5.0)).sum::<f64>();
            }
            load(backend.as_mut(), &start);
            let outcomes = rounds::run_all(backend.as_mut(), work, 0..steps).unwrap();
            let actual_loss: f64 = outcomes.iter().map(|outcome| outcome.loss).sum();
            let actual = unload(backend.as_mut(), &shape);
            // Apart, or the biases would hide the vectors.
            for part in [0..dim, dim..dim + 3] {
                let [start, actual, expected] = [&start, &actual, &expected].map(|both| {
                    both.each_ref().map(|rows| rows.iter().map(|row| row[part.clone()].to_vec()).collect())
                });
                assert_same_change(&format!("GloVe at dim {dim}"), &start, &actual, &expected, 1e-4);
            }
            assert_near(actual_loss, loss, 1e-4 * loss);
        }

        // With AdaGrad's sums at 2 and a rate of 1, a step is the gradient over √3.
        let (pair, mut stepped) = (cells.step(0).concat()[0], start.clone());
        reference::glove_step(&mut stepped, &pair, 1.0, 5.0);
        for (side, row, at) in
            [(0, pair.row as usize, 0), (1, pair.column as usize, dim - 1), (0, pair.row as usize, dim)]
        {
            let loss = |nudge: f64| {
                let mut moved = start.clone();
                moved[side][row][at] += nudge;
                reference::glove_step(&mut moved, &pair, 1.0, 5.0)
            };
            assert_near(
                (stepped[side][row][at] - start[side][row][at]) * 3f64.sqrt(),
                (loss(-1e-5) - loss(1e-5)) / 2e-5,
                1e-6,
            );
        }
    }
}
