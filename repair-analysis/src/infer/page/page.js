// Shows a design. The data has the finest roles; a choice of subspaces merges those that its predicates do not tell apart.

/**
 * @typedef {{ type: string, family: string, words: string }} Predicate
 * @typedef {{ type: string, predicates: number[], count: number }} FineRole
 * @typedef {{ from: number, to: number, label: string, count: number }} Arrow
 * @typedef {{ name: string, claim: string, support: number, source: string }} Draft
 * @typedef {{ states: number, predicates: Predicate[], roles: FineRole[], references: Arrow[], transitions: Arrow[], drafts: Draft[] }} Design
 * @typedef {FineRole & { id: number, name: string, parts: Role[] }} Role
 * @typedef {{ box: HTMLInputElement, predicates: number[] }} Subspace
 */

/** Larger diagrams take long to lay out, and longer to read. */
const MOST_ROLES = 40;
const LINE = 16;
const PADDING = 8;

/** @type {Record<string, string>} */
const FAMILIES = {
  referred: "Fields that refer to it",
  refers: "Its own references",
  root: "Roots that reach it",
  cycle: "Cycles that return to it",
  flag: "Its flags",
  set: "Sets that it is in",
  operation: "Operations it was passed to",
};

/** @param {string} id */
const part = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {{ title: string, design: Design }} */
const { title, design } = JSON.parse(part("data").textContent);
const ruler = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d"));
ruler.font = "600 12px system-ui, sans-serif";

/** @type {Subspace[]} */
const subspaces = [];

/** @param {string} tag @param {Record<string, string | number>} attributes @param {(Node | string)[]} children */
function html(tag, attributes, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/** @param {string} tag @param {Record<string, string | number>} attributes @param {(Node | string)[]} children */
function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {Element} element @param {Record<string, string | number>} attributes @param {(Node | string)[]} children */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/** @param {string} list @param {string} words @param {boolean} checked */
function checkbox(list, words, checked) {
  const box = Object.assign(document.createElement("input"), { type: "checkbox", checked });
  part(list).append(html("label", {}, box, words));
  return box;
}

/** The role of each finest role, where only some predicates count. @param {Set<number>} chosen */
function project(chosen) {
  /** @type {Map<string, Role>} */
  const roles = new Map();
  /** @type {Map<string, number>} */
  const numbers = new Map();
  return design.roles.map(({ type, predicates: all, count }) => {
    const predicates = all.filter((predicate) => chosen.has(predicate));
    const key = JSON.stringify([type, predicates]);
    let role = roles.get(key);
    if (!role) {
      const number = (numbers.get(type) ?? 0) + 1;
      numbers.set(type, number);
      role = { id: roles.size, name: `${type} ${number}`, type, predicates, count: 0, parts: [] };
      roles.set(key, role);
    }
    role.count += count;
    return role;
  });
}

/** Gives each role that the folded fields lead to an owner, which nothing leads to in that way.
 * @param {Role[]} roleOf @param {Set<string>} fields */
function fold(roleOf, fields) {
  const inside = design.references.filter((arrow) => fields.has(arrow.label));
  const held = new Set(inside.map((arrow) => roleOf[arrow.to]));
  /** @type {Map<Role, Role>} */
  const owners = new Map();
  for (const owner of new Set(roleOf)) {
    const members = held.has(owner) ? [] : [owner];
    for (const member of members) {
      for (const { from, to } of inside) {
        if (roleOf[from] !== member || owners.has(roleOf[to])) continue;
        owners.set(roleOf[to], owner);
        members.push(roleOf[to]);
      }
    }
    owner.parts = members.slice(1);
  }
  return roleOf.map((role) => owners.get(role) ?? role);
}

/** One arrow for each pair of roles, with all its labels. @param {Arrow[]} arrows @param {Role[]} roleOf */
function merge(arrows, roleOf) {
  const groups = Map.groupBy(arrows, ({ from, to }) => `${roleOf[from].id} ${roleOf[to].id}`);
  return [...groups.values()].map((group) => ({
    from: roleOf[group[0].from],
    to: roleOf[group[0].to],
    labels: [...new Set(group.map((arrow) => arrow.label))],
  }));
}

/** The predicates that set a role apart from others of its type. @param {Role} role @param {Role[]} roles */
function marksOf(role, roles) {
  const alike = roles.filter((other) => other.type === role.type);
  return role.predicates.filter((predicate) => alike.some((other) => !other.predicates.includes(predicate)));
}

/** @param {string[]} lines */
const measure = (lines) => ({
  width: Math.max(...lines.map((line) => ruler.measureText(line).width)) + 2 * PADDING,
  height: lines.length * LINE + PADDING,
});

/** @param {string[]} lines @param {{ x?: number, y?: number }} centre @param {(index: number) => string} style */
function texts(lines, { x = 0, y = 0 }, style) {
  const top = y - ((lines.length - 1) * LINE) / 2 + 4;
  return lines.map((line, index) => svg("text", { x, y: top + index * LINE, "text-anchor": "middle", class: style(index) }, line));
}

/** @param {Role[]} wanted @param {ReturnType<typeof merge>} arrows @param {Role[]} all */
function diagram(wanted, arrows, all) {
  const roles = wanted.toSorted((a, b) => b.count - a.count).slice(0, MOST_ROLES);
  const shown = arrows.filter(({ from, to }) => roles.includes(from) && roles.includes(to));
  const graph = new dagre.graphlib.Graph().setGraph({ marginx: 12, marginy: 12, ranksep: 36, nodesep: 24, edgesep: 8 });
  // A loop is told inside its box, where it takes less room.
  const captions = roles.map((role) => [
    `${role.name} (${role.count})`,
    ...marksOf(role, all).map((predicate) => design.predicates[predicate].words),
    ...role.parts.map((other) => `+ ${other.name} (${other.count})`),
    ...shown.filter(({ from, to }) => from === role && to === role).map(({ labels }) => `↻ ${labels.join(", ")}`),
  ]);
  const between = shown.filter(({ from, to }) => from !== to);
  for (const [index, role] of roles.entries()) graph.setNode(role.name, measure(captions[index]));
  for (const { from, to, labels } of between) graph.setEdge(from.name, to.name, { ...measure(labels), labelpos: "c" });
  dagre.layout(graph);

  const boxes = roles.map((role, index) => {
    const { x = 0, y = 0, width, height } = graph.node(role.name);
    const box = svg("rect", { x: x - width / 2, y: y - height / 2, width, height, rx: 6 });
    return svg("a", { href: `#role-${role.id}` }, box, ...texts(captions[index], { x, y }, (line) => (line ? "" : "name")));
  });
  const edges = between.map(({ from, to }) => graph.edge(from.name, to.name));
  const lines = edges.map((edge) => svg("path", { class: "arrow", d: curve(edge.points ?? []) }));
  const labels = edges.flatMap((edge, index) => texts(between[index].labels, edge, () => "label"));
  const tip = svg("marker", { id: "tip", viewBox: "0 0 8 8", refX: 8, refY: 4, markerWidth: 8, markerHeight: 8, orient: "auto" });
  tip.append(svg("path", { d: "M0 0L8 4L0 8z" }));
  const { width = 0, height = 0 } = roles.length ? graph.graph() : {};
  const note = `The ${MOST_ROLES} most common of ${wanted.length} roles. Tick fewer subspaces to see all.`;
  const picture = svg("svg", { width, viewBox: `0 0 ${width} ${height}`, role: "group" }, tip, ...lines, ...labels, ...boxes);
  return html("figure", {}, picture, ...(wanted.length > MOST_ROLES ? [html("figcaption", {}, note)] : []));
}

/** A path through the first and the last point that bends at the others. @param {{ x: number, y: number }[]} points */
function curve(points) {
  const bends = points.slice(1, -1).map((point, index) => {
    const next = points[index + 2];
    return `Q${point.x} ${point.y} ${(point.x + next.x) / 2} ${(point.y + next.y) / 2}`;
  });
  return `M${points[0].x} ${points[0].y}${bends.join("")}L${points.at(-1)?.x} ${points.at(-1)?.y}`;
}

/** @param {Role} role @param {Set<number>} chosen @param {ReturnType<typeof merge>} references */
function description(role, chosen, references) {
  const facts = [...design.predicates.entries()]
    .filter(([index, { type }]) => type === role.type && chosen.has(index))
    .map(([index, { words }]) => html("li", {}, `${role.predicates.includes(index) ? "yes" : "no"}: ${words}`));
  const links = references
    .filter(({ from }) => from === role)
    .map(({ to, labels }) => html("li", {}, `${labels.join(", ")} → `, html("a", { href: `#role-${to.id}` }, to.name)));
  const heading = html("h3", {}, `${role.name}: seen ${role.count} ${role.count === 1 ? "time" : "times"}`);
  return html("article", { id: `role-${role.id}` }, heading, html("ul", {}, ...facts, ...links));
}

function draw() {
  const chosen = new Set(subspaces.filter(({ box }) => box.checked).flatMap(({ predicates }) => predicates));
  const roleOf = project(chosen);
  const roles = [...new Set(roleOf)];
  const transitions = merge(design.transitions, roleOf).filter(({ from, to }) => from !== to);
  const byType = [...Map.groupBy(transitions, ({ from }) => from.type)].flatMap(([type, arrows]) => [
    html("h2", {}, `Role transitions of ${type}`),
    diagram(roles.filter((role) => role.type === type), arrows, roles),
  ]);
  part("transitions").replaceChildren(...byType);

  const folded = new Set(folds.filter(({ box }) => box.checked).map(({ field }) => field));
  const ownerOf = fold(roleOf, folded);
  const isInner = (/** @type {Arrow} */ { from, to }) => ownerOf[from] === ownerOf[to] && ownerOf[to] !== roleOf[to];
  const outer = merge(design.references.filter((arrow) => !isInner(arrow)), ownerOf);
  part("relationships").replaceChildren(diagram([...new Set(ownerOf)], outer, roles));
  const references = merge(design.references, roleOf);
  part("roles").replaceChildren(...roles.map((role) => description(role, chosen, references)));
  part("summary").textContent = `${roles.length} roles in ${design.states} healthy ${design.states === 1 ? "state" : "states"}.`;
}

part("title").textContent = document.title = `Roles in ${title}`;
for (const [family, members] of Map.groupBy(design.predicates.keys(), (index) => design.predicates[index].family)) {
  // An object's whole past splits roles into more than can be read at first sight.
  subspaces.push({ box: checkbox("subspaces", FAMILIES[family], family !== "operation"), predicates: members });
}
const fields = new Set(design.references.map((arrow) => arrow.label));
const folds = [...fields].toSorted().map((field) => ({ field, box: checkbox("folds", field, false) }));
const picks = design.predicates.map(({ type, words }) => checkbox("predicates", `${type}: ${words}`, false));
for (const { claim, support, source } of design.drafts) {
  part("drafts").append(html("article", {}, html("h3", {}, claim), `Support: ${support}`, html("pre", {}, source)));
}

part("subspaces").addEventListener("change", draw);
part("folds").addEventListener("change", draw);
part("define").addEventListener("submit", (event) => {
  event.preventDefault();
  const predicates = [...picks.keys()].filter((index) => picks[index].checked);
  for (const { box } of subspaces) box.checked = false;
  subspaces.push({ box: checkbox("subspaces", /** @type {HTMLInputElement} */ (part("name")).value, true), predicates });
  /** @type {HTMLFormElement} */ (part("define")).reset();
  draw();
});
draw();
