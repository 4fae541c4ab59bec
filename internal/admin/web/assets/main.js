// Polls the status once a second while the tab is in view, and asks for the token when it is needed.

import { call, token } from "./api.js";
import { showBans, showBlocks } from "./blocks.js";
import { closeCustomer } from "./customer.js";
import { searchCustomers } from "./customers.js";
import { $, dot, notice, pill, show } from "./dom.js";
import { since } from "./format.js";
import { showHealth } from "./health.js";
import { showHeaviest } from "./heaviest.js";
import { lookUp, refreshUsage } from "./lookup.js";
import { notices } from "./notices.js";
import { showClients, showLimits } from "./tables.js";
import { showTraffic } from "./traffic.js";

const staleSeconds = 2.5; // figures this old are no longer called live
let staleTimer;

function showBoard(status) {
  clearTimeout(staleTimer);
  staleTimer = setTimeout(showTrouble, staleSeconds * 1000, {});
  const opening = $("board").hidden;
  $("sign-in").hidden = true;
  $("board").hidden = false;
  $("board").classList.remove("stale");
  $("sign-out").hidden = !token.get();
  $("views").hidden = !status.customers;
  if (opening) showView();
  document.title = `Sluice on ${status.instance}`;
  $("instance").textContent = `${status.instance} · ${status.version} · up ${since(status.started, status)}`;
  $("lookup-scope").textContent = status.store.kind === "embedded" || !status.store.up ? "" : "Buckets are shared by all instances";
  show($("link"), pill("good", dot("good"), "Live"));
  show($("notices"), notices(status));
  for (const showPanel of [showHealth, showTraffic, showHeaviest, showBlocks, showBans]) showPanel(status);
  showClients(status.most_refused);
  showLimits(status.limits);
}

/** Shows the view that the address names. */
function showView() {
  const customers = location.hash === "#customers" && !$("views").hidden;
  $("overview-view").hidden = customers;
  $("customers-view").hidden = !customers;
  for (const link of $("views").children) link.setAttribute("aria-current", (link.hash === "#customers") === customers);
  if (customers) searchCustomers();
}

function showSignIn() {
  clearTimeout(staleTimer);
  $("sign-in-error").textContent = token.get() ? "That is not the admin token." : "";
  token.forget();
  lookUp(null);
  closeCustomer();
  $("board").hidden = $("sign-out").hidden = $("views").hidden = true;
  $("sign-in").hidden = false;
  for (const id of ["instance", "link", "notices"]) show($(id));
  $("token").focus();
}

function showTrouble(error) {
  $("board").classList.add("stale");
  show($("link"), pill("bad", dot("bad"), "Offline"));
  show($("notices"), notice("bad", "No fresh figures.", error.status ? `Sluice says: ${error.message}.` : "Sluice does not answer; trying again."));
}

async function refresh() {
  const sent = token.get();
  const answer = await call("GET", "status", { seconds: 5 }).catch((error) => ({ error }));
  if (sent !== token.get()) return;
  if (!answer.error) showBoard(answer);
  else if (answer.error.status === 401) showSignIn();
  else showTrouble(answer.error);
}

async function poll() {
  try {
    if (document.hidden || (!$("sign-in").hidden && !token.get())) return;
    refreshUsage();
    await refresh();
  } finally {
    setTimeout(poll, 1000 - (Date.now() % 1000));
  }
}

$("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  token.set($("token").value);
  $("token").value = $("sign-in-error").textContent = "";
  refresh();
});

$("sign-out").addEventListener("click", () => {
  token.forget();
  showSignIn();
});

addEventListener("hashchange", showView);
staleTimer = setTimeout(showTrouble, staleSeconds * 1000, {});
lookUp(null);
closeCustomer();
poll();
