//! Splitting a matrix's diagonal offsets into baby and giant steps that the keys can make.

use std::collections::{BTreeMap, BTreeSet};

use blindsight_ring::Basis;

use super::Hoisting;
use crate::evaluator::Routes;
use crate::{Error, Profile, Work};

/// More baby steps than this, of one input and of all, are never cheaper, and all of them are in
/// memory at once.
const MAX_BABIES: usize = 128;
const MAX_BABIES_IN_ALL: usize = 512;

/// Where a diagonal lies: it multiplies an input that is rotated by an offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    /// The input's number.
    pub input: usize,
    /// Slot `p` of the output reads slot `p + offset`.
    pub offset: isize,
}

/// The rotations of a matrix from some ciphertexts to some others, before any weight is known.
///
/// `Σ_k d_k·rot_k(x) = Σ_g rot_g(Σ_b rot_-g(d_(g+b))·rot_b(x))`, the outer sum by Horner's rule.
/// All outputs share an input's baby steps, and all inputs an output's giant steps.
pub struct Plan {
    pub(super) profile: &'static Profile,
    pub(super) basis: Basis,
    pub(super) period: usize,
    pub(super) gadget: usize,
    pub(super) hoisting: Hoisting,
    pub(super) steps: Steps,
}

pub(super) struct Steps {
    /// By input. Baby 0 is the input; baby `i + 1` is an earlier one, rotated by one key's step.
    pub babies: Vec<Vec<Baby>>,
    /// By output, in the order of Horner's rule. Each output has at least one.
    pub giants: Vec<Vec<Giant>>,
}

#[derive(Clone)]
pub(super) struct Baby {
    pub parent: usize,
    pub step: usize,
}

pub(super) struct Giant {
    pub rotation: isize,
    pub products: Vec<Product>,
    /// The keys' steps from this giant's rotation down to the next one's, or to zero.
    pub hops: Vec<usize>,
}

/// One of an output's diagonals, times one baby of one input.
pub(super) struct Product {
    pub diagonal: usize,
    pub input: usize,
    pub baby: usize,
}

/// An offset's baby step is its residue modulo a power of two, from `-centre` up.
#[derive(Clone, Copy)]
struct Split {
    modulus: isize,
    centre: isize,
}

impl Split {
    fn baby(self, offset: isize) -> isize {
        ((offset + self.centre) & (self.modulus - 1)) - self.centre
    }
}

impl Plan {
    /// The cheapest plan for the diagonals of each output, whose inputs repeat after `period`
    /// slots and have the primes of `basis`.
    pub fn new(
        profile: &'static Profile,
        outputs: &[Vec<Place>],
        period: usize,
        basis: Basis,
        hoisting: Hoisting,
    ) -> Result<Self, Error> {
        crate::encoding::check_length(profile, period)?;
        let gadget = profile.rotation_gadget(basis)?;
        let routes = Routes::new(profile, gadget, period);
        let splits = (0..=period.ilog2())
            .map(|bits| 1 << bits)
            .flat_map(|modulus| [0, modulus / 2].map(|centre| Split { modulus, centre }));
        let plan = |split| {
            Some(Self {
                profile,
                basis,
                period,
                gadget,
                hoisting,
                steps: Steps::new(outputs, &routes, split)?,
            })
        };
        let is_allowed = |plan: &Self| {
            let mut babies = plan.steps.babies.iter().flatten();
            hoisting == Hoisting::Single || babies.all(|baby| baby.parent == 0)
        };
        (splits.filter_map(plan).filter(is_allowed))
            .min_by(|a, b| a.work().0.total_cmp(&b.work().0))
            .ok_or(Error::NoKey {
                operation: "rotation",
                primes: basis.len(),
            })
    }

    /// What one product takes.
    pub fn work(&self) -> Work {
        let switch = self.profile.switch_work(self.gadget, self.basis);
        let baby = match self.hoisting {
            Hoisting::Single => switch.products + switch.division * 2,
            Hoisting::Double => switch.products,
        };
        let babies = self.steps.babies.iter().map(|babies| {
            let parents: BTreeSet<_> = babies.iter().map(|baby| baby.parent).collect();
            switch.digits * parents.len() + baby * babies.len()
        });
        let giants = self.steps.giants.iter().flatten().map(|giant| {
            let products = 2 * self.basis.len() * giant.products.len();
            switch.hop() * giant.hops.len() + self.profile.product_work() * products
        });
        babies.chain(giants).sum()
    }

    pub(super) fn special(&self) -> Basis {
        self.profile.gadgets[self.gadget].special
    }

    /// The ciphertexts that it holds at once, beyond its inputs and outputs.
    pub fn temporaries(&self) -> usize {
        let giants = self.steps.giants.iter().map(Vec::len).max();
        self.steps.babies.iter().map(Vec::len).sum::<usize>() + giants.unwrap_or(0)
    }
}

impl Steps {
    /// `None` if there are too many babies, or the keys do not reach a rotation.
    fn new(outputs: &[Vec<Place>], routes: &Routes, split: Split) -> Option<Self> {
        let mut wanted = Vec::<BTreeSet<_>>::new();
        for place in outputs.iter().flatten() {
            wanted.resize_with(wanted.len().max(place.input + 1), BTreeSet::new);
            wanted[place.input].insert(split.baby(place.offset));
            if wanted[place.input].len() > MAX_BABIES {
                return None;
            }
        }
        let rotated = wanted.iter().flatten().filter(|&&baby| baby != 0);
        if rotated.count() > MAX_BABIES_IN_ALL {
            return None;
        }
        let mut trees = BTreeMap::new();
        for set in wanted.iter().collect::<BTreeSet<_>>() {
            trees.insert(set, Tree::new(set.clone(), routes)?);
        }
        let trees: Vec<_> = wanted.iter().map(|set| &trees[set]).collect();

        let giants = |places: &Vec<Place>| {
            let mut groups = BTreeMap::<_, Vec<_>>::new();
            for (diagonal, &Place { input, offset }) in places.iter().enumerate() {
                let product = Product {
                    diagonal,
                    input,
                    baby: trees[input].index_of[&split.baby(offset)],
                };
                let rotation = offset - split.baby(offset);
                groups.entry(rotation).or_default().push(product);
            }
            if groups.is_empty() {
                groups.insert(0, Vec::new());
            }
            let (mut giants, mut below) = (Vec::new(), 0);
            for (rotation, products) in groups {
                giants.push(Giant {
                    rotation,
                    products,
                    hops: routes.hops(rotation - below)?,
                });
                below = rotation;
            }
            giants.reverse();
            Some(giants)
        };
        Some(Self {
            giants: outputs.iter().map(giants).collect::<Option<_>>()?,
            babies: trees.iter().map(|tree| tree.babies.clone()).collect(),
        })
    }
}

/// The baby steps of one input.
struct Tree {
    babies: Vec<Baby>,
    /// The baby that has each wanted rotation.
    index_of: BTreeMap<isize, usize>,
}

impl Tree {
    /// Prim's rule: add the wanted rotation that is fewest hops from a known one. Ties go to the
    /// earliest parent, whose digits are then shared.
    fn new(wanted: BTreeSet<isize>, routes: &Routes) -> Option<Self> {
        let (mut rotations, mut babies) = (vec![0], Vec::new());
        let mut index_of = BTreeMap::new();
        // For each rotation that is still wanted: its distance from the nearest baby, and that baby.
        let distance = |rotation| routes.distance(rotation).unwrap_or(usize::MAX);
        let mut nearest: BTreeMap<_, _> = (wanted.into_iter())
            .map(|target| (target, (distance(target), 0)))
            .collect();
        while let Some((&target, &(_, mut parent))) = nearest.iter().min_by_key(|&(_, way)| way) {
            nearest.remove(&target);
            for step in routes.hops(target - rotations[parent])? {
                let rotation = rotations[parent] + step as isize;
                rotations.push(rotation);
                babies.push(Baby { parent, step });
                parent = babies.len();
                for (&other, way) in &mut nearest {
                    *way = (distance(other - rotation), parent).min(*way);
                }
            }
            index_of.insert(target, parent);
        }
        Some(Self { babies, index_of })
    }
}
