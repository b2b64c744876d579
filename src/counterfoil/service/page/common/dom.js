// Views describe elements with `h`, and `patch` makes the page match. Elements are kept where
// possible, so that focus, typing and dragging survive. Text only ever becomes a text node.

const SVG = "http://www.w3.org/2000/svg";
const described = new WeakMap();

/** h("p.note", { id: "x" }, "text", [more]). Attributes are optional; false and null are gaps.
 *  A function inside "details" is drawn only while that is open, which keeps wide forms quick. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const given = rest[0]?.constructor === Object && !rest[0].tag ? rest.shift() : {};
  const attributes = {
    ...given,
    class: [...classes, given.class].filter(Boolean).join(" ") || null,
  };
  return { tag, attributes, children: rest.flat(Infinity) };
}

export function patch(parent, children) {
  children.forEach((child, position) => {
    const old = parent.childNodes[position];
    const node = child?.tag ? element(parent, old, child) : text(old, child);
    if (!old) parent.append(node);
    else if (node !== old) old.replaceWith(node);
  });
  while (parent.childNodes.length > children.length) parent.lastChild.remove();
}

function text(old, child) {
  const data = String(child || (child === 0 ? 0 : ""));
  return old instanceof Text && old.data === data ? old : document.createTextNode(data);
}

function element(parent, old, { tag, attributes, children }) {
  const isReusable = old?.localName === tag && described.get(old).key === attributes.key;
  const node = isReusable ? old : create(parent, tag);
  const before = described.get(node) ?? {};
  const shown = () => children.map((one) => (one instanceof Function ? node.open && one() : one));
  if (tag === "details") node.ontoggle = () => patch(node, shown());
  patch(node, shown()); // first, as a select needs its options before its value
  for (const name of Object.keys({ ...before, ...attributes })) {
    // People change these two themselves. Only what is being typed right now is left alone.
    const mayDrift = name === "checked" || (name === "value" && node !== document.activeElement);
    if (mayDrift || before[name] !== attributes[name]) set(node, name, attributes[name]);
  }
  described.set(node, attributes);
  return node;
}

function create(parent, tag) {
  const isDrawing = tag === "svg" || parent.namespaceURI === SVG;
  return isDrawing ? document.createElementNS(SVG, tag) : document.createElement(tag);
}

function set(node, name, value) {
  if (name === "key" || (name === "value" && value === undefined)) return;
  if (name.startsWith("on") || name === "value" || name === "checked") node[name] = value ?? null;
  else if (name === "style")
    node.style.cssText = value ?? ""; // the attribute is forbidden
  else if (name.startsWith("aria-") && value != null) node.setAttribute(name, value);
  else if (value == null || value === false) node.removeAttribute(name);
  else node.setAttribute(name, value === true ? "" : value);
}
