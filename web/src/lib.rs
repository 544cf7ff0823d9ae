//! The page and the browser client, as files to embed in a server.
//!
//! They are the files of `site/` as they are: plain ES modules and a WebAssembly module that is
//! checked in, so building this crate needs neither Node nor a WebAssembly target.

/// One file of the site.
#[derive(Clone, Copy)]
pub struct Asset {
    /// Its URL path, such as `/index.html`.
    pub path: &'static str,
    /// Its `Content-Type` header.
    pub content_type: &'static str,
    /// Its bytes.
    pub body: &'static [u8],
}

/// Every file that a browser needs. `/index.html` is the page.
pub const ASSETS: &[Asset] = include!(concat!(env!("OUT_DIR"), "/assets.rs"));

/// The `Content-Security-Policy` header for every asset: nothing inline, and no other origin.
///
/// Workers take their policy from their script's header, not from the page.
pub const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; \
    script-src 'self' 'wasm-unsafe-eval'; style-src 'self'; img-src 'self' blob:; \
    base-uri 'none'; form-action 'self'; connect-src 'self'; frame-ancestors 'none'";

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_static_host_gets_the_same_policy_but_for_the_server() {
        let (common, _) = CONTENT_SECURITY_POLICY.split_once("connect-src").unwrap();
        for path in ["/index.html", "/faces.html"] {
            let page = ASSETS.iter().find(|asset| asset.path == path);
            let page = std::str::from_utf8(page.unwrap().body).unwrap();
            assert!(page.contains(&format!("content=\"{common}connect-src")));
        }
    }
}
