// One customer: its usage and keys, and what an operator can do about them.

import { call, send } from "./api.js";
import { button, onAction, onSubmit, say } from "./controls.js";
import { searchCustomers } from "./customers.js";
import { $, empty, h, pill, show } from "./dom.js";
import { exact } from "./format.js";
import { quotaName, usageCharts } from "./periods.js";

let id = null; // the customer on show
let newKey = null; // a key that was just made, which the API gives only once
let grantKey = null; // the Idempotency-Key of the grant in the form, so that a repeat after a lost answer adds nothing

const path = () => `customers/${encodeURIComponent(id)}`;
const history = (customer) => ({ customer, from: "2000-01-01" }); // all that is kept

export function closeCustomer(text = "Choose a customer to see its usage and keys.") {
  id = newKey = grantKey = null;
  $("customer-forms").hidden = true;
  for (const form of ["grant", "suspend"]) $(form).reset();
  show($("customer"), empty(text));
}

async function readCustomer() {
  const wanted = id;
  const [customer, usage] = await Promise.all([path(), `usage?${new URLSearchParams(history(id))}`]
    .map((target) => call("GET", target).catch((error) => ({ error }))));
  if (wanted !== id) return;
  if (customer.error) return closeCustomer(`${wanted} could not be read: ${customer.error.message}`);
  const quotas = [...Map.groupBy(usage.usage ?? [], quotaName)];
  show($("customer"), summary(customer), usageSection(usage), keys(customer));
  show($("grant-limit"), quotas.map(([name, [{ limit, route }]]) => h("option", { value: JSON.stringify({ limit, route }) }, name)));
  $("customer-forms").hidden = false;
  $("grant").hidden = !quotas.length;
}

function summary(c) {
  const facts = [c.plan && `Plan ${c.plan}`, c.period_start && `periods start on ${c.period_start}`, ...(c.limits ?? []).map((l) => `${l.name}: ${l.rate ?? "its own size"}`)];
  return h("div", { "data-key": c.id },
    h("div.row", h("h2.mono.grow", c.id), c.suspended && pill("bad", "Suspended"), button("download", c.id, "Usage as CSV")),
    h("p.muted.small", facts.filter(Boolean).join(" · ")),
    c.suspended && h("div.notice.bad.row", h("span.grow", `Its requests get 403: ${c.suspended}`), button("resume", c.id, "Resume")));
}

function usageSection({ usage, error }) {
  if (error) return h("div", h("p.text-bad", `The usage is not known: ${error.message}`));
  return h("div", usage?.length ? usageCharts(usage) : h("p.muted", "No quota has counted this customer."));
}

function keys(c) {
  const rows = (c.keys ?? []).map((key) => h("li", { "data-key": key.ref },
    h("span.mono.grow", key.ref),
    h("span.muted.small", key.expires ? `Expires ${key.expires.slice(0, 10)}` : "No expiry"),
    button("revoke", key.ref, "Revoke", { style: "danger", label: `Revoke the key ${key.ref}` })));
  return h("div",
    h("div.row", h("h3.grow", "Keys"), button("add-key", c.id, "New key")),
    newKey && h("div.notice.good", h("b", "Copy this key now."), " It is not shown again.", h("pre", { id: "new-key" }, newKey)),
    h("ul.entries", rows.length ? rows : h("li.muted", "No keys.")));
}

/** Waits for a change, says what it did, and shows the result. */
async function change(request, done) {
  await request;
  say(done);
  await Promise.all([readCustomer(), searchCustomers()]);
}

onAction("open-customer", async (chosen) => {
  closeCustomer("Looking…");
  id = chosen;
  await readCustomer();
  $("customer-panel").scrollIntoView({ block: "nearest" });
});

onAction("add-key", (owner) => change(call("POST", `${path()}/keys`).then(({ key }) => {
  if (owner === id) newKey = key;
}), `Made a key for ${owner}.`));

onAction("revoke", (ref) => confirm(`Revoke the key ${ref} of ${id}? This cannot be undone.`) &&
  change(call("DELETE", `${path()}/keys/${ref}`), `Revoked the key ${ref} of ${id}.`));

onAction("resume", () => change(call("PATCH", path(), { body: { suspended: null } }), `Resumed ${id}.`));

onSubmit("suspend", async () => {
  await change(call("PATCH", path(), { body: { suspended: $("reason").value.trim() || true } }), `Suspended ${id}.`);
  $("suspend").reset();
});

$("grant").addEventListener("input", () => (grantKey = null));

onSubmit("grant", async () => {
  const body = { ...JSON.parse($("grant-limit").value), units: $("grant-units").valueAsNumber };
  grantKey ??= crypto.getRandomValues(new Uint32Array(4)).join("-");
  await change(call("POST", `${path()}/grants`, { body, headers: { "Idempotency-Key": grantKey } }), `Granted ${id} ${exact(body.units)} more of ${quotaName(body)}.`);
  grantKey = null;
  $("grant-units").value = "";
});

// A link cannot send the token, so the file is fetched first. An empty customer stands for all.
onAction("download", async (customer) => {
  const query = new URLSearchParams({ format: "csv", ...(customer && history(customer)) });
  const response = await send("GET", `usage?${query}`, { seconds: 600 });
  const href = URL.createObjectURL(await response.blob());
  h("a", { href, download: customer ? `usage-${customer}.csv` : "usage.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60 * 1000);
});
