// Keyboard shortcuts, the figures of a run in progress, and labels given while browsing.

import { ask, onKey } from "./shared.js";

const find = (selector) => document.querySelector(selector);

function step(by) {
  const rows = [...document.querySelectorAll("[data-row]")];
  const row = rows[Math.max(0, rows.indexOf(document.activeElement) + by)];
  row?.focus({ preventScroll: true });
  row?.parentElement.parentElement.scrollIntoView({ block: "nearest" });
}

const SHORTCUTS = {
  "/": () => find("[type=search]")?.focus(),
  j: () => step(1),
  k: () => step(-1),
  n: () => find("[rel=next]")?.click(),
  p: () => find("[rel=prev]")?.click(),
};

onKey(({ key }) => {
  SHORTCUTS[key]?.();
  return key in SHORTCUTS;
});

async function follow() {
  const summary = find("[data-live]");
  if (!summary) return;
  await new Promise((resume) => setTimeout(resume, 2000));
  if (!document.hidden) {
    const text = await (await ask(location.pathname)).text();
    const fresh = new DOMParser().parseFromString(text, "text/html").getElementById("summary");
    if (!fresh.isEqualNode(summary)) summary.replaceWith(fresh);
  }
  await follow();
}

follow().catch((error) => (find("[data-live] .step p").textContent = error.message));

const preference = find("#preference");
const choices = preference?.querySelectorAll("button") ?? [];
for (const button of choices) {
  button.addEventListener("click", async () => {
    const status = preference.querySelector("[role=status]");
    const rater = localStorage.getItem("rater") || preference.dataset.rater;
    try {
      await ask(preference.dataset.address, { rater, winner: button.value });
      for (const each of choices) each.ariaPressed = each === button;
      status.textContent = `Saved as ${rater}. Only labels from the random queue correct an estimate.`;
    } catch (error) {
      status.textContent = `Not saved. ${error.message}`;
    }
  });
}
