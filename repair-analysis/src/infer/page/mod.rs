//! A design as one page that needs nothing else.

use maud::{PreEscaped, html};

use super::Design;

impl Design {
    /// HTML. Every name reaches the page as data, and its script shows it as text.
    pub fn page(&self, title: &str) -> String {
        let data = serde_json::json!({ "title": title, "design": self }).to_string().replace('<', "\\u003c");
        let library = concat!(include_str!("vendor/dagre.LICENSE.js"), include_str!("vendor/dagre.min.js"));
        let (markup, style, script) = (include_str!("page.html"), include_str!("page.css"), include_str!("page.js"));
        let page = html! {
            (PreEscaped(markup))
            style { (PreEscaped(style)) }
            script id="data" type="application/json" { (PreEscaped(data)) }
            script { (PreEscaped(library)) }
            script { (PreEscaped(script)) }
        };
        page.into_string()
    }
}
