//! Every instruction set against plain arithmetic, bit for bit. The steps are tested in `cpu/tests.rs`.

use fearless_simd::i16x32;
use proptest::prelude::*;

use super::*;
use crate::basics::simd::dispatch;
use crate::engine::backend::cases::levels;
use crate::testing;

/// Often at the ends of the range.
fn short() -> impl Strategy<Value = i16> {
    prop_oneof![any::<i16>(), Just(i16::MIN), Just(i16::MAX)]
}

fn lines() -> impl Strategy<Value = [i16; 32]> {
    prop::array::uniform32(short())
}

fn sums() -> impl Strategy<Value = [i32; 16]> {
    prop::array::uniform16(prop_oneof![any::<i32>(), -40_000..40_000])
}

proptest! {
    #![proptest_config(testing::seeded(200))]

    #[test]
    fn narrowing_saturates_and_widening_undoes_it(values in sums()) {
        let clamped = values.map(|value| value.clamp(-32_768, 32_767));
        let mut plain = [0; 16];
        (0..16).for_each(|dim| plain[place_of(dim)] = clamped[dim] as i16);
        for level in levels() {
            let (line, widened) = dispatch!(level, simd => {
                let line = lanes::narrow(simd, i32x16::load_array(simd, values));
                (line.to_array(), widen(simd, line).to_array())
            });
            prop_assert_eq!((line, widened), (plain, clamped));
        }
    }

    #[test]
    fn pairs_are_in_the_order_of_the_dims(both in lines()) {
        let plain: [i16; 32] = std::array::from_fn(|at| both[16 * (at % 2) + place_of(at / 2)]);
        for level in levels() {
            let paired = dispatch!(level, simd => {
                let (first, second) = i16x32::load_array(simd, both).split();
                lanes::pair_up(simd, first, second).to_array()
            });
            prop_assert_eq!(paired, plain);
        }
    }

    #[test]
    fn products_are_exact(start in sums(), a in lines(), b in lines()) {
        let product = |at: usize| i64::from(a[at]) * i64::from(b[at]);
        let plain: [i32; 16] =
            std::array::from_fn(|lane| (i64::from(start[lane]) + product(2 * lane) + product(2 * lane + 1)) as i32);
        for level in levels() {
            let found = dispatch!(level, simd => {
                let (start, a) = (i32x16::load_array(simd, start), i16x32::load_array(simd, a));
                let in_registers = lanes::multiply_add(simd, start, a, i16x32::load_array(simd, b));
                [in_registers.to_array(), lanes::multiply_add_stored(simd, start, a, &b).to_array()]
            });
            prop_assert_eq!(found, [plain; 2]);
        }
    }

    #[test]
    fn ties_round_to_even(quarters in prop::array::uniform16(prop_oneof![-40..40, -(1 << 30)..(1 << 30)])) {
        let values = quarters.map(|quarters: i32| quarters as f32 / 4.0);
        for level in levels() {
            let rounded = dispatch!(level, simd => round(simd, f32x16::load_array(simd, values)).to_array());
            prop_assert_eq!(rounded, values.map(|value| value.round_ties_even() as i32));
        }
    }

    #[test]
    fn fours_are_summed_into_a_block(vectors in prop::array::uniform4(sums())) {
        let four = |lane: usize| vectors[lane % 4][lane / 4 * 4..][..4].iter().copied().fold(0, i32::wrapping_add);
        for level in levels() {
            let block = dispatch!(level, simd => {
                lanes::sum_fours(simd, vectors.map(|values| i32x16::load_array(simd, values))).to_array()
            });
            prop_assert_eq!(block, std::array::from_fn(four));
        }
    }
}

#[test]
fn dither_rounds_up_as_often_as_the_fraction_says_and_leaves_zero_alone() {
    let dither = Dither::new(Key::default().with(1));
    for (value, expected) in [(0.0, 0), (0.003, 30), (0.5, 5000), (-1.25, -12_500)] {
        let mut sums = [0; LINE];
        for number in 0..10_000 {
            let line = dispatch!(fearless_simd::Level::new(), simd => {
                to_line(simd, f32x16::splat(simd, value), 1.0, dither.at(simd, number)).to_array()
            });
            sums.iter_mut().zip(line).for_each(|(sum, whole)| *sum += i32::from(whole));
        }
        let allowed = if value == 0.0 { 0 } else { 5 };
        assert!(sums.iter().all(|sum| (sum - expected).abs() <= allowed), "{value}: {sums:?}");
    }
}
