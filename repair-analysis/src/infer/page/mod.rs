//! A design as one page that needs nothing else.

use super::Design;

impl Design {
    /// HTML. Every name reaches the page as data, and its script shows it as text.
    pub fn page(&self, title: &str) -> String {
        let data = serde_json::json!({ "title": title, "design": self }).to_string().replace('<', "\\u003c");
        let library = concat!(include_str!("vendor/dagre.LICENSE.js"), include_str!("vendor/dagre.min.js"));
        let (markup, style, script) = (include_str!("page.html"), include_str!("page.css"), include_str!("page.js"));
        format!(
            "{markup}<style>{style}</style>\n<script id=\"data\" type=\"application/json\">{data}</script>\n\
             <script>{library}</script>\n<script>{script}</script>\n"
        )
    }
}
