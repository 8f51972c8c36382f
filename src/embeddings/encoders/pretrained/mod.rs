//! Pretrained models in the Hugging Face layout. All that needs tokenizers or a network is here.

mod architectures;
mod attention;
mod folder;
mod hub;
mod kernels;
mod layers;
mod modules;
mod network;
mod pieces;
mod pooling;
mod table;
mod tensor;
mod tensors;
mod transformer;
mod weights;
mod word_pieces;

use std::path::Path;

use super::prompts::Prompts;
use super::{EncoderOptions, Engine};
use crate::basics::error::{Error, Result};
use crate::config::RunOptions;
use folder::Folder;
use modules::Modules;
pub use table::PieceTable;
pub use transformer::Transformer;

pub(super) fn open(name: &Path, options: &EncoderOptions) -> Result<(Engine, Prompts)> {
    let run = RunOptions { threads: options.threads, ..RunOptions::default() };
    crate::config::Config { run: run.clone(), ..Default::default() }.check_ranges()?;
    let pool = run.thread_pool()?;
    let folder = Folder::open(name, options)?;
    let modules = Modules::read(&folder)?;
    let engine = if !modules.is_static {
        Engine::Transformer(Box::new(Transformer::open(&folder, &modules, options, pool)?))
    } else if options.layer.is_some() {
        return Err(Error::Setting(format!("{} is a table of static vectors, which has no layers", name.display())));
    } else {
        Engine::Table(Box::new(PieceTable::open(&folder, &modules, options, pool)?))
    };
    folder.finish()?;
    let named = modules.config.prompts.into_iter().flatten().map(|(name, text)| (name, text.unwrap_or_default()));
    Ok((engine, Prompts { named: named.collect(), default_name: modules.config.default_prompt_name }))
}
