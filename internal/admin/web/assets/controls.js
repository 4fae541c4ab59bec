// Buttons and forms, and the message that says what came of using one.

import { $, h } from "./dom.js";
import { missedAim } from "./steady.js";

const messageSeconds = 8;
let messageTimer;

/** Shows a message, and takes it away before it is stale. */
export function say(text, tone = "good") {
  $("message").textContent = text;
  $("message").className = tone;
  clearTimeout(messageTimer);
  if (text) messageTimer = setTimeout(say, messageSeconds * 1000, "");
}

/** Makes a button for an action. One that is off keeps its place and the focus, unlike a disabled one. */
export function button(action, value, text, { off = false, style = "plain", label } = {}) {
  const attributes = { type: "button", "data-action": action, value, "aria-disabled": off };
  if (label) attributes["aria-label"] = label;
  return h(`button.${style}`, attributes, text);
}

export const lookUpLink = (client) => button("look-up", client, client, { style: "link.mono" });

const running = new WeakSet(); // a double click must not act twice

async function run(control, handler) {
  if (running.has(control)) return;
  running.add(control);
  try {
    await handler();
  } catch (error) {
    say(error.status ? `That failed: ${error.message}` : "Sluice did not answer, so this may or may not have been done.", "bad");
  }
  running.delete(control);
}

const handlers = new Map();

/** Sets what the buttons of an action do. The handler gets the button's value and the click. */
export const onAction = (action, handler) => handlers.set(action, handler);

export function onSubmit(id, handler) {
  $(id).addEventListener("submit", (event) => {
    event.preventDefault();
    run($(id), handler);
  });
}

document.addEventListener("click", (click) => {
  const control = click.target.closest("button[data-action]");
  if (!control || control.getAttribute("aria-disabled") === "true") return;
  if (missedAim(click)) say("The page moved under the pointer, so that click did nothing.", "warn");
  else run(control, () => handlers.get(control.dataset.action)(control.value, click));
});
