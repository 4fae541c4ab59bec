// What an operator should see before anything else.

import { stateOf } from "./backends.js";
import { h, notice } from "./dom.js";
import { exact, plural } from "./format.js";

/** Returns the notices, the gravest first. */
export function notices(status) {
  const all = [...storeNotices(status.store), ...backendNotices(status), ...customerNotices(status.customers), ...instanceNotices(status)];
  return all.filter(Boolean).sort((a, b) => b.matches(".bad") - a.matches(".bad"));
}

const onFailure = {
  local: "each instance now counts by itself",
  allow: "requests now pass without limits",
  deny: "requests that have a limit now get 503",
};

function storeNotices(store) {
  const partly = store.shards_down > 0 && store.shards_down < store.shards;
  const title = partly ? `Redis has ${store.shards_down} of ${store.shards} shards down.` : "Redis is down.";
  return [
    !store.up && notice("bad", title, "With ", h("code", `on_failure: ${store.on_failure}`), `, ${onFailure[store.on_failure]}${partly ? " where a bucket is on those" : ""}.`),
    store.unsaved && notice("bad", "The state file cannot be written.", "A restart would lose counts. The log says why."),
    store.uncounted > 0 && notice("warn", "Quotas may be undercounted.", `Redis may lack ${plural(store.uncounted, "unit")} since a failure.`),
  ];
}

function backendNotices(status) {
  const mostNamed = 3;
  const troubled = status.backends.map((b) => ({ name: b.name, ...stateOf(b, status) })).filter((b) => b.trouble)
    .sort((a, b) => (b.tone === "bad") - (a.tone === "bad"));
  const unnamed = troubled.slice(mostNamed);
  const failed = status.seconds.slice(-10).reduce((n, second) => n + second.failed, 0);
  return [
    ...troubled.slice(0, mostNamed).map((b) => notice(b.tone, `The backend ${b.name} is ${b.word.toLowerCase()}.`, b.trouble)),
    unnamed.length > 0 && notice(unnamed[0].tone, `Trouble at ${plural(unnamed.length, "more backend")}.`),
    !troubled.length && failed > 0 && notice("warn", "Requests are failing.", `${exact(failed)} got 502, 503 or 504 in the last ten seconds.`),
  ];
}

function customerNotices(customers) {
  if (!customers) return [];
  return [
    !customers.ready && notice("bad", "The customers have not been read yet.", "Requests with a key get 503."),
    customers.ready && !customers.up && notice("warn", "The customers may be out of date.", "This instance serves from its copy."),
    customers.lost > 0 && notice("bad", `Redis has lost ${plural(customers.lost, "customer")}.`, "Run ", h("code", "sluice customers restore"), " before this instance stops."),
    customers.without_plan > 0 && notice("bad", `The config lacks the plan of ${plural(customers.without_plan, "customer")}.`, "They get 503."),
  ];
}

function instanceNotices({ draining, reloads }) {
  return [
    draining && notice("warn", "Shutting down.", "Requests in flight are finishing."),
    reloads.error && notice("bad", "The last reload failed.", "The config before it is still in force.", h("pre", reloads.error)),
    reloads.needs_restart?.length > 0 && notice("warn", "Waiting for a restart:", h("code", reloads.needs_restart.join(", "))),
  ];
}
