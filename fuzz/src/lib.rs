//! What the fuzz targets share. `fuzz/README.md` says how to run them.

pub mod parsers;

/// Makes a target of one of the [`parsers`]. It crashes if it ever holds more memory than this.
#[macro_export]
macro_rules! target {
    ($parser:ident, mebibytes = $limit:literal) => {
        #[global_allocator]
        static ALLOCATOR: cap::Cap<std::alloc::System> =
            cap::Cap::new(std::alloc::System, $limit << 20);

        libfuzzer_sys::fuzz_target!(|data: &[u8]| $crate::parsers::$parser(data));
    };
}
