"""Long checks of the server, on real processes. `cargo xtask drill --help` lists them."""
