// Uses the page as a reader would, and writes down what it shows.
{
  /** @type {string[]} */
  const seen = [];
  const all = (/** @type {string} */ selector) => [...document.querySelectorAll(selector)];

  /** @param {string} list @param {string} words */
  const tick = (list, words) => all(`#${list} label`).find((it) => it.textContent.includes(words))?.querySelector("input")?.click();

  /** @param {string} step */
  const look = (step) => {
    const [roles, boxes, diagrams] = ["#roles article", "#relationships a", "#transitions svg"].map((it) => all(it).length);
    seen.push(`${step}: ${roles} roles, ${boxes} boxes, ${diagrams} transition diagrams`);
  };

  look("at first");
  const isLinked = (/** @type {Element} */ box) => document.querySelector(box.getAttribute("href") ?? "") !== null;
  seen.push(`every box links to its description: ${all("svg a").every(isLinked)}`);
  for (const box of all("#subspaces :checked")) /** @type {HTMLElement} */ (box).click();
  look("types only");
  tick("subspaces", "flags");
  look("flags");
  const labels = all("#transitions .label").map((label) => label.textContent);
  seen.push(`operations are text: ${labels.includes("put") && labels.some((label) => label.startsWith("</"))}`);
  tick("subspaces", "refer to it");
  look("flags and referrers");
  const toggleFolds = () => ["bucket", "chain"].forEach((field) => tick("folds", field));
  toggleFolds();
  look("folded");
  toggleFolds();
  tick("predicates", "passed to put");
  /** @type {HTMLInputElement} */ (all("#name")[0]).value = "written";
  /** @type {HTMLElement} */ (all("#define button")[0]).click();
  look("own subspace");
  seen.push(`images: ${all("img").length}`);
  document.body.append(Object.assign(document.createElement("output"), { textContent: seen.join("\n") }));
}
