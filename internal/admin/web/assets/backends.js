// The backends, the worst first.

import { bar, dot, h, heading, pill } from "./dom.js";
import { count, plural } from "./format.js";

const recentSeconds = 60; // an older answer says nothing about a backend's health
const failuresToAlarm = 3;
const tones = ["bad", "warn", "good", "unknown"]; // the worst first

/** Says how a backend is. Trouble is a sentence for a notice. */
export function stateOf(b, status) {
  const down = b.urls.filter((u) => !u.healthy).length;
  const failures = b.unanswered === 1 ? "Its last request" : `Its last ${count(b.unanswered)} requests`;
  if (down > 0 && down === b.urls.length) return { tone: "bad", word: "Down", trouble: "It cannot be reached." };
  if (b.unanswered) return { tone: b.unanswered < failuresToAlarm ? "warn" : "bad", word: "Failing", trouble: `${failures} failed or timed out.` };
  if (b.busy) return { tone: "warn", word: "Busy", trouble: `Pages get the challenge${b.queued ? `, and the queue holds ${plural(b.queued, "request")}` : ""}.` };
  if (down) return { tone: "warn", word: "Partly down", trouble: `${plural(down, "URL")} of ${b.urls.length} cannot be reached.` };
  if (b.queued) return { tone: "warn", word: "Full", trouble: b.queued >= b.max_in_flight && `${count(b.queued)} queued for ${plural(b.max_in_flight, "slot")}.` };
  if (Date.parse(status.now) - Date.parse(b.last_answer) < recentSeconds * 1000) return { tone: "good", word: "Answering" };
  return { tone: "unknown", word: b.in_flight ? "Waiting" : "No recent traffic" };
}

export function backends(status) {
  const all = status.backends.map((b) => ({ ...b, ...stateOf(b, status) })).sort((a, b) => tones.indexOf(a.tone) - tones.indexOf(b.tone));
  const challenges = status.total.challenged + status.passes > 0;
  return h("div",
    heading("Backends", all.length > 3 ? `${all.length} in all` : ""),
    h(all.length > 3 ? "ul.many" : "ul", { id: "backends" }, all.map(backend)),
    challenges && h("dl", { id: "challenges" },
      h("div", h("dt", "Challenges"), h("dd", count(status.total.challenged))),
      h("div", { title: "Requests that showed a valid pass" }, h("dt", "Passes seen"), h("dd", count(status.passes)))));
}

function backend(b) {
  const cap = b.max_in_flight ? ` of ${count(b.max_in_flight)}` : "";
  const load = [`${count(b.in_flight)}${cap} in flight`, b.queued && `${count(b.queued)} queued`, b.shed && `${count(b.shed)} shed in all`];
  const urls = b.urls.map((u) =>
    h("li.row", dot(!u.healthy ? "bad" : b.unanswered || b.tone === "unknown" ? "unknown" : "good"), h("span.mono.muted", u.url.replace("http://", "")), !u.healthy && h("span.small.text-bad", "down")));
  return h(b.tone === "bad" || b.tone === "warn" ? "li" : "li.calm",
    h("div.row", h("b.grow", b.name), pill(b.tone, b.word)),
    cap && bar(b.queued ? "failed" : "admitted", b.in_flight, b.max_in_flight),
    h("p.muted.small", load.filter(Boolean).join(", ")),
    h("ul", urls));
}
