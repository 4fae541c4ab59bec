// Building and updating the page. Strings only ever become text nodes and
// attribute values, so what a client sent cannot turn into markup.

import { keepingAim } from "./steady.js";

export const $ = (id) => document.getElementById(id);

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...present(children));
  return node;
}

/** Makes an element: h("p.muted", {title: "a"}, "text"). The attributes may be left out; false children are. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  if (classes.length) attributes.class = classes.join(" ");
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Makes parent show these elements, reusing its nodes so that focus, selection and scrolling survive. */
export function show(parent, ...elements) {
  keepingAim(() => patch(parent, present(elements)));
}

/** A node is reused only for one with the same meaning, so a button never comes to do something else. */
const meaning = (node) => JSON.stringify([node.nodeName, node.dataset?.key, node.dataset?.action, node.getAttribute?.("value")]);

function patch(parent, fresh) {
  while (parent.childNodes.length > fresh.length) parent.lastChild.remove();
  fresh.forEach((node, i) => {
    const old = parent.childNodes[i];
    if (!old) parent.append(node);
    else if (meaning(old) !== meaning(node)) old.replaceWith(node);
    else if (!old.isEqualNode(node)) update(old, node);
  });
}

function update(old, node) {
  if (old instanceof Text) {
    old.data = node.data;
    return;
  }
  for (const name of old.getAttributeNames()) if (!node.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of node.attributes) old.setAttribute(name, value);
  patch(old, [...node.childNodes]);
}

export const pill = (tone, ...text) => h(`span.pill.${tone}`, ...text);
export const dot = (tone) => h(`span.dot.${tone}`);
export const notice = (tone, title, ...text) => h(`div.notice.${tone}`, h("b", title), " ", ...text);
export const heading = (title, detail, state) => h("div.row", h("h2", title), h("span.muted.small.grow", detail), state);
export const empty = (text) => h("p.empty", text);

/** A bar filled to part/whole. Anything above zero stays visible. */
export function bar(tone, part, whole) {
  const width = part > 0 ? Math.min(100, Math.max(1.5, (100 * part) / whole)) : 0;
  return svg("svg", { class: `bar ${tone}`, "aria-hidden": true }, svg("rect", { width: `${width}%`, height: "100%", rx: 3 }));
}
