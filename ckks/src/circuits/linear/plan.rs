//! Splitting a matrix's diagonal offsets into baby and giant steps that the keys can make.

use std::collections::{BTreeMap, BTreeSet};

use super::Hoisting;
use crate::evaluator::Routes;

/// More baby steps than this are never cheaper, and all of them are in memory at once.
const MAX_BABIES: usize = 128;

/// `Σ_k d_k·rot_k(x) = Σ_g rot_g(Σ_b rot_-g(d_(g+b))·rot_b(x))`, the outer sum by Horner's rule.
pub(super) struct Plan {
    /// Baby 0 is the input. Baby `i + 1` is an earlier one, rotated by the step of one key.
    pub babies: Vec<Baby>,
    /// In the order of Horner's rule.
    pub giants: Vec<Giant>,
}

pub(super) struct Baby {
    pub parent: usize,
    pub step: usize,
}

pub(super) struct Giant {
    pub rotation: isize,
    /// Each diagonal's offset, with its baby.
    pub diagonals: Vec<(isize, usize)>,
    /// The keys' steps from this giant's rotation down to the next one's, or to zero.
    pub hops: Vec<usize>,
}

impl Plan {
    /// The cheapest plan among those that take an offset's baby step to be its residue modulo a
    /// power of two. `None` if the keys allow none.
    pub fn new(offsets: &[isize], routes: &Routes, hoisting: Hoisting) -> Option<Self> {
        let moduli = (0..=routes.period().ilog2()).map(|bits| 1isize << bits);
        let splits = moduli.flat_map(|modulus| [(modulus, 0), (modulus, modulus / 2)]);
        let plans = splits.filter_map(|(modulus, centre)| {
            Self::split(offsets, routes, |offset| {
                (offset + centre).rem_euclid(modulus) - centre
            })
        });
        let allowed = |plan: &Self| {
            hoisting == Hoisting::Single || plan.babies.iter().all(|baby| baby.parent == 0)
        };
        plans.filter(allowed).min_by_key(|plan| plan.cost(hoisting))
    }

    fn split(offsets: &[isize], routes: &Routes, baby_of: impl Fn(isize) -> isize) -> Option<Self> {
        let mut wanted: BTreeSet<_> = offsets.iter().map(|&offset| baby_of(offset)).collect();
        if wanted.len() > MAX_BABIES {
            return None;
        }

        // Prim's rule: add the wanted rotation that is fewest hops from a known one. Ties go to the
        // earliest parent, whose digits are then shared.
        let (mut rotations, mut babies) = (vec![0], Vec::new());
        let mut index_of = BTreeMap::new();
        while !wanted.is_empty() {
            let pairs = (0..rotations.len())
                .flat_map(|parent| wanted.iter().map(move |&target| (parent, target)));
            let distance = |(parent, target): (usize, isize)| {
                Some((routes.distance(target - rotations[parent])?, parent, target))
            };
            let (_, mut parent, target) = pairs.filter_map(distance).min()?;
            for step in routes.hops(target - rotations[parent])? {
                rotations.push(rotations[parent] + step as isize);
                babies.push(Baby { parent, step });
                parent = babies.len();
            }
            wanted.remove(&target);
            index_of.insert(target, parent);
        }

        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for &offset in offsets {
            groups
                .entry(offset - baby_of(offset))
                .or_default()
                .push((offset, index_of[&baby_of(offset)]));
        }
        let mut giants = Vec::new();
        let mut below = 0;
        for (rotation, diagonals) in groups {
            giants.push(Giant {
                rotation,
                diagonals,
                hops: routes.hops(rotation - below)?,
            });
            below = rotation;
        }
        giants.reverse();
        Some(Self { babies, giants })
    }

    /// In quarters of the transforms of one polynomial modulo `QP`.
    fn cost(&self, hoisting: Hoisting) -> usize {
        let parents: BTreeSet<_> = self.babies.iter().map(|baby| baby.parent).collect();
        let hops: usize = self.giants.iter().map(|giant| giant.hops.len()).sum();
        let baby = match hoisting {
            Hoisting::Single => 9,
            Hoisting::Double => 1,
        };
        4 * parents.len() + baby * self.babies.len() + 9 * hops
    }
}
