//! One transformer, general enough for every architecture that firth runs.

use super::attention::Attention;
use super::kernels::Activation;
use super::layers::{FeedForward, Linear, Norm};
use super::tensor::{Fitting, Tensor};

pub struct Network {
    /// A row for each piece of the vocabulary.
    pub pieces: Tensor,
    /// A row for each place in a text.
    pub places: Option<Tensor>,
    pub attention: Attention,
    pub blocks: Vec<Block>,
    pub norms: Norms,
}

/// Where a model normalises.
pub enum Norms {
    /// After each sum, as in BERT. This one follows the embeddings.
    After(Norm),
    /// Before each branch, as in GPT-2 and T5. This one follows the last block, if that is run.
    Before(Option<Norm>),
}

pub struct Block {
    /// Gives each piece's query, key and value.
    pub projections: Linear,
    pub output: Linear,
    pub attention_norm: Norm,
    pub feed_forward: FeedForward,
    pub feed_forward_norm: Norm,
}

impl Network {
    /// The hidden state of each piece of some texts, end to end. None of the texts is empty.
    pub fn run(&self, texts: &[&[u32]]) -> Fitting<Tensor> {
        let lengths: Vec<usize> = texts.iter().map(|ids| ids.len()).collect();
        let mut x = self.pieces.select(texts.concat().into_iter().map(|id| id as usize))?;
        if let Some(places) = &self.places {
            x = x.plus(&places.select(lengths.iter().flat_map(|&len| 0..len))?)?;
        }
        let attend = |block: &Block, x: &Tensor| {
            let mixed = self.attention.apply(&block.projections.apply(x, Activation::None)?, &lengths)?;
            block.output.apply(&mixed, Activation::None)
        };
        match &self.norms {
            Norms::After(first) => {
                x = first.apply(x)?;
                for block in &self.blocks {
                    x = block.attention_norm.apply(attend(block, &x)?.plus(&x)?)?;
                    x = block.feed_forward_norm.apply(block.feed_forward.apply(&x)?.plus(&x)?)?;
                }
                Ok(x)
            }
            Norms::Before(last) => {
                for block in &self.blocks {
                    x = attend(block, &block.attention_norm.apply(x.clone())?)?.plus(&x)?;
                    x = block.feed_forward.apply(&block.feed_forward_norm.apply(x.clone())?)?.plus(&x)?;
                }
                match last {
                    Some(norm) => norm.apply(x),
                    None => Ok(x),
                }
            }
        }
    }
}
