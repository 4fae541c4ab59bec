// The most refused clients, and the limits.

import { lookUpLink } from "./controls.js";
import { $, bar, empty, h, pill, show } from "./dom.js";
import { count, percent } from "./format.js";
import { rowAttributes, steadyOrder } from "./steady.js";

const table = (headings, rows) => h("table", h("thead", h("tr", headings)), h("tbody", rows));
const tone = (shadow) => (shadow ? "shadowed" : "refused");
export const shadowMark = (shadow) => shadow && [" ", pill("shadowed", "shadow")];

const refusedOrder = steadyOrder($("clients"), (c) => JSON.stringify([c.client, c.limit, c.shadow]));

export function showClients(clients) {
  const rows = refusedOrder(clients).map((c) => h("tr", rowAttributes(c),
    h("td", lookUpLink(c.client)),
    h("td.muted", c.limit, shadowMark(c.shadow)),
    h("td", bar(tone(c.shadow), c.refusals, clients[0]?.refusals ?? c.refusals)),
    h("td.number", count(c.refusals))));
  const headings = [h("th", "Client"), h("th", "Limit"), h("th"), h("th.number", "Refusals")];
  show($("clients"), rows.length ? table(headings, rows) : empty("Nobody has been refused."));
}

function limitRow(limit) {
  const refused = limit.shadow ? limit.shadowed : limit.refused;
  return h("tr",
    h("td", h("b", limit.name), shadowMark(limit.shadow)),
    h("td", limit.description, (limit.plans ?? []).map((p) => h("p.muted.small", `${p.plan} plan: ${p.description}`))),
    h("td.muted", `${limit.algorithm.replace("_", " ")}, ${limit.per.join() === "global" ? "global" : `per ${limit.per.join(" + ")}`}`),
    h("td.number", { "data-label": "requests" }, count(limit.requests)),
    h("td.number", { "data-label": "refused" }, count(refused)),
    h("td.share", h("div.row",
      h("div.grow", bar(tone(limit.shadow), refused, limit.requests)),
      h("span.muted.small.number", percent(refused, limit.requests)))));
}

export function showLimits(limits) {
  const headings = [h("th", "Name"), h("th", "Allows"), h("th", "Kind"), h("th.number", "Requests"), h("th.number", "Refused"), h("th.number", "Share")];
  const refusingFirst = limits.toSorted((a, b) => (b.refused > 0) - (a.refused > 0));
  show($("limits"), limits.length ? table(headings, refusingFirst.map(limitRow)) : empty("The config has no limits."));
}
