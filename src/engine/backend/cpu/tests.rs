//! The steps in 16-bit fixed point against the float64 reference.

use std::collections::BTreeSet;

use fearless_simd::Level;

use super::fixed::Grid;
use super::{Cpu, StepKind, obstacle_to_fixed_point};
use crate::basics::simd;
use crate::config::{Method, Objective, Settings, Side};
use crate::engine::backend::cases::{Case, assert_same_change, distance, family, levels, load, tuned_family, unload};
use crate::engine::backend::reference::{self, Matrices};
use crate::engine::backend::{Backend, rounds};
use crate::engine::batch::{Batch, Work, inputs_of};
use crate::testing::{assert_near, with_threads};

/// A back end with the case's starting values, and those values as it has rounded them.
fn started(case: &Case, level: Level, kind: StepKind) -> (Cpu, Matrices) {
    let mut cpu = Cpu::in_fixed_point(&case.plan(), level, kind).unwrap();
    load(&mut cpu, &case.start());
    let start = unload(&mut cpu, &case.shape());
    assert!(cpu.is_fixed_point());
    (cpu, start)
}

/// Takes the first step, and checks it against the reference.
#[track_caller]
fn check(case: &Case, level: Level, kind: StepKind) {
    let ((mut cpu, start), batch) = (started(case, level, kind), case.batch(0));
    let mut expected = start.clone();
    let (loss, expected_loss) = match kind {
        StepKind::InPlace => (cpu.tiles_in_place(&batch), reference::in_place_step(&mut expected, &batch)),
        StepKind::Synchronous => (
            rounds::run_all(&mut cpu, Work::Tiles(&case.plan()), 0..1).unwrap()[0].loss,
            reference::synchronous_step(&mut expected, &batch),
        ),
    };
    let name = format!("{}, {kind:?}, {:?}", simd::name(level), case.settings);
    let actual = unload(&mut cpu, &case.shape());
    for (side, grid) in Grid::of_matrices(&case.plan()).into_iter().enumerate() {
        // Each rounding is off by half a unit at most, on average, and a row's own rate may scale that.
        let most_rate = batch.row_rates.0[side].iter().flat_map(|rates| rates.iter()).fold(1.0, |a: f32, &b| a.max(b));
        let unit = grid.unit() * if kind == StepKind::Synchronous { most_rate } else { 1.0 };
        let rounding = 0.6 * f64::from(unit) * ((roundings(&batch)[side] * case.settings.dim) as f64).sqrt();
        let (error, change) = (distance(&actual[side], &expected[side]), distance(&expected[side], &start[side]));
        let allowed = (0.006 * change + rounding).min(0.2 * change);
        assert!(error <= allowed, "matrix {side} is off by {error} in {change} on {name}");
    }
    assert_near(loss, expected_loss, 1e-3 * expected_loss);
}

/// The most times that a batch rounds a row of W, and of C.
fn roundings(batch: &Batch) -> [usize; 2] {
    let mut all = [0; 2];
    for tile in 0..batch.tiles.len() {
        let places = inputs_of(tile).filter(|&input| batch.windows[input].len() > 0);
        let rows = places.flat_map(|input| batch.bags.get(input).map_or(vec![input], |bag| bag.places().collect()));
        let mut rows: Vec<u32> = rows.collect::<BTreeSet<_>>().iter().map(|&place| batch.inputs[place]).collect();
        rows.sort_unstable();
        // A row that a long bag holds several times may be rounded the same way each time.
        let power = if batch.inputs.len() > 2 * batch.windows.len() { 2 } else { 1 };
        all[0] += rows.chunk_by(u32::eq).map(|same| same.len().pow(power)).sum::<usize>();
        all[1] += batch.columns(tile).into_iter().map(|places| places.len()).sum::<usize>();
    }
    all
}

fn both_families(words: usize, len: usize) -> impl Iterator<Item = Case> {
    let all = family(words, len, 20).chain(tuned_family(words, len, 20));
    all.filter(|case| case.settings.objective != Objective::Softmax).map(|mut case| {
        // Each row takes only its share of a gradient, which at a low rate is less than a unit.
        if case.settings.model == Method::Sent2vec {
            case.settings.rate = 0.203;
        }
        case
    })
}

/// In place, one tile's rounding would change what the next computes.
fn in_one_tile(words: usize) -> impl Iterator<Item = Case> {
    both_families(words, 15).filter(|case| case.settings.objective != Objective::Textbook)
}

#[test]
fn every_model_agrees_in_place() {
    for case in in_one_tile(9) {
        check(&case, Level::new(), StepKind::InPlace);
    }
}

#[test]
fn every_model_agrees_in_the_synchronous_step() {
    for case in both_families(70, 150) {
        check(&case, Level::new(), StepKind::Synchronous);
    }
}

#[test]
fn a_tile_agrees_at_every_dim_and_simd_level() {
    for (seed, dim) in (1..=50).chain([63, 80, 96, 100, 129, 300, 1000]).enumerate() {
        let case = Case::new(9, 5 + seed % 12, |settings| {
            (settings.dim, settings.seed, settings.window) = (dim, seed as u64, 1 + seed % 9);
            settings.shared_negatives = Some(1 + seed % 19);
        });
        for level in levels() {
            check(&case, level, StepKind::InPlace);
            check(&case, level, StepKind::Synchronous);
        }
    }
}

#[test]
fn hot_rows_are_damped_as_in_float64() {
    for (words, rate) in [(3, 0.0503), (40, 0.503), (2100, 0.203)] {
        for mut case in in_one_tile(words) {
            case.settings.rate = rate;
            check(&case, Level::new(), StepKind::InPlace);
        }
    }
}

#[test]
fn changes_far_below_the_grid_are_kept_on_average() {
    for kind in [StepKind::InPlace, StepKind::Synchronous] {
        let case = Case::new(400, 40_000, |settings| {
            (settings.dim, settings.learning_rate, settings.damping) = (130, Some(1e-5), false);
        });
        let (mut cpu, start) = started(&case, Level::new(), kind);
        let mut expected = start.clone();
        reference::synchronous_step(&mut expected, &case.batch(0));
        // Threads that race in place would lose some changes.
        with_threads(1, || rounds::run_all(&mut cpu, Work::Tiles(&case.plan()), 0..1).unwrap());
        // Each use moves an entry by a few hundredths of a unit, so rounding to the nearest would give 0.
        let entries = |matrices: &Matrices| matrices.concat().concat();
        let along = |end: &Matrices| -> f64 {
            let all = entries(end).into_iter().zip(entries(&start)).zip(entries(&expected));
            all.map(|((end, start), expected)| (end - start) * (expected - start).signum()).sum()
        };
        assert_near(along(&unload(&mut cpu, &case.shape())) / along(&expected), 1.0, 0.05);
    }
}

#[test]
fn no_sum_wraps_where_the_heaviest_tiles_meet_the_longest_rows() {
    // Three words on one line, with every entry of one sign, so that all terms of a sum pull the same way.
    for (model, negatives, window) in [(Method::Skipgram, 9, 50), (Method::Skipgram, 100, 5), (Method::Cbow, 100, 50)] {
        let case = Case::new(3, 4000, |settings| {
            (settings.model, settings.negatives, settings.window) = (model, negatives, window);
            (settings.dim, settings.shared_negatives, settings.learning_rate) = (1, Some(2), Some(0.01));
        });
        assert_eq!(obstacle_to_fixed_point(&case.plan()), None);
        let start: Matrices = [vec![vec![7.5]; 3], vec![vec![7.5]; 3]];
        let batch = Batch { damped: false, rate: 1e-6, ..case.batch(0) };
        let mut cpu = Cpu::in_fixed_point(&case.plan(), Level::new(), StepKind::InPlace).unwrap();
        load(&mut cpu, &start);
        cpu.tiles_in_place(&batch);
        let mut expected = start.clone();
        reference::in_place_step(&mut expected, &batch);
        assert_same_change(&format!("{model}"), &start, &unload(&mut cpu, &case.shape()), &expected, 0.03);
    }
}

fn busy_rows(change: impl FnOnce(&mut Settings)) -> Case {
    Case::new(20, 20_000, |settings| {
        (settings.dim, settings.batch_size) = (130, Some(5000));
        change(settings);
    })
}

#[test]
fn sums_that_outgrow_16_bits_lose_nothing() {
    let case = busy_rows(|_| ());
    let batch = case.batch(0);
    let sums = reference::gradient(&case.start(), &batch, 0..batch.tiles.len()).sums;
    assert!(sums.iter().all(|side| side[0].iter().any(|sum| sum.abs() * f64::from(batch.rate) > 16.0)));
    check(&case, Level::new(), StepKind::Synchronous);
}

#[test]
fn the_synchronous_step_gives_the_same_bytes_at_any_thread_count() {
    let changes: [fn(&mut Settings); 3] = [
        |_| (),
        |settings| settings.objective = Objective::HierarchicalSoftmax,
        |settings| (settings.model, settings.subwords, settings.buckets) = (Method::Cbow, "2-3".parse().unwrap(), 50),
    ];
    for case in changes.map(busy_rows) {
        let run =
            |threads| with_threads(threads, || case.run(&mut started(&case, Level::new(), StepKind::Synchronous).0, 4));
        assert!(run(1) == run(2) && run(1) == run(7), "{:?}", case.settings);
    }
}

#[test]
fn a_run_whose_entries_reach_the_range_goes_on_in_floats() {
    for kind in [StepKind::InPlace, StepKind::Synchronous] {
        // Against a short C of the other sign, W is pushed outwards by the negatives, and scores stay small.
        let case = Case::new(50, 4000, |settings| {
            (settings.dim, settings.batch_size, settings.learning_rate) = (1, Some(500), Some(1e-4));
        });
        let mut cpu = Cpu::in_fixed_point(&case.plan(), Level::new(), kind).unwrap();
        load(&mut cpu, &[vec![vec![7.9995]; 50], vec![vec![-0.1]; 50]]);
        assert!(cpu.is_fixed_point());
        let outcomes = rounds::run_all(&mut cpu, Work::Tiles(&case.plan()), 0..1).unwrap();
        assert!(!cpu.is_fixed_point() && outcomes[0].loss.is_finite(), "{kind:?}");
        let w = cpu.read(Side::Input, 0..50).unwrap();
        assert!(w.iter().all(|value| (7.5..8.01).contains(value)), "{w:?}");

        // From here on it takes the steps of any back end in floats.
        let mut floats = Cpu::new(case.shape(), Level::new(), kind).unwrap();
        load(&mut floats, &unload(&mut cpu, &case.shape()));
        for backend in [&mut cpu, &mut floats] {
            match kind {
                StepKind::InPlace => drop(backend.tiles_in_place(&case.batch(1))),
                StepKind::Synchronous => drop(rounds::run_all(backend, Work::Tiles(&case.plan()), 1..3).unwrap()),
            }
        }
        assert!(unload(&mut cpu, &case.shape()) == unload(&mut floats, &case.shape()), "{kind:?}");
    }
}

#[test]
fn so_does_one_whose_scores_near_it_or_that_is_given_a_larger_entry() {
    let case = Case::new(50, 500, |settings| (settings.dim, settings.learning_rate) = (100, Some(1e-6)));
    for kind in [StepKind::InPlace, StepKind::Synchronous] {
        for (entry, stays) in [(0.75, true), (0.875, false)] {
            let mut cpu = Cpu::in_fixed_point(&case.plan(), Level::new(), kind).unwrap();
            load(&mut cpu, &[vec![vec![entry; 100]; 50], vec![vec![-entry; 100]; 50]]);
            rounds::run_all(&mut cpu, Work::Tiles(&case.plan()), 0..1).unwrap();
            assert_eq!(cpu.is_fixed_point(), stays, "{kind:?} at scores of {}", 100.0 * entry * entry);
        }
    }

    let (mut cpu, mut expected) = started(&case, Level::new(), StepKind::InPlace);
    cpu.write(Side::Output, 7, &[-9.1; 100]).unwrap();
    expected[1][7] = vec![f64::from(-9.1f32); 100];
    assert!(!cpu.is_fixed_point() && unload(&mut cpu, &case.shape()) == expected);
}
