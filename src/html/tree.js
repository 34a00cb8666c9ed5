// The tree of files. Only the rows of open folders exist, a page at a time, so any number of files stays quick.
// Names come from the image, and only ever become text nodes.
(() => {
  /** @typedef {[name: string, size: number | null, fate: number, note: number]} Row */
  /** @typedef {{name: string, folders: Map<string, Folder>, files: Row[], counts: number[], worst: number}} Folder */
  const PAGE = 100;
  // Folders open by themselves until about this many rows show.
  const ROOM = 24;

  const byId = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));
  /** @type {{fates: string[], notes: string[], folders: [string, Row[]][]}} */
  const { fates, notes, folders } = JSON.parse(byId("listing").textContent ?? "");
  const search = /** @type {HTMLInputElement} */ (byId("search"));
  const boxes = [...byId("browser").querySelectorAll("input")].filter((input) => input !== search);
  const byName = new Intl.Collator("en", { numeric: true }).compare;
  const number = (/** @type {number} */ value) => value.toLocaleString("en");
  let room = 0;

  /** @type {(tag: string, className: string, ...children: (Node | string)[]) => HTMLElement} */
  const make = (tag, className, ...children) => {
    const element = Object.assign(document.createElement(tag), { className });
    element.append(...children);
    return element;
  };
  const words = (/** @type {string} */ className, /** @type {string} */ text) =>
    Object.assign(make("bdi", className, text), { dir: "ltr" });

  /** @param {number | null} bytes */
  function size(bytes) {
    if (bytes === null) return "";
    const power = Math.min(Math.floor(Math.log2(bytes || 1) / 10), 6);
    return power ? `${(bytes / 1024 ** power).toFixed(1)} ${"KMGTPE"[power - 1]}iB` : `${bytes} B`;
  }

  /** The files that pass the filters, in their folders. */
  function grow() {
    /** @type {(name: string) => Folder} */
    const empty = (name) => ({ name, folders: new Map(), files: [], counts: fates.map(() => 0), worst: 0 });
    const wanted = new Set(boxes.filter((box) => box.checked).map((box) => Number(box.value)));
    const [top, text] = [empty(""), search.value.trim().toLowerCase()];
    for (const [path, rows] of folders) {
      const files = rows.filter((row) => wanted.has(row[2]) && (!text || `${path}/${row[0]}`.toLowerCase().includes(text)));
      if (files.length === 0) continue;
      const [way, counts] = [[top], fates.map(() => 0)];
      for (const name of path.split("/").filter(Boolean)) {
        const above = way[way.length - 1].folders;
        const folder = above.get(name) ?? empty(name);
        above.set(name, folder);
        way.push(folder);
      }
      way[way.length - 1].files = way[way.length - 1].files.concat(files);
      for (const row of files) counts[row[2]]++;
      for (const folder of way) {
        folder.counts = folder.counts.map((count, fate) => count + counts[fate]);
        folder.worst = folder.counts.findLastIndex(Boolean);
      }
    }
    return top;
  }

  /** @param {Row} row */
  function fileRow([name, bytes, fate, note]) {
    const details = [words("note", notes[note]), make("span", "size", size(bytes)), make("span", "tag", fates[fate])];
    return make("li", `file ${fates[fate]}`, words("name", name), ...details);
  }

  /** @param {Folder} folder */
  function folderRow(folder) {
    const tags = folder.counts.flatMap((count, fate) =>
      count ? [make("span", `tag ${fates[fate]}`, `${number(count)} ${fates[fate]}`)] : []);
    const list = make("ul", "");
    const details = document.createElement("details");
    details.append(make("summary", "", words("name", `${folder.name}/`), ...tags), list);
    const open = () => list.hasChildNodes() || fill(list, folder, PAGE);
    details.querySelector("summary")?.addEventListener("click", open);
    details.addEventListener("toggle", open);
    if (room > 0 && (folder.worst > 0 || search.value)) {
      details.open = true;
      fill(list, folder, folder.worst > 0 && !search.value ? 5 : ROOM);
    }
    return make("li", "", details);
  }

  /** Shows the first few of a folder's contents, the worst first, and a button for more.
   * @type {(list: HTMLElement, folder: Folder, first: number) => void} */
  function fill(list, folder, first) {
    const inner = [...folder.folders.values()].toSorted((a, b) => b.worst - a.worst || byName(a.name, b.name));
    const rest = [...inner, ...folder.files.toSorted((a, b) => b[2] - a[2] || byName(a[0], b[0]))];
    const button = make("button", "");
    const last = make("li", "more", button);
    const show = (/** @type {number} */ count) => {
      const shown = rest.splice(0, rest.length === count + 1 ? count + 1 : count);
      room -= shown.length;
      last.before(...shown.map((item) => (Array.isArray(item) ? fileRow(item) : folderRow(item))));
      button.textContent = `Show more (${number(rest.length)})`;
      last.hidden = rest.length === 0;
    };
    button.addEventListener("click", () => show(PAGE));
    list.replaceChildren(last);
    show(first);
  }

  function draw() {
    const top = grow();
    const count = top.counts.reduce((sum, each) => sum + each);
    room = ROOM + Math.min(top.folders.size + top.files.length, PAGE);
    fill(byId("tree"), top, ROOM);
    room = 0;
    byId("matches").textContent = count ? `${number(count)} ${count === 1 ? "file" : "files"}` : "No file matches.";
  }

  byId("browser").addEventListener("input", draw);
  byId("browser").hidden = false;
  draw();
})();
