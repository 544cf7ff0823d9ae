//! AVX2 and AVX-512. Both widen only the even lanes of a product, so a wide value is a pair of
//! registers: the even lanes and the odd ones.

use std::arch::x86_64::{__m256i, __m512i};

use pulp::cast;
use pulp::x86::{V3, V4};

use super::Simd;

/// The shuffle that copies each odd lane onto the even one below it.
const ODD_LANES: i32 = 0b11_11_01_01;

macro_rules! implement {
    (
        $token:ty, $feature:ident, $vector:ty, $lanes:literal,
        add: $add:ident, sub: $sub:ident, min: $min:ident,
        add_wide: $add_wide:ident, mul_wide: $mul_wide:ident, shuffle_pairs: $shuffle_pairs:ident,
        shuffle: $shuffle:expr, blend_odd: $blend_odd:expr,
    ) => {
        impl Simd for $token {
            const LANES: usize = $lanes;
            type Words = $vector;
            type Wide = [$vector; 2];

            #[inline(always)]
            fn splat(self, word: u32) -> $vector {
                cast([word; $lanes])
            }

            #[inline(always)]
            fn load(self, words: &[u32]) -> $vector {
                bytemuck::pod_read_unaligned(bytemuck::cast_slice(&words[..$lanes]))
            }

            #[inline(always)]
            fn store(self, value: $vector, words: &mut [u32]) {
                words[..$lanes].copy_from_slice(&cast::<_, [u32; $lanes]>(value));
            }

            #[inline(always)]
            fn shuffle(self, value: $vector, lanes: $vector) -> $vector {
                $shuffle(self, value, lanes)
            }

            #[inline(always)]
            fn add(self, a: $vector, b: $vector) -> $vector {
                self.$feature.$add(a, b)
            }

            #[inline(always)]
            fn sub(self, a: $vector, b: $vector) -> $vector {
                self.$feature.$sub(a, b)
            }

            #[inline(always)]
            fn min(self, a: $vector, b: $vector) -> $vector {
                self.$feature.$min(a, b)
            }

            #[inline(always)]
            fn zero(self) -> Self::Wide {
                [self.splat(0); 2]
            }

            #[inline(always)]
            fn mul_add(self, [even, odd]: Self::Wide, a: $vector, b: $vector) -> Self::Wide {
                let simd = self.$feature;
                let odd_a = simd.$shuffle_pairs::<ODD_LANES>(a);
                let odd_b = simd.$shuffle_pairs::<ODD_LANES>(b);
                [
                    simd.$add_wide(even, simd.$mul_wide(a, b)),
                    simd.$add_wide(odd, simd.$mul_wide(odd_a, odd_b)),
                ]
            }

            #[inline(always)]
            fn clear_low(
                self,
                [even, odd]: Self::Wide,
                inverse: $vector,
                q: $vector,
            ) -> Self::Wide {
                let simd = self.$feature;
                [
                    simd.$add_wide(even, simd.$mul_wide(simd.$mul_wide(even, inverse), q)),
                    simd.$add_wide(odd, simd.$mul_wide(simd.$mul_wide(odd, inverse), q)),
                ]
            }

            #[inline(always)]
            fn high(self, [even, odd]: Self::Wide) -> $vector {
                $blend_odd(self, self.$feature.$shuffle_pairs::<ODD_LANES>(even), odd)
            }
        }
    };
}

implement! {
    V3, avx2, __m256i, 8,
    add: _mm256_add_epi32, sub: _mm256_sub_epi32, min: _mm256_min_epu32,
    add_wide: _mm256_add_epi64, mul_wide: _mm256_mul_epu32, shuffle_pairs: _mm256_shuffle_epi32,
    shuffle: shuffle_256, blend_odd: blend_odd_256,
}

implement! {
    V4, avx512f, __m512i, 16,
    add: _mm512_add_epi32, sub: _mm512_sub_epi32, min: _mm512_min_epu32,
    add_wide: _mm512_add_epi64, mul_wide: _mm512_mul_epu32, shuffle_pairs: _mm512_shuffle_epi32,
    shuffle: shuffle_512, blend_odd: blend_odd_512,
}

#[inline(always)]
fn shuffle_256(simd: V3, value: __m256i, lanes: __m256i) -> __m256i {
    simd.avx2._mm256_permutevar8x32_epi32(value, lanes)
}

#[inline(always)]
fn shuffle_512(simd: V4, value: __m512i, lanes: __m512i) -> __m512i {
    simd.avx512f._mm512_permutexvar_epi32(lanes, value)
}

#[inline(always)]
fn blend_odd_256(simd: V3, even: __m256i, odd: __m256i) -> __m256i {
    simd.avx2._mm256_blend_epi32::<0xAA>(even, odd)
}

#[inline(always)]
fn blend_odd_512(simd: V4, even: __m512i, odd: __m512i) -> __m512i {
    simd.avx512f._mm512_mask_blend_epi32(0xAAAA, even, odd)
}
