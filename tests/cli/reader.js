// Says what a reader sees of the report in each frame, with its cards unfolded, and what the filters of its tree leave.
window.addEventListener("load", () => {
  const seen = [...document.querySelectorAll("iframe")].map((frame) => {
    const page = /** @type {Document} */ (frame.contentDocument);
    const one = (/** @type {string} */ selector) => /** @type {HTMLInputElement} */ (page.querySelector(selector));
    for (const details of page.querySelectorAll("details")) details.open ||= details.matches(".card");
    const links = [...page.querySelectorAll("a")].map((link) => link.getAttribute("href") ?? "");
    const elements = [...page.querySelectorAll("*")];
    const handlers = elements.flatMap((element) => element.getAttributeNames()).filter((name) => name.startsWith("on"));
    const marks = [...page.querySelectorAll(".track span")].map((mark) => mark.getBoundingClientRect());
    const health = {
      active: [...[...page.querySelectorAll("script, img, svg, iframe, link, b")].map((it) => it.tagName), ...handlers],
      "links lead somewhere": links.every((link) => link.startsWith("#") && page.querySelector(link)),
      "marks show": marks.length > 0 && marks.every((mark) => mark.width >= 2 && mark.height >= 2),
      fits: page.documentElement.scrollWidth <= frame.clientWidth,
    };
    const [text, tree] = [page.body.innerText, one("#tree").innerText];
    const toggleWhole = () => one(".whole input")?.click();
    const search = () => {
      one("#search").value = "FILE7999";
      one("#search").dispatchEvent(new Event("input", { bubbles: true }));
    };
    const filtered = [() => {}, toggleWhole, search, toggleWhole].map((step) => {
      step();
      return one("#matches").textContent;
    });
    return { health, title: page.title, text, tree, filtered, elements: elements.length };
  });
  document.body.replaceChildren(Object.assign(document.createElement("output"), { textContent: JSON.stringify(seen) }));
});
