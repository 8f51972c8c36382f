//! A generated corpus, and each host stage as a function that does one round of its work.

use fearless_simd::Level;

use crate::basics::error::{Error, Result};
use crate::basics::synthetic;
use crate::config::{Config, Precision, Resolved, RunOptions, Shape};
use crate::engine::backend::Backend;
use crate::engine::backend::cpu::{Cpu, StepKind};
use crate::engine::backend::gpu::Feeder;
use crate::engine::batch::{Batch, Filler, Plan, Work};
use crate::reading::corpus::{Draft, Encoder};
use crate::reading::text::{Piece, Spelling};
use crate::runs::train::{fixed_point, randomise};

pub struct Workload {
    pub(super) config: Config,
    pub(super) shape: Shape,
    settings: Resolved,
    level: Level,
    text: Vec<u8>,
    corpus: Draft,
}

impl Workload {
    pub fn new(config: &Config, vocabulary: u64, tokens: u64) -> Result<Self> {
        let mut config = config.clone();
        // As long a run as may be, so that no stage runs out of steps and batches have their full size.
        config.settings.epochs = 100_000;
        let mut text = Vec::new();
        synthetic::zipf(&mut text, vocabulary, tokens, config.settings.seed)
            .map_err(|error| Error::Data(error.to_string()))?;
        let corpus = tokenise(&config, &text)?;
        let settings = config.settings.resolve();
        if settings.exchanged.is_some() {
            tracing::info!("only the steps are timed, and with position weights those have no subwords");
        }
        let plan = plan(&settings, &corpus);
        crate::runs::train::check_size(&plan)?;
        Ok(Self { shape: Work::Tiles(&plan).shape(), level: config.run.simd.level()?, settings, config, text, corpus })
    }

    pub(super) fn plan(&self) -> Plan<'_> {
        let mut plan = plan(&self.settings, &self.corpus);
        plan.level = self.level;
        plan
    }

    /// What a long run on the CPU would train in.
    pub(super) fn precision(&self) -> Precision {
        if fixed_point::suits_a_long_run(&self.plan()) { Precision::I16 } else { self.shape.precision.precision() }
    }

    pub(super) fn cpu(&self, kind: StepKind) -> Result<Cpu> {
        if self.precision() != Precision::I16 {
            return self.cpu_in_floats(kind);
        }
        self.started(Cpu::in_fixed_point(&self.plan(), self.level, kind)?)
    }

    pub(super) fn cpu_in_floats(&self, kind: StepKind) -> Result<Cpu> {
        self.started(Cpu::new(self.shape, self.level, kind)?)
    }

    fn started(&self, mut cpu: Cpu) -> Result<Cpu> {
        self.start(&mut cpu)?;
        Ok(cpu)
    }

    pub(super) fn start(&self, backend: &mut dyn Backend) -> Result<()> {
        randomise(backend, &self.shape, &self.settings)
    }

    /// Counts and tokenises the text on one thread, and returns its bytes.
    pub fn tokeniser(&self) -> Result<impl FnMut() -> Result<u64>> {
        let pool = RunOptions { threads: Some(1), ..RunOptions::default() }.thread_pool()?;
        Ok(move || pool.install(|| tokenise(&self.config, &self.text)).map(|_| self.text.len() as u64))
    }

    /// Builds the bytes of the next step for a GPU, and returns its corpus words.
    pub fn builder(&self) -> impl FnMut() -> Result<u64> {
        let (plan, mut feeder, mut step) = (self.plan(), None, 0);
        move || {
            let work = Work::Tiles(&plan);
            step = (step + 1) % plan.steps();
            let ready = feeder.take().map_or_else(|| Feeder::new(work), Ok)?;
            feeder.insert(ready).build(work, step)
        }
    }

    /// Runs one batch's tiles in place on one thread, and returns its corpus words.
    pub fn kernel(&self) -> Result<impl FnMut() -> Result<u64>> {
        let (mut cpu, mut batch) = (self.cpu(StepKind::InPlace)?, Batch::default());
        Filler::default().step(&self.plan(), 0, &mut batch)?;
        Ok(move || {
            std::hint::black_box(cpu.tiles_in_place(&batch));
            Ok(batch.words)
        })
    }
}

fn plan<'a>(settings: &'a Resolved, corpus: &'a Draft) -> Plan<'a> {
    let Draft { vocabulary, ids, .. } = corpus;
    Plan::new(settings, bytemuck::cast_slice(ids), &vocabulary.counts).with_rows(&vocabulary.words, None)
}

fn tokenise(config: &Config, mut text: &[u8]) -> Result<Draft> {
    let mut blocks = Vec::new();
    while !text.is_empty() {
        let len =
            text.iter().skip(1 << 20).position(u8::is_ascii_whitespace).map_or(text.len(), |found| (1 << 20) + found);
        blocks.extend(text.split_off(..len).map(|text| Piece { text: text.into(), ..Piece::default() }));
    }
    let mut encoder = Encoder::new(&config.run.temp_folder(), Spelling::default())?;
    encoder.add(&blocks)?;
    encoder.finish(1)
}
