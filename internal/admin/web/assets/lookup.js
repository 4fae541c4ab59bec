// The panel that shows one client's buckets and resets them.

import { call } from "./api.js";
import { button, onAction, onSubmit, say } from "./controls.js";
import { $, bar, empty, h, pill, show } from "./dom.js";
import { duration, exact } from "./format.js";
import { steadyOrder } from "./steady.js";
import { shadowMark } from "./tables.js";

let client = null; // the one on show
let buckets = []; // as last read
let latest = 0; // counts look-ups, so that a slow answer cannot replace a newer one
let waiting = 0; // look-ups that have no answer yet

const order = steadyOrder($("usage"), (b) => JSON.stringify([b.limit, b.route, b.client]));
const path = () => `clients/${encodeURIComponent(client)}`;
const used = (b) => b.remaining < b.capacity || b.refused;
const limitNames = (list) => [...new Set(list.map((b) => b.limit))];
const worstFirst = (a, b) => b.banned - a.banned || b.refused - a.refused;

/** Shows a client, or with null the empty panel. */
export function lookUp(name) {
  client = name;
  latest++;
  $("client").value = name ?? "";
  say("");
  order([], { afresh: true });
  show($("usage"), empty(name ? "Looking…" : "See what a client has left, and lift its limits or a ban."));
  return readUsage();
}

export function refreshUsage() {
  if (!waiting) readUsage();
}

async function readUsage() {
  if (!client) return;
  const mine = ++latest;
  waiting++;
  const answer = await call("GET", path(), { seconds: 5 }).catch((error) => ({ error }));
  waiting--;
  if (mine === latest) show($("usage"), answer.error ? empty(`The look-up failed: ${answer.error.message}`) : usage(answer));
}

function usage(answer) {
  buckets = answer.buckets;
  const inUse = buckets.filter(used).sort(worstFirst);
  // A row that is held in place shows the bucket as it is now.
  const rows = order(inUse).map((b) => (b.gone ? { ...b, remaining: b.capacity, refused: false, banned: false } : b));
  const untouched = limitNames(buckets).filter((name) => !inUse.some((b) => b.limit === name));
  const plain = ["address", "key"].includes(answer.kind) && answer.notes.length === 1; // no note says why nothing is spent
  const rest = inUse.length ? untouched.length > 0 && `Untouched: ${untouched.join(", ")}` : plain && `This client has spent nothing of ${untouched.join(", ") || "any limit"}.`;
  return [
    h("div.row", { "data-key": client }, h("b.mono.grow", { id: "looked-up" }, client),
      answer.local && pill("warn", "Local figures"), answer.blocked && pill("bad", "Blocked"),
      button("reset", "", "Reset client", { off: !inUse.some((b) => b.algorithm !== "quota") })),
    h("p.notes.muted.small", answer.notes.join(" ")),
    h("ul", rows.map(bucket), rest && h("li.muted.small", rest)),
  ];
}

function bucket(b) {
  const time = duration(b.reset_seconds);
  const state = b.banned ? pill("bad", `Banned for ${time}`) : b.refused && pill(b.shadow ? "shadowed" : "warn", `Must wait ${time}`);
  const whole = !b.gone && !b.refused && b.algorithm !== "concurrency" && ` · whole again in ${time}`;
  const where = b.route ? " on every route" : ""; // a reset takes a whole limit
  return h("li", { "data-key": b.key, "data-limit": b.limit },
    h("div.row",
      h("span.grow", h("b", b.limit), b.route && h("span.muted", ` on ${b.route}`), shadowMark(b.shadow), " ", state),
      h("span.number", h("b", exact(b.unlimited ? b.capacity - b.remaining : b.remaining)),
        h("span.muted", b.unlimited ? " used, with no limit" : ` of ${exact(b.capacity)} left`))),
    bar(b.remaining < b.capacity / 5 ? "refused" : "admitted", b.remaining, b.capacity),
    h("div.row",
      h("span.muted.small.grow", b.description, whole),
      button("reset", b.limit, `Reset${where}`, { off: b.gone, label: `Reset ${b.limit}${where}` })));
}

/** Asks before a quota's count is erased, and on a touch screen, where nothing held the row in place. */
function agreesToReset(limit, click) {
  const quotas = buckets.filter((b) => b.limit === limit && b.algorithm === "quota");
  const spent = quotas.reduce((n, b) => n + b.capacity - b.remaining, 0);
  if (quotas.length) return confirm(`Erase the ${exact(spent)} that ${client} has used of the quota ${limit}? This cannot be undone.`);
  return click.pointerType !== "touch" || confirm(`Reset ${limit || "all limits but quotas"} for ${client}?`);
}

// An empty limit stands for all but the quotas.
onAction("reset", async (limit, click) => {
  if (!agreesToReset(limit, click)) return;
  const name = client;
  const { cleared, kept } = await call("DELETE", path() + (limit && `?limit=${encodeURIComponent(limit)}`));
  const quotas = kept.some(used) ? " Quotas are kept: reset each by itself." : "";
  say(`Cleared ${limitNames(cleared.filter(used)).join(", ") || "nothing"} for ${name}.${quotas}`);
  await readUsage();
});

onAction("look-up", async (name) => {
  await lookUp(name);
  $("client-panel").scrollIntoView({ block: "nearest" });
});

onSubmit("lookup", () => void lookUp($("client").value.trim() || null));
