//! A GPU, for any use: choosing an adapter, opening it, and building compute pipelines.

mod adapter;
mod context;
mod pipeline;

pub use adapter::{AdapterInfo, binding_limit, choose, devices, headless_variable, is_software};
pub use context::{Context, Mapping};
pub use pipeline::{BoundsChecks, Pipeline};
