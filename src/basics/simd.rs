//! Vector arithmetic, and aligned memory to do it on.

use bytemuck::{Pod, Zeroable};
use fearless_simd::{Level, f32x16, prelude::*, u32x16};

/// Values in a cache line. Rows on the CPU are padded to whole lines.
pub const LINE: usize = 16;
/// 2ˣ on [-½, ½], to a relative 3e-6.
const EXP2: [f32; 5] = [0.999_999_17, 0.693_121_97, 0.240_249_81, 0.055_917_04, 0.009_560_511];
/// Adding this rounds to an integer and leaves it, biased as an exponent, in the low bits.
const ROUNDER: f32 = (3 << 22) as f32 + 127.0;
/// Smaller powers would lead to subnormal numbers, which are slow.
const SMALLEST_EXPONENT: f32 = -40.0;

/// Compiles a body for AVX-512, for AVX2 and for what every processor has, and runs the best that `level` allows.
/// fearless_simd's own macro would add a form for SSE4.2, which takes as long to compile as any.
macro_rules! dispatch {
    ($level:expr, $simd:pat => $body:expr) => {{
        let level: fearless_simd::Level = $level;
        #[cfg(not(target_arch = "x86_64"))]
        let result = fearless_simd::dispatch!(level, $simd => $body);
        #[cfg(target_arch = "x86_64")]
        let result = match (level.as_avx512(), level.as_avx2(), level.as_sse2()) {
            (Some(token), ..) => $crate::basics::simd::dispatch!(@with token, $simd => $body),
            (_, Some(token), _) => $crate::basics::simd::dispatch!(@with token, $simd => $body),
            (.., Some(token)) => $crate::basics::simd::dispatch!(@with token, $simd => $body),
            _ => unreachable!("every x86-64 processor has SSE2"),
        };
        result
    }};
    (@with $token:ident, $simd:pat => $body:expr) => {{
        let $simd = $token;
        fearless_simd::Simd::vectorize(
            $token,
            #[inline(always)]
            || $body,
        )
    }};
}
pub(crate) use dispatch;

pub fn name(level: Level) -> &'static str {
    match level {
        #[cfg(target_arch = "x86_64")]
        Level::Avx512(_) => "AVX-512",
        #[cfg(target_arch = "x86_64")]
        Level::Avx2(_) => "AVX2",
        #[cfg(target_arch = "aarch64")]
        Level::Neon(_) => "NEON",
        _ => "portable",
    }
}

/// Whether it multiplies more 16-bit integers than floats in an instruction. NEON takes as many of each.
pub fn is_faster_in_16_bits(level: Level) -> bool {
    match level {
        #[cfg(target_arch = "x86_64")]
        Level::Avx512(_) | Level::Avx2(_) => true,
        _ => false,
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([u32; LINE]);

/// Scratch memory that starts on a cache line and only grows.
#[derive(Default)]
pub struct Aligned(Vec<Line>);

impl Aligned {
    /// The first `len` values. Those that are new are zero.
    #[inline]
    pub fn take<T: Pod>(&mut self, len: usize) -> &mut [T] {
        let bytes = len * size_of::<T>();
        if size_of_val(&self.0[..]) < bytes {
            self.0.resize(bytes.div_ceil(size_of::<Line>()), Line::zeroed());
        }
        bytemuck::cast_slice_mut(&mut bytemuck::cast_slice_mut::<_, u8>(&mut self.0)[..bytes])
    }

    #[inline]
    pub fn values<T: Pod>(&self) -> &[T] {
        bytemuck::cast_slice(&self.0)
    }
}

/// A dot product in a fixed order of summation that vectorises.
#[inline(always)]
pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a_lines, a_rest), (b_lines, b_rest)) = (a.as_chunks::<LINE>(), b.as_chunks::<LINE>());
    let mut sums = [0.0f32; LINE];
    for (a, b) in a_lines.iter().zip(b_lines) {
        for lane in 0..LINE {
            sums[lane] += a[lane] * b[lane];
        }
    }
    for half in [8, 4, 2, 1] {
        for lane in 0..half {
            sums[lane] += sums[lane + half];
        }
    }
    a_rest.iter().zip(b_rest).fold(sums[0], |sum, (a, b)| sum + a * b)
}

/// `sum += factor × values`.
#[inline(always)]
pub fn add_scaled(sum: &mut [f32], factor: f32, values: &[f32]) {
    for (sum, value) in sum.iter_mut().zip(values) {
        *sum += factor * value;
    }
}

/// e⁻ˣ for x ≥ 0, which cannot overflow.
#[inline(always)]
pub fn exp_of_minus<S: Simd>(simd: S, x: f32x16<S>) -> f32x16<S> {
    let exponent = (x * -std::f32::consts::LOG2_E).max(SMALLEST_EXPONENT);
    let rounded = exponent + ROUNDER;
    let power: f32x16<S> = (rounded.bitcast::<u32x16<S>>() << 23).bitcast();
    polynomial(simd, exponent - (rounded - ROUNDER), &EXP2) * power
}

#[inline(always)]
pub fn polynomial<S: Simd, const N: usize>(simd: S, x: f32x16<S>, coefficients: &[f32; N]) -> f32x16<S> {
    let mut sum = f32x16::splat(simd, coefficients[N - 1]);
    for &coefficient in coefficients[..N - 1].iter().rev() {
        sum = sum.mul_add(x, coefficient);
    }
    sum
}

/// The size of the largest value.
#[inline(always)]
pub fn largest_entry(values: &[f32]) -> f32 {
    // Sizes order as their bits do, and an integer maximum vectorises.
    f32::from_bits(values.iter().fold(0, |most, value| most.max(value.abs().to_bits())))
}

/// As `dot`, for rows of whole lines, in vectors that the compiler need not find.
#[inline(always)]
pub fn dot_lines<S: Simd>(simd: S, a: &[f32], b: &[f32]) -> f32 {
    let mut sum = f32x16::splat(simd, 0.0);
    for (a, b) in a.as_chunks::<LINE>().0.iter().zip(b.as_chunks::<LINE>().0) {
        sum = f32x16::from_slice(simd, a).mul_add(f32x16::from_slice(simd, b), sum);
    }
    sum.reduce_sum()
}

/// Asks for a cache line in order to write to it. Taking it from other cores now, and not at the
/// store, is what lets threads on different dies share rows cheaply.
#[inline(always)]
pub fn prefetch_to_write(address: *const u8) {
    // SAFETY: a prefetch reads nothing and cannot fault. Processors without this one ignore it.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) address, options(nostack, preserves_flags, readonly));
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Asks for a cache line in order to read it.
#[inline(always)]
pub fn prefetch(address: *const u8) {
    // SAFETY: a prefetch reads nothing and cannot fault, and every x86-64 processor has it.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}
