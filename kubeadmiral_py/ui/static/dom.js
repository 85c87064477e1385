// Building elements, and bringing the document up to date with them. Users' text only ever becomes a text node or the
// value of a plain attribute.

export const $ = (selector) => document.querySelector(selector);

// Control characters are spelt out, as in the terminal, so that a name cannot reorder the text around it.
export const printable = (text) =>
  String(text).replace(/\p{C}/gu, (char) => `\\u${char.codePointAt(0).toString(16).padStart(4, "0")}`);

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);
const nodes = (children) => present(children).map((child) => (child instanceof Node ? child : new Text(printable(child))));

// `key` says which element of the last drawing this one stands for. `share` and `size` are for the style sheet.
export function make(tag, { key, share, size, ...attributes }, ...children) {
  const element = Object.assign(document.createElement(tag), { key });
  for (const [name, value] of Object.entries(attributes)) {
    if (value || value === 0) element.setAttribute(name, value);
  }
  if (share !== undefined) element.style.setProperty("--share", Math.min(share, 1).toFixed(3));
  if (size !== undefined) element.style.setProperty("--size", size);
  element.append(...nodes(children));
  return element;
}

// Changes only what differs, so that the focus, the scroll position and selected text outlast an update.
export function draw(parent, ...children) {
  const focused = document.activeElement;
  patchChildren(parent, nodes(children));
  if (document.activeElement === focused) return;
  // A row that moves loses the focus, and one that goes hands it to its section.
  const heir = focused.isConnected ? focused : parent.closest("section, dialog")?.querySelector("h2");
  if (heir && heir !== focused) heir.tabIndex = -1;
  heir?.focus({ preventScroll: true });
}

function patchChildren(parent, wanted) {
  const old = byIdentity(parent.childNodes), kept = [];
  for (const [identity, node] of byIdentity(wanted)) {
    kept.push(old.has(identity) ? patch(old.get(identity), node) : node);
    old.delete(identity);
  }
  for (const node of old.values()) node.remove();
  let place = parent.firstChild;
  for (const node of kept) {
    if (node === place) place = place.nextSibling;
    else parent.insertBefore(node, place);
  }
}

// Nodes with no key, or the same one, are told apart by their order.
function byIdentity(siblings) {
  const counts = new Map();
  return new Map([...siblings].map((node) => {
    const name = `${node.nodeName} ${node.key ?? ""}`;
    counts.set(name, (counts.get(name) ?? 0) + 1);
    return [`${counts.get(name)} ${name}`, node];
  }));
}

function patch(old, wanted) {
  if (old instanceof Text) {
    if (old.data !== wanted.data) old.data = wanted.data;
    return old;
  }
  for (const name of old.getAttributeNames()) {
    if (!wanted.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (old.getAttribute(name) === value) continue;
    if (name === "style") old.style.cssText = value; // the Content Security Policy refuses it as an attribute
    else old.setAttribute(name, value);
  }
  patchChildren(old, [...wanted.childNodes]);
  return old;
}
