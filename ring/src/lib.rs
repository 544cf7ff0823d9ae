//! Polynomials modulo `X^N + 1` and a product of word-sized primes.
