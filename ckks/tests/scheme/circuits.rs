use std::collections::BTreeMap;

use blindsight_ckks::circuits::{Family, Hoisting, LinearTransform, Place, Plan, Powers};

use crate::*;

#[test]
fn linear_transforms_match_the_clear_product() {
    let party = bootstrapping();
    let convolution = (0..4)
        .flat_map(|plane| [-33, -32, -31, -1, 0, 1, 31, 32, 33].map(|tap| 1024 * plane + tap));
    let cases: [(Vec<isize>, usize, Hoisting); 6] = [
        (vec![], 1, Hoisting::Single),
        (vec![-777], 1024, Hoisting::Single),
        (convolution.collect(), 4096, Hoisting::Single),
        (vec![-5000, -3, 11, 4097, 9999], 16384, Hoisting::Single),
        ((0..16).collect(), 16, Hoisting::Single),
        ((-20..20).collect(), 256, Hoisting::Double),
    ];
    for (offsets, period, hoisting) in cases {
        let x = complexes(1, period);
        let diagonals: BTreeMap<_, _> = offsets
            .iter()
            .zip(2..)
            .map(|(&offset, seed)| (offset, complexes(seed, period)))
            .collect();
        let input = party.encrypt(&x);
        let transform = LinearTransform::new(
            party.profile,
            diagonals.clone(),
            period,
            input.basis(),
            1e9,
            hoisting,
        )
        .unwrap();
        let product = transform.apply(&party.evaluator, &input).unwrap();
        let expected = |slot: usize| -> Complex {
            let at =
                |offset: isize| x[(slot as isize + offset).rem_euclid(period as isize) as usize];
            diagonals
                .iter()
                .map(|(&offset, diagonal)| diagonal[slot % period] * at(offset))
                .sum()
        };
        assert!(
            party.worst(&product.lower(), expected) < 5e-3,
            "{offsets:?}"
        );

        let folded = party.evaluator.add_rotation(&product, 13).unwrap();
        assert!(
            party.worst(&folded.rescale().unwrap(), |slot| expected(slot)
                + expected(slot + 13))
                < 8e-3
        );
    }
}

#[test]
fn a_matrix_may_join_several_ciphertexts_to_several() {
    const PERIOD: usize = 256;
    let party = bootstrapping();
    let x = [1, 2, 3].map(|seed| complexes(seed, PERIOD));
    let inputs = x.each_ref().map(|x| party.encrypt(x));
    let band = |input, reach: isize| (-reach..=reach).map(move |offset| Place { input, offset });
    let outputs = [
        band(0, 9).chain(band(2, 3)).collect(),
        Vec::new(),
        band(2, 12).collect(),
    ];
    let diagonal = |place: &Place| complexes((place.offset + 50) as u8, PERIOD >> place.input);
    for hoisting in [Hoisting::Single, Hoisting::Double] {
        let plan = Plan::new(party.profile, &outputs, PERIOD, inputs[0].basis(), hoisting).unwrap();
        let diagonals = outputs
            .iter()
            .map(|places| places.iter().map(diagonal).collect());
        let transform = LinearTransform::encode(plan, diagonals, 1e9).unwrap();
        let products = transform.apply_all(&party.evaluator, &inputs).unwrap();
        assert_eq!(products.len(), outputs.len());
        for (product, places) in products.iter().zip(&outputs) {
            let mut expected = [Complex::ZERO; PERIOD];
            for place in places {
                for ((slot, sum), weight) in expected
                    .iter_mut()
                    .enumerate()
                    .zip(diagonal(place).iter().cycle())
                {
                    *sum +=
                        weight * x[place.input][slot.wrapping_add_signed(place.offset) % PERIOD];
                }
            }
            assert!(party.worst(&product.lower(), |slot| expected[slot % PERIOD]) < 5e-3);
        }
    }
}

#[test]
fn polynomials_take_the_least_depth_and_hit_their_scale() {
    let party = levelled();
    let x = reals(1, 256);
    let input = party.encrypt(&x);
    for family in [Family::Monomial, Family::Chebyshev] {
        for (degree, depth) in [
            (0, 1),
            (1, 1),
            (2, 2),
            (3, 2),
            (7, 3),
            (8, 4),
            (14, 4),
            (15, 4),
            (28, 5),
            (60, 6),
            (63, 6),
        ] {
            let coefficients: Vec<_> = complexes(2, degree + 1)
                .iter()
                .zip(1..)
                .map(|(c, k)| c / f64::from(k * k))
                .collect();
            let found = Powers::new(&party.evaluator, input.clone(), family, degree)
                .evaluate(&coefficients, 5e8)
                .unwrap();
            let basis = |x: f64, k: i32| {
                if family == Family::Monomial {
                    x.powi(k)
                } else {
                    (f64::from(k) * x.acos()).cos()
                }
            };
            let expected = |slot: usize| {
                coefficients
                    .iter()
                    .zip(0..)
                    .map(|(c, k)| c * basis(x[slot % 256], k))
                    .sum()
            };
            assert!(
                party.worst(&found, expected) < 3e-4,
                "{family:?} of degree {degree}"
            );
            assert_eq!(found.basis().len(), input.basis().len() - depth);
            assert_near(found.scale(), 5e8, 1e-12);
        }
    }
}
