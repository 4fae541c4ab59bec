// The panel that shows one client's buckets and resets them.

import { call } from "./api.js";
import { $, bar, empty, h, pill, show } from "./dom.js";
import { duration, exact, plural } from "./format.js";
import { shadowMark } from "./tables.js";

let client = null; // the one on show
let latest = 0; // counts look-ups, so that a slow answer cannot replace a newer one

const path = () => `clients/${encodeURIComponent(client)}`;
const used = (b) => b.remaining < b.capacity || b.refused;

function say(text, tone = "") {
  $("lookup-message").textContent = text;
  $("lookup-message").className = tone;
}

/** Shows a client, or with null the empty panel. */
export function lookUp(name) {
  client = name;
  latest++;
  $("client").value = name ?? "";
  say("");
  show($("usage"), empty(name ? "Looking…" : "See what a client has left, and lift its limits or a ban."));
  return refreshUsage();
}

export async function refreshUsage() {
  if (!client) return;
  const mine = ++latest;
  const content = await call("GET", path()).then(({ buckets }) => usage(buckets), (error) => empty(`The look-up failed: ${error.message}`));
  if (mine === latest) show($("usage"), content);
}

function usage(buckets) {
  const inUse = buckets.filter(used);
  const untouched = [...new Set(buckets.map((b) => b.limit))].filter((name) => !inUse.some((b) => b.limit === name));
  const rest = inUse.length ? `Untouched: ${untouched.join(", ")}` : `This client has spent nothing of ${untouched.join(", ") || "any limit"}.`;
  return [
    h("div.row", h("b.mono.grow", { id: "looked-up" }, client),
      inUse.some((b) => b.algorithm !== "quota") && h("button", { id: "reset", type: "button" }, "Reset client")),
    h("ul", inUse.map(bucket), (untouched.length > 0 || !inUse.length) && h("li.muted.small", rest)),
  ];
}

function bucket(b) {
  const time = duration(b.reset_seconds);
  const state = b.banned ? pill("bad", `Banned for ${time}`) : b.refused && pill(b.shadow ? "shadowed" : "warn", `Must wait ${time}`);
  const whole = !b.refused && b.algorithm !== "concurrency" && ` · whole again in ${time}`;
  const where = b.route ? " on every route" : ""; // a reset takes a whole limit
  return h("li", { "data-limit": b.limit },
    h("div.row",
      h("span.grow", h("b", b.limit), b.route && h("span.muted", ` on ${b.route}`), shadowMark(b.shadow), " ", state),
      h("span.number", h("b", exact(b.unlimited ? b.capacity - b.remaining : b.remaining)),
        h("span.muted", b.unlimited ? " used, with no limit" : ` of ${exact(b.capacity)} left`))),
    bar(b.remaining < b.capacity / 5 ? "refused" : "admitted", b.remaining, b.capacity),
    h("div.row",
      h("span.muted.small.grow", b.description, whole),
      h("button", { type: "button", value: b.limit, "data-algorithm": b.algorithm, "data-where": where, "aria-label": `Reset ${b.limit}${where}` }, `Reset${where}`)));
}

/** Resets one limit or, with "", all but the quotas. */
async function reset(limit) {
  try {
    const { cleared, kept } = await call("DELETE", path() + (limit && `?limit=${encodeURIComponent(limit)}`));
    const quotas = kept.some(used) ? " Quotas are kept: reset each by itself." : "";
    say(`Cleared ${plural(cleared.filter(used).length, "bucket")}.${quotas}`, "text-good");
  } catch (error) {
    say(`The reset failed: ${error.message}`, "text-bad");
  }
  await refreshUsage();
}

$("lookup").addEventListener("submit", (event) => {
  event.preventDefault();
  lookUp($("client").value.trim() || null);
});

$("clients").addEventListener("click", async ({ target }) => {
  if (!target.matches("button")) return;
  await lookUp(target.value);
  $("client-panel").scrollIntoView({ block: "nearest" });
});

$("usage").addEventListener("click", ({ target }) => {
  if (!target.matches("button")) return;
  const quota = target.dataset.algorithm === "quota";
  if (!quota || confirm(`Give ${client} the whole of the quota ${target.value} again${target.dataset.where}? This cannot be undone.`)) reset(target.value);
});
