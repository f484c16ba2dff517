// The switches between rendered text, raw text and differences. A choice holds from page to page.

import { onKey } from "./shared.js";

const root = document.documentElement;

function show(view, isOn) {
  root.toggleAttribute(`data-${view}`, isOn);
  sessionStorage.setItem(view, isOn ? "on" : "");
  for (const button of document.querySelectorAll(`[data-switch="${view}"]`)) button.ariaPressed = isOn;
}

addEventListener("click", ({ target }) => {
  const view = target.closest("[data-switch]")?.dataset.switch;
  if (!view) return;
  const isOn = !root.hasAttribute(`data-${view}`);
  for (const each of ["raw", "differences"]) show(each, isOn && each === view);
});

onKey(({ key, repeat }) => {
  if (repeat) return;
  const switches = [...document.querySelectorAll("[data-switch]")];
  switches.find((button) => button.ariaKeyShortcuts === key)?.click();
});

for (const view of ["raw", "differences"]) show(view, Boolean(sessionStorage.getItem(view)));
