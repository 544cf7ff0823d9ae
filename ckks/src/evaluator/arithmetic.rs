//! Sums and products.

use blindsight_ring::{Basis, Constant, Term};

use super::check_scales;
use crate::encoding::constant;
use crate::profile::KeyKind;
use crate::{Ciphertext, Complex, Error, Evaluator, Lifted, Plaintext};

/// `Σ a·b + Σ c·x + c`, at one level and one scale, with a single relinearisation.
pub(crate) struct Products<'a> {
    pub basis: Basis,
    /// That of each product. The constants are scaled to match it.
    pub scale: f64,
    pub products: Vec<[&'a Ciphertext; 2]>,
    pub linear: Vec<(Complex, &'a Ciphertext)>,
    pub constant: Complex,
    /// Further terms, whose coefficients differ from slot to slot and are scaled already.
    pub plain: Vec<(Plaintext, Option<&'a Ciphertext>)>,
}

impl Products<'_> {
    /// The empty sum.
    pub fn at(basis: Basis, scale: f64) -> Self {
        Self {
            basis,
            scale,
            products: Vec::new(),
            linear: Vec::new(),
            constant: Complex::ZERO,
            plain: Vec::new(),
        }
    }

    fn linear_terms(&self, part: usize) -> impl Iterator<Item = Term<'_>> {
        let scaled = self
            .linear
            .iter()
            .map(move |&(c, x)| &x.parts[part] * constant(c, self.scale / x.scale));
        let constant = (part == 0 && self.constant != Complex::ZERO)
            .then(|| constant(self.constant, self.scale).into());
        let plain = self.plain.iter().filter_map(move |(plain, x)| match x {
            Some(x) => Some(&x.parts[part] * &plain.poly),
            None => (part == 0).then(|| Term::from(&plain.poly)),
        });
        scaled.chain(constant).chain(plain)
    }
}

impl Evaluator {
    /// `a + b`, which must have equal scales.
    pub fn add(&self, a: &Ciphertext, b: &Ciphertext) -> Result<Ciphertext, Error> {
        self.add_multiple(a, b, 1, 0)
    }

    /// `a - b`, which must have equal scales.
    pub fn subtract(&self, a: &Ciphertext, b: &Ciphertext) -> Result<Ciphertext, Error> {
        self.add_multiple(a, b, -1, 0)
    }

    /// `a + (real + i·imaginary)·b`, for equal scales. Gaussian integers cost no level.
    pub fn add_multiple(
        &self,
        a: &Ciphertext,
        b: &Ciphertext,
        real: i32,
        imaginary: i32,
    ) -> Result<Ciphertext, Error> {
        let basis = self.shared_basis(a, b)?;
        check_scales(a.scale, b.scale)?;
        let factor = Constant::gaussian(real.into(), imaginary.into());
        let terms = [0, 1].map(|part| [(&a.parts[part]).into(), &b.parts[part] * factor]);
        Ok(Ciphertext {
            parts: self.sums(basis, terms),
            ..*a
        })
    }

    /// `a + b`, which must have equal primes and scales.
    pub fn add_lifted(&self, a: &Lifted, b: &Lifted) -> Result<Lifted, Error> {
        self.check_profile(a.profile)?;
        self.check_profile(b.profile)?;
        check_scales(a.scale, b.scale)?;
        if a.parts[0].basis() != b.parts[0].basis() {
            return Err(Error::Bases(a.basis().len(), b.basis().len()));
        }
        let terms = [0, 1].map(|part| [Term::from(&a.parts[part]), Term::from(&b.parts[part])]);
        Ok(Lifted {
            parts: self.sums(a.parts[0].basis(), terms),
            ..*a
        })
    }

    /// `x + plain`, which must have equal scales.
    pub fn add_plain(&self, x: &Ciphertext, plain: &Plaintext) -> Result<Ciphertext, Error> {
        let basis = self.plain_basis(x, plain)?;
        check_scales(x.scale, plain.scale)?;
        let body = self
            .profile
            .ring()
            .sum(basis, [(&x.parts[0]).into(), (&plain.poly).into()]);
        Ok(Ciphertext {
            parts: [body, x.parts[1].restrict(basis)],
            ..*x
        })
    }

    /// `x·plain`, slot by slot, at the product of their scales. It is not rescaled.
    pub fn multiply_plain(&self, x: &Ciphertext, plain: &Plaintext) -> Result<Ciphertext, Error> {
        let parts = self.sums(
            self.plain_basis(x, plain)?,
            x.parts.each_ref().map(|part| [part * &plain.poly]),
        );
        Ok(Ciphertext {
            parts,
            scale: x.scale * plain.scale,
            ..*x
        })
    }

    /// `factor·x` at exactly `scale`. It is not rescaled, and the factor is rounded to a multiple of
    /// `x.scale() / scale`.
    pub fn multiply_constant(
        &self,
        x: &Ciphertext,
        factor: impl Into<Complex>,
        scale: f64,
    ) -> Result<Ciphertext, Error> {
        self.check_profile(x.profile)?;
        let linear = vec![(factor.into(), x)];
        Ok(self.combine(&Products {
            linear,
            ..Products::at(x.basis(), scale)
        }))
    }

    /// `a·b`, slot by slot, relinearised and rescaled.
    pub fn multiply(&self, a: &Ciphertext, b: &Ciphertext) -> Result<Ciphertext, Error> {
        let (basis, scale) = (self.shared_basis(a, b)?, a.scale * b.scale);
        self.relinearise(&Products {
            products: vec![[a, b]],
            ..Products::at(basis, scale)
        })?
        .rescale()
    }

    /// Divides the encoding, and so the scale, by the highest level's primes, and drops them.
    pub fn rescale(&self, x: &Ciphertext) -> Result<Ciphertext, Error> {
        self.check_profile(x.profile)?;
        let (ring, prime) = (self.profile.ring(), self.profile.top_level(x.basis())?);
        Ok(Ciphertext {
            parts: ring.divide(x.parts.each_ref(), prime),
            scale: x.scale / ring.product(prime),
            ..*x
        })
    }

    /// A sum that has no products of ciphertexts.
    pub(crate) fn combine(&self, sum: &Products) -> Ciphertext {
        debug_assert!(sum.products.is_empty());
        let parts = self.sums(sum.basis, [0, 1].map(|part| sum.linear_terms(part)));
        Ciphertext {
            profile: self.profile,
            parts,
            scale: sum.scale,
        }
    }

    /// Any sum. The terms in `s²` are added up first, and the others join the key products.
    pub(crate) fn relinearise(&self, sum: &Products) -> Result<Lifted, Error> {
        let ring = self.profile.ring();
        let key = self.key_for(KeyKind::Relinearisation, sum.basis, "relinearisation")?;
        let special = self.profile.gadgets[key.spec.gadget].special;
        let tensor = |left: usize, right: usize| {
            sum.products
                .iter()
                .map(move |[a, b]| &a.parts[left] * &b.parts[right])
        };

        let mut batch = ring.batch(sum.basis);
        batch.output(tensor(0, 0).chain(sum.linear_terms(0)));
        batch.output(tensor(0, 1).chain(tensor(1, 0)).chain(sum.linear_terms(1)));
        batch.output(tensor(1, 1));
        let powers = batch.run();

        let digits = self.decompose(&powers[2], key.spec.gadget);
        let terms = [0, 1].map(|part| {
            digits
                .products(key, part)
                .chain([&powers[part] * Constant::product(special)])
        });
        let parts = self.sums(digits.basis, terms);
        Ok(Lifted {
            profile: self.profile,
            parts,
            scale: sum.scale,
            gadget: key.spec.gadget,
        })
    }

    fn shared_basis(&self, a: &Ciphertext, b: &Ciphertext) -> Result<Basis, Error> {
        self.check_profile(a.profile)?;
        self.check_profile(b.profile)?;
        Ok(a.basis() & b.basis())
    }

    fn plain_basis(&self, x: &Ciphertext, plain: &Plaintext) -> Result<Basis, Error> {
        self.check_profile(x.profile)?;
        self.check_profile(plain.profile)?;
        Ok(x.basis() & plain.poly.basis())
    }
}
