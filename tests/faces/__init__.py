"""Face models and photos for the tests, all generated."""
