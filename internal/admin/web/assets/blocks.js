// The blocks and bans in force, and blocking and unblocking.

import { call } from "./api.js";
import { button, lookUpLink, onAction, onSubmit, say } from "./controls.js";
import { $, h, show } from "./dom.js";
import { exact, until } from "./format.js";
import { rowAttributes, steadyOrder } from "./steady.js";

const blockOrder = steadyOrder($("blocks"), (block) => block.network);
const banOrder = steadyOrder($("bans"), (ban) => JSON.stringify([ban.client, ban.limit, ban.route]));

const tally = (total, listed) => (total > listed ? `The newest ${listed} of ${exact(total)}` : total ? `${exact(total)} in force` : "");

export function showBlocks(status) {
  $("blocks-count").textContent = tally(status.blocks, status.latest_blocks.length);
  const rows = blockOrder(status.latest_blocks).map((block) => h("li", rowAttributes(block),
    h("div.grow",
      h("p.mono", block.network),
      h("p.muted.small", block.gone ? "Ended" : block.until ? `${until(block.until, status)} left` : "Until it is lifted", block.by && ` · by ${block.by}`)),
    button("unblock", block.network, "Unblock", { off: block.gone, label: `Unblock ${block.network}` })));
  show($("blocks"), rows.length ? rows : h("li.muted", "No blocks, apart from any in the config."));
}

export function showBans(status) {
  const latest = status.bans.latest ?? [];
  $("bans-count").textContent = tally(status.bans.count, latest.length);
  const rows = banOrder(latest).map((ban) => h("li", rowAttributes(ban),
    h("div.grow", lookUpLink(ban.client || "global"), h("p.muted.small", ban.limit, ban.route && ` on ${ban.route}`)),
    h("span.muted.small.number", ban.gone ? "Ended" : `${until(ban.until, status)} left`)));
  show($("bans"), rows.length ? rows : h("li.muted", "This instance has met no ban."));
}

const pathOf = (network) => `blocks/${encodeURIComponent(network)}`;

function report(text, { unsaved }) {
  if (unsaved) say(`${text} So far that holds only on this instance: ${unsaved}`, "warn");
  else say(text);
}

/** Blocks for an hour. It asks first if the block looks like a mistake, or if ask is set. */
async function block(network, ask) {
  const found = await call("GET", pathOf(network));
  if (found.block) return say(`${network} is already blocked.`, "warn"); // a new block could shorten that one
  const dangers = [
    found.covers_all && "It is every address of its kind.",
    found.covers_caller && "It includes your own address.",
    found.covers_trusted_proxy && "It includes a trusted proxy, which may carry all your visitors.",
  ].filter(Boolean);
  if ((ask || dangers.length) && !confirm([`Block ${network} for an hour?`, ...dangers].join(" "))) return;
  report(`Blocked ${network} for an hour.`, await call("PUT", pathOf(network), { body: { for: "1h", force: dangers.length > 0 } }));
}

// A finger does not hover, so nothing held the row in place before the tap.
const byTouch = (click) => click.pointerType === "touch";

onAction("block", (network, click) => block(network, byTouch(click)));

onAction("unblock", async (network, click) => {
  if (byTouch(click) && !confirm(`Unblock ${network}?`)) return;
  report(`Unblocked ${network}.`, await call("DELETE", pathOf(network)));
});

onSubmit("block-form", async () => {
  await block($("network").value.trim(), false);
  $("network").value = "";
});
