//! Working across a row some lines at a time, so that those lines stay in registers.

use fearless_simd::prelude::*;

/// Seven lines of 32-bit values are 14 of AVX2's 16 registers, and 28 of NEON's 32.
pub const fn lines_in_registers<S: Simd>() -> usize {
    if S::i32s::LEN > 4 || cfg!(target_arch = "aarch64") { 7 } else { 1 }
}

/// Cuts `lines` into nearly equal strips, and calls `function::<S, N>(arguments…, first)` for each,
/// where it has `N` lines from the line `first` on.
macro_rules! in_strips {
    ($simd:ty, $lines:expr, $($function:ident)::+($($argument:expr),*)) => {{
        use $crate::engine::backend::cpu::strips::lines_in_registers;
        let (lines, mut first): (usize, usize) = ($lines, 0);
        for strips_left in (1..=lines.div_ceil(lines_in_registers::<$simd>())).rev() {
            let len = if strips_left == 1 { lines - first } else { (lines - first) / strips_left };
            // A constant, so that the wider forms are not even compiled where they are of no use.
            if const { lines_in_registers::<$simd>() == 1 } {
                $($function)::+::<$simd, 1>($($argument,)* first);
            } else {
                match len {
                    1 => $($function)::+::<$simd, 1>($($argument,)* first),
                    2 => $($function)::+::<$simd, 2>($($argument,)* first),
                    3 => $($function)::+::<$simd, 3>($($argument,)* first),
                    4 => $($function)::+::<$simd, 4>($($argument,)* first),
                    5 => $($function)::+::<$simd, 5>($($argument,)* first),
                    6 => $($function)::+::<$simd, 6>($($argument,)* first),
                    _ => $($function)::+::<$simd, 7>($($argument,)* first),
                }
            }
            first += len;
        }
    }};
}

pub(super) use in_strips;
