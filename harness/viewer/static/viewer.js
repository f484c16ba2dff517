// Keyboard shortcuts, the filters, the way back to a row, and a run in progress.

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
  b: () => find(".crumb a")?.click(),
};

onKey(({ key }) => {
  SHORTCUTS[key]?.();
  return key in SHORTCUTS;
});

for (const menu of document.querySelectorAll(".menus select")) {
  menu.addEventListener("change", () => {
    // Another system or judge has other slices, raters and causes.
    const chooses = ["pair", "judge", "measure"];
    for (const other of chooses.includes(menu.name) ? menu.form.querySelectorAll("[name=show], [name=rater]") : []) {
      other.value = "";
    }
    menu.form.requestSubmit();
  });
}

find("#list")?.addEventListener("formdata", ({ formData }) => {
  const given = [...formData];
  for (const [name] of given) formData.delete(name);
  for (const [name, value] of given) if (value) formData.append(name, value);
});

// The list's address takes the row that is opened, so that Back returns to it.
addEventListener("click", ({ target }) => {
  const item = target.closest("[data-row]")?.closest(".item");
  if (item) history.replaceState(null, "", `#${item.id}`);
});

function focusRow(id) {
  document.getElementById(id)?.querySelector("[data-row]")?.focus({ preventScroll: true });
}

addEventListener("pageshow", () => location.hash.startsWith("#item-") && focusRow(location.hash.slice(1)));

async function follow() {
  while (find("[data-live]")) {
    await new Promise((resume) => setTimeout(resume, 2000));
    if (document.hidden) continue;
    const text = await (await ask(location.pathname + location.search)).text();
    const page = new DOMParser().parseFromString(text, "text/html");
    const focused = document.activeElement.closest(".item")?.id;
    for (const part of document.querySelectorAll("[data-fresh]")) {
      const fresh = page.querySelector(`[data-fresh="${part.dataset.fresh}"]`);
      if (!fresh.isEqualNode(part)) part.replaceWith(fresh);
    }
    if (focused) focusRow(focused);
  }
}

follow().catch((error) => (find("[data-live] .step p").textContent = error.message));
