//! Checking a GPU against the CPU, so that a bad driver is an error and not a bad model.

use std::ops::Range;
use std::path::Path;

use fearless_simd::Level;
use rand::RngExt;

use super::cpu::{Cpu, StepKind};
use super::gpu::Gpu;
use super::{Backend, rounds};
use crate::basics::error::{Error, Result};
use crate::basics::random::{Key, Purpose};
use crate::basics::subwords::Hashing;
use crate::basics::words::Words;
use crate::config::{BatchSize, Resolved, Shape, Side, Storage};
use crate::engine::batch::cells::Cells;
use crate::engine::batch::{Plan, Work};
use crate::reading::corpus::{Documents, LINE_START};
use crate::reading::counts::{SparseBuilder, SparseRows};

/// The made-up corpus of a trial.
const WORDS: usize = 64;
const TOKENS: usize = 96;
const MOST_TOKENS: usize = 65_536;
const LINE: usize = 24;

/// Takes one small step of the kind that `work` has, with `gpu`'s own pipelines and on the CPU, and compares them.
/// Then takes a full step twice. `folder` is for temporary files.
pub fn try_gpu(gpu: &Gpu, name: &str, work: Work, folder: &Path) -> Result<()> {
    with_trial(work, TOKENS, folder, |trial| check_trial(&mut gpu.for_trial(trial)?, name, trial))?;
    let mut tokens = work.batch_size().clamp(TOKENS, MOST_TOKENS);
    loop {
        match with_trial(work, tokens, folder, |trial| check_repeats(&mut gpu.for_trial(trial)?, name, trial)) {
            // The model itself may have left little room.
            Err(Error::TooBig(_)) if tokens > TOKENS => tokens = (tokens / 4).max(TOKENS),
            outcome => return outcome,
        }
    }
}

/// Hands `take` a job of one step of so many tokens, with the model, objective, dim and precision of `work`.
pub(super) fn with_trial<T>(work: Work, len: usize, folder: &Path, take: impl FnOnce(Work) -> Result<T>) -> Result<T> {
    let real = work.settings();
    let settings = Resolved {
        hashing: real.hashing.map(|_| Hashing { min: 2, max: 3, buckets: WORDS as u32 }),
        sample: 0.0,
        // High, so that the step stands out from the rounding of 16-bit rows.
        rate: 0.2,
        damping: true,
        epochs: 1,
        batch_size: BatchSize::Tokens(len),
        x_max: 10.0,
        seed: 1,
        ..real.clone()
    };
    let mut generator = Key::new(1, Purpose::Synthetic).generator();
    match work {
        Work::Tiles(_) => {
            let mut tokens = Vec::new();
            let mut counts = vec![1; WORDS];
            for at in 0..len {
                let id = (generator.random::<f64>().powi(3) * WORDS as f64) as usize;
                counts[id] += 1;
                tokens.push(id as u32 | if at % LINE == 0 { LINE_START } else { 0 });
            }
            let words: Words = (0..WORDS).map(|id| format!("w{id}")).collect();
            let documents = Documents::new(&["first", "second"].into_iter().collect(), vec![0, LINE as u64]);
            let documents = (settings.model.has_documents() || settings.model.has_labels()).then_some(&documents);
            take(Work::Tiles(&Plan::new(&settings, &tokens, &counts).with_rows(&words, documents)))
        }
        Work::Cells(_) => {
            let mut rows = SparseRows::default();
            for _ in 0..WORDS {
                (0..WORDS as u32).step_by(3).for_each(|column| rows.push(column, generator.random_range(1.0..20.0)));
                rows.end_row();
            }
            let mut counts = SparseBuilder::new(WORDS, folder)?;
            counts.add(&rows)?;
            take(Work::Cells(&Cells::new(&settings, &counts.finish()?, TOKENS as u64, folder)?))
        }
    }
}

pub(super) fn check_trial(gpu: &mut dyn Backend, name: &str, trial: Work) -> Result<()> {
    let shape = trial.shape();
    let mut cpu = Cpu::new(shape, Level::new(), StepKind::Synchronous)?;
    randomise(&mut cpu, shape)?;
    check_step(gpu, name, &mut cpu, trial, 0).map(drop)
}

/// A driver that moves memory accesses across a barrier gives a rare race, which only many workgroups show.
pub(super) fn check_repeats(gpu: &mut dyn Backend, name: &str, trial: Work) -> Result<()> {
    let shape = trial.shape();
    let mut take_step = || {
        randomise(gpu, shape)?;
        rounds::run_all(gpu, trial, 0..1)?;
        let both = [gpu.read(Side::Input, 0..shape.rows[0])?, gpu.read(Side::Output, 0..shape.rows[1])?];
        Ok::<Vec<u32>, Error>(both.concat().into_iter().map(f32::to_bits).collect())
    };
    if take_step()? == take_step()? {
        return Ok(());
    }
    Err(Error::Device(format!("{name} gives one step two different results; update its driver, or use --device cpu")))
}

/// Scores of about 1, from rows whose mean is not zero.
fn randomise(backend: &mut dyn Backend, shape: Shape) -> Result<()> {
    let spread = (shape.dim as f32).powf(-0.25);
    let mut generator = Key::new(1, Purpose::Start).generator();
    for side in Side::BOTH {
        let values = (0..shape.rows[side as usize] * shape.dim).map(|_| spread * generator.random_range(-0.45..0.5));
        backend.write(side, 0, &values.collect::<Vec<_>>())?;
    }
    Ok(())
}

/// Gives `gpu` the matrices of `cpu`, and takes one step on both. Returns their largest relative
/// difference in the loss and in the change of each matrix, or an error if rounding cannot explain it.
pub fn check_step(gpu: &mut dyn Backend, name: &str, cpu: &mut Cpu, work: Work, step: u64) -> Result<f64> {
    let shape = work.shape();
    // The most frequent rows, which most of a step falls on, with their values.
    let mut compared: Vec<(Side, Range<usize>, Vec<f32>)> = Vec::new();
    for side in Side::BOTH {
        for rows in shape.pieces(side) {
            let values = cpu.read(side, rows.clone())?;
            gpu.write(side, rows.start, &values)?;
            if rows.start == 0 {
                compared.push((side, rows, values));
            }
        }
    }

    let loss_on = |backend: &mut dyn Backend| Ok::<_, Error>(rounds::run_all(backend, work, step..step + 1)?[0].loss);
    let expected_loss = loss_on(cpu)?;
    let mut differences = vec![relative((loss_on(gpu)? - expected_loss).abs(), expected_loss)];
    for (side, rows, old) in compared {
        let expected = cpu.read(side, rows.clone())?;
        differences.push(relative(distance(&gpu.read(side, rows)?, &expected), distance(&expected, &old)));
    }

    // `abs` puts any NaN at the top of the order.
    let difference = differences.into_iter().map(f64::abs).max_by(f64::total_cmp).unwrap_or(f64::NAN);
    let allowed = match shape.precision {
        Storage::F32 => 1e-3,
        // A 16-bit row is rounded by a good part of what a step moves it, and the two may round differently.
        Storage::F16 => 5e-2,
    };
    if difference <= allowed {
        return Ok(difference);
    }
    Err(Error::Device(format!(
        "{name} computes a step that differs from the CPU's by {difference:.1e}, where {allowed:.0e} is allowed; \
         update its driver, or use --device cpu"
    )))
}

fn distance(a: &[f32], b: &[f32]) -> f64 {
    a.iter().zip(b).map(|(a, b)| f64::from(a - b).powi(2)).sum::<f64>().sqrt()
}

/// No error in no change is none.
fn relative(error: f64, size: f64) -> f64 {
    if error == 0.0 { 0.0 } else { error / size }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Settings;
    use crate::engine::backend::Outcome;
    use crate::testing;

    /// One value of each result is off by the last bit, every other time.
    struct Racing(Cpu, u32);

    impl Backend for Racing {
        fn write(&mut self, side: Side, first: usize, values: &[f32]) -> Result<()> {
            self.0.write(side, first, values)
        }

        fn read(&mut self, side: Side, rows: Range<usize>) -> Result<Vec<f32>> {
            let mut values = self.0.read(side, rows)?;
            values[0] = f32::from_bits(values[0].to_bits() ^ (self.1 % 2));
            Ok(values)
        }

        fn pace(&self, work: Work, step: u64) -> rounds::Pace {
            self.0.pace(work, step)
        }

        fn take_steps(&mut self, work: Work, steps: Range<u64>) -> Result<Vec<Outcome>> {
            self.1 += 1;
            self.0.take_steps(work, steps)
        }
    }

    #[test]
    fn a_step_must_repeat_to_the_bit() {
        let (tokens, counts) = testing::tokens(30, 300, 25, 1);
        let settings = Settings { dim: 8, sample: Some(0.0), ..Settings::default() }.resolve();
        let plan = Plan::new(&settings, &tokens, &counts);
        let work = Work::Tiles(&plan);
        let cpu = || Cpu::new(work.shape(), Level::new(), StepKind::Synchronous).unwrap();
        check_repeats(&mut cpu(), "it", work).unwrap();
        let error = check_repeats(&mut Racing(cpu(), 0), "it", work).unwrap_err();
        assert!(error.to_string().contains("two different results"));
    }
}
