// The traffic panel: the present rates, and a stacked chart of the last minutes.

import { $, dot, h, show, svg } from "./dom.js";
import { compact, count, duration, exact, rate } from "./format.js";

const allSeries = [
  { key: "admitted", label: "Admitted", hint: "Passed every limit and got a backend's answer", always: true },
  { key: "shadowed", label: "Shadow-refused", hint: "Admitted, but a shadow limit would have refused" },
  { key: "refused", label: "Refused", hint: "Refused by a limit", always: true },
  { key: "challenged", label: "Challenged", hint: "Sent the challenge, by a busy backend or a limit" },
  { key: "blocked", label: "Blocked", hint: "403 for a blocked client or a suspended customer" },
  { key: "failed", label: "Failed", hint: "Sluice's own 502, 503 and 504", always: true },
  { key: "other", label: "Other", hint: "No route, no key, malformed or abandoned" },
];
const margin = { left: 36, top: 8, bottom: 22 };
const rateSeconds = 5; // the rates are averaged over this long

let series = [];
let seconds = []; // oldest first
let span = 60;
let pointerX = null;

export function showTraffic(status) {
  series = allSeries.filter((s) => s.always || status.total[s.key] > 0);
  seconds = status.seconds;
  const recent = seconds.slice(-rateSeconds);
  show($("rates"), series.map(({ key, label, hint }) =>
    h("div", { id: `rate-${key}`, title: hint },
      h("p.row", dot(key), label),
      h("p", h("strong", rate(sum(recent.map((s) => s[key])) / (recent.length || 1))), h("span.muted", " /s")),
      h("p.muted.small", `${count(status.total[key])} in all`))));
  draw();
}

const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

/** A round step that reaches peak in at most four. */
function gridStep(peak) {
  const power = 10 ** Math.floor(Math.log10(peak / 4));
  return power * [1, 2, 5, 10].find((factor) => 4 * factor * power >= peak);
}

/** Joins points with curves that never overshoot them. */
function curve(points) {
  return points.map(([x, y], i) => {
    if (i === 0) return `${x},${y}`;
    const [lastX, lastY] = points[i - 1];
    const reach = (x - lastX) / 3;
    return `C${lastX + reach},${lastY} ${x - reach},${y} ${x},${y}`;
  }).join("");
}

function draw() {
  const { clientWidth: width, clientHeight: height } = $("plot");
  if (!width) return;
  const shown = seconds.slice(-span - 1);
  const peak = Math.max(4, ...shown.map((s) => sum(Object.values(s))));
  const step = gridStep(peak);
  const steps = Math.ceil(peak / step);
  const floor = height - margin.bottom;
  const scale = {
    x: (age) => width - (age / span) * (width - margin.left),
    y: (value) => floor - (value / (steps * step)) * (floor - margin.top),
  };

  const grid = Array.from({ length: steps + 1 }, (_, i) => {
    const y = scale.y(i * step);
    return [
      svg("line", { class: "rule", x1: margin.left, x2: width, y1: y, y2: y }),
      svg("text", { x: margin.left - 8, y: y + 4, "text-anchor": "end" }, compact(i * step)),
    ];
  });
  const ticks = span === 60 ? 4 : 5;
  const times = Array.from({ length: ticks + 1 }, (_, i) => {
    const age = (span * i) / ticks;
    const anchor = i === 0 ? "end" : i === ticks ? "start" : "middle";
    return svg("text", { x: scale.x(age), y: height - 3, "text-anchor": anchor }, i ? `−${duration(age)}` : "now");
  });

  const age = Math.round(((width - pointerX) / (width - margin.left)) * span);
  const pointed = pointerX !== null && shown[shown.length - 1 - age];
  const cursor = pointed && svg("line", { class: "cursor", x1: scale.x(age), x2: scale.x(age), y1: margin.top, y2: floor });
  show($("chart"), svg("g", {}, grid, times), svg("g", {}, layers(shown, scale)), cursor);
  $("tip").hidden = !pointed;
  if (pointed) showTip(pointed, age, scale.x(age));
}

/** Stacks the series. A layer's edge is drawn only where it has traffic, so that it hides no other. */
function layers(shown, scale) {
  let levels = shown.map(() => 0);
  const outline = () => levels.map((level, i) => [scale.x(shown.length - 1 - i), scale.y(level)]);
  return series.filter(({ key }) => shown.some((s) => s[key] > 0)).map(({ key }) => {
    const bottom = outline();
    levels = levels.map((level, i) => level + shown[i][key]);
    const top = outline();
    const edge = top.map((point, i) => (i > 0 && shown[i - 1][key] + shown[i][key] > 0 ? `M${curve([top[i - 1], point])}` : ""));
    return svg("g", { class: key },
      svg("path", { class: "area", d: `M${curve(top)}L${curve(bottom.reverse())}Z` }),
      svg("path", { class: "edge", d: edge.join("") }));
  }).reverse();
}

function showTip(second, age, x) {
  const tip = $("tip");
  show(tip,
    h("p.muted", age ? `${duration(age)} ago` : "The last second"),
    series.map(({ key, label }) => h("p.row", dot(key), h("span.grow", label), h("b", exact(second[key])))));
  const left = x - tip.offsetWidth - 12;
  tip.style.left = `${left < 0 ? Math.min(x + 12, $("plot").clientWidth - tip.offsetWidth) : left}px`;
}

function point(event) {
  // A finger leaves as soon as it lifts, so its tip stays until a tap elsewhere.
  if (event.type === "pointerleave" && event.pointerType === "touch") return;
  pointerX = event.type === "pointerleave" ? null : event.clientX - $("plot").getBoundingClientRect().left;
  draw();
}

for (const type of ["pointerdown", "pointermove", "pointerleave"]) $("plot").addEventListener(type, point);
document.addEventListener("pointerdown", ({ target }) => {
  if (pointerX === null || $("plot").contains(target)) return;
  pointerX = null;
  draw();
});
new ResizeObserver(draw).observe($("plot"));

$("span").addEventListener("click", ({ target }) => {
  if (!target.value) return;
  span = Number(target.value);
  for (const button of $("span").children) button.setAttribute("aria-pressed", button === target);
  draw();
});
