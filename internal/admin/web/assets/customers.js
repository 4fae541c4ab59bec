// The list of customers. The server searches and pages it, so its length does not matter here.

import { call } from "./api.js";
import { button, onAction } from "./controls.js";
import { $, h, pill, show } from "./dom.js";
import { exact } from "./format.js";

const pageSize = 15;
const typingPause = 200; // milliseconds

let starts = [""]; // the id after which each page so far begins; the last is on show
let latest = 0; // counts searches, so that a slow answer cannot replace a newer one
let typingTimer;

export async function searchCustomers() {
  const mine = ++latest;
  const query = new URLSearchParams({ search: $("search").value.trim(), after: starts.at(-1), limit: pageSize });
  const page = await call("GET", `customers?${query}`).catch((error) => ({ error }));
  if (mine !== latest) return;
  $("customer-total").textContent = page.error ? "" : `${exact(page.total)} ${query.get("search") ? "found" : "in all"}`;
  show($("customer-list"), page.error ? h("li.text-bad", `The search failed: ${page.error.message}`) : rows(page));
}

function rows({ customers, next }) {
  return [
    customers.map((c) => h("li", { "data-key": c.id },
      h("span.grow", button("open-customer", c.id, c.id, { style: "link.mono" })),
      c.suspended && pill("bad", "Suspended"),
      h("span.muted.small", c.plan))),
    !customers.length && h("li.muted", "No customers."),
    (next || starts.length > 1) && h("li", { "data-next": next ?? "" },
      button("previous-page", "", "Previous", { off: starts.length === 1 }),
      h("span.grow"),
      button("next-page", "", "Next", { off: !next })),
  ];
}

onAction("next-page", (_, click) => {
  starts.push(click.target.parentElement.dataset.next);
  return searchCustomers();
});

onAction("previous-page", () => {
  starts.pop();
  return searchCustomers();
});

$("search").addEventListener("input", () => {
  starts = [""];
  clearTimeout(typingTimer);
  typingTimer = setTimeout(searchCustomers, typingPause);
});
