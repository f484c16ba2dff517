// The switches between rendered text, raw text and differences. A choice holds from page to page.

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

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  if (event.target.matches("input, textarea, select")) return;
  const switches = [...document.querySelectorAll("[data-switch]")];
  switches.find((button) => button.ariaKeyShortcuts === event.key)?.click();
});

for (const view of ["raw", "differences"]) show(view, Boolean(sessionStorage.getItem(view)));
