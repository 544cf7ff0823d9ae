//! Recycled memory for limbs.
//!
//! An evaluation makes and drops thousands of equal buffers a second, and the system allocator
//! would return each to the kernel. These come from slabs that live as long as the process, and the
//! most recently freed one, likely still in cache, goes out first.

use std::mem;
use std::ops::{Deref, DerefMut};
use std::sync::{Mutex, MutexGuard, PoisonError};

use zeroize::Zeroize;

use crate::kernel::Tile;

const CACHE_LINE_WORDS: usize = 16;
/// Left between neighbours, so that equal offsets in many buffers fall into different cache sets.
const STAGGER_WORDS: usize = 5 * CACHE_LINE_WORDS;
const BUFFERS_PER_SLAB: usize = 255;

type FreeList = Vec<&'static mut [u32]>;

/// By the logarithm of the length.
static FREE: [Mutex<FreeList>; 32] = [const { Mutex::new(Vec::new()) }; 32];

fn free_list(length: usize) -> MutexGuard<'static, FreeList> {
    FREE[length.ilog2() as usize]
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
}

/// A power of two of words, aligned to a cache line.
pub(crate) struct Buffer {
    words: &'static mut [u32],
    wipe: bool,
}

impl Buffer {
    /// A buffer of unspecified content, which is zeroed on drop if `wipe` is set.
    pub fn new(length: usize, wipe: bool) -> Self {
        debug_assert!(length.is_power_of_two() && length >= CACHE_LINE_WORDS);
        let mut free = free_list(length);
        if free.is_empty() {
            let pitch = length + STAGGER_WORDS;
            let slab = slab(pitch * BUFFERS_PER_SLAB);
            free.extend(
                slab.chunks_exact_mut(pitch)
                    .rev()
                    .map(|chunk| &mut chunk[..length]),
            );
        }
        Self {
            words: free.pop().expect("the list was just filled"),
            wipe,
        }
    }

    pub fn tiles(&self) -> &[Tile] {
        self.as_chunks().0
    }

    pub fn tiles_mut(&mut self) -> &mut [Tile] {
        self.as_chunks_mut().0
    }
}

/// Huge pages spare most page faults while keys load, and most TLB misses while they stream.
#[cfg(target_os = "linux")]
fn slab(words: usize) -> &'static mut [u32] {
    let layout = std::alloc::Layout::array::<u32>(words).expect("a slab fits the address space");
    let map = memmap2::MmapMut::map_anon(layout.size())
        .unwrap_or_else(|_| std::alloc::handle_alloc_error(layout));
    // Only advice: a kernel without huge pages refuses it, and small pages serve.
    let _ = map.advise(memmap2::Advice::HugePage);
    bytemuck::cast_slice_mut(&mut Box::leak(Box::new(map))[..])
}

#[cfg(not(target_os = "linux"))]
fn slab(words: usize) -> &'static mut [u32] {
    let slab = vec![0; words + CACHE_LINE_WORDS].leak();
    let start = slab
        .as_ptr()
        .align_offset(CACHE_LINE_WORDS * size_of::<u32>());
    &mut slab[start..start + words]
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let words = mem::take(&mut self.words);
        if self.wipe {
            words.zeroize();
        }
        free_list(words.len()).push(words);
    }
}

impl Deref for Buffer {
    type Target = [u32];

    fn deref(&self) -> &[u32] {
        self.words
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [u32] {
        self.words
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wiping_buffer_is_recycled_empty() {
        // No other test uses this length, so the same memory comes back.
        let length = 1 << 17;
        for (wipe, left_behind) in [(false, 7), (true, 0)] {
            Buffer::new(length, wipe).fill(7);
            assert!(
                Buffer::new(length, false)
                    .iter()
                    .all(|&word| word == left_behind)
            );
        }
    }
}
