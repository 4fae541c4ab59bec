// The state of the store, the backends and the config.

import { backends } from "./backends.js";
import { $, h, heading, pill, show } from "./dom.js";
import { count, decimal, since } from "./format.js";

const storeNames = { embedded: "Embedded", single: "Redis", sentinel: "Redis Sentinel", cluster: "Redis Cluster" };

export function showHealth(status) {
  show($("health"), store(status.store), backends(status), config(status));
}

function store(s) {
  const facts = [["Decisions", count(s.decisions)], ["Batch size", s.calls ? decimal(s.decisions / s.calls) : "–"]];
  if (s.kind !== "embedded") facts.push(["Outages", count(s.failures)]);
  if (s.fallbacks) facts.push(["Fallbacks", count(s.fallbacks)]);
  if (s.kind === "embedded" || s.buckets) facts.push(["Buckets", count(s.buckets)]);
  if (s.evictions) facts.push(["Evictions", count(s.evictions)]);
  return h("div", { id: "store" },
    heading("Store", storeNames[s.kind], !s.up ? pill("bad", "Down") : s.unsaved ? pill("bad", "Not saving") : pill("good", "Up")),
    h("dl", facts.map(([name, value]) => h("div", h("dt", name), h("dd", value)))));
}

function config(status) {
  const { last, error, needs_restart: waiting } = status.reloads;
  const detail = last ? `${error ? "Failed" : "Reloaded"} ${since(last, status)} ago` : "Unchanged since the start";
  const state = error ? pill("bad", "Rejected") : waiting?.length ? pill("warn", "Needs restart") : pill("good", "In force");
  return h("div", { id: "config" }, heading("Config", detail, state));
}
