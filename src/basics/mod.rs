//! What every other layer may use. Nothing here knows of settings or of models.

pub mod container;
pub mod error;
#[doc(hidden)]
pub mod files;
#[doc(hidden)]
pub mod frame;
pub mod linear;
pub mod lists;
pub mod memory;
pub mod panels;
pub mod random;
pub mod ranges;
pub mod ranks;
pub mod simd;
pub mod stop;
pub mod subwords;
#[doc(hidden)]
pub mod synthetic;
pub mod words;
