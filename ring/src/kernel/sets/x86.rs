//! AVX2 and AVX-512. Both widen only the even lanes of a product, so a wide value is a pair of
//! registers: the even lanes and the odd ones.

use std::arch::x86_64::{__m256i, __m512i, _MM_HINT_T1};

use pulp::cast;
use pulp::x86::{V3, V4};

use crate::kernel::Simd;
use crate::kernel::simd::repeated;

/// The shuffle that copies each odd lane onto the even one below it.
const ODD_LANES: i32 = 0b11_11_01_01;

/// The methods in which the two sets differ only by the intrinsics' names.
macro_rules! shared_methods {
    (
        $feature:ident, $vector:ty, $lanes:literal,
        $add:ident, $sub:ident, $min:ident, $mul_low:ident,
        $add_wide:ident, $mul_wide:ident, $shuffle_pairs:ident
    ) => {
        const LANES: usize = $lanes;
        type Words = $vector;
        type Wide = [$vector; 2];

        #[inline(always)]
        fn repeat<const PERIOD: usize>(self, words: &[u32; PERIOD]) -> $vector {
            cast(repeated::<PERIOD, $lanes>(words))
        }

        #[inline(always)]
        fn load(self, words: &[u32]) -> $vector {
            cast(words.as_chunks::<$lanes>().0[0])
        }

        #[inline(always)]
        fn store(self, value: $vector, words: &mut [u32]) {
            words.as_chunks_mut::<$lanes>().0[0] = cast(value);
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
        fn mul_low(self, a: $vector, b: $vector) -> $vector {
            self.$feature.$mul_low(a, b)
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
        fn clear_low(self, [even, odd]: Self::Wide, inverse: $vector, q: $vector) -> Self::Wide {
            let simd = self.$feature;
            [
                simd.$add_wide(even, simd.$mul_wide(simd.$mul_wide(even, inverse), q)),
                simd.$add_wide(odd, simd.$mul_wide(simd.$mul_wide(odd, inverse), q)),
            ]
        }

        #[inline(always)]
        fn prefetch(self, address: *const u32) {
            self.sse._mm_prefetch::<_MM_HINT_T1>(address.cast());
        }
    };
}

impl Simd for V3 {
    shared_methods!(
        avx2,
        __m256i,
        8,
        _mm256_add_epi32,
        _mm256_sub_epi32,
        _mm256_min_epu32,
        _mm256_mullo_epi32,
        _mm256_add_epi64,
        _mm256_mul_epu32,
        _mm256_shuffle_epi32
    );

    #[inline(always)]
    fn shuffle(self, value: __m256i, lanes: __m256i) -> __m256i {
        self.avx2._mm256_permutevar8x32_epi32(value, lanes)
    }

    #[inline(always)]
    fn zip(self, a: __m256i, b: __m256i) -> [__m256i; 2] {
        swap_halves(
            self,
            self.avx2._mm256_unpacklo_epi32(a, b),
            self.avx2._mm256_unpackhi_epi32(a, b),
        )
    }

    #[inline(always)]
    fn unzip(self, low: __m256i, high: __m256i) -> [__m256i; 2] {
        let [a, b] = cast(swap_halves(self, low, high));
        cast([
            self.avx._mm256_shuffle_ps::<0b10_00_10_00>(a, b),
            self.avx._mm256_shuffle_ps::<0b11_01_11_01>(a, b),
        ])
    }

    #[inline(always)]
    fn high(self, [even, odd]: Self::Wide) -> __m256i {
        self.avx2
            ._mm256_blend_epi32::<0xAA>(self.avx2._mm256_shuffle_epi32::<ODD_LANES>(even), odd)
    }
}

/// The two low halves, and the two high halves.
#[inline(always)]
fn swap_halves(simd: V3, a: __m256i, b: __m256i) -> [__m256i; 2] {
    [
        simd.avx2._mm256_permute2x128_si256::<0x20>(a, b),
        simd.avx2._mm256_permute2x128_si256::<0x31>(a, b),
    ]
}

impl Simd for V4 {
    shared_methods!(
        avx512f,
        __m512i,
        16,
        _mm512_add_epi32,
        _mm512_sub_epi32,
        _mm512_min_epu32,
        _mm512_mullo_epi32,
        _mm512_add_epi64,
        _mm512_mul_epu32,
        _mm512_shuffle_epi32
    );

    #[inline(always)]
    fn shuffle(self, value: __m512i, lanes: __m512i) -> __m512i {
        self.avx512f._mm512_permutexvar_epi32(lanes, value)
    }

    #[inline(always)]
    fn zip(self, a: __m512i, b: __m512i) -> [__m512i; 2] {
        [
            pick(
                self,
                a,
                b,
                [0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23],
            ),
            pick(
                self,
                a,
                b,
                [8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31],
            ),
        ]
    }

    #[inline(always)]
    fn unzip(self, low: __m512i, high: __m512i) -> [__m512i; 2] {
        [
            pick(
                self,
                low,
                high,
                [0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30],
            ),
            pick(
                self,
                low,
                high,
                [1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31],
            ),
        ]
    }

    #[inline(always)]
    fn high(self, [even, odd]: Self::Wide) -> __m512i {
        pick(
            self,
            even,
            odd,
            [1, 17, 3, 19, 5, 21, 7, 23, 9, 25, 11, 27, 13, 29, 15, 31],
        )
    }
}

/// Lanes 0 to 15 are those of `a`, and 16 to 31 those of `b`.
#[inline(always)]
fn pick(simd: V4, a: __m512i, b: __m512i, lanes: [u32; 16]) -> __m512i {
    simd.avx512f._mm512_permutex2var_epi32(a, cast(lanes), b)
}
