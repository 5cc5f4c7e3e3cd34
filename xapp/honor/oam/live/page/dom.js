// Everything on the page is made here, and a string only ever becomes a text node.

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.assign(node.style, value);
    else if (value != null) node.setAttribute(name, value);
  }
  node.append(...children.flat(2).filter((child) => child != null && child !== false));
  return node;
}

export const html = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const byId = (id) => document.getElementById(id);

const drawn = new WeakMap();

/** Rebuild only when `data` changed, so that a selection or a click in there survives. */
export function redraw(node, data, build) {
  const key = JSON.stringify(data);
  if (drawn.get(node) === key) return;
  drawn.set(node, key);
  node.replaceChildren();
  filled(node, {}, [build()]);
}

export const fixed = (value, digits) =>
  value == null ? "–" : value.toFixed(digits).replace(/^-(?=[0.]*$)/, "").replace("-", "−");

export const ueColour = (id) => `var(--ue${Number(id.slice(-3)) % 8})`;

export const dot = (id) => html("i", { class: "dot", style: { background: ueColour(id) } });

/** One child of `parent` for each key, in order. A child that stays keeps its node, and the focus. */
export function keepInStep(parent, keys, build) {
  const wanted = new Set(keys);
  const nodes = new Map();
  for (const node of [...parent.children]) {
    if (wanted.has(node.dataset.key)) nodes.set(node.dataset.key, node);
    else node.remove();
  }
  let next = parent.firstElementChild;
  return keys.map((key, at) => {
    const node = nodes.get(key) ?? build(at);
    node.dataset.key = key;
    if (node === next) next = node.nextElementSibling;
    else parent.insertBefore(node, next);
    return node;
  });
}

export const say = (id, words) => redraw(byId(id), words, () => words);

const LIST = new Intl.ListFormat("en-GB");

export const listed = (words) => LIST.format(words.map(String));
