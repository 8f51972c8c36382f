use super::*;
use crate::config::{Method, Objective, Precision, Settings, Size};
use crate::engine::backend::cases::Case;
use crate::engine::batch::Filler;
use crate::testing;

/// A vocabulary that is mostly cold, in small steps.
fn case(change: impl FnOnce(&mut Settings)) -> Case {
    Case::new(20_000, 40_000, |settings| {
        (settings.dim, settings.batch_size, settings.buckets) = (21, Some(48), 30_000);
        change(settings);
    })
}

fn paged(case: &Case, adapter: &wgpu::Adapter, options: Options) -> Paged {
    let whole = case.gpu(adapter).layout;
    let matrices = whole.bytes_of_rows(whole.rows[0] + whole.rows[1]);
    let memory = Size(whole.bytes() - matrices / 3 * 2);
    let paged = Paged::new(adapter, &case.plan(), Options { memory: Some(memory), ..options }).unwrap().unwrap();
    assert!(paged.bytes_on_device() <= memory.0);
    paged
}

#[test]
fn paging_changes_no_byte() {
    let Some(adapter) = testing::adapter() else { return };
    let changes: [fn(&mut Settings); 6] = [
        |settings| settings.precision = Precision::F16,
        |settings| (settings.row_rates, settings.offsets) = (0.2, 0.7),
        |settings| (settings.model, settings.subwords) = (Method::Cbow, "3-4".parse().unwrap()),
        |settings| settings.model = Method::PvDbow,
        |settings| settings.model = Method::PvDm,
        |settings| settings.objective = Objective::HierarchicalSoftmax,
    ];
    for (index, case) in changes.map(case).iter().enumerate() {
        let expected = case.run(&mut case.gpu(&adapter), 40);
        let binding = (index % 2 == 1).then_some(300_000);
        let mut paged = paged(case, &adapter, Options { binding, ..Options::default() });
        assert!(case.run(&mut paged, 40) == expected, "{:?}", case.settings);
        assert!(paged.pager.bytes_moved > 0, "{:?}", case.settings);
    }
}

#[test]
fn hot_rows_go_by_expected_use_and_not_by_their_numbers() {
    let Some(adapter) = testing::adapter() else { return };
    let case = case(|settings| settings.subwords = "2-3".parse().unwrap());
    let (plan, paged) = (case.plan(), paged(&case, &adapter, Options::default()));
    let (mut filler, mut batch) = (Filler::default(), Default::default());
    let (mut uses, mut cold_uses, mut hot_buckets) = (0, 0, 0);
    for step in 0..plan.steps() {
        filler.step(&plan, step, &mut batch).unwrap();
        for side in Side::BOTH {
            uses += batch.rows(side).count();
            cold_uses += batch.rows(side).filter(|&row| !paged.residences[side as usize].is_hot(row)).count();
        }
        hot_buckets += batch.rows(Side::Input).filter(|&row| row > 45_000 && paged.residences[0].is_hot(row)).count();
    }
    assert!(hot_buckets > 0);
    testing::assert_near(cold_uses as f64 / uses as f64, paged.cold_share, 0.02);
}

#[test]
fn rounds_take_every_step_once_and_list_exactly_their_cold_rows() {
    let case = case(|_| ());
    let plan = case.plan();
    let hot: Vec<u32> = (0..50).collect();
    for cache_rows in [10, 400, 3000] {
        let residences = plan.rows().map(|rows| Residence::new(rows, cache_rows, &hot));
        let mut schedule = Schedule::new(&plan, &residences, 3..60);
        let mut taken = Vec::new();
        while let Some(round) = Some(schedule.next_round().unwrap()).filter(|round| !round.steps.is_empty()) {
            for side in Side::BOTH {
                let batches: Vec<_> = round.steps.clone().map(|step| case.batch(step)).collect();
                let cold: std::collections::BTreeSet<u32> =
                    batches.iter().flat_map(|batch| batch.rows(side)).filter(|&row| row >= 50).collect();
                assert!(round.rows[side as usize].iter().eq(&cold));
                assert!(cold.len() <= cache_rows / 2 || batches.len() == 1);
            }
            taken.extend(round.steps);
        }
        assert!(taken.into_iter().eq(3..60));
    }
}
