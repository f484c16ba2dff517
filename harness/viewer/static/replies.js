// The switch between rendered and raw text. The choice holds from page to page.

const root = document.documentElement;
const switches = () => document.querySelectorAll('[data-switch="raw"]');

function show(raw) {
  root.toggleAttribute("data-raw", raw);
  sessionStorage.setItem("raw", raw ? "yes" : "");
  for (const button of switches()) button.ariaPressed = raw;
}

addEventListener("click", ({ target }) => {
  if (target.closest('[data-switch="raw"]')) show(!root.hasAttribute("data-raw"));
});

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  if (event.target.matches("input, textarea, select")) return;
  if (event.key === "r") switches()[0]?.click();
});

show(Boolean(sessionStorage.getItem("raw")));
