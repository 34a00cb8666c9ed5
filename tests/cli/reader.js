// Says what a reader sees of the report in each frame, with everything unfolded.
window.addEventListener("load", () => {
  const lines = [...document.querySelectorAll("iframe")].flatMap((frame) => {
    const page = /** @type {Document} */ (frame.contentDocument);
    for (const details of page.querySelectorAll("details")) details.open = true;
    const links = [...page.querySelectorAll("a")].map((link) => link.getAttribute("href") ?? "");
    const attributes = [...page.querySelectorAll("*")].flatMap((element) => element.getAttributeNames());
    const marks = [...page.querySelectorAll(".track span")].map((mark) => mark.getBoundingClientRect());
    return [
      `active: ${page.querySelectorAll("script, img, svg, iframe, link, b").length + attributes.filter((name) => name.startsWith("on")).length}`,
      `links lead somewhere: ${links.every((link) => link.startsWith("#") && page.querySelector(link))}`,
      `marks show: ${marks.length > 0 && marks.every((mark) => mark.width >= 2 && mark.height >= 2)}`,
      `fits: ${page.documentElement.scrollWidth <= frame.clientWidth}`,
      page.title,
      page.body.innerText,
    ];
  });
  document.body.replaceChildren(Object.assign(document.createElement("output"), { textContent: JSON.stringify(lines) }));
});
