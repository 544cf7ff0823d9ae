//! Whether two embeddings show one person.

use serde::Serialize;

/// The outcome of a comparison. It must not reach the server, like any decrypted value.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Verdict {
    /// Whether the similarity reaches the threshold.
    #[serde(rename = "match")]
    pub is_match: bool,
    /// The cosine of the two embeddings, or 0 if either has no direction.
    pub similarity: f64,
    /// The least similarity of a match.
    pub threshold: f64,
}

impl Verdict {
    /// Compares two embeddings from one model.
    pub fn new(first: &[f64], second: &[f64], threshold: f64) -> Self {
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        let cosine = dot(first, second) / (dot(first, first) * dot(second, second)).sqrt();
        let similarity = if cosine.is_finite() { cosine } else { 0.0 };
        Self {
            is_match: similarity >= threshold,
            similarity,
            threshold,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_angle_counts_and_zero_matches_nothing() {
        let verdict = |first: [f64; 2], threshold| Verdict::new(&first, &[30.0, 40.0], threshold);
        assert_eq!(verdict([2.0, 0.0], 0.6).similarity, 0.6);
        assert!(verdict([2.0, 0.0], 0.6).is_match && !verdict([2.0, 0.0], 0.61).is_match);
        assert!(!verdict([-3.0, -4.0], 0.3).is_match && !verdict([0.0, 0.0], 0.3).is_match);
    }
}
