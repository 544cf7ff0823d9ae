"""Measures speed and size, and writes the figures into docs/performance.md."""
