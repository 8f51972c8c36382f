//! Seeded corpora for the demo, the tests and the benchmarks. Not a stable interface.

use std::io::{self, Write};

use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};
use rayon::prelude::*;

use crate::basics::random::{Key, Purpose};

/// The planted relation: each row is a country, its capital, its language and its currency.
pub const COUNTRIES: [[&str; 4]; 12] = [
    ["japan", "tokyo", "japanese", "yen"],
    ["poland", "warsaw", "polish", "zloty"],
    ["hungary", "budapest", "hungarian", "forint"],
    ["thailand", "bangkok", "thai", "baht"],
    ["turkey", "ankara", "turkish", "lira"],
    ["korea", "seoul", "korean", "won"],
    ["sweden", "stockholm", "swedish", "krona"],
    ["vietnam", "hanoi", "vietnamese", "dong"],
    ["ukraine", "kyiv", "ukrainian", "hryvnia"],
    ["albania", "tirana", "albanian", "lek"],
    ["armenia", "yerevan", "armenian", "dram"],
    ["mongolia", "ulaanbaatar", "mongolian", "tugrik"],
];

/// Lines that each hold one word of [`COUNTRIES`] among cues to its row, cues to its column, and
/// filler. No two of those words ever meet, so any likeness between them has to be learned.
pub fn planted(out: &mut dyn Write, lines: usize, seed: u64) -> io::Result<()> {
    let mut generator = Key::new(seed, Purpose::Synthetic).generator();
    for _ in 0..lines {
        let (row, column) = (generator.random_range(0..COUNTRIES.len()), generator.random_range(0..4));
        let mut words = vec![COUNTRIES[row][column].to_owned()];
        for _ in 0..2 {
            words.push(format!("place{row}_{}", generator.random_range(0..20)));
            words.push(format!("{}_{}", ["land", "city", "speech", "money"][column], generator.random_range(0..20)));
        }
        words.shuffle(&mut generator);
        let filler = ["the", "of", "and", "in", "a", "to", "is", "was"];
        for _ in 0..3 {
            words.insert(
                generator.random_range(0..=words.len()),
                filler.choose(&mut generator).copied().unwrap_or_default().to_owned(),
            );
        }
        writeln!(out, "{}", words.join(" "))?;
    }
    Ok(())
}

/// `tokens` words in lines of 100, drawn from `vocabulary` words whose frequency falls as 1/rank.
/// The corpus opens with each word once, so that a min-count of 1 keeps them all.
pub fn zipf(out: &mut dyn Write, vocabulary: u64, tokens: u64, seed: u64) -> io::Result<()> {
    const BLOCK: u64 = 100_000;
    let log_range = (2.0 * vocabulary as f64 + 1.0).ln();
    let block = |index: u64| {
        let mut generator = Key::new(seed, Purpose::Synthetic).with(index).generator();
        let mut text = Vec::new();
        for at in index * BLOCK..tokens.min((index + 1) * BLOCK) {
            // The inverse of the distribution of 1/x from ½ to vocabulary + ½.
            let drawn = (((generator.random::<f64>() * log_range).exp() - 1.0) / 2.0) as u64;
            // Starting at "baa" gives words about the length of English ones.
            let mut rest = 676 + if at < vocabulary { at } else { drawn.min(vocabulary - 1) };
            while rest > 0 {
                text.push(b'a' + (rest % 26) as u8);
                rest /= 26;
            }
            text.push(if at % 100 == 99 { b'\n' } else { b' ' });
        }
        text
    };
    let blocks: Vec<u64> = (0..tokens.div_ceil(BLOCK)).collect();
    for round in blocks.chunks(4 * rayon::current_num_threads()) {
        let texts: Vec<Vec<u8>> = round.par_iter().map(|&index| block(index)).collect();
        texts.iter().try_for_each(|text| out.write_all(text))?;
    }
    Ok(())
}
