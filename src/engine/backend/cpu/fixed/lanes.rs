//! The few vector operations that fixed point needs. Every instruction set gives the same bits.
//!
//! A line of 16-bit values lies in the order 0–3, 8–11, 4–7, 12–15, which is how AVX2 packs and unpacks without
//! crossing the halves of a register. Only this file knows that. Wider values are in plain order.

#[cfg(target_arch = "x86_64")]
use fearless_simd::i32x8;
use fearless_simd::{f32x16, i16x16, i16x32, i32x4, i32x16, prelude::*};

/// Where a dim lies in a row of 16-bit values.
pub fn place_of(dim: usize) -> usize {
    match dim % 16 {
        4..8 => dim + 4,
        8..12 => dim - 4,
        _ => dim,
    }
}

/// To 16 bits, with saturation.
#[inline(always)]
pub fn narrow<S: Simd>(simd: S, values: i32x16<S>) -> i16x16<S> {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = simd.level().as_avx2() {
        let (low, high) = values.split();
        return x86::narrow(avx2, low.into(), high.into()).simd_into(simd);
    }
    let _ = simd;
    let [first, second, third, fourth] = quarters(values);
    first.saturating_narrow(third).combine(second.saturating_narrow(fourth))
}

/// Two lines as 16 pairs: each value of `first`, and then that of `second`.
#[inline(always)]
pub fn pair_up<S: Simd>(simd: S, first: i16x16<S>, second: i16x16<S>) -> i16x32<S> {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = simd.level().as_avx2() {
        let [low, high] = x86::pair_up(avx2, first.into(), second.into());
        return i16x16::simd_from(simd, low).combine(i16x16::simd_from(simd, high));
    }
    let _ = simd;
    let ((first_low, first_high), (second_low, second_high)) = (first.split(), second.split());
    let low = first_low.zip_low(second_low).combine(first_high.zip_low(second_high));
    let high = first_low.zip_high(second_low).combine(first_high.zip_high(second_high));
    low.combine(high)
}

/// The reverse of [`narrow`].
#[inline(always)]
pub fn widen<S: Simd>(simd: S, line: i16x16<S>) -> i32x16<S> {
    pair_up(simd, line, line).bitcast::<i32x16<S>>() >> 16
}

/// Adds to each sum the dot product of a pair of `a` with a pair of `b`. The sums wrap.
#[inline(always)]
pub fn multiply_add<S: Simd>(simd: S, sums: i32x16<S>, a: i16x32<S>, b: i16x32<S>) -> i32x16<S> {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = simd.level().as_avx512() {
        return x86::multiply_add(avx512, sums.into(), a.into(), b.into()).simd_into(simd);
    }
    let _ = simd;
    sums + a.pairwise_dot_product(b)
}

/// The same, where there are no registers to spare.
#[inline(always)]
pub fn multiply_add_stored<S: Simd>(simd: S, sums: i32x16<S>, a: i16x32<S>, b: &[i16; 32]) -> i32x16<S> {
    #[cfg(target_arch = "x86_64")]
    if let fearless_simd::Level::Avx2(avx2) = simd.level() {
        let (sums, a, b) = (sums.split(), a.split(), b.as_chunks().0);
        let low = x86::multiply_add_stored(avx2, sums.0.into(), a.0.into(), &b[0]);
        let high = x86::multiply_add_stored(avx2, sums.1.into(), a.1.into(), &b[1]);
        return i32x8::simd_from(simd, low).combine(i32x8::simd_from(simd, high));
    }
    multiply_add(simd, sums, a, i16x32::load_array_ref(simd, b))
}

/// Each value times its fraction over 2¹⁵, to the nearest integer and a tie upwards. No fraction may be negative.
#[inline(always)]
pub fn times_fraction<S: Simd>(simd: S, values: i16x32<S>, fractions: i16x32<S>) -> i16x32<S> {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = simd.level().as_avx512() {
        return x86::times_fraction_32(avx512, values.into(), fractions.into()).simd_into(simd);
    }
    let (values, fractions) = (values.split(), fractions.split());
    line_times_fraction(simd, values.0, fractions.0).combine(line_times_fraction(simd, values.1, fractions.1))
}

#[inline(always)]
fn line_times_fraction<S: Simd>(simd: S, values: i16x16<S>, fractions: i16x16<S>) -> i16x16<S> {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = simd.level().as_avx2() {
        return x86::times_fraction_16(avx2, values.into(), fractions.into()).simd_into(simd);
    }
    narrow(simd, (widen(simd, values) * widen(simd, fractions) + (1 << 14)) >> 15)
}

/// To the nearest integer, and a tie to the even one. The values must fit 32 bits.
#[inline(always)]
pub fn round<S: Simd>(simd: S, values: f32x16<S>) -> i32x16<S> {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = simd.level().as_avx512() {
        return x86::round_16(avx512, values.into()).simd_into(simd);
    } else if let Some(avx2) = simd.level().as_avx2() {
        let (low, high) = values.split();
        let [low, high] = [x86::round_8(avx2, low.into()), x86::round_8(avx2, high.into())];
        return i32x8::simd_from(simd, low).combine(i32x8::simd_from(simd, high));
    }
    #[cfg(target_arch = "aarch64")]
    if let Some(neon) = simd.level().as_neon() {
        let bits = quarters(values.bitcast());
        return join(bits.map(|bits| arm::round(neon, bits.into()).simd_into(simd)));
    }
    let _ = simd;
    values.round_ties_even().to_int()
}

/// Lane 4i + j of the result is the sum of the lanes 4i to 4i + 3 of `vectors[j]`.
#[inline(always)]
pub fn sum_fours<S: Simd>(simd: S, vectors: [i32x16<S>; 4]) -> i32x16<S> {
    let [a, b, c, d] = vectors;
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = simd.level().as_avx512() {
        return x86::sum_fours_16(avx512, [a.into(), b.into(), c.into(), d.into()]).simd_into(simd);
    } else if let Some(avx2) = simd.level().as_avx2() {
        let (a, b, c, d) = (a.split(), b.split(), c.split(), d.split());
        let low = x86::sum_fours_8(avx2, [a.0.into(), b.0.into(), c.0.into(), d.0.into()]);
        let high = x86::sum_fours_8(avx2, [a.1.into(), b.1.into(), c.1.into(), d.1.into()]);
        return i32x8::simd_from(simd, low).combine(i32x8::simd_from(simd, high));
    }
    let (a, b, c, d) = (quarters(a), quarters(b), quarters(c), quarters(d));
    let mut sums = a;
    for quarter in 0..4 {
        let left = sum_neighbours(simd, a[quarter], b[quarter]);
        let right = sum_neighbours(simd, c[quarter], d[quarter]);
        sums[quarter] = sum_neighbours(simd, left, right);
    }
    join(sums)
}

#[inline(always)]
fn sum_neighbours<S: Simd>(simd: S, a: i32x4<S>, b: i32x4<S>) -> i32x4<S> {
    #[cfg(target_arch = "aarch64")]
    if let Some(neon) = simd.level().as_neon() {
        return arm::sum_neighbours(neon, a.into(), b.into()).simd_into(simd);
    }
    let _ = simd;
    let (even, odd) = a.deinterleave(b);
    even + odd
}

#[inline(always)]
fn quarters<S: Simd>(values: i32x16<S>) -> [i32x4<S>; 4] {
    let (low, high) = values.split();
    let ((first, second), (third, fourth)) = (low.split(), high.split());
    [first, second, third, fourth]
}

#[inline(always)]
fn join<S: Simd>([first, second, third, fourth]: [i32x4<S>; 4]) -> i32x16<S> {
    first.combine(second).combine(third.combine(fourth))
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use fearless_simd::kernel;

    kernel!(
        #[inline(always)]
        pub fn narrow(avx2: Avx2, low: __m256i, high: __m256i) -> __m256i {
            _mm256_packs_epi32(low, high)
        }
    );

    kernel!(
        #[inline(always)]
        pub fn pair_up(avx2: Avx2, first: __m256i, second: __m256i) -> [__m256i; 2] {
            [_mm256_unpacklo_epi16(first, second), _mm256_unpackhi_epi16(first, second)]
        }
    );

    kernel!(
        #[inline(always)]
        pub fn multiply_add(avx512: Avx512, sums: __m512i, a: __m512i, b: __m512i) -> __m512i {
            _mm512_dpwssd_epi32(sums, a, b)
        }
    );

    kernel!(
        #[inline(always)]
        pub fn multiply_add_stored(avx2: Avx2, sums: __m256i, a: __m256i, b: &[i16; 16]) -> __m256i {
            let mut sums = _mm256_add_epi32(sums, _mm256_madd_epi16(a, bytemuck::cast(*b)));
            // SAFETY: there is no instruction here. It keeps the compiler from starting on the next product, whose
            // register would have to be taken from a sum.
            unsafe { std::arch::asm!("/* {} */", inout(ymm_reg) sums, options(nostack, preserves_flags)) };
            sums
        }
    );

    kernel!(
        #[inline(always)]
        pub fn times_fraction_32(avx512: Avx512, values: __m512i, fractions: __m512i) -> __m512i {
            _mm512_mulhrs_epi16(values, fractions)
        }
    );

    kernel!(
        #[inline(always)]
        pub fn times_fraction_16(avx2: Avx2, values: __m256i, fractions: __m256i) -> __m256i {
            _mm256_mulhrs_epi16(values, fractions)
        }
    );

    kernel!(
        #[inline(always)]
        pub fn round_8(avx2: Avx2, values: __m256) -> __m256i {
            _mm256_cvtps_epi32(values)
        }
    );

    kernel!(
        #[inline(always)]
        pub fn round_16(avx512: Avx512, values: __m512) -> __m512i {
            _mm512_cvtps_epi32(values)
        }
    );

    kernel!(
        #[inline(always)]
        pub fn sum_fours_8(avx2: Avx2, vectors: [__m256i; 4]) -> __m256i {
            let [a, b, c, d] = vectors;
            let left = _mm256_add_epi32(_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b));
            let right = _mm256_add_epi32(_mm256_unpacklo_epi32(c, d), _mm256_unpackhi_epi32(c, d));
            _mm256_add_epi32(_mm256_unpacklo_epi64(left, right), _mm256_unpackhi_epi64(left, right))
        }
    );

    kernel!(
        #[inline(always)]
        pub fn sum_fours_16(avx512: Avx512, vectors: [__m512i; 4]) -> __m512i {
            let [a, b, c, d] = vectors;
            let left = _mm512_add_epi32(_mm512_unpacklo_epi32(a, b), _mm512_unpackhi_epi32(a, b));
            let right = _mm512_add_epi32(_mm512_unpacklo_epi32(c, d), _mm512_unpackhi_epi32(c, d));
            _mm512_add_epi32(_mm512_unpacklo_epi64(left, right), _mm512_unpackhi_epi64(left, right))
        }
    );
}

#[cfg(target_arch = "aarch64")]
mod arm {
    use std::arch::aarch64::*;

    use fearless_simd::kernel;

    kernel!(
        #[inline(always)]
        pub fn round(neon: Neon, float_bits: int32x4_t) -> int32x4_t {
            vcvtnq_s32_f32(vreinterpretq_f32_s32(float_bits))
        }
    );

    kernel!(
        #[inline(always)]
        pub fn sum_neighbours(neon: Neon, a: int32x4_t, b: int32x4_t) -> int32x4_t {
            vpaddq_s32(a, b)
        }
    );
}
