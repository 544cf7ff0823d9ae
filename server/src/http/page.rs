//! The page's static files.

use axum::{Router, http::header, routing::get};

/// The web page that is served beside the API.
#[derive(Default)]
pub struct Page {
    /// Its files. `index.html` is also served at `/`.
    pub files: Vec<PageFile>,
    /// The `Content-Security-Policy` that each is sent with.
    pub content_security_policy: &'static str,
}

/// One file of a [`Page`].
pub struct PageFile {
    /// Its path from the root, such as `index.html`.
    pub path: &'static str,
    /// Its media type.
    pub content_type: &'static str,
    /// Its contents.
    pub body: &'static [u8],
}

impl Page {
    pub(super) fn router(self) -> Router {
        let mut router = Router::new();
        for PageFile {
            path,
            content_type,
            body,
        } in self.files
        {
            let headers = [
                (header::CONTENT_TYPE, content_type),
                (
                    header::CONTENT_SECURITY_POLICY,
                    self.content_security_policy,
                ),
                (header::REFERRER_POLICY, "no-referrer"),
            ];
            let file = get(async move || (headers, body));
            let path = path.trim_start_matches('/');
            if path == "index.html" {
                router = router.route("/", file.clone());
            }
            router = router.route(&format!("/{path}"), file);
        }
        router
    }
}
