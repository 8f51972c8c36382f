//! Writes a seeded Zipf corpus to standard output:
//! `cargo run --release --example zipf -- 5000000 1000000000 > zipf.txt`.

use clap::{Parser, value_parser};

#[derive(Parser)]
struct Arguments {
    /// Different words; each occurs at least once
    #[arg(value_parser = value_parser!(u64).range(1..))]
    vocabulary: u64,
    /// Words in all
    tokens: u64,
    #[arg(long, default_value = "1")]
    seed: u64,
}

fn main() -> std::io::Result<()> {
    let Arguments { vocabulary, tokens, seed } = Arguments::parse();
    firth::synthetic::zipf(&mut std::io::stdout().lock(), vocabulary, tokens, seed)
}
