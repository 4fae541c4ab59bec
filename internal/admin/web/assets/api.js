// Calls to the admin API, with the token that this tab holds.

const tokenKey = "sluice-token";

export const token = {
  get: () => sessionStorage.getItem(tokenKey),
  set: (value) => sessionStorage.setItem(tokenKey, value.trim()),
  forget: () => sessionStorage.removeItem(tokenKey),
};

/** Returns a successful response. An error has the HTTP status, if there was an answer. */
export async function send(method, path, { body, headers = {}, seconds = 15 } = {}) {
  // A header holds bytes, and the server compares them with the token's UTF-8.
  if (token.get()) headers.Authorization = `Bearer ${String.fromCharCode(...new TextEncoder().encode(token.get()))}`;
  if (body) headers["Content-Type"] = "application/json";
  const response = await fetch(`api/${path}`, { method, headers, body: JSON.stringify(body), signal: AbortSignal.timeout(seconds * 1000) });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({ detail: `HTTP status ${response.status}` }));
  throw Object.assign(new Error(problem.detail), { status: response.status });
}

/** Is send, but returns the answer's JSON. */
export async function call(method, path, options) {
  const response = await send(method, path, options);
  return response.status === 204 ? null : response.json();
}
