// The heaviest networks, clients, User-Agents and paths.

import { button, lookUpLink, onAction } from "./controls.js";
import { $, bar, h, show } from "./dom.js";
import { count, percent, plural, timeSpent } from "./format.js";
import { rowAttributes, steadyOrder } from "./steady.js";

const kinds = ["networks", "clients", "agents", "paths"].map((name) => {
  const list = $(`heaviest-${name}`);
  return { name, list, order: steadyOrder(list, (load) => load.name) };
});

const listed = 6;

let ranking = "by_time";
let status = null;

export function showHeaviest(latest, options) {
  status = latest;
  const all = status.heaviest;
  $("load-total").textContent = `Last minute, admitted or not: ${plural(all.requests, "request")}, ${timeSpent(all.backend_seconds)} of backend time`;
  const blocked = new Map(status.blockable.map((b) => [b.name, b.blocked]));
  for (const { name, list, order } of kinds) {
    // Those who were only ever refused took no time, and follow those who did.
    const ranked = all[name][ranking];
    const rest = all[name].by_requests.filter((load) => !ranked.some((other) => other.name === load.name));
    const loads = [...ranked, ...rest].slice(0, listed).map((load) => ({ ...load, blocked: blocked.get(load.name) }));
    const rows = order(loads, options).map((load) => row(name, load));
    show(list, rows.length ? rows : h("li.muted.small", all.requests ? "None stands out." : "No requests."));
  }
}

function row(kind, load) {
  const measure = ranking === "by_time" ? "backend_seconds" : "requests";
  const [part, whole] = [load[measure], status.heaviest[measure]];
  const name = kind === "clients" ? lookUpLink(load.name) : h("span.mono", { title: load.name }, load.name || "(none)");
  return h("li", rowAttributes(load),
    h("div.grow",
      h("div.row", h("span.grow.name", name), h("b.number", load.gone ? "–" : percent(part, whole))),
      bar(part > whole / 4 ? "refused" : "admitted", load.gone ? 0 : part, whole),
      h("p.muted.small", `${timeSpent(load.backend_seconds)} · ${count(load.requests)} ${load.requests === 1 ? "request" : "requests"}`)),
    (kind === "networks" || kind === "clients") && blockButton(load));
}

function blockButton({ name, blocked }) {
  if (blocked === undefined) return h("span.muted.small.action", "customer");
  return button("block", name, blocked ? "Blocked" : "Block 1 h", { off: blocked, style: "danger.action", label: blocked ? `${name} is blocked` : `Block ${name} for an hour` });
}

onAction("rank", (value) => {
  ranking = value;
  for (const choice of $("order").children) choice.setAttribute("aria-pressed", choice.value === value);
  showHeaviest(status, { afresh: true });
});
