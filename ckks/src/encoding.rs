//! Vectors as polynomials.

use blindsight_ring::{Basis, Constant, MIN_COEFFICIENTS, Poly, Ring};
use zeroize::{Zeroize, Zeroizing};

use crate::{Complex, Error, Profile};

/// More than a double has, and fewer than the ring takes.
const LEADING_BITS: f64 = 56.0;

/// A vector, encoded for use with ciphertexts. A short one takes less memory and is more precise.
#[derive(Clone, Debug)]
pub struct Plaintext {
    pub(crate) profile: &'static Profile,
    pub(crate) poly: Poly,
    pub(crate) scale: f64,
}

impl Plaintext {
    /// Encodes `values`, times `scale`, for ciphertexts whose primes are among `basis`.
    pub fn new<T: Copy + Into<Complex>>(
        profile: &'static Profile,
        values: &[T],
        basis: Basis,
        scale: f64,
    ) -> Result<Self, Error> {
        // Coefficients beyond a machine word are rounded to their leading bits, and shifted back.
        let squares = values.iter().map(|&value| value.into().norm_sqr());
        let peak = scale * squares.fold(0.0, f64::max).sqrt();
        let shift = (peak.log2() - LEADING_BITS).ceil().clamp(0.0, 126.0) as u32;
        let (ring, factor) = (profile.ring(), 1i128 << shift);
        if shift > 0 && peak >= ring.product(basis) / 2.0 {
            return Err(Error::Value(scale));
        }
        let coefficients = encode(profile, values, basis, scale / factor as f64)?;
        let poly = ring.from_coefficients(&coefficients, basis);
        Ok(Self {
            profile,
            poly: if shift == 0 {
                poly
            } else {
                ring.sum(basis, [&poly * Constant::integer(factor)])
            },
            scale,
        })
    }

    /// The memory that it takes.
    pub fn memory_bytes(&self) -> usize {
        self.poly.memory_bytes()
    }
}

/// The message of a fresh ciphertext, which is wiped on drop.
pub(crate) fn encode_secret<T: Copy + Into<Complex>>(
    profile: &Profile,
    values: &[T],
) -> Result<Poly, Error> {
    let basis = profile.fresh_basis();
    let coefficients = encode(profile, values, basis, profile.scale())?;
    Ok(profile
        .secret_ring()
        .from_coefficients(&coefficients, basis))
}

/// The rounded coefficients of the compact polynomial whose slots repeat `scale·values`.
pub(crate) fn encode<T: Copy + Into<Complex>>(
    profile: &Profile,
    values: &[T],
    basis: Basis,
    scale: f64,
) -> Result<Zeroizing<Vec<i64>>, Error> {
    check_length(profile, values.len())?;
    let period = values.len().max(MIN_COEFFICIENTS / 2);
    let mut slots = Slots(Vec::with_capacity(period));
    slots.0.extend(
        values
            .iter()
            .cycle()
            .take(period)
            .map(|&value| value.into()),
    );

    let limit = (profile.ring().product(basis) / 2.0).min(Ring::COEFFICIENT_LIMIT as f64 / 2.0);
    let mut fits = true;
    let round = |coefficient: f64| {
        let scaled = coefficient * scale;
        fits &= scaled.abs() < limit;
        (scaled + 0.5f64.copysign(scaled)) as i64
    };
    let coefficients = Zeroizing::new(
        profile
            .fourier()
            .coefficients(&mut slots.0)
            .map(round)
            .collect(),
    );
    if fits {
        Ok(coefficients)
    } else {
        Err(Error::Value(scale))
    }
}

pub(crate) fn check_length(profile: &Profile, length: usize) -> Result<(), Error> {
    let slots = profile.slots();
    if length.is_power_of_two() && length <= slots {
        Ok(())
    } else {
        Err(Error::Length { length, slots })
    }
}

/// The constant whose every slot is `scale·value`, rounded.
pub(crate) fn constant(value: Complex, scale: f64) -> Constant {
    Constant::gaussian(
        (value.re * scale).round() as i128,
        (value.im * scale).round() as i128,
    )
}

/// Slots that may be secret, and are wiped on drop.
pub(crate) struct Slots(pub Vec<Complex>);

impl Drop for Slots {
    fn drop(&mut self) {
        for slot in &mut self.0 {
            slot.re.zeroize();
            slot.im.zeroize();
        }
    }
}
