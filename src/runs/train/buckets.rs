//! Training only the buckets that some word's n-grams fall in. Of two million, most have none.
//!
//! The others never move, so they take no memory: they get their starting values as the model is saved.

use std::ops::Range;

use rayon::prelude::*;

use super::start::{fill, random_row};
use crate::basics::error::Result;
use crate::config::{Resolved, Shape, Side, Storage};
use crate::engine::backend::cpu::HostMatrices;
use crate::engine::backend::exchange::Subwords;
use crate::engine::backend::rounds::Pace;
use crate::engine::backend::{Backend, MEAN_ROWS, Outcome};
use crate::engine::batch::{Plan, Work, pack_rows};

/// Rows that a thread fills at once.
const ROWS_PER_TASK: usize = 512;

pub struct UsedBuckets<'a> {
    /// With every bucket.
    pub whole: Shape,
    /// For each row of W that is trained, its number in the whole model. These ascend.
    rows: Vec<u32>,
    settings: &'a Resolved,
}

impl<'a> UsedBuckets<'a> {
    /// Takes the unused buckets out of `plan`.
    pub fn pack(plan: &mut Plan<'a>) -> Result<Self> {
        let whole = Work::Tiles(plan).shape();
        // A model that this machine could not hold would be of no use on it.
        HostMatrices::check_room(&whole, 1.0)?;
        // The rows of the mean direction stay, so that the steps are those of the whole model.
        Ok(Self { whole, rows: plan.drop_unused_buckets(MEAN_ROWS), settings: plan.settings })
    }

    /// The same for subwords that are exchanged.
    pub fn pack_exchanged(subwords: &mut Subwords, settings: &'a Resolved) -> Result<Self> {
        let whole = subwords.shape;
        HostMatrices::check_room(&whole, 1.0)?;
        let rows = pack_rows(&mut subwords.spellings, whole.rows[1], whole.rows[0]);
        subwords.shape.rows[0] = rows.len();
        Ok(Self { whole, rows, settings })
    }

    /// Gives the rows that are trained their starting values.
    pub fn randomise(&self, backend: &mut dyn Backend, packed: &Shape) -> Result<()> {
        fill(backend, packed, Side::Input, |row, values| random_row(self.settings, self.rows[row] as usize, values))
    }

    /// A back end that reads and writes the whole model.
    pub fn around<'b>(&'b self, packed: Box<dyn Backend + 'b>) -> Box<dyn Backend + 'b> {
        Box::new(WholeModel { buckets: self, packed })
    }

    /// The packed rows among some of the whole model's.
    fn within(&self, rows: &Range<usize>) -> Range<usize> {
        let before = |edge: usize| self.rows.partition_point(|&row| (row as usize) < edge);
        before(rows.start)..before(rows.end)
    }
}

struct WholeModel<'a> {
    buckets: &'a UsedBuckets<'a>,
    packed: Box<dyn Backend + 'a>,
}

impl Backend for WholeModel<'_> {
    fn write(&mut self, side: Side, first: usize, values: &[f32]) -> Result<()> {
        if side == Side::Output {
            return self.packed.write(side, first, values);
        }
        let dim = self.buckets.whole.dim;
        let packed_rows = self.buckets.within(&(first..first + values.len() / dim));
        let mut kept = Vec::with_capacity(packed_rows.len() * dim);
        for &row in &self.buckets.rows[packed_rows.clone()] {
            kept.extend_from_slice(&values[(row as usize - first) * dim..][..dim]);
        }
        self.packed.write(side, packed_rows.start, &kept)
    }

    fn read(&mut self, side: Side, rows: Range<usize>) -> Result<Vec<f32>> {
        if side == Side::Output {
            return self.packed.read(side, rows);
        }
        let UsedBuckets { whole: Shape { dim, precision, .. }, settings, .. } = *self.buckets;
        let packed_rows = self.buckets.within(&rows);
        let trained = self.packed.read(side, packed_rows.clone())?;
        let numbers = &self.buckets.rows[packed_rows];
        let mut all = vec![0.0; rows.len() * dim];
        all.par_chunks_mut(ROWS_PER_TASK * dim).enumerate().for_each(|(task, values)| {
            let first = rows.start + task * ROWS_PER_TASK;
            let mut next = numbers.partition_point(|&row| (row as usize) < first);
            for (row, values) in (first..).zip(values.chunks_mut(dim)) {
                if numbers.get(next) == Some(&(row as u32)) {
                    values.copy_from_slice(&trained[next * dim..][..dim]);
                    next += 1;
                } else {
                    random_row(settings, row, values);
                }
            }
            if precision == Storage::F16 {
                values.iter_mut().for_each(|value| *value = precision.round(*value));
            }
        });
        Ok(all)
    }

    fn is_fixed_point(&self) -> bool {
        self.packed.is_fixed_point()
    }

    fn pace(&self, work: Work, step: u64) -> Pace {
        self.packed.pace(work, step)
    }

    fn take_steps(&mut self, work: Work, steps: Range<u64>) -> Result<Vec<Outcome>> {
        self.packed.take_steps(work, steps)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::{Method, Settings};
    use crate::engine::backend::cpu::{Cpu, StepKind};
    use crate::engine::backend::rounds;
    use crate::runs::train::randomise;
    use crate::testing;

    #[test]
    fn the_model_is_the_one_that_training_with_every_bucket_gives() {
        let (tokens, counts) = testing::tokens(300, 3000, 25, 1);
        let words = (0..300).map(|id| format!("word{id}")).collect();
        let (model, subwords) = (Method::Cbow, "3-5".parse().unwrap());
        let settings = Settings {
            model,
            subwords,
            buckets: 300_000,
            dim: 8,
            row_rates: 0.2,
            sample: Some(0.0),
            ..Settings::default()
        };
        let settings = settings.resolve();
        let plan = || Plan::new(&settings, &tokens, &counts).with_rows(&words, None);
        let open = |plan: &Plan| Cpu::new(Work::Tiles(plan).shape(), plan.level, StepKind::Synchronous).unwrap();
        let (whole_plan, mut packed_plan) = (plan(), plan());
        let buckets = UsedBuckets::pack(&mut packed_plan).unwrap();
        assert!(packed_plan.rows()[0] < 5000 && buckets.whole.pieces(Side::Input).count() > 1);
        let train = |backend: &mut dyn Backend, plan: &Plan, steps: Range<u64>| {
            rounds::run_all(backend, Work::Tiles(plan), steps).unwrap();
            buckets.whole.pieces(Side::Input).map(|rows| backend.read(Side::Input, rows).unwrap()).collect::<Vec<_>>()
        };

        let mut whole = open(&whole_plan);
        randomise(&mut whole, &buckets.whole, &settings).unwrap();
        let mut packed = open(&packed_plan);
        buckets.randomise(&mut packed, &Work::Tiles(&packed_plan).shape()).unwrap();
        let expected = train(&mut whole, &whole_plan, 0..20);
        assert!(train(buckets.around(Box::new(packed)).as_mut(), &packed_plan, 0..20) == expected);

        let mut resumed = buckets.around(Box::new(open(&packed_plan)));
        for side in Side::BOTH {
            for rows in buckets.whole.pieces(side) {
                resumed.write(side, rows.start, &whole.read(side, rows).unwrap()).unwrap();
            }
        }
        assert!(train(resumed.as_mut(), &packed_plan, 20..30) == train(&mut whole, &whole_plan, 20..30));
    }
}
