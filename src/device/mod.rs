//! A GPU, for any use: choosing an adapter, opening it, and building compute pipelines.

mod adapter;
mod context;
mod nvidia;
mod pipeline;
mod receipt;
mod visible;

pub use adapter::{
    AdapterInfo, binding_limit, choose, choose_nth, devices, headless_variable, is_software, missing_driver,
    share_of_host,
};
pub use context::{Context, Mapping};
pub use pipeline::{BoundsChecks, Pipeline};
pub use receipt::Receipt;
