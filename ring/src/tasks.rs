//! Cutting work on whole limbs into pieces for the threads.

use rayon::prelude::*;

use crate::buffer::Buffer;
use crate::kernel::{TILE, Tile};

/// The tiles that a thread takes at a time: enough for prefetching to pay, and few enough that even
/// three limbs keep a dozen threads busy.
const PIECE: usize = 16;

/// Calls `work` in parallel on the same piece of all `limbs`, with the number of its first tile.
pub(crate) fn for_each_piece<'a>(
    limbs: impl IntoIterator<Item = &'a mut Buffer>,
    degree: usize,
    work: impl Fn(usize, &mut [&mut [Tile]]) + Sync,
) {
    let mut pieces: Vec<Vec<&mut [Tile]>> = (0..(degree / TILE).div_ceil(PIECE))
        .map(|_| Vec::new())
        .collect();
    for limb in limbs {
        pieces
            .iter_mut()
            .zip(limb.tiles_mut().chunks_mut(PIECE))
            .for_each(|(pieces, piece)| pieces.push(piece));
    }
    pieces
        .into_par_iter()
        .with_max_len(1)
        .enumerate()
        .for_each(|(index, mut pieces)| work(index * PIECE, &mut pieces));
}
