use fearless_simd::Level;

use super::*;
use crate::config::{Method, Objective, Precision, thread_pool};
use crate::engine::backend::cases::{Case, assert_same_change, family, load, unload};
use crate::engine::backend::reference::{self, Matrices};
use crate::engine::backend::{ListedRows, rounds};
use crate::testing;

fn replicas<'a>(
    plan: &'a Plan<'a>,
    count: usize,
    steps_each: u64,
    open: impl Fn() -> Box<dyn ListedRows> + Sync,
) -> Replicas<'a> {
    let replica = |_| {
        let pool = thread_pool(1).unwrap();
        Replica::new(pool.install(&open), Some(pool))
    };
    let merging = Merging::every(steps_each * plan.batch_size as u64);
    Replicas::new(plan, Ranks::ALONE, (0..count).map(replica).collect(), merging).unwrap()
}

fn in_small_steps(mut case: Case) -> Case {
    case.settings.batch_size = crate::config::BatchSize::Tokens(40);
    case
}

/// One round in float64, on whole matrices.
fn plain_round(case: &Case, matrices: &mut Matrices, shares: &[Range<u64>]) {
    let train = |share: &Range<u64>| {
        let mut version = matrices.clone();
        share.clone().for_each(|step| _ = reference::synchronous_step(&mut version, &case.batch(step)));
        version
    };
    let versions: Vec<Matrices> = shares.iter().map(train).collect();
    for (side, matrix) in matrices.iter_mut().enumerate() {
        for (number, row) in matrix.iter_mut().enumerate() {
            let change = |version: &Matrices, at: usize| version[side][number][at] - row[at];
            let sum: Vec<f64> =
                (0..row.len()).map(|at| versions.iter().map(|version| change(version, at)).sum()).collect();
            let squares: f64 =
                versions.iter().flat_map(|version| (0..row.len()).map(|at| change(version, at).powi(2))).sum();
            let factor = (squares / sum.iter().map(|value| value * value).sum::<f64>()).min(1.0);
            row.iter_mut().zip(sum).for_each(|(value, sum)| *value += factor * sum);
        }
    }
}

#[test]
fn rounds_follow_the_rule_for_every_model_on_both_back_ends() {
    for case in family(300, 480, 19).map(in_small_steps) {
        let plan = case.plan();
        let mut expected = case.start();
        plain_round(&case, &mut expected, &[0..2, 2..4, 4..6]);
        plain_round(&case, &mut expected, &[6..8, 8..10, 10..12]);

        let mut all = vec![replicas(&plan, 3, 2, || Box::new(case.cpu(Level::new())))];
        if let Some(adapter) = testing::adapter()
            && case.settings.objective == Objective::NegativeSampling
        {
            let mut mixed = replicas(&plan, 3, 2, || Box::new(case.cpu(Level::new())));
            mixed.local[1].backend = Box::new(case.gpu(&adapter));
            all.push(mixed);
        }
        for mut replicas in all {
            load(&mut replicas, &case.start());
            let outcomes = [0..6, 6..12].map(|round| replicas.take_steps(Work::Tiles(&plan), round).unwrap()).concat();
            let actual = unload(&mut replicas, &case.shape());
            // Rounds this short change a row by little, so its rounding to 16 bits shows.
            assert_same_change(&format!("{:?}", case.settings), &case.start(), &actual, &expected, 4e-3);
            assert!(outcomes.iter().map(|outcome| outcome.pairs).eq((0..12).map(|step| case.batch(step).pairs)));
            assert!(replicas.local.iter_mut().all(|replica| unload(replica.backend.as_mut(), &case.shape()) == actual));
        }
    }
}

#[test]
fn a_pause_between_rounds_changes_nothing() {
    let case =
        in_small_steps(Case::new(300, 1000, |settings| (settings.epochs, settings.precision) = (4, Precision::F16)));
    let plan = case.plan();
    let open = || replicas(&plan, 4, 3, || Box::new(case.cpu(Level::new())));
    let (expected, _) = case.run(&mut open(), 100);

    let mut matrices = case.start();
    let mut ends = vec![0];
    while ends[ends.len() - 1] < 100 {
        let (mut fresh, start) = (open(), ends[ends.len() - 1]);
        load(&mut fresh, &matrices);
        rounds::run(&mut fresh, Work::Tiles(&plan), start..100, |round| {
            ends.push(start + round.outcomes.len() as u64);
            std::ops::ControlFlow::Break(())
        })
        .unwrap();
        matrices = unload(&mut fresh, &case.shape());
    }
    assert!(ends.windows(2).any(|round| round[1] - round[0] == 4));
    assert!(matrices == expected);
}

#[test]
fn rounds_grow_to_equal_shares_and_none_crosses_an_epoch() {
    let case = in_small_steps(Case::new(300, 4000, |settings| settings.epochs = 10));
    let pacing = Pacing::new(&case.plan(), 3, Merging::every(200));
    // An epoch has 100 steps, and a full round 3 × 5.
    assert_eq!(
        [0, 27, 28, 42, 96, 99, 100, 200, 900, 990].map(|step| pacing.round_from(step)),
        [1, 1, 2, 3, 4, 1, 6, 12, 15, 10]
    );
}

#[test]
fn by_default_a_run_has_few_rounds_if_it_has_training_to_spare() {
    let rounds = |(model, epochs, words, replicas)| {
        let case =
            in_small_steps(Case::new(300, 200_000, |settings| (settings.model, settings.epochs) = (model, epochs)));
        let merging = Merging::by_default(&case.settings, 200_000.0, words, replicas, 0.05);
        Pacing::new(&case.plan(), replicas, merging).rounds()
    };
    for (run, expected) in [
        ((Method::Skipgram, 1, 300, 2), 25..=25),
        ((Method::Skipgram, 5, 300, 8), 25..=25),
        ((Method::Skipgram, 10, 300, 32), 95..=100),
        ((Method::Skipgram, 1, 1200, 8), 85..=100),
        ((Method::Cbow, 5, 300, 8), 280..=600),
    ] {
        assert!(expected.contains(&rounds(run)), "{run:?}: {}", rounds(run));
    }
}

#[test]
fn the_rate_rises_by_the_root_of_the_replicas_but_not_far_above_the_default() {
    let factor = |(replicas, rate)| {
        let case = Case::new(300, 1000, |settings| settings.learning_rate = Some(rate));
        Merging::by_default(&case.settings, 1e6, 300, replicas, 0.05).rate_factor.unwrap()
    };
    assert_eq!([(2, 0.05), (32, 0.05), (8, 0.025), (4, 0.005), (8, 0.15)].map(factor), [1.0, 1.3, 2.6, 2.0, 1.0]);
}
