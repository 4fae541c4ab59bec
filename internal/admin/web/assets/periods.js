// A customer's usage of each quota, as a chart with a column for each period.

import { h, svg } from "./dom.js";
import { compact, exact } from "./format.js";

const mostPeriods = 12;

export const quotaName = (row) => (row.route ? `${row.limit} on ${row.route}` : row.limit);

/** Returns a chart for each quota in the rows of GET /api/usage. */
export function usageCharts(rows) {
  return [...Map.groupBy(rows, quotaName)].map(([limit, periods]) =>
    chart(limit, periods.toSorted((a, b) => Date.parse(a.start) - Date.parse(b.start)).slice(-mostPeriods)));
}

const day = new Intl.DateTimeFormat("en", { month: "short", day: "numeric" }).format;
const limited = (period) => typeof period.allowed === "number";
const amount = (period) => `${exact(period.used)}${limited(period) ? ` of ${exact(period.allowed)}` : ""} used`;

function chart(limit, periods) {
  const peak = Math.max(1, ...periods.flatMap((p) => [p.used, p.allowed ?? 0]));
  const last = periods.at(-1);
  return h("div.quota", { "data-key": limit },
    h("div.row", h("h3.grow", limit), h("p.small", h("b", amount(last)), h("span.muted", ` in the period from ${last.start.slice(0, 10)}`))),
    h("ol.periods", periods.map((period) => column(period, peak))));
}

function column(period, peak) {
  const block = (name, value) => svg("rect", { class: name, width: "100%", y: `${100 - (100 * value) / peak}%`, height: `${(100 * value) / peak}%`, rx: 3 });
  const withinADay = Date.parse(period.end) - Date.parse(period.start) < 23 * 3600 * 1000;
  const tone = limited(period) && period.used >= period.allowed ? "refused" : "admitted";
  return h(`li.${tone}`, { title: `${period.start} to ${period.end}: ${amount(period)}` },
    h("b", compact(period.used)),
    svg("svg", { "aria-hidden": true }, limited(period) && block("allowed", period.allowed), block("used", period.used)),
    h("span.muted", withinADay ? period.start.slice(11, 16) : day(new Date(`${period.start.slice(0, 10)}T12:00`))));
}
