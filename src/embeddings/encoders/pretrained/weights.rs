//! A model's tensors, from safetensors files.

use std::collections::{BTreeMap, BTreeSet};

use bytemuck::{Pod, pod_collect_to_vec};
use half::{bf16, f16};
use memmap2::Mmap;
use safetensors::tensor::Metadata;
use safetensors::{Dtype, SafeTensors};
use serde::Deserialize;

use super::folder::{Folder, within};
use crate::basics::error::{Error, Result};
use crate::basics::files;

pub const FILE: &str = "model.safetensors";
const INDEX: &str = "model.safetensors.index.json";
const PICKLES: [&str; 2] = ["pytorch_model.bin", "pytorch_model.bin.index.json"];

pub struct Weights<'a> {
    folder: &'a Folder,
    shards: Vec<Shard>,
}

struct Shard {
    bytes: Mmap,
    /// Where the values start.
    start: usize,
    header: Metadata,
}

#[derive(Deserialize)]
struct Index {
    weight_map: BTreeMap<String, String>,
}

impl<'a> Weights<'a> {
    pub fn open(folder: &'a Folder, subfolder: &str) -> Result<Self> {
        let has = |file: &str| folder.has(&within(subfolder, file));
        let names: BTreeSet<String> = if has(FILE) {
            [FILE.to_owned()].into()
        } else if has(INDEX) {
            folder.json::<Index>(&within(subfolder, INDEX))?.weight_map.into_values().collect()
        } else if PICKLES.into_iter().any(has) {
            return Err(folder.refusal(
                "its weights are only pickled, and loading a pickle can run code; if you trust them, \
                 load the model in transformers and write it as safetensors with save_pretrained",
            ));
        } else {
            return Err(folder.lack(&within(subfolder, FILE), "which holds the weights"));
        };
        let shard = |name: String| {
            let name = within(subfolder, &name);
            let bytes = files::map(&folder.path(&name)?)?;
            let (header_len, header) = SafeTensors::read_metadata(&bytes).map_err(|why| folder.damaged(&name, why))?;
            Ok(Shard { bytes, start: size_of::<u64>() + header_len, header })
        };
        Ok(Self { folder, shards: names.into_iter().map(shard).collect::<Result<_>>()? })
    }

    pub fn has(&self, name: &str) -> bool {
        self.shards.iter().any(|shard| shard.header.info(name).is_some())
    }

    /// What stands before this name, such as `bert.` in a model that has a head for some task.
    pub fn prefix_of(&self, name: &str) -> String {
        let names = self.shards.iter().flat_map(|shard| shard.header.offset_keys());
        let prefixes = names.filter_map(|full| full.strip_suffix(name).map(String::from));
        prefixes.min_by_key(String::len).unwrap_or_default()
    }

    /// The shape and the values of a tensor with `N` dimensions, none of them empty.
    pub fn floats<const N: usize>(&self, name: &str) -> Result<([usize; N], Vec<f32>)> {
        let found = self.shards.iter().find_map(|shard| Some((shard, shard.header.info(name)?)));
        let (shard, info) = found.ok_or_else(|| self.refusal(format!("they lack {name}")))?;
        let shape = <[usize; N]>::try_from(&info.shape[..]).ok().filter(|shape| !shape.contains(&0));
        let shape = shape.ok_or_else(|| self.refusal(format!("{name} has the shape {:?}", info.shape)))?;
        let bytes = &shard.bytes[shard.start..][info.data_offsets.0..info.data_offsets.1];
        let values = match info.dtype {
            Dtype::F32 => pod_collect_to_vec(bytes),
            Dtype::F16 => converted(bytes, f16::to_f32),
            Dtype::BF16 => converted(bytes, bf16::to_f32),
            Dtype::F64 => converted(bytes, |value: f64| value as f32),
            Dtype::I8 => converted(bytes, |value: i8| f32::from(value)),
            Dtype::I32 => converted(bytes, |value: i32| value as f32),
            Dtype::I64 => converted(bytes, |value: i64| value as f32),
            other => return Err(self.refusal(format!("{name} is of the type {other}"))),
        };
        Ok((shape, values))
    }

    pub fn refusal(&self, problem: impl std::fmt::Display) -> Error {
        self.folder.refusal(format!("its weights do not fit its config: {problem}"))
    }
}

fn converted<T: Pod>(bytes: &[u8], convert: impl Fn(T) -> f32) -> Vec<f32> {
    bytes.chunks_exact(size_of::<T>()).map(|value| convert(bytemuck::pod_read_unaligned(value))).collect()
}
