//! Rotations and conjugation. A rotation that has no key of its own is made of hops that do.

use std::collections::VecDeque;

use blindsight_ring::{Constant, Term};

use crate::profile::{KeyKind, KeySpec};
use crate::{Ciphertext, Error, Evaluator, KeyPart, Lifted, Profile};

/// A longer way is no way. Powers of two reach any rotation in fewer.
const MAX_HOPS: usize = 16;

/// The shortest way to every rotation with one gadget's keys, for vectors of some period.
pub(crate) struct Routes {
    /// For each rotation that can be reached: the number of hops, and the last one's key.
    reached: Vec<Option<(usize, usize)>>,
}

impl Routes {
    /// Breadth-first search of the integers modulo `period`.
    pub fn new(profile: &Profile, gadget: usize, period: usize) -> Self {
        let keys = profile.keys.iter().filter(|key| key.gadget == gadget);
        let steps: Vec<_> = keys
            .filter_map(|key| {
                if let KeyKind::Rotation(step) = key.kind {
                    Some(step)
                } else {
                    None
                }
            })
            .collect();
        let mut reached = vec![None; period];
        reached[0] = Some((0, 0));
        let mut queue = VecDeque::from([(0, 0)]);
        while let Some((rotation, hops @ ..MAX_HOPS)) = queue.pop_front() {
            for &step in &steps {
                let next = (rotation + step) & (period - 1);
                if reached[next].is_none() {
                    reached[next] = Some((hops + 1, step));
                    queue.push_back((next, hops + 1));
                }
            }
        }
        Self { reached }
    }

    pub fn period(&self) -> usize {
        self.reached.len()
    }

    /// The rotation's representative in `0..period`.
    pub fn reduce(&self, rotation: isize) -> usize {
        rotation as usize & (self.period() - 1)
    }

    pub fn distance(&self, rotation: isize) -> Option<usize> {
        self.reached[self.reduce(rotation)].map(|(hops, _)| hops)
    }

    /// The keys' steps, which add up to `rotation`.
    pub fn hops(&self, mut rotation: isize) -> Option<Vec<usize>> {
        let mut hops = Vec::new();
        while let (1.., step) = self.reached[self.reduce(rotation)]? {
            hops.push(step);
            rotation -= step as isize;
        }
        Some(hops)
    }
}

impl Evaluator {
    /// Moves slot `p + steps` to slot `p`, cyclically.
    pub fn rotate(&self, x: &Ciphertext, steps: isize) -> Result<Ciphertext, Error> {
        self.check_profile(x.profile)?;
        let keys = self.hop_keys(self.profile.rotation_gadget(x.basis())?, steps)?;
        let Some((first, rest)) = keys.split_first() else {
            return Ok(x.clone());
        };
        Ok(rest
            .iter()
            .fold(self.switch(x, first), |x, key| {
                self.switch_lifted(&x, key, None)
            })
            .lower())
    }

    /// The complex conjugate of every slot.
    pub fn conjugate(&self, x: &Ciphertext) -> Result<Ciphertext, Error> {
        self.check_profile(x.profile)?;
        Ok(self
            .switch(
                x,
                self.key_for(KeyKind::Conjugation, x.basis(), "conjugation")?,
            )
            .lower())
    }

    /// `x` plus its rotation by `steps`.
    pub fn add_rotation(&self, x: &Lifted, steps: isize) -> Result<Lifted, Error> {
        self.check_profile(x.profile)?;
        let keys = self.hop_keys(x.gadget, steps)?;
        Ok(self.hop_and_add(x.clone(), &keys, Some(x.parts.each_ref().map(Term::from))))
    }

    /// The real part of every slot, as `x` plus its conjugate at twice the scale.
    pub(crate) fn real_part(&self, x: &Lifted) -> Result<Lifted, Error> {
        let missing = Error::NoKey {
            operation: "conjugation",
            primes: x.basis().len(),
        };
        let key = self.key(KeyKind::Conjugation, x.gadget).ok_or(missing)?;
        let sum = self.switch_lifted(x, key, Some(x.parts.each_ref().map(Term::from)));
        Ok(Lifted {
            scale: 2.0 * x.scale,
            ..sum
        })
    }

    /// The imaginary part of every slot, given [`Self::real_part`] and at its scale.
    pub(crate) fn imaginary_part(&self, x: &Lifted, real: &Lifted) -> Lifted {
        // 2·Im x = i·(2·Re x - 2x).
        let terms = [0, 1].map(|part| {
            [
                &real.parts[part] * Constant::gaussian(0, 1),
                &x.parts[part] * Constant::gaussian(0, -2),
            ]
        });
        Lifted {
            parts: self.sums(x.parts[0].basis(), terms),
            ..*real
        }
    }

    /// Applies `keys` in turn and adds `addend`, which joins the last key's products.
    pub(crate) fn hop_and_add(
        &self,
        x: Lifted,
        keys: &[&KeyPart],
        addend: Option<[Term; 2]>,
    ) -> Lifted {
        match (keys, addend) {
            ([], None) => x,
            ([], Some(addend)) => {
                let terms = [0, 1].map(|part| [Term::from(&x.parts[part]), addend[part]]);
                Lifted {
                    parts: self.sums(x.parts[0].basis(), terms),
                    ..x
                }
            }
            ([last], _) => self.switch_lifted(&x, last, addend),
            ([first, rest @ ..], _) => {
                self.hop_and_add(self.switch_lifted(&x, first, None), rest, addend)
            }
        }
    }

    pub(crate) fn rotation_key(&self, gadget: usize, step: usize) -> &KeyPart {
        self.key(KeyKind::Rotation(step), gadget)
            .expect("routes are made of the profile's keys")
    }

    fn hop_keys(&self, gadget: usize, steps: isize) -> Result<Vec<&KeyPart>, Error> {
        let hops = self.profile.hops(gadget, steps)?.into_iter();
        Ok(hops.map(|step| self.rotation_key(gadget, step)).collect())
    }
}

impl Profile {
    /// The fewest steps of one gadget's keys that add up to a rotation.
    pub(crate) fn hops(&self, gadget: usize, steps: isize) -> Result<Vec<usize>, Error> {
        let step = steps as usize % self.slots();
        if self.keys.contains(&KeySpec {
            kind: KeyKind::Rotation(step),
            gadget,
        }) {
            return Ok(vec![step]);
        }
        Routes::new(self, gadget, self.slots())
            .hops(steps)
            .ok_or(Error::NoKey {
                operation: "rotation",
                primes: self.gadgets[gadget].basis().len(),
            })
    }
}
