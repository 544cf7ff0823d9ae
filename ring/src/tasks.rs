//! Sharing work out among the threads, and measuring how far that could go.

use std::cell::Cell;
use std::time::{Duration, Instant};

use rayon::prelude::*;

use crate::buffer::Buffer;
use crate::kernel::{TILE, Tile};

/// The tiles that a thread takes at a time: enough for prefetching to pay, and few enough that even
/// three limbs keep a dozen threads busy.
const PIECE: usize = 16;

thread_local! {
    /// See [`shareable_time`].
    static SHAREABLE: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

/// The time so far that this thread's operations would have saved with a thread for each task. What
/// is left of their time is the critical path. It is only counted if rayon has one thread.
pub fn shareable_time() -> Option<Duration> {
    // WebAssembly has no clock.
    (rayon::current_num_threads() == 1 && !cfg!(target_family = "wasm")).then(|| SHAREABLE.get())
}

/// The results of `task` for all items, each of which may go to a thread of its own.
pub(crate) fn map<T: Send, R: Send>(items: Vec<T>, task: impl Fn(T) -> R + Sync + Send) -> Vec<R> {
    let (start, count) = (
        shareable_time().map(|before| (before, Instant::now())),
        items.len(),
    );
    let results = items.into_par_iter().with_max_len(1).map(task).collect();
    if let Some((before, start)) = start {
        // The tasks are taken to be equally long. Those within them have counted their own savings.
        let time = start.elapsed();
        let path = time.saturating_sub(SHAREABLE.get() - before) / count.max(1) as u32;
        SHAREABLE.set(before + time - path);
    }
    results
}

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
    map((0..).zip(pieces).collect(), |(index, mut pieces)| {
        work(index * PIECE, &mut pieces)
    });
}
