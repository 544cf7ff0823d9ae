//! Hybrid key switching (Han and Ki, ePrint 2019/688), with the division by `P` left for later.

use blindsight_ring::{Basis, Constant, Factor, Poly, Term};

use crate::{Ciphertext, Error, Evaluator, KeyPart, Profile};

/// A ciphertext times `P`, modulo `QP`: what a key switch gives before it divides by `P`.
///
/// That division is half of a switch's transforms. In this form, sums and further rotations share
/// one, and it merges with a rescale.
#[derive(Clone, Debug)]
pub struct Lifted {
    pub(crate) profile: &'static Profile,
    pub(crate) parts: [Poly; 2],
    pub(crate) scale: f64,
    pub(crate) gadget: usize,
}

impl Lifted {
    /// The ciphertext's own primes.
    pub fn basis(&self) -> Basis {
        self.parts[0].basis() - self.special()
    }

    /// Divides by `P`.
    pub fn lower(&self) -> Ciphertext {
        self.divide(Basis::EMPTY)
    }

    /// Divides by `P` and by the highest level's primes, at the cost of [`Self::lower`].
    pub fn rescale(&self) -> Result<Ciphertext, Error> {
        Ok(self.divide(self.profile.top_level(self.basis())?))
    }

    pub(crate) fn special(&self) -> Basis {
        self.profile.gadgets[self.gadget].special
    }

    fn divide(&self, primes: Basis) -> Ciphertext {
        let ring = self.profile.ring();
        let parts = ring.divide(self.parts.each_ref(), primes | self.special());
        Ciphertext {
            profile: self.profile,
            parts,
            scale: self.scale / ring.product(primes),
        }
    }
}

/// A polynomial's digits modulo `QP`. Any number of keys of one gadget can share them (hoisting).
pub(crate) struct Digits {
    /// Each with its row in the keys. A digit none of whose primes are left is absent.
    digits: Vec<(usize, Poly)>,
    /// `QP`.
    pub basis: Basis,
}

impl Digits {
    /// The terms of one part of the switched ciphertext, through the key's automorphism if any.
    pub fn products<'a>(&'a self, key: &'a KeyPart, part: usize) -> impl Iterator<Item = Term<'a>> {
        self.digits
            .iter()
            .map(move |(row, digit)| key.image(digit) * &key.rows[*row][part])
    }

    /// The terms of both parts of `P` times the image of a ciphertext whose mask these digits are.
    pub fn switched<'a>(
        &'a self,
        profile: &Profile,
        body: &'a Poly,
        key: &'a KeyPart,
    ) -> [Vec<Term<'a>>; 2] {
        let body = key.image(body) * Constant::product(profile.gadgets[key.spec.gadget].special);
        [
            self.products(key, 0).chain([body]).collect(),
            self.products(key, 1).collect(),
        ]
    }
}

impl KeyPart {
    pub(crate) fn image<'a>(&'a self, poly: &'a Poly) -> Factor<'a> {
        self.automorphism
            .as_ref()
            .map_or(poly.into(), |automorphism| poly.permuted(automorphism))
    }
}

impl Evaluator {
    pub(crate) fn decompose(&self, poly: &Poly, gadget: usize) -> Digits {
        let gadget = &self.profile.gadgets[gadget];
        let basis = poly.basis() | gadget.special;
        let present = gadget
            .digits
            .iter()
            .map(|&digit| digit & poly.basis())
            .enumerate();
        let (rows, digits): (Vec<_>, Vec<_>) =
            present.filter(|(_, digit)| !digit.is_empty()).unzip();
        Digits {
            digits: rows
                .into_iter()
                .zip(self.profile.ring().extend(poly, &digits, basis))
                .collect(),
            basis,
        }
    }

    /// Applies a key, and its automorphism, to a ciphertext whose mask has these digits.
    pub(crate) fn switch_hoisted(
        &self,
        ciphertext: &Ciphertext,
        digits: &Digits,
        key: &KeyPart,
    ) -> Lifted {
        let terms = digits.switched(self.profile, &ciphertext.parts[0], key);
        let parts = self.sums(digits.basis, terms);
        Lifted {
            profile: self.profile,
            parts,
            scale: ciphertext.scale,
            gadget: key.spec.gadget,
        }
    }

    pub(crate) fn switch(&self, ciphertext: &Ciphertext, key: &KeyPart) -> Lifted {
        self.switch_hoisted(
            ciphertext,
            &self.decompose(&ciphertext.parts[1], key.spec.gadget),
            key,
        )
    }

    /// Applies a key to a lifted ciphertext and adds `addend`. Only the mask is divided by `P`.
    pub(crate) fn switch_lifted(
        &self,
        lifted: &Lifted,
        key: &KeyPart,
        addend: Option<[Term; 2]>,
    ) -> Lifted {
        let [mask] = self
            .profile
            .ring()
            .divide([&lifted.parts[1]], lifted.special());
        let digits = self.decompose(&mask, lifted.gadget);
        let terms = [0, 1].map(|part| {
            let body = (part == 0).then(|| Term::from(key.image(&lifted.parts[0])));
            digits
                .products(key, part)
                .chain(body)
                .chain(addend.map(|addend| addend[part]))
        });
        Lifted {
            parts: self.sums(digits.basis, terms),
            ..*lifted
        }
    }

    /// Two sums in one pass.
    pub(crate) fn sums<'a>(
        &'a self,
        basis: Basis,
        terms: [impl IntoIterator<Item = Term<'a>>; 2],
    ) -> [Poly; 2] {
        let mut batch = self.profile.ring().batch(basis);
        terms.into_iter().for_each(|terms| batch.output(terms));
        batch.run().try_into().expect("the batch has two outputs")
    }
}
