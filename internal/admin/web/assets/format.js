// Numbers and times as people read them.

const formatter = (options) => new Intl.NumberFormat("en", options).format;

export const exact = formatter({});
export const compact = formatter({ notation: "compact", maximumSignificantDigits: 3 });
export const decimal = formatter({ maximumFractionDigits: 1 });
const percentage = formatter({ style: "percent", maximumFractionDigits: 1 });

export const count = (n) => (n < 1e6 ? exact(n) : compact(n));
export const rate = (n) => (n < 10 ? decimal(n) : n < 1e5 ? exact(Math.round(n)) : compact(n));
export const plural = (n, noun) => `${exact(n)} ${noun}${n === 1 ? "" : "s"}`;

export function percent(part, whole) {
  if (!whole) return "–";
  return part > 0 && part / whole < 0.001 ? "<0.1%" : percentage(part / whole);
}

const units = [["d", 86400], ["h", 3600], ["min", 60], ["s", 1]];

/** The two largest units of a time, rounded up to a second: "3 h 20 min". */
export function duration(seconds) {
  const total = Math.max(1, Math.ceil(seconds));
  const i = units.findIndex(([, size]) => total >= size);
  const [[name, size], next] = units.slice(i);
  const rest = next && Math.floor((total % size) / next[1]);
  return `${Math.floor(total / size)} ${name}${rest ? ` ${rest} ${next[0]}` : ""}`;
}

/** The time since a moment, on the server's clock. */
export const since = (moment, status) => duration((Date.parse(status.now) - Date.parse(moment)) / 1000);
export const until = (moment, status) => duration((Date.parse(moment) - Date.parse(status.now)) / 1000);

/** A sum of backend time, which may be well under a second. */
export const timeSpent = (seconds) => (seconds < 1 ? `${rate(seconds * 1000)} ms` : seconds < 60 ? `${decimal(seconds)} s` : duration(seconds));
