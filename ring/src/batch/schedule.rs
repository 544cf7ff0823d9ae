//! A batch modulo one prime, as steps on tiles.
//!
//! Permuted and compact factors are spelled out once, in a scratch tile that is reused after their
//! last use. What is left for the sums are the three kinds of product that [`Dot`] has.

use std::collections::{HashMap, HashSet};

use arrayvec::ArrayVec;

use super::Sum;
use crate::kernel::{Dot, Gather, RUN, TILE, Tile};
use crate::term::Kind;
use crate::{Constant, Ring};

pub(super) struct Schedule<'a> {
    ring: &'a Ring,
    position: usize,
    steps: Vec<Step<'a>>,
    scratch_tiles: usize,
}

enum Step<'a> {
    /// Into a scratch tile.
    Gather {
        words: &'a [u32],
        sources: &'a [Tile],
        target: usize,
    },
    /// Into a scratch tile, or else the next output.
    Sum {
        products: Vec<Product<'a>>,
        target: Option<usize>,
    },
}

struct Product<'a> {
    whole: Whole<'a>,
    other: Operand<'a>,
    /// The limbs whose next tile is fetched meanwhile. They are shared out evenly over a batch's
    /// products, so that memory is busy all the time.
    streams: ArrayVec<Stream<'a>, 2>,
}

/// A limb, with the indices through which it is read, if any.
type Stream<'a> = (&'a [u32], Option<&'a [Tile]>);

/// A factor with a word for each word of the result.
#[derive(Clone, Copy)]
enum Whole<'a> {
    Limb(&'a [Tile]),
    Scratch(usize),
    Ones,
}

#[derive(Clone, Copy)]
enum Operand<'a> {
    Whole(Whole<'a>),
    /// One word for each [`RUN`].
    Runs(&'a [u32]),
    /// One word for each `2^shift` tiles.
    Steps(&'a [u32], u32),
    /// One word for each half of the limb.
    Halves([u32; 2]),
}

/// What a scratch tile holds: a sum, by its number, or a gather, by its two addresses.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Content {
    Sum(usize),
    Gathered(*const u32, *const u32),
}

/// A factor, before it has a scratch tile.
#[derive(Clone, Copy)]
enum Source<'a> {
    Ready(Operand<'a>),
    Gather(&'a [u32], &'a [u32]),
    Sum(usize),
}

impl Source<'_> {
    fn content(self) -> Option<Content> {
        match self {
            Self::Ready(_) => None,
            Self::Gather(words, sources) => {
                Some(Content::Gathered(words.as_ptr(), sources.as_ptr()))
            }
            Self::Sum(index) => Some(Content::Sum(index)),
        }
    }
}

/// Scratch tiles and what they hold.
#[derive(Default)]
struct Scratch {
    tile_of: HashMap<Content, usize>,
    free: Vec<usize>,
    count: usize,
}

impl Scratch {
    fn allocate(&mut self, content: Content) -> usize {
        let tile = self.free.pop().unwrap_or(self.count);
        self.count = self.count.max(tile + 1);
        self.tile_of.insert(content, tile);
        tile
    }
}

impl<'a> Schedule<'a> {
    pub fn new(ring: &'a Ring, position: usize, sums: &[Sum<'a>]) -> Self {
        let mut schedule = Self {
            ring,
            position,
            steps: Vec::new(),
            scratch_tiles: 0,
        };
        let sources: Vec<Vec<[Source; 2]>> = sums
            .iter()
            .map(|sum| {
                sum.terms
                    .iter()
                    .filter_map(|term| schedule.sources(term.0))
                    .collect()
            })
            .collect();
        let contents = |index: usize| {
            sources[index]
                .as_flattened()
                .iter()
                .filter_map(|source| source.content())
        };
        let last_use: HashMap<_, _> = (0..sums.len())
            .flat_map(|index| contents(index).map(move |content| (content, index)))
            .collect();

        let mut scratch = Scratch::default();
        for (index, sum) in sums.iter().enumerate() {
            let product = |pair: &[Source<'a>; 2]| match pair
                .map(|source| schedule.operand(source, &mut scratch))
            {
                [Operand::Whole(whole), other] | [other, Operand::Whole(whole)] => Product {
                    whole,
                    other,
                    streams: ArrayVec::new(),
                },
                _ => unreachable!("one source of each product is whole"),
            };
            let products = sources[index].iter().map(product).collect();
            let target = (!sum.is_output).then(|| scratch.allocate(Content::Sum(index)));
            schedule.steps.push(Step::Sum { products, target });
            for content in contents(index).filter(|content| last_use[content] == index) {
                scratch.free.extend(scratch.tile_of.remove(&content));
            }
        }
        schedule.share_out_streams(sources.iter().flatten().flatten());
        Self {
            scratch_tiles: scratch.count,
            ..schedule
        }
    }

    fn share_out_streams<'b>(&mut self, sources: impl Iterator<Item = &'b Source<'a>>)
    where
        'a: 'b,
    {
        let mut seen = HashSet::new();
        let streams = sources.filter_map(|source| match *source {
            Source::Ready(Operand::Whole(Whole::Limb(tiles))) => Some((tiles.as_flattened(), None)),
            Source::Gather(words, sources) => Some((words, Some(sources.as_chunks().0))),
            _ => None,
        });
        let streams: Vec<Stream> = streams
            .filter(|(words, sources)| seen.insert((words.as_ptr(), sources.map(<[Tile]>::as_ptr))))
            .collect();
        let products = self.steps.iter_mut().flat_map(|step| match step {
            Step::Sum { products, .. } => &mut products[..],
            Step::Gather { .. } => &mut [],
        });
        let mut products: Vec<_> = products.collect();
        for (index, &stream) in streams.iter().enumerate() {
            let product = index * products.len() / streams.len();
            products[product].streams.push(stream);
        }
    }

    /// The factors of a term, at least one of them whole. `None` if it vanishes modulo this prime.
    fn sources(&self, kinds: [Kind<'a>; 2]) -> Option<[Source<'a>; 2]> {
        let q = self.ring.modulus(self.position);
        let vanishes = |kind: &Kind| matches!(kind, Kind::Constant(constant) if constant.primes.rank(self.position).is_some());
        match kinds {
            _ if kinds.iter().any(vanishes) => None,
            [Kind::Constant(a), Kind::Constant(b)] => {
                // Both R's are kept, since the ones have none.
                let (a, b) = (self.halves(a), self.halves(b));
                Some(
                    [
                        Operand::Whole(Whole::Ones),
                        Operand::Halves([q.mul(a[0], b[0]), q.mul(a[1], b[1])]),
                    ]
                    .map(Source::Ready),
                )
            }
            [constant @ Kind::Constant(_), other] => self.sources([other, constant]),
            [first, second] => Some([self.source(first, true), self.source(second, false)]),
        }
    }

    fn source(&self, kind: Kind<'a>, must_be_whole: bool) -> Source<'a> {
        match kind {
            Kind::Poly(poly) => {
                let limb = poly.limb(self.position);
                match self.ring.degree() / limb.len() {
                    1 => Source::Ready(Operand::Whole(Whole::Limb(limb.tiles()))),
                    RUN if !must_be_whole => Source::Ready(Operand::Runs(limb)),
                    run @ TILE.. if !must_be_whole => {
                        Source::Ready(Operand::Steps(limb, (run / TILE).ilog2()))
                    }
                    run => Source::Gather(limb, self.ring.spread(run.ilog2())),
                }
            }
            Kind::Permuted(poly, automorphism) => {
                Source::Gather(poly.limb(self.position), &automorphism.sources)
            }
            Kind::Constant(constant) => Source::Ready(Operand::Halves(self.halves(constant))),
            Kind::Temporary(index) => Source::Sum(index),
        }
    }

    fn halves(&self, constant: Constant) -> [u32; 2] {
        let prime = self.ring.prime(self.position);
        let q = prime.modulus;
        let multiplier = q.montgomery(self.ring.product_modulo(constant.primes, q));
        let (real, imaginary) = (
            q.reduce(constant.real),
            q.mul(q.reduce(constant.imaginary), prime.imaginary_unit),
        );
        [imaginary, q.negate(imaginary)].map(|part| q.mul(q.add(real, part), multiplier))
    }

    fn operand(&mut self, source: Source<'a>, scratch: &mut Scratch) -> Operand<'a> {
        let known = source
            .content()
            .and_then(|content| scratch.tile_of.get(&content).copied());
        match (source, known, source.content()) {
            (Source::Ready(operand), ..) => operand,
            (_, Some(tile), _) => Operand::Whole(Whole::Scratch(tile)),
            (Source::Gather(words, sources), None, Some(content)) => {
                let target = scratch.allocate(content);
                self.steps.push(Step::Gather {
                    words,
                    sources: sources.as_chunks().0,
                    target,
                });
                Operand::Whole(Whole::Scratch(target))
            }
            _ => panic!("a temporary is used outside its batch"),
        }
    }

    /// Fills one piece of each output, from tile `first` on.
    pub fn run(&self, first: usize, outputs: &mut [&mut [Tile]]) {
        let (kernels, q) = (self.ring.kernels, self.ring.modulus(self.position));
        let mut scratch = self
            .ring
            .buffer(self.scratch_tiles.next_power_of_two() * TILE);
        let scratch = scratch.tiles_mut();
        for offset in 0..outputs.first().map_or(0, |output| output.len()) {
            let (tile, mut outputs) = (first + offset, outputs.iter_mut());
            for step in &self.steps {
                let (products, target) = match step {
                    &Step::Gather {
                        words,
                        sources,
                        target,
                    } => {
                        kernels.run(Gather {
                            words,
                            sources: &sources[tile],
                            out: &mut scratch[target],
                        });
                        continue;
                    }
                    Step::Sum { products, target } => (products, *target),
                };
                let (below, rest) = scratch.split_at_mut(target.unwrap_or(scratch.len()));
                let (out, above) = match rest.split_first_mut() {
                    Some((out, above)) => (out, &*above),
                    None => (
                        &mut outputs.next().expect("each output has a piece")[offset],
                        &[][..],
                    ),
                };
                let whole = |whole: &Whole<'a>| match *whole {
                    Whole::Limb(tiles) => &tiles[tile],
                    Whole::Scratch(index) => below
                        .get(index)
                        .unwrap_or_else(|| &above[index - below.len() - 1]),
                    Whole::Ones => &[1; TILE],
                };
                let next_out = out.as_ptr().wrapping_add(TILE);
                let mut dot = Dot::new(kernels, q, out);
                if target.is_none() {
                    dot.prefetch(next_out);
                }
                for Product {
                    whole: a,
                    other: b,
                    streams,
                } in products
                {
                    for address in streams.iter().filter_map(|&stream| next_tile(stream, tile)) {
                        dot.prefetch(address);
                    }
                    match b {
                        Operand::Whole(b) => dot.tiles(whole(a), whole(b)),
                        Operand::Runs(words) => dot.runs(whole(a), &words.as_chunks().0[tile]),
                        Operand::Steps(words, shift) => dot.scalar(whole(a), words[tile >> shift]),
                        Operand::Halves(words) => dot.scalar(
                            whole(a),
                            words[usize::from(2 * tile * TILE >= self.ring.degree())],
                        ),
                    };
                }
                dot.finish();
            }
        }
    }
}

/// Where a stream is read after `tile`, unless that is where it is read now.
fn next_tile((words, sources): Stream, tile: usize) -> Option<*const u32> {
    let source = |tile: usize| {
        sources.map_or(Some(tile), |sources| {
            Some(sources.get(tile)?[0] as usize / TILE)
        })
    };
    let next = source(tile + 1).filter(|&next| Some(next) != source(tile))?;
    words.get(next * TILE).map(std::ptr::from_ref)
}
