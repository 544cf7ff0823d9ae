//! Prints the microseconds that one forward NTT (N = 2^15, 30-bit prime) takes on one core.
//!
//! Dividing a timing by this figure, taken in the same run, makes it comparable across machines.
//! Machines are noisy, so take the fastest of several rounds on both sides.

use std::{hint::black_box, time::Instant};
use tfhe_ntt::{prime::largest_prime_in_arithmetic_progression64, prime32::Plan};

const DEGREE: usize = 1 << 15;
const TRANSFORMS: u32 = 500;

fn main() {
    let prime = largest_prime_in_arithmetic_progression64(2 * DEGREE as u64, 1, 1 << 29, 1 << 30)
        .expect("such primes are plentiful") as u32;
    let plan = Plan::try_new(DEGREE, prime).expect("the prime is 1 mod 2N");
    let mut values: Vec<u32> = (0..DEGREE as u32).collect();
    let fastest = (0..101)
        .map(|_| {
            let start = Instant::now();
            (0..TRANSFORMS).for_each(|_| plan.fwd(black_box(&mut values)));
            start.elapsed().as_secs_f64() * 1e6 / f64::from(TRANSFORMS)
        })
        .fold(f64::INFINITY, f64::min);
    println!("{fastest:.2}");
}
