//! Training only the buckets that some word's n-grams fall in. Of two million, most have none.
//!
//! The others never move, so they take no memory, and no room in the file.

use std::ops::Range;

use rayon::prelude::*;

use super::start::{fill, random_row};
use crate::basics::error::Result;
use crate::config::{Resolved, Shape, Side};
use crate::embeddings::model::{Start, StoredBuckets};
use crate::engine::backend::exchange::Subwords;
use crate::engine::backend::{Backend, MEAN_ROWS};
use crate::engine::batch::{Plan, pack_rows};

pub struct UsedBuckets<'a> {
    /// For each row of W that is trained, its number in the whole model. These ascend.
    pub rows: Vec<u32>,
    settings: &'a Resolved,
}

impl<'a> UsedBuckets<'a> {
    /// Takes the unused buckets out of `plan`.
    pub fn pack(plan: &mut Plan<'a>) -> Self {
        // The rows of the mean direction stay, so that the steps are those of the whole model.
        Self { rows: plan.drop_unused_buckets(MEAN_ROWS), settings: plan.settings }
    }

    /// The same for the subwords of so many words that are exchanged.
    pub fn pack_exchanged(subwords: &mut Subwords, settings: &'a Resolved) -> Self {
        let [all, words] = subwords.shape.rows;
        let rows = pack_rows(&mut subwords.spellings, words, all);
        subwords.shape.rows[0] = rows.len();
        Self { rows, settings }
    }

    /// Gives the rows that are trained their starting values.
    pub fn randomise(&self, backend: &mut dyn Backend, packed: &Shape) -> Result<()> {
        fill(backend, packed, Side::Input, |row, values| random_row(self.settings, self.rows[row] as usize, values))
    }

    pub fn stored(&self, words: usize) -> StoredBuckets {
        let numbers = self.rows[words..].iter().map(|&row| row - words as u32).collect();
        StoredBuckets { numbers, start: Start::of_buckets(self.settings, words) }
    }
}

/// Of a back end that holds every bucket, those that have left their starting values.
pub fn find_trained(backend: &mut dyn Backend, shape: &Shape, words: usize, start: Start) -> Result<StoredBuckets> {
    let mut numbers = Vec::new();
    for rows in shape.pieces(Side::Input).filter(|rows| rows.end > words) {
        let rows = rows.start.max(words)..rows.end;
        let values = backend.read(Side::Input, rows.clone())?;
        let if_trained = |drawn: &mut Vec<f32>, (values, row): (&[f32], usize)| {
            start.draw(row - words, drawn);
            (values != drawn).then_some((row - words) as u32)
        };
        let trained = values.par_chunks(shape.dim).zip(rows).map_init(|| vec![0.0; shape.dim], if_trained);
        numbers.par_extend(trained.flatten());
    }
    Ok(StoredBuckets { numbers: numbers.into(), start })
}

/// Some rows of W as a file has them, from a back end that holds every bucket.
pub fn read_stored(
    backend: &mut dyn Backend,
    shape: &Shape,
    words: usize,
    stored: &StoredBuckets,
    rows: Range<usize>,
) -> Result<Vec<f32>> {
    let wanted: Vec<usize> =
        rows.map(|row| if row < words { row } else { words + stored.numbers[row - words] as usize }).collect();
    let mut values = Vec::with_capacity(wanted.len() * shape.dim);
    for piece in shape.pieces(Side::Input) {
        let wanted =
            &wanted[wanted.partition_point(|&row| row < piece.start)..wanted.partition_point(|&row| row < piece.end)];
        let (Some(&first), Some(&last)) = (wanted.first(), wanted.last()) else { continue };
        let all = backend.read(Side::Input, first..last + 1)?;
        wanted.iter().for_each(|row| values.extend_from_slice(&all[(row - first) * shape.dim..][..shape.dim]));
    }
    Ok(values)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::{Method, Settings};
    use crate::embeddings::vectors::Values;
    use crate::engine::backend::cpu::{Cpu, StepKind};
    use crate::engine::backend::rounds;
    use crate::engine::batch::Work;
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
        let buckets = UsedBuckets::pack(&mut packed_plan);
        let [whole_shape, packed_shape] = [&whole_plan, &packed_plan].map(|plan| Work::Tiles(plan).shape());
        assert!(packed_shape.rows[0] < 5000 && whole_shape.pieces(Side::Input).count() > 1);
        let (mut whole, mut packed) = (open(&whole_plan), open(&packed_plan));
        randomise(&mut whole, &whole_shape, &settings).unwrap();
        buckets.randomise(&mut packed, &packed_shape).unwrap();
        rounds::run_all(&mut whole, Work::Tiles(&whole_plan), 0..20).unwrap();
        rounds::run_all(&mut packed, Work::Tiles(&packed_plan), 0..20).unwrap();

        let expected = whole.read(Side::Input, 0..whole_shape.rows[0]).unwrap();
        let found = find_trained(&mut whole, &whole_shape, 300, Start::of_buckets(&settings, 300)).unwrap();
        assert!(found.numbers.len() < 5000);
        for (rows, stored) in [
            (packed.read(Side::Input, 0..packed_shape.rows[0]), buckets.stored(300)),
            (read_stored(&mut whole, &whole_shape, 300, &found, 0..300 + found.numbers.len()), found),
        ] {
            let all = Values::Owned(rows.unwrap().into()).thinned(300, Some(stored));
            assert!(all.rows(8, 0..whole_shape.rows[0], &mut Vec::new()) == expected);
        }
    }
}
