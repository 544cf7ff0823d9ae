//! Phases as 64-bit words, and words as bytes.

const WORD_BYTES: usize = size_of::<u64>();
const TURN: f64 = (1u128 << u64::BITS) as f64;

/// The word of a phase in turns.
pub fn word(phase: f64) -> u64 {
    ((phase - phase.round()) * TURN) as i64 as u64
}

/// The phase of a word, within `±1/2`.
pub fn phase(word: u64) -> f64 {
    word as i64 as f64 / TURN
}

/// Appends each word, rounded to its top `width` bytes.
pub fn write(words: &[u64], width: usize, bytes: &mut Vec<u8>) {
    let dropped = WORD_BYTES - width;
    let half = (1 << (8 * dropped)) >> 1;
    bytes.reserve(words.len() * width);
    for word in words {
        bytes.extend_from_slice(&word.wrapping_add(half).to_le_bytes()[dropped..]);
    }
}

/// The words that [`write`] wrote.
pub fn read(bytes: &[u8], width: usize) -> Vec<u64> {
    let word = |top: &[u8]| {
        top.iter()
            .fold(0, |word: u64, &byte| word >> 8 | u64::from(byte) << 56)
    };
    bytes.chunks_exact(width).map(word).collect()
}
