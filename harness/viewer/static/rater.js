// What the queue and a trace's form for labels share: the rater's name, and the rows of buttons.

/** The name given in this browser, or "". The cookie carries it to a viewer on another port. */
export function rememberedRater() {
  const cookie = /(?:^|; )harness-rater=([^;]*)/.exec(document.cookie)?.[1];
  return cookie ? decodeURIComponent(cookie) : (localStorage.getItem("rater") ?? "");
}

export function rememberRater(name) {
  localStorage.setItem("rater", name);
  document.cookie = `harness-rater=${encodeURIComponent(name)}; path=/; max-age=31536000; samesite=strict`;
}

/** The criterion that a row of buttons grades; null for the whole. */
export const measureOf = (row) => JSON.parse(row.dataset.measure);

/** The value of a row's pressed button, or null. */
export function picked(row) {
  const button = row.querySelector('[aria-pressed="true"]');
  return button && Number(button.value);
}

export function pick(row, value) {
  for (const button of row.querySelectorAll("button")) button.ariaPressed = Number(button.value) === value;
}
