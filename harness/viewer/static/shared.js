// What the pages' scripts share.

/** The reply to a GET, or to a POST of `body`. A failure throws an error that can be shown. */
export async function ask(address, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(address, body && post).catch(() => {
    throw new Error("The viewer does not answer. Start it again with: harness view");
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

/** Call `handle` with each key pressed on its own outside a field. It returns true if it took the key. */
export function onKey(handle) {
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, textarea, select")) return;
    // Some keyboards need Shift for a digit or "/". With an arrow, it selects text.
    if (event.shiftKey && event.key.length > 1) return;
    if (handle(event)) event.preventDefault();
  });
}
